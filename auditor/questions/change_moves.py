"""Reads the moves of a contrast, such as {Amount: down, Time: [12, 60], Job: any}, against a space."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from auditor.algorithms.leeway import ChangeMove
from auditor.errors import InputError, at
from auditor.model.moves import Move
from auditor.model.names import find_label
from auditor.model.space import Space
from auditor.model.variable import Labels, Numbers, Variable
from auditor.questions.moves import resolved_moves
from auditor.questions.records import Json
from auditor.questions.values import Keyed, finite

CHANGE_MOVES = Keyed("change_moves", 'features their moves, as in {"amount": "down", "term": [12, 60], "job": "any"}')
_SHARE = re.compile(r".*%\s*")
_FOR_NUMBERS = 'write an amount, a share such as "5%", a range such as [12, 60], "up", "down" or "any"'


def resolved_change_moves(space: Space, given: Mapping[str, Any]) -> dict[str, ChangeMove]:
    """In the order of the variables. A feature's own move overrides that of "*"."""
    numeric = [v for v, variable in enumerate(space.variables) if variable.low and variable.formula is None]
    if "*" in given and not numeric:
        raise InputError('"*" stands for the numeric features, and this model has none')
    asked = dict.fromkeys(numeric, given["*"]) if "*" in given else {}
    named = set()
    for name in given:
        if name != "*":
            v = space.input_index(name)
            if v in named:
                raise InputError(f"{space.names[v]!r} has two moves")
            named.add(v)
            asked[v] = given[name]
    return {space.names[v]: _move(space, space.variables[v], asked[v]) for v in sorted(asked)}


def _move(space: Space, variable: Variable, given: Any) -> ChangeMove:
    with at(f"the move of {variable.name}"):
        word = given.strip().lower() if isinstance(given, str) else None
        if word == "any":
            return None
        if not variable.low:
            return _labels(variable, given)
        if word in ("up", "down"):
            return "up" if word == "up" else "down"
        if _is_list(given):
            return _range(variable, list(given))
        if word is not None and not _SHARE.fullmatch(word):
            raise InputError(f"{given[:40]!r} is no move of a number; {_FOR_NUMBERS}")
    return resolved_moves(space, {variable.name: given})[variable.name]


def _is_list(given: Any) -> bool:
    return not isinstance(given, str | bytes) and (isinstance(given, Sequence) or getattr(given, "ndim", 0) == 1)


def _range(variable: Variable, ends: list[Any]) -> Numbers:
    if len(ends) != 2:
        raise InputError("a range is [low, high], where null stands for no limit")
    low = -math.inf if ends[0] in (None, -math.inf) else finite("low", ends[0])
    high = math.inf if ends[1] in (None, math.inf) else finite("high", ends[1])
    if low > high:
        raise InputError("a range is [low, high], and this one has its ends the wrong way round")
    if not variable.cells(Numbers(low, high)):
        raise InputError(f"the range has no value of its domain ({variable.extent(brief=True)})")
    return Numbers(low, high)


def _labels(variable: Variable, given: Any) -> Labels:
    if not (_is_list(given) or isinstance(given, set | frozenset)) or len(given) == 0:
        raise InputError('it has categories; write "any", or list those that it may take, as in [a, b]')
    known = [label for label in variable.labels if label in variable.feature.categories]
    listed = {find_label(variable.name, label, known) for label in given}
    return Labels(tuple(known[place] for place in sorted(listed)))


def change_moves_json(moves: Mapping[str, ChangeMove]) -> Json:
    """The moves as a question's `asked` states them."""
    return {name: _stated(move) for name, move in moves.items()}


def _stated(move: ChangeMove) -> Any:
    if isinstance(move, Move):
        return move._asdict()
    if isinstance(move, Numbers):
        return {"range": move.to_json()["range"]}
    if isinstance(move, Labels):
        return {"categories": list(move.labels)}
    return move
