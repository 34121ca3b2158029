"""The reference programs in ../shared/baseline, which a benchmark runs only under `--baseline`.

They share no code with treeproof, so they cross-check its values as well as its speed. They are not published, so the
manual says which of its figures rest on them.
"""

import importlib
import sys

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


class PlainSearch:
    """A plain branch and bound for G, on an XGBoost or LightGBM model.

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
