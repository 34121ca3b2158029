"""The CSV of the real rows that break a claim about all inputs."""

from __future__ import annotations

from collections.abc import Iterator

from auditor.questions.breakdown import Breakdown
from auditor.report.spreadsheets import as_text, csv_line
from auditor.report.words import row_named

_NAMED = 3


def file_name(position: int) -> str:
    """In the evidence, for the check at this position."""
    return f"rows-{position + 1}.csv"


def breakdown_in(found: object) -> Breakdown | None:
    """That of a check's result, if its kind has one."""
    return getattr(found, "breakdown", None)


def first_named(found: Breakdown) -> list[str]:
    """The worst few of the rows that are listed."""
    numbers = found.listed["row"][:_NAMED]
    return list(map(row_named, numbers, found.listed.get("id") or [None] * len(numbers)))


def render(found: Breakdown) -> Iterator[bytes]:
    """A header, and a line for each row that is listed, the worst first."""
    columns = found.listed or {"row": []}
    for cells in (list(columns), *zip(*columns.values(), strict=True)):
        yield csv_line([as_text(cell) if isinstance(cell, str) else cell for cell in cells])
