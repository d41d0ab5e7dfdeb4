- name: operator precedence
  text: |
    ruleset t format 2
    input x: number
    output a = 2 + 3 * x ^ 2
    output b = -x ^ 2
    output c = 20 - x - 3
    output d = 24 / x / 2
    output e = (2 + 3) * x -1
    decide y: number by first otherwise 2 ^ -1 * x
  checks:
    - {record: {x: 4}, label: 2.0, outputs: {a: 50, b: -16, c: 13, d: 3, e: 19, y: 2}}
    - {record: {x: 0}, label: 0.0, outputs: {a: 2, b: 0, c: 17, d: null, e: -1, y: 0}}
    - {record: {x: null}, label: null, outputs: {a: null, b: null, c: null, d: null, e: null, y: null}}

- name: rounding goes half away from zero, on decimals
  text: |
    ruleset t format 2
    input x: number
    output down = floor(x)
    output up = ceil(x)
    output whole = round(x)
    output tens = round(x, -1)
    decide y: number by first otherwise round(x, 2)
  checks:
    - {record: {x: 2.675}, label: 2.68, outputs: {down: 2, up: 3, whole: 3, tens: 0, y: 2.68}}
    - {record: {x: -1.005}, label: -1.01, outputs: {down: -2, up: -1, whole: -1, tens: 0, y: -1.01}}
    - {record: {x: -2.5}, label: -2.5, outputs: {down: -3, up: -2, whole: -3, tens: 0, y: -2.5}}
    - {record: {x: 25}, label: 25.0, outputs: {down: 25, up: 25, whole: 25, tens: 30, y: 25}}

- name: decimal amounts compare as decimals
  text: |
    ruleset t format 2
    input a: number
    input b: number
    input c: number
    decide y: category {sum, product, difference, other} by first
      rule S: if a + b is c then sum
      rule P: if a * b is c then product
      rule D: if a - b is c then difference
      otherwise other
  checks:
    - {record: {a: 1.1, b: 2.2, c: 3.3}, label: sum}
    - {record: {a: 1.1, b: 1.1, c: 1.21}, label: product}
    - {record: {a: 1000000.1, b: 1000000, c: 0.1}, label: difference}
    - {record: {a: 1.1, b: 2.2, c: 3.3000000001}, label: other}

- name: a result that is not finite is missing
  text: |
    ruleset t format 2
    input x: number
    output root = sqrt(x)
    output no_log = log(x) is missing
    output no_exp = exp(x) is missing
    output no_power = x ^ 0.5 is missing
    output limited = max(-2, min(abs(x), 9, 10))
    decide y: number by first otherwise coalesce(1 / x, 7)
  checks:
    - {record: {x: 4}, label: 0.25, outputs: {root: 2, no_log: false, no_exp: false, no_power: false, limited: 4, y: 0.25}}
    - {record: {x: 0}, label: 7.0, outputs: {root: 0, no_log: true, no_exp: false, no_power: false, limited: 0, y: 7}}
    - {record: {x: -1}, label: -1.0, outputs: {root: null, no_log: true, no_exp: false, no_power: true, limited: 1, y: -1}}
    - {record: {x: 10000}, label: 0.0001, outputs: {root: 100, no_log: false, no_exp: true, no_power: false, limited: 9, y: 0.0001}}

- name: whole days, months and years
  text: |
    ruleset t format 2
    input a: date
    input b: date
    output days = days_between(a, b)
    output months = months_between(a, b)
    output stamp = 1000 * year(b) + 10 * month(b) + weekday(b)
    decide y: number by first otherwise years_between(a, b)
  checks:
    - {record: {a: 2024-02-29, b: 2025-02-28}, label: 0.0, outputs: {days: 365, months: 11, stamp: 2025025, y: 0}}
    - {record: {a: 2024-02-29, b: 2025-03-01}, label: 1.0, outputs: {days: 366, months: 12, stamp: 2025036, y: 1}}
    - {record: {a: 2024-01-31, b: 2023-12-31}, label: 0.0, outputs: {days: -31, months: -1, stamp: 2023127, y: 0}}
    - {record: {a: 2024-01-30, b: 2023-12-31}, label: 0.0, outputs: {days: -30, months: 0, stamp: 2023127, y: 0}}

