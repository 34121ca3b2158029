"""Times minimum explanations and gates: python benchmarks/shortest.py [--rows N] [--timeout S] [TABLE...]

Times are CPU time per row, without writing certificates. The gate allows 10 features, and judges one row.
"""

import argparse
from collections import Counter
from statistics import median
from typing import NamedTuple

import baselines
import protocol
from protocol import print_header, print_line, timed

from auditor.algorithms.context import Context
from auditor.algorithms.gated_row import GatedRow
from auditor.algorithms.minimum import minimum
from auditor.algorithms.outcome import Posed
from auditor.model.space import Space
from auditor.questions.gate import Gate, Sizes
from auditor.questions.guarantee import Guarantee
from auditor.solvers.budget import Budget

GATE = Gate(max_features=10)
TITLES = ["model", "r", "minimum, ms", "median range", "left open", "gate, ms", "worst gate, ms", "gates undecided"]
BASELINE_TITLES = ["the baseline's one minimal explanation, ms", "our minimum over it"]


class Measured(NamedTuple):
    """One row at one radius."""

    seconds: float  # for the minimum
    fewest: tuple[int, int]  # the certified range of the fewest features
    left_open: str | None  # why that range is not closed
    gate_seconds: float
    gate_status: str
    baseline_seconds: float | None


def judge(posed, budget):
    """The gate's verdict on one row."""
    row = GatedRow(posed, never_needs=(), previous=None, widen=True)
    row.settle(GATE.thresholds, max_growth=None, budget=budget)
    (finding,) = GATE.findings([Sizes(row.fewest.range)])
    return finding.status


def measure(context, baseline, values, radius, timeout):
    row = context.space.row(values)
    goal = Guarantee(radius=radius).goal(context, context.space.point(row))
    baseline_seconds = None
    if baseline:
        baseline_seconds = timed(baseline.explain, values, baseline.interval(values, radius)).seconds
    why, seconds = timed(minimum, context, row, goal, Budget(timeout))
    gate = timed(judge, Posed(context, row, goal), Budget(timeout))
    left_open = None if why.minimum else why.reason
    return Measured(seconds, why.fewest, left_open, gate.seconds, gate.result, baseline_seconds)


def milliseconds(seconds):
    return f"{1e3 * seconds:.1f}"


def summary(rows):
    """The table's cells for the rows of one model at one radius. Times and ratios are medians."""
    bottoms, tops = zip(*(row.fewest for row in rows))
    left_open = Counter(row.left_open for row in rows if row.left_open)
    cells = [
        milliseconds(median(row.seconds for row in rows)),
        f"{median(bottoms):g} to {median(tops):g}",
        ", ".join(f"{count} {cause}" for cause, count in sorted(left_open.items())) or "0",
        milliseconds(median(row.gate_seconds for row in rows)),
        milliseconds(max(row.gate_seconds for row in rows)),
        sum(row.gate_status == "undecided" for row in rows),
    ]
    if rows[0].baseline_seconds is not None:
        cells.append(milliseconds(median(row.baseline_seconds for row in rows)))
        cells.append(f"{median(row.seconds / row.baseline_seconds for row in rows):.2f}×")
    return cells


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=protocol.TABLES)
    parser.add_argument("--rows", type=int, default=20)
    parser.add_argument("--timeout", type=float, default=5)
    parser.add_argument("--radii", type=float, nargs="+", default=[0.5, 1, 2.5])
    parser.add_argument("--baseline", action="store_true", help=baselines.HELP)
    options = parser.parse_args()
    protocol.require_shared()
    titles = TITLES + BASELINE_TITLES if options.baseline else TITLES
    print_header(*titles)
    for table in options.tables:
        for library in protocol.LIBRARIES:
            subject = protocol.subject(table, library)
            context = Context(Space(subject.model, subject.features))
            baseline = baselines.PlainSearch(subject) if options.baseline else None
            measure(context, baseline, subject.rows[0], radius=0.1, timeout=1)  # compile
            for radius in options.radii:
                asked = subject.rows[: options.rows]
                rows = [measure(context, baseline, values, radius, options.timeout) for values in asked]
                print_line(subject.name, f"{radius:g}", *summary(rows))


if __name__ == "__main__":
    main()
