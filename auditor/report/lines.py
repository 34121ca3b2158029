"""Results as lines of a table. A line has the same columns in a frame and in a notebook's display."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from auditor.questions.explained import ExplainResult
from auditor.questions.kinds.bound import Extremes
from auditor.questions.kinds.contrast import PlanResult
from auditor.questions.kinds.principal_reasons import PrincipalReasons, ReasonsResult
from auditor.questions.results import Change, Ends, Standing
from auditor.report import words
from auditor.report.wording.principal_reasons import PrincipalReasonsWording

Line = dict[str, Any]  # the cells by their columns. None is an empty cell


def of_json(stored: Mapping[str, Any]) -> Line:
    """Any result, from its keys in report.json. It leaves out the files, and the lists of further records."""
    line: Line = {}
    for key, value in stored.items():
        if key.endswith(("certificate", "certificates")) or _holds_records(value):
            continue
        if key == "status":
            line["verdict"] = value
        elif isinstance(value, Mapping):
            line[key] = words.values(value)
        else:
            line[key] = value
    return line


def _holds_records(value: Any) -> bool:
    if isinstance(value, Mapping):
        return any(isinstance(part, Mapping | list | tuple) for part in value.values())
    return isinstance(value, list | tuple) and any(isinstance(item, Mapping) for item in value)


def of_ends(ends: Ends, low_column: str, high_column: str) -> Line:
    """No limit is an infinite one, so that it compares rightly and is not taken for an unknown one."""
    low, high = ends
    return {low_column: -math.inf if low is None else low, high_column: math.inf if high is None else high}


def of_step(literal: str, values: Mapping[str, Any]) -> Line:
    """A stretch of a feature. `from` and `to` are the exact ends of one that has numbers."""
    ends = values.get("range")
    return {"step": literal} | (of_ends(ends, "from", "to") if ends else {})


def of_standing(standing: Standing) -> Line:
    """The `units` are given only where the figures are not predictions."""
    line: Line = {"prediction": standing.prediction}
    if standing.units != "output":
        line["units"] = standing.units
    if standing.decision is not None:
        line["decision"] = standing.decision
    return line


def of_interval(standing: Standing) -> Line:
    return of_ends(standing.interval, "at_least", "at_most")


def of_explanation(found: ExplainResult, with_codes: bool) -> Line:
    line = of_standing(found.standing)
    line["because"] = words.conjunction(found.literals or ())
    line |= of_ends(found.bounds, "lower", "upper") | {"exact": found.exact}
    if not found.tightest:  # which finds its own interval
        line |= of_interval(found.standing)
    line["features"] = list(found.features)
    if with_codes:
        line["codes"] = list(found.codes)
    return line | {"minimal": found.minimal, "widest": found.widest}


def of_change(change: Change) -> Line:
    return {
        "changes": None if change.changes is None else words.values(change.changes),
        "new_prediction": change.witness_prediction,
        "features": list(change.features or ()),
    }


def of_plan(plan: PlanResult, with_ranges: bool) -> Line:
    line = of_change(plan.change)
    if with_ranges:
        line["ranges"] = words.conjunction(plan.ranges.literals) if plan.ranges else None
    least = math.inf if plan.least is None else plan.least
    return line | {"cost": plan.cost, "least": least, "smallest": plan.smallest}


def of_reasons(question: PrincipalReasons, found: ReasonsResult) -> Line:
    """As in the table for letters, a row with a forbidden reason gets none, so that none is sent by mistake."""
    has_codes = any(variable.code for variable in question.space.variables)
    has_texts = any(variable.text for variable in question.space.variables)
    listed = {} if found.is_forbidden else dict(enumerate(found.reasons, 1))
    line: Line = {"reached": found.reached}
    for rank in range(1, question.count + 1):
        reason = listed.get(rank)
        line[f"reason_{rank}"] = reason.name if reason else None
        if has_codes:
            line[f"code_{rank}"] = reason.code if reason else None
        if has_texts:
            line[f"text_{rank}"] = reason.text if reason else None
        line[f"gain_{rank}"] = reason.gain if reason else math.nan
    faults = "; ".join(map(PrincipalReasonsWording(question).fault, found.faults))
    return line | {"reversible": found.reversible, "faults": faults or None}


def of_range(found: Extremes) -> Line:
    line: Line = {"lower": found.lower, "upper": found.upper, "exact": found.exact}
    if found.units != "output":
        line["units"] = found.units
    if found.scores:
        line |= of_ends(found.scores, "lower_score", "upper_score")
    lowest, highest = found.attained
    return line | {"lowest_found": lowest, "highest_found": highest}
