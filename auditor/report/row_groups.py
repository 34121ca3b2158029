"""A check per row, added up again for each group of its `by`. Which group a row is in is the table's word alone."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from auditor.questions.question import RowQuestion
from auditor.questions.records import Json, without
from auditor.questions.results import RowResult
from auditor.report.wording import wording_of
from auditor.report.wording.base import RowWording
from auditor.report.wording.breakdown import MEASURED, Table
from auditor.tables.groups import MISSING, place_of_label


class RowGroups:
    def __init__(self, column: str, question: RowQuestion[Any], rows: Iterable[RowResult[Any]]) -> None:
        members: dict[str, list[RowResult[Any]]] = {}
        for row in rows:
            members.setdefault(row.group or MISSING, []).append(replace(row, values=None))
        wording = wording_of(question)
        assert isinstance(wording, RowWording)
        self._column = column
        self._wording = wording
        self._summaries = {group: question.summarise(members[group]) for group in sorted(members, key=place_of_label)}

    def lines(self) -> list[str]:
        found = [f"{self._column} = {group}: {self._wording.sentence(each)}" for group, each in self._summaries.items()]
        return [f"by {self._column} ({MEASURED}):", *found]

    def table(self) -> Table:
        lines = [
            [group, f"{each.tally.rows:,}", self._wording.sentence(each)] for group, each in self._summaries.items()
        ]
        return Table(f"Rows by {self._column}", [self._column, "Rows", "Finding"], lines)

    def to_json(self) -> list[Json]:
        """Each has the figures that the check has, and no verdict of its own."""
        return [
            {"group": group, "row_count": each.tally.rows, "sentence": self._wording.sentence(each)}
            | without(self._wording.stored(each), "status")
            for group, each in self._summaries.items()
        ]
