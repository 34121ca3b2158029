"""TransformedTargetRegressor: its transformer's inverse, as monotone stages after the trees."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from auditor.errors import InputError, at
from auditor.importers.afterwards import score_range
from auditor.importers.columns import Array
from auditor.importers.sklearn_matrix import Matrix
from auditor.importers.sklearn_reading import Reader, Reading, Term, require_regressor, weighted_sum
from auditor.importers.sklearn_records import function_name, kind
from auditor.importers.sklearn_step_fields import check_step
from auditor.model.link import Link
from auditor.model.stages import EXPM1, Affine, Named, Stage, Table, YeoJohnson

_EXP, _LOG = Named("exp"), Named("log")
_FUNCTIONS: dict[str, list[Stage]] = {
    "numpy.exp": [_EXP],
    "numpy.expm1": [*EXPM1],
    "numpy.exp2": [Affine(math.log(2), 0), _EXP],
    "numpy.log": [_LOG],
    "numpy.log1p": [Affine(1, 1), _LOG],
    "numpy.negative": [Affine(-1, 0)],
    "numpy.reciprocal": [_LOG, Affine(-1, 0), _EXP],
    "numpy.sqrt": [_LOG, Affine(0.5, 0), _EXP],
    "numpy.square": [_LOG, Affine(2, 0), _EXP],
    "scipy.special.exp10": [Affine(math.log(10), 0), _EXP],
    "scipy.special.exp2": [Affine(math.log(2), 0), _EXP],
    "scipy.special.expit": [Named("sigmoid")],
    "scipy.special.expm1": [*EXPM1],
    "scipy.special.ndtr": [Named("normal")],
}
_SCALERS = ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler")
_TRANSFORMERS = ("Pipeline", "FunctionTransformer", *_SCALERS, "PowerTransformer", "QuantileTransformer")
_TAIL = 1e-7  # within this of 0 or 1, a normal QuantileTransformer jumps to its first or last quantile


def read_transformed_target(wrapper: Any, matrix: Matrix, read: Reader) -> Reading:
    reading = read(wrapper.regressor_, matrix)
    require_regressor(reading)
    return _inverted(wrapper.transformer_, reading)


def _inverted(transformer: Any, reading: Reading) -> Reading:
    """The reading after the transformer's `inverse_transform`."""
    if transformer is None or isinstance(transformer, str):  # "passthrough"
        return reading
    name = kind(transformer)
    if name not in _TRANSFORMERS:
        raise InputError(f"the transformer {name} is not supported; these are: {', '.join(_TRANSFORMERS)}")
    check_step(transformer)
    if name == "Pipeline":
        for _, step in reversed(transformer.steps):
            reading = _inverted(step, reading)
        return reading
    if name == "PowerTransformer" and transformer.standardize:
        reading = _inverted(transformer._scaler, reading)
    with at(name):
        if name == "FunctionTransformer":
            return _after_function(transformer, reading)
        return _after(reading, [_stages(transformer, target) for target in range(reading.outputs)])


def _after(reading: Reading, stages: list[list[Stage]]) -> Reading:
    """The reading after each target's stages."""
    if all(each == stages[0] for each in stages):
        reading.follow(stages[0])
        return reading
    for parallel in zip(*stages):
        lines = [stage for stage in parallel if isinstance(stage, Affine)]
        if len(lines) < len(parallel) or reading.ensemble.link != Link():
            raise InputError("each target has a function of its own, and a model has one for all; audit one at a time")
        times, plus = np.array([(line.times, line.plus) for line in lines]).T
        reading = weighted_sum([Term(reading, np.diag(times), plus)])
    return reading


def _after_function(transformer: Any, reading: Reading) -> Reading:
    function = transformer.inverse_func
    if function is None:
        return reading
    name = function_name(function)
    stages = _power_of_base(function) if name == "functools.partial" else _FUNCTIONS.get(name)
    if stages is None or transformer.inv_kw_args:
        raise InputError(
            f"the inverse function {name} is not one that treeproof knows; if it equals one of these, make that the "
            f"`transformer_.inverse_func`: {', '.join(_FUNCTIONS)}"
        )
    if name == "numpy.square" and reading.ensemble.link == Link():
        lowest, _ = score_range(reading.ensemble)
        if lowest < 0:
            raise InputError(
                f"the lowest leaves add up to {lowest:.6g}, and a square is not monotone on both sides of 0; "
                "audit its `regressor_`, which predicts the square root"
            )
        reading.ensemble.link = Link("signed_square")
    else:
        reading.follow(stages)
    return reading


def _power_of_base(partial: Any) -> list[Stage] | None:
    """The stages of `partial(np.power, 10)` and the like, or None for any other partial."""
    if function_name(partial.func) not in ("numpy.power", "numpy.float_power") or partial.keywords:
        return None
    match partial.args:
        case (int() | float() as base,) if base > 0:
            return [Affine(math.log(base), 0), _EXP]
    return None


def _stages(transformer: Any, target: int) -> list[Stage]:
    def constant(name: str, is_used: bool = True, otherwise: float = 0.0) -> float:
        return float(getattr(transformer, name)[target]) if is_used else otherwise

    match kind(transformer):
        case "StandardScaler":
            return [Affine(constant("scale_", transformer.with_std, 1), constant("mean_", transformer.with_mean))]
        case "RobustScaler":
            times = constant("scale_", transformer.with_scaling, 1)
            return [Affine(times, constant("center_", transformer.with_centering))]
        case "MinMaxScaler":
            return [Affine(1, -constant("min_")), Affine(1 / constant("scale_"), 0)]
        case "MaxAbsScaler":
            return [Affine(constant("scale_"), 0)]
        case "PowerTransformer":
            return _inverse_power(transformer.method, constant("lambdas_"))
    references, quantiles = transformer.references_, transformer.quantiles_[:, target]
    if transformer.output_distribution == "uniform":
        return [Table(references, quantiles)]
    return [Named("normal"), _with_jumps(references, quantiles)]


def _inverse_power(method: str, power: float) -> list[Stage]:
    if method == "box-cox":
        return [_EXP] if power == 0 else [Affine(power, 1), _LOG, Affine(1 / power, 0), _EXP]
    for logarithmic in (0.0, 2.0):  # which the library takes a power this near to be
        if abs(power - logarithmic) < np.spacing(1.0):
            power = logarithmic
    return [YeoJohnson(power)]


def _with_jumps(references: Array, quantiles: Array) -> Table:
    """The quantiles, with a step at each tail. A step rises between two floats that are neighbours."""
    inner = [_TAIL, *references[(references > _TAIL) & (references < 1 - _TAIL)], 1 - _TAIL]
    x = [np.nextafter(_TAIL, 0), *inner, np.nextafter(1 - _TAIL, 1)]
    return Table(x, [quantiles[0], *np.interp(inner, references, quantiles), quantiles[-1]])
