"""What `evaluate`, `bound` and `profile` return. Each shows the attributes of what was found, and adds words and JSON.

The annotations without values are the public attributes that come from there. docs/whole-model.md says what they mean.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from auditor.algorithms import bound, evaluate, profile
from auditor.api.by_literal import ByLiteral
from auditor.api.for_whom import ForWhom, without_groups
from auditor.api.found import Counted, Found, attributes, in_words, verdict_of
from auditor.evidence.certificate import Certificate
from auditor.model.term import Term
from auditor.questions.breakdown import Breakdown
from auditor.questions.kinds.bound import Bound, BoundResult, Extremes, ProfileResult, in_score, near_rows
from auditor.questions.records import Json, to_json, without
from auditor.questions.results import Input, save_nothing
from auditor.report import lines, notebook, words
from auditor.report.lines import Line
from auditor.report.plots import ranges
from auditor.report.wording.bound import BoundWording, at_witness, attained_of, reach
from auditor.report.wording.near import covered, label_of_inputs
from auditor.tables.rows import Rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _left_out(table: Rows | None) -> str:
    """What follows a sentence about the inputs near these rows."""
    return f" {words.leaves_out(table.outside, len(table))}" if table is not None and table.outside else ""


class Range(Found[evaluate.AnyRange]):
    """[lower, upper] holds the prediction wherever `term` does."""

    lower: float
    upper: float
    exact: bool
    imprecision: float
    attained: tuple[float, float]
    witnesses: list[Input]
    allowance: float
    reason: str | None
    certificate: Certificate

    def __init__(self, found: evaluate.AnyRange, question: Bound, table: Rows | None = None) -> None:
        """`table` has the rows of `near`."""
        super().__init__(found)
        self._question = question
        self._near = question.near
        self._left_out = _left_out(table)

    @cached_property
    def term(self) -> Term:
        return self._found.term.rounded()

    @cached_property
    def near_rows(self) -> list[int] | None:
        """With `near`, the first row from which the moves reach each of the `witnesses`."""
        return near_rows(self._found, self._near)

    @cached_property
    def _result(self) -> Extremes:
        scores = in_score(self._found, self._question.shows_scores)
        return Extremes.of(self._found, certificate=None, near_rows=self.near_rows, **scores)

    @property
    def _inputs(self) -> str:
        return f"{self.term}, among {covered(self._near)}" if self._near else str(self.term)

    @property
    def sentence(self) -> str:
        claim = f"{BoundWording(self._question).measured()} {reach(self._result)}{words.rounding(self.allowance)}"
        return f"For {self._inputs}, {claim}.{self._left_out}"

    def to_json(self) -> Json:
        return without(to_json(self._result), "certificate")

    def _lines(self) -> list[Line]:
        return [{"where": str(self.term), **lines.of_range(self._result), "reason": self.reason}]

    def _repr_html_(self) -> str:
        titles = ("Lowest", "Highest") if self.exact else ("Lowest found", "Highest found")
        ends = zip(titles, attained_of(self._result), self.witnesses)
        fields = [(title, [f"{words.number(end)} at {words.values(witness)}"]) for title, end, witness in ends]
        return notebook.result(None, self.sentence, notebook.fields(fields))

    def plot(self, ax: Axes | None = None) -> Axes:
        """The proven range, and the part of it that is known to be reached."""
        label = label_of_inputs(self.term, self._near)
        return ranges.ranges(ax, {label: self._result}, self.sentence, BoundWording(self._question).measured())

    def __repr__(self) -> str:
        ends = f"{'' if self.exact else 'within '}[{self.lower:.9g}, {self.upper:.9g}]"
        return f"<Range: {ends} for {self._inputs}{'.' if self._left_out else ''}{self._left_out}>"


class Verdict(ForWhom, Found[bound.BoundAnswer]):
    """Of `bound`."""

    status: str
    reason: str | None
    certificate: Certificate | None
    witness: Input | None
    prediction: float | None  # at the witness
    score: float | None  # the same before the link, with `raw`
    row: int | None

    def __init__(self, question: Bound, found: bound.BoundAnswer, breakdown: Breakdown | None = None) -> None:
        super().__init__(found)
        self.breakdown = breakdown
        self._question = question
        self.rows = Counted.of(found.rows)
        self.range = Range(found.range, question) if found.range else None
        self.near_row = question.near.row_of(found.witness) if question.near and found.witness else None

    @cached_property
    def _result(self) -> BoundResult:
        question = self._question
        result = BoundResult.of(self._found, save_nothing, question.near, question.shows_scores)
        return replace(result, breakdown=self.breakdown)

    @cached_property
    def sentence(self) -> str:
        return in_words(self._question, self._result, self.rows)

    @property
    def certificates(self) -> list[Certificate]:
        made = [self.certificate, self.range.certificate if self.range else None]
        return [certificate for certificate in made if certificate]

    def to_json(self) -> Json:
        stored = attributes(self, "status", "sentence", "reason", "witness", "prediction", "row")
        if self.near_row is not None:
            stored["near_row"] = self.near_row
        if self._result.score is not None:
            stored["score"] = self.score
        if self.breakdown:
            stored["breakdown"] = to_json(self.breakdown)
        stored["range"] = self.range.to_json() if self.range else None
        stored["rows"] = to_json(self.rows) if self.rows else None
        return stored

    def _lines(self) -> list[Line]:
        assert self._question.goal
        line: Line = {"verdict": self.status, "where": str(self._question.term)}
        on = "score_" if self._question.shows_scores else ""
        line |= lines.of_ends(self._question.goal.interval, f"{on}at_least", f"{on}at_most")
        if self.range:
            line |= lines.of_range(self.range._result)
        if self.rows:
            line |= {"rows_tried": self.rows.tried, "rows_affected": self.rows.affected}
        witness = words.values(self.witness) if self.witness else None
        return [line | {"witness": witness, "prediction": self.prediction, "reason": self.reason}]

    def _repr_html_(self) -> str:
        headline = BoundWording(self._question).sentence(self._result)
        details = in_words(self._question, without_groups(self._result), self.rows).removeprefix(headline)
        return notebook.result(self.status, headline, notebook.result(None, details), self._groups_html())

    def plot(self, ax: Axes | None = None) -> Axes:
        """The limits, beside the proven range and any input that breaks them. With `by`, who is affected."""
        wording = BoundWording(self._question)
        found = {wording.inputs: self._result.range}
        title = wording.sentence(self._result)
        if self._has_groups:
            return self._plot_groups(ax, title)
        result = self._result
        return ranges.ranges(
            ax, found, title, wording.measured(result), wording.limits_to_draw(result), at_witness(result)
        )

    def __repr__(self) -> str:
        return f"<Verdict, {self.status}: {self.sentence}>"


class Profile(Found[profile.Profile]):
    """The range of the prediction on each step along a feature. `empty` has the stretches that hold no input."""

    feature: str
    status: str

    def __init__(self, question: Bound, found: profile.Profile, table: Rows | None = None) -> None:
        """`table` has the rows of `near`."""
        super().__init__(found)
        self._left_out = _left_out(table)
        self._question = question
        self.steps: ByLiteral[Range] = ByLiteral()
        for literal, step in found.steps.items():
            self.steps.add(literal, step.term, found.feature, Range(step, question))
        self.empty: ByLiteral[Certificate] = ByLiteral()
        for literal, (term, certificate) in found.empty.items():
            self.empty.add(literal, term, found.feature, certificate)

    @cached_property
    def _result(self) -> ProfileResult:
        return ProfileResult.of(self._found, save_nothing, self._question.near)

    @property
    def _as_a_check(self) -> BoundResult:
        return BoundResult(status=self.status, reason=self._found.reason, certificate=None, profile=self._result)

    @cached_property
    def sentence(self) -> str:
        return in_words(self._question, self._as_a_check) + self._left_out

    @property
    def certificates(self) -> list[Certificate]:
        return [step.certificate for step in self.steps.values()] + list(self.empty.values())

    def to_json(self) -> Json:
        steps = [without(to_json(step), "certificate") for step in self._result.steps]
        stored = attributes(self, "status", "sentence", "feature") | {"steps": steps}
        if self._result.empty:
            stored["empty"] = [without(to_json(step), "certificate") for step in self._result.empty]
        return stored

    def _lines(self) -> list[Line]:
        """The stretches that hold no input come last."""
        steps = [lines.of_step(step.literal, step.values) | lines.of_range(step) for step in self._result.steps]
        return steps + [lines.of_step(step.literal, step.values) for step in self._result.empty or ()]

    def _heading(self) -> tuple[str | None, str]:
        headline = BoundWording(self._question).sentence(self._as_a_check)
        return verdict_of(self._question, self.status), headline + self._left_out

    def plot(self, ax: Axes | None = None) -> Axes:
        """The proven range of the prediction along the feature."""
        noun = BoundWording(self._question).measured()
        title = f"The range of {noun} along {self.feature}, for {BoundWording(self._question).inputs}."
        return ranges.profile(ax, self._result, title + self._left_out, noun)

    def __repr__(self) -> str:
        return f"<Profile, {self.status}: {self.sentence}>"
