"""scikit-learn's steps that put each number through a function: FunctionTransformer, powers, quantiles and bins.

Each repeats the library's own operations in their order, so that it rounds alike.
"""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np

from auditor.errors import InputError
from auditor.importers.columns import TREES_ALONE, Array, float32, float64
from auditor.importers.preprocessing import Traced
from auditor.importers.sklearn_matrix import Matrix, as_float64, forbid_infinite, forbid_missing
from auditor.importers.sklearn_records import function_name, kind, release_of
from auditor.model.feature import below

_CHECK = "sklearn.utils.validation.check_array"
_SCIPY_YEO_JOHNSON_FROM = (1, 9)
_EXACT_BIN_EDGES_FROM = (1, 1)
_QUANTILE_MARGIN = 1e-7


class _Function(NamedTuple):
    """What is known of a function of one number."""

    turns: tuple[float, ...] = ()  # between these arguments, it is monotone or NaN. Each is the last of its stretch
    wavers: bool = True  # unless IEEE 754 or its definition fixes the rounding
    whole: bool = False  # whether it gives whole numbers, which an encoder may then take
    keywords: str = ""  # those that it may be given, with one number each


_FROM_ZERO = (below(0.0),)
_FUNCTIONS = {
    name: function
    for names, function in {
        "exp exp2 expm1 cbrt sinh arcsinh tanh arctan expit": _Function(),
        "log log2 log10": _Function(_FROM_ZERO),
        "log1p": _Function((below(-1.0),)),
        "logit": _Function((*_FROM_ZERO, 1.0)),
        "arcsin arctanh": _Function((below(-1.0), 1.0)),
        "sqrt": _Function(_FROM_ZERO, wavers=False),
        "absolute fabs square": _Function((0.0,), wavers=False),
        "negative positive": _Function(wavers=False),
        "floor ceil trunc rint sign": _Function(wavers=False, whole=True),
        "round around": _Function(wavers=False, keywords="decimals"),
        "clip": _Function(wavers=False, keywords="a_min a_max min max"),
        "nan_to_num": _Function(wavers=False, keywords="nan"),
    }.items()
    for name in names.split()
}


def function_transformer(step: Any, matrix: Matrix) -> Matrix:
    function, keywords = step.func, dict(step.kw_args or {})
    if kind(function) == "functools.partial" and not function.args:
        function, keywords = function.func, function.keywords | keywords
    if step.validate:
        forbid_missing(matrix.columns)
        forbid_infinite(matrix.columns)
    name = None if function is None else function_name(function)
    if name is None or (name == _CHECK and _is_check(keywords, [np.float64])):  # as HistGradientBoosting's is
        return matrix
    if name == _CHECK and _is_check(keywords, np.float32):  # that of a tree or forest with categories
        return Matrix([column.compute(float32) for column in matrix.columns], matrix.sparse)
    compute, known = _known_function(name, keywords)
    if matrix.sparse and not (isinstance(compute.func, np.ufunc) and compute(0.0) == 0):
        raise InputError(f"{name} is not supported on a sparse matrix; make the step before it dense")
    columns = [column.compute(as_float64).apply(compute, known.turns, known.wavers) for column in matrix.columns]
    return Matrix([column.binned() for column in columns] if known.whole else columns, matrix.sparse)


def _is_check(keywords: dict[str, Any], dtype: Any) -> bool:
    """Whether `check_array` with these keywords only casts. The second one was renamed in release 1.6."""
    return keywords in [{"dtype": dtype, name: False} for name in ("ensure_all_finite", "force_all_finite")]


def _known_function(name: str, keywords: dict[str, Any]) -> tuple[functools.partial[Array], _Function]:
    from scipy import special

    module, _, short = name.rpartition(".")
    home = {"numpy": np, "scipy.special": special}.get(module)
    if short not in _FUNCTIONS or not hasattr(home, short):
        raise InputError(
            f"a function cannot be represented unless it is known to be monotone in each column, and {name} is not. "
            f"If it only calls one such as np.log1p, give that one itself; otherwise {TREES_ALONE}"
        )
    known = _FUNCTIONS[short]
    for keyword, value in keywords.items():
        if keyword not in known.keywords.split() or not (value is None or isinstance(value, int | float | np.number)):
            raise InputError(f"{name} is not supported with this `{keyword}`; {TREES_ALONE}")
    return functools.partial(getattr(home, short), **keywords), known


