"""Links: from scores to predictions, and from limits on a prediction back to limits on the score."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Context, Decimal, localcontext
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from auditor.errors import InputError, at
from auditor.model.stages import Affine, Named, Stage, read_stage, rises, stage_to_json, through

ROUNDOFF = {"exact": Fraction(0), "float64": Fraction(1, 2**53), "float32": Fraction(1, 2**24)}
_FAR = Fraction(2**200)  # beyond every score
ROUNDINGS = 16  # allowed to a library's own evaluation of a link
_DIGITS = 60  # to which an inverse is computed
_TRUSTED_DIGITS = 24  # of those, after cancellation
_FAR_STEPS = 2**60  # beyond every score on a grid
CHAINED = Context(prec=_DIGITS, Emax=10**9, Emin=-(10**9), traps=[])  # a stage also computes branches that it drops


def doubt_of(precision: str) -> float:
    """The relative error that is allowed to a library's evaluation of a link, or of one stage."""
    return float(ROUNDINGS * (ROUNDOFF[precision] or ROUNDOFF["float64"]))


@dataclass(frozen=True)
class Link:
    name: str = "identity"
    scale: float = 1.0
    stages: tuple[Stage, ...] = ()  # of a chain, which has no `error` or `inverse`, but `bound` and `last_score`

    @classmethod
    def chain(cls, *stages: Stage) -> Link:
        return cls("chain", stages=stages)

    @classmethod
    def read(cls, entry: dict[str, Any]) -> Link:
        """From a `link` that has passed the schema."""
        name, scale = entry.get("name", "identity"), float(entry.get("scale", 1))
        if math.isnan(scale):
            raise InputError("the scale must be a finite number")
        if name in ("identity", "chain") and scale != 1:
            raise InputError(f"the {name} takes no scale; multiply the leaves instead")
        if (name == "chain") != ("stages" in entry):
            raise InputError("a chain has `stages`, and no other link has")
        stages = []
        for place, stage in enumerate(entry.get("stages", ())):
            with at(f"stages[{place}]"):
                stages.append(read_stage(stage))
        if not rises(stages):
            raise InputError("the chain falls as the score rises; negate the leaves, and start by multiplying by -1")
        return cls(name, scale, tuple(stages))

    def to_json(self) -> dict[str, Any]:
        stages = {"stages": list(map(stage_to_json, self.stages))} if self.stages else {}
        return {"name": self.name, "scale": float(self.scale), **stages}

    @property
    def follows_the_score(self) -> bool:
        """Whether the prediction changes just when its score does. A chain may be level over a stretch of scores."""
        return self.name not in ("softmax", "chain")

    @property
    def as_stages(self) -> tuple[Stage, ...] | None:
        """The same function as stages, if there are such."""
        if self.name in ("identity", "chain"):
            return self.stages
        if self.name not in ("exp", "sigmoid"):
            return None
        return (Named(self.name),) if self.scale == 1 else (Affine(self.scale, 0), Named(self.name))

    def compares_with(self, other: Link) -> bool:
        """Whether two models' predictions can be compared: under one link, or a chain and whatever can be one."""
        can_be_chains = self.as_stages is not None and other.as_stages is not None
        return self == other or (can_be_chains and bool(self.stages or other.stages))

    def __call__(self, scores: ArrayLike) -> NDArray[np.float64]:
        """Predictions. Softmax runs over the last axis."""
        s = np.asarray(scores, np.float64) * self.scale
        with np.errstate(over="ignore"):
            match self.name:
                case "chain":
                    s = through(self.stages, s)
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

    def bound(self, score: Decimal, doubt: float = 0) -> Decimal:
        """A chain's prediction or, given the doubt of each stage, a bound on the library's, as `stages.py` explains."""
        with localcontext(CHAINED):
            return Decimal(through(self.stages, np.array([score], object), doubt)[0])

    def last_score(self, k: int, sign: int, doubt: float, holds: Callable[[Decimal], bool]) -> int:
        """The largest sign · score, in steps of 2^-k, at which a test of sign · `bound` holds.

        The test must hold up to some point, and no further. If it always or never does, the result is beyond any score.
        """

        def fails(steps: int) -> bool:
            with localcontext(CHAINED):
                found = self.bound(sign * steps / Decimal(2) ** k, doubt)
            return not holds(found if sign > 0 else found.copy_negate())

        return bisect_left(range(-_FAR_STEPS, _FAR_STEPS), True, key=fails) - _FAR_STEPS - 1

    def of(self, score: float) -> float:
        """One prediction; under softmax, which has none for one score, the score itself."""
        if self.stages and not math.isnan(score):
            return float(self.bound(Decimal(score)))
        return score if self.name in ("identity", "softmax") or math.isnan(score) else float(self(score))
