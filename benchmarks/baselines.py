"""The reference programs in ../shared/baseline, which a benchmark runs only under `--baseline`.

They share no code with treeproof, so they cross-check its values as well as its speed. They are not published, so the
manual has no figure that rests on them.
"""

import importlib
import sys
from typing import NamedTuple

import numpy as np
from protocol import MODELS, SHARED

FOLDER = SHARED / "baseline"
HELP = "also time the reference program in ../shared/baseline"


def load(module):
    import numba

    if not (FOLDER / f"{module}.py").is_file():
        sys.exit(f"--baseline needs ../shared/baseline/{module}.py")
    sys.path.append(str(FOLDER))
    usual_cache = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(MODELS / "numba")  # the folder may be read-only
    try:
        return importlib.import_module(module)
    finally:
        numba.config.CACHE_DIR = usual_cache


class PlainAnswer(NamedTuple):
    first: np.ndarray  # per column, the first cell of the explanation's box
    last: np.ndarray
    extremes: list[float]  # the least and the greatest sum of leaves on that box
    extremes_exact: bool
    minimal: bool


class PlainSearch:
    """A plain branch and bound for G and E, on an XGBoost or LightGBM model.

    It writes no certificates, knows no missing values, and gives up on a question after 300,000 nodes.
    """

    def __init__(self, subject):
        self.model = load("prototype").Model(str(subject.path), subject.owner)
        self.model.value(self.model.cells(subject.rows[0]))  # compile

    def interval(self, row, radius):
        centre = self.model.value(self.model.cells(row))
        width = radius / 100 * self.model.span
        return centre - width, centre + width

    def explain(self, row, interval):
        """G: per column, the first and the last cell of a box on which the score stays in the interval."""
        return self.model.explain(row, *interval)

    def explain_and_evaluate(self, row, radius):
        row = row.astype(np.float32)
        first, last = self.explain(row, self.interval(row, radius))
        values, nodes = zip(*(self.model.extreme(first, last, sign) for sign in (-1, 1)))
        return PlainAnswer(first, last, list(values), min(nodes) > 0, not self.model.undecided)

    def box(self, space, answer):
        """The answer's box over our variables. The plain search holds each column of a one-hot group on its own."""
        place = {feature.name: i for i, feature in enumerate(space.features)}
        box = []
        for variable in space.variables:
            if variable.one_hot:
                tested = {place[name]: label for name, label in variable.one_hot.items() if self.model.top[place[name]]}
                cells = [
                    cell
                    for cell, label in enumerate(variable.labels)
                    if all(answer.first[i] <= int(label == own) <= answer.last[i] for i, own in tested.items())
                ]
            else:
                i = place[variable.name]
                cells = range(answer.first[i], answer.last[i] + 1)
            box.append(sum(1 << cell for cell in cells))
        return tuple(box)

    def cross_check(self, auditor, answer):
        """Stop unless our E on the answer's box gives the answer's extremes."""
        if not answer.extremes_exact:
            return
        space = auditor._context.space
        found = auditor.evaluate(space.term(self.box(space, answer)))
        ours = [space.grid.real(sign * peak.value) for sign, peak in zip((-1, 1), found._peaks)]
        theirs = [auditor.model.base[0] + value for value in answer.extremes]
        if found.exact and not np.allclose(ours, theirs, rtol=0, atol=1e-5 * self.model.span):
            sys.exit(f"the baseline finds {theirs}, and the search {ours}")
