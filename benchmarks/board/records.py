"""Questions, outcomes and the journal. Every contender's process imports this, so it needs no treeproof."""

import json
import threading
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from fnmatch import fnmatchcase
from itertools import combinations
from pathlib import Path

OURS = "ours"
BASELINE = "baseline"
PEERS = ("Veritas", "HiGHS", "CP-SAT")
CONTENDERS = (OURS, BASELINE, *PEERS)


class Failure(Exception):
    """Something that no figure may outlive: a disagreement, a certificate that is refused, or a crash."""


@dataclass(frozen=True)
class Model:
    path: Path
    features: dict  # the domain
    row: object  # any input of it, with which to warm up


@dataclass(frozen=True)
class Question:
    name: str  # suite/group/model/..., such as xreason/minimum/sonar/17
    kind: str  # a key of ASK in releases.py, or of MEASURE in commands.py
    model: Model | None
    options: dict  # for the method of `Auditor`
    timeout: float  # seconds, for treeproof
    contenders: tuple[str, ...] = (OURS, BASELINE)  # those that can be asked it
    notes: dict = field(default_factory=dict)  # for the tables, such as a published time


@dataclass(frozen=True)
class Answer:
    seconds: float
    finished: bool
    values: list = field(default_factory=list)  # for each figure that is asked: [at least, at most], or None
    facts: dict = field(default_factory=dict)  # whatever else the tables show


@dataclass(frozen=True, kw_only=True)
class Outcome(Answer):
    question: str
    contender: str
    version: str
    cap: float  # the seconds that it was given

    @property
    def charged(self):
        """Its time or, if it did not finish, a lower bound on that. Running past the cap counts for nothing."""
        return self.seconds if self.finished else min(self.seconds, self.cap)

    def settles(self, version, cap):
        """Whether asking again, of this version and with this cap, would show nothing new."""
        return self.version == version and (self.finished or self.cap >= cap)


def matches(name, patterns):
    """Whether a name, or some name that begins with it, falls under a pattern such as `xreason/*/sonar`."""
    parts = name.split("/")
    return any(all(map(fnmatchcase, parts, pattern.split("/"))) for pattern in patterns)


def require_agreement(outcomes):
    """Each outcome of one question encloses the true figures, so no two may exclude each other."""
    for one, other in combinations(outcomes, 2):
        for first, second in zip(one.values, other.values):
            if first and second and (first[1] < second[0] or second[1] < first[0]):
                raise Failure(f"{one.question}: {one.contender} finds {first}, and {other.contender} finds {second}")


class Journal:
    """A file with a line of JSON for each outcome. The last one for a question and a contender counts."""

    def __init__(self, path):
        self._path = path
        self._lock = threading.Lock()
        self.outcomes = defaultdict(dict)  # by question, and then by contender
        text = path.read_text() if path.exists() else ""
        whole_lines = text[: text.rfind("\n") + 1]
        if whole_lines != text:  # a run was killed as it wrote
            path.write_text(whole_lines)
        for line in whole_lines.splitlines():
            self._note(Outcome(**json.loads(line)))

    def _note(self, outcome):
        self.outcomes[outcome.question][outcome.contender] = outcome

    def settles(self, question, contender, version, cap):
        known = self.outcomes.get(question.name, {}).get(contender)
        return known is not None and known.settles(version, cap)

    def add(self, outcome):
        """Keep it even if it disagrees with another, so that a later run fails too."""
        with self._lock, self._path.open("a") as file:
            file.write(json.dumps(asdict(outcome)) + "\n")
            self._note(outcome)
            require_agreement(self.outcomes[outcome.question].values())
