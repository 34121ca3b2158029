"""The declarative model: validated once, then held as flat arrays. docs/model-format.md has the format."""

from __future__ import annotations

import hashlib
import html
import json
import math
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from auditor import schema
from auditor.errors import InputError, at, some_of, unknown
from auditor.files import write_whole
from auditor.model.feature import LARGEST, Feature, Label
from auditor.model.levels import Conformal, levels_of
from auditor.model.link import Link

if TYPE_CHECKING:
    import pandas as pd

VERSION = 2  # the newest; a model is written in the oldest that can hold it
MOST_NODES = 20_000_000
MOST_MAGNITUDE = 2.0**100
SHARED = -1  # in place of the output of a tree that adds to every output


class Nodes(NamedTuple):
    """Every tree in preorder. The yes child of split i is i + 1."""

    start: NDArray[np.int64]  # tree t is start[t]:start[t + 1]
    output: NDArray[np.int64]  # per tree: an index, or SHARED
    feature: NDArray[np.int32]  # -1 at a leaf
    number: NDArray[np.float64]  # a leaf's value, a numeric split's threshold, or an index into `sets`
    missing: NDArray[np.bool_]  # whether a missing value takes yes
    no: NDArray[np.int32]  # the no child
    sets: list[frozenset[int]]  # the categories, by index, that take yes

    def adding_to(self, output: int) -> NDArray[np.bool_]:
        """Per tree, whether it is a part of this output's score."""
        return np.asarray((self.output == output) | (self.output == SHARED))


def by_feature(feature: NDArray[np.int32], count: int) -> list[NDArray[np.intp]]:
    """For each of so many features, the places of the nodes that test it."""
    splits = np.flatnonzero(feature >= 0)
    tested = feature[splits].astype(np.min_scalar_type(count))  # numpy sorts short integers in linear time
    ends = np.cumsum(np.bincount(tested, minlength=count))
    return np.split(splits[np.argsort(tested, kind="stable")], ends[:-1])


