# A case without `text` gives `tail`, the lines that follow this head of seven.
head: |
  ruleset t format 1
  input income: number
    term high = sigmoid(1, 0)
  input home: category {rent, own}
  input rooms: category {1, 2}
  input opened: date
  decide y: category {a, b} by first
cases:
- {name: an empty file, text: "", line: 1, column: 1, message: the file ends too soon, hint: ruleset}
- name: a newer format, with a grammar unknown here
  text: "# New.\nruleset t format 3\n@@@"
  line: 2
  column: 18
  message: this file has format 3, but this rulewright reads up to 2
- {name: format 0, text: "ruleset t format 0", line: 1, column: 18, message: there is no format 0}
- {name: no block, text: "ruleset t format 1", line: 1, column: 1, message: the file decides nothing}

# Text.
- {name: cut short, tail: "rule R: if income > 5", line: 8, column: 22, message: the file ends too soon}
- {name: a stray character, tail: "rule R: if income != 5 then a", line: 8, column: 19, message: 'unexpected character "!"', hint: is not}
- {name: an open quote, tail: 'rule R: if home is "rent then a', line: 8, column: 20, message: 'unexpected character "\""'}
- {name: a broken escape, tail: 'otherwise a because "c:\x"', line: 8, column: 21, message: this text has a broken escape}
- {name: a misspelt keyword, tail: "rule R: if income > 5 thn a", line: 8, column: 23, message: 'unexpected "thn"', hint: 'did you mean "then"?'}
- {name: an equals sign, tail: "rule R: if home = rent then a", line: 8, column: 17, message: 'unexpected "="', hint: "`is`"}
- {name: a general or, tail: "rule R: if income > 5 or home is own then a", line: 8, column: 23, message: "`or` requires format 2", hint: format 2}
- {name: a general or in brackets, tail: "rule R: if (income > 5 or home is own) then a", line: 8, column: 24, message: "`or` requires format 2", hint: format 2}
- {name: a general not, tail: "rule R: if not income > 5 then a", line: 8, column: 12, message: "`not` requires format 2", hint: format 2}
- {name: a reserved word as a name, tail: "input in: number", line: 8, column: 7, message: 'unexpected "in"', hint: reserved word}

