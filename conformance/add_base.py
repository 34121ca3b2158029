"""Stores the evidence of sources/NAME.yaml as the base NAME: python conformance/add_base.py NAME

It needs treeproof. A new base also gets the case that accepts it as it is; add its forgeries to cases.jsonl by hand.
"""

import json
import shutil
import sys

from run import SUITE, cases, reseal

from auditor import run_case

UNREAD = ("checker.py", "bundle_checker.py", "report.html", "summary.txt", "summary.md", "junit.xml")


def main(name):
    base = SUITE / "bases" / name
    shutil.rmtree(base, ignore_errors=True)
    report = run_case(SUITE / "sources" / f"{name}.yaml", base, jobs=1)
    for file in UNREAD:
        (base / file).write_bytes(b"# A placeholder.\n")
    stored = json.loads((base / "report.json").read_bytes())
    stored["build"] = "0" * len(stored["build"])  # no build's, so that `audit verify` does not judge the placeholders
    (base / "report.json").write_text(json.dumps(stored))
    reseal(base)
    if all(case["base"] != name for case in cases()):
        says = f"verdict is: {report.status}"
        accepted = {"base": name, "name": "as it is", "status": report.exit_status, "says": says, "edits": []}
        with (SUITE / "cases.jsonl").open("a", encoding="utf-8") as file:
            print(json.dumps(accepted), file=file)


if __name__ == "__main__":
    main(*sys.argv[1:])
