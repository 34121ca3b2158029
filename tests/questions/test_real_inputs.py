"""The checks about all inputs, under formulas, rules and `near`, against brute force. Each run is verified."""

import json
import random
from fractions import Fraction
from itertools import product

import pytest

from tests.support.cases import checked_run, read
from tests.support.ensembles import evaluate, random_document

FEATURES = [
    {"name": "a", "type": "numeric", "missing": False},
    {"name": "b", "type": "numeric", "missing": True},
    {"name": "r", "type": "numeric", "missing": True},
    {"name": "c", "type": "categorical", "missing": False, "categories": ["p", "q", "s"], "other": False},
]
WHOLE = {"integer": True, "min": 0, "max": 5}
FORMULAS = {  # of r, from a, b and u, which is a column that no model uses
    "a / u": lambda a, b, u: a / u,
    "a + u - b": lambda a, b, u: None if b is None else a + u - b,
    "abs(a - 2) * u": lambda a, b, u: abs(a - 2) * u,
}
RULES = [
    ("b <= a + 1", lambda x: x["b"] is None or x["b"] <= x["a"] + 1),
    ({"if": "c is p", "then": "a <= 2"}, lambda x: x["c"] != "p" or x["a"] <= 2),
]
MOVES = [{"*": 1}, {"*": "50%"}, {"*": 0}, {"b": "any"}, {"b": 2, "*": 0}]
WHERES = [(None, lambda x: True), ("a >= 1", lambda x: x["a"] >= 1), ("r <= 2.5", lambda x: (x["r"] or 0) <= 2.5)]


class World:
    """Two random models on a small domain of whole numbers, with a table of real rows."""

    def __init__(self, seed, linked, near):
        rng = random.Random(seed)
        self.model, self.previous = (random_document(2 * seed + i, trees=4, features=FEATURES) for i in (0, 1))
        self.formula = rng.choice(sorted(FORMULAS)) if linked else None
        self.rules = rng.sample(RULES, rng.randint(0, 2)) if linked else []
        self.moves = rng.choice(MOVES) if near else None
        self.where, self.meets = rng.choice(WHERES)
        everything = list(self._combinations())
        self.inputs = [x for x in everything if all(holds(x) for _, holds in self.rules)]
        self.table = [*rng.sample(everything, 4), rng.choice([x for x in self.inputs if self._is_wanted(x)])]

    def _combinations(self):
        for a, b, c in product(range(6), [*range(6), None], "pqs"):
            if self.formula:
                yield from ({"a": a, "b": b, "r": FORMULAS[self.formula](a, b, u), "c": c, "u": u} for u in (1, 2, 3))
            else:
                yield from ({"a": a, "b": b, "r": r, "c": c} for r in [*range(6), None])

    def _is_wanted(self, x):
        return self.meets(x) and not (self.where == "r <= 2.5" and x["r"] is None)

    def first_row(self, x, vary=()):
        """The number of the first row in the domain from which the moves reach x, or None."""
        names = [name for name in x if name not in vary and not (name == "r" and self.formula)]
        for number, row in enumerate(self.table):
            if row in self.inputs and all(self._reaches(name, row[name], x[name]) for name in names):
                return number
        return None

    def _reaches(self, name, start, end):
        move = 0 if name == "c" else self.moves.get(name, self.moves.get("*", 0))
        if move == "any" or start == end:
            return True
        if name == "c" or start is None or end is None:
            return False
        return abs(end - start) <= (Fraction(start) / 2 if move == "50%" else move)

    def covered(self, vary=()):
        return [
            x for x in self.inputs if self._is_wanted(x) and (not self.moves or self.first_row(x, vary) is not None)
        ]

    def pairs(self, vary):
        groups = {}
        for x in self.covered(vary):
            kept = tuple(value for name, value in x.items() if name not in vary and not (name == "r" and self.formula))
            groups.setdefault(kept, []).append((x, evaluate(self.model, x)))
        return [pair for group in groups.values() for pair in product(group, group)]

    def run(self, folder, checks):
        """Each check's entry in the report, by its name."""
        features = {"a": WHOLE, "b": WHOLE, "r": WHOLE}
        if self.formula:
            features["r"] = {"formula": self.formula}
            features["u"] = {"integer": True, "min": 1, "max": 3, "missing": False}
        shared = {key: value for key, value in (("near", self.moves), ("where", self.where)) if value}
        case = {
            "version": 1,
            "model": {"file": "new.json", "previous": "old.json"},
            "data": "rows.csv",
            "features": features,
            "checks": [{"name": name, kind: keys | shared} for name, (kind, keys) in checks.items()],
        }
        if self.rules:
            case["rules"] = [rule for rule, _ in self.rules]
        for name, document in (("new.json", self.model), ("old.json", self.previous), ("case.yaml", case)):
            (folder / name).write_text(json.dumps(document))
        lines = [self.table[0], *(["" if value is None else str(value) for value in x.values()] for x in self.table)]
        (folder / "rows.csv").write_text("".join(",".join(line) + "\n" for line in lines))
        report = checked_run(folder / "case.yaml")
        return {check["name"]: check for check in read(report.folder / "report.json")["checks"]}

    def confirm_witness(self, x, near_row, vary=()):
        assert x in self.covered(vary)
        assert near_row == (self.first_row(x, vary) if self.moves else None)

    def confirm_range(self, found, inputs):
        predictions = [evaluate(self.model, x) for x in inputs]
        assert [found["lower"], found["upper"], found["exact"]] == [min(predictions), max(predictions), True]
        assert [evaluate(self.model, x) for x in found["witnesses"]] == [min(predictions), max(predictions)]
        for x, near_row in zip(found["witnesses"], found.get("near_rows", [None, None])):
            self.confirm_witness(x, near_row)


