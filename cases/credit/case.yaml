# XGBoost gives the risk that a loan is not repaid, and a loan is approved up to a risk of 0.3. Three of its features
# are ratios of others, so claims must not let them vary on their own. train.py makes the files.
version: 1
name: Credit risk
model: {file: risk.json, previous: previous.json}
data: {file: applicants.csv, id: applicant}
features:
  "*": {missing: false, other: false, integer: true, min: 0}
  job: {code: R01, text: Kind of employment}
  years_employed: {code: R02, text: Too short a time in the current job}
  income: {min: 1, code: R03, text: Income too low for the credit asked}
  assets: {code: R04, text: Too few assets}
  debt: {code: R05, text: Too much existing debt}
  amount: {code: R06, text: Amount too high for the purchase or the income}
  months: {min: 12, max: 60, code: R07, text: Repayment period too short}
  price: {min: 1, code: R06}    # no feature of the model, but a column of the table; one reason with `amount`
  loan_to_value: {formula: amount / price}
  burden: {formula: amount / months / income}
  debt_to_assets: {formula: debt / assets, undefined: missing}    # many applicants have no assets
rules:
  - amount <= price
  - {if: job is none, then: years_employed is 0}
defaults: {nodes: 2000000}
checks:
  - name: Decisions have short reasons
    explain: {decision: true}
    rows: {sample: 10}
  - name: What would get this approved
    contrast:
      to: {at_most: 0.3}
      moves: {amount: down, months: [12, 60], debt: down}
      where: amount >= 3000
      plans: 2
    rows: {where: burden > 0.3, sample: 10}
  - name: Every decline has its reasons
    principal_reasons: {to: {at_most: 0.3}, count: 3}
    rows: {predicted: {at_least: 0.3}, sample: 20}
  - name: An error of 2% in the income hardly matters
    robust: {moves: {income: 2%}, within: 0.15}
    rows: {sample: 50}
  - name: More income never raises the risk
    monotone: {feature: income, direction: decreasing}
  - name: A larger loan never lowers it
    monotone: {feature: amount}
  - name: The new model stays close on applicants like ours
    drift: {at_most: 1, raw: true, near: {"*": 10%}}
  - name: What the years in the job do to the risk
    effect: {feature: years_employed, from: 5}
