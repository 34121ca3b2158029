"""Matching columns to features, and values to numbers and labels."""

import sys
from math import inf, nan

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from auditor.errors import InputError
from auditor.model.feature import Feature
from auditor.model.rows import check_accepted, encode_frame, encode_row, infer_groups

pytestmark = pytest.mark.filterwarnings("ignore:.*(respelled|took) :UserWarning")  # see tables/test_notes.py


def numeric(*names):
    return [Feature(name) for name in names]


def category(*labels, other=True):
    return Feature("c", "categorical", categories=labels, other=other)


FLAG = Feature("c", "boolean", categories=(False, True))
MIXED = [Feature("net_income"), category("NA", "b")]


@pytest.mark.parametrize(
    "row",
    [
        {"c": "b", "net_income": 2, "spare": object()},
        {" C": " B ", "Net Income": "2.0"},
        pd.Series({"c": "b", "net_income": 2.0}),
        pd.Series([2, "b"]),
        pd.DataFrame({"c": pd.Categorical(["b"], ["z", "b"]), "net_income": pd.array([2], "Int64")}),
        [2, "b"],
        np.array([2, "b"], object),
        np.array([["2", "b"]]),
    ],
)
def test_every_form_of_a_row(row):
    assert encode_row(MIXED, row).tolist() == [2, 1]


def test_a_float_array_is_copied_exactly():
    row = np.array([0.1, nan], np.float32)
    assert_array_equal(encode_row(numeric("a", "b"), row), [0.10000000149011612, nan])
    assert encode_row([category(7, 3)], np.array([3.0])).tolist() == [1]
    assert encode_frame([category(7, 3)], np.array([[3.0], [7.0]])).tolist() == [[1], [0]]


@pytest.mark.parametrize(
    ("feature", "cells", "codes"),
    [
        (category("NA", "None"), ["NA", "None", None, nan, pd.NA, "", "new"], [0, 1, nan, nan, nan, nan, 2]),
        (category("a", "A", "b c", "é"), ["A", "a", " A", "B  C", "e\u0301"], [1, 0, 1, 2, 3]),
        (category(5, 3), ["3", 3, 3.0, "3.0", "3.00e+00", np.int8(5), 4], [1, 1, 1, 1, 1, 0, 2]),
        (category("01", "1", "2"), ["01", "1", 2.0], [0, 1, 2]),
        (category(2**53, 2**53 + 1), [str(2**53 + 1), 2**53], [1, 0]),
        (FLAG, [True, "FALSE", "yes", "No", 1, "0", 0.0, None], [1, 0, 1, 0, 1, 0, 0, nan]),
        (Feature("c"), ["True", "false", "1", np.True_, ""], [1, 0, 1, 1, nan]),
        (Feature("c"), ["0.1", " -2e3 ", 5, None], [0.1, -2000, 5, nan]),
    ],
)
def test_values(feature, cells, codes):
    assert_array_equal(encode_frame([feature], pd.DataFrame({"c": pd.Series(cells, dtype=object)}))[:, 0], codes)
    assert_array_equal([encode_row([feature], {"c": cell})[0] for cell in cells], codes)


@pytest.mark.parametrize(
    ("feature", "cells", "cause"),
    [
        *((Feature("c"), [2.5, text], "not a number") for text in ("NA", "nan", "inf", "1_0", "yes", [1])),
        (Feature("c"), [1, pd.Timestamp(0)], "not a number"),
        (Feature("c"), [1, inf], "infinite"),
        (Feature("c"), ["1", "1e999"], "infinite"),
        (FLAG, [1, 2], "not true or false"),
        (category("a", other=False), ["a", "b"], "does not accept 'b'"),
        (category("ab", "AB"), ["ab", "Ab"], "could be"),
        (category("a", "b"), ["a", 1], "give the category's label"),
        (category("a", "b"), ["a", "#N/A"], "spreadsheet's error"),
        (category(0, 1), [0, "clay"], "not a whole number"),
        (category(0, 1), [0, 0.5], "not a whole number"),
    ],
)
def test_a_bad_value_is_named_with_its_row_and_column(feature, cells, cause):
    with pytest.raises(InputError, match=f"row 1, column 'c': .*{cause}"):
        encode_frame([feature], pd.DataFrame({"c": cells}))


