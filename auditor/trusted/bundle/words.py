"""Sentences for a run, written from its questions and from what was established."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

from auditor.trusted.bundle.case import Check, ResolvedCase
from auditor.trusted.bundle.changes import ContrastFinding, RobustFinding
from auditor.trusted.bundle.explain import ExplainFinding
from auditor.trusted.bundle.gates import RuleFinding
from auditor.trusted.bundle.questions import (
    BoundQuestion,
    ContrastQuestion,
    ExplainQuestion,
    Gate,
    Guarantee,
    Move,
    PairQuestion,
    RobustQuestion,
    is_crossing,
)
from auditor.trusted.bundle.verdicts import Verdict, VerifiedRun, WaiverPolicy
from auditor.trusted.bundle.whole_model import ModelFinding
from auditor.trusted.claims.covers import SIGNS_OF_SIDES
from auditor.trusted.model import Model
from auditor.trusted.phrases import (
    say_count,
    say_domain,
    say_goal,
    say_input,
    say_output,
    say_part,
    say_range,
    say_term,
)
from auditor.trusted.reading import PROVEN, REFUTED, STATUS_WORDS, UNDECIDED, say, worst
from auditor.trusted.sentences import BLURRED, say_action, say_rounding
from auditor.trusted.space import Space

BEST_OF_SIDES = {"both": "narrowest range", "lower": "highest floor", "upper": "lowest ceiling"}


def say_subject(case: ResolvedCase) -> Iterator[str]:
    for about, space in case.spaces.items():
        if about != "pair":
            yield f"{about}: {about}.json, SHA-256 {space.model(0).digest}"
    domain = say_domain(case.spaces["model"])
    yield f"domain: {domain}"
    for about in ("previous", "pair"):
        if about in case.spaces and (other := say_domain(case.spaces[about])) != domain:
            yield f"domain ({about}): {other}"


def say_numbers(numbers: list[int]) -> str:
    """With runs joined, as in 0-5, 7."""
    stretches: list[list[int]] = []
    for n in sorted(set(numbers)):
        if stretches and stretches[-1][1] == n - 1:
            stretches[-1][1] = n
        else:
            stretches.append([n, n])
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in stretches)


def say_selection(case: ResolvedCase, check: Check) -> str:
    rows, selection, table = check.rows or [], check.selection, case.table
    if selection is None or table is None:
        return f"{say_numbers(rows)}; the evidence does not record how they were chosen"
    steps = []
    if len(table.numbers) < table.rows:
        steps.append(f"a sample of {len(table.numbers)} (seed {table.seed})")
    if selection.numbers is not None:
        steps.append(f"those numbered {say_numbers(selection.numbers)}")
    if parts := [say_part(name, part) for term in selection.where for name, part in term.items()]:
        steps.append(f"those where {'; '.join(parts)}")
    if selection.ids is not None:
        redacted = say_count(len(selection.ids), "redacted id")
        steps.append(f"those with {redacted}" if None in selection.ids else f"those with the ids {say(selection.ids)}")
    if selection.sample is not None:
        steps.append(f"a sample of at most {selection.sample} (seed {selection.seed})")
    if not steps:
        return f"all {len(rows)} that the case counts in its table"
    words = f"{len(rows)} of the {table.rows} that the case counts in its table: {', then '.join(steps)}"
    if parts or selection.ids is not None:
        words += " (only the table can show that none is left out)"
    return words


def say_guarantee(model: Model, guarantee: Guarantee) -> str:
    kind, value = guarantee.kind, guarantee.value
    if guarantee.output is None:
        return "the class stays the same"
    what = say_output(model, guarantee.output, guarantee.raw)
    if kind == "decision":
        return f"{what} stays on its side of {say(model.cutoff if value is None else value)}"
    if kind == "interval":
        return f"{what} is {say_range(*value)}"
    if kind == "quantiles":
        low, high = map(say, value)
        return f"{what} stays between the row's quantiles {low} and {high}, by {guarantee.quantile_model}"
    unit = {"within": "", "percent": "%", "radius": "% of the leaf span"}[kind]
    return f"{what} stays within {say(value)}{unit} of the row's own"


def say_of_bound(case: ResolvedCase, question: BoundQuestion, finding: ModelFinding) -> str:
    space = case.spaces["model"]
    if finding.claim:
        return finding.claim.sentence + BLURRED if finding.measured and space.blurred else finding.claim.sentence
    if question.goal:
        claim = say_goal(space.model(0), question.goal)
        return f"there is no certificate of whether, for {say_term(question.term)}, {claim}"
    name = say_output(space.model(0), question.output)
    return f"there is no certificate of the range of {name}, for {say_term(question.term)}"


def say_of_pairs(case: ResolvedCase, question: PairQuestion, finding: ModelFinding) -> str:
    if finding.claim:
        return finding.claim.sentence
    action = say_action(case.spaces[question.about], question.vary, question.rising)
    return f"there is no certificate of the effect of {action}, for {say_term(question.term)}"


def say_of_explain(case: ResolvedCase, question: ExplainQuestion, finding: ExplainFinding) -> str:
    space = case.spaces["model"]
    model = space.model(0)
    if question.gate:
        rules = "; ".join(say_rule(question.gate, each) for each in finding.rules)
        guarantee = say_guarantee(model, question.guarantee)
        words = f"on {say_count(finding.rows, 'row')}, to guarantee that {guarantee}: {rules}"
    else:
        words = f"for {finding.finished} of {say_count(finding.rows, 'row')}, {say_wanted_explanation(model, question)}"
    if question.reasons:
        sides = len(SIGNS_OF_SIDES[question.reasons["sides"]])
        words += say_rounding(space, sides * space.delta(0, question.guarantee.output or 0))
    if finding.narrowed and not question.gate:
        words += f"; for {say_count(finding.narrowed, 'row')} it is minimal only for limits narrowed for rounding"
    words += say_points(space, question.guarantee, finding.points)
    if finding.outside:
        words += f"; for {say_count(finding.outside, 'row')} the prediction lies outside that interval"
    return words


def say_points(space: Space, guarantee: Guarantee, rows: int) -> str:
    allowance = 2 * space.delta(0, guarantee.output or 0)
    if not rows or not allowance:
        return ""
    return f"; for {say_count(rows, 'row')} the interval is one point, which holds{say_rounding(space, allowance)}"


def say_wanted_explanation(model: Model, question: ExplainQuestion) -> str:
    if question.reasons:
        score = say_output(model, question.guarantee.output or 0, raw=True)
        best, features = BEST_OF_SIDES[question.reasons["sides"]], say_count(question.reasons["features"], "feature")
        return f"an explanation gives {score} the {best} that any {features} can give"
    kind = "a minimal explanation"
    if question.minimum:
        kind = f"an explanation of the least weight, with the weights {say_input(question.minimum)},"
    elif question.minimum is not None:
        kind = "an explanation with the fewest features"
    return f"{kind} guarantees that {say_guarantee(model, question.guarantee)}"


def say_rule(gate: Gate, finding: RuleFinding) -> str:
    rule = finding.rule
    who = "the median row needs"
    if rule.percent is not None:
        who = "every row needs" if rule.percent == 100 else f"{say(float(rule.percent))}% of rows need"
    claim = f"{who} at most {say(rule.limit)} {'feature' if rule.limit == 1 else 'features'}"
    if rule.name == "never_needs":
        claim = f"no row needs {' or '.join(map(say, gate.never_needs))}"
    elif rule.name == "max_growth":
        claim += " more than under the previous model"
    doubt = {PROVEN: "", REFUTED: "it is false that ", UNDECIDED: "it is not known whether "}[finding.status]
    return doubt + claim + (f" ({finding.over} over the limit)" if finding.over else "")


def say_of_contrast(case: ResolvedCase, question: ContrastQuestion, finding: ContrastFinding) -> str:
    model = case.spaces["model"].model(0)
    if question.guarantee:
        aim = f"makes it false that {say_guarantee(model, question.guarantee)}"
    elif is_crossing(question.to):
        aim = f"takes {say_output(model, question.to['output'])} across {say(question.to['cutoff'])}"
    else:
        aim = f"makes it true that {say_goal(model, question.to)}"
    words = f"for {finding.smallest} of {say_count(finding.rows, 'row')}, the change"
    words += " of the least distance" if question.metric == "distance" else " of the fewest features"
    if question.weights:
        words += f", with the weights {say_input(question.weights)},"
    words += f" that {aim} is known"
    if finding.impossible:
        words += f"; for {finding.impossible}, no change does it"
    if question.guarantee:
        words += say_points(case.spaces["model"], question.guarantee, finding.points)
    if question.fixed:
        words += f"; {say(question.fixed)} cannot change"
    return words


def say_move(name: str, move: Move | None) -> str:
    if move is None:
        return f"{say(name)} freely"
    return f"{say(name)} by up to {say(move.amount)}{'%' if move.relative else ''}"


def say_of_robust(case: ResolvedCase, question: RobustQuestion, finding: RobustFinding) -> str:
    claim = say_guarantee(case.spaces["model"].model(0), question.guarantee)
    claim += f" when moving {' and '.join(say_move(name, move) for name, move in question.moves.items())}"
    if question.term:
        claim += f", among {say_term(question.term, 'inputs')}"
    rows = say_count(finding.rows.total(), "row")
    words = f"for {finding.rows[PROVEN]} of {rows}, {claim}"
    if finding.rows[REFUTED]:
        words = f"for {finding.rows[REFUTED]} of {rows}, it is false for some input that {claim}"
    if finding.rows[UNDECIDED]:
        words += f"; for {finding.rows[UNDECIDED]}, it is not known"
    return words


FINDINGS: dict[type, Callable[[ResolvedCase, Any, Any], str]] = {
    BoundQuestion: say_of_bound,
    PairQuestion: say_of_pairs,
    ExplainQuestion: say_of_explain,
    ContrastQuestion: say_of_contrast,
    RobustQuestion: say_of_robust,
}


def say_verdict(case: ResolvedCase, verdict: Verdict, policy: WaiverPolicy) -> Iterator[str]:
    check, finding, label = verdict.check, verdict.finding, verdict.word
    if check.redacted:
        label, words = (
            "unverified",
            f"{STATUS_WORDS[verdict.outcome]} is the run's own word, since its rows are redacted",
        )
    else:
        words = FINDINGS[type(check.question)](case, check.question, finding)
    if label == "proven" and isinstance(finding, ModelFinding) and finding.measured:
        label = "measured"
    yield f"{label} {say(check.name)}: {words}{say_waiver(verdict, policy)}"
    if check.rows:
        yield f"  rows: {say_selection(case, check)}"


def say_waiver(verdict: Verdict, policy: WaiverPolicy) -> str:
    waiver = verdict.check.waiver
    if waiver is None or verdict.word == "proven":
        return ""
    if not policy.honoured:
        return "; its waiver is set aside"
    if verdict.word != "waived":
        return f"; {STATUS_WORDS[verdict.outcome]}, and its waiver expired on {waiver.expires}"
    words = f"; {STATUS_WORDS[verdict.outcome]}, and waived until {waiver.expires}"
    if policy.as_of is None and datetime.now(UTC).date() > waiver.expires:
        words += ", which has passed since the run"
    return f"{words}: {say(waiver.reason)}"


def say_conclusion(run: VerifiedRun, policy: WaiverPolicy) -> str:
    verdict = STATUS_WORDS[worst(each.status for each in run.verdicts)]
    checks = say_count(len(run.verdicts), "check")
    if waived := sum(each.word == "waived" for each in run.verdicts):
        verdict += f", with {waived} of {checks} waived"
    if waivers := sum(each.check.waiver is not None for each in run.verdicts):
        if not policy.honoured:
            verdict += f", with {say_count(waivers, 'waiver')} set aside"
        elif policy.as_of:
            verdict += f", as of {policy.as_of}"
    if redacted := sum(each.check.redacted for each in run.verdicts):
        lost = f"{redacted} of {len(run.verdicts)} checks are redacted and cannot be verified"
        return f"the rest of the evidence is valid, but {lost}; the run recorded the verdict: {verdict}"
    certificates = say_count(run.certificates, "certificate")
    return f"the evidence is valid and complete ({certificates}); the audit's verdict is: {verdict}"
