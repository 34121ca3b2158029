"""G, E and bounds through the Python interface, against brute force in the user's own values."""

import itertools
import math
import random

import pytest

from auditor import Auditor, InputError, UndecidedError, load_model
from auditor.evidence.recheck import recheck
from auditor.solvers import SOLVERS
from auditor.solvers.budget import Budget
from tests.support.claims import accepted
from tests.support.ensembles import covered, evaluate, inputs, random_document

both = pytest.mark.parametrize("solver", SOLVERS)
LINKS = {
    "exp": math.exp,
    "sigmoid": lambda s: 1 / (1 + math.exp(-s)),
    "softplus": lambda s: math.log1p(math.exp(s)),
    "signed_square": lambda s: s * abs(s),
}


def inner(term, rows):
    return [row for row in rows if all(term.admits(*pair) for pair in row.items())]


def check(why, row, rows, holds, folder):
    """The term covers the row, all that it covers `holds`, no feature can be freed, and the checker agrees."""
    inside = inner(why.term, rows)
    assert row in inside and all(map(holds, inside))
    assert why.minimal and why.exact and why.reason is None
    for name in why.features:
        assert not all(map(holds, inner(why.term.without(name), rows)))
    claim = accepted(why.certificate, folder)
    assert claim.status == 0
    return inside


def loosenings(term, rows, name):
    """The values of one feature that a widest term cannot admit: any label, missing, and the next number each way."""
    values = {row[name] for row in rows}
    numbers = sorted(x for x in values if type(x) is float)
    steps = [pair for a, b in itertools.pairwise(numbers) for pair in ((a, b), (b, a))]
    near = {x for edge, x in steps if term.admits(name, edge)} | values - set(numbers)
    return [x for x in near if not term.admits(name, x)]


@both
@pytest.mark.parametrize("widen", [False, True])
@pytest.mark.parametrize("seed", range(16))
def test_explanations(seed, widen, solver, tmp_path):
    document, rng = random_document(seed), random.Random(seed)
    rows, names = inputs(document), [f["name"] for f in document["features"]]
    auditor, row = Auditor(document, solver=solver), rng.choice(rows)
    low, high = (evaluate(document, row) + sign * rng.choice([0, 10, 25, 60]) for sign in (-1, 1))
    first, last = rng.sample(names, 2)
    options = rng.choice([{}, {"drop": [first], "keep": [last]}, {"start": auditor.direct_reason(row)}])

    def holds(x):
        return low <= evaluate(document, x) <= high

    why = auditor.explain(row, interval=[low, high], widen=widen, **options)
    inside = check(why, row, rows, holds, tmp_path)
    scores = [evaluate(document, x) for x in inside]
    assert why.bounds == (min(scores), max(scores))
    if "start" in options:
        assert all(x in inside for x in covered(document, options["start"]))
    if "drop" in options:
        assert (first not in why.features) == all(holds({**row, first: x[first]}) for x in rows)
    if widen:
        assert why.widest
        for name in names:
            for value in loosenings(why.term, rows, name):
                assert not all(holds({**x, name: value}) for x in inside)


@both
@pytest.mark.parametrize("seed", range(10))
def test_ranges_and_bounds_of_terms_that_cut_cells(seed, solver, tmp_path):
    features = [{"name": "x", "type": "numeric"}, {"name": "y", "type": "numeric"}, {"name": "b", "type": "boolean"}]
    document = random_document(seed, features=features)
    auditor, where = Auditor(document, solver=solver), ["0.5 < x <= 3.25", "y >= 2 or missing"]
    scores = [evaluate(document, x) for x in inputs(document) if x["x"] in (1, 2, 3) and x["y"] not in (0, 1)]
    found = auditor.evaluate(where)
    assert (found.lower, found.upper) == (min(scores), max(scores))
    assert [evaluate(document, x) for x in inner(found.term, found.witnesses)] == [min(scores), max(scores)]
    verdicts = [auditor.bound(where, at_least=min(scores) + more, at_most=max(scores) + 1) for more in (0, 0.5)]
    assert [verdict.status for verdict in verdicts] == ["proven", "refuted"]
    assert [accepted(x.certificate, tmp_path).status for x in (found, *verdicts)] == [0, 0, 1]


@both
@pytest.mark.parametrize("seed", range(8))
def test_one_hot_groups_and_whole_numbers(seed, solver, tmp_path):
    columns = [{"name": f"c_{c}", "type": kind} for c, kind in zip("abc", ("numeric", "boolean", "numeric"))]
    document = random_document(seed, 6, features=[*columns, {"name": "n", "type": "numeric"}])
    none, low, high = seed % 2 == 0, seed % 3, 3 + seed % 2
    features = {"c": {"one_hot": "c_*", "other": none}, "n": {"min": low - 0.5, "max": high, "integer": True}}
    rows = [{"c": c, "n": n} for c in ["a", "b", "c", "(none)"][: 3 + none] for n in (*range(low, high + 1), None)]

    def encoded(x):
        return {f"c_{c}": x["c"] == c for c in "abc"} | {"n": x["n"]}

    def score(x):
        return evaluate(document, encoded(x))

    auditor, row = Auditor(document, features, solver=solver), random.Random(seed).choice(rows)
    why = auditor.explain(encoded(row), within=20)
    scores = list(map(score, check(why, row, rows, lambda x: abs(score(x) - score(row)) <= 20, tmp_path)))
    assert why.bounds == (min(scores), max(scores))
    assert (auditor.evaluate().lower, auditor.evaluate().upper) == (min(map(score, rows)), max(map(score, rows)))
    assert recheck(accepted(why.certificate, tmp_path), [auditor.model], Budget()) == "confirmed"
    for outside in (high + 1, low + 0.5):
        with pytest.raises(InputError, match="outside its domain"):
            auditor.explain(encoded({**row, "n": outside}), within=20)


