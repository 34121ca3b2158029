"""What a descent is asked."""

from __future__ import annotations

from typing import NamedTuple

from auditor.solvers.oracle import Limits
from auditor.solvers.search import entries
from auditor.solvers.search.leaf_index import LeafIndex
from auditor.solvers.search.native import Array
from auditor.solvers.search.work import FOUND, MOST_RISE, PROVE, Work, ask, new_work

FAR = 1 << 60  # beyond every score, and far from overflow


class Question(NamedTuple):
    """A point's *value* is the first limit, plus the least by which it passes one. With one, that is its score."""

    limits: Limits  # with one score, its limit rises to each better point
    flags: Array  # the box. It is not copied, so a run must not go on once it has changed
    stop: int  # a point whose value passes this ends the search. With several limits it is the first
    prove: bool

    @property
    def first_limit(self) -> int:
        return next(iter(self.limits.values()))

    def start(self, index: LeafIndex, work: Work, nodes: int) -> int:
        """Run a first batch from the box, and return how it ended."""
        ask(index, work, self.limits)
        work.reg[MOST_RISE] = self.stop - self.first_limit
        work.reg[PROVE] = self.prove
        work.reg[FOUND] = 0
        return entries.search(index, work, self.flags, True, nodes)

    def root(self, index: LeafIndex) -> Work:
        """A new descent that stands at the box."""
        work = new_work(index)
        self.start(index, work, 0)
        return work
