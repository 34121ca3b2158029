"""The scikit-learn estimator: it checks input, binarises it, runs the search and predicts."""

import math
import os
import warnings
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from qdl.binarise import answers, choose_tests, describe
from qdl.density import LEAST_BANDWIDTH, Density, Floats
from qdl.export import document
from qdl.metrics import mqe
from qdl.search.budget import Progress

MOST_QUANTILES = 10_000
MOST_TARGET = 1e30  # the model format holds leaves below 2^100
_DEFAULT_SUPPORT = 20
_BANDWIDTH_SHARE = 0.01  # of the target's deviation: the least bandwidth of a density
_BYTES_PER_MB = 1e6
# Rounding must neither put an interval's end outside the fitted quantiles nor add one to a whole rank.
_LEVEL_TOLERANCE = 1e-12
_RANK_TOLERANCE = 1e-9


class QuantileTreeRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """For each quantile, the tree with the least pinball loss on the training rows. docs/qdl.md is the manual.

    quantiles: a list; a count n, for (k + 0.5) / n; or one float, for one-dimensional predictions.
    max_depth: the most tests on a path.
    min_support: the fewest rows in a leaf. By default 20 or one per quantile, but at most a tenth of the rows.
    leaf: "optimal" predicts the order statistic that minimises the loss; "linear" interpolates as numpy.quantile does.
    bins: how many parts of about equal size a numeric column is cut into.
    time_limit, memory_limit: seconds, and MB for the cache. Past either, the best trees so far are kept.
    n_jobs: threads; -1 for one per core. The trees do not depend on it.
    progress: called with the name of a stage and the share of it that is done.
    """

    def __init__(
        self,
        quantiles: float | Sequence[float] | Floats = 0.5,
        *,
        max_depth: int = 3,
        min_support: int | None = None,
        leaf: str = "optimal",
        bins: int = 5,
        time_limit: float | None = None,
        memory_limit: float | None = 2000,
        n_jobs: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.quantiles = quantiles
        self.max_depth = max_depth
        self.min_support = min_support
        self.leaf = leaf
        self.bins = bins
        self.time_limit = time_limit
        self.memory_limit = memory_limit
        self.n_jobs = n_jobs
        self.progress = progress

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.regressor_tags.poor_score = True  # the threshold behind this tag is for R², and `score` is stricter
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "trees_")

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Ctrl-C is passed on, but leaves the estimator fitted with the best trees so far."""
        from qdl.search.driver import compile_kernels, search

        self.__dict__.pop("trees_", None)  # so that a fit that fails leaves it unfitted
        self._check_parameters()
        quantiles = _levels(self.quantiles)
        frame = self._frame(X, reset=True)
        target = _target(y, len(frame))
        support = self._support(len(target), len(quantiles))
        self.columns_ = describe(frame)
        self.tests_ = choose_tests(frame, self.columns_, self.bins, support)

        ascending = np.argsort(quantiles)
        compile_kernels()
        found = search(
            answers(frame, self.columns_, self.tests_),
            target,
            quantiles[ascending],
            int(self.max_depth),
            support,
            linear=self.leaf == "linear",
            threads=self._threads(),
            seconds=self.time_limit or math.inf,
            memory=(self.memory_limit or math.inf) * _BYTES_PER_MB,
            progress=self.progress,
        )

        as_given = np.argsort(ascending)
        self.quantiles_ = quantiles
        self.min_support_ = support
        self.trees_ = [found.trees[k] for k in as_given]
        self.train_loss_ = found.losses[as_given]
        self.optimal_ = found.stopped is None
        self.stopped_ = found.stopped
        self._constant = np.quantile(target, quantiles)  # what `score` compares with
        self._min_bandwidth = max(_BANDWIDTH_SHARE * float(target.std()), LEAST_BANDWIDTH)
        self._calibration: tuple[Floats, Floats] | None = None
        if found.stopped == "interrupt":
            raise KeyboardInterrupt
        if found.stopped:
            message = f"the search reached its {found.stopped}: the trees are the best so far, and not proven optimal"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def apply(self, X: Any) -> NDArray[np.int32]:
        """The leaf that each row reaches in each tree, as rows × quantiles."""
        check_is_fitted(self)
        answered = answers(self._frame(X, reset=False), self.columns_, self.tests_)
        return np.column_stack([tree.apply(answered) for tree in self.trees_])

    def predict(self, X: Any, *, sort: bool = False) -> Floats:
        """Rows × quantiles. Separate trees can cross; `sort` reorders each row's values so that they do not."""
        leaves = self.apply(X)
        values = np.column_stack([tree.value[leaves[:, k]] for k, tree in enumerate(self.trees_)])
        if sort:
            rank_of_quantile = np.argsort(np.argsort(self.quantiles_))
            values = np.sort(values, axis=1)[:, rank_of_quantile]
        single = isinstance(self.quantiles, Real) and not isinstance(self.quantiles, Integral)
        return values[:, 0] if single else values

    def predict_density(self, X: Any) -> Density:
        """Each row's distribution, with `pdf`, `logpdf` and `cdf`."""
        return Density(self.predict(X), self._min_bandwidth)

    def predict_interval(self, X: Any, lower: float = 0.1, upper: float = 0.9) -> Floats:
        """Rows × 2: two quantiles, interpolated between the sorted predictions, and moved if `calibrate` was called."""
        ends = self._between(self._ascending(X), lower, upper)
        if self._calibration is None:
            return ends
        margin = self._conformal_margin(*self._calibration, lower, upper)
        middle = ends.mean(axis=1)  # a negative margin narrows an interval, but no further than to this point
        return np.column_stack([np.minimum(ends[:, 0] - margin, middle), np.maximum(ends[:, 1] + margin, middle)])

    def calibrate(self, X: Any, y: ArrayLike) -> Self:
        """Make intervals split-conformal (Romano, Patterson and Candès), given rows that `fit` has not seen."""
        predictions = self._ascending(X)
        self._calibration = predictions, _target(y, len(predictions))
        return self

    def score(self, X: Any, y: ArrayLike) -> float:
        """The share of pinball loss saved against predicting the training target's own quantiles. 1 is perfect."""
        predictions = self.predict(X)
        target = _target(y, len(predictions))
        loss = mqe(target, predictions, self.quantiles_)
        constant = mqe(target, np.tile(self._constant, (len(target), 1)), self.quantiles_)
        if constant == 0:
            return float(loss == 0)
        return 1 - loss / constant

    def to_model(self) -> dict[str, Any]:
        """The trees in the auditor's model format, one output per quantile: unsorted and uncalibrated."""
        check_is_fitted(self)
        proof = "optimal on the training rows" if self.optimal_ else f"not proven optimal ({self.stopped_})"
        note = (
            f"QDL8.5 trees with max_depth {self.max_depth}, min_support {self.min_support_}, leaf {self.leaf}: {proof}"
        )
        return document(self.columns_, self.tests_, self.quantiles_.tolist(), self.trees_, [note])

    def _support(self, rows: int, quantiles: int) -> int:
        """The fewest rows in a leaf, once there are seen to be that many."""
        default = min(max(_DEFAULT_SUPPORT, quantiles), max(1, rows // 10))
        support = int(self.min_support or default)
        needed = max(2, support)
        if rows < needed:
            raise ValueError(f"too few rows: {rows} sample(s) of the {needed} needed; add rows or lower min_support")
        return support

    def _threads(self) -> int:
        """As in scikit-learn, -1 is one for each core, -2 is one fewer, and so on."""
        jobs = self.n_jobs or 1
        if jobs > 0:
            return jobs
        cores = os.cpu_count() or 1
        return max(1, cores + 1 + jobs)

    def _ascending(self, X: Any) -> Floats:
        """The predictions as rows × quantiles, with each row sorted."""
        return np.sort(self.predict(X).reshape(-1, len(self.quantiles_)), axis=1)

    def _between(self, ascending: Floats, lower: float, upper: float) -> Floats:
        """Rows × 2: the quantiles `lower` and `upper`, each interpolated between the two fitted ones around it."""
        levels = np.sort(self.quantiles_)
        if not levels[0] - _LEVEL_TOLERANCE <= lower < upper <= levels[-1] + _LEVEL_TOLERANCE:
            raise ValueError(
                f"an interval from {lower} to {upper} must run upwards within the fitted quantiles, "
                f"{levels[0]:g} to {levels[-1]:g}; choose other ends, or fit more quantiles"
            )
        position = np.interp([lower, upper], levels, np.arange(len(levels)))
        below = ascending[:, np.floor(position).astype(int)]
        above = ascending[:, np.ceil(position).astype(int)]
        return np.asarray(below + (position % 1) * (above - below))

    def _conformal_margin(self, predictions: Floats, y: Floats, lower: float, upper: float) -> float:
        """How far both ends must move out for the intervals to hold enough of the calibration rows' targets."""
        low, high = self._between(predictions, lower, upper).T
        rank = math.ceil((len(y) + 1) * (upper - lower) - _RANK_TOLERANCE)
        if rank > len(y):
            raise ValueError(f"{len(y)} rows are too few to calibrate an interval of {upper - lower:.4g}; give more")
        misses = np.sort(np.maximum(low - y, y - high))
        margin = misses[max(rank, 1) - 1]
        # Rounding must not push out a target that ties with the margin.
        magnitude = max(abs(margin), np.abs(y).max(), np.abs(predictions).max())
        return float(margin + 4 * np.spacing(magnitude))

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        if isinstance(X, pd.DataFrame):
            if not X.size:
                raise ValueError(f"X has {len(X)} rows and {X.shape[1]} columns; it needs at least one of each")
            validate_data(self, X, reset=reset, skip_check_array=True)
            return X
        numeric = reset or all(column.kind == "numeric" for column in self.columns_)
        dtype = np.float64 if numeric else object
        array = validate_data(self, X, reset=reset, dtype=dtype, ensure_all_finite="allow-nan")
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(array.shape[1])])
        return pd.DataFrame(array, columns=names)

    def _check_parameters(self) -> None:
        def whole(value: object, least: float) -> bool:
            return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least

        def limit(value: object) -> bool:
            return value is None or (isinstance(value, Real) and float(value) > 0)

        for name, valid, wanted in (
            ("max_depth", whole(self.max_depth, 0), "a whole number, 0 or more"),
            ("min_support", self.min_support is None or whole(self.min_support, 1), "a whole number, 1 or more"),
            ("leaf", self.leaf in ("optimal", "linear"), "'optimal' or 'linear'"),
            ("bins", whole(self.bins, 2), "a whole number, 2 or more"),
            ("time_limit", limit(self.time_limit), "a positive number of seconds"),
            ("memory_limit", limit(self.memory_limit), "a positive number of MB"),
            ("n_jobs", self.n_jobs is None or (whole(self.n_jobs, -math.inf) and self.n_jobs != 0), "a count, or -1"),
            ("progress", self.progress is None or callable(self.progress), "a function of a stage and a share"),
        ):
            if not valid:
                raise ValueError(f"{name} must be {wanted}, not {getattr(self, name)!r}")


