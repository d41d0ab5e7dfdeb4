- name: first takes the earliest rule, whatever its confidence or cost
  text: |
    ruleset t format 1
    input x: number
    decide y: category {a, b, c} by first
      cost b as a 100
      rule A: if x > 10 then a confidence 0.2
      rule B: if x > 5 then b confidence 0.6 support 9 {a: 3, b: 6}
      rule C: if x > 0 then c
      otherwise a confidence 0.9 support 10 {b: 10}
  checks:
    - {record: {x: 11}, label: a, confidence: 0.2, probabilities: {a: 0.2, b: 0.4, c: 0.4}, rules: [A]}
    # 0.4 is shared as 3 + 1/3 to 1/3.
    - {record: {x: 6}, label: b, probabilities: {a: 0.363636, b: 0.6, c: 0.036364}, rules: [B]}
    - {record: {x: 1}, label: c, confidence: 1, probabilities: {a: 0, b: 0, c: 1}}
    # 0.1 is shared as 10 + 1/3 to 1/3.
    - {record: {x: 0}, label: a, probabilities: {a: 0.9, b: 0.096875, c: 0.003125}, rules: [otherwise]}

- name: under first a share fires if it is above the floor
  text: |
    ruleset t format 1
    input x: number
    decide y: category {a, b} by first above 0.5
      rule A: if (x > 0 or missing 0.5) then a
      rule B: if (x <= 0 or missing 0.6) then b confidence 0.9
  checks:
    - {record: {x: null}, label: b, confidence: 0.9, rules: [B]}

- name: a file without inputs or rules
  text: |
    ruleset t format 1
    decide y: category {a, b} by first
  checks:
    - {record: {}, label: null, probabilities: {}, rules: []}

- name: a lone class is certain
  text: |
    ruleset t format 1
    input x: number
    decide y: category {only} by first
      otherwise only confidence 0.7
  checks:
    - {record: {x: 1}, label: only, confidence: 1, probabilities: {only: 1}}

- name: best takes the largest degree times confidence
  text: |
    ruleset t format 1
    input x: number
      term up = trapezoid(0, 10, inf, inf)
    decide y: category {a, b} by best
      rule B: if x > 1 then b confidence 0.4
      rule A: if x is up then a confidence 0.8
      otherwise a confidence 0.55
  checks:
    - {record: {x: 4}, label: b, confidence: 0.4, probabilities: {a: 0.6, b: 0.4}, rules: [B]}
    - {record: {x: 5}, label: b, rules: [B]}  # A tie.
    - {record: {x: 6}, label: a, confidence: 0.8, rules: [A]}
    - {record: {x: 0}, label: a, confidence: 0.55, rules: [otherwise]}

- name: a vote sums weighted distributions
  text: |
    ruleset t format 1
    input x: number
      term up = trapezoid(0, 10, inf, inf)
    decide y: category {a, b} by vote
      rule A: if x > 1 then a confidence 0.8
      rule B: if x is up then b confidence 0.9 weight 3
      rule W: if x < -5 then a confidence 0.3
      rule Z: if x < 0 then a weight 0
      otherwise b confidence 0.25
  checks:
    # a: 0.8 + 1.5 x 0.1; b: 0.2 + 1.5 x 0.9; of 2.5.
    - {record: {x: 5}, label: b, confidence: 0.62, probabilities: {a: 0.38, b: 0.62}, rules: [A, B]}
    - {record: {x: -6}, label: b, confidence: 0.7, rules: [W, Z]}
    - {record: {x: -1}, label: b, confidence: 0.25, rules: [otherwise]}  # No weight was cast.
    - {record: {x: null}, label: b, probabilities: {a: 0.75, b: 0.25}, rules: [otherwise]}

- name: a tied vote goes to the earlier rule, then the earlier class
  text: |
    ruleset t format 1
    input x: number
    decide y: category {a, b, c} by vote
      rule C: if x > 0 then c
      rule B: if x > 0 then b
      rule N: if x < 0 then a confidence 0
  checks:
    - {record: {x: 1}, label: c, probabilities: {a: 0, b: 0.5, c: 0.5}}
    - {record: {x: -1}, label: b, probabilities: {a: 0, b: 0.5, c: 0.5}}

