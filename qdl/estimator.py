"""The scikit-learn estimator: it checks input, fits any base, runs the search and predicts."""

import math
import os
import warnings
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin, is_regressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from qdl import export
from qdl.base.additive import Additive
from qdl.base.fitting import fit_additive
from qdl.base.regressors import fit_regressor, probes
from qdl.binarise import Encoded, answers, choose_tests, describe, encode
from qdl.density import LEAST_BANDWIDTH, Density, Floats
from qdl.inputs import read_levels, read_target, read_weights
from qdl.intervals import Calibration, between
from qdl.metrics import mqe
from qdl.search.budget import Progress

OWN_BASES = "curves", "pairs"
_DEFAULT_SUPPORT = 20
_BANDWIDTH_SHARE = 0.01  # of the deviation of what the trees are fitted to: the least bandwidth of a density
_BYTES_PER_MB = 1e6


class QuantileTreeRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """For each quantile, the tree with the least pinball loss on the training rows. docs/qdl.md is the manual.

    quantiles: a list; a count n, for (k + 0.5) / n; or one float, for one-dimensional predictions.
    base: what carries the trend, so that the trees are fitted to its residuals: "curves", "pairs" or a regressor.
    max_maps: for "pairs", the most maps of two columns.
    max_depth: the most tests on a path.
    min_support: the fewest rows in a leaf. By default 20 or one per quantile, but at most a tenth of the rows.
    leaf: "optimal" predicts the order statistic that minimises the loss; "linear" interpolates as numpy.quantile does.
    bins: how many parts of about equal size a numeric column is cut into.
    time_limit, memory_limit: seconds for the search, and MB for its cache. Past either, the best trees so far are kept.
    n_jobs: threads; -1 for one per core. The trees do not depend on it.
    progress: called with the name of a stage and the share of it that is done.
    """

    def __init__(
        self,
        quantiles: float | Sequence[float] | Floats = 0.5,
        *,
        base: Any = None,
        max_maps: int = 6,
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
        self.base = base
        self.max_maps = max_maps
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

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Ctrl-C during the search is passed on, but leaves the estimator fitted with the best trees so far."""
        from qdl.search.driver import compile_kernels, search

        self.__dict__.pop("trees_", None)  # so that a fit that fails leaves it unfitted
        self._check_parameters()
        quantiles = read_levels(self.quantiles)
        frame, target, weights = self._training_rows(X, y, sample_weight)
        support = self._support(len(target), len(quantiles))
        self.columns_ = describe(frame)
        encoded = encode(frame, self.columns_)
        each_weight = np.ones(len(target)) if weights is None else weights
        self.tests_ = choose_tests(encoded, self.columns_, self.bins, support, each_weight)
        self.base_, residuals = self._fit_base(frame, encoded, target, weights)

        ascending = np.argsort(quantiles)
        compile_kernels()
        found = search(
            answers(encoded, len(target), self.tests_),
            residuals,
            quantiles[ascending],
            int(self.max_depth),
            support,
            linear=self.leaf == "linear",
            weights=weights,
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
        self._constant = _quantiles_of(target, quantiles, weights)  # what `score` compares with
        self._min_bandwidth = max(_BANDWIDTH_SHARE * float(residuals.std()), LEAST_BANDWIDTH)
        self._calibration: Calibration | None = None
        if found.stopped == "interrupt":
            raise KeyboardInterrupt
        if found.stopped:
            message = f"the search reached its {found.stopped}: the trees are the best so far, and not proven optimal"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def apply(self, X: Any) -> NDArray[np.int32]:
        """The leaf that each row reaches in each tree, as rows × quantiles."""
        check_is_fitted(self)
        frame = self._frame(X, reset=False)
        return self._leaves(encode(frame, self.columns_), len(frame))

    def predict(self, X: Any, *, sort: bool = False) -> Floats:
        """Rows × quantiles. Separate trees can cross; `sort` reorders each row's values so that they do not."""
        check_is_fitted(self)
        frame = self._frame(X, reset=False)
        encoded = encode(frame, self.columns_)
        leaves = self._leaves(encoded, len(frame))
        values = np.column_stack([tree.value[leaves[:, k]] for k, tree in enumerate(self.trees_)])
        if isinstance(self.base_, Additive):
            values += self.base_.at(encoded, len(frame))[:, None]
        elif self.base_ is not None:
            values += self._by_regressor(frame)[:, None]
        if sort:
            rank_of_quantile = np.argsort(np.argsort(self.quantiles_))
            values = np.sort(values, axis=1)[:, rank_of_quantile]
        single = isinstance(self.quantiles, Real) and not isinstance(self.quantiles, Integral)
        return values[:, 0] if single else values

    def predict_base(self, X: Any) -> Floats:
        """The base's prediction for each row, to which every tree adds its leaf. Without a base it is 0."""
        check_is_fitted(self)
        frame = self._frame(X, reset=False)
        if self.base_ is None:
            return np.zeros(len(frame))
        if isinstance(self.base_, Additive):
            return self.base_.at(encode(frame, self.columns_), len(frame))
        return self._by_regressor(frame)

    def predict_density(self, X: Any) -> Density:
        """Each row's distribution, with `pdf`, `logpdf` and `cdf`."""
        return Density(self.predict(X), self._min_bandwidth)

    def predict_interval(self, X: Any, lower: float = 0.1, upper: float = 0.9) -> Floats:
        """Rows × 2: two quantiles, interpolated between the sorted predictions, and moved if `calibrate` was called."""
        predictions = self._ascending(X)
        ends = between(np.sort(self.quantiles_), predictions, lower, upper)
        return ends if self._calibration is None else self._calibration.moved(ends, lower, upper)

    def calibrate(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Make intervals split-conformal (Romano, Patterson and Candès), given rows that `fit` has not seen."""
        predictions = self._ascending(X)
        target = read_target(y, len(predictions))
        weights = read_weights(sample_weight, len(target))
        each_weight = np.ones(len(target)) if weights is None else weights
        self._calibration = Calibration(np.sort(self.quantiles_), predictions, target, each_weight)
        return self

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of pinball loss saved against predicting the training target's own quantiles. 1 is perfect."""
        predictions = self.predict(X)
        target = read_target(y, len(predictions))
        loss = mqe(target, predictions, self.quantiles_, sample_weight)
        constant = mqe(target, np.tile(self._constant, (len(target), 1)), self.quantiles_, sample_weight)
        if constant == 0:
            return float(loss == 0)
        return 1 - loss / constant

    def to_model(self, *, base: bool = True) -> dict[str, Any]:
        """The model in the auditor's format, with an unsorted output per quantile and any calibration.

        base: False leaves the base out, so that the outputs are what the trees add to it.
        """
        check_is_fitted(self)
        model = export.document(self.columns_, self.tests_, self.quantiles_.tolist(), self.trees_, self._notes(base))
        if self._calibration and (conformal := self._calibration.to_json()):
            model |= {"version": 2, "conformal": conformal}
        if not base or self.base_ is None:
            return model
        if isinstance(self.base_, Additive):
            return export.with_base(model, self.base_)
        raise ValueError(
            f"the base is a {type(self.base_).__name__}, whose trees only the auditor can read; "
            "use auditor.load_model(trees), or to_model(base=False) for the quantile trees alone"
        )

    def _notes(self, with_base: bool) -> list[str]:
        """What the model file says of its origin."""
        settings = f"max_depth {self.max_depth}, min_support {self.min_support_}, leaf {self.leaf}"
        proof = "optimal on the training rows" if self.optimal_ else f"not proven optimal ({self.stopped_})"
        if self.base_ is None:
            return [f"QDL8.5 trees with {settings}: {proof}"]
        name = self.base if isinstance(self.base_, Additive) else type(self.base_).__name__
        origin = f"QDL8.5 trees with {settings}: {proof}, given the base ({name})"
        return [origin] if with_base else [origin, "The base is left out, so an output is what its tree adds to it."]

    def _training_rows(self, X: Any, y: Any, sample_weight: Any) -> tuple[pd.DataFrame, Floats, Floats | None]:
        """The columns, the target and any weights, without the rows that weigh nothing."""
        frame = self._frame(X, reset=True)
        target = read_target(y, len(frame))
        weights = read_weights(sample_weight, len(frame))
        if weights is None:
            return frame, target, None
        if self.leaf == "linear" and (weights % 1).any():
            raise ValueError(
                "leaf='linear' takes a weight as a number of repeats, so it needs whole ones, and that of row "
                f"{np.argmax(weights % 1 > 0)} is not; use leaf='optimal'"
            )
        return frame[weights > 0], target[weights > 0], weights[weights > 0]

    def _fit_base(
        self, frame: pd.DataFrame, encoded: Encoded, target: Floats, weights: Floats | None
    ) -> tuple[Any, Floats]:
        """The fitted base, and what it leaves of the target for the trees: the cross-fitted residuals."""

        def report(share: float) -> None:
            if self.progress:
                self.progress("base", share)

        if self.base is None:
            return None, target
        _warn_of_ties(target)
        report(0.0)
        if isinstance(self.base, str):
            most_maps = int(self.max_maps) if self.base == "pairs" else 0
            base, predictions = fit_additive(self.columns_, encoded, target, weights, most_maps, report)
        else:
            base, predictions = fit_regressor(self.base, self._as_given(frame), target, weights)
            self.probes_ = self._as_given(probes(frame))  # on which the auditor tests its import of the base
        if not np.isfinite(predictions).all():
            raise ValueError(f"the base predicts no number for row {np.isfinite(predictions).argmin()}; choose another")
        return base, target - predictions

    def _leaves(self, encoded: Encoded, rows: int) -> NDArray[np.int32]:
        answered = answers(encoded, rows, self.tests_)
        return np.column_stack([tree.apply(answered) for tree in self.trees_])

    def _by_regressor(self, frame: pd.DataFrame) -> Floats:
        """The predictions of a base that is a regressor."""
        return np.asarray(self.base_.predict(self._as_given(frame)), np.float64).reshape(len(frame))

    def _as_given(self, frame: pd.DataFrame) -> Any:
        """The rows for a regressor, which must see names only if the training rows had them."""
        return frame if hasattr(self, "feature_names_in_") else frame.to_numpy()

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

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        if hasattr(X, "to_pandas"):  # as polars and Arrow have
            X = X.to_pandas()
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

        def base(value: object) -> bool:
            if isinstance(value, str):
                return value in OWN_BASES
            is_estimator = hasattr(value, "__sklearn_tags__") and not isinstance(value, type)
            return value is None or (is_estimator and is_regressor(value))

        for name, valid, wanted in (
            ("base", base(self.base), "'curves', 'pairs' or a scikit-learn regressor, such as Ridge()"),
            ("max_maps", whole(self.max_maps, 0), "a whole number, 0 or more"),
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


def _warn_of_ties(target: Floats) -> None:
    """Warn if most targets are one value, on which no sum of a base and a leaf will land."""
    middle = np.median(target)
    share = np.mean(target == middle)
    if 0.5 < share < 1:
        message = (
            f"{share:.0%} of the targets are {middle:g}. With a base, a quantile comes near that value but not onto "
            "it, so intervals will cover too little; calibrate them, or fit without a base"
        )
        warnings.warn(message, UserWarning, stacklevel=4)


def _quantiles_of(target: Floats, quantiles: Floats, weights: Floats | None) -> Floats:
    if weights is None:
        return np.quantile(target, quantiles)
    return np.quantile(target, quantiles, weights=weights, method="inverted_cdf")