class Model:
    """A tree ensemble. `auditor.load_model` makes one from a file or a fitted object."""

    def __init__(self, document: Any) -> None:
        version = document.get("version") if isinstance(document, dict) else None
        if type(version) is int and version > VERSION:
            raise InputError(f"model format version {version} is newer than this release reads; upgrade treeproof")
        schema.validate("model", document)
        self.source: dict[str, Any] = document.get("source", {})
        self.features = tuple(_feature(i, entry) for i, entry in enumerate(document["features"]))
        self.outputs: tuple[str, ...] = tuple(o["name"] for o in document["outputs"])
        self.base = tuple(_finite(o.get("base", 0), "a base") for o in document["outputs"])
        with at("link"):
            self.link = Link.read(document.get("link", {}))
        classes = document.get("classes") or ()
        self.classes: tuple[Label, ...] = tuple(int(c) if isinstance(c, float) else c for c in classes)  # 1.0 is 1
        self.cutoff = _finite(document.get("cutoff", 0.5), "the cutoff")
        adding = document.get("sum", {})
        self.precision: str = adding.get("precision", "float64")
        self.extra_operations = int(adding.get("extra_operations", 0))
        self.slack = _finite(adding.get("slack", 0), "the slack")
        self._check_heading()
        with at("conformal"):
            self.conformal = self._read_conformal(document["conformal"]) if "conformal" in document else None
        self.nodes = _read_trees(document["trees"], self.features, len(self.outputs))
        if self.has_shared_trees and (self.link.name == "softmax" or len(self.classes) == len(self.outputs)):
            raise InputError('a tree with the output "all" moves all classes alike, and so changes nothing; remove it')
        if version is not None and version < self.version:
            raise InputError(
                'a chain, a feature\'s `range`, a tree with the output "all" or `conformal` needs version '
                f"{self.version} of the format; say so"
            )
        if not self.magnitude < MOST_MAGNITUDE:
            raise InputError("the leaves are too large: |base| + Σ max|leaf| must be below 2^100")

    def _check_heading(self) -> None:
        _distinct("feature", (f.name for f in self.features))
        _distinct("output", self.outputs)
        _distinct("class", map(str, self.classes))
        if self.classes and len(self.classes) != max(2, len(self.outputs)):
            raise InputError("classes: give two for a model with one output, or else one per output")
        if self.link.stages and self.classes and len(self.outputs) > 1:
            raise InputError("link: a chain can give two classes the same prediction, so it takes only one output")

    def _read_conformal(self, entry: dict[str, Any]) -> Conformal:
        if not self.levels:
            raise InputError("it needs a model with no link and an output per quantile, named like q0.1 and q0.9")
        return Conformal.read(entry, self.levels)

    @cached_property
    def levels(self) -> list[float] | None:
        """For a model of quantiles, the level of each output."""
        return levels_of(self.outputs) if self.link.name == "identity" else None

    @cached_property
    def has_shared_trees(self) -> bool:
        return bool((self.nodes.output == SHARED).any())

    @cached_property
    def stepped(self) -> frozenset[str]:
        """The features whose effect the trees only approximate, such as an offset."""
        return frozenset(feature.name for feature in self.features if feature.stepped)

    @cached_property
    def splits(self) -> list[NDArray[np.intp]]:
        """Per feature, the nodes that test it."""
        return by_feature(self.nodes.feature, len(self.features))

    @property
    def version(self) -> int:
        has_ranges = any(feature.range for feature in self.features)
        return 2 if self.link.stages or has_ranges or self.has_shared_trees or self.conformal else 1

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
        return [math.fsum((high - low)[self.nodes.adding_to(o)].tolist()) for o in range(len(self.outputs))]

    @cached_property
    def magnitude(self) -> float:
        """The largest |base| + Σ max|leaf| of any output, roughly."""
        largest = np.abs(self.leaf_ranges).max(axis=0)
        shared, *own = np.bincount(self.nodes.output - SHARED, largest, 1 + len(self.outputs))
        return float(shared + (np.abs(self.base) + own).max())

    @cached_property
    def canonical(self) -> bytes:
        """The bytes of model.json."""
        document = {
            "format": "treeproof-model",
            "version": self.version,
            "source": self.source,
            "features": [f.to_json() for f in self.features],
            "outputs": [{"name": name, "base": base} for name, base in zip(self.outputs, self.base)],
            "link": self.link.to_json(),
            "classes": list(self.classes) or None,
            "cutoff": self.cutoff,
            "sum": {"precision": self.precision, "extra_operations": self.extra_operations, "slack": self.slack},
            "trees": [],
        }
        if self.conformal:
            document["conformal"] = self.conformal.to_json()
        nodes = self._written_nodes()
        outputs = ['"all"' if output == SHARED else output for output in self.nodes.output.tolist()]
        trees = ",".join(
            f'{{"nodes":[{",".join(nodes[start:end])}],"output":{output}}}'
            for (start, end), output in zip(pairwise(self.nodes.start.tolist()), outputs)
        )
        before, _, after = _json(document).rpartition('"trees":[]')  # only `version` comes later
        return f'{before}"trees":[{trees}]{after}\n'.encode()

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.canonical).hexdigest()

    def save(self, path: str | PathLike[str]) -> Path:
        """Write it in the model format, which `load_model` reads back as the very same model."""
        file = Path(path)
        write_whole(file, [self.canonical])
        return file

    def to_frame(self) -> pd.DataFrame:
        """A line for each feature, with the number of splits that test it."""
        import pandas as pd

        tested = self.nodes.feature[self.nodes.feature >= 0]
        columns = {
            "feature": [feature.name for feature in self.features],
            "type": [feature.type for feature in self.features],
            "categories": [list(feature.categories) for feature in self.features],
            "missing": [feature.missing for feature in self.features],
            "splits": np.bincount(tested, minlength=len(self.features)),
        }
        return pd.DataFrame(columns)

    def _repr_html_(self) -> str:
        features = self.to_frame().to_html(index=False, border=0, max_rows=30)
        heading = html.escape(repr(self).strip("<>"))
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{heading}</p>{features}</div>'

    def _written_nodes(self) -> list[str]:
        """Each node as model.json has it. Equal nodes are put into words once, as a large model has many."""
        nodes = self.nodes
        written = np.empty(len(nodes.feature), object)

        def write(places: NDArray[np.intp], text_of: Callable[[float], str]) -> None:
            bits, which = np.unique(nodes.number[places].view(np.int64), return_inverse=True)  # −0.0 is not 0.0
            written[places] = np.array(list(map(text_of, bits.view(np.float64).tolist())), object)[which]

        write(np.flatnonzero(nodes.feature < 0), repr)
        for feature, splits in zip(self.features, self.splits):
            for missing in (False, True):
                write(splits[nodes.missing[splits] == missing], self._writer_of_splits(feature, missing))
        return list(written.tolist())

    def _writer_of_splits(self, feature: Feature, missing: bool) -> Callable[[float], str]:
        name, flag = _json(feature.name), _json(missing)

        def labels(index: float) -> str:
            return _json([feature.categories[c] for c in sorted(self.nodes.sets[int(index)])])

        test = repr if feature.numeric else labels
        return lambda number: f"[{name},{test(number)},{flag}]"

    def __repr__(self) -> str:
        return f"<Model: {len(self.nodes.output)} trees, {len(self.features)} features, {len(self.outputs)} output(s)>"


