"""On small domains with random formulas and rules, a claim has a proof just if it is true by brute force.

A prover answers each question that the checker asks. It closes a region by any step that the checker takes, and else
divides it at random, down to single inputs. So a step or a question that loses an input lets a false claim through.
"""

import itertools
import operator
import random
from dataclasses import replace
from fractions import Fraction

import pytest

from auditor import checker
from tests.support.arithmetic import UNDEFINED, WITHOUT_LOGS, random_expression, value_of
from tests.support.handwritten import B, X, entry, goal, model, steps

RELATIONS = {"<": operator.lt, "<=": operator.le, ">=": operator.ge, ">": operator.gt, "!=": operator.ne}
FREE = ["p", "q", "b", "u"]  # the variables that are not computed. No model has u
REPLAY = checker.replay
SEEDS = range(14)


def admits(part, value):
    if value is None:
        return part["missing"]
    if "categories" in part:
        return value in part["categories"]
    low, high = part["range"]
    return (low is None or low <= value) and (high is None or value <= high)


def satisfies(x, term):
    return all(admits(part, x[name]) for name, part in term.items())


def keeps(rule, x):
    if "if" in rule:
        return not satisfies(x, rule["if"]) or satisfies(x, rule["then"])
    relation, *sides = rule["rule"]
    values = [value_of(side, x) for side in sides]
    return None in values or UNDEFINED in values or RELATIONS[relation](*values)


class World:
    """A random model on a random domain, in which c is computed, and d from c, with all of its inputs."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        features = [X | {"name": "d"}, X | {"name": "p"}, X | {"name": "c"}, X | {"name": "q"}, B]
        self.model = model(*(self.tree(2) for _ in range(3)), features=features)
        self.variables = {f["name"]: entry(f) for f in [*features, X | {"name": "u"}]}
        for name, ends in {"p": [0, 3], "q": [-1, 1], "u": [1, 2]}.items():
            self.variables[name] |= {"range": ends, "integer": True, "missing": rng.random() < 0.25}
        for name, operands in {"c": ["p", "p", "q", "u"], "d": ["c", "p", "q", 2]}.items():
            self.variables[name] |= {"formula": random_expression(rng, operands, 2, WITHOUT_LOGS)}
            self.variables[name] |= rng.choice([{}, {"undefined": None}, {"undefined": 1}])
        comparison = [rng.choice(list(RELATIONS)), *(random_expression(rng, list("pqcu"), 1, "+-/") for _ in "lr")]
        self.rules = [{"rule": [">=", "u", 0]}, {"rule": comparison}, {"if": self.term(1), "then": self.term(1)}]
        self.rules = self.rules[: rng.randint(1, 3)]
        self.space = checker.read_space([checker.read_model(self.model)], [*self.variables.values(), *self.rules])
        self.inputs = [x for x in self.candidates() if all(keeps(rule, x) for rule in self.rules)]

    def tree(self, depth):
        if depth == 0:
            return [self.rng.randint(-4, 4)]
        name = self.rng.choice("ppqccdb")
        test = [True] if name == "b" else self.rng.choice([0, 0.5, 1, 2])
        return [[name, test, self.rng.random() < 0.5], *self.tree(depth - 1), *self.tree(depth - 1)]

    def values(self, name):
        if name == "b":
            return [False, True]
        low, high = self.variables[name]["range"]
        return [*range(low, high + 1), *[None] * self.variables[name]["missing"]]

    def candidates(self):
        for values in itertools.product(*map(self.values, FREE)):
            x = dict(zip(FREE, values))
            for name in "cd":
                value = value_of(self.variables[name]["formula"], x)
                x[name] = self.variables[name].get("undefined", UNDEFINED) if value == UNDEFINED else value
            if UNDEFINED not in x.values():
                yield x

    def term(self, size):
        term = {}
        for name in self.rng.sample(list(self.variables), size):
            if name == "b":
                term[name] = {"categories": [self.rng.random() < 0.5], "other": False, "missing": False}
            else:
                ends = self.rng.choice([[None, 1], [1, None], [0, 1.5], [0.5, 2]])
                term[name] = {"range": ends, "missing": self.rng.random() < 0.5}
        return term

    def score(self, x):
        def walk(nodes):
            if len(nodes) == 1:
                return nodes[0]
            (name, test, missing), half = nodes[0], len(nodes) // 2
            yes = missing if x[name] is None else x[name] in test if name == "b" else x[name] <= test
            return walk(nodes[1 : half + 1] if yes else nodes[half + 1 :])

        return sum(walk(tree["nodes"]) for tree in self.model["trees"])

    def near(self, free=()):
        """Half of the time, a `near` for the certificate. It comes with the inputs that count."""
        if self.rng.random() < 0.5 or not self.inputs:
            return None, self.inputs
        moves = {"p": {"amount": 50, "relative": True}, "q": {"amount": 1, "relative": False}, "u": None, "b": None}
        moves = dict(self.rng.sample(list(moves.items()), 2)) | dict.fromkeys(free)
        rows = self.rng.choices(self.inputs, k=2)

        def reaches(name, old, new):
            if name not in moves or (moves[name] and None in (old, new)):
                return old == new
            return moves[name] is None or abs(new - old) <= (abs(old) / 2 if name == "p" else 1)

        stated = {"moves": moves, "rows": [[n, [row[name] for name in self.variables]] for n, row in enumerate(rows)]}
        return stated, [x for x in self.inputs if any(all(reaches(n, row[n], x[n]) for n in FREE) for row in rows)]

    def accepts(self, claim, near=None, **evidence):
        nearness = near and checker.read_near(self.space, near)
        try:
            return bool(checker.establish(self.space, claim, checker.Evidence(self.space, evidence, nearness)))
        except checker.Invalid:
            return False


def holds(step, space, question, tables):
    try:
        return bool(REPLAY([step], space, question, tables))
    except checker.Invalid:
        return False


def divisions(space, question):
    """Each step that divides the question's region, with its parts."""
    region = question.region
    originals = [*range(len(space.variables)), *question.pairing.twins]
    link_steps = ["@", *(f"{v}^" for v in question.pairing.twins if v not in region.order)]
    for v, cells in enumerate(region.box):
        if cells.bit_count() > 1:
            cell = checker.lowest_cell(cells)
            yield f"{v}:{cell}", [region.having_cells(v, 1 << cell), region.having_cells(v, cells - (1 << cell))]
        variable = space.variables[originals[v]]
        if variable.name in "pqu" and (left := region.portion(v, variable)).has_numbers:
            link_steps.append(f"{v}<={(left.low + left.high) / 2}")
    for step in link_steps * question.link_steps:
        if (parts := checker.after_link_step(step, space, question, region)) is not None:
            yield step, parts


