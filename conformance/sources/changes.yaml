version: 1
name: Changes
model: loan.json
data: {file: loan.csv, id: applicant}
features: {income: {min: 0}}
checks:
  - {name: leave, contrast: {within: 250}, rows: [1, 2, 5]}
  - {name: reach, contrast: {to: {at_least: 2400}, nearest: true, fixed: status, weights: {income: 0.01}}, rows: [2, 3]}
  - {name: cross, contrast: {to: {cutoff: 1250}}, rows: [1, 2]}
  - {name: still, robust: {moves: {income: 5%, married: any}, within: 250, where: income <= 3000}, rows: [1, 2, 4, 6]}
  - {name: moved, robust: {moves: {income: 900}, interval: [1000, 2100]}, rows: [2, 5]}
