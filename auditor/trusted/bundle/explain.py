"""The `explain` check: each row's explanation, and what else is known of its explanations."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from auditor.trusted.bundle.gates import UNKNOWN, Ends, RuleFinding, Sizes, judge_gate
from auditor.trusted.bundle.opened import Bundle
from auditor.trusted.bundle.questions import ExplainQuestion, Guarantee
from auditor.trusted.bundle.records import Record, finite_or_null, nearly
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
    shown_score,
)
from auditor.trusted.bundle.subject import Codes
from auditor.trusted.certificates import Checked
from auditor.trusted.claims.covers import SIGNS_OF_SIDES, read_weights
from auditor.trusted.goals import is_among_classes
from auditor.trusted.reading import PROVEN, UNDECIDED, need, worst


@dataclass(frozen=True)
class ExplainFinding:
    status: int
    rows: int
    finished: int  # the rows whose explanation is all that was asked
    outside: int  # those whose prediction lies outside the quantile model's interval
    points: int  # those whose interval is one point
    narrowed: int  # those whose explanation is minimal only for limits that are narrowed for rounding
    rules: list[RuleFinding]


def judge_explain(
    bundle: Bundle, question: ExplainQuestion, check: Record, numbers: list[int], codes: Codes
) -> ExplainFinding:
    terms, sizes = [], []
    outside = points = narrowed = 0
    unproven = Counter[str]()
    for row, stated in rows_of(bundle, numbers, check):
        outside += confirm_outside(row, question.guarantee, stated)
        if stated["certificate"] is None:
            confirm_unexplained(question, stated)
            finished, found = False, Sizes()
        else:
            why = confirm_explanation(row, question.guarantee, stated, codes)
            stated.pass_over("coverage")
            terms.append(why.claim["term"])
            points += is_own_score(why)
            narrowed += not why.established.surely
            finished, found = confirm_best(row, question, stated, why)
            if question.alternatives:
                confirm_alternatives(row, question, stated.part("alternatives"), why, codes)
        sizes.append(found)
        if not finished:
            unproven[stated["reason"] or "rounding"] += 1

    check.confirm(explained=len(terms), outside=[row["row"] for row in check["rows"] if row["reason"] == "outside"])
    confirm_counts(
        check,
        unproven=unproven,
        sizes=Counter(map(len, terms)),
        feature_counts=Counter(name for term in terms for name in term),
        code_counts=Counter(code for term in terms for code in set(codes_of(term, codes))),
    )
    if question.gate:
        rules = judge_gate(question.gate, sizes, numbers, check)
        status = worst(rule.status for rule in rules)
    else:
        check.confirm(gate=None)
        rules, status = [], UNDECIDED if unproven else PROVEN
    return ExplainFinding(status, len(numbers), len(numbers) - unproven.total(), outside, points, narrowed, rules)


def codes_of(term: Any, codes: Codes) -> list[str]:
    return [codes[name] for name in term if name in codes]


def confirm_outside(row: Row, guarantee: Guarantee, stated: Record) -> bool:
    """Whether the prediction lies outside the quantile model's interval: a finding, which cannot be relabelled."""
    reported = stated["reason"] == "outside"
    if not guarantee.quantile_model or not row.is_in_domain or not row.read_by(guarantee.quantile_model).is_in_domain:
        need(not reported, f"{stated.what} is no finding")
        return False
    goal, size = goal_of(row, guarantee)
    prediction, (low, high) = prediction_at(row.space, goal, row.values), goal["interval"]
    outside = not low <= prediction <= high
    if nearly(prediction, low, size) or nearly(prediction, high, size):
        outside = reported
    if reported:
        need(outside and nearly([low, high], stated.take("interval"), size), f"{stated.what} is no finding")
        stated.confirm_numbers(prediction=prediction)
    elif outside:
        need(stated["reason"] == "interrupted", f"{stated.what} hides that it lies outside its interval")
    return outside


def confirm_unexplained(question: ExplainQuestion, stated: Record) -> None:
    stated.confirm(certificate=None, bounds=None, literals=None, features=None)
    stated.confirm(minimal=False, widest=False, exact=False)
    stated.pass_over("error")
    if stated["reason"] != "outside":
        stated.confirm(prediction=None, interval=None)
    if question.gate or question.minimum is not None:
        stated.confirm(fewest=finite_or_null(*UNKNOWN), minimum=False)


def explanation_of(row: Row, guarantee: Guarantee, name: Any) -> Checked:
    return claim_about(row, guarantee, name, ("explanation",), row=row.values)


def confirm_explanation(row: Row, guarantee: Guarantee, stated: Record, codes: Codes) -> Checked:
    why = explanation_of(row, guarantee, stated.take("certificate"))
    found, goal = why.established, why.claim["goal"]
    stated.confirm(features=list(found.term), codes=codes_of(found.term, codes))
    stated.confirm(minimal=found.minimal, widest=found.widest, exact=found.extremes.exact)
    if not row.bundle.case.is_first_release:
        stated.confirm(narrowed=not found.surely)
    stated.pass_over("literals", "reason")
    confirm_outcome(stated, row, Wanted(goal))

    ceilings = found.extremes.ceilings
    if is_among_classes(goal):
        stated.confirm_numbers(bounds=[row.space.in_score_units(-max(ceilings)), None])
    else:
        stated.confirm_numbers(bounds=[shown_score(row.space, -ceilings[0]), shown_score(row.space, ceilings[1])])
    asked, imprecision = length_of(stated["interval"]), length_of(stated["bounds"])
    reduction = None
    if asked is not None and imprecision is not None:
        reduction = (asked - imprecision) / asked if asked else 0
    stated.confirm_numbers(imprecision=imprecision, reduction=reduction)
    return why


