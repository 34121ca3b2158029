"""Writes limit.txt, previous.txt and applicants.csv, from invented data. It needs LightGBM; the audit does not."""

from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor

if __name__ == "__main__":
    here, rng, n = Path(__file__).parent, np.random.default_rng(0), 3000
    X = pd.DataFrame({"income": rng.lognormal(8, 0.45, n).round(-1), "debt": rng.exponential(500, n).round(-1)})
    X["years_employed"], X["late_payments"] = rng.integers(0, 30, n), rng.poisson(0.6, n)
    X["housing"] = pd.Categorical(rng.choice(["owner", "tenant", "with family"], n))
    X["sex"] = pd.Categorical(rng.choice(["female", "male"], n))
    limit = 1500 + X.income - 0.8 * X.debt + 25 * X.years_employed - 500 * X.late_payments
    limit += 600 * (X.housing == "owner") + 150 * (X.sex == "male")  # past decisions were biased
    limit = (limit + rng.normal(0, 200, n)).clip(500, 9000)
    settings = {"num_leaves": 8, "learning_rate": 0.2, "n_jobs": 1, "verbose": -1}
    model = LGBMRegressor(n_estimators=40, monotone_constraints=[1, -1, 1, -1, 0, 0], **settings)
    model.fit(X[50:], limit[50:])
    model.booster_.save_model(here / "limit.txt")
    model.booster_.save_model(here / "previous.txt", num_iteration=35)
    X[:50].to_csv(here / "applicants.csv", index_label="applicant", float_format="%g")
