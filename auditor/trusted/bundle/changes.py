"""The checks about changes to each row: `contrast` and `robust`."""

import math
from collections import Counter
from dataclasses import dataclass
from decimal import Context, Decimal, localcontext
from typing import Any

from auditor.trusted.bundle.opened import Bundle
from auditor.trusted.bundle.questions import ContrastQuestion, Move, RobustQuestion, is_crossing
from auditor.trusted.bundle.records import Record, finite_or_null
from auditor.trusted.bundle.rows import (
    Row,
    Wanted,
    claim_about,
    confirm_counts,
    confirm_outcome,
    goal_of,
    is_own_score,
    prediction_at,
    rows_of,
)
from auditor.trusted.cells import Labelled
from auditor.trusted.certificates import Checked
from auditor.trusted.reading import PROVEN, REFUTED, STATUS_WORDS, UNDECIDED, need, worst
from auditor.trusted.space import Input

LARGEST_COST = 1e308  # that a report shows
HELD = Move(0, relative=False)


def confirm_change(stated: Record, row: Row, goal: Any, witness: Input | None) -> None:
    if witness is None:
        stated.confirm(witness=None, changes=None, features=None, witness_prediction=None)
        return
    changes = {name: value for name, value in witness.items() if value != row.values[name]}
    stated.confirm(witness=witness, changes=changes, features=[name for name in row.space.index if name in changes])
    stated.confirm_numbers(witness_prediction=prediction_at(row.space, goal, witness))


def confirm_unanswered(stated: Record, row: Row) -> None:
    confirm_change(stated, row, None, None)
    stated.confirm(certificate=None, prediction=None, interval=None)
    stated.pass_over("error")


@dataclass(frozen=True)
class ContrastFinding:
    status: int
    rows: int
    smallest: int  # the rows that have a change, than which none is smaller
    impossible: int  # those for which no change does it
    points: int  # those whose interval is one point


def judge_contrast(bundle: Bundle, question: ContrastQuestion, check: Record, numbers: list[int]) -> ContrastFinding:
    smallest = impossible = points = 0
    unproven, features = Counter[str](), Counter[str]()
    for row, stated in rows_of(bundle, numbers, check):
        stated.confirm(nearest=question.metric == "distance")
        if stated["certificate"] is None:
            confirm_unanswered(stated, row)
            stated.confirm(cost=None, least=None, smallest=False, impossible=False)
        else:
            points += is_own_score(confirm_contrast(row, question, stated))
        smallest += stated["smallest"]
        impossible += stated["impossible"]
        features.update(stated["features"] or ())
        finished = stated["smallest"] or stated["impossible"]
        need(finished == (stated["reason"] is None), f"{stated.what} has the wrong `reason`")
        if not finished:
            unproven[stated["reason"]] += 1
    check.confirm(smallest=smallest, impossible=impossible)
    confirm_counts(check, unproven=unproven, feature_counts=features)
    return ContrastFinding(UNDECIDED if unproven else PROVEN, len(numbers), smallest, impossible, points)


def contrast_of(row: Row, question: ContrastQuestion, name: Any) -> Checked:
    asked = {"row": row.values, "fixed": question.fixed, "metric": question.metric, "weights": question.weights}
    if question.guarantee:
        return claim_about(row, question.guarantee, name, ("contrast",), aim="leave", **asked)
    goal = question.to
    if is_crossing(goal):
        goal = goal | {"class": int(prediction_at(row.space, goal, row.values) <= goal["cutoff"])}
    return row.bundle.claim(name, ("contrast",), aim="reach", goal=goal, **asked)


def confirm_contrast(row: Row, question: ContrastQuestion, stated: Record) -> Checked:
    found = contrast_of(row, question, stated.take("certificate"))
    goal, least = found.claim["goal"], found.established.least
    change = next(iter(found.established.changes), None)
    confirm_outcome(stated, row, Wanted(goal), names_class=question.to is None)
    confirm_change(stated, row, goal, change.witness if change else None)
    stated.confirm(impossible=least is None, smallest=change is not None and change.cost == least)
    stated.confirm_numbers(
        cost=None if change is None else min(change.cost, LARGEST_COST),
        least=None if least is None else min(least, LARGEST_COST),
    )
    return found


@dataclass(frozen=True)
class RobustFinding:
    status: int
    rows: Counter[int]  # by status


def judge_robust(bundle: Bundle, question: RobustQuestion, check: Record, numbers: list[int]) -> RobustFinding:
    statuses = Counter[int]()
    for row, stated in rows_of(bundle, numbers, check):
        status = confirm_robust(row, question, stated)
        stated.confirm(status=STATUS_WORDS[status])
        statuses[status] += 1
    check.confirm(statuses={STATUS_WORDS[status]: count for status, count in statuses.items()})
    return RobustFinding(worst(statuses), statuses)


def confirm_robust(row: Row, question: RobustQuestion, stated: Record) -> int:
    if stated["prediction"] is None:
        confirm_unanswered(stated, row)
        return UNDECIDED
    term = reached_from(row, question)
    if stated.take("certificate") is None:
        confirm_outcome(stated, row, goal_of(row, question.guarantee))
        confirm_change(stated, row, None, None)
        return UNDECIDED
    found = claim_about(row, question.guarantee, stated["certificate"], ("bound", "counterexample"), term=term)
    confirm_outcome(stated, row, Wanted(found.claim["goal"]))
    confirm_change(stated, row, found.claim["goal"], found.established.witness if found.status == REFUTED else None)
    return found.status


def reached_from(row: Row, question: RobustQuestion) -> dict[str, Any]:
    """The term of the inputs that the moves reach from a row, within the question's own term."""
    x = row.values
    need(row.is_in_domain and row.space.satisfies(x, question.term), "a row lies outside the term of its check")
    term = dict(question.term)
    for variable in row.space.variables:
        name, value = variable.name, x[variable.name]
        move = question.moves.get(name, HELD)
        if move is None:
            continue
        if isinstance(variable, Labelled):
            labels = [value] if value in variable.cell_of else []
            term[name] = {"categories": labels, "other": value is not None and not labels, "missing": value is None}
        elif value is None:  # no amount moves a missing value
            term[name] = {"range": None, "missing": True}
        else:
            down, up = ends_of_move(value, move, row.bundle.case.is_first_release)
            low, high = term[name]["range"] if name in term else (None, None)
            low = max(down, -math.inf if low is None else low)
            high = min(up, math.inf if high is None else high)
            term[name] = {"range": finite_or_null(low, high), "missing": False}
    return term


def ends_of_move(value: float, move: Move, in_floating_point: bool) -> tuple[float, float]:
    """Numbers count as they are spelled, so that 0.7 moved by 0.1 reaches 0.8. The first release added their floats."""
    number: Any = float if in_floating_point else lambda x: Decimal(repr(x))
    with localcontext(Context(prec=60)):
        width = abs(number(value)) * number(move.amount) / 100 if move.relative else number(move.amount)
        return float(number(value) - width), float(number(value) + width)
