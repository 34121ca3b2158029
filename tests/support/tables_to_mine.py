"""Invented columns, and a model that reads them, for the tests of what a table suggests."""

import numpy as np

from auditor import load_model


def raw_columns(rows=300, seed=0):
    """Four independent columns of positive whole numbers."""
    rng = np.random.default_rng(seed)
    tops = {"a": 5000, "b": 3000, "c": 72, "d": 400}
    return {name: rng.integers(2, top, rows).astype(float) for name, top in tops.items()}


def model_json(names, categories=None):
    """A stump on each numeric column. `categories` has the labels of the others."""
    categories = categories or {}
    features = [
        {"name": name, "type": "categorical", "categories": categories[name]}
        if name in categories
        else {"name": name, "type": "numeric"}
        for name in names
    ]
    trees = [{"nodes": [[name, 0.5 + i], 0, 1 + i]} for i, name in enumerate(names) if name not in categories]
    return {"format": "treeproof-model", "version": 1, "features": features, "outputs": [{"name": "y"}], "trees": trees}


def model_of(names, categories=None):
    return load_model(model_json(names, categories))
