"""How an expression moves from the first input of a pair to the second.

A trend that is known says that both sides are missing, or both are undefined, or both are numbers in that order.
"""

from dataclasses import dataclass

from auditor.trusted.cells import Portion
from auditor.trusted.expressions import LEAST_OPERAND, Enclosure, Expression, enclose, hull

RISES, STAYS, FALLS = 1, 0, -1  # the second is at least the first, equals it, or is at most it
Trend = int | None  # None is unknown


def combined(a: Trend, b: Trend) -> Trend:
    """The trend of something that never falls as either of two things rises."""
    if a == STAYS:
        return b
    return a if b in (STAYS, a) else None


def scaled(trend: Trend, sign: int | None) -> Trend:
    """The trend after multiplying by a number that is the same on both sides, and has this sign if that is known."""
    if trend == STAYS:
        return STAYS
    return None if trend is None or sign is None else trend * sign


def sign_of(values: Enclosure) -> int | None:
    if values.low >= 0:
        return 1
    return -1 if values.high <= 0 else None


@dataclass(frozen=True)
class Sides:
    """What is known of some pairs of inputs."""

    first: dict[str, Portion]
    second: dict[str, Portion]
    trends: dict[str, Trend]  # of the variables that may differ between the sides

    def on_either(self, expression: Expression) -> Enclosure:
        return hull(enclose(expression, self.first), enclose(expression, self.second))

    def trend(self, expression: Expression) -> Trend:
        """A product or a quotient is taken to change in one operand first, and then in the other."""
        if isinstance(expression, float):
            return STAYS
        if isinstance(expression, str):
            return self.trends.get(expression, STAYS)
        name = expression.name
        trends = [self.trend(operand) for operand in expression.operands]
        if all(trend == STAYS for trend in trends):
            return STAYS
        if name in ("+", "min", "max"):
            return combined(*trends)
        if name == "-":
            return combined(trends[0], scaled(trends[1], -1))
        if name == "neg":
            return scaled(trends[0], -1)
        if name == "round":
            return trends[0]

        values = [self.on_either(operand) for operand in expression.operands]
        if name == "abs":
            return scaled(trends[0], sign_of(values[0]))
        if name in LEAST_OPERAND:
            return trends[0] if values[0].low >= LEAST_OPERAND[name] else None

        a, b = values
        through_a = scaled(trends[0], sign_of(b))
        through_b = scaled(trends[1], sign_of(a))
        if name == "*":
            return combined(through_a, through_b)
        if trends[1] != STAYS and b.low <= 0 <= b.high:  # the divisor may reach 0, or jump over it
            return None
        return combined(through_a, scaled(through_b, -1))

    def contradicts(self, name: str) -> bool:
        """Whether no value of the variable on the first side, with any on the second, has its trend."""
        trend = self.trends[name]
        first = self.first[name]
        second = self.second[name]
        if trend is None or (first.missing and second.missing):
            return False
        if not (first.has_numbers and second.has_numbers):
            return True
        must_fall = second.high < first.low
        must_rise = second.low > first.high
        return (must_fall and trend != FALLS) or (must_rise and trend != RISES)
