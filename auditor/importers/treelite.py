"""treelite checkpoints of version 4, as its own predictor computes them.

The bytes are read here, because treelite's reader believes every length that a file states.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from auditor.errors import InputError, at
from auditor.importers import notes
from auditor.importers.accessors import tree_from_fields
from auditor.importers.columns import IN, Array, Column, float32, lookup
from auditor.importers.ensemble import (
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
from auditor.importers.releases import if_newer
from auditor.importers.source import Options
from auditor.importers.trees import Tree, check_shape
from auditor.model.feature import Feature
from auditor.model.link import Link
from auditor.model.model import Model

OPTIONS = ("categories",)
TESTED = (4, 8)
# Fields in the order of the file. A star marks an array, which its length precedes; f is the model's float type.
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
_BINARY, _MULTICLASS = 0, 2
_TASK_TYPES = "0 1 2 3 4"  # those two, and regression, ranking and isolation


class _Checkpoint:
    def __init__(self, content: Any) -> None:
        self.data, self.position = content if isinstance(content, bytes) else content.serialize_bytes(), 0
        self.release = tuple(self.take("i4", 3).tolist())
        types = self.take("u1", 2).tolist()
        if self.release[0] != 4 or types not in ([2, 2], [3, 3]):
            raise InputError("only checkpoints of treelite 4 are read; load it there and serialize it again")
        self.precision = "float32" if types[0] == 2 else "float64"
        self.heading = self.fields(_HEADING)
        self.postprocessor = self.heading["postprocessor"].tobytes().decode()

    def take(self, kind: str, count: int) -> Array:
        end = self.position + count * int(kind[1])
        if end > len(self.data):
            raise InputError("the checkpoint is cut off or damaged")
        values, self.position = np.frombuffer(self.data, f"<{kind}", count, self.position), end
        return values

    def fields(self, layout: str) -> dict[str, Any]:
        found = {}
        for name, _, kind in (field.partition(":") for field in layout.split()):
            kind = f"*f{np.dtype(self.precision).itemsize}" if kind == "*f" else kind
            found[name] = (
                self.take(kind[1:], self.take("u8", 1).item()) if kind[0] == "*" else self.take(kind, 1).item()
            )
        if found["optional"] or found.get("optional_per_node"):
            raise InputError(f"the checkpoint has optional fields, whose effect on predictions is unknown; {REMEDY}")
        return found


def read(content: Any, options: Options) -> Ensemble:
    checkpoint = _Checkpoint(content)
    head, name = checkpoint.heading, checkpoint.postprocessor
    if name not in _LINKS:
        raise InputError(f"the postprocessor {name!r:.60} is not supported")
    refuse_unknown([head["task_type"]], _TASK_TYPES, "the checkpoint", "task_type")
    classes, targets = int(head["num_class"].max()), head["num_target"]
    outputs = counted(classes * targets, "outputs", MOST_OUTPUTS)
    if min(classes, targets) != 1 or head["num_class"].tolist() != [classes] * targets:
        raise InputError("several targets with several classes each are not supported")
    if len(head["base_scores"]) != outputs or not head["num_tree"] == len(head["target_id"]) == len(head["class_id"]):
        raise InputError("the checkpoint is damaged: its heading contradicts itself")
    trees = []
    for index, place in enumerate(zip(head["target_id"].tolist(), head["class_id"].tolist())):
        with at(f"tree {index}"):
            if not (-1 <= place[0] < targets and -1 <= place[1] < classes):
                raise InputError("it adds to an output that does not exist")
            shape = [size if at_ < 0 else 1 for size, at_ in zip((targets, classes), place)]
            if shape != head["leaf_vector_shape"].tolist():
                raise InputError("its leaves do not have the shape that the heading states")
            own = np.arange(outputs).reshape(targets, classes)[tuple(slice(None) if p < 0 else p for p in place)]
            trees.append(_tree(checkpoint.fields(_TREE), np.ravel(own).tolist(), min(place) < 0))
    if checkpoint.position != len(checkpoint.data):
        raise InputError("the checkpoint is damaged: bytes follow its last tree")
    if head["average_tree_output"]:
        counts = np.bincount([output for tree in trees for output in tree.outputs], minlength=outputs)
        for tree in trees:
            tree.value = tree.value / counts[list(tree.outputs)]
    link = Link(_LINKS[name], head["sigmoid_alpha"] if _LINKS[name] == "sigmoid" else 1.0)
    ensemble = Ensemble([], [], trees, head["base_scores"], link, precision=checkpoint.precision, extra_operations=3)
    if head["task_type"] == _MULTICLASS and classes > 1:
        ensemble.classes = range(classes)
    elif (head["task_type"] == _BINARY or name == "hinge") and outputs == 1:
        ensemble.classes, ensemble.cutoff = (
            (0, 1),
            0.5 if link.name == "sigmoid" or head["average_tree_output"] else 0.0,
        )
    _set_inputs(ensemble, feature_names(None, head["num_feature"]), options)
    ensemble.notes.append(
        f"treelite is taken to receive dense {checkpoint.precision} rows. A checkpoint can differ from the model "
        "that it came from: proofs cover the checkpoint alone."
    )
    return ensemble


def _tree(fields: dict[str, Any], outputs: list[int], vectors: bool) -> Tree:
    per_node = "node_type cleft cright split_index default_left leaf_value threshold cmp category_list_right_child"
    ranges = [f"{name}_{end}" for name in ("leaf_vector", "category_list") for end in ("begin", "end")]
    if any(len(fields[name]) != fields["num_nodes"] for name in per_node.split() + ranges):
        raise InputError("its arrays differ in length")
    check_shape(fields["cleft"], fields["cright"])
    kind, leaf = fields["node_type"], fields["cleft"] < 0
    if not np.isin(kind[~leaf], (1, 2)).all() or not np.isin(fields["cmp"][kind == 1], range(1, 6)).all():
        raise InputError("a split has a type that does not exist")
    for name in ("leaf_vector", "category_list"):
        begin, end = fields[f"{name}_begin"], fields[f"{name}_end"]
        if (begin > end).any() or end.max() > len(fields[name]) or (end - begin).sum() > len(fields[name]):
            raise InputError(f"a node points outside {name}")
    begin, end = (fields[name].astype(np.int64) * leaf for name in ranges[:2])
    if ((end - begin)[leaf] != len(outputs) * vectors).any() or (fields["category_list"] >= 2**24).any():
        raise InputError("a leaf has the wrong number of values, or a category's code is too large")
    tree = tree_from_fields(fields.__getitem__)
    tree.outputs = outputs
    if vectors:
        tree.value = fields["leaf_vector"][begin[:, None] + np.arange(len(outputs))].astype(np.float64)
    return tree


def _set_inputs(ensemble: Ensemble, names: list[str], options: Options) -> None:
    codes: dict[int, set[int]] = {}
    ordered = {i for tree in ensemble.trees for i in tree.column[(tree.left >= 0) & (tree.mode != IN)].tolist()}
    for tree in ensemble.trees:
        for node, members in tree.members.items():
            codes.setdefault(int(tree.column[node]), set()).update(members.astype(int).tolist())
    given = given_labels(options, names)
    for i, name in enumerate(names):
        if i in given and max(codes.get(i) or [0]) < len(given[i]):
            feature = Feature(name, "categorical", categories=tuple(given[i]), other=False)
            column = Column(i, (lookup(range(len(given[i])), np.nan),))
        elif i in given or (i in codes and i in ordered):
            raise InputError(
                f"{name!r} has too few labels in `categories`, or is split both as a number and as a category"
            )
        elif i in codes:
            feature, column = coded(i, name, codes[i])
        else:
            feature = Feature(name, precision=ensemble.precision)
            column = Column(i, (float32,) if ensemble.precision == "float32" else ())
        ensemble.features.append(feature)
        ensemble.columns.append(column)
    ensemble.notes += notes.unlisted_codes([feature.name for feature in ensemble.features if feature.other])


def untested(content: Any) -> str | None:
    return if_newer("treelite", _Checkpoint(content).release, TESTED)


def predictor(content: Any, options: Options, model: Model) -> Predictor:
    import treelite

    checkpoint = _Checkpoint(content)
    library = treelite.Model.deserialize_bytes(checkpoint.data)

    def predict(rows: Array) -> Answer:
        columns = [v if f.name in options.categories else decoded(f, v) for f, v in zip(model.features, rows.T)]
        data = np.column_stack(columns).astype(checkpoint.precision)
        raw, linked = (treelite.gtil.predict(library, data, pred_margin=margin) for margin in (True, False))
        return Answer(raw, None, linked.ravel()) if checkpoint.postprocessor == "hinge" else Answer(raw, linked)

    return predict
