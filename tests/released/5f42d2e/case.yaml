# Three trees written by hand, after the running example of Audemard, Bellart, Lagniez and Marquis (2023).
version: 1
name: Loan amounts
model: loan.json
data: {file: applicants.csv, id: applicant}
features:
  income: {min: 0, code: R01}
  status: {code: R02}
  married: {code: R03}
checks:
  - name: Every offer has a reason
    explain: {within: 250}
    gate: {max_features: 3, median: 2}
  - name: Low incomes get small loans
    bound: {where: ["income <= 1000"], at_most: 1000}
  - name: No offer is negative
    bound: {at_least: 0}
    waiver: {reason: negative amounts are shown as a refusal, expires: 2099-12-31}
  - name: More income never hurts
    monotone: {feature: income, direction: increasing}
  - name: Marriage moves an offer by at most 250
    sensitivity: {vary: [married], at_most: 250}
  - name: A small error in income hardly matters
    robust: {moves: {income: 2%}, within: 250}
  - name: What would bring an offer to 2250
    contrast: {to: {at_least: 2250}, fixed: [married]}
