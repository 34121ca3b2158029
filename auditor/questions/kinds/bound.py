"""Find the lowest and the highest prediction, or test limits."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from auditor.algorithms.bound import BoundAnswer, bound
from auditor.algorithms.context import Context
from auditor.algorithms.evaluate import AnyRange, Range, evaluate
from auditor.algorithms.probability import bound_probability, leads, probability_range
from auditor.algorithms.profile import Find, Profile, profile
from auditor.algorithms.sample import Encoded, RowCount, Tried
from auditor.errors import InputError
from auditor.model import goal as goals
from auditor.model.space import Where
from auditor.model.term import Term
from auditor.questions.breakdown import Breakdown, Outcomes, breakdown, finite_or_none, predictions_of, scores_of
from auditor.questions.guarantee import LOWER_LIMIT, UPPER_LIMIT, limits_of, require_probabilities
from auditor.questions.near import GivenMoves, Neighbourhood, confined, near_option, read_near
from auditor.questions.question import Contexts, ModelQuestion, Models, Work, nulls
from auditor.questions.records import Json, Omitted
from auditor.questions.results import Input, RangeResult, Save, Unanswered, Verdict
from auditor.questions.spec import Spec, option, output_option, raw_option, where_option
from auditor.questions.values import Count, Flag, Name
from auditor.solvers.budget import Budget
from auditor.tables.groups import Groups
from auditor.tables.rows import Rows

STEPS = 20


@dataclass(frozen=True, kw_only=True)
class BoundSpec(Spec):
    where: Where = where_option()
    near: GivenMoves | None = near_option()
    at_least: float | None = option(LOWER_LIMIT, "Prove or refute that the prediction is at least A.", "A")
    at_most: float | None = option(UPPER_LIMIT, "Prove or refute that it is at most B.", "B")
    output: int | str | None = output_option()
    raw: bool = raw_option()
    probability: bool = option(Flag(), "Under softmax, find the range of the probability.", excludes=("raw",))
    extremes: bool | None = option(
        Flag(), "Find the range. If it is asked for, no limit is needed.", default=None, has_flag=False
    )
    profile: str | None = option(Name(), "Also give the range on each stretch of this feature.", "FEATURE")
    steps: int | None = option(
        Count(1), f"For --profile; by default at most {STEPS}.", "N", needs="profile", steers=True
    )

    @property
    def only_measures(self) -> bool:
        has_limits = self.at_least is not None or self.at_most is not None or self.raw
        return not has_limits and (self.profile is not None or bool(self.extremes) or self.probability)

    def validate(self) -> None:
        if not self.only_measures:
            limits_of(self.at_least, self.at_most)


@dataclass(frozen=True, kw_only=True)
class Extremes(RangeResult):
    """[lower, upper] holds the prediction for each input of the question that meets the literals."""

    near_rows: Omitted[Sequence[int] | None] = None  # with `near`, the first real row that reaches each witness
    scores: Omitted[Sequence[float] | None] = None  # with `raw`, `lower` and `upper` before the link
    attained_scores: Omitted[Sequence[float] | None] = None


def in_score(found: AnyRange, wanted: bool) -> Json:
    """The two further fields of `Extremes`."""
    if wanted and isinstance(found, Range):
        return {"scores": found.scores, "attained_scores": found.attained_scores}
    return {}


def near_rows(found: AnyRange, near: Neighbourhood | None) -> list[int] | None:
    return [near.row_of(witness) for witness in found.witnesses] if near else None


@dataclass(frozen=True, kw_only=True)
class Step(Extremes):
    """The range on one stretch, or one category, of a feature."""

    literal: str  # the stretch in words
    values: Json  # the same as data


@dataclass(frozen=True)
class EmptyStep:
    """A stretch, or a category, in which formulas, rules or `near` leave no input."""

    literal: str  # the stretch in words
    values: Json  # the same as data
    certificate: str | None


@dataclass(frozen=True)
class ProfileResult:
    feature: str
    steps: list[Step]
    empty: Omitted[list[EmptyStep] | None] = None  # the other stretches, if there are any

    @classmethod
    def of(cls, found: Profile, save: Save, near: Neighbourhood | None = None, raw: bool = False) -> ProfileResult:
        def saved(position: int, literal: str, step: AnyRange) -> Step:
            certificate = save(lambda: step.certificate, "profile", position)
            values = step.term.parts[found.feature].to_json()
            more = {"near_rows": near_rows(step, near), **in_score(step, raw)}
            return Step.of(step, certificate, literal=literal, values=values, **more)

        def saved_empty(position: int, literal: str) -> EmptyStep:
            term, certificate = found.empty[literal]
            return EmptyStep(literal, term.parts[found.feature].to_json(), save(lambda: certificate, "empty", position))

        steps = [saved(position, *step) for position, step in enumerate(found.steps.items())]
        empty = [saved_empty(position, literal) for position, literal in enumerate(found.empty)]
        return cls(found.feature, steps, empty or None)


@dataclass(frozen=True, kw_only=True)
class BoundResult(Verdict):
    """With no limit to test, it is proven when the range and the profile are exact."""

    witness: Input | None = None
    prediction: float | None = None  # at the witness
    score: Omitted[float | None] = None  # the same before the link, with `raw`
    witness_row: int | None = None  # the real row that is the witness
    near_row: Omitted[int | None] = None  # with `near`, the first real row from which the moves reach the witness
    row_id: Omitted[str | None] = None  # the id of `witness_row`, or else of `near_row`
    real_rows: RowCount | None = None
    breakdown: Omitted[Breakdown | None] = None
    range: Extremes | None = None
    profile: ProfileResult | None = None

    @classmethod
    def of(cls, found: BoundAnswer, save: Save, near: Neighbourhood | None = None, raw: bool = False) -> BoundResult:
        """With `raw`, it has the scores too."""
        labels = ["range"] if found.certificate else []
        return cls(
            status=found.status,
            reason=found.reason,
            certificate=save(lambda: found.certificate),
            witness=found.witness,
            prediction=found.prediction,
            score=found.score if raw else None,
            witness_row=found.row,
            near_row=near.row_of(found.witness) if near and found.witness else None,
            real_rows=found.rows,
            range=_saved(found.range, save, near, raw, *labels) if found.range else None,
        )


def _saved(found: AnyRange, save: Save, near: Neighbourhood | None, raw: bool, *labels: str) -> Extremes:
    certificate = save(lambda: found.certificate, *labels)
    return Extremes.of(found, certificate, near_rows=near_rows(found, near), **in_score(found, raw))


class Bound(ModelQuestion[BoundResult]):
    """Wherever `where` holds, the prediction stays within the limits."""

    spec_class = BoundSpec
    result_class = BoundResult
    tries_real_rows = True
    counts_rows = True

    def __init__(self, spec: BoundSpec, models: Models) -> None:
        self.spec = spec
        self.space = space = models.spaces["model"]
        self.output = space.model.output(spec.output)
        self.term = space.where(spec.where)
        self.near = read_near(spec.near, models, self.about)
        self.feature = None if spec.profile is None else space.names[space.index(spec.profile)]
        link = space.model.link.name
        if spec.probability:
            require_probabilities(space.model)
        limits_the_prediction = not spec.only_measures and not spec.raw
        self.of_probability = link == "softmax" and (spec.probability or limits_the_prediction)
        self.shows_scores = spec.raw and link not in ("identity", "softmax")  # beside the predictions
        if self.of_probability and len(space.model.outputs) == 1:
            raise InputError("under softmax the probability of the only class is always 1; limit its score with `raw`")
        self.goal = None
        if not spec.only_measures:
            limits = limits_of(spec.at_least, spec.at_most)
            if self.of_probability:  # which no limits on one score can stand for
                self.goal = goals.Goal(self.output, (), limits)
            else:
                self.goal = goals.within(space.grid, self.output, limits, spec.raw)

    def asked(self) -> Json:
        goal = self.goal.to_json() if self.goal else None
        asked = {"term": self.term.to_json(), "goal": goal, "output": self.output, "profile": self.feature}
        optional = {"probability": self.of_probability, "near": self.near and self.near.asked()}
        return asked | {key: value for key, value in optional.items() if value}

    @property
    def tests_a_limit(self) -> bool:
        return self.goal is not None

    def prepare(self, contexts: Contexts) -> None:
        contexts["model"].both_ways(self.output)
        if self.of_probability:
            leads(contexts["model"], self.output, -1)
            leads(contexts["model"], self.output, 1)

    @property
    def indexes(self) -> int:
        return 2 if self.of_probability else 1

    def validate_groups(self) -> None:
        if self.goal is None:
            raise InputError("with no limit, no row can break this check, so it has none to count `by`")

    def test(self, context: Context, budget: Budget, rows: Encoded | None) -> BoundAnswer:
        return self._test(confined(context, self.near), budget, rows, extremes=self.spec.extremes is not False)

    def _test(self, context: Context, budget: Budget, rows: Encoded | None, extremes: bool) -> BoundAnswer:
        assert self.goal
        if self.of_probability:
            return bound_probability(context, self.term, self.output, self.goal.interval, budget, rows, extremes)
        return bound(context, self.term, self.goal, budget, rows=rows, extremes=extremes)

    @property
    def _find(self) -> Find:
        return probability_range if self.of_probability else evaluate

    def find_range(self, context: Context, budget: Budget) -> AnyRange:
        return self._find(confined(context, self.near), self.term, self.output, budget)

    def find_profile(self, context: Context, budget: Budget) -> Profile:
        assert self.feature
        steps = self.spec.steps or STEPS
        return profile(confined(context, self.near), self.feature, self.term, self.output, budget, steps, self._find)

    def answer(self, work: Work) -> BoundResult:
        budget = work.new_budget()
        share = budget.share(0.5 if self.feature else 1)
        result = self._tested(work, share) if self.goal else self._measured(work, share)
        if not self.feature:
            return result
        along = self.find_profile(work.context, budget)
        result = replace(result, profile=ProfileResult.of(along, work.save, self.near, self.shows_scores))
        if not self.goal and along.reason and result.reason in (None, "blurred"):
            return replace(result, status="undecided", reason=along.reason)
        return result

    def _tested(self, work: Work, budget: Budget) -> BoundResult:
        rows = work.real_rows()
        found = self.test(work.context, budget, None if work.rows_are_private else rows)
        tried = found.tried
        if work.rows_are_private and rows is not None:  # they are counted apart, so that none becomes the witness
            tried = self._test(work.context, Budget(nodes=0), rows, extremes=False).tried
        result = BoundResult.of(found, work.save, self.near, self.shows_scores)
        if tried is None:
            return result
        number = work.number_at(found.row)
        return replace(
            result,
            witness_row=number,
            row_id=work.id_of(result.near_row if number is None else number),
            real_rows=tried.count,
            breakdown=self.breakdown(tried, work.rows["model"], work.groups, work.rows_are_private),
        )

    def breakdown(self, tried: Tried, table: Rows, groups: Groups | None, is_private: bool) -> Breakdown:
        assert self.goal
        scores = scores_of(tried.sample, self.space)[:, tried.affected]
        if self.spec.raw and self.space.model.link.name != "identity":
            name, values = "score", self.space.grid.reals(scores[self.output])
        else:
            name, values = "prediction", predictions_of(self.space, scores)[self.output]
        low, high = self.goal.interval
        ways = [way for way, limit in (("above", high), ("below", low)) if limit is not None]
        directions = np.where(values > (math.inf if high is None else high), "above", "below")
        return breakdown(tried, Outcomes(ways, directions, {name: finite_or_none(values)}), table, groups, is_private)

    def _measured(self, work: Work, budget: Budget) -> BoundResult:
        found = self.find_range(work.context, budget)
        reason = found.reason
        if reason is None and self.space.blurred:
            reason = "blurred"
        status = "undecided" if reason else "proven"
        return BoundResult(
            status=status, reason=reason, certificate=None, range=_saved(found, work.save, self.near, False)
        )

    def blank(self) -> Json:
        return nulls("witness", "prediction", "witness_row", "real_rows", "range", "profile", "certificate")

    def misstatements(
        self, found: BoundResult | Unanswered, values: Input | None, term_of: Callable[[str], Term]
    ) -> Iterator[str]:
        if isinstance(found, BoundResult) and found.profile:
            steps: list[Step | EmptyStep] = [*found.profile.steps, *(found.profile.empty or ())]
            for step in steps:
                stretch = self.space.term_from_json({found.profile.feature: step.values})
                if [step.literal] not in (stretch.rounded().literals, stretch.former_literals):
                    yield "the wrong `literal`"


QUESTION = Bound
