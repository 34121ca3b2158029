version: 1
name: Several classes
model: {file: crops.json, previous: crops-old.json}
data: crops.csv
features: {site: {one_hot: site_*}}
checks:
  - {name: class, explain: {decision: true}, gate: {max_growth: 0}}
  - {name: other, contrast: {to: {class: wheat}}, rows: [0]}
  - {name: steady, robust: {moves: {size: 0.5}, decision: true}, rows: [1, 2]}
  - {name: score, bound: {output: rye, raw: true, at_most: 1}}
  - {name: site, sensitivity: {vary: site, decision: true}}
  - {name: alike, drift: {decision: true}}
  - {name: rye, drift: {output: rye, raw: true, at_most: 0.1}}