def _levels(quantiles: Any) -> Floats:
    """The quantiles that the parameter asks for, in its order."""
    wrong_size = ValueError(f"quantiles must be a count or a flat list, of 1 to {MOST_QUANTILES:,} quantiles")
    if isinstance(quantiles, Integral) and not isinstance(quantiles, bool):
        count = int(quantiles)
        if not 1 <= count <= MOST_QUANTILES:
            raise wrong_size
        return (np.arange(count) + 0.5) / count
    try:
        levels = np.array(quantiles, np.float64, ndmin=1)
    except (TypeError, ValueError):
        raise ValueError(f"quantiles must be a count or a list of numbers, not {quantiles!r}") from None
    if not 1 <= len(levels) <= MOST_QUANTILES or levels.ndim > 1:
        raise wrong_size
    outside = levels[~((levels > 0) & (levels < 1))]
    if len(outside):
        raise ValueError(
            f"a quantile must lie strictly between 0 and 1, such as 0.9 for 90%, and {outside[0]} does not"
        )
    if len(np.unique(levels)) < len(levels):
        raise ValueError("quantiles lists a value twice; give each once")
    return levels


def _target(y: Any, rows: int) -> Floats:
    if y is None:
        raise ValueError("QuantileTreeRegressor requires y to be passed, but the target y is None")
    values = column_or_1d(y, warn=True)
    try:
        target = np.where(pd.isna(values), np.nan, values).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"the target must hold numbers: {error}") from None
    if len(target) != rows:
        raise ValueError(f"X has {rows} rows but the target has {len(target)}")
    bad = np.flatnonzero(np.isnan(target) | (np.abs(target) >= MOST_TARGET))
    if len(bad):
        fault = _fault(target[bad[0]])
        raise ValueError(f"the target is {fault} in row {bad[0]}; correct or drop such rows ({len(bad)} in all)")
    return np.asarray(target)


def _fault(target: float) -> str:
    if math.isnan(target):
        return "missing (NaN)"
    if math.isinf(target):
        return "infinite"
    return f"beyond ±{MOST_TARGET:g}"
