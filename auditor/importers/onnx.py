"""ONNX: one tree operator, the preprocessing before it and the link after it, as onnxruntime computes them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from auditor.errors import InputError
from auditor.importers import notes
from auditor.importers.columns import EQ, IN, Array, every_category, float32, float64
from auditor.importers.ensemble import LARGEST_EXACT, MOST_OUTPUTS, Answer, Ensemble, Predictor, counted
from auditor.importers.onnx_fields import check_model
from auditor.importers.onnx_graph import Tensor, attributes, evaluate, graph_inputs
from auditor.importers.onnx_outputs import Folded, fold
from auditor.importers.onnx_trees import floats, listed_trees, numbered_trees
from auditor.importers.options import Options
from auditor.importers.preprocessing import Input, Stage, Traced, resolve
from auditor.importers.releases import if_newer
from auditor.importers.trees import Tree
from auditor.model.link import Link
from auditor.model.model import Model

OPTIONS = ()
TESTED = {"ai.onnx": 28, "ai.onnx.ml": 5}  # operator sets
_TREES = ("TreeEnsembleRegressor", "TreeEnsembleClassifier", "TreeEnsemble")
_TRANSFORMS = ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT")
_AGGREGATES = ("AVERAGE", "SUM", "MIN", "MAX")
_LINKS = {"NONE": "identity", "LOGISTIC": "sigmoid", "SOFTMAX": "softmax"}
_DEFAULT_DOMAIN = "ai.onnx"  # which a file may leave empty
_UNSEEN_CODE = 2 * LARGEST_EXACT["float32"]  # beyond every code
_FATAL_ONLY = 4  # a level of onnxruntime's log


@dataclass(frozen=True)
class _Graph:
    """A graph that has been understood."""

    proto: onnx.ModelProto
    node: onnx.NodeProto  # the tree operator
    inputs: dict[str, Tensor]
    ensemble: Ensemble
    folded: Folded


def read(content: Any, options: Options) -> Ensemble:
    return _understand(content).ensemble


def _parsed(content: Any) -> onnx.ModelProto:
    try:
        return onnx.load_model_from_string(content if isinstance(content, bytes) else content.SerializeToString())
    except Exception:  # protobuf's DecodeError, whose module is not ours to import
        raise InputError("the ONNX file is cut off or damaged") from None


def _understand(content: Any) -> _Graph:
    proto = _parsed(content)
    node = _tree_operator(proto)
    before, after = _nodes_around(proto.graph, node)
    inputs = graph_inputs(proto.graph)
    row = evaluate(proto.graph, before, inputs)[node.input[0]]
    is_row_of_numbers = row.items.shape[:-1] == (1,) and row.dtype is not np.object_
    if not is_row_of_numbers or not all(isinstance(item, Traced) for item in row.items[0]):
        raise InputError("the trees must be given one row of numbers, computed from the inputs")
    ensemble = _ensemble(node.op_type, attributes(node), row.dtype)
    folded = fold(proto.graph, node, after, ensemble)

    cast = float64 if row.dtype is np.float64 else float32
    columns = [item.keep(cast) for item in row.items[0]]
    codes = _category_codes(columns, ensemble.trees)
    columns = [_encoded(column, codes[column.input]) if column.input in codes else column for column in columns]
    sources = [item.input for tensor in inputs.values() for item in tensor.items.flat]
    ensemble.features, ensemble.columns = resolve(sources, columns)
    if node.op_type == "TreeEnsemble":
        _check_members(ensemble)

    ensemble.notes.append("An export often differs from the model that it came from: proofs cover the ONNX file alone.")
    coded_names = dict.fromkeys(column.input.name for column in columns if column.input in codes)
    ensemble.notes += notes.unlisted_codes(list(coded_names))
    ensemble.notes += _input_notes(inputs, sources)
    return _Graph(proto, node, inputs, ensemble, folded)


def _tree_operator(proto: onnx.ModelProto) -> onnx.NodeProto:
    """The one tree operator of a file that passes the checks on its fields."""
    found: list[onnx.NodeProto] = [
        node for node in proto.graph.node if node.op_type in _TREES and node.domain == "ai.onnx.ml"
    ]
    if len(found) != 1 or proto.functions:
        raise InputError(f"the graph has {len(found)} tree operators; it must have exactly one, and no local functions")
    check_model(proto)
    imported = {each.domain or _DEFAULT_DOMAIN for each in proto.opset_import}
    used = {node.domain or _DEFAULT_DOMAIN for node in proto.graph.node}
    if absent := used - imported:
        raise InputError(f"the ONNX file is cut off, or does not import the operator set {min(absent)!r}")
    return found[0]


def _nodes_around(graph: onnx.GraphProto, trees: onnx.NodeProto) -> tuple[list[onnx.NodeProto], list[onnx.NodeProto]]:
    """The nodes that the trees' input depends on, and all others but constants, each in the graph's order."""
    needed = set(trees.input)
    before = []
    after = []
    for node in reversed(graph.node):
        if needed & set(node.output):
            needed.update(node.input)
            before.append(node)
        elif node is not trees and node.op_type != "Constant":
            after.append(node)
    return before[::-1], after[::-1]


def _input_notes(inputs: dict[str, Tensor], sources: list[Input]) -> list[str]:
    found = []
    if any(tensor.dtype in (np.int32, np.int64) for tensor in inputs.values()):
        found.append("A fraction given to an integer input is taken to be cut to a whole number.")
    if blank := [f"{each.name} ({each.absent()!r})" for each in sources if isinstance(each.absent(), str)]:
        found.append(f"Missing text is taken to be spelled as the graph knows it: {', '.join(blank)}.")
    if marked := [each.name for each in sources if not each.takes_nan]:
        found.append(f"An Imputer expects a number for missing, so NaN is not covered in: {', '.join(marked)}.")
    return found


def _ensemble(operator: str, given: dict[str, Any], dtype: Any) -> Ensemble:
    """The tree operator alone, from its attributes and the type of its input."""
    transform = _by_name(given.get("post_transform", "NONE"), _TRANSFORMS)
    aggregate = _by_name(given.get("aggregate_function", "SUM"), _AGGREGATES)
    if transform not in _LINKS:
        raise InputError(f"{transform} is not supported: a score must be a sum")
    if aggregate not in ("SUM", "AVERAGE"):
        raise InputError(f"{aggregate} is not supported: a score must be a sum")
    classes = given.get("classlabels_strings") or given.get("classlabels_int64s") or []
    classifier = operator == "TreeEnsembleClassifier"
    outputs = counted(len(classes) if classifier else given["n_targets"], "outputs", MOST_OUTPUTS)
    if operator == "TreeEnsemble":
        trees = numbered_trees(given)
        precision = "float64" if dtype is np.float64 else "float32"
    else:
        trees = listed_trees(given, "class" if classifier else "target", outputs)
        precision = "float32"

    stated_base = floats(given, "base_values")
    base = stated_base if len(stated_base) else np.zeros(outputs)
    link = Link(_LINKS[transform])
    ensemble = Ensemble(trees, base, link=link, classes=classes, precision=precision, extra_operations=1)
    if aggregate == "AVERAGE":
        ensemble.extra_operations += 2
        for tree in trees:
            tree.value = tree.value / len(trees)

    if classifier and outputs <= 2:
        _make_binary(ensemble, stated_base)
    elif len(base) != outputs:
        raise InputError(f"base_values must be absent, or hold one number for each of the {outputs} output(s)")
    elif outputs == 1 and transform != "NONE":
        ensemble.link = Link()
        ensemble.notes.append(
            f"onnxruntime ignores {transform} on a regressor with one target, and so does this model."
        )
    elif classifier and not len(stated_base) and any(map(_may_skip_a_class, trees)) and _has_negative_weight(trees):
        raise InputError(
            "some leaves weight no class, which onnxruntime then leaves out of its decision; add base_values"
        )
    return ensemble


def _by_name(setting: Any, names: tuple[str, ...]) -> Any:
    """TreeEnsemble gives a setting as a number, and the other operators by its name."""
    return names[setting] if isinstance(setting, int) else setting


def _may_skip_a_class(tree: Tree) -> bool:
    """Whether a leaf may have no weight for one of the tree's classes, which shows here as a zero."""
    return len(tree.outputs) != 1 and not tree.value[tree.left < 0].all()


