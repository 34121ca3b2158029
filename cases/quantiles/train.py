"""Writes minutes.json, qdl.json and deliveries.csv, from invented data. It needs XGBoost; the audit does not."""

from pathlib import Path

import numpy as np
import pandas as pd
from xgboost import XGBRegressor

from auditor import load_model
from qdl import QuantileTreeRegressor

if __name__ == "__main__":
    here, rng, n = Path(__file__).parent, np.random.default_rng(0), 3000
    X = pd.DataFrame({"km": rng.uniform(1, 20, n).round(1), "stops": rng.integers(0, 6, n)})
    X["rain_mm"], X["hour"] = rng.exponential(2, n).round(1), rng.integers(7, 22, n)
    spread = 2 + 0.25 * X.km + 0.5 * X.rain_mm
    minutes = 10 + 2 * X.km + 2 * X.stops + X.rain_mm + 4 * X.hour.between(16, 18) + spread * rng.normal(size=n)
    XGBRegressor(n_estimators=40, max_depth=3, learning_rate=0.2, n_jobs=1).fit(X[40:], minutes[40:]).save_model(
        here / "minutes.json"
    )
    trees = QuantileTreeRegressor(quantiles=20, max_depth=3, min_support=100).fit(X[40:], minutes[40:])
    (here / "qdl.json").write_bytes(load_model(trees).canonical)
    X[:40].to_csv(here / "deliveries.csv", index_label="delivery")
