"""The answers for the rows of a table, as a frame on the table's index."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Generic, Protocol, Self, TypeVar, cast

import pandas as pd

from auditor.api import frames
from auditor.api.found import in_words
from auditor.evidence.certificate import Certificate
from auditor.questions.question import RowQuestion
from auditor.questions.records import Json
from auditor.questions.results import RowResult, Unanswered
from auditor.report import notebook
from auditor.report.lines import Line
from auditor.report.plots import bars
from auditor.report.wording import wording_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class RowAnswer(Protocol):
    """What `EachRow` needs of the answer for one row."""

    _index: pd.Index[Any] | None

    @property
    def status(self) -> str: ...

    @property
    def certificate(self) -> Certificate | None: ...

    @property
    def certificates(self) -> list[Certificate]: ...

    @property
    def _result(self) -> Any:
        """As a check of a case has it."""

    def _line(self) -> Line: ...

    def _among_rows(self) -> Json: ...


A = TypeVar("A", bound=RowAnswer)


class EachRow(pd.DataFrame, Generic[A]):
    """A frame with a line for each row of a table. What pandas derives from it is a plain frame.

    It also has the `status` of all the rows together and, in `rows`, the answer for each, by its place in the table.
    """

    # The attributes that pandas must not take for columns
    _metadata = ["status", "sentence", "rows", "_question", "_headline"]  # noqa: RUF012

    def __init__(self, question: RowQuestion[Any], rows: Mapping[int, A], index: pd.Index[Any]) -> None:
        """`rows` lacks those that do not satisfy the question's `where`."""
        skipped = {"verdict": "skipped"}
        lines = [(rows[place]._line() if place in rows else skipped) | {"row": place} for place in range(len(index))]
        super().__init__(frames.frame(lines, index))  # type: ignore[call-arg]
        summary = question.summarise([RowResult(place, None, None, answer._result) for place, answer in rows.items()])
        self.status = summary.status
        self.sentence = in_words(question, summary)
        self.rows = dict(rows)
        self._question = question
        self._headline = wording_of(question).sentence(summary)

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

    @property
    def _results(self) -> list[Any]:
        """Those of the rows that have an answer."""
        results = (answer._result for answer in self.rows.values())
        return [result for result in results if not isinstance(result, Unanswered)]

    def to_frame(self) -> pd.DataFrame:
        """A plain copy, with pandas' own `plot`, `to_json` and `to_csv`."""
        return pd.DataFrame(self, copy=True)

    def to_json(self) -> Json:  # type: ignore[override]
        rows = [{"row": place, **answer._among_rows()} for place, answer in self.rows.items()]
        return {"status": self.status, "sentence": self.sentence, "affected": len(self.affected), "rows": rows}

    def plot(self, ax: Axes | None = None) -> Axes:  # type: ignore[override]
        """The number of rows with each verdict."""
        return bars.counts(ax, (answer.status for answer in self.rows.values()), self._headline)

    def _repr_html_(self) -> str:
        sentence = self._headline
        if "coverage" in self.columns:
            sentence += " The coverage is measured on the rows, and not proven."
        return notebook.result(self.status, sentence, notebook.frame(self))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}, {self.status}: {self.sentence}>\n{self.to_frame()!r}"

    def __bool__(self) -> bool:  # type: ignore[override,misc]
        """It is true, like every other result. A frame would raise an error."""
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (type(self), self.to_frame(), {name: getattr(self, name) for name in self._metadata})

    def __copy__(self) -> Self:
        """pandas would copy only the frame."""
        _, parts = self.__reduce__()
        return cast(Self, _restored(*parts))

    def __deepcopy__(self, memo: Any = None) -> Self:
        _, parts = self.__reduce__()
        return cast(Self, _restored(*copy.deepcopy(parts, memo)))


def _restored(kind: type[EachRow[Any]], lines: pd.DataFrame, attributes: Mapping[str, Any]) -> EachRow[Any]:
    restored = object.__new__(kind)
    pd.DataFrame.__init__(restored, lines)  # type: ignore[call-arg]
    for name, value in attributes.items():
        setattr(restored, name, value)
    return restored
