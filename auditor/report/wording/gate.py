"""Words for the `gate` of an `explain` check."""

from __future__ import annotations

from auditor.questions.explained import MOST_CULPRITS, ExplainRow, RuleResult
from auditor.questions.gate import Gate
from auditor.questions.results import Unanswered
from auditor.report import words

_DOUBT = {"proven": "", "refuted": "it is false that ", "undecided": "it is not known whether "}


def rule_sentence(gate: Gate, rule: RuleResult, rows: int) -> str:
    """As in "it is false that every row needs at most 3 features (max_features; 2 of 12 over the limit)"."""
    notes = [rule.rule]
    if rule.over:
        notes.append(f"{len(rule.over):,} of {rows:,} over the limit")
    if rule.open:
        notes.append(f"{len(rule.open):,} not settled")
    return f"{_DOUBT[rule.status]}{_claim(gate, rule)} ({'; '.join(notes)})"


def _claim(gate: Gate, rule: RuleResult) -> str:
    if rule.rule == "never_needs":
        return f"no row needs {' or '.join(gate.never_needs)}"
    if rule.percent is None:
        who = "the median row needs"
    elif rule.percent == 100:
        who = "every row needs"
    else:
        who = f"{rule.percent:g}% of rows need"
    claim = f"{who} at most {rule.limit:g} {'feature' if rule.limit == 1 else 'features'}"
    return f"{claim} more than under the previous model" if rule.rule == "max_growth" else claim


def rule_lines(gate: Gate, rule: RuleResult, rows: int) -> list[str]:
    """The rule's verdict, and then the rows that are to blame."""
    lines = [rule_sentence(gate, rule, rows), *(_culprit(gate, rule, row) for row in rule.culprits)]
    if len(rule.blamed) > MOST_CULPRITS:
        lines.append(f"and {len(rule.blamed) - MOST_CULPRITS:,} more, which report.json lists")
    return lines


def _culprit(gate: Gate, rule: RuleResult, row: ExplainRow) -> str:
    found = row.found
    if isinstance(found, Unanswered) or found.shortest is None:
        return f"{words.named(row)} could not be explained, and counts"
    text = f"needs {_features(*found.shortest.fewest)}"
    proofs = [found.bound_certificate]
    if rule.rule == "never_needs" and found.forbidden:
        text = f"{'needs' if rule.status == 'refuted' else 'may need'} {' or '.join(gate.never_needs)}"
        proofs = [found.forbidden.bound_certificate]
    elif rule.rule == "max_growth" and found.previous:
        text += f", and needed {_features(*found.previous.fewest)} before"
        proofs.append(found.previous.certificate)
    elif rule.rule == "max_growth":
        text += ", and could not be explained before"
    files = [name for name in proofs if name]
    if files and rule.status == "refuted":
        text += f"; proof: {' and '.join(files)}"
    return f"{words.named(row)} {text}"


def _features(fewest: float, most: float) -> str:
    counted = words.count(int(most), "feature")
    return f"{int(fewest)} to {counted}" if fewest < most else counted
