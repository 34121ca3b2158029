"""Writes patients.csv and diabetes.json beside this file. It needs XGBoost; the audit does not.

The data is scikit-learn's diabetes table, from Efron, Hastie, Johnstone and Tibshirani, Least Angle Regression (2004).
"""

from pathlib import Path

from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split
from xgboost import XGBRegressor

NAMES = {"s1": "cholesterol", "s2": "ldl", "s3": "hdl", "s4": "tch", "s5": "ltg", "s6": "glucose"}

if __name__ == "__main__":
    here = Path(__file__).parent
    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    train, test, target, _ = train_test_split(X.rename(columns=NAMES), y, test_size=0.2, random_state=0)
    model = XGBRegressor(n_estimators=100, max_depth=3, learning_rate=0.05, n_jobs=1).fit(train, target)
    model.save_model(here / "diabetes.json")
    test.sort_index().to_csv(here / "patients.csv", index_label="patient")
