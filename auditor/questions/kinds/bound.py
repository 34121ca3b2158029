"""Find the lowest and the highest prediction, or test limits."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from auditor.algorithms.bound import BoundAnswer, bound
from auditor.algorithms.context import Context
from auditor.algorithms.evaluate import Range, evaluate
from auditor.algorithms.profile import Profile, profile
from auditor.algorithms.sample import Encoded, RowCount
from auditor.model import goal as goals
from auditor.model.space import Where
from auditor.model.term import Term
from auditor.questions.guarantee import LOWER_LIMIT, UPPER_LIMIT, limits_of
from auditor.questions.near import GivenMoves, Neighbourhood, confined, near_option, read_near
from auditor.questions.question import Contexts, ModelQuestion, Models, Work, nulls
from auditor.questions.records import Json, Omitted
from auditor.questions.results import Input, RangeResult, Save, Unanswered, Verdict
from auditor.questions.spec import Spec, option, output_option, raw_option, where_option
from auditor.questions.values import Count, Flag, Name
from auditor.solvers.budget import Budget

STEPS = 20


@dataclass(frozen=True, kw_only=True)
class BoundSpec(Spec):
    where: Where = where_option()
    near: GivenMoves | None = near_option()
    at_least: float | None = option(LOWER_LIMIT, "Prove or refute that the prediction is at least A.", "A")
    at_most: float | None = option(UPPER_LIMIT, "Prove or refute that it is at most B.", "B")
    output: int | str | None = output_option()
    raw: bool = raw_option()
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
        return not has_limits and (self.profile is not None or bool(self.extremes))

    def validate(self) -> None:
        if not self.only_measures:
            limits_of(self.at_least, self.at_most)


@dataclass(frozen=True, kw_only=True)
class Extremes(RangeResult):
    """[lower, upper] holds the prediction for each input of the question that meets the literals."""

    near_rows: Omitted[Sequence[int] | None] = None  # with `near`, the first real row that reaches each witness


def near_rows(found: Range, near: Neighbourhood | None) -> list[int] | None:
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
    def of(cls, found: Profile, save: Save, near: Neighbourhood | None = None) -> ProfileResult:
        def saved(position: int, literal: str, step: Range) -> Step:
            certificate = save(lambda: step.certificate, "profile", position)
            values = step.term.parts[found.feature].to_json()
            return Step.of(step, certificate, literal=literal, values=values, near_rows=near_rows(step, near))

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
    witness_row: int | None = None  # the real row that is the witness
    near_row: Omitted[int | None] = None  # with `near`, the first real row from which the moves reach the witness
    real_rows: RowCount | None = None
    range: Extremes | None = None
    profile: ProfileResult | None = None

    @classmethod
    def of(cls, found: BoundAnswer, save: Save, near: Neighbourhood | None = None) -> BoundResult:
        labels = ["range"] if found.certificate else []
        return cls(
            status=found.status,
            reason=found.reason,
            certificate=save(lambda: found.certificate),
            witness=found.witness,
            prediction=found.prediction,
            witness_row=found.row,
            near_row=near.row_of(found.witness) if near and found.witness else None,
            real_rows=found.rows,
            range=_saved(found.range, save, near, *labels) if found.range else None,
        )


def _saved(found: Range, save: Save, near: Neighbourhood | None, *labels: str) -> Extremes:
    return Extremes.of(found, save(lambda: found.certificate, *labels), near_rows=near_rows(found, near))


class Bound(ModelQuestion[BoundResult]):
    """Wherever `where` holds, the prediction stays within the limits."""

    spec_class = BoundSpec
    result_class = BoundResult
    tries_real_rows = True

    def __init__(self, spec: BoundSpec, models: Models) -> None:
        self.spec = spec
        self.space = space = models.spaces["model"]
        self.output = space.model.output(spec.output)
        self.term = space.where(spec.where)
        self.near = read_near(spec.near, models, self.about)
        self.feature = None if spec.profile is None else space.names[space.index(spec.profile)]
        self.goal = None
        if not spec.only_measures:
            self.goal = goals.within(space.grid, self.output, limits_of(spec.at_least, spec.at_most), spec.raw)

    def asked(self) -> Json:
        goal = self.goal.to_json() if self.goal else None
        asked = {"term": self.term.to_json(), "goal": goal, "output": self.output, "profile": self.feature}
        return asked | {"near": self.near.asked()} if self.near else asked

    @property
    def tests_a_limit(self) -> bool:
        return self.goal is not None

    def prepare(self, contexts: Contexts) -> None:
        contexts["model"].both_ways(self.output)

    def test(self, context: Context, budget: Budget, rows: Encoded | None) -> BoundAnswer:
        assert self.goal
        extremes = self.spec.extremes is not False
        return bound(confined(context, self.near), self.term, self.goal, budget, rows=rows, extremes=extremes)

    def find_range(self, context: Context, budget: Budget) -> Range:
        return evaluate(confined(context, self.near), self.term, self.output, budget)

    def find_profile(self, context: Context, budget: Budget) -> Profile:
        assert self.feature
        steps = self.spec.steps or STEPS
        return profile(confined(context, self.near), self.feature, self.term, self.output, budget, steps)

    def answer(self, work: Work) -> BoundResult:
        budget = work.new_budget()
        share = budget.share(0.5 if self.feature else 1)
        result = self._tested(work, share) if self.goal else self._measured(work, share)
        if not self.feature:
            return result
        along = self.find_profile(work.context, budget)
        result = replace(result, profile=ProfileResult.of(along, work.save, self.near))
        if not self.goal and along.reason and result.reason in (None, "blurred"):
            return replace(result, status="undecided", reason=along.reason)
        return result

    def _tested(self, work: Work, budget: Budget) -> BoundResult:
        assert self.goal
        rows = work.real_rows()
        if work.rows_are_private:  # they are counted apart, so that none becomes the witness
            found = self.test(work.context, budget, None)
            counted = bound(work.context, self.term, self.goal, Budget(nodes=0), rows=rows).rows
            return replace(BoundResult.of(found, work.save), real_rows=counted)
        found = self.test(work.context, budget, rows)
        return replace(BoundResult.of(found, work.save, self.near), witness_row=work.number_at(found.row))

    def _measured(self, work: Work, budget: Budget) -> BoundResult:
        found = self.find_range(work.context, budget)
        reason = found.reason
        if reason is None and self.space.blurred:
            reason = "blurred"
        status = "undecided" if reason else "proven"
        return BoundResult(status=status, reason=reason, certificate=None, range=_saved(found, work.save, self.near))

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
