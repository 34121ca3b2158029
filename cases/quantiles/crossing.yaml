# Here the quantile trees themselves are audited. Each quantile has its own tree, so neighbours can cross.
version: 1
name: The order of the delivery quantiles
model: qdl.json
data: {file: deliveries.csv, id: delivery}
features:
  "*": {missing: false, min: 0}
checks:
  - name: The ends of the 85% interval never cross
    crossing: {between: [0.075, 0.925]}
  - name: No quantile is more than 5 minutes above the next
    crossing: {tolerance: 5}
  - name: No quantile is above the next at all
    crossing: {}
    waiver: {reason: "Intervals sort the quantiles first, and nothing reads a single one", expires: 2999-12-31}
