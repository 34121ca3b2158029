"""What `audit init` finds in a table: the formulas, groups and rules that were put into it, and no others."""

import numpy as np
import pandas as pd
import pytest

from auditor.case.proposals import propose
from tests.support.tables_to_mine import model_of, raw_columns

FUNCTIONS = {"round": np.round, "log": np.log, "log1p": np.log1p, "sqrt": np.sqrt}


def proposed(columns, unused=(), categories=None):
    model = model_of([name for name in columns if name not in unused], categories)
    return propose(model, {name: np.asarray(x, float) for name, x in columns.items()}, {})


def formulas(proposal):
    return {name: setting["formula"] for name, setting in proposal.needed.items() if "formula" in setting}


@pytest.mark.parametrize(
    "formula",
    [
        *("a + b", "a - b", "a * b", "c * c", "a / b", "100 * a / b", "a / (b + 1)", "log(a)", "log1p(a)", "sqrt(a)"),
        *("a + b + c", "a + b - c", "a - b - c", "a / c / d", "a / (c * d)", "a / (c * c)", "a * b / c", "a / b * c"),
        *("(a - b) / a", "a / (a + b)", "(a + b) / c", "(a - b) * c", "a * b + c", "a / b + c"),
        *("round(a / c)", "round(a / b, 2)", "round(a / c / d, 3)", "round(a / b, 6)"),
    ],
)
def test_a_formula_is_found_as_it_was_written(formula):
    raw = raw_columns()
    assert formulas(proposed(raw | {"y": eval(formula, FUNCTIONS, raw)})) == {"y": formula}


def test_a_ratio_is_the_computed_column_wherever_it_stands_and_however_it_was_saved():
    raw = raw_columns()
    ratio = raw["a"] / raw["b"]
    for saved in (ratio, ratio.astype(np.float32), [float(f"{x:.8g}") for x in ratio]):
        assert formulas(proposed({"y": saved} | raw)) == {"y": "a / b"}
    found = proposed({"y": [float(f"{x:.6g}") for x in ratio]} | raw)
    setting, mined = found.nearly["y"]
    assert (formulas(found), setting["formula"], mined.far_off) == ({}, "a / b", 0)


def test_formulas_that_share_columns_make_no_cycle():
    raw = raw_columns()
    raw |= {"rest": raw["b"] + raw["c"], "total": raw["a"] + raw["b"] + raw["c"], "copy": raw["d"]}
    assert formulas(proposed(raw)) == {"rest": "b + c", "total": "a + rest", "copy": "d"}


def test_unused_columns_are_listed_if_the_model_depends_on_them():
    raw = raw_columns()
    raw |= {"monthly": raw["a"] / raw["c"], "burden": raw["a"] / raw["c"] / raw["d"], "profit": raw["b"] - raw["d"]}
    assert proposed(raw, unused=("a", "monthly", "profit")).needed == {
        "monthly": {"formula": "a / c"},
        "burden": {"formula": "monthly / d"},
        "a": {},
        "c": {"min": 1},
        "d": {"min": 1},
    }


@pytest.mark.parametrize(("filler", "stated"), [(np.nan, "missing"), (0, 0), (999, 999)])
def test_an_undefined_result_is_the_one_in_the_table(filler, stated):
    raw = raw_columns()
    ratio = raw["a"] / raw["b"]
    raw["b"][::9], ratio[::9] = 0, filler
    raw["a"][::10] = ratio[::10] = np.nan
    assert proposed(raw | {"y": ratio}).needed == {"y": {"formula": "a / b", "undefined": stated}}


def test_a_divisor_that_is_never_zero_gets_a_limit_or_a_guess():
    raw = raw_columns()
    small, signed = raw["b"] / 64, raw["b"] - 1500.5
    assert proposed(raw | {"b": small, "y": raw["a"] / small}).needed["b"] == {"min": 0.01}
    found = proposed(raw | {"b": signed, "y": raw["a"] / signed})
    assert (found.needed["y"]["undefined"], found.guessed) == ("missing", {"y"})


def test_a_formula_is_tried_on_the_rows_beyond_the_sample():
    raw = raw_columns(rows=9000)
    total = raw["a"] + raw["b"]
    total[[1, 4001]] = 5, np.nan
    found = proposed(raw | {"y": total})
    assert (formulas(found), found.nearly["y"][1].wrong) == ({}, 2)