# Declarations.
- {name: inputs and blocks share names, tail: "decide home: number by first", line: 8, column: 8, message: '"home" is declared twice'}
- {name: an unknown type, tail: "input z: numbr", line: 8, column: 10, message: '"numbr" is not a type', hint: '"number"'}
- {name: a category without values, tail: "input z: category", line: 8, column: 10, message: "`category` needs its values, like {low, high}"}
- {name: a number with values, tail: "input z: number {1}", line: 8, column: 10, message: "`number` takes no list of values"}
- {name: values of two types, tail: "input z: category {1, b}", line: 8, column: 23, message: a category's values must be of one type}
- {name: a value twice, tail: "input z: category {1, 1.0}", line: 8, column: 23, message: '"1.0" is listed twice'}
- {name: a date as a result, tail: "decide z: date by first", line: 8, column: 11, message: '"date" is not a type of result'}
- {name: a term of a date, tail: "input z: date term t = sigmoid(1, 0)", line: 8, column: 15, message: only a number or integer input can have terms}
- {name: too few points, tail: "input z: number term t = triangle(1, 2)", line: 8, column: 26, message: a triangle has 3 numbers}
- {name: falling points, tail: "input z: number term t = triangle(1, 3, 2)", line: 8, column: 26, message: the points of a triangle must not go down}
- {name: a top out of reach, tail: "input z: number term t = triangle(1, inf, inf)", line: 8, column: 26, message: this triangle never reaches its top}
- {name: a flat sigmoid, tail: "input z: number term t = sigmoid(0, 1)", line: 8, column: 34, message: the slope must not be 0}
- {name: a falling band, tail: "input z: number term t = band(-1, 1, 2)", line: 8, column: 31, message: the slope must be positive}

# Conditions.
- {name: an unknown input, tail: "rule R: if incom > 5 then a", line: 8, column: 12, message: 'there is no input or block "incom"', hint: 'did you mean "income"?'}
- {name: an unknown value, tail: "rule R: if home is rnet then a", line: 8, column: 20, message: '"home" has no value "rnet"', hint: 'did you mean "rent"?'}
- {name: an unknown term, tail: "rule R: if income is hihg then a", line: 8, column: 22, message: '"income" has no term "hihg"', hint: 'did you mean "high"?'}
- {name: a quoted number, tail: 'rule R: if rooms is "1" then a', line: 8, column: 21, message: '"rooms" has no value "1"', hint: without quotes}
- {name: true is not 1, tail: "rule R: if rooms is true then a", line: 8, column: 21, message: '"rooms" has no value "true"'}
- {name: text for a number, tail: "rule R: if income > lots then a", line: 8, column: 21, message: 'a number is needed here, not "lots"'}
- {name: an infinite threshold, tail: "rule R: if income > 1e999 then a", line: 8, column: 21, message: a finite number is needed here}
- {name: a number for a date, tail: "rule R: if opened > 2024 then a", line: 8, column: 21, message: a date is needed here}
- {name: no such day, tail: "rule R: if opened > 2023-02-29 then a", line: 8, column: 21, message: 2023-02-29 is not a day of the calendar}
- {name: a category has no order, tail: "rule R: if home < own then a", line: 8, column: 12, message: '"home" is a category, which has no order'}
- {name: a backward interval, tail: "rule R: if 9 > income > 5 then a", line: 8, column: 14, message: an interval runs from low to high}
- {name: a cycle, tail: "rule R: if y is a then b", line: 8, column: 12, message: '"y" is not decided yet at this point'}
- {name: a later block, tail: "rule R: if z > 1 then b\ndecide z: number by first", line: 8, column: 12, message: '"z" is not decided yet at this point'}
- {name: a term under first, tail: "rule R: if income is high then a", line: 8, column: 12, message: "a fuzzy term cannot be used in a block decided `by first`"}
- {name: a fuzzy policy, tail: "policy P: if (income > 1 or missing 0.5) then a", line: 8, column: 14, message: a policy must be crisp}
- {name: a share above 1, tail: "rule R: if (income > 1 or missing 2) then a", line: 8, column: 35, message: this number must be from 0 to 1}
- {name: a fallback for is missing, tail: "rule R: if (income is missing or missing) then a", line: 8, column: 13, message: "`is missing` always has an answer, so it takes no fallback or `or missing`"}
- {name: a coefficient for a category, tail: "rule R: if 2 * home > 1 then a", line: 8, column: 16, message: '"home" is not a number'}
- {name: summands without a sign, tail: "rule R: if 2 * income 3 * income > 1 then a", line: 8, column: 23, message: 'unexpected "3"', hint: "+, -"}

# Blocks.
- {name: an unknown way, tail: "decide z: number by votes", line: 8, column: 21, message: '"votes" is not a way to combine rules', hint: '"vote"'}
- {name: an unknown class, tail: "otherwise c", line: 8, column: 11, message: '"y" has no value "c"', hint: "a, b"}
- {name: an id twice, tail: "rule R: if income > 1 then a\nrule R: if income > 2 then b", line: 9, column: 6, message: 'the rule id "R" is already in use'}
- {name: the id of a default, tail: "rule base: if income > 1 then a", line: 8, column: 6, message: "the id \"base\" belongs to a block's default"}
- {name: otherwise twice, tail: "otherwise a otherwise b", line: 8, column: 13, message: "this `otherwise` is given twice"}
- {name: base outside a score, tail: "base a", line: 8, column: 1, message: "a block decided `by first` has no `base`"}
- {name: otherwise in a score, tail: "decide z: number by score\notherwise 1", line: 9, column: 1, message: "a block decided `by score` has no `otherwise`"}
- {name: points outside a score, tail: "otherwise {a: 1}", line: 8, column: 11, message: only the rules that score classes give points}
- {name: a class in a score, tail: "decide z: boolean by score\nbase true", line: 9, column: 6, message: a scored rule gives points to classes}
- {name: confidence in points, tail: "decide z: number by score\nbase 1 confidence 1", line: 9, column: 8, message: "`confidence` applies only to a conclusion, not to points"}
- {name: a confidence above 1, tail: "otherwise a confidence 94", line: 8, column: 24, message: this number must be from 0 to 1}
- {name: a weight outside a vote, tail: "rule R: if income > 1 then a weight 2", line: 8, column: 30, message: "`weight` applies only to voting rules"}
- {name: spread for a class, tail: "otherwise a spread 2", line: 8, column: 13, message: "`spread` applies only to numbers, not classes"}
- {name: a scale outside a score, tail: "scale 20", line: 8, column: 1, message: "`scale` applies only to classes decided `by score`"}
- {name: a floor of 1, tail: "above 1", line: 8, column: 7, message: "no degree is above 1, so nothing could fire"}
- {name: a negative cost, tail: "cost a as b -1", line: 8, column: 13, message: this number must be at least 0}
- {name: points that could overflow, tail: "decide z: number by score\nbase 1e308", line: 9, column: 6, message: this number is beyond the limit of 1e+100}
- {name: a typo in an example, tail: 'example "e": {incom: 1} gives y a', line: 8, column: 15, message: 'there is no input "incom"', hint: '"income"'}
