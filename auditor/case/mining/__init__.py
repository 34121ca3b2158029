"""Finds formulas, rules and one-hot groups in a table. All of it is heuristic: it suggests, and proves nothing."""
