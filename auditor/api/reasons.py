"""What `Auditor.principal_reasons` returns."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from auditor.api.each_row import EachRow
from auditor.api.verdicts import Answer
from auditor.errors import InputError
from auditor.files import write_whole
from auditor.questions.kinds.principal_reasons import PrincipalReasons, Reason, ReasonsResult
from auditor.questions.results import Input, RowResult, Unanswered
from auditor.questions.sent_reasons import Fault
from auditor.report import letters, lines, notebook, words
from auditor.report.lines import Line
from auditor.report.plots import bars
from auditor.report.wording.principal_reasons import PrincipalReasonsWording
from auditor.tables.texts import spelled

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_COLUMNS = ["rank", "reason", "code", "text", "gain", "at"]  # of one row's frame


class Reasons(Answer[ReasonsResult]):
    """Of one row. Each list has an item for each reason, the largest gain first."""

    reasons: list[Reason]
    reached: bool
    reversible: bool | None
    faults: list[Fault]
    prediction: float
    changes: Input | None
    witness: Input | None
    witness_prediction: float | None
    _question: PrincipalReasons

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """A row that is undecided has empty lists."""
            if name in ("reasons", "faults") and isinstance(self._found, Unanswered):
                return []
            return super().__getattr__(name)

    @cached_property
    def sentence(self) -> str:
        if isinstance(self._found, Unanswered):
            cause = self._found.message if self.reason == "input" else words.because(self.reason)
            return f"It is undecided: {cause}."
        return f"{self._wording.finding(self._found)}."

    @property
    def features(self) -> list[str]:
        """Features that share a code are one reason, as in "amount + price"."""
        return [reason.name for reason in self.reasons]

    @property
    def gains(self) -> list[float]:
        return [reason.gain for reason in self.reasons]

    @property
    def codes(self) -> list[str | None]:
        return [reason.code for reason in self.reasons]

    @property
    def texts(self) -> list[str | None]:
        return [reason.text for reason in self.reasons]

    @property
    def reference(self) -> list[str]:
        """The reference values, as literals."""
        return self._question.reference.term.literals

    @property
    def _wording(self) -> PrincipalReasonsWording:
        return PrincipalReasonsWording(self._question)

    @property
    def _is_owed(self) -> bool:
        return not self.reached

    def _cells(self) -> Line:
        return lines.of_standing(self._found.standing) | lines.of_reasons(self._question, self._found)

    def _lines(self) -> list[Line]:
        listed = [
            (each.name, each.code, each.text, each.gain, words.values(each.values or {})) for each in self.reasons
        ]
        return [dict(zip(_COLUMNS, (rank, *cells))) for rank, cells in enumerate(listed, 1)]

    def to_frame(self) -> pd.DataFrame:
        """A line for each reason. `at` has the reference values that attain its gain."""
        return super().to_frame().reindex(columns=_COLUMNS)

    def _repr_html_(self) -> str:
        if not self.reasons:
            return notebook.result(self.status, self.sentence)
        shown = notebook.frame(self.to_frame().dropna(axis="columns", how="all"), with_index=False)
        remark = "The gains are proven, in score units. The reference values are measured, or your own."
        return notebook.result(self.status, self.sentence, shown, notebook.result(None, remark))

    def plot(self, ax: Axes | None = None) -> Axes:
        """The gain of each reason."""
        gains = {self._wording.reason(reason): reason.gain for reason in self.reasons}
        title = f"How far each reason can move the score towards this outcome: {self._wording.outcome}."
        return bars.gains(ax, gains, title if gains else self.sentence)


class AllReasons(EachRow[Reasons]):
    """Of `principal_reasons` on a table."""

    _question: PrincipalReasons

    def plot(self, ax: Axes | None = None) -> Axes:  # type: ignore[override]
        """How many rows have each reason, and how many have it first."""
        wording = PrincipalReasonsWording(self._question)
        ranked = [list(map(wording.reason, answer.reasons)) for answer in self.rows.values() if answer.reasons]
        title = f"The proven reasons why {words.count(len(ranked), 'row')} miss this outcome: {wording.outcome}"
        firsts = [names[0] for names in ranked]
        return bars.counts(ax, (name for names in ranked for name in names), title, firsts)

    def to_csv(self, path: str | PathLike[str], ids: Iterable[object] | None = None) -> Path:  # type: ignore[override]
        """Write the table for a letter system. `ids` has one for each row of the table that was given."""
        names = [None] * len(self.rows) if ids is None else list(map(spelled, ids))
        if len(names) != len(self.rows):
            raise InputError(f"there are {len(names):,} ids for {len(self.rows):,} rows; give one for each")
        rows = (RowResult(place, names[place], None, answer._row.found) for place, answer in self.rows.items())
        write_whole(Path(path), letters.render(self._question.count, rows))
        return Path(path)
