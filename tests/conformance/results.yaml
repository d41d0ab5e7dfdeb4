- name: a rule sets several results
  text: |
    ruleset t format 2
    input age: number from 0 to 120
    decide status: category {accept, decline}, loading: number, note: text by first
      rule old: if age > 70 then decline, missing, "too old"
      otherwise accept, 1.5 + 0.01 * age, missing
    decide y: number by first
      rule R: if loading > 0 then 100 * loading
      otherwise 2 * age
  checks:
    - {record: {age: 40}, label: 190.0, outputs: {status: accept, loading: 1.9, note: null, y: 190}}
    - {record: {age: 120}, label: null, rules: [R], outputs: {status: decline, loading: null, note: too old, y: null}}
    - {record: {age: null}, label: null, outputs: {status: null, loading: null, note: null, y: null}}

- name: each block has its own computed default
  text: |
    ruleset t format 2
    input x: number
    decide first: number by first otherwise x + 1
    decide y: number by first otherwise first * 10
  checks:
    - {record: {x: 1}, label: 20.0, outputs: {first: 2, y: 20}}

- name: collect lists conclusions in rule order
  text: |
    ruleset t format 2
    input x: number
    decide found: category {odd, big}, fee: number by collect
      rule A: if x > 10 then big, 5
      rule B: if x in {1, 11, 101} then odd, 0.5
      rule C: if x > 100 then big, 7
    decide y: number by score
      rule N: if count(found) > 1 then count(fee)
      rule O: if found contains odd then 10
  checks:
    - {record: {x: 0}, label: 0.0, outputs: {found: [], fee: [], y: 0}}
    - {record: {x: 1}, label: 10.0, outputs: {found: [odd], fee: [0.5], y: 10}}
    - {record: {x: 101}, label: 13.0, rules: [N, O], outputs: {found: [big, odd, big], fee: [5, 0.5, 7], y: 13}}
    - {record: {x: null}, label: null, rules: [N], outputs: {found: null, fee: null, y: null}}

- name: unique refuses two fired rules
  text: |
    ruleset t format 2
    input x: number
    decide y: category {low, high, none} by unique
      rule L: if 0 <= x <= 5 then low confidence 0.8
      rule H: if x >= 5 then high
      otherwise none
  checks:
    - {record: {x: 1}, label: low, confidence: 0.8, rules: [L]}
    - {record: {x: 5}, label: null, confidence: null, probabilities: {}, rules: [L, H]}
    - {record: {x: -1}, label: none, rules: [otherwise]}
    - {record: {x: null}, label: null, rules: [L]}

- name: a later block reads points and probabilities
  text: |
    ruleset t format 2
    input x: number
    decide risk: category {good, bad} by score
      policy P: if x < 0 then bad confidence 0.75
      base {bad: 1.1}
      rule A: if x > 1 then {bad: 2.2, good: 1}
    output bad_points = points(risk, bad)
    output lead = points(risk)
    decide y: number by first otherwise probability(risk, bad)
  checks:
    - {record: {x: 0}, label: 0.7502601}  # 1 / (1 + e^-1.1)
    - {record: {x: 2}, label: 0.9088770}  # 1 / (1 + e^-2.3)
    - {record: {x: -1}, label: 0.75, outputs: {risk: bad, bad_points: null, lead: null, y: 0.75}}
    - {record: {x: null}, label: null}

- name: scores and votes add computed conclusions
  text: |
    ruleset t format 2
    input x: number
    input bonus: number optional
    decide total: number by score
      base 0.1 * x
      rule A: if x > 1 then 0.2
      rule B: if x > 5 then bonus
    decide y: number by vote
      rule C: if x > 0 then total weight 3
      rule D: if x > 0 then 1
  checks:
    - {record: {x: 2, bonus: null}, label: 0.55, outputs: {total: 0.4, y: 0.55}}
    - {record: {x: 8, bonus: 2}, label: 2.5, outputs: {total: 3, y: 2.5}}
    - {record: {x: 8, bonus: null}, label: null, outputs: {total: null, y: null}}
