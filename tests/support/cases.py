"""Small cases on the loan model, and the `audit` command run in this process."""

import json
import runpy
import shutil
from pathlib import Path

from auditor import run_case, schema, verify
from auditor.cli import main
from tests.support.paths import CASES

SUITE = runpy.run_path(str(CASES.with_name("conformance") / "run.py"))
reseal = SUITE["reseal"]
HEAD = "version: 1\nmodel: loan.json\ndata: {file: applicants.csv, id: applicant}\n"
EXPLAIN = "checks:\n  - name: reasons\n    explain: {within: 250}\n"


def loan_case(folder, text=HEAD + EXPLAIN, rows=None):
    for name in ("loan.json", "applicants.csv"):
        shutil.copy(CASES / "loan" / name, folder)
    if rows is not None:
        (folder / "applicants.csv").write_text("applicant,income,status,married\n" + rows)
    (folder / "case.yaml").write_text(text)
    return folder / "case.yaml"


def checked_run(case, out=None, **options):
    """A run whose report fits the schema, and whose verdict the bundle checker reaches too."""
    report = run_case(case, out, jobs=1, **options)
    schema.validate("report", read(report.folder / "report.json"))
    checked = verify(report.folder)
    assert checked.exit_status == report.exit_status, checked.messages[-1]
    return report


def many_rows(count):
    statuses = ("employed", "unemployed", "self-employed")
    return "".join(f"A{i},{i * 37 % 4000},{statuses[i % 3]},{i % 2}\n" for i in range(count))


def audit(capsys, *arguments):
    status = main([str(argument) for argument in arguments])
    return status, *capsys.readouterr()


def read(path):
    return json.loads(Path(path).read_bytes())


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in sorted(Path(folder).rglob("*")) if p.is_file()}
