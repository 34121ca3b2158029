"""Re-checks treeproof certificates: python checker.py CERTIFICATE-OR-FOLDER

It uses the standard library alone, computes in integers and fractions, derives cells, grid and allowance from the model
file, replays proofs and never searches. docs/certificates.md specifies what it checks. The folder of a run goes to
bundle_checker.py, if that lies beside this file.

Exit status: 0 all proven, 1 something refuted, 2 bad arguments, 3 undecided, 4 evidence invalid or incomplete.
"""

import runpy
from pathlib import Path

from auditor.trusted.certificates import Checker, check_path
from auditor.trusted.reading import BAD_INPUT


def main(arguments: list[str]) -> int:
    if len(arguments) != 1:
        print(__doc__)
        return BAD_INPUT
    path = Path(arguments[0])
    bundle_checker = Path(__file__).with_name("bundle_checker.py")
    if (path / "manifest.json").exists() and bundle_checker.is_file():
        return int(runpy.run_path(str(bundle_checker))["main"](arguments))
    return check_path(path, Checker())
