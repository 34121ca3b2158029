"""Reading, writing and working out expressions, against numpy and pandas."""

import keyword
import math
import random

import numpy as np
import pandas as pd
import pytest

from auditor.errors import InputError
from auditor.model import formula
from auditor.model.formula import DEEPEST, MOST_CHARACTERS, names_in, parse, parse_comparison, to_text
from auditor.model.rules import comparison_text
from tests.support import arithmetic

ODD_NAMES = ["loan amount", "a-b", "x`y", "`", "2nd", "1e5", " padded ", "two\nlines", "a <= b", "f(x)", "€", "#"]
PLAIN_NAMES = ["größe", "收入", "Sepal.Length", "_", "__class__", "t0", "t1", "min", "nan", "inf", "e5"]
NUMBERS = [0.0, 1.0, -1.0, 0.5, 2.5, -3.5, 0.1, 1 / 3, 1e-7, 5e-324, 1e22, -1e308, 1e308]


def as_tuples(expression):
    return tuple(map(as_tuples, expression)) if isinstance(expression, list) else expression


def levels(expression):
    return 1 + max(map(levels, expression[1:])) if isinstance(expression, tuple) else 1


def worked_out(text, **values):
    return formula.value_of(formula.replaced(parse(text), list(values).index), list(values.values()))


@pytest.mark.parametrize(
    ("text", "expression"),
    [
        ("a - b - c", ("-", ("-", "a", "b"), "c")),
        ("a/b*c", ("*", ("/", "a", "b"), "c")),
        ("a + b * (c - 1)", ("+", "a", ("*", "b", ("-", "c", 1.0)))),
        ("-a * +b - -2", ("-", ("*", ("neg", "a"), "b"), -2.0)),
        ("007 + .5 * 1.e-2", ("+", 7.0, ("*", 0.5, 0.01))),
        ("\n MAX(a,\tb, 0)\n", ("max", ("max", "a", "b"), 0.0)),
        ("`x``y` / `2`", ("/", "x`y", "2")),
    ],
)
def test_how_text_is_read(text, expression):
    assert parse(text) == expression


def test_any_name_can_be_read():
    for name in PLAIN_NAMES + keyword.kwlist + keyword.softkwlist:
        assert parse(f"min({name}, 2)") == ("min", name, 2.0)
    for name in ODD_NAMES + PLAIN_NAMES:
        assert parse("1 - `" + name.replace("`", "``") + "`") == ("-", 1.0, name)
    assert names_in("log(`a b`) + min(class, 2) <= class * min") == ["a b", "class", "min"]


@pytest.mark.parametrize(
    ("typed", "sign"), [("<", "<"), (">=", ">="), ("=", "=="), ("==", "=="), ("≤", "<="), ("≥", ">="), ("≠", "!=")]
)
def test_comparisons(typed, sign):
    assert parse_comparison(f"a + 1{typed}-b") == (sign, ("+", "a", 1.0), ("neg", "b"))


@pytest.mark.parametrize("text", ["a", "0 < a < 1", "(a < b) == c", "a < b and b < c", "a <", "a <> b", "a < b, c"])
def test_a_rule_is_one_comparison(text):
    with pytest.raises(InputError):
        parse_comparison(text)


@pytest.mark.parametrize(
    ("message", "texts"),
    [
        (
            "cannot read",
            ['__import__("os")', "a ** b", "a // b", "a % b", "a[0]", "lambda: 1", "a if b else c", "a; b"],
        ),
        ("cannot read", ["", " ", "a b", "(a", "a +", "`a", "``", "0x10", "1_000", "2j", "a # b", "a\0", "(a).real"]),
        ("unknown function", ["a.b()", "__import__(os)", "eval(a)", "exit()", "2(a)"]),
        ("no arithmetic", ["a < b", "a, b", "()", "min(*a, b)", "abs(a)(b)", "round(a, ndigits=2)"]),
        ("takes (one|two) number", ["min(a)", "max()", "abs(a, b)", "log()", "log(a, 10)", "round(a, 1, 2)"]),
        ("whole number of decimals", ["round(a, b)", "round(a, 0.5)", "round(a, 16)", "round(a, -16)"]),
        ("too large", ["1e999", "9" * 400]),
        ("at most 10,000 characters", ["a" * (MOST_CHARACTERS + 1), None, 3, b"a"]),
    ],
)
def test_what_is_no_arithmetic_is_refused(message, texts):
    for text in texts:
        with pytest.raises(InputError, match=message):
            parse(text)


def test_code_is_never_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for text in ('open("made", "w")', '__import__("os").mkdir("made")', "open(`made`, `w`)"):
        with pytest.raises(InputError):
            parse(text)
    assert parse('`open("made", "w")`') == 'open("made", "w")'
    assert not list(tmp_path.iterdir())


