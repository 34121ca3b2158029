"""The `contrast` check: for each row, the smallest change that breaks a guarantee or reaches a goal."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from auditor.trusted.bundle.binary import with_binary
from auditor.trusted.bundle.changes import confirm_change, confirm_no_answer, confirm_no_change
from auditor.trusted.bundle.figures import prediction_at
from auditor.trusted.bundle.findings import Finding
from auditor.trusted.bundle.guarantees import (
    Guarantee,
    RowGoal,
    claim_about,
    confirm_outcome,
    goal_of,
    is_own_score,
    read_guarantee,
    say_guarantee,
    say_points,
)
from auditor.trusted.bundle.leeway import ChangeCase, Leeway, cases_of, read_change_moves, say_change_move
from auditor.trusted.bundle.moves import reached_from
from auditor.trusted.bundle.opened import Bundle
from auditor.trusted.bundle.questions import CheckQuestion, Spaces, read_names, read_stated_weights, read_term
from auditor.trusted.bundle.records import Record
from auditor.trusted.bundle.rows import Row, confirm_counts, rows_of
from auditor.trusted.cells import Numeric
from auditor.trusted.certificates import Checked
from auditor.trusted.goals import read_goal
from auditor.trusted.model import Model
from auditor.trusted.phrases import say_count, say_goal, say_input, say_output, say_term
from auditor.trusted.reading import PROVEN, UNDECIDED, need, real, say, typed
from auditor.trusted.space import Input, Space

LARGEST_COST = 1e308  # that a report shows


@dataclass(frozen=True)
class ContrastQuestion(CheckQuestion):
    """It has either a guarantee or `to`."""

    guarantee: Guarantee | None  # to break
    to: Any  # a goal to reach. If its class is None, that is the other side of its cut-off
    leeway: Leeway
    metric: str
    weights: dict[str, float]
    plans: int  # at most, for each row


@dataclass(frozen=True)
class ContrastFinding(Finding):
    rows: int
    smallest: int  # the rows whose change is proven to be the smallest
    impossible: int  # those for which no change does it
    points: int  # those whose interval is one point
    ranges: int  # those whose change has proven ranges
    further_plans: int  # in all, each proven to be the cheapest that holds its features
    binary: list[str]  # the variables that are taken to be 0 or 1 in any row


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
    space.require_not_computed([*fixed, *weights])
    moves = read_change_moves(space, asked.take("moves")) if "moves" in asked else None
    where = read_term(space, asked.take("term")) if "term" in asked else {}
    plans = typed(asked.take("plans"), int) if "plans" in asked else 1
    need(plans >= 1, "a question asks for no plan")
    return ContrastQuestion(guarantee, to, Leeway(moves, where, fixed), metric, weights, plans)


def is_crossing(to: Any) -> bool:
    """Whether the goal is the other side of a cut-off, whichever side a row is on."""
    return "class" in to and to["class"] is None


def judge_contrast(bundle: Bundle, question: ContrastQuestion, check: Record) -> ContrastFinding:
    smallest = impossible = points = ranges = further_plans = 0
    unproven = Counter[str]()
    features = Counter[str]()
    binary: set[str] = set()
    for row, stated in rows_of(bundle, check):
        stated.confirm(nearest=question.metric == "distance")
        further: list[Record] = []
        if stated["prediction"] is None:
            confirm_no_answer(stated)
            stated.confirm(cost=None, least=None, smallest=False, impossible=False)
        else:
            names = read_names(row.space, stated.take("binary")) if "binary" in stated else []
            binary.update(names)
            narrowed = with_binary(row, question.leeway, names)
            points += confirm_first_plan(row, narrowed, question, stated)
            if question.plans > 1:
                further = confirm_further_plans(row, narrowed, question, stated)

        # Both branches have confirmed the keys that are counted here, and `close` refuses any that they have not.
        smallest += stated["smallest"]
        impossible += stated["impossible"]
        ranges += "ranges" in stated
        further_plans += sum(plan["smallest"] for plan in further)
        features.update(stated["features"] or ())
        finished = stated["impossible"] or all(plan["smallest"] for plan in (stated, *further))
        need(finished == (stated["reason"] is None), f"{stated.what} has the wrong `reason`")
        if not finished:
            unproven[stated["reason"]] += 1
    check.confirm(smallest=smallest, impossible=impossible)
    confirm_counts(check, unproven=unproven, feature_counts=features)
    status = UNDECIDED if unproven else PROVEN
    in_order = [name for name in bundle.space.index if name in binary]
    return ContrastFinding(status, len(bundle.rows), smallest, impossible, points, ranges, further_plans, in_order)


def confirm_first_plan(row: Row, narrowed: Row, question: ContrastQuestion, stated: Record) -> bool:
    """Returns whether the row's interval is one point."""
    found = confirm_plan(row, narrowed, question, stated, held=[])
    stated.confirm(impossible=stated["least"] is None)
    wanted = RowGoal(found.claim["goal"]) if found else aim_of(row, question)
    confirm_outcome(stated, row, wanted, names_class=question.to is None)
    return found is not None and is_own_score(found)


