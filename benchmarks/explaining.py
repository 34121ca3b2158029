"""The yardstick: G + E on the paper's protocol, beside the prototype, Z3, HiGHS and Veritas, in one run on one core.

    python benchmarks/explaining.py --quick           # under five minutes
    python benchmarks/explaining.py --out DIR         # the paper's 100 rows; hours, nearly all of them the peers'

It stops if two solvers disagree on a value or a certificate does not verify. Times are CPU seconds.
"""

import argparse
import json
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import peers
import protocol
from explaining_tables import report

from auditor import Auditor, checker
from auditor.algorithms.evaluate import Range
from auditor.model.score import box_of
from auditor.solvers import make_oracle
from auditor.solvers.budget import Budget


def timed(function, *arguments, **options):
    started = time.process_time()
    return function(*arguments, **options), time.process_time() - started


def describe(auditor, why, row, path):
    space = auditor._context.space
    boxes = {"size": why.box, "row_size": box_of(space.point(space.row(row)))}
    boxes["direct_size"] = space.box(auditor.direct_reason(row))
    facts = {key: sum(len(v.literals(cells)) for v, cells in zip(space.variables, box)) for key, box in boxes.items()}
    facts |= {"tolled": b"+" in path.read_bytes().partition(b'"proofs"')[2], "bytes": path.stat().st_size}
    return facts | {"reduction": why.reduction, "minimal": why.minimal, "exact": why.exact}


def prototype(baseline, row, radius):
    x = row.astype(np.float32)
    centre, width = baseline.value(baseline.cells(x)), radius / 100 * baseline.span
    low, high = baseline.explain(x, centre - width, centre + width)
    return low, high, [baseline.extreme(low, high, sign) for sign in (-1, 1)], baseline.undecided


def compare(baseline, auditor, low, high, ends, undecided):
    """Our E on the prototype's box must give its values. Its size is counted in our literals."""
    space, box = auditor._context.space, []
    column = {f.name: i for i, f in enumerate(space.features)}
    for v in space.variables:
        if v.one_hot:  # the prototype holds each column on its own
            held = [(column[name], label) for name, label in v.one_hot.items() if baseline.top[column[name]]]
            fits = [all(low[i] <= (label == own) <= high[i] for i, own in held) for label in v.labels]
            box.append(sum(int(fit) << cell for cell, fit in enumerate(fits)))
        else:
            box.append((2 << int(high[column[v.name]])) - (1 << int(low[column[v.name]])))
    finished = all(nodes > 0 for _, nodes in ends)
    if finished:
        found = auditor.evaluate(space.term(tuple(box)))
        ours = [space.grid.real(sign * peak.value) for sign, peak in zip((-1, 1), found._peaks)]
        theirs = [auditor.model.base[0] + value for value, _ in ends]
        if found.exact and not np.allclose(ours, theirs, rtol=0, atol=1e-5 * baseline.span):
            raise SystemExit(f"the prototype finds {theirs}, and the search {ours}")
    size = sum(len(v.literals(cells)) for v, cells in zip(space.variables, box))
    return {"size": size, "finished": finished and not undecided}


def evaluations(auditor, boxes, formula, cap):
    """E on G's boxes from nothing, one side at a time. A peer that does not finish is charged only the cap."""
    search = auditor._context.both_ways(0)
    tolerance = 1e-5 * auditor.model.span(0) / float(auditor._context.space.grid.unit)
    questions = [(which, box) for box in boxes for which in (0, 1)]
    peaks = [timed(search.maximise, which, box, Budget(60)) for which, box in questions]

    def z3(which, box):
        peak, seconds = timed(formula.maximise, which, box, Budget(cap))
        return peak.value if peak.exact else None, seconds

    found = {
        "HiGHS": [peers.highs(search.scores[which], box, cap) for which, box in questions],
        "Veritas": [peers.veritas(search.scores[which], box, cap) for which, box in questions],
        "Z3": [z3(which, box) for which, box in questions],
    }
    results = [{"search": {"seconds": seconds, "finished": peak.exact}} for peak, seconds in peaks]
    for name, answers in found.items():
        for (value, seconds), (peak, _), result in zip(answers, peaks, results):
            if value is not None and not peak.value - tolerance <= value <= peak.ceiling + tolerance:
                raise SystemExit(f"{name} finds {value}, and the search {peak.value} to {peak.ceiling}")
            if seconds is not None:
                finished = value is not None
                result[name] = {"seconds": seconds if finished else min(seconds, cap), "finished": finished}
    return results


