"""What only a long search does, on models small enough for brute force: strands, cores, the ladder and the shelf."""

import os
import random
import subprocess
import sys
import time

import numpy as np
import pytest

from auditor import Auditor, checker
from auditor.solvers import make_oracle, proof
from auditor.solvers.budget import Budget
from auditor.solvers.search import run, strands
from tests.solvers.test_joint_bound import hard
from tests.solvers.test_oracles import BruteForce, bushy, compare, compare_growth, small
from tests.support.ensembles import evaluate, inputs, random_document
from tests.support.hurried import hurry
from tests.support.paths import ROOT


@pytest.fixture(params=["plainly", "jointly"])
def hurried(request, monkeypatch):
    hurry(monkeypatch.setattr, tolls=request.param == "jointly")


def tangled(seed):
    features = [{"name": f"x{i}", "type": "numeric", "missing": i == 0} for i in range(4)]
    return random_document(seed, trees=40, depth=5, features=features, outputs=2)


def one_output(document):
    trees = [{**tree, "output": 0} for tree in document["trees"]]
    return {**document, "outputs": document["outputs"][:1], "trees": trees}


def test_every_answer_agrees_with_brute_force(hurried):
    for seed in range(12):
        truth, rng = bushy(seed) if seed < 2 else small(seed), random.Random(seed)
        compare(truth, "search", rng, rounds=6)
        compare_growth(truth, "search", rng)


def test_the_certificate_is_the_same_on_any_number_of_cores(hurried, monkeypatch, tmp_path):
    threads, run_all = set(), run._run_all
    monkeypatch.setattr(run, "_run_all", lambda jobs, count: threads.add(count) or run_all(jobs, count))
    for seed in range(4):
        document = one_output(tangled(seed))
        ranges = [Auditor(document, jobs=jobs).evaluate() for jobs in (1, 2, 5)]
        paths = [each.certificate.save(tmp_path / f"{seed}-{i}/range.json") for i, each in enumerate(ranges)]
        assert len({path.read_bytes() for path in paths}) == 1
        assert checker.Checker().check(paths[0]).status == checker.PROVEN
        values = [evaluate(document, x) for x in inputs(document)]
        assert (ranges[0].lower, ranges[0].upper) == (min(values), max(values))
    assert max(threads) > 2


def test_a_strand_with_no_room_for_tolls_goes_on_plainly(monkeypatch):
    hurry(monkeypatch.setattr)
    new_stacks = strands.new_stacks

    def cramped(index, layout, compressed):
        lists, joint = new_stacks(index, layout, compressed)
        joint.room[:] = 2 * layout.sizes + 1
        return lists, joint

    monkeypatch.setattr(strands, "new_stacks", cramped)
    for seed in range(3):
        compare(BruteForce(tangled(seed), inputs(tangled(seed))), "search", random.Random(seed))


def test_the_ceilings_of_unfinished_ranges_fall_and_verify(hurried, tmp_path):
    document = one_output(tangled(1))
    values = [evaluate(document, x) for x in inputs(document)]
    widths = set()
    for nodes in (0, 20, 50, 100, 200, 400, 800, 1600, 3200):
        found = Auditor(document, nodes=nodes).evaluate()
        assert found.lower <= min(values) and max(values) <= found.upper
        assert (
            checker.Checker().check(found.certificate.save(tmp_path / f"{nodes}/range.json")).status == checker.PROVEN
        )
        widths.add(found.upper - found.lower)
    assert len(widths) > 3


def test_a_watcher_hears_true_bounds_that_close(hurried):
    truth = BruteForce(tangled(2), inputs(tangled(2)))
    top = max(values[0] for values in truth.table.values())
    heard = []
    budget = Budget()
    budget.watcher = lambda value, ceiling: heard.append((value, ceiling))
    make_oracle("search", truth.scores).maximise(0, truth.layout.full, budget)
    values, ceilings = zip(*heard)
    assert list(values) == sorted(values) and list(ceilings) == sorted(ceilings, reverse=True)
    assert values[-1] == top == ceilings[-1] < ceilings[0]


