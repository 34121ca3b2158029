"""Re-checks the output folder of an audit: python bundle_checker.py FOLDER [--verbose] [--as-of DATE] [--no-waivers]

checker.py, which must lie beside this file, establishes what each certificate claims. This file establishes that those
are the claims which case.json asks for, and recomputes every verdict and figure of report.json from them, as
docs/resolved-case.md specifies. Both use the standard library alone. A careful reader runs their own copies, and not
those that came in the folder.

Exit status: 0 all proven or waived, 1 something refuted, 2 bad arguments, 3 undecided, 4 invalid or incomplete.
"""

import argparse
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from auditor.trusted.bundle.case import ResolvedCase
from auditor.trusted.bundle.verdicts import Listener, Verdict, VerifiedRun, WaiverPolicy, verify_run
from auditor.trusted.bundle.words import say_conclusion, say_subject, say_verdict
from auditor.trusted.certificates import Checked, Checker, Tell, say_fault
from auditor.trusted.reading import BAD_INPUT, FAULTS, INVALID, Invalid, say

UNREAD = "this checker does not read the page, the summaries or the wording in report.json; `audit verify` does"


@dataclass(frozen=True)
class Narrator(Listener):
    tell: Tell
    policy: WaiverPolicy
    verbose: bool

    def case(self, case: ResolvedCase) -> None:
        for line in say_subject(case):
            self.tell(line)

    def certificate(self, name: str, found: Checked) -> None:
        if self.verbose:
            self.tell(f"  {say(name)}: {found.sentence}")

    def verdict(self, case: ResolvedCase, verdict: Verdict) -> None:
        for line in say_verdict(case, verdict, self.policy):
            self.tell(line)


def check_bundle(folder: Path, checker: Checker, policy: WaiverPolicy, tell: Tell, verbose: bool) -> VerifiedRun:
    """The one place that accepts a run. Anything unexpected on the way raises Invalid."""
    try:
        return verify_run(folder, checker, policy, Narrator(tell, policy, verbose))
    except FAULTS as fault:
        raise Invalid(say_fault(fault, "the bundle")) from None


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--verbose", action="store_true")
    parser.add_argument("--as-of", type=date.fromisoformat)
    parser.add_argument("--no-waivers", action="store_true")
    try:
        given, strays = parser.parse_known_args(arguments)
    except argparse.ArgumentError as error:
        print(error)
        return BAD_INPUT
    if strays or given.folder is None:
        print(__doc__)
        return BAD_INPUT

    policy = WaiverPolicy(given.as_of, honoured=not given.no_waivers)
    try:
        run = check_bundle(given.folder, Checker(), policy, print, given.verbose)
    except Invalid as fault:
        print(f"INVALID: {fault}")
        return INVALID
    print(UNREAD)
    print(say_conclusion(run, policy))
    return run.status
