"""Rows that reach a split and fall on either side of it, for the parity check to put to the source library."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from auditor.importers.columns import Array
from auditor.model.feature import LARGEST, Feature, above, below
from auditor.model.model import Model

_LABELS_PER_SIDE = 8


class _Allowed(NamedTuple):
    """The values of one feature that lead to a node."""

    low: float
    high: float
    labels: int  # a bit per category, then one for an unseen label
    missing: bool  # whether what counts as missing leads there


class _Visit(NamedTuple):
    """A step of the walk: set one feature, and then visit the subtree of the nodes from `root` up to `end`.

    A visit to no nodes serves to restore the feature.
    """

    root: int
    end: int
    feature: int
    allowed: _Allowed
    value: float


def chosen_splits(model: Model, most: int) -> Array:
    """A mask of the nodes to probe: all splits or, if they are too many, first one for each distinct test."""
    nodes = model.nodes
    splits = np.random.default_rng(0).permutation(np.flatnonzero(nodes.feature >= 0))
    by_test = np.lexsort((nodes.number[splits], nodes.feature[splits]))
    same_number = np.diff(nodes.number[splits[by_test]]) == 0
    same_feature = np.diff(nodes.feature[splits[by_test]]) == 0
    repeated = np.zeros(len(splits), bool)
    repeated[by_test[1:]] = same_number & same_feature
    distinct_first = splits[np.argsort(repeated, kind="stable")]
    chosen = np.zeros(len(nodes.feature), bool)
    chosen[distinct_first[:most]] = True
    return chosen


def plain_rows(model: Model) -> Iterator[Array]:
    """Rows with every label once, and each feature missing once, whether or not a split tests them."""
    start = _within_ranges(model, np.zeros(len(model.features)))
    for index, feature in enumerate(model.features):
        values: list[float] = list(range(_label_count(feature)))
        if feature.missing:
            values.append(math.nan)
        for value in values:
            row = start.copy()
            row[index] = value
            yield row


def probes(model: Model, seeds: Array, chosen: Array) -> Iterator[tuple[int, Array]]:
    """Pairs of a chosen split and a row that reaches it. A row keeps its seed's values wherever the path allows."""
    walk = _Walk(model, chosen)
    starts = model.nodes.start.tolist()
    for tree, (root, end) in enumerate(itertools.pairwise(starts)):
        yield from walk.through_tree(root, end, _within_ranges(model, seeds[tree % len(seeds)]))


def _within_ranges(model: Model, row: Array) -> Array:
    """A copy of the row. A number that its feature does not accept becomes 1, or the nearest that it accepts."""
    moved = row.copy()
    for index, feature in enumerate(model.features):
        if feature.range and not (np.isnan(row[index]) or feature.range[0] <= row[index] <= feature.range[1]):
            moved[index] = np.clip(1, *feature.range)
    return moved


