"""What `run_case` returns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from auditor.errors import InputError, unknown
from auditor.questions.kinds.principal_reasons import PrincipalReasons, ReasonsResult
from auditor.questions.question import RowQuestion
from auditor.questions.records import without
from auditor.questions.results import worst
from auditor.report import lines
from auditor.report.report import Report
from auditor.report.wording.base import RowWording, Urgency

if TYPE_CHECKING:
    import pandas as pd

_VERDICTS = {Urgency.FAILS: "refuted", Urgency.OPEN: "undecided", Urgency.PASSES: "proven"}


@dataclass(frozen=True)
class RunReport(Report):
    _index: Any = field(default=None, repr=False, compare=False)  # of the table, if it was a pandas frame

    @classmethod
    def of(cls, report: Report, folder: Path, table: Any) -> RunReport:
        """The report, once its evidence is in `folder`."""
        own = {each.name: getattr(report, each.name) for each in fields(Report)}
        own["folder"] = folder
        return cls(**own, _index=table.index if hasattr(table, "iloc") else None)

    def to_frame(self, check: int | str | None = None) -> pd.DataFrame:
        """A line for each check or, given the position or the name of one, for each of its rows."""
        from auditor.api import frames

        if check is None:
            return frames.frame([self._line(position) for position in range(len(self.sections))])
        position = self._position(check)
        rows = frames.frame(list(self._row_lines(position)))
        numbers = rows["row"].tolist()
        return rows.set_axis(numbers if self._index is None else self._index[numbers])

    def _row_lines(self, position: int) -> Iterator[lines.Line]:
        section = self.sections[position]
        question, wording = section.question, section.wording
        assert isinstance(question, RowQuestion) and isinstance(wording, RowWording)
        mark = wording.marker(section.found)
        for stored in self.rows(position):
            row = question.read_row(stored)
            verdict = worst([question.status_of_row(row), _VERDICTS[mark(row).urgency]])  # a gate fails rows too
            cells = without(lines.of_json(stored), "verdict", "values", "reasons", "faults")
            if isinstance(question, PrincipalReasons) and isinstance(row.found, ReasonsResult):
                cells |= lines.of_reasons(question, row.found)
            yield {"verdict": verdict, "finding": wording.line(row), **cells}

    def _line(self, position: int) -> lines.Line:
        section = self.sections[position]
        return {
            "check": section.name,
            "kind": section.question.kind,
            "verdict": section.label,
            "sentence": section.sentence,
            "rows": section.row_count,
        }

    def _position(self, check: int | str) -> int:
        names = [section.name for section in self.sections]
        if isinstance(check, str) and check not in names:
            raise unknown("check", check, names)
        position = names.index(check) if isinstance(check, str) else check
        if position not in range(len(names)):
            raise InputError(f"there is no check {check!r}; give a name, or a position from 0 to {len(names) - 1}")
        if self.sections[position].row_count is None:
            raise InputError(f"the check {names[position]!r} is about all inputs, and has no rows; leave `check` out")
        return position
