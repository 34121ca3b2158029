version: 1
name: One huge leaf
model: coarse.json
data: coarse.csv
features: {income: {min: 0}}
checks:
  - {name: hidden, sensitivity: {vary: male, at_most: 0}}
  - {name: roomy, sensitivity: {vary: male, at_most: 100000}}
  - {name: largest, sensitivity: {vary: male}}
  - {name: side, sensitivity: {vary: male, decision: true, cutoff: 100}}
  - {name: range, bound: {extremes: true}}
  - {name: reasons, explain: {reasons: 1}}
