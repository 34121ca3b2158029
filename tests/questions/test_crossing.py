"""`crossing` against brute force on small random models, and at the edge of the library's rounding."""

import json
import random
import re

import pandas as pd
import pytest

from auditor import Auditor, InputError, load_model, run_case, verify
from auditor.model.predict import predict
from tests.support.bundles import SOURCES
from tests.support.claims import accepted
from tests.support.ensembles import covered, evaluate, inputs, random_document
from tests.support.paths import CASES

CROSSED = json.loads((SOURCES / "crossed.json").read_bytes())
NEIGHBOURS = [(1, 3), (3, 2), (2, 0)]  # of `quantile_document`
STATUSES = {"proven": 0, "refuted": 1, "undecided": 3}


def quantile_document(seed):
    """Four quantiles, out of order, with a shared tree. Two neighbours have a tree alike, or all of theirs."""
    rng = random.Random(seed)
    document = random_document(seed, trees=rng.choice([4, 8, 12]), outputs=4) | {"version": 2}
    names = ["q0.9", "q0.1", "q0.5", "q0.3"]
    document["outputs"] = [{"name": name, "base": rng.choice([0, 200]) * float(name[1:])} for name in names]
    trees = document["trees"]
    trees[3]["nodes"] = trees[1]["nodes"]
    trees.insert(2, {"output": "all", "nodes": rng.choice(trees)["nodes"]})
    return document


@pytest.mark.filterwarnings("ignore:.* as unseen by the model:UserWarning")
@pytest.mark.parametrize("seed", range(24))
def test_each_pair_the_witness_the_region_and_the_rows_are_those_of_brute_force(seed, tmp_path):
    document, tolerance = quantile_document(seed), [0, 0, 30][seed % 3]
    auditor = Auditor(document, solver="z3" if seed == 1 else "search")
    numbers = [feature["name"] for feature in document["features"] if feature["type"] == "numeric"]
    where = auditor.term(f"{numbers[0]} <= 2" if numbers and seed % 4 == 3 else None)
    rows = pd.DataFrame(inputs(document)) if seed % 2 else None
    found = auditor.crossing(tolerance=tolerance, where=where, rows=rows)
    allowed = covered(document, where)

    def gap(x, two):
        return evaluate(document, x, two[0]) - evaluate(document, x, two[1])

    largest = [max(0, *(gap(x, two) for x in allowed)) for two in NEIGHBOURS]
    expected = [("refuted" if size > tolerance else "proven", size, size) for size in largest]
    assert [(pair.status, pair.lower, pair.upper) for pair in found.pairs] == expected
    assert (found.lower, found.upper, found.reason) == (max(largest), max(largest), None)
    assert found.status == ("refuted" if max(largest) > tolerance else "proven")
    assert accepted(found.certificate, tmp_path).status == STATUSES[found.status]
    if rows is not None:
        assert found.rows.affected == sum(any(gap(x, two) > tolerance for two in NEIGHBOURS) for x in allowed)
    if found.status == "proven":
        assert found.region is None
        return

    two = NEIGHBOURS[largest.index(max(largest))]
    assert found.witness.predictions == [evaluate(document, found.witness.input, output) for output in two]
    assert gap(found.witness.input, two) == max(largest)
    inside = covered(document, found.region)
    assert inside and all(gap(x, two) > tolerance for x in inside)
    for feature in set(found.region.features) - set(where.features):
        assert any(gap(x, two) <= tolerance for x in covered(document, found.region.without(feature)))


def test_a_rule_that_leaves_out_the_inputs_that_cross_gives_a_proof(tmp_path):
    rule = {"if": "income > 2000", "then": "married"}
    found = Auditor(CROSSED, rules=[rule]).crossing()
    assert [(pair.status, pair.upper) for pair in found.pairs] == [("proven", 0), ("proven", 0), ("refuted", 4)]
    assert str(found.region) == "income ≤ 1200"
    assert accepted(found.certificate, tmp_path).status == 1


def test_a_region_keeps_to_where(tmp_path):
    found = Auditor(CROSSED).crossing([0.3, 0.5], where="income <= 2500")
    assert str(found.region) == "2000 < income ≤ 2500 and married is false"
    assert accepted(found.certificate, tmp_path).status == 1


def two_quantiles(lower, upper, **more):
    trees = [{"output": 0, "nodes": [["income", 0], 1, lower]}, {"output": 1, "nodes": [["income", 0], 2, upper]}]
    return CROSSED | {"outputs": [{"name": "q0.1"}, {"name": "q0.9"}], "trees": trees} | more


