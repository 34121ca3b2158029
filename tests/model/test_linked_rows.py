"""Computed columns in the rows that Python users hold."""

import numpy as np
import pandas as pd
import pytest

from auditor.errors import InputError
from auditor.model.linked_rows import encode_linked
from auditor.model.model import Model
from auditor.model.space import Space
from auditor.tables.rows import Rows
from tests.support.ratio_case import FORMULA, MODEL, model

SPACE = Space(Model(MODEL), FORMULA, rules=["Amount <= Price"])
INPUTS = pd.DataFrame({"Price": [3, 7, 9], "Job": ["none", "fixed", "none"], "Amount": [1, 2, 10]})
WHOLE = INPUTS.assign(LTV=INPUTS.Amount / INPUTS.Price)
ENCODED = np.array([[1, 1 / 3, 1, 3], [2, 2 / 7, 0, 7], [10, 10 / 9, 1, 9]])
FORMS = {
    "frame": lambda frame: frame,
    "dicts": lambda frame: frame.to_dict("records"),
    "tuples": lambda frame: list(frame.itertuples(index=False)),
    "structured": lambda frame: frame.to_records(index=False),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("frame", [INPUTS, WHOLE, WHOLE.astype({"LTV": "float32"})], ids=["absent", "exact", "float32"])
def test_a_computed_column_is_its_formulas(form, frame):
    assert (encode_linked(SPACE, FORMS[form](frame)) == ENCODED).all()


@pytest.mark.parametrize("frame", [INPUTS, WHOLE])
def test_one_row(frame):
    for row in (frame.iloc[1], frame.iloc[1].to_dict(), frame.iloc[[1]]):
        assert (encode_linked(SPACE, row, one_row=True) == ENCODED[[1]]).all()
    with pytest.raises(InputError, match="expected one row"):
        encode_linked(SPACE, frame, one_row=True)


def test_arrays_are_told_apart_by_their_width():
    sums = Space(Model(model(["a", "total", "b"], [{"nodes": [1]}])), {"total": {"formula": "a + b"}})
    for given in ([[1, 2]], [[1, 3, 2]], np.array([1.0, 2.0]), pd.DataFrame([[1, 2]])):
        assert encode_linked(sums, given).tolist() == [[1, 3, 2]]
    assert encode_linked(sums, [1, 2], one_row=True).tolist() == [[1, 3, 2]]
    with pytest.raises(InputError, match="of 3 values"):
        encode_linked(sums, [[1, 2, 3, 4]])

    assert (encode_linked(SPACE, [[1, 1 / 3, "none", 3]]) == ENCODED[[0]]).all()
    with pytest.raises(InputError, match="reads 'Price', which an array of the model's 3 columns lacks"):
        encode_linked(SPACE, [[1, 1 / 3, "none"]])  # as wide as the columns that are not computed


def test_a_row_that_disagrees_keeps_its_value_and_lies_outside():
    with pytest.warns(UserWarning, match=r"leaves out the 1 with another value: such as 0.3334 for 0.3333.* \(row 0\)"):
        X = encode_linked(SPACE, WHOLE.assign(LTV=[0.3334, 2 / 7, 10 / 9]))
    rows = Rows(SPACE, X, np.arange(3))
    assert X[0, 1] == 0.3334
    assert rows.inside.tolist() == [False, True, False]  # the last breaks the rule
    assert (rows.outside, rows.coverage(SPACE.where(None))) == (2, 1 / 3)


def test_missing_and_undefined_values():
    space = Space(Model(MODEL), {"LTV": {"formula": "Amount / Price", "undefined": -1}, "Price": {}})
    frame = INPUTS.assign(Price=[0, None, 5])
    for given in (frame, frame.assign(LTV=[-1, None, 2])):
        assert np.array_equal(encode_linked(space, given)[:, 1], [-1, np.nan, 2], equal_nan=True)
    with pytest.warns(UserWarning, match="no value in 1 row"):
        X = encode_linked(SPACE, frame.assign(Amount=1))
    assert Rows(SPACE, X, np.arange(3)).inside.tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (WHOLE.round(2), r'3 of 3 rows disagree.*row 0 has 0.33, .* gives 0.3333.*"round\(Amount / Price, 2\)"'),
        (WHOLE.assign(LTV=WHOLE.LTV * 100), "correct the formula, or leave the column out"),
        (WHOLE.iloc[0].to_dict() | {"Amount": 3}, "the row has 0.3333333333333333, but Amount / Price gives 1; "),
        (WHOLE.drop(columns="Price"), "a formula or a rule reads 'Price', but there is no column named 'Price'"),
        (INPUTS.drop(columns="Job"), "no column named 'Job'"),
    ],
)
def test_refusals(rows, message):
    with pytest.raises(InputError, match=message):
        encode_linked(SPACE, rows)


@pytest.mark.parametrize(
    ("settings", "can_be_missing"),
    [
        ({}, True),
        ({"Amount": {"missing": False}}, True),
        ({"*": {"missing": False}}, False),
        ({"*": {"missing": False}, "LTV": {"formula": "Amount / Price", "undefined": "missing"}}, True),
        ({"*": {"missing": False}, "LTV": {"formula": "Half / Price"}, "Half": {"formula": "Amount / 2"}}, False),
    ],
)
def test_a_computed_feature_is_missing_only_if_something_can_make_it_so(settings, can_be_missing):
    space = Space(Model(MODEL), FORMULA | settings)
    assert space.variables[space.index("LTV")].domain.missing == can_be_missing
