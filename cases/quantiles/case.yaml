# XGBoost predicts a delivery's minutes. Optimal quantile trees say how much such deliveries really vary, and each
# prediction is explained within that interval. crossing.yaml audits the quantile trees. train.py makes the files.
version: 1
name: Delivery times
model: minutes.json
data: {file: deliveries.csv, id: delivery}
features:
  "*": {missing: false, min: 0}
defaults: {nodes: 1000000}
checks:
  - name: Each estimate has a reason, within the 10-90% interval
    explain: {quantiles: {model: qdl.json, between: [0.1, 0.9]}}
    gate: {max_features: 4, mostly: 0.9}   # a prediction outside its interval is a finding, and counts against this
