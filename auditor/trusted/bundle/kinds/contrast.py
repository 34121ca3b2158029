"""The `contrast` check: for each row, the smallest change that breaks a guarantee or reaches a goal."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from auditor.trusted.bundle.changes import confirm_change, confirm_no_answer, confirm_no_change
from auditor.trusted.bundle.figures import prediction_at
from auditor.trusted.bundle.findings import Finding
from auditor.trusted.bundle.guarantees import (
    Guarantee,
    RowGoal,
    claim_about,
    confirm_outcome,
    is_own_score,
    read_guarantee,
    say_guarantee,
    say_points,
)
from auditor.trusted.bundle.opened import Bundle
from auditor.trusted.bundle.questions import CheckQuestion, Spaces, read_names, read_stated_weights
from auditor.trusted.bundle.records import Record
from auditor.trusted.bundle.rows import Row, confirm_counts, rows_of
from auditor.trusted.certificates import Checked
from auditor.trusted.goals import read_goal
from auditor.trusted.model import Model
from auditor.trusted.phrases import say_count, say_goal, say_input, say_output
from auditor.trusted.reading import PROVEN, UNDECIDED, need, real, say

LARGEST_COST = 1e308  # that a report shows


@dataclass(frozen=True)
class ContrastQuestion(CheckQuestion):
    """It has either a guarantee or `to`."""

    guarantee: Guarantee | None  # to break
    to: Any  # a goal to reach. If its class is None, that is the other side of its cut-off
    fixed: list[str]
    metric: str
    weights: dict[str, float]


@dataclass(frozen=True)
class ContrastFinding(Finding):
    rows: int
    smallest: int  # the rows whose change is proven to be the smallest
    impossible: int  # those for which no change does it
    points: int  # those whose interval is one point


def read_contrast(asked: Record, spaces: Spaces) -> ContrastQuestion:
    space = spaces["model"]
    to = asked.take("to")
    guarantee = None
    if to is None:
        asked.confirm(quantiles=None)
        guarantee = read_guarantee(asked, spaces)
    elif is_crossing(to):
        real(to["cutoff"])
        read_goal(space, to | {"class": 0})
    else:
        read_goal(space, to)
    metric = asked.take("metric")
    need(metric in ("features", "distance"), "the metric is unknown")
    fixed = read_names(space, asked.take("fixed"))
    weights = read_stated_weights(space, asked.take("weights"))
    return ContrastQuestion(guarantee, to, fixed, metric, weights)


def is_crossing(to: Any) -> bool:
    """Whether the goal is the other side of a cut-off, whichever side a row is on."""
    return "class" in to and to["class"] is None


def judge_contrast(bundle: Bundle, question: ContrastQuestion, check: Record) -> ContrastFinding:
    smallest = impossible = points = 0
    unproven = Counter[str]()
    features = Counter[str]()
    for row, stated in rows_of(bundle, check):
        stated.confirm(nearest=question.metric == "distance")
        if stated["certificate"] is None:
            confirm_no_answer(stated)
            stated.confirm(cost=None, least=None, smallest=False, impossible=False)
        else:
            found = confirm_contrast(row, question, stated)
            points += is_own_score(found)

        # Both branches have confirmed the keys that are counted here.
        smallest += stated["smallest"]
        impossible += stated["impossible"]
        features.update(stated["features"] or ())
        finished = stated["smallest"] or stated["impossible"]
        need(finished == (stated["reason"] is None), f"{stated.what} has the wrong `reason`")
        if not finished:
            unproven[stated["reason"]] += 1
    check.confirm(smallest=smallest, impossible=impossible)
    confirm_counts(check, unproven=unproven, feature_counts=features)
    return ContrastFinding(UNDECIDED if unproven else PROVEN, len(bundle.rows), smallest, impossible, points)


def contrast_of(row: Row, question: ContrastQuestion, name: Any) -> Checked:
    """The certificate of this name, which must answer the question for this row."""
    asked = {"row": row.values, "fixed": question.fixed, "metric": question.metric, "weights": question.weights}
    if question.guarantee:
        return claim_about(row, question.guarantee, name, ("contrast",), aim="leave", **asked)
    goal = question.to
    if is_crossing(goal):
        must_rise = prediction_at(row.space, goal, row.values) <= goal["cutoff"]
        goal = goal | {"class": int(must_rise)}
    return row.bundle.claim(name, ("contrast",), aim="reach", goal=goal, **asked)


def confirm_contrast(row: Row, question: ContrastQuestion, stated: Record) -> Checked:
    """The row's certificate, once the report is known to show its first change, if any, and its least cost."""
    found = contrast_of(row, question, stated.take("certificate"))
    goal = found.claim["goal"]
    least = found.established.least
    confirm_outcome(stated, row, RowGoal(goal), names_class=question.to is None)
    if found.established.changes:
        change = found.established.changes[0]
        confirm_change(stated, row, goal, change.witness)
        cost = change.cost
    else:
        confirm_no_change(stated)
        cost = None
    stated.confirm(impossible=least is None, smallest=cost is not None and cost == least)
    stated.confirm_numbers(cost=shown_cost(cost), least=shown_cost(least))
    return found


def shown_cost(cost: Any) -> Any:
    return None if cost is None else min(cost, LARGEST_COST)


def say_of_contrast(spaces: Spaces, question: ContrastQuestion, finding: ContrastFinding) -> str:
    space = spaces["model"]
    words = f"for {finding.smallest} of {say_count(finding.rows, 'row')}, the change"
    words += " of the least distance" if question.metric == "distance" else " of the fewest features"
    if question.weights:
        words += f", with the weights {say_input(question.weights)},"
    words += f" that {say_aim(space.model(0), question)} is known"
    if finding.impossible:
        words += f"; for {finding.impossible}, no change does it"
    if question.guarantee:
        words += say_points(space, question.guarantee, finding.points)
    if question.fixed:
        words += f"; {say(question.fixed)} cannot change"
    return words


def say_aim(model: Model, question: ContrastQuestion) -> str:
    if question.guarantee:
        return f"makes it false that {say_guarantee(model, question.guarantee)}"
    if is_crossing(question.to):
        return f"takes {say_output(model, question.to['output'])} across {say(question.to['cutoff'])}"
    return f"makes it true that {say_goal(model, question.to)}"