def lies_in(value, part):
    if value is None:
        return part["missing"]
    if "categories" in part:
        return value in part["categories"]
    low, high = part["range"] or (1, 0)
    return (low is None or low <= value) and (high is None or value <= high)


SETTINGS = {"near": (False, True), "linked": (True, False), "both": (True, True)}
worlds = pytest.mark.parametrize(("seed", "setting"), list(enumerate([*SETTINGS] * 3)))


@worlds
def test_bounds_and_profiles(seed, setting, tmp_path):
    world = World(seed, *SETTINGS[setting])
    inputs = world.covered()
    most = max(evaluate(world.model, x) for x in inputs)
    checks = {"kept": ("bound", {"at_most": most}), "broken": ("bound", {"at_most": most - 1})}
    found = world.run(tmp_path, checks | {name: ("bound", {"profile": name}) for name in "arc"})

    assert (found["kept"]["status"], found["broken"]["status"]) == ("proven", "refuted")
    assert evaluate(world.model, found["broken"]["witness"]) == most
    world.confirm_witness(found["broken"]["witness"], found["broken"].get("near_row"))
    for name in "arc":
        world.confirm_range(found[name]["range"], inputs)
        profile = found[name]["profile"]
        for step in profile["steps"]:
            world.confirm_range(step, [x for x in inputs if lies_in(x[name], step["values"])])
        assert not any(lies_in(x[name], step["values"]) for x in inputs for step in profile.get("empty", []))
        assert all(any(lies_in(x[name], step["values"]) for step in profile["steps"]) for x in inputs)


@worlds
def test_pairs(seed, setting, tmp_path):
    world = World(seed + 100, *SETTINGS[setting])
    cutoff = evaluate(world.model, world.table[-1]) + 0.5
    checks = {
        "one": ("sensitivity", {"vary": "a"}),
        "two": ("sensitivity", {"vary": ["a", "c"]}),
        "side": ("sensitivity", {"vary": "a", "decision": True, "cutoff": cutoff}),
        "rising": ("monotone", {"feature": "a"}),
        "drift": ("drift", {}),
    }
    found = world.run(tmp_path, checks)

    pairs = world.pairs(["a"])
    largest = {
        "one": max(q - p for (_, p), (_, q) in pairs),
        "two": max(q - p for (_, p), (_, q) in world.pairs(["a", "c"])),
        "rising": max(p - q for (x, p), (y, q) in pairs if x["a"] <= y["a"]),
        "drift": max(abs(evaluate(world.model, x) - evaluate(world.previous, x)) for x in world.covered()),
    }
    assert {name: (found[name]["upper"], found[name]["exact"]) for name in largest} == {
        name: (change, True) for name, change in largest.items()
    }
    assert found["rising"]["status"] == ("refuted" if largest["rising"] else "proven")
    assert found["side"]["status"] == ("refuted" if any(p < cutoff < q for (_, p), (_, q) in pairs) else "proven")
    for check in found.values():
        for pair in filter(None, (check["witness"], check["example"])):
            for x in pair["inputs"]:
                world.confirm_witness(x, pair.get("near_row"), check["asked"]["vary"])
