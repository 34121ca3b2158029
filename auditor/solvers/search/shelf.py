"""Searches that ran out of their share, kept so that a later share of the same question goes on with them.

Another question never finds them, so an answer does not depend on what was asked before.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

from auditor.solvers.budget import Budget

_MOST_KEPT = 4  # per question; the oldest goes first
T = TypeVar("T")


class Shelf(Generic[T]):
    def __init__(self) -> None:
        self._kept: WeakKeyDictionary[Budget, dict[Hashable, T]] = WeakKeyDictionary()

    def take(self, key: Hashable, budget: Budget) -> T | None:
        return self._kept.get(budget.whole, {}).pop(key, None)

    def keep(self, key: Hashable, search: T, budget: Budget) -> None:
        kept = self._kept.setdefault(budget.whole, {})
        kept[key] = search
        if len(kept) > _MOST_KEPT:
            del kept[next(iter(kept))]
