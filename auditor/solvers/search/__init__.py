"""The search oracle: branch and bound over bit masks of leaves, compiled by numba."""

from auditor.solvers.search.oracle import Search

__all__ = ["Search"]
