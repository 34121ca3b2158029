"""ONNX: tree operators, the preprocessing before them and the functions after them, as onnxruntime computes them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from auditor.errors import InputError
from auditor.importers import notes, onnx_outputs
from auditor.importers.afterwards import Rescaling
from auditor.importers.columns import Array, Step, float32, float64
from auditor.importers.ensemble import Answer, Ensemble, Predictor
from auditor.importers.onnx_codes import check_members, give_labels, with_codes
from auditor.importers.onnx_fields import check_model
from auditor.importers.onnx_graph import Tensor, evaluate, graph_inputs, is_constant
from auditor.importers.onnx_operator import Operator
from auditor.importers.onnx_prediction import Outputs, ensemble_of, outputs_of, scores_of
from auditor.importers.onnx_values import AUDIT_THE_SOURCE, Number
from auditor.importers.options import Options
from auditor.importers.preprocessing import Input, Traced, resolve
from auditor.importers.releases import if_newer
from auditor.importers.trees import any_outside
from auditor.model.model import Model

OPTIONS = ("categories",)
TESTED = {"ai.onnx": 28, "ai.onnx.ml": 5}  # operator sets
_TREES = ("TreeEnsembleRegressor", "TreeEnsembleClassifier", "TreeEnsemble")
_DEFAULT_DOMAIN = "ai.onnx"  # which a file may leave empty
_FATAL_ONLY = 4  # a level of onnxruntime's log


@dataclass(frozen=True)
class _Graph:
    """A graph that has been understood."""

    proto: onnx.ModelProto
    inputs: dict[str, Tensor]
    to_codes: dict[int, Step]  # for each feature that the user gave labels, the step back to what the graph takes
    operators: list[Operator]
    outputs: Outputs
    ensemble: Ensemble
    rescaling: Rescaling


def read(content: Any, options: Options) -> Ensemble:
    return _understand(content, options).ensemble


def _parsed(content: Any) -> onnx.ModelProto:
    try:
        return onnx.load_model_from_string(content if isinstance(content, bytes) else content.SerializeToString())
    except MemoryError:
        raise
    except Exception:  # protobuf's DecodeError, whose module is not ours to import
        raise InputError("the ONNX file is cut off or damaged") from None


def _understand(content: Any, options: Options) -> _Graph:
    proto = _parsed(content)
    _check_file(proto)
    before, tree_nodes, after = _nodes_around(proto.graph)
    inputs = graph_inputs(proto.graph)
    known = evaluate(proto.graph, before, inputs)
    rows = {node.input[0]: known[node.input[0]] for node in tree_nodes}
    operators = [Operator(node, place, rows[node.input[0]].dtype) for place, node in enumerate(tree_nodes)]
    columns, first_columns = _columns(rows, operators)

    tensors = {name: tensor for name, tensor in known.items() if all(map(is_constant, tensor.items.flat))}
    for operator in operators:
        tensors |= operator.results
    onnx_outputs.run(after, tensors)
    outputs = outputs_of(proto.graph, tensors)
    ensemble, rescaling = ensemble_of(outputs, operators, first_columns)

    columns, coded_names = with_codes(columns, ensemble.trees)
    sources = [item.input for tensor in inputs.values() for item in tensor.items.flat]
    ensemble.features, ensemble.columns = resolve(sources, columns)
    if any(node.op_type == "TreeEnsemble" for node in tree_nodes):
        check_members(ensemble)
    to_codes = give_labels(ensemble, options)

    ensemble.notes.append("An export often differs from the model that it came from: proofs cover the ONNX file alone.")
    ensemble.notes += notes.unlisted_codes([name for name in coded_names if name not in options.categories])
    ensemble.notes += _input_notes(inputs, sources)
    return _Graph(proto, inputs, to_codes, operators, outputs, ensemble, rescaling)


def _is_trees(node: onnx.NodeProto) -> bool:
    return node.op_type in _TREES and node.domain == "ai.onnx.ml"


def _check_file(proto: onnx.ModelProto) -> None:
    if proto.functions:
        raise InputError("the graph has local functions; expand them with onnx.inliner.inline_local_functions")
    if not any(map(_is_trees, proto.graph.node)):
        raise InputError(f"the graph has 0 tree operators; if it holds trees in another form, {AUDIT_THE_SOURCE}")
    check_model(proto)
    imported = {each.domain or _DEFAULT_DOMAIN for each in proto.opset_import}
    used = {node.domain or _DEFAULT_DOMAIN for node in proto.graph.node}
    if absent := used - imported:
        raise InputError(f"the ONNX file is cut off, or does not import the operator set {min(absent)!r}")


def _nodes_around(graph: onnx.GraphProto) -> tuple[list[onnx.NodeProto], list[onnx.NodeProto], list[onnx.NodeProto]]:
    """The nodes that feed trees or make constants, the tree operators, and all others; each in the graph's order."""
    needed: set[str] = set()
    for node in reversed(graph.node):
        feeds_trees = not needed.isdisjoint(node.output)
        if feeds_trees and _is_trees(node):
            raise InputError("some trees are given what other trees predict, which is no sum; export each on its own")
        if feeds_trees or _is_trees(node):
            needed.update(node.input)
    fixed = {"", *(tensor.name for tensor in graph.initializer)}
    before, trees, after = [], [], []
    for node in graph.node:
        if fixed.issuperset(node.input):
            fixed.update(node.output)
        if _is_trees(node):
            trees.append(node)
        elif needed.isdisjoint(node.output) and fixed.isdisjoint(node.output):
            after.append(node)
        else:
            before.append(node)
    return before, trees, after


