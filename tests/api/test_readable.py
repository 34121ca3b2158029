"""Explanations and profiles as people read them: rounded inward and in order, with the exact term kept."""

import json
import pickle
import random
import re

import numpy as np
import pandas as pd
import pytest

from auditor import Auditor, load_model, verify
from auditor.model.reach import ceiling
from auditor.model.rises import Rises
from auditor.model.score import with_cells
from auditor.model.space import Space
from auditor.model.variable import run_of
from tests.support.cases import checked_run, read, reseal
from tests.support.ensembles import random_document

LONG = re.compile(r"\.\d{7}|e-\d")


def trained(library):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 80, 400).astype(float),
            "gain": np.where(rng.random(400) < 0.6, 0, rng.integers(1, 9000, 400)).astype(float),
            "burden": rng.random(400),
        }
    )
    y = 3 * (frame.age > 57) + 5 * (frame.gain > 0) + 4 * frame.burden
    if library == "lightgbm":
        model = pytest.importorskip("lightgbm").LGBMRegressor(n_estimators=8, num_leaves=6, verbose=-1, n_jobs=1)
    elif library == "xgboost":
        model = pytest.importorskip("xgboost").XGBRegressor(n_estimators=8, max_depth=3, n_jobs=1)
    else:
        from sklearn.ensemble import GradientBoostingRegressor
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        model = make_pipeline(StandardScaler(), GradientBoostingRegressor(n_estimators=8, random_state=0))
    return model.fit(frame, y), frame


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "sklearn"])
def test_real_models(library):
    model, frame = trained(library)
    auditor = Auditor(model)
    long = 0
    for row in frame[:30].to_dict("records"):
        why = auditor.explain(row, within=0.3)
        long += bool(LONG.search(str(why.term)))
        shown = auditor.term(str(why.term))
        again = auditor.evaluate(why.literals)
        assert (again.lower, again.upper) == why.bounds
        assert why.certificate.claim["term"] == why.term.to_json()
        for name, part in shown.parts.items():
            assert shown.admits(name, row[name])
            for end in filter(np.isfinite, (part.low, part.high)):
                assert why.term.admits(name, end)
                low, high = why.interval
                assert low <= model.predict(pd.DataFrame([row | {name: end}]))[0] <= high
    assert long <= 2  # only a row that lies at a threshold needs many digits
    assert not LONG.search(" ".join([*auditor.profile("age").steps, *auditor.profile("burden", steps=4).steps]))


@pytest.mark.parametrize("seed", range(30))
def test_rises_match_the_plain_bound(seed):
    rng = random.Random(seed)
    document = random_document(seed, depth=5)
    if seed % 3 == 0:  # more labels than one word holds
        labels = [f"l{i}" for i in range(70)]
        document["features"].append({"name": "many", "type": "categorical", "categories": labels})
        document["trees"].append({"nodes": [["many", labels[60:]], ["many", labels[::2]], 70, 20, -10]})
    narrowed = {f["name"]: {"min": 2} for f in document["features"][: seed % 2] if f["type"] == "numeric"}
    space = Space(load_model(document), narrowed)
    score, full = space.score(0), space.layout.full
    for _ in range(10):
        box = ()
        for size, run in zip(space.layout.size, space.layout.run):
            cells = run_of(rng.randint(0, run), rng.randint(0, run) - 1)
            cells |= (rng.getrandbits(size) & rng.getrandbits(size) & rng.getrandbits(size)) >> run << run
            box += (cells or 1,)
        expected = [ceiling(score, with_cells(box, v, full[v])) - ceiling(score, box) for v in range(len(box))]
        assert Rises(score)(box) == expected