def test_a_later_share_goes_on_where_the_last_stopped_and_another_question_does_not(hurried):
    truth = BruteForce(tangled(3), inputs(tangled(3)))
    box, limits = truth.layout.full, {0: max(values[0] for values in truth.table.values())}
    oracle = make_oracle("search", truth.scores)
    whole = Budget()
    assert oracle.decide(box, limits, whole).safe
    part = whole.used // 4

    assert not any(oracle.decide(box, limits, Budget(nodes=part)).decided for _ in range(10))
    question = Budget()
    assert any(oracle.decide(box, limits, question.share(nodes=part)).safe for _ in range(10))
    assert any(oracle.maximise(0, box, question.share(nodes=part)).exact for _ in range(40))


def test_a_proof_that_grows_too_large_leaves_the_answer_undecided(monkeypatch):
    hurry(monkeypatch.setattr, tolls=False)
    monkeypatch.setattr(proof, "MOST_BYTES", 20)
    document = one_output(tangled(1))
    values = [evaluate(document, x) for x in inputs(document)]
    auditor = Auditor(document)
    found = auditor.evaluate()
    assert found.reason == "memory" and found.lower <= min(values) and max(values) <= found.upper
    row = inputs(document)[values.index(min(values))]
    assert auditor.contrast(row, to={"at_least": max(values) + 0.5}).reason == "memory"


def test_trees_of_a_thousand_far_apart_leaves_overflow_nothing(monkeypatch):
    hurry(monkeypatch.setattr)
    rng, labels = random.Random(0), "abcdefgh"
    values = np.zeros((len(labels),) * 4)

    def tree(box, depth):
        if not depth:
            values[np.ix_(*box)] += (leaf := rng.randint(-1000, 1000))
            return [leaf]
        v = rng.choice([v for v, cells in enumerate(box) if len(cells) > 1])
        cells = rng.sample(box[v], len(box[v]))
        yes, no = ([*box[:v], half, *box[v + 1 :]] for half in (cells[::2], cells[1::2]))
        return [[f"x{v}", [labels[cell] for cell in yes[v]]], *tree(yes, depth - 1), *tree(no, depth - 1)]

    kind = {"type": "categorical", "categories": list(labels), "other": False, "missing": False}
    document = random_document(0, features=[{"name": f"x{v}", **kind} for v in range(4)])
    document["outputs"][0]["base"] = 0
    document["trees"] = [{"output": 0, "nodes": tree([list(range(8))] * 4, 11)} for _ in range(3)]
    found = Auditor(document).evaluate()
    assert (found.lower, found.upper, found.exact) == (values.min(), values.max(), True)


def test_time_off_the_clock_is_not_counted(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    whole = Budget(timeout=10)
    share = whole.share(0.5)
    with share.off_the_clock():
        now[0] += 60
    assert (share.seconds_left, whole.seconds_left) == (5, 10)


def proofs_with_tolls():
    certificates = [Auditor(hard(seed)).evaluate().certificate for seed in (0, 1, 2)]
    return b"".join(piece for certificate in certificates for piece in certificate.pieces())


def test_without_the_compiler_every_index_is_checked_and_the_proofs_are_the_same(monkeypatch):
    """The vectors are then numpy's."""
    program = (
        "import random, sys, tests.solvers.test_long_runs as t\n"
        "t.hurry()\n"
        "for truth in (t.small(0), t.small(1), t.bushy(0)):\n"
        "    t.compare(truth, 'search', random.Random(0), rounds=2)\n"
        "sys.stdout.buffer.write(t.proofs_with_tolls())\n"
    )
    environment = {**os.environ, "NUMBA_DISABLE_JIT": "1"}
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", program]  # such as an overflow
    plain = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True)
    assert plain.returncode == 0, plain.stderr.decode()
    hurry(monkeypatch.setattr)
    assert plain.stdout == proofs_with_tolls() and b" +" in plain.stdout
