version: 1
name: Principal reasons under a formula
model: loan.json
data: {file: reasons-linked.csv, id: applicant}
features:
  income: {formula: wages + bonus}
  wages: {min: 0, integer: true}
  bonus: {min: 0, max: 1500, integer: true}
rules: [bonus <= wages]
checks:
  - {name: computed, principal_reasons: {to: {at_least: 2000}, given: first}}
  - {name: repeated, principal_reasons: {to: {at_least: 2000}, given: [first, second, third], reference_values: married is false}}