class _Walk:
    """Goes depth first through the subtrees that hold a chosen split, with a row that reaches the current node."""

    def __init__(self, model: Model, chosen: Array) -> None:
        nodes = model.nodes
        self.features = model.features
        self.feature_index = nodes.feature.tolist()
        self.number = nodes.number.tolist()
        self.missing_yes = nodes.missing.tolist()
        self.no = nodes.no.tolist()
        self.label_masks = [sum(1 << label for label in labels) for labels in nodes.sets]
        self.chosen = chosen
        self.chosen_before = np.append(0, np.cumsum(chosen)).tolist()
        self.allowed = [_everything(feature) for feature in model.features]  # at the current node

    def through_tree(self, root: int, end: int, row: Array) -> Iterator[tuple[int, Array]]:
        allowed, chosen_before = self.allowed, self.chosen_before
        waiting = [_Visit(root, end, 0, allowed[0], row[0])]
        while waiting:
            node, end, changed, narrowed, value = waiting.pop()
            allowed[changed] = narrowed
            row[changed] = value
            if chosen_before[node] == chosen_before[end]:
                continue
            index = self.feature_index[node]
            feature = self.features[index]
            here = allowed[index]
            current = float(row[index])
            yes, no = self._sides(node, feature, here)
            if self.chosen[node]:
                if feature.numeric:
                    candidates = _numbers_around(feature, self.number[node], here, current)
                else:
                    candidates = _labels_around(feature, yes, no, turn=node)
                for value in dict.fromkeys([*candidates, math.nan]):
                    if _holds(feature, here, value):
                        probe = row.copy()
                        probe[index] = value
                        yield node, probe
            waiting.append(_Visit(0, 0, index, here, current))
            for child, child_end, side in ((self.no[node], end, no), (node + 1, self.no[node], yes)):
                if chosen_before[child] < chosen_before[child_end]:
                    nearest = _nearest(feature, side, current)
                    if nearest is not None:
                        waiting.append(_Visit(child, child_end, index, side, nearest))

    def _sides(self, node: int, feature: Feature, here: _Allowed) -> tuple[_Allowed, _Allowed]:
        """Of the values that reach a split, those that take yes and those that take no."""
        missing_yes = here.missing and self.missing_yes[node]
        missing_no = here.missing and not self.missing_yes[node]
        if feature.numeric:
            threshold = self.number[node]
            yes = _Allowed(here.low, min(here.high, threshold), 0, missing_yes)
            no = _Allowed(max(here.low, above(threshold)), here.high, 0, missing_no)
        else:
            listed = self.label_masks[int(self.number[node])]
            yes = _Allowed(0, 0, here.labels & listed, missing_yes)
            no = _Allowed(0, 0, here.labels & ~listed, missing_no)
        return yes, no


def _label_count(feature: Feature) -> int:
    return len(feature.categories) + int(feature.other)


def _everything(feature: Feature) -> _Allowed:
    return _Allowed(*feature.accepted, labels=2 ** _label_count(feature) - 1, missing=True)


def _holds(feature: Feature, allowed: _Allowed, value: float) -> bool:
    """Whether the value is one of those allowed."""
    if math.isnan(value):
        return allowed.missing and feature.missing
    band = feature.missing_range
    if band and band[0] <= value <= band[1]:
        return allowed.missing and feature.accepted[0] <= value <= feature.accepted[1]
    if feature.numeric:
        return allowed.low <= value <= allowed.high
    return bool(allowed.labels & (1 << int(value)))


def _nearest(feature: Feature, allowed: _Allowed, value: float) -> float | None:
    """`value` if it is allowed, or else an allowed value no further out than it has to be, or None if none is."""
    if _holds(feature, allowed, value):
        return value
    others = []
    if feature.numeric:
        start = 0.0 if math.isnan(value) else value
        others = [min(max(start, allowed.low), allowed.high), *_missing_range_edges(feature)]
    elif allowed.labels:
        others = [allowed.labels.bit_length() - 1]  # the last allowed label
    for other in [*others, math.nan]:
        if _holds(feature, allowed, other):
            return other
    return None


def _missing_range_edges(feature: Feature) -> list[float]:
    if not feature.missing_range:
        return []
    low, high = feature.missing_range
    return [above(high), below(low), low, high]


def _numbers_around(feature: Feature, threshold: float, here: _Allowed, current: float) -> list[float]:
    """The numbers worth trying at a numeric split."""
    if threshold < LARGEST[feature.precision]:
        values = [threshold, above(threshold)]
    else:  # the split only tells numbers from missing values
        values = [0.0, current, here.low if here.low > 0 else -1.0]
    return values + _missing_range_edges(feature)


def _labels_around(feature: Feature, yes: _Allowed, no: _Allowed, turn: int) -> list[float]:
    """The labels worth trying at a categorical split: an unseen one, and a few from each side."""
    return [len(feature.categories), *_some_labels(yes.labels, turn), *_some_labels(no.labels, turn)]


def _some_labels(labels: int, turn: int) -> list[int]:
    """A few of the labels in a mask, starting from another at each turn, so that all get tried in the end."""
    digits = np.frombuffer(f"{labels:b}".encode(), np.uint8)
    places = np.flatnonzero(digits[::-1] == ord("1"))
    return list(np.roll(places, turn * _LABELS_PER_SIDE)[:_LABELS_PER_SIDE].tolist())
