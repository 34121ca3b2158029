"""Brute force over all feature subsets, on the raw inputs of `ensembles`, and a way to the checker."""

import copy
import itertools
import json
import random

import pytest

from auditor import Auditor, checker
from tests.support.ensembles import evaluate, inputs, random_document

APPLICANT = {"income": 2200, "status": "self-employed", "married": True}
SEEDS = [*(("search", seed) for seed in range(30)), *(("z3", seed) for seed in (100, 102, 103, 104))]


class Problem:
    """A random model, a row, a width, and every input with its prediction."""

    def __init__(self, seed, solver="search", wide=False, outputs=1):
        self.rng = rng = random.Random(seed)
        flags = [{"name": f"x{i}", "type": "boolean", "missing": False} for i in range(9)]
        self.document = random_document(seed, 14 if wide else None, outputs=outputs, features=flags if wide else None)
        if outputs > 1:
            self.document |= {"link": {"name": "softmax"}, "classes": list("pqr"[:outputs])}
        self.names = [f["name"] for f in self.document["features"]]
        self.table = [(x, evaluate(self.document, x)) for x in inputs(self.document)]
        self.row, self.prediction = rng.choice(self.table)
        self.within = rng.choice([40, 70, 100, 140] if wide else [0, 10, 25, 40, 70])
        self.auditor = Auditor(self.document, solver=solver)

    def subsets(self):
        """Each set of features, with the least and the largest prediction while it is held."""
        reach = {}
        for x, y in self.table:
            same = frozenset(n for n in self.names if x[n] == self.row[n])
            low, high = reach.get(same, (y, y))
            reach[same] = min(low, y), max(high, y)
        for size in range(len(self.names) + 1):
            for held in map(frozenset, itertools.combinations(self.names, size)):
                ends = [y for same, pair in reach.items() if held <= same for y in pair]
                yield held, min(ends), max(ends)

    def inside(self, *predictions):
        return all(abs(y - self.prediction) <= self.within for y in predictions)

    def sufficient(self):
        return [held for held, low, high in self.subsets() if self.inside(low, high)]


def accepted(certificate, folder):
    claim = checker.Checker().check(certificate.save(folder / "claim.json"))
    assert claim.status == checker.PROVEN
    return claim.claim


def rejected(certificate, folder, *changes):
    """Each change is a part of the certificate, a key, and a function from its value to a wrong one."""
    accepted(certificate, folder)
    good = json.loads((folder / "claim.json").read_text())
    for part, key, change in changes:
        bad = copy.deepcopy(good)
        bad[part][key] = change(bad[part][key])
        (folder / "claim.json").write_text(json.dumps(bad))
        with pytest.raises(checker.Invalid):
            checker.Checker().check(folder / "claim.json")


def rounded(leaves):
    """A float32 sum with a Boolean per leaf, which adds that leaf when true."""
    return {
        "format": "treeproof-model",
        "version": 1,
        "features": [{"name": name, "type": "boolean", "missing": False} for name in leaves],
        "outputs": [{"name": "y"}],
        "sum": {"precision": "float32"},
        "trees": [{"nodes": [[name, [True]], leaf, 0]} for name, leaf in leaves.items()],
    }
