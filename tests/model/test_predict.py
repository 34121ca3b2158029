"""Both ways of scoring, against a plain reading of the model document."""

import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from auditor.errors import InputError
from auditor.model import predict as predicting
from auditor.model.model import Model
from auditor.model.predict import predict, scores
from tests.support.paths import ROOT

FEATURES = [
    {"name": "a", "type": "numeric"},
    {"name": "zeros", "type": "numeric", "missing_range": [-0.5, 0.5]},
    {"name": "few", "type": "categorical", "categories": list("pqr")},
    {"name": "many", "type": "categorical", "categories": list(range(100, 124))},
    {"name": "flag", "type": "boolean"},
]
CUTS = [-sys.float_info.max, -1.0, -0.5, 0.0, 0.5, 2.0, sys.float_info.max]


def document(trees, features=FEATURES, outputs=1, **more):
    named = [{"name": f"y{i}", "base": 0.1 + i} for i in range(outputs)]
    return {"format": "treeproof-model", "version": 1, "features": features, "outputs": named, "trees": trees, **more}


def labels(feature):
    return feature.get("categories", [False, True])


def grow(rng, features, depth):
    if depth == 0 or rng.random() < 0.2:
        return [float(rng.normal())]
    f = features[rng.integers(len(features))]
    test = float(rng.choice(CUTS)) if f["type"] == "numeric" else [c for c in labels(f) if rng.random() < 0.4]
    return [[f["name"], test, bool(rng.integers(2))], *grow(rng, features, depth - 1), *grow(rng, features, depth - 1)]


def leaf(nodes, row):
    node = next(nodes)
    if not isinstance(node, list):
        return node
    yes, no = leaf(nodes, row), leaf(nodes, row)
    name, test, missing = node
    x = row[name]
    if x is None or (name == "zeros" and abs(x) <= 0.5):
        return yes if missing else no
    return yes if (x in test if isinstance(test, list) else x <= test) else no


def values(feature):
    if feature["type"] == "numeric":
        return [None, *CUTS, *(math.nextafter(t, side) for t in CUTS[1:-1] for side in (-math.inf, math.inf))]
    return [None, *labels(feature), *{"few": ["unseen"], "many": [7]}.get(feature["name"], [])]


@pytest.mark.parametrize("compile_from", [0, 10**9])
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.filterwarnings("ignore:.* as unseen by the model:UserWarning")
def test_scores_equal_a_plain_walk_to_the_last_bit(seed, compile_from, monkeypatch):
    monkeypatch.setattr(predicting, "COMPILE_FROM", compile_from)
    rng, features = np.random.default_rng(seed), FEATURES[: 5 if seed % 2 else 2]
    trees = [{"output": int(rng.integers(3)), "nodes": grow(rng, features, 6)} for _ in range(12)]
    for tree in trees[1::3] if seed > 3 else ():
        tree["output"] = "all"
    rows = [{f["name"]: values(f)[rng.integers(len(values(f)))] for f in features} for _ in range(301)]
    expected = np.tile([0.1, 1.1, 2.1], (len(rows), 1))
    for total, row in zip(expected, rows):
        for tree in trees:
            total[slice(None) if tree["output"] == "all" else tree["output"]] += leaf(iter(tree["nodes"]), row)
    model = Model(document(trees, features, outputs=3, version=2))
    assert predict(model, pd.DataFrame(rows)).tolist() == expected.tolist()
    assert predict(model, rows[0]).tolist() == expected[:1].tolist()
    assert scores(model, np.empty((0, len(features)))).shape == (0, 3)


def test_the_link_applies_unless_raw():
    model = Model(document([{"nodes": [["a", 0], -1.1, 0.9]}], FEATURES[:1], link={"name": "exp"}))
    assert predict(model, [[0], [1]], raw=True)[:, 0] == pytest.approx([-1, 1])
    assert predict(model, [[0], [1]])[:, 0] == pytest.approx([1 / math.e, math.e])


@pytest.mark.parametrize(("value", "cause"), [(math.nan, "missing"), (1e39, "float32")])
def test_rows_that_the_library_would_refuse_are_refused(value, cause):
    strict = [{"name": "a", "type": "numeric", "missing": False, "precision": "float32"}]
    with pytest.raises(InputError, match=f"row 1, column 'a'.*{cause}"):
        predict(Model(document([{"nodes": [1]}], strict)), np.array([[0], [value]]))


def test_encoded_rows_of_another_width_are_refused():
    with pytest.raises(InputError, match="5 values"):
        scores(Model(document([{"nodes": [1]}])), np.zeros((2, 4)))


def test_a_small_job_loads_neither_numba_nor_pandas(tmp_path):
    (tmp_path / "rows.csv").write_text("income,status,married\n1500,employed,no\n")
    script = """if True:
        import json, sys
        from auditor.tables.table import read_table
        from auditor.model.model import Model
        from auditor.model.predict import predict, scores
        model = Model(json.load(open(sys.argv[1])))
        predict(model, {"income": 1, "status": "employed", "married": True})
        scores(model, read_table(sys.argv[2], model.features).X)
        print(sorted({"numba", "pandas", "pyarrow", "openpyxl"} & set(sys.modules)))
    """
    command = [sys.executable, "-c", script, ROOT / "cases/loan/loan.json", tmp_path / "rows.csv"]
    assert subprocess.check_output(command, text=True).strip() == "[]"
