"""The gate of an `explain` check, which limits how many features the rows need.

For each row only a range of that number is known. No rule gets easier to meet when a row needs more. So a rule is
proven if it holds at the top of every range, and refuted if it fails at the bottom of every range.
"""

import math
import statistics
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from auditor.trusted.bundle.questions import Spaces, not_negative, read_names
from auditor.trusted.bundle.records import Record, finite_or_null
from auditor.trusted.reading import (
    PROVEN,
    REFUTED,
    STATUS_WORDS,
    UNDECIDED,
    as_spelled,
    fields,
    listed,
    need,
    say,
    typed,
)

EVERY_ROW = Fraction(100)  # per cent
DOUBTS = {PROVEN: "", REFUTED: "it is false that ", UNDECIDED: "it is not known whether "}


@dataclass(frozen=True)
class GateRule:
    name: str  # max_features, median, percentile, never_needs or max_growth
    limit: float
    percent: Fraction | None  # of the rows, which must be within the limit; None for the median


@dataclass(frozen=True)
class Gate:
    rules: list[GateRule]
    never_needs: list[str]
    growth: bool  # a rule compares with the previous model


def read_gate(stated: Any, spaces: Spaces) -> Gate:
    keys = ("max_features", "mostly", "median", "percentile", "never_needs", "max_growth")
    max_features, mostly, median, percentiles, never_needs, max_growth = fields(stated, *keys)
    share = EVERY_ROW
    if mostly is not None:
        need(max_features is not None or max_growth is not None, "`mostly` applies to no rule")
        share = EVERY_ROW * as_spelled(mostly)
    rules = []
    if max_features is not None:
        rules.append(GateRule("max_features", not_negative(max_features, whole=True), share))
    if median is not None:
        rules.append(GateRule("median", not_negative(median), None))
    for percent, limit in typed(percentiles, list):
        rules.append(GateRule("percentile", not_negative(typed(limit, int)), as_spelled(percent)))
    if read_names(spaces["model"], never_needs):
        for name in spaces["model"].followers(never_needs):
            need(name in never_needs, f"`never_needs` leaves out {say(name)}, which is computed from one that it has")
        rules.append(GateRule("never_needs", 0, EVERY_ROW))
    if max_growth is not None:
        need("previous" in spaces, "`max_growth` has no previous model")
        rules.append(GateRule("max_growth", not_negative(max_growth, whole=True), share))
    need(rules, "a gate has no rule")
    for rule in rules:
        need(rule.percent is None or 0 < rule.percent <= EVERY_ROW, "a gate's share of the rows is out of range")
    return Gate(rules, never_needs, growth=max_growth is not None)


class Ends(NamedTuple):
    """What is proven of a number: it lies from `bottom` to `top`. Each is exact, or infinite."""

    bottom: Any
    top: Any


UNKNOWN = Ends(0, math.inf)


class Sizes(NamedTuple):
    """The least number of features that an explanation of one row has."""

    fewest: Ends = UNKNOWN
    forbidden: Ends = UNKNOWN  # counting only those in `never_needs`
    previous: Ends = UNKNOWN  # under the previous model

    def limited_by(self, rule: GateRule) -> Ends:
        """The number that this rule limits."""
        if rule.name == "never_needs":
            return self.forbidden
        if rule.name == "max_growth":
            return Ends(self.fewest.bottom - self.previous.top, self.fewest.top - self.previous.bottom)
        return self.fewest


@dataclass(frozen=True)
class RuleFinding:
    rule: GateRule
    status: int
    over: int  # how many rows are proven to be over the limit


def judge_gate(gate: Gate, sizes: dict[int, Sizes], check: Record) -> list[RuleFinding]:
    """A finding for each rule. `sizes` has each row of the check, by its number."""
    entries = listed(check.parts("gate", "a gate in report.json"), len(gate.rules))
    return [judge_rule(rule, sizes, stated) for rule, stated in zip(gate.rules, entries)]


def judge_rule(rule: GateRule, sizes: dict[int, Sizes], stated: Record) -> RuleFinding:
    ranges = {number: row.limited_by(rule) for number, row in sizes.items()}
    at_best = figure_of(rule, [ends.bottom for ends in ranges.values()])
    at_worst = figure_of(rule, [ends.top for ends in ranges.values()])
    if at_worst <= rule.limit:
        status = PROVEN
    elif at_best > rule.limit:
        status = REFUTED
    else:
        status = UNDECIDED
    over = [number for number, ends in ranges.items() if ends.bottom > rule.limit]
    unsettled = [number for number, ends in ranges.items() if ends.bottom <= rule.limit < ends.top]
    stated.confirm(rule=rule.name, limit=rule.limit, percent=None if rule.percent is None else float(rule.percent))
    stated.confirm(status=STATUS_WORDS[status], value=finite_or_null(at_best, at_worst), over=over, open=unsettled)
    stated.pass_over("sentence")
    return RuleFinding(rule, status, len(over))


def figure_of(rule: GateRule, values: list[Any]) -> Any:
    """What the rule compares with its limit: the median, or the least value that its share of the rows is within."""
    if rule.percent is None:
        return statistics.median(values)
    rows_within = math.ceil(rule.percent * len(values) / EVERY_ROW)
    return sorted(values)[rows_within - 1]


def say_rule(gate: Gate, finding: RuleFinding) -> str:
    rule = finding.rule
    if rule.name == "never_needs":
        claim = f"no row needs {' or '.join(map(say, gate.never_needs))}"
    else:
        claim = f"{say_who_needs(rule)} at most {say(rule.limit)} {'feature' if rule.limit == 1 else 'features'}"
    if rule.name == "max_growth":
        claim += " more than under the previous model"
    if finding.over:
        claim += f" ({finding.over} over the limit)"
    return DOUBTS[finding.status] + claim


def say_who_needs(rule: GateRule) -> str:
    if rule.percent is None:
        return "the median row needs"
    if rule.percent == EVERY_ROW:
        return "every row needs"
    return f"{say(float(rule.percent))}% of rows need"
