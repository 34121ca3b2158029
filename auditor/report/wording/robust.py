"""Words for `robust`."""

from __future__ import annotations

from auditor.questions.kinds.robust import Robust, RobustResult
from auditor.questions.results import RowResult, StatusSummary, Unanswered
from auditor.report import words
from auditor.report.wording.base import Picture, RowWording
from auditor.report.wording.guarantees import effect, guaranteed, picture_of
from auditor.report.wording.moves import moving


class RobustWording(RowWording[Robust, RobustResult, StatusSummary[RobustResult]]):
    template = "robust"

    def sentence(self, summary: StatusSummary[RobustResult]) -> str:
        question, tally = self.question, summary.tally
        claim = f"{guaranteed(question.goals)} when {moving(question.moves)}"
        if question.term.parts:
            claim += f", {words.scope(question.term)}"
        if refuted := tally.statuses["refuted"]:
            verdict = f"For {refuted:,} of {words.count(tally.rows, 'row')}, it is false for some input that {claim}."
        else:
            verdict = f"For {words.decided_rows(tally.rows, tally.unproven)}, {claim}."
        return " ".join([verdict, *words.undecided_rows(tally.unproven)])

    def line(self, row: RowResult[RobustResult]) -> str:
        found = row.found
        if not isinstance(found, Unanswered) and found.status == "undecided":
            return f"{words.named(row)} is undecided: {words.because(found.reason)}"
        if not isinstance(found, Unanswered) and found.change.features == []:
            return f"{words.named(row)} does so as it is"
        return super().line(row)

    def finding(self, found: RobustResult) -> str:
        if found.status == "proven":
            return "no allowed move breaks the guarantee"
        return effect(found.change, found.standing, self.question.space)

    def picture(self, found: RobustResult) -> Picture:
        return picture_of(found.change, found.standing)


WORDING = RobustWording
