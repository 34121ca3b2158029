"""What an importer hands over: the library's trees, the columns that they read, and how their leaves add up."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from auditor.errors import InputError, unknown
from auditor.importers.columns import Array, Column, lookup
from auditor.importers.source import Options, as_label
from auditor.importers.trees import Tree, write_trees
from auditor.model.feature import Feature, Label
from auditor.model.link import Link

MOST_FEATURES = 100_000
MOST_OUTPUTS = 10_000
UNIT = {"float32": 2.0**-24, "float64": 2.0**-53}


class Answer(NamedTuple):
    """What a library computes for some rows: rows × outputs, or None where it offers no such thing."""

    scores: Array
    predictions: Array | None
    decisions: Array | None = None  # per row, the label of its class


Predictor = Callable[[Array], Answer]


@dataclass
class Ensemble:
    features: list[Feature]
    columns: list[Column]
    trees: list[Tree]
    base: Sequence[float] | Array
    link: Link = field(default_factory=Link)
    classes: Sequence[Any] | Array = ()
    cutoff: float = 0.5
    precision: str = "float64"
    extra_operations: int = 0
    slack: float = 0.0
    notes: list[str] = field(default_factory=list)
    options: Options | None = None  # when a fitted object supplied some

    def document(self, source: dict[str, Any]) -> dict[str, Any]:
        classes = [bool(c) if isinstance(c, bool | np.bool_) else as_label(c) for c in self.classes]
        count = len(self.base)
        if any(not 0 <= output < count for tree in self.trees for output in tree.outputs):
            raise InputError(f"a tree adds to an output that does not exist; there are {count}")
        names = ["prediction"] if count == 1 else [str(c) for c in classes] or [f"output_{i}" for i in range(count)]
        return {
            "format": "treeproof-model",
            "version": 1,
            "source": source,
            "features": [feature.to_json() for feature in self.features],
            "outputs": [{"name": name, "base": float(base)} for name, base in zip(names, self.base, strict=True)],
            "link": {"name": self.link.name, "scale": self.link.scale},
            "classes": classes or None,
            "cutoff": self.cutoff,
            "sum": {"precision": self.precision, "extra_operations": self.extra_operations, "slack": float(self.slack)},
            "trees": write_trees(self.trees, self.columns, self.features),
        }


def counted(value: Any, what: str, most: int) -> int:
    """A count that the file states, before anything of that size is made."""
    if not 1 <= int(value) <= most:
        raise InputError(f"the model claims {int(value):,} {what}; it may have from 1 to {most:,}")
    return int(value)


def feature_names(names: Iterable[Any] | None, count: Any) -> list[str]:
    count = counted(count, "features", MOST_FEATURES)
    given = [] if names is None else [str(name) for name in names]
    if given and len(given) != count:
        raise InputError(f"the model has {count} features but {len(given)} feature names")
    return given or [f"f{i}" for i in range(count)]


def given_labels(options: Options, names: Sequence[str]) -> dict[int, list[Label]]:
    """The `categories` option, by column."""
    for name in options.categories:
        if name not in names:
            raise unknown("column in `categories`:", name, names)
    return {names.index(name): labels for name, labels in options.categories.items()}


def coded(index: int, name: str, codes: Iterable[int]) -> tuple[Feature, Column]:
    """A column of category codes. Its labels are the codes that splits list and, unless vast, the gaps between."""
    listed = {int(code) for code in codes} or {0}
    labels = sorted(listed.union(range(max(listed) if max(listed) < 1000 else 0)))
    feature = Feature(name, "categorical", categories=tuple(labels), other=True)
    return feature, Column(index, (lookup(labels, unseen_code(feature)),))


def unseen_code(feature: Feature) -> int:
    """A small natural number that is not a label."""
    return min(set(range(len(feature.categories) + 1)).difference(feature.categories))


def decoded(feature: Feature, values: Array) -> Array:
    """A column of encoded rows as the user would give it: numbers, or labels with NaN for missing."""
    if feature.numeric:
        return values
    if all(isinstance(label, int) for label in feature.categories):
        exact = all(abs(int(label)) <= 2**53 for label in feature.categories)
        return lookup(feature.categories, unseen_code(feature), np.float64 if exact else object)(values)
    return lookup(feature.categories, max(map(str, feature.categories)) + " (unseen)", object)(values)
