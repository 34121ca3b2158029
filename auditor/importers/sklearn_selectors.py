"""scikit-learn's selectors. Most store only their scores, and work out from those which columns they keep."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.importers.columns import Array
from auditor.importers.sklearn_importances import importances, takes_missing
from auditor.importers.sklearn_matrix import Matrix, forbid_infinite, forbid_missing
from auditor.importers.sklearn_records import kind, release_of

_NONZERO = 1e-5  # SelectFromModel's default threshold where an L1 penalty sets coefficients to zero


def selector(step: Any, matrix: Matrix) -> Matrix:
    if kind(step) != "VarianceThreshold" and not (hasattr(step, "estimator") and takes_missing(step.estimator)):
        forbid_missing(matrix.columns)
        forbid_infinite(matrix.columns)
    kept = MASKS[kind(step)](step)
    return Matrix([column for column, keep in zip(matrix.columns, kept, strict=True) if keep], matrix.sparse)


def _scores(step: Any) -> Array:
    """A univariate selector's scores, with the lowest float in place of NaN."""
    scores = np.asarray(step.scores_)
    if scores.dtype.kind != "f":
        scores = scores.astype(np.float64)
    return np.where(np.isnan(scores), np.finfo(scores.dtype).min, scores)


def _best(step: Any, count: int | str) -> Array:
    """Of equal scores, the later column is the better."""
    rank = np.argsort(np.argsort(_scores(step), kind="stable"))
    return rank >= (0 if isinstance(count, str) else len(rank) - count)  # the one text is "all"


def _best_share(step: Any, percent: float) -> Array:
    """The columns above the percentile, and then the first of those exactly at it, while there is room."""
    scores = _scores(step)
    if percent in (0, 100):
        return np.full(len(scores), percent == 100)
    bar = np.percentile(scores, 100 - percent)
    kept = np.asarray(scores > bar)
    room = int(len(scores) * percent / 100) - kept.sum()
    kept[np.flatnonzero(scores == bar)[:room]] = True
    return kept


def _significant(step: Any, alpha: float) -> Array:
    return np.asarray(step.pvalues_ < alpha)


def _bonferroni(step: Any, alpha: float) -> Array:
    return _significant(step, alpha / len(step.pvalues_))


def _benjamini_hochberg(step: Any, alpha: float) -> Array:
    rising = np.sort(step.pvalues_)
    bars = float(alpha) / len(rising) * np.arange(1, len(rising) + 1)
    return np.asarray(step.pvalues_ <= rising[rising <= bars].max(initial=-np.inf))


_MODES: dict[str, Callable[[Any, Any], Array]] = {
    "k_best": _best,
    "percentile": _best_share,
    "fpr": _significant,
    "fwe": _bonferroni,
    "fdr": _benjamini_hochberg,
}


def _important(step: Any) -> Array:
    """SelectFromModel: the columns that reach its threshold, and are among the first `max_features`."""
    estimator = getattr(step, "estimator_", step.estimator)
    weights = importances(estimator, step.importance_getter)
    scores = np.abs(weights) if weights.ndim == 1 else np.linalg.norm(weights, step.norm_order, axis=0)
    threshold = step.threshold
    if threshold is None:
        threshold = _NONZERO if _has_l1_penalty(estimator, release_of(step)) else "mean"
    kept = ~(scores < _as_number(threshold, scores))
    if step.max_features is not None:
        best_first = np.argsort(-scores, kind="stable")
        kept[best_first[getattr(step, "max_features_", step.max_features) :]] = False
    return np.asarray(kept)


def _as_number(threshold: Any, scores: Array) -> Any:
    """A threshold may be a number, or a text such as "median" or "1.5 * mean"."""
    if not isinstance(threshold, str):
        return float(threshold)
    factor, _, name = threshold.rpartition("*")
    if name.strip() not in ("mean", "median"):
        raise InputError(f"its threshold {threshold!r} is unknown")
    average = np.mean(scores) if name.strip() == "mean" else np.median(scores)
    return float(factor or 1) * average


def _has_l1_penalty(estimator: Any, release: tuple[int, ...]) -> bool:
    """As SelectFromModel judges it. Later releases also look at the `l1_ratio` of more classes."""
    name = kind(estimator).rpartition(".")[2]
    if "Lasso" in name or getattr(estimator, "penalty", None) == "l1":
        return True
    if ("ElasticNet" in name and release >= (1, 1)) or (name.startswith("LogisticRegression") and release >= (1, 8)):
        ratio = getattr(estimator, "l1_ratio_", getattr(estimator, "l1_ratio", None))
        return ratio is not None and bool(np.isclose(ratio, 1.0).all())
    return False


MASKS: dict[str, Callable[[Any], Array]] = {
    "VarianceThreshold": lambda step: step.variances_ > step.threshold,
    "SelectKBest": lambda step: _best(step, step.k),
    "SelectPercentile": lambda step: _best_share(step, step.percentile),
    "SelectFpr": lambda step: _significant(step, step.alpha),
    "SelectFwe": lambda step: _bonferroni(step, step.alpha),
    "SelectFdr": lambda step: _benjamini_hochberg(step, step.alpha),
    "GenericUnivariateSelect": lambda step: _MODES[step.mode](step, step.param),
    "SelectFromModel": _important,
    "RFE": lambda step: step.support_,
    "RFECV": lambda step: step.support_,
    "SequentialFeatureSelector": lambda step: step.support_,
}
