version: 1
name: All inputs
model: {file: loan.json, previous: loan-old.json}
checks:
  - {name: low, bound: {where: income <= 1000, at_most: 1000}}
  - {name: negative, bound: {at_least: 0}, waiver: {reason: shown as a refusal, expires: 2999-12-31}}
  - {name: profile, bound: {profile: income, steps: 2}}
  - {name: married, sensitivity: {vary: married, at_most: 250}, waiver: {reason: not needed, expires: 2999-12-31}}
  - {name: status, sensitivity: {vary: status}}
  - {name: side, sensitivity: {vary: married, decision: true, cutoff: 1600}}
  - {name: rises, monotone: {feature: income}}
  - {name: drift, drift: {at_most: 750}}
