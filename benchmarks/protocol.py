"""The tables, models, rows and domains that the benchmarks share, after Audemard and others (IJCAI 2023).

The public tables are read from ../shared/data; docs/performance.md says where to get them. Trained models are kept in a
temporary folder between runs.
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

SHARED = Path(__file__).resolve().parents[2] / "shared"
DATA = SHARED / "data"
MODELS = Path(tempfile.gettempdir()) / "treeproof-benchmarks"
NARROW = ["wine-red", "wine-white", "abalone", "bike-daily", "california", "air-quality"]
TABLES = [*NARROW, "ames"]
EXTRAS = ["adult", "1000-trees", "forest"]
LIBRARIES = {"xgboost": "xgb.json", "lightgbm": "lgb.txt"}  # the ending of each one's files
RADII = [0.5, 1, 2.5, 5, 10]
TRAINING_SHARE = 0.8
HELD_OUT_ROWS = 100
NO_GROUP = -1


class Dataset(NamedTuple):
    """A public table with its categories one-hot, and without the rows that have a gap."""

    X: np.ndarray
    y: np.ndarray
    owner: np.ndarray  # per column of X: its one-hot group, or NO_GROUP

    def split(self, seed=0):
        """The numbers of the training rows, and those of the held-out rows."""
        order = np.random.default_rng(seed).permutation(len(self.X))
        return np.split(order, [int(TRAINING_SHARE * len(self.X))])


class Subject(NamedTuple):
    """A trained model, with the domain and the rows that it is asked about."""

    name: str
    path: Path
    model: object  # as `load_model` returns it
    features: dict  # the domain: nothing is missing, and the columns of a one-hot group exclude each other
    rows: np.ndarray
    owner: np.ndarray  # as in Dataset


class Timed(NamedTuple):
    result: object
    seconds: float  # CPU time


def timed(function, *arguments, **options):
    started = time.process_time()
    result = function(*arguments, **options)
    return Timed(result, time.process_time() - started)


def print_header(*titles):
    """Begin a Markdown table."""
    print_line(*titles)
    print_line(*["---"] * len(titles))


def print_line(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def require_shared():
    if not DATA.is_dir():
        print("skipped: the public tables are not in ../shared/data; see docs/performance.md")
        sys.exit(0)


def dataset(name):
    import pandas as pd

    table = pd.read_csv(DATA / f"{name}.csv").dropna()
    X = pd.get_dummies(table.iloc[:, :-1], prefix_sep="=")
    owner = [table.columns.get_loc(column.split("=")[0]) if "=" in column else NO_GROUP for column in X.columns]
    y = table.iloc[:, -1]
    if name == "adult":
        y = y == ">50K"
    return Dataset(X.to_numpy(np.float32), y.to_numpy(float), np.array(owner))


def train(path, table, library, seed=0, **options):
    """Fit a model on the training rows, at its library's defaults but for `options`, and save it as `path`."""
    data = dataset(table)
    training, _ = data.split(seed)
    X, y = data.X[training], data.y[training]
    if library == "xgboost":
        import xgboost

        learner = xgboost.XGBClassifier if table == "adult" else xgboost.XGBRegressor
        learner(n_jobs=1, **options).fit(X, y).save_model(path)
    elif library == "lightgbm":
        import lightgbm

        learner = lightgbm.LGBMClassifier if table == "adult" else lightgbm.LGBMRegressor
        learner(n_jobs=1, verbose=-1, **options).fit(X, y).booster_.save_model(path)
    else:
        import skops.io
        from sklearn.ensemble import RandomForestRegressor

        skops.io.dump(RandomForestRegressor(random_state=0, **options).fit(X, y), path)


def trained_subject(name, file, table, library, **options):
    """The model in MODELS / `file`, which is trained if it is not there yet, with the first held-out rows."""
    from auditor import load_model  # here, so that the benchmarks of qdl and of importing measure their own memory

    require_shared()
    path = MODELS / file
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        train(path, table, library, **options)
    model = load_model(path)
    data = dataset(table)
    features = {"*": {"missing": False}}
    for group in sorted(set(data.owner.tolist()) - {NO_GROUP}):
        columns = [feature.name for feature, owner in zip(model.features, data.owner) if owner == group]
        features[f"group{group}"] = {"one_hot": columns}
    _, held_out = data.split()
    rows = data.X[held_out[:HELD_OUT_ROWS]].astype(np.float64)
    return Subject(name, path, model, features, rows, data.owner)


def subject(table, library):
    return trained_subject(f"{table} {library}", f"{table}.{LIBRARIES[library]}", table, library)


def extra(name):
    """One of EXTRAS."""
    if name == "adult":
        return trained_subject(name, "adult.json", "adult", "xgboost")
    if name == "1000-trees":
        return trained_subject(name, "1000-trees.json", "california", "xgboost", n_estimators=1000)
    return trained_subject(name, "forest.skops", "wine-red", "scikit-learn")
