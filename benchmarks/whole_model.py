"""Times the whole-model checks, beside HiGHS and Veritas: python benchmarks/whole_model.py [QUESTION ...] [options]

Models are the paper's (100 trees, library defaults, one-hot) on the narrow tables and adult. Times are CPU seconds for
the whole question: building the pair, compiling it and searching. The peers are given our difference trees, and only
their search is timed.
"""

import argparse
import resource
import statistics
import time
from types import SimpleNamespace

import numpy as np
import peers
from protocol import LIBRARIES, MODELS, NARROW, require_shared, saved_subject, table_of

from auditor import Auditor
from auditor.algorithms.difference import rising_boxes
from auditor.model.pair import Pair
from auditor.model.space import Space
from auditor.solvers import budget

FOLDER = MODELS / "whole-model"
TARGETS = {
    "monotone": "0.25 s",
    "drop": "1 s",
    "sensitivity": "median 1 s, worst 20 s",
    "appended": "0.25 s",
    "retrained": "within 2x in 30 s",
    "rows": "",
}


def subject(name, library, variant="default"):
    """`constrained` rises in every number, `appended` has 10 more trees, and `retrained` another 80% of the rows."""
    path, arrays = FOLDER / f"{name}.{variant}.{LIBRARIES[library]}", FOLDER / f"{name}.npz"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        X, y, owner = table_of(name)
        train = np.random.default_rng(int(variant == "retrained")).permutation(len(X))[: int(0.8 * len(X))]
        np.savez(arrays, X=X, owner=owner)
        options = {"n_jobs": 1, "n_estimators": 110 if variant == "appended" else 100}
        if variant == "constrained":
            options["monotone_constraints"] = tuple((owner < 0).astype(int).tolist())
        kind = "Classifier" if name == "adult" else "Regressor"
        if library == "xgboost":
            import xgboost

            getattr(xgboost, f"XGB{kind}")(**options).fit(X[train], y[train]).save_model(path)
        else:
            import lightgbm

            getattr(lightgbm, f"LGBM{kind}")(verbose=-1, **options).fit(X[train], y[train]).booster_.save_model(path)
    return saved_subject(f"{name} {library}", path, arrays)


def timed(question, *arguments, **options):
    started = time.process_time()
    result = question(*arguments, **options)
    return result, time.process_time() - started


def against_peers(pair, boxes, signs, ours, seconds):
    """Each peer's seconds for the largest of the same differences: infinite if it ran out, absent if it cannot ask."""
    times, parts = {}, [(on, sign) for on in pair.differences((0, 0), boxes).on for sign in signs]
    for peer in (peers.highs, peers.veritas) if seconds else ():
        best, spent = 0, 0.0
        for on, sign in sorted(parts, key=lambda part: -part[0].ceiling(part[1])):
            if on.ceiling(sign) > best and spent < seconds:
                value, taken = peer(on.score if sign > 0 else -on.score, on.box, seconds - spent)
                if taken is None:
                    break
                best, spent = max(best, value or 0), np.inf if value is None else spent + taken
        else:
            times[peer.__name__] = spent if spent < seconds else np.inf
            if spent < seconds and ours.exact:
                assert abs(pair.space.grid.real(best) - ours.upper) <= 1e-4 * ours.upper, (peer.__name__, best, ours)
    return times


def measure(question, name, library, options):
    """Yields, for each case: its label, our result, our seconds, and the peers' seconds."""
    of = subject(name, library)
    auditor, space = Auditor(of.model, of.features, timeout=options.seconds), Space(of.model, of.features)
    auditor.evaluate(space.term(tuple(1 for _ in space.names)))  # load the kernels
    numbers = [v.name for v in space.variables if v.low]
    if question in ("monotone", "drop", "sensitivity"):
        names = (space.names if question == "sensitivity" else numbers)[:: options.every]
        held = Auditor(subject(name, library, "constrained").model, of.features) if question == "monotone" else None
        for position, feature in enumerate(names):
            pair, seconds = Pair(space, [space.index(feature)]), options.peers * (position == 0)
            if held:
                yield f"{feature} constrained", *timed(held.monotone, feature, exact=False), {}
                yield feature, *timed(auditor.monotone, feature, exact=False), {}
                continue
            result, spent = timed(auditor.monotone if question == "drop" else auditor.sensitivity, feature)
            boxes = rising_boxes(pair, pair.layout.full, False) if question == "drop" else [pair.layout.full]
            yield feature, result, spent, against_peers(pair, boxes, [-1], result, seconds) if seconds else {}
    elif question == "rows":
        rows = of.rows[np.random.default_rng(0).integers(len(of.rows), size=100_000)]
        feature = max(space.variables, key=lambda v: v.size).name
        auditor.monotone(feature, rows=rows[:9], exact=False)
        yield feature, *timed(auditor.monotone, feature, rows=rows, exact=False), {}
    elif question == "appended" or name != "adult":
        other = subject(name, library, question).model
        result, spent = timed(auditor.drift, other, rows=of.rows if question == "retrained" else None)
        pair = Pair(Space(of.model, of.features, other))
        yield "", result, spent, against_peers(pair, [pair.layout.full], [1, -1], result, options.peers)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", nargs="*", default=list(TARGETS), metavar="QUESTION", help=", ".join(TARGETS))
    parser.add_argument("--tables", nargs="+", default=[*NARROW, "adult"])
    parser.add_argument("--libraries", nargs="+", default=list(LIBRARIES))
    parser.add_argument("--seconds", type=float, default=30, help="our limit per question")
    parser.add_argument("--peers", type=float, default=30, help="their limit; they get each model's first feature")
    parser.add_argument("--every", type=int, default=1, help="take every n-th feature only")
    options = parser.parse_args()
    require_shared()
    budget.time = SimpleNamespace(monotonic=time.process_time)  # so that limits do not depend on the machine's load
    for question in options.questions:
        cases = []
        for name, library in ((name, library) for name in options.tables for library in options.libraries):
            for label, result, spent, theirs in measure(question, name, library, options):
                ratio = (result.upper or np.inf) / result.lower if result.lower else 1
                done = result.status != "undecided" if question in ("monotone", "rows") else result.exact
                cases.append((spent, done, ratio, theirs))
                others = "".join(f"  {peer} {seconds:.3g} s" for peer, seconds in theirs.items())
                print(
                    f"  {question} {name} {library} {label}: {result.status} {spent:.3f} s {ratio:.2f}x{others}",
                    flush=True,
                )
        times, ratios = [case[0] for case in cases], [case[2] for case in cases]
        print(
            f"{question} ({TARGETS[question]}): {sum(case[1] for case in cases)} of {len(cases)} finished, median "
            f"{statistics.median(times):.3f} s, worst {max(times):.3f} s"
            + f", bound over witness median {statistics.median(ratios):.2f}, worst {max(ratios):.2f}"
            * (question == "retrained")
        )
        for peer in ("highs", "veritas"):
            if both := [(case[3][peer], case[0]) for case in cases if peer in case[3]]:
                theirs, ours = map(statistics.median, zip(*both))
                finished = sum(np.isfinite(seconds) for seconds, _ in both)
                print(f"  {peer}: {finished} of {len(both)} finished, median {theirs:.3f} s beside our {ours:.3f} s")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
