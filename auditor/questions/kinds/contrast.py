"""Find the smallest change that alters one row's outcome.

Give a guarantee to break, or a target to reach: audit contrast model.json rows.csv --row 7 --to 'at_least: 2500'
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from auditor.algorithms.context import Context
from auditor.algorithms.contrast import CheapestChange, contrast, contrast_oracle
from auditor.algorithms.outcome import Posed, require
from auditor.errors import InputError
from auditor.questions.features import resolved_names, resolved_weights, weights_option
from auditor.questions.guarantee import (
    GUARANTEES,
    GuaranteeOptions,
    RowGoals,
    RowIn,
    first_point,
    quantiles_option,
    standing_of,
)
from auditor.questions.question import Contexts, Models, RowQuestion, Work, nulls
from auditor.questions.records import Inline, Json, Public, Unstored, redacted
from auditor.questions.results import Change, Result, RowResult, Standing, Summary, Tally, Unanswered, worst
from auditor.questions.spec import option
from auditor.questions.target import Target
from auditor.questions.values import Flag, Keyed, Names
from auditor.solvers.budget import Budget


@dataclass(frozen=True, kw_only=True)
class ContrastSpec(GuaranteeOptions):
    quantiles: Any = quantiles_option(python_only=True)
    to: Mapping[str, Any] | None = option(
        Keyed("target", "an outcome to reach, such as {at_least: 2000}"),
        "A target: 'at_least: 2500', or 'class: yes'.",
        "'KEY: VALUE'",
    )
    nearest: bool = option(Flag(), "A number costs its weight times the distance that it moves.")
    fixed: Sequence[str] = option(Names(), "This feature keeps its value. Can be repeated.", "FEATURE", default=())
    weights: Mapping[str, float] | None = weights_option()

    def validate(self) -> None:
        has_guarantee = bool(self.given_of_guarantee()) or self.quantiles is not None
        if self.to is None and not has_guarantee:
            raise InputError(f"give a target to reach with `to`, or a guarantee to break: {GUARANTEES}")
        if self.to is None:
            self.validate_guarantee(self.quantiles)
        elif has_guarantee:
            raise InputError("give a guarantee to break or a target in `to`, not both; `output` then goes in `to`")


@dataclass(frozen=True, kw_only=True)
class ContrastResult(Result):
    """`changes` gives `witness`, at `cost`, and no change below `least` does it."""

    standing: Public[Inline[Standing]]
    change: Public[Inline[Change]]
    cost: float | None  # a distance can give a value away, so see `Contrast.redact`
    least: float | None
    smallest: Public[bool]
    impossible: Public[bool]
    nearest: Public[bool]


@dataclass(frozen=True, kw_only=True)
class ContrastSummary(Summary[ContrastResult]):
    smallest: int
    impossible: int
    unproven: dict[str, int]  # rows by reason
    feature_counts: dict[str, int]
    points: Unstored[int]  # rows whose interval is one point


class Contrast(RowQuestion[ContrastResult]):
    spec_class = ContrastSpec
    result_class = ContrastResult
    summary_class = ContrastSummary

    def __init__(self, spec: ContrastSpec, models: Models) -> None:
        self.space = space = models.spaces["model"]
        self.nearest = spec.nearest
        self.fixed = sorted(resolved_names(space, spec.fixed), key=space.names.index)
        self.weights = resolved_weights(space, spec.weights)
        self.aim = RowGoals(spec, models, spec.quantiles) if spec.to is None else Target(spec.to, space)

    @property
    def reaches(self) -> bool:
        """Whether the aim is a target to reach, and not a guarantee to break."""
        return isinstance(self.aim, Target)

    def asked(self) -> Json:
        aim = {"to": self.aim.asked()} if self.reaches else {"to": None, **self.aim.asked()}
        metric = "distance" if self.nearest else "features"
        return aim | {"fixed": self.fixed, "metric": metric, "weights": self.weights}

    def prepare(self, contexts: Contexts) -> None:
        context = contexts["model"]
        if isinstance(self.aim, Target):
            goal = self.aim.goal_for(context, first_point(context))
        else:
            goal = self.aim.prepare(contexts)
        contrast_oracle(context, goal, self.reaches)

    def pose(self, context: Context, row_in: RowIn) -> Posed:
        if isinstance(self.aim, Target):
            row = row_in("model")
            return Posed(context, row, self.aim.goal_for(context, context.space.point(row)))
        posed = self.aim.pose(context, row_in)
        try:
            require(context, posed.goal, posed.point)
        except InputError as error:
            raise InputError(f"{error}, or make it a target with `to`") from None
        return posed

    def find(self, posed: Posed, new_budget: Callable[[], Budget]) -> CheapestChange:
        contrast_oracle(posed.context, posed.goal, self.reaches)  # compile before the clock starts
        return contrast(
            *posed, new_budget(), reach=self.reaches, nearest=self.nearest, fixed=self.fixed, weights=self.weights
        )

    def answer(self, work: Work) -> ContrastResult:
        posed = self.pose(work.context, work.row)
        found = self.find(posed, work.new_budget)
        standing = standing_of(posed)
        if self.reaches:  # the goal's class is then the one to reach, and not the row's
            standing = replace(standing, decision=None)
        return ContrastResult(
            reason=found.reason,
            certificate=work.save(lambda: found.certificate),
            standing=standing,
            change=Change.between(self.space.named(posed.row), found.witness, found.prediction),
            cost=found.cost,
            least=None if found.impossible else found.least,
            smallest=found.smallest,
            impossible=found.impossible,
            nearest=self.nearest,
        )

    def blank(self) -> Json:
        unknown = nulls("prediction", "interval", "changes", "features", "witness", "witness_prediction", "certificate")
        return unknown | nulls("cost", "least") | {"smallest": False, "impossible": False, "nearest": self.nearest}

    def redact(self, found: ContrastResult) -> ContrastResult:
        """A cost that only counts features tells no more than their names do."""
        hidden = redacted(found)
        return hidden if self.nearest else replace(hidden, cost=found.cost, least=found.least)

    def status_of(self, found: ContrastResult) -> str:
        return "proven" if found.smallest or found.impossible else "undecided"

    def summarise(self, rows: Iterable[RowResult[ContrastResult]]) -> ContrastSummary:
        tally: Tally[ContrastResult] = Tally()
        features: Counter[str] = Counter()
        smallest = impossible = points = 0
        for row in rows:
            tally.add(row, self.status_of_row(row))
            if not isinstance(row.found, Unanswered):
                features.update(row.found.change.features or ())
                smallest += row.found.smallest
                impossible += row.found.impossible
                points += row.found.standing.is_one_point
        return ContrastSummary(
            status=worst(tally.statuses),
            tally=tally,
            smallest=smallest,
            impossible=impossible,
            unproven=dict(tally.unproven),
            feature_counts=dict(features.most_common()),
            points=points,
        )


QUESTION = Contrast
