"""The rough oracle may leave anything open, but what it does say is what brute force says."""

import random

import pytest

from auditor import Auditor, checker
from auditor.model.score import inside
from auditor.solvers import cost
from auditor.solvers.budget import Budget
from auditor.solvers.rough import Rough
from tests.solvers.test_oracles import random_task, small
from tests.support.pairs import checked

# The two trees always add up to 10, but their best leaves to 20.
OPPOSED = {
    "format": "treeproof-model",
    "version": 1,
    "features": [{"name": "x", "type": "numeric", "missing": False}],
    "outputs": [{"name": "y"}],
    "sum": {"precision": "exact"},
    "trees": [{"nodes": [["x", 0.5], 10, 0]}, {"nodes": [["x", 0.5], 0, 10]}],
}


@pytest.mark.parametrize("nodes", [0, 3000])
@pytest.mark.parametrize("seed", range(12))
def test_its_answers_are_true(seed, nodes):
    truth, rng = small(seed), random.Random(seed)
    oracle = Rough(truth.scores)
    for box in (truth.random_box(rng) for _ in range(3)):
        table = truth.on(box)
        which = rng.randrange(3)
        peak = oracle.maximise(which, box, Budget(nodes=nodes), rng.choice([None, *truth.table]))
        highest = max(values[which] for values in table.values())
        assert table[peak.witness][which] == peak.value <= highest <= peak.ceiling

        assert oracle.decide(box, {which: peak.ceiling}, Budget(nodes=nodes)).safe
        some = rng.choice(list(table.values()))
        for limits in ({which: highest - 1}, {which: highest}, {1: some[1] - 1, 0: some[0] - 1}):
            answer = oracle.decide(box, limits, Budget(nodes=nodes))
            assert not answer.safe or truth.decide(box, limits).safe
            assert not answer.witness or all(table[answer.witness][i] > limit for i, limit in limits.items())


@pytest.mark.parametrize("seed", range(12))
def test_it_grows_a_safe_box(seed):
    truth = small(seed)
    task = random_task(truth, random.Random(seed))
    grown = Rough(truth.scores).grow(task, Budget(nodes=20_000))
    assert inside(task.point, grown.box)
    assert all(truth.decide(grown.box, {which: limit}).safe for which, limit in task.limits.items())


@pytest.mark.parametrize("options", [{}, {"broadest": True, "rows": [[0], [1]]}])
def test_a_box_that_the_cheap_bound_proves_only_slab_by_slab_is_certified(options, monkeypatch, tmp_path):
    monkeypatch.setattr(cost, "_BYTES_PER_NODE", 1e12)
    why = Auditor(OPPOSED).explain({"x": 0}, within=1, **options)
    assert why.literals == []
    assert checked(why.certificate, tmp_path).status == checker.PROVEN


def test_a_question_with_no_timeout_ends_when_the_oracle_keeps_giving_up(monkeypatch):
    """A contrast asks again about a box that was left open, for as long as its budget lasts."""
    monkeypatch.setattr(cost, "_BYTES_PER_NODE", 1e12)
    wider = OPPOSED | {"trees": [{"nodes": [["x", 0.5], 0, ["x", 1.5], 10, 0]}, {"nodes": [["x", 1.5], 0, 10]}]}
    found = Auditor(wider, timeout=None).contrast({"x": 0}, to={"at_least": 15})
    assert (found.status, found.reason) == ("undecided", "memory")
