- name: each comparison at its cut
  text: |
    ruleset t format 1
    input x: number
    decide y: number by score
      rule lt: if x < 7.5 then 1
      rule le: if x <= 7.5 then 2
      rule gt: if x > 7.5 then 4
      rule ge: if x >= 7.5 then 8
  checks:
    - {record: {x: 7.5}, label: 10.0, rules: [le, ge]}
    - {record: {x: 7.499999999999999}, label: 3.0}
    - {record: {x: 7.500000000000001}, label: 12.0}
    - {record: {x: .inf}, label: 12.0}
    - {record: {x: -.inf}, label: 3.0}
    - {record: {x: null}, label: 0.0, rules: []}

- name: thresholds have double precision
  text: |
    ruleset t format 1
    input x: number
    decide y: category {a, b} by first
      rule R: if x <= 1.89999998 then a
      otherwise b
  checks:
    - {record: {x: 1.9}, label: b}
    - {record: {x: 1.89999998}, label: a}

- name: intervals, and missing values
  text: |
    ruleset t format 1
    input x: integer
    decide y: category {a, b, c, d} by first
      rule A: if 0 < x <= 5 then a
      rule B: if (7 <= x < 9 or missing) then b
      rule C: if 20 < x < 10 then c
      otherwise d
  checks:
    - {record: {x: 0}, label: d, rules: [otherwise]}
    - {record: {x: 0.5}, label: a}
    - {record: {x: 5}, label: a}
    - {record: {x: 7}, label: b}
    - {record: {x: 9}, label: d}
    - {record: {x: 15}, label: d}
    - {record: {x: null}, label: b, rules: [B]}

- name: equality of numbers
  text: |
    ruleset t format 1
    input x: number
    decide y: number by score
      rule eq: if x is 0 then 1
      rule ne: if x is not 0 then 2
      rule among: if x in {1, 2.5} then 4
      rule apart: if x not in {1, 2.5} then 8
      rule blank: if x is missing then 16
      rule given: if x is not missing then 32
  checks:
    - {record: {x: -0.0}, label: 41.0}
    - {record: {x: 2.5}, label: 38.0}
    - {record: {x: .inf}, label: 42.0}
    - {record: {x: null}, label: 16.0}

- name: a missing or unseen category fails every test but is missing
  text: |
    ruleset t format 1
    input home: category {rent, own, free}
    decide y: number by score
      rule eq: if home is rent then 1
      rule ne: if home is not rent then 2
      rule among: if home in {rent, own} then 4
      rule apart: if home not in {rent, own} then 8
      rule blank: if home is missing then 16
      rule given: if home is not missing then 32
      rule lenient: if (home is own or missing) then 64
  checks:
    - {record: {home: rent}, label: 37.0}
    - {record: {home: own}, label: 102.0}
    - {record: {home: free}, label: 42.0}
    - {record: {home: null}, label: 80.0}
    - {record: {home: boat}, label: 80.0, rules: [blank, lenient]}

- name: ordered values compare by their place in the list
  text: |
    ruleset t format 1
    input grade: ordered {poor, fair, good, excellent}
    input rank: ordered {3, 2, 1}
    decide y: category {a, b, c, d} by first
      rule A: if grade > good then a
      rule B: if poor < grade <= good then b
      rule C: if rank < 2 then c
      otherwise d
  checks:
    - {record: {grade: excellent, rank: 1}, label: a}
    - {record: {grade: good, rank: 1}, label: b}
    - {record: {grade: fair, rank: 1}, label: b}
    - {record: {grade: poor, rank: 3}, label: c}
    - {record: {grade: poor, rank: 1}, label: d}
    - {record: {grade: superb, rank: null}, label: d}

- name: dates and booleans
  text: |
    ruleset t format 1
    input opened: date
    input owns: boolean fixed
    decide y: category {a, b, c, d} by first
      rule A: if opened is 2024-02-29 then a
      rule B: if 1969-12-31 <= opened < 2024-03-02 and owns is true then b
      rule C: if owns is not true then c
      otherwise d
  checks:
    - {record: {opened: 2024-02-29, owns: null}, label: a}
    - {record: {opened: 2024-03-01, owns: true}, label: b}
    - {record: {opened: 1969-12-31, owns: true}, label: b}
    - {record: {opened: 2024-03-02, owns: true}, label: d}
    - {record: {opened: null, owns: false}, label: c}
    - {record: {opened: 2024-03-01, owns: null}, label: d}

- name: the first test with an answer settles a condition
  text: |
    ruleset t format 1
    input x: number
    input z: number
    input c: category {p, q}
    decide y: category {a, b} by first
      rule A: if (x <= 5 fallback c is p fallback z > 0 or missing) then a
      rule B: if (x > 5 fallback c is q) then b
  checks:
    - {record: {x: 5, c: q, z: 0}, label: a}
    - {record: {x: 6, c: p, z: 1}, label: b}
    - {record: {x: null, c: p, z: 0}, label: a}
    - {record: {x: null, c: q, z: 1}, label: b}
    - {record: {x: null, c: other, z: 1}, label: a}
    - {record: {x: null, c: null, z: 0}, label: null}
    - {record: {x: null, c: null, z: null}, label: a}

- name: linear tests
  text: |
    ruleset t format 1
    input x: number
    input z: number
    input c: category {p, q, r}
    decide y: category {a, b, c} by first
      rule A: if 0.5 * x - 2 * z + c {p: 1, q: -1} <= 3 then a
      rule B: if 0.5 * x - 2 * z + c {p: 1, q: -1} > 3 then b
      otherwise c
  checks:
    - {record: {x: 8, z: 1, c: p}, label: a}  # 4 - 2 + 1
    - {record: {x: 10, z: 1, c: p}, label: b}
    - {record: {x: 10, z: 1, c: r}, label: a}  # An unlisted value scores 0.
    - {record: {x: 12, z: 1, c: q}, label: a}
    - {record: {x: 8, z: null, c: p}, label: c}
    - {record: {x: 8, z: 1, c: other}, label: c}
    - {record: {x: .inf, z: 1, c: p}, label: b}
    - {record: {x: .inf, z: .inf, c: p}, label: c}  # The sum is no number.

- name: a linear test adds as decimals do
  text: |
    ruleset t format 1
    input x: number
    decide y: boolean by first
      rule R: if 0.1 * x + 0.2 * x + 0.3 * x > 0.6 then true
      otherwise false
  checks:
    - {record: {x: 1}, label: false}  # The binary sum is 0.6000000000000001.
