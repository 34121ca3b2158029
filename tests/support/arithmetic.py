"""Expressions as certificates write them: random ones, and what one gives, computed by numpy one step at a time."""

import numpy as np

UNDEFINED = "undefined"
FUNCTIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "min": np.minimum, "max": np.maximum}
FUNCTIONS |= {"neg": np.negative, "abs": np.abs, "round": np.rint, "sqrt": np.sqrt, "log": np.log, "log1p": np.log1p}
WITHOUT_LOGS = [name for name in FUNCTIONS if not name.startswith("log")]


def random_expression(rng, leaves, depth, operations=tuple(FUNCTIONS)):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(leaves)
    name = rng.choice(operations)
    return [name, *(random_expression(rng, leaves, depth - 1, operations) for _ in range(FUNCTIONS[name].nin))]


def value_of(expression, x):
    """A number, None for missing, or UNDEFINED. Raises OverflowError if any step overflows."""
    if not isinstance(expression, list):
        return x[expression] if isinstance(expression, str) else expression
    name = expression[0]
    operands = [value_of(operand, x) for operand in expression[1:]]
    if None in operands:
        return None
    if UNDEFINED in operands:
        return UNDEFINED
    last = operands[-1]
    if {"/": last == 0, "sqrt": last < 0, "log": last <= 0, "log1p": last <= -1}.get(name):
        return UNDEFINED
    with np.errstate(all="ignore"):
        result = float(FUNCTIONS[name](*map(float, operands)))
    if np.isinf(result):
        raise OverflowError
    return result
