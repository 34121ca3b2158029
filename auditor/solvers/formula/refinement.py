"""Further facts that rule out a model in which some step does not give its true result.

This is incremental linearisation (Cimatti, Griggio, Irfan, Roveri and Sebastiani, 2018), on floats. Each fact comes
from `Arithmetic`, and holds whichever is asked for. So this file is a heuristic: it decides only how soon a question is
settled, if at all.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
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
    """If the model's result is off by more than a share of the true one, cut halfway between the two.

    A step that is not linear is also compared with linear ones.
    """
    assert real.op
    operands = [floats.nearest_finite(value_of(operand)) for operand in real.operands]
    if real.op == "/" and operands[1] == 0:
        return
    true = floats.exact(floats.OPERATIONS[real.op](*operands))
    if abs(value_of(real) - true) <= tolerance * abs(true):
        return
    halfway = (value_of(real) + true) / 2
    cut = floats.rounded_down(halfway)
    arithmetic.cut(real, cut)
    if real.is_curved:
        for position, held in _to_hold(real, operands, halfway):
            others = list(real.operands)
            others[position] = arithmetic.constant(held)
            linear = arithmetic.step(real.op, *others)
            arithmetic.keep_order(Step(real.op, real.operands, real), linear)
            arithmetic.cut(linear.result, cut)


def _to_hold(real: Real, values: list[float], halfway: Fraction) -> Iterator[tuple[int, float]]:
    """Operands, by position, each with a value at which holding it makes the step linear.

    The model's own value makes the step exact there. Alone, it lets the next model move on by just one float. So an
    operand is also held where it would take the result halfway, which rules out all the stretch up to there.
    """
    last = len(values) - 1
    for position in (0, last) if real.op == "*" else (last,):
        yield position, values[position]
        other = Fraction(values[last - position])
        if last and other and halfway and not real.operands[position].whole:
            yield position, floats.nearest_finite(halfway / other if real.op == "*" else other / halfway)
