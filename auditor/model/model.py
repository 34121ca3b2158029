"""The declarative model: validated once, then held as flat arrays. docs/model-format.md has the format."""

from __future__ import annotations

import hashlib
import json
import math
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from auditor import schema
from auditor.errors import InputError, at, some_of, unknown
from auditor.model.feature import LARGEST, Feature, Label
from auditor.model.link import Link

MOST_NODES = 20_000_000
MOST_MAGNITUDE = 2.0**100


class Nodes(NamedTuple):
    """Every tree in preorder. The yes child of split i is i + 1."""

    start: NDArray[np.int64]  # tree t is start[t]:start[t + 1]
    output: NDArray[np.int64]  # per tree
    feature: NDArray[np.int32]  # -1 at a leaf
    number: NDArray[np.float64]  # a leaf's value, a numeric split's threshold, or an index into `sets`
    missing: NDArray[np.bool_]  # whether a missing value takes yes
    no: NDArray[np.int32]  # the no child
    sets: list[frozenset[int]]  # the categories, by index, that take yes


class Model:
    """A tree ensemble. `auditor.load_model` makes one from a file or a fitted object."""

    def __init__(self, document: Any) -> None:
        version = document.get("version") if isinstance(document, dict) else None
        if type(version) is int and version > 1:
            raise InputError(f"model format version {version} is newer than this release reads; upgrade treeproof")
        schema.validate("model", document)
        self.source: dict[str, Any] = document.get("source", {})
        self.features = tuple(_feature(i, entry) for i, entry in enumerate(document["features"]))
        self.outputs: tuple[str, ...] = tuple(o["name"] for o in document["outputs"])
        self.base = tuple(_finite(o.get("base", 0), "a base") for o in document["outputs"])
        link, classes = document.get("link", {}), document.get("classes") or ()
        self.link = Link(link.get("name", "identity"), _finite(link.get("scale", 1), "the link's scale"))
        self.classes: tuple[Label, ...] = tuple(int(c) if isinstance(c, float) else c for c in classes)  # 1.0 is 1
        self.cutoff = _finite(document.get("cutoff", 0.5), "the cutoff")
        adding = document.get("sum", {})
        self.precision: str = adding.get("precision", "float64")
        self.extra_operations = int(adding.get("extra_operations", 0))
        self.slack = _finite(adding.get("slack", 0), "the slack")
        self._check_heading()
        self.nodes = _read_trees(document["trees"], self.features, len(self.outputs))
        if not self.magnitude < MOST_MAGNITUDE:
            raise InputError("the leaves are too large: |base| + Σ max|leaf| must be below 2^100")

    def _check_heading(self) -> None:
        _distinct("feature", (f.name for f in self.features))
        _distinct("output", self.outputs)
        _distinct("class", map(str, self.classes))
        if self.classes and len(self.classes) != max(2, len(self.outputs)):
            raise InputError("classes: give two for a model with one output, or else one per output")
        if self.link.name == "identity" and self.link.scale != 1:
            raise InputError("link: the identity takes no scale; multiply the leaves instead")

    def output(self, which: int | str | None) -> int:
        """The index of the output that the user picked, by name or number."""
        if which is None:
            if len(self.outputs) > 1:
                raise InputError(f"the model has several outputs; pick one with `output`: {some_of(self.outputs)}")
            return 0
        if isinstance(which, int) and 0 <= which < len(self.outputs):
            return which
        if str(which) in self.outputs:
            return self.outputs.index(str(which))
        if isinstance(which, str) and which.isdecimal() and len(which) < 9:
            return self.output(int(which))
        raise unknown("output", which, self.outputs)

    @cached_property
    def leaf_ranges(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each tree's smallest and largest leaf."""
        leaves = np.where(self.nodes.feature < 0, self.nodes.number, np.nan)
        return np.fmin.reduceat(leaves, self.nodes.start[:-1]), np.fmax.reduceat(leaves, self.nodes.start[:-1])

    def span(self, output: int) -> float:
        """The leaf span: Σ largest leaf − Σ smallest leaf."""
        return self._spans[output]

    @cached_property
    def _spans(self) -> list[float]:
        low, high = self.leaf_ranges
        return [math.fsum((high - low)[self.nodes.output == o].tolist()) for o in range(len(self.outputs))]

    @cached_property
    def magnitude(self) -> float:
        """The largest |base| + Σ max|leaf| of any output, roughly."""
        largest = np.abs(self.leaf_ranges).max(axis=0)
        return float((np.bincount(self.nodes.output, largest, len(self.outputs)) + np.abs(self.base)).max())

    @cached_property
    def canonical(self) -> bytes:
        """The bytes of model.json."""
        document = {
            "format": "treeproof-model",
            "version": 1,
            "source": self.source,
            "features": [f.to_json() for f in self.features],
            "outputs": [{"name": name, "base": base} for name, base in zip(self.outputs, self.base)],
            "link": {"name": self.link.name, "scale": float(self.link.scale)},
            "classes": list(self.classes) or None,
            "cutoff": self.cutoff,
            "sum": {"precision": self.precision, "extra_operations": self.extra_operations, "slack": self.slack},
            "trees": [{"output": o, "nodes": self._written(t)} for t, o in enumerate(self.nodes.output.tolist())],
        }
        return json.dumps(document, sort_keys=True, separators=(",", ":")).encode() + b"\n"

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.canonical).hexdigest()

    def _written(self, tree: int) -> list[Any]:
        def node(index: int, number: float, missing: bool) -> Any:
            if index < 0:
                return number
            f = self.features[index]
            return [f.name, number if f.numeric else [f.categories[c] for c in sorted(n.sets[int(number)])], missing]

        n = self.nodes
        part = slice(n.start[tree], n.start[tree + 1])
        return list(map(node, n.feature[part].tolist(), n.number[part].tolist(), n.missing[part].tolist()))

    def __repr__(self) -> str:
        return f"<Model: {len(self.nodes.output)} trees, {len(self.features)} features, {len(self.outputs)} output(s)>"


