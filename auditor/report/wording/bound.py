"""Words for `bound`."""

from __future__ import annotations

from auditor.questions.kinds.bound import Bound, BoundResult, Extremes, ProfileResult
from auditor.questions.records import Json
from auditor.questions.results import Ends, RangeResult, Unanswered
from auditor.report import words
from auditor.report.wording.base import ModelWording
from auditor.report.wording.near import confinement, for_input, label_of_inputs, with_cover


def reach(found: RangeResult) -> str:
    """What is known about a range, to follow "the prediction"."""
    ends = words.interval((found.lower, found.upper))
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
        self._measured = words.subject(model, question.output, raw=model.link.name == "softmax")

    def _claim(self, limits: Ends) -> str:
        return f"{self._limited} is {words.limits(limits)} {self._scope}"

    def proven(self, found: BoundResult) -> str:
        if self.question.goal:
            return words.stated(self._claim(self.question.goal.interval))
        allowance = self.question.space.grid.allowance(self.question.output)
        return f"The range of {self._measured} {self._scope} is known exactly{words.rounding(allowance)}."

    def refuted(self, found: BoundResult) -> str:
        assert self.question.goal
        return f"For some {self._input}, {self._limited} is {words.beyond(self.question.goal.interval)}."

    def undecided(self, reason: str | None) -> str:
        if self.question.goal:
            return words.unknown(self._claim(self.question.goal.interval), reason)
        return f"The range of {self._measured} {self._scope} is known only in part: {words.because(reason)}."

    def sentence(self, found: BoundResult | Unanswered) -> str:
        return with_cover(super().sentence(found), self.question.near)

    def lines(self, found: BoundResult) -> list[str]:
        lines = self.lines_on_the_limits(found)
        if found.range:
            lines.append(f"{self._measured} {reach(found.range)}{_near_rows(found.range)}")
        return lines + profile_lines(found.profile)

    def lines_on_the_limits(self, found: BoundResult) -> list[str]:
        lines = []
        if found.witness and found.prediction is not None:
            if found.witness_row is None:
                place = for_input(found.witness, found.near_row)
            else:
                place = f"in row {found.witness_row}: {words.values(found.witness)}"
            lines.append(f"{self._measured} is {words.number(found.prediction)} {place}")
        if found.real_rows:
            lines.append(words.affected(found.real_rows))
        return lines

    def stored(self, found: BoundResult | Unanswered) -> Json:
        return super().stored(found) | {"literals": self.question.term.literals}

    def remark(self, found: Extremes) -> str:
        """Beside a range on the page."""
        state = "exact" if found.exact else f"reached so far: {' to '.join(map(words.number, found.attained))}"
        return state + _near_rows(found)

    @property
    def inputs(self) -> str:
        """Those that the question is about, as a label."""
        return label_of_inputs(self.question.term, self.question.near)

    @property
    def limits_to_draw(self) -> Ends | None:
        """The limits, unless they are in other units than the ranges."""
        goal = self.question.goal
        if goal is None or (goal.raw and self.question.space.model.link.name not in ("identity", "softmax")):
            return None
        return goal.interval


WORDING = BoundWording
