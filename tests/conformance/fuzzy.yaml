# A number scored by one rule worth 1 is that rule's degree.
- name: triangle
  text: |
    ruleset t format 1
    input x: number
      term mid = triangle(2, 4, 8)
    decide y: number by score
      rule R: if x is mid then 1
  checks:
    - {record: {x: 2}, label: 0.0, rules: []}
    - {record: {x: 3}, label: 0.5}
    - {record: {x: 4}, label: 1.0}
    - {record: {x: 7}, label: 0.25}
    - {record: {x: .inf}, label: 0.0}
    - {record: {x: null}, label: 0.0}

- name: trapezoids with open ends and upright sides
  text: |
    ruleset t format 1
    input x: number
      term low = trapezoid(-inf, -inf, 0, 4)
      term box = trapezoid(10, 10, 12, 12)
      term high = trapezoid(20, 22, 23, inf)
    decide y: number by score
      rule L: if x is low then 1
      rule B: if x is box then 10
      rule H: if x is high then 100
  checks:
    - {record: {x: -.inf}, label: 1.0}
    - {record: {x: 1}, label: 0.75}
    - {record: {x: 9.999}, label: 0.0}
    - {record: {x: 10}, label: 10.0}
    - {record: {x: 12}, label: 10.0}
    - {record: {x: 21}, label: 50.0}
    - {record: {x: 1000}, label: 100.0}
    - {record: {x: .inf}, label: 100.0}

- name: a sigmoid fires only above the floor
  text: |
    ruleset t format 1
    input x: number
      term high = sigmoid(2, 10)
    decide y: number by score
      rule R: if x is high then 1
  checks:
    - {record: {x: 10}, label: 0.5}
    - {record: {x: 10.5}, label: 0.731059}  # 1 / (1 + e^-1)
    - {record: {x: 7}, label: 0.002473}  # 1 / (1 + e^6)
    - {record: {x: 6}, label: 0.0, rules: []}  # 0.000335
    - {record: {x: -1000000}, label: 0.0}
    - {record: {x: .inf}, label: 1.0}

- name: band
  text: |
    ruleset t format 1
    input x: integer
      term some = band(0.5, 2, 4)
    decide y: number by score
      rule R: if x is some then 1
  checks:
    - {record: {x: 2}, label: 0.231059}  # 0.5 - 0.268941
    - {record: {x: 3}, label: 0.244919}  # 0.622459 - 0.377541
    - {record: {x: .inf}, label: 0.0}

- name: negated terms, shares and fuzzy fallbacks
  text: |
    ruleset t format 1
    input x: number
      term up = triangle(0, 10, 20)
    input z: number
      term up = triangle(0, 4, 8)
    decide y: number by score
      rule N: if x is not up then 1
      rule S: if (x is up fallback z is up or missing 0.62) then 10
  checks:
    - {record: {x: 2, z: 4}, label: 2.8}
    - {record: {x: null, z: 1}, label: 2.5, rules: [S]}
    - {record: {x: null, z: null}, label: 6.2}

- name: the three t-norms, and a floor
  text: |
    ruleset t format 1
    input x: number
      term up = triangle(0, 1, 2)
    input z: number
      term up = triangle(0, 1, 2)
    decide product: number by score
      rule P: if x is up and z is up and x > 0 then 1
    decide least: number by score using min above 0.25
      rule M: if x is up and z is up and x > 0 then 1
    decide bounded: number by score using lukasiewicz
      rule L: if x is up and z is up and x > 0 then 1
  checks:
    - {record: {x: 0.75, z: 0.5}, label: 0.25, outputs: {product: 0.375, least: 0.5, bounded: 0.25}}
    - {record: {x: 0.25, z: 0.5}, label: 0.0, outputs: {product: 0.125, least: 0.0, bounded: 0.0}}

- name: nothing fires between two terms
  text: |
    ruleset t format 1
    input x: number
      term low = trapezoid(-inf, -inf, 2, 4)
      term high = trapezoid(6, 8, inf, inf)
    decide y: category {a, b} by vote
      rule L: if x is low then a
      rule H: if x is high then b
  checks:
    - {record: {x: 5}, label: null, confidence: null, probabilities: {}, rules: []}
    - {record: {x: 3.9}, label: a, confidence: 1}