def confirm_further_plans(row: Row, narrowed: Row, question: ContrastQuestion, stated: Record) -> list[Record]:
    """Each is the cheapest change that holds its own features, and leaves alone some feature of each earlier plan."""
    further = stated.parts("further_plans", f"a further plan in {stated.what}")
    need(len(further) < question.plans, f"{stated.what} has more plans than were asked for")
    earlier = [stated]
    for plan in further:
        held = read_names(row.space, plan.take("held"))
        confirm_plan(row, narrowed, question, plan, held)
        need(earlier[-1]["smallest"] and plan["least"] is not None, f"{plan.what} is out of place")
        need(plan["smallest"] == (plan.take("reason") is None), f"{plan.what} has the wrong `reason`")
        changed = set(plan["features"] or ())
        need(not any(changed.issuperset(each["features"]) for each in earlier), f"{plan.what} repeats an earlier one")
        earlier.append(plan)
    return further


def confirm_plan(
    row: Row, narrowed: Row, question: ContrastQuestion, stated: Record, held: list[str]
) -> Checked | None:
    """The plan's own certificate, once the report is known to show its change, and the least cost of every case.

    `narrowed` is the row in the domain of those claims. If there is no case, no change is allowed, and none does it.
    """
    narrowed.space.point(row.values)
    cases = cases_of(narrowed.space, row.values, question.leeway, held)
    if not cases:
        confirm_no_change(stated)
        stated.confirm(certificate=None, cost=None, least=None, smallest=False)
        return None

    own = stated.take("certificate")
    names = typed(stated.take("case_certificates"), list) if len(cases) > 1 else [own]
    need(len(names) == len(cases) and own in names, f"{stated.what} lacks a certificate for each case of its moves")
    claims = [contrast_of(narrowed, question, case, name) for case, name in zip(cases, names)]
    found = claims[names.index(own)]
    least = min((each.established.least for each in claims if each.established.least is not None), default=None)

    cost = None
    if found.established.changes:
        change = found.established.changes[0]
        confirm_change(stated, row, found.claim["goal"], change.witness)
        cost = change.cost
        if "ranges" in stated and question.to is not None:
            confirm_ranges(row, stated.part("ranges"), found, change.moved)
    else:
        confirm_no_change(stated)
    allowed = None if least is None else least * (1 + cost_tolerance(row.space, question))
    stated.confirm(smallest=cost is not None and allowed is not None and cost <= allowed)
    stated.confirm_numbers(cost=shown_cost(cost), least=shown_cost(least))
    return found


def contrast_of(row: Row, question: ContrastQuestion, case: ChangeCase, name: Any) -> Checked:
    """The certificate of this name, which must answer the question for this row and case."""
    asked: dict[str, Any] = {"row": row.values, "metric": question.metric, "weights": question.weights}
    asked |= {"fixed": case.fixed, "term": case.term or None}
    if question.guarantee:
        return claim_about(row, question.guarantee, name, ("contrast",), aim="leave", **asked)
    return row.bundle.claim(name, ("contrast",), aim="reach", goal=aim_of(row, question).goal, **asked)


