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
  # Row 0 gains 2000 by income, 850 by status and nothing by being married. Each limit here is met exactly.
  - {name: level, principal_reasons: {to: {at_least: 2000}, given: [second, first], tolerance: 1150}, rows: [0]}
  - {name: room, principal_reasons: {to: {at_least: 2000}, given: first, count: 2, tolerance: 850, never: married}, rows: [0]}
  - {name: full, principal_reasons: {to: {at_least: 2000}, given: [first, third], tolerance: 850, mostly: 1}, rows: [0]}
  - {name: smaller, principal_reasons: {to: {at_least: 2000}, given: [first, third]}, rows: [0]}
  - {name: forbidden, principal_reasons: {to: {at_least: 2000}, given: [first, second, third], never: married}, rows: [0]}
  - name: helpless
    principal_reasons: {to: {at_least: 2000}, reference_values: [income <= 900, status is unemployed]}
    rows: [0]
