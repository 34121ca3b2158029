"""Words for numbers, inputs, terms and domains."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction
from typing import Any

from auditor.trusted.cells import Variable
from auditor.trusted.goals import is_among_classes
from auditor.trusted.model import Model
from auditor.trusted.reading import say
from auditor.trusted.space import Input, Space

DOWN, UP = -1, 1  # ways to round
PLAIN_EXPONENTS = range(-5, 16)  # numbers of these powers of ten are written in full
BLURRED = "; but the model's leaves differ so much in size that rounding can hide an effect"


def say_count(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def say_rounded(x: Fraction, way: int, digits: int = 9) -> str:
    """Rounded one way, so that a sentence never claims more than is proven."""
    context = Context(prec=digits, rounding=ROUND_CEILING if way == UP else ROUND_FLOOR)
    short = context.divide(x.numerator, x.denominator).normalize(context)
    return format(short, "f" if short.adjusted() in PLAIN_EXPONENTS else "g")


def say_score(space: Space, steps: int, way: int, digits: int = 9) -> str:
    return say_rounded(steps / space.in_steps(1), way, digits)


def say_rounding(space: Space, allowance: int) -> str:
    """The caveat that makes a statement about integer scores true of the library. The allowance is in steps."""
    if not allowance:
        return ""
    return f", apart from rounding (at most {say_score(space, allowance, UP, digits=3)} in score)"


def say_prediction(space: Space, steps: int, way: int) -> str:
    """The prediction for a score, rounded one way after a margin that far exceeds the link's floating-point error."""
    link = space.model(0).link
    if link.name in ("identity", "softmax"):
        return say_score(space, steps, way)
    y = link.shown(space.in_score_units(steps))
    if abs(y) >= 1e308:
        return str(way * math.inf)
    margin = abs(y) / 1e12 + 1e-300
    return say_rounded(Fraction(y + way * margin), way)


def say_input(x: Input) -> str:
    return "(" + ", ".join(f"{say(name)} = {say(value)}" for name, value in x.items()) + ")"


def say_range(low: Any, high: Any) -> str:
    """A closed end is written as a strict one where that is shorter: above 2, and not at least 2.0000000000000004."""
    if low is not None and low == high:
        return say(float(low))
    ends = []
    if low is not None:
        ends.append(min(f"at least {say(float(low))}", f"above {say(math.nextafter(low, -math.inf))}", key=len))
    if high is not None:
        ends.append(min(f"at most {say(float(high))}", f"below {say(math.nextafter(high, math.inf))}", key=len))
    return " and ".join(ends) or "a number"


def say_part(name: str, part: Any) -> str:
    options = []
    if part.get("range"):
        options.append(say_range(*part["range"]) + (" (whole)" if part.get("integer") else ""))
    options += map(say, part.get("categories", []))
    if part.get("other"):
        options.append("none" if part.get("one_hot") else "any label unknown to the model")
    if part["missing"]:
        options.append("missing")
    return f"{say(name)} is {' or '.join(options) or 'nothing'}"


def say_term(term: Any, inputs: str = "all inputs") -> str:
    if not term:
        return inputs
    return f"{inputs} where " + "; ".join(say_part(name, part) for name, part in term.items())


def say_domain(space: Space) -> str:
    """Each variable's domain, and any numbers that a model takes for missing, since no claim can tell those apart."""
    parts = []
    for entry, variable in zip(space.domain, space.variables):
        words = say_part(variable.name, entry)
        if variable.one_hot:
            columns = (f"{say(column)} for {say(label)}" for column, label in variable.one_hot.items())
            words += f" (one-hot: {', '.join(columns)})"
        for ends in say_missing_ranges(space, variable):
            words += f" (the model takes it for missing if it is {ends})"
        parts.append(words)
    return "; ".join(parts)


def say_missing_ranges(space: Space, variable: Variable) -> list[str]:
    """Each distinct range of the variable's numbers that some model takes for missing."""
    ranges = []
    for model in space.models:
        for column in variable.columns:
            feature = model.features.get(column)
            if feature and feature.missing_range:
                ranges.append(say_range(*feature.missing_range))
    return list(dict.fromkeys(ranges))


def say_output(model: Model, output: int, raw: bool = False) -> str:
    name = say(model.outputs[output].name)
    return f"the score of {name}" if raw else name


def say_goal(model: Model, stated: Any) -> str:
    """A goal as it was written, once it is known to be well formed."""
    output = stated["output"]
    if is_among_classes(stated):
        return f"class {say(model.classes[output])} has the largest score"
    if "class" in stated:
        return f"{say_output(model, output)} is {'above' if stated['class'] else 'below'} {say(stated['cutoff'])}"
    return f"{say_output(model, output, stated['units'] == 'score')} is {say_range(*stated['interval'])}"


def say_action(space: Space, vary: list[str], rising: bool = False) -> str:
    """What leads from one side of a pair to the other."""
    actions = []
    if len(space.models) == 2:
        actions.append("going to the previous model")
    if vary:
        actions.append(f"{'raising' if rising else 'changing'} {say(vary)}")
    return " and ".join(actions)
