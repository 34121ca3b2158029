"""The oracles that one question builds for scores of its own, such as differences. Each can be large."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from auditor.algorithms.context import Context
from auditor.model.score import Score
from auditor.solvers.budget import Budget
from auditor.solvers.cost import index_cost
from auditor.solvers.oracle import Oracle
from auditor.solvers.rough import Rough

_MOST_KEPT = 4
_MEMORY_SHARE = 0.4  # of the limit, for their indexes together; the joint bound and the scores need the rest


class _Entry(NamedTuple):
    oracle: Oracle
    size: float  # in bytes


def new_oracle(context: Context, scores: Sequence[Score], budget: Budget, among: int = 1) -> Oracle:
    """The solver's own or, if the budget cannot afford so many of that cost, the rough one. It is not refined."""
    seconds, size = index_cost(scores)
    if budget.affords(among * seconds, among * size / _MEMORY_SHARE):
        return context.plain_oracle(scores)
    return Rough(scores)


class Kept:
    """The few that were used last, as far as the memory allows."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._entries: dict[Hashable, _Entry] = {}  # the latest last

    def oracle(self, key: Hashable, scores: Callable[[], Sequence[Score]], budget: Budget) -> Oracle:
        """The one kept under `key`, or else a new one for `scores()`."""
        entry = self._entries.pop(key, None)
        if entry is None:
            own = scores()
            size = index_cost(own).size
            self._make_room(budget.monitor.most_bytes * _MEMORY_SHARE - size)
            entry = _Entry(new_oracle(self._context, own, budget), size)
        self._entries[key] = entry
        return entry.oracle

    def _make_room(self, most_bytes: float) -> None:
        entries = self._entries
        while entries and (len(entries) >= _MOST_KEPT or sum(each.size for each in entries.values()) > most_bytes):
            del entries[next(iter(entries))]
