"""The inputs of an ONNX graph that hold category codes. A file does not mark them, and has lost their labels."""

from __future__ import annotations

import numpy as np

from auditor.errors import InputError, at
from auditor.importers.columns import EQ, IN, Column, Step, every_category, lookup
from auditor.importers.ensemble import LARGEST_EXACT, Ensemble, given_labels
from auditor.importers.options import Options
from auditor.importers.preprocessing import Input, Stage, Traced
from auditor.importers.trees import Tree
from auditor.model.feature import Feature, Label

_UNSEEN_CODE = 2 * LARGEST_EXACT["float32"]  # beyond every code


def with_codes(columns: list[Traced], trees: list[Tree]) -> tuple[list[Traced], list[str]]:
    """The columns, with those of codes turned into categories; and the names of their inputs."""
    codes = _category_codes(columns, trees)
    names = dict.fromkeys(column.input.name for column in columns if column.input in codes)
    encoded = [_encoded(column, codes[column.input]) if column.input in codes else column for column in columns]
    return encoded, list(names)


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


def check_members(ensemble: Ensemble) -> None:
    """Refuse a BRANCH_MEMBER that a fraction can reach: onnxruntime cuts it off for some sets and not for others."""
    for index in {int(tree.column[node]) for tree in ensemble.trees for node in tree.members}:
        column = ensemble.columns[index]
        feature = ensemble.features[column.feature]
        if feature.numeric or (column(every_category(feature)) % 1 > 0).any():
            raise InputError(
                f"BRANCH_MEMBER is supported only on category codes, and {feature.name!r} is used as a number"
            )


def give_labels(ensemble: Ensemble, options: Options) -> dict[int, Step]:
    """Apply the option `categories`. Returns, for each feature that it names, the step to its former encoding."""
    given = given_labels(options, [feature.name for feature in ensemble.features])
    tested = {ensemble.columns[i].feature for tree in ensemble.trees for i in set(tree.column[tree.left >= 0].tolist())}
    steps = {}
    for index, labels in given.items():
        with at(f"`categories` of {ensemble.features[index].name!r}"):
            ensemble.features[index], steps[index] = _labelled(ensemble.features[index], labels, index in tested)
    for place, column in enumerate(ensemble.columns):
        if column.feature in steps:
            ensemble.columns[place] = Column(column.feature, (steps[column.feature], *column.steps))
    return steps


def _labelled(feature: Feature, labels: list[Label], is_tested: bool) -> tuple[Feature, Step]:
    """Comparisons by order tell unseen codes apart, so a column that has any accepts no unseen label."""
    codes = range(len(labels))
    if not labels or feature.missing_range or any(code not in codes for code in feature.categories):
        raise InputError("list a label for each code from 0, for a column that the graph takes as plain codes")
    if feature.numeric:
        kept, other, step = labels, not is_tested, lookup(codes, 0)
    else:
        places = {code: place for place, code in enumerate(feature.categories)}
        accepted = [code for code in codes if feature.other or code in places]
        kept, other = [labels[code] for code in accepted], feature.other
        step = lookup([places.get(code, len(places)) for code in accepted], len(places))
    return Feature(feature.name, "categorical", feature.missing, categories=tuple(kept), other=other), step
