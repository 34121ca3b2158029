"""Z3 finds an input under formulas and rules just where brute force does."""

import itertools
import math
import random
from fractions import Fraction

import numpy as np
import pytest

from auditor import load_model
from auditor.model.space import Space
from auditor.model.variable import Numbers
from auditor.solvers.budget import Budget
from auditor.solvers.formula import inputs
from auditor.solvers.formula.demands import Cheaper, Strays
from auditor.solvers.formula.inputs import find_input
from auditor.solvers.formula.region import Region
from tests.support.ensembles import evaluate

FORMULAS = [
    "a + b - c",
    "a / b",
    "a * b",
    "0.1 * a + 0.2 * b",
    "a / b / c",
    "3 / a",
    "1 - a / 3",
    "min(a, b) - max(b, 1)",
    "abs(a - b) * -0.3",
    "round(a / 2)",
    "round(a / b, 1)",
    "sqrt(a + b)",
    "sqrt(a) * b",
    "-(a * a) + c",
    "a / (b - c)",
    "(a + 0.1) * (b - 0.7) / 3",
]
RULES = [
    "a <= b",
    "a + c != 2",
    "a / (c + 2) > 0.5",
    "a * c >= b",
    "f < c",
    "a == b + c",
    "sqrt(c + 1) < b",
    None,
    None,
]
IMPLICATION = {"if": ["a > 0", "kind is x"], "then": "f <= 1"}
FUNCTIONS = {"min": min, "max": max, "abs": abs, "round": np.round, "sqrt": math.sqrt}
WHOLE = {"min": -1, "max": 3, "integer": True}
UNDEFINED = "undefined"


def worked_out(text, row):
    """Python's own value of an expression or a comparison."""
    code = compile(text, "", "eval")
    if any(row.get(name, 0) is None for name in code.co_names):
        return None
    try:
        return float(eval(code, FUNCTIONS | row))
    except (ZeroDivisionError, ValueError):
        return UNDEFINED


def keeps(rule, row):
    if rule is IMPLICATION:
        applies = row["a"] is not None and row["a"] > 0 and row["kind"] == "x"
        return not applies or (row["f"] is not None and row["f"] <= 1)
    return rule is None or worked_out(rule, row) != 0


def document_of(features, trees):
    return {
        "format": "treeproof-model",
        "version": 1,
        "features": features,
        "outputs": [{"name": "y"}],
        "sum": {"precision": "exact"},
        "trees": [{"nodes": nodes} for nodes in trees],
    }


class World:
    """Every input of a small domain, and a model whose thresholds lie at, or just below, values that occur."""

    def __init__(self, seed):
        rng = random.Random(seed)
        formula = FORMULAS[seed % len(FORMULAS)]
        rule = rng.choice([*RULES, IMPLICATION, IMPLICATION])
        undefined = rng.choice(["missing", 0.5])
        numbers = [-1.0, 0.0, 1.0, 2.0, 3.0]
        self.rows = []
        for a, b, c, kind in itertools.product([*numbers, None], numbers, numbers, "xy"):
            row = {"a": a, "b": b, "c": c, "kind": kind}
            f = worked_out(formula, row)
            row["f"] = {"missing": None, 0.5: 0.5}[undefined] if f == UNDEFINED else f
            row["g"] = worked_out("f - b", row)
            if keeps(rule, row):
                self.rows.append(row)

        def tree(depth):
            if not depth:
                return [rng.randint(-9, 9)]
            name = rng.choice("abcfffgg")
            threshold = rng.choice([row[name] for row in self.rows if row[name] is not None])
            threshold = rng.choice([threshold, math.nextafter(threshold, -math.inf)])
            split = rng.choice([[name, threshold, rng.random() < 0.5]] * 8 + [["kind", ["x"], False]])
            return [split, *tree(depth - 1), *tree(depth - 1)]

        features = [{"name": name, "type": "numeric", "missing": name in "afg"} for name in "abcfg"]
        features.insert(3, {"name": "kind", "type": "categorical", "categories": ["x", "y"], "other": False})
        features[3]["missing"] = False
        if seed % 5 == 0:
            features[4]["missing_range"] = [0, 0]
        self.document = document_of(features, [tree(2) for _ in range(4)])
        settings = dict.fromkeys("abc", WHOLE)
        settings |= {"f": {"formula": formula, "undefined": undefined}, "g": {"formula": "f - b"}}
        self.space = Space(load_model(self.document), settings, rules=[rule] if rule else [])
        self.whole = Region(self.space, self.space.layout.full)
        self.rng = rng

    def steps(self, row):
        return int(evaluate(self.document, row) / self.space.grid.unit)

    def cell(self, name, row):
        return self.space.variables[self.space.index(name)].cell(row[name])


@pytest.mark.parametrize("seed", range(32))
def test_the_largest_score_in_a_region(seed):
    world = World(seed)
    b = world.rng.choice(world.rows)["b"]
    low, high = world.rng.choice([(-9, 9), (b, b), (b, b + 1.5)])
    region = world.whole.narrowed(world.space.index("b"), Numbers(low, high))
    best = max(world.steps(row) for row in world.rows if low <= row["b"] <= high)
    found = [find_input(region, [world.space.score(0)], [limit], Budget()) for limit in (best, best - 1)]
    assert found == ["none", "found"]


