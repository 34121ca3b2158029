"""A ceiling on a curve (model/curves.py), from the one question that an oracle answers.

The values of the curve's sums are divided into boxes. A box whose corner keeps the curve within a level is harmless.
Of any other the oracle is asked whether some input is above all its floors. If none is, the box is empty. If one is,
and is itself harmless, the largest harmless part around it is cut off, and the rest is asked about in turn. The corners
that are left form a staircase, under which every input lies.

`_Box` and the answers of the oracle carry the truth: a ceiling is the curve's exact value at the highest corner of a
finished staircase. Where to cut is a heuristic, which works in floating point.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from auditor.algorithms.context import Context
from auditor.model.curves import Curve
from auditor.model.score import Box, Ints, Point
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Oracle
from auditor.solvers.proof import Proof

Corner = tuple[int, ...]  # per sum, a value in steps of the grid
_NODES_PER_BOX = 500  # what working on one is charged
_WAYS = 32  # in which a search for a cut divides its range at once


@dataclass(eq=False)
class _Box:
    """The values of the sums that are above the floors, and do not pass the corner."""

    floors: Mapping[int, int]  # by the place of a sum, in rising order; a sum need have none
    corner: Corner
    cut_at: tuple[int, int] | None = None  # a sum, and the highest value that it has in the first part
    parts: list[_Box] = field(default_factory=list)
    is_empty: bool = False
    proof: Proof | None = None  # that it is empty, if the oracle wrote one

    def cut(self, place: int, value: int) -> list[_Box]:
        """The part in which one sum is at most the value, and the rest."""
        assert self.floors.get(place, value - 1) < value < self.corner[place]
        lower = _Box(self.floors, (*self.corner[:place], value, *self.corner[place + 1 :]))
        upper = _Box(dict(sorted({**self.floors, place: value}.items())), self.corner)
        self.cut_at = place, value
        self.parts = [lower, upper]
        return self.parts

    def in_preorder(self) -> Iterator[_Box]:
        stack = [self]
        while stack:
            box = stack.pop()
            yield box
            stack += reversed(box.parts)


class Level(NamedTuple):
    """Limits on a curve: for the integer scores, and in the library."""

    of_sums: float = math.inf
    in_library: float = math.inf


class Staircase:
    """What is known of one curve on a box. The oracle's scores are the curve's sums."""

    def __init__(self, curve: Curve, oracle: Oracle, box: Box) -> None:
        self.curve = curve
        self._oracle = oracle
        self._box = box
        self._reached: dict[Corner, Point] = {}  # every witness so far, by its sums
        self._caps: dict[int, tuple[int, Proof | None]] = {}  # the proven ceilings of single sums
        self._standing = _Box({}, curve.top)  # the best staircase that was finished
        self._values: dict[tuple[Corner, int], Decimal] = {}  # of the curve, by corner and rounding

    def note(self, point: Point) -> Corner:
        """Keep a witness. Returns its sums."""
        corner = tuple(self._oracle.values(point))
        self._reached.setdefault(corner, point)
        return corner

    @property
    def has_witness(self) -> bool:
        return bool(self._reached)

    def best(self, rounding: int = 0) -> tuple[Decimal, Point]:
        corner = max(self._reached, key=lambda each: self._value(each, rounding))
        return self._value(corner, rounding), self._reached[corner]

    def ceiling(self, rounding: int = 0) -> Decimal:
        return self._height(self._standing, rounding)

    def _height(self, root: _Box, rounding: int) -> Decimal:
        kept = (box for box in root.in_preorder() if not box.parts and not box.is_empty)
        return max(self._value(box.corner, rounding) for box in kept)

    def _value(self, corner: Corner, rounding: int) -> Decimal:
        if (corner, rounding) not in self._values:
            self._values[corner, rounding] = self.curve.exactly(corner, rounding)
        return self._values[corner, rounding]

    def _offer(self, root: _Box, limit: float = -math.inf) -> None:
        """Keep a finished staircase that is lower. In the library it must be no higher, or else within the limit.

        One that brings the ceiling within the limit is kept in any case.
        """
        before, after = self.ceiling(rounding=1), self._height(root, rounding=1)
        is_lower = self._height(root, rounding=0) <= self.ceiling() and after <= max(before, Decimal(limit))
        if is_lower or after <= Decimal(limit) < before:
            self._standing = root

    def _capped(self) -> tuple[_Box, _Box]:
        """A new staircase that has just the caps, and the box that they leave."""
        root = left = _Box({}, self.curve.top)
        for place, (cap, proof) in self._caps.items():
            left, above = left.cut(place, cap)
            above.is_empty, above.proof = True, proof
        return root, left

    def _cap(self, place: int, cap: int, proof: Proof | None) -> None:
        if cap < self._caps.get(place, (self.curve.top[place], None))[0]:
            self._caps[place] = cap, proof
            self._offer(self._capped()[0])

    def cap_below(self, level: Level, budget: Budget) -> None:
        """Try to reach the level by one leading sum alone, on which the search is at its strongest."""
        top = self.curve.top
        cap = self._last_within(level, top, 0, -top[0]) if self.curve.leading == 1 else None
        if cap is not None and cap < top[0]:
            answer = self._oracle.decide(self._box, {0: cap}, budget, prove=True)
            if answer.witness:
                self.note(answer.witness)
            elif answer.safe:
                self._cap(0, cap, answer.proof)

    def cap_at_peaks(self, budget: Budget, start: Point | None) -> None:
        """Maximise each leading sum. Under any budget that gives it a cap."""
        count = self.curve.leading
        for place in range(count):
            peak = self._oracle.maximise(place, self._box, budget.share(1 / (count - place)), start)
            self._cap(place, peak.ceiling, peak.proof)
            if peak.witness:
                self.note(peak.witness)

    def lower_to(self, level: Level, budget: Budget) -> bool:
        """Finish a staircase at about the level, or else reach a point above it. Returns whether either was done."""
        root, left = self._capped()
        waiting = [left]
        while waiting:
            box = waiting.pop()
            if self._is_within(level, box.corner):
                continue
            if budget.spent:
                return False
            budget.charge(_NODES_PER_BOX)
            box = self._without_harmless_slabs(box, level)
            corner = self._corner_above(box, budget)
            if box.is_empty:
                continue
            if corner is None or not self._is_within(level, corner):
                return corner is not None
            for place, value in enumerate(self._grown(corner, box.corner, level)):
                if value < box.corner[place]:
                    box, rest = box.cut(place, value)
                    waiting.append(rest)
        self._offer(root, level.in_library)
        return True

    def _is_within(self, level: Level, corner: Corner | Ints) -> Any:
        """For one corner, or for an array with a corner in each column."""
        within = np.ones(np.shape(corner)[1:], np.bool_)
        for rounding, height in enumerate(level):
            if height < math.inf:
                within &= self.curve.roughly(corner, rounding) <= height
        return within

    def _without_harmless_slabs(self, box: _Box, level: Level) -> _Box:
        """Raise each floor as far as the level allows. Returns the part that is left."""
        for place, top in enumerate(self.curve.top):
            value = self._last_within(level, box.corner, place, box.floors.get(place, -top) + 1)
            if value is not None and value < box.corner[place]:
                _, box = box.cut(place, value)
        return box

    def _corner_above(self, box: _Box, budget: Budget) -> Corner | None:
        """That of an input which is above the box's floors. None if the box is found empty, or the budget runs out."""
        for corner in reversed(self._reached):
            if all(corner[place] > floor for place, floor in box.floors.items()):
                return corner
        limits = box.floors or {0: -self.curve.top[0] - 1}
        answer = self._oracle.decide(self._box, limits, budget, prove=True)
        box.is_empty, box.proof = answer.safe, answer.proof
        return self.note(answer.witness) if answer.witness else None

    def _grown(self, harmless: Corner, most: Corner, level: Level) -> Corner:
        """A harmless corner up to `most`. Sums that can go all the way do; the rest rise together, and then singly."""
        corner = list(map(min, harmless, most))
        places = range(len(corner))
        for place in reversed(places):
            if self._is_within(level, (*corner[:place], most[place], *corner[place + 1 :])):
                corner[place] = most[place]
        start, end = np.array(corner)[:, np.newaxis], np.array(most)[:, np.newaxis]
        step = _last(lambda steps: self._is_within(level, np.minimum(start + steps, end)), 0, int((end - start).max()))
        corner = [min(value + (step or 0), last) for value, last in zip(corner, most)]
        for place in places:
            highest = (*corner[:place], most[place], *corner[place + 1 :])
            value = self._last_within(level, highest, place, corner[place])
            corner[place] = corner[place] if value is None else value
        return tuple(corner)

    def _last_within(self, level: Level, corner: Corner, place: int, least: int) -> int | None:
        """The highest value, from `least` to its own, that one sum of the corner can have within the level."""

        def holds(values: Ints) -> Any:
            corners = np.repeat(np.array(corner)[:, np.newaxis], len(values), axis=1)
            corners[place] = values
            return self._is_within(level, corners)

        return _last(holds, least, corner[place])

    def evidence(self, context: Context) -> tuple[list[Any], list[Proof]]:
        """The best staircase as a certificate has it, and the proof of each empty box."""
        steps: list[Any] = []
        proofs = []
        for box in self._standing.in_preorder():
            if box.cut_at:
                steps.append([box.cut_at[0], str(box.cut_at[1])])
            elif box.is_empty:
                steps.append("x")
                proofs.append(context.proof(self._oracle, self._box, box.floors, box.proof))
            else:
                steps.append(".")
        return steps, proofs


def _last(holds: Callable[[Ints], Any], least: int, most: int) -> int | None:
    """The last number from `least` to `most` of which a test holds, that holds up to some point and no further."""
    if least > most or not holds(np.array([least]))[0]:
        return None
    while least < most:
        values = [most - (most - least) * way // _WAYS for way in reversed(range(_WAYS))]
        held = [*holds(np.array(values)).tolist(), False]
        count = held.index(False)
        least = values[count - 1] if count else least
        most = values[count] - 1 if count < _WAYS else most
    return least
