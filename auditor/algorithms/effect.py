"""The effect of one feature with all else held: for each band, the least and the greatest change in score.

The first input of a pair has the starting value, and the second has a value in the band. Their difference is a score
(model/pair.py), in which every tree that cannot tell the two apart has cancelled, and the oracle maximises it both
ways. Each band has a proven ceiling for each direction from the start, so any budget gives a range that holds.

The ceilings carry the truth. How the bands share the budget, and where each search starts, are heuristics.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

from auditor.algorithms.context import SIGNS, UP, Context
from auditor.algorithms.existence import require_input
from auditor.algorithms.kept import Kept
from auditor.algorithms.turns import GLANCE_NODES, lateness, turns
from auditor.evidence.certificate import Certificate, chain
from auditor.model.feature import Value
from auditor.model.links import RealPoint
from auditor.model.pair import Difference, Pair
from auditor.model.regions import ranges_of
from auditor.model.score import Point, Score, with_cells
from auditor.model.space import Row, Space
from auditor.model.term import Term
from auditor.solvers.budget import Budget
from auditor.solvers.monitor import Closing
from auditor.solvers.oracle import Oracle, Peak
from auditor.solvers.proof import BY_CHEAP_BOUND, Proof
from auditor.solvers.refining.oracle import NO_VALUE

_FAIR_SHARES = 8  # that one end may take while all before it have closed, since a search that is cut short is wasted


@dataclass(frozen=True)
class Change:
    """What is to be measured: from the inputs of `start` to those of each band. Both are `term`, narrowed."""

    pair: Pair
    term: Term
    output: int
    value: Value  # of the feature, at the start
    start: Term
    bands: Mapping[str, Term]  # by their literals


@dataclass(eq=False)
class Band:
    """The change in score to this band is at most the ceiling of UP, and at least minus that of DOWN."""

    literal: str
    term: Term
    difference: Difference
    peaks: list[Peak]  # per direction. One that has no witness yet has NO_VALUE

    @property
    def is_empty(self) -> bool:
        """Whether it is proven that formulas, rules or `near` leave it no pair."""
        return any(peak.ceiling == NO_VALUE for peak in self.peaks)

    @property
    def exact(self) -> bool:
        return all(peak.exact for peak in self.peaks)

    def note(self, direction: int, peak: Peak) -> None:
        """Keep the better witness, and the lower ceiling. A witness serves both directions."""
        own = self.peaks[direction]
        if peak.ceiling < own.ceiling:
            self.peaks[direction] = own._replace(ceiling=peak.ceiling, proof=peak.proof)
        for each, value in ((direction, peak.value), (1 - direction, -peak.value)):
            if peak.witness and value > self.peaks[each].value:
                self.peaks[each] = self.peaks[each]._replace(value=value, witness=peak.witness)


@dataclass(frozen=True, eq=False)
class Effect:
    change: Change
    bands: list[Band]
    reason: str | None  # why some band is not known to be exact
    _pairs: list[tuple[int, int]] = field(repr=False)  # the trees that were multiplied out

    def witnesses(self, band: Band) -> list[list[Row]]:
        """The two inputs of the least change found, and then those of the greatest. Empty if none was found."""
        return [self._inputs(band, peak.witness) for peak in band.peaks if peak.witness]

    def _inputs(self, band: Band, point: Point) -> list[Row]:
        pair = self.change.pair
        if isinstance(point, RealPoint):
            return list(pair.inputs(point.values))
        first_point, second_point = pair.inputs(point)
        first = pair.space.witness(first_point, self.change.start)
        return [first, pair.space.witness(second_point, band.term, near=first)]

    @cached_property
    def certificate(self) -> Certificate:
        change = self.change
        space = change.pair.space
        feature = space.names[change.pair.varied[0]]
        stated = [
            {
                "values": band.term.parts[feature].to_json(),
                "ceilings": None if band.is_empty else [str(peak.ceiling) for peak in band.peaks],
            }
            for band in self.bands
        ]
        claim = {
            "kind": "effect",
            "term": change.term.to_json(),
            "feature": feature,
            "start": change.value,
            "output": change.output,
            "bands": stated,
        }
        filled = [band for band in self.bands if not band.is_empty]
        proofs = [_proof_of_none(band) for band in self.bands if band.is_empty]
        proofs += [_proof(band.peaks[direction]) for direction in SIGNS for band in filled]
        inputs = [each for band in filled for pair in self.witnesses(band) for each in pair]
        return Certificate(space, claim, proofs, {"pairs": self._pairs, "witnesses": chain(space, inputs)})


def _proof(peak: Peak) -> Proof:
    assert peak.proof
    return peak.proof


def _proof_of_none(band: Band) -> Proof:
    """A ceiling below every score is proven only by showing that each region holds no pair."""
    return next(peak.proof for peak in band.peaks if peak.ceiling == NO_VALUE and peak.proof)


class _End(NamedTuple):
    band: Band
    direction: int


class _Oracles:
    """Each band's oracle, for −change and +change."""

    def __init__(self, context: Context, change: Change) -> None:
        self._context = context
        self._change = change
        self._kept = Kept(context)

    def of(self, band: Band, budget: Budget) -> Oracle:
        context, pair = self._context, self._change.pair

        def scores() -> list[Score]:
            score = band.difference.score
            return [-score, score]

        plain = self._kept.oracle(band, scores, budget)
        if not context.space.is_tied:
            return plain
        (v,) = pair.varied
        scope = context.scope.paired(pair.twins).within(band.term)
        at_start = ranges_of(self._change.start, context.space.variables)
        ranges = {**scope.ranges, v: at_start[v]} if v in at_start else scope.ranges
        return context.refined(plain, replace(scope, ranges=ranges))


