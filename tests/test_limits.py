"""Input past a limit in docs/limits.md is refused by a process that has 1 GB of memory and a few seconds of CPU."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

from auditor import checker, run_case, verify
from tests.support.cases import HEAD, contents, loan_case
from tests.support.handwritten import X, bound, difference, model, write

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these caps")
BOUND = "checks:\n  - {name: low, bound: {at_least: -1000}}\n"
EXPLAIN = "checks:\n  - {name: why, explain: {within: 250}}\n"


def capped(*arguments, memory=10**9, file_size=resource.RLIM_INFINITY):
    def cap():
        for kind, most in (
            (resource.RLIMIT_DATA, memory),
            (resource.RLIMIT_CPU, 30),
            (resource.RLIMIT_FSIZE, file_size),
        ):
            resource.setrlimit(kind, (most, most))

    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, preexec_fn=cap, env=one_thread)
    assert "Traceback" not in done.stderr, done.stderr[-2000:]
    return done.returncode, done.stdout + done.stderr


def enlarge(path, size):
    with path.open("ab") as file:
        file.truncate(size)


def ladder(name, count):
    """A balanced tree with this many leaves."""

    def tree(first, end):
        middle = (first + end) // 2
        return [[name, middle, False], *tree(first, middle), *tree(middle, end)] if first < middle else [first]

    return tree(0, count)


def hostile_certificate(name, folder):
    small, wide = model([1]), model([1], features=[X | {"name": f"x{i}"} for i in range(1000)])
    match name:
        case "size":
            enlarge(path := write(folder, small, bound(None, 1), proofs=[["."]]), 2**30 + 1)
        case "nesting":
            (path := folder / "claim.json").write_text("[" * 10**7)
        case "witnesses":
            first = {f["name"]: 0 for f in wide["features"]}
            path = write(folder, wide, bound(None, 0, kind="counterexample"), witnesses=[first, *[{}] * 10**6])
        case "cells":
            path = write(folder, small, bound(None, 1), proofs=[["0:" + "0-999999999," * 10**6 + "0"]])
        case "digits":
            path = write(folder, model(ladder("x", 2)), bound(None, 1), proofs=[["+99;0,0," + "9" * 10**7]])
        case "steps":
            path = write(folder, small, bound(None, 1), proofs=[[". " * 10**7]])
    return path


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("size", "larger than 1 GiB"),
        ("nesting", "RecursionError"),
        ("witnesses", "too many witnesses"),
        ("cells", "does not hold"),
        ("digits", "ValueError"),
        ("steps", "after its end"),
    ],
)
def test_a_hostile_certificate(name, cause, tmp_path):
    status, text = capped("-I", "-S", checker.__file__, hostile_certificate(name, tmp_path))
    assert (status, cause in text, len(text) < 1000) == (4, True, True), text[:1000]


def test_paired_trees_that_multiply_out_to_too_many_leaves(tmp_path, monkeypatch):
    both = model(ladder("x", 5000))
    path = write(tmp_path, both, difference(both, 5000), pairs=[[0, 0]], proofs=[["."]])
    status, text = capped("-I", "-S", checker.__file__, path, memory=10**8)
    assert (status, "too large" in text) == (4, True), text
    monkeypatch.setattr(checker, "MOST_LEAVES", 10_000)
    with pytest.raises(checker.Invalid, match="too many leaves"):
        checker.Checker().check(path)


def hostile_case(name, folder):
    case = loan_case(folder, HEAD + EXPLAIN)
    match name:
        case "case size":
            enlarge(case, 2**31)
        case "case nesting":
            case.write_text("checks: " + "[" * 500_000)
        case "aliases":
            case.write_text("a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(25)))
        case "literal":
            case.write_text(HEAD + BOUND.replace("{at_least", "{where: [" + "income > 1 and " * 10_000 + "], at_least"))
        case "model size":
            enlarge(folder / "loan.json", 2**30 + 1)
        case "model nesting":
            (folder / "loan.json").write_text('{"trees":' + "[" * 10**7)
        case "nodes":
            text = json.dumps(model([0])).replace("[0]", "[" + "0," * 20_000_000 + "0]")
            (folder / "loan.json").write_text(text)
        case "table size":
            enlarge(folder / "applicants.csv", 2**30 + 1)
        case "line":
            (folder / "applicants.csv").write_text("applicant,income,status,married\n" + "a," * 10**7)
        case "workbook":
            case.write_text(case.read_text().replace(".csv", ".xlsx"))
            with zipfile.ZipFile(folder / "applicants.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
                book.writestr("xl/workbook.xml", " " * 2**25)
    return case


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("case size", "1 MiB"),
        ("case nesting", "nesting"),
        ("aliases", "aliases expanded"),
        ("literal", "100,000 characters"),
        ("model size", "1,073,741,824"),
        ("model nesting", "200 levels"),
        ("nodes", "20,000,000"),
        ("table size", "past the limit"),
        ("line", "1,048,576"),
        ("workbook", "unpack"),
    ],
)
def test_a_hostile_case(name, cause, tmp_path):
    status, text = capped("-m", "auditor", "run", hostile_case(name, tmp_path))
    assert (status, cause in text, len(text) < 1000) == (2, True, True), text[:1000]


@pytest.mark.parametrize("room", [0, 40_000])
def test_a_write_that_is_cut_short_leaves_the_earlier_evidence(room, tmp_path):
    case = loan_case(tmp_path, HEAD + BOUND)
    before = contents(folder := run_case(case, jobs=1).folder)
    case.write_text(HEAD + EXPLAIN)
    status, text = capped(
        "-B", "-m", "auditor", "run", case, "--jobs", "1", memory=resource.RLIM_INFINITY, file_size=room
    )
    assert status == 2, text
    assert contents(folder) == before
    assert all(verify(other).exit_status == 4 for other in tmp_path.glob(".*.unfinished/bundle"))
