"""The examples of the pages about cases/credit run there, and print what the pages show."""

import shlex
import shutil
from pathlib import Path

import pytest

from auditor.case.document import Document
from tests.support.cases import audit
from tests.support.paths import CASES
from tests.test_tutorial import blocks, single_spaced


@pytest.mark.parametrize("page", ["real-inputs.md", "reasons.md"])
def test_the_page_shows_what_its_examples_give(page, capsys, tmp_path, monkeypatch):
    shutil.copytree(CASES / "credit", tmp_path / "credit", ignore=shutil.ignore_patterns("evidence"))
    monkeypatch.chdir(tmp_path / "credit")
    printed = ""
    names = {}
    for language, text in blocks(page):
        if language == "sh":
            printed = "".join(output_of(capsys, line) for line in text.replace("\\\n", "").splitlines())
        elif language == "text":
            shown = [single_spaced(line) for line in text.splitlines() if line != "..."]
            assert [line for line in shown if line not in single_spaced(printed)] == []
        elif language == "yaml":
            checks = "" if "checks:" in text else "checks: [{name: a, bound: {at_most: 1}}]\n"
            Document(f"version: 1\nmodel: risk.json\n{checks}{text}", "the page")
        else:
            *setup, question = text.splitlines()
            exec("\n".join(setup), names)
            assert f"# {eval(question, names)!r}" in question


def output_of(capsys, line):
    program, *arguments = shlex.split(line)
    if program == "cat":
        return Path(*arguments).read_text("utf-8")
    status, out, errors = audit(capsys, *arguments)
    assert status == 0, errors
    return out