- name: a vote on conclusions
  text: |
    ruleset t format 1
    input x: number
    decide y: category {a, b, c} by vote on conclusions
      rule A: if x > 0 then a confidence 0.9
      rule B1: if x > 1 then b confidence 0.6
      rule B2: if x > 2 then b confidence 0.25 weight 2
      otherwise c confidence 0.5
  checks:
    - {record: {x: 1}, label: a, probabilities: {a: 1, b: 0, c: 0}}
    - {record: {x: 2}, label: a, probabilities: {a: 0.6, b: 0.4, c: 0}}
    - {record: {x: 3}, label: b, probabilities: {a: 0.45, b: 0.55, c: 0}, rules: [A, B1, B2]}
    - {record: {x: 0}, label: c, probabilities: {a: 0.25, b: 0.25, c: 0.5}}

- name: costs change the label of a vote, not its probabilities
  text: |
    ruleset t format 1
    input x: number
    decide y: category {good, bad} by vote
      cost bad as good 5
      rule A: if x > 0 then good confidence 0.8
      rule B: if x < 0 then good confidence 0.9
      otherwise good confidence 0.6
  checks:
    - {record: {x: 1}, label: bad, confidence: 0.2, probabilities: {good: 0.8, bad: 0.2}}
    - {record: {x: -1}, label: good, confidence: 0.9}
    - {record: {x: 0}, label: good, confidence: 0.6}

- name: a scorecard
  text: |
    ruleset t format 1
    input x: number
      term up = trapezoid(10, 20, inf, inf)
    decide y: category {good, bad} by score scale 20
      base {good: 20}
      rule S1: if x > 3 then {bad: 20} because "Many" code "A12"
      rule S2: if x is up then {good: -30, bad: 50}
  checks:
    - {record: {x: 0}, label: good, probabilities: {good: 0.731059, bad: 0.268941}, rules: [base]}
    - {record: {x: 4}, label: good, confidence: 0.5, rules: [base, S1]}  # A tie.
    # 5 against 45: 1 / (1 + e^-2).
    - {record: {x: 15}, label: bad, confidence: 0.880797, rules: [base, S1, S2]}

- name: a scorecard with costs, huge points and no base
  text: |
    ruleset t format 1
    input x: number
    decide y: category {good, bad} by score
      cost bad as good 5
      rule S1: if x > 0 then {good: 1}
      rule S2: if x > 1 then {good: 5000}
  checks:
    - {record: {x: 0}, label: bad, confidence: 0.5, rules: []}
    - {record: {x: 1}, label: bad, confidence: 0.268941}
    - {record: {x: 2}, label: good, probabilities: {good: 1, bad: 0}}

- name: numbers under each way to combine
  text: |
    ruleset t format 1
    input x: number
    decide earliest: number by first
      rule F1: if x > 0 then 1.5 support 4 spread 0.2
      rule F2: if x > 1 then 9
    decide surest: number by best
      rule B1: if x > 0 then 1 confidence 0.5
      rule B2: if x > 1 then 2
    decide total: number by score
      base 100
      rule S: if x > 1 then -30
    decide mean: number by vote
      rule V1: if x > 0 then 10 confidence 0.1
      rule V2: if x > 1 then 20 weight 3
      otherwise -1
  checks:
    - record: {x: 2}
      label: 17.5
      confidence: null
      probabilities: {}
      rules: [V1, V2]
      outputs: {earliest: 1.5, surest: 2.0, total: 70.0, mean: 17.5}
    - {record: {x: 0}, label: -1.0, outputs: {earliest: null, surest: null, total: 100.0, mean: -1.0}}

- name: a block tests the labels of earlier blocks
  text: |
    ruleset t format 1
    input x: number
    decide risk: ordered {low, mid, high} by first
      rule K1: if x > 10 then high
      rule K2: if x > 0 then low
    decide limit: number by first
      rule L: if risk < mid then 500
    decide y: category {a, b, c} by first
      rule A: if limit >= 500 then a
      rule B: if risk is not low and limit is missing then b
      rule C: if risk is missing then c
    example "a small one": {x: 1} gives risk low, y a
  checks:
    - {record: {x: 1}, label: a, rules: [A], outputs: {risk: low, limit: 500.0, y: a}}
    - {record: {x: 11}, label: b, outputs: {risk: high, limit: null, y: b}}
    - {record: {x: 0}, label: c, outputs: {risk: null, limit: null, y: c}}
