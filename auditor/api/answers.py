"""What the methods of `Auditor` return. Each shows the attributes of what was found, and adds words and JSON.

The annotations without values are the public attributes that come from there. docs/python.md, docs/explanations.md
and docs/whole-model.md say what they mean.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from auditor.algorithms import alternatives, bound, contrast, evaluate, explanation, profile
from auditor.algorithms.comparison import Example
from auditor.algorithms.sample import RowCount
from auditor.evidence.certificate import Certificate
from auditor.model.feature import Label
from auditor.model.goal import Interval
from auditor.model.term import Term
from auditor.questions import results
from auditor.questions.explained import ExplainResult
from auditor.questions.kinds.bound import Bound, BoundResult, ProfileResult
from auditor.questions.kinds.robust import Robust, RobustResult
from auditor.questions.pairs import PairQuestion, PairResult
from auditor.questions.question import ModelQuestion
from auditor.questions.records import Json, to_json
from auditor.questions.results import Input, RangeResult, RowResult, save_nothing
from auditor.report import notebook, words
from auditor.report.wording import wording_of
from auditor.report.wording.robust import RobustWording

F = TypeVar("F")
V = TypeVar("V", bound=results.Verdict)


class _Found(Generic[F]):
    def __init__(self, found: F) -> None:
        self._found = found

    if not TYPE_CHECKING:  # so that a type checker knows only the attributes that are declared

        def __getattr__(self, name: str) -> Any:
            if name.startswith("__") or name == "_found":  # as when it is copied, and has no `_found` yet
                raise AttributeError(name)
            return getattr(self._found, name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *dir(self._found)})


def _without(stored: Json, *keys: str) -> Json:
    return {key: value for key, value in stored.items() if key not in keys}


def _attributes(answer: object, *names: str) -> Json:
    return {name: getattr(answer, name) for name in names}


def _in_words(question: Any, found: Any, rows: RowCount | None = None) -> str:
    """The sentence that a report gives, and then its details."""
    wording = wording_of(question)
    sentences = [wording.sentence(found)]
    if rows and rows.outside:
        sentences.append(words.leaves_out(rows.outside, rows.given))
    return " ".join(sentences + [words.stated(line) for line in wording.details(found)])


class Explanation(_Found[explanation.Explanation]):
    """For every input that `term` covers, the prediction lies in `bounds`, and so in `interval`."""

    term: Term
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

    @property
    def _result(self) -> ExplainResult:
        return ExplainResult.of_row(self._found, coverage=0, save=save_nothing)  # there is no table to cover

    def to_json(self) -> Json:
        """A row of report.json, without what needs a table or a file."""
        return _without(to_json(self._result), "coverage", "certificate", "bound_certificate")

    def _repr_html_(self) -> str:
        return notebook.explanation(self._result)

    def __repr__(self) -> str:
        return f"<Explanation: {self.term} → {list(self.bounds)}>"


class Alternatives(_Found[alternatives.Alternatives]):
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
        return {"explanations": listed, **_attributes(self, "complete", "in_all", "in_none", "reason")}

    def __repr__(self) -> str:
        return f"<Alternatives: {self.explanations}{'' if self.complete else ', and perhaps more'}>"


class Contrast(_Found[contrast.CheapestChange]):
    """`changes` does it, at `cost`, and no change below `least` does. If none can, `least` is infinite."""

    changes: Input | None
    witness: Input | None
    prediction: float | None
    cost: float | None
    least: float
    smallest: bool
    impossible: bool
    reason: str | None
    certificate: Certificate

    def to_json(self) -> Json:
        stored = _attributes(self, "changes", "witness", "prediction", "cost", "smallest", "impossible", "reason")
        return stored | {"least": None if self.impossible else self.least}

    def __repr__(self) -> str:
        found = "impossible" if self.impossible else f"{self.changes} at {self.cost}, none below {self.least}"
        return f"<Contrast: {found}>"


class Range(_Found[evaluate.Range]):
    """[lower, upper] holds the prediction wherever `term` does."""

    term: Term
    lower: float
    upper: float
    exact: bool
    imprecision: float
    attained: tuple[float, float]
    witnesses: list[Input]
    allowance: float
    reason: str | None
    certificate: Certificate

    def to_json(self) -> Json:
        return _without(to_json(RangeResult.of(self._found, certificate=None)), "certificate")

    def __repr__(self) -> str:
        return f"<Range: {'' if self.exact else 'within '}[{self.lower:.9g}, {self.upper:.9g}] for {self.term}>"


class Verdict(_Found[bound.BoundAnswer]):
    """Of `bound`, or of `robust` on one row."""

    status: str
    reason: str | None
    certificate: Certificate | None
    witness: Input | None
    prediction: float | None  # at the witness
    rows: RowCount | None
    row: int | None

    def __init__(self, found: bound.BoundAnswer, sentence: str) -> None:
        super().__init__(found)
        self.sentence = sentence
        self.range = Range(found.range) if found.range else None

    @classmethod
    def of_bound(cls, question: Bound, found: bound.BoundAnswer) -> Verdict:
        return cls(found, _in_words(question, BoundResult.of(found, save_nothing), found.rows))

    @property
    def certificates(self) -> list[Certificate]:
        made = [self.certificate, self.range.certificate if self.range else None]
        return [certificate for certificate in made if certificate]

    def to_json(self) -> Json:
        stored = _attributes(self, "status", "sentence", "reason", "witness", "prediction", "row")
        stored["range"] = self.range.to_json() if self.range else None
        stored["rows"] = to_json(self.rows) if self.rows else None
        return stored

    def __repr__(self) -> str:
        return f"<Verdict, {self.status}: {self.sentence}>"


class Profile(_Found[profile.Profile]):
    """The range of the prediction on each step along a feature."""

    feature: str
    status: str

    def __init__(self, question: Bound, found: profile.Profile) -> None:
        super().__init__(found)
        self._question = question
        self.steps = {literal: Range(step) for literal, step in found.steps.items()}

    @cached_property
    def _result(self) -> ProfileResult:
        return ProfileResult.of(self._found, save_nothing)

    @cached_property
    def sentence(self) -> str:
        found = BoundResult(status=self.status, reason=self._found.reason, certificate=None, profile=self._result)
        return _in_words(self._question, found)

    @property
    def certificates(self) -> list[Certificate]:
        return [step.certificate for step in self.steps.values()]

    def to_json(self) -> Json:
        steps = [_without(to_json(step), "certificate") for step in self._result.steps]
        return _attributes(self, "status", "sentence", "feature") | {"steps": steps}

    def __repr__(self) -> str:
        return f"<Profile, {self.status}: {self.sentence}>"


class Robustness:
    """It is refuted if any row is, and otherwise undecided if any row is."""

    def __init__(self, question: Robust, found: Sequence[tuple[RowResult[RobustResult], bound.BoundAnswer]]) -> None:
        wording = RobustWording(question)
        summary = question.summarise([row for row, _ in found])
        self.status = summary.status
        self.sentence = _in_words(question, summary)
        # Those that satisfy `where`, by their place in the table.
        self.rows = {row.number: Verdict(answer, words.stated(wording.line(row))) for row, answer in found}

    @property
    def affected(self) -> list[int]:
        return [place for place, verdict in self.rows.items() if verdict.status == "refuted"]

    @property
    def certificate(self) -> Certificate | None:
        """The one that settles the status: the first refuted row's, or the only row's."""
        if self.affected or len(self.rows) == 1:
            return self.rows[min(self.affected or self.rows)].certificate
        return None

    @property
    def certificates(self) -> list[Certificate]:
        return [verdict.certificate for verdict in self.rows.values() if verdict.certificate]

    def to_json(self) -> Json:
        rows = [
            {"row": place, **_attributes(verdict, "status", "sentence", "reason", "witness", "prediction")}
            for place, verdict in self.rows.items()
        ]
        return {"status": self.status, "sentence": self.sentence, "affected": len(self.affected), "rows": rows}

    def __repr__(self) -> str:
        return f"<Robustness, {self.status}: {self.sentence}>"


class Deferred:
    """A `Save` that makes no certificate until it is asked for."""

    def __init__(self) -> None:
        self.makers: dict[str, Callable[[], Certificate | None]] = {}

    def __call__(self, certify: Callable[[], Certificate | None], *labels: str | int) -> str:
        name = "-".join(["claim", *map(str, labels)])
        self.makers[name] = certify
        return name


class Answer(_Found[V]):
    """For any question about all inputs. It shows the fields of that question's result."""

    status: str
    reason: str | None

    def __init__(self, question: ModelQuestion[V], found: V, saved: Deferred) -> None:
        super().__init__(found)
        self._question, self._saved = question, saved

    @cached_property
    def sentence(self) -> str:
        return _in_words(self._question, self._found)

    @cached_property
    def _made(self) -> dict[str, Certificate | None]:
        return {name: certify() for name, certify in self._saved.makers.items()}

    @property
    def certificate(self) -> Certificate | None:
        return self._made[self._found.certificate] if self._found.certificate else None

    @property
    def certificates(self) -> list[Certificate]:
        return [certificate for certificate in self._made.values() if certificate]

    def to_json(self) -> Json:
        return {"sentence": self.sentence, **_without(to_json(self._found), "certificate")}

    def __repr__(self) -> str:
        return f"<{type(self).__name__}, {self.status}: {self.sentence}>"


class Comparison(Answer[PairResult]):
    """Of `sensitivity`, `monotone` and `drift`. The largest change lies in [lower, upper]."""

    lower: float | None
    upper: float | None
    exact: bool
    limit: float | None
    units: str | None
    allowance: float
    witness: Example | None
    example: Example | None

    @property
    def rows(self) -> RowCount | None:
        return self._found.real_rows

    @cached_property
    def sentence(self) -> str:
        sentence = _in_words(self._question, self._found, self.rows)
        if self.units == "score":  # a report says this where it describes the model
            assert isinstance(self._question, PairQuestion)
            sentence += f" The score is taken before the {self._question.space.model.link.name} link."
        return sentence

    def to_json(self) -> Json:
        stored = super().to_json()
        stored["rows"] = stored.pop("real_rows")
        return stored
