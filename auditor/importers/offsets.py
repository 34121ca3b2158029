"""An offset per row, such as the log of an exposure, as one more tree.

A tree cannot follow a smooth function, so this one is a staircase over the column's stated range. Its largest error
goes into the model's slack, and so into the allowance δ that every proof makes. Each step has the offset of the
shortest number on it, so that a value such as 0.25 or 90 is predicted as the library predicts it.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.importers import notes
from auditor.importers.columns import LE, Array, Column
from auditor.importers.ensemble import UNIT, Ensemble
from auditor.importers.trees import NO_CHILD, Tree
from auditor.model.columns import fold
from auditor.model.feature import Feature
from auditor.model.link import Link

STEPS = 4096  # a power of two, so that the tree is full
_ROUNDINGS = 4  # of the deployment's own logarithm, and of a cast to the library's type
_MOST_DECIMALS = 17


@dataclass(frozen=True)
class Offset:
    feature: int
    is_log: bool
    replaced_base: float  # the library's own, if the offset takes its place

    def of(self, rows: Array) -> Array:
        """What each encoded row's score is above the library's for that row with no offset."""
        values = rows[:, self.feature]
        return np.asarray((np.log(values) if self.is_log else values) - self.replaced_base)


def add_offset(ensemble: Ensemble, given: Mapping[str, Any], ends_in_exp: bool) -> Offset:
    """Add its tree. `ends_in_exp` says that an exp will follow, although the link does not show it yet."""
    low, high, is_log = given["min"], given["max"], given.get("log", False)
    if len(ensemble.base) != 1:
        raise InputError("it is for a model with one output")
    if low >= high or (is_log and low <= 0):
        raise InputError("`min` must be below `max` and, with `log`, above 0")
    link = ensemble.link
    if is_log and link.name == "identity" and not ends_in_exp:
        raise InputError(
            "a logarithm multiplies the prediction only under an exp, and this model has no link. If it predicts a "
            "rate, audit that; if it was trained on the logarithm of the target, add `target: log`"
        )
    if link not in (Link(), Link("exp")) and not set(notes.OFFSETS) & set(ensemble.notes):
        raise InputError("this model takes no offset before its link, and one after it is no sum; audit it without")
    replaced_base = float(ensemble.base[0]) if _replaces_base(ensemble, given) else 0.0
    feature = _offset_feature(ensemble, given["column"], low, high)

    function = np.log if is_log else np.positive
    ends = np.geomspace(low, high, STEPS + 1) if is_log else np.linspace(low, high, STEPS + 1)
    ends = np.maximum.accumulate(np.clip(ends, low, high))
    values = function(_shortest_between(ends[:-1], ends[1:]))
    error = max((values - function(ends[:-1])).max(), (function(ends[1:]) - values).max())
    rounding = _ROUNDINGS * UNIT["float32"] * (1 + np.abs(values).max())

    ensemble.columns.append(Column(feature))
    ensemble.trees.append(_staircase(len(ensemble.columns) - 1, ends, values))
    ensemble.base = [ensemble.base[0] - replaced_base]
    ensemble.slack += float(error + rounding)
    if replaced_base:  # the comparison with the library takes it off a sum that holds it
        ensemble.slack += (len(ensemble.trees) + _ROUNDINGS) * UNIT[ensemble.precision] * abs(replaced_base)
    ensemble.notes = [note for note in ensemble.notes if note not in notes.OFFSETS]
    ensemble.notes.append(
        f"The offset is followed in {STEPS:,} steps, which are at most {error:.2g} off in score. Proofs allow for that "
        "as they do for rounding; a narrower range makes it less."
    )
    return Offset(feature, is_log, replaced_base)


def _replaces_base(ensemble: Ensemble, given: Mapping[str, Any]) -> bool:
    """XGBoost is deployed in both ways, and they differ by a constant that no comparison here could show."""
    is_xgboost = notes.offset("base_margin") in ensemble.notes
    if is_xgboost and "base_margin" not in given:
        raise InputError(
            "say how XGBoost gets it: `base_margin: true` if it is passed to `predict`, where it replaces the base "
            "score, or `base_margin: false` if it is applied to the result"
        )
    if not is_xgboost and "base_margin" in given:
        raise InputError("`base_margin` is for XGBoost alone; remove it")
    return bool(given.get("base_margin"))


def _offset_feature(ensemble: Ensemble, name: str, low: float, high: float) -> int:
    """The index of the column's feature, which now takes only this range. It is added if the trees do not read it."""
    for index, feature in enumerate(ensemble.features):
        if fold(feature.name) != fold(name):
            continue
        if not feature.numeric or feature.missing_range:
            raise InputError(f"the trees do not read {name!r} as a plain number; copy it to a column of another name")
        least, most = feature.accepted
        if low < least or high > most:
            raise InputError(f"the trees take {name!r} only from {least:g} to {most:g}; narrow `min` and `max`")
        ensemble.features[index] = replace(feature, missing=False, range=(low, high), stepped=True)
        return index
    ensemble.features.append(Feature(name, missing=False, range=(low, high), stepped=True))
    return len(ensemble.features) - 1


def _shortest_between(lows: Array, highs: Array) -> Array:
    """For each step, the number with fewest digits that is on it."""
    middles = (lows + highs) / 2
    shortest: Array = middles
    first_digit = -math.ceil(math.log10(np.abs([lows[0], highs[-1]]).max()))
    for decimals in range(first_digit + _MOST_DECIMALS, first_digit - 1, -1):
        rounded = np.round(middles, decimals)
        shortest = np.where((lows < rounded) & (rounded <= highs), rounded, shortest)
    for step, end in ((0, lows[0]), (-1, highs[-1])):  # the user's own numbers, which rows are likely to have
        shortest[step] = end
    return shortest


def _staircase(column: int, ends: Array, values: Array) -> Tree:
    """A full binary tree in which the children of node i are 2i + 1 and 2i + 2, so that the leaves come last."""
    splits = np.arange(STEPS - 1)
    width = STEPS >> np.log2(splits + 1).astype(int)  # how many steps lie under each split
    first_step = (splits + 1) * width - STEPS
    no_children = np.full(STEPS, NO_CHILD)
    size = 2 * STEPS - 1
    return Tree(
        left=np.append(2 * splits + 1, no_children),
        right=np.append(2 * splits + 2, no_children),
        column=np.full(size, column),
        mode=np.full(size, LE),
        threshold=np.append(ends[first_step + width // 2], np.zeros(STEPS)),
        missing_left=np.zeros(size, bool),
        value=np.append(np.zeros(STEPS - 1), values)[:, np.newaxis],
    )
