"""The `robust` check: each row keeps a guarantee, however its features move within given amounts."""

from dataclasses import dataclass
from typing import Any

from auditor.trusted.bundle.changes import confirm_change, confirm_no_answer, confirm_no_change
from auditor.trusted.bundle.findings import RowsFinding
from auditor.trusted.bundle.guarantees import (
    Guarantee,
    RowGoal,
    claim_about,
    confirm_outcome,
    goal_of,
    read_guarantee,
    say_guarantee,
)
from auditor.trusted.bundle.moves import reached_from
from auditor.trusted.bundle.opened import Bundle
from auditor.trusted.bundle.questions import CheckQuestion, Spaces, read_term
from auditor.trusted.bundle.records import Record
from auditor.trusted.bundle.rows import Row, judge_each_row
from auditor.trusted.near import Moves, read_moves
from auditor.trusted.phrases import say_count, say_moves, say_term
from auditor.trusted.reading import PROVEN, REFUTED, UNDECIDED, need


@dataclass(frozen=True)
class RobustQuestion(CheckQuestion):
    guarantee: Guarantee
    moves: Moves
    term: Any


def read_robust(asked: Record, spaces: Spaces) -> RobustQuestion:
    space = spaces["model"]
    asked.confirm(quantiles=None)
    moves = read_moves(space, asked.take("moves"))
    need(any(move is None or move.amount > 0 for move in moves.values()), "nothing moves, so any model would pass")
    return RobustQuestion(read_guarantee(asked, spaces), moves, read_term(space, asked.take("term")))


def judge_robust(bundle: Bundle, question: RobustQuestion, check: Record) -> RowsFinding:
    return judge_each_row(bundle, question, check, judge_robust_row)


def judge_robust_row(row: Row, question: RobustQuestion, stated: Record) -> int:
    if stated["prediction"] is None:
        confirm_no_answer(stated)
        return UNDECIDED
    return confirm_moves(row, question, stated)


def confirm_moves(row: Row, question: RobustQuestion, stated: Record) -> int:
    """The status of a row that was answered. Its certificate must be about just the inputs that the moves reach."""
    term = reached_from(row, question.moves, question.term)
    if stated.take("certificate") is None:
        confirm_outcome(stated, row, goal_of(row, question.guarantee))
        confirm_no_change(stated)
        return UNDECIDED
    found = claim_about(row, question.guarantee, stated["certificate"], ("bound", "counterexample"), term=term)
    goal = found.claim["goal"]
    confirm_outcome(stated, row, RowGoal(goal))
    if found.status == REFUTED:
        confirm_change(stated, row, goal, found.established.witness)
    else:
        confirm_no_change(stated)
    return found.status


def say_of_robust(spaces: Spaces, question: RobustQuestion, finding: RowsFinding) -> str:
    claim = say_guarantee(spaces["model"].model(0), question.guarantee)
    claim += f" when moving {say_moves(question.moves)}"
    if question.term:
        claim += f", among {say_term(question.term, 'inputs')}"
    rows = say_count(finding.rows.total(), "row")
    if finding.rows[REFUTED]:
        words = f"for {finding.rows[REFUTED]} of {rows}, it is false for some input that {claim}"
    else:
        words = f"for {finding.rows[PROVEN]} of {rows}, {claim}"
    if finding.rows[UNDECIDED]:
        words += f"; for {finding.rows[UNDECIDED]}, it is not known"
    return words
