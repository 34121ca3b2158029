"""However the tasks are run, and whatever is killed on the way, the bundle is the same, byte for byte."""

import errno
import json
import multiprocessing
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import psutil
import pytest

from auditor import run_case, verify
from auditor.run import cluster, pool, process
from auditor.run.journal import Journal
from auditor.run.tasks import Worker
from tests.support.cases import EXPLAIN, HEAD, audit, contents, loan_case, many_rows, read

ROWS = 200
TEXT = HEAD + EXPLAIN + "  - {name: all, bound: {at_most: 2500}}\n"


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    return loan_case(tmp_path_factory.mktemp("case"), TEXT, many_rows(ROWS))


@pytest.fixture(scope="module")
def expected(case):
    return contents(run_case(case, jobs=1).folder)


@pytest.fixture
def ran_here(monkeypatch):
    """The tasks that this process runs."""
    tasks = []
    run = Worker.run

    def recording(self, batch):
        results = run(self, batch)
        tasks.extend(done.task for done in results)
        return results

    monkeypatch.setattr(Worker, "run", recording)
    return tasks


@pytest.fixture
def only_workers(monkeypatch):
    """This process hands every batch back."""

    def hand_back(self, batch):
        time.sleep(0.01)
        return []

    monkeypatch.setattr(pool, "WORKERS_AFTER", 0)
    monkeypatch.setattr(Worker, "run", hand_back)


def after(monkeypatch, count, action):
    """Act once, as soon as this many results are recorded."""
    record = Journal.record
    pending = [action]

    def recording(self, batch):
        record(self, batch)
        if len(self) >= count and pending:
            pending.pop()()

    monkeypatch.setattr(Journal, "record", recording)


def workers_of(parent):
    found = []
    for child in parent.children():
        with suppress(psutil.NoSuchProcess):
            if "--process-name" in child.cmdline():  # loky's trackers have none
                found.append(child)
    return found


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


def has_ended(child):
    try:
        return child.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def children(monkeypatch):
    """Every worker that this process starts."""
    found = []
    start = process._Process.__init__

    def recording(self):
        start(self)
        found.extend(wait_until(lambda: set(workers_of(psutil.Process())) - set(found)))

    monkeypatch.setattr(process._Process, "__init__", recording)
    return found


def test_a_killed_worker_loses_nothing(case, expected, tmp_path, monkeypatch, only_workers, children):
    after(monkeypatch, 20, lambda: children[0].kill())
    assert contents(run_case(case, tmp_path / "out", jobs=2).folder) == expected
    assert len(children) == 2
    assert not any(child.is_running() for child in children)


def test_a_worker_that_keeps_dying_ends_the_run(case, tmp_path, monkeypatch, only_workers, children, capsys):
    submit = process.ProcessLane.submit

    def killing(self, batch):
        future = submit(self, batch)
        children[-1].kill()
        return future

    monkeypatch.setattr(process.ProcessLane, "submit", killing)
    status, _, error = audit(capsys, "run", case, "--out", tmp_path / "out", "--jobs=2")
    (message,) = without_progress(error)
    assert status == 75 and "a worker died 3 times in a row" in message and "fewer --jobs" in message
    assert len(children) == 3


def test_a_machine_without_semaphores_works_alone(case, expected, tmp_path, monkeypatch):
    attempts = []

    def no_shared_memory(**_):
        attempts.append(1)
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(pool, "WORKERS_AFTER", 0)
    monkeypatch.setattr(process, "ProcessPoolExecutor", no_shared_memory)
    assert contents(run_case(case, tmp_path / "out", jobs=3).folder) == expected
    assert len(attempts) == 1


def test_running_out_of_memory_loses_no_finished_row(case, expected, tmp_path, monkeypatch, capsys, ran_here):
    run = Worker._run

    def greedy(self, task):
        if task == (0, 37):
            bytearray(2**60)
        return run(self, task)

    with monkeypatch.context() as patch:
        patch.setattr(Worker, "_run", greedy)
        status, _, error = audit(capsys, "run", case, "--out", tmp_path / "out", "--jobs=1")
    (message,) = without_progress(error)
    assert status == 75 and "Out of memory" in message and "--jobs" in message
    ran_here.clear()
    assert contents(run_case(case, tmp_path / "out", jobs=1).folder) == expected
    assert min(ran_here) == (0, 37)


def test_a_task_that_lacked_memory_once_is_tried_again_with_new_oracles(case, expected, tmp_path, monkeypatch):
    run, workspaces = Worker._run, []

    def greedy_once(self, task):
        if task == (0, 37):
            workspaces.append(self.workspace)
            if len(workspaces) == 1:
                raise MemoryError
        return run(self, task)

    monkeypatch.setattr("auditor.run.tasks.BATCH_SECONDS", 600)  # so that this task is not the first of its batch
    monkeypatch.setattr(Worker, "_run", greedy_once)
    assert contents(run_case(case, tmp_path / "out", jobs=1).folder) == expected
    first, second = workspaces
    assert first is not second


