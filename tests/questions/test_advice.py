import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest

from auditor import Auditor, InputError, load_model, run_case, verify
from auditor.algorithms.ranges import short_literals
from auditor.model.space import Space
from auditor.model.variable import Numbers
from tests.support.paths import LOAN, ROOT
from tests.support.subsets import APPLICANT, accepted

SOURCES = ROOT / "conformance" / "sources"
MORE = {"at_least": 2250}


def test_the_manuals_examples():
    auditor = Auditor(LOAN)
    moves = {"income": "up", "status": "any"}
    advice = auditor.contrast(APPLICANT, to=MORE, moves=moves, weights={"status": 2}, plans=2)
    assert [plan.changes for plan in advice.plans] == [{"income": 3001}, {"status": "employed"}]
    assert [str(plan.ranges) for plan in advice.plans] == ["income > 3000", "status is employed"]
    assert json.loads(json.dumps(advice.to_json()))["further_plans"][0]["held"] == ["income"]
    nearest = auditor.contrast(APPLICANT, to=MORE, nearest=True, weights={"income": 1 / 5000}, moves={"income": "50%"})
    assert nearest.cost == pytest.approx(0.16)
    assert auditor.contrast(APPLICANT, within=250).ranges is None
    assert auditor.contrast(APPLICANT, to=MORE, ranges=False).ranges is None


def test_a_question_without_moves_has_no_term():
    assert "term" not in Auditor(LOAN).contrast(APPLICANT, to=MORE, nearest=True, fixed="status").certificate.claim


def test_moves_that_cannot_reach_where_need_no_proof():
    found = Auditor(LOAN).contrast(APPLICANT, to=MORE, moves={"income": "5%"}, where="income > 5000")
    assert found.impossible and found.certificate is None and found.certificates == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"moves": {}}, "leave it out"),
        ({"moves": ["income"]}, "`moves` must give"),
        ({"moves": {"age": 1}}, "unknown feature"),
        ({"moves": {"income": "upward"}}, "the move of income: 'upward' is no move"),
        ({"moves": {"income": -1}}, "at least 0"),
        ({"moves": {"income": None}}, "finite number"),
        ({"moves": {"income": [1]}}, r"\[low, high\]"),
        ({"moves": {"income": [2, 1]}}, "wrong way round"),
        ({"moves": {"income": ["a", 1]}}, "finite number"),
        ({"moves": {"income": [-9, -1]}}, "no value of its domain"),
        ({"moves": {"income": 1, "Income": 2}}, "two moves"),
        ({"moves": {"status": "up"}}, "it has categories"),
        ({"moves": {"status": []}}, "it has categories"),
        ({"moves": {"status": ["retired"]}}, "unknown category"),
        ({"moves": {"income": 1}, "fixed": "income"}, "both in `fixed` and in `moves`"),
        ({"moves": {"tax": 1}}, "tax is computed"),
        ({"fixed": "tax"}, "tax is computed"),
        ({"weights": {"tax": 1}}, "tax is computed"),
        ({"plans": 0}, "whole number from 1"),
        ({"where": "income < 0"}, "inconsistent"),
    ],
)
def test_bad_moves_are_refused(options, message):
    features = {"income": {"min": 0}, "tax": {"formula": "income / 5"}}
    auditor = Auditor(LOAN, features, rules=["tax <= 9000"])
    with pytest.raises(InputError, match=message):
        auditor.contrast(APPLICANT | {"tax": 440}, to=MORE, **options)


def test_a_row_outside_too_many_ranges_is_refused():
    names = [f"x{i}" for i in range(7)]
    document = json.loads(LOAN.read_text()) | {"features": [{"name": name, "type": "numeric"} for name in names]}
    auditor = Auditor(document | {"trees": [{"nodes": [[name, 1], 0, 1]} for name in names]})
    with pytest.raises(InputError, match="at most 6"):
        auditor.contrast(dict.fromkeys(names, 0), to={"at_least": 1}, moves={"*": [2, 3]})


