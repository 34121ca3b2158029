"""Random formulas and rules on a few whole numbers, for the code that works below any model's trees."""

import itertools
import operator

from auditor.errors import InputError
from auditor.model.formula import from_json, to_text
from auditor.model.model import Model
from auditor.model.space import Space
from tests.support.arithmetic import UNDEFINED, WITHOUT_LOGS, random_expression, value_of
from tests.support.ratio_case import JOBS, model

SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne}
CUTS = [-2, -1, -0.5, 0, 0.5, 1, 2, 4]
VALUES = [-2.0, -1.0, 0.0, 1.0, 2.0, 3.0, None]
MODEL = Model(model([*"abrs", "Job"], [{"nodes": [[name, cut], 0, 1]} for name in "abrs" for cut in CUTS]))
IMPLICATION = {"if": ["Job is none", "r > 0.5"], "then": "b <= 1"}


class Linked:
    """`r` is computed from a and b, and `s` from all three. There is a comparison, and an implication."""

    def __init__(self, rng):
        self.space = None
        while self.space is None:
            self.formulas = {
                name: (random_expression(rng, [*read * 3, 2.0, -0.5], 2, WITHOUT_LOGS), rng.choice(["missing", 0, 7]))
                for name, read in (("r", "ab"), ("s", "abr"))
            }
            self.sign = rng.choice(list(SIGNS))
            self.sides = [random_expression(rng, [*"abrs", 1.0], 1, WITHOUT_LOGS) for _ in range(2)]
            self.space = self._space()
        rows = (self._completed(*given) for given in itertools.product(VALUES, VALUES, JOBS))
        self.inputs = [tuple(x[name] for name in self.space.names) for x in rows if self._keeps_the_rules(x)]

    def _space(self):
        """None if the rule is one that is refused."""
        features = {name: {"min": -2, "max": 3, "integer": True} for name in "ab"}
        for name, (expression, undefined) in self.formulas.items():
            features[name] = {"formula": to_text(from_json(expression)), "undefined": undefined}
        comparison = f" {self.sign} ".join(to_text(from_json(side)) for side in self.sides)
        try:
            return Space(MODEL, features, rules=[comparison, IMPLICATION])
        except InputError as error:
            assert str(error).startswith("rule ")
            return None

    def _completed(self, a, b, job):
        x = {"a": a, "b": b, "Job": job}
        for name, (expression, undefined) in self.formulas.items():
            x[name] = value_of(expression, x)
            if x[name] == UNDEFINED:
                x[name] = None if undefined == "missing" else float(undefined)
        return x

    def _keeps_the_rules(self, x):
        if x["Job"] == "none" and (x["r"] or 0) > 0.5 and (x["b"] is None or x["b"] > 1):
            return False
        sides = [value_of(side, x) for side in self.sides]
        return None in sides or SIGNS[self.sign](*sides)
