"""Times explanations and their exact ranges, beside Veritas, HiGHS and Z3, in one run on one core.

    python benchmarks/explaining.py --quick                           # a few minutes
    python benchmarks/explaining.py --manual --plot docs/cactus.svg   # the figures of docs/performance.md
    python benchmarks/explaining.py                                   # 100 rows of everything; many hours

It stops if two solvers disagree on a value or a certificate does not verify. Times are CPU seconds.
"""

import argparse
import resource
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import baselines
import peers
import protocol
from explaining_records import Attempt, BaselineRun, Explained, MaximumRecord, RowRecord, to_line
from explaining_tables import report
from protocol import timed

from auditor import Auditor, checker
from auditor.algorithms.evaluate import Range
from auditor.model.score import box_of
from auditor.solvers import make_oracle
from auditor.solvers.budget import Budget

LOWEST, HIGHEST = 0, 1  # the two scores of `Context.both_ways`: the model's score negated, and as it is
TOLL_STEP = b"+"  # in the text of a proof
AGREEMENT = 1e-5  # how far a peer's value may be from ours, as a share of the leaf span


class Workload(NamedTuple):
    """What one model is asked at one radius."""

    rows: int
    peer_rows: int  # how many of those also go to the peers
    cap: float  # seconds for a peer on one end of a range


def is_hard(subject, radius):
    """Whether a row can take seconds: a large model, at a wide radius."""
    if subject.name.split()[0] in protocol.NARROW:
        return False
    return radius >= (2.5 if subject.name == "1000-trees" else 5)


def quick_workload(subject, radius):
    rows = 0 if is_hard(subject, radius) else 2
    return Workload(rows, peer_rows=1 if radius in (1, 5) else 0, cap=0.3)


def manual_workload(subject, radius):
    """The rows that the section "Explanations" of docs/performance.md lists."""
    table = subject.name.split()[0]
    if not is_hard(subject, radius):
        return Workload(rows=10, peer_rows=2 if table in protocol.NARROW else 1, cap=1)
    if table == "1000-trees":
        return Workload(rows=1 if radius < 10 else 0, peer_rows=0, cap=1)
    if table == "ames" and radius == 10:
        return Workload(rows=6, peer_rows=1, cap=1)
    return Workload(rows=3, peer_rows=1, cap=1)


def workload(subject, radius, options):
    if options.quick:
        return quick_workload(subject, radius)
    if options.manual:
        return manual_workload(subject, radius)
    rows = options.hard_rows if is_hard(subject, radius) else options.rows
    return Workload(rows, options.peer_rows, options.cap)


class Measurer:
    """Measures one model. Each solver does all its rows in one stretch, as it would on its own."""

    def __init__(self, subject, options, folder):
        self.subject = subject
        self.folder = folder
        self.auditor = Auditor(subject.model, subject.features, timeout=options.timeout)
        self.space = self.auditor._context.space
        self.search = self.auditor._context.both_ways(0)
        self.checker = checker.Checker()
        self.boosted = subject.name != "forest"  # the forest goes to neither the peers nor the baseline
        self.baseline = baselines.PlainSearch(subject) if options.baseline and self.boosted else None
        self.formula = None  # Z3's, built at first need
        warm = self.auditor.explain(subject.rows[-1], radius=0.5)  # compile, and let the checker read the model
        self.checker.check(warm.certificate.save(folder / "warm.json"))

    def records(self, radius, work):
        rows = self.subject.rows[: work.rows]
        answers = [timed(self.auditor.explain, row, radius=radius) for row in rows]
        explained = self.certify(rows, answers)
        baseline_runs = self.run_baseline(rows, radius)
        peer_rows = work.peer_rows if self.boosted else 0
        evaluations = self.ask_peers([answer.result.box for answer in answers[:peer_rows]], work.cap)
        for i in range(len(rows)):
            yield RowRecord(
                model=self.subject.name,
                conditions=sum(variable.present - 1 for variable in self.space.variables),
                radius=radius,
                row=i,
                search=explained[i],
                evaluations=evaluations[2 * i : 2 * i + 2],
                megabytes=resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
                baseline=baseline_runs[i],
            )

    def literal_count(self, box):
        return sum(len(variable.literals(cells)) for variable, cells in zip(self.space.variables, box))

    def certify(self, rows, answers):
        """An `Explained` for each row, after writing its certificate and checking it."""

        def save(why, path):  # `why.certificate` is built at first use, so reading it belongs to the time
            why.certificate.save(path)

        paths = [self.folder / f"{i}.json" for i in range(len(rows))]
        writings = [timed(save, answer.result, path) for answer, path in zip(answers, paths)]
        checks = [timed(self.checker.check, path) for path in paths]
        return [
            Explained(
                seconds=seconds,
                writing=writing.seconds,
                checking=check.seconds,
                steps=check.result.steps,
                tolled=TOLL_STEP in path.read_bytes().partition(b'"proofs"')[2],
                bytes=path.stat().st_size,
                size=self.literal_count(why.box),
                row_size=self.literal_count(box_of(self.space.point(self.space.row(row)))),
                direct_size=self.literal_count(self.space.box(self.auditor.direct_reason(row))),
                reduction=why.reduction,
                minimal=why.minimal,
                exact=why.exact,
            )
            for row, (why, seconds), path, writing, check in zip(rows, answers, paths, writings, checks)
        ]

    def run_baseline(self, rows, radius):
        """A `BaselineRun` for each row, or None where the baseline is not asked."""
        takes_hours = self.subject.name == "1000-trees" and is_hard(self.subject, radius)
        if self.baseline is None or takes_hours:
            return [None] * len(rows)
        answers = [timed(self.baseline.explain_and_evaluate, row, radius) for row in rows]
        runs = []
        for answer, seconds in answers:
            self.baseline.cross_check(self.auditor, answer)
            size = self.literal_count(self.baseline.box(self.space, answer))
            runs.append(BaselineRun(seconds, size, answer.extremes_exact and answer.minimal))
        return runs

    def ask_z3(self, end, box, cap):
        if self.formula is None:
            self.formula = make_oracle("z3", self.search.scores)
        peak, seconds = timed(self.formula.maximise, end, box, Budget(cap))
        return peers.Result(peak.value if peak.exact else None, seconds)

    def ask_peers(self, boxes, cap):
        """For each end of each box's range, every solver's `Attempt`. All start afresh, the search too."""
        questions = [(end, box) for box in boxes for end in (LOWEST, HIGHEST)]
        ours = [timed(self.search.maximise, end, box, Budget(60)) for end, box in questions]
        theirs = {
            "HiGHS": [peers.highs(self.search.scores[end], box, cap) for end, box in questions],
            "Veritas": [peers.veritas(self.search.scores[end], box, cap) for end, box in questions],
            "Z3": [self.ask_z3(end, box, cap) for end, box in questions],
        }
        evaluations = []
        for i, (peak, seconds) in enumerate(ours):
            attempts = {"search": Attempt(seconds, peak.exact)}
            for peer, results in theirs.items():
                if results[i] is not None:
                    attempts[peer] = self.judge(peer, results[i], peak, cap)
            evaluations.append(attempts)
        return evaluations

    def judge(self, peer, result, peak, cap):
        """The peer's `Attempt`, once its value is seen to agree with ours. Unfinished, it is charged only the cap."""
        if result.value is None:
            return Attempt(min(result.seconds, cap), finished=False)
        tolerance = AGREEMENT * self.auditor.model.span(0) / float(self.space.grid.unit)
        if not peak.value - tolerance <= result.value <= peak.ceiling + tolerance:
            sys.exit(f"{peer} finds {result.value}, and the search {peak.value} to {peak.ceiling}")
        return Attempt(result.seconds, finished=True)


