"""Arithmetic on features, such as `Amount / Price`: how it is read, written and worked out.

The text is parsed into a tree, and never run as code. docs/certificates.md says what each operation means.
"""

from __future__ import annotations

import ast
import math
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from auditor.errors import InputError, unknown
from auditor.model.numbers import written

# A constant; a variable, by its name or by its number; or an operation followed by its operands.
Expression: TypeAlias = float | str | int | tuple[Any, ...]

MOST_CHARACTERS = 10_000
DEEPEST = 50
_MOST_DIGITS = 15  # that `round` can keep
_TOKEN = re.compile(
    r"""\s*+(?:
        `(?P<quoted>(?:[^`]|``)++)`
        | (?P<number>(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?)
        | (?P<name>[^\W\d][\w.]*+)
        | (?P<sign><=|>=|==|!=|[-+*/(),<>=≤≥≠])
    )""",
    re.VERBOSE,
)
_PLAIN_NAME = re.compile(r"[^\W\d][\w.]*")
_SIGNS = {"=": "==", "≤": "<=", "≥": ">=", "≠": "!="}
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_ORDERS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_FUNCTIONS = ("min", "max", "abs", "round", "sqrt", "log", "log1p")
_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "neg": 3}  # how tightly each holds its operands
_HOW = (
    f"use numbers, names, + - * /, brackets and {', '.join(_FUNCTIONS)}; put a name with spaces or signs in `backticks`"
)
_SPLIT_IT = "give a part of it a name and a formula of its own"
_TOO_DEEP = f"it has more than {DEEPEST} levels; {_SPLIT_IT}"

OPERATIONS: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "neg": operator.neg,
    "min": min,
    "max": max,
    "abs": abs,
    "round": lambda x: float(round(x)),
    "sqrt": math.sqrt,
    "log": math.log,
    "log1p": math.log1p,
}
COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


@dataclass(frozen=True)
class Formula:
    expression: Expression  # by names
    undefined: float | Literal["missing"] | None = None  # the result where it has none of its own; None if not stated

    def to_json(self) -> dict[str, Any]:
        """Its keys in the entry of a domain."""
        entry = {"formula": to_json(self.expression)}
        if self.undefined is not None:
            entry["undefined"] = None if self.undefined == "missing" else self.undefined
        return entry

    def __str__(self) -> str:
        return to_text(self.expression)


def parse(text: str) -> Expression:
    """The expression, with its names as they were typed."""
    node, tokens = _tree(text)
    expression = _bounded(node, tokens, DEEPEST)
    _require_short(to_text(expression))
    return expression


def parse_comparison(text: str) -> tuple[str, Expression, Expression]:
    """The sign and the two sides of a comparison."""
    node, tokens = _tree(text)
    if not isinstance(node, ast.Compare) or len(node.ops) != 1:
        raise InputError("a rule makes one comparison, as in `Amount <= Price`, or has the keys `if` and `then`")
    sign = _ORDERS[type(node.ops[0])]
    left, right = (_bounded(side, tokens, DEEPEST - 1) for side in (node.left, *node.comparators))
    _require_short(f"{to_text(left)} {sign} {to_text(right)}")
    return sign, left, right


def names_in(text: str) -> list[str]:
    """The names that an expression or a comparison reads, as they were typed."""
    node, tokens = _tree(text)
    functions = [call.func for call in ast.walk(node) if isinstance(call, ast.Call)]
    read = {name.id for name in ast.walk(node) if isinstance(name, ast.Name) and name not in functions}
    return list(dict.fromkeys(token for key, token in tokens.items() if key in read and isinstance(token, str)))


def _tree(text: str) -> tuple[ast.expr, dict[str, float | str]]:
    """Python's parse of the text, in which each name and number is a stand-in; and what each of those stands for.

    So Python sees nothing of the user's but signs, and its own keywords and forms of number play no part.
    """
    if not isinstance(text, str) or len(text) > MOST_CHARACTERS:
        raise InputError(f"write it as text of at most {MOST_CHARACTERS:,} characters, such as `Amount / Price`")
    tokens: dict[str, float | str] = {}
    pieces = []
    position = 0
    text = text.rstrip()
    while position < len(text):
        token = _TOKEN.match(text, position)
        if not token:
            raise InputError(f"cannot read {text[position:].strip()[:40]!r}; {_HOW}")
        position = token.end()
        if sign := token["sign"]:
            pieces.append(_SIGNS.get(sign, sign))
        else:
            pieces.append(f"t{len(tokens)}")
            tokens[pieces[-1]] = _meaning(token)
    try:
        return ast.parse(" ".join(pieces), mode="eval").body, tokens
    except (RecursionError, MemoryError):  # how Python refuses a very deep tree
        raise InputError(_TOO_DEEP) from None
    except SyntaxError as error:
        if "too many nested" in error.msg:
            raise InputError(_TOO_DEEP) from None
        how = "write it as {if: job is student, then: age < 40}" if text.lower().startswith("if ") else _HOW
        raise InputError(f"cannot read {text[:200]!r}; {how}") from None


def _meaning(token: re.Match[str]) -> float | str:
    if token["quoted"]:
        return token["quoted"].replace("``", "`")
    if token["name"]:
        return token["name"]
    if not math.isfinite(float(token["number"])):
        raise InputError(f"the number {token['number'][:40]} is too large")
    return float(token["number"])