@pytest.mark.parametrize(
    ("low", "high", "literal"),
    [
        (-np.inf, 912.3456, "income ≤ 912"),
        (0.123456, 0.98765, "0.124 ≤ income ≤ 0.987"),
        (-12.3456, -1.23456, "-12.3 ≤ income ≤ -1.24"),
        (np.nextafter(3000, 4000), np.inf, "income > 3000"),
        (5.00001, 5.00009, "5.00001 ≤ income ≤ 5.00009"),
        (1e-35, np.inf, "income ≥ 0.01"),
    ],
)
def test_ranges_are_rounded_inward(low, high, literal):
    assert short_literals(Space(load_model(LOAN)), {"income": Numbers(float(low), float(high))}) == [literal]


def fitted(library, X, y):
    if library == "xgboost":
        return pytest.importorskip("xgboost").XGBRegressor(n_estimators=8, max_depth=3, n_jobs=1).fit(X, y)
    if library == "lightgbm":
        lightgbm = pytest.importorskip("lightgbm")
        return lightgbm.LGBMRegressor(n_estimators=8, learning_rate=0.5, n_jobs=1, verbose=-1).fit(X, y)
    return pytest.importorskip("sklearn.tree").DecisionTreeRegressor(max_depth=4, random_state=0).fit(X, y)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "sklearn"])
def test_boolean_and_dummy_columns_take_their_own_values(library, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"rain": rng.uniform(0, 1, 200), "lit": np.arange(200) % 2 == 0})
    X = pd.get_dummies(table.assign(road=rng.choice(["dry", "wet"], 200)), drop_first=True)
    model = fitted(library, X, X.rain + 8 * X.lit + 4 * X.road_wet)
    auditor = Auditor(model, {"*": {"missing": False}})
    for _, row in X.drop_duplicates(["lit", "road_wet"]).iterrows():
        for name in ("lit", "road_wet"):
            flipped = {name: 1 - row[name]}
            fixed = list(X.columns.drop(name))
            fewest = auditor.contrast(row, within=2, fixed=fixed)
            assert fewest.changes == flipped and fewest.binary == []
            nearest = auditor.contrast(row, within=2, fixed=fixed, nearest=True)
            assert (nearest.changes, nearest.cost, nearest.binary) == (flipped, 1, ["lit", "road_wet"])
        assert auditor.contrast(row, within=2, moves={"*": "10%"}).impossible

    accepted(nearest.certificate, tmp_path)
    stated = json.loads((tmp_path / "claim.json").read_text())
    assert stated["domain"][1] == {"name": "lit", "range": [0, 1], "missing": False, "integer": True}
    assert stated["models"] == [load_model(model).sha256]
    described = Auditor(model, {"lit": {"max": 5}})
    assert described.contrast(row, within=2, nearest=True).binary == ["road_wet"]
    assert auditor.contrast(row.to_dict() | {"lit": 0.25}, within=2, nearest=True).binary == ["road_wet"]
    assert auditor.contrast(row, within=2, moves={"lit": [2, 3]}).binary == ["road_wet"]


def test_redaction_hides_ranges_and_plans(tmp_path):
    for name in ("advice.json", "advice.csv"):
        shutil.copy(SOURCES / name, tmp_path)
    (tmp_path / "case.yaml").write_text((SOURCES / "advice.yaml").read_text() + "redact_rows: true\n")
    report = run_case(tmp_path / "case.yaml", tmp_path / "evidence", jobs=1)
    for row in (*report.rows(0), *report.rows(1)):
        assert not row.keys() & {"ranges", "further_plans", "case_certificates"} and row["changes"] is None
        assert row["binary"] == ["owner"]
    page = (tmp_path / "evidence" / "report.html").read_text("utf-8")
    assert "owner to be 0 or 1" in page and not re.search("it is enough that|→ 900", page)
    assert verify(tmp_path / "evidence").status == "undecided"
