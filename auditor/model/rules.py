"""Rules, which leave inputs out of the domain: a comparison of two expressions, or literals that imply literals."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from auditor.model import formula
from auditor.model.feature import Value
from auditor.model.formula import COMPARISONS, Expression
from auditor.model.score import Box
from auditor.model.spans import Span, Spans, can_compare, enclose
from auditor.model.term import Term
from auditor.model.variable import Numbers, Values, Variable

_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


@dataclass(frozen=True)
class Comparison:
    """It holds where either side is missing. The sides read variables by number."""

    sign: str
    left: Expression
    right: Expression
    stated: Expression  # the whole comparison, by names

    @property
    def reads(self) -> list[int]:
        return formula.variables_in((self.sign, self.left, self.right))

    def renumbered(self, number: Callable[[int], int]) -> Comparison:
        return replace(self, left=formula.replaced(self.left, number), right=formula.replaced(self.right, number))

    def holds(self, values: Sequence[Value]) -> bool:
        if any(values[v] is None for v in self.reads):
            return True
        sides = formula.value_of(self.left, values), formula.value_of(self.right, values)
        if any(map(math.isinf, sides)):  # an input on which a step overflows is outside the domain
            return False
        return any(map(math.isnan, sides)) or bool(COMPARISONS[self.sign](*sides))

    def can_hold(self, box: Box, spans: Spans) -> bool:
        left, right = enclose(self.left, spans), enclose(self.right, spans)
        is_excused = left.missing or right.missing or left.undefined or right.undefined
        return is_excused or can_compare(self.sign, left, right)

    def can_break(self, box: Box, spans: Spans) -> bool:
        return can_compare(_OPPOSITES[self.sign], enclose(self.left, spans), enclose(self.right, spans))

    def to_json(self) -> dict[str, Any]:
        return {"rule": formula.to_json(self.stated)}

    def __str__(self) -> str:
        return comparison_text(self.stated)


def comparison_text(stated: Any) -> str:
    sign, left, right = stated
    return f"{formula.to_text(left)} {sign} {formula.to_text(right)}"


@dataclass(frozen=True)
class Condition:
    """What one side of an implication says about one variable."""

    v: int
    variable: Variable
    values: Values
    cells: int  # those that hold any of the values

    def admits(self, value: Value) -> bool:
        if isinstance(self.values, Numbers) and isinstance(value, float):
            return self.values.low <= value <= self.values.high
        return bool((self.cells >> self.variable.cell(value)) & 1)

    def always_holds(self, box: Box, spans: Spans) -> bool:
        if not isinstance(self.values, Numbers):
            return not box[self.v] & ~self.cells
        span = spans[self.v]
        if span.missing and not self.values.missing:
            return False
        return not span.has_numbers or (self.values.low <= span.low and span.high <= self.values.high)

    def can_hold(self, box: Box, spans: Spans) -> bool:
        if not isinstance(self.values, Numbers):
            return bool(box[self.v] & self.cells)
        span = spans[self.v]
        wanted = Span(*self.variable.inward(self.values))
        return (span.missing and self.values.missing) or can_compare("==", span, wanted)


@dataclass(frozen=True)
class Implication:
    premises: tuple[Condition, ...]
    conclusions: tuple[Condition, ...]
    stated: tuple[Term, Term]

    @classmethod
    def of(cls, premise: Term, conclusion: Term, variables: Sequence[Variable]) -> Implication:
        return cls(_conditions(premise, variables), _conditions(conclusion, variables), (premise, conclusion))

    @property
    def reads(self) -> list[int]:
        return [condition.v for condition in self.premises + self.conclusions]

    def renumbered(self, number: Callable[[int], int]) -> Implication:
        premises = tuple(replace(each, v=number(each.v)) for each in self.premises)
        conclusions = tuple(replace(each, v=number(each.v)) for each in self.conclusions)
        return Implication(premises, conclusions, self.stated)

    def holds(self, values: Sequence[Value]) -> bool:
        applies = all(each.admits(values[each.v]) for each in self.premises)
        return not applies or all(each.admits(values[each.v]) for each in self.conclusions)

    def can_hold(self, box: Box, spans: Spans) -> bool:
        always_applies = all(each.always_holds(box, spans) for each in self.premises)
        return not always_applies or all(each.can_hold(box, spans) for each in self.conclusions)

    def can_break(self, box: Box, spans: Spans) -> bool:
        can_apply = all(each.can_hold(box, spans) for each in self.premises)
        return can_apply and not all(each.always_holds(box, spans) for each in self.conclusions)

    def to_json(self) -> dict[str, Any]:
        premise, conclusion = self.stated
        return {"if": premise.to_json(), "then": conclusion.to_json()}

    def __str__(self) -> str:
        premise, conclusion = self.stated
        return f"if {premise}, then {conclusion}"


def _conditions(term: Term, variables: Sequence[Variable]) -> tuple[Condition, ...]:
    parts: Mapping[str, Values] = term.parts
    return tuple(
        Condition(v, variable, parts[variable.name], variable.cells(parts[variable.name]))
        for v, variable in enumerate(variables)
        if variable.name in parts
    )


Rule = Comparison | Implication
