import copy
import itertools
import math
import random
import statistics

import pytest

from auditor import Auditor, InputError
from auditor.algorithms.gate import Gate, GatedRow, Sizes, decide
from auditor.solvers.budget import Budget
from tests.support.ensembles import evaluate
from tests.support.paths import LOAN
from tests.support.subsets import APPLICANT, Problem, accepted, rounded


def question(auditor, row, within):
    return auditor._context, *auditor._question(row, {"within": within})


def passes(gate, rows):
    """The rules in plain words, on exact (fewest, forbidden, previous)."""
    fewest, needed = [row[0] for row in rows], (gate.mostly or 1) * len(rows)
    return (
        (gate.max_features is None or sum(n <= gate.max_features for n in fewest) >= needed)
        and (gate.median is None or statistics.median(fewest) <= gate.median)
        and all(100 * sum(n <= k for n in fewest) >= p * len(rows) for p, k in gate.percentile.items())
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
        assert gate.status(rows) == ("undecided" if len(outcomes) == 2 else "proven" if True in outcomes else "refuted")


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
            gated = [GatedRow(gate, *(question(a, row, new.within) for a in (auditor, old.auditor))) for row in rows]
            assert decide(gate, gated, Budget) == ("proven" if passes(gate, exact) else "refuted")


def test_a_failure_names_its_rows_and_has_a_proof(tmp_path):
    gate, auditor = Gate(max_features=1, never_needs=["Status"]), Auditor(LOAN)
    rows = [GatedRow(gate, question(auditor, APPLICANT, within)) for within in (500, 250)]
    for row in rows:
        row.settle(Budget())
    findings = gate.findings([row.sizes for row in rows])
    assert [(f.rule, f.status, f.over) for f in findings] == [
        (r, "refuted", [1]) for r in ("max_features", "never_needs")
    ]
    assert accepted(rows[1].fewest.certificate(), tmp_path)["least"] == "2"
    assert accepted(rows[1].forbidden.certificate(), tmp_path)["weights"] == {"income": 0, "status": 1, "married": 0}
    assert rows[0].forbidden.explanation(Budget()).features == ["income"]


def test_disjoint_cores_fail_a_gate_without_the_oracle(monkeypatch):
    auditor, gate = Auditor(rounded(dict.fromkeys("abcdef", 60))), Gate(max_features=2)
    row = GatedRow(gate, asked := question(auditor, dict.fromkeys("abcdef", False), 100))
    for method in ("decide", "grow"):
        monkeypatch.setattr(asked[0].both_ways(0), method, None)
    assert decide(gate, [row], Budget) == "refuted" and row.sizes.fewest == (3, 6)


def test_a_row_without_an_explanation_still_counts():
    assert Sizes().fewest == (0, math.inf)
    assert Gate(max_features=9).status([Sizes((1, 1)), Sizes()]) == "undecided"
    assert Gate(max_features=9, mostly=0.5).status([Sizes((1, 1)), Sizes()]) == "proven"
    assert Gate(max_features=9).status([Sizes((10, 11)), Sizes()]) == "refuted"
    assert Gate(max_features=1, mostly=0.07).status([Sizes((1, 1))] * 7 + [Sizes((2, 2))] * 93) == "proven"
    gate, auditor = Gate(max_features=2), Auditor(LOAN)
    excluded = GatedRow(gate, (auditor._context, *auditor._question(APPLICANT, {"at_most": 1000})))
    assert decide(gate, [excluded], Budget) == "undecided" and excluded.sizes == Sizes()
    assert (
        decide(gate, [GatedRow(gate, question(Auditor(LOAN), APPLICANT, 250))], lambda: Budget(nodes=0)) == "undecided"
    )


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
        Gate(**keys).check(Auditor(LOAN)._context.space, has_previous=False)


def test_no_rows_is_an_error():
    with pytest.raises(InputError, match="no rows"):
        decide(Gate(max_features=3), [], Budget)
