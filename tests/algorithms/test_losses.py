"""Minimum explanations by losses, against brute force over all subsets of the features."""

import itertools
import json
import os
import subprocess
import sys
from fractions import Fraction

import jsonschema
import pytest

from auditor import Auditor
from auditor.algorithms import hitting, minimum
from auditor.solvers.search.losses import BARRED, HELD, OPEN, Losses
from tests.support.ensembles import evaluate
from tests.support.paths import ROOT
from tests.support.subsets import Problem, accepted, rejected, rounded

A_LITTLE = Fraction(1, 10**12)
SCHEMA = json.loads((ROOT / "auditor" / "schema" / "certificate.json").read_text())


@pytest.fixture
def by_losses(monkeypatch):
    """Leave even the easiest row to the losses."""
    monkeypatch.setattr(minimum, "_TRIES_BY_CORES", 0)
    monkeypatch.setattr(minimum, "suits_losses", lambda *_: True)
    monkeypatch.setattr(minimum.Shortest, "_harvest_once", lambda *_: None)


def proven_least(why, folder):
    """The bound that the checker accepts. Any but 0 must come from losses."""
    least = Fraction(accepted(why.bound_certificate, folder)["least"])
    assert not least or "losses" in json.loads((folder / "claim.json").read_text())["evidence"]
    return least


def compare_losses(seed):
    p = Problem(seed, wide=seed % 3 == 0)
    score = p.auditor._context.score(0)
    losses = Losses(score)
    for improve in (False, True) * 4:
        roles = [p.rng.choice([OPEN, OPEN, OPEN, HELD, BARRED]) for _ in score.layout.size]
        row, other = [tuple(map(p.rng.randrange, score.layout.size)) for _ in range(2)]
        start = tuple(own if role == HELD else cell for role, own, cell in zip(roles, row, other))
        allowed = [p.rng.randrange(30) << p.auditor._context.space.grid.k for _ in roles]
        found = losses.measure(row, start, roles, allowed if improve else ())
        assert found.value == score(found.point)
        assert all(cell == own for role, own, cell in zip(roles, row, found.point) if role == HELD)
        assert not any(loss for role, loss in zip(roles, found.losses) if role != OPEN)
        choices = [{own, cell} if role == OPEN else {cell} for role, own, cell in zip(roles, row, found.point)]
        for mixed in itertools.product(*choices):
            lost = sum(loss for loss, cell, before in zip(found.losses, mixed, found.point) if cell != before)
            assert score(mixed) >= found.value - lost
        assert worth(found, allowed) >= worth(losses.measure(row, start, roles), allowed)


def worth(measured, allowed):
    return measured.value - sum(max(loss - most, 0) for loss, most in zip(measured.losses, allowed))


@pytest.mark.parametrize("seed", range(20))
def test_holding_any_features_costs_at_most_their_losses(seed):
    compare_losses(seed)


def test_losses_without_the_compiler():
    program = "import tests.algorithms.test_losses as t\nfor seed in range(6): t.compare_losses(seed)"
    environment = {**os.environ, "NUMBA_DISABLE_JIT": "1"}
    run = subprocess.run([sys.executable, "-c", program], cwd=ROOT, env=environment, capture_output=True)
    assert run.returncode == 0, run.stderr.decode()


@pytest.mark.parametrize(("solver", "seed"), [*(("search", seed) for seed in range(16)), ("z3", 100), ("z3", 103)])
def test_the_least_weight_is_that_of_brute_force(solver, seed, by_losses, tmp_path):
    p = Problem(seed, solver, wide=seed % 2)
    sufficient = p.sufficient()
    for choices in ([1], [0, 0.1, 0.7, 1, 2.5], [1e-9, 3, 1e6], [1 / 3, 1 / 7, 1]):
        weights = {name: p.rng.choice(choices) for name in p.names}
        least = min(sum(Fraction(str(weights[name])) for name in held) for held in sufficient)
        why = p.auditor.explain(p.row, within=p.within, minimum=True, weights=weights)
        assert why.minimum and frozenset(why.features) in sufficient
        assert proven_least(why, tmp_path) == least
        rejected(why.bound_certificate, tmp_path, ("claim", "least", lambda text: str(Fraction(text) + A_LITTLE)))


