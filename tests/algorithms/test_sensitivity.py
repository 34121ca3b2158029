import random

import pandas as pd
import pytest

from auditor import Auditor, InputError
from tests.support.ensembles import evaluate, inputs, random_document
from tests.support.pairs import SOLVERS, checked, classifier, confirm, pairs, random_where, scorer
from tests.support.paths import LOAN, SHARED, needs_shared


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("feature", "largest"), [("married", 250), ("status", 850)])
def test_loan(solver, feature, largest, tmp_path):
    auditor = Auditor(LOAN, solver=solver)
    for at_most, status in ((None, "proven"), (largest, "proven"), (largest - 1, "refuted")):
        result = auditor.sensitivity(feature, at_most=at_most)
        assert (result.status, result.lower, result.upper, result.exact) == (status, largest, largest, True)
        assert result.witness.predictions[1] - result.witness.predictions[0] == largest
        confirm(result, tmp_path)


def case(seed, outputs=1):
    rng, document = random.Random(seed), random_document(seed, outputs=outputs)
    vary = rng.sample([f["name"] for f in document["features"]], rng.choice([1, 1, 2]))
    return rng, document, vary, random_where(document, rng)


@pytest.mark.parametrize(("solver", "seeds"), [("search", 80), ("z3", 20)])
def test_largest_change_and_affected_rows_match_brute_force(solver, seeds, tmp_path):
    for seed in range(seeds):
        rng, document, vary, where = case(seed)
        auditor, score = Auditor(document, solver=solver), scorer(document)
        every = pairs(document, auditor.term(where), vary)
        largest, limit = max(score(y) - score(x) for x, y in every), rng.choice([0, 30, 60, 100])
        rows = rng.choices(inputs(document), k=30)
        result = auditor.sensitivity(vary, at_most=limit, where=where, rows=rows if seed % 2 else None)
        assert (result.lower, result.upper) == (largest, largest), seed
        assert result.status == ("proven" if largest <= limit else "refuted")
        confirm(result, tmp_path)
        if largest:
            x, y = result.witness.inputs
            assert abs(evaluate(document, y) - evaluate(document, x)) == largest
        if seed % 2:
            moved = [x for x, y in every if abs(score(y) - score(x)) > limit]
            assert result.rows.affected == sum(row in moved for row in rows), seed
            assert result.rows.tried == sum(any(row == x for x, _ in every) for row in rows)
        quick = auditor.sensitivity(vary, at_most=limit, where=where, exact=False)
        assert quick.status == result.status
        confirm(quick, tmp_path)


@pytest.mark.parametrize(("solver", "seeds"), [("search", 80), ("z3", 15)])
def test_decisions_at_a_cutoff_match_brute_force(solver, seeds, tmp_path):
    for seed in range(seeds):
        rng, document, vary, where = case(seed)
        auditor, score, cutoff = Auditor(document, solver=solver), scorer(document), rng.randint(-70, 70) + 0.5
        changed = [
            x for x, y in pairs(document, auditor.term(where), vary) if (score(x) > cutoff) != (score(y) > cutoff)
        ]
        rows = rng.choices(inputs(document), k=10) if seed % 2 else None
        result = auditor.sensitivity(vary, decision=True, cutoff=cutoff, where=where, rows=rows)
        assert result.status == ("refuted" if changed else "proven"), seed
        assert not rows or result.rows.affected == sum(row in changed for row in rows)
        confirm(result, tmp_path)


@pytest.mark.parametrize(("solver", "seeds"), [("search", 60), ("z3", 10)])
def test_decisions_among_classes_match_brute_force(solver, seeds, tmp_path):
    seen = set()
    for seed in range(seeds):
        rng, document, vary, where = case(seed, outputs=3)
        for i, output in enumerate(document["outputs"]):
            output["base"] = i + 10 * rng.randint(-12, 12)  # no ties
        auditor, score = Auditor(classifier(document), solver=solver), scorer(document)
        winners = [
            (x, *(max(range(3), key=lambda o, z=z: score(z, o)) for z in (x, y)))
            for x, y in pairs(document, auditor.term(where), vary)
        ]
        changed, rows = [x for x, a, b in winners if a != b], rng.choices(inputs(document), k=10) if seed % 2 else None
        result = auditor.sensitivity(vary, decision=True, where=where, rows=rows)
        assert result.status == ("refuted" if changed else "proven"), seed
        assert not rows or result.rows.affected == sum(row in changed for row in rows)
        confirm(result, tmp_path)
        seen.add(result.status)
    assert seen == {"proven", "refuted"}


def test_a_small_budget_gives_bounds_both_ways(tmp_path):
    statuses = set()
    for seed in range(30):
        document = random_document(seed, trees=12)
        score, name = scorer(document), document["features"][0]["name"]
        largest = max(score(y) - score(x) for x, y in pairs(document, Auditor(document).term(), [name]))
        result = Auditor(document, nodes=seed % 5).sensitivity(name, at_most=largest)
        assert result.lower <= largest <= result.upper
        assert result.status == "proven" or result.reason == "nodes"
        confirm(result, tmp_path)
        statuses.add(result.status)
    assert "undecided" in statuses
    assert "refuted" not in statuses


