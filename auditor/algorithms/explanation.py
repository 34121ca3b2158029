"""What G and E found for one row. Its term and its certificate are made when they are first asked for.

The box is proven safe, whatever the budget was. That it cannot be enlarged is a further claim, and rests on G's
witnesses. Each lies outside the box in one variable only, so it blocks one cell: a box with that cell added would hold
the witness. `_for_minimal` and `_for_widest` carry that truth, by naming a witness for each enlargement.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from auditor.algorithms.bitsets import has
from auditor.algorithms.context import DOWN, UP, Context
from auditor.algorithms.evaluate import peaks_evidence
from auditor.algorithms.outcome import Outcome, outcome
from auditor.algorithms.readable import readable_term
from auditor.evidence.certificate import Certificate, chain
from auditor.model.feature import Label
from auditor.model.goal import Goal, Interval
from auditor.model.score import Point
from auditor.model.space import Row
from auditor.model.term import Term
from auditor.model.variable import Variable, highest, lowest, run_of
from auditor.solvers.oracle import Grown, Growth


class Generated(NamedTuple):
    """One run of G and E: what was asked, and what came of it."""

    context: Context
    row: Row
    goal: Goal
    task: Growth
    grown: Grown  # with a peak for every direction, in their order
    budget_reason: str  # why it is unfinished, if it is
    cut_short: bool = False  # the budget ran out in a search that chose among explanations


class Explanation:
    """For every input that `term` covers, the prediction lies in `bounds`, and so in `interval`."""

    def __init__(self, generated: Generated) -> None:
        self.box = generated.grown.box
        self._generated = generated
        self._context = generated.context
        self._space = generated.context.space
        self._row = generated.row
        self._goal = generated.goal
        self._task = generated.task
        self._peaks = tuple(generated.grown.peaks.values())

    def cut_short(self, reason: str) -> Explanation:
        """The same explanation, whose `reason` tells that more budget might have given another."""
        return Explanation(self._generated._replace(budget_reason=reason, cut_short=True))

    @cached_property
    def term(self) -> Term:
        return self._space.term(self.box)

    @cached_property
    def readable_term(self) -> Term:
        """The same term, with its literals rounded inward and put in order for people."""
        return readable_term(self._context, self.box, self._row, self._goal)

    @property
    def features(self) -> list[str]:
        return self.readable_term.features

    @property
    def literals(self) -> list[str]:
        return self.readable_term.literals

    @property
    def size(self) -> int:
        """The number of literals, a two-sided range counting as two."""
        return sum(len(variable.literals(cells)) for variable, cells in zip(self._space.variables, self.box))

    @property
    def codes(self) -> list[str]:
        """The reason codes of the features, for those that have one."""
        codes = {variable.name: variable.code for variable in self._space.variables}
        return [code for name in self.features if (code := codes[name])]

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
        grid = self._space.grid
        if self._goal.rivals:
            return grid.real(-max(peak.ceiling for peak in self._peaks)), None
        link = self._space.model.link
        return link.of(grid.real(-self._peaks[DOWN].ceiling)), link.of(grid.real(self._peaks[UP].ceiling))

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
        asked = _length(self.interval)
        found = self.imprecision
        if asked is None or found is None:
            return None
        return (asked - found) / asked if asked else 0.0

    @cached_property
    def _blocked(self) -> list[dict[int, Point]]:
        """Per variable, the cells outside the box in which a witness is known, each with that witness."""
        blocked: list[dict[int, Point]] = [{} for _ in self.box]
        for witness in self._generated.grown.witnesses:
            for v, cells in enumerate(self.box):
                if not (cells >> witness[v]) & 1:
                    blocked[v][witness[v]] = witness if isinstance(witness, tuple) else tuple(witness)
                    break
            else:
                raise RuntimeError("a witness lies in a box that was proven safe; please report this model")
        return blocked

    @cached_property
    def _for_minimal(self) -> list[Point | None]:
        """Per literal, a witness that only this literal excludes, or None if none is known."""
        witnesses = []
        for variable, cells, blocked in zip(self._space.variables, self.box, self._blocked):
            literals = variable.literals(cells)
            for literal, other in zip(literals, reversed(literals)):
                excluded_by_it_alone = (variable.full if other == literal else other) & ~literal
                found = (witness for cell, witness in blocked.items() if has(excluded_by_it_alone, cell))
                witnesses.append(next(found, None))
        return witnesses

    @cached_property
    def _for_widest(self) -> list[Point | None]:
        """Per smallest enlargement of the box, a witness that it would let in, or None if none is known."""
        witnesses = []
        for variable, cells, blocked in zip(self._space.variables, self.box, self._blocked):
            if cells == variable.full:
                continue
            numbers = cells & run_of(0, len(variable.low) - 1)
            witnesses += [blocked.get(cell) for cell in _addable(variable, numbers) if not has(cells, cell)]
            if variable.low and not numbers:  # `is missing` has no neighbour, so it can only be dropped whole
                witnesses.append(next(iter(blocked.values()), None))
        return witnesses

    @property
    def minimal(self) -> bool:
        """Proven: no literal can be dropped. To drop one is to enlarge the box, so a widest box is minimal."""
        return self.widest or None not in self._for_minimal

    @property
    def widest(self) -> bool:
        """Proven: no threshold can move out by one cell, and no category can be added."""
        return None not in self._for_widest

    @cached_property
    def _witnesses(self) -> list[Point]:
        """Those that the certificate needs, for the stronger of the two claims that holds."""
        if self.widest:
            return sorted(filter(None, self._for_widest))
        if self.minimal:
            return sorted(filter(None, self._for_minimal))
        return []

    @cached_property
    def narrowed(self) -> bool:
        """Whether `minimal` and `widest` are proven only for limits that are narrowed by the library's rounding."""
        oracle = self._context.directions(self._goal)
        limits = self._goal.limits

        def surely_breaks(point: Point) -> bool:
            return any(limit and value > limit.sure for value, limit in zip(oracle.values(point), limits))

        return not all(map(surely_breaks, self._witnesses))

    @property
    def reason(self) -> str | None:
        """Why G or E is unfinished: timeout, nodes, memory, interrupted, or pinned if the user held a literal."""
        if self.exact and not self._generated.cut_short:
            fully_grown = self.widest if self._task.widen else self.minimal
            if fully_grown:
                return None
            if self._task.frame != self._space.layout.full:
                return "pinned"
        return self._generated.budget_reason

    @cached_property
    def certificate(self) -> Certificate:
        space = self._space
        oracle = self._context.directions(self._goal)
        part = peaks_evidence(self._context, oracle, self.term, self.box, self._peaks, self._row)
        witnesses = [space.witness(point, near=self._row) for point in self._witnesses]
        claim = {
            "kind": "explanation",
            "row": space.named(self._row),
            "term": self.term.to_json(),
            "goal": self._goal.to_json(),
            "minimal": self.minimal,
            "widest": self.widest,
            **part.claim,
        }
        evidence = {**part.evidence, "witnesses": chain(space, witnesses, self._row)}
        return Certificate(space, claim, part.proofs, evidence)


def _addable(variable: Variable, numbers: int) -> list[int]:
    """The cells that can join a run of numeric cells: the one at each end of it, and every cell that is no number."""
    count = len(variable.low)
    ends = [lowest(numbers) - 1, highest(numbers) + 1] if numbers else []
    return [cell for cell in ends if 0 <= cell < count] + list(range(count, variable.size))


def _length(interval: Interval) -> float | None:
    low, high = interval
    return None if low is None or high is None else high - low
