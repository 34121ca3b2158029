"""Columns that are monotone only piece by piece, or only up to rounding. All of it carries the truth.

A column's `ends` divide the raw numbers into pieces, on each of which it is monotone or NaN throughout. The logarithm
has two pieces, and the column for one bin has three.

A column *wavers* if it calls a function that is not correctly rounded, such as the inverse of the normal distribution.
An error of a few units in the last place can make it cross a threshold several times in a row. That can happen only
where its true value is that close to the threshold, which is next to the crossing that bisection finds. So the floats
around that crossing are tried too: the nearest one by one, and then at growing distances, since many inputs in a row
may give the function the same argument. Every crossing that turns up is kept.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from auditor.importers.columns import Array, Column, bisect, float_of_rank, rank_of
from auditor.model.feature import LARGEST

Run = tuple[float, float]  # the first and the last of some raw numbers in a row

EVERY_NUMBER: Run = (-LARGEST["float64"], LARGEST["float64"])
_DISTANCES = np.unique(np.append(np.arange(1, 33), np.geomspace(32, 2**40, 120)).astype(np.int64))
_AROUND = np.concatenate([1 - _DISTANCES[::-1], _DISTANCES])  # in floats from the last one before a crossing
_SCANNED_AT_ONCE = 1000  # crossings


class Pieces(NamedTuple):
    """Stretches of raw numbers, in rising order."""

    first: Array
    last: Array

    @classmethod
    def ending_at(cls, ends: Iterable[float], within: Run = EVERY_NUMBER) -> Pieces:
        low, high = within
        inner = np.unique([end for end in ends if low <= end < high])
        return cls(np.append(low, np.nextafter(inner, np.inf)), np.append(inner, high))

    def inside(self, runs: Iterable[Run]) -> Array:
        """Per piece, whether all of it lies in one of the runs."""
        found = np.zeros(len(self.first), bool)
        for low, high in runs:
            found |= (low <= self.first) & (self.last <= high)
        return found

    def runs(self, chosen: Array) -> list[Run]:
        """The chosen pieces, with neighbours joined."""
        starts, stops = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2).T
        return list(zip(self.first[starts].tolist(), self.last[stops - 1].tolist()))


def crossings(column: Column, pieces: Pieces, limits: Array) -> tuple[Array, Array]:
    """Where the answer to `column(x) <= limit` changes inside a piece: the limits' indices, and the last x before."""
    first_within = column(pieces.first).astype(np.float64)[:, None] <= limits
    last_within = column(pieces.last).astype(np.float64)[:, None] <= limits
    piece, which = np.nonzero(first_within != last_within)
    if not len(which):
        return which, np.empty(0)
    low, high = rank_of(pieces.first[piece]), rank_of(pieces.last[piece])
    found = bisect(column, limits[which], low, high, first_within[piece, which])
    if not column.wavers:
        return which, float_of_rank(found)
    indices, ranks = [], []
    for start in range(0, len(found), _SCANNED_AT_ONCE):
        part = slice(start, start + _SCANNED_AT_ONCE)
        tried = np.clip(found[part, None] + _AROUND, low[part, None], high[part, None])
        rows, nearby = _crossings_among(column, limits[which[part]], tried)
        indices.append(which[part][rows])
        ranks.append(nearby)
    return np.concatenate(indices), float_of_rank(np.concatenate(ranks))


def _crossings_among(column: Column, limits: Array, tried: Array) -> tuple[Array, Array]:
    """For a row of rising ranks per limit: the row and the rank of a crossing between any two that differ."""
    # The array is flat and contiguous, as the library's are: numpy may round otherwise in its loop for other layouts.
    within = column(float_of_rank(tried.ravel())).reshape(tried.shape) <= limits[:, None]
    rows, places = np.nonzero(np.diff(within))
    return rows, bisect(column, limits[rows], tried[rows, places], tried[rows, places + 1], within[rows, places])


def divided(column: Column, limits: Sequence[float] | Array) -> tuple[float, ...]:
    """Ends of pieces on each of which the column also stays on one side of each limit."""
    pieces = Pieces.ending_at(column.ends)
    _, found = crossings(column, pieces, np.asarray(limits, np.float64))
    return tuple(np.union1d(pieces.last, found).tolist())


def runs_within(column: Column, low: float, high: float) -> list[Run]:
    """The raw numbers that the column turns into values from low to high."""
    pieces = Pieces.ending_at(divided(column, [np.nextafter(np.float64(low), -np.inf), high]))
    values = column(pieces.last).astype(np.float64)
    return pieces.runs((low <= values) & (values <= high))
