"""Words for numbers, inputs, terms and domains."""

import json
import math
from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction
from typing import Any

from auditor.trusted.cells import Variable
from auditor.trusted.constraints import Comparison
from auditor.trusted.expressions import Expression, Operation
from auditor.trusted.goals import is_among_classes
from auditor.trusted.links import score_in_decimal
from auditor.trusted.model import Model
from auditor.trusted.near import Move, Moves, Near
from auditor.trusted.reading import say
from auditor.trusted.space import Input, Space

DOWN, UP = -1, 1  # ways to round
PLAIN_EXPONENTS = range(-5, 16)  # numbers of these powers of ten are written in full
INFIX = ("+", "-", "*", "/")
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
    if link.name == "chain":  # its stages can magnify each other's errors, so the library's are added
        y = float(link.chained(score_in_decimal(steps, space.k), rounding=way))
        if y == 0:
            return "0"
    else:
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


def say_expression(expression: Expression, bracketed: bool = False) -> str:
    """A name is quoted unless it is an identifier, so that it cannot pass for a number or for arithmetic."""
    if isinstance(expression, str) and not expression.isidentifier():
        return json.dumps(expression, ensure_ascii=not expression.isprintable())
    if not isinstance(expression, Operation):
        return say(expression)
    if expression.name == "neg":
        words = f"-{say_expression(expression.operands[0], bracketed=True)}"
    elif expression.name in INFIX:
        words = f" {expression.name} ".join(say_expression(each, bracketed=True) for each in expression.operands)
    else:
        return f"{expression.name}({', '.join(map(say_expression, expression.operands))})"
    return f"({words})" if bracketed else words


def say_constraints(space: Space) -> Iterator[str]:
    """Each formula, and then each rule."""
    for entry in space.domain[: len(space.variables)]:
        if "formula" in entry:
            name = entry["name"]
            words = f"formula: {say_expression(name)} = {say_expression(space.constraints.formulas[name].expression)}"
            if "undefined" in entry:
                words += f", or {say(entry['undefined'])} where that is undefined"
            yield words
    for entry, rule in zip(space.domain[len(space.variables) :], space.constraints.rules):
        if isinstance(rule, Comparison):
            yield f"rule: {say_expression(rule.left)} {rule.relation} {say_expression(rule.right)}"
        else:
            yield f"rule: if {say_conditions(entry['if'])}, then {say_conditions(entry['then'])}"


def say_conditions(term: Any) -> str:
    return " and ".join(f"({say_part(name, part)})" for name, part in term.items()) or "anything"


def say_own_thresholds(space: Space) -> str:
    """The caveat for a claim about all explanations, which under formulas or rules leaves out those that cut cells."""
    return " (among explanations by the model's own thresholds)" if space.has_constraints else ""


def say_move(name: str, move: Move | None) -> str:
    if move is None:
        return f"{say(name)} freely"
    return f"{say(name)} by up to {say(move.amount)}{'%' if move.relative else ''}"


def say_moves(moves: Moves) -> str:
    return " and ".join(say_move(name, move) for name, move in moves.items()) or "nothing"


def say_nearness(near: Near) -> str:
    rows = f"row {min(near.rows)}" if len(near.rows) == 1 else f"any of {len(near.rows)} listed rows"
    return f"among the inputs reached from {rows} by moving {say_moves(near.moves)}"


def say_domain(space: Space) -> str:
    """Each variable's domain, then the formulas and rules.

    It names any numbers that a model takes for missing, since no claim can tell those apart.
    """
    parts = []
    for entry, variable in zip(space.domain, space.variables):
        words = say_part(variable.name, entry)
        if variable.one_hot:
            columns = (f"{say(column)} for {say(label)}" for column, label in variable.one_hot.items())
            words += f" (one-hot: {', '.join(columns)})"
        for ends in say_missing_ranges(space, variable):
            words += f" (the model takes it for missing if it is {ends})"
        parts.append(words)
    return "; ".join([*parts, *say_constraints(space)])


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
    if followers := space.followers(vary):
        actions[-1] += f" (with {say(followers)} following)"
    return " and ".join(actions)
