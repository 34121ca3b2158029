"""The finished report of a run."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from auditor.questions.question import RowQuestion
from auditor.questions.records import Json
from auditor.questions.results import RowResult, worst
from auditor.report import words
from auditor.report.drawing import table, text
from auditor.report.section import Section
from auditor.report.subject import Subject

EXIT_STATUS = {"proven": 0, "refuted": 1, "undecided": 3, "invalid": 4}
_WORST_FIRST = ("refuted", "undecided", "waived", "measured", "proven")
_ROW_LINE = b'{"row":'  # in report.json each row, and nothing else, is a line that starts so


@dataclass(frozen=True)
class Report:
    """What a run found. The rows stay on disk until they are asked for.

    Programs may use `folder`, `status`, `exit_status`, `summary`, `checks` and `rows`. The rest serves the writers.
    """

    folder: Path
    name: str = field(repr=False)
    subject: Subject = field(repr=False)
    sections: list[Section] = field(repr=False, compare=False)
    redacted: bool = field(repr=False)

    @property
    def status(self) -> str:
        """proven, refuted or undecided. A waived check counts as proven."""
        return worst("proven" if section.status == "waived" else section.status for section in self.sections)

    @property
    def exit_status(self) -> int:
        return EXIT_STATUS[self.status]

    @property
    def timed_out(self) -> bool:
        return any("timeout" in section.unfinished for section in self.sections)

    @property
    def interrupted(self) -> bool:
        return any("interrupted" in section.unfinished for section in self.sections)

    @cached_property
    def summary(self) -> Json:
        """report.json without the rows."""
        return {
            "format": "treeproof-report",
            "version": 1,
            "name": self.name,
            "status": self.status,
            "sentence": self.sentence,
            "redacted": self.redacted,
            "redaction": self.redaction,
            "timed_out": self.timed_out,
            "interrupted": self.interrupted,
            **self.subject,
            "checks": [section.to_json() for section in self.sections],
        }

    @property
    def checks(self) -> list[Json]:
        return list(self.summary["checks"])

    def rows(self, check: int) -> Iterator[Json]:
        """The rows of the check at this position, as report.json has them."""
        counts = [section.row_count or 0 for section in self.sections]
        first = sum(counts[:check])
        with (self.folder / "report.json").open("rb") as file:
            lines = (line for line in file if line.startswith(_ROW_LINE))
            for line in islice(lines, first, first + counts[check]):
                yield json.loads(line.rstrip(b",\n"))

    def results(self, check: int) -> Iterator[RowResult[Any]]:
        """The same, typed."""
        question = self.sections[check].question
        assert isinstance(question, RowQuestion)
        return map(question.read_row, self.rows(check))

    @property
    def label(self) -> str:
        return "measured" if all(section.label == "measured" for section in self.sections) else self.status

    @property
    def headline(self) -> str:
        """The status alone would say `proven` of a case whose failures are waived."""
        waived = sum(section.status == "waived" for section in self.sections)
        if self.status == "proven" and waived:
            return f"Passed with {waived} {'waiver' if waived == 1 else 'waivers'}"
        return self.label.title()

    @property
    def sentence(self) -> str:
        counts = Counter(section.label for section in self.sections)
        tally = ", ".join(f"{counts[label]} {label}" for label in _WORST_FIRST if counts[label])
        sentence = f"{words.count(len(self.sections), 'check')}: {tally}."
        data = self.subject["data"]
        if data and data.get("outside"):
            sentence += f" {words.leaves_out(data['outside'], data['rows'])}"
        return sentence

    @property
    def redaction(self) -> str | None:
        """What is left out, and what can then not be verified."""
        if not self.redacted:
            return None
        left_out = "Row values and ids are left out, with all terms and witnesses made from them."
        lost = ", ".join(f"“{section.name}”" for section in self.sections if section.redacted)
        if not lost:
            return f"{left_out} Every verdict can still be verified."
        return (
            f"{left_out} These checks therefore have no certificates, and `audit verify` cannot confirm them: {lost}."
        )

    def worst_first(self) -> list[tuple[int, Section]]:
        """The checks, each with its number in the case."""
        return sorted(enumerate(self.sections, 1), key=lambda numbered: _WORST_FIRST.index(numbered[1].status))

    def caveats(self) -> Iterator[str]:
        """What a reader must know before relying on the verdict."""
        if self.interrupted:
            yield "The run was interrupted; what it had not finished is undecided."
        if self.timed_out:
            yield "A time limit shaped some results, so another run may settle more or less."
        if any("memory" in section.unfinished for section in self.sections):
            yield "A memory limit shaped some results, so a run with a higher `memory` may settle more."
        if self.subject["parity"]["method"] == "none":
            yield "The model was not compared with its source library or with logged predictions."
        data = self.subject["data"]
        if data and data.get("notes"):
            yield "Reading the table changed or dropped something; the notes on the data say what."
        if data and data.get("warnings"):
            yield (
                "In the table, a feature is a function of others, and yet it has no formula or group. Claims let it "
                "vary on its own, so they may be untrue of real cases; the notes on the data say which it is."
            )
        if self.redaction:
            yield self.redaction

    def _repr_html_(self) -> str:
        rows = [(each.label, f"<b>{text(each.name)}</b><br>{text(each.sentence)}") for _, each in self.worst_first()]
        rows += [("note", text(note)) for note in self.caveats()]
        rows.append(("report", text(self.folder / "report.html")))
        return table(f"{self.name}: {self.headline}. {self.sentence}", rows)
