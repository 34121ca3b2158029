version: 1
name: Rules that cover many rows
model: risk.json
data: risk.csv
checks:
  - {name: class, rulebook: {decision: true, rules: 3}}
  - {name: side, rulebook: {decision: true, cutoff: 0.3, rules: 1, held_out: 0.5, seed: 1}}
  - {name: low, rulebook: {at_most: 0.4}}
  - {name: none, rulebook: {at_least: 0.99}}
  - {name: hurried, rulebook: {decision: true}, nodes: 0}
  - {name: broad, explain: {decision: true, broadest: true}, rows: [0, 1]}
