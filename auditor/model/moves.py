"""The inputs that small moves reach from a row, or from any of several.

Each variable moves on its own, and computed ones follow, so the inputs around one row are those of a term. All of this
file carries the truth, since it makes the claim.
"""

from __future__ import annotations

import decimal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

from auditor.model.feature import Value
from auditor.model.space import Row, Space
from auditor.model.term import Term
from auditor.model.variable import Numbers, Values, Variable

_DIGITS = 60  # of the decimal sums; a float is spelled with at most 17


class Move(NamedTuple):
    amount: float
    relative: bool = False  # the amount is a percentage of the value

    def reach(self, value: float) -> Numbers:
        """The numbers that the move reaches from `value`.

        Numbers count as they are spelled, so that 0.7 moved by 0.1 reaches 0.8, which the sum of floats does not.
        """
        start = Decimal(repr(value))
        amount = Decimal(repr(self.amount))
        with decimal.localcontext(decimal.Context(prec=_DIGITS)):
            width = abs(start) * amount / 100 if self.relative else amount
            return Numbers(float(start - width), float(start + width))


Moves = Mapping[str, Move | None]  # per variable that may move: how far, or None for anywhere in its domain
_STAY = Move(0)


def _move_of(variable: Variable, moves: Moves) -> Move | None:
    """A computed variable is left free, to follow its operands."""
    return None if variable.formula else moves.get(variable.name, _STAY)


def around(space: Space, row: Row, moves: Moves, term: Term) -> Term:
    """The inputs that the moves reach within `term`. Under a move by an amount, a missing value stays missing."""
    parts: dict[Variable, Values] = {}
    for variable, value in zip(space.variables, row):
        move = _move_of(variable, moves)
        allowed = term.parts.get(variable.name)
        if move is None:
            if allowed:
                parts[variable] = allowed
        elif isinstance(value, float):
            parts[variable] = move.reach(value) & (allowed or Numbers())
        else:
            parts[variable] = variable.values(1 << variable.cell(value))
    return Term(parts)


@dataclass(frozen=True, eq=False)
class Near:
    """The inputs that the moves reach from some row. Each row lies in the domain."""

    moves: Moves
    numbers: Sequence[int]  # that the table gives to the rows
    rows: Sequence[Row]

    def terms(self, space: Space) -> list[Term]:
        """The inputs around each row."""
        anywhere = space.where(None)
        return [around(space, row, self.moves, anywhere) for row in self.rows]

    def first_reaching(self, space: Space, values: Row) -> int | None:
        """The number of the first row from which the moves reach this input."""
        for number, row in zip(self.numbers, self.rows):
            if all(map(self._reaches, space.variables, row, values)):
                return number
        return None

    def _reaches(self, variable: Variable, start: Value, end: Value) -> bool:
        move = _move_of(variable, self.moves)
        if move is None or start == end:
            return True
        if not (isinstance(start, float) and isinstance(end, float) and move.amount):
            return False
        reached = move.reach(start)
        return reached.low <= end <= reached.high

    def to_json(self) -> dict[str, Any]:
        moves = {name: None if move is None else move._asdict() for name, move in self.moves.items()}
        return {"moves": moves, "rows": [[int(number), list(row)] for number, row in zip(self.numbers, self.rows)]}
