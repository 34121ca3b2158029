"""Further facts that rule out a model in which some step does not give its true result.

This is incremental linearisation (Cimatti, Griggio, Irfan, Roveri and Sebastiani, 2018), on floats. Each fact comes
from `Arithmetic`, and holds whichever is asked for. So this file is a heuristic: it decides only how soon a question is
settled, if at all.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import cache

from auditor.solvers.formula import floats
from auditor.solvers.formula.arithmetic import Arithmetic, Real, Step

_GROSS = Fraction(1, 2**40)  # a result that is off by this share is not a matter of rounding
ValueOf = Callable[[Real], Fraction]


def refine(arithmetic: Arithmetic, roots: Iterable[Real], model: Callable[[str], Fraction]) -> None:
    """Add facts about the reals from which the roots are computed. Rounding has its turn if nothing else is wrong."""

    @cache
    def value_of(real: Real) -> Fraction:
        return model(real.term) if real.constant is None else Fraction(real.constant)

    reals = _with_operands(roots)
    for real in reals:
        if real.is_curved:
            _correct(arithmetic, real, value_of, _GROSS)
    if arithmetic.lines:
        return
    for real in reals:
        value = value_of(real)
        if value != floats.rounded(value) or (real.whole and value.denominator != 1):
            arithmetic.cut(real, floats.rounded_down(value))
        if real.op in floats.OPERATIONS:
            _correct(arithmetic, real, value_of, Fraction(0))


def _with_operands(roots: Iterable[Real]) -> list[Real]:
    """The roots and all that they are computed from, but for constants."""
    found: dict[Real, None] = {}
    waiting = list(roots)
    while waiting:
        real = waiting.pop()
        if real.constant is None and real not in found:
            found[real] = None
            waiting += real.operands
    return list(found)


def _correct(arithmetic: Arithmetic, real: Real, value_of: ValueOf, tolerance: Fraction) -> None:
    """If the model's result is off by more than a share of the true one, cut halfway between the two."""
    assert real.op
    operands = [floats.nearest_finite(value_of(operand)) for operand in real.operands]
    if real.op == "/" and operands[1] == 0:
        return
    true = floats.exact(floats.OPERATIONS[real.op](*operands))
    if abs(value_of(real) - true) <= tolerance * abs(true):
        return
    halfway = floats.rounded_down((value_of(real) + true) / 2)
    arithmetic.cut(real, halfway)
    if real.op in ("*", "/") and len(real.unknown_operands) == 2:
        for linear in _with_an_operand_held(arithmetic, real, operands):
            arithmetic.keep_order(Step(real.op, real.operands, real), linear)
            arithmetic.cut(linear.result, halfway)


def _with_an_operand_held(arithmetic: Arithmetic, real: Real, values: list[float]) -> list[Step]:
    """The linear steps that a product or a ratio becomes when one operand keeps its value in the model."""
    a, b = real.operands
    held_a, held_b = map(arithmetic.constant, values)
    if real.op == "/":
        return [arithmetic.step("/", a, held_b)]
    return [arithmetic.step("*", a, held_b), arithmetic.step("*", held_a, b)]
