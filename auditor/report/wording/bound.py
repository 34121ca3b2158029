"""Words for `bound`."""

from __future__ import annotations

from collections.abc import Sequence

from auditor.questions.kinds.bound import Bound, BoundResult, Extremes, ProfileResult
from auditor.questions.records import Json
from auditor.questions.results import Ends, RangeResult, Unanswered
from auditor.report import words
from auditor.report.mattering import in_brief
from auditor.report.wording.base import ModelWording
from auditor.report.wording.breakdown import Table, breakdown_lines, breakdown_tables
from auditor.report.wording.near import confinement, for_input, label_of_inputs, some_values, with_cover


def ends_of(found: Extremes) -> Sequence[float]:
    """Those to show, which for a `raw` claim are scores."""
    return found.scores or (found.lower, found.upper)


def attained_of(found: Extremes) -> Sequence[float]:
    return found.attained_scores or found.attained


def at_witness(found: BoundResult) -> float | None:
    return found.prediction if found.score is None else found.score


def reach(found: RangeResult) -> str:
    """What is known about a range, to follow "the prediction"."""
    ends = words.interval(ends_of(found) if isinstance(found, Extremes) else (found.lower, found.upper))
    if found.exact:
        return f"ranges over exactly {ends}"
    return f"stays within {ends}, which may not be tight: {words.because(found.reason)}"


def profile_lines(profile: ProfileResult | None) -> list[str]:
    if profile is None:
        return []
    lines = [f"where {step.literal}, it {reach(step)}{_near_rows(step)}" for step in profile.steps]
    return lines + [f"where {step.literal}, the check covers no input" for step in profile.empty or ()]


def _near_rows(found: Extremes) -> str:
    """The real rows that a range's two witnesses are near."""
    if found.near_rows is None:
        return ""
    so_far = "" if found.exact else " so far"
    lowest, highest = found.near_rows
    if lowest == highest:
        return f" (both ends{so_far} near row {lowest})"
    return f" (lowest{so_far} near row {lowest}, highest near row {highest})"


class BoundWording(ModelWording[Bound, BoundResult]):
    template = "bound"

    def __init__(self, question: Bound) -> None:
        super().__init__(question)
        model = question.space.model
        self._input = f"input{confinement(question.term, question.near)}"
        self._scope = f"for every {self._input}" if question.near else words.scope(question.term)
        self._limited = words.subject(model, question.output, question.spec.raw)

    def in_score(self, found: BoundResult | None = None) -> bool:
        """Whether its figures are scores. Earlier releases stored only predictions for a `raw` claim."""
        question = self.question
        if question.space.model.link.name == "softmax":
            return not question.of_probability
        if found is None:
            return question.shows_scores
        steps = [found.range, *(found.profile.steps if found.profile else ())]
        return found.score is not None or any(step and step.scores for step in steps)

    def measured(self, found: BoundResult | None = None) -> str:
        """What its figures are of."""
        return words.subject(self.question.space.model, self.question.output, raw=self.in_score(found))

    def _claim(self, limits: Ends) -> str:
        return f"{self._limited} is {words.limits(limits)} {self._scope}"

    def proven(self, found: BoundResult) -> str:
        if self.question.goal:
            return words.stated(self._claim(self.question.goal.interval))
        allowance = found.range.allowance if found.range else self.question.space.grid.allowance(self.question.output)
        return f"The range of {self.measured()} {self._scope} is known exactly{words.rounding(allowance)}."

    def refuted(self, found: BoundResult) -> str:
        assert self.question.goal
        return f"For some {self._input}, {self._limited} is {words.beyond(self.question.goal.interval)}."

    def undecided(self, reason: str | None) -> str:
        if self.question.goal:
            return words.unknown(self._claim(self.question.goal.interval), reason)
        return f"The range of {self.measured()} {self._scope} is known only in part: {words.because(reason)}."

    def sentence(self, found: BoundResult | Unanswered) -> str:
        return with_cover(super().sentence(found), self.question.near)

    def lines(self, found: BoundResult) -> list[str]:
        lines = self.lines_on_the_limits(found)
        if found.range:
            lines.append(f"{self.measured(found)} {reach(found.range)}{_near_rows(found.range)}")
        return lines + profile_lines(found.profile)

    def lines_on_the_limits(self, found: BoundResult) -> list[str]:
        lines = []
        if found.witness and (figure := at_witness(found)) is not None:
            question = self.question
            output = None if question.of_probability else question.output
            shown = in_brief(question.space, [found.witness], output, first=list(question.term.parts))
            values = some_values(shown, found.witness)
            if found.witness_row is None:
                place = for_input(values, found.near_row, found.row_id)
            else:
                place = f"in {words.row_named(found.witness_row, found.row_id)}: {values}"
            lines.append(f"{self.measured(found)} is {words.number(figure)} {place}")
        if found.real_rows:
            lines.append(words.affected(found.real_rows))
        return lines + breakdown_lines(found.breakdown)

    def tables(self, found: BoundResult) -> list[Table]:
        has_news = found.breakdown and (found.breakdown.groups or len(found.breakdown.whole.directions) > 1)
        return breakdown_tables(found.breakdown, "Break it") if has_news else []

    def stored(self, found: BoundResult | Unanswered) -> Json:
        return super().stored(found) | {"literals": self.question.term.literals}

    def remark(self, found: Extremes) -> str:
        """Beside a range on the page."""
        state = "exact" if found.exact else f"reached so far: {' to '.join(map(words.number, attained_of(found)))}"
        return state + _near_rows(found)

    @property
    def inputs(self) -> str:
        """Those that the question is about, as a label."""
        return label_of_inputs(self.question.term, self.question.near)

    def drawn(self, found: Extremes) -> tuple[Sequence[float], Sequence[float]]:
        """The ends of a range, and the figures at its witnesses."""
        return ends_of(found), attained_of(found)

    def limits_to_draw(self, found: BoundResult) -> Ends | None:
        """The limits, unless they are in other units than the ranges."""
        goal = self.question.goal
        if goal is None or (self.question.shows_scores and not self.in_score(found)):
            return None
        return goal.interval


WORDING = BoundWording
