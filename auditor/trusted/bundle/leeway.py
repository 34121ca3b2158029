"""What a contrast lets a change do to one row, as the cases that its claims must cover."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

from auditor.trusted.bundle.moves import only_label
from auditor.trusted.bundle.records import finite_or_null
from auditor.trusted.cells import Labelled, Variable, read_ends
from auditor.trusted.near import Move, ends_of_move, read_move
from auditor.trusted.phrases import say_move, say_range
from auditor.trusted.reading import distinct, fields, need, say, typed
from auditor.trusted.space import Input, Space

MOST_SPLIT = 6  # variables whose range leaves out the row's value


class ChangeCase(NamedTuple):
    """The inputs of `term` in which the `fixed` variables keep the row's values."""

    fixed: list[str]
    term: dict[str, Any]


@dataclass(frozen=True)
class Leeway:
    """Each move is None for any value, a Move, "up", "down", or a `range` or `categories` as it was written."""

    moves: dict[str, Any] | None  # if None, every variable may change freely
    where: dict[str, Any]  # a term that the changed row satisfies
    fixed: list[str]


def read_change_moves(space: Space, stated: Any) -> dict[str, Any]:
    need(typed(stated, dict).keys() <= space.index.keys(), "a question moves what is no variable")
    space.require_not_computed(stated)
    return {name: read_change_move(space.variable(name), move) for name, move in stated.items()}


def read_change_move(variable: Variable, stated: Any) -> Any:
    if stated is None:
        return None
    if isinstance(variable, Labelled):
        (labels,) = fields(stated, "categories")
        for label in distinct(labels, str, int, bool):
            need(variable.label(label) in variable.cell_of, f"a move of {say(variable.name)} has a wrong label")
        return stated
    if stated in ("up", "down"):
        return stated
    if "range" not in typed(stated, dict):
        return read_move(variable, stated)
    low, high = read_ends(*fields(stated, "range"))
    need(low <= high, f"the move of {say(variable.name)} has an empty range")
    return stated


def cases_of(space: Space, row: Input, leeway: Leeway, also_held: list[str]) -> list[ChangeCase]:
    """Cases that together hold every change which is allowed, and no other. One that has no values is left out.

    A variable may always stay as it is. So one whose range leaves out the row's value has two cases: first it is held,
    and then it lies in the range.
    """
    held = {*leeway.fixed, *also_held}
    reached = {}
    for variable in space.variables:
        name = variable.name
        if leeway.moves is None or name in held or name in space.constraints.formulas:
            continue
        if name not in leeway.moves:
            held.add(name)
        elif leeway.moves[name] is not None:
            reached[name] = part_reached(variable, row[name], leeway.moves[name])
    split = [name for name, part in reached.items() if not space.variable(name).admits(part, row[name])]
    need(len(split) <= MOST_SPLIT, "a row lies outside too many ranges of its moves")

    cases = []
    for stays in product((True, False), repeat=len(split)):
        fixed = held | {name for name, stay in zip(split, stays) if stay}
        term = dict(leeway.where)
        for name in reached.keys() - fixed:
            term[name] = common_part(term[name], reached[name]) if name in term else reached[name]
        keeps_fixed = space.satisfies(row, {name: term[name] for name in term if name in fixed})
        if keeps_fixed and all(space.variable(name).cells(part) for name, part in term.items()):
            cases.append(ChangeCase([name for name in space.index if name in fixed], term))
    return cases


def part_reached(variable: Variable, value: Any, move: Any) -> dict[str, Any]:
    """The values that a move reaches. They include the row's own, unless that is a number outside a range."""
    if isinstance(variable, Labelled):
        own = only_label(variable, value)
        labels = {*own["categories"], *move["categories"]}
        return own | {"categories": [label for label in variable.cell_of if label in labels]}
    if isinstance(move, dict):
        return {"range": move["range"], "missing": value is None}
    if value is None:  # no amount and no direction moves a missing value
        return {"range": None, "missing": True}
    if isinstance(move, Move):
        return {"range": finite_or_null(*ends_of_move(value, move)), "missing": False}
    return {"range": [value, None] if move == "up" else [None, value], "missing": False}


def common_part(first: Any, second: Any) -> dict[str, Any]:
    """The part of a term that admits what both of these do."""
    common = {"missing": first["missing"] and second["missing"]}
    if "categories" in first:
        labels = [label for label in first["categories"] if label in second["categories"]]
        return common | {"categories": labels, "other": first["other"] and second["other"]}
    if first["range"] is None or second["range"] is None:
        return common | {"range": None}
    lows, highs = zip(first["range"], second["range"])
    low = max((end for end in lows if end is not None), default=-math.inf)
    high = min((end for end in highs if end is not None), default=math.inf)
    return common | {"range": finite_or_null(low, high) if low <= high else None}


def say_change_move(name: str, move: Any) -> str:
    if move is None or isinstance(move, Move):
        return say_move(name, move)
    if isinstance(move, str):
        return f"{say(name)} {move}"
    if "range" in move:
        return f"{say(name)} to {say_range(*move['range'])}"
    return f"{say(name)} to one of {say(move['categories'])}"