def test_a_worker_that_is_denied_memory_says_so(case, tmp_path, monkeypatch, capsys, only_workers):
    def greedy(self, batch):
        self._process = self._process or process._Process()
        return self._process.executor.submit(bytearray, 2**60)

    monkeypatch.setattr(process.ProcessLane, "submit", greedy)
    status, _, error = audit(capsys, "run", case, "--out", tmp_path / "out", "--jobs=2")
    (message,) = without_progress(error)
    assert status == 75 and "Out of memory" in message


def test_a_short_run_starts_no_worker(case, expected, tmp_path, monkeypatch, children):
    monkeypatch.setattr(pool, "WORKERS_AFTER", 600)
    assert contents(run_case(case, tmp_path / "out", jobs=2).folder) == expected
    assert children == []


def test_workers_serve_a_second_run_and_one_in_a_thread(case, expected, tmp_path, only_workers, children):
    environment = dict(os.environ)
    assert contents(run_case(case, tmp_path / "first", jobs=3).folder) == expected
    with ThreadPoolExecutor(1) as thread:
        report = thread.submit(run_case, case, tmp_path / "second", jobs=2).result()
    assert contents(report.folder) == expected
    assert [child.is_running() for child in children] == [False] * 3
    assert dict(os.environ) == environment


def test_a_process_that_may_have_no_children_works_alone(case, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "WORKERS_AFTER", 0)
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    assert contents(run_case(case, tmp_path / "out", jobs=2).folder) == expected


UNGUARDED = """
import resource, sys, time
from auditor import run_case
from auditor.run import pool, tasks
print("the script ran")
pool.WORKERS_AFTER = 0
def hand_back(self, batch):
    time.sleep(0.01)
    return []
tasks.Worker.run = hand_back
resource.setrlimit(resource.RLIMIT_NOFILE, (20, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
run_case(*sys.argv[1:], jobs=3)
"""


