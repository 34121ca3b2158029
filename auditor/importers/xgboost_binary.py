"""XGBoost's old binary format, which was its default up to 2.0, as the document that JSON would hold.

The file is the library's C structures, one after another. They are read here, because treelite's reader believes every
length that a file states, and drops the attributes, which hold the best iteration and a wrapper's settings.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from auditor.errors import InputError, at
from auditor.importers.columns import Array
from auditor.importers.fields import REMEDY

_MARK = b"binf"  # only some releases write it
# The learner's fixed fields, then the names of the objective and the booster, each after its length in eight bytes.
START = rb"binf|.{136}[\x01-\x40]\0{7}[\w:]{1,64}[\x01-\x40]\0{7}(gbtree|dart|gblinear)"
UNNUMBERED = (0, 0, 0)  # the version of a file from before 1.0


def _structure(fields: str, reserved: int = 0) -> np.dtype[Any]:
    """Fields as name:type, with numpy's codes for the types, and then some words that no release has used."""
    named = [field.split(":") for field in fields.split()]
    return np.dtype([*((name, f"<{code}") for name, code in named), ("reserved", "<i4", (reserved,))])


_LEARNER = _structure(
    "base_score:f4 num_feature:u4 num_class:i4 has_attributes:i4 has_metrics:i4 major:u4 minor:u4 num_target:u4 "
    "boost_from_average:i4",
    reserved=25,
)
_FOREST = _structure(
    "num_trees:i4 num_parallel_tree:i4 num_feature:i4 padding:i4 buffered_rows:i8 groups:i4 size_leaf_vector:i4",
    reserved=32,
)
_TREE = _structure("roots:i4 num_nodes:i4 num_deleted:i4 depth:i4 num_feature:i4 size_leaf_vector:i4", reserved=31)
_NODE = _structure("parent:u4 left:i4 right:i4 feature:u4 number:f4")
_STATISTICS = _structure("loss_change:f4 sum_hessian:f4 base_weight:f4 leaf_children:i4")
_FLAG_BIT = 31  # of `parent`, that the node is a left child; of `feature`, that missing values go left
_BELOW_FLAG = (1 << _FLAG_BIT) - 1
_PARALLEL_TREES_FROM = (1, 6)  # before it, that field counted a tree's roots


class _Reader:
    """Each method reads one thing at `position`, and moves past it."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.position = len(_MARK) if data.startswith(_MARK) else 0

    def damaged(self) -> InputError:
        return InputError(f"XGBoost's binary file is cut off or damaged at byte {self.position:,}")

    def array(self, dtype: Any, count: int) -> Array:
        size = count * np.dtype(dtype).itemsize
        if not 0 <= size <= len(self.data) - self.position:
            raise self.damaged()
        self.position += size
        return np.frombuffer(self.data, dtype, count, self.position - size)

    def fields(self, structure: np.dtype[Any]) -> dict[str, Any]:
        (found,) = self.array(structure, 1)
        if found["reserved"].any():
            raise InputError(f"a reserved field is in use, whose effect on predictions is unknown; {REMEDY}")
        return dict(zip(structure.names or (), found.item()))

    def count(self) -> int:
        return int(self.array("<u8", 1)[0])

    def text(self) -> str:
        return self.array("u1", self.count()).tobytes().decode(errors="replace")


def read_binary(data: bytes) -> dict[str, Any]:
    """The document. Only its lengths are checked here, and the rest as in any other."""
    reader = _Reader(data)
    heading = reader.fields(_LEARNER)
    objective = reader.text()
    booster: dict[str, Any] = {"name": reader.text()}
    release = heading["major"], heading["minor"]
    if booster["name"] not in ("gbtree", "dart"):
        raise InputError(f"the booster {booster['name']!r:.60} is not made of trees")
    if objective == "binary:logitraw" and release == (1, 3):
        raise InputError(
            "XGBoost 1.3.0 and 1.3.1 give binary:logitraw different scores, and this format does not say which saved "
            "it; load it with the release that you deploy, and use `save_model('model.json')`"
        )
    booster["model"] = _forest(reader, release)
    if booster["name"] == "dart":
        booster["weight_drop"] = reader.array("<f4", reader.count() if booster["model"]["trees"] else 0)
    attributes = {}
    if heading["has_attributes"]:
        attributes = {reader.text(): reader.text() for _ in range(reader.count())}
    if release == UNNUMBERED[:2]:
        _skip_training_settings(reader, objective, heading["has_metrics"])
    if reader.position < len(data):
        raise reader.damaged()
    sizes = {
        "base_score": repr(heading["base_score"]),
        "num_feature": heading["num_feature"],
        "num_class": heading["num_class"],
        "num_target": max(heading["num_target"], 1),
    }
    learner = {
        "attributes": attributes,
        "gradient_booster": booster,
        "learner_model_param": sizes,
        "objective": {"name": objective},
    }
    return {"learner": learner, "version": [*release, 0]}


def _skip_training_settings(reader: _Reader, objective: str, has_metrics: int) -> None:
    """Pass what releases before 1.0 write last: a Poisson model's max_delta_step, and the names of the metrics."""
    if objective == "count:poisson":
        reader.text()
    if has_metrics:
        for _ in range(reader.count()):
            reader.text()


def _forest(reader: _Reader, release: tuple[int, int]) -> dict[str, Any]:
    heading = reader.fields(_FOREST)
    trees = []
    for index in range(heading["num_trees"]):
        with at(f"tree {index}"):
            trees.append(_tree(reader) | {"id": index})
    counts = {"num_trees": heading["num_trees"]}
    if release >= _PARALLEL_TREES_FROM:
        counts["num_parallel_tree"] = heading["num_parallel_tree"]
    return {"gbtree_model_param": counts, "trees": trees, "tree_info": reader.array("<i4", len(trees))}


def _tree(reader: _Reader) -> dict[str, Any]:
    heading = reader.fields(_TREE)
    if heading["roots"] != 1 or heading["size_leaf_vector"] not in (0, 1):
        raise InputError("it has several roots, or vectors for leaves, which this format is not read with")
    nodes = reader.array(_NODE, heading["num_nodes"])
    statistics = reader.array(_STATISTICS, heading["num_nodes"])
    return {
        "tree_param": {"num_nodes": len(nodes), "size_leaf_vector": 1},
        "parents": nodes["parent"] & _BELOW_FLAG,
        "left_children": nodes["left"],
        "right_children": nodes["right"],
        "split_indices": nodes["feature"] & _BELOW_FLAG,
        "default_left": nodes["feature"] >> _FLAG_BIT,
        "split_conditions": nodes["number"],
        "loss_changes": statistics["loss_change"],
        "sum_hessian": statistics["sum_hessian"],
        "base_weights": statistics["base_weight"],
    }
