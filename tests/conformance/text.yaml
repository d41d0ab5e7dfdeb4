- name: delimiters and reserved words inside quotes
  text: |
    ruleset "a b" format 1
    input "if": category {"a,b", "x:y", "O'Neil", "#1", "<=5", "missing", "say \"hi\"", "\u00e9\\"}
    decide "the end": category {"then", "'); --"} by first
      rule "rule #1": if "if" in {"a,b", "#1", "missing", "say \"hi\"", "é\\",} then "then"  # why
      rule 2: if "if" is not missing then "'); --"
  checks:
    - {record: {if: "a,b"}, label: then, rules: ["rule #1"]}
    - {record: {if: "#1"}, label: then}
    - {record: {if: missing}, label: then}
    - {record: {if: 'say "hi"'}, label: then}
    - {record: {if: 'é\'}, label: then}
    - {record: {if: "O'Neil"}, label: "'); --", rules: ["2"]}
    - {record: {if: null}, label: null}

- name: line breaks mean nothing, and most keywords are ordinary words
  text: |
    ruleset format format 1 compiled {method: cart, rows: 5} dropped id because "an id" input
    input: category {support, by} input größe-2.b: number decide weight: category {code, base} by first
    rule cost: if input is support and größe-2.b>=-1.5e1 then code code code otherwise
    base
  checks:
    - {record: {input: support, größe-2.b: -15}, label: code, rules: [cost]}
    - {record: {input: by, größe-2.b: 0}, label: base}

- name: yes and no are text
  text: |
    ruleset t format 1
    input x: category {yes, no}
    decide y: category {"true", "1", no} by first
      rule A: if x is yes then "true"
      rule B: if x is no then "1"
      otherwise no
  checks:
    - {record: {x: "yes"}, label: "true"}
    - {record: {x: "no"}, label: "1"}
    - {record: {x: null}, label: "no"}

- name: labels keep their type
  text: |
    ruleset t format 1
    input x: category {0.5, 2.0}
    decide day: category {2024-03-01, 2025-01-01} by first
      rule D: if x is 2 then 2025-01-01
    decide y: category {7, 2} by first
      rule A: if day is 2025-01-01 then 2 confidence 0.75
      otherwise 7
  checks:
    - {record: {x: 2.0}, label: 2, probabilities: {7: 0.25, 2: 0.75}, outputs: {day: 2025-01-01, y: 2}}
    - {record: {x: 0.5}, label: 7}
