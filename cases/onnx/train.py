"""Writes rent.onnx and flats.csv, from invented data. It needs skl2onnx; the audit does not."""

from pathlib import Path

import numpy as np
import pandas as pd
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

if __name__ == "__main__":
    here, rng, n = Path(__file__).parent, np.random.default_rng(0), 1000
    X = pd.DataFrame({"area": rng.integers(20, 140, n), "age": rng.integers(0, 90, n)}, dtype=np.float32)
    X["district"] = rng.choice(["centre", "harbour", "suburb"], n)
    rent = X.area * X.district.map({"centre": 16, "harbour": 13, "suburb": 9}) - 2 * X.age + rng.normal(300, 40, n)
    columns = make_column_transformer(
        (StandardScaler(), ["area", "age"]), (OneHotEncoder(handle_unknown="ignore"), ["district"])
    )
    model = make_pipeline(columns, GradientBoostingRegressor(n_estimators=40, learning_rate=0.15, random_state=0))
    model.fit(X[30:], rent[30:])
    (here / "rent.onnx").write_bytes(to_onnx(model, X[:1]).SerializeToString())
    X[:30].to_csv(here / "flats.csv", index_label="flat", float_format="%g")
