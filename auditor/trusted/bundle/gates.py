"""A gate limits how many features the rows need, of which only ranges are known.

Each rule is monotone in every row's figure. So it is proven if it holds at the worst end of every range, and refuted if
it fails at the best end.
"""

import math
import statistics
from dataclasses import dataclass
from typing import Any, NamedTuple

from auditor.trusted.bundle.questions import Gate, GateRule
from auditor.trusted.bundle.records import Record, finite_or_null
from auditor.trusted.reading import PROVEN, REFUTED, STATUS_WORDS, UNDECIDED, listed

Ends = tuple[Any, Any]
UNKNOWN: Ends = (0, math.inf)


class Sizes(NamedTuple):
    """The least number of features that an explanation of one row has."""

    fewest: Ends = UNKNOWN
    forbidden: Ends = UNKNOWN  # counting only those in `never_needs`
    previous: Ends = UNKNOWN  # under the previous model

    def limited_by(self, rule: GateRule) -> Ends:
        if rule.name == "never_needs":
            return self.forbidden
        if rule.name == "max_growth":
            return self.fewest[0] - self.previous[1], self.fewest[1] - self.previous[0]
        return self.fewest


@dataclass(frozen=True)
class RuleFinding:
    rule: GateRule
    status: int
    over: int  # how many rows are proven to be over the limit


def judge_gate(gate: Gate, sizes: list[Sizes], numbers: list[int], check: Record) -> list[RuleFinding]:
    findings = []
    for rule, stated in zip(gate.rules, listed(check.parts("gate", "a gate in report.json"), len(gate.rules))):
        ranges = [row.limited_by(rule) for row in sizes]
        at_best = figure_of(rule, [bottom for bottom, _ in ranges])
        at_worst = figure_of(rule, [top for _, top in ranges])
        status = UNDECIDED
        if at_worst <= rule.limit:
            status = PROVEN
        elif at_best > rule.limit:
            status = REFUTED
        over = [n for n, (bottom, _) in zip(numbers, ranges) if bottom > rule.limit]
        unsettled = [n for n, (bottom, top) in zip(numbers, ranges) if bottom <= rule.limit < top]
        stated.confirm(rule=rule.name, limit=rule.limit, percent=None if rule.percent is None else float(rule.percent))
        stated.confirm(status=STATUS_WORDS[status], value=finite_or_null(at_best, at_worst), over=over, open=unsettled)
        stated.pass_over("sentence")
        findings.append(RuleFinding(rule, status, len(over)))
    return findings


def figure_of(rule: GateRule, values: list[Any]) -> Any:
    """What the rule compares with its limit: the median, or the least value that its share of the rows is within."""
    if rule.percent is None:
        return statistics.median(values)
    return sorted(values)[math.ceil(rule.percent * len(values) / 100) - 1]
