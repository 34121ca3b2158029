"""Measures how budgets hold: python benchmarks/budgets.py [MODEL ...] [options]

Every kind of check is put to 2,000 boosted trees, to a default random forest on 20,000 rows, and to the models of
../shared/public/sensitivity.zip. A question may take its timeout, plus 20%, plus a second. That covers all that follows
the import: the space, the pairs, the search and the writing of its certificates. The kernels are compiled beforehand.

Each question has a forked process to itself, so this runs on Linux. Its budget runs on the process's CPU time, so the
figures hardly depend on the machine's load. Memory is the most that the process gained during the question.
"""

import argparse
import contextlib
import io
import multiprocessing
import re
import tempfile
import time
import warnings
import zipfile
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple
from unittest import mock

import numpy as np
import pandas as pd
import protocol

from auditor import Auditor, load_model
from auditor.cli import asking, main
from auditor.errors import UndecidedError
from auditor.model.predict import predict
from auditor.solvers import budget

PUBLIC = protocol.SHARED / "public" / "sensitivity.zip"
FOREST_ROWS = 20_000
REAL_ROWS = 5_000


class Subject(NamedTuple):
    name: str
    model: object
    previous: object  # for drift
    rows: pd.DataFrame
    feature: str  # the one with the most splits
    prediction: float  # of row 1
    within: float  # a tenth of the range of the rows' predictions
    largest: float  # the largest size of those


class Question(NamedTuple):
    in_python: object  # from an Auditor to its answer
    flags: str  # after `audit`, in which MODEL, PREVIOUS and ROWS stand for files


def questions_about_classes(s):
    row = s.rows.iloc[1]
    explain = "explain MODEL ROWS --row 1 --decision"
    return {
        "range": Question(lambda a: a.evaluate(output=0, probability=True), "bounds MODEL --output 0 --probability"),
        "sensitivity, decision": Question(
            lambda a: a.sensitivity(s.feature, decision=True), f"sensitivity MODEL {s.feature} --decision"
        ),
        "explain": Question(lambda a: a.explain(row, decision=True), explain),
        "minimum": Question(lambda a: a.explain(row, decision=True, minimum=True), f"{explain} --minimum"),
    }


def questions(s):
    if len(s.model.outputs) > 1:
        return questions_about_classes(s)
    row, feature, near = s.rows.iloc[1], s.feature, s.within
    cutoff, far = s.prediction, 1000 * s.largest
    target = s.prediction + (near if s.prediction < s.largest / 2 else -near)
    aim = "at_least" if target > s.prediction else "at_most"
    far = 1 - 1e-12 if s.model.classes else far
    explain = f"explain MODEL ROWS --row 1 --within {near}"
    return {
        "range": Question(lambda a: a.evaluate(), "bounds MODEL"),
        "bound": Question(lambda a: a.bound(at_most=far), f"bounds MODEL --at-most {far}"),
        "bound, rows": Question(
            lambda a: a.bound(at_most=cutoff, rows=s.rows), f"bounds MODEL --at-most {cutoff} --rows ROWS"
        ),
        "profile": Question(lambda a: a.profile(feature), f"bounds MODEL --profile {feature}"),
        "effect": Question(lambda a: a.effect(feature), f"effect MODEL {feature}"),
        "effect, rows": Question(lambda a: a.effect(feature, rows=s.rows), f"effect MODEL {feature} --rows ROWS"),
        "sensitivity": Question(lambda a: a.sensitivity(feature), f"sensitivity MODEL {feature}"),
        "sensitivity, rows": Question(
            lambda a: a.sensitivity(feature, rows=s.rows), f"sensitivity MODEL {feature} --rows ROWS"
        ),
        "sensitivity, limit": Question(
            lambda a: a.sensitivity(feature, at_most=near), f"sensitivity MODEL {feature} --at-most {near}"
        ),
        "sensitivity, decision": Question(
            lambda a: a.sensitivity(feature, decision=True, cutoff=cutoff),
            f"sensitivity MODEL {feature} --decision --cutoff {cutoff}",
        ),
        "monotone": Question(lambda a: a.monotone(feature), f"monotone MODEL {feature}"),
        "drift": Question(lambda a: a.drift(s.previous), "drift MODEL PREVIOUS"),
        "explain": Question(lambda a: a.explain(row, within=near), explain),
        "minimum": Question(lambda a: a.explain(row, within=near, minimum=True), f"{explain} --minimum"),
        "broadest": Question(
            lambda a: a.explain(row, within=near, broadest=True, rows=s.rows), f"{explain} --broadest"
        ),
        "alternatives": Question(lambda a: a.alternatives(row, within=near), f"{explain} --alternatives 10"),
        "reasons": Question(lambda a: a.explain(row, reasons=3), "explain MODEL ROWS --row 1 --reasons 3"),
        "contrast": Question(
            lambda a: a.contrast(row, to={aim: target}, nearest=True),
            f"contrast MODEL ROWS --row 1 --nearest --to {{{aim}:~{target}}}",
        ),
        "robust": Question(
            lambda a: a.robust(row, {"*": "20%"}, within=near).rows[0],
            f"robust MODEL ROWS --row 1 --move {{'*':~20%}} --within {near}",
        ),
        "principal reasons": Question(
            lambda a: a.principal_reasons(row, to={aim: target}, reference=s.rows), None
        ),  # the command takes a whole table
        "rulebook": Question(lambda a: a.rulebook(s.rows, at_most=cutoff), f"rulebook MODEL ROWS --at-most {cutoff}"),
    }


