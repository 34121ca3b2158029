"""The formula oracle, which is the specification: the paper's encoding, solved by Z3 in linear real arithmetic."""

from auditor.solvers.formula.oracle import Formula

__all__ = ["Formula"]
