"""`sensitivity`, `monotone` and `drift`: checks on all pairs of inputs. The case's rows are tried first."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, ClassVar

from auditor.algorithms import compare
from auditor.algorithms.comparison import Comparison, some_input
from auditor.algorithms.context import Context
from auditor.algorithms.difference import score_limit
from auditor.algorithms.phrases import near_the_edge, rounding
from auditor.algorithms.sample import Encoded
from auditor.case.case import Case
from auditor.case.checks.base import Bench, Check, Json
from auditor.case.document import listed
from auditor.errors import InputError
from auditor.model.numbers import written
from auditor.model.pair import Pair
from auditor.model.space import Space
from auditor.report import words
from auditor.solvers.budget import Budget


class _Pairs(Check):
    blank: ClassVar[Json] = {
        "status": "undecided",
        "exact": False,
        **dict.fromkeys(("lower", "upper", "limit", "units", "allowance")),
        **dict.fromkeys(("witness", "example", "real_rows", "certificate")),
    }

    @abstractmethod
    def varied(self, given: Json, space: Space) -> tuple[list[str], str]:
        """Take the kind's own keys out of `given`. Returns the features that vary, and the subject of the sentence."""

    @abstractmethod
    def ask(self, context: Context, budget: Budget, rows: Encoded | None) -> Comparison: ...

    def read(self, entry: Json, case: Case) -> Json:
        if self.about not in case.spaces:
            raise InputError("`drift` compares with a previous model; give `model.previous`")
        given, space = dict(entry[self.kind]), case.spaces[self.about]
        self.term, self.link = space.where(given.pop("where", None)), space.model.link
        self.vary, self.action = self.varied(given, space)
        self.options: dict[str, Any] = given
        for name in self.vary:
            compare.require_two_values(space, self.term, space.index(name), missing=self.kind != "monotone")
        key, raw = "tolerance" if self.kind == "monotone" else "at_most", given.get("raw", False)
        asked = {"term": self.term.to_json(), "vary": self.vary, "direction": given.get("direction")}
        if compare.decides(given.get("decision", False), given.get(key), given.get("cutoff"), raw):
            rule = compare.decision_rule(
                Pair(space, list(map(space.index, self.vary))), given.get("output"), given.get("cutoff")
            )
            self.subject = "the class"
            if rule.outputs and "cutoff" in given:
                self.subject = (
                    f"whether {words.subject(space.model, rule.outputs[0])} is above {written(given['cutoff'])}"
                )
            return asked | {"decision": True, "outputs": rule.outputs, "cutoffs": rule.cutoffs, "at_most": None}
        outputs, limit = (
            compare.paired_outputs(space, given.get("output")),
            score_limit(self.link, key, given.get(key), raw),
        )
        self.subject = words.subject(space.model, outputs[0], raw=limit != 0 or self.link.name == "softmax")
        return asked | {"decision": False, "outputs": outputs, "cutoffs": None, "at_most": limit}

    def prepare(self, bench: Bench) -> None:
        bench.contexts["model"].both_ways(0)

    def run(self, task: int, bench: Bench) -> Json:
        context, rows = bench.contexts[self.about], bench.rows.get(self.about)
        found = self.ask(context, self.budget(), rows.X if rows and not self.hidden else None)
        count = self.ask(context, Budget(nodes=0), rows.X).rows if rows and self.hidden else found.rows
        facts = {key: value for key, value in found.to_json().items() if key not in ("rows", "sentence")}
        for pair in (facts["witness"], facts["example"]):
            if rows and pair and pair["row"] is not None:
                pair["row"] = int(rows.numbers[pair["row"]])
        empty = not self.asked["decision"] and found.upper is None and not found.witness
        return facts | {"real_rows": count and asdict(count), "certificate": None if empty else found.certificate}

    def conclude(self, results: Iterable[Json]) -> Json:
        (found,), limit = results, self.asked["at_most"]
        verb = compare.DIRECTIONS[self.asked["direction"]][1] if self.asked["direction"] else "changes"
        details = []
        if found["lower"] is not None and (found["upper"] != 0 or limit != 0):
            noun = {"changes": "change", "lowers": "drop", "raises": "rise"}[verb]
            details.append(words.largest(noun, found, self.link))
        details += words.affected(found["real_rows"], "are affected" if limit is None else "break it")
        pairs = [pair for pair in (found["example"], found["witness"]) if pair]
        details += list(dict.fromkeys(map(words.pair, pairs)))
        return {**found, "literals": self.term.literals, "sentence": self._sentence(found, verb), "details": details}

    def _sentence(self, found: Json, verb: str) -> str:
        limit, status = self.asked["at_most"], found["status"]
        effect = self.subject + (f" by more than {written(limit)}" if limit else "")
        where = f" where {self.term}" if self.term.parts else ""
        if status == "refuted":
            return f"For {some_input(self.term)}, {self.action} {verb} {effect}."
        if limit is None and not self.asked["decision"]:
            known = f"exactly{self._caveat(found)}" if status == "proven" else words.in_part(found["reason"])
            return f"The largest effect of {self.action} on {effect}{where} is known {known}."
        if status == "proven":
            return words.stated(f"{self.action} never {verb} {effect}{where}{self._caveat(found)}")
        return words.unknown(f"{self.action} can {verb[:-1]} {effect}{where}", found["reason"])

    def _caveat(self, found: Json) -> str:
        """A proof is about the exact sums. It needs no caveat if it leaves room for the library's rounding."""
        if self.asked["decision"]:
            return near_the_edge(found["allowance"], by_cutoff=bool(self.asked["cutoffs"]))
        if found["limit"] is not None and found["upper"] + found["allowance"] < found["limit"]:
            return ""
        return rounding(found["allowance"])


class Sensitivity(_Pairs):
    kind = "sensitivity"

    def varied(self, given: Json, space: Space) -> tuple[list[str], str]:
        names = [space.names[v] for v in compare.to_vary(space, listed(given.pop("vary")))]
        return names, f"changing only {' and '.join(names)}"

    def ask(self, context: Context, budget: Budget, rows: Encoded | None) -> Comparison:
        return compare.sensitivity(context, self.vary, self.term, budget, rows=rows, **self.options)


class Monotone(_Pairs):
    kind = "monotone"

    def varied(self, given: Json, space: Space) -> tuple[list[str], str]:
        given |= {"direction": given.get("direction", "increasing").lower(), "tolerance": given.get("tolerance", 0)}
        name = space.names[compare.to_raise(space, given.pop("feature"), given["direction"])]
        return [name], f"raising {name}"

    def ask(self, context: Context, budget: Budget, rows: Encoded | None) -> Comparison:
        return compare.monotone(context, self.vary[0], self.term, budget, rows=rows, **self.options)


class Drift(_Pairs):
    kind = "drift"
    about = "pair"

    def varied(self, given: Json, space: Space) -> tuple[list[str], str]:
        return [], compare.replacing(space)

    def ask(self, context: Context, budget: Budget, rows: Encoded | None) -> Comparison:
        return compare.drift(context, self.term, budget, rows=rows, **self.options)
