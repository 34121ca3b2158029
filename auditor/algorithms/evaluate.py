"""E: the least interval, It, that holds the prediction for every input that a term covers.

The oracle maximises −score and +score on the term's box. Each peak has a witness below it and a proven ceiling above
it, so under any budget the two ceilings give an interval that holds It. A link never reverses the order of scores, so
the ends of that interval go through it as they are.

The ceilings carry the truth, and `peaks_evidence` hands their proofs to the checker.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Protocol

from auditor.algorithms.closing import watching_end
from auditor.algorithms.context import DOWN, UP, Context
from auditor.algorithms.existence import require_input
from auditor.algorithms.turns import equal_turns
from auditor.evidence.certificate import Certificate, chain
from auditor.model.feature import Value
from auditor.model.score import Box, Point
from auditor.model.space import Row, Space
from auditor.model.term import Term
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Oracle, Peak

Peaks = tuple[Peak, ...]  # per direction


class AnyRange(Protocol):
    """What is read of a range: a `Range`, or that of a probability under softmax."""

    @property
    def term(self) -> Term: ...
    @property
    def reason(self) -> str | None: ...
    @property
    def lower(self) -> float: ...
    @property
    def upper(self) -> float: ...
    @property
    def exact(self) -> bool: ...
    @property
    def allowance(self) -> float: ...
    @property
    def attained(self) -> tuple[float, float]: ...
    @property
    def witnesses(self) -> list[dict[str, Value]]: ...
    @property
    def units(self) -> str: ...
    @property
    def certificate(self) -> Certificate: ...


@dataclass(frozen=True, eq=False)
class Range:
    """[lower, upper] holds It, and is It when `exact`. The library's own result may deviate by `allowance` in score."""

    term: Term
    reason: str | None  # why it is not exact: timeout, nodes, memory or interrupted
    _context: Context = field(repr=False)
    _output: int = field(repr=False)
    _peaks: Peaks = field(repr=False)

    def _prediction(self, score: int) -> float:
        space = self._context.space
        return space.model.link.of(space.grid.real(score))

    @property
    def lower(self) -> float:
        return self._prediction(-self._peaks[DOWN].ceiling)

    @property
    def upper(self) -> float:
        return self._prediction(self._peaks[UP].ceiling)

    @property
    def exact(self) -> bool:
        return all(peak.exact for peak in self._peaks)

    @property
    def imprecision(self) -> float:
        return self.upper - self.lower

    @property
    def allowance(self) -> float:
        return self._context.space.grid.allowance(self._output)

    @property
    def attained(self) -> tuple[float, float]:
        """The predictions at the two `witnesses`."""
        return self._prediction(-self._peaks[DOWN].value), self._prediction(self._peaks[UP].value)

    @property
    def scores(self) -> tuple[float, float]:
        """`lower` and `upper` before the link."""
        real = self._context.space.grid.real
        return real(-self._peaks[DOWN].ceiling), real(self._peaks[UP].ceiling)

    @property
    def attained_scores(self) -> tuple[float, float]:
        real = self._context.space.grid.real
        return real(-self._peaks[DOWN].value), real(self._peaks[UP].value)

    @property
    def witnesses(self) -> list[dict[str, Value]]:
        """The inputs with the lowest and the highest prediction found."""
        space = self._context.space
        return [space.named(space.witness(peak.witness, self.term)) for peak in self._peaks]

    @cached_property
    def certificate(self) -> Certificate:
        context = self._context
        box = context.space.box(self.term)
        part = peaks_evidence(context, context.both_ways(self._output), self.term, box, self._peaks, row=None)
        claim = {"kind": "range", "term": self.term.to_json(), "output": self._output, **part.claim}
        return Certificate(context.space, claim, part.proofs, part.evidence)

    @property
    def units(self) -> str:
        """Under softmax one score does not fix a probability, so the range is that of the score."""
        return "score" if self._context.space.model.link.name == "softmax" else "output"


def evaluate(context: Context, term: Term, output: int, budget: Budget) -> Range:
    both_ways = context.within(context.both_ways(output), term)
    peaks = find_peaks(context.space, both_ways, context.space.box(term), budget, require_input(context, term))
    return range_of(context, term, output, peaks, budget)


def find_peaks(space: Space, both_ways: Oracle, box: Box, budget: Budget, start: Point | None) -> Peaks:
    """The peaks of −score and of +score on a box. Where variables are tied, `start` is an input in it."""
    return close_peaks(both_ways, box, (DOWN, UP), budget, start, watch=partial(watching_end, space))


def close_peaks(
    oracle: Oracle,
    box: Box,
    directions: Sequence[int],
    budget: Budget,
    start: Point | None,
    known: Mapping[int, Peak] | None = None,
    watch: Callable[[int, Budget], Budget] = lambda direction, share: share,
) -> Peaks:
    """A peak for each direction, going on from those that are `known`. The open ones get what others leave."""
    peaks = dict(known or {})

    def is_open(direction: int) -> bool:
        return direction not in peaks or not peaks[direction].exact

    for direction, share in equal_turns(list(filter(is_open, directions)), is_open, budget):
        earlier = peaks.get(direction)
        if earlier is None:
            peaks[direction] = oracle.maximise(direction, box, watch(direction, share), start)
        elif not share.spent:
            later = oracle.maximise(direction, box, watch(direction, share), earlier.witness or start)
            peaks[direction] = earlier.joined(later)
    return tuple(peaks[direction] for direction in directions)


def range_of(context: Context, term: Term, output: int, peaks: Peaks, budget: Budget) -> Range:
    """The range that these peaks give. `budget` is the one that they were found with."""
    reason = None if all(peak.exact for peak in peaks) else budget.reason
    return Range(term, reason, context, output, peaks)


def peaks_evidence(
    context: Context, oracle: Oracle, term: Term, box: Box, peaks: Peaks, row: Row | None
) -> Certificate:
    """The part of a certificate that establishes a ceiling, and an attained value, for each direction.

    The witnesses are written as changes to `row`, if there is one.
    """
    space = context.space
    claim = {"ceilings": [str(peak.ceiling) for peak in peaks], "attained": [str(peak.value) for peak in peaks]}
    proofs = [context.proof(oracle, box, {direction: peak.ceiling}, peak.proof) for direction, peak in enumerate(peaks)]
    extremes = [space.witness(peak.witness, term, row) for peak in peaks]
    return Certificate(space, claim, proofs, {"extremes": chain(space, extremes, row)})
