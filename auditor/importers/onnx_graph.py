"""The ONNX operators before the trees, run on one symbolic row. Arithmetic follows onnxruntime.

Each operator's function takes the node's attributes as `given`, with its type under "op", and then its inputs.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import numpy_helper

from auditor.errors import InputError, at
from auditor.importers.columns import Array, float32, float64
from auditor.importers.ensemble import MOST_FEATURES, counted
from auditor.importers.onnx_bins import bin_number, less
from auditor.importers.onnx_fields import DOMAINS
from auditor.importers.preprocessing import REJECT, Input, Stage, Traced, arithmetic, is_nan

MOST_STEPS = 200  # on the way from one input to the trees
_MOST_COLUMNS = 10 * MOST_FEATURES  # of any tensor on that way
_TYPES: dict[int, Any] = {
    onnx.TensorProto.FLOAT: np.float32,
    onnx.TensorProto.DOUBLE: np.float64,
    onnx.TensorProto.INT32: np.int32,
    onnx.TensorProto.INT64: np.int64,
    onnx.TensorProto.BOOL: np.bool_,
    onnx.TensorProto.STRING: np.object_,
}
# For each kind of value that a LabelEncoder can give: its type, and ONNX's default for an unknown key.
_ENCODER_OUTPUTS = {"string": (np.object_, "_Unused"), "int64": (np.int64, -1), "float": (np.float32, -0.0)}
_ARITHMETIC = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide}
_FLOAT32_ONLY = "onnxruntime cannot run it on numbers of this type; export the model with float32 inputs"
_APPROXIMATED = ("Exp", "Log", "Pow", "Sigmoid", "Sqrt", "Tanh")
_INEXACT = (
    "onnxruntime only approximates it, so it is not known which way an input next to a threshold goes. Export the "
    "model without that step, or audit the model that the file was exported from"
)


class Tensor(NamedTuple):
    """A batch of one row. Before the trees, each item is a Traced or a constant."""

    items: Array
    dtype: Any

    def map(self, function: Callable[..., Any], dtype: Any, *others: Any) -> Tensor:
        """The tensor of `function(item, *other_items)`, with `others` broadcast against the items."""
        _check_columns(np.broadcast(self.items, *others).size)
        elementwise = np.frompyfunc(function, 1 + len(others), 1)
        return Tensor(np.asarray(elementwise(self.items, *others), object), dtype)

    def constant(self) -> Array:
        if not all(map(is_constant, self.items.flat)):
            raise InputError("it combines several inputs, or one with itself; export the model without that step")
        return self.items.astype(self.dtype)


def is_constant(item: Any) -> bool:
    return isinstance(item, int | float | str | bytes | np.generic)


def reduced(function: Callable[[list[Any]], Any], x: Tensor, axis: int, keeps_axis: int) -> Tensor:
    """The tensor of `function` of the items along one axis."""
    lines = np.moveaxis(x.items, axis, -1)
    results = np.empty(lines.shape[:-1], object)
    for place in np.ndindex(results.shape):
        results[place] = function(lines[place].tolist())
    return Tensor(np.expand_dims(results, axis) if keeps_axis else results, x.dtype)


def arguments(node: onnx.NodeProto, tensors: dict[str, Tensor]) -> list[Tensor | None]:
    """The node's inputs. One that is left out has an empty name."""
    return [tensors[name] if name else None for name in node.input]


def _check_columns(count: int) -> None:
    counted(count, "columns", _MOST_COLUMNS)


def to_array(tensor: onnx.TensorProto) -> Array:
    if tensor.data_location == onnx.TensorProto.EXTERNAL:
        raise InputError("tensors in other files are not read; save the model as one file")
    return numpy_helper.to_array(tensor)


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    """The node's attributes by name, with text decoded and tensors as arrays."""

    def plain(value: Any) -> Any:
        if isinstance(value, list) and value and isinstance(value[0], bytes):
            return [text.decode() for text in value]
        if isinstance(value, onnx.TensorProto):
            return to_array(value)
        return value.decode() if isinstance(value, bytes) else value

    return {each.name: plain(onnx.helper.get_attribute_value(each)) for each in node.attribute}


def constants(graph: onnx.GraphProto) -> dict[str, Array]:
    made = {node.output[0]: attributes(node)["value"] for node in graph.node if node.op_type == "Constant"}
    return {tensor.name: to_array(tensor) for tensor in graph.initializer} | made


def graph_inputs(graph: onnx.GraphProto) -> dict[str, Tensor]:
    """One symbolic row for each input of the graph, by name."""
    fixed = {tensor.name for tensor in graph.initializer}
    given = [each for each in graph.input if each.name not in fixed]
    return {each.name: _input_row(each, alone=len(given) == 1) for each in given}


