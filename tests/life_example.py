"""A format 2 file with every kind of output, and cases whose results were worked out separately."""

LIFE = """ruleset life format 2

input born: date
input applied: date
input height_m: number from 0.5 to 2.6
input weight_kg: number from 20 to 400
input smoker: boolean
input cover: number
input income: number optional
input name: text optional
input called: time optional
input logged: datetime optional

let age = years_between(born, applied)
let bmi = round(weight_kg / height_m ^ 2, 1)
  term heavy = trapezoid(30, 40, inf, inf)

decide exclusions: category {too_old, obese, over_insured} by collect
  rule E1: if age > 70 then too_old
  rule E2: if bmi >= 40 or (bmi >= 35 and smoker is true) then obese
  rule E3: if cover > 20 * income then over_insured

decide status: category {accept, decline}, loading: number by first
  rule O1: if count(exclusions) > 0 then decline, 0
  rule O2: if smoker is true then accept, 1.5 + 0.01 * age
  otherwise accept, 1

output premium = round(0.002 * cover * loading, 2)
output years = age
output greeting = name + "!"
output start = max(applied, 2026-04-01)
output callback = called
output received = logged
"""

APPLICANTS = """born,applied,height_m,weight_kg,smoker,cover,income,name,called,logged
1986-03-01,2026-03-01,1.8,81,true,100000,50000,Ann,09:30,2026-03-01T09:30
1940-01-01,2026-05-01,1.75,126,false,100000,,=1+1,,
1996-03-02,2026-03-01,,70,false,50000,40000,,17:00:15,2026-03-01T23:59:59
"""


def append_columns(table, *rows):
    """`table` as CSV text, with one of `rows` appended to each line."""
    return "".join(f"{a},{b}\n" for a, b in zip(table.splitlines(), rows, strict=True))
