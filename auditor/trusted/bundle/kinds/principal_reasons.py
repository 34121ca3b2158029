"""The `principal_reasons` check: why each row misses a goal and, with `given`, whether it was told so."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from auditor.trusted.bundle.changes import confirm_change, confirm_no_change
from auditor.trusted.bundle.findings import RowsFinding, was_never_answered
from auditor.trusted.bundle.guarantees import RowGoal, confirm_outcome
from auditor.trusted.bundle.letters import confirm_letters
from auditor.trusted.bundle.opened import Bundle
from auditor.trusted.bundle.questions import CheckQuestion, Spaces, not_negative, read_names, read_term
from auditor.trusted.bundle.records import Record
from auditor.trusted.bundle.rows import Row, confirm_counts, rows_of
from auditor.trusted.bundle.sent_reasons import faults_of_sent, forbidden_reasons
from auditor.trusted.claims.principal import Principal, not_computed
from auditor.trusted.goals import read_goal
from auditor.trusted.phrases import say_conditions, say_count, say_goal, say_rounding
from auditor.trusted.reading import (
    PROVEN,
    REFUTED,
    STATUS_WORDS,
    UNDECIDED,
    as_spelled,
    distinct,
    fields,
    need,
    real,
    say,
    typed,
)

MOST_REASONS = 100
FAULTS_IN_WORDS = {
    "never": "a reason is forbidden",
    "no_gain": "one that was sent gains nothing",
    "left_out": "a larger one was left out",
    "order": "they were sent in the wrong order",
}


@dataclass(frozen=True)
class ReasonsQuestion(CheckQuestion):
    to: Any
    count: int
    never: list[str]
    reference: Any
    texts: dict[str, str]
    columns: list[str]  # of the reasons that were sent; none if those are not audited
    tolerance: float
    mostly: Fraction


@dataclass(frozen=True)
class ReasonsFinding(RowsFinding):
    """Its `rows` are those that may miss the goal."""

    reached: int  # the others
    reversible: Counter[bool | None]
    faults: Counter[str]
    allowance: int


def read_principal_reasons(asked: Record, spaces: Spaces) -> ReasonsQuestion:
    space = spaces["model"]
    to = asked.take("to")
    read_goal(space, to)
    count = typed(asked.take("count"), int)
    need(0 < count <= MOST_REASONS, "a question asks for no reasons, or too many")
    never = read_names(space, asked.take("never"))
    space.require_not_computed(never)
    reference = read_term(space, asked.take("reference"))
    need(reference.keys() == set(not_computed(space)), "the reference values are not those of each feature")
    texts = typed(asked.take("texts"), dict)
    for name in read_names(space, list(texts)):
        typed(texts[name], str)
    if asked.take("given") is None:
        return ReasonsQuestion(to, count, never, reference, texts, [], 0, Fraction(1))
    columns, tolerance, mostly = fields(asked["given"], "columns", "tolerance", "mostly")
    share = Fraction(1) if mostly is None else as_spelled(mostly)
    need(distinct(columns, str) and 0 < share <= 1, "`given` has no columns, or `mostly` is no share")
    return ReasonsQuestion(to, count, never, reference, texts, columns, real(not_negative(tolerance)), share)


def groups_by_code(bundle: Bundle) -> list[list[str]]:
    """The variables that are not computed, each alone or with those that share its code, in the domain's order."""
    groups: dict[tuple[str, str], list[str]] = {}
    for name in not_computed(bundle.space):
        key = ("code", bundle.codes[name]) if name in bundle.codes else ("name", name)
        groups.setdefault(key, []).append(name)
    return list(groups.values())


