"""The yardstick: G + E on the paper's protocol, beside the prototype, Z3, HiGHS and Veritas, in one run on one core.

    python benchmarks/explaining.py --quick           # five minutes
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
from auditor.solvers import make_oracle
from auditor.solvers.budget import Budget


def timed(function, *arguments, **options):
    started = time.process_time()
    return function(*arguments, **options), time.process_time() - started


def product(auditor, row, radius, judge, folder):
    why, seconds = timed(auditor.explain, row, radius=radius)
    path = folder / "row.json"
    _, writing = timed(lambda: why.certificate.save(path))
    claim, checking = timed(judge.check, path)
    facts = {"seconds": seconds, "writing": writing, "checking": checking, "steps": claim.steps}
    facts |= {"tolled": b"+" in path.read_bytes().partition(b'"proofs"')[2], "bytes": path.stat().st_size}
    facts |= {"size": why.size, "reduction": why.reduction, "minimal": why.minimal, "exact": why.exact}
    space = auditor._context.space
    row_size = sum(len(v.literals(1 << c)) for v, c in zip(space.variables, space.point(space.row(row))))
    direct = space.box(auditor.direct_reason(row))
    direct_size = sum(len(v.literals(cells)) for v, cells in zip(space.variables, direct))
    return why, facts | {"row_size": row_size, "direct_size": direct_size}


def prototype(baseline, auditor, row, radius):
    """Its G and E. Our E on its box must give its values, and its size is counted in our literals."""
    x = row.astype(np.float32)
    centre, width = baseline.value(baseline.cells(x)), radius / 100 * baseline.span
    started = time.process_time()
    low, high = baseline.explain(x, centre - width, centre + width)
    ends = [baseline.extreme(low, high, sign) for sign in (-1, 1)]
    seconds, space, box = time.process_time() - started, auditor._context.space, []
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
    return {"seconds": seconds, "size": size, "finished": finished and not baseline.undecided}


def evaluations(auditor, why, formula, cap):
    """E on G's box from nothing, one side at a time. A peer that does not finish is charged only the cap."""
    search = auditor._context.directions(why._goal)
    tolerance = 1e-5 * auditor.model.span(0) / float(auditor._context.space.grid.unit)
    for which, score in enumerate(search.scores):
        peak, seconds = timed(search.maximise, which, why.box, Budget(60))
        found = {"search": (peak.value if peak.exact else None, seconds)}
        found |= {"HiGHS": peers.highs(score, why.box, cap), "Veritas": peers.veritas(score, why.box, cap)}
        second, seconds = timed(formula.maximise, which, why.box, Budget(cap))
        found["Z3"] = second.value if second.exact else None, seconds
        for name, (value, _) in found.items():
            if value is not None and not peak.value - tolerance <= value <= peak.ceiling + tolerance:
                raise SystemExit(f"{name} finds {value}, and the search {peak.value} to {peak.ceiling}")
        stated = {name: result for name, result in found.items() if result[1] is not None}
        yield {
            n: {"seconds": s if v is not None else min(s, cap), "finished": v is not None}
            for n, (v, s) in stated.items()
        }


def measure(subject, options, folder):
    auditor, judge = Auditor(subject.model, subject.features, timeout=options.timeout), checker.Checker()
    product(auditor, subject.rows[-1], 0.5, judge, folder)  # compile, and let the checker read the model
    baseline = protocol.prototype(subject) if subject.path.suffix in (".json", ".txt") else None
    formula, hard = None, subject.name.split()[0] not in protocol.NARROW
    conditions = sum(v.present - 1 for v in auditor._context.space.variables)
    for radius in options.radii if not (hard and options.quick) else options.radii[:3]:
        dear = hard and radius >= 5
        for index, row in enumerate(subject.rows[: options.hard_rows if dear else options.rows]):
            why, facts = product(auditor, row, radius, judge, folder)
            record = {"model": subject.name, "conditions": conditions, "radius": radius, "row": index, "search": facts}
            if baseline and (not dear or "ames" in subject.name or index == 0):
                record["prototype"] = prototype(baseline, auditor, row, radius)
            if index < options.peer_rows and baseline and not (options.quick and radius not in (1, 5)):
                formula = formula or make_oracle("z3", auditor._context.both_ways(0).scores)
                record["evaluations"] = list(evaluations(auditor, why, formula, options.cap))
            yield record | {"megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}


def global_maximum(folder):
    subject = protocol.subject("ames", "xgboost")
    found, seconds = timed(Auditor(subject.model, subject.features, timeout=1200).evaluate)
    path = found.certificate.save(folder / "range.json")
    _, checking = timed(checker.Checker().check, path)
    facts = {"lower": found.lower, "upper": found.upper, "exact": found.exact, "bytes": path.stat().st_size}
    return {"global": facts | {"seconds": seconds, "checking": checking}}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--quick", action="store_true", help="few rows, and the large models at small radii only")
    parser.add_argument("--tables", nargs="+", default=[*protocol.TABLES, *protocol.EXTRAS])
    parser.add_argument("--radii", nargs="+", type=float, default=protocol.RADII)
    parser.add_argument("--rows", type=int, default=100)
    parser.add_argument("--hard-rows", type=int, default=100, help="on ames and the extra models at r ≥ 5")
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