def powers(step: Any, matrix: Matrix) -> Matrix:
    """What a PowerTransformer computes before it standardises."""
    from scipy import special, stats

    forbid_infinite(matrix.columns)
    yeo_johnson = stats.yeojohnson if release_of(step) >= _SCIPY_YEO_JOHNSON_FROM else _former_yeo_johnson
    function = {"box-cox": special.boxcox, "yeo-johnson": yeo_johnson}[step.method]

    def raised(column: Traced, power: float) -> Traced:
        turns: tuple[float, ...] = ()
        if step.method == "box-cox":
            column.forbid_up_to(0.0)
            turns = _FROM_ZERO
        return column.apply(lambda values: function(values, power), turns, wavers=True)

    pairs = zip(matrix.columns, step.lambdas_, strict=True)
    return Matrix([raised(column.compute(as_float64), power) for column, power in pairs])


def _former_yeo_johnson(values: Array, power: float) -> Array:
    """With a power of 1 + |x|, where scipy takes expm1 of a multiple of log1p."""
    size = np.abs(values)
    tiny = np.spacing(1.0)
    positive = np.log1p(size) if abs(power) < tiny else (np.power(size + 1, power) - 1) / power
    negative = (np.power(size + 1, 2 - power) - 1) / (2 - power) if abs(power - 2) > tiny else np.log1p(size)
    return np.where(values >= 0, positive, -negative)


def quantile_transformer(step: Any, matrix: Matrix) -> Matrix:
    if matrix.sparse:
        raise InputError("it gets a sparse matrix, which is not supported; make the step before it dense")
    forbid_infinite(matrix.columns)
    rank = {"uniform": _uniform_rank, "normal": _normal_rank}[step.output_distribution]
    columns = []
    for column, quantiles in zip(matrix.columns, step.quantiles_.T, strict=True):
        if (np.diff(quantiles) < 0).any() or (np.diff(step.references_) < 0).any():
            raise InputError("its quantiles are out of order; fit it again")
        function = functools.partial(rank, quantiles, step.references_)
        columns.append(column.compute(as_float64).apply(function, wavers=True))
    return Matrix(columns)


def _share_below(quantiles: Array, shares: Array, values: Array) -> Array:
    """Interpolated upwards and downwards, so that a value that is several quantiles gets the middle of their shares."""
    upwards = np.interp(values, quantiles, shares)
    downwards = -np.interp(-values, -quantiles[::-1], -shares[::-1])
    return np.where(np.isnan(values), np.nan, 0.5 * (upwards + downwards))


def _uniform_rank(quantiles: Array, shares: Array, values: Array) -> Array:
    at_ends = [values == quantiles[0], values == quantiles[-1]]
    return np.select(at_ends, [0.0, 1.0], _share_below(quantiles, shares, values))


def _normal_rank(quantiles: Array, shares: Array, values: Array) -> Array:
    from scipy.special import ndtri

    at_ends = [values - _QUANTILE_MARGIN < quantiles[0], values + _QUANTILE_MARGIN > quantiles[-1]]
    share = np.select(at_ends, [0.0, 1.0], _share_below(quantiles, shares, values))
    least = _QUANTILE_MARGIN - np.spacing(1)
    return np.asarray(np.clip(ndtri(share), ndtri(least), ndtri(1 - least)))


def bin_numbers(step: Any, matrix: Matrix) -> Matrix:
    """What a KBinsDiscretizer computes before it encodes."""
    cast = float32 if step.dtype is not None and np.dtype(step.dtype) == np.float32 else float64
    nudges = release_of(step) < _EXACT_BIN_EDGES_FROM
    columns = []
    for column, edges in zip(matrix.columns, step.bin_edges_, strict=True):
        if (np.diff(edges) < 0).any():
            raise InputError("its edges are out of order; fit it again")
        number = column.compute(cast if step.dtype is not None else as_float64)
        number.forbid_missing()
        number.forbid_infinite()
        if nudges:
            number = number.apply(_nudged, wavers=True)
        columns.append(number.compute(functools.partial(_bin_number, edges), cast).binned())
    return Matrix(columns)


def _nudged(values: Array) -> Array:
    """A little more, so that a number just under an edge counts as on it. An earlier step may have overflowed."""
    return np.where(np.isinf(values), values, values + (1e-8 + 1e-5 * np.abs(values)))


def _bin_number(edges: Array, values: Array) -> Array:
    return np.searchsorted(edges[1:-1], values, side="right")


def binarizer(step: Any, matrix: Matrix) -> Matrix:
    forbid_missing(matrix.columns)
    forbid_infinite(matrix.columns)

    def is_above(values: Array) -> Array:
        return float64(as_float64(values) > step.threshold)

    # It takes the zeros that it makes out of a sparse matrix, which is thus made anew.
    return Matrix([column.dense().compute(is_above).binned() for column in matrix.columns], matrix.sparse)