@pytest.mark.parametrize(
    ("names", "row", "cause"),
    [
        (["income"], {"incme": 1}, "did you mean 'incme'"),
        (["a b"], {"A B": 1, "a_b": 2}, "both match"),
        (["a b", "a_b"], {"A B": 1}, "matches both"),
        (["a", "A"], {"a": 1}, "no column named 'A'"),
        (["a"], pd.DataFrame([[1, 2]], columns=["a", "a"]), "both match"),
        (["f0", "f1"], {"x": 1, "y": 2}, "saved without feature names"),
        (["Column_0"], {"x": 1}, "saved without feature names"),
        (["a"], np.array([inf]), "infinite"),
        (["a"], np.zeros(2), "of 1 values"),
        (["a"], np.zeros((2, 1)), "one row"),
        (["a"], None, "NoneType"),
        (["income", "income_log"], {"income": 1}, "no column named 'income_log'"),
        (["age_squared"], {"age": 30}, "no column named 'age_squared'"),
    ],
)
def test_rows_that_do_not_fit(names, row, cause):
    with pytest.raises(InputError, match=cause):
        encode_row(numeric(*names), row)


def test_an_exact_name_wins():
    assert encode_row(numeric("a", "A", "b"), {"A": 2, "B": 9, "b": 3, "a": 1}).tolist() == [1, 2, 3]


def test_a_rejected_label_can_wait_for_the_check():
    features = [category("a", other=False)]
    X = encode_frame(features, pd.DataFrame({"c": ["a", "b"]}), keep_unseen=True)
    assert X.tolist() == [[0], [1]]
    check_accepted(features, X[:1])
    with pytest.raises(InputError, match="row 1, column 'c'"):
        check_accepted(features, X)


@pytest.mark.parametrize("options", [{}, {"drop_first": True}, {"dummy_na": True}, {"prefix_sep": "="}])
def test_a_column_feeds_its_one_hot_columns_as_pandas_makes_them(options):
    frame = pd.DataFrame({"home": ["a b", "c_d", None, "e"], "home_type": [-1, 2, 3, 2], "x": [1.5, 2, 3, 4]})
    dummies = pd.get_dummies(frame, columns=["home", "home_type"], **options)
    for features in (numeric(*dummies), numeric(*(name.replace(" ", "_") for name in dummies))):
        assert_array_equal(encode_frame(features, frame), dummies.to_numpy(float))
        assert_array_equal(encode_frame(features, dummies), dummies.to_numpy(float))
        assert_array_equal(encode_row(features, frame.iloc[0]), dummies.to_numpy(float)[0])


def test_declared_groups():
    features = [Feature("n"), Feature("s", "boolean", categories=(False, True))]
    groups = {"region": {"n": "north", "s": "south"}}
    frame = pd.DataFrame({"Region": ["South", "north", "east", None]})
    assert encode_frame(features, frame, groups).tolist() == [[0, 1], [1, 0], [0, 0], [0, 0]]
    assert encode_row(features, {"n": 1, "s": False}, groups).tolist() == [1, 0]


def test_inferred_groups():
    assert infer_groups(numeric("x", "r_a", "r_b_c", "r_b_d"), ["x", "R", "r_b"]) == {
        "R": {"r_a": "a"},
        "r_b": {"r_b_c": "c", "r_b_d": "d"},
    }
    with pytest.raises(InputError, match="holds none of their labels"):
        encode_frame(numeric("date_year"), pd.DataFrame({"date": ["2020-01-01", "2021-01-01"]}))


@pytest.mark.parametrize(
    ("ends", "outside", "words"),
    [
        ((-1.0, 2.5), 2.6, "from -1 to 2.5"),
        ((0.0, sys.float_info.max), -5e-324, "of at least 0"),
        ((-sys.float_info.max, 1.0), 2, "of at most 1"),
    ],
)
def test_a_number_outside_the_range_is_refused_with_the_range(ends, outside, words):
    features = [Feature("x", range=ends)]
    X = np.array([*ends, nan, outside])[:, None]
    check_accepted(features, X[:3])
    with pytest.raises(InputError, match=f"row 3, column 'x': the model accepts only numbers {words};"):
        check_accepted(features, X)


@pytest.mark.parametrize("value", [1.5, -0.0, 7, 2**70 + 1, nan, True, None, "2.5", np.float32(0.1)])
def test_a_dict_is_encoded_as_the_same_row_in_a_table(value):
    features = numeric("a", "b")
    row = {"b": value, "a": 3}
    assert_array_equal(encode_row(features, row), encode_frame(features, [row])[0])


@pytest.mark.parametrize("value", [inf, -inf, 10**400])
def test_a_dict_of_numbers_may_hold_no_infinite_one(value):
    with pytest.raises(InputError, match="column 'b': the number is infinite or too large"):
        encode_row(numeric("a", "b"), {"a": 1.0, "b": value})
