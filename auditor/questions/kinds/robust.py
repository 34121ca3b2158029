"""Prove that small moves keep each row's prediction.

Give the moves and one guarantee: audit robust model.json rows.csv --move 'income: 5%' --within 250
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from auditor.algorithms.bound import bound
from auditor.algorithms.moves import Move, Moves, around
from auditor.errors import InputError, at
from auditor.model import goal as goals
from auditor.model.space import Space, Where
from auditor.model.term import Term
from auditor.model.variable import Variable
from auditor.questions.guarantee import GuaranteeOptions, RowGoals, standing_of
from auditor.questions.question import Contexts, Models, RowQuestion, Work, nulls
from auditor.questions.records import Inline, Json, Public
from auditor.questions.results import Change, Standing, Verdict
from auditor.questions.spec import REQUIRED, option, where_option
from auditor.questions.values import Keyed, finite

_MOVES = Keyed("moves", 'features their amounts, as in {"income": 100, "age": "5%", "job": "any"}')
_PERCENTAGE = re.compile(r"\s*(\d{1,9}(\.\d{0,20})?|\.\d{1,20})\s*%\s*")


@dataclass(frozen=True, kw_only=True)
class RobustSpec(GuaranteeOptions):
    moves: Mapping[str, float | str] = option(
        _MOVES, "An amount, 5% or any. The name * is every number.", "'NAME: HOW FAR'", default=REQUIRED, flag="move"
    )
    where: Where = where_option()

    def validate(self) -> None:
        self.validate_guarantee()
        if not self.moves:
            raise InputError(f"`moves` must give {_MOVES.wanted}")


@dataclass(frozen=True, kw_only=True)
class RobustResult(Verdict):
    """If the row is refuted, `witness` is an input that the moves reach and that breaks the guarantee."""

    standing: Public[Inline[Standing]]
    change: Public[Inline[Change]]


class Robust(RowQuestion[RobustResult]):
    """The rows and their moves are both confined to `where`."""

    spec_class = RobustSpec
    result_class = RobustResult

    def __init__(self, spec: RobustSpec, models: Models) -> None:
        space = models.spaces["model"]
        self.goals = RowGoals(spec, models)
        self.term = space.where(spec.where)
        self.moves = _resolved_moves(space, spec.moves)

    def validate_as_check(self) -> None:
        if all(move is not None and move.amount == 0 for move in self.moves.values()):
            raise InputError("every move is 0, so any model would pass")

    def asked(self) -> Json:
        moves = {name: None if move is None else move._asdict() for name, move in self.moves.items()}
        return self.goals.asked() | {"moves": moves, "term": self.term.to_json()}

    @property
    def where(self) -> Term:
        return self.term

    def prepare(self, contexts: Contexts) -> None:
        self.goals.prepare(contexts)

    def answer(self, work: Work) -> RobustResult:
        posed = self.goals.pose(work.context, work.row)
        context, row, goal = posed
        if goal.decision is None:  # a bound has no row, so one point as its interval gets no special reading
            goal = goals.within(context.space.grid, goal.output, goal.interval, goal.raw)
        reached = around(context.space, row, self.moves, self.term)
        found = bound(context, reached, goal, work.new_budget(), near=row)
        return RobustResult(
            status=found.status,
            reason=found.reason,
            certificate=work.save(lambda: found.certificate),
            standing=standing_of(posed),
            change=Change.between(context.space.named(row), found.witness, found.prediction),
        )

    def blank(self) -> Json:
        unknown = nulls("prediction", "interval", "changes", "features", "witness", "witness_prediction", "certificate")
        return super().blank() | unknown


def _resolved_moves(space: Space, given: Mapping[str, float | str]) -> Moves:
    """In the order of the variables. A feature's own move overrides that of "*"."""
    moves: dict[int, Move | None] = {}
    for name in sorted(given, key=lambda name: name != "*"):
        if name == "*":
            indices = [index for index, variable in enumerate(space.variables) if variable.low]
        else:
            indices = [space.index(name)]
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


QUESTION = Robust
