"""Times the whole-model checks, beside HiGHS and Veritas: python benchmarks/whole_model.py [QUESTION ...] [options]

The models have 100 trees at their library's defaults, on the narrow tables and adult; those for an effect have 300.
Times are CPU seconds for the whole question: building the pair, compiling it and searching. The peers are given our
difference trees, and only their search is timed.
"""

import argparse
import math
import resource
import sys
import time
from statistics import median
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import peers
import protocol
from protocol import LIBRARIES, NARROW, NO_GROUP, timed

from auditor import Auditor
from auditor.algorithms.difference import rising_boxes
from auditor.model.pair import Pair
from auditor.model.space import Space
from auditor.solvers import budget

PEERS = {"HiGHS": peers.highs, "Veritas": peers.veritas}
AGREEMENT = 1e-4  # how far a peer's value may be from ours, as a share of ours
REAL_ROWS = 100_000


class Case(NamedTuple):
    label: str
    result: object  # ours
    seconds: float
    finished: bool
    peer_seconds: dict[str, float]  # infinite for a peer that ran out of time; absent for one that was not asked

    @property
    def looseness(self):
        """The proven bound over the largest change that was found."""
        if not self.result.lower:
            return 1
        return (self.result.upper or math.inf) / self.result.lower


def ask_peer(name, pair, parts, ours, limit):
    """The peer's seconds for the largest difference: infinite if it runs out, and None if it cannot state it.

    `parts` holds (difference, sign), the most promising first. One that cannot beat the best so far is skipped.
    """
    best = 0
    spent = 0.0
    for difference, sign in parts:
        if difference.ceiling(sign) <= best:
            continue
        score = difference.score if sign > 0 else -difference.score
        result = PEERS[name](score, difference.box, limit - spent)
        if result is None:
            return None
        spent += result.seconds
        if result.value is None or spent >= limit:
            return math.inf
        best = max(best, result.value)
    theirs = pair.space.grid.real(best)
    if ours.exact and abs(theirs - ours.upper) > AGREEMENT * ours.upper:
        sys.exit(f"{name} finds {theirs}, and the search {ours.upper}")
    return spent


def ask_peers(pair, boxes, signs, ours, limit):
    """The seconds of each peer that can state the question."""
    if not limit:
        return {}
    parts = [(difference, sign) for difference in pair.differences((0, 0), boxes).on for sign in signs]
    parts.sort(key=lambda part: -part[0].ceiling(part[1]))
    times = {name: ask_peer(name, pair, parts, ours, limit) for name in PEERS}
    return {name: seconds for name, seconds in times.items() if seconds is not None}


class Questions:
    """The questions about one model. Each method that QUESTIONS names yields its cases."""

    def __init__(self, table, library, options):
        self.table = table
        self.library = library
        self.options = options
        self.subject = protocol.subject(table, library)
        self.all_rows = protocol.dataset(table).X.astype(np.float64)
        self.auditor = Auditor(self.subject.model, self.subject.features, timeout=options.seconds)
        self.space = Space(self.subject.model, self.subject.features)
        self.numbers = [variable.name for variable in self.space.variables if variable.low]
        first_cells = tuple(1 for _ in self.space.names)
        self.auditor.evaluate(self.space.term(first_cells))  # load the kernels

    def variant(self, name, **training):
        """The same table and library, trained with other options."""
        file = f"whole-model/{self.table}.{name}.{LIBRARIES[self.library]}"
        return protocol.trained_subject(name, file, self.table, self.library, **training).model

    def monotone(self):
        """The verdict alone, for this model and for one that is trained to rise in every number."""
        rising = tuple(int(owner == NO_GROUP) for owner in self.subject.owner)
        constrained = Auditor(self.variant("constrained", monotone_constraints=rising), self.subject.features)
        for feature in self.numbers[:: self.options.every]:
            for label, auditor in (f"{feature} constrained", constrained), (feature, self.auditor):
                result, seconds = timed(auditor.monotone, feature, exact=False)
                yield Case(label, result, seconds, result.status != "undecided", {})

    def drop(self):
        return self.largest_changes(
            self.auditor.monotone, self.numbers, lambda pair: rising_boxes(pair, pair.layout.full, False)
        )

    def sensitivity(self):
        return self.largest_changes(self.auditor.sensitivity, self.space.names, lambda pair: [pair.layout.full])

    def largest_changes(self, ask, features, boxes_of):
        """The exact answer along each feature. The first also goes to the peers, on the boxes of its pair."""
        for position, feature in enumerate(features[:: self.options.every]):
            result, seconds = timed(ask, feature)
            theirs = {}
            if position == 0:
                pair = Pair(self.space, [self.space.index(feature)])
                theirs = ask_peers(pair, boxes_of(pair), [-1], result, self.options.peers)
            yield Case(feature, result, seconds, result.exact, theirs)

    def probability(self):
        """The same in probability, for a classifier."""
        for feature in self.space.names[:: self.options.every] if self.table == "adult" else ():
            result, seconds = timed(self.auditor.sensitivity, feature, probability=True)
            yield Case(feature, result, seconds, result.exact, {})

    def effect(self):
        yield self.effect_in(self.variant("300", n_estimators=300))

    def shallow_effect(self):
        yield self.effect_in(self.variant("300-shallow", n_estimators=300, max_depth=4, learning_rate=0.05))

    def effect_in(self, model):
        """Of the feature with most thresholds, from its median, in 20 bands, with the rows' own curve."""
        feature = max(Space(model, self.subject.features).variables, key=lambda variable: len(variable.low)).name
        auditor = Auditor(model, self.subject.features, timeout=self.options.seconds)
        auditor.effect(feature, steps=1, rows=self.all_rows[:9], near={})  # load the kernels
        result, seconds = timed(auditor.effect, feature, rows=self.all_rows)
        bands = result.steps.values()
        reached = sum(band.witnesses[1].change - band.witnesses[0].change for band in bands)
        widths = SimpleNamespace(
            status=result.status, lower=reached, upper=sum(each.upper - each.lower for each in bands)
        )
        return Case(feature, widths, seconds, result.status == "proven", {})

    def appended(self):
        """Drift after 10 more trees."""
        yield self.drift(self.variant("appended", n_estimators=110), rows=None)

    def retrained(self):
        """Drift of a regressor after training on another 80% of the rows."""
        if self.table != "adult":
            yield self.drift(self.variant("retrained", seed=1), self.all_rows)

    def drift(self, other, rows):
        result, seconds = timed(self.auditor.drift, other, rows=rows)
        pair = Pair(Space(self.subject.model, self.subject.features, other))
        theirs = ask_peers(pair, [pair.layout.full], [1, -1], result, self.options.peers)
        return Case("", result, seconds, result.exact, theirs)

    def rows(self):
        """Trying many real rows, along the feature with most thresholds."""
        rows = self.all_rows[np.random.default_rng(0).integers(len(self.all_rows), size=REAL_ROWS)]
        feature = max(self.space.variables, key=lambda variable: variable.size).name
        self.auditor.monotone(feature, rows=rows[:9], exact=False)  # load the kernels
        result, seconds = timed(self.auditor.monotone, feature, rows=rows, exact=False)
        yield Case(feature, result, seconds, result.status != "undecided", {})


