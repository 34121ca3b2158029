"""`bound`: wherever `where` holds, the prediction stays within limits. It also gives the extremes, and a profile."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict
from typing import ClassVar

from auditor.algorithms.bound import bound
from auditor.algorithms.comparison import some_input
from auditor.algorithms.evaluate import Range, evaluate
from auditor.algorithms.guarantee import limits_of
from auditor.algorithms.phrases import rounding
from auditor.algorithms.profile import profile
from auditor.case.case import Case
from auditor.case.checks.base import Bench, Check, Json
from auditor.errors import InputError
from auditor.model import goal as goals
from auditor.report import words
from auditor.solvers.budget import Budget


class Bound(Check):
    """With no limit, it is proven when the extremes and the profile are exact."""

    kind = "bound"
    blank: ClassVar[Json] = {
        "status": "undecided",
        **dict.fromkeys(("witness", "prediction", "witness_row", "real_rows", "range", "profile", "certificate")),
    }

    def read(self, entry: Json, case: Case) -> Json:
        given, space = entry["bound"], case.spaces["model"]
        self.output, raw = space.model.output(given.get("output")), given.get("raw", False)
        self.term, self.goal = space.where(given.get("where")), None
        self.feature = space.names[space.index(given["profile"])] if "profile" in given else None
        if "steps" in given and not self.feature:
            raise InputError("`steps` belongs to `profile`")
        if given.keys() & {"at_least", "at_most", "raw"} or not (self.feature or given.get("extremes")):
            limits = limits_of(given.get("at_least"), given.get("at_most"))
            self.goal = goals.within(space.grid, self.output, limits, raw)
        self.extremes, self.steps = given.get("extremes", True) or not self.goal, given.get("steps", 20)
        self.subject = words.subject(space.model, self.output, raw)
        self.shown = words.subject(space.model, self.output, space.model.link.name == "softmax")
        goal = self.goal and self.goal.to_json()
        return {"term": self.term.to_json(), "goal": goal, "output": self.output, "profile": self.feature}

    def prepare(self, bench: Bench) -> None:
        bench.contexts["model"].both_ways(self.output)

    def run(self, task: int, bench: Bench) -> Json:
        context, budget = bench.contexts["model"], self.budget()
        first, facts = budget.share(0.5 if self.feature else 1), dict(self.blank)
        if self.goal:
            rows = bench.rows.get("model")
            X = rows.X if rows else None
            found = bound(context, self.term, self.goal, first, rows=None if self.hidden else X, extremes=self.extremes)
            count = bound(context, self.term, self.goal, Budget(nodes=0), rows=X).rows if self.hidden else found.rows
            facts |= {key: getattr(found, key) for key in ("status", "witness", "prediction", "reason", "certificate")}
            facts["witness_row"] = int(rows.numbers[found.row]) if rows and found.row is not None else None
            facts |= {"real_rows": count and asdict(count), "range": found.range and _certified(found.range)}
        else:
            facts["range"] = _certified(evaluate(context, self.term, self.output, first))
        steps = []
        if self.feature:
            along = profile(context, self.feature, self.term, self.output, budget, self.steps)
            steps = [a | _certified(b) for a, b in zip(along.to_json()["steps"], along.steps.values())]
            facts["profile"] = {"feature": self.feature, "steps": steps}
        if not self.goal:
            reason = next((part["reason"] for part in (facts["range"], *steps) if not part["exact"]), None)
            if not reason and context.space.blurred:
                reason = "blurred"
            facts |= {"status": "undecided" if reason else "proven", "reason": reason}
        return facts

    def conclude(self, results: Iterable[Json]) -> Json:
        (found,), details = results, []
        if found["witness"]:
            place = "for" if found["witness_row"] is None else f"in row {found['witness_row']}:"
            details += [f"{self.shown} is {words.number(found['prediction'])} {place} {words.values(found['witness'])}"]
        details += words.affected(found["real_rows"])
        details += [f"{self.shown} {words.reach(found['range'])}"] if found["range"] else []
        steps = found["profile"]["steps"] if found["profile"] else []
        details += [f"where {step['literal']}, it {words.reach(step)}" for step in steps]
        return {**found, "literals": self.term.literals, "sentence": self._sentence(found), "details": details}

    def _sentence(self, found: Json) -> str:
        scope, status = words.scope(self.term), found["status"]
        if not self.goal:
            known = words.in_part(found["reason"])
            if status == "proven":
                known = f"exactly{rounding(found['range']['allowance'])}"
            return f"The range of {self.shown} {scope} is known {known}."
        if status == "refuted":
            return f"For {some_input(self.term)}, {self.subject} is {words.beyond(self.goal.interval)}."
        claim = f"{self.subject} is {words.limits(self.goal.interval)} {scope}"
        return words.stated(claim) if status == "proven" else words.unknown(claim, found["reason"])


def _certified(found: Range) -> Json:
    return found.to_json() | {"certificate": found.certificate}
