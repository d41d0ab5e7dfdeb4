- name: policies come first, in order, and fail closed
  text: |
    ruleset t format 1
    input age: number
    input debt: number
    decide y: category {accept, refuse, refer} by first
      rule R: if debt < 1000 then accept
      policy minors: if age < 18 then refuse because "Adults only"
      policy old: if age > 80 and debt > 100 then refer confidence 0.8
      otherwise refuse
  checks:
    - {record: {age: 17, debt: 0}, label: refuse, confidence: 1, rules: [minors]}
    - {record: {age: 30, debt: 0}, label: accept, rules: [R]}
    - {record: {age: 81, debt: 200}, label: refer, probabilities: {accept: 0.1, refuse: 0.1, refer: 0.8}}
    - {record: {age: null, debt: 0}, label: null, confidence: null, probabilities: {}, rules: [minors]}
    - {record: {age: 81, debt: null}, label: null, rules: [old]}
    - {record: {age: 30, debt: null}, label: refuse, rules: [otherwise]}

- name: the author settles a missing value
  text: |
    ruleset t format 1
    input x: number
    input z: number
    input w: number
    decide y: category {a, b, c} by score
      policy P1: if x < 0 and x is not missing then a
      policy P2: if (z < 0 or missing) then b
      policy P3: if (w < 0 fallback x > 5) then a
      base {c: 1}
  checks:
    - {record: {x: null, z: 1, w: 1}, label: c, rules: [base]}
    - {record: {x: null, z: null, w: 1}, label: b, confidence: 1, rules: [P2]}
    - {record: {x: 6, z: 1, w: null}, label: a, rules: [P3]}
    - {record: {x: 5, z: 1, w: null}, label: c}
    - {record: {x: null, z: 1, w: null}, label: null, rules: [P3]}

- name: in a policy an unseen category is present
  text: |
    ruleset t format 1
    input land: category {home, near}
    input grade: ordered {low, high}
    decide y: category {a, b, c, d} by first
      policy blank: if land is missing then a
      policy listed: if (land is near or missing) then b
      policy ranked: if grade >= low then d
      policy abroad: if land is not home and land {near: 5} < 1 then c
      rule R: if grade is missing then a
  checks:
    - {record: {land: far, grade: odd}, label: c, rules: [abroad]}
    - {record: {land: home, grade: odd}, label: a, rules: [R]}
    - {record: {land: null, grade: low}, label: a, rules: [blank]}
    - {record: {land: home, grade: null}, label: null, rules: [ranked]}

- name: an undecided block is missing to the next
  text: |
    ruleset t format 1
    input age: number
    decide adult: boolean by first
      policy minors: if age < 18 then false
      otherwise true
    decide y: number by vote
      policy gate: if adult is false then 0
      otherwise 100
  checks:
    - {record: {age: 3}, label: 0.0, rules: [gate]}
    - {record: {age: 30}, label: 100.0}
    - {record: {age: null}, label: null, rules: [gate], outputs: {adult: null, y: null}}
