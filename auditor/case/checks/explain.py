"""`explain`: each selected row has an explanation that is proven minimal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from typing import ClassVar

from auditor.case.case import Case
from auditor.case.checks.base import Bench, Check, Json, Result
from auditor.case.rows import listed
from auditor.queries import generate
from auditor.queries.explanation import Explanation
from auditor.queries.guarantee import Guarantee
from auditor.report import words

_SHOWN = 3  # rows of each sort in the details


class Explain(Check):
    kind = "explain"
    per_row = True
    blank: ClassVar[Json] = {
        **dict.fromkeys(("prediction", "interval", "bounds", "literals", "features", "certificate")),
        **dict.fromkeys(("minimal", "widest", "exact"), False),
    }

    def read(self, entry: Json, case: Case) -> Json:
        given, space = dict(entry["explain"]), case.spaces["model"]
        self.widen = given.pop("widen", True)
        self.start = space.box(space.where(given.pop("start"))) if "start" in given else None
        self.rank = generate.ranks(space, listed(given.pop("keep", None)), listed(given.pop("drop", None)))
        self.guarantee, model = Guarantee(**given), space.model
        free = self.guarantee.cutoff is None and self.guarantee.output is None
        rivals = self.guarantee.decision and free and len(model.classes) == len(model.outputs)
        output = None if rivals else model.output(self.guarantee.output)
        self.promise = words.promise(self.guarantee, model, output)
        return asdict(self.guarantee) | {"output": output}

    def prepare(self, bench: Bench) -> None:
        context = bench.contexts["model"]
        context.directions(self.guarantee.goal(context, (0,) * len(context.space.variables)))

    def explanation(self, row: int, bench: Bench) -> Explanation:
        context, values = bench.contexts["model"], bench.rows["model"][row]
        goal = self.guarantee.goal(context, context.space.point(values))
        context.directions(goal)
        return generate.explain(
            context, values, goal, self.budget(), widen=self.widen, start=self.start, rank=self.rank
        )

    def run(self, task: int, bench: Bench) -> Result:
        why = self.explanation(task, bench)
        facts = why.to_json() | {"coverage": bench.rows["model"].coverage(why.term)}
        return Result(facts, {"certificate": why.certificate})

    def conclude(self, results: Iterable[Json]) -> Json:
        sizes, features, codes, reasons = Counter[int](), Counter[str](), Counter[str](), Counter[str]()
        examples, faults, total = list[str](), list[str](), 0
        for row in results:
            total += 1
            if row["certificate"]:
                sizes[len(row["features"])] += 1
                features.update(row["features"])
                codes.update(set(row["codes"]))
            if not row["minimal"]:
                reasons[row["reason"]] += 1
            if len(shown := examples if row["minimal"] else faults) < _SHOWN:
                shown.append(words.row(row))
        unproven = reasons.total()
        share = f"{total - unproven:,} of {words.count(total, 'row')}" if unproven else words.each(total, "row")
        sentence = f"For {share}, a minimal explanation guarantees that {self.promise}."
        if sizes:
            sentence += f" Explanations use {words.sizes(sizes)}."
        for why, n in reasons.most_common():
            sentence += f" For {words.count(n, 'row')}, {words.REASONS[why]}."
        return {
            "status": "undecided" if unproven else "proven",
            "sentence": sentence,
            "details": faults or examples,
            "explained": sizes.total(),
            "unproven": dict(reasons),
            "sizes": {str(size): sizes[size] for size in sorted(sizes)},
            "feature_counts": dict(features.most_common()),
            "code_counts": dict(sorted(codes.items())),
        }
