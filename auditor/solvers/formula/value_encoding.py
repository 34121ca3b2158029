"""The values of a region's inputs as reals: each tied to its cells, with the formulas and rules that tie them together.

Every input of the region gives a model of these facts. The real of a missing or undefined value means nothing: it is
whatever the steps give, and a fact about the value always makes an exception for that case.

It reads formulas and rules as certificates state them. All of it carries the truth for the second opinion and for
exported files.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from auditor.model.score import Point
from auditor.model.variable import Numbers, cells_in, run_of, values_from_json
from auditor.solvers.formula.arithmetic import Arithmetic, Real, Step
from auditor.solvers.formula.encoding import Encoding, any_of, literal_text
from auditor.solvers.formula.logic import FALSE, conjunction, disjunction, equivalence, implication, negation, truth
from auditor.solvers.formula.region import Region


class Worked(NamedTuple):
    """An expression, worked out on one input."""

    real: Real
    reads: tuple[int, ...]  # it is missing if one of these variables is
    steps: tuple[Step, ...] = ()


class ValueEncoding:
    """Its facts gather in `arithmetic`, and read the encoding's conditions."""

    def __init__(self, region: Region, encoding: Encoding) -> None:
        self.region = region
        self.arithmetic = Arithmetic()
        self.reals: dict[int, Real] = {}  # of the variables that have needed one
        self.curved: dict[Real, Any] = {}  # the steps that are not linear, each with its expression
        self._worked: list[Worked] = []  # each formula, and each side of a comparison
        self._encoding = encoding
        self._index = {name: v for v, name in enumerate(region.space.names)}

        space = region.space
        entries = space.domain_json
        for v in space.links.computed if space.links else ():
            self._define(v, entries[v])
        for rule in entries[len(space.variables) :]:
            self._impose(rule)
        for lower, higher in region.orders:
            self.arithmetic.state(self.arithmetic.compared("<=", self.real(lower), self.real(higher)))

    def real(self, v: int) -> Real:
        """The value of a numeric variable. It is a constant if the region leaves it one number, or none."""
        if v not in self.reals:
            numbers = self.region.numbers(v)
            if numbers.low < numbers.high:
                self._tie(v, self.arithmetic.unknown(self.region.variables[v].integer))
            else:
                self._tie(v, self.arithmetic.constant(numbers.low if numbers.low == numbers.high else 0))
        return self.reals[v]

    def missing(self, *variables: int) -> str:
        """The statement that at least one of the variables is missing."""
        return disjunction(*(self._among(v, 1 << self.region.variables[v].present) for v in variables))

    def in_use(self, point: Point) -> Iterator[Real]:
        """The reals of the variables and the expressions that are not missing at a point."""
        present = {v for v in self.reals if point[v] < self.region.variables[v].present}
        yield from (real for v, real in self.reals.items() if v in present)
        for worked in self._worked:
            if present.issuperset(worked.reads):
                yield from (step.result for step in worked.steps)

    def _among(self, v: int, cells: int) -> str:
        """The statement that a variable is in one of these cells."""
        allowed = self.region.box[v]
        if (allowed & cells) in (0, allowed):
            return truth(bool(allowed & cells))
        if cells == 1 << self.region.variables[v].present:
            return literal_text(self._encoding.condition(v, self.region.variables[v].present))
        return conjunction(*map(any_of, self._encoding.within(v, cells)))

    def _tie(self, v: int, real: Real) -> None:
        """Make the real the variable's value, which unless it is missing lies in its cell and in its range."""
        self.reals[v] = real
        arithmetic = self.arithmetic
        for cell in cells_in(self.region.box[v] & run_of(0, self.region.variables[v].present - 1)):
            numbers = self.region.numbers(v, 1 << cell)
            no_higher = no_lower = literal_text(self._encoding.condition(v, cell))
            if cell < self._encoding.layout.ordered[v]:  # then its condition holds in the lower cells too
                lower = literal_text(self._encoding.condition(v, cell - 1)) if cell else FALSE
                no_lower = negation(disjunction(lower, self.missing(v)))
            arithmetic.state(implication(no_higher, arithmetic.at_most(real, numbers.high)))
            arithmetic.state(implication(no_lower, arithmetic.at_least(real, numbers.low)))

    def _define(self, v: int, entry: Mapping[str, Any]) -> None:
        """State what a computed variable is, and its twin if it has one."""
        computed = [v, self.region.twins[v]] if v in self.region.twins else [v]
        for own, worked in zip(computed, self._on_each_side(entry["formula"])):
            real = worked.real
            missing = self.missing(*worked.reads)
            undefined = self._undefined(worked)
            if "undefined" not in entry:
                self.arithmetic.state(implication(undefined, missing))
            elif entry["undefined"] is None:
                missing = disjunction(missing, undefined)
            else:
                real = self.arithmetic.choice(undefined, self.arithmetic.constant(entry["undefined"]), real)
            self.arithmetic.state(equivalence(self.missing(own), missing))
            if entry["integer"] and not real.whole:
                self.arithmetic.state(disjunction(missing, self.arithmetic.is_whole(real)))
            self._tie(own, real)

    def _impose(self, rule: Mapping[str, Any]) -> None:
        """State that each input keeps a rule."""
        if "rule" not in rule:
            for side in self.region.sides:
                self.arithmetic.state(
                    implication(self._satisfies(rule["if"], side), self._satisfies(rule["then"], side))
                )
            return
        relation, *expressions = rule["rule"]
        for left, right in zip(*map(self._on_each_side, expressions)):
            excused = disjunction(self.missing(*left.reads, *right.reads), *map(self._undefined, (left, right)))
            self.arithmetic.state(disjunction(excused, self.arithmetic.compared(relation, left.real, right.real)))

    def _satisfies(self, term: Mapping[str, Any], side: list[int]) -> str:
        """The statement that an input satisfies a term."""
        parts = []
        for name, part in term.items():
            v = side[self._index[name]]
            values = values_from_json(part)
            if isinstance(values, Numbers):
                real, missing = self.real(v), self.missing(v)
                ends = self.arithmetic.at_least(real, values.low), self.arithmetic.at_most(real, values.high)
                parts.append(disjunction(conjunction(negation(missing), *ends), missing if values.missing else FALSE))
            else:
                parts.append(self._among(v, self.region.variables[v].cells(values)))
        return conjunction(*parts)

    def _on_each_side(self, expression: Any) -> list[Worked]:
        """The expression on each input, with how the steps on one compare with those on the other."""
        sides = [self._work_out(expression, side) for side in self.region.sides]
        for first, second in zip(sides[0].steps, sides[-1].steps):
            self.arithmetic.keep_order(first, second)
        self._worked += sides
        return sides

    def _work_out(self, expression: Any, side: list[int]) -> Worked:
        if isinstance(expression, str):
            v = side[self._index[expression]]
            return Worked(self.real(v), (v,))
        if not isinstance(expression, list):
            return Worked(self.arithmetic.constant(expression), ())
        operands = [self._work_out(operand, side) for operand in expression[1:]]
        last = self.arithmetic.step(expression[0], *(operand.real for operand in operands))
        if last.result.is_curved:
            self.curved.setdefault(last.result, expression)
        reads = tuple(v for operand in operands for v in operand.reads)
        earlier = (step for operand in operands for step in operand.steps)
        return Worked(last.result, reads, (*earlier, last))

    def _undefined(self, worked: Worked) -> str:
        return disjunction(*map(self.arithmetic.undefined, worked.steps))
