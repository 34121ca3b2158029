version: 1
name: A rulebook under formulas and rules
model: loan.json
data: {file: linked.csv, id: applicant}
features:
  income: {formula: wages + bonus}
  wages: {min: 0, integer: true}
  bonus: {min: 0, max: 1500, integer: true}
rules:
  - bonus <= wages
  - {if: status is unemployed, then: wages <= 500}
checks:
  - {name: enough, rulebook: {interval: [1000, 2400], held_out: 0.2}}
  - {name: broad, explain: {within: 250, broadest: true, alternatives: 2}, rows: [1, 2]}
