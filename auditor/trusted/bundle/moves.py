"""The inputs that moves reach from a row."""

import math
from dataclasses import dataclass
from decimal import Context, Decimal, localcontext
from typing import Any

from auditor.trusted.bundle.records import finite_or_null
from auditor.trusted.bundle.rows import Row
from auditor.trusted.cells import Labelled
from auditor.trusted.reading import need

DIGITS_OF_MOVES = 60  # of the decimal arithmetic in which a move is added to a value


@dataclass(frozen=True)
class Move:
    amount: float
    relative: bool  # the amount is a percentage of the value


HELD = Move(0, relative=False)


def reached_from(row: Row, moves: dict[str, Move | None], within: Any) -> dict[str, Any]:
    """The term of the inputs that the moves reach from a row, within a term.

    A move of None is to any value, and a variable that has no move is held.
    """
    x = row.values
    need(row.is_in_domain and row.space.satisfies(x, within), "a row lies outside the term of its check")
    term = dict(within)
    for variable in row.space.variables:
        name = variable.name
        move = moves.get(name, HELD)
        if move is None:
            continue
        if isinstance(variable, Labelled):
            term[name] = only_label(variable, x[name])
        elif x[name] is None:  # no amount moves a missing value
            term[name] = {"range": None, "missing": True}
        else:
            down, up = ends_of_move(x[name], move, in_floating_point=row.bundle.case.is_first_release)
            term[name] = numbers_between(down, up, within=term.get(name))
    return term


def only_label(variable: Labelled, value: Any) -> dict[str, Any]:
    """The part of a term that admits the cell of this value alone."""
    if value in variable.cell_of:
        return {"categories": [value], "other": False, "missing": False}
    return {"categories": [], "other": value is not None, "missing": value is None}


def numbers_between(down: float, up: float, within: Any) -> dict[str, Any]:
    """The part of a term that admits the numbers from `down` to `up` which the part `within`, if any, admits too."""
    low, high = within["range"] if within else (None, None)
    low = max(down, -math.inf if low is None else low)
    high = min(up, math.inf if high is None else high)
    return {"range": finite_or_null(low, high), "missing": False}


def ends_of_move(value: float, move: Move, in_floating_point: bool) -> tuple[float, float]:
    """The least and the largest number that the move reaches from the value.

    Numbers count as they are spelled, so that 0.7 moved by 0.1 reaches 0.8. The first release added their floats.
    """

    def number(x: float) -> Any:
        return float(x) if in_floating_point else Decimal(repr(x))

    with localcontext(Context(prec=DIGITS_OF_MOVES)):
        start = number(value)
        width = number(move.amount)
        if move.relative:
            width = abs(start) * width / 100
        return float(start - width), float(start + width)
