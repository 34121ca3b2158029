"""Writes risk.json, previous.json and applicants.csv, from invented data. It needs XGBoost; the audit does not."""

from pathlib import Path

import numpy as np
import pandas as pd
from xgboost import XGBClassifier

JOBS = ["freelance", "none", "salaried"]
RAISE_THE_RISK = {"amount": 1, "income": -1, "loan_to_value": 1, "burden": 1, "debt_to_assets": 1}


def with_ratios(raw):
    """The feature code, which `features` in case.yaml states again."""
    return raw.assign(
        loan_to_value=raw.amount / raw.price,
        burden=raw.amount / raw.months / raw.income,
        debt_to_assets=raw.debt / raw.assets.replace(0, np.nan),
    )


def model_inputs(raw):
    """The model sees the price only through the loan's share of it."""
    return with_ratios(raw).drop(columns="price").astype({"job": pd.CategoricalDtype(JOBS)})


def applicants(rng, n):
    raw = pd.DataFrame({"job": rng.choice(JOBS, n, p=[0.25, 0.15, 0.6])})
    raw["years_employed"] = rng.integers(0, 25, n) * (raw.job != "none")
    raw["income"] = rng.lognormal(7.7, 0.4, n).round(-1)
    raw["assets"] = rng.lognormal(9.5, 1, n).round(-2) * (rng.random(n) < 0.7)
    raw["debt"] = rng.exponential(4000, n).round(-2) * (rng.random(n) < 0.5)
    raw["price"] = rng.lognormal(9.6, 0.4, n).round(-2)
    raw["amount"] = (raw.price * rng.uniform(0.3, 1.1, n).clip(max=1)).round(-2)
    raw["months"] = 12 * rng.integers(1, 6, n)
    return raw.astype(dict.fromkeys(raw.columns.drop("job"), int))


if __name__ == "__main__":
    here, rng, n = Path(__file__).parent, np.random.default_rng(0), 5000
    raw = applicants(rng, n)
    X = model_inputs(raw)
    odds = -5 + 3 * X.loan_to_value + 6 * X.burden.clip(upper=0.6) + X.debt_to_assets.fillna(0.8).clip(upper=1.5)
    odds += 1.2 * (X.job == "none") - 0.04 * X.years_employed - (X.income - 2300) / 2500
    defaulted = rng.logistic(size=n) < odds
    for name, trees in (("previous", 20), ("risk", 30)):
        settings = {"max_depth": 3, "learning_rate": 0.25, "n_jobs": 1, "enable_categorical": True}
        model = XGBClassifier(n_estimators=trees, monotone_constraints=RAISE_THE_RISK, **settings)
        model.fit(X[300:], defaulted[300:]).save_model(here / f"{name}.json")
    with_ratios(raw[:300]).to_csv(here / "applicants.csv", index_label="applicant")
