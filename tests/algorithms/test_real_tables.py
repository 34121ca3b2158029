"""On public regression tables, certificates verify, and the library itself confirms each witness."""

import itertools
import json
import operator

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost

from auditor import Auditor
from tests.support.claims import accepted
from tests.support.paths import SHARED, needs_shared

pytestmark = needs_shared
TABLES = ["wine-red", "wine-white", "abalone", "bike-daily", "california", "ames", "air-quality"]
LIBRARIES = {
    "xgboost": lambda: xgboost.XGBRegressor(n_estimators=30, n_jobs=1),
    "lightgbm": lambda: lightgbm.LGBMRegressor(n_estimators=30, n_jobs=1, verbose=-1),
}


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("name", TABLES)
def test_the_library_confirms_every_witness(name, library, tmp_path):
    table = pd.read_csv(SHARED / "data" / f"{name}.csv").sample(700, random_state=0)
    table = table.replace(r"\W", "_", regex=True).rename(columns=lambda column: column.replace("(", "_").strip(")"))
    given, groups = table.iloc[:, :-1], table.iloc[:, :-1].select_dtypes(exclude="number").columns
    X = pd.get_dummies(given, prefix_sep="=", dtype=float).astype(float)
    fitted = LIBRARIES[library]().fit(X[2:], table.iloc[2:, -1])
    auditor = Auditor(fitted, {group: {"one_hot": f"{group}=*"} for group in groups}, nodes=300_000)

    def predict(row, changes):
        rows = list(itertools.accumulate(changes, operator.or_, initial=row))[1:]
        hot = [{f"{g}={x[g]}": 1 for g in groups} | x for x in rows]
        return fitted.predict(pd.DataFrame([[x.get(c, 0) for c in X] for x in hot], columns=X.columns, dtype=float))

    for i, radius in enumerate((0.5, 1)):
        why = auditor.explain(X.iloc[i], radius=radius)
        assert accepted(why.certificate, tmp_path).status == 0 and why.exact and why.widest
        certificate = json.loads((tmp_path / "certificate.json").read_text())
        row, evidence = certificate["claim"]["row"], certificate["evidence"]
        delta, (low, high) = auditor.evaluate(why.term).allowance, why.interval
        assert 0 < delta < (high - low) / 100
        assert abs(float(fitted.predict(X[i : i + 1])[0]) - why.prediction) <= delta
        extremes, outside = (predict(row, evidence[key]).astype(float) for key in ("extremes", "witnesses"))
        assert np.abs(extremes - why.bounds).max() <= delta and low <= extremes.min() and extremes.max() <= high
        assert ((outside < low + 2 * delta) | (outside > high - 2 * delta)).all()

        verdict = auditor.bound(why.term.without(*why.features[::2]), at_least=low, at_most=high)
        assert accepted(verdict.certificate, tmp_path).status == 1
        (found,) = predict(verdict.witness, [{}]).astype(float)
        assert abs(found - verdict.prediction) <= delta and not low <= found <= high
