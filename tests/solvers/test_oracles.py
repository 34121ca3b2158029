"""Search, Z3 and brute force give the same answers."""

import itertools
import os
import random
import subprocess
import sys

import pytest

from auditor import load_model
from auditor.model.score import box_of, inside
from auditor.model.space import Space
from auditor.model.variable import cells_in, run_of
from auditor.solvers import SOLVERS, make_oracle, stepwise
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Answer, Growth
from auditor.solvers.search import indexing
from tests.support.ensembles import evaluate, inputs, random_document
from tests.support.paths import ROOT


class BruteForce:
    """An oracle that looks every answer up in the values of the document's trees."""

    def __init__(self, document, rows):
        space, outputs = Space(load_model(document)), range(len(document["outputs"]))
        unseen = {v.name: v.labels[-1] for v in space.variables if v.labels}
        self.layout, self.scores, self.table = space.layout, [space.score(o) for o in outputs], {}
        self.scores.append(-self.scores[0])
        for row in rows:
            point = space.point(tuple(unseen[name] if x == "unseen" else x for name, x in row.items()))
            values = [evaluate(document, row, o) << space.grid.k for o in outputs]
            self.table[point] = [*values, -values[0]]

    def on(self, box):
        return {point: self.table[point] for point in itertools.product(*map(cells_in, box))}

    def decide(self, box, limits, budget=None):
        return Answer(True, next((p for p, v in self.on(box).items() if all(v[i] > limits[i] for i in limits)), None))

    def random_box(self, rng):
        box = []
        for size, run in zip(self.layout.size, self.layout.run):
            first = rng.randint(0, run)
            cells = run_of(first, rng.randint(first, max(first, run)) - 1) | rng.getrandbits(size) >> run << run
            box.append(cells if cells and rng.random() < 0.6 else (1 << size) - 1)
        return tuple(box)


def small(seed):
    document = random_document(seed, outputs=2)
    return BruteForce(document, inputs(document))


