version: 1
name: Factors, percentages and money
model: {file: premium.json, previous: premium-old.json}
data: {file: premium.csv, id: policy}
checks:
  - {name: factors, effect: {feature: age, from: 40}}
  - {name: percent, sensitivity: {vary: urban, percent: 20}, by: region}
  - {name: money, sensitivity: {vary: urban, at_most: 300}}
  - {name: close, drift: {percent: 6.1}}
  - {name: nearby, effect: {feature: urban, near: {age: 2}}}
  - {name: steady, robust: {moves: {age: 2}, percent: 10}, by: region}
