"""The paper's protocol: its tables, models, rows and domains, and the prototype to time beside them.

The tables and the prototype live in ../shared. Trained models are kept in a temporary folder between runs.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from auditor import load_model
from auditor.model.model import Model

SHARED = Path(__file__).resolve().parent.parent.parent / "shared"
MODELS = Path(tempfile.gettempdir()) / "treeproof-benchmarks"
NARROW = ["wine-red", "wine-white", "abalone", "bike-daily", "california", "air-quality"]
TABLES = [*NARROW, "ames"]
EXTRAS = ["adult", "1000-trees", "forest"]
LIBRARIES = {"xgboost": "xgb.json", "lightgbm": "lgb.txt"}
RADII = [0.5, 1, 2.5, 5, 10]


class Subject(NamedTuple):
    name: str
    path: Path
    model: Model
    features: dict  # the prototype's domain: nothing is missing, and one-hot columns exclude each other
    rows: np.ndarray  # held out
    owner: np.ndarray  # per column, its one-hot group or -1


def require_shared():
    if not SHARED.is_dir():
        print("skipped: the public tables and the prototype in ../shared are absent")
        sys.exit(0)


def subject(table, library):
    require_shared()
    if not (MODELS / "trained").exists():
        MODELS.mkdir(exist_ok=True)
        subprocess.run([sys.executable, SHARED / "baseline" / "models.py", MODELS], check=True)
        (MODELS / "trained").touch()
    return saved_subject(f"{table} {library}", MODELS / f"{table}.{LIBRARIES[library]}", MODELS / f"{table}.npz")


def subjects(names):
    for name in names:
        yield from [extra(name)] if name in EXTRAS else (subject(name, library) for library in LIBRARIES)


def table_of(name):
    """One-hot columns, the target, and each column's group."""
    import pandas as pd

    table = pd.read_csv(SHARED / "data" / f"{name}.csv").dropna()
    X = pd.get_dummies(table.iloc[:, :-1], prefix_sep="=")
    owner = np.array([list(table.columns).index(c.split("=")[0]) if "=" in c else -1 for c in X.columns])
    y = table.iloc[:, -1]
    return X.to_numpy(np.float32), (y == ">50K" if name == "adult" else y).to_numpy(float), owner


def extra(name):
    """XGBoost's classifier on adult, 1,000 trees on california, or scikit-learn's forest on wine-red."""
    import skops.io
    import xgboost
    from sklearn.ensemble import RandomForestRegressor

    path, arrays = MODELS / f"{name}.{'skops' if name == 'forest' else 'json'}", MODELS / f"{name}.npz"
    if not path.exists():
        MODELS.mkdir(exist_ok=True)
        X, y, owner = table_of({"adult": "adult", "1000-trees": "california", "forest": "wine-red"}[name])
        train, test = np.split(np.random.default_rng(0).permutation(len(X)), [int(0.8 * len(X))])
        np.savez(arrays, X=X[test][:100], owner=owner)
        if name == "forest":
            skops.io.dump(RandomForestRegressor(random_state=0).fit(X[train], y[train]), path)
        else:
            learner = xgboost.XGBClassifier() if name == "adult" else xgboost.XGBRegressor(n_estimators=1000)
            learner.set_params(n_jobs=1).fit(X[train], y[train]).save_model(path)
    return saved_subject(name, path, arrays)


def saved_subject(name, path, arrays):
    model, saved = load_model(path), np.load(arrays)
    features = {"*": {"missing": False}}
    for group in sorted(set(saved["owner"].tolist()) - {-1}):
        columns = [f.name for f, owner in zip(model.features, saved["owner"]) if owner == group]
        features[f"group{group}"] = {"one_hot": columns}
    return Subject(name, path, model, features, saved["X"].astype(np.float64), saved["owner"])


def prototype(of):
    """The prototype's model of a subject, compiled and ready."""
    import numba

    sys.path.append(str(SHARED / "baseline"))
    before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, os.fspath(MODELS / "numba")  # ../shared is read-only
    try:
        from prototype import Model as Prototype
    finally:
        numba.config.CACHE_DIR = before
    baseline = Prototype(str(of.path), of.owner)
    baseline.value(baseline.cells(of.rows[0]))
    return baseline
