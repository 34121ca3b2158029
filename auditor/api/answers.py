"""What `Auditor` returns from an algorithm. Each shows the attributes of what was found, and adds words and JSON.

The annotations without values are the public attributes that come from there. docs/python.md, docs/explanations.md
and docs/whole-model.md say what they mean.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from auditor.algorithms import advice, alternatives, bound, evaluate, explanation, profile, ranges
from auditor.api.by_literal import ByLiteral
from auditor.api.found import Counted, Found, attributes, in_words
from auditor.evidence.certificate import Certificate
from auditor.model.feature import Label
from auditor.model.goal import Interval
from auditor.model.term import Term
from auditor.questions.explained import ExplainResult
from auditor.questions.kinds.bound import Bound, BoundResult, Extremes, ProfileResult, near_rows
from auditor.questions.near import Neighbourhood
from auditor.questions.records import Json, to_json, without
from auditor.questions.results import Input, save_nothing
from auditor.report import notebook, words
from auditor.report.wording.near import covered


class Explanation(Found[explanation.Explanation]):
    """For every input that `term` covers, the prediction lies in `bounds`, and so in `interval`."""

    literals: list[str]
    features: list[str]
    codes: list[str]
    size: int
    prediction: float
    decision: Label | None
    interval: Interval
    bounds: Interval
    exact: bool
    imprecision: float | None
    reduction: float | None
    minimal: bool
    widest: bool
    narrowed: bool
    reason: str | None
    certificate: Certificate
    fewest: tuple[float, float]  # these two with `minimum`
    minimum: bool
    sides: str  # these three with `reasons`
    best: tuple[float, float]
    tightest: bool
    bound_certificate: Certificate  # with either
    coverage: float  # with `rows`

    @property
    def term(self) -> Term:
        return self._found.readable_term

    @property
    def _result(self) -> ExplainResult:
        return ExplainResult.of_row(self._found, coverage=0, save=save_nothing)  # there is no table to cover

    def to_json(self) -> Json:
        """A row of report.json, without what needs a table or a file."""
        return without(to_json(self._result), "coverage", "certificate", "bound_certificate")

    def _repr_html_(self) -> str:
        return notebook.explanation(self._result)

    def __repr__(self) -> str:
        return f"<Explanation: {self.term} → {list(self.bounds)}>"


class Alternatives(Found[alternatives.Alternatives]):
    """Different explanations of one row."""

    complete: bool
    in_all: list[str]
    in_none: list[str] | None
    reason: str | None
    certificate: Certificate | None

    @cached_property
    def explanations(self) -> list[Explanation]:
        return [Explanation(why) for why in self._found]

    def __iter__(self) -> Iterator[Explanation]:
        return iter(self.explanations)

    def __len__(self) -> int:
        return len(self.explanations)

    def to_json(self) -> Json:
        listed = [why.to_json() for why in self]
        return {"explanations": listed, **attributes(self, "complete", "in_all", "in_none", "reason")}

    def __repr__(self) -> str:
        return f"<Alternatives: {self.explanations}{'' if self.complete else ', and perhaps more'}>"


class Ranges(Found[ranges.Ranges]):
    """With the other features held, every input that satisfies `term` reaches the target."""

    term: Term
    literals: list[str]  # with short numbers, rounded inward
    certificate: Certificate

    def to_json(self) -> Json:
        return {"term": self.term.to_json(), "literals": self.literals}

    def __str__(self) -> str:
        return words.conjunction(self.literals)

    def __repr__(self) -> str:
        return f"<Ranges: {self}>"


class Contrast(Found[advice.Plan]):
    """`changes` does it, at `cost`, and no change below `least` does. If none can, `least` is infinite."""

    changes: Input | None
    witness: Input | None
    prediction: float | None
    cost: float | None
    least: float
    smallest: bool
    impossible: bool
    reason: str | None
    held: list[str]  # what a further plan leaves alone
    binary: list[str]  # the features that are taken to be 0 or 1
    certificate: Certificate | None

    def __init__(self, plans: Sequence[advice.Plan]) -> None:
        super().__init__(plans[0])
        self._further = [Contrast([plan]) for plan in plans[1:]]

    @property
    def plans(self) -> list[Contrast]:
        """This one, and then any further plans."""
        return [self, *self._further]

    @cached_property
    def ranges(self) -> Ranges | None:
        """They are proven when first asked for."""
        return Ranges(self._found.ranges) if self._found.ranges else None

    @property
    def certificates(self) -> list[Certificate]:
        """All that this plan rests on: of each case, and of its ranges."""
        made = [case.certificate for case in self._found.cases]
        return [*made, self.ranges.certificate] if self.ranges else made

    def to_json(self) -> Json:
        stored = attributes(self, "changes", "witness", "prediction", "cost", "smallest", "impossible", "reason")
        stored["least"] = None if self.impossible else self.least
        optional = {
            "held": self.held,
            "binary": self.binary,
            "ranges": self.ranges and self.ranges.to_json(),
            "further_plans": [plan.to_json() for plan in self._further],
        }
        return stored | {key: value for key, value in optional.items() if value}

    def __repr__(self) -> str:
        found = "impossible" if self.impossible else f"{self.changes} at {self.cost}, none below {self.least}"
        if self.held:
            found += f" with {', '.join(self.held)} held"
        if self._further:
            found += f"; {words.count(len(self._further), 'further plan')}"
        return f"<Contrast: {found}>"


class Range(Found[evaluate.Range]):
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

    def __init__(self, found: evaluate.Range, near: Neighbourhood | None = None) -> None:
        super().__init__(found)
        self._near = near

    @cached_property
    def term(self) -> Term:
        return self._found.term.rounded()

    @cached_property
    def near_rows(self) -> list[int] | None:
        """With `near`, the first row from which the moves reach each of the `witnesses`."""
        return near_rows(self._found, self._near)

    def to_json(self) -> Json:
        return without(to_json(Extremes.of(self._found, certificate=None, near_rows=self.near_rows)), "certificate")

    def __repr__(self) -> str:
        inputs = f"{self.term}, among {covered(self._near)}" if self._near else self.term
        return f"<Range: {'' if self.exact else 'within '}[{self.lower:.9g}, {self.upper:.9g}] for {inputs}>"


class Verdict(Found[bound.BoundAnswer]):
    """Of `bound`."""

    status: str
    reason: str | None
    certificate: Certificate | None
    witness: Input | None
    prediction: float | None  # at the witness
    row: int | None

    def __init__(self, question: Bound, found: bound.BoundAnswer) -> None:
        super().__init__(found)
        self._question = question
        self.rows = Counted.of(found.rows)
        self.range = Range(found.range, question.near) if found.range else None
        self.near_row = question.near.row_of(found.witness) if question.near and found.witness else None

    @cached_property
    def sentence(self) -> str:
        return in_words(self._question, BoundResult.of(self._found, save_nothing, self._question.near), self.rows)

    @property
    def certificates(self) -> list[Certificate]:
        made = [self.certificate, self.range.certificate if self.range else None]
        return [certificate for certificate in made if certificate]

    def to_json(self) -> Json:
        stored = attributes(self, "status", "sentence", "reason", "witness", "prediction", "row")
        if self.near_row is not None:
            stored["near_row"] = self.near_row
        stored["range"] = self.range.to_json() if self.range else None
        stored["rows"] = to_json(self.rows) if self.rows else None
        return stored

    def __repr__(self) -> str:
        return f"<Verdict, {self.status}: {self.sentence}>"


class Profile(Found[profile.Profile]):
    """The range of the prediction on each step along a feature. `empty` has the stretches that hold no input."""

    feature: str
    status: str

    def __init__(self, question: Bound, found: profile.Profile) -> None:
        super().__init__(found)
        self._question = question
        self.steps: ByLiteral[Range] = ByLiteral()
        for literal, step in found.steps.items():
            self.steps.add(literal, step.term, found.feature, Range(step, question.near))
        self.empty: ByLiteral[Certificate] = ByLiteral()
        for literal, (term, certificate) in found.empty.items():
            self.empty.add(literal, term, found.feature, certificate)

    @cached_property
    def _result(self) -> ProfileResult:
        return ProfileResult.of(self._found, save_nothing, self._question.near)

    @cached_property
    def sentence(self) -> str:
        found = BoundResult(status=self.status, reason=self._found.reason, certificate=None, profile=self._result)
        return in_words(self._question, found)

    @property
    def certificates(self) -> list[Certificate]:
        return [step.certificate for step in self.steps.values()] + list(self.empty.values())

    def to_json(self) -> Json:
        steps = [without(to_json(step), "certificate") for step in self._result.steps]
        stored = attributes(self, "status", "sentence", "feature") | {"steps": steps}
        if self._result.empty:
            stored["empty"] = [without(to_json(step), "certificate") for step in self._result.empty]
        return stored

    def __repr__(self) -> str:
        return f"<Profile, {self.status}: {self.sentence}>"
