import random

import numpy as np
import pytest

from auditor import Auditor, InputError
from tests.support.ensembles import evaluate, inputs, random_document
from tests.support.pairs import SOLVERS, confirm, pairs, random_where, scorer
from tests.support.paths import LOAN


@pytest.mark.parametrize("solver", SOLVERS)
def test_loan(solver, tmp_path):
    auditor = Auditor(LOAN, solver=solver)
    for arguments, status, worst in [
        ({"feature": "income"}, "proven", 0),
        ({"feature": "income", "direction": "decreasing"}, "refuted", 2250),
        ({"feature": "married"}, "refuted", 250),
        ({"feature": "married", "tolerance": 250}, "proven", 250),
        ({"feature": "married", "where": "status is not self-employed"}, "proven", 0),
        ({"feature": "income", "direction": "decreasing", "where": "1200 < income < 1300"}, "proven", 0),
    ]:
        result = auditor.monotone(**arguments)
        assert (result.status, result.lower, result.upper) == (status, worst, worst)
        confirm(result, tmp_path)


@pytest.mark.parametrize(("solver", "seeds"), [("search", 150), ("z3", 25)])
def test_worst_drop_and_affected_rows_match_brute_force(solver, seeds, tmp_path):
    for seed in range(seeds):
        rng, document = random.Random(seed), random_document(seed)
        ordered = [f["name"] for f in document["features"] if f["type"] != "categorical"]
        if not ordered:
            continue
        name, where, sign = rng.choice(ordered), random_where(document, rng), rng.choice([1, -1])
        auditor, score, tolerance = Auditor(document, solver=solver), scorer(document), rng.choice([0, 0, 20, 60])
        drops = [
            (x, sign * (score(x) - score(y)))
            for x, y in pairs(document, auditor.term(where), [name])
            if None not in (x[name], y[name]) and x[name] <= y[name]
        ]
        worst, rows = max(drop for _, drop in drops), rng.choices(inputs(document), k=20) if seed % 2 else None
        question = {"direction": "increasing" if sign > 0 else "decreasing", "tolerance": tolerance, "where": where}
        result = auditor.monotone(name, rows=rows, **question)
        assert (result.lower, result.upper) == (worst, worst), seed
        assert result.status == ("proven" if worst <= tolerance else "refuted")
        assert not rows or result.rows.affected == sum(any(x == r and d > tolerance for x, d in drops) for r in rows)
        confirm(result, tmp_path)
        if worst:
            x, y = result.witness.inputs
            assert x[name] < y[name]
            assert sign * (evaluate(document, x) - evaluate(document, y)) == worst
        quick = auditor.monotone(name, rows=rows, exact=False, **question)
        assert quick.status == result.status
        confirm(quick, tmp_path)
        if solver == "search":
            stopped = Auditor(document, nodes=seed % 7).monotone(name, **question)
            assert stopped.lower <= worst <= stopped.upper
            assert stopped.status in (result.status, "undecided")
            confirm(stopped, tmp_path)


def test_small_steps_add_up_beyond_the_tolerance(tmp_path):
    document = random_document(0, features=[{"name": "x", "type": "numeric"}])
    document["trees"] = [{"nodes": [["x", t], 0, -1]} for t in range(9)]
    result = Auditor(document).monotone("x", tolerance=8, exact=False)
    assert (result.status, result.lower) == ("refuted", 9)
    confirm(result, tmp_path)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_monotone_constraints(library, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 30, (800, 3)).astype(float)
    y = X[:, 0] - X[:, 1] + X[:, 2] % 5 + rng.normal(0, 4, 800)
    module = pytest.importorskip(library)

    def fit(**options):
        if library == "xgboost":
            return module.XGBRegressor(n_estimators=20, max_depth=4, n_jobs=1, **options).fit(X, y)
        return module.LGBMRegressor(n_estimators=20, n_jobs=1, verbose=-1, **options).fit(X, y)

    held, free = Auditor(fit(monotone_constraints=(1, -1, 0))), Auditor(fitted := fit())
    for column, direction, sign in ((0, "increasing", 1), (1, "decreasing", -1)):
        name = held.model.features[column].name
        proven, refuted = held.monotone(name, direction, rows=X), free.monotone(name, direction)
        assert (proven.status, proven.rows.affected, refuted.status, refuted.exact) == ("proven", 0, "refuted", True)
        confirm(proven, tmp_path)
        confirm(refuted, tmp_path)
        pair = np.array([list(x.values()) for x in refuted.witness.inputs], float)
        before, after = getattr(fitted, "booster_", fitted).predict(pair)
        assert pair[0, column] < pair[1, column]
        assert 0 < sign * (before - after) == pytest.approx(refuted.upper, abs=refuted.allowance)


def test_no_time_at_all_still_gives_a_bound(tmp_path):
    result = Auditor(LOAN, timeout=0).monotone("married")
    assert (result.status, result.reason) == ("undecided", "timeout")
    assert result.upper >= 250
    confirm(result, tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"feature": "status"}, "no order"),
        ({"feature": "income", "direction": "increase"}, "did you mean 'increasing'"),
        ({"feature": "income", "where": "income is missing"}, "inconsistent"),
        ({"feature": "income", "where": "income is 7"}, "no two values"),
        ({"feature": "married", "where": "not married"}, "no two values"),
        ({"feature": "income", "tolerance": -1}, "at least 0"),
    ],
)
def test_bad_questions(arguments, message):
    with pytest.raises(InputError, match=message):
        Auditor(LOAN).monotone(**arguments)