def _input_row(declared: onnx.ValueInfoProto, alone: bool) -> Tensor:
    """A lone input is a matrix with the columns f0, f1, .... One of several may be a vector, and names its columns."""
    dtype = _TYPES.get(declared.type.tensor_type.elem_type)
    shape = [dimension.dim_value for dimension in declared.type.tensor_type.shape.dim]  # 0 where it is not stated
    is_matrix = len(shape) == 2 and shape[1] != 0
    is_vector = len(shape) == 1 and not alone
    if dtype is None or not (is_matrix or is_vector):
        raise InputError(f"the input {declared.name!r} must be rows of a stated number of floats, integers or strings")
    width = counted(shape[1], "features", MOST_FEATURES) if is_matrix else 1
    if alone:
        names = [f"f{i}" for i in range(width)]
    elif width == 1:
        names = [declared.name]
    else:
        names = [f"{declared.name}_{i}" for i in range(width)]
    items = np.array([_start(name, dtype) for name in names], object)
    return Tensor(items[None] if is_matrix else items, dtype)


def _start(name: str, dtype: Any) -> Traced:
    """A raw input as it enters the graph."""
    if dtype is np.object_:
        text = Traced(Input(name, blanks=("", "nan")))
        text.forbid_missing()  # unless the graph knows one of those spellings
        return text
    if dtype is np.bool_:
        return Traced(Input(name)).encode({False: 0, True: 1}, REJECT, REJECT)
    value: Traced = _cast_item(Traced(Input(name)), dtype)
    return value


def evaluate(graph: onnx.GraphProto, nodes: list[onnx.NodeProto], inputs: dict[str, Tensor]) -> dict[str, Tensor]:
    """Every tensor by name, once these nodes have run in order."""
    tensors = {name: Tensor(array.astype(object), array.dtype.type) for name, array in constants(graph).items()}
    tensors |= inputs
    for node in nodes:
        if node.op_type == "Constant":
            continue
        if node.op_type not in _OPERATORS or node.domain not in DOMAINS:
            cause = _INEXACT if node.op_type in _APPROXIMATED else "audit the model that the file was exported from"
            raise InputError(f"the operator {node.op_type} before the trees is not supported; {cause}")
        with at(f"{node.op_type} {node.name}".strip()):
            given = attributes(node) | {"op": node.op_type}
            result = _OPERATORS[node.op_type](given, *arguments(node, tensors))
            _check_columns(result.items.size)
            if any(isinstance(item, Traced) and len(item.steps) > MOST_STEPS for item in result.items.flat):
                raise InputError(f"an input passes more than {MOST_STEPS} operators, which is the limit")
        tensors[node.output[0]] = result
    return tensors


def _truncate(values: Array) -> Array:
    return values if values.dtype == object else np.trunc(values)


def _cast_item(item: Any, dtype: Any) -> Any:
    if not isinstance(item, Traced):
        return np.array(item).astype(dtype).item()
    if dtype in (np.int32, np.int64):
        item.forbid_missing()
        return item.keep(_truncate)
    if dtype is np.bool_:
        if item.stage is not Stage.CODE:
            raise InputError("only an encoder's output may be cast to Boolean")
        return item.keep(functools.partial(np.not_equal, 0))
    return item.keep(float32 if dtype is np.float32 else float64)


def _cast(given: dict[str, Any], x: Tensor) -> Tensor:
    dtype = _TYPES.get(given["to"])
    if dtype is x.dtype:
        return x
    if dtype in (None, np.object_) or x.dtype is np.object_:
        raise InputError("only casts between floats and integers are supported")
    return x.map(lambda item: _cast_item(item, dtype), dtype)


def _concat(given: dict[str, Any], *parts: Tensor) -> Tensor:
    _check_columns(sum(part.items.size for part in parts))
    return Tensor(np.concatenate([part.items for part in parts], given["axis"]), parts[0].dtype)


def _vectorizer(given: dict[str, Any], *parts: Tensor) -> Tensor:
    """The inputs side by side, as float32."""
    if list(given["inputdimensions"]) != [part.items.size for part in parts]:
        raise InputError("it would pad or cut its inputs, which is not supported")
    floats = [_cast({"to": onnx.TensorProto.FLOAT}, part) for part in parts]
    return _concat({"axis": 1}, *(Tensor(part.items.reshape(1, -1), part.dtype) for part in floats))


def _gather(given: dict[str, Any], x: Tensor, index: Tensor) -> Tensor:
    """Gather, along any axis, and ArrayFeatureExtractor, along the last."""
    items_per_index = x.items.size // x.items.shape[given.get("axis", -1)]
    _check_columns(items_per_index * index.items.size)
    if given["op"] == "Gather":
        return Tensor(np.asarray(np.take(x.items, index.constant(), given.get("axis", 0)), object), x.dtype)
    return Tensor(np.atleast_2d(x.items)[..., index.constant().ravel()], x.dtype)


