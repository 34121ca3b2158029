"""Words for `robust`."""

from __future__ import annotations

from auditor.questions.kinds.robust import Robust, RobustResult
from auditor.questions.results import RowResult, StatusSummary, Unanswered
from auditor.report import words
from auditor.report.wording.base import Picture, RowWording
from auditor.report.wording.guarantees import can_break, effect, kept, picture_of
from auditor.report.wording.moves import moving


class RobustWording(RowWording[Robust, RobustResult, StatusSummary[RobustResult]]):
    template = "robust"

    def sentence(self, summary: StatusSummary[RobustResult]) -> str:
        question, tally = self.question, summary.tally
        moves = moving(question.moves)
        scope = f", as long as {question.term}" if question.term.parts else ""
        claim = f"{moves} keeps {kept(question.goals)}{scope}"
        if refuted := tally.statuses["refuted"]:
            breach = f"{moves} {can_break(question.goals)}"
            if question.term.parts:
                breach += f", even while {question.term}"
            verdict = f"For {words.some_rows(refuted, tally.rows)}, {breach}."
        elif tally.statuses["proven"]:
            verdict = f"For {words.decided_rows(tally.rows, tally.unproven)}, {claim}."
        else:
            verdict = f"It is not known for any row whether {claim}."
        return " ".join([verdict, *words.undecided_rows(tally.unproven)])

    def line(self, row: RowResult[RobustResult]) -> str:
        found = row.found
        if not isinstance(found, Unanswered) and found.status == "undecided":
            return f"{words.named(row)} is undecided: {words.because(found.reason)}"
        if not isinstance(found, Unanswered) and found.change.features == []:
            return f"{words.named(row)} breaks the guarantee without any move"
        return super().line(row)

    def finding(self, found: RobustResult) -> str:
        if found.status == "proven":
            return "no allowed move breaks the guarantee"
        return effect(found.change, found.standing, self.question.space)

    def picture(self, found: RobustResult) -> Picture:
        return picture_of(found.change, found.standing)


WORDING = RobustWording
