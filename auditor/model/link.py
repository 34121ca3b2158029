"""Links: from scores to predictions, and from limits on a prediction back to limits on the score."""

from __future__ import annotations

import math
from dataclasses import dataclass
from decimal import Context, Decimal, localcontext
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike, NDArray

from auditor.errors import InputError

ROUNDOFF = {"exact": Fraction(0), "float64": Fraction(1, 2**53), "float32": Fraction(1, 2**24)}
_FAR = Fraction(2**200)  # beyond every score
ROUNDINGS = 16  # allowed to a library's own evaluation of a link
_DIGITS = 60  # to which an inverse is computed
_TRUSTED_DIGITS = 24  # of those, after cancellation


@dataclass(frozen=True)
class Link:
    name: str = "identity"
    scale: float = 1.0

    def __call__(self, scores: ArrayLike) -> NDArray[np.float64]:
        """Predictions. Softmax runs over the last axis."""
        s = np.asarray(scores, np.float64) * self.scale
        with np.errstate(over="ignore"):
            match self.name:
                case "exp":
                    s = np.exp(s)
                case "sigmoid":
                    s = 1 / (1 + np.exp(-s))
                case "softplus":
                    s = np.logaddexp(0, s)
                case "signed_square":
                    s = s * np.abs(s)
                case "softmax":
                    s = np.exp(s - s.max(axis=-1, keepdims=True))
                    s /= s.sum(axis=-1, keepdims=True)
        return s

    def error(self, prediction: Fraction, precision: str) -> Fraction:
        """How far the library's own evaluation of the link can be off, near `prediction`."""
        if self.name == "identity":
            return Fraction(0)
        floor = 1 if self.name in ("sigmoid", "softplus", "softmax") else Fraction(1, 2**100)
        return ROUNDINGS * (ROUNDOFF[precision] or ROUNDOFF["float64"]) * (abs(prediction) + floor)

    def inverse(self, prediction: Fraction) -> tuple[Fraction, Fraction]:
        """An interval that holds the score with this prediction; far out when the link never gets there."""
        if self.name == "softmax":
            raise InputError(
                "a softmax probability depends on every class's score, so only `bound` and the `at_most` of "
                "`sensitivity` and `drift` can limit it; here, use `decision` with no cut-off, or `raw` limits"
            )
        if self.name == "identity":
            return prediction, prediction
        if self.name != "signed_square" and prediction <= 0:
            return -_FAR, -_FAR
        if self.name == "sigmoid" and prediction >= 1:
            return _FAR, _FAR
        middle = Fraction(self._unscaled_inverse(prediction))
        margin = (abs(middle) + 1) / 10**_TRUSTED_DIGITS
        return (middle - margin) / Fraction(self.scale), (middle + margin) / Fraction(self.scale)

    def _unscaled_inverse(self, prediction: Fraction) -> Decimal:
        """Scale · score, nearly, for a prediction that the link can give."""
        argument = prediction / (1 - prediction) if self.name == "sigmoid" else prediction
        with localcontext(Context(prec=_DIGITS)):
            y = Decimal(argument.numerator) / argument.denominator
            if self.name == "signed_square":
                return abs(y).sqrt().copy_sign(y)
            if self.name == "softplus" and y > Decimal("1e-35"):  # below that, ln(e^y − 1) is as good as ln y
                decay = (-min(y, Decimal(1000))).exp()  # beyond that, it vanishes beside 1
                return y + (1 - decay).ln()
            return y.ln()

    def of(self, score: float) -> float:
        """One prediction; under softmax, which has none for one score, the score itself."""
        return score if self.name in ("identity", "softmax") or math.isnan(score) else float(self(score))
