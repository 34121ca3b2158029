version: 1
name: Quantiles that cross
model: crossed.json
data: {file: loan.csv, id: applicant}
checks:
  - {name: all, crossing: {}}
  - {name: tied, crossing: {between: [0.1, 0.3]}}
  - {name: middle, crossing: {where: 1200 < income <= 2000}}
  - {name: tolerated, crossing: {between: [q0.3, 2], tolerance: 30}}
  - {name: edge, crossing: {between: [0.3, 0.5], tolerance: 24.9999}}
