"""What `explain` and `alternatives` return, for one row and for a table.

The annotations without values are the public attributes that come from what was found. docs/python.md and
docs/explanations.md say what they mean.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from auditor.algorithms import alternatives, explanation
from auditor.api.each_row import EachRow
from auditor.api.found import Found, attributes
from auditor.evidence.certificate import Certificate
from auditor.model.feature import Label
from auditor.model.goal import Interval
from auditor.model.term import Term
from auditor.questions.explained import ExplainResult
from auditor.questions.kinds.explain import Explain
from auditor.questions.records import Json, to_json, without
from auditor.questions.results import save_nothing
from auditor.report import lines, notebook, words
from auditor.report.in_full import own_prediction
from auditor.report.lines import Line
from auditor.report.plots import bars, rows
from auditor.tables.rows import Rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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

    def __init__(self, question: Explain, found: explanation.Explanation, table: Rows | None = None) -> None:
        """With a `table`, it has the `coverage` of that."""
        super().__init__(found)
        self._question = question
        self._measures: Json = {}
        if table is not None:
            self.coverage = self._measures["coverage"] = table.coverage(found.term)

    @property
    def term(self) -> Term:
        return self._found.readable_term

    @property
    def status(self) -> str:
        """The guarantee is always proven. This is undecided if it is not proven minimal, or the best that was asked."""
        return self._question.status_of(self._result)

    @property
    def certificates(self) -> list[Certificate]:
        made = [self.certificate, getattr(self._found, "bound_certificate", None)]
        return [certificate for certificate in made if certificate]

    @cached_property
    def _result(self) -> ExplainResult:
        return ExplainResult.of_row(self._found, self._measures.get("coverage", 0), save_nothing)

    def to_json(self) -> Json:
        """A row of report.json, without what needs a file, or a table that was not given."""
        return without(to_json(self._result), "coverage", "certificate", "bound_certificate") | self._measures

    def _among_rows(self) -> Json:
        return {"status": self.status, **self.to_json()}

    def _line(self) -> Line:
        has_codes = any(variable.code for variable in self._question.space.variables)
        cells = lines.of_explanation(self._result, has_codes) | self._measures
        return {"verdict": self.status, **cells, "reason": self.reason, "error": None}

    def _lines(self) -> list[Line]:
        return [self._line()]

    def _repr_html_(self) -> str:
        return notebook.explanation(self._result, self._measures.get("coverage"))

    def plot(self, ax: Axes | None = None) -> Axes:
        """The range that the explanation guarantees, within the interval that was asked."""
        return rows.explanations(ax, [self._result], f"Explanation: {own_prediction(self._result.standing)}")

    def __repr__(self) -> str:
        return f"<Explanation: {self.term} → {list(self.bounds)}>"


class Alternatives(Found[alternatives.Alternatives]):
    """Different explanations of one row."""

    complete: bool
    in_all: list[str]
    in_none: list[str] | None
    reason: str | None
    certificate: Certificate | None

    def __init__(self, question: Explain, found: alternatives.Alternatives, table: Rows | None = None) -> None:
        super().__init__(found)
        self._question = question
        self.explanations = [Explanation(question, why, table) for why in found]

    @property
    def status(self) -> str:
        """As in a case, it is that of the first explanation. `complete` says whether there are others."""
        return self.explanations[0].status

    @property
    def certificates(self) -> list[Certificate]:
        made = [why.certificate for why in self]
        return [*made, self.certificate] if self.certificate else made

    @property
    def _result(self) -> ExplainResult:
        return self.explanations[0]._result

    def __iter__(self) -> Iterator[Explanation]:
        return iter(self.explanations)

    def __len__(self) -> int:
        return len(self.explanations)

    def to_json(self) -> Json:
        listed = [why.to_json() for why in self]
        return {"explanations": listed, **attributes(self, "complete", "in_all", "in_none", "reason")}

    def _among_rows(self) -> Json:
        return {"status": self.status, **self.to_json()}

    def _line(self) -> Line:
        line: Line = {"verdict": self.status, **lines.of_standing(self._result.standing), "found": len(self)}
        line["explanations"] = [words.conjunction(why.literals) for why in self]
        return line | attributes(self, "complete", "in_all", "in_none", "reason") | {"error": None}

    def _lines(self) -> list[Line]:
        return [without(why._line(), "error") for why in self]

    def _heading(self) -> tuple[str | None, str]:
        if self.complete:
            rest = "there is no other"
        elif self.reason == "count":
            rest = "there are more"
        else:
            rest = f"there may be more: {words.because(self.reason)}"
        sentence = f"{words.count(len(self), 'proven explanation')}; {rest}."
        if self.in_all:
            sentence += f" Every explanation names {', '.join(self.in_all)}."
        if self._question.is_linked:
            sentence += f" {words.stated(words.THRESHOLDS_ONLY)}"
        return None, sentence

    def _repr_html_(self) -> str:
        shown = self.to_frame()[["because", "lower", "upper", "exact", "minimal", "widest"]]
        return notebook.result(*self._heading(), notebook.frame(shown, with_index=False))

    def plot(self, ax: Axes | None = None) -> Axes:
        """The range that each explanation guarantees."""
        _, title = self._heading()
        return rows.explanations(ax, [why._result for why in self], title)

    def __repr__(self) -> str:
        return f"<Alternatives: {self.explanations}{'' if self.complete else ', and perhaps more'}>"


class AllExplanations(EachRow[Any]):
    """Of `explain` or `alternatives` on a table."""

    def plot(self, ax: Axes | None = None) -> Axes:  # type: ignore[override]
        """How many rows' explanations name each feature. Of alternatives, the first one counts."""
        explained = self._results
        title = f"The features in the proven explanations of {words.count(len(explained), 'row')}"
        return bars.counts(ax, (name for found in explained for name in found.features), title)
