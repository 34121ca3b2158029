version: 1
name: A probability
model: {file: risk.json, previous: risk-old.json}
data: {file: risk.csv, sample: 5, seed: 2}
checks:
  - {name: class, explain: {decision: true}, rows: {where: late is true, sample: 2}}
  - {name: score, explain: {within: 1, raw: true}, rows: {sample: 1}}
  - {name: flip, contrast: {decision: true, cutoff: 0.3}, rows: {sample: 2}}
  - {name: hurried, robust: {moves: {debt: any}, at_most: 0.9}, rows: {sample: 1}, nodes: 0}
  - {name: falls, monotone: {feature: debt, direction: decreasing}}
  - {name: late, sensitivity: {vary: late, decision: true}}
  - {name: alike, drift: {decision: true}}
  - {name: fine, sensitivity: {vary: late, raw: true, at_most: 1.1}}
  - {name: edge, bound: {raw: true, at_most: 1.6}}
