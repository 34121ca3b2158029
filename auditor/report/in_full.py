"""One result in full, for the commands that ask about one row or one range."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from auditor.questions.explained import ExplainResult, Listed
from auditor.questions.kinds.bound import Bound, BoundResult
from auditor.questions.kinds.contrast import Contrast, ContrastResult, PlanResult
from auditor.questions.kinds.explain import Explain
from auditor.questions.results import Input, RowResult, Standing, Unanswered
from auditor.report import words
from auditor.report.terminal import Field
from auditor.report.wording.bound import attained_of, profile_lines, reach
from auditor.report.wording.contrast import ContrastWording
from auditor.report.wording.explain import ExplainWording
from auditor.report.wording.near import covered, near_row

_BEST = {"both": "width", "lower": "floor", "upper": "ceiling"}


def own_prediction(standing: Standing) -> str:
    text = f"{words.NOUNS[standing.units]} is {words.number(standing.prediction)}"
    return text if standing.decision is None else f"class {standing.decision}; {text}"


def explanation(question: Explain, row: RowResult[ExplainResult]) -> Iterator[Field]:
    found = row.found
    if isinstance(found, Unanswered):
        yield "Finding", [ExplainWording(question).line(row)]
        return
    units = found.standing.units
    reaches = "ranges over exactly" if found.exact and units != "margin" else "stays within"
    yield f"Row {row.number}", [own_prediction(found.standing)]
    yield "Asked", [_asked(found)]
    yield "Because", found.literals or ["it does so for every input"]
    yield "Then", [f"{words.NOUNS[units]} {reaches} {words.interval(found.bounds)}, whatever the other features are"]
    yield "Quality", [_quality(found)]
    yield "Best", [_best(found, weighted=bool(question.weights))]
    yield "Scope", [words.THRESHOLDS_ONLY if question.is_linked else ""]
    yield "Covers", [f"{found.coverage * 100:.3g}% of the table's rows"]
    yield "Codes", [", ".join(found.codes)]
    if found.alternatives:
        yield from _alternatives(found.alternatives)


def _asked(found: ExplainResult) -> str:
    if found.standing.units == "margin":
        return "why this class stays ahead of every other"
    if found.tightest:
        return "the tightest guarantee"
    return f"why it stays in {words.interval(found.standing.interval)}"


def _quality(found: ExplainResult) -> str:
    if not found.minimal:
        quality = "not proven minimal"
    elif found.widest:
        quality = "no literal can be dropped or loosened"
    else:
        quality = "no literal can be dropped"
    if found.narrowed:
        quality += ", though one may be needed only to allow for rounding"
    if found.reason:
        quality += f"; {words.because(found.reason)}"
    return quality


def _best(found: ExplainResult, weighted: bool) -> str:
    if best := found.tightest:
        if best.tightest:
            return f"no other choice of that many features gives a better {_BEST[best.sides]}"
        return f"the best {_BEST[best.sides]} that as many features give the score is in {words.interval(best.best)}"
    if not found.shortest:
        return ""
    least, own = words.downward(found.shortest.fewest[0]), words.number(found.shortest.fewest[1])
    text = f"no explanation weighs less than {least}" if weighted else f"no explanation has fewer than {least} features"
    return text if found.shortest.minimum else f"{text}; this one {'weighs' if weighted else 'has'} {own}"


def _alternatives(found: Listed) -> Iterator[Field]:
    terms = [f"{number}. {words.conjunction(why.literals or [])}" for number, why in enumerate(found.explanations, 1)]
    if found.reason is None:
        ending = "there is no other"
    elif found.reason == "count":
        ending = "there are more"
    else:
        ending = f"there may be more: {words.because(found.reason)}"
    yield "All", [*terms, ending]
    yield "In all", [", ".join(found.in_all)]
    yield "In none", [", ".join(found.in_none or ())]


def contrast(question: Contrast, row: RowResult[ContrastResult]) -> Iterator[Field]:
    found, values = row.found, row.values
    assert isinstance(found, ContrastResult) and values
    yield f"Row {row.number}", [own_prediction(found.standing)]
    wording = ContrastWording(question)
    yield "Asked", [f"the {'nearest' if found.nearest else 'smallest'} change that {wording.aim}"]
    yield "Moves", ["; ".join(wording.moves)]
    yield "Held", [", ".join(question.fixed)]
    yield "Where", [str(question.term) if question.term.parts else ""]
    yield "Assumed", [f"0 or 1: {', '.join(found.binary)}" if found.binary else ""]
    if found.impossible:
        yield "Change", [f"none: no {wording.change} does it"]
        return
    yield from _plan(wording, found, found.standing, values)
    further_plans = found.further_plans or []
    for number, plan in enumerate(further_plans, 2):
        yield f"Plan {number}", [f"with {' and '.join(plan.held)} held"]
        yield from _plan(wording, plan, found.standing, values)
    if found.reason is None and len(further_plans) + 1 < question.plans:
        yield "Plans", ["no further one was found"]


def _plan(wording: ContrastWording, plan: PlanResult, standing: Standing, values: Input) -> Iterator[Field]:
    change = plan.change
    if change.changes and change.witness_prediction is not None:
        changes = change.changes.items()
        yield "Change", [f"{name} = {words.value(new)} (now {words.value(values[name])})" for name, new in changes]
        outcome = f"{words.NOUNS[standing.units]} is {words.number(change.witness_prediction)}"
        yield "Then", [outcome, words.followed(values, change)]
        if plan.ranges:
            yield "Range", [f"{wording.enough} {words.conjunction(plan.ranges.literals)}"]
        if wording.warns_of_missing and None in change.changes.values():
            yield "Note", ["this makes a value missing; --move says what may change, and how"]
    else:
        yield "Change", ["none is needed" if change.witness else "none was found"]
    yield "Cost", [_cost(plan)]


def _cost(found: PlanResult) -> str:
    notes = [] if found.cost is None else [words.number(found.cost)]
    if found.smallest and found.least == found.cost:
        notes.append("no cheaper change does it")
    else:
        assert found.least is not None
        notes.append(f"no change below {words.downward(found.least)} does it")
        if not found.smallest:
            notes.append(words.because(found.reason))
    return "; ".join(notes)


def extremes(question: Bound, found: BoundResult) -> Iterator[Field]:
    whole = found.range
    assert whole
    yield "For", [words.conjunction(question.term.literals)]
    yield "Among", [covered(question.near) if question.near else ""]
    yield "Range", [f"{words.NOUNS['score' if whole.scores else whole.units]} {reach(whole)}"]
    so_far = "" if whole.exact else " so far,"
    rows: Sequence[int | None] = whole.near_rows or (None, None)
    for title, prediction, witness, row in zip(("Lowest", "Highest"), attained_of(whole), whole.witnesses, rows):
        yield title, [f"{words.number(prediction)}{so_far} at {words.values(witness)}{near_row(row)}"]
    yield "Profile", profile_lines(found.profile)
