"""A run warns of a column that is a function of others and has no formula, and of nothing else."""

import numpy as np
import pytest

from auditor.case.proposals import unstated_formulas
from auditor.model.space import Space
from tests.support.tables_to_mine import model_of, raw_columns


def warnings(columns, features=None):
    return unstated_formulas(Space(model_of(columns), features), np.column_stack(list(columns.values())).astype(float))


def test_a_warning_has_the_line_to_add():
    raw = raw_columns()
    (warning,) = warnings(raw | {"LTV": raw["a"] / raw["b"]}, {"b": {"min": 1}})
    assert warning == (
        "LTV is a / b on every row but has no formula, so claims let it vary on its own; "
        "add 'LTV: {formula: a / b}' to `features`"
    )
    (warning,) = warnings(raw | {"LTV": raw["a"] / raw["b"]})
    assert "with an `undefined` result, or with a `min`" in warning


@pytest.mark.parametrize(("filler", "said"), [(np.nan, "undefined: missing}"), (0, "undefined: 0}"), (7654, "number")])
def test_an_undefined_result_is_named_only_if_it_tells_nothing_of_a_row(filler, said):
    raw = raw_columns()
    ratio = raw["a"] / raw["b"]
    raw["b"][::7], ratio[::7] = 0, filler
    (warning,) = warnings(raw | {"r": ratio})
    assert said in warning and "7654" not in warning


def test_one_row_that_differs_silences_it():
    raw = raw_columns(rows=3000)
    total = raw["a"] + raw["b"]
    total[1234] += 1
    assert warnings(raw | {"total": total}) == []


@pytest.mark.parametrize("rows", [0, 1, 2, 5, 12, 40, 300])
def test_there_are_no_false_alarms(rows):
    rng = np.random.default_rng(rows)
    flag = rng.integers(0, 2, rows)
    start = rng.integers(1_700_000_000, 1_730_000_000, rows)
    columns = {"one": np.ones(rows), "zero": np.zeros(rows), "gap": np.full(rows, np.nan), "on": flag, "off": 1 - flag}
    columns |= {"start": start, "end": start + rng.integers(0, 600, rows)}
    columns |= {f"latitude{i}": 42 + rng.random(rows) / 1e5 for i in range(2)}
    columns |= {f"count{i}": rng.integers(0, 3, rows) for i in range(8)}
    columns |= {f"rare{i}": rng.integers(1, 99, rows) * (rng.random(rows) < 0.02) for i in range(8)}
    assert warnings(columns) == []
    assert warnings({name: np.tile(x[:4], 50) for name, x in columns.items()}) == []
