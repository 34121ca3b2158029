"""The inputs that moves reach from a row, and those near any of a list of rows."""

from dataclasses import dataclass
from decimal import Context, Decimal, localcontext
from functools import cached_property
from typing import Any

from auditor.trusted.cells import Numeric, Portion, Variable
from auditor.trusted.reading import fields, listed, need, real, say, typed
from auditor.trusted.regions import Region
from auditor.trusted.space import Input, Space

DIGITS_OF_MOVES = 60  # of the decimal arithmetic in which a move is added to a value


@dataclass(frozen=True)
class Move:
    amount: float
    relative: bool  # the amount is a percentage of the value


HELD = Move(0, relative=False)
Moves = dict[str, Move | None]  # None is any move. A variable that is not listed is held, unless it is computed


def read_moves(space: Space, stated: Any) -> Moves:
    moves: Moves = {}
    for name, move in typed(stated, dict).items():
        need(name in space.index, f"a question names {say(name)}, which is no variable")
        space.require_not_computed([name])
        moves[name] = None if move is None else read_move(space.variable(name), move)
    return moves


def read_move(variable: Variable, stated: Any) -> Move:
    amount, relative = fields(stated, "amount", "relative")
    need(variable.low, f"{say(variable.name)} has no numbers to move by an amount")
    need(real(amount) >= 0, "a limit in a question is negative")
    return Move(real(amount), typed(relative, bool))


def limited_moves(space: Space, moves: Moves) -> dict[str, Move]:
    """The move of each variable that is neither free nor computed."""
    found = {name: moves.get(name, HELD) for name in space.index if name not in space.constraints.formulas}
    return {name: move for name, move in found.items() if move is not None}


def ends_of_move(value: float, move: Move, in_floating_point: bool = False) -> tuple[float, float]:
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


def portion_reached(variable: Variable, value: Any, move: Move) -> Portion:
    """No amount moves a label, or a missing value."""
    if isinstance(variable, Numeric) and value is not None:
        return variable.cut(variable.numbers, *ends_of_move(value, move))
    return variable.only(value)


@dataclass(frozen=True, eq=False)
class Near:
    """The inputs that the moves reach from any of the rows."""

    space: Space
    stated: dict[str, Any]  # as it was written
    moves: Moves
    rows: dict[int, Input]  # by their numbers, in the order of the list

    @cached_property
    def reached(self) -> dict[int, dict[int, Portion]]:
        """For each row, what the moves reach of each variable that they limit."""
        space = self.space
        moves = limited_moves(space, self.moves).items()
        return {
            number: {space.index[name]: portion_reached(space.variable(name), row[name], move) for name, move in moves}
            for number, row in self.rows.items()
        }

    def reaches(self, number: int, x: Input) -> bool:
        """Whether the moves reach the input, which must lie in the domain, from the row of this number."""
        if number not in self.rows:
            return False
        for v, portion in self.reached[number].items():
            variable = self.space.variables[v]
            if not variable.is_within(variable.only(x[variable.name]), portion):
                return False
        return True

    def first_reaching(self, x: Input) -> int | None:
        return next((number for number in self.rows if self.reaches(number, x)), None)

    def parts_of(self, region: Region) -> list[Region]:
        """The region's part near each row, but for those in which some variable has no cell."""
        parts = (self.part_near(number, region) for number in self.rows)
        return [part for part in parts if part is not None]

    def part_near(self, number: int, region: Region) -> Region | None:
        portions = {}
        for v, reached in self.reached[number].items():
            variable = self.space.variables[v]
            portions[v] = variable.common(region.portion(v, variable), reached)
            if not portions[v].cells:
                return None
        return region.having(portions)._replace(is_near=True)


def read_near(space: Space, stated: Any) -> Near:
    moves, entries = fields(stated, "moves", "rows")
    need(typed(entries, list), "`near` has no rows")
    space.require_room_for(len(entries), "rows in `near`")
    rows: dict[int, Input] = {}
    for entry in entries:
        number, values = listed(entry, 2)
        need(typed(number, int) >= 0 and number not in rows, "a row's number in `near` is negative, or is listed twice")
        rows[number] = dict(zip(space.index, listed(values, len(space.index))))
        space.point(rows[number])
    return Near(space, stated, read_moves(space, moves), rows)
