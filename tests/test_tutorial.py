"""The manual's examples run as they are written, and its links lead somewhere."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import auditor
from tests.support.paths import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NEXT_BLOCK = "@@"  # printed before each block of commands, to tell their outputs apart


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """As much of a checkout as the manual reads."""
    for case in ("loan", "lending"):
        shutil.copytree(ROOT / "cases" / case, tmp_path / "cases" / case, ignore=shutil.ignore_patterns("evidence"))
    (tmp_path / "auditor").mkdir()
    for checker in ROOT.glob("auditor/*checker.py"):
        shutil.copy(checker, tmp_path / "auditor")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def blocks(page):
    """The language and the text of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8"), re.S | re.M)


def expecting_statuses(commands):
    """Shell commands, in which a line that ends `# status N` now succeeds only if it gives that status."""
    return re.sub(r"(?m)^(.*?) +# status (\d)$", r"s=0; \1 || s=$?; test $s = \2", commands)


def single_spaced(text):
    return " ".join(text.split())


@pytest.mark.skipif(not (shutil.which("sh") and shutil.which("openssl")), reason="the tutorial needs sh and openssl")
def test_the_tutorial_gives_the_statuses_and_the_output_that_it_shows(checkout):
    script = ["set -e"]
    shown = []  # per block of commands, the lines of output that the page shows after it
    for language, text in blocks("tutorial.md"):
        if language == "sh":
            script += [f"echo {NEXT_BLOCK}", expecting_statuses(text)]
            shown.append([])
        else:
            shown[-1] = [single_spaced(line) for line in text.splitlines() if line != "..."]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PYTHONUTF8": "1"}
    done = subprocess.run(["sh", "-c", "\n".join(script)], env=environment, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    for lines, printed in zip(shown, done.stdout.split(NEXT_BLOCK)[1:], strict=True):
        assert [line for line in lines if line not in single_spaced(printed)] == [], printed


def test_the_python_page(checkout):
    page = ROOT / "docs/python.md"
    failed, tried = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert failed == 0
    assert tried > 10
    methods = [name for name in dir(auditor.Auditor) if not name.startswith("_")]
    assert [name for name in [*dir(auditor), *methods] if f"`{name}" not in page.read_text("utf-8")] == []


@pytest.mark.parametrize("page", ["notebooks.md", "effects.md"])
def test_the_pages_that_show_frames(page, checkout):
    with pd.option_context("display.width", 200, "display.max_columns", 20):
        options = {"module_relative": False, "encoding": "utf-8", "optionflags": doctest.NORMALIZE_WHITESPACE}
        failed, tried = doctest.testfile(str(ROOT / "docs" / page), **options)
    assert failed == 0
    assert tried > 5


def test_the_examples_of_the_other_pages_run(checkout):
    names = {}
    for language, text in blocks("explanations.md") + blocks("whole-model.md"):
        if language == "python" and "booster" not in text:
            exec(text, names)
    assert (names["why"].fewest, names["found"].status, names["found"].upper) == ((2, 2), "refuted", 250)


@pytest.mark.filterwarnings("error")
def test_slips_in_python():
    asked = auditor.Auditor(ROOT / "cases/loan/loan.json")
    row = [2200, "employed", True]
    why = asked.explain(row, within=np.float32(250))
    assert why.term.without("married") == why.term != why.term.without("Income")  # it says nothing of `married`
    for slip, message in [
        (lambda: why.term.without("maried"), "did you mean 'married'"),
        (lambda: asked.explain(row, whithin=250), "did you mean 'within'"),
        (lambda: asked.robust([row], {"income": 1}, witin=250), "did you mean 'within'"),
        (lambda: asked.explain(row, within=10**400), "finite"),
        (lambda: asked.evaluate(why), "give a term"),
        (lambda: asked.evaluate({"married": False}), "give a term"),
    ]:
        with pytest.raises(auditor.InputError, match=message):
            slip()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], (file, anchor)
