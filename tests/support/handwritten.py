"""Models and certificates written by hand, without the product, and the checker's answer to them."""

import hashlib
import json
import math
from fractions import Fraction

import pytest

from auditor import checker

X = {"name": "x", "type": "numeric", "missing": True, "precision": "float64", "missing_range": None}
C = {"name": "c", "type": "categorical", "missing": False, "categories": ["a", "b"], "other": True}
B = {"name": "b", "type": "boolean", "missing": False}
STEP = [["x", 0, False], 0, 8]  # missing gives 8
HILL = [["x", 0, False], 0, ["x", 1, True], 8, 0]  # 8 on (0, 1], and for missing
PAIR = {"term": {}, "vary": ["x"]}


def model(*trees, features=(X,), link="identity", scale=1, outputs=1, precision="exact", slack=0, **more):
    """Tree t adds to output t, modulo their number."""
    return {
        "format": "treeproof-model",
        "version": 1,
        "features": list(features),
        "outputs": [{"name": f"y{o}", "base": 0} for o in range(outputs)],
        "link": {"name": link, "scale": scale},
        "classes": None,
        "cutoff": 0.5,
        "sum": {"precision": precision, "extra_operations": 0, "slack": slack},
        "trees": [{"output": t % outputs, "nodes": nodes} for t, nodes in enumerate(trees)],
        "source": {},
    } | more


def grid(*models):
    def magnitude(m, o):
        leaves = ([abs(n) for n in t["nodes"] if type(n) is not list] for t in m["trees"] if t["output"] == o)
        return abs(m["outputs"][o]["base"]) + sum(map(max, leaves))

    return 56 - math.frexp(max(magnitude(m, o) for m in models for o in range(len(m["outputs"]))))[1]


def steps(m, *scores):
    return [str(round(Fraction(score) * Fraction(2) ** grid(m))) for score in scores]


def entry(f):
    if f["type"] == "numeric":
        return {"name": f["name"], "range": [None, None], "integer": False, "missing": f["missing"]}
    labels = {"categories": f.get("categories", [False, True]), "other": f.get("other", False)}
    return {"name": f["name"], **labels, "missing": f["missing"]}


def write(folder, models, claim, domain=None, **evidence):
    models, digests = models if type(models) is list else [models], []
    for name, document in zip(("model.json", "previous.json"), models):
        (folder / name).write_bytes(data := json.dumps(document).encode())
        digests.append(hashlib.sha256(data).hexdigest())
    head = {"format": "treeproof-certificate", "version": 1, "models": digests, "grid": grid(*models)}
    body = {"domain": domain or list(map(entry, models[0]["features"])), "claim": claim, "evidence": evidence}
    (folder / "claim.json").write_text(json.dumps(head | body))
    return folder / "claim.json"


def check(folder, *arguments, **evidence):
    return checker.Checker().check(write(folder, *arguments, **evidence))


def refused(fault, *arguments, **evidence):
    with pytest.raises(checker.Invalid, match=fault):
        check(*arguments, **evidence)


def goal(low, high, units="output"):
    return {"output": 0, "interval": [low, high], "units": units}


def between(low, high, missing=False):
    return {"x": {"range": [low, high], "missing": missing}}


def bound(low, high, term=(), kind="bound"):
    return {"kind": kind, "term": dict(term), "goal": goal(low, high)}


def difference(m, ceiling, **more):
    claim = {"kind": "difference", **PAIR, "rising": False, "outputs": [0, 0], "directions": ["up"]}
    return claim | {"ceilings": [None] if ceiling is None else steps(m, ceiling), "at_most": None} | more


def why(m, term, low, high, ends, row=0.5, **more):
    claim = {"kind": "explanation", "row": {"x": row}, "term": term, "goal": goal(low, high)}
    return claim | {"ceilings": steps(m, *ends), "attained": steps(m, *ends), "minimal": True, "widest": False} | more


ENDS = {"proofs": [["."]] * 2, "extremes": [{}, {}]}
