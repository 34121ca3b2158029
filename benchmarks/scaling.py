"""The `audit` command at scale: start-up, cores, streaming, killed workers and memory.

    python benchmarks/scaling.py [startup] [cores] [hard] [streaming] [killed] [memory]

With no argument it runs them all. Times are wall-clock, so the machine must be quiet. Unix only.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import protocol
import psutil

from auditor.run.spawning import cores as core_count

CASES = Path(__file__).resolve().parent.parent / "cases"
PROVEN = 0
REFUTED = 1
UNDECIDED = 3
RSS_UNITS_PER_MB = 1e6 if sys.platform == "darwin" else 1e3


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak resident memory of the largest process


class LongRun(NamedTuple):
    case: Path
    rows: int
    seconds: float  # on one core


def audit(*arguments, watch=None, **environment):
    """The Cost of one command. `watch` is called with the process, five times a second, while it runs."""
    command = [sys.executable, "-P", "-m", "auditor", *map(str, arguments)]
    start = time.perf_counter()
    with tempfile.TemporaryFile() as log:
        child = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | environment)
        while True:
            ended, status, usage = os.wait4(child.pid, os.WNOHANG if watch else 0)
            if ended:
                break
            watch(psutil.Process(child.pid))
            time.sleep(0.2)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in (PROVEN, REFUTED, UNDECIDED):
            log.seek(0)
            sys.exit(log.read().decode())
    return Cost(time.perf_counter() - start, usage.ru_maxrss / RSS_UNITS_PER_MB)


def write_case(folder, model, header, rows, explain, features=None):
    (folder / "rows.csv").write_text("\n".join(",".join(map(str, row)) for row in [header, *rows]))
    check = {"name": "reasons", "explain": explain}
    case = {"version": 1, "model": str(model), "data": "rows.csv", "features": features, "checks": [check]}
    (folder / "case.yaml").write_text(json.dumps(case))
    return folder / "case.yaml"


def loan_case(folder, count):
    rng = np.random.default_rng(0)
    statuses = rng.choice(["employed", "unemployed", "self-employed"], count)
    rows = zip(rng.integers(5000, size=count), statuses, rng.integers(2, size=count))
    return write_case(folder, CASES / "loan/loan.json", ["income", "status", "married"], rows, {"within": 250})


def diabetes_case(folder, count):
    header, *rows = (line.split(",") for line in (CASES / "diabetes/patients.csv").read_text().splitlines())
    rng = np.random.default_rng(0)
    columns = [rng.choice(column, count) for column in zip(*rows)]
    return write_case(folder, CASES / "diabetes/diabetes.json", header, zip(*columns), {"within": 50})


def wine_case(folder, count):
    """Rows that take tens of milliseconds each, where those of the other cases take one or two."""
    wine = protocol.subject("wine-white", "xgboost")
    rows = np.resize(wine.rows, (count, wine.rows.shape[1]))
    return subject_case(folder, wine, rows, radius=7.5)


def subject_case(folder, subject, rows, radius):
    names = [feature.name for feature in subject.model.features]
    return write_case(folder, subject.path, names, rows.tolist(), {"radius": radius}, subject.features)


def manifest(folder):
    return (folder / "manifest.json").read_bytes()


def startup(folder):
    commands = {
        "audit --help": ["--help"],
        "audit run cases/loan": ["run", CASES / "loan", "--out", folder / "loan"],
    }
    for title, arguments in commands.items():
        seconds = statistics.median(audit(*arguments).seconds for _ in range(5))
        print(f"{title:28}{seconds:6.2f} s, median of 5")


def long_run(folder, make_case):
    """A case that is grown until it takes one core 20 s. Its evidence is left in the folder `one`."""
    rows = 500
    while True:
        case = make_case(folder, rows)
        seconds = audit("run", case, "--out", folder / "one", "--jobs=1").seconds
        if seconds >= 20:
            return LongRun(case, rows, seconds)
        rows = int(rows * min(30 / seconds, 10))


def cores(folder, cases=(("100 trees", diabetes_case), ("3 trees", loan_case))):
    for title, make_case in cases:
        one = long_run(folder, make_case)
        every = audit("run", one.case, "--out", folder / "all")
        same = manifest(folder / "one") == manifest(folder / "all")
        print(
            f"{title}, {one.rows:,} rows: {one.seconds:.1f} s on one core, {every.seconds:.1f} s on {core_count()}: "
            f"{one.seconds / every.seconds:.2f}×; identical: {same}"
        )


def hard(folder):
    protocol.require_shared()
    cores(folder, [("100 trees, wide intervals", wine_case)])


def streaming(folder):
    for count in (10_000, 100_000):
        seconds, megabytes = audit("run", loan_case(folder, count), "--out", folder / str(count))
        files = (folder / str(count)).glob("certificates/*/*.json")
        written = np.sort([file.stat().st_mtime for file in files])
        rates = [f"{len(part) / (part[-1] - part[0]):,.0f}" for part in np.array_split(written, 5)]
        print(f"{count:,} rows: {seconds:.1f} s, {megabytes:.0f} MB; rows a second in each fifth: {', '.join(rates)}")


def killed(folder):
    one = long_run(folder, diabetes_case)
    victims = []

    def kill_a_worker(run):
        workers = [child for child in run.children() if "--process-name" in child.cmdline()]  # not the trackers
        if workers and not victims and workers[0].cpu_times().user > 3:
            victims.append(workers[0])
            workers[0].kill()

    seconds = audit("run", one.case, "--out", folder / "hurt", "--jobs=2", watch=kill_a_worker).seconds
    same = manifest(folder / "one") == manifest(folder / "hurt")
    print(f"{one.rows:,} rows in {seconds:.1f} s with {len(victims)} worker killed; identical to one process: {same}")


def memory(folder):
    if not protocol.SHARED.is_dir():
        print("skipped: the public tables in ../shared are absent")
        return
    for table in ("wine-white", "california"):
        subject = protocol.subject(table, "xgboost")
        case = subject_case(folder, subject, subject.rows[:100], radius=2.5)
        seconds, megabytes = audit("run", case, "--jobs=1")
        print(f"{subject.name}, 100 rows at radius 2.5, one process: {megabytes:.0f} MB, {seconds:.1f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (startup, cores, streaming, killed, memory, hard)}
    if set(sys.argv[1:]) - set(parts):
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        print(f"\n{name}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
