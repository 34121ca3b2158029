"""What `Auditor` returns from a question's own `answer`. `Answer` serves any kind of check."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd

from auditor.algorithms.sample import RowCount
from auditor.api.each_row import EachRow
from auditor.api.for_whom import ForWhom, without_groups
from auditor.api.found import Counted, Found, attributes, in_words, verdict_of
from auditor.evidence.certificate import Certificate
from auditor.questions.kinds.robust import RobustResult
from auditor.questions.pairs import PairExample, PairQuestion, PairResult
from auditor.questions.question import AnyQuestion, RowQuestion
from auditor.questions.records import Json, Unstored, stored_fields, to_json, without
from auditor.questions.results import Input, RowResult, Unanswered, Verdict, new_name
from auditor.report import lines, notebook, words
from auditor.report.lines import Line
from auditor.report.mattering import by_weight
from auditor.report.plots import ranges
from auditor.report.plots.rows import robustness
from auditor.report.wording import wording_of
from auditor.report.wording.base import RowWording
from auditor.report.wording.pairs import PairWording

if TYPE_CHECKING:
    from matplotlib.axes import Axes

V = TypeVar("V", bound=Verdict)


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
            """As in `to_json`, the fields of an `Inline` record stand among the result's own.

            A row that has no answer has None for each field that a subclass declares.
            """
            if not name.startswith("_"):
                is_own = name in type(self).__annotations__ and name not in Answer.__annotations__
                if is_own and isinstance(self._found, Unanswered):
                    return None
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

    @property
    def _result(self) -> V:
        return self._found

    @property
    def _is_owed(self) -> bool:
        """Whether the question has anything to find for this row."""
        return True

    def to_json(self) -> Json:
        return {"sentence": self.sentence, "status": self.status, **without(to_json(self._found), "certificate")}

    def _among_rows(self) -> Json:
        return self.to_json()

    def _cells(self) -> Line:
        """What a line has between its verdict and its reason. By default it is each plain field of the result."""
        return without(lines.of_json(to_json(self._found)), "verdict", "reason")

    def _line(self) -> Line:
        verdict = {"verdict": verdict_of(self._question, self.status)}
        if isinstance(self._found, Unanswered):
            return verdict | {"reason": self.reason, "error": self._found.message}
        line = verdict | self._cells() | {"reason": self.reason}
        return line | {"error": None} if isinstance(self._question, RowQuestion) else line

    def _lines(self) -> list[Line]:
        return [self._line()]

    def _heading(self) -> tuple[str | None, str]:
        return verdict_of(self._question, self.status), self.sentence

    def __repr__(self) -> str:
        return f"<{type(self).__name__}, {self.status}: {self.sentence}>"


@dataclass(frozen=True)
class WordedExample(PairExample):
    """Printed, it is a sentence."""

    _question: Unstored[PairQuestion | None] = field(default=None, repr=False, compare=False)

    @classmethod
    def of(cls, pair: PairExample | None, question: PairQuestion) -> PairExample | None:
        return cls(**vars(pair), _question=question) if pair else None

    def __str__(self) -> str:
        assert self._question
        wording = wording_of(self._question)
        assert isinstance(wording, PairWording)
        return words.stated(wording.pair_line(self))


class Comparison(ForWhom, Answer[PairResult]):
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
        return WordedExample.of(self._found.witness, self._question)

    @property
    def example(self) -> PairExample | None:
        return WordedExample.of(self._found.example, self._question)

    @property
    def rows(self) -> RowCount | None:
        return Counted.of(self._found.real_rows)

    @cached_property
    def sentence(self) -> str:
        return self._in_words(self._found)

    def _in_words(self, found: PairResult) -> str:
        sentence = in_words(self._question, found, self.rows)
        if self.units == "score":  # a report says this where it describes the model
            sentence += f" The score is taken before the {self._question.space.model.link.name} link."
        return sentence

    def to_json(self) -> Json:
        stored = super().to_json()
        stored["rows"] = stored.pop("real_rows")
        return stored

    def _cells(self) -> Line:
        cells = attributes(self, "lower", "upper", "exact", "limit", "units")
        if self.rows:
            cells |= {"rows_tried": self.rows.tried, "rows_affected": self.rows.affected}
            cells["rows_complete"] = self.rows.complete
        return cells | {"witness": str(self.witness) if self.witness else None}

    @property
    def _headline(self) -> str:
        """The sentence without its details."""
        return wording_of(self._question).sentence(self._found)

    def _repr_html_(self) -> str:
        details = self._in_words(without_groups(self._found)).removeprefix(self._headline).strip()
        witness = notebook.frame(self._witness_frame()) if self.witness else ""
        verdict = verdict_of(self._question, self.status)
        return notebook.result(verdict, self._headline, notebook.result(None, details), self._groups_html(), witness)

    @property
    def _sides(self) -> tuple[str, str]:
        """What the two predictions of a pair are of."""
        if len(self._question.space.models) > 1:
            return "this model", "the previous model"
        return "one input", "the other input"

    def _witness_frame(self) -> pd.DataFrame:
        """The two inputs. The features in which they differ come first, and then those that matter most."""
        assert self.witness
        first, second = self.witness.inputs
        names = list(
            dict.fromkeys([*words.differing(first, second), *by_weight(self._question.space, [first, second])])
        )
        cells = [
            [words.number(prediction), *(words.value(values[name]) for name in names)]
            for prediction, values in zip(self.witness.predictions, self.witness.inputs)
        ]
        return pd.DataFrame(cells, pd.Index(self._sides, name="witness"), ["prediction", *names])

    def plot(self, ax: Axes | None = None) -> Axes:
        """The largest change beside its limit or the predictions whose decisions differ; with `by`, who is affected."""
        if self._has_groups:
            return self._plot_groups(ax, self._headline)
        if not self._question.decision:
            label = "worst move the wrong way" if self._question.rising else "largest change"
            noun = "the prediction, in percent" if self.units == "percent" else words.NOUNS[self.units or "output"]
            return ranges.largest_change(ax, self._found, label, self._headline, noun)
        named = {"witness": self.witness, "worst real row": self.example}
        pairs = {name: pair for name, pair in named.items() if pair}
        return ranges.changed_decision(
            ax, pairs, self._sides, self._question.jump or self._question.cutoffs or (), self._headline
        )


class Moved(Answer[RobustResult]):
    """Of `robust` on one row. It has the attributes of a `bound` on the inputs that the moves reach."""

    witness: Input | None
    range = rows = row = None

    @property
    def prediction(self) -> float | None:
        """At the witness."""
        return None if isinstance(self._found, Unanswered) else self._found.change.witness_prediction

    def to_json(self) -> Json:
        return attributes(self, "status", "sentence", "reason", "witness", "prediction", "row", "range", "rows")

    def _among_rows(self) -> Json:
        return without(self.to_json(), "row", "range", "rows")

    def _cells(self) -> Line:
        standing = self._found.standing
        return lines.of_standing(standing) | lines.of_interval(standing) | lines.of_change(self._found.change)

    def plot(self, ax: Axes | None = None) -> Axes:
        """The row's prediction within its limits, and any move that breaks them."""
        return robustness(ax, [] if isinstance(self._found, Unanswered) else [self._found], self.sentence)


class AllMoved(EachRow[Moved]):
    """Of `robust`."""

    def plot(self, ax: Axes | None = None) -> Axes:  # type: ignore[override]
        """Each row's prediction within its limits, and the moves that break them."""
        return robustness(ax, self._results, self._headline)
