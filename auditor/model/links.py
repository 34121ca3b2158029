"""Formulas and rules tie variables together, so that only some points of a box hold an input.

This file says which values are an input, and carries that truth. regions.py says where there can be none.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from auditor.errors import InputError
from auditor.model import formula
from auditor.model.feature import Value
from auditor.model.formula import Expression
from auditor.model.numbers import written
from auditor.model.rules import Comparison, Rule
from auditor.model.score import Point
from auditor.model.spans import Span, Spans, enclose
from auditor.model.variable import Variable


class RealPoint(tuple[int, ...]):
    """A point, with an input that lies in it. Where variables are tied, the cells alone do not give one."""

    values: tuple[Value, ...]

    @classmethod
    def of(cls, point: Iterable[int], values: Iterable[Value]) -> RealPoint:
        real = cls(point)
        real.values = tuple(values)
        return real


class Definition(NamedTuple):
    """How one variable is computed."""

    v: int
    expression: Expression  # by numbers
    undefined: float | str | None  # as in Formula
    reads: tuple[int, ...]

    @classmethod
    def of(cls, v: int, expression: Expression, undefined: float | str | None) -> Definition:
        return cls(v, expression, undefined, tuple(formula.variables_in(expression)))

    def value(self, values: Sequence[Value]) -> float | None:
        """None is missing. It is infinite where it has no value, and so lies outside every domain."""
        for v in self.reads:
            if values[v] is None:
                return None
        result = formula.value_of(self.expression, values)
        if not math.isnan(result):
            return result
        if isinstance(self.undefined, float):
            return self.undefined
        return None if self.undefined else math.inf

    def span(self, spans: Spans) -> Span:
        """All that it can be while its operands lie in these spans."""
        found = enclose(self.expression, spans)
        if not found.undefined:
            return found
        if isinstance(self.undefined, float):
            return Span(min(found.low, self.undefined), max(found.high, self.undefined), found.missing)
        return Span(found.low, found.high, found.missing or self.undefined == "missing")


@dataclass(frozen=True, eq=False)
class Links:
    variables: tuple[Variable, ...]  # those of a space; for a pair, its twins follow
    definitions: tuple[Definition, ...] = ()  # each after those that it reads
    rules: tuple[Rule, ...] = ()
    twins: Mapping[int, int] = field(default_factory=dict)  # a variable, and the one that the second input reads

    @cached_property
    def computed(self) -> tuple[int, ...]:
        return tuple(definition.v for definition in self.definitions)

    @cached_property
    def linked(self) -> frozenset[int]:
        """The variables that are computed, or that some formula or rule reads."""
        return self._read.union(self.computed)

    @cached_property
    def _read(self) -> frozenset[int]:
        reading: list[Definition | Rule] = [*self.definitions, *self.rules]
        return frozenset[int]().union(*(each.reads for each in reading))

    def is_read(self, v: int) -> bool:
        """Whether some formula or rule reads the variable."""
        return v in self._read

    @cached_property
    def numeric(self) -> tuple[int, ...]:
        """Those of them that have numbers."""
        return tuple(v for v in sorted(self.linked) if self.variables[v].low)

    @cached_property
    def intermediate(self) -> tuple[Definition, ...]:
        """The definitions of the variables that another formula or a rule reads."""
        return tuple(definition for definition in self.definitions if self.is_read(definition.v))

    def followers(self, changed: Iterable[int]) -> list[int]:
        """The computed variables that depend on any of these, in the order of the variables."""
        reached = set(changed)
        found = []
        for definition in self.definitions:
            if reached.intersection(definition.reads):
                reached.add(definition.v)
                found.append(definition.v)
        return sorted(found)

    def sources(self, variables: Iterable[int]) -> list[int]:
        """The variables that are not computed, and on which these depend."""
        reached = set(variables)
        for definition in reversed(self.definitions):
            if definition.v in reached:
                reached.update(definition.reads)
        return sorted(reached.difference(self.computed))

    def paired(self, twins: Mapping[int, int]) -> Links:
        """The links of both inputs of a pair. Each follower of a variable that has a twin must have one too."""

        def second(v: int) -> int:
            return twins.get(v, v)

        definitions = [
            Definition.of(twins[each.v], formula.replaced(each.expression, second), each.undefined)
            for each in self.definitions
            if each.v in twins
        ]
        rules = [rule.renumbered(second) for rule in self.rules if twins.keys() & set(rule.reads)]
        variables = self.variables + tuple(self.variables[v] for v in twins)
        return Links(variables, (*self.definitions, *definitions), (*self.rules, *rules), twins)

    def completed(self, row: Sequence[Value]) -> tuple[Value, ...]:
        """The row with each computed value as its formula gives it."""
        values = list(row)
        for definition in self.definitions:
            values[definition.v] = definition.value(values)
        return tuple(values)

    def real(self, point: Point, row: Sequence[Value]) -> RealPoint | None:
        """The input that has the row's values, where they are not computed; None if the domain leaves it out.

        `point` has the cells of those values.
        """
        values = self.completed(row)
        cells = list(point)
        for v in self.computed:
            cell = self.variables[v].find(values[v])
            if cell is None:
                return None
            cells[v] = cell
        if not all(rule.holds(values) for rule in self.rules) or self.doubt(values):
            return None
        return RealPoint.of(cells, values)

    def require(self, row: Sequence[Value]) -> None:
        """Raise unless these values, each of which lies in its own variable's domain, are an input."""
        for definition in self.definitions:
            variable = self.variables[definition.v]
            stated, result = row[definition.v], definition.value(row)
            if stated != result:
                raise InputError(f"{variable.name} is {_shown(stated)}, but {variable.formula} gives {_shown(result)}")
        for rule in self.rules:
            if not rule.holds(row):
                raise InputError(f"the values break the rule `{rule}`, so they lie outside the domain")
        if doubtful := self.doubt(row):
            raise InputError(f"{doubtful} lies so near a threshold that the rounding of a logarithm decides its side")

    @cached_property
    def has_logarithms(self) -> bool:
        expressions = [definition.expression for definition in self.definitions]
        expressions += [rule.stated for rule in self.rules if isinstance(rule, Comparison)]
        return any(formula.operations_in(each) & {"log", "log1p"} for each in expressions)

    def doubt(self, row: Sequence[Value]) -> str | None:
        """The computed feature or the rule, if any, that another library's logarithm could take past a threshold."""
        if not self.has_logarithms:
            return None
        spans = {v: _span_of(row[v]) for v in self.numeric}
        for definition in self.definitions:
            variable = self.variables[definition.v]
            span = spans[definition.v] = definition.span(spans)
            ends = [span.low, span.high] if span.has_numbers else []
            cells = {variable.find(value) for value in ends + [None] * span.missing}
            if len(cells) > 1:
                return variable.name
        box = tuple(1 << variable.cell(value) for variable, value in zip(self.variables, row))
        for rule in self.rules:
            if rule.can_break(box, spans):
                return f"the rule `{rule}`"
        return None


def _span_of(value: Value) -> Span:
    return Span(value, value) if isinstance(value, float) else Span(math.inf, -math.inf, missing=True)


def _shown(value: Value) -> str:
    if value is None:
        return "missing"
    return written(float(value)) if math.isfinite(float(value)) else "no number"
