"""The CSV of a `principal_reasons` check, from which a letter system can write to each person."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from auditor.questions.kinds.principal_reasons import ReasonsResult
from auditor.questions.results import RowResult, Unanswered
from auditor.report.spreadsheets import as_text, csv_line

_CELLS_OF_A_REASON = ("reason", "code", "features", "gain")


def file_name(position: int) -> str:
    """In the evidence, for the check at this position."""
    return f"reasons-{position + 1}.csv"


def render(count: int, rows: Iterable[RowResult[ReasonsResult]]) -> Iterator[bytes]:
    """A header, and a line for each row that does not have the outcome."""
    header = ["row", "id", "status", "prediction", "reversible", "faults"]
    header += [f"{cell}_{rank}" for rank in range(1, count + 1) for cell in _CELLS_OF_A_REASON]
    yield csv_line(header)
    for row in rows:
        if isinstance(row.found, Unanswered) or not row.found.reached:
            cells = [row.number, as_text(row.id or ""), row.found.status, *_cells(row.found)]
            yield csv_line(cells + [None] * (len(header) - len(cells)))


def _cells(found: ReasonsResult | Unanswered) -> Iterator[Any]:
    """A row that is undecided, or that has a forbidden reason, gets no reasons, so that none can be sent by mistake."""
    if isinstance(found, Unanswered):
        return
    yield found.standing.prediction
    yield None if found.reversible is None else str(found.reversible).lower()
    yield " ".join(dict.fromkeys(fault.fault for fault in found.faults))
    if not found.is_forbidden:
        for reason in found.reasons:
            yield from map(as_text, (reason.text or reason.name, reason.code or "", reason.name))
            yield reason.gain
