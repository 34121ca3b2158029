"""The slow, obvious twin of the search."""

import math
from functools import cache

import numpy as np


def pinball(y, prediction, q, weights=1):
    return (weights * np.maximum(q * (y - prediction), (q - 1) * (y - prediction))).sum(axis=0)


def leaf_losses(y, quantiles, leaf, weights):
    if leaf == "linear":
        y = np.repeat(y, weights.astype(int))
        return pinball(y[:, None], np.quantile(y, quantiles), quantiles)
    under = weights @ np.maximum(np.unique(y) - y[:, None], 0)  # for each target as the prediction
    over = weights @ np.maximum(y[:, None] - np.unique(y), 0)
    return (np.outer(under, 1 - quantiles) + np.outer(over, quantiles)).min(axis=0)


def optimum(X, y, quantiles, depth, support, leaf="optimal", weights=None):
    """The least loss per quantile of any tree on the 0/1 columns of X."""
    X, quantiles = np.asarray(X, bool), np.asarray(quantiles, float)
    weights = np.ones(len(y)) if weights is None else weights

    @cache
    def best(rows, depth):
        index = np.array(rows)
        loss = leaf_losses(y[index], quantiles, leaf, weights[index])
        for column in X[index].T if depth else ():
            if support <= column.sum() <= len(rows) - support:
                sides = (best(tuple(index[side].tolist()), depth - 1) for side in (column, ~column))
                loss = np.minimum(loss, sum(sides))
        return loss

    return best(tuple(range(len(y))), depth)


def walk(document, row):
    """One row's outputs, by the rules of docs/model-format.md."""

    def read(nodes):
        node = next(nodes)
        if not isinstance(node, list):
            return node
        (name, test, missing), yes, no = node, read(nodes), read(nodes)
        value = row[name]
        if value is None or (isinstance(value, float) and math.isnan(value)):
            return yes if missing else no
        return yes if (value in test if isinstance(test, list) else value <= test) else no

    outputs = [output["base"] for output in document["outputs"]]
    for tree in document["trees"]:
        leaf = read(iter(tree["nodes"]))
        for output in range(len(outputs)) if tree["output"] == "all" else [tree["output"]]:
            outputs[output] += leaf
    return outputs


def random_task(seed, most_rows=90):
    """0/1 columns, some nested, repeated or constant; a target of one of several awkward kinds; and settings."""
    random = np.random.default_rng(seed)
    n = int(random.integers(8, most_rows))
    X = random.random((n, random.integers(1, 5))) < random.uniform(0.2, 0.8)
    number = random.normal(size=(n, 1))
    nested = number > np.sort(random.normal(size=random.integers(0, 4)))
    X = np.column_stack([X, nested ^ (seed % 2 == 0), X[:, 0], ~X[:, -1], np.ones(n, bool)])
    signal = X @ random.normal(size=X.shape[1]) + (X[:, 0] ^ X[:, 1]) + random.normal(size=n) * (0.2 + X[:, 0])
    outliers = signal + 1e6 * (random.random(n) < 0.05)
    y = [signal, np.round(signal), np.maximum(signal, 0), np.exp(2 * signal), signal + 1e6, outliers, 1.0 * X[:, 0]]
    quantiles = [[1e-9, 0.01, 0.5, 0.99, 1 - 1e-9], random.random(3), (np.arange(70) + 0.5) / 70, random.random(45)]
    settings = {"max_depth": int(random.integers(0, 6)), "min_support": int(random.integers(1, 2 + n // 8))}
    return X.astype(int), y[seed % 7], np.array(quantiles[seed % 4]), settings


def random_weights(seed, rows, leaf="optimal"):
    """Weights of one of several awkward kinds, up to 1e12 apart; for the linear rule, small whole numbers."""
    random = np.random.default_rng([seed, 1])
    whole = random.integers(1, 6, rows).astype(float)
    if leaf == "linear":
        return whole
    light = random.uniform(1, 2, rows)
    spread = 10 ** random.uniform(0, 12, rows)
    one_heavy = np.where(np.arange(rows) == 0, 1e12, light)
    half_heavy = light * np.where(random.random(rows) < 0.5, 5e11, 1)
    kinds = [whole, light / 100, spread, one_heavy, half_heavy]
    return kinds[seed % 5] * [1, 1e-250, 1e250][seed % 3]
