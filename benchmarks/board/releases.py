"""Puts questions to the treeproof that this process imports, through the public interface of every release.

The time is that of the call, and of completing its certificates. Saving and checking them is not timed.
"""

import gc
import json
import math
import time
from pathlib import Path
from typing import NamedTuple

from numba.core import event
from protocol import timed

from auditor import Auditor, UndecidedError, load_model
from board.records import Answer, Failure

WARM_UP_TIMEOUT = 1  # seconds
QUICK = 0.02  # seconds; such a question is asked twice, since what ran before it weighs on the first time
SECONDS_PER_COLLECTION = 5
EXIT_STATUS = {"proven": 0, "refuted": 1}


class Reply(NamedTuple):
    finished: bool
    certificates: list
    values: list  # as in Answer
    facts: dict


def explain(auditor, **options):
    """Two explanations of a row may both be right, so there is no value to compare."""
    why = auditor.explain(**options)
    facts = {"minimal": why.minimal, "size": why.size, "reduction": why.reduction}
    return Reply(why.minimal and why.reason is None, [why.certificate], [], facts)


def minimum(auditor, **options):
    why = auditor.explain(minimum=True, **options)
    return Reply(why.minimum, [why.certificate, why.bound_certificate], [list(why.fewest)], {})


def whole_range(auditor, **options):
    """Its values are read from the certificate, in scores, since a sigmoid would round both ends to 0 and 1."""
    found = auditor.evaluate(**options)
    return Reply(found.exact, [found.certificate], [], {})


def effect(auditor, **options):
    found = auditor.sensitivity(raw=True, **options)
    upper = math.inf if found.upper is None else found.upper
    return Reply(found.exact, [found.certificate], [[found.lower, upper]], {})


def verdict(auditor, **options):
    found = auditor.sensitivity(decision=True, exact=False, **options)
    return Reply(found.status != "undecided", [found.certificate], [], {"status": found.status})


ASK = {"explain": explain, "minimum": minimum, "range": whole_range, "effect": effect, "verdict": verdict}


def ends_of_range(certificate_file):
    """What is known of the least score, and of the greatest."""
    document = json.loads(certificate_file.read_bytes())
    claim = document["claim"]
    reached, ceilings = (
        [math.ldexp(int(n), -document["grid"]) for n in claim[key]] for key in ("attained", "ceilings")
    )
    return [[-ceilings[0], -reached[0]], [reached[1], ceilings[1]]]


def is_established(kind, reply, checked):
    """Whether the certificates that the checker accepted say all that the reply does."""
    if len(checked) < len(reply.certificates) and reply.finished:
        return False
    if not checked:
        return True
    first = checked[0]
    if kind == "explain":
        return first.claim["minimal"] == reply.facts["minimal"]
    if kind == "minimum":
        ((least, most),) = reply.values
        return not reply.finished or float(checked[1].claim["least"]) == least == most == len(first.claim["term"])
    if kind == "range":
        return reply.finished == (first.claim["attained"] == first.claim["ceilings"])
    if kind == "effect":
        reached = max((change for change, _ in first.established.moves), default=0)
        proven = [first.space.in_score_units(steps) for steps in (reached, first.established.ceiling or 0)]
        return not reply.finished or (reply.values == [proven] and proven[0] == proven[1])
    return not reply.finished or first.status == EXIT_STATUS[reply.facts["status"]]


class Release:
    def __init__(self, scratch, verifies):
        self._scratch = scratch
        self._verifies = verifies
        self._warm_kinds = set()
        self._collected_at = time.monotonic()
        self._ready_for = None  # the path of a model, and a timeout

    def _get_ready(self, question, cap):
        """Import the model and index its leaves, which a range with only one value does. Load the kernels."""
        model = question.model
        if self._ready_for != (model.path, cap):
            self._model = load_model(model.path)
            self._auditor = Auditor(self._model, model.features, timeout=cap)
            self._auditor.evaluate(self._auditor.direct_reason(model.row, output=0), output=0)
            self._checker = None
            self._ready_for = (model.path, cap)
        if question.kind not in self._warm_kinds:
            self._warm_kinds.add(question.kind)
            self._reply(Auditor(self._model, model.features, timeout=WARM_UP_TIMEOUT), question)

    def _reply(self, auditor, question):
        try:
            return ASK[question.kind](auditor, **question.options)
        except UndecidedError:
            return Reply(False, [], [], {})

    def _timed_reply(self, question):
        if time.monotonic() > self._collected_at + SECONDS_PER_COLLECTION:  # freezing puts off the usual collections
            gc.collect()
            self._collected_at = time.monotonic()
        gc.freeze()  # or the collector's walks through the checker's tables would be charged to the question
        try:
            return timed(self._reply, self._auditor, question)
        finally:
            gc.unfreeze()

    def ask(self, question, cap):
        self._get_ready(question, cap)
        with event.install_recorder("numba:compiler_lock") as compiling:  # which loading from the cache takes too
            reply, seconds = self._timed_reply(question)
        if compiling.buffer:  # a kernel that only hard questions need; a fresh auditor remembers nothing of this try
            self._ready_for = None
            return self.ask(question, cap)
        if seconds < QUICK:
            seconds = min(seconds, self._timed_reply(question).seconds)

        files = []
        if self._verifies or question.kind == "range":
            made = filter(None, reply.certificates)
            files = [each.save(self._folder(question) / f"{number}.json") for number, each in enumerate(made)]
        values = ends_of_range(files[0]) if question.kind == "range" else reply.values
        facts = reply.facts | (self._verify(question, reply, files) if self._verifies else {})
        return Answer(seconds, reply.finished, values, facts)

    def _folder(self, question):
        folder = Path(self._scratch, question.model.path.stem)
        folder.mkdir(exist_ok=True)
        return folder

    def _verify(self, question, reply, files):
        """The facts about checking. The checker reads each model once, which is not timed."""
        from auditor import checker

        try:
            if files and self._checker is None:
                self._checker = checker.Checker()
                head = json.loads(files[0].read_bytes())
                self._checker.space(head["models"], head["domain"], files[0])
            started = time.process_time()
            checked = [self._checker.check(file) for file in files]
        except checker.Invalid as fault:
            raise Failure(f"{question.name}: the checker refuses our certificate: {fault}") from None
        if not is_established(question.kind, reply, checked):
            raise Failure(f"{question.name}: our certificates do not establish our answer")
        return {"checking": time.process_time() - started, "bytes": sum(file.stat().st_size for file in files)}
