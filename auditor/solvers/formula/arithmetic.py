"""Steps of float64 arithmetic as facts in linear arithmetic over exact numbers.

Each step has a real for its rounded result. Every fact holds of the floats that the steps really give, so no input is
lost, and `unsat` is a proof. The facts do not pin the results down, so a model of them may be no input.

A linear step lies within a rounding error of its exact result. Against a constant t, a step can be stated with no error
at all, which is a *cut*. Rounding never reverses an order, so a sum or a ratio is at most t just when its exact result
is below the edge between t and the next float; and for a ratio that is linear once the divisor's sign is known. A step
with one unknown operand is monotone, so its cut is a cut of that operand. `refinement.py` adds cuts where a model needs
them.

All of it carries the truth for the second opinion and for exported files.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from auditor.model.feature import above, below
from auditor.solvers.formula import floats
from auditor.solvers.formula.encoding import number
from auditor.solvers.formula.logic import FALSE, TRUE, conjunction, implication, negation, truth

_ROUNDING = Fraction(1, 2**52)  # a step is off by less than this share of its exact result,
_UNDERFLOW = Fraction(1, 2**128)  # and by less than this besides, if it is a product or a ratio
_FAR = 1e38  # a cut at the end of a precision's range has huge coefficients, and so is left to refinement
_KEEP_WHOLE = ("+", "-", "*", "min", "max", "neg", "abs")
_CHOICE = "choice"  # in place of an operation: the result is one of the operands
_RELATIONS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


@dataclass(frozen=True, eq=False)
class Real:
    """A float: a constant, an unknown, or the result of a step. Its `str` is its term in SMT-LIB."""

    term: str
    whole: bool = False
    constant: float | None = None
    op: str | None = None
    operands: tuple[Real, ...] = ()
    cuts: set[float] = field(default_factory=set)

    def __str__(self) -> str:
        return self.term

    @property
    def unknown_operands(self) -> list[Real]:
        return [operand for operand in self.operands if operand.constant is None]

    @property
    def is_curved(self) -> bool:
        """Whether it is a step that no linear equation comes near."""
        if self.op == "*":
            return len(self.unknown_operands) == 2
        if self.op == "/":
            return self.operands[1].constant is None
        return self.op in ("sqrt", "log", "log1p")


class Step(NamedTuple):
    """An operation and its result, which may be a constant, or one of the operands."""

    op: str
    operands: tuple[Real, ...]
    result: Real


Cut = tuple[Real, float]


class Arithmetic:
    """Makes reals named x0.., and gathers the declarations and facts about them in `lines`."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.has_integers = False
        self._count = 0
        self._constants: dict[float, Real] = {}
        self._results: dict[tuple[str, tuple[Real, ...]], Real] = {}
        self._ordered: set[tuple[Step, Step]] = set()

    def take(self) -> str:
        """The lines that have not been taken yet."""
        text = "\n".join(self.lines)
        self.lines = []
        return text

    def state(self, fact: str) -> None:
        if fact != TRUE:
            self.lines.append(f"(assert {fact})")

    def constant(self, x: float) -> Real:
        x = float(x)
        if x not in self._constants:
            self._constants[x] = Real(_text(x), x.is_integer(), x)
        return self._constants[x]

    def unknown(self, whole: bool = False) -> Real:
        real = self._declared(whole)
        if whole:
            self.state(self.is_whole(real))
        return real

    def _declared(self, whole: bool, op: str | None = None, operands: tuple[Real, ...] = ()) -> Real:
        return Real(self._name("x", "Real"), whole, None, op, operands)

    def _name(self, letter: str, sort: str) -> str:
        name = f"{letter}{self._count}"
        self._count += 1
        self.lines.append(f"(declare-const {name} {sort})")
        return name

    def is_whole(self, real: Real) -> str:
        """A statement that can be made true just if the real is a whole number. It must not be negated."""
        if real.constant is not None:
            return truth(real.whole)
        self.has_integers = True
        return f"(= {real} (to_real {self._name('k', 'Int')}))"

    def choice(self, condition: str, chosen: Real, otherwise: Real) -> Real:
        if condition in (TRUE, FALSE):
            return chosen if condition == TRUE else otherwise
        real = self._declared(chosen.whole and otherwise.whole, _CHOICE, (chosen, otherwise))
        self.state(f"(= {real} (ite {condition} {chosen} {otherwise}))")
        return real

    def step(self, op: str, *operands: Real) -> Step:
        """The operation on these operands. Where it is undefined, its result is some float that means nothing."""
        if (op, operands) not in self._results:
            self._results[op, operands] = self._plain_result(op, operands) or self._result(op, operands)
        return Step(op, operands, self._results[op, operands])

    def _plain_result(self, op: str, operands: tuple[Real, ...]) -> Real | None:
        """The result, if it takes no real of its own."""
        constants = [operand.constant for operand in operands if operand.constant is not None]
        if op in ("*", "/") and 0 in constants:
            return self.constant(0)
        if op == "round" and operands[0].whole:
            return operands[0]
        if len(constants) < len(operands):
            return None
        least, largest = floats.results(op, *constants)
        if not math.isfinite(least):
            return self.unknown()
        return self.constant(least) if least == largest else None

    def _result(self, op: str, operands: tuple[Real, ...]) -> Real:
        whole = op == "round" or (op in _KEEP_WHOLE and all(operand.whole for operand in operands))
        result = self._declared(whole, op, operands)
        a, b = operands[0], operands[-1]
        if op in ("min", "max"):
            self.state(f"(= {result} (ite ({'<=' if op == 'min' else '>='} {a} {b}) {a} {b}))")
        elif op == "neg":
            self.state(f"(= {result} (- {a}))")
        elif op == "abs":
            self.state(f"(= {result} {_size(a)})")
        elif op == "round":
            self.state(self.is_whole(result))
            self.state(f"(<= (- {a} (/ 1 2)) {result} (+ {a} (/ 1 2)))")
        elif op == "sqrt":
            self.state(f"(>= {result} 0)")
        elif op in ("log", "log1p"):
            if a.constant is not None:
                least, largest = floats.results(op, a.constant)
                self.state(f"(<= {_text(least)} {result} {_text(largest)})")
        elif not result.is_curved:
            self._state_rounding(result)
        if op in ("*", "/"):
            self._state_sign(result)
        return result

    def _state_rounding(self, result: Real) -> None:
        """A linear step is within a rounding error of its exact result, and has none on small whole numbers."""
        exact = _exact_result(result)
        underflow = number(_UNDERFLOW if result.op in ("*", "/") else 0)
        smaller, larger = (f"(* {number(1 + sign * _ROUNDING)} {exact})" for sign in (-1, 1))
        for sign, low, high in ((">=", smaller, larger), ("<=", larger, smaller)):
            near = f"(<= (- {low} {underflow}) {result} (+ {high} {underflow}))"
            self.state(implication(f"({sign} {exact} 0)", near))
        if result.whole:
            small = f"(<= {number(-floats.ALL_WHOLE)} {exact} {floats.ALL_WHOLE})"
            self.state(implication(small, f"(= {result} {exact})"))

    def _state_sign(self, result: Real) -> None:
        """A product or a ratio has the sign that its operands give it, or is 0."""
        a, b = result.operands
        for sign_of_a in (">=", "<="):
            for sign_of_b in (">=", "<="):
                signs = conjunction(_signed(a, sign_of_a), _signed(b, sign_of_b))
                self.state(implication(signs, _signed(result, ">=" if sign_of_a == sign_of_b else "<=")))

    def undefined(self, step: Step) -> str:
        """The statement that the step has no result."""
        last = step.operands[-1]
        if step.op == "/":
            return self.compared("==", last, self.constant(0))
        if step.op == "sqrt":
            return negation(self.at_least(last, 0.0))
        if step.op in ("log", "log1p"):
            return self.at_most(last, 0.0 if step.op == "log" else -1.0)
        return FALSE

    def compared(self, relation: str, a: Real, b: Real) -> str:
        """The statement that a comparison holds. If one side is a constant, the other is cut there."""
        if a.constant is not None and b.constant is not None:
            return truth(_RELATIONS[relation](a.constant, b.constant))
        for side, other in ((a, b), (b, a)):
            if other.constant is not None:
                self.cut(side, other.constant)
                self.cut(side, below(other.constant))
        return f"({ {'==': '=', '!=': 'distinct'}.get(relation, relation) } {a} {b})"

    def at_most(self, real: Real, t: float) -> str:
        if real.constant is not None or math.isinf(t):
            return truth((real.constant or 0.0) <= t)
        if abs(t) < _FAR:
            self.cut(real, t)
        return f"(<= {real} {_text(t)})"

    def at_least(self, real: Real, t: float) -> str:
        if real.constant is not None or math.isinf(t):
            return truth((real.constant or 0.0) >= t)
        if abs(t) < _FAR:
            self.cut(real, below(t))
        return f"(>= {real} {_text(t)})"

    def cut(self, real: Real, t: float) -> None:
        """State that the real is at most t or at least its next value, and all that is linear about which it is."""
        waiting = [(real, t)]
        while waiting:
            waiting += self._cut(*waiting.pop())

    def _cut(self, real: Real, t: float) -> list[Cut]:
        """Make one cut, and return the cuts of operands on which it turns."""
        following = above(t)
        if real.whole and abs(t) < floats.ALL_WHOLE:
            t = float(math.floor(t))
            following = t + 1
        if real.constant is not None or t in real.cuts:
            return []
        real.cuts.add(t)
        self.state(f"(or (<= {real} {_text(t)}) (>= {real} {_text(following)}))")
        if real.op in ("min", "max", _CHOICE):
            return [(operand, t) for operand in real.operands]
        if real.op == "abs":
            return [(real.operands[0], end) for end in (t, below(-t)) if t >= 0]
        if real.op == "/" and real.is_curved:
            self._cut_ratio(real, t)
        elif len(real.unknown_operands) == 1:
            return self._cut_monotone(real, t)
        elif real.op in ("+", "-"):
            edge, included = floats.rounding_edge(t)
            rounds_down = f"({'<=' if included else '<'} {_exact_result(real)} {number(edge)})"
            self.state(f"(= (<= {real} {_text(t)}) {rounds_down})")
        return []

    def _cut_ratio(self, ratio: Real, t: float) -> None:
        a, b = ratio.operands
        edge, included = floats.rounding_edge(t)
        for sign, relation in ((">", "<"), ("<", ">")):
            rounds_down = f"({relation}{'=' if included else ''} {a} (* {number(edge)} {b}))"
            self.state(implication(f"({sign} {b} 0)", f"(= (<= {ratio} {_text(t)}) {rounds_down})"))

    def _cut_monotone(self, real: Real, t: float) -> list[Cut]:
        """Find by bisection where the one unknown operand takes the step across t, which is where to cut it."""
        (operand,) = real.unknown_operands

        def sides(x: float) -> set[bool]:
            """Whether the result is at most t: both answers, if that depends on the library."""
            values = [x if each.constant is None else each.constant for each in real.operands]
            return {result <= t for result in floats.results(str(real.op), *values)}

        rises = _rises(real)
        surely_before = floats.last_float(lambda x: sides(x) == {rises})
        perhaps_before = floats.last_float(lambda x: rises in sides(x))
        before = f"({'<=' if rises else '>'} {real} {_text(t)})"
        if surely_before > -math.inf:
            self.state(implication(f"(<= {operand} {_text(surely_before)})", before))
        if perhaps_before < floats.LARGEST:
            self.state(implication(f"(> {operand} {_text(perhaps_before)})", negation(before)))
        return [(operand, end) for end in (surely_before, perhaps_before) if abs(end) < _FAR]

    def keep_order(self, first: Step, second: Step) -> None:
        """State how the results of one operation compare, given how its operands do: rounding reverses no order."""
        if first.result is second.result or (first, second) in self._ordered:
            return
        self._ordered.add((first, second))
        for lower, higher in ((first, second), (second, first)):
            a, b, c, d = lower.operands[0], lower.operands[-1], higher.operands[0], higher.operands[-1]
            no_larger = f"(<= {_size(lower.result)} {_size(higher.result)})"
            no_higher = f"(<= {lower.result} {higher.result})"
            if lower.op in ("+", "-"):
                self.state(implication(f"(<= ({lower.op} {a} {b}) ({lower.op} {c} {d}))", no_higher))
            elif lower.op == "*":
                self.state(implication(f"(and (<= {_size(a)} {_size(c)}) (<= {_size(b)} {_size(d)}))", no_larger))
            elif lower.op == "/":
                grows = f"(and (<= {_size(a)} {_size(c)}) (>= {_size(b)} {_size(d)}) (distinct {d} 0))"
                self.state(implication(grows, no_larger))
            elif lower.op in ("round", "sqrt", "log", "log1p"):
                self.state(implication(f"(<= {a} {c})", no_higher))


def _text(x: float) -> str:
    """The float as a term. Strict solvers take no bare integer where the other branch of an `ite` is a real."""
    if not x.is_integer():
        return number(floats.exact(x))
    return f"{int(x)}.0" if x >= 0 else f"(- {int(-x)}.0)"


def _size(real: Real) -> str:
    if real.constant is not None:
        return _text(abs(real.constant))
    return f"(ite (>= {real} 0) {real} (- {real}))"


def _signed(real: Real, relation: str) -> str:
    if real.constant is not None:
        return truth(_RELATIONS[relation](real.constant, 0))
    return f"({relation} {real} 0)"


def _exact_result(step: Real) -> str:
    """The term for a linear step before it is rounded."""
    a, b = step.operands
    if step.op == "/":
        assert b.constant
        return f"(* {number(1 / Fraction(b.constant))} {a})"
    return f"({step.op} {a} {b})"


def _rises(step: Real) -> bool:
    """Whether a monotone step rises with its one unknown operand."""
    if step.op == "-":
        return step.operands[0].constant is None
    if step.op in ("*", "/"):
        return all(operand.constant is None or operand.constant > 0 for operand in step.operands)
    return step.op != "neg"
