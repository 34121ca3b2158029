"""The ONNX operators before the trees, run on one symbolic row. Arithmetic follows onnxruntime."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import numpy_helper

from auditor.errors import InputError, at
from auditor.importers.columns import Array, float32, float64
from auditor.importers.ensemble import MOST_FEATURES, counted
from auditor.importers.preprocessing import REJECT, Input, Traced, arithmetic

MOST_STEPS = 200  # on the way from one input to the trees
_TYPES: dict[int, Any] = {1: np.float32, 11: np.float64, 6: np.int32, 7: np.int64, 9: np.bool_, 8: np.object_}
_ARITHMETIC = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide}


class Tensor(NamedTuple):
    """A batch of one row. Each item is a Traced or a constant."""

    items: Array
    dtype: Any

    def map(self, function: Callable[..., Any], dtype: Any, *others: Any) -> Tensor:
        counted(np.broadcast(self.items, *others).size, "columns", 10 * MOST_FEATURES)
        return Tensor(np.asarray(np.frompyfunc(function, 1 + len(others), 1)(self.items, *others), object), dtype)

    def constant(self) -> Array:
        if any(isinstance(item, Traced) for item in self.items.flat):
            raise InputError("it combines several inputs, which is not supported")
        return self.items.astype(self.dtype)


def to_array(tensor: onnx.TensorProto) -> Array:
    if tensor.data_location == onnx.TensorProto.EXTERNAL:
        raise InputError("tensors in other files are not read; save the model as one file")
    return numpy_helper.to_array(tensor)


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if isinstance(value, list) and value and isinstance(value[0], bytes):
            return [text.decode() for text in value]
        if isinstance(value, onnx.TensorProto):
            return to_array(value)
        return value.decode() if isinstance(value, bytes) else value

    return {a.name: plain(onnx.helper.get_attribute_value(a)) for a in node.attribute}


def constants(graph: onnx.GraphProto) -> dict[str, Array]:
    made = {node.output[0]: attributes(node)["value"] for node in graph.node if node.op_type == "Constant"}
    return {tensor.name: to_array(tensor) for tensor in graph.initializer} | made


def graph_inputs(graph: onnx.GraphProto) -> dict[str, Tensor]:
    """One matrix has the columns f0, f1, ...; of several inputs, one with a single column gives it its name."""
    fixed = {tensor.name for tensor in graph.initializer}
    given = [each for each in graph.input if each.name not in fixed]
    tensors = {}
    for each in given:
        kind, shape = each.type.tensor_type.elem_type, [d.dim_value for d in each.type.tensor_type.shape.dim]
        if kind not in _TYPES or len(shape) not in (1, 2) or shape[1:] == [0] or (len(given) == len(shape) == 1):
            raise InputError(f"the input {each.name!r} must be rows of a stated number of floats, integers or strings")
        width = counted(shape[1] if shape[1:] else 1, "features", MOST_FEATURES)
        prefix = "f" if len(given) == 1 else f"{each.name}_"
        names = [each.name] if width == 1 and len(given) > 1 else [f"{prefix}{i}" for i in range(width)]
        items = np.array([_start(name, _TYPES[kind]) for name in names], object)
        tensors[each.name] = Tensor(items[None] if shape[1:] else items, _TYPES[kind])
    return tensors


def _start(name: str, dtype: Any) -> Traced:
    if dtype is np.object_:
        text = Traced(Input(name, blanks=("", "nan")))
        text.forbid_missing()  # unless the graph knows one of those spellings
        return text
    if dtype is np.bool_:
        return Traced(Input(name)).encode({False: 0, True: 1}, REJECT, REJECT)
    value: Traced = _cast_item(Traced(Input(name)), dtype)
    return value


def evaluate(graph: onnx.GraphProto, nodes: list[onnx.NodeProto], inputs: dict[str, Tensor]) -> dict[str, Tensor]:
    tensors = {
        name: Tensor(array.astype(object), array.dtype.type) for name, array in constants(graph).items()
    } | inputs
    for node in nodes:
        if node.op_type == "Constant":
            continue
        if node.op_type not in _OPERATORS or node.domain not in ("", "ai.onnx", "ai.onnx.ml"):
            raise InputError(f"the operator {node.op_type} before the trees is not supported")
        with at(f"{node.op_type} {node.name}".strip()):
            result = _OPERATORS[node.op_type](
                attributes(node) | {"op": node.op_type}, *(tensors[n] for n in node.input)
            )
            counted(result.items.size, "columns", 10 * MOST_FEATURES)
            if any(isinstance(item, Traced) and len(item.steps) > MOST_STEPS for item in result.items.flat):
                raise InputError(f"an input passes more than {MOST_STEPS} operators, which is the limit")
        tensors[node.output[0]] = result
    return tensors


def _whole(values: Array) -> Array:
    return values if values.dtype == object else np.trunc(values)


def _cast_item(item: Any, dtype: Any) -> Any:
    if not isinstance(item, Traced):
        return np.array(item).astype(dtype).item()
    if dtype in (np.int32, np.int64):
        item.forbid_missing()
        return item.keep(_whole)
    if dtype is np.bool_ and item.stage != "code":
        raise InputError("only an encoder's output may be cast to Boolean")
    return item.keep(
        functools.partial(np.not_equal, 0) if dtype is np.bool_ else float32 if dtype is np.float32 else float64
    )


def _cast(given: dict[str, Any], x: Tensor) -> Tensor:
    dtype = _TYPES.get(given["to"])
    if dtype is not x.dtype and (dtype in (None, np.object_) or x.dtype is np.object_):
        raise InputError("only casts between floats and integers are supported")
    return x if dtype is x.dtype else x.map(lambda item: _cast_item(item, dtype), dtype)


def _concat(given: dict[str, Any], *parts: Tensor) -> Tensor:
    counted(sum(part.items.size for part in parts), "columns", 10 * MOST_FEATURES)
    return Tensor(np.concatenate([part.items for part in parts], given["axis"]), parts[0].dtype)


def _gather(given: dict[str, Any], x: Tensor, index: Tensor) -> Tensor:
    counted(x.items.size // x.items.shape[given.get("axis", -1)] * index.items.size, "columns", 10 * MOST_FEATURES)
    if given["op"] == "Gather":
        return Tensor(np.asarray(np.take(x.items, index.constant(), given.get("axis", 0)), object), x.dtype)
    return Tensor(np.atleast_2d(x.items)[..., index.constant().ravel()], x.dtype)


def _reshape(given: dict[str, Any], x: Tensor, shape: Tensor) -> Tensor:
    return Tensor(x.items.reshape([n or x.items.shape[i] for i, n in enumerate(shape.constant().tolist())]), x.dtype)


def _arithmetic(given: dict[str, Any], x: Tensor, y: Tensor) -> Tensor:
    if x.dtype not in (np.float32, np.float64):
        raise InputError("arithmetic on integers is not supported")
    if given["op"] in ("Add", "Mul") and isinstance(y.items.flat[0], Traced):
        x, y = y, x
    operation, dtype = _ARITHMETIC[given["op"]], x.dtype
    if not all(isinstance(item, Traced) for item in x.items.flat):
        raise InputError("only an input and a constant, in that order, are supported")
    return x.map(lambda item, by: item.compute(arithmetic(operation, dtype(by))), dtype, y.constant())


def _scaler(given: dict[str, Any], x: Tensor) -> Tensor:
    def scale(item: Traced, offset: float, factor: float) -> Traced:
        steps = arithmetic(np.subtract, np.float32(offset)), arithmetic(np.multiply, np.float32(factor))
        return item.compute(float64 if x.dtype is np.float64 else float32, *steps, float32)

    return x.map(scale, np.float32, given["offset"], given["scale"])


def _imputer(given: dict[str, Any], x: Tensor) -> Tensor:
    kind = "float" if x.dtype is np.float32 else "int64"
    marker = given.get(f"replaced_value_{kind}", 0)
    return x.map(lambda item, fill: item.impute(marker, fill), x.dtype, given[f"imputed_value_{kind}s"])


def _one_hot(given: dict[str, Any], x: Tensor) -> Tensor:
    codes = {label: place for place, label in enumerate(given.get("cats_strings") or given["cats_int64s"])}
    other = -1 if given.get("zeros", 1) else REJECT
    whole = x if x.dtype is np.object_ else x.map(lambda item: item.keep(_whole), x.dtype)
    coded = whole.map(lambda item: item.encode(codes, other, other), np.float32)
    places = np.arange(max(codes.values()) + 1)
    return Tensor(coded.items[..., None], np.float32).map(
        lambda item, place: item.keep(functools.partial(np.equal, place), float32), np.float32, places
    )


def _label_encoder(given: dict[str, Any], x: Tensor) -> Tensor:
    keys = next((value for name, value in given.items() if name.startswith("keys_")), None)
    kinds = {"string": (np.object_, "_Unused"), "int64": (np.int64, -1), "float": (np.float32, -0.0)}
    kind = next((kind for kind in kinds if f"values_{kind}s" in given), None)
    if keys is None or kind is None or len(set(keys)) < len(keys):
        raise InputError("only lists of distinct keys, and of their values, are supported")
    codes, (dtype, default) = dict(zip(keys, given[f"values_{kind}s"], strict=True)), kinds[kind]
    other = given.get(f"default_{kind}", default)
    missing = next((codes.pop(key) for key in list(codes) if key != key), other)
    if any(isinstance(key, float) and not key.is_integer() for key in codes):
        raise InputError("labels that are fractions are not supported")
    held = np.float64 if kind == "int64" else dtype
    return x.map(
        lambda v: v.encode(codes, other, missing, held) if isinstance(v, Traced) else codes.get(v, other), dtype
    )


def _where(given: dict[str, Any], condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """As skl2onnx imputes text: a constant where an encoder finds the marker, and otherwise the input as it came."""

    def choose(test: Any, fill: Any, value: Any) -> Any:
        plain = isinstance(value, Traced) and not value.steps and not isinstance(fill, Traced)
        if not (plain and isinstance(test, Traced) and test.input is value.input and test.stage == "code"):
            raise InputError("it is supported only for imputing text")
        value.input.learn([fill])
        return replace(value, steps=(lambda raw: np.where(test(raw), np.array(fill, raw.dtype), raw),))

    return condition.map(choose, y.dtype, x.items, y.items)


_OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Identity": lambda given, x: x,
    "Cast": _cast,
    "Concat": _concat,
    "Gather": _gather,
    "ArrayFeatureExtractor": _gather,
    "Reshape": _reshape,
    "Flatten": lambda given, x: Tensor(
        x.items.reshape(int(np.prod(x.items.shape[: given.get("axis", 1)])), -1), x.dtype
    ),
    "Scaler": _scaler,
    "Imputer": _imputer,
    "OneHotEncoder": _one_hot,
    "LabelEncoder": _label_encoder,
    "Where": _where,
    **dict.fromkeys(_ARITHMETIC, _arithmetic),
}