def _bounded(node: ast.expr, tokens: dict[str, float | str], levels: int) -> Expression:
    """The expression, if it has at most so many levels.

    They are counted in the result, as in a certificate, so that the limit is the same however it is written.
    """
    expression = _expression(node, tokens, levels + 1)  # to Python, the sign of a constant is one more level
    if not _fits(expression, levels):
        raise InputError(_TOO_DEEP)
    return expression


def _fits(expression: Expression, levels: int) -> bool:
    if not isinstance(expression, tuple):
        return True
    return levels > 1 and all(_fits(operand, levels - 1) for operand in expression[1:])


def _require_short(text: str) -> None:
    """A certificate's domain is opened again by way of this text, which may be longer than what the user typed."""
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"written out in full, it has more than {MOST_CHARACTERS:,} characters; {_SPLIT_IT}")


def _expression(node: ast.expr, tokens: dict[str, float | str], room: int) -> Expression:
    """`room` is how many levels the node may still have."""
    if room < 1:
        raise InputError(_TOO_DEEP)
    match node:
        case ast.Name():
            return tokens[node.id]
        case ast.BinOp() if type(node.op) in _OPERATORS:
            sides = (_expression(side, tokens, room - 1) for side in (node.left, node.right))
            return (_OPERATORS[type(node.op)], *sides)
        case ast.UnaryOp():
            operand = _expression(node.operand, tokens, room - 1)
            if isinstance(node.op, ast.UAdd):
                return operand
            return 0.0 - operand if isinstance(operand, float) else ("neg", operand)
        case ast.Call(func=ast.Name(id=function)) if not node.keywords:
            return _call(str(tokens[function]).lower(), [_expression(each, tokens, room - 1) for each in node.args])
    raise InputError(f"that is no arithmetic; {_HOW}")


def _call(function: str, operands: list[Expression]) -> Expression:
    if function not in _FUNCTIONS:
        raise unknown("function", function, _FUNCTIONS)
    if function in ("min", "max"):
        if len(operands) < 2:
            raise InputError(f"{function} takes two numbers or more")
        result = operands[0]
        for operand in operands[1:]:
            result = (function, result, operand)
        return result
    if function == "round" and len(operands) == 2:
        return _rounded(*operands)
    if len(operands) != 1:
        raise InputError(f"{function} takes one number")
    return (function, operands[0])


def _rounded(operand: Expression, digits: Expression) -> Expression:
    """Rounding to some decimals, in the steps by which numpy and pandas do it."""
    if not isinstance(digits, float) or not digits.is_integer() or abs(digits) > _MOST_DIGITS:
        raise InputError(f"round takes a whole number of decimals, at most {_MOST_DIGITS}, as in round(x, 2)")
    scale = 10.0 ** abs(digits)
    if digits < 0:
        return ("*", ("round", ("/", operand, scale)), scale)
    return ("/", ("round", ("*", operand, scale)), scale)


def variables_in(expression: Expression) -> list[Any]:
    """The variables that it reads, each once."""
    if isinstance(expression, tuple):
        return list(dict.fromkeys(v for operand in expression[1:] for v in variables_in(operand)))
    return [] if isinstance(expression, float) else [expression]


def operations_in(expression: Expression) -> set[str]:
    if not isinstance(expression, tuple):
        return set()
    return {expression[0]}.union(*map(operations_in, expression[1:]))


def replaced(expression: Expression, replacement: Callable[[Any], Expression]) -> Expression:
    """The same, with each variable replaced."""
    if isinstance(expression, tuple):
        return (expression[0], *(replaced(operand, replacement) for operand in expression[1:]))
    return expression if isinstance(expression, float) else replacement(expression)


def to_json(expression: Expression) -> Any:
    return [expression[0], *map(to_json, expression[1:])] if isinstance(expression, tuple) else expression


def from_json(stated: Any) -> Expression:
    if isinstance(stated, list):
        return (stated[0], *map(from_json, stated[1:]))
    return stated if isinstance(stated, str) else float(stated)


def to_text(expression: Expression, binding: int = 0) -> str:
    """Text that `parse` reads back. It is in brackets if it binds less tightly than `binding`."""
    if isinstance(expression, float):
        return written(expression)
    if not isinstance(expression, tuple):
        name = str(expression)
        return name if _PLAIN_NAME.fullmatch(name) else "`" + name.replace("`", "``") + "`"
    operation, *operands = expression
    if operation not in _BINDING:
        return f"{operation}({', '.join(map(to_text, operands))})"
    own = _BINDING[operation]
    if operation == "neg":
        text = f"-{to_text(operands[0], own)}"
    else:  # floats do not regroup, so a * (b * c) keeps its brackets
        text = f"{to_text(operands[0], own)} {operation} {to_text(operands[1], own + 1)}"
    return f"({text})" if own < binding else text


def value_of(expression: Expression, values: Sequence[Any]) -> float:
    """The result for variables that go by number, none of which is missing.

    It is NaN where it is undefined, and infinite if any step overflows.
    """
    if isinstance(expression, float):
        return expression
    if not isinstance(expression, tuple):
        number: float = values[int(expression)]
        return number
    operands = [value_of(operand, values) for operand in expression[1:]]
    if not all(map(math.isfinite, operands)):
        return math.inf if any(map(math.isinf, operands)) else math.nan
    try:
        return OPERATIONS[expression[0]](*operands) + 0.0  # adding 0.0 turns −0.0 into 0.0
    except (ZeroDivisionError, ValueError):
        return math.nan
