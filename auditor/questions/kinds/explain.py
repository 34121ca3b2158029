"""Find which of a row's values guarantee its prediction.

Give exactly one guarantee, as in: audit explain model.json rows.csv --row 7 --within 250
"""

from __future__ import annotations

import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

from auditor.algorithms import generate
from auditor.algorithms.alternatives import Alternatives, alternatives
from auditor.algorithms.bitsets import lies_within
from auditor.algorithms.broadest import broadest
from auditor.algorithms.context import Context
from auditor.algorithms.cores import shrinker
from auditor.algorithms.crowd import Crowd
from auditor.algorithms.explanation import Explanation
from auditor.algorithms.gated_row import GatedRow
from auditor.algorithms.loss_search import compile_losses
from auditor.algorithms.minimum import Minimum, minimum
from auditor.algorithms.outcome import Posed
from auditor.algorithms.tightest import SIDES, tightest
from auditor.errors import InputError
from auditor.model.goal import Goal
from auditor.model.score import inside
from auditor.model.space import Where
from auditor.model.term import Term
from auditor.questions import rounded
from auditor.questions.explained import (
    ExplainResult,
    ExplainRow,
    ExplainSummary,
    Listed,
    PreviousSearch,
    SideSearch,
    judge_gate,
    sizes_of,
)
from auditor.questions.features import ranks, resolved_weights, weights_option
from auditor.questions.gate import Gate
from auditor.questions.guarantee import (
    GUARANTEE_KEYS,
    GUARANTEES,
    Guarantee,
    GuaranteeOptions,
    RowGoals,
    RowIn,
    quantiles_option,
    standing_of,
)
from auditor.questions.pairs import paired_outputs
from auditor.questions.question import Contexts, Models, RowQuestion, Work, nulls
from auditor.questions.records import Json, Unstored
from auditor.questions.results import Ends, Input, Tally, Unanswered, worst
from auditor.questions.spec import Beside, concerning, option
from auditor.questions.values import Choice, Count, Flag, Literals, Names
from auditor.solvers.budget import Budget
from auditor.tables.rows import Rows

_STEERS_G = {"steers": True, "excludes": ("minimum", "reasons", "gate")}  # those three choose the features themselves
_NOT_WITH_REASONS = (
    *(key for key in GUARANTEE_KEYS if key != "output"),
    "quantiles",
    "minimum",
    "alternatives",
    "gate",
)
_NOT_WITH_BROADEST = ("minimum", "reasons", "gate", "start", "keep", "drop")  # each chooses among explanations too
_CROWDS: WeakKeyDictionary[Rows, Crowd] = WeakKeyDictionary()  # each table is put into cells once, for all its rows
_GATE_SHARE = 0.8  # of a row's budget settles it against the gate; the rest makes its explanations minimal


@dataclass(frozen=True, kw_only=True)
class ExplainSpec(GuaranteeOptions):
    quantiles: Any = quantiles_option()
    reasons: int | None = option(
        Count(1), "Guarantee: the tightest that K features give.", "K", excludes=_NOT_WITH_REASONS
    )
    sides: str | None = option(Choice(tuple(SIDES)), "For --reasons; by default both.", needs="reasons")
    minimum: bool = option(Flag(), "Find the fewest features, or the least total of --weights.")
    weights: Mapping[str, float] | None = weights_option(needs="minimum", excludes=["gate"])
    broadest: bool = option(
        Flag(), "Seek an explanation that covers many of the table's rows.", steers=True, excludes=_NOT_WITH_BROADEST
    )
    alternatives: int | None = option(Count(1, most_in_a_case=10_000), "Also list up to N explanations.", "N")
    widen: bool = option(Flag(), "With --no-widen, literals are only dropped.", default=True)
    start: Where = option(Literals(), "Start from this term, which must explain the row.", "LITERAL", **_STEERS_G)
    keep: Sequence[str] = option(
        Names(ordered=True), "Try to drop this feature last.", "FEATURE", default=(), **_STEERS_G
    )
    drop: Sequence[str] = option(
        Names(ordered=True), "Try to drop this feature first.", "FEATURE", default=(), **_STEERS_G
    )
    gate: Gate | None = option(Beside(Gate), "A `gate` limits explanations")

    def validate(self) -> None:
        if self.broadest and not self.widen:
            raise InputError("`broadest` loosens the row's literals, so it needs `widen`; leave one out")
        if self.reasons:
            return
        if self.quantiles is None and not self.given_of_guarantee():
            raise InputError(f"give exactly one guarantee: {GUARANTEES}; or quantiles, or reasons")
        self.validate_guarantee(self.quantiles)


@dataclass(frozen=True, kw_only=True)
class BroadSummary(ExplainSummary):
    """What the rows add up to under `broadest`, if any is explained."""

    median_coverage: Unstored[float]


