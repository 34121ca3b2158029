"""Short programs over the oracle, which the questions share.

- For all: `context` keeps the oracles, `outcome` holds a row to its goal, and `bitsets` has sets as ints.
- Explanations: `generate` (G), `evaluate` (E), `explanation` and `alternatives`.
- The shortest and the tightest: `minimum`, `gated_row` and `tightest`, over `cores` and `hitting`.
- What would change it: `contrast`, over `cheapest` and `costs`. `advice` puts it to each case of a `leeway`, and adds
  `ranges` and further plans.
- All inputs of a term: `bound`, `profile` and `moves`, with real rows from `sample`.
- Pairs of inputs: `difference` over `largest`, and `same_decision` over `decision_rule`. Both give a `comparison`,
  take real rows from `sample_pairs`, and spend their budget in `turns`.

Throughout, `v` is the index of a variable, and a point has one cell for each variable.
"""
