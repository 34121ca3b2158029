"""The `explain` check: each row's explanation, and what else is known of its explanations."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from auditor.trusted.bundle.figures import prediction_at, shown_score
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
from auditor.trusted.bundle.kinds.gates import UNKNOWN, Ends, Gate, RuleFinding, Sizes, judge_gate, read_gate, say_rule
from auditor.trusted.bundle.opened import Bundle
from auditor.trusted.bundle.questions import CheckQuestion, Spaces, paired_output, read_stated_weights
from auditor.trusted.bundle.records import Record, finite_or_null, nearly
from auditor.trusted.bundle.rows import Row, confirm_counts, rows_of
from auditor.trusted.certificates import Checked
from auditor.trusted.claims.covers import SIGNS_OF_SIDES, read_weights
from auditor.trusted.goals import is_among_classes
from auditor.trusted.model import Model
from auditor.trusted.phrases import say_count, say_input, say_output, say_own_thresholds, say_rounding
from auditor.trusted.reading import PROVEN, UNDECIDED, distinct, fields, need, typed, worst

BEST_OF_SIDES = {"both": "narrowest range", "lower": "highest floor", "upper": "lowest ceiling"}


@dataclass(frozen=True)
class Reasons:
    """The option `reasons`: of all explanations with that many features, the one that bounds the score best."""

    features: int
    sides: str  # both, lower or upper


@dataclass(frozen=True)
class ExplainQuestion(CheckQuestion):
    guarantee: Guarantee
    widen: bool
    minimum: dict[str, float] | None  # the weights, if each explanation must have the least weight
    reasons: Reasons | None
    alternatives: int | None  # how many explanations of a row to list, at most
    gate: Gate | None
    previous_output: int | None

    @property
    def other_models(self) -> list[str]:
        models = []
        if self.guarantee.quantile_model:
            models.append(self.guarantee.quantile_model)
        if self.gate and self.gate.growth:
            models.append("previous")
        return models


@dataclass(frozen=True)
class ExplainedRow:
    """What is established of one row."""

    outside: bool  # its prediction lies outside the quantile model's interval
    explanation: Checked | None
    finished: bool  # its explanation is all that was asked
    sizes: Sizes


@dataclass(frozen=True)
class ExplainFinding(Finding):
    rows: int
    finished: int  # the rows whose explanation is all that was asked
    outside: int  # those whose prediction lies outside the quantile model's interval
    points: int  # those whose interval is one point
    narrowed: int  # those whose explanation is minimal only for limits that are narrowed for rounding
    rules: list[RuleFinding]


def read_explain(asked: Record, spaces: Spaces) -> ExplainQuestion:
    minimum = asked.take("minimum")
    reasons = asked.take("reasons")
    alternatives = asked.take("alternatives")
    gate = asked.take("gate")
    guarantee = read_guarantee(asked, spaces, reasons=reasons is not None)
    if minimum is not None:
        read_stated_weights(spaces["model"], minimum)
    if alternatives is not None:
        need(typed(alternatives, int) > 0, "a question asks for no alternatives")
    if reasons is not None:
        reasons = read_reasons(reasons)
        need(minimum is None and alternatives is None and gate is None, "`reasons` goes with nothing else")
    if gate is not None:
        gate = read_gate(gate, spaces)
        need(not minimum, "a gate takes no weights")
    previous_output = None
    if gate and gate.growth:
        pair = spaces["pair"]
        if guarantee.output is not None:
            previous_output = paired_output(pair.model(0), pair.model(1), guarantee.output)
        asked.confirm(previous_output=previous_output)
    widen = typed(asked.take("widen"), bool)
    return ExplainQuestion(guarantee, widen, minimum, reasons, alternatives, gate, previous_output)


def read_reasons(stated: Any) -> Reasons:
    features, sides = fields(stated, "features", "sides")
    need(typed(features, int) > 0 and sides in SIGNS_OF_SIDES, "`reasons` is malformed")
    return Reasons(features, sides)


def judge_explain(bundle: Bundle, question: ExplainQuestion, check: Record) -> ExplainFinding:
    terms = []
    sizes = {}
    outside = points = narrowed = 0
    unproven = Counter[str]()
    for row, stated in rows_of(bundle, check):
        found = judge_explained_row(row, question, stated)
        sizes[row.number] = found.sizes
        outside += found.outside
        if found.explanation:
            terms.append(found.explanation.claim["term"])
            points += is_own_score(found.explanation)
            narrowed += not found.explanation.established.surely
        if not found.finished:
            unproven[stated["reason"] or "rounding"] += 1

    confirm_totals(bundle, check, terms, unproven)
    if question.gate:
        rules = judge_gate(question.gate, sizes, check)
        status = worst(rule.status for rule in rules)
    else:
        check.confirm(gate=None)
        rules = []
        status = UNDECIDED if unproven else PROVEN
    rows = len(bundle.rows)
    return ExplainFinding(status, rows, rows - unproven.total(), outside, points, narrowed, rules)


def confirm_totals(bundle: Bundle, check: Record, terms: list[Any], unproven: Counter[str]) -> None:
    """The report's counts over all rows. `terms` are their explanations; `unproven` counts the unfinished by cause."""
    check.confirm(explained=len(terms), outside=[row["row"] for row in check["rows"] if row["reason"] == "outside"])
    confirm_counts(
        check,
        unproven=unproven,
        sizes=Counter(map(len, terms)),
        feature_counts=Counter(name for term in terms for name in term),
        code_counts=Counter(code for term in terms for code in set(codes_of(bundle, term))),
    )