- name: times and datetimes
  text: |
    ruleset t format 2
    input start: datetime
    input end: datetime
    output minutes = minutes_between(start, end)
    output days = days_between(start, end)
    output shift = minutes_between(09:00, 17:30:59)
    decide y: category {early, night, day} by first
      rule E: if end < 2024-03-01T00:00 then early
      rule N: if hour(end) < 6 then night
      otherwise day
  checks:
    - {record: {start: 2024-02-29T23:30:00, end: 2024-03-01T00:00:59}, label: night, outputs: {minutes: 30, days: 0, shift: 510, y: night}}
    - {record: {start: 2024-03-01T23:59:59, end: 2024-02-29T23:59:59}, label: early, outputs: {minutes: -1440, days: -1, shift: 510, y: early}}
    - {record: {start: null, end: 2024-03-01T06:00:00}, label: day, outputs: {minutes: null, days: null, shift: 510, y: day}}

- name: tests of text heed letter case
  text: |
    ruleset t format 2
    input code: text
    output tag = code + "-1"
    decide y: category {exact, prefix, inside, other} by first
      rule A: if code in {AB, "O'Neil"} then exact
      rule B: if code starts with "AB" then prefix
      rule C: if code contains "%" then inside
      otherwise other
  checks:
    - {record: {code: "O'Neil"}, label: exact, outputs: {tag: "O'Neil-1", y: exact}}
    - {record: {code: ABC}, label: prefix}
    - {record: {code: abc}, label: other}
    - {record: {code: "5% off"}, label: inside}
    - {record: {code: null}, label: null, rules: [A], outputs: {tag: null, y: null}}

- name: or and not are three-valued
  text: |
    ruleset t format 2
    input a: boolean
    input b: boolean
    output both = a and b
    output neither = not (a or b)
    decide y: boolean by first
      rule R: if a or not a and b then true
      otherwise false
  checks:
    - {record: {a: true, b: null}, label: true, outputs: {both: null, neither: false, y: true}}
    - {record: {a: false, b: null}, label: null, rules: [R], outputs: {both: false, neither: null, y: null}}
    - {record: {a: null, b: true}, label: null, outputs: {both: null, neither: false, y: null}}
    - {record: {a: false, b: false}, label: false, outputs: {both: false, neither: true, y: false}}

- name: a fuzzy or is the dual of the t-norm
  text: |
    ruleset t format 2
    input x: number term up = triangle(0, 1, 2)
    let half = x / 2 term up = triangle(0, 1, 2)
    decide by_product: number by score rule P: if x is up or half is up then 1
    decide by_min: number by score using min rule M: if x is up or half is up then 1
    decide y: number by score using lukasiewicz rule L: if not (x is up or half is up) then 1
  checks:
    - {record: {x: 0.5}, label: 0.25, outputs: {by_product: 0.625, by_min: 0.5, y: 0.25}}
    - {record: {x: 1}, label: 0.0, outputs: {by_product: 1, by_min: 1, y: 0}}

- name: missing values fail closed unless optional
  text: |
    ruleset t format 2
    input debt: number
    input income: number optional
    input age: number
    decide y: category {accept, refuse} by first
      rule minor: if age < 18 then refuse
      rule ratio: if age < 60 and debt / income > 0.5 then refuse
      otherwise accept
  checks:
    - {record: {debt: null, income: 10, age: 17}, label: refuse, rules: [minor]}
    - {record: {debt: null, income: 10, age: 30}, label: null, rules: [ratio]}
    - {record: {debt: null, income: 10, age: 70}, label: accept, rules: [otherwise]}
    - {record: {debt: 9, income: null, age: 30}, label: accept}
    - {record: {debt: null, income: null, age: 30}, label: null, rules: [ratio]}
    - {record: {debt: 9, income: 0, age: 30}, label: null, rules: [ratio]}
    - {record: {debt: 9, income: 10, age: null}, label: null, rules: [minor]}

- name: an optional definition, and a value that the author settles
  text: |
    ruleset t format 2
    input a: number
    input b: number
    input c: number optional
    let ratio = a / b optional
    let flagged = (a > 100 or missing) and c > 0
    decide y: category {high, flag, low} by first
      rule H: if not ratio <= 1 then high
      rule F: if flagged then flag
      otherwise low
  checks:
    - {record: {a: 2, b: 1, c: 1}, label: high}
    - {record: {a: 2, b: 0, c: 1}, label: low}
    - {record: {a: null, b: 1, c: 1}, label: flag}
    - {record: {a: null, b: 1, c: null}, label: low}

- name: a quoted word after contains is text even if it spells a name
  text: |
    ruleset t format 2
    input subject: text
    input refund: text optional
    decide y: category {billing, same, other} by first
      rule A: if subject contains "refund" then billing
      rule B: if subject contains refund then same
      otherwise other
  checks:
    - {record: {subject: a refund, refund: null}, label: billing}
    - {record: {subject: a fee, refund: fee}, label: same}
    - {record: {subject: a fee, refund: tax}, label: other}
