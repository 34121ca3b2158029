"""The finished report, and the files that present it."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

EXIT_STATUS = {"proven": 0, "refuted": 1, "undecided": 3, "invalid": 4}


@dataclass(frozen=True)
class Report:
    """What a run found. `summary` is report.json without the rows, which stay on disk until they are asked for."""

    folder: Path
    summary: dict[str, Any] = field(repr=False)

    @property
    def status(self) -> str:
        """proven, refuted or undecided."""
        return str(self.summary["status"])

    @property
    def exit_status(self) -> int:
        return EXIT_STATUS[self.status]

    @property
    def checks(self) -> list[dict[str, Any]]:
        return list(self.summary["checks"])

    def rows(self, check: int) -> Iterator[dict[str, Any]]:
        """The rows of the check at this position. In report.json they, and nothing else, are lines that start so."""
        counts = [c["row_count"] or 0 for c in self.checks]
        with (self.folder / "report.json").open("rb") as file:
            lines, first = (line for line in file if line.startswith(b'{"row":')), sum(counts[:check])
            for line in islice(lines, first, first + counts[check]):
                yield json.loads(line.rstrip(b",\n"))

    def _repr_html_(self) -> str:
        from auditor.algorithms.display import table, text

        found = self.summary
        rows = [(label(c), f"<b>{text(c['name'])}</b><br>{text(c['sentence'])}") for _, c in worst_first(self)]
        rows += [("note", text(note)) for note in caveats(self)]
        rows += [("report", text(self.folder / "report.html"))]
        return table(f"{found['name']}: {headline(self)}. {found['sentence']}", rows)


def label(check: Mapping[str, Any]) -> str:
    """The word that people see. A check that has no limit to test proves none, so it is only `measured`."""
    asked = check["asked"]
    if check["kind"] == "bound":
        unlimited = asked["goal"] is None
    else:
        unlimited = check["kind"] in ("sensitivity", "drift") and asked["at_most"] is None and not asked["decision"]
    return "measured" if unlimited and check["status"] == "proven" else str(check["status"])


def overall_label(report: Report) -> str:
    return "measured" if all(label(check) == "measured" for check in report.checks) else report.status


def worst_first(report: Report) -> list[tuple[int, dict[str, Any]]]:
    """The checks, each with its number in the case."""
    order = ("refuted", "undecided", "waived", "proven")
    return sorted(enumerate(report.checks, 1), key=lambda numbered: order.index(numbered[1]["status"]))


def headline(report: Report) -> str:
    """The status alone would say `proven` of a case whose failures are waived."""
    waived = sum(check["status"] == "waived" for check in report.checks)
    if report.status == "proven" and waived:
        return f"Passed with {waived} {'waiver' if waived == 1 else 'waivers'}"
    return overall_label(report).title()


def caveats(report: Report) -> Iterator[str]:
    """What a reader must know before relying on the verdict."""
    found = report.summary
    if found["interrupted"]:
        yield "The run was interrupted; what it had not finished is undecided."
    if found["timed_out"]:
        yield "A time limit shaped some results, so another run may settle more or less."
    if found["parity"]["method"] == "none":
        yield "The model was not compared with its source library or with logged predictions."
    if found["data"] and found["data"].get("notes"):
        yield "Reading the table changed or dropped something; the notes on the data say what."
    if found.get("redaction"):
        yield found["redaction"]


def presentations(report: Report) -> Iterator[tuple[str, Iterator[bytes]]]:
    """The files made from a finished report, each as its name and its bytes. The manifest covers them all."""
    from auditor.report import junit, markdown, page, terminal

    yield "summary.txt", (f"{line}\n".encode() for line in terminal.summary(report, styled=False))
    for name, writer in (("summary.md", markdown), ("junit.xml", junit), ("report.html", page)):
        yield name, (piece.encode() for piece in writer.render(report))