def codes_of(bundle: Bundle, term: Any) -> list[str]:
    return [bundle.codes[name] for name in term if name in bundle.codes]


def judge_explained_row(row: Row, question: ExplainQuestion, stated: Record) -> ExplainedRow:
    outside = confirm_outside(row, question.guarantee, stated)
    if stated["certificate"] is None:
        confirm_unexplained(question, stated)
        return ExplainedRow(outside, explanation=None, finished=False, sizes=Sizes())

    explanation = confirm_explanation(row, question.guarantee, stated)
    stated.pass_over("coverage")
    is_best = True
    sizes = Sizes()
    if question.reasons:
        is_best = confirm_tightest(row, question.reasons, question.guarantee, stated, explanation)
    elif question.minimum is not None or question.gate:
        sizes = confirm_sizes(row, question, stated, explanation)
        is_best = question.minimum is None or sizes.fewest.bottom == sizes.fewest.top
    if question.alternatives:
        confirm_alternatives(row, question, stated.part("alternatives"), explanation)
    return ExplainedRow(outside, explanation, finished=explanation.established.minimal and is_best, sizes=sizes)


def confirm_outside(row: Row, guarantee: Guarantee, stated: Record) -> bool:
    """Whether the prediction lies outside the quantile model's interval. The report may not invent or hide that."""
    reported = stated["reason"] == "outside"
    if not guarantee.quantile_model or not row.is_in_domain or not row.read_by(guarantee.quantile_model).is_in_domain:
        need(not reported, f"{stated.what} is no finding")
        return False
    goal, size = goal_of(row, guarantee)
    prediction = prediction_at(row.space, goal, row.values)
    low, high = goal["interval"]
    outside = not low <= prediction <= high
    if nearly(prediction, low, size) or nearly(prediction, high, size):  # the last bits decide, so either is right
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
    """The certificate of this name, which must explain this row's guarantee."""
    return claim_about(row, guarantee, name, ("explanation",), row=row.values)


def confirm_features(stated: Record, term: Any) -> list[str]:
    """The report's `features`, once they are known to be the term's. Their order is only a guide to the reader."""
    features = distinct(stated.take("features"), str)
    need(set(features) == term.keys(), f"{stated.what} has the wrong `features`")
    return features


