version: 1
name: Formulas and rules
model: {file: loan.json, previous: loan-old.json}
data: {file: linked.csv, id: applicant}
features:
  income: {formula: wages + bonus}
  wages: {min: 0, integer: true}
  bonus: {min: 0, max: 1500, integer: true}
rules:
  - bonus <= wages
  - {if: status is unemployed, then: wages <= 500}
checks:
  - {name: low, bound: {where: wages <= 1000, at_most: 1500}}
  - {name: bonus, sensitivity: {vary: bonus, at_most: 500}}
  - {name: rises, monotone: {feature: wages}}
  - {name: why, explain: {within: 250, minimum: true}, rows: [1, 2]}
  - {name: more, contrast: {to: {at_least: 2000}, nearest: true, fixed: [status, bonus]}, rows: [0, 1]}
  - {name: still, robust: {moves: {wages: 20%}, within: 250}, rows: [1, 2, 4]}
  - {name: drift, drift: {at_most: 750}}
