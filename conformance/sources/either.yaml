version: 1
name: Rounding, and rows with two reasons
model: either.json
data: either.csv
checks:
  - {name: point, explain: {output: points, interval: [10, 10]}, rows: [0]}
  - {name: leave, contrast: {output: points, within: 0}, rows: [0]}
  - {name: narrowed, explain: {output: points, at_most: 10.125}, rows: [1]}
  - {name: both, explain: {output: points, at_least: 5, alternatives: 5}, rows: [0]}
  - name: without
    explain: {output: points, decision: true, cutoff: 5}
    gate: {never_needs: age, percentile: {50: 1}, max_features: 2, mostly: 0.9}
  - {name: held, robust: {output: points, moves: {age: 1}, within: 1}, rows: {where: owner is false}}
  - {name: some, explain: {output: points, within: 1}, rows: {where: age < 35, sample: 1}}
  - {name: one, explain: {output: points, reasons: 1}, rows: [1]}
  - {name: side, sensitivity: {vary: age, output: points, decision: true, cutoff: 5}}