def _reshape(given: dict[str, Any], x: Tensor, shape: Tensor) -> Tensor:
    """A size of 0 keeps that of the input."""
    sizes = [size or x.items.shape[axis] for axis, size in enumerate(shape.constant().tolist())]
    return Tensor(x.items.reshape(sizes), x.dtype)


def _flatten(given: dict[str, Any], x: Tensor) -> Tensor:
    leading = int(np.prod(x.items.shape[: given.get("axis", 1)]))
    return Tensor(x.items.reshape(leading, -1), x.dtype)


def _slice(given: dict[str, Any], x: Tensor, *lists: Tensor | None) -> Tensor:
    """Its lists are attributes up to operator set 9, and inputs after it."""
    names = ("starts", "ends", "axes", "steps")
    given = given | {name: each.constant().tolist() for name, each in zip(names, lists) if each is not None}
    if any(step != 1 for step in given.get("steps", ())):
        raise InputError("only steps of 1 are supported")
    index = [slice(None)] * x.items.ndim
    for axis, start, end in zip(given.get("axes", range(x.items.ndim)), given["starts"], given["ends"]):
        index[axis] = slice(start, end)
    return Tensor(x.items[tuple(index)], x.dtype)


def _squeeze(given: dict[str, Any], x: Tensor, axes: Tensor | None = None) -> Tensor:
    """Squeeze and Unsqueeze."""
    listed = given.get("axes") if axes is None else axes.constant().ravel().tolist()
    if given["op"] == "Unsqueeze":
        return Tensor(np.expand_dims(x.items, tuple(listed or ())), x.dtype)
    if listed is None:  # every axis of size 1, which that of the rows is only here
        listed = [axis for axis, size in enumerate(x.items.shape) if axis and size == 1]
    return Tensor(np.squeeze(x.items, tuple(listed)), x.dtype)


def clip_ends(given: dict[str, Any], dtype: Any, *limits: Tensor | None) -> tuple[float, float]:
    """Of Clip or Relu. Clip's are attributes up to operator set 10, and inputs after it."""
    if dtype not in (np.float32, np.float64):
        raise InputError("it is supported only on floats")
    largest = float(np.finfo(dtype).max)
    ends = {"min": 0.0 if given["op"] == "Relu" else -largest, "max": largest} | given
    ends |= {name: each.constant().item() for name, each in zip(("min", "max"), limits) if each is not None}
    if not ends["min"] <= ends["max"]:
        raise InputError("its lower end is not below its upper end")
    return max(ends["min"], -largest), min(ends["max"], largest)


def _clip(given: dict[str, Any], x: Tensor, *limits: Tensor | None) -> Tensor:
    low, high = map(x.dtype, clip_ends(given, x.dtype, *limits))

    def clip(values: Array) -> Array:
        return np.asarray(np.clip(values, low, high))

    return x.map(lambda item: item.compute(clip), x.dtype)


def _binarizer(given: dict[str, Any], x: Tensor) -> Tensor:
    if x.dtype is not np.float32:
        raise InputError(_FLOAT32_ONLY)
    is_above = functools.partial(np.less, np.float32(given.get("threshold", 0)))

    def binarize(item: Traced) -> Traced:
        item.forbid_missing()
        return item.compute(is_above, float32).binned()

    return x.map(binarize, np.float32)


def _less(given: dict[str, Any], x: Tensor, y: Tensor) -> Tensor:
    if x.dtype not in (np.float32, np.float64) or not all(isinstance(item, Traced) for item in x.items.flat):
        raise InputError("only a float input and a constant, in that order, are supported")
    return x.map(less, np.bool_, y.constant())


def chosen_places(choose: Callable[[list[Any]], Any], given: dict[str, Any], x: Tensor) -> Tensor:
    """ArgMax or ArgMin. `choose` gives the place of the first best item along the axis."""
    if given.get("select_last_index"):
        raise InputError("select_last_index is not supported")
    return Tensor(reduced(choose, x, given.get("axis", 0), given.get("keepdims", 1)).items, np.int64)


def _arithmetic(given: dict[str, Any], x: Tensor, y: Tensor) -> Tensor:
    if x.dtype not in (np.float32, np.float64):
        raise InputError("arithmetic on integers is not supported")
    if given["op"] in ("Add", "Mul") and isinstance(y.items.flat[0], Traced):
        x, y = y, x
    operation = _ARITHMETIC[given["op"]]
    dtype = x.dtype
    if not all(isinstance(item, Traced) for item in x.items.flat):
        raise InputError("only an input and a constant, in that order, are supported")
    return x.map(lambda item, by: item.compute(arithmetic(operation, dtype(by))), dtype, y.constant())


