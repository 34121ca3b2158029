"""However the tasks are run, and whatever is killed on the way, the bundle is the same, byte for byte."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from auditor import run_case, verify
from auditor.run import pool
from auditor.run.journal import Journal
from auditor.run.process import Process
from auditor.run.tasks import Worker
from tests.support.cases import EXPLAIN, HEAD, contents, loan_case, many_rows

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
    tasks, run = [], Worker._run
    monkeypatch.setattr(Worker, "_run", lambda self, task: tasks.append(task) or run(self, task))
    return tasks


@pytest.fixture
def only_workers(monkeypatch):
    """This process hands every batch back."""
    monkeypatch.setattr(pool, "WORKERS_AFTER", 0)
    monkeypatch.setattr(Worker, "run", lambda self, batch: time.sleep(0.01) or [])


def after(monkeypatch, count, action):
    """Act once, as soon as this many results are recorded."""
    record, pending = Journal.record, [action]

    def recording(self, batch):
        record(self, batch)
        if len(self) >= count and pending:
            pending.pop()()

    monkeypatch.setattr(Journal, "record", recording)


@pytest.fixture
def children(monkeypatch):
    found, spawn = [], Process._spawn
    monkeypatch.setattr(Process, "_spawn", lambda self: (spawn(self), found.append(self._child)))
    return found


def test_a_killed_worker_loses_nothing(case, expected, tmp_path, monkeypatch, only_workers, children):
    after(monkeypatch, 20, lambda: children[0].kill())
    assert contents(run_case(case, tmp_path / "out", jobs=2).folder) == expected
    assert len(children) == 2
    assert all(child.poll() is not None for child in children)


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
Journal.record = lambda self, batch: (record(self, batch), len(self) >= 50 and os._exit(9))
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


def test_dask_gives_the_same_bundle_when_a_worker_goes(case, expected, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**settings, processes=False, protocol="tcp://", scheduler_port=0) as cluster:
        after(monkeypatch, 20, lambda: cluster.sync(cluster.workers[0].close))
        report = run_case(case, tmp_path / "out", scheduler=cluster.scheduler_address)
    assert contents(report.folder) == expected
