version: 1
name: Explanations
model: {file: loan.json, previous: loan-old.json}
data: {file: loan.csv, id: applicant}
features: {income: {min: 0, code: R1}, status: {code: R1}, married: {code: R2}}
checks:
  - {name: plain, explain: {within: 250, widen: false}, rows: {where: [income > 2000, status is not unemployed]}}
  - name: gate
    explain: {within: 250}
    gate: {max_features: 1, mostly: 0.5, median: 1.5, percentile: {75: 2}, never_needs: status, max_growth: 0}
    rows: [0, 2, 3, 5]
    waiver: {reason: under review, expires: 2999-12-31}
  - {name: lightest, explain: {percent: 10, minimum: true, weights: {status: 3}}, rows: {ids: [A2]}}
  - {name: floor, explain: {reasons: 1, sides: lower}, rows: [2]}
  - {name: range, explain: {reasons: 1}, rows: {sample: 2, seed: 1}}
  - {name: all, explain: {at_least: 1500, alternatives: 5}, rows: [2]}
  - {name: first, explain: {radius: 40, alternatives: 1}, rows: [2]}
  - {name: quantiles, explain: {quantiles: {model: loan-quantiles.json, between: [0.2, 0.9]}}, rows: [0, 3, 5]}