def effect(context: Context, change: Change, budget: Budget) -> Effect:
    """The range of the change to each band. The bands share the budget."""
    require_input(context, change.start)
    pair, space = change.pair, context.space
    (v,) = change.pair.varied
    from_start = pair.double(space.box(change.start))
    boxes = [with_cells(from_start, pair.twins[v], space.box(term)[v]) for term in change.bands.values()]
    differences = pair.differences((change.output, change.output), boxes, lateness(budget))
    bands = [_band(*stretch, difference) for stretch, difference in zip(change.bands.items(), differences.on)]
    _narrow(space, bands, _Oracles(context, change), budget)
    reason = None if all(band.is_empty or band.exact for band in bands) else budget.reason
    if reason is None and space.blurred:
        reason = "blurred"
    return Effect(change, bands, reason, differences.pairs)


def _band(literal: str, term: Term, difference: Difference) -> Band:
    peaks = [Peak(NO_VALUE, (), difference.ceiling(sign), Proof(BY_CHEAP_BOUND)) for sign in SIGNS.values()]
    return Band(literal, term, difference, peaks)


def _show(space: Space, end: _End, budget: Budget, value: int, ceiling: int) -> None:
    """Show one end of a band's range, with what a search that is still running has found."""
    known = end.band.peaks[end.direction]
    value = max(value, known.value)
    low = -math.inf if value == NO_VALUE else space.grid.real(value)
    high = space.grid.real(min(ceiling, known.ceiling))
    units = "output" if space.model.link.name == "identity" else "score"
    if end.direction == UP:
        budget.show(Closing("greatest change", low, high, units))
    else:
        budget.show(Closing("least change", -high, -low, units))


def _narrow(space: Space, bands: list[Band], oracles: _Oracles, budget: Budget) -> None:
    """After a glance at each end, close them from the narrowest gap up, as long as that goes well. Then take turns.

    A search starts from the band's own witness, or else from the latest one of that direction.
    """
    latest: dict[int, Point] = {}

    def gap(end: _End) -> int:
        peak = end.band.peaks[end.direction]
        return 0 if end.band.is_empty else peak.ceiling - peak.value

    def is_open(end: _End) -> bool:
        return gap(end) > 0

    def search(end: _End, share: Budget) -> None:
        band, direction = end
        start = band.peaks[direction].witness or latest.get(direction)
        share.where = band.literal
        watched = share.watched(partial(_show, space, end, share))
        peak = oracles.of(band, share).maximise(direction, band.difference.box, watched, start)
        band.note(direction, peak)
        if peak.witness:
            latest[direction] = peak.witness

    ends = [_End(band, direction) for band in bands for direction in SIGNS]
    for end in ends:
        if is_open(end) and not budget.spent:
            search(end, budget.share(nodes=GLANCE_NODES))
    waiting = sorted(filter(is_open, ends), key=gap)
    for done, end in enumerate(waiting):
        if is_open(end) and not budget.spent:
            search(end, budget.share(min(_FAIR_SHARES / (len(waiting) - done), 1)))
        if is_open(end):
            break
    for end, share in turns(ends, is_open, budget):
        search(end, share)
