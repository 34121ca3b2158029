"""The ONNX operators after the trees, run on one symbolic row whose items are those of onnx_values.py, or constants.

Each operator's function takes the node's attributes as `given`, with its type under "op", and then its inputs.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import onnx

from auditor.errors import InputError, at
from auditor.importers import onnx_nearest
from auditor.importers.columns import Array
from auditor.importers.ensemble import counted
from auditor.importers.onnx_graph import (
    MOVES,
    Tensor,
    arguments,
    attributes,
    chosen_places,
    clip_ends,
    is_constant,
    reduced,
)
from auditor.importers.onnx_values import (
    AUDIT_THE_SOURCE,
    EXP,
    SIGMOID,
    Decision,
    Number,
    Share,
    constant_sum,
    shares,
    total,
)
from auditor.model.stages import Affine, Clip, Named

_FUNCTIONS = {"Exp": EXP, "Sigmoid": SIGMOID, "Log": Named("log")}
_FLOATS: dict[int, Any] = {onnx.TensorProto.FLOAT: np.float32, onnx.TensorProto.DOUBLE: np.float64}
_MOST_WEIGHTED = 5_000_000
_NOT_MONOTONE = f"treeproof reads only a monotone function of a sum of trees; {AUDIT_THE_SOURCE}"
_COUNTS_VOTES = ": hard voting and AdaBoost use it to count their models' decisions, not scores"
_CAUSES = {"Shape": _COUNTS_VOTES, "Equal": _COUNTS_VOTES, "TopK": ": AdaBoost uses it for a median, which is no sum"}


def run(nodes: Sequence[onnx.NodeProto], tensors: dict[str, Tensor]) -> None:
    """Add to `tensors` the result of each of these nodes."""
    for node in nodes:
        if node.op_type not in _OPERATORS:
            cause = _CAUSES.get(node.op_type, "")
            raise InputError(f"the operator {node.op_type} after the trees is not supported{cause}; {AUDIT_THE_SOURCE}")
        with at(f"the operator {node.op_type} after the trees"):
            if any(name and name not in tensors for name in node.input):
                raise InputError(f"it reads an input that has not gone through trees; {AUDIT_THE_SOURCE}")
            given = attributes(node) | {"op": node.op_type}
            tensors[node.output[0]] = _OPERATORS[node.op_type](given, *arguments(node, tensors))


def _number(item: Any) -> Number:
    if isinstance(item, Share):
        raise InputError(
            "it computes with a softmax probability, which depends on the scores of all classes, as exports of "
            f"multi-class votes, calibrations and LightGBM forests do; {AUDIT_THE_SOURCE}"
        )
    if not isinstance(item, Number):
        raise InputError(_NOT_MONOTONE)
    return item


def _each(function: Callable[..., Any], x: Tensor, *others: Any) -> Tensor:
    """`function` of each item. What means nothing stays so."""

    def apply(*items: Any) -> Any:
        return None if any(item is None for item in items) else function(*items)

    operands = (item for each in (x.items, *others) for item in np.ravel(each))
    parts = max((len(item.parts) for item in operands if isinstance(item, Number)), default=1)
    counted(np.broadcast(x.items, *others).size * parts, "weighted scores in one tensor", _MOST_WEIGHTED)
    return x.map(apply, x.dtype, *others)


def _cast(given: dict[str, Any], x: Tensor) -> Tensor:
    dtype = _FLOATS.get(given["to"])

    def cast(item: Any) -> Any:
        if isinstance(item, Decision):
            counts = isinstance(item.labels[0], bool) and given["to"] != onnx.TensorProto.BOOL
            return replace(item, labels=(0, 1)) if counts else item
        if dtype is None:
            raise InputError("it rounds a prediction; if that is for decision_leaf or decision_path, leave those off")
        return item

    result = _each(cast, x)
    if dtype is np.float32:
        result = _narrowed(result)
    return Tensor(result.items, dtype or x.dtype)


def _narrowed(x: Tensor) -> Tensor:
    """After a cast to float32."""
    softmaxes: dict[int, tuple[Number, ...]] = {}  # the shares of one softmax must keep the very same tuple

    def narrow(item: Any) -> Any:
        if isinstance(item, Share):
            if id(item.scores) not in softmaxes:
                narrowed = tuple(map(narrow, item.scores))
                softmaxes[id(item.scores)] = item.scores if narrowed == item.scores else narrowed
            return Share(softmaxes[id(item.scores)], item.place)
        return replace(item, precision="float32") if isinstance(item, Number) else item

    return _each(narrow, x)


def _arithmetic(given: dict[str, Any], x: Tensor, y: Tensor) -> Tensor:
    return _each(lambda first, second: _computed(given["op"], first, second), x, y.items)


def _computed(operator: str, first: Any, second: Any) -> Any:
    if is_constant(first) and operator in ("Add", "Mul"):
        first, second = second, first
    if is_constant(second):
        return _with_constant(operator, first, _finite(second))
    if is_constant(first):
        number = _number(second)
        return number.taken_from(_finite(first)) if operator == "Sub" else _reciprocal(number).times(_finite(first))
    if operator == "Add":
        return _sum([first, second])
    if operator == "Sub":
        return total([_number(first), _number(second).times(-1)])
    raise InputError(f"it multiplies or divides two predictions, and {_NOT_MONOTONE}")


def _finite(constant: Any) -> float:
    if not math.isfinite(constant):
        raise InputError(f"it computes with {constant}")
    return float(constant)


def _with_constant(operator: str, item: Any, constant: float) -> Any:
    if isinstance(item, Share) and constant == 1 and operator in ("Mul", "Div"):
        return item
    number = _number(item)
    if operator in ("Add", "Sub"):
        return number.plus(constant if operator == "Add" else -constant)
    if operator == "Div" and constant == 0:
        raise InputError("it divides by 0")
    return number.times(constant if operator == "Mul" else 1 / constant)


def _reciprocal(number: Number) -> Number:
    """Only 1 / (1 + exp(x)), as a calibration writes the sigmoid of -x."""
    if number.stages[-2:] != (EXP, Affine(1, 1)):
        raise InputError(f"it divides by a prediction, and {_NOT_MONOTONE}")
    exponent = replace(number, stages=number.stages[:-2])
    return exponent.taken_from(0.0).then(SIGMOID)


def _sum(items: Sequence[Any]) -> Any:
    if len(items) == 1:
        return items[0]
    if any(item is None for item in items):
        return None
    if len(items) == 2 and isinstance(items[1], Number) and items[0] == items[1].taken_from(1.0):
        low, high = items[1].ends()
        if low >= 0 and high <= 1.5:  # then even the rounded (1 - p) + p is exactly 1
            return 1.0
    return total([_number(item) for item in items])


def _add_all(given: dict[str, Any], x: Tensor, *others: Tensor) -> Tensor:
    """Sum and Mean, of tensors of one shape."""
    stacked = Tensor(np.stack([each.items for each in (x, *others)]), x.dtype)
    return _reduce({"op": f"Reduce{given['op']}", "axes": [0], "keepdims": 0}, stacked)


def _reduce(given: dict[str, Any], x: Tensor, axes: Tensor | None = None) -> Tensor:
    listed = given.get("axes", []) if axes is None else axes.constant().ravel().tolist()
    if len(listed) != 1:
        raise InputError("it must name one axis")
    sums = reduced(_sum, x, listed[0], given.get("keepdims", 1))
    if given["op"] == "ReduceSum":
        return sums
    return _each(lambda item: _with_constant("Div", item, x.items.shape[listed[0]]), sums)


def _linear(given: dict[str, Any], x: Tensor) -> Tensor:
    """LinearRegressor, as the last step of a stack."""
    if given.get("post_transform", "NONE") != "NONE":
        raise InputError("its post_transform is not supported")
    scores = [_number(item) for item in x.items.ravel()]
    weights = np.reshape(given["coefficients"], (given.get("targets", 1), len(scores))).tolist()
    results = []
    for own, intercept in zip(weights, given.get("intercepts") or [0.0] * len(weights), strict=True):
        weighted = total([score.times(_finite(weight)) for score, weight in zip(scores, own)])
        results.append(replace(weighted, precision="float32").plus(_finite(intercept)))
    return Tensor(np.array([results], object), np.float32)


def _scaler(given: dict[str, Any], x: Tensor) -> Tensor:
    def scale(item: Any, offset: float, factor: float) -> Number:
        return replace(_number(item), precision="float32").plus(-_finite(offset)).times(_finite(factor))

    return Tensor(_each(scale, x, given["offset"], given["scale"]).items, np.float32)


def _function(given: dict[str, Any], x: Tensor) -> Tensor:
    return _each(lambda item: _number(item).then(_FUNCTIONS[given["op"]]), x)


def _clip(given: dict[str, Any], x: Tensor, *limits: Tensor | None) -> Tensor:
    stage = Clip(*clip_ends(given, x.dtype, *limits))
    return _each(lambda item: _number(item).then(stage), x)


def _softmax(given: dict[str, Any], x: Tensor) -> Tensor:
    scores = [_number(item) for item in x.items.ravel()]
    if x.items.shape != (1, len(scores)) or given.get("axis", 1) not in (1, -1) or any(s.stages for s in scores):
        raise InputError("it is supported only on a row of scores")
    return Tensor(np.array([shares(scores)], object), x.dtype)


def _largest(items: Sequence[Any]) -> Decision:
    numbers = [_number(item) for item in items]
    both = constant_sum(*numbers) if len(numbers) == 2 else None
    if both is not None:
        first, second = numbers
        # After a stage, the first is 1 - p of that very p. Otherwise it may be a sum with roundings of its own.
        return Decision((second,), (0, 1), both / 2, slack=0.0 if second.stages else first.error())
    if len(numbers) < 2 or any(number.stages for number in numbers):
        raise InputError(f"it must compare sums of trees, or a probability with its complement; {AUDIT_THE_SOURCE}")
    return Decision(tuple(numbers), tuple(range(len(numbers))))


def _greater(given: dict[str, Any], x: Tensor, y: Tensor) -> Tensor:
    return _each(lambda item, limit: Decision((_number(item),), (False, True), _finite(limit)), x, y.constant())


def _where(given: dict[str, Any], condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    def choose(test: Any, if_true: Any, if_false: Any) -> Decision:
        if not isinstance(test, Decision):
            raise InputError(_NOT_MONOTONE)
        return replace(test, labels=tuple(if_true if label else if_false for label in test.labels))

    return Tensor(_each(choose, condition, x.constant(), y.constant()).items, x.dtype)


def _gather(given: dict[str, Any], x: Tensor, index: Tensor) -> Tensor:
    """Some of the columns; or else the entry of a fixed list at a place that the trees decide."""
    if all(map(is_constant, index.items.flat)):
        return MOVES[given["op"]](given, x, index)
    listed: Array = x.constant()
    if listed.ndim != 1:
        raise InputError("it can look a decision up only in a list")

    def look_up(place: Any) -> Any:
        if isinstance(place, Decision):
            return replace(place, labels=tuple(listed[list(place.labels)].tolist()))
        if isinstance(place, onnx_nearest.Nearest):
            return place.looked_up(listed)
        raise InputError(_NOT_MONOTONE)

    return Tensor(_each(look_up, index).items, x.dtype)


def _reshape(given: dict[str, Any], x: Tensor, shape: Tensor) -> Tensor:
    states_several_rows = (shape.constant() > 0).all() and shape.constant().prod() > x.items.size
    return x if states_several_rows else MOVES["Reshape"](given, x, shape)


def _abs(given: dict[str, Any], x: Tensor) -> Tensor:
    distances = _each(lambda item: onnx_nearest.distance(_number(item)), x)
    if any(item is None for item in distances.items.flat):
        raise InputError(_NOT_MONOTONE)
    return distances


_OPERATORS: dict[str, Callable[..., Tensor]] = {
    **MOVES,
    "Abs": _abs,
    "ArgMax": partial(chosen_places, _largest),
    "ArgMin": partial(chosen_places, onnx_nearest.nearest),
    "Cast": _cast,
    "Greater": _greater,
    "LinearRegressor": _linear,
    "Neg": lambda given, x: _each(lambda item: _number(item).times(-1), x),
    "Reshape": _reshape,
    "Scaler": _scaler,
    "Softmax": _softmax,
    "Where": _where,
    "ZipMap": lambda given, x: x,
    **dict.fromkeys(("Add", "Sub", "Mul", "Div"), _arithmetic),
    **dict.fromkeys(("ArrayFeatureExtractor", "Gather"), _gather),
    **dict.fromkeys(("Clip", "Relu"), _clip),
    **dict.fromkeys(("ReduceSum", "ReduceMean"), _reduce),
    **dict.fromkeys(("Sum", "Mean"), _add_all),
    **dict.fromkeys(_FUNCTIONS, _function),
}
