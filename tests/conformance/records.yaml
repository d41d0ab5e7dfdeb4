- name: numbers
  text: |
    ruleset t format 1
    input income: number
    decide y: category {seven, other, blank} by first
      rule A: if income is 7 then seven
      rule B: if income is missing then blank
      otherwise other
  checks:
    - {record: {income: "7"}, label: seven}
    - {record: {income: " 0.7E1 "}, label: seven}
    - {record: {income: "-inf"}, label: other}
    - {record: {income: ""}, label: blank}
    - {record: {income: .nan}, label: blank}
    - {record: {income: "N/A "}, label: blank}
    - {record: {" Income": 7, extra: [1]}, label: seven}
    - {record: {income: 7, INCOME: 8}, label: seven}
    - {record: {income: seven}, error: '"income" needs a number, not "seven"'}
    - {record: {incom: 7}, error: 'the nearest key is "incom"'}
    - {record: {Income: 7, INCOME: 8}, error: could be any of}

- name: categories
  text: |
    ruleset t format 1
    input home: category {rent, own, OWN, NA}
    input rooms: category {1, 7}
    decide y: category {a, b, c, d, blank} by first
      rule A: if home is rent and rooms is 7 then a
      rule B: if home is OWN then b
      rule C: if home is NA then c
      rule M: if home is missing then blank
      otherwise d
  checks:
    - {record: {home: "Rent ", rooms: "7"}, label: a}
    - {record: {home: rent, rooms: 7.0}, label: a}
    - {record: {home: OWN, rooms: 1}, label: b}
    - {record: {home: own, rooms: 1}, label: d}
    - {record: {home: Own, rooms: 1}, label: blank}  # Either of two, so unseen.
    - {record: {home: NA, rooms: 1}, label: c}
    - {record: {home: " ", rooms: 1}, label: blank}

- name: dates and booleans
  text: |
    ruleset t format 1
    input opened: date
    input owns: boolean
    decide y: boolean by first
      rule A: if opened <= 2024-03-01 and owns is true then true
      otherwise false
  checks:
    - {record: {opened: "2024-03-01", owns: "TRUE"}, label: true}
    - {record: {opened: "2024-03-01T23:59:00-08:00", owns: 1}, label: true}
    - {record: {opened: "2024-03-02", owns: true}, label: false}
    - {record: {opened: "2024-03-01", owns: "no"}, label: false}
    - {record: {opened: soon, owns: true}, error: '"opened" needs a date'}
    - {record: {opened: null, owns: maybe}, error: '"owns" needs true or false'}

- name: missing codes
  text: |
    ruleset t format 2
    input x: number missing {-999, tbd}
    input c: category {a, b} missing {-999, tbd}
    input d: date missing {"9999-12-31"}
    decide y: category {no_x, no_c, no_d, known} by first
      policy A: if x is missing then no_x
      policy B: if c is missing then no_c
      policy C: if d is missing then no_d
      otherwise known
  checks:
    - {record: {x: -998, c: other, d: "2024-01-01"}, label: known}
    - {record: {x: -999, c: a, d: "2024-01-01"}, label: no_x}
    - {record: {x: "-999.0", c: a, d: "2024-01-01"}, label: no_x}
    - {record: {x: "-999,0", c: a, d: "2024-01-01"}, label: no_x}
    - {record: {x: " TBD", c: a, d: "2024-01-01"}, label: no_x}
    - {record: {x: 1, c: -999, d: "2024-01-01"}, label: no_c}
    - {record: {x: 1, c: "-999,0", d: "2024-01-01"}, label: no_c}
    - {record: {x: 1, c: Tbd, d: "2024-01-01"}, label: no_c}
    - {record: {x: 1, c: a, d: "9999-12-31T00:00:00"}, label: no_d}

- name: decimal marks and units
  text: |
    ruleset t format 2
    input x: number unit "kg" decimal ","
    input price: number unit "$"
    input ratio: number
    decide y: category {light, heavy} by first
      rule A: if x <= 2 and price > 1000 and ratio > 0 then light
      otherwise heavy
  checks:
    - {record: {x: "1,250", price: "$1,250", ratio: 1}, label: light}
    - {record: {x: "1.250", price: 1250, ratio: 1}, label: heavy}
    - {record: {x: "1.5", price: "1250 USD", ratio: 1}, label: light}
    - {record: {x: "1,5 KG", price: 1250, ratio: "€1"}, label: light}
    - {record: {x: "null kg", price: 1250, ratio: 1}, label: null}
    - {record: {x: "2 lb", price: 1250, ratio: 1}, error: 'needs a number in "kg"'}
    - {record: {x: 1, price: "€1250", ratio: 1}, error: 'needs a number in "$"'}
    - {record: {x: 1, price: 1250, ratio: "75%"}, error: could mean 75 or 0.75}

- name: date order
  text: |
    ruleset t format 2
    input opened: date written day-first
    decide y: category {january, later} by first
      rule A: if opened <= 2024-01-31 then january
      otherwise later
  checks:
    - {record: {opened: "01/02/2024"}, label: later}
    - {record: {opened: "2/1/24"}, label: january}
    - {record: {opened: "2024-01-02"}, label: january}
    - {record: {opened: "01/31/2024"}, error: is not written day-first}
