"""Small random models with formulas and rules on whole numbers, and every input that they have.

Each formula and rule comes as its text and as plain Python, so that the inputs owe nothing to the product's parser.
"""

import bisect
import itertools
import math
import random

from auditor import Auditor
from tests.support.ensembles import evaluate
from tests.support.pairs import checked

VALUES = {"a": range(6), "b": range(-1, 4), "c": range(1, 5)}
FORMULAS = [  # the text, the function, and the stated result where it is undefined
    ("a / c", lambda a, b, c: a / c, {}),
    ("a / b", lambda a, b, c: a / b, {"undefined": "missing"}),
    ("c / b", lambda a, b, c: c / b, {"undefined": 0}),
    ("a - b", lambda a, b, c: a - b, {}),
    ("a * b + c", lambda a, b, c: a * b + c, {}),
    ("c / (a - b)", lambda a, b, c: c / (a - b), {"undefined": "missing"}),
    ("abs(a - c) / 2", lambda a, b, c: abs(a - c) / 2, {}),
    ("max(a, b) - min(c, 2)", lambda a, b, c: max(a, b) - min(c, 2), {}),
    ("round(a / c)", lambda a, b, c: round(a / c), {}),
    ("sqrt(b) + a", lambda a, b, c: math.sqrt(b) + a, {"undefined": -1}),
    ("log1p(a) * -c", lambda a, b, c: math.log1p(a) * -c, {}),
    ("a / c / c", lambda a, b, c: a / c / c, {}),
]
RULES = [
    ("a <= c + 2", lambda x: x["a"] is None or x["a"] <= x["c"] + 2),
    ("a != b", lambda x: None in (x["a"], x["b"]) or x["a"] != x["b"]),
    ("b * 2 < c + 3", lambda x: x["b"] is None or x["b"] * 2 < x["c"] + 3),
    ({"if": "job is x", "then": "c >= 2"}, lambda x: x["job"] != "x" or x["c"] >= 2),
    (
        {"if": ["a > 2", "c < 4"], "then": "job is not y"},
        lambda x: not ((x["a"] or 0) > 2 and x["c"] < 4) or x["job"] != "y",
    ),
]
THRESHOLDS = {
    "a": [0, 1, 3],
    "b": [-1, 0.5, 2],
    "c": [1, 2],
    "r": [-1.25, 0.3, 0.5, 1, 2.25],
    "s": [-0.75, 0, 0.7, 1.5, 3],
}
INPUTS = ["a", "b", "c", "job"]


class Tied:
    """`r` is computed from a, b and c, and so is `s`, or else from `r`. The model may have no `c`."""

    def __init__(self, seed, solver="search", **budget):
        self.rng = rng = random.Random(seed)
        self.missing = {"a": rng.random() < 0.4, "b": rng.random() < 0.4, "c": False}
        self.formulas = dict(zip("rs", rng.sample(FORMULAS, 2)))
        self.is_chained = rng.random() < 0.2
        self.rules = rng.sample(RULES, rng.choice([0, 1, 2]))
        self.features = {
            name: {"min": values[0], "max": values[-1], "integer": True, "missing": self.missing[name]}
            for name, values in VALUES.items()
        }
        self.features |= {name: {"formula": text, **stated} for name, (text, _, stated) in self.formulas.items()}
        if self.is_chained:
            self.features["s"] = {"formula": "r * 2 - c"}
        uses_c = rng.random() < 0.7 or "c" not in self.features["r"]["formula"]
        self.used = [name for name in THRESHOLDS if uses_c or name != "c"]
        self.document = self.model()
        self.auditor = Auditor(
            self.document, self.features, rules=[text for text, _ in self.rules], solver=solver, **budget
        )
        self.context = self.auditor._context
        self.space = self.context.space
        domains = [[*map(float, VALUES[name]), *[None] * self.missing[name]] for name in VALUES]
        given = (dict(zip(INPUTS, values)) for values in itertools.product(*domains, "xyz"))
        self.inputs = [self.completed(x) for x in given if all(holds(x) for _, holds in self.rules)]
        self.table = [(x, evaluate(self.document, x)) for x in self.inputs]
        self.row, self.prediction = rng.choice(self.table)

    def model(self):
        rng = self.rng

        def tree(left):
            if left == 0:
                return [rng.randint(-4, 4) * 10]
            name = rng.choice([*self.used, "r", "s", "job"])
            test = [rng.choice("xyz")] if name == "job" else rng.choice(THRESHOLDS[name])
            return [[name, test, rng.random() < 0.5], *tree(left - 1), *tree(rng.choice([0, left - 1]))]

        job = {"name": "job", "type": "categorical", "categories": list("xyz"), "other": False, "missing": False}
        return {
            "format": "treeproof-model",
            "version": 1,
            "features": [*({"name": name, "type": "numeric"} for name in self.used), job],
            "outputs": [{"name": "y", "base": 0}],
            "sum": {"precision": "exact"},
            "trees": [{"output": 0, "nodes": tree(3)} for _ in range(rng.randint(3, 7))],
        }

    def completed(self, given):
        x = {name: given[name] for name in INPUTS}
        for name, (text, function, stated) in self.formulas.items():
            words = "".join(letter if letter.isalpha() else " " for letter in text).split()
            try:
                x[name] = (
                    None if any(x[v] is None for v in VALUES if v in words) else float(function(x["a"], x["b"], x["c"]))
                )
            except (ZeroDivisionError, ValueError):
                x[name] = None if stated["undefined"] == "missing" else float(stated["undefined"])
        if self.is_chained:
            x["s"] = None if x["r"] is None else x["r"] * 2 - x["c"]
        return x

    def within(self, term):
        """The inputs that satisfy a term, with their predictions."""
        return [(x, y) for x, y in self.table if all(term.admits(name, value) for name, value in x.items())]

    def cell(self, name, value):
        """Which of the model's own thresholds the value passes."""
        if value is None or name == "job":
            return value
        splits = [node for tree in self.document["trees"] for node in tree["nodes"] if isinstance(node, list)]
        return bisect.bisect_left(sorted({test for feature, test, _ in splits if feature == name}), value)

    def exists(self, witness):
        return witness in self.inputs


def confirmed(certificate, folder):
    """The checker's status for a certificate."""
    return checked(certificate, folder).status