STEPPED = [{"name": "income", "type": "numeric", "range": [-1, 1], "stepped": True}]
HUGE = {"output": "all", "nodes": [["married", [True]], 1e25, 0]}


@pytest.mark.parametrize(
    ("document", "tolerance", "verdict"),
    [
        (two_quantiles(0.1, 0.1), 0, ("proven", None)),  # a tie
        (two_quantiles(0.1 + 1e-12, 0.1), 0, ("undecided", "rounding")),  # which float32 may or may not show
        (two_quantiles(0.1 + 1e-12, 0.1), 1e-6, ("proven", None)),
        (two_quantiles(0.1 + 1e-12, 0.1, sum={"precision": "exact"}), 0, ("refuted", None)),
        (two_quantiles(3, 2), 1 - 1e-9, ("undecided", "rounding")),
        (two_quantiles(3, 3, features=STEPPED, sum={"slack": 0.5}), 0, ("undecided", "rounding")),
        (two_quantiles(3, 2) | {"trees": [*two_quantiles(3, 2)["trees"], HUGE]}, 0, ("undecided", "blurred")),
    ],
)
def test_rounding_never_gives_a_false_verdict(document, tolerance, verdict, tmp_path):
    found = Auditor(document).crossing(tolerance=tolerance)
    assert (found.status, found.reason) == verdict
    assert accepted(found.certificate, tmp_path).status == STATUSES[found.status]


@pytest.mark.parametrize("between", [[0.3, 0.5], ["q0.3", "q0.5"], [1, 2], (0.1 + 0.2, "2")])
def test_two_outputs_go_by_level_name_or_position(between):
    assert [pair.outputs for pair in Auditor(CROSSED).crossing(between).pairs] == [["q0.3", "q0.5"]]


UNNAMED = CROSSED | {"outputs": [{"name": name} for name in "abcd"]}


def test_outputs_that_are_not_named_after_levels_keep_their_order():
    assert [pair.outputs for pair in Auditor(UNNAMED).crossing().pairs] == [["a", "b"], ["b", "c"], ["c", "d"]]
    assert Auditor(UNNAMED).crossing(["b", "a"]).status == "proven"


@pytest.mark.parametrize(
    ("model", "between", "fault"),
    [
        (CROSSED, [0.1, 0.7], "no quantile 0.7; take the nearest, 0.5 or 0.9,"),
        (CROSSED, [0.05, 0.9], "no quantile 0.05; take the nearest, 0.1,"),
        (CROSSED, [0.9, 0.1], "lower quantile first"),
        (CROSSED, [0.1, "q0.1"], "two different ones"),
        (CROSSED, [0.1, 7], "unknown output"),
        (CROSSED, 0.1, "must be two levels or two outputs"),
        (UNNAMED, [0.1, 0.9], "not named after levels"),
        (CROSSED | {"link": {"name": "exp"}}, None, "no link"),
        (SOURCES / "loan.json", None, "has one output"),
        (SOURCES / "crops.json", None, "has classes"),
    ],
)
def test_what_is_refused(model, between, fault):
    with pytest.raises(InputError, match=re.escape(fault)):
        Auditor(model).crossing(between)


def test_the_worked_case_counts_the_rows_whose_predictions_are_out_of_order(tmp_path):
    folder = CASES / "quantiles"
    report = run_case(folder / "crossing.yaml", tmp_path / "out", jobs=1)
    assert [section.outcome for section in report.sections] == ["proven", "proven", "refuted"]
    predictions = predict(load_model(folder / "qdl.json"), pd.read_csv(folder / "deliveries.csv"))
    assert report.sections[2].found.real_rows.affected == (predictions[:, :-1] > predictions[:, 1:]).any(axis=1).sum()
    assert verify(tmp_path / "out", case=folder / "crossing.yaml").exit_status == 0


def test_redacted_rows_are_counted_and_never_shown(tmp_path):
    checks = [{"name": "order", "crossing": {"between": [0.3, 0.5]}}]
    case = {"version": 1, "model": SOURCES / "crossed.json", "data": SOURCES / "loan.csv", "checks": checks}
    run_case(case | {"redact_rows": True}, tmp_path / "out", jobs=1)
    (found,) = json.loads((tmp_path / "out" / "report.json").read_bytes())["checks"]
    assert (found["real_rows"]["affected"], found["real_rows"]["worst"]) == (2, None)
    assert found["witness"]["input"]["income"] not in (2500, 2900)
    assert verify(tmp_path / "out").exit_status == 1
