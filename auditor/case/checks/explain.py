"""`explain`: each selected row has an explanation that is proven minimal; or the rows pass a `gate`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import ClassVar

from auditor.algorithms import generate
from auditor.algorithms.alternatives import alternatives
from auditor.algorithms.cores import Weights, shrinker
from auditor.algorithms.explanation import Explanation
from auditor.algorithms.gate import UNKNOWN, Question
from auditor.algorithms.guarantee import KINDS, outcome
from auditor.algorithms.minimum import minimum
from auditor.algorithms.phrases import rounding
from auditor.algorithms.tightest import reasons, whole
from auditor.case.case import Case
from auditor.case.checks import gated
from auditor.case.checks.base import Bench, Check, Json
from auditor.case.checks.promise import KEYS, SHOWN, Promise, causes, is_point, share
from auditor.case.document import listed
from auditor.errors import InputError
from auditor.report import words
from auditor.solvers.budget import Budget

_NEEDS = {"weights": "minimum", "sides": "reasons"}
_CLASHES = {
    "reasons": [*(key for key in KEYS if key != "output"), "quantiles", "minimum", "alternatives", "gate"],
    "weights": ["gate"],
    **dict.fromkeys(("start", "keep", "drop"), ("minimum", "reasons", "gate")),
}


class Explain(Check):
    kind = "explain"
    per_row = True
    blank: ClassVar[Json] = {
        **dict.fromkeys(("prediction", "interval", "bounds", "literals", "features", "certificate")),
        **dict.fromkeys(("minimal", "widest", "exact"), False),
    }

    def read(self, entry: Json, case: Case) -> Json:
        given, space = entry["explain"], case.spaces["model"]
        _require_fit({key for key, value in given.items() if value is not False} | entry.keys() & {"gate"})
        if not given.keys() & {*KEYS, "quantiles", "reasons"}:
            raise InputError(f"give exactly one guarantee: {KINDS}; or quantiles, or reasons")
        self.widen = given.get("widen", True)
        self.start = space.box(space.where(given["start"])) if "start" in given else None
        self.rank = generate.ranks(space, listed(given.get("keep")), listed(given.get("drop")))
        self.weights = Weights(space, given.get("weights")).named if given.get("minimum") else None
        self.reasons, self.alternatives = (
            whole(key, given[key], 1) if key in given else 0 for key in ("reasons", "alternatives")
        )
        self.sides = given.get("sides", "both")
        # `reasons` finds its own interval, so of its promise only the output is used
        self.promise = Promise(given | {"within": 0, "raw": True} if self.reasons else given, case)
        self.gate, self.tighten = None, False
        if "gate" in entry:
            with case.document.at("checks", self.index, "gate"):
                self.gate = gated.read(entry["gate"], case)
                if self.gate.max_growth is not None:
                    self.promise.compare(case)
        self.reads = self.promise.reads
        how = {"minimum": self.weights, "gate": self.gate and gated.to_json(self.gate), "widen": self.widen}
        how |= {"reasons": None, "alternatives": self.alternatives or None}
        if self.reasons:
            how |= {"within": None, "reasons": {"features": self.reasons, "sides": self.sides}}
        return self.promise.asked | how

    def prepare(self, bench: Bench) -> None:
        for about in ("model", "previous")[: 1 + ("previous_output" in self.asked)]:
            self.promise.prepare(bench, about)
        if self.gate or self.reasons or self.alternatives or self.weights is not None:
            shrinker(bench.contexts["model"], bench.contexts["model"].both_ways(self.promise.output or 0))

    def unanswered(self, reason: str, error: str) -> Json:
        sized = {"fewest": [0, None], "minimum": False} if self.gate or self.weights is not None else {}
        return super().unanswered(reason, error) | sized

    def run(self, task: int, bench: Bench) -> Json:
        question = context, values, goal = self.promise.question(task, bench)
        if self.promise.quantiles:
            prediction, (low, high), *_ = outcome(context, goal, context.space.point(values))
            if not (low or 0) <= prediction <= (high or 0):
                error = words.outside(prediction, (low, high))
                return self.unanswered("outside", error) | {"prediction": prediction, "interval": [low, high]}
        budget = self.budget()
        why, more = self._explain(question, task, bench, budget.share(0.5 if self.alternatives else 1))
        if self.alternatives:
            found = alternatives(context, values, goal, budget, self.alternatives, widen=self.widen)
            each = [other.to_json() | {"certificate": other.certificate} for other in found]
            more["alternatives"] = found.to_json() | {"explanations": each, "certificate": found.certificate}
        coverage = bench.rows["model"].coverage(why.term)
        return why.to_json() | {"coverage": coverage, "certificate": why.certificate} | more

    def _explain(self, question: Question, task: int, bench: Bench, budget: Budget) -> tuple[Explanation, Json]:
        context, values, goal = question
        if self.gate:
            previous = None
            if self.gate.max_growth is not None:
                previous = gated.attempt(lambda: self.promise.question(task, bench, "previous"))
            close = self.tighten or self.weights is not None
            return gated.settle(self.gate, question, previous, budget, self.widen, close)
        if self.reasons:
            best = reasons(context, values, goal.output, self.reasons, budget, self.sides, widen=self.widen)
            return best, {"bound_certificate": best.bound_certificate}
        if self.weights is not None:
            least = minimum(context, values, goal, budget, self.weights, widen=self.widen)
            return least, {"bound_certificate": least.bound_certificate if least.fewest[0] else None}
        return generate.explain(*question, budget, widen=self.widen, start=self.start, rank=self.rank), {}

    def again(self, results: Iterable[Json]) -> bool:
        """With half the rows on each side of a `median`, the exact sizes of the middle two decide."""
        if not self.gate or self.gate.median is None or self.tighten or self.weights is not None:
            return False
        rows = [gated.sizes(row) for row in results]
        findings = self.gate.findings(rows)
        tied = len(rows) % 2 == 0 and any(
            f.rule == "median" and f.status == "undecided" and all(rows[i].fewest == UNKNOWN for i in f.open)
            for f in findings
        )
        self.tighten = tied and all(f.status != "refuted" for f in findings)
        return self.tighten

    def conclude(self, results: Iterable[Json]) -> Json:
        sizes, features, codes, unproven = Counter[int](), Counter[str](), Counter[str](), Counter[str]()
        examples, faults, outside, total, judge = list[str](), list[str](), list[int](), 0, gated.Judge(self)
        wanted = "tightest" if self.reasons else "minimal" if self.weights is None else "minimum"
        points = narrowed = 0
        for row in results:
            total += 1
            points += is_point(row)
            narrowed += row.get("narrowed", False)
            if row["features"] is not None:
                sizes[len(row["features"])] += 1
                features.update(row["features"])
                codes.update(set(row["codes"]))
            if not (done := row["minimal"] and row[wanted]):
                unproven[row["reason"] or "rounding"] += 1
            outside += [row["row"]] * (row["reason"] == "outside")
            if len(shown := examples if done else faults) < SHOWN:
                shown.append(words.row(row))
            if self.gate:
                judge.add(row)
        sentence = f"For {share(unproven, total)}, {self._claim()}."
        sentence += f" Explanations use {words.sizes(sizes)}." if sizes else ""
        caveats = causes(unproven) + self.promise.about_points(points)
        if narrowed and not self.gate:  # a gate rests on witnesses that clear the rounding
            caveats += f" For {words.count(narrowed, 'row')}, a condition may be needed only to allow for rounding."
        found: Json = {
            "status": "undecided" if unproven else "proven",
            "sentence": sentence + caveats,
            "details": faults or examples,
            "explained": sizes.total(),
            "unproven": dict(unproven),
            "sizes": {str(size): sizes[size] for size in sorted(sizes)},
            "feature_counts": dict(features.most_common()),
            "code_counts": dict(sorted(codes.items())),
            "outside": outside,
            "gate": None,
        }
        if self.gate:
            status, rules, details = judge.verdict(self.gate)
            verb = {"proven": "passes", "refuted": "fails", "undecided": "is undecided"}[status]
            sentence = (
                f"Over {words.count(total, 'row')}, the gate {verb}, for explanations of why {self.promise.words}."
            )
            found |= {"status": status, "sentence": sentence + caveats, "gate": rules}
            found["details"] = details + (faults or examples * (status == "proven"))
        return found

    def _claim(self) -> str:
        if self.reasons:
            best = {"both": "the narrowest range", "lower": "the highest floor", "upper": "the lowest ceiling"}
            rivals = f"any {words.count(self.reasons, 'feature')} can give"
            allowance = self.promise.allowance * (2 if self.sides == "both" else 1)
            return f"the explanation gives {best[self.sides]} that {rivals}{rounding(allowance)}"
        kind = "a minimal explanation" if self.weights is None else "an explanation with the fewest features"
        return f"{'an explanation of the least weight' if self.weights else kind} guarantees that {self.promise.words}"


def _require_fit(given: set[str]) -> None:
    for key in sorted(given):
        if key in _NEEDS and _NEEDS[key] not in given:
            raise InputError(f"`{key}` belongs to `{_NEEDS[key]}`")
        if other := next((other for other in _CLASHES.get(key, ()) if other in given), None):
            raise InputError(f"`{key}` and `{other}` do not go together; leave one out, or make two checks")
