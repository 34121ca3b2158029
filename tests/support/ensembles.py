"""Small random models, and brute force over them that shares nothing with the product but the document format."""

import itertools
import random

LABELS = ["a", "b", "c", "d"]


def random_document(seed, trees=None, depth=3, outputs=1, features=None):
    """Every kind of feature, with missing values, tied and unreachable leaves, and single-leaf trees."""
    rng = random.Random(seed)
    if features is None:
        features = [_feature(rng, f"x{i}") for i in range(rng.randint(2, 4))]

    def tree(left):
        if left == 0 or rng.random() < 0.15:
            return [rng.randint(-4, 4) * 10]
        f = rng.choice(features)
        if f["type"] == "numeric":
            test = rng.choice([0, 1, 2, 3.5])
        else:
            labels = f.get("categories", [False, True])
            test = rng.sample(labels, rng.randint(1, len(labels) - 1))
        return [[f["name"], test, rng.random() < 0.5], *tree(left - 1), *tree(left - 1)]

    return {
        "format": "treeproof-model",
        "version": 1,
        "features": features,
        "outputs": [{"name": f"y{i}", "base": rng.randint(-5, 5)} for i in range(outputs)],
        "sum": {"precision": "exact"},
        "trees": [{"output": t % outputs, "nodes": tree(depth)} for t in range(trees or rng.randint(1, 6) * outputs)],
    }


def _feature(rng, name):
    kind = rng.choice(["numeric", "numeric", "numeric", "categorical", "boolean"])
    feature = {"name": name, "type": kind, "missing": rng.random() < 0.5}
    if kind == "categorical":
        feature |= {"categories": LABELS[: rng.randint(2, 4)], "other": rng.random() < 0.5}
    if kind == "numeric" and rng.random() < 0.15:
        feature["missing_range"] = [1.25, 1.5]
    return feature


def values(feature):
    """A value in every cell that `random_document` can make."""
    if feature["type"] == "numeric":
        found = [0.0, 1.0, 1.125, 1.5, 2.0, 3.0, 4.0] if feature.get("missing_range") else [0.0, 1.0, 2.0, 3.0, 4.0]
    elif feature["type"] == "boolean":
        found = [False, True]
    else:
        found = feature["categories"] + ["unseen"] * feature.get("other", True)
    return found + [None] * feature.get("missing", True)


def inputs(document):
    names = [f["name"] for f in document["features"]]
    return [dict(zip(names, row)) for row in itertools.product(*map(values, document["features"]))]


def evaluate(document, row, output=0):
    features = {f["name"]: f for f in document["features"]}

    def read(nodes):
        node = next(nodes)
        if not isinstance(node, list):
            return node
        yes, no, x = read(nodes), read(nodes), row[node[0]]
        band = features[node[0]].get("missing_range")
        if x is None or (band and band[0] <= x <= band[1]):
            return yes if node[2:] == [True] else no
        return yes if (x in node[1] if isinstance(node[1], list) else x <= node[1]) else no

    mine = [t for t in document["trees"] if t.get("output", 0) in (output, "all")]
    return document["outputs"][output].get("base", 0) + sum(read(iter(t["nodes"])) for t in mine)


def covered(document, term):
    return [row for row in inputs(document) if all(term.admits(name, value) for name, value in row.items())]
