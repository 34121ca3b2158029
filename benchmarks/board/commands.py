"""The questions that take the whole machine, by the wall clock: a first run, two cores against one, and `verify`."""

import compileall
import io
import json
import subprocess
import tarfile
import tempfile
import time
from functools import partial
from pathlib import Path

import protocol
import scaling

from auditor import load_model, run_case, verify
from board import suites
from board.records import BASELINE, OURS, Answer, Failure, Question
from board.suites import Suite

ROOT = Path(__file__).resolve().parents[2]
BASELINE_COMMIT = "5f42d2e"
COLD_CASES = ["loan", "diabetes"]
HARD_RANGES = ["adult_t500_d6", "binary_mnist_robust"]
HARD_TIMEOUT = 180  # seconds
NO_TIMEOUT = 0  # stands for the timeout of a question that is a whole command


def cold(question, site, cap, folder):
    """`audit run` with an empty cache, and then once more. The case is the baseline's, which every release opens."""
    tree = f"{BASELINE_COMMIT}:cases/{question.options['case']}"
    packed = subprocess.run(["git", "-C", ROOT, "archive", tree], check=True, capture_output=True).stdout
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        archive.extractall(folder / "case", filter="data")
    environment = {"PYTHONPATH": str(site), "NUMBA_CACHE_DIR": str(folder / "numba")}
    first, second = (scaling.audit("run", folder / "case", "--out", folder / out, **environment) for out in "ab")
    return Answer(first.seconds, True, facts={"warm": second.seconds})


def run_and_verify(question, site, cap, folder):
    """The quicker of two runs, since the first may compile, and `audit verify` on all cores and on one."""
    audit = partial(scaling.audit, PYTHONPATH=str(site))
    case = question.options["write"](folder)
    seconds = min(audit("run", case, "--out", folder / out).seconds for out in "ab")
    every, one = (audit("verify", folder / "a", *jobs).seconds for jobs in ([], ["--jobs=1"]))
    return Answer(seconds, True, facts={"verify": every, "verify alone": one})


def on_two_cores(question, site, cap, folder):
    """One range with `jobs=1` and with `jobs=2`, in this process, so that starting Python counts in neither."""
    load_model(question.model.path).save(folder / "model.json")  # which then needs no comparison with its library
    check = {"name": "range", "bound": {"extremes": True}}
    case = {"version": 1, "model": "model.json", "features": question.model.features, "checks": [check]}
    (folder / "case.yaml").write_text(json.dumps(case))

    def run(out, jobs, timeout):
        return _by_the_clock(run_case, folder / "case.yaml", folder / out, jobs=jobs, timeout=timeout, progress=False)

    run("warm", jobs=2, timeout=3)
    one, two = run("one", jobs=1, timeout=cap), run("two", jobs=2, timeout=cap)
    checking = _by_the_clock(verify, folder / "two")
    if checking.result.status != two.result.status:
        raise Failure(f"{question.name}: the run is {two.result.status}, and verifying says {checking.result.status}")
    finished = one.result.status == two.result.status == "proven"
    if finished and _certificates(folder / "one") != _certificates(folder / "two"):
        raise Failure(f"{question.name}: the certificates from one core and from two differ")
    return Answer(one.seconds, finished, facts={"two cores": two.seconds, "verify": checking.seconds})


def _by_the_clock(function, *arguments, **options):
    started = time.perf_counter()
    result = function(*arguments, **options)
    return protocol.Timed(result, time.perf_counter() - started)


def _certificates(folder):
    files = sorted((folder / "certificates").rglob("*.json"))
    if not files:
        raise Failure(f"{folder} has no certificate")
    return {file.relative_to(folder): file.read_bytes() for file in files}


MEASURE = {"cold": cold, "verify": run_and_verify, "cores": on_two_cores}


def ask(question, site, cap):
    for package in ("auditor", "qdl"):  # to bytecode, as pip does, even if Python is told to write none
        compileall.compile_dir(site / package, quiet=2)
    with tempfile.TemporaryDirectory() as folder:
        return MEASURE[question.kind](question, site, cap, Path(folder))


def _cold_runs(selection):
    for title, case in selection.among("command/cold", COLD_CASES):
        yield Question(title, "cold", None, {"case": case}, NO_TIMEOUT, (OURS, BASELINE))


def _hard_ranges(selection):
    for title, name in selection.among("command/cores", HARD_RANGES):
        yield Question(title, "cores", suites.published(name).model, {}, HARD_TIMEOUT, (OURS,))


def _runs_to_verify(selection):
    writers = {case.parent.name: lambda _, case=case: case for case in sorted(ROOT.glob("cases/*/case.yaml"))}
    writers["loan-10000-rows"] = partial(scaling.loan_case, count=10_000)
    writers["diabetes-3000-rows"] = partial(scaling.diabetes_case, count=3000)
    if protocol.DATA.is_dir():
        writers["wine-100-rows"] = partial(scaling.wine_case, count=100)
    for title, name in selection.among("command/verify", writers):
        yield Question(title, "verify", None, {"write": writers[name]}, NO_TIMEOUT, (OURS,))


SUITES = [
    Suite("command/cold", _cold_runs),
    Suite("command/cores", _hard_ranges, suites.SENSITIVITY),
    Suite("command/verify", _runs_to_verify),
]