def measure(subject, options, folder):
    auditor, judge = Auditor(subject.model, subject.features, timeout=options.timeout), checker.Checker()
    warm = auditor.explain(subject.rows[-1], radius=0.5)  # compile, and let the checker read the model
    judge.check(warm.certificate.save(folder / "warm.json"))
    baseline = protocol.prototype(subject) if subject.path.suffix in (".json", ".txt") else None
    formula, hard = None, subject.name.split()[0] not in protocol.NARROW
    conditions = sum(v.present - 1 for v in auditor._context.space.variables)
    for radius in options.radii:
        dear = hard and radius >= (2.5 if subject.name == "1000-trees" else 5)
        if dear and options.quick:
            continue
        rows = subject.rows[: options.hard_rows if dear else options.rows]
        # Each solver does its rows in one stretch, as it would on its own.
        answers = [timed(auditor.explain, row, radius=radius) for row in rows]
        writing = [
            timed(lambda why, i: why.certificate.save(folder / f"{i}.json"), why, i)[1]
            for i, (why, _) in enumerate(answers)
        ]
        checking = [timed(judge.check, folder / f"{i}.json") for i in range(len(rows))]
        compared = rows if baseline and not (dear and subject.name == "1000-trees") else []  # it would take hours
        theirs = [timed(prototype, baseline, row, radius) for row in compared]
        peer_rows = options.peer_rows if baseline and not (options.quick and radius not in (1, 5)) else 0
        formula = formula or (peer_rows and make_oracle("z3", auditor._context.both_ways(0).scores))
        sides = evaluations(auditor, [why.box for why, _ in answers[:peer_rows]], formula, options.cap)
        for i, (why, seconds) in enumerate(answers):
            facts = {
                "seconds": seconds,
                "writing": writing[i],
                "checking": checking[i][1],
                "steps": checking[i][0].steps,
            }
            record = {"model": subject.name, "conditions": conditions, "radius": radius, "row": i}
            record["search"] = facts | describe(auditor, why, rows[i], folder / f"{i}.json")
            if i < len(theirs):
                record["prototype"] = {"seconds": theirs[i][1]} | compare(baseline, auditor, *theirs[i][0])
            record["evaluations"] = sides[2 * i : 2 * i + 2]
            yield record | {"megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}


def global_maximum(folder):
    """The minimum is far harder, so the certificate only encloses it."""
    subject = protocol.subject("ames", "xgboost")
    auditor = Auditor(subject.model, subject.features)
    context = auditor._context
    search, everything = context.both_ways(0), context.space.layout.full
    top, seconds = timed(search.maximise, 1, everything, Budget(600))
    found = Range(auditor.term(), "nodes", context, 0, (search.maximise(0, everything, Budget(nodes=1)), top))
    path = found.certificate.save(folder / "range.json")
    _, checking = timed(checker.Checker().check, path)
    facts = {"maximum": found.upper, "exact": top.exact, "bytes": path.stat().st_size}
    return {"global": facts | {"seconds": seconds, "checking": checking}}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--quick", action="store_true", help="few rows, and the large models at small radii only")
    parser.add_argument("--tables", nargs="+", default=[*protocol.TABLES, *protocol.EXTRAS])
    parser.add_argument("--radii", nargs="+", type=float, default=protocol.RADII)
    parser.add_argument("--rows", type=int, default=100)
    parser.add_argument("--hard-rows", type=int, default=100, help="on ames and the extra models at wide radii")
    parser.add_argument("--peer-rows", type=int, default=10, help="for Z3, HiGHS and Veritas")
    parser.add_argument("--cap", type=float, default=10, help="seconds for a peer on one side of E")
    parser.add_argument("--timeout", type=float, default=900, help="seconds for the search on one row")
    parser.add_argument("--out", type=Path, default=protocol.MODELS / "results", help="for the records and the plot")
    options = parser.parse_args()
    if options.quick:
        options.rows, options.peer_rows, options.cap = 2, 1, 0.3
    protocol.require_shared()
    options.out.mkdir(parents=True, exist_ok=True)
    records = []
    with tempfile.TemporaryDirectory() as scratch, (options.out / "records.jsonl").open("w") as log:
        for subject in protocol.subjects(options.tables):
            (folder := Path(scratch, subject.name)).mkdir()
            for record in measure(subject, options, folder):
                records.append(record)
                print(json.dumps(record), file=log, flush=True)
            print(f"{subject.name}: done", flush=True)
        if "ames" in options.tables:
            records.append(global_maximum(Path(scratch)))
            print(json.dumps(records[-1]), file=log)
    report(records, options.out / "cactus.svg")


if __name__ == "__main__":
    main()
