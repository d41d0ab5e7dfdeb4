"""A scorecard with reason codes, followed by a cut-off block."""

CARD = """ruleset card format 2
input age: integer
input job: category {casual, salaried}
input debt: number optional
decide risk: category {good, bad} by score scale 20
  base {good: 500}
  rule A1: if age < 30 then {good: 5} code "AGE"
  rule A2: if age >= 30 then {good: 40}
  rule J1: if job is salaried then {good: 20}
  rule D1: if debt > 50 then {good: -60} code "DEBT"
decide status: category {accept, decline} by first
  policy P1: if age < 18 then decline code "MINOR"
  rule C1: if points(risk) >= 550 then accept
  otherwise decline code "CUTOFF"
"""
