"""Does each row's prediction survive small moves? For one row that is a `bound` on a term around it."""

from __future__ import annotations

import decimal
import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple

from auditor.algorithms.bound import Verdict, bound
from auditor.algorithms.comparison import sentences
from auditor.algorithms.context import Context
from auditor.algorithms.guarantee import Guarantee, checked
from auditor.algorithms.sample import Encoded
from auditor.errors import InputError, at
from auditor.evidence.certificate import Certificate
from auditor.model import goal as goals
from auditor.model.space import Row, Space
from auditor.model.term import Term
from auditor.model.variable import Numbers, Values, Variable
from auditor.solvers.budget import Budget

Moves = Mapping[str, float | str]  # per feature, or "*" for every number: an amount, "5%" of the value, or "any"


class Move(NamedTuple):
    amount: float
    relative: bool = False

    def reach(self, value: float) -> Numbers:
        """Numbers count as they are spelled, so that 0.7 moved by 0.1 reaches 0.8, which the sum of floats does not."""
        start, amount = Decimal(repr(value)), Decimal(repr(self.amount))
        with decimal.localcontext(decimal.Context(prec=60)):
            width = abs(start) * amount / 100 if self.relative else amount
            return Numbers(float(start - width), float(start + width))


@dataclass(frozen=True, eq=False)
class Robustness:
    status: str  # refuted if any row is, else undecided if any row is, else proven
    sentence: str
    rows: dict[int, Verdict] = field(repr=False)  # those that satisfy `where`, by their place in the table

    @property
    def affected(self) -> list[int]:
        return [index for index, verdict in self.rows.items() if verdict.status == "refuted"]

    @property
    def certificate(self) -> Certificate | None:
        """The one that settles the status: the first refuted row's, or the only row's."""
        if self.affected or len(self.rows) == 1:
            return self.rows[min(self.affected or self.rows)].certificate
        return None

    @property
    def certificates(self) -> list[Certificate]:
        return [verdict.certificate for verdict in self.rows.values() if verdict.certificate]

    def to_json(self) -> dict[str, Any]:
        keys = ("status", "sentence", "reason", "witness", "prediction")
        rows = [{"row": i} | {key: getattr(verdict, key) for key in keys} for i, verdict in self.rows.items()]
        return {"status": self.status, "sentence": self.sentence, "affected": len(self.affected), "rows": rows}


def robust(
    context: Context, rows: Encoded, moves: Moves, term: Term, guarantee: Guarantee, budget: Callable[[], Budget]
) -> Robustness:
    """Rows and their moves are both confined to `term`. Each row gets its own `budget()`."""
    space, verdicts = context.space, {}
    allowed = read_moves(space, moves)
    for index, encoded in enumerate(rows):
        with at(f"row {index}"):
            row = space.decode(encoded)
            if not all(map(term.admits, space.names, row)):
                continue
            space.point(row)
        verdicts[index] = robust_row(context, row, allowed, term, guarantee, budget)
    if not verdicts:
        raise InputError(f"none of the {len(rows):,} rows satisfies `where`, so there is nothing to check")
    counts = Counter(verdict.status for verdict in verdicts.values())
    status = next(s for s in ("refuted", "undecided", "proven") if counts[s])
    moved = ", ".join(f"{space.names[v]} {_words(move)}" for v, move in list(allowed.items())[:12])
    tally = ", ".join(f"{s} for {counts[s]:,}" for s in ("proven", "refuted", "undecided") if counts[s])
    first = next((f"Row {i}: {v.sentence}" for i, v in verdicts.items() if v.status == status != "proven"), None)
    kept = "the decision" if guarantee.decision else "the prediction within its limits"
    head = f"That moving {moved}{', ...' * (len(allowed) > 12)} keeps {kept} is {tally} of {len(verdicts):,} rows."
    return Robustness(status, sentences(head, first), verdicts)


def robust_row(
    context: Context,
    row: Row,
    moves: Mapping[int, Move | None],
    term: Term,
    guarantee: Guarantee,
    budget: Callable[[], Budget],
) -> Verdict:
    space = context.space
    goal = guarantee.goal(context, space.point(row))
    if goal.decision is None:  # a bound has no row, so one point as its interval gets no special reading
        goal = goals.within(space.grid, goal.output, goal.interval, goal.raw)
    context.directions(goal)  # compile before the clock starts
    return bound(context, around(space, row, moves, term), goal, budget(), near=row)


def read_moves(space: Space, moves: Moves) -> dict[int, Move | None]:
    """Per variable that may move: how far, or None for anywhere in its domain."""
    if not isinstance(moves, Mapping) or not moves:
        raise InputError('`moves` must give features their amounts, as in {"income": 100, "age": "5%", "job": "any"}')
    read: dict[int, Move | None] = {}
    for name, given in sorted(moves.items(), key=lambda item: item[0] != "*"):
        for v in [i for i, v in enumerate(space.variables) if v.low] if name == "*" else [space.index(name)]:
            with at(f"the move of {space.names[v]}"):
                read[v] = _move(space.variables[v], given)
    if not read:
        raise InputError('"*" stands for the numeric features, and this model has none')
    return dict(sorted(read.items()))


def _move(v: Variable, given: float | str) -> Move | None:
    if given == "any":
        return None
    if not v.low:
        raise InputError('it has categories, between which there is no distance; write "any"')
    if not isinstance(given, str):
        return Move(checked("amount", given, 0))
    if not (share := re.fullmatch(r"\s*(\d{1,9}(\.\d{0,20})?|\.\d{1,20})\s*%\s*", given)):
        raise InputError(f'{given[:40]!r} is neither a number, a share such as "5%", nor "any"')
    return Move(float(share[1]), relative=True)


def _words(move: Move | None) -> str:
    return "freely" if move is None else f"by {move.amount:g}{'%' * move.relative}"


def around(space: Space, row: Row, moves: Mapping[int, Move | None], term: Term) -> Term:
    """The inputs that the moves reach within `term`. Under a move by an amount, a missing value stays missing."""
    parts: dict[Variable, Values] = {}
    for i, (v, value) in enumerate(zip(space.variables, row)):
        move, outer = moves.get(i, Move(0)), term.parts.get(v.name)
        if move is None:
            parts |= {v: outer} if outer else {}
        elif isinstance(value, float):
            parts[v] = move.reach(value) & (outer or Numbers())
        else:
            parts[v] = v.values(1 << v.cell(value))
    return Term(parts)
