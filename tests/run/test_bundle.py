"""A bundle that was changed is invalid, even with its hashes made to fit; and a run never harms what is on disk."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from auditor import InputError, run_case, verify
from auditor.run.journal import Journal
from tests.support.cases import EXPLAIN, HEAD, contents, loan_case, reseal
from tests.support.edits import asked, edit

CHECKS = """\
  - {name: wide, explain: {within: 500}}
  - {name: low, bound: {where: income <= 1000, at_most: 1000}}
  - {name: all, bound: {at_most: 1000}}
"""
ROW = "certificates/1-reasons/row-{}.json".format
LOW, ALL = "certificates/3-low/claim-0.json", "certificates/4-all/claim-0.json"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return run_case(loan_case(tmp_path_factory.mktemp("case"), HEAD + EXPLAIN + CHECKS)).folder


@pytest.fixture
def bundle(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


def copy(source, target):
    return lambda folder: shutil.copy(folder / source, folder / target)


def everywhere(*keys, to):
    return lambda folder: [edit(name, *keys, to=to)(folder) for name in ("report.json", "manifest.json")]


def row(key, to):
    return edit("report.json", "checks", 0, "rows", 0, key, to=to)


def all_proven(folder):
    everywhere("status", to="proven")(folder)
    everywhere("checks", 3, "status", to="proven")(folder)
    edit("report.json", "checks", 3, "outcome", to="proven")(folder)


FORGERIES = {
    "deleted certificate": (lambda folder: (folder / ROW(3)).unlink(), "row-3.json"),
    "added certificate": (copy(ROW(0), ROW(99)), "supports no check"),
    "added document": (copy(ROW(0), "extra.json"), "supports no check"),
    "swapped row": (copy(ROW(1), ROW(0)), "wrong `row`"),
    "wider guarantee": (copy("certificates/2-wide/row-0.json", ROW(0)), "another guarantee"),
    "narrower term": (copy(LOW, ALL), "wrong `term`"),
    "another kind": (copy(LOW, ROW(0)), "wrong `kind`"),
    "broken proof": (edit(LOW, "evidence", "proofs", to=[]), "proof is missing"),
    "overall verdict": (everywhere("status", to="proven"), "wrong `status`"),
    "manifest's verdict": (edit("manifest.json", "status", to="proven"), "wrong `status`"),
    "every verdict": (all_proven, "its evidence makes it refuted"),
    "dropped check": (everywhere("checks", to=lambda checks: checks[:3]), "list of 4"),
    "dropped row": (edit("report.json", "checks", 0, "rows", to=lambda rows: rows[1:]), "the rows of its check"),
    "unlisted support": (edit("manifest.json", "checks", 2, "certificates", to=[]), "wrong `certificates`"),
    "row's bounds": (row("bounds", [2000, 2100]), "wrong number"),
    "row's prediction": (row("prediction", 2001), "wrong number"),
    "row's features": (row("features", ["income"]), "wrong `features`"),
    "row's values": (row("values", lambda x: x | {"income": 2201}), "wrong `values`"),
    "sizes": (edit("report.json", "checks", 0, "sizes", to={"1": 8}), "wrong `sizes`"),
    "witness": (edit("report.json", "checks", 3, "witness", "income", to=1), "wrong `witness`"),
    "tighter guarantee": (asked(0, "within", to=249), "another guarantee"),
    "tighter limit": (asked(2, "goal", "interval", to=[None, 900]), "wrong `goal`"),
    "domain": (edit(LOW, "domain", 0, "range", to=[0, None]), "wrong `domain`"),
    "model": (edit("model.json", "cutoff", to=0.25), "wrong `models`"),
    "cut-off report": (lambda folder: (folder / "report.json").write_text('{"format"'), "malformed"),
}


@pytest.mark.parametrize("name", FORGERIES)
def test_forgeries_are_invalid(bundle, name):
    forge, cause = FORGERIES[name]
    forge(bundle)
    assert verify(bundle).exit_status == 4
    reseal(bundle)
    found = verify(bundle)
    assert (found.status, cause in found.messages[-1]) == ("invalid", True), found.messages[-1]


def test_valid_evidence_of_a_failed_audit_gives_1_with_the_standard_library_alone(bundle):
    reseal(bundle)
    for script in ("checker.py", "bundle_checker.py", "checker.py"):
        done = subprocess.run([sys.executable, "-I", "-S", bundle / script, bundle], capture_output=True, text=True)
        assert (done.returncode, "valid and complete" in done.stdout) == (1, True)


def test_a_folder_above_a_failed_audit_does_not_pass(tmp_path):
    case, above = loan_case(tmp_path, HEAD + EXPLAIN + "    gate: {max_features: 1}\n"), tmp_path / "release"
    report = run_case(case, above / "evidence", jobs=1)
    (above / "notes.txt").touch()
    assert (report.exit_status, verify(above).exit_status) == (1, 4)
    done = subprocess.run([sys.executable, report.folder / "checker.py", above], capture_output=True, text=True)
    assert (done.returncode, "it holds a run" in done.stdout) == (4, True)


def test_added_files_links_and_paths_that_leave_are_invalid(bundle):
    (bundle / "notes.txt").write_text("")
    assert "not in the manifest" in verify(bundle).messages[-1]
    (bundle / "notes.txt").rename(bundle.parent / "notes.txt")
    (bundle / "notes.txt").symlink_to(bundle.parent / "notes.txt")
    reseal(bundle)
    assert "is a link" in verify(bundle).messages[-1]
    (bundle / "notes.txt").unlink()
    edit("manifest.json", "files", to=lambda files: {n.replace("notes", "../notes"): h for n, h in files.items()})(
        bundle
    )
    assert "is absent" in verify(bundle).messages[-1]
    (bundle / "manifest.json").unlink()
    assert verify(bundle).exit_status == 4


def test_the_bundles_own_checkers_are_never_run(bundle):
    for script in ("checker.py", "bundle_checker.py"):
        (bundle / script).write_text("raise SystemExit(0)")
    reseal(bundle)
    assert verify(bundle).exit_status == 1


def test_the_source_file_and_z3(original, tmp_path):
    source = original.parent / "loan.json"
    (tmp_path / "other.json").write_text(source.read_text().replace("1750", "1751"))
    for path, status in ((original, 1), (original / ROW(0), 0)):
        assert verify(path, model=source).exit_status == status
        assert verify(path, model=tmp_path / "other.json").exit_status == 4
    assert "Z3 confirmed 20 of 20 claims, and contradicted none" in verify(original, z3=True).messages
    assert verify(original / LOW, z3=True, timeout=0).status == "undecided"


def test_a_new_run_replaces_the_old_one_whole(bundle, tmp_path):
    run_case(loan_case(tmp_path), bundle)
    assert contents(bundle) == contents(run_case(tmp_path).folder)


@pytest.mark.parametrize("mine", ["thesis.txt", "certificates/1-reasons/mine.json", "manifest.json"])
def test_a_folder_with_anything_else_is_left_alone(bundle, tmp_path, mine):
    (bundle / mine).write_text("{}")
    before = contents(bundle)
    with pytest.raises(InputError, match="no part of an earlier run"):
        run_case(loan_case(tmp_path), bundle)
    assert contents(bundle) == before


@pytest.mark.parametrize("failing", [0, 3, 8, 10, 12, "manifest.json"])
def test_a_full_disk_keeps_the_earlier_evidence(bundle, tmp_path, monkeypatch, failing):
    case, before, replace, calls = loan_case(tmp_path), contents(bundle), os.replace, []

    def full(source, target):
        calls.append(target)
        if failing in (len(calls) - 1, Path(target).name):
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", full)
        with pytest.raises(InputError, match="No space left"):
            run_case(case, bundle, jobs=1)
    assert contents(bundle) == before
    assert verify(tmp_path / ".copy.unfinished/bundle").exit_status == 4
    assert contents(run_case(case, bundle).folder) == contents(run_case(case).folder)


def test_a_kill_between_the_renames_loses_nothing(bundle, tmp_path):
    before = contents(bundle)
    (tmp_path / ".copy.unfinished/bundle").mkdir(parents=True)
    bundle.rename(tmp_path / ".copy.unfinished/earlier")
    Journal(bundle, "key").close()
    assert contents(bundle) == before


def test_two_runs_cannot_share_a_folder(tmp_path):
    first = Journal(tmp_path / "evidence", "key")
    with pytest.raises(InputError, match="another run"):
        run_case(loan_case(tmp_path))
    first.close()
