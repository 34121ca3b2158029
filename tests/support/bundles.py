"""The bundle checker in this process, quick enough to judge thousands of edits."""

import hashlib

from auditor.trusted.bundle.command import check_bundle
from auditor.trusted.bundle.verdicts import AS_THE_RUN
from auditor.trusted.bundle.words import say_conclusion
from auditor.trusted.certificates import Checker
from auditor.trusted.reading import INVALID, Invalid
from tests.support.paths import ROOT

SOURCES = ROOT / "conformance" / "sources"


class Remembering(Checker):
    """Replays each certificate once, however many bundles hold its bytes."""

    def __init__(self):
        super().__init__()
        self.accepted = {}

    def check(self, path):
        digest = hashlib.sha256(path.read_bytes()).digest()
        if digest not in self.accepted:
            self.accepted[digest] = super().check(path)
        return self.accepted[digest]


CHECKER = Remembering()


def judged(folder, policy=AS_THE_RUN):
    """The exit status, and all that is printed."""
    lines = []
    try:
        run = check_bundle(folder, CHECKER, policy, lines.append, verbose=False)
    except Invalid as fault:
        return INVALID, f"INVALID: {fault}"
    return run.status, "\n".join([*lines, say_conclusion(run, policy)])