def ames_maximum(folder):
    """The exact maximum over all inputs. The minimum is far harder, so the certificate only encloses it."""
    subject = protocol.subject("ames", "xgboost")
    auditor = Auditor(subject.model, subject.features)
    context = auditor._context
    search = context.both_ways(0)
    everything = context.space.layout.full
    top, seconds = timed(search.maximise, HIGHEST, everything, Budget(600))
    bottom = search.maximise(LOWEST, everything, Budget(nodes=1))
    found = Range(auditor.term(), "nodes", context, 0, (bottom, top))
    path = found.certificate.save(folder / "range.json")
    checking = timed(checker.Checker().check, path).seconds
    return MaximumRecord(found.upper, top.exact, path.stat().st_size, seconds, checking)


def measure(options, scratch):
    """Yields every record of the run."""
    for subject in protocol.subjects(options.tables):
        folder = scratch / subject.name
        folder.mkdir()
        measurer = Measurer(subject, options, folder)
        for radius in options.radii:
            yield from measurer.records(radius, workload(subject, radius, options))
        del measurer  # or its memory would count towards the next model's
        print(f"{subject.name}: done", file=sys.stderr)
    if "ames" in options.tables:
        yield ames_maximum(scratch)


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    preset = parser.add_mutually_exclusive_group()
    preset.add_argument("--quick", action="store_true", help="few rows, and the large models at small radii only")
    preset.add_argument("--manual", action="store_true", help="the rows and the cap of docs/performance.md")
    parser.add_argument("--tables", nargs="+", default=[*protocol.TABLES, *protocol.EXTRAS])
    parser.add_argument("--radii", nargs="+", type=float, default=protocol.RADII)
    parser.add_argument("--timeout", type=float, default=900, help="seconds for the search on one row")
    parser.add_argument("--baseline", action="store_true", help=f"{baselines.HELP}, and cross-check its values")
    parser.add_argument("--out", type=Path, default=protocol.MODELS / "results", help="the folder for the records")
    parser.add_argument("--plot", type=Path, help="the file for the plot; by default cactus.svg beside the records")
    sizes = parser.add_argument_group("without --quick or --manual")
    sizes.add_argument("--rows", type=int, default=100)
    sizes.add_argument("--hard-rows", type=int, default=100, help="on ames and the extra models at wide radii")
    sizes.add_argument("--peer-rows", type=int, default=10, help="for Veritas, HiGHS and Z3")
    sizes.add_argument("--cap", type=float, default=10, help="seconds for a peer on one end of a range")
    return parser.parse_args()


def main():
    options = parse_options()
    protocol.require_shared()
    options.out.mkdir(parents=True, exist_ok=True)
    records = []
    with tempfile.TemporaryDirectory() as scratch, (options.out / "records.jsonl").open("w") as log:
        for record in measure(options, Path(scratch)):
            records.append(record)
            print(to_line(record), file=log, flush=True)
    report(records, options.plot or options.out / "cactus.svg")


if __name__ == "__main__":
    main()
