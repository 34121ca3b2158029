"""Runs a checker on the conformance suite: python conformance/run.py COMMAND ...

Each case is laid out in a temporary folder, and its path is added to COMMAND, whose exit status must be the case's.
With `--unpack FOLDER` in place of a command, the cases are only laid out there.
"""

import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SUITE = Path(__file__).parent


def cases():
    return [json.loads(line) for line in (SUITE / "cases.jsonl").read_text("utf-8").splitlines()]


def lay_out(case, folder):
    """Make the case's evidence in a new folder. Returns the path to check."""
    base = SUITE / "bases" / case["base"]
    shutil.copytree(base if base.is_dir() else base.parent, folder)
    for action, name, *rest in case["edits"]:
        apply(folder, action, folder / name, *rest)
    if not base.is_dir():
        return folder / base.name
    if case.get("reseal", True):
        reseal(folder)
    return folder


def apply(folder, action, file, where=None, value=None):
    if action == "remove":
        file.unlink()
    elif action == "copy":
        shutil.copy(file, folder / where)
    else:
        place = document = json.loads(file.read_bytes())
        for key in where[:-1]:
            place = place[key]
        if action == "set":
            place[where[-1]] = value
        else:
            del place[where[-1]]
        file.write_text(json.dumps(document))


def reseal(folder):
    """Make the manifest's hashes fit whatever the folder holds, as a forger would."""
    manifest = json.loads((folder / "manifest.json").read_bytes())
    files = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}
    del files["manifest.json"]
    manifest["files"] = {name: hashlib.sha256(path.read_bytes()).hexdigest() for name, path in files.items()}
    (folder / "manifest.json").write_text(json.dumps(manifest))


def failures(command, chosen):
    for case in chosen:
        with tempfile.TemporaryDirectory() as scratch:
            path = lay_out(case, Path(scratch) / "evidence")
            status = subprocess.run([*command, path], capture_output=True).returncode
        if status != case["status"]:
            yield f"{case['base']}, {case['name']}: the status is {status}, and should be {case['status']}"


def main(arguments):
    if not arguments:
        print(__doc__)
        return 2
    if arguments[0] == "--unpack":
        for number, case in enumerate(cases(), 1):
            print(case["status"], lay_out(case, Path(arguments[1]) / str(number)))
        return 0
    wrong = list(failures(arguments, cases()))
    print(*wrong, f"{len(cases()) - len(wrong)} of {len(cases())} cases give the right status", sep="\n")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