def confirm_explanation(row: Row, guarantee: Guarantee, stated: Record) -> Checked:
    """The certificate of an explanation, once the report is known to show what it establishes."""
    explanation = explanation_of(row, guarantee, stated.take("certificate"))
    found = explanation.established
    goal = explanation.claim["goal"]
    stated.confirm(codes=codes_of(row.bundle, confirm_features(stated, found.term)))
    stated.confirm(minimal=found.minimal, widest=found.widest, exact=found.extremes.exact)
    if not row.bundle.case.is_first_release:
        stated.confirm(narrowed=not found.surely)
    stated.pass_over("literals", "reason")
    confirm_outcome(stated, row, RowGoal(goal))

    extremes = found.extremes
    if is_among_classes(goal):
        stated.confirm_numbers(bounds=[row.space.in_score_units(extremes.least_lead), None])
    else:
        stated.confirm_numbers(bounds=[shown_score(row.space, extremes.lower), shown_score(row.space, extremes.upper)])
    confirm_imprecision(stated)
    return explanation


def confirm_imprecision(stated: Record) -> None:
    """The length of the proven range, and by what share that is shorter than the interval that was asked."""
    asked = length_of(stated["interval"])
    imprecision = length_of(stated["bounds"])
    reduction = None
    if asked is not None and imprecision is not None:
        reduction = (asked - imprecision) / asked if asked else 0
    stated.confirm_numbers(imprecision=imprecision, reduction=reduction)


def length_of(ends: list[Any]) -> float | None:
    return None if None in ends else float(ends[1] - ends[0])


def confirm_sizes(row: Row, question: ExplainQuestion, stated: Record, explanation: Checked) -> Sizes:
    """What is proven of how many features the row needs. What the report leaves out stays unknown."""
    fewest = confirm_fewest(row, stated, [explanation], question.minimum or {})
    stated.confirm(minimum=fewest.bottom == fewest.top)
    gate = question.gate
    forbidden = previous = UNKNOWN
    if gate and gate.never_needs and "forbidden" in stated:
        weights = {name: float(name in gate.never_needs) for name in row.space.index}
        forbidden = confirm_second_search(row, question.guarantee, stated.part("forbidden"), [explanation], weights)
    if gate and gate.growth and "previous" in stated:
        guarantee = replace(question.guarantee, output=question.previous_output)
        previous = confirm_second_search(row.read_by("previous"), guarantee, stated.part("previous"), [], {})
    return Sizes(fewest, forbidden, previous)


def confirm_fewest(row: Row, stated: Record, explanations: list[Checked], weights: dict[str, float]) -> Ends:
    """The range of the least weight that explains the row. Explanations give the top, a `needs` claim the bottom."""
    weight_of = dict(zip(row.space.index, read_weights(row.space, weights)))
    totals = [sum(weight_of[name] for name in each.claim["term"]) for each in explanations]
    top = min(totals, default=math.inf)
    bottom = 0
    name = stated.take("bound_certificate")
    if name is not None:
        asked = {"row": row.values, "goal": explanations[0].claim["goal"], "weights": weights}
        bottom = row.bundle.claim(name, ("needs",), row.about, **asked).established.least
    stated.confirm(fewest=finite_or_null(bottom, top))
    return Ends(bottom, top)


def confirm_second_search(
    row: Row, guarantee: Guarantee, stated: Record, explanations: list[Checked], weights: dict[str, float]
) -> Ends:
    """As `confirm_fewest`, for a part of the row that may add an explanation of its own to those that are known."""
    stated.pass_over("reason")
    if stated.take("certificate") is None:
        stated.confirm(features=None, literals=None)
        return confirm_fewest(row, stated, explanations, weights)
    own = explanation_of(row, guarantee, stated["certificate"])
    confirm_features(stated, own.claim["term"])
    stated.pass_over("literals")
    return confirm_fewest(row, stated, [*explanations, own], weights)


