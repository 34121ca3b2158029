version: 1
name: Advice
model: advice.json
data: advice.csv
features: {"*": {missing: false}, amount: {min: 0}}
checks:
  - name: plans
    contrast: {to: {at_least: 50}, moves: {amount: down, months: [12, 36], job: [fixed], owner: any}, plans: 3}
    rows: [0]
  - name: where
    contrast: {to: {at_least: 50}, nearest: true, moves: {amount: 50%, owner: up}, where: amount <= 600}
    rows: [1, 2]
