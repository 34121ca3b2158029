"""What is particular to the formula oracle: its exactness, and how Z3 is stopped."""

import itertools
import random
import signal
import subprocess
import sys
import threading
import time

import pytest

from auditor.model.score import Layout, Score, Split
from auditor.solvers.budget import Budget, interruptible
from auditor.solvers.formula import Formula
from auditor.solvers.formula.solver import Solver
from tests.support.claims import LOAN


def subset_sum(count):
    """Even weights never add up to an odd target, which linear arithmetic learns only by trying the subsets."""
    weights = [2 * random.Random(v).getrandbits(40) for v in range(count)]
    layout = Layout(*[(2,) * count] * 3)
    score, target = Score.of(layout, 0, [[Split(v, 1, 0), 0, w] for v, w in enumerate(weights)]), sum(weights) // 2 | 1
    return Formula([score, -score]), layout.full, {0: target - 1, 1: -target - 1}


def test_it_tells_apart_scores_that_float64_cannot():
    layout, large = Layout((2, 2), (2, 2), (2, 2)), 2**55
    trees = [[Split(0, 1, 0), large, -large], [Split(0, 1, 0), 0, large], [Split(1, 1, 0), 0, 1]]
    peak = Formula([Score.of(layout, 0, trees)]).maximise(0, layout.full, Budget())
    assert peak[:3] == (large + 1, (0, 1), large + 1)


def test_a_small_subset_sum_is_decided():
    oracle, box, limits = subset_sum(8)
    assert oracle.decide(box, limits, Budget()).safe


def test_nodes_stop_z3():
    (oracle, box, limits), budget = subset_sum(60), Budget(nodes=300)
    assert not oracle.decide(box, limits, budget).decided
    assert (budget.used, budget.reason) == (300, "nodes")


def test_the_clock_stops_z3():
    (oracle, box, limits), budget = subset_sum(60), Budget(timeout=0.2)
    assert not oracle.decide(box, limits, budget).decided
    assert budget.reason == "timeout"


def test_a_solver_that_the_clock_stopped_while_reading_goes_on_later(monkeypatch):
    oracle, box, limits = subset_sum(8)
    solver, ticks = Solver(oracle.scores, box), itertools.count()
    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", lambda: next(ticks))
        budget = Budget(timeout=4)
        assert not solver.decide(box, limits, budget).decided and budget.used == 0
    assert solver.decide(box, limits, Budget()).safe


def test_ctrl_c_stops_z3():
    (oracle, box, limits), budget = subset_sum(60), Budget(timeout=60)
    with interruptible():
        threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        assert not oracle.decide(box, limits, budget).decided
        assert budget.reason == "interrupted" and budget.seconds_left


def test_ctrl_c_raises_where_nothing_handles_it():
    oracle, box, limits = subset_sum(60)
    threads = threading.active_count()
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        oracle.decide(box, limits, Budget(timeout=60))
    timer.join()
    assert threading.active_count() <= threads


def test_it_does_not_load_numba():
    program = (
        "import sys, auditor, auditor.evidence.recheck\n"
        "from auditor.model.space import Space\n"
        "from auditor.solvers import budget, make_oracle\n"
        "space = Space(auditor.load_model(sys.argv[1]))\n"
        "peak = make_oracle('z3', [space.score(0)]).maximise(0, space.layout.full, budget.Budget())\n"
        "print(space.grid.real(peak.ceiling), 'numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program, LOAN], text=True).split() == ["2500.0", "False"]
