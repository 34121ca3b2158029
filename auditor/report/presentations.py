"""The files that are made from a finished report. The manifest covers them all."""

from __future__ import annotations

from collections.abc import Iterator

from auditor.report import junit, markdown, page, terminal
from auditor.report.report import Report


def presentations(report: Report) -> Iterator[tuple[str, Iterator[bytes]]]:
    """Each file's name, and its bytes."""
    yield "summary.txt", (f"{line}\n".encode() for line in terminal.summary(report, styled=False))
    yield "summary.md", (piece.encode() for piece in markdown.render(report))
    yield "junit.xml", (piece.encode() for piece in junit.render(report))
    yield "report.html", (piece.encode() for piece in page.render(report))
