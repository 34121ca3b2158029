"""Local search (climb.py), as Python calls it. A heuristic, but its values are true values of true points."""

from __future__ import annotations

from typing import NamedTuple

from auditor.model.score import Point
from auditor.solvers.oracle import Limits
from auditor.solvers.search import balance, entries
from auditor.solvers.search.climb import INCUMBENT, POOL, new_climb
from auditor.solvers.search.leaf_index import LeafIndex
from auditor.solvers.search.native import Array
from auditor.solvers.search.work import NODES, SEED, ask, new_work


class Found(NamedTuple):
    value: int
    point: Point
    nodes: int  # that it took


class Explorer:
    """The good points that are known for each score, and the arrays in which to look for better ones."""

    def __init__(self, index: LeafIndex) -> None:
        self.work = new_work(index)
        self.climb = new_climb(index)
        self.incumbents = self.climb.pool.reshape(len(index.base), POOL, index.variables)[:, INCUMBENT]
        self._index = index

    def forget(self, start: Point | Array | None) -> None:
        """Begin again at `start` or else the first cells, so that no answer depends on the last."""
        self.incumbents[:] = 0 if start is None else start
        self.climb.pooled[:] = 1
        self.work.reg[SEED] = 1

    def copy(self) -> Explorer:
        """Another, which knows the same points."""
        other = Explorer(self._index)
        other.climb.pool[:] = self.climb.pool
        other.climb.pooled[:] = self.climb.pooled
        other.work.reg[SEED] = self.work.reg[SEED]
        return other

    def improve(self, which: int, flags: Array, enough: int, kicks: int) -> Found:
        """The best point of the box that is found from the known ones. It stops once a value passes `enough`."""
        value = entries.improve(self._index, self.work, self.climb, flags, which, enough, kicks)
        return Found(value, tuple(self.climb.best.tolist()), int(self.work.reg[NODES]))

    def balance(self, limits: Limits, which: int, flags: Array, kicks: int) -> Found:
        """Go on from the last point, towards one that passes all the limits. Its value is its least excess."""
        ask(self._index, self.work, limits)
        excess = balance.balance(self._index, self.work, self.climb, flags, which, kicks)
        return Found(excess, tuple(self.climb.point.tolist()), int(self.work.reg[NODES]))

    def restart(self, which: int, start: Array) -> None:
        """Let the next search for this score know only this point."""
        self.incumbents[which] = start
        self.climb.pooled[which] = 1