MODEL = {
    "format": "treeproof-model",
    "version": 1,
    "features": [
        {"name": "age", "type": "numeric", "missing": False},
        {"name": "gain", "type": "numeric", "missing": False},
        {"name": "amount", "type": "numeric", "missing": False},
    ],
    "outputs": [{"name": "y"}],
    "trees": [{"nodes": [["age", 57.50000000000001], 0, 10]}, {"nodes": [["gain", 1.0000000180025095e-35], 0, 100]}],
}
ROW = {"age": 60, "gain": 0, "amount": 1}
SHOWN = ["gain ≤ 0", "age ≥ 58"]
EXACT = ["age > 57.50000000000001", "gain ≤ 1.0000000180025095e-35"]


@pytest.mark.parametrize("solver", ["search", "z3"])
def test_what_matters_most_comes_first_and_the_exact_term_is_kept(solver):
    auditor = Auditor(MODEL, solver=solver)
    why = auditor.explain(ROW, within=1)
    assert (why.literals, str(why.term), why.to_json()["literals"]) == (SHOWN, " and ".join(SHOWN), SHOWN)
    assert (why.term.exact_literals, why.features) == (EXACT[::-1], ["gain", "age"])
    assert why.term == auditor.term(EXACT) == pickle.loads(pickle.dumps(why.term))
    assert str(why.term.without("gain")) == "age ≥ 58"
    assert auditor.direct_reason(ROW).literals == SHOWN[::-1]


def test_a_profile_answers_to_its_former_keys():
    steps = Auditor(MODEL).profile("age").steps
    assert list(steps) == ["age ≤ 57", "age ≥ 58"]
    assert steps[EXACT[0]] is steps.get(EXACT[0]) is steps["age ≥ 58"]
    assert EXACT[0] in steps and "age > 3" not in steps and steps.get("age > 3") is None
    with pytest.raises(KeyError):
        steps["age > 3"]
    whole = Auditor(MODEL, features={"age": {"integer": True}}).profile("age").steps
    assert whole["age > 57"] is whole["age ≥ 58"]


CASE = """version: 1
model: model.json
data: rows.csv
features: {amount: {integer: true}}
checks:
  - {name: why, explain: {within: 1}}
  - {name: large, bound: {where: amount >= 3000, profile: age}}
"""
LITERALS, WHERE, STEP = (0, "rows", 0, "literals"), (1, "literals"), (1, "profile", "steps", 1, "literal")


@pytest.mark.parametrize(
    ("keys", "written", "text", "is_valid"),
    [
        (LITERALS, SHOWN, EXACT, True),
        (LITERALS, SHOWN, SHOWN[::-1], False),  # not in the order of the features
        (LITERALS, SHOWN, ["gain ≤ 0", "age > 57.5"], False),  # outward, by one float
        (LITERALS, SHOWN, ["gain ≤ 0", "age ≥ 61"], False),  # true, but not of the row
        (LITERALS, SHOWN, ["gain ≤ 0"], False),
        (LITERALS, SHOWN, ["gain ≤ 0", "gain ≤ 0"], False),
        (WHERE, ["amount ≥ 3000"], ["amount > 2999"], True),
        (WHERE, ["amount ≥ 3000"], ["amount ≥ 2999"], False),
        (STEP, "age ≥ 58", EXACT[0], True),
        (STEP, "age ≥ 58", "age > 57.5", False),
    ],
)
def test_evidence_may_have_the_former_wording_and_no_other(tmp_path, keys, written, text, is_valid):
    (tmp_path / "model.json").write_text(json.dumps(MODEL))
    (tmp_path / "rows.csv").write_text("age,gain,amount\n60,0,1\n")
    (tmp_path / "case.yaml").write_text(CASE)
    folder = checked_run(tmp_path / "case.yaml").folder
    report = read(folder / "report.json") | {"build": "0" * 16}
    holder = report["checks"]
    for key in keys[:-1]:
        holder = holder[key]
    assert holder[keys[-1]] == written
    holder[keys[-1]] = text
    if text == EXACT:
        holder["features"].reverse()
    (folder / "report.json").write_text(json.dumps(report))
    reseal(folder)
    found = verify(folder)
    assert (found.exit_status, "wrong `literal" in found.messages[-1]) == ((0, False) if is_valid else (4, True))