def subject(name, model, previous, X):
    names = [feature.name for feature in model.features]
    rows = pd.DataFrame(X[:REAL_ROWS].astype(np.float64), columns=names)
    predictions = np.ravel(predict(model, rows))
    feature = names[int(np.argmax([len(splits) for splits in model.splits]))]
    spread = float(np.ptp(predictions))
    return Subject(
        name, model, previous, rows, feature, float(predictions[1]), spread / 10, float(abs(predictions).max())
    )


def kept(file, fit):
    """The model in the folder of trained ones, which is fitted first if it is not there."""
    path = protocol.MODELS / file
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        load_model(fit()).save(path)
    return load_model(path)


def boosted(trees):
    import xgboost

    X, y, _ = protocol.dataset("california")
    fit = lambda: xgboost.XGBRegressor(n_estimators=trees, n_jobs=1).fit(X, y)  # noqa: E731
    return kept(f"california-{trees}.treeproof.json", fit)


def forest():
    from sklearn.ensemble import RandomForestRegressor

    X, y, _ = protocol.dataset("california")
    fit = lambda: RandomForestRegressor(random_state=0).fit(X[:FOREST_ROWS], y[:FOREST_ROWS])  # noqa: E731
    return kept("california-forest.treeproof.json", fit)


def public(name):
    """It comes with no table, so its rows are drawn from its thresholds. It is compared with itself."""
    with tempfile.TemporaryDirectory() as folder:
        model = load_model(zipfile.ZipFile(PUBLIC).extract(f"{name}.json", folder))
    chance = np.random.default_rng(0)
    columns = [chance.choice(np.append(model.nodes.number[splits], 0), REAL_ROWS) for splits in model.splits]
    return subject(name, model, model, np.array(columns).T * chance.uniform(0.9, 1.1, (REAL_ROWS, len(columns))))


def load(name):
    if name in ("2000-trees", "forest"):
        model = forest() if name == "forest" else boosted(2000)
        return subject(name, model, boosted(100), protocol.dataset("california").X)
    return public(name)


def megabytes(key):
    return int(re.search(rf"{key}:\s*(\d+) kB", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


class Stopwatch:
    def start(self):
        Path("/proc/self/clear_refs").write_text("5")  # the peak memory starts again from here
        self._began, self._held = time.process_time(), megabytes("VmRSS")

    def read(self):
        return time.process_time() - self._began, megabytes("VmHWM") - self._held


def in_python(s, question, timeout, solver, folder, watch):
    watch.start()
    try:
        answer = question.in_python(Auditor(s.model, solver=solver, timeout=timeout))
    except UndecidedError as error:
        return f"no answer ({error.reason})"
    str(answer)
    getattr(answer, "ranges", None)
    for number, certificate in enumerate(getattr(answer, "certificates", None) or [answer.certificate]):
        if certificate:
            certificate.save(folder / f"{number}.json")
    ends = [getattr(answer, end, None) for end in ("lower", "upper")]
    shown = [f"{end:.4g}" for end in ends if isinstance(end, float)]
    return " ".join(filter(None, [getattr(answer, "status", None), getattr(answer, "reason", None), *shown]))


def by_command(s, question, timeout, solver, folder, watch):
    """The clock starts once the command has read its files."""
    files = {"ROWS": folder / "rows.csv", "MODEL": s.model.save(folder / "m.json")}
    files["PREVIOUS"] = s.previous.save(folder / "previous.json")
    s.rows.to_csv(files["ROWS"], index=False)
    words = [str(files.get(word, word)).replace("~", " ") for word in question.flags.split()]
    read_checks = asking.read_checks

    def after_the_import(*arguments):
        watch.start()
        return read_checks(*arguments)

    with mock.patch.object(asking, "read_checks", after_the_import), contextlib.redirect_stdout(io.StringIO()):
        status = main([*words, "--timeout", str(timeout), "--solver", solver, "--out", str(folder / "out")])
    return f"exit {status}"


def report(ask, s, kind, timeout, solver):
    watch = Stopwatch()
    with tempfile.TemporaryDirectory() as folder:
        answer = ask(s, questions(s)[kind], timeout, solver, Path(folder), watch)
        seconds, gained = watch.read()
    over = seconds - (1.2 * timeout + 1)
    overrun = f"**{over:.1f}**" if over > 0 else ""
    protocol.print_line(s.name, kind, f"{timeout:g}", f"{seconds:.1f}", overrun, f"{gained:.0f}", answer)


def compile_kernels(solver):
    s = subject("", boosted(100), boosted(100), protocol.dataset("california").X[:200])
    for question in questions(s).values():
        str(question.in_python(Auditor(s.model, timeout=0.05)))
    Auditor(s.model, solver=solver, timeout=0.05).evaluate()


def run():
    protocol.require_shared()
    names = ["2000-trees", "forest", *(Path(name).stem for name in zipfile.ZipFile(PUBLIC).namelist())]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", metavar="MODEL", default=names, help=", ".join(names))
    parser.add_argument("--timeouts", nargs="+", type=float, default=[1, 5])
    parser.add_argument("--solver", default="search")
    parser.add_argument("--command", action="store_true", help="ask through `audit`, and not in Python")
    parser.add_argument("--only", nargs="+", metavar="KIND", help="the questions whose names start so")
    options = parser.parse_args()

    warnings.simplefilter("ignore")
    compile_kernels(options.solver)
    budget.time = SimpleNamespace(monotonic=time.process_time)
    ask = by_command if options.command else in_python
    protocol.print_header("model", "question", "timeout", "seconds", "overrun", "MB", "answer")
    for s in map(load, options.models):
        for kind, question in questions(s).items():
            if kind.startswith(tuple(options.only or [""])) and (question.flags or not options.command):
                for timeout in options.timeouts:
                    child = multiprocessing.get_context("fork").Process(
                        target=report, args=(ask, s, kind, timeout, options.solver)
                    )
                    child.start()
                    child.join()


if __name__ == "__main__":
    run()
