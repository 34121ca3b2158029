"""What G and E found for one row. Its term and its certificate are made when they are first asked for."""

from __future__ import annotations

from functools import cached_property

from auditor.algorithms.context import Context
from auditor.algorithms.evaluate import peaks_evidence
from auditor.algorithms.outcome import Outcome, outcome
from auditor.evidence.certificate import Certificate, chain
from auditor.model.feature import Label
from auditor.model.goal import Goal, Interval
from auditor.model.score import Point
from auditor.model.space import Row
from auditor.model.term import Term
from auditor.model.variable import run_of
from auditor.solvers.oracle import Grown, Growth


class Explanation:
    """For every input that `term` covers, the prediction lies in `bounds`, and so in `interval`."""

    def __init__(self, context: Context, row: Row, task: Growth, goal: Goal, grown: Grown, reason: str) -> None:
        self._context, self._row, self._task, self._goal, self._grown = context, row, task, goal, grown
        self._space, self._peaks, self._reason = context.space, tuple(grown.peaks.values()), reason
        self.box = grown.box

    @cached_property
    def term(self) -> Term:
        return self._space.term(self.box)

    @property
    def features(self) -> list[str]:
        return self.term.features

    @property
    def literals(self) -> list[str]:
        return self.term.literals

    @property
    def size(self) -> int:
        """The number of literals, a two-sided range counting as two."""
        return sum(len(v.literals(cells)) for v, cells in zip(self._space.variables, self.box))

    @property
    def codes(self) -> list[str]:
        """The reason codes of the features, for those that have one."""
        return [v.code for v, cells in zip(self._space.variables, self.box) if v.code and cells != v.full]

    @cached_property
    def _outcome(self) -> Outcome:
        return outcome(self._context, self._goal, self._task.point)

    @property
    def prediction(self) -> float:
        return self._outcome.prediction

    @property
    def interval(self) -> Interval:
        return self._outcome.interval

    @property
    def units(self) -> str:
        return self._outcome.units

    @property
    def decision(self) -> Label | None:
        return self._outcome.label

    @property
    def bounds(self) -> Interval:
        """It, if `exact`, or else an interval that holds it. Among several classes: the least lead over any rival."""
        real, link = self._space.grid.real, self._space.model.link
        if self._goal.rivals:
            return real(-max(peak.ceiling for peak in self._peaks)), None
        return link.of(real(-self._peaks[0].ceiling)), link.of(real(self._peaks[1].ceiling))

    @property
    def exact(self) -> bool:
        return all(peak.exact for peak in self._peaks)

    @property
    def imprecision(self) -> float | None:
        """The length of It."""
        return _length(self.bounds)

    @property
    def reduction(self) -> float | None:
        """The share of the asked interval that It leaves unused."""
        asked, found = _length(self.interval), self.imprecision
        return None if asked is None or found is None else (asked - found) / asked if asked else 0.0

    @cached_property
    def _blocked(self) -> dict[int, dict[int, Point]]:
        """Per variable, the cells outside the box in which a witness is known."""
        blocked: dict[int, dict[int, Point]] = {}
        for witness in self._grown.witnesses:
            v = next(v for v, cell in enumerate(witness) if not self.box[v] >> cell & 1)
            blocked.setdefault(v, {})[witness[v]] = tuple(witness)
        return blocked

    @cached_property
    def _for_minimal(self) -> list[Point | None]:
        return [
            next((w for cell, w in self._blocked.get(i, {}).items() if not literal >> cell & 1), None)
            for i, v in enumerate(self._space.variables)
            for literal in v.literals(self.box[i])
        ]

    @cached_property
    def _for_widest(self) -> list[Point | None]:
        found = []
        for i, (v, cells) in enumerate(zip(self._space.variables, self.box)):
            numbers, blocked = cells & run_of(0, len(v.low) - 1), self._blocked.get(i, {})
            ends = [(numbers & -numbers).bit_length() - 2, numbers.bit_length()] if numbers else []
            addable = [c for c in ends if 0 <= c < len(v.low)] + list(range(len(v.low), v.size))
            found += [blocked.get(c) for c in addable if not cells >> c & 1]
            found += [next(iter(blocked.values()), None)] * bool(v.low and not numbers)  # `is missing` has no neighbour
        return found

    @property
    def minimal(self) -> bool:
        """Proven: no literal can be dropped."""
        return None not in self._for_minimal

    @property
    def widest(self) -> bool:
        """Proven: no threshold can move out by one cell, and no category can be added."""
        return None not in self._for_widest

    @cached_property
    def _witnesses(self) -> list[Point]:
        """Those that the certificate needs."""
        points = self._for_widest if self.widest else self._for_minimal if self.minimal else []
        return sorted(filter(None, points))

    @cached_property
    def narrowed(self) -> bool:
        """Whether `minimal` and `widest` are proven only for limits that are narrowed by the library's rounding."""
        oracle, limits = self._context.directions(self._goal), self._goal.limits

        def surely_breaks(point: Point) -> bool:
            return any(limit and value > limit.sure for value, limit in zip(oracle.values(point), limits))

        return not all(map(surely_breaks, self._witnesses))

    @property
    def reason(self) -> str | None:
        """Why G or E is unfinished: timeout, nodes, interrupted, or pinned if the user held a literal."""
        if self.exact and (self.widest if self._task.widen else self.minimal):
            return None
        return "pinned" if self.exact and self._task.frame != self._space.layout.full else self._reason

    @cached_property
    def certificate(self) -> Certificate:
        space, row = self._space, self._row
        part = peaks_evidence(
            self._context, self._context.directions(self._goal), self.term, self.box, self._peaks, row
        )
        witnesses = [space.witness(point, near=row) for point in self._witnesses]
        claim = {"kind": "explanation", "row": space.named(row), "term": self.term.to_json()}
        claim |= {"goal": self._goal.to_json(), "minimal": self.minimal, "widest": self.widest, **part.claim}  # type: ignore[dict-item]
        return Certificate(space, claim, part.proofs, {**part.evidence, "witnesses": chain(space, witnesses, row)})


def _length(interval: Interval) -> float | None:
    return None if interval[0] is None or interval[1] is None else interval[1] - interval[0]
