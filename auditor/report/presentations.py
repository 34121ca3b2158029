"""The files that are made from a finished report. The manifest covers them all."""

from __future__ import annotations

from collections.abc import Iterator

from auditor.questions.kinds.principal_reasons import PrincipalReasons
from auditor.report import affected_rows, junit, letters, markdown, page, terminal
from auditor.report.report import Report


def presentations(report: Report) -> Iterator[tuple[str, Iterator[bytes]]]:
    """Each file's name, and its bytes."""
    yield "summary.txt", (f"{line}\n".encode() for line in terminal.summary(report, styled=False))
    yield "summary.md", (piece.encode() for piece in markdown.render(report))
    yield "junit.xml", (piece.encode() for piece in junit.render(report))
    yield "report.html", (piece.encode() for piece in page.render(report))
    for position, section in enumerate(report.sections):
        if isinstance(section.question, PrincipalReasons) and not section.redacted:
            yield letters.file_name(position), letters.render(section.question.count, report.results(position))
        if (breakdown := affected_rows.breakdown_in(section.found)) and breakdown.listed is not None:
            yield affected_rows.file_name(position), affected_rows.render(breakdown)
