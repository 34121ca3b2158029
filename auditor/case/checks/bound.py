"""`bound`: wherever `where` holds, the prediction stays within limits."""

from __future__ import annotations

from collections.abc import Iterable
from typing import ClassVar

from auditor.case.case import Case
from auditor.case.checks.base import Bench, Check, Json, Result
from auditor.model import goal as goals
from auditor.queries.bound import bound
from auditor.queries.guarantee import limits_of
from auditor.report import words


class Bound(Check):
    kind = "bound"
    blank: ClassVar[Json] = {"status": "undecided", "witness": None, "prediction": None, "certificate": None}

    def read(self, entry: Json, case: Case) -> Json:
        given, space = entry["bound"], case.spaces["model"]
        output, raw = space.model.output(given.get("output")), given.get("raw", False)
        self.term = space.where(given.get("where"))
        self.goal = goals.within(space.grid, output, limits_of(given.get("at_least"), given.get("at_most")), raw)
        self.subject = words.subject(space.model, output, raw)
        self.shown = words.subject(space.model, output, space.model.link.name == "softmax")
        return {"term": self.term.to_json(), "goal": self.goal.to_json()}

    def prepare(self, bench: Bench) -> None:
        bench.contexts["model"].directions(self.goal)

    def run(self, task: int, bench: Bench) -> Result:
        found = bound(bench.contexts["model"], self.term, self.goal, self.budget())
        facts = {key: getattr(found, key) for key in ("status", "witness", "prediction", "reason")}
        return Result(facts, {"certificate": found.certificate})

    def conclude(self, results: Iterable[Json]) -> Json:
        (found,) = results
        claim, details = f"{self.subject} is {words.limits(self.goal.interval)} {words.scope(self.term)}", []
        if found["status"] == "proven":
            sentence = f"{claim[0].upper()}{claim[1:]}."
        elif found["status"] == "refuted":
            sentence = f"It is false that {claim}."
            details = [f"{self.shown} is {words.number(found['prediction'])} for {words.values(found['witness'])}"]
        else:
            sentence = f"It is not known whether {claim}: {words.REASONS[found['reason']]}."
        return {**found, "literals": self.term.literals, "sentence": sentence, "details": details}
