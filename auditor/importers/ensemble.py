"""What an importer hands over: the library's trees, the columns that they read, and how their leaves add up."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from auditor.errors import InputError, unknown
from auditor.importers.columns import Array, Column, lookup
from auditor.importers.options import Options, as_label
from auditor.importers.trees import Tree
from auditor.importers.writing import write_trees
from auditor.model.feature import Feature, Label
from auditor.model.link import Link
from auditor.model.model import VERSION

MOST_FEATURES = 100_000
MOST_OUTPUTS = 10_000
UNIT = {"float32": 2.0**-24, "float64": 2.0**-53}  # the largest relative error of one rounding
LARGEST_EXACT = {"float32": 2**24, "float64": 2**53}  # every integer up to this one is a float
_FILL_GAPS_BELOW = 1000  # see `coded`


class Answer(NamedTuple):
    """What a library computes for some rows: rows × outputs, or None where it offers no such thing."""

    scores: Array
    predictions: Array | None
    decisions: Array | None = None  # per row, the label of its class


Predictor = Callable[[Array], Answer]  # it takes encoded rows, and asks the source library


@dataclass
class Ensemble:
    """An importer fills this in step by step. docs/model-format.md explains the fields that the format shares."""

    trees: list[Tree]
    base: Sequence[float] | Array = ()  # per output
    features: list[Feature] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)  # what a split's `column` counts
    link: Link = field(default_factory=Link)
    classes: Sequence[Any] | Array = ()
    cutoff: float = 0.5
    # These three decide the allowance δ.
    precision: str = "float64"  # of the library's sum
    extra_operations: int = 0  # roundings beyond one addition per tree
    slack: float = 0.0  # any further error, as an absolute amount
    notes: list[str] = field(default_factory=list)
    options: Options | None = None  # when a fitted object supplied some

    @property
    def rounding(self) -> float:
        """A bound on the error of the library's sum, as a share of the sizes of its addends."""
        return 2 * (len(self.trees) + self.extra_operations) * UNIT[self.precision]

    def add_input(self, feature: Feature, column: Column) -> None:
        self.features.append(feature)
        self.columns.append(column)

    def document(self, source: dict[str, Any]) -> dict[str, Any]:
        """The ensemble in the model format."""
        classes = [bool(each) if isinstance(each, bool | np.bool_) else as_label(each) for each in self.classes]
        count = len(self.base)
        if any(not 0 <= output < count for tree in self.trees for output in tree.outputs):
            raise InputError(f"a tree adds to an output that does not exist; there are {count}")
        names = _output_names(count, classes)
        return {
            "format": "treeproof-model",
            "version": VERSION,
            "source": source,
            "features": [feature.to_json() for feature in self.features],
            "outputs": [{"name": name, "base": float(base)} for name, base in zip(names, self.base, strict=True)],
            "link": self.link.to_json(),
            "classes": classes or None,
            "cutoff": self.cutoff,
            "sum": {"precision": self.precision, "extra_operations": self.extra_operations, "slack": float(self.slack)},
            "trees": write_trees(self.trees, self.columns, self.features),
        }


def _output_names(count: int, classes: list[Label]) -> list[str]:
    if count == 1:
        return ["prediction"]
    if classes:
        return [str(label) for label in classes]
    return [f"output_{i}" for i in range(count)]


def link_of(objective: str, objectives_by_link: dict[str, str]) -> str | None:
    """The name of the link that lists this objective, or None. The lists have spaces between their names."""
    for link, objectives in objectives_by_link.items():
        if objective in objectives.split():
            return link
    return None


def counted(value: Any, what: str, most: int) -> int:
    """A count that the file states, as an integer within its limit. Call it before making anything of that size."""
    if not 1 <= int(value) <= most:
        raise InputError(f"the model claims {int(value):,} {what}; it may have from 1 to {most:,}")
    return int(value)


def feature_names(names: Iterable[Any] | None, count: Any) -> list[str]:
    """The model's own names for its features, or f0, f1, ... if it has none."""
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
    """The feature and column for category codes whose labels are unknown, so that the codes serve as labels.

    Splits list only some codes. Unless those are large, the codes between them were probably in use too.
    """
    listed = {int(code) for code in codes} or {0}
    if max(listed) < _FILL_GAPS_BELOW:
        listed.update(range(max(listed)))
    labels = sorted(listed)
    feature = Feature(name, "categorical", categories=tuple(labels), other=True)
    return feature, Column(index, (lookup(labels, unseen_code(labels)),))


def unseen_code(labels: Sequence[Any]) -> int:
    """The smallest natural number that is not one of the labels."""
    return min(set(range(len(labels) + 1)).difference(labels))


def unseen_text(labels: Iterable[Any]) -> str:
    """A text that is not one of the labels, as it sorts after them all."""
    return max(map(str, labels)) + " (unseen)"


def decoded(feature: Feature, values: Array) -> Array:
    """A column of encoded rows as the user would give it: numbers, or labels with NaN for missing."""
    if feature.numeric:
        return values
    labels = feature.categories
    if not all(isinstance(label, int) for label in labels):
        return lookup(labels, unseen_text(labels), object)(values)
    exact = all(abs(int(label)) <= LARGEST_EXACT["float64"] for label in labels)
    return lookup(labels, unseen_code(labels), np.float64 if exact else object)(values)
