"""Minimum explanations and gates beside the prototype's G: shortest.py [--rows N] [--timeout S] [TABLE...]

CPU time per row, without writing certificates. The ratio is the median over rows of our time over the prototype's.
"""

import argparse
import time
from statistics import median

import protocol

from auditor.algorithms.context import Context
from auditor.algorithms.gate import Gate, GatedRow, decide
from auditor.algorithms.guarantee import Guarantee
from auditor.algorithms.minimum import minimum
from auditor.model.space import Space
from auditor.solvers.budget import Budget

GATE = Gate(max_features=10)


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def measure(context, baseline, x, radius, timeout):
    row = context.space.row(x)
    goal = Guarantee(radius=radius).goal(context, context.space.point(row))
    y, width = baseline.value(baseline.cells(x)), radius / 100 * baseline.span
    _, theirs = timed(baseline.explain, x, y - width, y + width)
    why, ours = timed(minimum, context, row, goal, Budget(timeout))
    status, gate = timed(lambda: decide(GATE, [GatedRow(GATE, (context, row, goal))], lambda: Budget(timeout)))
    return theirs, ours, ours / theirs, *why.fewest, why.reason if not why.minimum else None, gate, status


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=protocol.TABLES)
    parser.add_argument("--rows", type=int, default=20)
    parser.add_argument("--timeout", type=float, default=5)
    parser.add_argument("--radii", type=float, nargs="+", default=[0.5, 1, 2.5])
    options = parser.parse_args()
    print(
        "| model | r | prototype's G, ms | minimum, ms | ratio | median range | open | gate of 10, ms | worst | open |"
    )
    print("| --- " * 10 + "|")
    for table in options.tables:
        for library in protocol.LIBRARIES:
            subject = protocol.subject(table, library)
            context, baseline = Context(Space(subject.model, subject.features)), protocol.prototype(subject)
            measure(context, baseline, subject.rows[0], 0.1, timeout=1)  # compile
            for radius in options.radii:
                rows = [measure(context, baseline, x, radius, options.timeout) for x in subject.rows[: options.rows]]
                theirs, ours, ratio, bottom, top, reasons, gate, status = zip(*rows)
                unfinished = ", ".join(f"{reasons.count(r)} {r}" for r in sorted(set(reasons) - {None})) or 0
                print(
                    f"| {subject.name} | {radius:g} | {1e3 * median(theirs):.1f} | {1e3 * median(ours):.1f} "
                    f"| {median(ratio):.2f} | {median(bottom):g} to {median(top):g} | {unfinished} "
                    f"| {1e3 * median(gate):.1f} | {1e3 * max(gate):.1f} | {status.count('undecided')} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
