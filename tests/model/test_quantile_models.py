"""Shared trees against one copy for each output, and a stored calibration against intervals worked out by hand."""

import json
import re

import pytest

from auditor import Auditor, InputError, run_case, verify
from auditor.model.grid import Grid
from auditor.model.model import Model
from auditor.model.two_models import renamed
from auditor.trusted.model import read_model
from tests.support.bundles import SOURCES
from tests.support.ensembles import evaluate, inputs, random_document

CALIBRATED = json.loads((SOURCES / "loan-conformal.json").read_bytes())


def with_shared_trees(seed):
    document = random_document(seed, trees=7, outputs=3) | {"version": 2}
    for tree in document["trees"][1::2]:
        tree["output"] = "all"
    return document


def copied(document):
    def outputs(tree):
        return range(len(document["outputs"])) if tree["output"] == "all" else [tree["output"]]

    return document | {"trees": [tree | {"output": output} for tree in document["trees"] for output in outputs(tree)]}


@pytest.mark.parametrize("seed", range(5))
def test_a_shared_tree_has_the_grid_and_the_allowance_of_its_copies(seed):
    document = with_shared_trees(seed) | {"sum": {"precision": "float32"}}
    document["trees"][1]["nodes"][-1] = 1e-9  # which the grid moves
    model, twin = Model(document), Model(copied(document))
    ours, expected = Grid(model), Grid(twin)
    assert (ours.k, ours.deltas, model.span(1)) == (expected.k, expected.deltas, twin.span(1))
    assert model.magnitude == pytest.approx(twin.magnitude)
    checkers = read_model(json.loads(model.canonical))
    assert (checkers.grid(), [checkers.allowance(o, ours.k) for o in range(3)]) == (expected.k, expected.deltas)


@pytest.mark.parametrize("seed", range(3))
def test_checks_of_one_output_count_the_shared_trees_and_are_verified(seed, tmp_path):
    document = with_shared_trees(seed)
    previous = document | {"trees": document["trees"][:-2]}  # without a shared tree, and one of output 0
    scores = [evaluate(document, x, 1) for x in inputs(document)]
    drift = max(abs(evaluate(previous, x, 1) - score) for x, score in zip(inputs(document), scores))
    checks = [
        {"bound": {"output": 1, "at_least": min(scores), "at_most": max(scores)}},
        {"bound": {"output": 1, "at_most": max(scores) - 1}},
        {"drift": {"output": 1, "at_most": drift}},
    ]
    case = {
        "version": 1,
        "model": {
            "file": Model(document).save(tmp_path / "a.json"),
            "previous": Model(previous).save(tmp_path / "b.json"),
        },
        "checks": [{"name": f"check {i}", **check} for i, check in enumerate(checks)],
    }
    run_case(case, tmp_path / "out", jobs=1)
    found = json.loads((tmp_path / "out" / "report.json").read_bytes())["checks"]
    assert [check["status"] for check in found] == ["proven", "refuted", "proven"]
    assert found[2]["upper"] == drift
    assert verify(tmp_path / "out").exit_status == 1


def test_the_canonical_form_holds_a_shared_tree_once_and_keeps_the_calibration():
    shuffled = CALIBRATED | {"conformal": {"rows": 800, "intervals": CALIBRATED["conformal"]["intervals"][::-1]}}
    model = Model(shuffled)
    written = json.loads(renamed(model, {"income": "pay"}).canonical)
    assert [tree["output"] for tree in written["trees"]] == ["all", 1, 2]
    assert (written["version"], written["conformal"]) == (2, CALIBRATED["conformal"])
    assert Model(json.loads(model.canonical)).sha256 == model.sha256 == Model(CALIBRATED).sha256


def listing(*intervals):
    return {"conformal": {"rows": 9, "intervals": list(intervals)}}


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"version": 1, "trees": []}, "needs version 2"),
        ({"version": 1, "conformal": None}, "needs version 2"),
        ({"trees": [{"output": "every", "nodes": [0]}]}, "trees[0].output: 'all' was expected"),
        ({"trees": [{"output": -1, "nodes": [0]}]}, "trees[0].output: -1 is less"),
        ({"classes": ["a", "b", "c"]}, "moves all classes alike"),
        ({"link": {"name": "softmax"}, "conformal": None}, "moves all classes alike"),
        ({"link": {"name": "exp"}}, "conformal: it needs a model with no link"),
        ({"outputs": [{"name": name} for name in "abc"]}, "named like q0.1"),
        (listing([0.1, 0.95, 1]), "intervals[0] must start with two rising levels from 0.1 to 0.9"),
        (listing([0.5, 0.5, 1]), "two rising levels"),
        (listing([0.1, 0.9, 1], [0.1, 0.9, 2]), "listed twice"),
        (listing([0.1, 0.9, float("nan")]), "finite margin"),
        (listing([0.1, 0.9, float("inf")]), "greater than the maximum"),
    ],
)
def test_what_the_format_refuses(change, fault):
    with pytest.raises(InputError, match=re.escape(fault)):
        Model({key: value for key, value in (CALIBRATED | change).items() if value is not None})


def test_python_gives_the_calibrated_interval_or_warns_that_it_does_not():
    auditor = Auditor(SOURCES / "loan.json")
    row = {"income": 500, "status": "employed", "married": False}  # whose quantiles are -100, 100 and 400
    assert tuple(auditor.explain(row, quantiles=CALIBRATED).interval) == (-175, 475)
    with pytest.warns(UserWarning, match="name the quantiles 0.2 and 0.9 when learning"):
        found = auditor.explain(row, quantiles={"model": CALIBRATED, "between": [0.2, 0.9]})
    assert tuple(found.interval) == (-50, 400)


def test_the_report_says_whether_an_interval_is_calibrated(tmp_path):
    run_case(SOURCES / "conformal.yaml", tmp_path / "out", jobs=1)
    listed, narrowed, unlisted, _, plain = json.loads((tmp_path / "out" / "report.json").read_bytes())["checks"]
    assert "10–90% quantile interval (calibrated on 800 rows)." in listed["sentence"]
    assert narrowed["rows"][0]["interval"] == [137.5, 137.5]  # midway between -50 and 325
    assert re.search(r"and not calibrated\).*name the quantiles 0.2 and 0.9", unlisted["sentence"])
    assert "calibrated" not in plain["sentence"]
