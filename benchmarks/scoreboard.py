"""Times this checkout beside commit 5f42d2e, Veritas, HiGHS and CP-SAT, and prints the tables of docs/performance.md.

    python benchmarks/scoreboard.py --only sensitivity/range/cod-rna_unrobust     # a first look
    python benchmarks/scoreboard.py --sample 2 --cap 10 --lanes 2                 # a little of everything
    python benchmarks/scoreboard.py                                               # all of it; many hours

Each outcome goes to a journal, and is not asked for again unless its contender has changed, or it was left open under
a shorter cap. So a run resumes, and after a change to treeproof only `ours` is run again. The checker verifies each of
our answers. If it refuses one, or two contenders disagree, the run stops with status 1. Unix only.

A question's name begins with one of these. --only takes any beginning, with * for any part.

    xreason/minimal/MODEL/ROW             xreason/minimum/MODEL/ROW
    sensitivity/range/MODEL               sensitivity/effect/MODEL        sensitivity/cutoffs/MODEL/0.4-0.6/FEATURE
    protocol/explain/MODEL/RADIUS/ROW     protocol/range/MODEL/RADIUS/ROW
    large/decision/adult-1000/ROW         large/decision/deep/ROW
    command/cold/CASE                     command/cores/MODEL             command/verify/CASE
"""

import argparse
import hashlib
import importlib.metadata
import queue
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import cache
from pathlib import Path

from board import commands, suites, tables
from board.commands import BASELINE_COMMIT, ROOT
from board.records import BASELINE, CONTENDERS, OURS, PEERS, Failure, Journal, Outcome, matches, require_agreement
from board.worker import Worker

import auditor

PEER_CAP = 300  # seconds
PACKAGES = {"Veritas": "dtai-veritas", "HiGHS": "highspy", "CP-SAT": "ortools"}


def note(text):
    print(text, file=sys.stderr, flush=True)


@cache
def version_of(contender):
    """What tells whether an outcome is still the contender's. None for a peer that is not installed."""
    if contender == OURS:
        sources = sorted([*ROOT.glob("auditor/**/*.py"), *ROOT.glob("qdl/**/*.py")])
        return hashlib.sha256(b"".join(file.read_bytes() for file in sources)).hexdigest()[:12]
    if contender == BASELINE:
        return BASELINE_COMMIT
    try:
        return importlib.metadata.version(PACKAGES[contender])
    except importlib.metadata.PackageNotFoundError:
        return None


def install_baseline(site):
    """From this checkout's history, and without its dependencies, so that both run on the same libraries."""
    note(f"installing commit {BASELINE_COMMIT} in {site}")
    with tempfile.TemporaryDirectory(dir=site.parent) as scratch:
        target = Path(scratch, "site")
        source = f"git+{ROOT.as_uri()}@{BASELINE_COMMIT}"
        command = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", target, source]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise Failure(f"{done.stderr}pip cannot install {source}. It needs a clone with the whole history")
        target.rename(site)


def questions_of(selection):
    for suite in [*suites.SUITES, *commands.SUITES]:
        if not selection.wants(suite.prefix):
            continue
        if suite.needs and not suite.needs.exists():
            note(f"skipped {suite.prefix}: {suite.needs} is absent; see docs/performance.md")
        else:
            yield from suite.questions(selection)


