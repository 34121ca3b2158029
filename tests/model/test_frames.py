"""Whatever has named columns is read by name, in any order."""

from collections import namedtuple
from math import nan

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.ensemble import RandomForestRegressor

from auditor import Auditor, InputError
from auditor.importers import load_model
from auditor.model.feature import Feature
from auditor.model.predict import predict
from auditor.model.rows import encode_row, encode_rows

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

FEATURES = [Feature("rain"), Feature("wind"), Feature("soil", "categorical", categories=("clay", "silt"), other=True)]
COLUMNS = {"soil": ["silt", "clay"], "wind": [3, 4], "spare": [8, 9], "rain": [0.5, 1.5]}
X = [[0.5, 3, 1], [1.5, 4, 0]]
Row = namedtuple("Row", COLUMNS)


def structured(text_type):
    types = [("soil", text_type), ("wind", int), ("spare", int), ("rain", float)]
    return np.array(list(zip(*COLUMNS.values())), types)


TABLES = {
    "polars": pl.DataFrame(COLUMNS),
    "Arrow table": pa.table(COLUMNS),
    "Arrow batch": pa.record_batch(COLUMNS),
    "structured array": structured("U4"),
    "structured array of bytes": structured("S4"),
    "record array": pd.DataFrame(COLUMNS).to_records(),
    "records": list(structured("U4")),
    "dicts": pl.DataFrame(COLUMNS).to_dicts(),
    "Series": [row for _, row in pd.DataFrame(COLUMNS).iterrows()],
    "named tuples": [Row(*cells) for cells in zip(*COLUMNS.values())],
}


@pytest.mark.parametrize("kind", TABLES)
def test_columns_in_another_order(kind):
    table = TABLES[kind]
    assert encode_rows(FEATURES, table).tolist() == X
    last = table[1:] if hasattr(table, "columns") else table[1]
    assert encode_row(FEATURES, last).tolist() == X[1]


@pytest.mark.parametrize("kind", TABLES)
def test_other_names_are_not_read_by_position(kind):
    with pytest.raises(InputError, match="no column named 'a'"):
        encode_rows([Feature(name) for name in "abcd"], TABLES[kind])


@pytest.mark.parametrize("labels", [pl.String, pl.Categorical, pl.Enum(["sand", "silt", "clay"]), pl.Object])
@pytest.mark.parametrize("numbers", [pl.Float32, pl.UInt8, pl.Int128, pl.Decimal(9, 2)])
def test_the_types_of_polars_and_their_nulls(labels, numbers):
    soil = pl.Series(["silt", None, "clay"], dtype=labels)
    frame = pl.DataFrame({"soil": soil, "wind": pl.Series([3, 4, None]).cast(numbers), "rain": [True, None, False]})
    assert_array_equal(encode_rows(FEATURES, frame), [[1, 3, 1], [nan, 4, nan], [0, nan, 0]])


@pytest.mark.parametrize(
    "soil",
    [
        pa.array(["silt", None, "silt"]).dictionary_encode(null_encoding="encode"),
        pa.DictionaryArray.from_arrays([0, None, 2], ["silt", "sand", "silt"]),
        pa.DictionaryArray.from_arrays([1, None, 1], ["sand", "silt"]),
    ],
)
def test_the_dictionaries_of_arrow(soil):
    assert_array_equal(encode_rows(FEATURES[2:], pa.table({"soil": soil})), [[1], [nan], [1]])


def test_an_array_wrapped_by_polars_is_in_feature_order():
    assert encode_rows(FEATURES[:2], pl.DataFrame(np.array([[1.0, 2.0]]))).tolist() == [[1, 2]]
    swapped = [Feature("Column_1"), Feature("Column_0")]
    with pytest.warns(UserWarning, match="2 column names"):
        assert encode_rows(swapped, pl.DataFrame(np.array([[1.0, 2.0]]))).tolist() == [[2, 1]]


def test_a_masked_cell_is_missing():
    masked = np.ma.masked_equal([[1.0, -1.0]], -1)
    assert_array_equal(encode_rows(FEATURES[:2], masked), [[1, nan]])


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (pl.DataFrame(COLUMNS).lazy(), "LazyFrame by name"),
        (pl.DataFrame(COLUMNS).select("wind", "rain").to_struct(), "Series by name"),
        (np.zeros(2, [("rain", float, 2), ("wind", float)]), "'rain' holds an array"),
        ([{"rain": 1, "wind": 2}, [1, 2]], "row 1 has no names"),
    ],
)
def test_what_cannot_be_read_by_name_is_refused(table, cause):
    with pytest.raises(InputError, match=cause):
        encode_rows(FEATURES[:2], table)


def test_the_answers_for_a_polars_frame_are_the_library_s():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"rain": rng.uniform(0, 10, 100), "wind": rng.uniform(0, 3, 100)})
    forest = RandomForestRegressor(2, max_depth=3, random_state=0).fit(frame, frame.rain)
    expected = forest.predict(frame)
    swapped = pl.from_pandas(frame[["wind", "rain"]])
    assert predict(load_model(forest), swapped)[:, 0] == pytest.approx(expected)
    verdict = Auditor(forest).bound(at_most=7, rows=swapped)
    assert verdict.rows.affected == (expected > 7).sum() > 0