def _json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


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
    reader = _TreeReader(features)
    fields = np.empty(start[-1], [("feature", np.int32), ("number", np.float64), ("missing", np.bool_)])
    no = np.zeros(start[-1], np.int32)
    output = [SHARED if tree.get("output") == "all" else tree.get("output", 0) for tree in trees]
    for place, tree in enumerate(trees):
        if output[place] >= outputs:
            raise InputError(f"trees[{place}].output: the model has only {outputs} output(s), counted from 0")
        fields[start[place] : start[place + 1]] = reader.tree(place, tree["nodes"], int(start[place]), no)
    return Nodes(
        start=start,
        output=np.array(output, np.int64),
        feature=fields["feature"].copy(),
        number=fields["number"].copy(),
        missing=fields["missing"].copy(),
        no=no,
        sets=list(reader.sets),
    )


_Fields = tuple[int, float, bool]  # a node's feature, number and missing; a plain tuple, as there can be millions


class _TreeReader:
    """Checks the nodes of a document, and collects the sets of categories that they test."""

    def __init__(self, features: tuple[Feature, ...]) -> None:
        self.sets: dict[frozenset[int], int] = {}  # each with its index
        self._features = features
        self._index = {feature.name: i for i, feature in enumerate(features)}
        # A label's type is part of its key, because Python takes True for 1.
        self._codes = [{(type(label), label): code for code, label in enumerate(f.categories)} for f in features]

    def tree(self, place: int, nodes: list[Any], first: int, no: NDArray[np.int32]) -> list[_Fields]:
        """The fields of one tree's nodes, which are numbered from `first`. Its splits' no children go into `no`."""
        read: list[_Fields] = []
        waiting: list[int] = []  # the splits whose no child is still to come
        after_leaf = False
        try:
            for number, node in enumerate(nodes, first):
                if after_leaf:
                    if not waiting:
                        raise InputError("the tree is already complete before this node")
                    no[waiting.pop()] = number
                after_leaf = not isinstance(node, list)
                if after_leaf:
                    read.append((-1, _finite(node, "a leaf"), False))
                else:
                    read.append(self._split(node))
                    waiting.append(number)
            if waiting:
                raise InputError("the list ends before every split has its two branches")
        except InputError as error:
            raise InputError(f"trees[{place}].nodes[{len(read)}]: {error}") from None
        return read

    def _split(self, node: list[Any]) -> _Fields:
        missing = node[2] if len(node) == 3 else False
        if len(node) not in (2, 3) or not isinstance(node[0], str) or type(missing) is not bool:
            raise InputError("a split must be [feature, test] or [feature, test, true or false]")
        name, test = node[0], node[1]
        if name not in self._index:
            raise unknown("feature", name, self._index)
        index = self._index[name]
        if self._features[index].numeric:
            return index, _finite(test, "a threshold"), missing
        if not isinstance(test, list):
            raise InputError(f"a test of {name!r} must be a list of its labels")
        codes = self._codes[index]
        for label in test:
            if not isinstance(label, str | int) or (type(label), label) not in codes:
                raise unknown(f"category of {name!r}:", label, self._features[index].categories)
        categories = frozenset(codes[type(label), label] for label in test)
        return index, self.sets.setdefault(categories, len(self.sets)), missing
