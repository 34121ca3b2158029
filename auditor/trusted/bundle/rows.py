"""The rows of a check per row, each with its entry in the report."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from auditor.trusted.bundle.findings import RowsFinding
from auditor.trusted.bundle.opened import Bundle
from auditor.trusted.bundle.records import Record, identical
from auditor.trusted.reading import STATUS_WORDS, Invalid, need, worst
from auditor.trusted.space import Input, Space


@dataclass(frozen=True)
class Row:
    """A row of the table, as one of the models reads it."""

    bundle: Bundle
    number: int
    about: str = "model"

    @property
    def space(self) -> Space:
        return self.bundle.case.spaces[self.about]

    @property
    def is_in_domain(self) -> bool:
        try:
            return bool(self.space.point(self.values))
        except Invalid:
            return False

    @property
    def values(self) -> Input:
        x = self.bundle.case.values[self.about][self.number]
        if x is None:
            raise Invalid(f"row {self.number} has no values")
        return x

    def read_by(self, about: str) -> "Row":
        return replace(self, about=about)

    def score(self, output: int) -> float:
        return self.space.in_score_units(self.space.score(output, self.values))


def rows_of(bundle: Bundle, check: Record) -> Iterator[tuple[Row, Record]]:
    """Each row of the check, with its entry in the report. The keys that every row has are accounted for."""
    entries = check.parts("rows")
    stated_numbers = [entry["row"] for entry in entries]
    need(identical(bundle.rows, stated_numbers), "report.json does not have the rows of its check")
    for number, stated in zip(bundle.rows, entries):
        stated.what = f"row {number} of report.json"
        stated.confirm(row=number, values=bundle.case.values["model"][number])
        stated.pass_over("id", "reason", "group")
        yield Row(bundle, number), stated


def judge_each_row(
    bundle: Bundle, question: Any, check: Record, judge_row: Callable[[Row, Any, Record], int]
) -> RowsFinding:
    """The finding of a check whose rows each have a status, which the report counts in `statuses`.

    `judge_row(row, question, stated)` returns the row's status, and accounts for its keys other than `status`.
    """
    statuses: Counter[int] = Counter()
    for row, stated in rows_of(bundle, check):
        status = judge_row(row, question, stated)
        stated.confirm(status=STATUS_WORDS[status])
        statuses[status] += 1
    check.confirm(statuses={STATUS_WORDS[status]: count for status, count in statuses.items()})
    return RowsFinding(worst(statuses), statuses)


def confirm_counts(check: Record, **counts: Counter[Any]) -> None:
    """Each key of the check holds these counts. JSON has what is counted as text."""
    for key, counted in counts.items():
        check.confirm(**{key: {str(name): count for name, count in counted.items()}})
