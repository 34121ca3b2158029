"""The stages of a chain: monotone functions that follow the trees, such as a calibration or a scale of points.

The same code runs on arrays of floats, for predictions, and on arrays of decimals, which carry the truth. Given a
`doubt`, a stage returns a bound in place of its value: the most that a library can give for any input up to this one
or, if the doubt is negative, the least for any input from this one. docs/certificates.md derives each error.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from decimal import Decimal
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auditor.errors import InputError
from auditor.model.feature import LARGEST

Numbers = NDArray[Any]  # floats, or decimals
_OVERFLOW = 1000  # the exp of more than this is infinite in any library
_UNDERFLOW = 2.0**-100
_NORMAL_TAIL = 9  # beyond so many deviations, the normal distribution has less mass than one rounding
_NORMAL_TERMS = 250  # of its series, which leave less than 1e-60 up to there
_ROOT_OF_TWO_PI = Decimal("2.50662827463100050241576528481104525300698674060993831662992357634")


@dataclass(frozen=True)
class Affine:
    times: float
    plus: float

    def __call__(self, x: Numbers, doubt: float) -> Numbers:
        product, plus = x * _like(x, self.times), _like(x, self.plus)
        return widened(product + plus, np.abs(product) + abs(plus), doubt)


@dataclass(frozen=True)
class Named:
    name: str  # exp, log, sigmoid, logit or normal

    def __call__(self, x: Numbers, doubt: float) -> Numbers:
        y = _FUNCTIONS[self.name](x)
        return widened(y, np.abs(y) + _like(x, _UNDERFLOW if self.name == "exp" else 1), doubt)


@dataclass(frozen=True)
class YeoJohnson:
    """The inverse of that transform. Each half is the inverse of a Box-Cox transform, less 1."""

    power: float

    def __call__(self, x: Numbers, doubt: float) -> Numbers:
        rising = through(_half(self.power), np.abs(x), doubt)
        falling = through(_half(2 - self.power), np.abs(x), -doubt)
        return np.where(x >= 0, rising, -falling)


@dataclass(frozen=True)
class Table:
    """Straight lines between points, and level beyond the first and the last."""

    x: Sequence[float]
    y: Sequence[float]

    def __post_init__(self) -> None:
        object.__setattr__(self, "x", tuple(map(float, self.x)))
        object.__setattr__(self, "y", tuple(map(float, self.y)))

    def __call__(self, x: Numbers, doubt: float) -> Numbers:
        y: Any = np.frompyfunc(self._exactly, 1, 1)(x) if x.dtype == object else np.interp(x, self.x, self.y)
        return widened(y, np.abs(y) + _like(x, max(-self.y[0], 0)), doubt)

    def _exactly(self, x: Decimal) -> Decimal:
        passed = bisect_right(self.x, x)
        left, right = max(passed - 1, 0), min(passed, len(self.x) - 1)
        x0, x1, y0, y1 = map(Decimal, (self.x[left], self.x[right], self.y[left], self.y[right]))
        return y0 if y0 == y1 else y0 + (x - x0) * (y1 - y0) / (x1 - x0)


@dataclass(frozen=True)
class Clip:
    low: float
    high: float

    def __call__(self, x: Numbers, doubt: float) -> Numbers:
        return np.asarray(np.minimum(np.maximum(x, _like(x, self.low)), _like(x, self.high)))


Stage = Affine | Named | YeoJohnson | Table | Clip
EXPM1: tuple[Stage, ...] = (Named("exp"), Affine(1, -1))
_RECORDS: dict[str, type[Stage]] = {"affine": Affine, "yeo_johnson": YeoJohnson, "table": Table, "clip": Clip}


def through(stages: Sequence[Stage], x: Numbers, doubt: float = 0) -> Numbers:
    """The result of a rising chain. `doubt` is a stage's relative error, with the sign of the bound that is wanted."""
    for stage in stages:
        if reverses(stage):
            doubt = -doubt
        with np.errstate(all="ignore"):
            x = np.asarray(stage(x, doubt))
    return x


