"""Whatever is changed in a certificate, what the checker still accepts is true by brute force."""

import itertools
import json
import random
from fractions import Fraction

import pytest

from auditor import Auditor, checker
from tests.support.claims import linked_certificates, write
from tests.support.ensembles import evaluate, inputs, random_document

ODD = [None, True, False, -1, 0, 1, 2, 3.5, 1e308, "", "a", "b", [], {}]
NUMBERS = [-1.0, 0.0, 0.5, 1.0, 1.125, 1.25, 1.5, 1.75, 2.0, 3.0, 3.5, 4.0, 4.5]


def admits(feature, part, x):
    if x is None:
        return part["missing"]
    if "range" in part:
        low, high = part["range"] or (1, 0)
        return (low is None or low <= x) and (high is None or x <= high) and not (part.get("integer") and x % 1)
    return x in part["categories"] or (part["other"] and x not in feature.get("categories", [False, True]))


def is_true(document, certificate):
    """What docs/certificates.md says the claim means, on inputs in every cell and at every end that it mentions."""
    claim, domain = certificate["claim"], {entry["name"]: entry for entry in certificate["domain"]}
    term, features = claim["term"], {f["name"]: f for f in document["features"]}

    def values(name):
        f, parts = features[name], (domain[name], term.get(name, {}))
        ends = [x for part in parts for x in part.get("range") or () if x is not None]
        pool = NUMBERS + ends if f["type"] == "numeric" else [*f.get("categories", [False, True]), "unseen"]
        return [x for x in (*pool, None) if admits(f, domain[name], x)]

    def scores(term):
        kept = [
            [x for x in values(name) if name not in term or admits(f, term[name], x)] for name, f in features.items()
        ]
        return {evaluate(document, dict(zip(features, row))) for row in itertools.product(*kept)}

    def meets(term):
        low, high = claim["goal"]["interval"]
        return all((low is None or low <= s) and (high is None or s <= high) for s in scores(term))

    conditions = []
    if "goal" in claim:
        conditions.append(meets(term) != (claim["kind"] == "counterexample"))
    if "ceilings" in claim:
        found, step = scores(term), Fraction(2) ** -certificate["grid"]
        for sign, ceiling, attained in zip((-1, 1), claim["ceilings"], claim["attained"]):
            conditions += [max(sign * s for s in found) <= int(ceiling) * step, sign * int(attained) * step in found]
    if "row" in claim:
        conditions += [
            admits(features[name], part, claim["row"][name]) for name, part in [*domain.items(), *term.items()]
        ]
    if claim.get("minimal") or claim.get("widest"):
        conditions += [not meets({name: part for name, part in term.items() if name != gone}) for gone in term]
    return all(conditions)


def mutants(value, rng):
    """Copies that differ in one place."""
    yield from rng.sample(ODD, 2)
    if type(value) is dict:
        for key in value:
            yield {k: v for k, v in value.items() if k != key}
            yield from ({**value, key: new} for new in mutants(value[key], rng))
    elif type(value) is list:
        for i in range(len(value)):
            yield value[:i] + value[i + 1 :]
            yield from ([*value[:i], new, *value[i + 1 :]] for new in mutants(value[i], rng))
    elif type(value) is bool:
        yield not value
    elif type(value) in (int, float):
        yield from (value + 1, value - 1)
    elif type(value) is str and value.lstrip("-").isdigit():
        yield from (str(int(value) + 1), str(int(value) - 1))
    elif type(value) is str and len(steps := value.split()) > 1:
        yield from (" ".join(steps[:i] + steps[i + 1 :]) for i in range(len(steps)))


@pytest.mark.parametrize("seed", range(6))
def test_no_mutant_makes_a_false_claim(seed, tmp_path):
    rng = random.Random(seed)
    document = random_document(seed, trees=4, features=random_document(seed)["features"][:2])
    auditor, row, one = Auditor(document), rng.choice(inputs(document)), checker.Checker()
    why = auditor.explain(row, within=10)
    results = [why, auditor.evaluate(why.term), auditor.bound(why.term, at_most=why.bounds[1])]
    results.append(auditor.bound(why.term, at_most=why.bounds[1] - 1))
    passed = rejected = 0
    for result in results:
        path = result.certificate.save(tmp_path / "certificate.json")
        original = json.loads(path.read_text())
        assert one.check(path) and is_true(document, original)
        for mutant in mutants(original, rng):
            path.write_text(json.dumps(mutant))
            try:
                one.check(path)
            except checker.Invalid:
                rejected += 1
            else:
                passed += 1
                assert is_true(document, mutant), mutant
    assert 0 < passed < rejected


@pytest.mark.parametrize("name", ["near", "chain", "advice"])
def test_a_damaged_formula_rule_or_row_is_refused_without_a_crash(name, tmp_path):
    one = checker.Checker()
    rejected = 0
    for mutant in mutants(linked_certificates()[name], random.Random(0)):
        try:
            one.check(write(mutant, tmp_path))
        except checker.Invalid:
            rejected += 1
    assert rejected > 100
