"""The inputs that moves reach from a row."""

import math
from typing import Any

from auditor.trusted.bundle.records import finite_or_null
from auditor.trusted.bundle.rows import Row
from auditor.trusted.cells import Labelled
from auditor.trusted.near import Moves, ends_of_move, limited_moves
from auditor.trusted.reading import need


def reached_from(row: Row, moves: Moves, within: Any) -> dict[str, Any]:
    """The term of the inputs that the moves reach from a row, within a term.

    A move of None is to any value, and a variable that has no move is held. Computed variables are left to follow.
    """
    x = row.values
    row.space.require_not_computed(moves)
    need(row.is_in_domain and row.space.satisfies(x, within), "a row lies outside the term of its check")
    term = dict(within)
    for name, move in limited_moves(row.space, moves).items():
        variable = row.space.variable(name)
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
