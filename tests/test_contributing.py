"""The checks that CONTRIBUTING.md adds are added to a copy of the project, from the text of that page."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.cases import HEAD, loan_case
from tests.support.paths import ROOT

CHECKS = """checks:
  - {name: can, reachable: {above: 700, where: income <= 1000}}
  - {name: cannot, reachable: {above: 750, where: income <= 1000}}
"""
IN_PYTHON = "import auditor; found = auditor.Auditor('loan.json').reachable(2400); print(found.status, found.witness)"
BEFORE = {"table.py": '    "robust": Kind(', "auditor.py": "    @checks_keywords()\n    def term("}  # where lines go


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Runs Python on the copy. The copy includes numba's cache."""
    copy = tmp_path_factory.mktemp("project")
    for package in "auditor", "qdl":  # the cache is named after the sources of both
        shutil.copytree(ROOT / package, copy / package)
    blocks = re.findall(
        r"```python\n# (auditor/[\w/.]+).*?\n(.*?)```", (ROOT / "CONTRIBUTING.md").read_text("utf-8"), re.S
    )
    assert len(blocks) == 10
    for name, code in blocks:
        file = copy / name
        if file.exists():
            imports, lines = re.fullmatch(r"((?:from .*\n)+)((?s:.*))", code).groups()
            old, anchor = file.read_text("utf-8"), BEFORE[file.name]
            code = old.replace("\nfrom auditor.", f"\n{imports}from auditor.", 1).replace(anchor, lines + anchor)
        file.write_text(code, "utf-8")

    def run(folder, *arguments):
        environment = os.environ | {"PYTHONPATH": str(copy), "PYTHONUTF8": "1"}
        done = subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True)
        return done.returncode, " ".join((done.stdout + done.stderr).decode().split())

    assert run(copy, "-m", "auditor.generating") == (0, "")
    return run


def test_the_new_check_runs_and_is_verified(python, tmp_path):
    loan_case(tmp_path, HEAD + CHECKS)  # up to an income of 1000, the largest offer is 750
    status, text = python(tmp_path, "-m", "auditor", "run", "case.yaml")
    assert status == 1 and "PROVEN can The prediction is above 700 for some input where income ≤ 1000." in text, text
    assert "REFUTED cannot It is false that the prediction is above 750" in text
    assert "<li>for example, income = " in (tmp_path / "evidence" / "report.html").read_text("utf-8")
    status, text = python(tmp_path, "-m", "auditor", "verify", "evidence", "--case", "case.yaml")
    assert status == 1 and "say just what was verified" in text, text
    assert python(tmp_path, "-I", "evidence/bundle_checker.py", "evidence")[0] == 1


def test_the_new_check_has_a_command_and_a_method(python, tmp_path):
    loan_case(tmp_path)
    status, text = python(tmp_path, "-m", "auditor", "reachable", "loan.json", "--above", "2500")
    assert status == 1 and "It is false that the prediction is above 2500 for some input." in text, text
    assert python(tmp_path, "-c", IN_PYTHON)[1].startswith("proven {'income': ")


@pytest.mark.parametrize("redact", [False, True])
def test_the_new_check_per_row_runs_and_is_verified(python, tmp_path, redact):
    """Without work, an income of 2200 gets 1650, and one of 500 gets less than 1000 whatever the status."""
    head = f"{HEAD}features: {{income: {{min: 0}}}}\nredact_rows: {redact}\n"
    rows = "A,2200,employed,true\nB,500,employed,true\nC,-1,employed,true\n"
    loan_case(tmp_path, head + "checks: [{name: a, floor: {feature: status, at_least: 1000}}]", rows)
    status, text = python(tmp_path, "-m", "auditor", "run", "case.yaml")
    assert status == 1 and "For 1 of 3 rows, it is false that the prediction is at least 1000" in text, text
    assert ("row 1: some value breaks" if redact else "row 1 (id B): status = ") in text
    assert "say just what was verified" in python(tmp_path, "-m", "auditor", "verify", "evidence")[1]
    row = {"income": 2200, "status": "employed", "married": True}
    call = f"import auditor; print(auditor.Auditor('loan.json').floor({row}, 'status', 2000).rows[0].witness)"
    assert "'unemployed'" in python(tmp_path, "-c", call)[1]
