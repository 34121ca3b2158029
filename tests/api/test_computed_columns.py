"""Rows with and without their computed columns, through `Auditor`."""

import pandas as pd
import pytest

from auditor import Auditor, InputError
from tests.support.ratio_case import FORMULA, MODEL, model

ROW = {"Amount": 2, "Price": 7, "Job": "fixed"}


@pytest.mark.parametrize("row", [ROW, ROW | {"LTV": 0.28571429}])
def test_a_row_gets_its_formulas_values(row):
    auditor = Auditor(MODEL, FORMULA, rules=["Amount <= Price"])
    assert auditor.explain(row, within=5).features == ["LTV"]
    assert auditor.robust(pd.DataFrame([row]), {"Amount": 1}, within=5).status == "proven"
    moved = auditor.robust(row, {"Amount": 2}, within=5).rows[0]
    assert moved.witness["LTV"] == moved.witness["Amount"] / 7 > 0.5

    trees = [{"nodes": [["LTV", 0.5], -1, 9], "output": 0}, {"nodes": [["LTV", 0.5], 5, 15], "output": 1}]
    assert auditor.explain(row, quantiles=model(["LTV"], trees, ["q0.1", "q0.9"])).interval == (-1, 5)


def test_a_row_that_cannot_exist_is_refused():
    auditor = Auditor(MODEL, FORMULA, rules=["Amount <= Price"])
    with pytest.raises(InputError, match=r"the row has 0.5, but Amount / Price gives 0.2857"):
        auditor.explain(ROW | {"LTV": 0.5}, within=5)
    with pytest.raises(InputError, match="row 1: the values break the rule"):
        auditor.robust([ROW, ROW | {"Amount": 8}], {"Amount": 1}, within=5)
