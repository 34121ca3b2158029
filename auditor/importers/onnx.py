"""ONNX: one tree operator, the preprocessing before it and the link after it, as onnxruntime computes them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from auditor.errors import InputError
from auditor.importers import notes
from auditor.importers.columns import EQ, IN, Array, every_category, float32, float64
from auditor.importers.ensemble import MOST_OUTPUTS, UNIT, Answer, Ensemble, Predictor, counted
from auditor.importers.onnx_fields import check_model
from auditor.importers.onnx_graph import Tensor, attributes, constants, evaluate, graph_inputs
from auditor.importers.onnx_trees import floats, listed_trees, numbered_trees
from auditor.importers.preprocessing import Traced, resolve
from auditor.importers.releases import if_newer
from auditor.importers.source import Options
from auditor.importers.trees import Tree
from auditor.model.link import Link
from auditor.model.model import Model

OPTIONS = ()
TESTED = {"ai.onnx": 28, "ai.onnx.ml": 5}  # operator sets
_TREES = ("TreeEnsembleRegressor", "TreeEnsembleClassifier", "TreeEnsemble")
_TRANSFORMS = ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT")
_AGGREGATES = ("AVERAGE", "SUM", "MIN", "MAX")
_LINKS = {"NONE": "identity", "LOGISTIC": "sigmoid", "SOFTMAX": "softmax", "Exp": "exp", "Sigmoid": "sigmoid"}


@dataclass
class _Graph:
    """A graph that has been understood: score = scale · (the tree operator's own) + shift."""

    proto: onnx.ModelProto
    node: onnx.NodeProto
    inputs: dict[str, Tensor]
    ensemble: Ensemble
    scale: float = 1.0
    shift: float = 0.0
    prediction: str = ""  # the last tensor that holds the predictions


def read(content: Any, options: Options) -> Ensemble:
    return _understand(content).ensemble


def _parsed(content: Any) -> onnx.ModelProto:
    try:
        return onnx.load_model_from_string(content if isinstance(content, bytes) else content.SerializeToString())
    except Exception:  # protobuf's DecodeError, whose module is not ours to import
        raise InputError("the ONNX file is cut off or damaged") from None


def _understand(content: Any) -> _Graph:
    proto = _parsed(content)
    found = [node for node in proto.graph.node if node.op_type in _TREES and node.domain == "ai.onnx.ml"]
    if len(found) != 1 or proto.functions:
        raise InputError(f"the graph has {len(found)} tree operators; it must have exactly one, and no local functions")
    check_model(proto)
    imported = {each.domain or "ai.onnx" for each in proto.opset_import}
    if absent := {node.domain or "ai.onnx" for node in proto.graph.node} - imported:
        raise InputError(f"the ONNX file is cut off, or does not import the operator set {min(absent)!r}")
    node, needed, before, after = found[0], set(found[0].input), list[Any](), list[Any]()
    for other in reversed(proto.graph.node):
        if needed & set(other.output):
            needed.update(other.input)
            before.append(other)
        elif other is not node and other.op_type != "Constant":
            after.append(other)
    inputs = graph_inputs(proto.graph)
    row = evaluate(proto.graph, before[::-1], inputs)[node.input[0]]
    if row.items.shape[:-1] != (1,) or row.dtype is np.object_ or not all(isinstance(v, Traced) for v in row.items[0]):
        raise InputError("the trees must be given one row of numbers, computed from the inputs")
    graph = _Graph(proto, node, inputs, _ensemble(node.op_type, attributes(node), row.dtype))
    _follow(graph, after[::-1])
    ensemble = graph.ensemble
    cast = [v.keep(float64 if row.dtype is np.float64 else float32) for v in row.items[0]]
    traced = _with_codes(cast, ensemble.trees)
    sources = [item.input for tensor in inputs.values() for item in tensor.items.flat]
    ensemble.features, ensemble.columns = resolve(sources, traced)
    if node.op_type == "TreeEnsemble":
        _check_members(ensemble)
    ensemble.notes.append("An export often differs from the model that it came from: proofs cover the ONNX file alone.")
    coded = [new.input.name for old, new in zip(cast, traced) if new is not old]
    ensemble.notes += notes.unlisted_codes(list(dict.fromkeys(coded)))
    if any(tensor.dtype in (np.int32, np.int64) for tensor in inputs.values()):
        ensemble.notes.append("A fraction given to an integer input is taken to be cut to a whole number.")
    if blank := [f"{each.name} ({each.absent()!r})" for each in sources if isinstance(each.absent(), str)]:
        ensemble.notes.append(f"Missing text is taken to be spelled as the graph knows it: {', '.join(blank)}.")
    if marked := [each.name for each in sources if not each.takes_nan]:
        ensemble.notes.append(
            f"An Imputer expects a number for missing, so NaN is not covered in: {', '.join(marked)}."
        )
    return graph


def _ensemble(operator: str, given: dict[str, Any], dtype: Any) -> Ensemble:
    transform, aggregate = given.get("post_transform", "NONE"), given.get("aggregate_function", "SUM")
    transform = _TRANSFORMS[transform] if isinstance(transform, int) else transform
    aggregate = _AGGREGATES[aggregate] if isinstance(aggregate, int) else aggregate
    if transform not in _LINKS or aggregate not in ("SUM", "AVERAGE"):
        raise InputError(f"{aggregate if transform in _LINKS else transform} is not supported: a score must be a sum")
    classes = given.get("classlabels_strings") or given.get("classlabels_int64s") or []
    classifier = operator == "TreeEnsembleClassifier"
    outputs = counted(len(classes) if classifier else given["n_targets"], "outputs", MOST_OUTPUTS)
    modern = operator == "TreeEnsemble"
    trees = numbered_trees(given) if modern else listed_trees(given, "class" if classifier else "target", outputs)
    base = floats(given, "base_values")
    precision = "float64" if modern and dtype is np.float64 else "float32"
    ensemble = Ensemble([], [], trees, base if len(base) else np.zeros(outputs), Link(_LINKS[transform]), classes)
    ensemble.precision, ensemble.extra_operations = precision, 1 + 2 * (aggregate == "AVERAGE")
    for tree in trees if aggregate == "AVERAGE" else ():
        tree.value = tree.value / len(trees)
    if classifier and outputs <= 2:
        _make_binary(ensemble, base)
    elif len(ensemble.base) != outputs:
        raise InputError(f"base_values must be absent, or hold one number for each of the {outputs} output(s)")
    elif outputs == 1 and transform != "NONE":
        ensemble.link = Link()
        ensemble.notes.append(
            f"onnxruntime ignores {transform} on a regressor with one target, and so does this model."
        )
    elif classifier and not len(base) and not all(map(_scored, trees)) and any((t.value < 0).any() for t in trees):
        raise InputError(
            "some leaves weight no class, which onnxruntime then leaves out of its decision; add base_values"
        )
    return ensemble


def _scored(tree: Tree) -> bool:
    return bool(len(tree.outputs) == 1 or tree.value[tree.left < 0].all())


def _make_binary(ensemble: Ensemble, base: Array) -> None:
    """The weights of one class are the second class's score. onnxruntime cuts it at 0.5 if none is negative."""
    weighted = {output for tree in ensemble.trees for output in tree.outputs}
    if (
        len(ensemble.classes) != 2
        or len(weighted) != 1
        or len(base) + min(weighted) > 1
        or ensemble.link.name == "softmax"
    ):
        raise InputError(
            "a binary classifier must weight only class 0 (with at most one base value) or only class 1 (with none), "
            "without SOFTMAX; otherwise onnxruntime's labels and scores contradict each other"
        )
    for tree in ensemble.trees:
        tree.outputs = [0] * len(tree.outputs)
    ensemble.base = base if len(base) else [0.0]
    positive = not any((tree.value < 0).any() for tree in ensemble.trees)
    ensemble.cutoff = ensemble.link.of(0.5 * positive)
    if positive and ensemble.link.name == "sigmoid":
        ensemble.notes.append(
            "No weight is negative, so onnxruntime picks the second class above a score of 0.5, not 0."
        )


def _follow(graph: _Graph, nodes: list[onnx.NodeProto]) -> None:
    """Fold the operators after the trees into the leaves and the link. They must form one chain per output."""
    ensemble, fixed = graph.ensemble, constants(graph.proto.graph)
    label, graph.prediction = graph.node.output[0] if ensemble.classes else "", graph.node.output[-1]
    last = graph.prediction
    for node in nodes:
        op, operands = node.op_type, [name for name in node.input if name not in fixed]
        by = next((float(fixed[n].item()) for n in node.input if n in fixed and fixed[n].size == 1), math.nan)
        linear, leading = ensemble.link.name == "identity" and not ensemble.classes, node.input[0] == last
        if operands == [label] and op in ("Identity", "Cast"):
            label = node.output[0]
            continue
        if operands != [last]:
            op = ""
        if op == "Cast" and attributes(node)["to"] in (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE):
            ensemble.precision = "float32" if attributes(node)["to"] == onnx.TensorProto.FLOAT else ensemble.precision
        elif op in ("Exp", "Sigmoid") and linear:
            ensemble.link = Link(_LINKS[op])
        elif op == "Mul" and ensemble.link.name == "exp" and 0 < by < math.inf:
            _transform(graph, 1.0, math.log(by))
        elif (op in ("Mul", "Add") or (op in ("Div", "Sub") and leading)) and linear and math.isfinite(by):
            _transform(
                graph, by if op == "Mul" else 1 / by if op == "Div" else 1.0, by * ((op == "Add") - (op == "Sub"))
            )
        elif op not in ("Identity", "Reshape", "ZipMap"):
            raise InputError(f"the operator {node.op_type} after the trees is not supported there")
        last = node.output[0]
        graph.prediction = graph.prediction if op == "ZipMap" else last
    outputs = {each.name for each in graph.proto.graph.output}
    if not outputs or not outputs <= {label, last, graph.prediction}:
        raise InputError("the graph's outputs must be the trees' prediction and, for a classifier, its label")


def _transform(graph: _Graph, scale: float, shift: float) -> None:
    ensemble = graph.ensemble
    for tree in ensemble.trees:
        tree.value = tree.value * scale
    base = np.asarray(ensemble.base) * scale
    ensemble.base, ensemble.extra_operations = base + shift, ensemble.extra_operations + 2
    # The shift may cancel a base that the library has already added, with its share of every rounding.
    roundings = 2 * (len(ensemble.trees) + ensemble.extra_operations) * UNIT[ensemble.precision]
    ensemble.slack = ensemble.slack * abs(scale) + roundings * float(np.abs(base).max()) * (shift != 0)
    graph.scale, graph.shift = graph.scale * scale, graph.shift * scale + shift


def _with_codes(traced: list[Traced], trees: list[Tree]) -> list[Traced]:
    """An input that the trees only ever compare for equality with integers holds category codes."""
    codes: dict[Any, set[float]] = {}
    ordered: set[Any] = set()
    for tree in trees:
        splits = np.flatnonzero((tree.left >= 0) & (tree.column >= 0) & (tree.column < len(traced)))
        ordered.update(traced[i].input for i in np.unique(tree.column[splits[tree.mode[splits] < EQ]]).tolist())
        for node in splits[tree.mode[splits] >= EQ].tolist():
            listed = tree.members[node].tolist() if tree.mode[node] == IN else [float(tree.threshold[node])]
            codes.setdefault(traced[tree.column[node]].input, set()).update(listed)
    ordered.update(value.input for value in traced if value.stage != "raw" or value.input.band)
    chosen = {
        each: {int(code): code for code in sorted(listed)}
        for each, listed in codes.items()
        if each not in ordered and listed and all(abs(code) < 2**24 and code.is_integer() for code in listed)
    }
    return [value.encode(chosen[value.input], 2**25, np.nan) if value.input in chosen else value for value in traced]


def _check_members(ensemble: Ensemble) -> None:
    """At BRANCH_MEMBER onnxruntime cuts off a fraction for some sets and not for others, so none may get there."""
    for index in {int(tree.column[node]) for tree in ensemble.trees for node in tree.members}:
        column = ensemble.columns[index]
        feature = ensemble.features[column.feature]
        if feature.numeric or (column(every_category(feature)) % 1 > 0).any():
            raise InputError(
                f"BRANCH_MEMBER is supported only on category codes, and {feature.name!r} is used as a number"
            )


def untested(content: Any) -> str | None:
    for each in _parsed(content).opset_import:
        domain = each.domain or "ai.onnx"
        if domain in TESTED and (
            sentence := if_newer(f"the operator set {domain}", (each.version,), (TESTED[domain],))
        ):
            return sentence
    return None


def predictor(content: Any, options: Options, model: Model) -> Predictor:
    import onnxruntime

    graph = _understand(content)
    binary = len(model.classes) == 2

    def session(*outputs: str) -> Any:
        del graph.proto.graph.output[:]
        graph.proto.graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs)
        settings = onnxruntime.SessionOptions()
        settings.log_severity_level = 4
        return onnxruntime.InferenceSession(
            graph.proto.SerializeToString(), settings, ["CPUExecutionProvider"], enable_fallback=False
        )

    for each in graph.proto.graph.input:  # any number of rows
        if each.name in graph.inputs:
            each.type.tensor_type.shape.dim[0].dim_param = "rows"
    del graph.proto.graph.value_info[:]
    linked = session(graph.prediction, *graph.node.output[:-1])
    for attribute in [a for a in graph.node.attribute if a.name == "post_transform"]:
        graph.node.attribute.remove(attribute)
    raw = session(graph.node.output[-1])

    def predict(rows: Array) -> Answer:
        given, feed = iter(rows.T), {}
        for name, tensor in graph.inputs.items():
            values = np.column_stack([item.input.decode(next(given)) for item in tensor.items.flat])
            feed[name] = values.astype(tensor.dtype).reshape(len(rows), *tensor.items.shape[1:])
        (scores,), (predictions, *labels) = raw.run(None, feed), linked.run(None, feed)
        scores, predictions = (a.reshape(len(rows), -1)[:, int(binary) :] for a in (scores, predictions))
        return Answer(float64(scores) * graph.scale + graph.shift, predictions, labels[0] if labels else None)

    return predict
