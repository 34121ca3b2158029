"""Prove that small moves keep each row's prediction.

Give the moves and one guarantee: audit robust model.json rows.csv --move 'income: 5%' --within 250
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from auditor.algorithms.bound import bound
from auditor.errors import InputError
from auditor.model import goal as goals
from auditor.model.moves import around
from auditor.model.space import Where
from auditor.model.term import Term
from auditor.questions.guarantee import GuaranteeOptions, RowGoals, standing_of
from auditor.questions.moves import MOVES, moves_json, resolved_moves
from auditor.questions.question import Contexts, Models, RowQuestion, Work, nulls
from auditor.questions.records import Inline, Json, Public
from auditor.questions.results import Change, Standing, Verdict
from auditor.questions.spec import REQUIRED, option, where_option


@dataclass(frozen=True, kw_only=True)
class RobustSpec(GuaranteeOptions):
    moves: Mapping[str, float | str] = option(
        MOVES, "An amount, 5% or any. The name * is every number.", "'NAME: HOW FAR'", default=REQUIRED, flag="move"
    )
    where: Where = where_option()

    def validate(self) -> None:
        self.validate_guarantee()
        if not self.moves:
            raise InputError(f"`moves` must give {MOVES.wanted}")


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
        self.space = space = models.spaces["model"]
        self.goals = RowGoals(spec, models)
        self.term = space.where(spec.where)
        self.moves = resolved_moves(space, spec.moves)

    def validate_as_check(self) -> None:
        if all(move is not None and move.amount == 0 for move in self.moves.values()):
            raise InputError("every move is 0, so any model would pass")

    def asked(self) -> Json:
        return self.goals.asked() | {"moves": moves_json(self.moves), "term": self.term.to_json()}

    @property
    def where(self) -> Term:
        return self.term

    def prepare(self, contexts: Contexts) -> None:
        self.goals.prepare(contexts)

    def answer(self, work: Work) -> RobustResult:
        posed = self.goals.pose(work.context, work.row)
        context, row, goal = posed
        if goal.decision is None and not goal.leeway:  # a bound has no row, so one point gets no special reading
            goal = goals.within(context.space.grid, goal.output, goal.interval, goal.raw)
        reached = around(context.space, row, self.moves, self.term)
        found = bound(context, reached, goal, work.new_budget(), near=row)
        computed = [variable.name for variable in context.space.variables if variable.formula]
        return RobustResult(
            status=found.status,
            reason=found.reason,
            certificate=work.save(lambda: found.certificate),
            standing=standing_of(posed),
            change=Change.between(context.space.named(row), found.witness, found.prediction, computed),
        )

    def blank(self) -> Json:
        unknown = nulls("prediction", "interval", "changes", "features", "witness", "witness_prediction", "certificate")
        return super().blank() | unknown


QUESTION = Robust
