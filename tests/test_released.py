"""What a released commit stored still opens, and its flags and arguments still work.

tests/released has a folder for each release: its interface, one worked case, and the signed evidence that it wrote for
that case. The folder of the same name in ../shared has its evidence for all the worked cases.
"""

import inspect
import zipfile
from functools import reduce
from importlib import import_module

import pytest

from auditor import load_model, run_case, verify
from auditor.cli import audit
from tests.support.cases import read
from tests.support.paths import CASES, ROOT, SHARED, needs_shared

SAMPLES = sorted((ROOT / "tests" / "released").iterdir())
ARCHIVES = sorted(SHARED.glob("released/*/*.zip"))
each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)


def unpacked(archive, folder):
    with zipfile.ZipFile(archive) as members:
        members.extractall(folder)
    return folder / "evidence"


def verdicts(report):
    return [(check["name"], check["status"]) for check in report["checks"]]


def assert_opens_whole(archive, case, folder):
    """The statuses to expect are those that the release recorded."""
    evidence = unpacked(archive, folder)
    recorded, page = read(evidence / "report.json"), folder / "fresh.html"
    found = verify(archive, key=archive.with_name("signer.pub"), case=case, report=page)
    assert found.status == recorded["status"], found.messages[-1]
    assert any("were NOT checked" in message for message in found.messages)
    assert all(check["name"] in page.read_text("utf-8") for check in recorded["checks"])
    for file in (*evidence.glob("model*.json"), *evidence.glob("previous.json")):
        assert load_model(file).canonical == file.read_bytes()
    for check in recorded["checks"]:
        if check.get("certificate"):
            assert verify(evidence / check["certificate"]).status == check["outcome"]
    return recorded


@each_sample
def test_a_sample_of_the_evidence_and_its_case(sample, tmp_path):
    recorded = assert_opens_whole(sample / "loan.zip", sample / "case.yaml", tmp_path)
    assert verdicts(run_case(sample / "case.yaml", tmp_path / "again", jobs=1).summary) == verdicts(recorded)
    own = verify(sample / "loan.zip", model=sample / "loan.json", data=sample / "applicants.csv")
    assert own.status == recorded["status"], own.messages[-1]


@needs_shared
@pytest.mark.parametrize("archive", ARCHIVES or [None], ids=lambda path: path and f"{path.parent.name}-{path.stem}")
def test_the_evidence_of_every_worked_case(archive, tmp_path):
    recorded = assert_opens_whole(archive, CASES / archive.stem, tmp_path)
    files = {role: CASES / archive.stem / recorded[role]["file"] for role in ("model", "previous") if recorded[role]}
    assert verify(archive, **files).status == recorded["status"]


@needs_shared
def test_every_release_has_its_sample():
    for release in {archive.parent for archive in ARCHIVES}:
        assert read(ROOT / "tests" / "released" / release.name / "interface.json") == read(release / "interface.json")


@each_sample
def test_the_flags(sample):
    for name, flags in read(sample / "interface.json")["flags"].items():
        known = {
            flag for option in audit.get_command(None, name).params for flag in option.opts + option.secondary_opts
        }
        assert set(flags) <= known, name


@each_sample
def test_the_python_arguments_keep_their_names_and_places(sample):
    for name, released in read(sample / "interface.json")["python"].items():
        module, attributes = name.split(":")
        function = reduce(getattr, attributes.split("."), import_module(module))
        parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
        assert set(released) <= {p.name for p in parameters}, name
        positional = [p.name for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD]
        assert positional[: len(released)] == released[: len(positional)], name
        added = [p for p in parameters if p.name not in released and p.kind != p.VAR_KEYWORD]
        assert all(p.default is not p.empty for p in added), name
