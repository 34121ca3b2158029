"""Words for `robust`."""

from __future__ import annotations

from auditor.algorithms.moves import Move, Moves
from auditor.model.numbers import written
from auditor.questions.kinds.robust import Robust, RobustResult
from auditor.questions.results import RowResult, StatusSummary, Unanswered
from auditor.report import words
from auditor.report.wording.base import Picture, RowWording
from auditor.report.wording.guarantees import effect, guaranteed, picture_of

_MOST_MOVES = 8  # that a sentence names


class RobustWording(RowWording[Robust, RobustResult, StatusSummary[RobustResult]]):
    template = "robust"

    def sentence(self, summary: StatusSummary[RobustResult]) -> str:
        question, tally = self.question, summary.tally
        claim = f"{guaranteed(question.goals)} when {_moving(question.moves)}"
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
        return effect(found.change, found.standing)

    def picture(self, found: RobustResult) -> Picture:
        return picture_of(found.change, found.standing)


def _moving(moves: Moves) -> str:
    parts = [f"{name} {_how_far(move)}" for name, move in moves.items()]
    if len(parts) > _MOST_MOVES:
        parts[_MOST_MOVES:] = [words.count(len(parts) - _MOST_MOVES, "more feature")]
    return f"moving {' and '.join(parts)}"


def _how_far(move: Move | None) -> str:
    if move is None:
        return "freely"
    return f"by up to {written(move.amount)}{'%' if move.relative else ''}"


WORDING = RobustWording