@pytest.mark.parametrize("seed", range(16))
def test_the_cheapest_change(seed):
    world = World(seed)
    start = world.rng.choice(world.rows)
    weights = {"a": Fraction(1), "b": Fraction(1, 10), "c": Fraction(3), "kind": Fraction(2), "f": 0, "g": 0}
    by_distance = seed % 3 > 0

    def cost(name, old, new):
        are_numbers = isinstance(old, float) and isinstance(new, float)
        return weights[name] * (Fraction(abs(new - old)) if by_distance and are_numbers else old != new)

    limit = max(map(world.steps, world.rows)) - 1
    least = min(sum(cost(n, start[n], row[n]) for n in row) for row in world.rows if world.steps(row) > limit)
    for most, expected in ((least, "none"), (least + Fraction(1, 100), "found")):
        demand = Cheaper(tuple(start.values()), list(weights.values()), by_distance, most)
        assert find_input(world.whole, [world.space.score(0)], [limit], Budget(), demand) == expected


@pytest.mark.parametrize("seed", range(16))
def test_how_a_follower_moves_in_rising_pairs(seed):
    world = World(seed)
    varied = world.rng.choice("ab")
    v = world.space.index(varied)
    held = [name for name in ("a", "b", "c", "kind") if name != varied]
    rows = [row for row in world.rows if row[varied] is not None and row["b"] > 0]
    pairs = [(x, y) for x in rows for y in rows if x[varied] <= y[varied] and all(x[n] == y[n] for n in held)]
    region = world.whole.narrowed(v, Numbers()).narrowed(world.space.index("b"), Numbers(1, 3))
    region = region.rising([v, *world.space.links.followers([v])])
    for sign in (1, -1):
        strays = any(
            (x["g"] is None) != (y["g"] is None) or sign * (world.cell("g", y) - world.cell("g", x)) < 0
            for x, y in pairs
        )
        demand = Strays(world.space.index("g"), may_rise=sign > 0, may_fall=sign < 0)
        assert find_input(region, [], [], Budget(), demand) == ("found" if strays else "none")


def floating(formula, **ends):
    """All the inputs a, b and c between these ends, with f computed from them."""
    features = [{"name": name, "type": "numeric", "missing": False} for name in "abcf"]
    space = Space(load_model(document_of(features, [[0]])), {"*": ends, "f": {"formula": formula, "undefined": 0.5}})
    return Region(space, space.layout.full)


@pytest.mark.parametrize("formula", [*FORMULAS, "log(a) - b", "log1p(a / b)"])
def test_no_float_is_lost_to_rounding(formula):
    """Each question has one input in the middle of a few floats, and asks for exactly its result."""
    rng = random.Random(formula)
    for scale in (1, rng.choice([1e-310, 1e-160, 1e17, 1e100])):
        row = {name: rng.uniform(-1, 3) * scale for name in "abc"}
        region = floating(formula)
        result = region.space.links.completed((*row.values(), None))[3]
        for v, x in enumerate(row.values()):
            width = rng.choice([0, 2 * math.ulp(x)])
            region = region.narrowed(v, Numbers(x - width, x + width))
        if math.isfinite(result):
            assert find_input(region.narrowed(3, Numbers(result, result)), [], [], Budget()) != "none"


@pytest.mark.parametrize(
    ("formula", "largest"),
    [
        ("a + b", 0.7 + 0.7),
        ("a / b", 0.7 / 0.1),
        ("a * b", 0.7 * 0.7),
        ("a / b / c", 0.7 / 0.1 / 0.1),
        ("sqrt(a - b)", math.sqrt(0.7 - 0.1)),
        ("round(a / b, 2) - c", 7 - 0.1),
    ],
)
def test_the_last_float_is_told_from_the_next(formula, largest):
    region = floating(formula, min=0.1, max=0.7)
    for least, expected in ((largest, "found"), (math.nextafter(largest, math.inf), "none")):
        assert find_input(region.narrowed(3, Numbers(least)), [], [], Budget()) == expected


def test_a_logarithm_is_inverted_but_for_its_last_digits():
    region = floating("log(a + b)", min=1, max=5)
    found = [find_input(region.narrowed(3, Numbers(math.log(10) + d)), [], [], Budget()) for d in (-1e-9, 1e-14)]
    assert found == ["found", "none"]


def test_what_linear_facts_do_not_settle_is_beyond(monkeypatch):
    monkeypatch.setattr(inputs, "MOST_ROUNDS", 10)
    region = floating("a * b - b * a * 1.000001", min=1, max=5)
    assert find_input(region.narrowed(3, Numbers(0.0)), [], [], Budget()) == "beyond"
    assert find_input(region.narrowed(3, Numbers(0)), [], [], Budget(nodes=0)) == "undecided"