def reverses(stage: Stage) -> bool:
    return isinstance(stage, Affine) and stage.times < 0


def rises(stages: Sequence[Stage]) -> bool:
    return sum(map(reverses, stages)) % 2 == 0


def read_stage(entry: dict[str, Any]) -> Stage:
    """From an entry of `stages` that has passed the schema."""
    settings = {key: value for key, value in entry.items() if key != "name"}
    record = _RECORDS.get(entry["name"])
    keys = [field.name for field in fields(record)] if record else []
    if set(settings) != set(keys):
        raise InputError(f"{entry['name']} takes {' and '.join(keys) or 'no other key'}")
    if not record:
        return Named(entry["name"])
    if not all(abs(number) <= LARGEST["float64"] for value in settings.values() for number in np.ravel(value)):
        raise InputError("its numbers must be finite")
    stage = record(**settings)
    check_stage(stage)
    return stage


def check_stage(stage: Stage) -> None:
    """Refuse one that is not monotone, or that loses its input."""
    match stage:
        case Affine(times=0):
            raise InputError("it multiplies by 0, so the prediction is a constant")
        case Clip(low, high) if low > high:
            raise InputError("its lower end is above its upper end")
        case Table(x, y) if not 0 < len(x) == len(y):
            raise InputError("`x` and `y` must list the same number of points, and at least one")
        case Table(x, y) if any(a >= b for a, b in pairwise(x)) or any(a > b for a, b in pairwise(y)):
            raise InputError("`x` must rise from each point to the next, and `y` must never fall")


def stage_to_json(stage: Stage) -> dict[str, Any]:
    if isinstance(stage, Named):
        return {"name": stage.name}
    name = next(name for name, record in _RECORDS.items() if isinstance(stage, record))
    return {"name": name} | {key: np.asarray(value, float).tolist() for key, value in asdict(stage).items()}


def ln(x: Numbers) -> Any:
    return np.frompyfunc(Decimal.ln, 1, 1)(x) if x.dtype == object else np.log(x)


def sigmoid(x: Numbers) -> Any:
    decay = np.exp(-np.abs(x))  # which cannot overflow
    return np.where(x < 0, decay, 1) / (1 + decay)


def _like(x: Numbers, constant: float) -> Any:
    """The constant, in the arithmetic of x."""
    return Decimal(constant) if x.dtype == object else constant


def widened(y: Numbers, size: Numbers, doubt: float) -> Numbers:
    """The values, moved by an error that is proportional to their sizes. An infinite one stays."""
    if not doubt:
        return y
    return np.asarray(y + _like(size, doubt) * np.where(np.abs(y) == np.inf, 0, size))


def _half(power: float) -> list[Stage]:
    if power == 0:
        return [*EXPM1]
    return [Affine(power, 1), Named("log"), Affine(1 / power, 0), *EXPM1]


def _exp(x: Numbers) -> Any:
    return np.exp(np.where(x > _OVERFLOW, _like(x, np.inf), x))


def _log(x: Numbers) -> Any:
    return ln(np.maximum(x, _like(x, 0)))


def _logit(x: Numbers) -> Any:
    inside = Clip(0, 1)(x, 0)
    return ln(inside) - ln(1 - inside)


def _normal(x: Numbers) -> Any:
    from scipy.special import ndtr

    if x.dtype != object:
        return ndtr(x)
    x = Clip(-_NORMAL_TAIL, _NORMAL_TAIL)(x, 0)
    term = total = x
    for n in range(1, _NORMAL_TERMS):
        term = term * x * x / (2 * n + 1)
        total = total + term
    return Decimal("0.5") + total * np.exp(-x * x / 2) / _ROOT_OF_TWO_PI


_FUNCTIONS = {"exp": _exp, "log": _log, "sigmoid": sigmoid, "logit": _logit, "normal": _normal}