def aim_of(row: Row, question: ContrastQuestion) -> RowGoal:
    """The goal that this row is to leave, or to reach."""
    if question.guarantee:
        return goal_of(row, question.guarantee)
    if not is_crossing(question.to):
        return RowGoal(question.to)
    must_rise = prediction_at(row.space, question.to, row.values) <= question.to["cutoff"]
    return RowGoal(question.to | {"class": int(must_rise)})


def confirm_ranges(row: Row, stated: Record, contrast: Checked, moved: Input) -> None:
    """With all else held at the row's values, every input in the ranges meets the goal of this `contrast`.

    They are of just the variables that it moves, hold their new values, and stay within its term.
    """
    parts = read_term(row.space, stated.take("term"))
    need(moved and parts.keys() == moved.keys(), f"{stated.what} has ranges of other features than it changes")
    allowed = contrast.established.term
    for name, part in parts.items():
        variable = row.space.variable(name)
        need(variable.admits(part, moved[name]), f"{stated.what} has a range without its own change")
        is_allowed = name not in allowed or variable.is_within(*map(variable.portion_of, (part, allowed[name])))
        need(is_allowed, f"{stated.what} has a range that the moves do not allow")
    held = reached_from(row, dict.fromkeys(moved), within={})
    row.bundle.claim(stated.take("certificate"), ("bound",), term=held | parts, goal=contrast.claim["goal"])
    stated.pass_over("literals")


def cost_tolerance(space: Space, question: ContrastQuestion) -> Fraction:
    """The share by which a change may cost more than `least`, and still be reported as the smallest.

    It is 0 unless the cost is a distance, and some formula or rule reads a number that need not be whole.
    """
    operands = [space.variable(name) for name in space.constraints.linked if name not in space.constraints.formulas]
    has_fractions = any(isinstance(variable, Numeric) and not variable.integer for variable in operands)
    return Fraction(1, 1000) if question.metric == "distance" and has_fractions else Fraction(0)


def shown_cost(cost: Any) -> Any:
    return None if cost is None else min(cost, LARGEST_COST)


def say_of_contrast(spaces: Spaces, question: ContrastQuestion, finding: ContrastFinding) -> str:
    space = spaces["model"]
    words = f"for {finding.smallest} of {say_count(finding.rows, 'row')}, the change"
    words += " of the least distance" if question.metric == "distance" else " of the fewest features"
    if question.weights:
        words += f", with the weights {say_input(question.weights)},"
    words += f" that {say_aim(space.model(0), question)} is known"
    if share := cost_tolerance(space, question):
        words += f" to within {say(float(100 * share))}% of its cost"
    if finding.impossible:
        words += f"; for {finding.impossible}, no change does it"
    if finding.ranges:
        words += f"; for {finding.ranges}, so does every input in the ranges given"
    if finding.further_plans:
        words += f"; {say_count(finding.further_plans, 'further plan')}, each the cheapest that holds what it lists"
    if question.guarantee:
        words += say_points(space, question.guarantee, finding.points)
    return words + say_leeway(question.leeway, finding.binary)


def say_leeway(leeway: Leeway, binary: list[str]) -> str:
    words = ""
    if leeway.moves is not None:
        moves = " and ".join(say_change_move(name, move) for name, move in leeway.moves.items())
        words += f"; the only moves are {moves or 'none'}"
    if leeway.fixed:
        words += f"; {say(leeway.fixed)} cannot change"
    if leeway.where:
        words += f"; a change must end among {say_term(leeway.where, 'inputs')}"
    if binary:
        words += f"; {say(binary)} can only be 0 or 1"
    return words


def say_aim(model: Model, question: ContrastQuestion) -> str:
    if question.guarantee:
        return f"makes it false that {say_guarantee(model, question.guarantee)}"
    if is_crossing(question.to):
        return f"takes {say_output(model, question.to['output'])} across {say(question.to['cutoff'])}"
    return f"makes it true that {say_goal(model, question.to)}"
