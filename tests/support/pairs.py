"""Brute force over pairs of inputs, and the checker's verdict on a certificate."""

import json
from itertools import product

from auditor import checker
from tests.support.ensembles import covered, evaluate

STATUS = {"proven": checker.PROVEN, "refuted": checker.REFUTED, "undecided": checker.UNDECIDED}
SOLVERS = ["search", "z3"]


def checked(certificate, folder):
    return checker.Checker().check(certificate.save(folder / "claim.json"))


def confirm(result, folder):
    assert checked(result.certificate, folder).status == STATUS[result.status]
    json.dumps(result.to_json(), allow_nan=False)


def pairs(document, term, vary):
    """Every two inputs that satisfy the term and differ only in `vary`."""
    groups = {}
    for row in covered(document, term):
        groups.setdefault(repr([v for name, v in row.items() if name not in vary]), []).append(row)
    return [pair for group in groups.values() for pair in product(group, group)]


def scorer(document):
    """`evaluate`, remembering its answers."""
    known = {}

    def score(row, output=0):
        key = (repr(list(row.values())), output)
        if key not in known:
            known[key] = evaluate(document, row, output)
        return known[key]

    return score


def random_where(document, rng, spare=()):
    """A literal that leaves a numeric feature several values, and cuts no other."""
    numeric = [f["name"] for f in document["features"] if f["type"] == "numeric" and f["name"] not in spare]
    if not numeric or rng.random() < 0.4:
        return None
    return f"{rng.choice(numeric)} {rng.choice(['<= 2', '> 1', '<= 3.25', '> 0 or missing'])}"


def classifier(document):
    return document | {"classes": list("pqrs")[: len(document["outputs"])], "link": {"name": "softmax"}}
