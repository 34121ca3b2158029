"""Reads the moves that a user gives, such as {income: 5%}, against a space."""

from __future__ import annotations

import re
from collections.abc import Mapping

from auditor.errors import InputError, at
from auditor.model.moves import Move, Moves
from auditor.model.space import Space
from auditor.model.variable import Variable
from auditor.questions.records import Json
from auditor.questions.values import Keyed, finite

MOVES = Keyed("moves", 'features their amounts, as in {"income": 100, "age": "5%", "job": "any"}')
_PERCENTAGE = re.compile(r"\s*(\d{1,9}(\.\d{0,20})?|\.\d{1,20})\s*%\s*")


def resolved_moves(space: Space, given: Mapping[str, float | str]) -> Moves:
    """In the order of the variables. A feature's own move overrides that of "*". Computed features have none."""
    moves: dict[int, Move | None] = {}
    for name in sorted(given, key=lambda name: name != "*"):
        if name == "*":
            indices = [index for index, variable in enumerate(space.variables) if variable.low and not variable.formula]
        else:
            indices = [space.input_index(name)]
        for index in indices:
            with at(f"the move of {space.names[index]}"):
                moves[index] = _move(space.variables[index], given[name])
    if not moves:
        raise InputError('"*" stands for the numeric features, and this model has none')
    return {space.names[index]: moves[index] for index in sorted(moves)}


def _move(variable: Variable, given: float | str) -> Move | None:
    if given == "any":
        return None
    if not variable.low:
        raise InputError('it has categories, between which there is no distance; write "any"')
    if not isinstance(given, str):
        return Move(finite("amount", given, 0))
    percentage = _PERCENTAGE.fullmatch(given)
    if not percentage:
        raise InputError(f'{given[:40]!r} is neither a number, a share such as "5%", nor "any"')
    return Move(float(percentage[1]), relative=True)


def moves_json(moves: Moves) -> Json:
    """The moves as a question's `asked` states them."""
    return {name: None if move is None else move._asdict() for name, move in moves.items()}