def test_workers_import_none_of_the_users_files_and_need_no_high_limit_on_open_files(case, expected, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(UNGUARDED)
    current = tmp_path / "current"
    current.mkdir()
    (current / "random.py").write_text("raise SystemExit('imported from the current folder')")
    done = subprocess.run([sys.executable, script, case, "out"], cwd=current, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "the script ran\n", "")
    assert contents(current / "out") == expected


@pytest.fixture(scope="module")
def endless_case(tmp_path_factory):
    """Two searches that would each take far longer than any test: the range of 600 random trees."""
    folder = tmp_path_factory.mktemp("endless")
    rng = random.Random(0)
    names = [f"x{i}" for i in range(120)]

    def nodes(depth):
        if depth == 0:
            return [rng.randint(-100, 100)]
        return [[rng.choice(names), rng.randint(1, 5)], *nodes(depth - 1), *nodes(depth - 1)]

    model = {
        "format": "treeproof-model",
        "version": 1,
        "features": [{"name": name, "type": "numeric"} for name in names],
        "outputs": [{"name": "y"}],
        "sum": {"precision": "exact"},
        "trees": [{"nodes": nodes(3)} for _ in range(600)],
    }
    (folder / "model.json").write_text(json.dumps(model))
    checks = [{"name": name, "bound": {"extremes": True}} for name in ("here", "in a worker")]
    (folder / "case.yaml").write_text(json.dumps({"version": 1, "model": "model.json", "checks": checks}))
    return folder / "case.yaml"


ANNOUNCING = """
import sys
from auditor.cli import main
from auditor.run.process import ProcessLane
submit = ProcessLane.submit
def announcing(self, batch):
    if batch:
        print("a worker has a task", flush=True)
    return submit(self, batch)
ProcessLane.submit = announcing
sys.exit(main())
"""


@pytest.fixture
def endless_run(endless_case, expected, tmp_path):
    """`audit run` in a process group of its own, as at a terminal. `expected` has had the kernels compiled."""
    arguments = ["run", endless_case, "--out", tmp_path / "out", "--jobs=2", "--timeout=3600"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen([sys.executable, "-c", ANNOUNCING, *arguments], **pipes, start_new_session=True) as run:
        yield run
        with suppress(ProcessLookupError):
            os.killpg(run.pid, signal.SIGKILL)


def searching_worker(run):
    assert run.stdout.readline() == "a worker has a task\n"
    (worker,) = workers_of(run)
    before = worker.cpu_times().user
    wait_until(lambda: worker.cpu_times().user > before + 1.5)
    return worker


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to the parent", "to the group"])
def test_ctrl_c_makes_a_workers_search_return_what_is_proven(endless_run, tmp_path, send):
    worker = searching_worker(endless_run)
    send(endless_run.pid, signal.SIGINT)
    _, errors = endless_run.communicate(timeout=120)
    assert (endless_run.returncode, without_progress(errors)) == (3, [])
    assert has_ended(worker)
    checks = read(tmp_path / "out/manifest.json")["checks"]
    assert [len(check["certificates"]) for check in checks] == [1, 1]
    assert verify(tmp_path / "out").status == "undecided"


def test_ctrl_c_is_quiet_while_a_worker_starts(endless_run):
    (worker,) = wait_until(lambda: workers_of(endless_run))
    wait_until(lambda: worker.cpu_times().user > 0.1)
    os.killpg(endless_run.pid, signal.SIGINT)
    _, errors = endless_run.communicate(timeout=120)
    assert (endless_run.returncode, without_progress(errors)) == (3, [])


def without_progress(errors):
    return [line for line in errors.splitlines() if not line.endswith("tasks finished") and "Compiling" not in line]


def test_nothing_outlives_a_run_that_is_killed_in_the_middle_of_a_search(endless_run):
    searching_worker(endless_run)
    started = endless_run.children()
    endless_run.kill()
    wait_until(lambda: all(map(has_ended, started)), seconds=10)


def test_ctrl_c_reaches_the_workers(case, tmp_path, monkeypatch, only_workers):
    after(monkeypatch, 2, lambda: signal.raise_signal(signal.SIGINT))
    report = run_case(case, tmp_path / "out", jobs=2)
    assert 2 <= report.checks[0]["explained"] < ROWS
    assert verify(report.folder).status == "undecided"


def test_ctrl_c_keeps_what_was_proven_and_the_next_run_resumes(case, expected, tmp_path, monkeypatch, ran_here):
    after(monkeypatch, 20, lambda: signal.raise_signal(signal.SIGINT))
    report = run_case(case, tmp_path / "out", jobs=1)
    assert (report.summary["interrupted"], report.exit_status, verify(report.folder).exit_status) == (True, 3, 3)
    assert 20 <= report.checks[0]["explained"] < ROWS
    ran_here.clear()
    assert contents(run_case(case, tmp_path / "out", jobs=1).folder) == expected
    assert min(ran_here) >= (0, 20)
    assert os.listdir(tmp_path) == ["out"]


KILLED = """
import os, sys
from auditor import run_case
from auditor.run.journal import Journal
record = Journal.record
def record_and_die(self, batch):
    record(self, batch)
    if len(self) >= 50:
        os._exit(9)
Journal.record = record_and_die
run_case(*sys.argv[1:], jobs=1)
"""


def test_a_killed_run_resumes_but_only_for_the_same_case(case, expected, tmp_path, ran_here):
    assert subprocess.run([sys.executable, "-c", KILLED, case, tmp_path / "out"]).returncode == 9
    work = tmp_path / ".out.unfinished"
    assert (verify(tmp_path / "out").status, verify(work / "bundle").status) == ("invalid", "invalid")
    shutil.copytree(work, tmp_path / ".other.unfinished")
    (work / "bundle/certificates/1-reasons/row-7.json").write_text("{")
    assert contents(run_case(case, tmp_path / "out", jobs=1).folder) == expected
    assert [task for task in ran_here if task < (0, 50)] == [(0, 7)]

    other = loan_case(tmp_path, HEAD + EXPLAIN.replace("250", "500"), many_rows(9))
    assert contents(run_case(other, tmp_path / "other").folder) == contents(run_case(other).folder)


def test_the_journal_of_a_build_with_other_columns_is_discarded(case, expected, tmp_path):
    (tmp_path / ".out.unfinished").mkdir()
    with closing(sqlite3.connect(tmp_path / ".out.unfinished/journal.sqlite")) as db:
        db.executescript("""
            create table run (key);
            create table results (position, task, facts, final, primary key (position, task));
            create table files (name primary key, sha256, position, task) without rowid;
            insert into run values ('the key of another build');
            insert into results values (0, 0, '{}', 1);
        """)
    assert contents(run_case(case, tmp_path / "out", jobs=1).folder) == expected


@pytest.fixture
def dask():
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**settings, processes=False, protocol="tcp://", scheduler_port=0) as local:
        yield local


def test_dask_gives_the_same_bundle_when_a_worker_goes(case, expected, tmp_path, monkeypatch, dask):
    after(monkeypatch, 20, lambda: dask.sync(dask.workers[0].close))
    report = run_case(case, tmp_path / "out", scheduler=dask.scheduler_address)
    assert contents(report.folder) == expected


@pytest.mark.parametrize("lost", ["was lost", "has lost all its workers"])
def test_a_run_that_loses_its_cluster_says_so_and_resumes(
    case, expected, tmp_path, monkeypatch, capsys, ran_here, dask, lost
):
    def lose():
        monkeypatch.setattr(cluster, "_NO_WORKER_SECONDS", 0)
        for worker in dask.workers.values():
            dask.sync(worker.close)
        if lost == "was lost":
            dask.close()

    monkeypatch.setattr(cluster, "_LOOK_SECONDS", 0)
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 2)
    after(monkeypatch, 20, lose)
    status, _, error = audit(capsys, "run", case, "--out", tmp_path / "out", "--scheduler", dask.scheduler_address)
    assert status == 75 and lost in error.splitlines()[-1]
    dask.close()
    ran_here.clear()
    assert contents(run_case(case, tmp_path / "out", jobs=1).folder) == expected
    assert len(ran_here) <= ROWS + 1 - 20
