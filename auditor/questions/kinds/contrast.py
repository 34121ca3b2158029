"""Find the smallest change that alters one row's outcome.

Give a guarantee to break, or a target to reach, and say what may move:
audit contrast model.json rows.csv --row 7 --to 'at_least: 2500' --move 'income: up' --move 'status: any'
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from auditor.algorithms import advice
from auditor.algorithms.binary import binary_features
from auditor.algorithms.context import Context
from auditor.algorithms.contrast import CheapestChange, contrast_oracle
from auditor.algorithms.leeway import Leeway
from auditor.algorithms.outcome import Posed, require
from auditor.algorithms.ranges import short_term
from auditor.errors import InputError
from auditor.model.space import Row, Where
from auditor.model.term import Term
from auditor.model.variable import Numbers, values_from_json
from auditor.questions.change_moves import CHANGE_MOVES, change_moves_json, resolved_change_moves
from auditor.questions.features import resolved_weights, weights_option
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
from auditor.questions.records import Inline, Json, Omitted, Public, Unstored, redacted
from auditor.questions.results import (
    Change,
    Input,
    Result,
    RowResult,
    Save,
    Standing,
    Summary,
    Tally,
    Unanswered,
    worst,
)
from auditor.questions.spec import option
from auditor.questions.target import Target
from auditor.questions.values import Count, Flag, Keyed, Literals, Names
from auditor.solvers.budget import Budget

MOST_PLANS = 100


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
    moves: Mapping[str, Any] | None = option(
        CHANGE_MOVES,
        "Only these change: by an amount or 5%, within [12, 60], up, down, to [a, b], or any. * is every number.",
        "'NAME: HOW'",
        flag="move",
    )
    where: Where = option(Literals(), "The changed row satisfies this, as in 'age < 70'. Can be repeated.", "LITERAL")
    plans: int | None = option(Count(1, MOST_PLANS), "Up to this many plans, which change different features.", "N")
    ranges: bool = option(Flag(), "For a target: prove how far each new value may vary.", default=True, steers=True)

    def validate(self) -> None:
        if self.moves is not None and not self.moves:
            raise InputError(f"`moves` must give {CHANGE_MOVES.wanted}; leave it out to let every feature change")
        has_guarantee = bool(self.given_of_guarantee()) or self.quantiles is not None
        if self.to is None and not has_guarantee:
            raise InputError(f"give a target to reach with `to`, or a guarantee to break: {GUARANTEES}")
        if self.to is None:
            self.validate_guarantee(self.quantiles)
        elif has_guarantee:
            raise InputError("give a guarantee to break or a target in `to`, not both; `output` then goes in `to`")


@dataclass(frozen=True, kw_only=True)
class ProvenRanges:
    """With the other features held, every input that satisfies `term` reaches the target."""

    term: Json  # the values that each changed feature may take
    literals: Sequence[str]  # the same in words, with the numbers rounded inward
    certificate: str | None


@dataclass(frozen=True, kw_only=True)
class PlanResult(Result):
    """`changes` gives `witness`, at `cost`, and no change below `least` does it."""

    change: Public[Inline[Change]]
    cost: float | None  # a distance can give a value away, so see `Contrast.redact`
    least: float | None
    smallest: Public[bool]
    case_certificates: Omitted[Sequence[str] | None] = None  # one for each case, where a range leaves out the row
    ranges: Omitted[ProvenRanges | None] = None


@dataclass(frozen=True, kw_only=True)
class FurtherPlan(PlanResult):
    """The cheapest change that also leaves the features in `held` as they are."""

    held: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class ContrastResult(PlanResult):
    """`changes` gives `witness`, at `cost`, and no change below `least` does it."""

    standing: Public[Inline[Standing]]
    impossible: Public[bool]
    nearest: Public[bool]
    binary: Omitted[Sequence[str] | None] = None  # the features that are taken to be 0 or 1
    further_plans: Omitted[list[FurtherPlan] | None] = None


@dataclass(frozen=True, kw_only=True)
class ContrastSummary(Summary[ContrastResult]):
    smallest: int
    impossible: int
    unproven: dict[str, int]  # rows by reason
    feature_counts: dict[str, int]
    points: Unstored[int]  # rows whose interval is one point
    made_missing: Unstored[int]  # rows whose change makes a value missing
    binary: Unstored[list[str]]  # the features that are taken to be 0 or 1 in any row


class Contrast(RowQuestion[ContrastResult]):
    """Its `where` confines the changed row, and not the rows that are selected."""

    spec_class = ContrastSpec
    result_class = ContrastResult
    summary_class = ContrastSummary

    def __init__(self, spec: ContrastSpec, models: Models) -> None:
        self.space = space = models.spaces["model"]
        self.nearest = spec.nearest
        self.fixed = [space.names[v] for v in sorted(set(map(space.input_index, spec.fixed)))]
        self.weights = resolved_weights(space, spec.weights)
        for name in self.weights:
            space.input_index(name)  # which refuses a computed feature
        self.aim = RowGoals(spec, models, spec.quantiles) if spec.to is None else Target(spec.to, space)
        self.moves = None if spec.moves is None else resolved_change_moves(space, spec.moves)
        self.term = space.where(spec.where)
        self.plans = spec.plans or 1
        self.with_ranges = spec.ranges and self.reaches
        self.binary = [name for name in binary_features(space) if self._may_be_binary(name)]
        for name in spec.moves or ():
            if name != "*" and space.names[space.index(name)] in self.fixed:
                raise InputError(f"{name!r} is both in `fixed` and in `moves`; leave it out of one")

    def _may_be_binary(self, name: str) -> bool:
        """Not if the question itself wants it to be neither 0 nor 1."""
        limits = [self.term.parts.get(name), (self.moves or {}).get(name)]
        ranges = [each for each in limits if isinstance(each, Numbers)]
        return any(all(each.low <= bit <= each.high for each in ranges) for bit in (0, 1))

    @property
    def _assumes_binary(self) -> bool:
        """Only distances and limits tell 0.99999997 from 0. Without them, the domain need not be narrowed."""
        return self.nearest or self.moves is not None or bool(self.term.parts)

    @property
    def reaches(self) -> bool:
        """Whether the aim is a target to reach, and not a guarantee to break."""
        return isinstance(self.aim, Target)

    def asked(self) -> Json:
        aim = {"to": self.aim.asked()} if self.reaches else {"to": None, **self.aim.asked()}
        metric = "distance" if self.nearest else "features"
        asked: Json = aim | {"fixed": self.fixed, "metric": metric, "weights": self.weights}
        if self.moves is not None:
            asked["moves"] = change_moves_json(self.moves)
        if self.term.parts:
            asked["term"] = self.term.to_json()
        if self.plans > 1:
            asked["plans"] = self.plans
        return asked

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

    def find(self, posed: Posed, new_budget: Callable[[], Budget], first_only: bool = False) -> list[advice.Plan]:
        """The plans, cheapest first. There is always one, which may say that no change does it."""
        contrast_oracle(posed.context, posed.goal, self.reaches)  # compile before the clock starts
        self.space.point(posed.row)  # refuses a row outside the domain
        binary = self._binary_in(posed.row)
        request = advice.Request(
            posed=posed,
            reach=self.reaches,
            nearest=self.nearest,
            weights=self.weights,
            leeway=Leeway(self.moves, self.term, self.fixed),
            binary=binary if self._assumes_binary else [],
            exact=binary,
            with_ranges=self.with_ranges and not first_only,
        )
        return advice.plans(request, 1 if first_only else self.plans, new_budget())

    def _binary_in(self, row: Row) -> list[str]:
        """Those of the `binary` features of which this row has no other value."""
        values = self.space.named(row) if self.binary else {}
        return [name for name in self.binary if values[name] in (0, 1, None)]

    def answer(self, work: Work) -> ContrastResult:
        posed = self.pose(work.context, work.row)
        plans = self.find(posed, work.new_budget, first_only=work.rows_are_private)  # the rest would be redacted
        first, *further = plans
        standing = standing_of(posed)
        if self.reaches:  # the goal's class is then the one to reach, and not the row's
            standing = replace(standing, decision=None)
        further_plans = [
            FurtherPlan(reason=plan.reason, held=plan.held, **_stated(plan, work.save, "plan", number))
            for number, plan in enumerate(further, 2)
        ]
        return ContrastResult(
            reason=plans[-1].reason,
            standing=standing,
            impossible=first.impossible,
            nearest=self.nearest,
            binary=first.binary or None,
            further_plans=further_plans if self.plans > 1 else None,
            **_stated(first, work.save),
        )

    def misstatements(
        self, found: ContrastResult | Unanswered, values: Input | None, term_of: Callable[[str], Term]
    ) -> Iterator[str]:
        if isinstance(found, Unanswered):
            return
        for plan in (found, *(found.further_plans or ())):
            if plan.ranges:
                parts = {name: values_from_json(part) for name, part in plan.ranges.term.items()}
                short = short_term(self.space, parts)
                if list(plan.ranges.literals) not in (short.literals, short.former_literals):
                    yield "the wrong `literals`"

    def blank(self) -> Json:
        unknown = nulls("prediction", "interval", "changes", "features", "witness", "witness_prediction", "certificate")
        return unknown | nulls("cost", "least") | {"smallest": False, "impossible": False, "nearest": self.nearest}

    def redact(self, found: ContrastResult) -> ContrastResult:
        """A cost that only counts features tells no more than their names do.

        All the features that may be taken to be 0 or 1 are named, since leaving one out would tell of its value.
        """
        hidden = replace(redacted(found), binary=self.binary if self.binary and self._assumes_binary else None)
        return hidden if self.nearest else replace(hidden, cost=found.cost, least=found.least)

    def status_of(self, found: ContrastResult) -> str:
        return "proven" if (found.smallest or found.impossible) and found.reason is None else "undecided"

    def summarise(self, rows: Iterable[RowResult[ContrastResult]]) -> ContrastSummary:
        tally: Tally[ContrastResult] = Tally()
        features: Counter[str] = Counter()
        binary: set[str] = set()
        smallest = impossible = points = made_missing = 0
        for row in rows:
            tally.add(row, self.status_of_row(row))
            if not isinstance(row.found, Unanswered):
                features.update(row.found.change.features or ())
                smallest += row.found.smallest
                impossible += row.found.impossible
                points += row.found.standing.is_one_point
                made_missing += None in (row.found.change.changes or {}).values()
                binary.update(row.found.binary or ())
        return ContrastSummary(
            status=worst(tally.statuses),
            tally=tally,
            smallest=smallest,
            impossible=impossible,
            unproven=dict(tally.unproven),
            feature_counts=dict(features.most_common()),
            points=points,
            made_missing=made_missing,
            binary=[name for name in self.space.names if name in binary],
        )


def _stated(plan: advice.Plan, save: Save, *labels: str | int) -> dict[str, Any]:
    """The fields that every PlanResult has, but for `reason`. Its certificates are saved under these labels."""

    def saved(case: CheapestChange, *more: str | int) -> str | None:
        return save(lambda: case.certificate, *labels, *more)

    has_cases = len(plan.cases) > 1
    names = [saved(case, "case", number) if has_cases else saved(case) for number, case in enumerate(plan.cases, 1)]
    ranges = None
    if proven := plan.ranges:
        certificate = save(lambda: proven.certificate, *labels, "ranges")
        ranges = ProvenRanges(term=proven.term.to_json(), literals=proven.literals, certificate=certificate)
    features = None if plan.changes is None else list(plan.changes)
    return {
        "certificate": names[plan.place] if names else None,
        "change": Change(plan.changes, features, plan.witness, plan.prediction),
        "cost": plan.cost,
        "least": None if plan.impossible else plan.least,
        "smallest": plan.smallest,
        "case_certificates": names if has_cases and all(names) else None,
        "ranges": ranges,
    }


QUESTION = Contrast