def _columns(rows: dict[str, Tensor], operators: list[Operator]) -> tuple[list[Traced], list[int]]:
    """The columns of these rows, side by side; and the place at which those of each operator start."""
    columns: list[Traced] = []
    starts = {}
    for name, row in rows.items():
        is_row_of_numbers = row.items.shape[:-1] == (1,) and row.dtype is not np.object_
        if not is_row_of_numbers or not all(isinstance(item, Traced) for item in row.items[0]):
            raise InputError("the trees must be given one row of numbers, computed from the inputs")
        starts[name] = len(columns)
        columns += [item.keep(float64 if row.dtype is np.float64 else float32) for item in row.items[0]]
    for operator in operators:
        width = rows[operator.node.input[0]].items.size
        if any(any_outside(tree.column[tree.left >= 0], width) for tree in operator.trees):
            raise InputError(f"a split tests a column that does not exist; there are {width}")
    return columns, [starts[operator.node.input[0]] for operator in operators]


def _input_notes(inputs: dict[str, Tensor], sources: list[Input]) -> list[str]:
    found = []
    if any(tensor.dtype in (np.int32, np.int64) for tensor in inputs.values()):
        found.append("A fraction given to an integer input is taken to be cut to a whole number.")
    if blank := [f"{each.name} ({each.absent()!r})" for each in sources if isinstance(each.absent(), str)]:
        found.append(f"Missing text is taken to be spelled as the graph knows it: {', '.join(blank)}.")
    if marked := [each.name for each in sources if not each.takes_nan]:
        found.append(f"An Imputer expects a number for missing, so NaN is not covered in: {', '.join(marked)}.")
    return found


def untested(content: Any) -> str | None:
    for each in _parsed(content).opset_import:
        domain = each.domain or _DEFAULT_DOMAIN
        if domain in TESTED:
            sentence = if_newer(f"the operator set {domain}", (each.version,), (TESTED[domain],))
            if sentence:
                return sentence
    return None


def predictor(content: Any, options: Options, model: Model) -> Predictor:
    """onnxruntime runs the graph twice: as it is for the predictions, and without post_transform for the scores."""
    graph = _understand(content, options)
    outputs = graph.outputs
    label_names = [outputs.label_name] if outputs.label_name else []
    _allow_any_rows(graph)
    linked = _session(graph.proto, [*label_names, *outputs.prediction_names])
    for operator in graph.operators:
        for attribute in [each for each in operator.node.attribute if each.name == "post_transform"]:
            operator.node.attribute.remove(attribute)
    raw = _session(graph.proto, [operator.node.output[-1] for operator in graph.operators])
    scores = scores_of(outputs.values)

    def predict(rows: Array) -> Answer:
        feed = _feed(graph, rows)
        results = [float64(each.reshape(len(rows), -1)) for each in raw.run(None, feed)]
        given = [each.reshape(len(rows), -1) for each in linked.run(None, feed)]
        labels = given.pop(0)[:, -1] if label_names else None
        predictions = np.hstack(given)[:, -len(scores) :] if given else None
        return Answer(graph.rescaling(np.column_stack([_added(each, results) for each in scores])), predictions, labels)

    return predict


def _added(score: Number, results: list[Array]) -> Array:
    """A score, from what each tree operator gives."""
    weighted = [results[source.operator][:, source.column] * weight for source, weight in score.weights.items()]
    return np.asarray(np.sum(weighted, axis=0) + score.shift)


def _allow_any_rows(graph: _Graph) -> None:
    for each in graph.proto.graph.input:
        if each.name in graph.inputs:
            each.type.tensor_type.shape.dim[0].dim_param = "rows"
    del graph.proto.graph.value_info[:]  # the shapes of the tensors in between


def _session(proto: onnx.ModelProto, outputs: list[str]) -> Any:
    """A session that gives these tensors. They become the outputs of `proto`."""
    import onnxruntime

    del proto.graph.output[:]
    proto.graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs)
    settings = onnxruntime.SessionOptions()
    settings.log_severity_level = _FATAL_ONLY
    return onnxruntime.InferenceSession(
        proto.SerializeToString(), settings, ["CPUExecutionProvider"], enable_fallback=False
    )


def _feed(graph: _Graph, rows: Array) -> dict[str, Array]:
    """Encoded rows as the graph's inputs, whose items are the model's features in order."""
    features = (graph.to_codes[i](values) if i in graph.to_codes else values for i, values in enumerate(rows.T))
    feed = {}
    for name, tensor in graph.inputs.items():
        values = np.column_stack([item.input.decode(next(features)) for item in tensor.items.flat])
        feed[name] = values.astype(tensor.dtype).reshape(len(rows), *tensor.items.shape[1:])
    return feed