def _has_negative_weight(trees: list[Tree]) -> bool:
    return any((tree.value < 0).any() for tree in trees)


def _make_binary(ensemble: Ensemble, stated_base: Array) -> None:
    """Give a binary classifier one output: the weights, whichever class they name, are the second class's score.

    onnxruntime picks that class above a score of 0, or of 0.5 if no weight is negative.
    """
    weighted = {output for tree in ensemble.trees for output in tree.outputs}
    only_class_0 = weighted == {0} and len(stated_base) <= 1
    only_class_1 = weighted == {1} and len(stated_base) == 0
    if len(ensemble.classes) != 2 or not (only_class_0 or only_class_1) or ensemble.link.name == "softmax":
        raise InputError(
            "a binary classifier must weight only class 0 (with at most one base value) or only class 1 (with none), "
            "without SOFTMAX; otherwise onnxruntime's labels and scores contradict each other"
        )
    for tree in ensemble.trees:
        tree.outputs = [0] * len(tree.outputs)
    ensemble.base = stated_base if len(stated_base) else [0.0]
    if _has_negative_weight(ensemble.trees):
        ensemble.cutoff = ensemble.link.of(0.0)
        return
    ensemble.cutoff = ensemble.link.of(0.5)
    if ensemble.link.name == "sigmoid":
        ensemble.notes.append(
            "No weight is negative, so onnxruntime picks the second class above a score of 0.5, not 0."
        )


