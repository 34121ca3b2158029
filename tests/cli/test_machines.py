"""What the command says when the machine, and not the input, is at fault."""

import errno
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import z3

from auditor.run import run
from tests.support.cases import audit, loan_case
from tests.support.paths import CASES

LOAN = CASES / "loan" / "loan.json"


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


def wrapped(cause):
    error = RuntimeError("Failed in nopython mode pipeline")
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (MemoryError(), 75),
        (wrapped(MemoryError()), 75),
        (OSError(errno.ENOMEM, "Cannot allocate memory"), 75),
        (OSError("libllvmlite.so: failed to map segment from shared object"), 75),
        (RuntimeError("can't start new thread"), 75),
        (wrapped(KeyError("memory")), 70),
    ],
)
def test_lack_of_memory_is_told_from_a_fault(tmp_path, monkeypatch, capsys, error, expected):
    monkeypatch.setattr(run, "Worker", raising(error))
    status, _, said = audit(capsys, "run", loan_case(tmp_path))
    assert (status, "Out of memory" in said, "Traceback" in said) == (expected, expected == 75, expected == 70)


@pytest.mark.parametrize("how", ["raises", "gives up"])
def test_z3_without_memory_is_not_taken_for_a_spent_budget(monkeypatch, capsys, how):
    if how == "raises":
        monkeypatch.setattr(z3.Solver, "check", raising(z3.Z3Exception(b"out of memory")))
    else:
        monkeypatch.setattr(z3.Solver, "check", lambda *_: z3.unknown)
        monkeypatch.setattr(z3.Solver, "reason_unknown", lambda _: "max. memory exceeded")
    status, _, said = audit(capsys, "sensitivity", LOAN, "married", "--solver=z3", "--nodes=100")
    assert status == 75 and "Out of memory" in said


CAPPED = """
import resource, sys
import psutil
from auditor.cli import main
from auditor.solvers.formula.solver import Solver
begin = Solver.__init__
def capped(*arguments):
    cap = psutil.Process().memory_info().vms + 2**22
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    begin(*arguments)
Solver.__init__ = capped
sys.exit(main())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
def test_z3_is_not_started_without_room():
    command = [sys.executable, "-c", CAPPED, "sensitivity", LOAN, "married", "--solver=z3"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 75 and "Out of memory" in done.stderr


def test_a_folder_that_cannot_be_written_is_named_with_a_remedy(tmp_path, monkeypatch, capsys):
    case = loan_case(tmp_path)
    monkeypatch.setattr(Path, "mkdir", raising(OSError(errno.EROFS, "Read-only file system")))
    status, _, said = audit(capsys, "run", case)
    assert status == 2 and "Read-only file system; with --out" in said


def test_having_no_temporary_folder_has_a_remedy(tmp_path, monkeypatch, capsys):
    (tmp_path / "evidence.zip").touch()
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.setattr(tempfile, "_candidate_tempdir_list", lambda: [str(tmp_path / "absent")])
    status, _, said = audit(capsys, "verify", tmp_path / "evidence.zip")
    assert status == 2 and "set TMPDIR" in said