def bushy(seed):
    """Trees of 64 to 256 leaves, all reachable, on numbers with many cells."""
    rng, names = random.Random(seed), "xyz"

    def tree(ranges, leaves):
        if leaves == 1:
            return [rng.randint(-50, 50)]
        v = max(range(3), key=lambda v: (len(ranges[v]), rng.random()))
        cut = (len(ranges[v]) + rng.randint(0, 1)) // 2
        sides = [[*ranges[:v], part, *ranges[v + 1 :]] for part in (ranges[v][:cut], ranges[v][cut:])]
        split = [names[v], ranges[v][cut - 1], rng.random() < 0.5]
        return [split, *tree(sides[0], leaves // 2), *tree(sides[1], leaves - leaves // 2)]

    features = [{"name": name, "type": "numeric", "missing": name == "x"} for name in names]
    document = random_document(seed, outputs=2, features=features)
    document["trees"] = [
        {"output": t % 2, "nodes": tree([range(11)] * 3, n)} for t, n in enumerate((64, 65, 127, 63, 256, 5))
    ]
    numbers = list(map(float, range(11)))
    return BruteForce(document, [dict(zip(names, x)) for x in itertools.product([*numbers, None], numbers, numbers)])


def compare(truth, solver, rng, rounds=3):
    oracle = make_oracle(solver, truth.scores)
    for _ in range(rounds):
        box = truth.random_box(rng)
        table = truth.on(box)
        point = rng.choice(list(table))
        assert oracle.values(point) == table[point]

        which = rng.randrange(3)
        peak = oracle.maximise(which, box, Budget(), rng.choice([None, *truth.table]))
        assert peak.value == peak.ceiling == max(v[which] for v in table.values()) == table[peak.witness][which]

        best = table[peak.witness]
        for limits in (
            {which: peak.value},
            {which: peak.value - 1},
            {i: best[i] - rng.randint(0, 1) for i in rng.sample(range(3), rng.randint(2, 3))},
            {i: table[point][i] for i in (1, 0)},
        ):
            answer = oracle.decide(box, limits, Budget())
            assert answer.decided and answer.safe == truth.decide(box, limits).safe
            assert answer.safe or all(table[answer.witness][i] > limits[i] for i in limits)


def random_task(truth, rng):
    frame = truth.random_box(rng) if rng.random() < 0.3 else truth.layout.full
    point = rng.choice(list(truth.on(frame)))
    other = truth.table[rng.choice(list(truth.table))]
    limits = {i: max(truth.table[point][i], other[i]) for i in sorted(rng.sample(range(3), rng.randint(1, 3)))}
    return Growth(point, box_of(point), limits, frame, [rng.randint(-1, 1) for _ in point], rng.random() < 0.5)


def compare_growth(truth, solver, rng):
    task = random_task(truth, rng)
    grown = make_oracle(solver, truth.scores).grow(task, Budget())
    assert grown.box == stepwise.grow(truth, task, Budget()).box
    for witness in map(tuple, grown.witnesses):
        assert any(truth.table[witness][i] > limit for i, limit in task.limits.items())
        assert sum(not cells >> cell & 1 for cell, cells in zip(witness, grown.box)) == 1


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("seed", range(25))
def test_small_ensembles(seed, solver):
    truth, rng = small(seed), random.Random(seed)
    compare(truth, solver, rng, rounds=2 if solver == "z3" else 10)
    for _ in range(2 if solver == "z3" else 10):
        compare_growth(truth, solver, rng)


@pytest.mark.parametrize("solver", SOLVERS)
def test_trees_of_many_leaves(solver):
    truth, rng = bushy(0), random.Random(0)
    compare(truth, solver, rng, rounds=2 if solver == "z3" else 20)
    compare_growth(truth, solver, rng)


@pytest.mark.parametrize("most", [1, 2000, 4000])
def test_filters_with_a_stride(most, monkeypatch):
    monkeypatch.setattr(indexing, "MOST_FILTER_BYTES", most)
    rng = random.Random(most)
    for truth in (bushy(1), small(most)):
        compare(truth, "search", rng, rounds=10)
        compare_growth(truth, "search", rng)


@pytest.mark.parametrize("solver", SOLVERS)
def test_what_a_small_budget_gives_is_true_and_repeats(solver):
    truth, rng, unfinished = small(5) if solver == "z3" else bushy(2), random.Random(0), 0
    oracle, box = make_oracle(solver, truth.scores), truth.layout.full
    for nodes in (0, 1, 2, 5, 10, 20, 50, 200):
        top, task = max(v[0] for v in truth.table.values()), random_task(truth, rng)
        peak, grown = oracle.maximise(0, box, Budget(nodes=nodes)), oracle.grow(task, Budget(nodes=nodes))
        assert truth.table[peak.witness][0] == peak.value <= top <= peak.ceiling
        assert inside(task.point, grown.box)
        assert all(truth.decide(grown.box, {i: limit}).safe for i, limit in task.limits.items())
        assert not oracle.decide(box, {0: top - 1}, Budget(nodes=nodes)).safe
        assert oracle.decide(box, {0: top}, Budget(nodes=nodes)).witness is None

        fresh = make_oracle(solver, truth.scores)
        assert fresh.grow(task, Budget(nodes=nodes)).box == grown.box
        assert fresh.maximise(0, box, Budget(nodes=nodes))[:3] == peak[:3]
        unfinished += not peak.exact
    assert unfinished > 1


def test_the_search_without_the_compiler():
    program = (
        "import random, tests.solvers.test_oracles as t\n"
        "for seed in range(4):\n"
        "    t.compare(t.small(seed), 'search', random.Random(seed))\n"
        "    t.compare_growth(t.small(seed), 'search', random.Random(seed))\n"
        "t.compare(t.bushy(0), 'search', random.Random(0), rounds=1)\n"
    )
    environment = {**os.environ, "NUMBA_DISABLE_JIT": "1"}
    run = subprocess.run([sys.executable, "-c", program], cwd=ROOT, env=environment, capture_output=True)
    assert run.returncode == 0, run.stderr.decode()
