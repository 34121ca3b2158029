"""QDL8.5: an optimal decision tree for each of many quantiles, in one search. docs/qdl.md is the manual."""

from qdl.estimator import QuantileTreeRegressor

__all__ = ["QuantileTreeRegressor"]
