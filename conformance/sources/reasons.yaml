version: 1
name: Principal reasons
model: loan.json
data: {file: reasons.csv, id: applicant}
features:
  income: {min: 0, code: R1, text: Income too low}
checks:
  - {name: owed, principal_reasons: {to: {at_least: 2000}, count: 2}, rows: [0, 1, 2, 3]}
  - {name: one, principal_reasons: {to: {at_least: 2000}, count: 1, never: status}, rows: [0, 3]}
  - name: sent
    principal_reasons: {to: {at_least: 2000}, given: [first, second], tolerance: 300, mostly: 0.4}
