import json
import random

import pytest

from auditor import Auditor
from tests.support.ensembles import covered, evaluate, inputs, random_document
from tests.support.pairs import SOLVERS, checked, confirm, random_where
from tests.support.paths import LOAN


@pytest.mark.parametrize(("solver", "seeds"), [("search", 40), ("z3", 10)])
def test_verdict_extremes_and_rows_match_brute_force(solver, seeds, tmp_path):
    for seed in range(seeds):
        rng, document = random.Random(seed), random_document(seed)
        auditor = Auditor(document, solver=solver)
        term = auditor.term(random_where(document, rng))
        rows = rng.choices(inputs(document), k=5)
        scores = [(x, evaluate(document, x)) for x in covered(document, term)]
        low, high = min(s for _, s in scores), max(s for _, s in scores)
        result = auditor.bound(term, at_least=-70, at_most=70, rows=rows)
        assert result.status == ("proven" if low >= -70 and high <= 70 else "refuted")
        assert [evaluate(document, x) for x in result.range.witnesses] == [low, high]
        assert (result.range.lower, result.range.upper) == (low, high)
        assert result.rows.affected == sum(rows.count(x) for x, s in scores if abs(s) > 70)
        assert (result.row is not None) == bool(result.rows.affected)
        confirm(result, tmp_path)
        assert checked(result.certificates[1], tmp_path).status == 0


@pytest.mark.parametrize("solver", SOLVERS)
def test_loan_profile(solver):
    steps = Auditor(LOAN, solver=solver).profile("income").steps
    assert {literal: (step.lower, step.upper) for literal, step in steps.items()} == {
        "income ≤ 1000": (-100, 750),
        "1000 < income ≤ 2000": (650, 1500),
        "2000 < income ≤ 3000": (1650, 2250),
        "income > 3000": (1900, 2500),
    }


def test_profiles_cover_each_input_once_and_match_brute_force(tmp_path):
    for seed in range(30):
        rng, document = random.Random(seed), random_document(seed)
        auditor, where, name = Auditor(document), random_where(document, rng), document["features"][0]["name"]
        result, count = auditor.profile(name, where=where, steps=rng.choice([1, 2, 20])), 0
        for step in result.steps.values():
            scores = [evaluate(document, x) for x in covered(document, step.term)]
            assert (step.lower, step.upper) == (min(scores), max(scores)), seed
            count += len(scores)
        assert count == len(covered(document, auditor.term(where)))
        assert {checked(c, tmp_path).status for c in result.certificates} == {0}
        json.dumps(result.to_json(), allow_nan=False)
