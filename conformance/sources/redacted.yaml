version: 1
name: Redacted rows
model: loan.json
data: {file: loan.csv, id: applicant}
redact_rows: true
checks:
  - {name: reasons, explain: {within: 250}, rows: {ids: [A1, A2]}}
  - {name: low, bound: {where: income <= 1000, at_most: 1000}}