def confirm_tightest(row: Row, reasons: Reasons, guarantee: Guarantee, stated: Record, explanation: Checked) -> bool:
    """Whether the explanation is proven to bound the score as tightly as any of that many features can.

    Both are measured by the spread of a `tightest` claim: the ceiling of +score, that of −score, or their sum.
    """
    need(len(explanation.claim["term"]) <= reasons.features, f"{stated.what} has too many features")
    asked = {"row": row.values, "output": guarantee.output, "features": reasons.features, "sides": reasons.sides}
    least = row.bundle.claim(stated.take("bound_certificate"), ("tightest",), **asked).established.spread
    ceiling_of_sign = dict(zip((-1, 1), explanation.established.extremes.ceilings))
    reached = sum(ceiling_of_sign[sign] for sign in SIGNS_OF_SIDES[reasons.sides])
    best = (-reached, -least) if reasons.sides == "lower" else (least, reached)
    tightest: bool = least == reached and not row.space.blurred
    stated.confirm(best=list(map(row.space.in_score_units, best)), sides=reasons.sides, tightest=tightest)
    return tightest


def confirm_alternatives(row: Row, question: ExplainQuestion, stated: Record, main: Checked) -> None:
    """The list has distinct explanations of the row. If it says that there are no others, a certificate proves that."""
    explanations = [confirm_explanation(row, question.guarantee, entry) for entry in stated.parts("explanations")]
    terms = [each.claim["term"] for each in explanations]
    boxes = {tuple(row.space.box(term)) for term in terms}
    need(0 < len(boxes) == len(terms) <= (question.alternatives or 0), f"{stated.what} has the wrong alternatives")
    stated.pass_over("reason")

    complete = stated.take("certificate") is not None
    stated.confirm(complete=complete)
    need(complete == (stated["reason"] is None), f"{stated.what} has the wrong `reason` for its alternatives")
    if complete or len(explanations) > 1:  # if the budget ran out on the first, that one is listed unfinished
        finished = all(each.claim["widest" if question.widen else "minimal"] for each in explanations)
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


def say_of_explain(spaces: Spaces, question: ExplainQuestion, finding: ExplainFinding) -> str:
    space = spaces["model"]
    model = space.model(0)
    if question.gate:
        rules = "; ".join(say_rule(question.gate, each) for each in finding.rules)
        guarantee = say_guarantee(model, question.guarantee)
        words = f"on {say_count(finding.rows, 'row')}, to guarantee that {guarantee}: {rules}"
    else:
        words = f"for {finding.finished} of {say_count(finding.rows, 'row')}, {say_wanted_explanation(model, question)}"
    if question.reasons:
        sides = len(SIGNS_OF_SIDES[question.reasons.sides])
        words += say_rounding(space, sides * space.delta(0, question.guarantee.output or 0))
    if question.reasons or question.gate or question.minimum is not None:
        words += say_own_thresholds(space)
    if finding.narrowed and not question.gate:
        words += f"; for {say_count(finding.narrowed, 'row')} it is minimal only for limits narrowed for rounding"
    words += say_points(space, question.guarantee, finding.points)
    if finding.outside:
        words += f"; for {say_count(finding.outside, 'row')} the prediction lies outside that interval"
    return words


def say_wanted_explanation(model: Model, question: ExplainQuestion) -> str:
    if question.reasons:
        score = say_output(model, question.guarantee.output or 0, raw=True)
        features = say_count(question.reasons.features, "feature")
        return f"an explanation gives {score} the {BEST_OF_SIDES[question.reasons.sides]} that any {features} can give"
    if question.minimum is None:
        wanted = "a minimal explanation"
    elif question.minimum:
        wanted = f"an explanation of the least weight, with the weights {say_input(question.minimum)},"
    else:
        wanted = "an explanation with the fewest features"
    return f"{wanted} guarantees that {say_guarantee(model, question.guarantee)}"
