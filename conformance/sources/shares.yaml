version: 1
name: The probability of one class
model: {file: crops.json, previous: crops-old.json}
data: crops.csv
features: {site: {one_hot: site_*}}
checks:
  - {name: capped, bound: {output: rye, at_most: 0.998}}
  - {name: likely, bound: {output: oats, at_least: 0.01}}
  - {name: along, bound: {output: wheat, profile: size, probability: true}}
  - {name: site, sensitivity: {vary: site, output: wheat, at_most: 0.5}}
