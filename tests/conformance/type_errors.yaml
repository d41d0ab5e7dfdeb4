# Load errors of format 2. Each `tail` follows this head of six lines.
head: |
  ruleset t format 2
  input income: number
  input home: category {rent, own}
  input opened: date
  input code: text
  decide found: category {a, b} by collect rule F: if income > 0 then a
cases:
- {name: a misspelled name in an expression, tail: 'let z = 2 * incme', line: 7, column: 13, message: 'there is no input or block "incme"', hint: 'did you mean "income"?'}
- {name: a subtraction without spaces, tail: 'let z = income-3', line: 7, column: 9, message: 'there is no input or block "income-3"', hint: 'put spaces around'}
- {name: a misspelled function, tail: 'let z = rond(income)', line: 7, column: 9, message: '"rond" is not a function', hint: 'did you mean "round"?'}
- {name: arithmetic on a category, tail: 'let z = home * 2', line: 7, column: 14, message: '* cannot take (category, integer)', hint: 'it takes (number, number)'}
- {name: a difference of dates, tail: 'let z = opened - opened', line: 7, column: 16, message: '- cannot take (date, date)', hint: 'days_between'}
- {name: too many arguments, tail: 'let z = sqrt(income, 2)', line: 7, column: 9, message: 'sqrt cannot take (number, integer)', hint: 'it takes (number)'}
- {name: a misspelled name in quotes, tail: 'let z = "incme" * 2', line: 7, column: 17, message: '* cannot take (text, integer)', hint: 'did you mean "income"?'}
- {name: a comparison of two types, tail: 'let z = income > opened', line: 7, column: 18, message: 'cannot compare a number with a date', hint: 'one type'}
- {name: an order on text, tail: 'let z = code > "A"', line: 7, column: 9, message: '"code" is text, which has no order', hint: '`is` or `in`'}
- {name: a search in a number, tail: 'let z = income contains "1"', line: 7, column: 9, message: '`contains` needs text, not a number', hint: '`text`'}
- {name: coalesce of two types, tail: 'let z = coalesce(income, opened)', line: 7, column: 26, message: 'coalesce needs values of one type, not a number and a date', hint: 'same type'}
- {name: a definition that uses itself, tail: 'let z = 1 + z', line: 7, column: 13, message: '"z" is not decided yet at this point', hint: 'no cycle'}
- {name: a chain of powers, tail: 'let z = 2 ^ income ^ 3', line: 7, column: 20, message: 'a chain of powers is ambiguous', hint: 'parentheses'}
- {name: a collection as a value, tail: 'let z = found + 1', line: 7, column: 9, message: '"found" is a list of conclusions', hint: 'count(found)'}
- {name: the count of a number, tail: 'let z = count(income)', line: 7, column: 15, message: '"income" is not decided `by collect`', hint: 'count(block)'}
- {name: the points of an input, tail: 'let z = points(income)', line: 7, column: 16, message: '"income" is not a block', hint: 'points(block)'}
- {name: a number as a condition, tail: 'decide y: boolean by first rule R: if income then true', line: 7, column: 39, message: 'this is a value, but a condition is needed', hint: 'x > 5'}
- {name: a result of the wrong type, tail: 'decide y: number by first otherwise opened', line: 7, column: 37, message: '"y" is a number, but this is a date', hint: 'declared type'}
- {name: too few results, tail: 'decide y: boolean, z: number by first otherwise true', line: 7, column: 49, message: 'expected a value for each of y, z, got 1', hint: 'commas'}
- {name: two results of a vote, tail: 'decide y: boolean, z: number by vote', line: 7, column: 20, message: 'a block decided `by vote` has one result', hint: 'each result a block'}
- {name: a default under collect, tail: 'decide y: boolean by collect otherwise true', line: 7, column: 30, message: 'a block decided `by collect` has no `otherwise`', hint: 'count'}
- {name: a reversed range, tail: 'input z: number from 2 to 1', line: 7, column: 17, message: 'a range runs from low to high', hint: 'swap'}
- {name: the end of the day, tail: 'input t: time let z = t < 24:00', line: 7, column: 27, message: '"24:00" is not a time of day', hint: 'upper bound'}
- {name: another name for a type, tail: 'input t: timestamp', line: 7, column: 10, message: '"timestamp" is not a type', hint: '"datetime"'}
- {name: text that spells a name, tail: 'input t: text let z = t + "t"', line: 7, column: 27, message: '"t" is ambiguous: it is text, and also the name of a text value', hint: 'without quotes'}
- {name: is before in, tail: 'let z = income is not in {1, 2}', line: 7, column: 23, message: 'unexpected "in"', hint: 'leave out `is`'}
- {name: a clock, tail: 'let z = today()', line: 7, column: 15, message: 'unexpected ")"', hint: 'no clock'}
