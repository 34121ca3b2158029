"""The oracles. Each answers one question: can any input in this box take the score past this limit?"""

from collections.abc import Sequence

from auditor.errors import unknown
from auditor.model.score import Score
from auditor.solvers.oracle import Oracle

SOLVERS = ("search", "z3")


def make_oracle(solver: str, scores: Sequence[Score]) -> Oracle:
    """Imports only the solver asked for: numba and Z3 are both slow to load."""
    if solver == "search":
        from auditor.solvers.search import Search

        return Search(scores)
    if solver == "z3":
        from auditor.solvers.formula import Formula

        return Formula(scores)
    raise unknown("solver", solver, SOLVERS)