def _feature(index: int, entry: dict[str, Any]) -> Feature:
    with at(f"features[{index}]"):
        return Feature.read(entry)


def _distinct(what: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"the {what} {name!r} is listed {count} times; give each its own name")


def _finite(number: Any, what: str) -> float:
    if not isinstance(number, float | int) or isinstance(number, bool) or not abs(number) <= LARGEST["float64"]:
        raise InputError(f"{what} must be a finite number, not {number!r:.40}")
    return float(number)


def _read_trees(trees: list[dict[str, Any]], features: tuple[Feature, ...], outputs: int) -> Nodes:
    start = np.cumsum([0] + [len(tree["nodes"]) for tree in trees])
    if start[-1] > MOST_NODES:
        raise InputError(f"the model has {start[-1]:,} nodes, and the limit is {MOST_NODES:,}")
    index = {f.name: i for i, f in enumerate(features)}
    codes = [{(type(label), label): c for c, label in enumerate(f.categories)} for f in features]
    sets: dict[frozenset[int], int] = {}

    def read(node: Any) -> tuple[int, float, bool]:
        if not isinstance(node, list):
            return -1, _finite(node, "a leaf"), False
        if len(node) not in (2, 3) or not isinstance(node[0], str) or (len(node) == 3 and type(node[2]) is not bool):
            raise InputError("a split must be [feature, test] or [feature, test, true or false]")
        if node[0] not in index:
            raise unknown("feature", node[0], index)
        f, test, missing = index[node[0]], node[1], len(node) == 3 and node[2]
        if features[f].numeric:
            return f, _finite(test, "a threshold"), missing
        if not isinstance(test, list):
            raise InputError(f"a test of {node[0]!r} must be a list of its labels")
        for label in test:
            if not isinstance(label, str | int) or (type(label), label) not in codes[f]:
                raise unknown(f"category of {node[0]!r}:", label, features[f].categories)
        return f, sets.setdefault(frozenset(codes[f][type(label), label] for label in test), len(sets)), missing

    table = np.empty(start[-1], [("feature", np.int32), ("number", np.float64), ("missing", np.bool_)])
    no = np.zeros(start[-1], np.int32)
    for t, tree in enumerate(trees):
        if tree.get("output", 0) >= outputs:
            raise InputError(f"trees[{t}].output: the model has only {outputs} output(s), counted from 0")
        first, rows, waiting = int(start[t]), list[tuple[int, float, bool]](), list[int]()
        try:
            for i, node in enumerate(tree["nodes"], first):
                if rows and rows[-1][0] < 0:  # after a leaf comes the no child of the latest split that lacks one
                    if not waiting:
                        raise InputError("the tree is already complete before this node")
                    no[waiting.pop()] = i
                rows.append(read(node))
                if rows[-1][0] >= 0:
                    waiting.append(i)
            if waiting:
                raise InputError("the list ends before every split has its two branches")
        except InputError as error:
            raise InputError(f"trees[{t}].nodes[{len(rows)}]: {error}") from None
        table[first : first + len(rows)] = rows
    output = np.array([tree.get("output", 0) for tree in trees], np.int64)
    return Nodes(
        start, output, table["feature"].copy(), table["number"].copy(), table["missing"].copy(), no, list(sets)
    )
