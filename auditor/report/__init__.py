"""The finished report, and the files that present it."""

from __future__ import annotations

import json
from collections.abc import Iterator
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


def presentations(report: Report) -> Iterator[tuple[str, Iterator[bytes]]]:
    """The files made from a finished report, each as its name and its bytes. The manifest covers them all."""
    from auditor.report import terminal

    yield "summary.txt", (f"{line}\n".encode() for line in terminal.summary(report, styled=False))
