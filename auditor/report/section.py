"""One check of a report: what was asked, what was found, and the same in words."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from auditor.questions.question import AnyQuestion
from auditor.questions.records import Json
from auditor.questions.results import Summary, Unanswered, Verdict, unfinished_in
from auditor.report import words
from auditor.report.row_groups import RowGroups
from auditor.report.wording import AnyWording, wording_of
from auditor.report.wording.base import ModelWording
from auditor.report.wording.breakdown import Table


@dataclass(frozen=True)
class Waiver:
    """It holds through its last day. Days are in ISO form, and in UTC."""

    reason: str
    expires: str
    on: str  # the day on which it is judged

    @property
    def has_expired(self) -> bool:
        return self.on > self.expires


@dataclass(frozen=True, kw_only=True)
class Section:
    name: str
    question: AnyQuestion
    found: Verdict | Unanswered | Summary[Any]  # a Summary if the question is put to each row
    resolved: Json  # the check as case.json has it
    waiver: Waiver | None
    row_count: int | None
    selected: str | None  # how its rows were chosen, in words
    redacted: bool
    left_out: int  # how many of the case's rows the domain of a check about all inputs leaves out
    case_rows: int
    groups: RowGroups | None = None  # of a check per row that has `by`

    @cached_property
    def wording(self) -> AnyWording:
        return wording_of(self.question)

    @property
    def outcome(self) -> str:
        """The status before any waiver."""
        return self.found.status

    @property
    def status(self) -> str:
        if self.waiver is None:
            return self.outcome
        if self.waiver.has_expired:
            return "refuted"
        return "proven" if self.outcome == "proven" else "waived"

    @property
    def label(self) -> str:
        """The word that people see. A check that has no limit to test proves none, so it is only `measured`."""
        return "measured" if self.status == "proven" and not self.question.tests_a_limit else self.status

    @property
    def certificate(self) -> str | None:
        """That of a check about all inputs. Rows have their own."""
        return None if isinstance(self.found, Summary) else self.found.certificate

    @property
    def unfinished(self) -> set[str]:
        """The `reason` of each part of its results that gives one."""
        return self.found.tally.unfinished if isinstance(self.found, Summary) else unfinished_in(self.found)

    @cached_property
    def sentence(self) -> str:
        sentences = [self.wording.sentence(self.found)]
        if self.left_out:
            sentences.append(words.leaves_out(self.left_out, self.case_rows))
        if self.waiver:
            sentences.append(self._about(self.waiver))
        return " ".join(sentences)

    def _about(self, waiver: Waiver) -> str:
        if waiver.has_expired:
            return f"Its waiver ({waiver.reason}) expired on {waiver.expires}; renew or remove it."
        if self.outcome == "proven":
            return f"It does not need its waiver ({waiver.reason})."
        return f"Waived until {waiver.expires}: {waiver.reason}."

    @cached_property
    def details(self) -> list[str]:
        lines = self.wording.details(self.found)
        return lines + self.groups.lines() if self.groups else lines

    @property
    def tables(self) -> list[Table]:
        """Who is affected, for the page."""
        if self.groups:
            return [self.groups.table()]
        if isinstance(self.wording, ModelWording) and isinstance(self.found, Verdict):
            return self.wording.tables(self.found)
        return []

    def to_json(self) -> Json:
        """The check in report.json, but for its rows."""
        return {
            **self.resolved,
            **self.wording.stored(self.found),
            "sentence": self.sentence,
            "details": self.details,
            "status": self.status,
            "outcome": self.outcome,
            "waiver": asdict(self.waiver) if self.waiver else None,
            "row_count": self.row_count,
            "redacted": self.redacted,
            "selected": self.selected,
            "left_out": self.left_out,
        } | ({"groups": self.groups.to_json()} if self.groups else {})
