version: 1
name: No leaf is negative
model: counts.json
checks:
  - {name: floor, bound: {at_least: 0}}