GROWING = {
    "sum": lambda n: "+".join("a" * (n + 1)),
    "signs": lambda n: "-" * n + "a",
    "brackets": lambda n: "a-(" * n + "-1" + ")" * n,
    "calls": lambda n: "abs(" * n + "a" + ")" * n,
    "operands": lambda n: "max(-1" + ",a" * n + ")",
    "decimals": lambda n: "round(" * n + "a" + ",2)" * n,
}


@pytest.mark.parametrize("shape", GROWING)
@pytest.mark.parametrize(
    ("read", "write", "rest"),
    [(parse, to_text, ""), (parse_comparison, comparison_text, "<1")],
    ids=["formula", "rule"],
)
def test_whatever_is_not_too_deep_can_be_read_back(shape, read, write, rest):
    """A certificate's domain is opened again by way of its text."""
    deepest = 0
    for count in [*range(1, DEEPEST + 3), 300, 1000]:
        try:
            expression = read(GROWING[shape](count) + rest)
        except InputError as error:
            assert f"more than {DEEPEST} levels" in str(error)
            continue
        assert read(write(expression)) == expression
        deepest = levels(expression)
    assert DEEPEST - 3 < deepest <= DEEPEST


@pytest.mark.parametrize("text", ["-" * 9999 + "a", "(" * 4999 + "a" + ")" * 4999, "a" + "+a" * 4999], ids=range(3))
def test_nesting_that_python_cannot_parse_is_too_deep(text):
    with pytest.raises(InputError, match=f"more than {DEEPEST} levels"):
        parse(text)


def test_what_would_be_too_long_to_read_back_is_refused():
    name = "a" * (MOST_CHARACTERS - 4)
    assert to_text(parse(f"{name}+b")) == f"{name} + b"
    for read, text in ((parse, f"{name}+b+c"), (parse_comparison, f"{name}<=b")):
        with pytest.raises(InputError, match="10,000 characters"):
            read(text)


def test_text_and_json_are_read_back():
    rng = random.Random(0)
    for _ in range(500):
        stated = arithmetic.random_expression(rng, [*ODD_NAMES, *PLAIN_NAMES, "if", *NUMBERS], 4)
        assert formula.from_json(stated) == as_tuples(stated)
        assert formula.to_json(as_tuples(stated)) == stated
        assert parse(to_text(as_tuples(stated))) == as_tuples(with_signs_in_constants(stated))


def with_signs_in_constants(expression):
    if not isinstance(expression, list):
        return expression
    operation, *operands = map(with_signs_in_constants, expression)
    return -operands[0] if operation == "neg" and isinstance(operands[0], float) else [operation, *operands]


def test_values_are_those_of_numpy():
    rng = random.Random(1)
    outcomes = set()
    for _ in range(1000):
        stated = arithmetic.random_expression(rng, [*"abc" * 4, *NUMBERS], 3, arithmetic.WITHOUT_LOGS)
        x = {name: rng.choice([rng.choice(NUMBERS), rng.uniform(-9, 9)]) for name in "abc"}
        found = worked_out(to_text(as_tuples(stated)), **x)
        try:
            expected = arithmetic.value_of(stated, x)
        except OverflowError:
            assert math.isinf(found), (stated, x)
            outcomes.add("overflow")
            continue
        assert math.isnan(found) if expected == arithmetic.UNDEFINED else found == expected, (stated, x)
        outcomes.add(type(expected))
    assert outcomes == {"overflow", str, float}


@pytest.mark.parametrize(("name", "edge"), [("log", 0.0), ("log1p", -1.0)])
def test_logarithms_are_those_of_numpy_but_for_the_last_bits(name, edge):
    for x in [np.nextafter(edge, 1), 1e-20, 0.3, 1.0, 7.0, 1e308]:
        assert worked_out(f"{name}(x)", x=float(x)) == pytest.approx(getattr(np, name)(x), rel=1e-15, abs=0)
    for x in (edge, edge - 1):
        assert math.isnan(worked_out(f"min({name}(x), 0)", x=x))


@pytest.mark.parametrize("digits", [-15, -2, -1, 0, 1, 2, 3, 15])
def test_rounding_is_that_of_pandas(digits):
    rng = np.random.default_rng(2)
    halves = (np.arange(-20, 20) + 0.5) / 10.0**digits
    column = pd.Series([*halves, 2.675, 1.005, *(rng.normal(size=40) * 10.0 ** rng.integers(-3, 17, 40))])
    assert [worked_out(f"round(x, {digits})", x=x) for x in column.tolist()] == column.round(digits).tolist()
