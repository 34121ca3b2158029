"""The examples of docs/real-inputs.md run in cases/credit, and print what the page shows."""

import shlex
import shutil
from pathlib import Path

from auditor.case.document import Document
from tests.support.cases import audit
from tests.support.paths import CASES
from tests.test_tutorial import blocks, single_spaced


def test_the_page_shows_what_its_examples_give(capsys, tmp_path, monkeypatch):
    shutil.copytree(CASES / "credit", tmp_path / "credit", ignore=shutil.ignore_patterns("evidence"))
    monkeypatch.chdir(tmp_path / "credit")
    printed = ""
    for language, text in blocks("real-inputs.md"):
        if language == "sh":
            printed = "".join(output_of(capsys, line) for line in text.replace("\\\n", "").splitlines())
        elif language == "text":
            shown = [single_spaced(line) for line in text.splitlines() if line != "..."]
            assert [line for line in shown if line not in single_spaced(printed)] == []
        elif language == "yaml":
            Document("version: 1\nmodel: risk.json\nchecks: [{name: a, bound: {at_most: 1}}]\n" + text, "the page")
        else:
            *setup, question = text.splitlines()
            names = {}
            exec("\n".join(setup), names)
            assert f"# {eval(question, names)!r}" in question


def output_of(capsys, line):
    program, *arguments = shlex.split(line)
    if program == "cat":
        return Path(*arguments).read_text("utf-8")
    status, out, errors = audit(capsys, *arguments)
    assert status == 0, errors
    return out