@both
@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("seed", range(3))
def test_limits_are_in_output_units(seed, link, solver, tmp_path):
    document = random_document(seed) | {"link": {"name": link, "scale": 0.02}, "sum": {"precision": "float32"}}
    rows = inputs(document)
    row = random.Random(seed).choice(rows)

    def predict(x):
        return LINKS[link](0.02 * evaluate(document, x))

    why = Auditor(document, solver=solver).explain(row, within=0.123)
    inside = check(why, row, rows, lambda x: abs(predict(x) - predict(row)) <= 0.123, tmp_path)
    assert why.bounds == pytest.approx((min(map(predict, inside)), max(map(predict, inside))))


@both
@pytest.mark.parametrize("cutoff", [None, 0.3, 0.9])
@pytest.mark.parametrize("seed", range(3))
def test_decisions_at_a_cutoff(seed, cutoff, solver, tmp_path):
    document = random_document(seed) | {"link": {"name": "sigmoid", "scale": 0.05}, "classes": ["no", "yes"]}
    document["outputs"][0]["base"] = 1
    rows = inputs(document)
    row = random.Random(seed).choice(rows)

    def decide(x):
        return "yes" if LINKS["sigmoid"](0.05 * evaluate(document, x)) > (cutoff or 0.5) else "no"

    why = Auditor(document, solver=solver).explain(row, decision=True, cutoff=cutoff)
    assert why.decision == decide(row)
    check(why, row, rows, lambda x: decide(x) == decide(row), tmp_path)


@both
@pytest.mark.parametrize("seed", range(6))
def test_decisions_among_several_classes(seed, solver, tmp_path):
    document = random_document(seed, outputs=3) | {"link": {"name": "softmax"}, "classes": ["p", "q", "r"]}
    for o, output in enumerate(document["outputs"]):
        output["base"] = o  # leaves are tens, so no two classes tie
    rows = inputs(document)
    row = random.Random(seed).choice(rows)

    def ranking(x):
        return sorted(((evaluate(document, x, o), label) for o, label in enumerate("pqr")), reverse=True)

    why = Auditor(document, solver=solver).explain(row, decision=True)
    inside = check(why, row, rows, lambda x: ranking(x)[0][1] == why.decision, tmp_path)
    assert why.bounds == (min(ranking(x)[0][0] - ranking(x)[1][0] for x in inside), None)
    assert recheck(accepted(why.certificate, tmp_path), [load_model(document)], Budget()) == "confirmed"


@both
def test_what_rounding_could_change_is_undecided(solver):
    document = random_document(3) | {"sum": {"precision": "float32"}}
    auditor, row = Auditor(document, solver=solver), max(inputs(document), key=lambda x: evaluate(document, x))
    verdict = auditor.bound(at_most=evaluate(document, row))
    assert (verdict.status, verdict.reason) == ("undecided", "rounding")
    with pytest.raises(UndecidedError, match="rounding error"):
        auditor.explain(row, at_most=evaluate(document, row))


@both
@pytest.mark.parametrize("seed", range(4))
def test_anytime_results_claim_only_what_is_true(seed, solver, tmp_path):
    document = random_document(seed, trees=10)
    rows = inputs(document)
    row, everywhere = random.Random(seed).choice(rows), [evaluate(document, x) for x in rows]
    for nodes in (0, 1, 3, 10, 40, 150):
        auditor = Auditor(document, solver=solver, nodes=nodes)
        why, whole = auditor.explain(row, within=60), auditor.evaluate()
        scores = [evaluate(document, x) for x in inner(why.term, rows)]
        assert why.interval[0] <= why.bounds[0] <= min(scores) and max(scores) <= why.bounds[1] <= why.interval[1]
        assert not why.exact or why.bounds == (min(scores), max(scores))
        assert why.reason == (None if why.exact and why.widest else "nodes")
        assert (
            whole.lower <= min(everywhere) <= whole.attained[0] and whole.attained[1] <= max(everywhere) <= whole.upper
        )
        assert ("can be dropped" in accepted(why.certificate, tmp_path).sentence) == why.minimal
        assert ("exactly" in accepted(whole.certificate, tmp_path).sentence) == whole.exact


@both
@pytest.mark.parametrize("nodes", [None, 60])
def test_a_certificate_does_not_depend_on_earlier_rows(nodes, solver):
    document = random_document(7, trees=10)
    rows = random.Random(0).sample(inputs(document), 4)

    def certificates(order):
        auditor = Auditor(document, solver=solver, nodes=nodes)
        return [b"".join(auditor.explain(row, within=50).certificate.pieces()) for row in order]

    assert certificates(rows) == certificates(rows[::-1])[::-1]