def _scaler(given: dict[str, Any], x: Tensor) -> Tensor:
    working_type = float64 if x.dtype is np.float64 else float32

    def scale(item: Traced, offset: float, factor: float) -> Traced:
        subtract = arithmetic(np.subtract, np.float32(offset))
        multiply = arithmetic(np.multiply, np.float32(factor))
        return item.compute(working_type, subtract, multiply, float32)

    return x.map(scale, np.float32, given["offset"], given["scale"])


def _imputer(given: dict[str, Any], x: Tensor) -> Tensor:
    if x.dtype is np.float64:
        raise InputError(_FLOAT32_ONLY)
    kind = "float" if x.dtype is np.float32 else "int64"
    marker = given.get(f"replaced_value_{kind}", 0)
    return x.map(lambda item, fill: item.impute(marker, fill), x.dtype, given[f"imputed_value_{kind}s"])


def _one_hot(given: dict[str, Any], x: Tensor) -> Tensor:
    """Each item is encoded as the place of its one, and then compared with every place, along a new last axis."""
    codes = {label: place for place, label in enumerate(given.get("cats_strings") or given["cats_int64s"])}
    unseen = -1 if given.get("zeros", 1) else REJECT
    if x.dtype is not np.object_:
        x = x.map(lambda item: item.keep(_truncate), x.dtype)
    coded = x.map(lambda item: item.encode(codes, unseen, unseen), np.float32)

    def is_at(item: Traced, place: int) -> Traced:
        return item.keep(functools.partial(np.equal, place), float32)

    places = np.arange(max(codes.values()) + 1)
    return Tensor(coded.items[..., None], np.float32).map(is_at, np.float32, places)


def _label_encoder(given: dict[str, Any], x: Tensor) -> Tensor:
    keys = next((value for name, value in given.items() if name.startswith("keys_")), None)
    kind = next((kind for kind in _ENCODER_OUTPUTS if f"values_{kind}s" in given), None)
    if keys is None or kind is None or len(set(keys)) < len(keys):
        raise InputError("only lists of distinct keys, and of their values, are supported")
    codes = dict(zip(keys, given[f"values_{kind}s"], strict=True))
    dtype, default = _ENCODER_OUTPUTS[kind]
    unseen = given.get(f"default_{kind}", default)
    nan_key = next(filter(is_nan, codes), None)
    missing = unseen if nan_key is None else codes.pop(nan_key)
    if any(isinstance(key, float) and not key.is_integer() for key in codes):
        raise InputError("labels that are fractions are not supported")
    held_as = np.float64 if kind == "int64" else dtype

    def look_up(item: Any) -> Any:
        if isinstance(item, Traced):
            return item.encode(codes, unseen, missing, held_as)
        return codes.get(item, unseen)

    return x.map(look_up, dtype)


def _where(given: dict[str, Any], condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """As skl2onnx imputes text: a constant where an encoder finds the marker, and otherwise the input as it came."""

    def choose(test: Any, fill: Any, value: Any) -> Any:
        imputes_text = (
            isinstance(value, Traced)
            and not value.steps
            and not isinstance(fill, Traced)
            and isinstance(test, Traced)
            and test.input is value.input
            and test.stage is Stage.CODE
        )
        if not imputes_text:
            raise InputError("it is supported only for imputing text")
        value.input.learn([fill])

        def impute(raw: Array) -> Array:
            return np.where(test(raw), np.array(fill, raw.dtype), raw)

        return value.keep(impute)

    return condition.map(choose, y.dtype, x.items, y.items)


# These only move items about, so they serve on both sides of the trees.
MOVES: dict[str, Callable[..., Tensor]] = {
    "Identity": lambda given, x: x,
    "Concat": _concat,
    "Gather": _gather,
    "ArrayFeatureExtractor": _gather,
    "Reshape": _reshape,
    "Flatten": _flatten,
    "Slice": _slice,
    "Squeeze": _squeeze,
    "Unsqueeze": _squeeze,
}
_OPERATORS: dict[str, Callable[..., Tensor]] = {
    **MOVES,
    "Cast": _cast,
    "FeatureVectorizer": _vectorizer,
    "Clip": _clip,
    "Binarizer": _binarizer,
    "Less": _less,
    "ArgMax": functools.partial(chosen_places, bin_number),
    "Scaler": _scaler,
    "Imputer": _imputer,
    "OneHotEncoder": _one_hot,
    "LabelEncoder": _label_encoder,
    "Where": _where,
    **dict.fromkeys(_ARITHMETIC, _arithmetic),
}