class Explain(RowQuestion[ExplainResult]):
    """Each row has an explanation that is proven minimal; or, with a `gate`, the rows together pass that."""

    spec_class = ExplainSpec
    result_class = ExplainResult
    summary_class = ExplainSummary

    def __init__(self, spec: ExplainSpec, models: Models) -> None:
        self.spec = spec
        self.space = space = models.spaces["model"]
        self.start = None if spec.start is None else space.box(space.where(spec.start))
        self.rank = ranks(space, spec.keep, spec.drop)
        self.weights = resolved_weights(space, spec.weights) if spec.minimum else None
        self.sides = spec.sides or "both"
        if spec.reasons:  # it finds its own interval, and takes only the output from the goal
            self.goals = RowGoals(Guarantee(within=0, raw=True, output=spec.output), models)
        else:
            self.goals = RowGoals(spec, models, spec.quantiles)
        self.gate: Gate | None = None
        self.previous_output: int | None = None
        self._needs_exact_sizes = spec.minimum
        if spec.gate:
            with concerning("gate"):
                self.gate = spec.gate.resolved(models)
                if self._compares and self.goals.output is not None:
                    _, self.previous_output = paired_outputs(models.spaces["pair"], self.goals.output)
        self.is_linked = bool(space.links or (self._compares and models.spaces["previous"].links))

    @property
    def _compares(self) -> bool:
        """Whether each row is explained under the previous model too."""
        return self.gate is not None and self.gate.max_growth is not None

    @property
    def ranks_explanations(self) -> bool:
        """Whether it claims that no explanation is shorter or tighter, or that a list has them all."""
        return bool(self.gate or self.spec.reasons or self.spec.alternatives or self.spec.minimum)

    @property
    def other_models(self) -> list[str]:
        return [*self.goals.other_models, "previous"] if self._compares else self.goals.other_models

    def asked(self) -> Json:
        asked = self.goals.asked()
        if self._compares:
            asked["previous_output"] = self.previous_output
        asked["minimum"] = self.weights
        asked["gate"] = self.gate.asked() if self.gate else None
        asked |= {"widen": self.spec.widen, "reasons": None, "alternatives": self.spec.alternatives}
        if self.spec.reasons:
            asked |= {"within": None, "reasons": {"features": self.spec.reasons, "sides": self.sides}}
        return asked

    def prepare(self, contexts: Contexts) -> None:
        goal = self.goals.prepare(contexts)
        if self._compares:
            self.goals.prepare_previous(contexts, self.previous_output)
        self._compile(contexts["model"], goal)

    def _compile(self, context: Context, goal: Goal) -> None:
        if self.ranks_explanations:
            shrinker(context, context.directions(goal))
        if self.gate or self.spec.minimum:
            compile_losses()

    def pose(self, context: Context, row_in: RowIn) -> Posed:
        posed = self.goals.pose(context, row_in)
        self._compile(context, posed.goal)
        return posed

    def crowd(self, table: Rows | None) -> Crowd | None:
        """The rows that `broadest` is to cover, if it is asked for. They take a moment, so get them before a budget."""
        if not self.spec.broadest:
            return None
        if table is None:
            raise InputError("`broadest` needs the rows that it is to cover; give a table as `rows=`")
        if table not in _CROWDS:
            _CROWDS[table] = Crowd.to_steer_by(self.space, table.X)
        return _CROWDS[table]

    def find(self, posed: Posed, budget: Budget, crowd: Crowd | None = None) -> Explanation:
        spec = self.spec
        if crowd is not None:
            return broadest(*posed, budget, crowd)
        if spec.reasons:
            context, row, goal = posed
            return tightest(context, row, goal.output, spec.reasons, budget, self.sides, widen=spec.widen)
        if spec.minimum:
            return minimum(*posed, budget, self.weights, widen=spec.widen)
        return generate.explain(*posed, budget, widen=spec.widen, start=self.start, rank=self.rank)

    def find_alternatives(self, posed: Posed, budget: Budget) -> Alternatives:
        assert self.spec.alternatives
        return alternatives(*posed, budget, self.spec.alternatives, widen=self.spec.widen)

    def answer(self, work: Work) -> ExplainResult | Unanswered:
        posed = self.pose(work.context, work.row)
        if self.goals.quantiles and (missed := _outside_its_interval(posed)):
            return missed
        crowd = self.crowd(work.rows["model"])
        budget = work.new_budget()
        share = budget.share(0.5 if self.spec.alternatives else 1)
        if self.gate:
            result = self._against_gate(self.gate, posed, work, share)
        else:
            result = self._recorded(self.find(posed, share, crowd), work)
        if self.spec.alternatives:
            result = replace(result, alternatives=Listed.of(self.find_alternatives(posed, budget), work.save))
        return result

    def _recorded(self, why: Explanation, work: Work, **more: Any) -> ExplainResult:
        return ExplainResult.of_row(why, work.rows["model"].coverage(why.term), work.save, **more)

    def _against_gate(self, gate: Gate, posed: Posed, work: Work, budget: Budget) -> ExplainResult:
        """Narrow the row's ranges only until each rule is settled for it, unless its exact size is needed."""
        before = None
        if self._compares:
            try:
                before = self.goals.pose_previous(work.contexts["previous"], work.row, self.previous_output)
            except InputError:
                gate = gate.without_previous()
        row = GatedRow(posed, gate.never_needs, before, self.spec.widen)
        search = budget.share(_GATE_SHARE)
        row.settle(gate.thresholds, gate.max_growth, search)
        if self._needs_exact_sizes:
            row.fewest.minimise(search)

        why = Minimum(row.fewest, budget.share(0.5 if row.previous else 1))
        forbidden = previous = None
        if row.forbidden:
            named = len(set(why.term.features) & set(gate.never_needs))
            forbidden = SideSearch.of(row.forbidden, budget, work.save, "forbidden", own_weight=named)
        if row.previous:
            previous = PreviousSearch.of(row.previous, budget, work.save, "previous")
        return self._recorded(why, work, forbidden=forbidden, previous=previous)

    def needs_second_round(self, rows: Iterable[ExplainRow]) -> bool:
        if not self.gate or self.gate.median is None or self._needs_exact_sizes:
            return False
        return self.gate.hangs_on_the_middle([sizes_of(row.found) for row in rows])

    def begin_second_round(self) -> None:
        self._needs_exact_sizes = True

    def blank(self) -> Json:
        blank = nulls("prediction", "interval", "bounds", "literals", "features", "certificate")
        blank |= {"minimal": False, "widest": False, "exact": False}
        if self.gate or self.spec.minimum:
            blank |= {"fewest": [0, None], "minimum": False}
        return blank

    def status_of(self, found: ExplainResult) -> str:
        finished = found.minimal
        if found.tightest:
            finished = finished and found.tightest.tightest
        if found.shortest and self.spec.minimum:
            finished = finished and found.shortest.minimum
        return "proven" if finished else "undecided"

    def summarise(self, rows: Iterable[ExplainRow]) -> ExplainSummary:
        tally: Tally[ExplainResult] = Tally()
        sizes: Counter[int] = Counter()
        features: Counter[str] = Counter()
        codes: Counter[str] = Counter()
        outside = []
        coverages = []
        points = narrowed = 0
        for row in rows:
            tally.add(row, self.status_of_row(row))
            if not isinstance(row.found, Unanswered):
                sizes[len(row.found.features)] += 1
                features.update(row.found.features)
                codes.update(set(row.found.codes))
                points += row.found.standing.is_one_point
                narrowed += row.found.narrowed
                if self.spec.broadest:
                    coverages.append(row.found.coverage)
            elif row.found.reason == "outside":
                outside.append(row.number)
        rules = judge_gate(self.gate, rows) if self.gate else None
        summary = ExplainSummary(
            status=worst(rule.status for rule in rules) if rules else worst(tally.statuses),
            tally=tally,
            explained=sizes.total(),
            unproven=dict(tally.unproven),
            sizes={str(size): sizes[size] for size in sorted(sizes)},
            feature_counts=dict(features.most_common()),
            code_counts=dict(sorted(codes.items())),
            outside=outside,
            gate=rules,
            points=points,
            narrowed=narrowed,
        )
        return BroadSummary(**vars(summary), median_coverage=statistics.median(coverages)) if coverages else summary

    @property
    def is_recounted(self) -> bool:
        return self.spec.broadest

    def counts_rightly(self, found: ExplainResult, table: Rows, term_of: Callable[[str], Term]) -> bool:
        return found.coverage == table.coverage(term_of(str(found.certificate)))

    def misstatements(
        self, found: ExplainResult | Unanswered, values: Input | None, term_of: Callable[[str], Term]
    ) -> Iterator[str]:
        if isinstance(found, Unanswered):
            if found.reason == "outside":
                assert found.prediction is not None and found.interval is not None
                if found != _outside(found.prediction, found.interval):
                    yield "the wrong `error`"
        elif self.start and found.certificate and values:
            point = self.space.point(tuple(values[name] for name in self.space.names))
            grown = self.space.box(term_of(found.certificate))
            if not inside(point, self.start) or not lies_within(self.start, grown):
                yield "an explanation that did not grow from its `start`"


def _outside_its_interval(posed: Posed) -> Unanswered | None:
    """A quantile model's interval need not hold the prediction. That is a finding, and no error of the user's."""
    standing = standing_of(posed)
    low, high = standing.interval
    assert low is not None and high is not None
    return None if low <= standing.prediction <= high else _outside(standing.prediction, [low, high])


def _outside(prediction: float, interval: Ends) -> Unanswered:
    error = f"its prediction {rounded.number(prediction)} lies outside {rounded.interval(interval)}"
    return Unanswered("outside", error, prediction, interval)


QUESTION = Explain
