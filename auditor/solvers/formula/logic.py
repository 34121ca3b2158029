"""Statements in SMT-LIB, from which the parts that are plainly true or false drop out."""

from __future__ import annotations

from auditor.solvers.formula.encoding import applied

TRUE = "true"
FALSE = "false"


def truth(holds: bool) -> str:
    return TRUE if holds else FALSE


def negation(statement: str) -> str:
    return {TRUE: FALSE, FALSE: TRUE}.get(statement, f"(not {statement})")


def conjunction(*statements: str) -> str:
    if FALSE in statements:
        return FALSE
    return applied("and", [each for each in dict.fromkeys(statements) if each != TRUE] or [TRUE])


def disjunction(*statements: str) -> str:
    if TRUE in statements:
        return TRUE
    return applied("or", [each for each in dict.fromkeys(statements) if each != FALSE] or [FALSE])


def implication(premise: str, conclusion: str) -> str:
    return disjunction(negation(premise), conclusion)


def equivalence(first: str, second: str) -> str:
    for plain, other in ((first, second), (second, first)):
        if plain in (TRUE, FALSE):
            return other if plain == TRUE else negation(other)
    return f"(= {first} {second})"
