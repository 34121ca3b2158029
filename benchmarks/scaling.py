"""The `audit` command at scale: start-up, cores, streaming, killed workers and memory.

    python benchmarks/scaling.py [startup] [cold] [cores] [hard] [streaming] [killed] [memory]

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

import numpy as np
import protocol
import psutil

from auditor.run.pool import cores as core_count

CASES = Path(__file__).resolve().parent.parent / "cases"


def audit(*arguments, watch=None, **environment):
    """Seconds, and the peak resident MB of the largest process. `watch` sees the process while it runs."""
    command, start = [sys.executable, "-m", "auditor", *map(str, arguments)], time.perf_counter()
    with tempfile.TemporaryFile() as log:
        child = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | environment)
        while not (ended := os.wait4(child.pid, os.WNOHANG if watch else 0))[0]:
            watch(psutil.Process(child.pid))
            time.sleep(0.2)
        child.returncode = os.waitstatus_to_exitcode(ended[1])
        if child.returncode not in (0, 3):
            log.seek(0)
            sys.exit(log.read().decode())
    return time.perf_counter() - start, ended[2].ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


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
    of = protocol.subject("wine-white", "xgboost")
    rows = np.resize(of.rows, (count, of.rows.shape[1])).tolist()
    return write_case(folder, of.path, [f.name for f in of.model.features], rows, {"radius": 7.5}, of.features)


def manifest(folder):
    return (folder / "manifest.json").read_bytes()


def startup(folder):
    for title, target, *arguments in (
        ("audit --help", "", "--help"),
        ("audit run cases/loan", "(target 2 s)", "run", CASES / "loan", "--out", folder / "loan"),
        ("audit verify of it", "", "verify", folder / "loan"),
        ("audit run cases/diabetes", "", "run", CASES / "diabetes", "--out", folder / "diabetes"),
    ):
        print(f"{title:28}{statistics.median(audit(*arguments)[0] for _ in range(5)):6.2f} s, median of 5 {target}")


def cold(folder):
    seconds, _ = audit("run", CASES / "loan", "--out", folder / "loan", NUMBA_CACHE_DIR=str(folder / "cache"))
    print(f"the first run, with an empty cache: {seconds:.1f} s (target 45 s)")


def lasting(folder, make):
    """A case grown until it takes one core 20 s, its rows, and its seconds. Its evidence is in the folder `one`."""
    count = 500
    while (seconds := audit("run", case := make(folder, count), "--out", folder / "one", "--jobs=1")[0]) < 20:
        count = int(count * min(30 / seconds, 10))
    return case, count, seconds


def cores(folder, cases=(("100 trees", diabetes_case), ("3 trees", loan_case))):
    for title, make in cases:
        case, count, one = lasting(folder, make)
        every, _ = audit("run", case, "--out", folder / "all")
        print(
            f"{title}, {count:,} rows: {one:.1f} s on one core, {every:.1f} s on {core_count()}: {one / every:.2f}× "
            f"(target 1.7× on two); identical: {manifest(folder / 'one') == manifest(folder / 'all')}"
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
    (case, count, _), victims = lasting(folder, diabetes_case), []

    def kill_a_worker(run):
        workers = [child for child in run.children() if "--process-name" in child.cmdline()]
        if workers and not victims and workers[0].cpu_times().user > 3:
            victims.append(workers[0])
            workers[0].kill()

    seconds, _ = audit("run", case, "--out", folder / "hurt", "--jobs=2", watch=kill_a_worker)
    same = manifest(folder / "one") == manifest(folder / "hurt")
    print(f"{count:,} rows in {seconds:.1f} s with {len(victims)} worker killed; identical to one process: {same}")


def memory(folder):
    if not protocol.SHARED.is_dir():
        print("skipped: the public tables in ../shared are absent")
        return
    for table in ("wine-white", "california"):
        of = protocol.subject(table, "xgboost")
        names = [f.name for f in of.model.features]
        case = write_case(folder, of.path, names, of.rows[:100].tolist(), {"radius": 2.5}, of.features)
        seconds, megabytes = audit("run", case, "--jobs=1")
        print(f"{of.name}, 100 rows at radius 2.5, one process: {megabytes:.0f} MB (target 500), {seconds:.1f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (startup, cold, cores, streaming, killed, memory, hard)}
    if set(sys.argv[1:]) - set(parts):
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        print(f"\n{name}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
