import lightgbm
import numpy as np
import pandas as pd
import pytest
import treelite
import xgboost
from sklearn import ensemble

from auditor.errors import InputError
from auditor.importers import load_model
from tests.support.importing import NUMBERS, assert_matches, table, target, unnamed

GAPS, Y = table(missing=True)
X = unnamed(GAPS[[*NUMBERS, "zone"]])


def converted(estimator, y):
    if isinstance(estimator, xgboost.XGBModel):
        return treelite.frontend.from_xgboost(estimator.fit(X.to_numpy(), y).get_booster())
    if isinstance(estimator, lightgbm.LGBMModel):
        return treelite.frontend.from_lightgbm(estimator.fit(X.to_numpy(), y, categorical_feature=[3]).booster_)
    return treelite.sklearn.import_model(estimator.fit(X.to_numpy(), y))


@pytest.mark.parametrize(
    ("estimator", "kind"),
    [
        (xgboost.XGBRegressor(n_estimators=4, objective="reg:gamma"), "positive"),
        (xgboost.XGBRegressor(n_estimators=4), "pair"),
        (xgboost.XGBClassifier(n_estimators=4, feature_types=list("qqqc"), enable_categorical=True), "three"),
        (lightgbm.LGBMClassifier(n_estimators=4, sigmoid=0.7, min_data_per_group=5, verbose=-1), "binary"),
        (lightgbm.LGBMRegressor(n_estimators=4, reg_sqrt=True, verbose=-1), "real"),
        (ensemble.RandomForestRegressor(4, max_depth=4, random_state=0), "pair"),
        (ensemble.RandomForestClassifier(4, max_depth=4, random_state=0), "binary"),
        (ensemble.RandomForestClassifier(4, max_depth=4, random_state=0), "three"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_checkpoints(estimator, kind, tmp_path):
    library = converted(estimator, target(Y, kind))
    library.serialize(tmp_path / "model")

    def predict(margin):
        return lambda rows: treelite.gtil.predict(library, rows.to_numpy(library.input_type), pred_margin=margin)

    rows = pd.concat([X, X[:40].assign(f3=77), X[:40].assign(f3=np.nan)])
    model = assert_matches(tmp_path / "model", rows, predict(True), predict(False))
    assert len(model.classes) == {"binary": 2, "three": 3}.get(kind, 0)
    assert np.array_equal(load_model(library).nodes.number, model.nodes.number)


def test_an_isolation_forest_is_refused():
    fitted = ensemble.IsolationForest(n_estimators=2).fit(X.fillna(0).to_numpy())
    with pytest.raises(InputError, match="exponential_standard_ratio"):
        load_model(treelite.sklearn.import_model(fitted))
