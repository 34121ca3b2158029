"""treelite checkpoints of version 4, as its own predictor computes them.

The bytes are read here, because treelite's reader believes every length that a file states.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from auditor.errors import InputError, at
from auditor.importers import notes
from auditor.importers.accessors import CATEGORICAL, COMPARISONS, NUMERIC, tree_from_fields
from auditor.importers.columns import IN, Array, Column, float32, lookup
from auditor.importers.ensemble import (
    LARGEST_EXACT,
    MOST_OUTPUTS,
    Answer,
    Ensemble,
    Predictor,
    coded,
    counted,
    decoded,
    feature_names,
    given_labels,
)
from auditor.importers.fields import REMEDY, refuse_unknown
from auditor.importers.options import Options
from auditor.importers.releases import if_newer
from auditor.importers.trees import Tree, add_listed_codes, check_shape
from auditor.model.feature import Feature
from auditor.model.link import Link
from auditor.model.model import Model

OPTIONS = ("categories",)
TESTED = (4, 8)
# Fields in the order of the file, as name:type, with numpy's codes for the types. A star marks an array, which its
# length precedes; a bare f is the model's float type.
_HEADING = (
    "num_tree:u8 num_feature:i4 task_type:u1 average_tree_output:u1 num_target:i4 num_class:*i4 leaf_vector_shape:*i4 "
    "target_id:*i4 class_id:*i4 postprocessor:*u1 sigmoid_alpha:f4 ratio_c:f4 base_scores:*f8 "
    "attributes:*u1 optional:i4"
)
_TREE = (
    "num_nodes:i4 has_categorical_split:u1 node_type:*i1 cleft:*i4 cright:*i4 split_index:*i4 default_left:*u1 "
    "leaf_value:*f threshold:*f cmp:*i1 category_list_right_child:*u1 leaf_vector:*f leaf_vector_begin:*u8 "
    "leaf_vector_end:*u8 category_list:*u4 category_list_begin:*u8 category_list_end:*u8 data_count:*u8 "
    "data_count_present:*u1 sum_hess:*f8 sum_hess_present:*u1 gain:*f8 gain_present:*u1 "
    "optional:i4 optional_per_node:i4"
)
_LINKS = {
    "identity": "identity",
    "identity_multiclass": "identity",
    "hinge": "identity",
    "sigmoid": "sigmoid",
    "multiclass_ova": "sigmoid",
    "exponential": "exp",
    "logarithm_one_plus_exp": "softplus",
    "signed_square": "signed_square",
    "softmax": "softmax",
}
_PER_NODE = (
    "node_type cleft cright split_index default_left leaf_value threshold cmp category_list_right_child "
    "leaf_vector_begin leaf_vector_end category_list_begin category_list_end"
)
_PRECISIONS = {2: "float32", 3: "float64"}  # by treelite's number for the type
_ALL = -1  # a tree's target_id or class_id, when its leaves hold a value for each
_BINARY, _MULTICLASS = 0, 2
_TASK_TYPES = "0 1 2 3 4"  # those two, and regression, ranking and isolation


class _Checkpoint:
    """Reads a checkpoint from its start: the heading at once, and then a tree with each `fields(_TREE)`."""

    def __init__(self, content: Any) -> None:
        self.data = content if isinstance(content, bytes) else content.serialize_bytes()
        self.position = 0
        self.release = tuple(self.take("i4", 3).tolist())
        threshold_type, leaf_type = self.take("u1", 2).tolist()
        if self.release[0] != 4 or threshold_type != leaf_type or leaf_type not in _PRECISIONS:
            raise InputError("only checkpoints of treelite 4 are read; load it there and serialize it again")
        self.precision = _PRECISIONS[leaf_type]
        self.heading = self.fields(_HEADING)
        self.postprocessor = self.heading["postprocessor"].tobytes().decode()

    def take(self, code: str, count: int) -> Array:
        dtype = np.dtype(f"<{code}")
        end = self.position + count * dtype.itemsize
        if end > len(self.data):
            raise InputError("the checkpoint is cut off or damaged")
        values = np.frombuffer(self.data, dtype, count, self.position)
        self.position = end
        return values

    def fields(self, layout: str) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for field in layout.split():
            name, code = field.split(":")
            if code == "*f":
                code = "*f4" if self.precision == "float32" else "*f8"
            if code.startswith("*"):
                length = self.take("u8", 1).item()
                found[name] = self.take(code[1:], length)
            else:
                found[name] = self.take(code, 1).item()
        if found["optional"] or found.get("optional_per_node"):
            raise InputError(f"the checkpoint has optional fields, whose effect on predictions is unknown; {REMEDY}")
        return found


def read(content: Any, options: Options) -> Ensemble:
    checkpoint = _Checkpoint(content)
    heading = checkpoint.heading
    if checkpoint.postprocessor not in _LINKS:
        raise InputError(f"the postprocessor {checkpoint.postprocessor!r:.60} is not supported")
    refuse_unknown([heading["task_type"]], _TASK_TYPES, "the checkpoint", "task_type")
    outputs = _output_numbers(heading)
    trees = _read_trees(checkpoint, outputs)
    if heading["average_tree_output"]:
        counts = np.bincount([output for tree in trees for output in tree.outputs], minlength=outputs.size)
        for tree in trees:
            tree.value = tree.value / counts[list(tree.outputs)]
    ensemble = Ensemble(trees, heading["base_scores"], precision=checkpoint.precision, extra_operations=3)
    _set_link_and_classes(ensemble, checkpoint, classes=outputs.shape[1])
    _add_inputs(ensemble, feature_names(None, heading["num_feature"]), options)
    ensemble.notes.append(
        f"treelite is taken to receive dense {checkpoint.precision} rows. A checkpoint can differ from the model "
        "that it came from: proofs cover the checkpoint alone."
    )
    return ensemble


def _output_numbers(heading: dict[str, Any]) -> Array:
    """The number of each output, as targets × classes."""
    classes = int(heading["num_class"].max())
    targets = heading["num_target"]
    outputs = counted(classes * targets, "outputs", MOST_OUTPUTS)
    if min(classes, targets) != 1 or heading["num_class"].tolist() != [classes] * targets:
        raise InputError("several targets with several classes each are not supported")
    every_tree_is_placed = heading["num_tree"] == len(heading["target_id"]) == len(heading["class_id"])
    if len(heading["base_scores"]) != outputs or not every_tree_is_placed:
        raise InputError("the checkpoint is damaged: its heading contradicts itself")
    return np.arange(outputs).reshape(targets, classes)


def _read_trees(checkpoint: _Checkpoint, outputs: Array) -> list[Tree]:
    heading = checkpoint.heading
    targets, classes = outputs.shape
    trees = []
    for index, (target_id, class_id) in enumerate(zip(heading["target_id"].tolist(), heading["class_id"].tolist())):
        with at(f"tree {index}"):
            if not (_ALL <= target_id < targets and _ALL <= class_id < classes):
                raise InputError("it adds to an output that does not exist")
            own = outputs[_span(target_id), _span(class_id)]
            if list(own.shape) != heading["leaf_vector_shape"].tolist():
                raise InputError("its leaves do not have the shape that the heading states")
            has_vectors = _ALL in (target_id, class_id)
            trees.append(_tree(checkpoint.fields(_TREE), own.ravel().tolist(), has_vectors))
    if checkpoint.position != len(checkpoint.data):
        raise InputError("the checkpoint is damaged: bytes follow its last tree")
    return trees


def _span(place: int) -> slice:
    return slice(None) if place == _ALL else slice(place, place + 1)


def _tree(fields: dict[str, Any], outputs: list[int], has_vectors: bool) -> Tree:
    _check_nodes(fields)
    is_leaf = fields["cleft"] < 0
    begin = np.where(is_leaf, fields["leaf_vector_begin"].astype(np.int64), 0)
    end = fields["leaf_vector_end"].astype(np.int64)
    width = len(outputs) if has_vectors else 0
    if ((end - begin)[is_leaf] != width).any() or (fields["category_list"] >= LARGEST_EXACT["float32"]).any():
        raise InputError("a leaf has the wrong number of values, or a category's code is too large")
    tree = tree_from_fields(fields.__getitem__)
    tree.outputs = outputs
    if has_vectors:
        tree.value = fields["leaf_vector"][begin[:, None] + np.arange(width)].astype(np.float64)
    return tree


def _check_nodes(fields: dict[str, Any]) -> None:
    if any(len(fields[name]) != fields["num_nodes"] for name in _PER_NODE.split()):
        raise InputError("its arrays differ in length")
    check_shape(fields["cleft"], fields["cright"])
    split_types = fields["node_type"][fields["cleft"] >= 0]
    comparisons = fields["cmp"][fields["node_type"] == NUMERIC]
    if not np.isin(split_types, (NUMERIC, CATEGORICAL)).all() or not np.isin(comparisons, COMPARISONS).all():
        raise InputError("a split has a type that does not exist")
    for name in ("leaf_vector", "category_list"):
        begin, end = fields[f"{name}_begin"], fields[f"{name}_end"]
        if (begin > end).any() or end.max() > len(fields[name]) or (end - begin).sum() > len(fields[name]):
            raise InputError(f"a node points outside {name}")


def _set_link_and_classes(ensemble: Ensemble, checkpoint: _Checkpoint, classes: int) -> None:
    heading = checkpoint.heading
    link = _LINKS[checkpoint.postprocessor]
    ensemble.link = Link(link, heading["sigmoid_alpha"] if link == "sigmoid" else 1.0)
    binary = heading["task_type"] == _BINARY or checkpoint.postprocessor == "hinge"
    if heading["task_type"] == _MULTICLASS and classes > 1:
        ensemble.classes = range(classes)
    elif binary and len(ensemble.base) == 1:
        predicts_probability = link == "sigmoid" or heading["average_tree_output"]
        ensemble.classes = (0, 1)
        ensemble.cutoff = 0.5 if predicts_probability else 0.0


def _add_inputs(ensemble: Ensemble, names: list[str], options: Options) -> None:
    codes: dict[int, set[int]] = {}
    add_listed_codes(codes, ensemble.trees)
    split_as_number: set[int] = set()
    for tree in ensemble.trees:
        split_as_number.update(tree.column[(tree.left >= 0) & (tree.mode != IN)].tolist())
    given = given_labels(options, names)
    for i, name in enumerate(names):
        if i in given and max(codes.get(i, ()), default=0) < len(given[i]):
            feature = Feature(name, "categorical", categories=tuple(given[i]), other=False)
            column = Column(i, (lookup(range(len(given[i])), np.nan),))
        elif i in given or (i in codes and i in split_as_number):
            raise InputError(
                f"{name!r} has too few labels in `categories`, or is split both as a number and as a category"
            )
        elif i in codes:
            feature, column = coded(i, name, codes[i])
        else:
            feature = Feature(name, precision=ensemble.precision)
            column = Column(i, (float32,) if ensemble.precision == "float32" else ())
        ensemble.add_input(feature, column)
    ensemble.notes += notes.unlisted_codes([feature.name for feature in ensemble.features if feature.other])


def untested(content: Any) -> str | None:
    return if_newer("treelite", _Checkpoint(content).release, TESTED)


def predictor(content: Any, options: Options, model: Model) -> Predictor:
    import treelite

    checkpoint = _Checkpoint(content)
    library = treelite.Model.deserialize_bytes(checkpoint.data)

    def codes(feature: Feature, values: Array) -> Array:
        if feature.name in options.categories:  # a label's index is its code
            return values
        return decoded(feature, values)

    def predict(rows: Array) -> Answer:
        columns = [codes(feature, values) for feature, values in zip(model.features, rows.T)]
        data = np.column_stack(columns).astype(checkpoint.precision)
        raw = treelite.gtil.predict(library, data, pred_margin=True)
        linked = treelite.gtil.predict(library, data, pred_margin=False)
        if checkpoint.postprocessor == "hinge":  # which gives classes
            return Answer(raw, None, linked.ravel())
        return Answer(raw, linked)

    return predict