def length_of(ends: list[Any]) -> float | None:
    return None if None in ends else float(ends[1] - ends[0])


def confirm_best(row: Row, question: ExplainQuestion, stated: Record, why: Checked) -> tuple[bool, Sizes]:
    """Whether the explanation is as good as was asked; and what a gate needs to know of the row."""
    finished = bool(why.established.minimal)
    if question.reasons:
        return confirm_tightest(row, question, stated, why) and finished, Sizes()
    if question.minimum is None and not question.gate:
        return finished, Sizes()

    sizes = Sizes(confirm_fewest(row, stated, [why], question.minimum or {}))
    is_minimum = sizes.fewest[0] == sizes.fewest[1]
    stated.confirm(minimum=is_minimum)
    gate = question.gate
    if gate and gate.never_needs and "forbidden" in stated:
        weights = {name: float(name in gate.never_needs) for name in row.space.index}
        ends = confirm_beside(row, question.guarantee, stated.part("forbidden"), [why], weights)
        sizes = sizes._replace(forbidden=ends)
    if gate and gate.growth and "previous" in stated:
        guarantee = replace(question.guarantee, output=question.previous_output)
        ends = confirm_beside(row.read_by("previous"), guarantee, stated.part("previous"), [], {})
        sizes = sizes._replace(previous=ends)
    return finished and (is_minimum or question.minimum is None), sizes


def confirm_fewest(row: Row, stated: Record, whys: list[Checked], weights: dict[str, float]) -> Ends:
    """The range of a row's least weight: explanations give the top, and a `needs` claim the bottom."""
    weight_of = dict(zip(row.space.index, read_weights(row.space, weights)))
    top = min((sum(weight_of[name] for name in why.claim["term"]) for why in whys), default=math.inf)
    bottom = 0
    if (name := stated.take("bound_certificate")) is not None:
        asked = {"row": row.values, "goal": whys[0].claim["goal"], "weights": weights}
        bottom = row.bundle.claim(name, ("needs",), row.about, **asked).established.least
    stated.confirm(fewest=finite_or_null(bottom, top))
    return bottom, top


def confirm_beside(
    row: Row, guarantee: Guarantee, stated: Record, whys: list[Checked], weights: dict[str, float]
) -> Ends:
    """A second range for a row: that of its forbidden features, or that under the previous model."""
    stated.pass_over("reason")
    if stated.take("certificate") is None:
        stated.confirm(features=None, literals=None)
    else:
        whys = [*whys, explanation_of(row, guarantee, stated["certificate"])]
        stated.confirm(features=list(whys[-1].claim["term"]))
        stated.pass_over("literals")
    return confirm_fewest(row, stated, whys, weights)


def confirm_tightest(row: Row, question: ExplainQuestion, stated: Record, why: Checked) -> bool:
    assert question.reasons
    sides = question.reasons["sides"]
    need(len(why.claim["term"]) <= question.reasons["features"], f"{stated.what} has too many features")
    asked = {"row": row.values, "output": question.guarantee.output, **question.reasons}
    least = row.bundle.claim(stated.take("bound_certificate"), ("tightest",), **asked).established.spread
    ceiling_of = dict(zip((-1, 1), why.established.extremes.ceilings))
    reached = sum(ceiling_of[sign] for sign in SIGNS_OF_SIDES[sides])
    ends = (-reached, -least) if sides == "lower" else (least, reached)
    tightest: bool = least == reached and not row.space.blurred
    stated.confirm(best=list(map(row.space.in_score_units, ends)), sides=sides, tightest=tightest)
    return tightest


def confirm_alternatives(row: Row, question: ExplainQuestion, stated: Record, main: Checked, codes: Codes) -> None:
    whys = [confirm_explanation(row, question.guarantee, entry, codes) for entry in stated.parts("explanations")]
    terms = [why.claim["term"] for why in whys]
    boxes = {tuple(row.space.box(term)) for term in terms}
    need(0 < len(boxes) == len(terms) <= (question.alternatives or 0), f"{stated.what} has the wrong alternatives")
    stated.pass_over("reason")

    complete = stated.take("certificate") is not None
    stated.confirm(complete=complete)
    need(complete == (stated["reason"] is None), f"{stated.what} has the wrong `reason` for its alternatives")
    if complete or len(whys) > 1:  # a list that was cut short at once holds what there was
        finished = all(why.claim["widest" if question.widen else "minimal"] for why in whys)
        need(finished, f"{stated.what} has an alternative that is not minimal")
    if not complete:
        stated.confirm(in_none=None)
        stated.pass_over("in_all")
        return
    asked = {"row": row.values, "goal": main.claim["goal"], "shape": "widest" if question.widen else "literals"}
    row.bundle.claim(stated["certificate"], ("complete",), terms=terms, **asked)
    stated.confirm(
        in_all=[name for name in row.space.index if all(name in term for term in terms)],
        in_none=[name for name in row.space.index if not any(name in term for term in terms)],
    )
