"""The inputs that small moves reach from a row. That they keep its prediction is then a `bound` on one term.

Each variable moves on its own, so those inputs are a box. All of this file carries the truth, since it makes the claim.
"""

from __future__ import annotations

import decimal
from collections.abc import Mapping
from decimal import Decimal
from typing import NamedTuple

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


def around(space: Space, row: Row, moves: Moves, term: Term) -> Term:
    """The inputs that the moves reach within `term`. Under a move by an amount, a missing value stays missing."""
    parts: dict[Variable, Values] = {}
    for variable, value in zip(space.variables, row):
        move = moves.get(variable.name, _STAY)
        allowed = term.parts.get(variable.name)
        if move is None:
            if allowed:
                parts[variable] = allowed
        elif isinstance(value, float):
            parts[variable] = move.reach(value) & (allowed or Numbers())
        else:
            parts[variable] = variable.values(1 << variable.cell(value))
    return Term(parts)
