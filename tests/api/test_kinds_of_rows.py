"""Lazy frames, Arrow's streams and sparse rows, wherever Python takes rows. The source library says what is right."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import treelite
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

from auditor import Auditor, InputError, load_model, run_case, verify
from auditor.model import sizes
from tests.support.paths import LOAN

pytestmark = pytest.mark.filterwarnings(
    "ignore:X does not have valid feature names", "ignore:.*[Ss]parse (arrays|matrix)"
)

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"rain": RNG.integers(0, 10, 40) * 1.0, "wind": RNG.integers(0, 3, 40) * 1.0})
TREE = DecisionTreeRegressor(max_depth=3, random_state=0).fit(FRAME, FRAME.rain + 3 * FRAME.wind)
SHUFFLED = FRAME.assign(farm=RNG.choice(["a", "b"], 40))[["farm", "wind", "rain"]][:12]
POLARS = pl.from_pandas(SHUFFLED)
ARROW = pa.Table.from_pandas(SHUFFLED)
TABLES = {
    "lazy": POLARS.lazy,
    "structs of polars": POLARS.to_struct,
    "structs of Arrow": ARROW.to_struct_array,
    "batches": lambda: ARROW.to_batches(5),
    "stream": lambda: ARROW.to_reader(5),
    "sparse columns": lambda: SHUFFLED.astype({"wind": pd.SparseDtype(int), "rain": pd.SparseDtype(float, 3)}),
}
NEAR = {"*": 1}
QUESTIONS = {
    "direct_reason": lambda a, rows: a.direct_reason(rows()).astype(str).to_dict(),
    "explain": lambda a, rows: a.explain(rows(), within=3, rows=rows()).to_json(),
    "alternatives": lambda a, rows: a.alternatives(rows(), 1, within=3).to_json(),
    "contrast": lambda a, rows: a.contrast(rows(), within=1).to_json(),
    "robust": lambda a, rows: a.robust(rows(), NEAR, within=2).to_json(),
    "reasons": lambda a, rows: a.principal_reasons(rows(), to={"at_least": 7}, reference=rows()).to_json(),
    "rulebook": lambda a, rows: a.rulebook(rows(), 2, at_least=5, by="wind").to_json(),
    "evaluate": lambda a, rows: a.evaluate(near=NEAR, rows=rows()).to_json(),
    "bound": lambda a, rows: a.bound(at_most=7, rows=rows(), near=NEAR, by="wind").to_json(),
    "profile": lambda a, rows: a.profile("wind", near=NEAR, rows=rows()).to_json(),
    "effect": lambda a, rows: a.effect("wind", rows=rows()).to_json(),
    "sensitivity": lambda a, rows: a.sensitivity("wind", at_most=1, rows=rows(), near=NEAR, by="wind").to_json(),
    "monotone": lambda a, rows: a.monotone("wind", "decreasing", rows=rows(), by="wind").to_json(),
    "drift": lambda a, rows: a.drift(TREE, at_most=1, rows=rows(), near=NEAR, by="wind").to_json(),
}


def without_times(answer):
    if isinstance(answer, dict):
        return {key: without_times(value) for key, value in answer.items() if key != "seconds"}
    return [without_times(each) for each in answer] if isinstance(answer, list) else answer


@pytest.mark.parametrize("question", QUESTIONS)
def test_every_question_reads_a_stream_once_and_takes_sparse_rows(question):
    auditor, ask = Auditor(TREE), QUESTIONS[question]
    expected = without_times(ask(auditor, lambda: SHUFFLED))
    assert without_times(ask(auditor, TABLES["stream"])) == expected
    assert without_times(ask(auditor, lambda: sparse.csr_array(FRAME[:12]))) == expected


@pytest.mark.parametrize("kind", TABLES)
def test_a_table_is_read_by_name(kind):
    expected = SHUFFLED.assign(over=TREE.predict(FRAME[:12]) > 7).groupby("farm").over.sum()
    groups = Auditor(TREE).bound(at_most=7, rows=TABLES[kind](), by="farm").by_group()
    assert groups.affected[:2].to_dict() == expected.to_dict()


@pytest.mark.parametrize(
    "row",
    [
        POLARS[3],
        POLARS.lazy().slice(3, 1),
        POLARS.row(3, named=True),
        pl.Series(FRAME.iloc[3].tolist()),
        ARROW.slice(3, 1),
        ARROW.to_struct_array()[3],
        pa.array(FRAME.iloc[3].tolist()),
        sparse.csr_matrix(FRAME)[3],
        sparse.coo_array(FRAME.iloc[3].to_numpy()),
    ],
    ids=lambda row: type(row).__name__,
)
def test_one_row(row):
    auditor, expected = Auditor(TREE), TREE.predict(FRAME[3:4])[0]
    assert auditor.explain(row, within=3).prediction == pytest.approx(expected)
    assert auditor.robust(row, NEAR, within=2).prediction.tolist() == pytest.approx([expected])


@pytest.mark.parametrize("rows", [POLARS.lazy(), sparse.csc_array(FRAME[:12])], ids=["lazy", "sparse"])
def test_a_case(rows, tmp_path):
    case = {"checks": [{"name": "why", "explain": {"within": 3}}]}
    report = run_case(case, tmp_path / "evidence", model=TREE, data=rows, jobs=1)
    assert report.to_frame("why").prediction.tolist() == pytest.approx(TREE.predict(FRAME[:12]))
    assert verify(report.folder, data=rows).status == "proven"
    assert verify(report.folder, model=TREE, data=SHUFFLED, case=case).status == "proven"


def test_a_query_that_fails():
    with pytest.raises(InputError, match=r"polars cannot collect the LazyFrame .*snow"):
        Auditor(TREE).explain(POLARS.lazy().select("snow"), within=3)


@pytest.mark.parametrize("kind", ["lazy", "stream", "sparse columns"])
def test_no_table_is_unpacked_past_the_limit(kind, monkeypatch):
    monkeypatch.setattr(sizes, "MOST_CELLS", 20)
    with pytest.raises(InputError, match="past the limit"):
        Auditor(TREE).bound(at_most=7, rows=TABLES[kind]())


GAPS = RNG.choice([0, 1, 2, np.nan], (200, 2))
TARGET = np.nan_to_num(GAPS, nan=10) @ [1, 3]
STORED = sparse.coo_matrix(([0.0, 1, 2, 0], ([0, 1, 2, 2], [0, 1, 0, 1])), shape=(4, 2))  # two zeros are stored


def xgboost(**options):
    return XGBRegressor(n_estimators=3, max_depth=4, n_jobs=1, **options)


def lightgbm():
    return LGBMRegressor(n_estimators=3, min_child_samples=2, n_jobs=1, verbose=-1)


def predictions(auditor, rows):
    return pytest.approx(auditor.explain(rows, within=100).prediction.tolist(), abs=1e-5)


@pytest.mark.parametrize(
    "model",
    [
        xgboost(),
        xgboost(missing=0),
        xgboost(missing=2),
        xgboost(feature_types=["c", "q"], enable_categorical=True),
        lightgbm(),
        DecisionTreeRegressor(),
        CatBoostRegressor(3, depth=3, thread_count=1, verbose=0, allow_writing_files=False),
    ],
    ids=lambda model: type(model).__name__,
)
def test_sparse_rows_get_the_library_s_predictions(model):
    auditor = Auditor(model.fit(np.nan_to_num(GAPS) if getattr(model, "missing", None) in (0, 2) else GAPS, TARGET))
    for rows in (STORED.tocsr(), STORED.tocsc(), STORED, pd.DataFrame.sparse.from_spmatrix(sparse.eye(2))):
        assert model.predict(rows).tolist() == predictions(auditor, rows)


def test_sparse_rows_for_a_treelite_checkpoint(tmp_path):
    checkpoint = treelite.frontend.from_xgboost(xgboost().fit(GAPS, TARGET).get_booster())
    checkpoint.serialize(tmp_path / "model.tl")
    expected = treelite.gtil.predict(checkpoint, STORED.tocsr()).ravel().tolist()
    assert expected == predictions(Auditor(tmp_path / "model.tl"), STORED)


def test_sparse_rows_that_two_models_read_differently():
    new, old = xgboost().fit(GAPS, TARGET), DecisionTreeRegressor().fit(GAPS, TARGET)
    rows = sparse.csr_array([[0.0, 1], [2, 0], [1, 1]])
    with pytest.raises(InputError, match=r"as missing, and the other model as zero.*`missing=0`"):
        Auditor(new).drift(old, at_most=8, rows=rows)
    found = Auditor(load_model(new, missing=0)).drift(old, at_most=8, rows=rows)
    assert found.rows.affected == (abs(new.predict(rows) - old.predict(rows)) > 8).sum() > 0


def test_sparse_one_hot_columns_for_xgboost():
    rows = sparse.csr_array(np.eye(3)[RNG.integers(3, size=30)])
    model, group = xgboost().fit(rows, rows @ [1, 5, 9]), {"soil": {"one_hot": "f*"}}
    with pytest.raises(InputError, match=r"one-hot group.*`missing=0`"):
        Auditor(model, group).explain(rows, within=1)
    assert model.predict(rows).tolist() == predictions(Auditor(load_model(model, missing=0), group), rows)


def test_sparse_rows_whose_meaning_is_in_doubt():
    pipeline = make_pipeline(MaxAbsScaler(), xgboost()).fit(GAPS, TARGET)
    labelled = pd.DataFrame({"a": pd.Categorical(RNG.integers(1, 4, 200)), "b": GAPS[:, 1]})
    for model, rows, cause in [
        (pipeline, STORED, "the scikit-learn steps before it"),
        (pipeline, pd.DataFrame.sparse.from_spmatrix(STORED), "the scikit-learn steps before it"),
        (LOAN, sparse.csr_array((2, 3)), "does not say whether"),
        (lightgbm().fit(labelled, TARGET), STORED, "'a' as a code"),
        (lightgbm().fit(GAPS, TARGET), STORED * 1e-36, "as small as 1e-35"),
        (TREE, sparse.csr_array(([1.0, 2], [0, 0], [0, 2, 2]), shape=(2, 2)), "sum_duplicates"),
        (TREE, sparse.coo_array((2, 10**9)), "expected rows of 2 values"),
        (TREE, sparse.coo_array((10**9, 2)), "past the limit"),
    ]:
        with pytest.raises(InputError, match=cause):
            Auditor(model).explain(rows, within=1)
