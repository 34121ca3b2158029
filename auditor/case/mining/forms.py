"""The shapes of formula that are looked for in a table.

Each is an *inner* step on the first one or two operands and, in most, an *outer* step that joins the last operand to
that. The outer step can be solved for the inner one, which lets screen.py look values up and not try them all.
An undefined result is NaN, as a missing one is.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def _unless_zero(divisor: Floats) -> Floats:
    return np.where(divisor == 0, np.nan, divisor)


def _over(dividend: Floats, divisor: Floats) -> Floats:
    return dividend / _unless_zero(divisor)


class Inner(NamedTuple):
    compute: Callable[..., Floats]
    operands: int


class Outer(NamedTuple):
    compute: Callable[[Floats, Floats], Floats]  # the result, from the inner value and the last operand
    solve: Callable[[Floats, Floats], Floats]  # the inner value, from the result and the last operand


@dataclass(frozen=True, eq=False)
class Form:
    text: str  # with {0}, {1} and {2} for the operands
    inner: Inner
    outer: Outer | None = None
    symmetric: bool = False  # the first two operands can change places
    repeats: bool = False  # one column may stand in two places, as in (Price - Amount) / Price
    positive: tuple[int, ...] = ()  # with these operands above 0, the result is defined
    not_negative: tuple[int, ...] = ()  # likewise, with these at 0 or above
    always_risky: bool = False  # no such limits keep the result defined

    @property
    def operands(self) -> int:
        return self.inner.operands + (self.outer is not None)

    @property
    def can_be_undefined(self) -> bool:
        return bool(self.positive or self.not_negative or self.always_risky)

    def compute(self, operands: Sequence[Floats]) -> Floats:
        inner = self.inner.compute(*operands[: self.inner.operands])
        return self.outer.compute(inner, operands[-1]) if self.outer else inner


_ITSELF = Inner(lambda x: x, 1)
_NEXT = Inner(lambda x: x + 1, 1)
_HUNDREDFOLD = Inner(lambda x: 100 * x, 1)
_LOG = Inner(lambda x: np.log(np.where(x > 0, x, np.nan)), 1)
_LOG1P = Inner(lambda x: np.log1p(np.where(x > -1, x, np.nan)), 1)
_ROOT = Inner(np.sqrt, 1)
_SUM = Inner(np.add, 2)
_DIFFERENCE = Inner(np.subtract, 2)
_PRODUCT = Inner(np.multiply, 2)
_RATIO = Inner(_over, 2)

_PLUS = Outer(np.add, np.subtract)
_MINUS = Outer(np.subtract, np.add)
_TIMES = Outer(np.multiply, _over)
_OVER = Outer(_over, lambda result, last: result * _unless_zero(last))
_UNDER = Outer(lambda inner, last: _over(last, inner), lambda result, last: _over(_unless_zero(last), result))

# Of two forms that fit a table equally well, the earlier is proposed.
FORMS = (
    Form("{0}", _ITSELF),
    Form("log({0})", _LOG, positive=(0,)),
    Form("log1p({0})", _LOG1P, not_negative=(0,)),
    Form("sqrt({0})", _ROOT, not_negative=(0,)),
    Form("{0} + {1}", _ITSELF, _PLUS, symmetric=True),
    Form("{0} - {1}", _ITSELF, _MINUS),
    Form("{0} * {1}", _ITSELF, _TIMES, symmetric=True, repeats=True),
    Form("{0} / {1}", _ITSELF, _OVER, positive=(1,)),
    Form("100 * {0} / {1}", _HUNDREDFOLD, _OVER, positive=(1,)),
    Form("{1} / ({0} + 1)", _NEXT, _UNDER, not_negative=(0,)),
    Form("{0} + {1} + {2}", _SUM, _PLUS, symmetric=True),
    Form("{0} + {1} - {2}", _SUM, _MINUS, symmetric=True),
    Form("{0} - {1} - {2}", _DIFFERENCE, _MINUS),
    Form("{0} / {1} / {2}", _RATIO, _OVER, positive=(1, 2)),
    Form("{2} / ({0} * {1})", _PRODUCT, _UNDER, symmetric=True, repeats=True, positive=(0, 1)),
    Form("{0} * {1} / {2}", _PRODUCT, _OVER, symmetric=True, positive=(2,)),
    Form("{0} / {1} * {2}", _RATIO, _TIMES, positive=(1,)),
    Form("{0} * {1} * {2}", _PRODUCT, _TIMES, symmetric=True),
    Form("({0} + {1}) / {2}", _SUM, _OVER, symmetric=True, repeats=True, positive=(2,)),
    Form("({0} - {1}) / {2}", _DIFFERENCE, _OVER, repeats=True, positive=(2,)),
    Form("{2} / ({0} + {1})", _SUM, _UNDER, symmetric=True, repeats=True, positive=(0, 1)),
    Form("{2} / ({0} - {1})", _DIFFERENCE, _UNDER, repeats=True, always_risky=True),
    Form("({0} + {1}) * {2}", _SUM, _TIMES, symmetric=True),
    Form("({0} - {1}) * {2}", _DIFFERENCE, _TIMES),
    Form("{0} * {1} + {2}", _PRODUCT, _PLUS, symmetric=True),
    Form("{0} / {1} + {2}", _RATIO, _PLUS, positive=(1,)),
)