def test_a_formula_must_hold_on_the_computed_values_of_its_operands():
    raw = raw_columns()
    raw["a"][7], raw["b"][7], raw["c"][7] = 1, 10, 5  # 0.1 * 5 rounds down, and float32's 0.1 * 5 rounds up
    ratio = (raw["a"] / raw["b"]).astype(np.float32).astype(float)
    found = proposed(raw | {"ratio": ratio, "y": np.round(ratio * raw["c"])})
    assert (formulas(found), list(found.nearly)) == ({"ratio": "a / b"}, ["y"])


def test_three_operands_are_found_among_many_columns():
    rng = np.random.default_rng(0)
    columns = {f"x{i}": rng.integers(1, 10_000, 200).astype(float) for i in range(100)}
    found = proposed(columns | {"y": columns["x90"] / columns["x3"] / columns["x41"]})
    assert (formulas(found), found.rules) == ({"y": "x90 / x3 / x41"}, [])


def test_dummy_columns_are_grouped_only_if_no_row_has_two():
    rng = np.random.default_rng(0)
    labels = {"heat": ["gas", "oil", "wood"], "heat_grade": ["a", "b"], "job": ["part_time", "full_time", "none"]}
    frame = pd.get_dummies(pd.DataFrame({name: rng.choice(each, 99) for name, each in labels.items()}))
    frame = frame.drop(columns="job_none").assign(has_cat=rng.random(99) < 0.5, has_dog=rng.random(99) < 0.5)
    frame = frame.join(pd.get_dummies(rng.choice(["red", "green", "blue"], 99)))
    found = proposed(dict(frame))
    assert {name: setting["one_hot"] for name, setting in found.dummies.items()} == {
        "heat": {"heat_gas": "gas", "heat_oil": "oil", "heat_wood": "wood"},
        "heat_grade": "heat_grade_*",
        "job": "job_*",
        "blue to red": {"blue": "blue", "green": "green", "red": "red"},
    }
    assert (found.extents["heat"], "job" in found.extents) == ({"other": False}, False)


def test_rules_are_those_that_were_put_in_without_what_follows_from_them():
    rng = np.random.default_rng(0)
    low, middle, high = np.sort(rng.random((3, 2000)), axis=0)
    role = rng.integers(0, 3, 2000)
    columns = {"low": low, "middle": middle, "high": high, "huge": 5 + rng.random(2000), "ratio": low / high}
    columns |= {"role": role, "sex": np.where(role == 0, 1, rng.integers(0, 2, 2000))}
    found = proposed(columns, categories={"role": ["Husband", "Child", "Single"], "sex": ["Female", "Male"]})
    strengths = {str(rule.setting): rule.strength for rule in found.rules}
    assert strengths == {
        "low <= middle": pytest.approx((low[:, None] > middle).mean(), abs=0.01),
        "middle <= high": pytest.approx((middle[:, None] > high).mean(), abs=0.01),
        "{'if': 'role is Husband', 'then': 'sex is Male'}": pytest.approx(1 / 9, abs=0.01),
    }


def test_a_rule_that_a_held_out_row_breaks_is_widened_or_dropped():
    from auditor.case.mining.rules import held_out_rows

    rng = np.random.default_rng(0)
    held = held_out_rows(2000)
    job = rng.integers(0, 2, 2000)
    years = np.where(job == 0, rng.integers(0, 2, 2000), rng.integers(0, 9, 2000))
    low, high = np.sort(rng.random((2, 2000)), axis=0)
    years[np.flatnonzero(held & (job == 0))[:5]] = 2
    low[np.flatnonzero(held)[0]] = 2
    columns = {"job": job, "years": years, "low": low, "high": high}
    rules = proposed(columns, categories={"job": ["student", "clerk"]}).rules
    (rule,) = [each for each in rules if "years" in str(each.setting)]
    assert (rule.setting, rule.held_out) == ({"if": "job is student", "then": "years <= 2"}, 5 / 500)
    assert "low <= high" not in [each.setting for each in rules]


@pytest.mark.parametrize("rows", [1, 2, 3, 10, 60, 1000])
def test_unrelated_columns_suggest_no_formula_and_no_rule(rows):
    rng = np.random.default_rng(rows)
    columns = raw_columns(rows) | {f"count{i}": rng.poisson(1, rows) for i in range(6)}
    found = proposed(columns | {"gap": np.full(rows, np.nan), "one": np.ones(rows)})
    assert (found.needed, found.nearly, found.rules) == ({}, {}, [])
