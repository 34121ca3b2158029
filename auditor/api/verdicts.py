"""What `Auditor` returns from a question's own `answer`. `Answer` and `EachRow` serve any kind of check."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from auditor.algorithms.sample import RowCount
from auditor.api.found import Counted, Found, attributes, in_words
from auditor.evidence.certificate import Certificate
from auditor.questions.kinds.robust import RobustResult
from auditor.questions.pairs import PairExample, PairQuestion, PairResult
from auditor.questions.question import AnyQuestion, RowQuestion
from auditor.questions.records import Json, Unstored, stored_fields, to_json, without
from auditor.questions.results import Input, RowResult, Verdict, new_name
from auditor.report import words
from auditor.report.wording import wording_of
from auditor.report.wording.base import RowWording
from auditor.report.wording.pairs import pair_line

V = TypeVar("V", bound=Verdict)
A = TypeVar("A", bound="Answer[Any]")


class Deferred:
    """A `Save` that makes no certificate until one is asked for."""

    def __init__(self) -> None:
        self._makers: dict[str, Callable[[], Certificate | None]] = {}

    def __call__(self, certify: Callable[[], Certificate | None], *labels: str | int) -> str:
        name = new_name("claim", labels, self._makers)
        self._makers[name] = certify
        return name

    @cached_property
    def made(self) -> dict[str, Certificate | None]:
        return {name: certify() for name, certify in self._makers.items()}

    def __getstate__(self) -> Json:
        """Certificates can be pickled, and the functions that make them cannot."""
        return {"made": self.made}


class Answer(Found[V]):
    """It shows the fields of a question's result, for all inputs or for the row at one `place`."""

    status: str
    reason: str | None

    def __init__(self, question: AnyQuestion, found: V, saved: Deferred, place: int = 0) -> None:
        super().__init__(found)
        self._question = question
        self._saved = saved
        self._row = RowResult(place, None, None, found)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """As in `to_json`, the fields of an `Inline` record stand among the result's own."""
            if not name.startswith("_"):
                for each in stored_fields(type(self._found)):
                    if each.inline and hasattr(getattr(self._found, each.name), name):
                        return getattr(getattr(self._found, each.name), name)
            return super().__getattr__(name)

    @cached_property
    def sentence(self) -> str:
        wording = wording_of(self._question)
        if isinstance(wording, RowWording):
            return words.stated(wording.line(self._row))
        return in_words(self._question, self._found)

    @property
    def certificate(self) -> Certificate | None:
        return self._saved.made[self._found.certificate] if self._found.certificate else None

    @property
    def certificates(self) -> list[Certificate]:
        return [certificate for certificate in self._saved.made.values() if certificate]

    def to_json(self) -> Json:
        return {"sentence": self.sentence, **without(to_json(self._found), "certificate")}

    def _among_rows(self) -> Json:
        return {"row": self._row.number, **self.to_json()}

    def __repr__(self) -> str:
        return f"<{type(self).__name__}, {self.status}: {self.sentence}>"


class EachRow(Generic[A]):
    """The verdict on all the rows, and in `rows` the answer for each, by its place in the table."""

    def __init__(self, question: RowQuestion[Any], rows: Mapping[int, A]) -> None:
        summary = question.summarise([answer._row for answer in rows.values()])
        self.status = summary.status
        self.sentence = in_words(question, summary)
        self.rows = dict(rows)

    @property
    def affected(self) -> list[int]:
        return [place for place, answer in self.rows.items() if answer.status == "refuted"]

    @property
    def certificate(self) -> Certificate | None:
        """The one that settles the status: the first refuted row's, or the only row's."""
        if self.affected or len(self.rows) == 1:
            return self.rows[min(self.affected or self.rows)].certificate
        return None

    @property
    def certificates(self) -> list[Certificate]:
        return [certificate for answer in self.rows.values() for certificate in answer.certificates]

    def to_json(self) -> Json:
        rows = [answer._among_rows() for answer in self.rows.values()]
        return {"status": self.status, "sentence": self.sentence, "affected": len(self.affected), "rows": rows}

    def __repr__(self) -> str:
        return f"<{type(self).__name__}, {self.status}: {self.sentence}>"


@dataclass(frozen=True)
class WordedExample(PairExample):
    """Printed, it is a sentence."""

    _followers: Unstored[Sequence[str]] = field(default=(), repr=False, compare=False)

    @classmethod
    def of(cls, pair: PairExample | None, followers: Sequence[str]) -> PairExample | None:
        return cls(pair.inputs, pair.predictions, pair.decisions, pair.row, pair.near_row, followers) if pair else None

    def __str__(self) -> str:
        return words.stated(pair_line(self, self._followers))


class Comparison(Answer[PairResult]):
    """Of `sensitivity`, `monotone` and `drift`. The largest change lies in [lower, upper]."""

    lower: float | None
    upper: float | None
    exact: bool
    limit: float | None
    units: str | None
    allowance: float
    _question: PairQuestion

    @property
    def witness(self) -> PairExample | None:
        return WordedExample.of(self._found.witness, self._question.followers)

    @property
    def example(self) -> PairExample | None:
        return WordedExample.of(self._found.example, self._question.followers)

    @property
    def rows(self) -> RowCount | None:
        return Counted.of(self._found.real_rows)

    @cached_property
    def sentence(self) -> str:
        sentence = in_words(self._question, self._found, self.rows)
        if self.units == "score":  # a report says this where it describes the model
            sentence += f" The score is taken before the {self._question.space.model.link.name} link."
        return sentence

    def to_json(self) -> Json:
        stored = super().to_json()
        stored["rows"] = stored.pop("real_rows")
        return stored


class Moved(Answer[RobustResult]):
    """Of `robust` on one row. It has the attributes of a `bound` on the inputs that the moves reach."""

    witness: Input | None
    range = rows = row = None

    @property
    def prediction(self) -> float | None:
        """At the witness."""
        return self._found.change.witness_prediction

    def to_json(self) -> Json:
        return attributes(self, "status", "sentence", "reason", "witness", "prediction", "row", "range", "rows")

    def _among_rows(self) -> Json:
        return {"row": self._row.number, **without(self.to_json(), "row", "range", "rows")}
