version: 1
name: Inputs near the data
model: {file: loan.json, previous: loan-old.json}
data: {file: near.csv, id: applicant}
features:
  income: {formula: salary + bonus}
  salary: {min: 0, max: 10000, missing: false}
  bonus: {min: 0, max: 10000, missing: false}
rules:
  - bonus <= salary
checks:
  - {name: capped, bound: {near: {"*": 10%}, at_most: 2000}}
  - {name: low, bound: {near: {"*": 10%}, at_most: 1500}}
  - {name: profile, bound: {near: {"*": 10%}, profile: income}}
  - {name: married, sensitivity: {near: {salary: 100}, vary: married}}
  - {name: side, sensitivity: {near: {"*": 10%}, vary: married, decision: true, cutoff: 2100}}
  - {name: rises, monotone: {near: {"*": 10%}, feature: salary}}
  - {name: drift, drift: {near: {"*": 10%}, at_most: 750}}
  - {name: anywhere, bound: {at_most: 2500}}
  - {name: bonus, bound: {where: bonus <= 300.5, profile: bonus}}
  - {name: steady, robust: {moves: {salary: 10}, within: 100}, rows: [0]}
