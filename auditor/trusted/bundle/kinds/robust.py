"""The `robust` check: each row keeps a guarantee, however its features move within given amounts."""

import math
from dataclasses import dataclass
from decimal import Context, Decimal, localcontext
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
from auditor.trusted.bundle.opened import Bundle
from auditor.trusted.bundle.questions import CheckQuestion, Spaces, not_negative, read_names, read_term
from auditor.trusted.bundle.records import Record, finite_or_null
from auditor.trusted.bundle.rows import Row, judge_each_row
from auditor.trusted.cells import Labelled
from auditor.trusted.phrases import say_count, say_term
from auditor.trusted.reading import PROVEN, REFUTED, STATUS_WORDS, UNDECIDED, fields, need, real, say, typed
from auditor.trusted.space import Space

DIGITS_OF_MOVES = 60  # of the decimal arithmetic in which a move is added to a value


@dataclass(frozen=True)
class Move:
    amount: float
    relative: bool  # the amount is a percentage of the value


HELD = Move(0, relative=False)


@dataclass(frozen=True)
class RobustQuestion(CheckQuestion):
    guarantee: Guarantee
    moves: dict[str, Move | None]  # None is any move; a variable that is not listed is held
    term: Any


def read_robust(asked: Record, spaces: Spaces) -> RobustQuestion:
    space = spaces["model"]
    stated_moves = typed(asked.take("moves"), dict)
    asked.confirm(quantiles=None)
    moves = {name: read_move(space, name, stated_moves[name]) for name in read_names(space, list(stated_moves))}
    need(any(move is None or move.amount > 0 for move in moves.values()), "nothing moves, so any model would pass")
    return RobustQuestion(read_guarantee(asked, spaces), moves, read_term(space, asked.take("term")))


def read_move(space: Space, name: str, stated: Any) -> Move | None:
    if stated is None:
        return None
    amount, relative = fields(stated, "amount", "relative")
    need(space.variable(name).low, f"{say(name)} has no numbers to move by an amount")
    return Move(not_negative(real(amount)), typed(relative, bool))


def judge_robust(bundle: Bundle, question: RobustQuestion, check: Record) -> RowsFinding:
    return judge_each_row(bundle, question, check, judge_robust_row)


def judge_robust_row(row: Row, question: RobustQuestion, stated: Record) -> int:
    if stated["prediction"] is None:
        confirm_no_answer(stated)
        status = UNDECIDED
    else:
        status = confirm_moves(row, question, stated)
    stated.confirm(status=STATUS_WORDS[status])
    return status


def confirm_moves(row: Row, question: RobustQuestion, stated: Record) -> int:
    """The status of a row that was answered. Its certificate must be about just the inputs that the moves reach."""
    term = reached_from(row, question)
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


def reached_from(row: Row, question: RobustQuestion) -> dict[str, Any]:
    """The term of the inputs that the moves reach from a row, within the question's own term."""
    x = row.values
    need(row.is_in_domain and row.space.satisfies(x, question.term), "a row lies outside the term of its check")
    term = dict(question.term)
    for variable in row.space.variables:
        name = variable.name
        move = question.moves.get(name, HELD)
        if move is None:
            continue
        if isinstance(variable, Labelled):
            term[name] = only_label(variable, x[name])
        elif x[name] is None:  # no amount moves a missing value
            term[name] = {"range": None, "missing": True}
        else:
            down, up = ends_of_move(x[name], move, in_floating_point=row.bundle.case.is_first_release)
            term[name] = numbers_between(down, up, within=term.get(name))
    return term


def only_label(variable: Labelled, value: Any) -> dict[str, Any]:
    """The part of a term that admits the cell of this value alone."""
    if value in variable.cell_of:
        return {"categories": [value], "other": False, "missing": False}
    return {"categories": [], "other": value is not None, "missing": value is None}


def numbers_between(down: float, up: float, within: Any) -> dict[str, Any]:
    """The part of a term that admits the numbers from `down` to `up` which the part `within`, if any, admits too."""
    low, high = within["range"] if within else (None, None)
    low = max(down, -math.inf if low is None else low)
    high = min(up, math.inf if high is None else high)
    return {"range": finite_or_null(low, high), "missing": False}


def ends_of_move(value: float, move: Move, in_floating_point: bool) -> tuple[float, float]:
    """The least and the largest number that the move reaches from the value.

    Numbers count as they are spelled, so that 0.7 moved by 0.1 reaches 0.8. The first release added their floats.
    """

    def number(x: float) -> Any:
        return float(x) if in_floating_point else Decimal(repr(x))

    with localcontext(Context(prec=DIGITS_OF_MOVES)):
        start = number(value)
        width = number(move.amount)
        if move.relative:
            width = abs(start) * width / 100
        return float(start - width), float(start + width)


def say_of_robust(spaces: Spaces, question: RobustQuestion, finding: RowsFinding) -> str:
    claim = say_guarantee(spaces["model"].model(0), question.guarantee)
    claim += f" when moving {' and '.join(say_move(name, move) for name, move in question.moves.items())}"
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


def say_move(name: str, move: Move | None) -> str:
    if move is None:
        return f"{say(name)} freely"
    return f"{say(name)} by up to {say(move.amount)}{'%' if move.relative else ''}"
