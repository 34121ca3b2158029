"""A link turns a score into a prediction. Claims need the way back: from a limit on one to a limit on the other."""

import math
from dataclasses import dataclass
from decimal import Context, Decimal, localcontext
from fractions import Fraction

from auditor.trusted.reading import need

LINK_NAMES = ("identity", "exp", "sigmoid", "softplus", "signed_square", "softmax")
BEYOND = Fraction(2**200)  # stands for the score of a prediction that the link never gives
LINK_ROUNDINGS = 16  # how many roundings the library's own link is taken to be off, at most
LARGEST_EXPONENT = 709.78  # above this, exp overflows a float64


@dataclass(frozen=True)
class Link:
    name: str
    scale: Fraction  # multiplies the score first
    roundoff: Fraction  # of the arithmetic in which the library evaluates the link

    def error(self, y: Fraction) -> Fraction:
        """ε: how far the library's own link can be off, near the prediction y."""
        if self.name == "identity":
            return Fraction(0)
        adds_one = self.name in ("sigmoid", "softplus", "softmax")  # so the error does not shrink with y
        return LINK_ROUNDINGS * self.roundoff * (abs(y) + (1 if adds_one else Fraction(1, 2**100)))

    def inverse(self, y: Fraction) -> tuple[Fraction, Fraction]:
        """An interval that holds the score whose prediction is y."""
        need(self.name != "softmax", "a softmax probability is no function of one score")
        if self.name == "identity":
            return y, y
        if y <= 0 and self.name != "signed_square":
            return -BEYOND, -BEYOND
        if y >= 1 and self.name == "sigmoid":
            return BEYOND, BEYOND
        score = self.inverse_in_decimal(y)
        doubt = (abs(score) + 1) / 10**24
        return (score - doubt) / self.scale, (score + doubt) / self.scale

    def inverse_in_decimal(self, y: Fraction) -> Fraction:
        """With 60 digits. Only softplus loses any, and at most 35."""
        if self.name == "sigmoid":
            y = y / (1 - y)
        with localcontext(Context(prec=60)):
            x = Decimal(y.numerator) / y.denominator
            if self.name == "signed_square":
                return Fraction(abs(x).sqrt().copy_sign(x))
            if self.name == "softplus" and x > Decimal("1e-35"):
                return Fraction(x + (1 - (-min(x, Decimal(1000))).exp()).ln())
            return Fraction(x.ln())

    def shown(self, score: float) -> float:
        """The prediction, in floating point, for figures that people read. Under softmax, the score itself."""
        if self.name in ("identity", "softmax"):
            return score
        s = float(self.scale) * score
        if self.name == "exp":
            return math.exp(s) if s < LARGEST_EXPONENT else math.inf
        if self.name == "sigmoid":
            return 1 / (1 + math.exp(min(-s, LARGEST_EXPONENT)))
        if self.name == "softplus":
            return max(s, 0) + math.log1p(math.exp(-abs(s)))
        return s * abs(s)
