"""Writes old.json, new.json and policies.csv, from invented data. It needs XGBoost; the audit does not."""

from pathlib import Path

import numpy as np
import pandas as pd
from xgboost import XGBRegressor

if __name__ == "__main__":
    here, rng, n = Path(__file__).parent, np.random.default_rng(0), 600
    ranges = {"age": (18, 80), "claims": (0, 4), "power": (50, 250), "mileage": (2, 40), "postcode_risk": (1, 10)}
    X = pd.DataFrame({name: rng.integers(*ends, n) for name, ends in ranges.items()})
    premium = 400 + 300 * (X.age < 26) + 150 * X.claims + 0.5 * X.power + rng.normal(0, 40, n)
    for name, trees, depth in (("old", 20, 2), ("new", 30, 4)):  # the deeper model also learns the noise
        model = XGBRegressor(n_estimators=trees, max_depth=depth, n_jobs=1).fit(X[12:], premium[12:])
        model.save_model(here / f"{name}.json")
    X[:12].to_csv(here / "policies.csv", index_label="policy")
