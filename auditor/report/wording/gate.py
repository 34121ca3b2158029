"""Words for the `gate` of an `explain` check."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from auditor.questions.explained import MOST_CULPRITS, ExplainRow, RuleResult
from auditor.questions.gate import Gate
from auditor.questions.results import Unanswered
from auditor.report import words
from auditor.report.wording.base import Failure, Mark, Urgency

_VERDICTS = {"proven": "holds", "refuted": "fails", "undecided": "is undecided"}


def rule_finding(gate: Gate, rule: RuleResult, rows: int, purpose: str = "") -> str:
    """As in "2 of 12 rows need more than 3 features". The `purpose` follows it, as in "to keep the class the same"."""
    who, is_plural = _who(rule, rows)
    verb = "need" if is_plural else "needs"
    if rule.status == "undecided":
        verb = "may need"
    finding = f"{who} {verb} {_what(gate, rule, is_within=rule.status == 'proven')}"
    if rule.limit == 0 and not rule.over and not rule.open:
        finding = f"no row needs {_what(gate, rule, is_within=False)}"
    if purpose:
        finding += f" {purpose}"
    if rule.rule == "max_growth":
        finding = f"compared with the previous model, {finding}"
    if rule.percent is None or rule.percent == 100:
        return finding
    if rule.status == "proven":
        return f"{finding}; the gate asks for {rule.percent:g}%"
    return f"{finding}; the gate allows {100 - rule.percent:g}%"


def _who(rule: RuleResult, rows: int) -> tuple[str, bool]:
    """The rows that a finding is about, and whether they take a plural verb."""
    if rule.percent is None:
        return "the median row", False
    over_or_open = len(rule.over) + len(rule.open)
    count = {"proven": rows - over_or_open, "refuted": len(rule.over), "undecided": over_or_open}[rule.status]
    who = words.some_rows(count, rows)
    if rule.open and rule.status != "undecided":
        who = f"at least {who}"
    return who, count > 1


def _what(gate: Gate, rule: RuleResult, is_within: bool) -> str:
    """What a row needs if it is within the rule's limit, or else over it. `never_needs` has only the second."""
    if rule.rule == "never_needs":
        return " or ".join(gate.never_needs)
    noun = "extra feature" if rule.rule == "max_growth" else "feature"
    if rule.limit == 0:
        return f"no {noun}s" if is_within else f"{noun}s"
    limit = f"{rule.limit:g} {noun}" if rule.limit == 1 else f"{rule.limit:g} {noun}s"
    return f"at most {limit}" if is_within else f"more than {limit}"


def rule_sentence(gate: Gate, rule: RuleResult, rows: int) -> str:
    """As in "max_features fails: 2 of 12 rows need more than 3 features"."""
    return f"{rule.rule} {_VERDICTS[rule.status]}: {rule_finding(gate, rule, rows)}"


def certified_figure(rule: RuleResult) -> str:
    """The figure that the rule limits, as in "features needed by the worst row: 4"."""
    noun = {"never_needs": "barred features", "max_growth": "extra features"}.get(rule.rule, "features")
    if rule.percent is None:
        figure = f"{noun} needed by the median row"
    elif rule.percent == 100:
        figure = f"{noun} needed by the worst row"
    else:
        figure = f"{noun} that are enough for {rule.percent:g}% of rows"
    low, high = rule.value
    if low is not None and low == high:
        return f"{figure}: {low:g}"
    if low == 0 and rule.rule != "max_growth":  # that goes without saying
        low = None
    return f"{figure}: {words.limits((low, high)) or 'not known'}"


def culprit_lines(gate: Gate, rule: RuleResult) -> list[str]:
    """The first rows that keep the rule from being proven."""
    lines = []
    for row in rule.culprits:
        text, proofs = culprit(gate, rule, row)
        lines.append(f"{text}; proof: {' and '.join(proofs)}" if proofs else text)
    if len(rule.blamed) > MOST_CULPRITS:
        lines.append(f"and {len(rule.blamed) - MOST_CULPRITS:,} more, which report.json lists")
    return lines


def culprit(gate: Gate, rule: RuleResult, row: ExplainRow) -> Failure:
    """What the row needs. It has proofs only if the rule is refuted."""
    found = row.found
    if isinstance(found, Unanswered) or found.shortest is None:
        return Failure(f"{words.named(row)} could not be explained, so it may be over the limit", [])
    text = f"needs {_features(*found.shortest.fewest)}"
    proofs = [found.bound_certificate]
    if rule.rule == "never_needs" and found.forbidden:
        text = f"{'needs' if rule.status == 'refuted' else 'may need'} {' or '.join(gate.never_needs)}"
        proofs = [found.forbidden.bound_certificate]
    elif rule.rule == "max_growth" and found.previous:
        text += f", and needed {_features(*found.previous.fewest)} under the previous model"
        proofs.append(found.previous.certificate)
    elif rule.rule == "max_growth":
        text += ", and could not be explained under the previous model"
    files = [name for name in proofs if name] if rule.status == "refuted" else []
    return Failure(f"{words.named(row)} {text}", files)


def marks_of(rules: Iterable[RuleResult]) -> dict[int, Mark]:
    """By row number, the most urgent mark that any rule gives."""
    marks: dict[int, Mark] = {}
    for rule in rules:
        for number, mark in _marks(rule):
            if number not in marks or mark.urgency < marks[number].urgency:
                marks[number] = mark
    return marks


def _marks(rule: RuleResult) -> Iterator[tuple[int, Mark]]:
    if rule.status == "proven" and rule.rule == "median":
        return  # it is no exception for a row to be above the median
    if rule.status == "proven":
        note = f"let through by {'percentile' if rule.rule == 'percentile' else 'mostly'}"
        over = unsettled = Urgency.LET_THROUGH
    else:
        note = rule.rule
        over = Urgency.FAILS if rule.status == "refuted" else Urgency.OPEN
        unsettled = Urgency.OPEN
    word = "needs a barred feature" if rule.rule == "never_needs" else "over the limit"
    for number in rule.over:
        yield number, Mark(over, word, note)
    for number in rule.open:
        yield number, Mark(unsettled, "not settled", note)


def _features(fewest: float, most: float) -> str:
    counted = words.count(int(most), "feature")
    return f"{int(fewest)} to {counted}" if fewest < most else counted
