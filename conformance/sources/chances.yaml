version: 1
name: Limits in probability
model: {file: risk.json, previous: risk-old.json}
data: risk.csv
checks:
  - {name: points, sensitivity: {vary: late, at_most: 0.3}}
  - {name: largest, drift: {probability: true}}
  - {name: apart, sensitivity: {vary: late, decision: true, cutoff: [0.2, 0.6]}}
  - {name: leaps, sensitivity: {vary: debt, decision: true, cutoff: [0.2, 0.6]}}
  - {name: score, bound: {raw: true, at_most: 1}}
  - {name: odds, effect: {feature: debt, from: missing}}