def judge_principal_reasons(bundle: Bundle, question: ReasonsQuestion, check: Record) -> ReasonsFinding:
    statuses: Counter[int] = Counter()
    reversible: Counter[bool | None] = Counter()
    reasons, firsts, faults = Counter[str](), Counter[str](), Counter[str]()
    reached = without_reasons = allowance = 0
    for row, stated in rows_of(bundle, check):
        if was_never_answered(stated):
            stated.confirm(status="undecided", prediction=None, interval=None, certificate=None)
            stated.confirm(reasons=None, reversible=None)
            statuses[UNDECIDED] += 1
            continue
        row.space.point(row.values)
        confirm_outcome(stated, row, RowGoal(question.to), names_class=False)
        if not read_goal(row.space, question.to).broken_by(row.space, row.values):
            stated.confirm(status="proven", reached=True, reasons=[], reversible=None, faults=[], certificate=None)
            confirm_no_change(stated)
            reached += 1
            continue
        found = confirm_reasons(row, question, stated)
        kinds_of_fault = confirm_faults(row, question, stated, found)
        status = REFUTED if kinds_of_fault else PROVEN
        stated.confirm(status=STATUS_WORDS[status], reached=False)

        statuses[status] += 1
        reversible[found.reversible] += 1
        without_reasons += not found.reasons
        reasons.update(found.groups[place][0] for place in found.reasons)
        firsts.update(found.groups[place][0] for place in found.reasons[:1])
        faults.update(kinds_of_fault)
        allowance = max(allowance, found.allowance)

    check.confirm(statuses={STATUS_WORDS[status]: rows for status, rows in statuses.items()}, reached=reached)
    check.confirm(reversible=reversible[True], irreversible=reversible[False], without_reasons=without_reasons)
    confirm_counts(check, reason_counts=reasons, first_counts=firsts, fault_counts=faults)
    confirm_letters(bundle, question.count, check["rows"])
    verdict = verdict_on_reasons(question, statuses, faults)
    return ReasonsFinding(verdict, statuses, reached, reversible, faults, allowance)


def verdict_on_reasons(question: ReasonsQuestion, statuses: Counter[int], faults: Counter[str]) -> int:
    """The share `mostly` of the rows must be proven. No row may have a forbidden reason, as an undecided one might."""
    needed = question.mostly * statuses.total()
    if faults["never"] or statuses[PROVEN] + statuses[UNDECIDED] < needed:
        return REFUTED
    if statuses[PROVEN] < needed or (question.never and statuses[UNDECIDED]):
        return UNDECIDED
    return PROVEN


def confirm_reasons(row: Row, question: ReasonsQuestion, stated: Record) -> Principal:
    """What the row's certificate establishes, once the report is known to give just those reasons."""
    bundle = row.bundle
    asked = {"row": row.values, "goal": question.to, "reference": question.reference, "count": question.count}
    checked = bundle.claim(stated.take("certificate"), ("principal",), groups=groups_by_code(bundle), **asked)
    found: Principal = checked.established
    reasons = []
    for place in found.reasons:
        group = found.groups[place]
        texts = [question.texts[name] for name in group if name in question.texts]
        reason = {
            "features": group,
            "code": bundle.codes.get(group[0]),
            "text": texts[0] if texts else None,
            "gain": row.space.in_score_units(found.gains[place]),
            "values": {name: found.best[place][name] for name in group},
        }
        reasons.append(reason)
    stated.confirm(reasons=reasons, reversible=found.reversible)
    if found.witness is None:
        confirm_no_change(stated)
    else:
        confirm_change(stated, row, question.to, found.witness)
    return found


def confirm_faults(row: Row, question: ReasonsQuestion, stated: Record, found: Principal) -> set[str]:
    """The kinds of fault that the row has. Only the table can show that `given` is what was sent."""
    space, codes = row.space, row.bundle.codes
    sent = typed(stated.take("given"), list) if question.columns else []
    need(len(sent) <= len(question.columns), f"{stated.what} has more reasons in `given` than there are columns")
    read_names(space, list(set(sent)))
    faults = forbidden_reasons(space, codes, found, sent, question.never)
    if question.columns:
        faults += faults_of_sent(space, codes, found, sent, question.count, question.tolerance)
    stated.confirm(faults=faults)
    return {fault["fault"] for fault in faults}


def say_of_principal_reasons(spaces: Spaces, question: ReasonsQuestion, finding: ReasonsFinding) -> str:
    space = spaces["model"]
    rows = finding.rows
    goal = say_goal(space.model(0), question.to)
    words = f"for {rows[PROVEN] + rows[REFUTED]} of {say_count(rows.total(), 'row')} where it may be false that {goal}"
    words += f", up to {say_count(question.count, 'reason')} of largest gain are known"
    words += say_rounding(space, finding.allowance)
    words += f"; together they can make it true for {finding.reversible[True]}"
    words += f", and cannot for {finding.reversible[False]}"
    if finding.reached:
        words += f"; it is true already for {finding.reached} more"
    if question.never:
        words += f"; {say(question.never)} must be no reason"
    if question.columns:
        words += f"; the reasons that the report says were sent have no fault for {rows[PROVEN]}"
        words += f", with a tolerance of {say(question.tolerance)}"
        words += f", and {say(float(100 * question.mostly))}% must have none"
    for fault, in_words in FAULTS_IN_WORDS.items():
        if finding.faults[fault]:
            words += f"; for {finding.faults[fault]}, {in_words}"
    return f"{words}; the case states the reference values {say_conditions(question.reference)}"