class Contest:
    """Asks the contenders whatever the journal does not settle."""

    def __init__(self, journal, options):
        self._journal = journal
        self._options = options
        self._baseline_site = options.folder / BASELINE_COMMIT
        self._workers = []
        self._is_over = threading.Event()

    def run(self, questions):
        batches = defaultdict(list)  # each is about one model, which its worker then loads once
        whole_machine = []
        for contender, question in self._unsettled(questions):
            if contender == BASELINE and not self._baseline_site.exists():
                install_baseline(self._baseline_site)
            if question.kind in commands.MEASURE:
                whole_machine.append((contender, question))
            else:
                batches[contender, "/".join(question.name.split("/")[:3])].append(question)
        self._run_in_lanes(batches)
        for contender, question in whole_machine:
            started = time.monotonic()
            self._record(
                contender, question, commands.ask(question, self._site(contender), self._cap(contender, question))
            )
            note(f"{contender}, {question.name}: {time.monotonic() - started:.0f} s")

    def _unsettled(self, questions):
        for contender in self._options.contenders:
            version = version_of(contender)
            asked = [question for question in questions if contender in question.contenders]
            if asked and version is None:
                note(f"skipped {contender}: it needs `pip install {PACKAGES[contender]}`")
                continue
            for question in asked:
                cap = self._cap(contender, question)
                if self._options.again or not self._journal.settles(question, contender, version, cap):
                    yield contender, question

    def _site(self, contender):
        return self._baseline_site if contender == BASELINE else ROOT

    def _cap(self, contender, question):
        if contender in PEERS:
            return self._options.cap or PEER_CAP
        return min(question.timeout, self._options.cap or question.timeout)

    def _record(self, contender, question, answer):
        fields = vars(answer) | {"facts": question.notes | answer.facts}
        cap = self._cap(contender, question)
        version = version_of(contender)
        self._journal.add(Outcome(**fields, question=question.name, contender=contender, version=version, cap=cap))

    def _run_in_lanes(self, batches):
        waiting = queue.SimpleQueue()
        for batch in batches.items():
            waiting.put(batch)
        with ThreadPoolExecutor(self._options.lanes) as threads:
            try:
                for lane in as_completed([threads.submit(self._lane, waiting) for _ in range(self._options.lanes)]):
                    lane.result()
            finally:  # also after a failure in one lane, or Ctrl-C
                self._is_over.set()
                for worker in self._workers:
                    worker.close()

    def _lane(self, waiting):
        """Takes batches until none is left, with one worker at a time."""
        worker = None
        while True:
            try:
                (contender, title), questions = waiting.get_nowait()
            except queue.Empty:
                return
            started = time.monotonic()
            for question in questions:
                if self._is_over.is_set():
                    return
                worker = self._worker_for(contender, worker)
                answer = worker.ask(question, self._cap(contender, question))
                if answer is not None:
                    self._record(contender, question, answer)
            note(f"{contender}, {title}: {len(questions)} in {time.monotonic() - started:.0f} s")

    def _worker_for(self, contender, last):
        if last and last.contender == contender and last.is_alive:
            return last
        if last:
            last.close()
        worker = Worker(contender, self._site(contender))
        self._workers.append(worker)
        return worker


def report(journal, patterns):
    lines = [line for name, line in journal.outcomes.items() if matches(name, patterns)]
    for line in lines:
        require_agreement(line.values())
    tables.print_all(lines)
    stale = sum(outcome.version != version_of(OURS) for outcome in tables.of(OURS, lines))
    if stale:
        print(f"\n**{stale:,} of our outcomes are from other sources than this checkout's.**")


def positive(kind):
    def read(text):
        if not kind(text) > 0:
            raise ValueError
        return kind(text)

    read.__name__ = f"positive {kind.__name__}"  # which argparse shows
    return read


def parse_options(arguments):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--only", nargs="+", default=["*"], metavar="NAME", help="the questions whose names begin so")
    add("--sample", type=positive(int), metavar="N", help="at most so many rows, or features, of each model and radius")
    add("--contenders", nargs="*", choices=CONTENDERS, default=CONTENDERS, help="with none, only prepare the questions")
    add("--cap", type=positive(float), metavar="SECONDS", help=f"a peer's, in place of {PEER_CAP}; treeproof's at most")
    add("--lanes", type=positive(int), default=1, metavar="N", help="questions at once; each needs an idle core")
    add("--again", action="store_true", help="ask even what the journal has")
    add("--tables", action="store_true", help="ask nothing, and print what the journal has")
    add("--folder", type=Path, default=Path.home() / ".cache/treeproof-scoreboard", help="for the journal and baseline")
    return parser.parse_args(arguments)


def main(arguments=None):
    options = parse_options(arguments)
    if not Path(auditor.__file__).is_relative_to(ROOT):
        sys.exit(f"Python imports {auditor.__file__}, and not this checkout; run `pip install -e {ROOT}`")
    warnings.simplefilter("ignore")
    options.folder = options.folder.resolve()
    options.folder.mkdir(parents=True, exist_ok=True)
    journal = Journal(options.folder / "journal.jsonl")
    try:
        if not options.tables:
            questions = list(questions_of(suites.Selection(options.only, options.sample, options.folder)))
            for pattern in options.only:
                if not any(matches(question.name, [pattern]) for question in questions):
                    note(f"no question is under {pattern}; --help lists the names")
            Contest(journal, options).run(questions)
        report(journal, options.only)
    except Failure as failure:
        sys.exit(f"FAILED: {failure}")
    except KeyboardInterrupt:
        sys.exit("interrupted; the same command resumes")


if __name__ == "__main__":
    main()