def proof_of(rng, space, question, tables):
    for step in (".", "!", "x"):
        if holds(step, space, question, tables):
            return [step]
    choices = list(divisions(space, question))
    checker.need(choices, "an input is left")
    step, parts = rng.choice(choices)
    return [step, *(each for part in parts for each in proof_of(rng, space, replace(question, region=part), tables))]


@pytest.fixture
def world(request, monkeypatch):
    """A World, whose certificates need no proofs, since the prover writes each as it is asked for."""
    made = World(request.param)
    prove = checker.Evidence.prove

    def prove_unaided(evidence, *arguments, **keywords):
        evidence.proofs = [None]
        prove(evidence, *arguments, **keywords)

    monkeypatch.setattr(checker.Evidence, "prove", prove_unaided)
    monkeypatch.setattr(checker, "replay", lambda _, *asked: REPLAY(proof_of(made.rng, *asked), *asked))
    return made


each_world = pytest.mark.parametrize("world", SEEDS, indirect=True)


@each_world
def test_bounds_and_emptiness(world):
    for size in (0, 1, 2):
        term = world.term(size)
        near, inputs = world.near()
        scores = [world.score(x) for x in inputs if satisfies(x, term)]
        assert world.accepts({"kind": "empty", "term": term}, near) == (not scores)
        for limit in (max(scores), max(scores) - 1) if scores else ():
            claim = {"kind": "bound", "term": term, "goal": goal(None, limit)}
            assert world.accepts(claim, near) == (limit == max(scores))


@each_world
def test_witnesses(world):
    near, inputs = world.near()
    term = world.term(1)
    claim = {"kind": "counterexample", "term": term, "goal": goal(None, -100)}
    candidates = list(world.candidates())
    for x in world.rng.sample(candidates, min(6, len(candidates))):
        assert world.accepts(claim, near, witnesses=[x]) == (x in inputs and satisfies(x, term))
        assert not world.accepts(claim, near, witnesses=[x | {"d": world.rng.choice([None, 7.25]) if x["d"] else 7.25}])


@each_world
@pytest.mark.parametrize("rising", [False, True])
def test_pairs(world, rising):
    name = world.rng.choice("ppqub")
    term = world.term(world.rng.randint(0, 1))
    near, inputs = world.near(free=[name])
    groups = {}
    for x in inputs:
        if satisfies(x, term) and not (rising and x[name] is None):
            groups.setdefault(tuple(x[other] for other in FREE if other != name), []).append(x)
    pairs = [pair for group in groups.values() for pair in itertools.product(group, repeat=2)]
    moves = [world.score(y) - world.score(x) for x, y in pairs if not rising or x[name] <= y[name]]
    largest = max(moves, default=0)

    def claim(ceiling):
        asked = {"kind": "difference", "term": term, "vary": [name], "rising": rising, "outputs": [0, 0]}
        return asked | {"directions": ["up"], "ceilings": steps(world.model, ceiling), "at_most": None}

    assert world.accepts(claim(largest), near)
    assert not world.accepts(claim(largest - 1), near)
    if largest:
        assert not world.accepts(claim(0), near)
        for followers in ([], [0], [2], [0, 2]):
            assert not world.accepts(claim(0), near, chain=[list(world.variables).index(name), *followers])


@each_world
@pytest.mark.parametrize("metric", ["features", "distance"])
def test_changes(world, metric):
    if not world.inputs:
        return
    row = world.rng.choice(world.inputs)
    fixed = world.rng.choice(FREE)
    term = {name: part for name, part in world.term(world.rng.randint(0, 2)).items() if name != fixed}
    weights = {"p": 2, "q": 0.5}

    def cost(x):
        total = Fraction(0)
        for name in FREE:
            by_distance = metric == "distance" and None not in (x[name], row[name])
            total += Fraction(weights.get(name, 1)) * (
                abs(x[name] - row[name]) if by_distance else x[name] != row[name]
            )
        return total

    limit = world.score(row)
    found = [x for x in world.inputs if x[fixed] == row[fixed] and satisfies(x, term) and world.score(x) > limit]
    claim = {"kind": "contrast", "row": row, "goal": goal(None, limit), "aim": "leave", "fixed": [fixed], "term": term}
    claim |= {"metric": metric, "weights": weights}
    assert world.accepts(claim | {"least": None}) == (not found)
    if found:
        best = min(found, key=cost)
        assert world.accepts(claim | {"least": str(cost(best))}, witnesses=[best])
        assert not world.accepts(claim | {"least": str(cost(best) + Fraction(1, 4))})
