"""The principal reasons why a row misses a goal: the features that would gain it most, each on its own.

A group's gain is the most that the score moves towards the goal when the group takes reference values, every other
feature is held, and computed features follow. That is one peak for each group. A group that cannot help has gain 0.

All of this file carries the truth. Gains are those of the exact sums, in steps of the grid.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from auditor.algorithms.context import Context
from auditor.algorithms.contrast import contrast_oracle, negation_of, only, ways_to
from auditor.algorithms.outcome import Posed, safe_limits
from auditor.errors import UndecidedError
from auditor.evidence.certificate import Certificate, chain
from auditor.model.links import RealPoint
from auditor.model.score import Box, Point, box_of
from auditor.model.space import Row, Space
from auditor.model.term import Term
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Limits, Oracle, passes
from auditor.solvers.proof import Proof
from auditor.solvers.refining import Refining

Group = tuple[int, ...]  # variables that move together


def groups_of(space: Space) -> list[Group]:
    """The variables that are not computed, each alone or with those that share its code, in the domain's order."""
    groups: dict[int | str, list[int]] = {}
    for v, variable in enumerate(space.variables):
        if not variable.formula:
            groups.setdefault(v if variable.code is None else variable.code, []).append(v)
    return [tuple(group) for group in groups.values()]


class Reference:
    """The groups, and the values that each of their variables may take."""

    def __init__(self, space: Space, term: Term) -> None:
        self.term = term
        self.groups = groups_of(space)
        self.box = space.box(term)
        self.stated = {"reference": term.to_json(), "groups": [[space.names[v] for v in each] for each in self.groups]}


class _Varied(NamedTuple):
    """The inputs in which some variables have reference values, and the others those of the row."""

    variables: Sequence[int]
    oracle: Oracle
    box: Box


class _Closed(NamedTuple):
    """What the oracle has found of those inputs: none passes the limits."""

    varied: _Varied
    limits: Limits
    proof: Proof | None


class Gain(NamedTuple):
    steps: int
    best: Row | None  # an input that attains it, if it is above 0
    closed: _Closed  # no input gains more


@dataclass(frozen=True)
class Reversal:
    """Whether the reasons together can reach the goal. `reversible` is None, with a `reason`, if that is not known."""

    reversible: bool | None
    witness: Row | None = None
    point: Point | None = None
    closed: _Closed | None = None
    reason: str | None = None


def meets_goal(posed: Posed) -> bool:
    """Whether the row surely has the outcome. Only one that may lack it has reasons."""
    values = posed.context.directions(posed.goal).values(posed.point)
    return all(values[direction] <= limit for direction, limit in safe_limits(posed.goal).items())


class Principal:
    """`reasons` are the places of the groups with the largest gains above 0. Of two equal gains, the earlier is first.

    It raises an UndecidedError unless every gain is exact.
    """

    def __init__(self, posed: Posed, reference: Reference, count: int, budget: Budget) -> None:
        self._context, self._row, self._goal = posed
        self._space = self._context.space
        self._point = posed.point
        self._reference = reference
        self._count = count
        self._oracle = contrast_oracle(self._context, self._goal, reach=True)  # its scores rise towards the goal
        if self._space.blurred:
            raise UndecidedError("the model's leaves differ so much in size that rounding can hide a gain", "blurred")

        nearness = self._oracle.values(self._point)
        limits = {negation_of(self._goal, direction): limit for direction, limit in safe_limits(self._goal).items()}
        self._direction = min(limits, key=lambda direction: limits[direction] + nearness[direction])  # furthest off
        self._own = nearness[self._direction]
        self.gains = [self._gain(group, budget) for group in reference.groups]
        helping = [place for place, gain in enumerate(self.gains) if gain.steps]
        self.reasons = sorted(helping, key=lambda place: -self.gains[place].steps)[:count]
        self.reversal = self._reversal([v for place in self.reasons for v in reference.groups[place]], budget)

    def _varying(self, variables: Sequence[int]) -> _Varied:
        space = self._space
        if isinstance(self._oracle, Refining):  # values matter, and not only cells
            parts = {
                variable: self._reference.term.parts[variable.name] if v in variables else only(variable, self._row[v])
                for v, variable in enumerate(space.variables)
                if not variable.formula
            }
            term = Term(parts)
            return _Varied(variables, self._context.within(self._oracle, term, self._row), space.box(term))
        box = list(box_of(self._point))
        for v in variables:
            box[v] = self._reference.box[v]
        return _Varied(variables, self._oracle, tuple(box))

    def _gain(self, group: Group, budget: Budget) -> Gain:
        varied = self._varying(group)
        if isinstance(varied.oracle, Refining):  # the rules may leave no input, so there may be none to start from
            peak = varied.oracle.maximise(self._direction, varied.box, budget, floor=self._own)
        else:
            peak = varied.oracle.maximise(self._direction, varied.box, budget, self._point)
        top = max(peak.value, self._own)
        if peak.ceiling > top:
            names = ", ".join(self._space.names[v] for v in group)
            raise UndecidedError(f"the gain of {names} is not known", budget.reason if budget.spent else "rounding")
        best = self._input_at(peak.witness, varied) if top > self._own else None
        return Gain(top - self._own, best, _Closed(varied, {self._direction: top}, peak.proof))

    def _input_at(self, point: Point, varied: _Varied) -> Row:
        """The row, with short reference values for the varied variables. It keeps any of its own that will do."""
        if isinstance(point, RealPoint):
            return point.values
        values = list(self._row)
        for v in varied.variables:
            variable = self._space.variables[v]
            if point[v] != self._point[v] or not self._reference.term.admits(variable.name, values[v]):
                values[v] = variable.example(point[v], self._reference.term.parts[variable.name])
        return tuple(values)

    def _reversal(self, variables: Sequence[int], budget: Budget) -> Reversal:
        varied = self._varying(variables)
        (possible,), (certain,) = ways_to(self._goal, reach=True)
        answer = varied.oracle.decide(varied.box, possible, budget, prove=True)
        if answer.safe:
            return Reversal(False, closed=_Closed(varied, possible, answer.proof))
        if answer.witness and not passes(self._oracle, answer.witness, certain):
            answer = varied.oracle.decide(varied.box, certain, budget)
        if answer.witness:
            return Reversal(True, self._input_at(answer.witness, varied), answer.witness)
        return Reversal(None, reason="rounding" if answer.decided or not budget.spent else budget.reason)

    @property
    def certificate(self) -> Certificate:
        space, row, reversal = self._space, self._row, self.reversal
        claim = {
            "kind": "principal",
            "row": space.named(row),
            "goal": self._goal.to_json(),
            **self._reference.stated,
            "gains": [str(gain.steps) for gain in self.gains],
            "count": self._count,
            "reversible": reversal.reversible,
        }
        questions = filter(None, [*(gain.closed for gain in self.gains), reversal.closed])
        evidence = {"extremes": chain(space, [gain.best for gain in self.gains if gain.best], row)}
        if reversal.witness:
            evidence["witnesses"] = chain(space, [reversal.witness], row)
        return Certificate(space, claim, [_proof(self._context, closed) for closed in questions], evidence)


def _proof(context: Context, closed: _Closed) -> Proof:
    return context.proof(closed.varied.oracle, closed.varied.box, closed.limits, closed.proof)
