"""A first run has a second process compile for it, which fills the cache with just what a run asks for."""

import subprocess
import sys

import numba
import pytest

from auditor import run_case
from auditor.model import lines, rises
from auditor.run import ahead
from auditor.solvers.search import cover, entries, joint, losses, paths, shrink
from tests.support.paths import CASES

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")


@pytest.fixture
def started(monkeypatch):
    """The processes that are started, each of which would run for ever."""
    processes = []
    start = subprocess.Popen

    def start_endless(_command, **options):
        processes.append(start([sys.executable, "-c", "import time; time.sleep(1000)"], **options))
        return processes[-1]

    monkeypatch.setattr(subprocess, "Popen", start_endless)
    return processes


@pytest.mark.parametrize(("jobs", "compiles", "count"), [(2, 2, 1), (2, 0, 0), (1, 1, 0)])
def test_it_starts_only_if_something_compiles_and_ends_with_the_run(jobs, compiles, count, started):
    with ahead.compiling_ahead(jobs):
        for _ in range(compiles):
            numba.njit(lambda: 1)()
    assert len(started) == count
    assert all(process.poll() is not None for process in started)


def test_its_small_model_gives_the_kernels_the_types_that_a_run_does(tmp_path):
    """numba compiles again for arguments of other types, and the second process would then have worked in vain."""
    kernels = [rises._walk, lines._add_steps, cover.advance, shrink._run, paths.visit_leaves, joint.search_jointly]
    kernels += [entries.search, losses._measure]
    ahead.compile_last_kernels()
    compiled = [list(kernel.signatures) for kernel in kernels]
    run_case(CASES / "loan/case.yaml", tmp_path / "evidence", jobs=1)
    assert all(compiled)
    assert [kernel.signatures for kernel in kernels] == compiled