@pytest.mark.parametrize("seed", range(10))
def test_the_fewest_features_that_keep_a_class(seed, by_losses, tmp_path):
    p = Problem(seed, wide=seed % 2, outputs=3)
    scores = [[evaluate(p.document, x, o) for o in range(3)] for x, _ in p.table]
    leads = [[s[o] > max(s[:o] + s[o + 1 :]) for o in range(3)] for s in scores]
    p.row, own = next((x, lead) for (x, _), lead in zip(p.table, leads) if any(lead))
    p.table, p.prediction, p.within = [(x, lead == own) for (x, _), lead in zip(p.table, leads)], True, 0
    why = p.auditor.explain(p.row, decision=True, minimum=True)
    assert proven_least(why, tmp_path) == why.fewest[0] <= min(map(len, p.sufficient())) == why.fewest[1]
    assert why.minimum or why.reason == "rounding"  # a tie


@pytest.mark.parametrize("seed", range(8))
def test_any_budget_and_any_room_give_a_certified_range(seed, by_losses, monkeypatch, tmp_path):
    p = Problem(seed, wide=True)
    least = min(map(len, p.sufficient()))
    for nodes in (0, 300, 2000, 5000):
        why = Auditor(p.document, nodes=nodes).explain(p.row, within=p.within, minimum=True)
        assert proven_least(why, tmp_path) == why.fewest[0] <= least <= why.fewest[1]
    monkeypatch.setattr(hitting, "MOST_WORDS", 100)
    why = p.auditor.explain(p.row, within=p.within, minimum=True)
    assert proven_least(why, tmp_path) == why.fewest[0] <= least == why.fewest[1]
    assert why.minimum or why.reason == "nodes"


def test_a_witness_within_rounding_leaves_the_range_open(by_losses, tmp_path):
    auditor = Auditor(rounded({"a": 100, "b": 500, "c": 600}))
    why = auditor.explain(dict.fromkeys("abc", False), within=100, minimum=True)
    assert (why.fewest, why.reason, proven_least(why, tmp_path)) == ((2, 3), "rounding", 2)


def test_many_small_effects_take_one_step_and_not_a_core_for_each_subset(tmp_path):
    names = [f"x{i}" for i in range(40)]
    auditor = Auditor(rounded(dict.fromkeys(names, 10)), nodes=50_000)
    why = auditor.explain(dict.fromkeys(names, False), at_most=205, minimum=True)
    assert why.minimum and proven_least(why, tmp_path) == 20
    written = json.loads((tmp_path / "claim.json").read_text())
    jsonschema.validate(written, SCHEMA)
    assert len(written["evidence"]["losses"]) == 1


def test_weights_of_many_digits_do_not_blunt_the_bound(tmp_path):
    names = [f"x{i}" for i in range(40)]
    auditor = Auditor(rounded(dict.fromkeys(names, 10)), nodes=20_000)
    why = auditor.explain(dict.fromkeys(names, False), at_most=205, minimum=True, weights=dict.fromkeys(names, 1 / 7))
    assert 19 < 7 * proven_least(why, tmp_path) <= 20


def test_a_domain_with_rules_keeps_to_cores(by_losses, tmp_path):
    flags = rounded({"a": 100, "b": 100, "c": 100})
    features = [{"name": name, "type": "numeric", "missing": False} for name in "abc"]
    trees = [{"nodes": [[name, 0], 0, 100]} for name in "abc"]
    auditor = Auditor(flags | {"features": features, "trees": trees}, rules=["b <= a"])
    why = auditor.explain(dict.fromkeys("abc", 0), at_most=150, minimum=True)
    assert (why.features, accepted(why.bound_certificate, tmp_path)["least"]) == (["a"], "1")