def test_a_limit_under_a_link_is_on_the_score_only_with_raw(tmp_path):
    document = random_document(3) | {"link": {"name": "sigmoid", "scale": 0.01}}
    auditor, name = Auditor(document), document["features"][0]["name"]
    assert auditor.sensitivity(name, at_most=0.1).units == "output"
    with pytest.raises(InputError, match="score units"):
        auditor.monotone(name, tolerance=0.1)
    result = auditor.sensitivity(name, at_most=0.1, raw=True)
    assert result.units == "score"
    assert "before the sigmoid link" in result.sentence
    assert auditor.sensitivity(name, at_most=0).status == result.status == "refuted"


def test_a_change_within_rounding_is_undecided(tmp_path):
    document = random_document(0, features=[{"name": "a", "type": "boolean"}])
    document |= {"sum": {"precision": "float32"}, "trees": [{"nodes": [["a", [True]], 1e6, 1e6 + 0.0625]}]}
    result = Auditor(document).sensitivity("a", at_most=0)
    assert (result.status, result.reason, result.upper) == ("undecided", "rounding", 0.0625)
    confirm(result, tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"vary": []}, "must name a feature"),
        ({"vary": "marriage"}, "did you mean 'married'"),
        ({"vary": "married", "where": ["income > 5", "income < 3"]}, "inconsistent"),
        ({"vary": "married", "where": "married"}, "no two values"),
        ({"vary": "income", "where": "income is 5"}, "no two values"),
        ({"vary": "married", "at_most": -1}, "at least 0"),
        ({"vary": "married", "decision": True}, "needs a `cutoff`"),
        ({"vary": "married", "decision": True, "cutoff": 1, "at_most": 1}, "takes no `at_most`"),
        ({"vary": "married", "cutoff": 1}, "belongs to `decision`"),
    ],
)
def test_bad_questions(arguments, message):
    with pytest.raises(InputError, match=message):
        Auditor(LOAN).sensitivity(**arguments)


def test_rows_in_one_hot_groups_and_outside_the_domain():
    features = [{"name": name, "type": "numeric"} for name in ("age", "job_a", "job_b")]
    document = random_document(0, features=features)
    document["trees"] = [{"nodes": [["age", 30], 0, ["job_a", 0.5], ["job_b", 0.5], 1, 2, 7]}]
    auditor = Auditor(document, {"job": {"one_hot": "job_*"}, "age": {"max": 99, "integer": True}})
    table = [[20, 1, 0], [40, 1, 0], [40, 0, 1], [40, 0, 0], [40, 1, 1], [100, 1, 0], [40.5, 1, 0]]
    result = auditor.sensitivity("job", at_most=5, rows=pd.DataFrame(table, columns=["age", "job_a", "job_b"]))
    assert (result.rows.given, result.rows.tried, result.rows.affected, result.example.row) == (7, 4, 2, 1)
    assert result.example.inputs == ({"age": 40, "job": "a"}, {"age": 40, "job": "(none)"})


@needs_shared
def test_sex_on_adult(tmp_path):
    xgboost = pytest.importorskip("xgboost")
    table = pd.read_csv(SHARED / "data" / "adult.csv")
    X = table.iloc[:, :-1].apply(lambda c: c if c.dtype.kind in "if" else c.astype("category"))
    fitted = xgboost.XGBClassifier(enable_categorical=True, n_jobs=1).fit(X, pd.factorize(table.iloc[:, -1])[0])
    result = Auditor(fitted, {"sex": {"missing": False, "other": False}}).sensitivity("sex", rows=X)
    assert (result.status, result.exact) == ("proven", True)
    assert checked(result.certificate, tmp_path).status == 0
    margins = [
        fitted.predict(X.assign(sex=pd.Series(s, X.index, X.sex.dtype)), output_margin=True)
        for s in X.sex.cat.categories
    ]
    change = abs(margins[0] - margins[1])
    assert change.max() <= result.upper + result.allowance
    assert change.argmax() == result.example.row
    assert (change > 2 * result.allowance).sum() <= result.rows.affected <= (change > 0).sum()
    pair = pd.DataFrame(result.witness.inputs)
    pair = pair.apply(
        lambda c: (
            c.astype(float)
            if X[c.name].dtype.kind in "if"
            else c.where(c.isin(X[c.name].cat.categories)).astype(X[c.name].dtype)
        )
    )
    if not any(v == "(other)" for v in result.witness.inputs[0].values()):
        low, high = fitted.predict(pair, output_margin=True)
        assert abs(high - low) == pytest.approx(result.upper, abs=result.allowance)
