"""Small models on whole numbers, with moves, and every change that those allow. Nothing here uses the product."""

import itertools
import math
import random

from tests.support.ensembles import evaluate

TOP = 7
JOBS = ["none", "part", "full"]
RULE = "a <= b + 4"


class Applicant:
    """A random model of a, b, c and job, a row, and random moves. If `linked`, the model also has a / (b + 1)."""

    def __init__(self, seed, linked=False):
        self.rng = rng = random.Random(seed)
        self.linked = linked
        self.has_rule = linked and seed % 2 == 0
        self.values = {
            "a": [*range(TOP + 1), None],
            "b": list(range(TOP + 1)),
            "c": list(range(4)),
            "job": [*JOBS, None],
        }
        self.features = {
            "a": {"min": 0, "max": TOP, "integer": True},
            "b": {"min": 0, "max": TOP, "integer": True, "missing": False},
            "c": {"min": 0, "max": 3, "integer": True, "missing": False},
        }
        self._cuts = {"a": [1, 3, 4, 6], "b": [0, 2, 5], "c": [0, 2]}
        if linked:
            self.features["ratio"] = {"formula": "a / (b + 1)"}
            self._cuts["ratio"] = [0.3, 0.5, 0.8, 1, 1.5, 3]
        job = {"name": "job", "type": "categorical", "categories": JOBS, "other": False}
        self.document = {
            "format": "treeproof-model",
            "version": 1,
            "features": [*({"name": name, "type": "numeric"} for name in self._cuts), job],
            "outputs": [{"name": "y"}],
            "trees": [{"nodes": self._tree(2)} for _ in range(6)],
        }
        inputs = [dict(zip(self.values, each)) for each in itertools.product(*self.values.values())]
        self.table = [(x, self.predict(x)) for x in inputs if self.keeps_rule(x)]
        self.row, self.prediction = rng.choice(sorted(self.table, key=lambda each: each[1])[: len(self.table) // 2])
        self.target = self.prediction + rng.choice([0.5, 8.5, 16.5, 30.5])
        self.moves = self._moves() if seed % 5 else None
        self.where, self._meets_where = self._where()
        self.weights = {name: rng.choice([0.5, 1, 3]) for name in self.values}

    def _tree(self, depth):
        rng = self.rng
        if depth == 0:
            return [rng.randrange(-20, 20)]
        name = rng.choice([*self._cuts, "job"])
        test = rng.sample(JOBS, 1) if name == "job" else rng.choice(self._cuts[name])
        return [[name, test, rng.random() < 0.5], *self._tree(depth - 1), *self._tree(depth - 1)]

    def _moves(self):
        rng = self.rng
        moves = {}
        for name in rng.sample(list(self.values), rng.choice([2, 3, 4, 4])):
            low = rng.randrange(self.values[name].index(3) + 1) if name != "job" else 0
            for_numbers = ["any", "up", "down", 2, 4, "50%", [low, low + 2], [low, low + 3.5], [None, low], [low, None]]
            moves[name] = rng.choice(["any", JOBS[1:], JOBS[:1]] if name == "job" else for_numbers)
        return moves

    def _where(self):
        choices = [
            *[(None, lambda x: True)] * 4,
            ("b >= 3", lambda x: x["b"] >= 3),
            ("a <= 2", lambda x: x["a"] is not None and x["a"] <= 2),
            ("job is not none", lambda x: x["job"] in JOBS[1:]),
        ]
        if self.linked:
            choices.append(("ratio <= 0.7", lambda x: x["a"] is not None and x["a"] / (x["b"] + 1) <= 0.7))
        return self.rng.choice(choices)

    def completed(self, x):
        if not self.linked:
            return x
        return x | {"ratio": None if x["a"] is None else x["a"] / (x["b"] + 1)}

    def predict(self, x):
        return evaluate(self.document, self.completed(x))

    def keeps_rule(self, x):
        return not self.has_rule or x["a"] is None or x["a"] <= x["b"] + 4

    def may_take(self, name, new):
        old = self.row[name]
        move = "any" if self.moves is None else self.moves.get(name, 0)
        if new == old or move == "any":
            return True
        if new is None or (name == "job" and move == 0):
            return False
        if name == "job":
            return new in move
        if isinstance(move, list):
            low, high = move
            return (low is None or low <= new) and (high is None or new <= high)
        if old is None:
            return False
        if move in ("up", "down"):
            return (new > old) == (move == "up")
        return abs(new - old) <= (old / 2 if move == "50%" else move)

    def allows(self, x):
        return self._meets_where(x) and all(self.may_take(name, x[name]) for name in self.values)

    def works(self, x):
        return self.allows(x) and self.keeps_rule(x) and self.predict(x) >= self.target

    def changed(self, x):
        return {name for name in self.values if x[name] != self.row[name]}

    def cost(self, x, nearest):
        total = 0
        for name in self.changed(x):
            is_distance = nearest and name != "job" and None not in (x[name], self.row[name])
            total += self.weights[name] * (abs(x[name] - self.row[name]) if is_distance else 1)
        return total

    def least(self, inputs, nearest):
        return min((self.cost(x, nearest) for x in inputs), default=math.inf)

    def working(self):
        return [x for x, y in self.table if y >= self.target and self.allows(x)]

    def question(self, nearest):
        asked = {"to": {"at_least": self.target}, "moves": self.moves, "where": self.where, "weights": self.weights}
        return {key: value for key, value in asked.items() if value} | {"nearest": nearest}
