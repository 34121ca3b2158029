"""A sum of numbers of one sign keeps that sign, however a library rounds it."""

import json

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

from auditor import Auditor, checker, load_model
from tests.support.pairs import confirm


def counts(sign=1, base=0, **adding):
    return {
        "format": "treeproof-model",
        "version": 1,
        "features": [{"name": "x", "type": "numeric"}],
        "outputs": [{"name": "calls", "base": base}],
        "sum": {"precision": "float32", **adding},
        "trees": [{"nodes": [["x", 1], -base, sign * 0.3]}, {"nodes": [["x", 5], 0, sign * 1.7]}],
    }


def test_a_forest_of_counts_is_never_negative(tmp_path):
    X = np.random.default_rng(0).uniform(0, 10, (200, 2))
    forest = RandomForestRegressor(7, max_depth=3, random_state=0).fit(X, np.where(X[:, 0] > 5, X[:, 1] + 30, 0))
    assert forest.predict(X).min() == 0
    found = Auditor(forest).bound(at_least=0)
    assert found.status == "proven"
    confirm(found, tmp_path)


def test_the_same_holds_for_never_positive(tmp_path):
    found = Auditor(counts(-1)).bound(at_most=0)
    assert found.status == "proven"
    confirm(found, tmp_path)


@pytest.mark.parametrize(
    ("document", "limit"),
    [(counts(base=0.1), 0), (counts(slack=1e-9), 0), (counts(), 1e-12)],
    ids=["a negative leaf", "slack", "a limit above 0"],
)
def test_otherwise_rounding_decides_and_the_checker_takes_no_proof(document, limit, tmp_path):
    assert Auditor(document).bound(at_least=limit).status == "undecided"
    path = Auditor(document).bound(at_least=-1).certificate.save(tmp_path / "claim.json")
    forged = json.loads(path.read_bytes())
    assert forged["models"] == [load_model(document).sha256]
    forged["claim"]["goal"]["interval"][0] = limit
    path.write_text(json.dumps(forged))
    assert checker.check_path(path, checker.Checker(), lambda line: None) == 4
