"""What a change may do to a row, as the terms that its claims range over. All of this carries the truth.

A feature may always stay as it is. If its move is a range that leaves out the row's value, its values are then no
single range, so they are split into two cases: it stays, or it lies in the range. Each case has a claim of its own.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal, NamedTuple

from auditor.algorithms.contrast import narrowed, only
from auditor.errors import InputError, some_of
from auditor.model.feature import Value
from auditor.model.moves import Move
from auditor.model.space import Row, Space
from auditor.model.term import Term
from auditor.model.variable import Labels, Numbers, Values, Variable

ChangeMove = Move | Numbers | Labels | Literal["up", "down"] | None  # None is any value, missing too
MOST_SPLIT = 6  # features whose range leaves out the row's value; each doubles the cases


class Case(NamedTuple):
    """The inputs of `term` in which the `fixed` features keep the row's values."""

    fixed: list[str]
    term: Term


@dataclass(frozen=True)
class Leeway:
    moves: Mapping[str, ChangeMove] | None  # only these features change. None lets all change freely
    where: Term  # the changed row satisfies it
    fixed: Collection[str]

    def holding(self, names: Collection[str]) -> Leeway:
        return replace(self, fixed={*self.fixed, *names})

    def cases(self, space: Space, row: Row) -> list[Case]:
        """Together they hold every change that is allowed. One that leaves some variable no value is left out."""
        held = set(self.fixed)
        reached: dict[str, Values] = {}
        split = []
        for variable, value in zip(space.variables, row):
            name = variable.name
            if self.moves is None or name in held or variable.formula is not None:
                continue
            if name not in self.moves:
                held.add(name)
            elif (move := self.moves[name]) is not None:
                values = reached[name] = _reach(variable, value, move)
                if isinstance(values, Numbers) and isinstance(value, float) and not values.low <= value <= values.high:
                    split.append(name)
        if len(split) > MOST_SPLIT:
            raise InputError(
                f"the row lies outside the ranges in `moves` of {some_of(split)}; at most {MOST_SPLIT} may leave it "
                "out, so widen them, or put those that it must move into under `where`"
            )

        cases = []
        for stays in product((True, False), repeat=len(split)):
            fixed = held | {name for name, stay in zip(split, stays) if stay}
            term = narrowed(space, self.where, {name: values for name, values in reached.items() if name not in fixed})
            if not term.parts or _has_values(space, row, fixed, term):
                cases.append(Case([name for name in space.names if name in fixed], term))
        return cases


def _reach(variable: Variable, value: Value, move: Move | Numbers | Labels | Literal["up", "down"]) -> Values:
    """The values that a move reaches. They include the row's own, unless that is a number outside a range."""
    if isinstance(move, Labels):
        return variable.values(variable.cells(move) | 1 << variable.cell(value))
    if isinstance(move, Numbers):
        return replace(move, missing=value is None)
    if not isinstance(value, float):  # no amount and no direction moves a missing value
        return only(variable, value)
    if isinstance(move, Move):
        return move.reach(value)
    return Numbers(value, math.inf) if move == "up" else Numbers(-math.inf, value)


def _has_values(space: Space, row: Row, fixed: Collection[str], term: Term) -> bool:
    keeps_fixed = all(term.admits(name, value) for name, value in zip(space.names, row) if name in fixed)
    return keeps_fixed and all(space.box(term))
