version: 1
name: A calibrated model, and its earlier calibration
model: {file: calibrated.json, previous: calibrated-old.json}
data: risk.csv
checks:
  - {name: floor, bound: {at_least: 0}}
  - {name: cap, bound: {at_most: 0.26, where: debt <= 500}}
  - {name: level, bound: {at_most: 0.25, where: debt <= 500}}
  - {name: why, explain: {decision: true}}
  - {name: points, sensitivity: {vary: late, at_most: 0.6}}
  - {name: recalibrated, drift: {at_most: 0.3}}
  - {name: swaps, drift: {decision: true}}