QUESTIONS = {
    "monotone": Questions.monotone,
    "drop": Questions.drop,
    "sensitivity": Questions.sensitivity,
    "probability": Questions.probability,
    "effect": Questions.effect,
    "shallow-effect": Questions.shallow_effect,
    "appended": Questions.appended,
    "retrained": Questions.retrained,
    "rows": Questions.rows,
}


def print_case(title, case):
    theirs = "".join(f"  {peer} {seconds:.3g} s" for peer, seconds in case.peer_seconds.items())
    print(
        f"  {title} {case.label}: {case.result.status} {case.seconds:.3f} s {case.looseness:.2f}x{theirs}", flush=True
    )


def print_summary(question, cases):
    times = [case.seconds for case in cases]
    finished = sum(case.finished for case in cases)
    print(f"{question}: {finished} of {len(cases)} finished, median {median(times):.3f} s, worst {max(times):.3f} s")
    if question in ("retrained", "effect"):
        ratios = [case.looseness for case in cases]
        print(f"  proven bound over largest difference found: median {median(ratios):.2f}, worst {max(ratios):.2f}")
    for peer in PEERS:
        asked = [case for case in cases if peer in case.peer_seconds]
        if asked:
            theirs = [case.peer_seconds[peer] for case in asked]
            ours = median(case.seconds for case in asked)
            finished = sum(map(math.isfinite, theirs))
            print(f"  {peer}: {finished} of {len(asked)} finished, median {median(theirs):.3f} s to our {ours:.3f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", nargs="*", default=list(QUESTIONS), metavar="QUESTION", help=", ".join(QUESTIONS))
    parser.add_argument("--tables", nargs="+", default=[*NARROW, "adult"])
    parser.add_argument("--libraries", nargs="+", default=list(LIBRARIES))
    parser.add_argument("--seconds", type=float, default=30, help="our limit per question")
    parser.add_argument("--peers", type=float, default=30, help="their limit; they get each model's first feature")
    parser.add_argument("--every", type=int, default=1, help="take every n-th feature only")
    options = parser.parse_args()
    if not set(options.questions) <= set(QUESTIONS):
        parser.error(f"a QUESTION is one of {', '.join(QUESTIONS)}")
    protocol.require_shared()
    budget.time = SimpleNamespace(monotonic=time.process_time)  # so that limits do not depend on the machine's load
    for question in options.questions:
        cases = []
        for table in options.tables:
            for library in options.libraries:
                for case in QUESTIONS[question](Questions(table, library, options)):
                    print_case(f"{question} {table} {library}", case)
                    cases.append(case)
        if cases:
            print_summary(question, cases)
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
