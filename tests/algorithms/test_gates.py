import copy
import itertools
import math
import random
import statistics
from types import SimpleNamespace

import numpy as np
import pytest

from auditor import Auditor, InputError
from auditor.algorithms.gated_row import GatedRow
from auditor.api.asking import encode
from auditor.model.two_models import shared_space
from auditor.questions.gate import Gate, Sizes
from auditor.questions.kinds.explain import Explain, ExplainSpec
from auditor.questions.question import Work
from auditor.questions.results import Certificates, RowResult, worst
from auditor.solvers.budget import Budget
from auditor.tables.rows import Rows
from tests.support.ensembles import evaluate
from tests.support.paths import LOAN
from tests.support.subsets import APPLICANT, Problem, accepted, rounded


def judged(gate, auditor, rows, within, previous=None, budget=Budget):
    """The summary that a case would give, and the certificates by name."""
    contexts = {"model": auditor._context} | ({"previous": previous._context} if previous else {})
    spaces = {about: context.space for about, context in contexts.items()}
    tables = {about: Rows(space, encode(space, rows), np.arange(len(rows))) for about, space in spaces.items()}
    if previous:
        spaces["pair"] = shared_space(auditor.model, previous.model, None, None)
    question = Explain(ExplainSpec(within=within, gate=gate), SimpleNamespace(spaces=spaces))
    while True:
        results, saved = [], {}
        for number in range(len(rows)):
            certificates = Certificates(f"row-{number}")
            found = question.answer(Work(contexts, tables, number, budget, certificates.save, False))
            results.append(RowResult(number, None, None, found))
            saved |= certificates.named_by(found)
        if not question.needs_second_round(results):
            return question.summarise(results), saved
        question.begin_second_round()


def status(gate, sizes):
    return worst(finding.status for finding in gate.findings(sizes))


def passes(gate, rows):
    """The rules in plain words, on exact (fewest, forbidden, previous)."""
    fewest, needed = [row[0] for row in rows], (gate.mostly or 1) * len(rows)
    return (
        (gate.max_features is None or sum(n <= gate.max_features for n in fewest) >= needed)
        and (gate.median is None or statistics.median(fewest) <= gate.median)
        and all(100 * sum(n <= k for n in fewest) >= p * len(rows) for p, k in (gate.percentile or {}).items())
        and not (gate.never_needs and any(row[1] for row in rows))
        and (gate.max_growth is None or sum(row[0] - row[2] <= gate.max_growth for row in rows) >= needed)
    )


def gates(k, name="x0"):
    return [
        Gate(max_features=k),
        Gate(max_features=k, mostly=0.75),
        Gate(median=k),
        Gate(median=k + 0.5),
        Gate(percentile={60: k}),
        Gate(never_needs=[name]),
        Gate(max_growth=k % 3),
        Gate(max_growth=k % 2, mostly=0.5),
    ]


@pytest.mark.parametrize("seed", range(40))
def test_a_verdict_is_what_every_value_in_the_ranges_gives(seed):
    rng = random.Random(seed)
    rows = [
        Sizes(*((n := rng.randint(0, m), n + (rng.random() < 0.4)) for m in (4, 0, 3))) for _ in range(seed % 4 + 1)
    ]
    worlds = list(itertools.product(*(list(itertools.product(*map(set, row))) for row in rows)))
    for gate in gates(rng.randint(1, 4)):
        outcomes = {passes(gate, world) for world in worlds}
        assert status(gate, rows) == (
            "undecided" if len(outcomes) == 2 else "proven" if True in outcomes else "refuted"
        )


@pytest.mark.parametrize(("solver", "seed"), [*(("search", seed) for seed in range(6)), ("z3", 10)])
def test_gates_decide_as_brute_force_in_any_order_of_columns_and_trees(solver, seed):
    new, old, exact = Problem(seed, solver, wide=True), Problem(seed + 50, solver, wide=True), []
    rows = [x for x, _ in new.rng.sample(new.table, 4 if solver == "search" else 2)]
    for row in rows:
        for p in (new, old):
            p.row, p.prediction, p.within = row, evaluate(p.document, row), new.within
        sets = new.sufficient()
        exact.append((min(map(len, sets)), all("x0" in s for s in sets), min(map(len, old.sufficient()))))
    shuffled = copy.deepcopy(new.document)
    new.rng.shuffle(shuffled["features"])
    new.rng.shuffle(shuffled["trees"])
    for auditor in [new.auditor] * (solver == "search") + [Auditor(shuffled, solver=solver)]:
        for gate in gates(sorted(exact)[seed % len(exact)][0]):
            summary, _ = judged(gate, auditor, rows, new.within, old.auditor)
            assert summary.status == ("proven" if passes(gate, exact) else "refuted")


def test_a_failure_names_its_rows_and_has_a_proof(tmp_path):
    gate, unemployed = Gate(max_features=1, never_needs=["Status"]), APPLICANT | {"status": "unemployed"}
    summary, saved = judged(gate, Auditor(LOAN), [unemployed | {"income": 1500}, APPLICANT], 250)
    assert [(rule.rule, rule.status) for rule in summary.gate] == [
        ("max_features", "refuted"),
        ("never_needs", "refuted"),
    ]
    assert all(1 in rule.over for rule in summary.gate)
    assert accepted(saved["row-1-bound.json"], tmp_path)["least"] == "2"
    assert accepted(saved["row-1-forbidden-bound.json"], tmp_path)["weights"] == {
        "income": 0,
        "status": 1,
        "married": 0,
    }
    assert judged(gate, Auditor(LOAN), [APPLICANT], 500)[0].status == "proven"


def test_disjoint_cores_fail_a_gate_without_the_oracle(monkeypatch):
    auditor = Auditor(rounded(dict.fromkeys("abcdef", 60)))
    models = auditor._models()
    question = Explain(ExplainSpec(within=100), models)
    posed = question.pose(auditor._context, models.reading(dict.fromkeys("abcdef", False)))
    row = GatedRow(posed, never_needs=(), previous=None, widen=True)
    for method in ("decide", "grow"):
        monkeypatch.setattr(posed.context.both_ways(0), method, None)
    row.settle([2], max_growth=None, budget=Budget())
    assert row.fewest.range == (3, 6)


def test_a_row_without_an_explanation_still_counts():
    assert Sizes().fewest == (0, math.inf)
    assert status(Gate(max_features=9), [Sizes((1, 1)), Sizes()]) == "undecided"
    assert status(Gate(max_features=9, mostly=0.5), [Sizes((1, 1)), Sizes()]) == "proven"
    assert status(Gate(max_features=9), [Sizes((10, 11)), Sizes()]) == "refuted"
    assert status(Gate(max_features=1, mostly=0.07), [Sizes((1, 1))] * 7 + [Sizes((2, 2))] * 93) == "proven"
    summary, _ = judged(Gate(max_features=2), Auditor(LOAN), [APPLICANT], 250, budget=lambda: Budget(nodes=0))
    assert summary.status == "undecided"


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"max_features": -1},
        {"max_features": 2.5},
        {"max_features": True},
        {"max_features": 2, "mostly": 95},
        {"max_features": 2, "mostly": 0},
        {"median": 2, "mostly": 0.5},
        {"median": math.nan},
        {"percentile": {0.9: 3}},
        {"percentile": 90},
        {"never_needs": []},
        {"never_needs": ["age"]},
        {"max_growth": 1},
    ],
)
def test_an_impossible_gate_is_an_error(keys):
    with pytest.raises(InputError):
        judged(keys, Auditor(LOAN), [APPLICANT], 250)
