"""Rows that reach a split and fall on either side of it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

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


def chosen_splits(model: Model, most: int) -> Array:
    """Which nodes to probe: all splits or, if they are too many, first one for each distinct test."""
    n = model.nodes
    splits = np.random.default_rng(0).permutation(np.flatnonzero(n.feature >= 0))
    order = np.lexsort((n.number[splits], n.feature[splits]))
    repeated = np.zeros(len(splits), bool)
    repeated[order[1:]] = (np.diff(n.number[splits[order]]) == 0) & (np.diff(n.feature[splits[order]]) == 0)
    chosen = np.zeros(len(n.feature), bool)
    chosen[splits[np.argsort(repeated, kind="stable")[:most]]] = True
    return chosen


def plain_rows(model: Model) -> Iterator[Array]:
    """Every label once, and each feature missing once, whether or not a split tests them."""
    for index, feature in enumerate(model.features):
        for value in [*range(len(feature.categories) + feature.other), *[math.nan] * feature.missing]:
            row = np.zeros(len(model.features))
            row[index] = value
            yield row


def probes(model: Model, seeds: Array, chosen: Array) -> Iterator[tuple[int, Array]]:
    """Pairs of a chosen split and a row that reaches it. A row keeps its seed's values wherever the path allows."""
    n, features = model.nodes, model.features
    column, number, missing, no = n.feature.tolist(), n.number.tolist(), n.missing.tolist(), n.no.tolist()
    before = np.append(0, np.cumsum(chosen)).tolist()
    masks = [sum(1 << c for c in labels) for labels in n.sets]
    allowed = [
        _Allowed(-LARGEST[f.precision], LARGEST[f.precision], 2 ** (len(f.categories) + f.other) - 1, True)
        for f in features
    ]
    for tree, (root, end) in enumerate(zip(n.start.tolist(), n.start[1:].tolist())):
        row = seeds[tree % len(seeds)].copy()
        # Each entry sets one feature, and then visits the subtree node:end; an empty subtree only restores it.
        waiting: list[tuple[int, int, int, _Allowed, Any]] = [(root, end, 0, allowed[0], row[0])]
        while waiting:
            node, end, i, allowed[i], row[i] = waiting.pop()
            if before[node] == before[end]:
                continue
            i = column[node]
            here, now, feature = allowed[i], float(row[i]), features[i]
            if feature.numeric:
                yes = _Allowed(here.low, min(here.high, number[node]), 0, here.missing and missing[node])
                other = _Allowed(max(here.low, above(number[node])), here.high, 0, here.missing and not missing[node])
            else:
                listed = masks[int(number[node])]
                yes = _Allowed(0, 0, here.labels & listed, here.missing and missing[node])
                other = _Allowed(0, 0, here.labels & ~listed, here.missing and not missing[node])
            for value in _edges(feature, number[node], here, yes, other, now, node) if chosen[node] else ():
                probe = row.copy()
                probe[i] = value
                yield node, probe
            waiting.append((0, 0, i, here, now))
            for first, last, side in ((no[node], end, other), (node + 1, no[node], yes)):
                if before[first] < before[last] and (nearest := _nearest(feature, side, now)) is not None:
                    waiting.append((first, last, i, side, nearest))


def _holds(feature: Feature, allowed: _Allowed, value: float) -> bool:
    low, high = feature.missing_range or (1, 0)
    if math.isnan(value) or low <= value <= high:
        return allowed.missing and (feature.missing or not math.isnan(value))
    return allowed.low <= value <= allowed.high if feature.numeric else bool(allowed.labels >> int(value) & 1)


def _nearest(feature: Feature, allowed: _Allowed, value: float) -> float | None:
    """`value` if it is allowed, or else another that is, and no further out than it has to be."""
    if _holds(feature, allowed, value):
        return value
    if feature.numeric:
        start = 0.0 if math.isnan(value) else value
        others = [min(max(start, allowed.low), allowed.high), *_band_edges(feature)]
    else:
        others = [allowed.labels.bit_length() - 1] * (allowed.labels > 0)
    return next((v for v in [*others, math.nan] if _holds(feature, allowed, v)), None)


def _band_edges(feature: Feature) -> list[float]:
    band = feature.missing_range
    return [above(band[1]), below(band[0]), *band] if band else []


def _edges(
    feature: Feature, t: float, here: _Allowed, yes: _Allowed, no: _Allowed, now: float, turn: int
) -> list[float]:
    if feature.numeric:
        values = [t, above(t)] if t < LARGEST[feature.precision] else [0.0, now, here.low if here.low > 0 else -1.0]
        values += _band_edges(feature)
    else:
        values = [len(feature.categories), *_some(yes.labels, turn), *_some(no.labels, turn)]
    return [value for value in dict.fromkeys([*values, math.nan]) if _holds(feature, here, value)]


def _some(labels: int, turn: int) -> list[int]:
    """A few of the bits that are set, starting from another at each turn."""
    places = np.flatnonzero(np.frombuffer(f"{labels:b}"[::-1].encode(), np.uint8) & 1)
    return list(np.roll(places, turn * _LABELS_PER_SIDE)[:_LABELS_PER_SIDE].tolist())
