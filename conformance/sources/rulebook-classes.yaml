version: 1
name: A rulebook for several classes
model: crops.json
data: crops.csv
features: {site: {one_hot: site_*}}
checks:
  - {name: class, rulebook: {decision: true}}
  - {name: broad, explain: {decision: true, broadest: true}, rows: [0]}
