"""Where a pipeline hands one library's values to another, or the user's frame has types of its own."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import skops.io
import xgboost
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import GradientBoostingRegressor, StackingRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from auditor import InputError, load_model, run_case
from auditor.model.predict import predict
from tests.support.cases import audit
from tests.support.importing import table

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")

FRAME, Y = table(missing=True)
X = FRAME[["net drift", "soil"]]
SMALL = {"n_estimators": 5, "max_depth": 3, "random_state": 0}
CASE = {"checks": [{"name": "cap", "bound": {"at_most": 100}}]}


def encoded(trees):
    labels = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore"))
    steps = [("labels", labels, ["soil"]), ("numbers", StandardScaler(), ["net drift"])]
    return make_pipeline(ColumnTransformer(steps, sparse_threshold=0), trees)


def test_a_case_stops_if_the_library_reads_the_very_frame_otherwise(tmp_path):
    fitted = encoded(xgboost.XGBRegressor(**SMALL, n_jobs=1)).fit(X, Y + 9 * (X.soil == "silt"))
    assert run_case(CASE, tmp_path / "evidence", model=fitted, data=X, jobs=1).status == "proven"
    assert any("not None or a polars null, in: soil" in note for note in load_model(fitted).source["notes"])
    with_nulls = pl.from_pandas(X)
    assert not np.allclose(fitted.predict(with_nulls), fitted.predict(X))
    with pytest.raises(InputError, match=r"this very frame.*polars null"):
        run_case(CASE, tmp_path / "evidence", model=fitted, data=with_nulls, jobs=1)


def test_missing_cannot_be_set_for_an_xgboost_that_follows_steps():
    fitted = encoded(xgboost.XGBRegressor(**SMALL, n_jobs=1)).fit(X, Y)
    assert not any("set `missing`" in note for note in load_model(fitted).source["notes"])
    with pytest.raises(InputError, match="has its own `missing`"):
        load_model(fitted, missing=0)


def test_members_that_were_fitted_on_another_order_of_columns_are_refused():
    rows = FRAME[["net drift", "zone"]]

    def member(frame):
        chosen = ColumnTransformer([("both", "passthrough", ["net drift", "zone"])])
        return make_pipeline(chosen, GradientBoostingRegressor(**SMALL)).fit(frame, Y)

    members = [("old", member(rows)), ("new", member(rows[["zone", "net drift"]]))]
    with pytest.raises(InputError, match="in one order"):
        load_model(StackingRegressor(members, cv="prefit").fit(rows, Y))


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_an_imputed_mean_is_cut_to_a_code(library):
    zones = pd.DataFrame({"zone": np.where(np.arange(len(Y)) % 10, FRAME.zone.replace(5, 7), np.nan)})
    y = 10.0 * (zones.zone == 3)
    if library == "lightgbm":
        trees = lightgbm.LGBMRegressor(**SMALL, verbose=-1, n_jobs=1, min_data_per_group=5, cat_smooth=1)
        settings = {"trees__categorical_feature": [0]}
    else:
        trees, settings = xgboost.XGBRegressor(**SMALL, enable_categorical=True, feature_types=["c"]), {}
    fitted = Pipeline([("fill", SimpleImputer()), ("trees", trees)]).fit(zones, y, **settings)
    assert 3 < fitted[0].statistics_[0] < 4
    np.testing.assert_allclose(predict(load_model(fitted), zones)[:, 0], fitted.predict(zones), rtol=1e-5)


def test_catboosts_labels_in_an_archive_come_from_a_table_and_its_imputer(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    fill = [("fill", SimpleImputer(strategy="constant", fill_value="unknown"), ["soil"])]
    steps = ColumnTransformer(fill, remainder="passthrough", verbose_feature_names_out=False)
    trees = catboost.CatBoostRegressor(4, depth=3, verbose=0, allow_writing_files=False, cat_features=["soil"])
    rows = X.replace({"soil": {"NA": "loam"}})
    fitted = make_pipeline(steps.set_output(transform="pandas"), trees).fit(rows, Y)
    skops.io.dump(fitted, "model.skops")
    rows.to_csv("rows.csv", index=False)
    _, out, error = audit(capsys, "predict", "model.skops", "rows.csv", "--labels-from", "rows.csv")
    assert list(map(float, out.split()[1:])) == pytest.approx(fitted.predict(rows)), error
