"""A link turns a score into a prediction. Claims need the way back: from a limit on one to a limit on the other."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Context, Decimal, localcontext
from fractions import Fraction

from auditor.trusted.reading import need
from auditor.trusted.stages import Stage, through_stages

LINK_NAMES = ("identity", "exp", "sigmoid", "softplus", "signed_square", "softmax", "chain")
BEYOND = Fraction(2**200)  # stands for the score of a prediction that the link never gives
LINK_ROUNDINGS = 16  # how many roundings the library's own link is taken to be off, at most
LARGEST_EXPONENT = 709.78  # above this, exp overflows a float64
UNDERFLOW = Fraction(1, 2**100)  # so that a prediction near 0 still has some error
DIGITS = 60  # of the decimal arithmetic in which a link is inverted
TRUSTED_DIGITS = 24  # of those. Only softplus loses any, and at most 35
TINY_SOFTPLUS = Decimal("1e-35")  # up to this, the inverse of softplus is ln y to more digits than are trusted
LARGE_SOFTPLUS = Decimal(1000)  # from this on, exp(−y) is too small to count
BEYOND_IN_STEPS = 2**60  # beyond every score on a grid
DECIMAL_ARITHMETIC = Context(prec=DIGITS, Emax=10**9, Emin=-(10**9))


def score_in_decimal(steps: int, k: int) -> Decimal:
    with localcontext(DECIMAL_ARITHMETIC):
        return steps / Decimal(2) ** k


@dataclass(frozen=True)
class Link:
    name: str
    scale: Fraction  # multiplies the score first
    roundoff: Fraction  # of the arithmetic in which the library evaluates the link
    stages: tuple[Stage, ...] = ()  # of a chain, which has no `error` or `inverse`, but `chained` and `last_score`

    def is_same(self, other: "Link") -> bool:
        return (self.name, self.scale, self.stages) == (other.name, other.scale, other.stages)

    def compares_with(self, other: "Link") -> bool:
        """Whether two models' predictions can be compared: under one link, or a chain and whatever can be one."""
        names = {self.name, other.name}
        return self.is_same(other) or ("chain" in names and names <= {"chain", "identity", "exp", "sigmoid"})

    def as_stages(self) -> tuple[Stage, ...]:
        """The same function as stages, for a link that `compares_with` a chain."""
        if self.name in ("identity", "chain"):
            return self.stages
        return (Stage(self.name),) if self.scale == 1 else (Stage("affine", (float(self.scale), 0.0)), Stage(self.name))

    def chained(self, score: Decimal, rounding: int = 0) -> Decimal:
        """The prediction; or the library's most for scores up to this one (1), or its least for those from it (−1)."""
        with localcontext(DECIMAL_ARITHMETIC):
            return through_stages(self.stages, score, Decimal(float(rounding * LINK_ROUNDINGS * self.roundoff)))

    def last_score(self, k: int, sign: int, rounding: int, holds: Callable[[Decimal], bool]) -> int:
        """By bisection, a signed score in steps at which a test of the signed `chained` holds, and fails one step up.

        Beyond every score, the test is taken to hold below and to fail above.
        """
        low, high = -BEYOND_IN_STEPS - 1, BEYOND_IN_STEPS
        while high - low > 1:
            middle = (low + high) // 2
            y = self.chained(score_in_decimal(sign * middle, k), rounding)
            if holds(y if sign > 0 else y.copy_negate()):
                low = middle
            else:
                high = middle
        return low

    def error(self, y: Fraction) -> Fraction:
        """ε: how far the library's own link can be off, near the prediction y."""
        if self.name == "identity":
            return Fraction(0)
        adds_one = self.name in ("sigmoid", "softplus", "softmax")  # so the error does not shrink with y
        return LINK_ROUNDINGS * self.roundoff * (abs(y) + (1 if adds_one else UNDERFLOW))

    def inverse(self, y: Fraction) -> tuple[Fraction, Fraction]:
        """An interval that holds the score whose prediction is y."""
        need(self.name != "softmax", "a softmax probability is no function of one score")
        need(self.name != "chain", "a chain has no inverse")
        if self.name == "identity":
            return y, y
        if y <= 0 and self.name != "signed_square":
            return -BEYOND, -BEYOND
        if y >= 1 and self.name == "sigmoid":
            return BEYOND, BEYOND
        score = self.inverse_in_decimal(y)
        doubt = (abs(score) + 1) / 10**TRUSTED_DIGITS
        return (score - doubt) / self.scale, (score + doubt) / self.scale

    def inverse_in_decimal(self, y: Fraction) -> Fraction:
        """The score whose prediction is y, before the scale, and right to TRUSTED_DIGITS."""
        if self.name == "sigmoid":
            y = y / (1 - y)
        with localcontext(Context(prec=DIGITS)):
            x = Decimal(y.numerator) / y.denominator
            if self.name == "signed_square":
                return Fraction(abs(x).sqrt().copy_sign(x))
            if self.name == "softplus" and x > TINY_SOFTPLUS:  # ln(exp(x) − 1), written so that it cannot overflow
                decay = (-min(x, LARGE_SOFTPLUS)).exp()
                return Fraction(x + (1 - decay).ln())
            return Fraction(x.ln())

    def shown(self, score: float) -> float:
        """The prediction, in floating point, for figures that people read. Under softmax, the score itself."""
        if self.name in ("identity", "softmax"):
            return score
        if self.name == "chain":
            return float(self.chained(Decimal(score)))
        scaled = float(self.scale) * score
        if self.name == "exp":
            return math.exp(scaled) if scaled < LARGEST_EXPONENT else math.inf
        if self.name == "sigmoid":
            return 1 / (1 + math.exp(min(-scaled, LARGEST_EXPONENT)))
        if self.name == "softplus":
            return max(scaled, 0) + math.log1p(math.exp(-abs(scaled)))
        return scaled * abs(scaled)
