"""What the algorithms may ask of a solver."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from auditor.model.score import Box, Point, Score
from auditor.solvers.budget import Budget
from auditor.solvers.proof import Proof

Limits = Mapping[int, int]  # the index of a score: its limit


class Answer(NamedTuple):
    """Yes, with a witness; no; or undecided."""

    decided: bool
    witness: Point | None = None
    proof: Proof | None = None  # of a no, if it was asked for and the oracle writes proofs

    @property
    def safe(self) -> bool:
        return self.decided and self.witness is None


class Peak(NamedTuple):
    """The largest score on a box lies in [value, ceiling]."""

    value: int
    witness: Point  # attains `value`
    ceiling: int
    proof: Proof | None = None  # of the ceiling, if the oracle writes proofs

    @property
    def exact(self) -> bool:
        return self.value == self.ceiling

    def joined(self, later: Peak) -> Peak:
        """What two searches of one box show together: the better witness, and the lower ceiling with its proof."""
        best = later if later.value >= self.value else self
        lowest = later if later.ceiling < self.ceiling else self
        return Peak(best.value, best.witness, lowest.ceiling, lowest.proof)


class Growth(NamedTuple):
    """A task for G: enlarge `box`, on which no score passes its limit, so that this stays true."""

    point: Point  # the row
    box: Box
    limits: Limits
    frame: Box  # cells outside it are never added
    rank: Sequence[int]  # variables of lower rank are freed first; within a rank, the least influential first
    widen: bool  # after dropping literals, add single cells too
    peaks: Mapping[int, Peak] | None = None  # if known: one on `box` for each limit, with a proof that it is kept


class Grown(NamedTuple):
    box: Box  # proven safe
    witnesses: Sequence[Sequence[int]]  # each passes a limit, and lies outside the box in one variable only
    peaks: Mapping[int, Peak]  # on that box, where the oracle found them on the way


class Oracle(Protocol):
    """A solver for some scores over one layout. It remembers nothing that could change a later answer's value.

    Boxes are not empty, and hold each variable's numbers as one run. An oracle serves one thread.
    """

    scores: tuple[Score, ...]

    def values(self, point: Point) -> list[int]:
        """Every score at one point."""

    def decide(self, box: Box, limits: Limits, budget: Budget, prove: bool = False) -> Answer:
        """Does one point of the box take every score in `limits` above its limit?"""

    def maximise(self, which: int, box: Box, budget: Budget, start: Point | None = None) -> Peak:
        """The largest value of one score on the box. `start` is a hint, and may lie outside it."""

    def grow(self, task: Growth, budget: Budget) -> Grown:
        """G. Given budget enough, every oracle returns the box that `stepwise.grow` does."""


def passes(oracle: Oracle, point: Point, limits: Limits) -> bool:
    """Whether the point takes every score in `limits` above its limit."""
    values = oracle.values(point)
    return all(values[which] > limit for which, limit in limits.items())
