"""Changes to each row: `contrast` finds the smallest that matters, and `robust` proves that small ones do not."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import ClassVar

from auditor.algorithms.context import Context
from auditor.algorithms.contrast import contrast, contrast_oracle, is_crossing, read_target, target
from auditor.algorithms.cores import Weights
from auditor.algorithms.guarantee import KINDS, outcome, require
from auditor.algorithms.robust import read_moves, robust_row
from auditor.case.case import Case
from auditor.case.checks.base import Bench, Check, Json
from auditor.case.checks.promise import KEYS, SHOWN, Promise, causes, is_point, share
from auditor.case.document import listed
from auditor.errors import InputError
from auditor.model.goal import Goal
from auditor.model.space import Row
from auditor.report import words

_BLANK = dict.fromkeys(
    ("prediction", "interval", "changes", "features", "witness", "witness_prediction", "certificate")
)


def _changed(context: Context, row: Row, goal: Goal, witness: Json | None, prediction: float | None) -> Json:
    """The row's own outcome beside the witness's."""
    own, values = outcome(context, goal, context.space.point(row)), context.space.named(row)
    changes = witness and {name: x for name, x in witness.items() if x != values[name]}
    facts = {"prediction": own.prediction, "interval": own.interval, "units": own.units, "decision": own.label}
    moved = {"changes": changes, "features": None if changes is None else list(changes)}
    return facts | moved | {"witness": witness, "witness_prediction": prediction}


class Contrast(Check):
    kind = "contrast"
    per_row = True
    blank: ClassVar[Json] = {**_BLANK, "cost": None, "least": None, "smallest": False, "impossible": False}

    def read(self, entry: Json, case: Case) -> Json:
        given, space = entry["contrast"], case.spaces["model"]
        self.to, self.nearest = given.get("to"), given.get("nearest", False)
        self.fixed = [space.names[v] for v in sorted({space.index(name) for name in listed(given.get("fixed"))})]
        self.weights = Weights(space, given.get("weights")).named
        if self.to is None and not given.keys() & set(KEYS):
            raise InputError(f"give a target to reach with `to`, or a guarantee to break: {KINDS}")
        if self.to is None:
            self.promise = Promise(given, case)
            asked, self.aim = self.promise.asked, f"breaks the guarantee that {self.promise.words}"
        elif given.keys() & set(KEYS):
            raise InputError("give a guarantee to break or a target in `to`, not both; `output` then goes in `to`")
        else:
            goal, crossing = read_target(space, self.to), is_crossing(self.to)
            asked = {"to": goal.to_json() | ({"class": None} if crossing else {})}
            self.aim = words.target(space.model, goal, crossing)
        metric = "distance" if self.nearest else "features"
        return {"to": None, **asked, "fixed": self.fixed, "metric": metric, "weights": self.weights}

    def _goal(self, context: Context, point: tuple[int, ...]) -> Goal:
        goal = target(context, point, self.to) if self.to else self.promise.guarantee.goal(context, point)
        contrast_oracle(context, goal, bool(self.to))
        return goal

    def prepare(self, bench: Bench) -> None:
        self._goal(bench.contexts["model"], (0,) * len(bench.contexts["model"].space.variables))

    def unanswered(self, reason: str, error: str) -> Json:
        return super().unanswered(reason, error) | {"nearest": self.nearest}

    def run(self, task: int, bench: Bench) -> Json:
        context, row = bench.contexts["model"], bench.rows["model"][task]
        goal = self._goal(context, context.space.point(row))
        try:
            if not self.to:
                require(context, goal, context.space.point(row))
        except InputError as error:
            raise InputError(f"{error}, or make it a target with `to`") from None
        how = {"nearest": self.nearest, "fixed": self.fixed, "weights": self.weights}
        found = contrast(context, row, goal, self.budget(), reach=bool(self.to), **how)
        facts = found.to_json() | _changed(context, row, goal, found.witness, found.prediction)
        facts |= {"decision": None} if self.to else {}
        return facts | {"nearest": self.nearest, "certificate": found.certificate}

    def conclude(self, results: Iterable[Json]) -> Json:
        tally, unproven, features = Counter[str](), Counter[str](), Counter[str]()
        examples, faults = list[str](), list[str]()
        for row in results:
            tally.update(["rows", *(key for key in ("smallest", "impossible") if row[key])])
            tally["points"] += is_point(row)
            features.update(row["features"] or ())
            if row["reason"]:
                unproven[row["reason"]] += 1
            if len(shown := faults if row["reason"] else examples) < SHOWN:
                shown.append(words.contrast(row))
        held = f", with {' and '.join(self.fixed)} held," * bool(self.fixed)
        sentence = f"For {share(unproven, tally['rows'])}, the {'nearest' if self.nearest else 'smallest'} change"
        sentence += f"{held} that {self.aim} is known."
        sentence += f" For {words.count(tally['impossible'], 'row')}, no change does it." * bool(tally["impossible"])
        if not self.to:
            sentence += self.promise.about_points(tally["points"])
        return {
            "status": "undecided" if unproven else "proven",
            "sentence": sentence + causes(unproven),
            "details": faults or examples,
            "smallest": tally["smallest"],
            "impossible": tally["impossible"],
            "unproven": dict(unproven),
            "feature_counts": dict(features.most_common()),
        }


class Robust(Check):
    kind = "robust"
    per_row = True
    blank: ClassVar[Json] = {**_BLANK, "status": "undecided"}

    def read(self, entry: Json, case: Case) -> Json:
        given, space = entry["robust"], case.spaces["model"]
        self.promise, self.term = Promise(given, case), space.where(given.get("where"))
        self.moves = read_moves(space, given["moves"])
        if all(move and not move.amount for move in self.moves.values()):
            raise InputError("every move is 0, so any model would pass")
        self.selection, self.rows = case.select(self.index, self.term)
        moves = {space.names[v]: move and move._asdict() for v, move in self.moves.items()}
        return self.promise.asked | {"moves": moves, "term": self.term.to_json()}

    def prepare(self, bench: Bench) -> None:
        self.promise.prepare(bench)

    def run(self, task: int, bench: Bench) -> Json:
        context, row, goal = self.promise.question(task, bench)
        found = robust_row(context, row, self.moves, self.term, self.promise.guarantee, self.budget)
        facts = {"status": found.status, "reason": found.reason, "certificate": found.certificate}
        return facts | _changed(context, row, goal, found.witness, found.prediction)

    def conclude(self, results: Iterable[Json]) -> Json:
        statuses, unproven, shown = Counter[str](), Counter[str](), dict[str, list[str]]()
        for row in results:
            statuses[row["status"]] += 1
            if row["status"] == "undecided":
                unproven[row["reason"]] += 1
            if row["status"] != "proven" and statuses[row["status"]] <= SHOWN:
                shown.setdefault(row["status"], []).append(words.moved(row))
        claim, total = f"{self.promise.words} when {words.moves(self.asked['moves'])}", statuses.total()
        claim += f", {words.scope(self.term)}" * bool(self.term.parts)
        sentence = f"For {share(unproven, total)}, {claim}."
        if statuses["refuted"]:
            failing = f"{statuses['refuted']:,} of {words.count(total, 'row')}"
            sentence = f"For {failing}, it is false for some input that {claim}."
        return {
            "status": next(status for status in ("refuted", "undecided", "proven") if statuses[status]),
            "sentence": sentence + causes(unproven),
            "details": [*shown.get("refuted", ()), *shown.get("undecided", ())],
            "statuses": dict(sorted(statuses.items())),
        }