def _category_codes(columns: list[Traced], trees: list[Tree]) -> dict[Input, set[float]]:
    """The inputs that hold category codes, with those codes: the trees only test them for equality with integers."""
    numeric = {column.input for column in columns if column.stage is not Stage.RAW or column.input.missing_range}
    tested: dict[Input, set[float]] = {}
    for tree in trees:
        splits = np.flatnonzero((tree.left >= 0) & (tree.column >= 0) & (tree.column < len(columns)))
        by_order = tree.mode[splits] < EQ
        numeric.update(columns[i].input for i in np.unique(tree.column[splits[by_order]]).tolist())
        for node in splits[~by_order].tolist():
            values = tree.members[node].tolist() if tree.mode[node] == IN else [float(tree.threshold[node])]
            tested.setdefault(columns[tree.column[node]].input, set()).update(values)
    return {each: values for each, values in tested.items() if each not in numeric and _are_codes(values)}


def _are_codes(values: set[float]) -> bool:
    return bool(values) and all(abs(value) < LARGEST_EXACT["float32"] and value.is_integer() for value in values)


def _encoded(column: Traced, codes: set[float]) -> Traced:
    """The column as a category whose labels are these codes."""
    return column.encode({int(code): code for code in sorted(codes)}, _UNSEEN_CODE, np.nan)


def _check_members(ensemble: Ensemble) -> None:
    """Refuse a BRANCH_MEMBER that a fraction can reach: onnxruntime cuts it off for some sets and not for others."""
    for index in {int(tree.column[node]) for tree in ensemble.trees for node in tree.members}:
        column = ensemble.columns[index]
        feature = ensemble.features[column.feature]
        if feature.numeric or (column(every_category(feature)) % 1 > 0).any():
            raise InputError(
                f"BRANCH_MEMBER is supported only on category codes, and {feature.name!r} is used as a number"
            )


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
    graph = _understand(content)
    *label_outputs, score_output = graph.node.output
    _allow_any_rows(graph)
    linked = _session(graph.proto, [graph.folded.prediction, *label_outputs])
    for attribute in [each for each in graph.node.attribute if each.name == "post_transform"]:
        graph.node.attribute.remove(attribute)
    raw = _session(graph.proto, [score_output])
    # A binary classifier gives a column for each class, of which the model has the second.
    own_outputs = slice(1, None) if len(model.classes) == 2 else slice(None)

    def predict(rows: Array) -> Answer:
        feed = _feed(graph.inputs, rows)
        (scores,) = raw.run(None, feed)
        predictions, *labels = linked.run(None, feed)
        scores = float64(scores.reshape(len(rows), -1)[:, own_outputs]) * graph.folded.scale + graph.folded.shift
        predictions = predictions.reshape(len(rows), -1)[:, own_outputs]
        return Answer(scores, predictions, labels[0] if labels else None)

    return predict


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


def _feed(inputs: dict[str, Tensor], rows: Array) -> dict[str, Array]:
    """Encoded rows as the graph's inputs, whose items are the model's features in order."""
    features = iter(rows.T)
    feed = {}
    for name, tensor in inputs.items():
        values = np.column_stack([item.input.decode(next(features)) for item in tensor.items.flat])
        feed[name] = values.astype(tensor.dtype).reshape(len(rows), *tensor.items.shape[1:])
    return feed
