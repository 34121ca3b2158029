# The three models of quantiles give the same scores, and differ in their calibration.
version: 1
name: Calibrated quantiles
model: loan.json
data: {file: loan.csv, id: applicant}
checks:
  - {name: calibrated, explain: {quantiles: {model: loan-conformal.json}}, rows: [0]}
  - {name: narrowed, explain: {quantiles: {model: loan-conformal.json, between: [0.2, 0.8]}}, rows: [0]}
  - {name: unlisted, explain: {quantiles: {model: loan-conformal.json, between: [0.2, 0.9]}}, rows: [0]}
  - {name: older, explain: {quantiles: {model: loan-conformal-old.json}}, rows: [0]}
  - {name: plain, explain: {quantiles: {model: loan-quantiles.json}}, rows: [0]}
