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
