"""How many real rows do proven terms cover? python benchmarks/breadth.py [--rows N] [TABLE ...]

LightGBM, with its defaults and its own handling of categories, is trained on all of adult.csv or credit.csv. The domain
is all that the model accepts, missing values and unseen labels too, and the guarantee is the decision. `linked` is the
model of cases/credit, under its formulas and rules.

The first table explains random rows, as usual and with `broadest`, and counts the rows of the table that each term
covers. The second has a rulebook of 20 rules, counted on the rows that it held out. Times are CPU time. The checker
must accept every certificate, and LightGBM must give each covered row the class of its term.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

import lightgbm
import numpy as np
import pandas as pd
import yaml
from protocol import DATA, print_header, print_line, require_shared, timed

from auditor import Auditor, verify

LINKED = Path(__file__).resolve().parents[1] / "cases" / "credit"
SUBJECTS = ["adult", "credit", "linked"]
RULES = 20


class Subject(NamedTuple):
    name: str
    auditor: Auditor
    table: pd.DataFrame
    classes: np.ndarray | None  # that LightGBM gives the rows


def subject(name):
    if name == "linked":
        case = yaml.safe_load((LINKED / "case.yaml").read_text("utf-8"))
        auditor = Auditor(LINKED / "risk.json", case["features"], rules=case["rules"])
        return Subject(name, auditor, pd.read_csv(LINKED / "applicants.csv"), None)
    table = pd.read_csv(DATA / f"{name}.csv")
    target = table.pop(table.columns[-1])
    table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
    model = lightgbm.LGBMClassifier(n_jobs=1, verbose=-1).fit(table, target)
    return Subject(name, Auditor(model), table, model.predict(table))


def confirm(subject, found):
    """`found` are explanations or rules."""
    with tempfile.TemporaryDirectory() as folder:
        for number, each in enumerate(found):
            each.certificate.save(Path(folder) / f"{number}.json")
        assert verify(folder).status == "proven"
    if subject.classes is None:
        return
    for each in found:
        covered = np.ones(len(subject.table), bool)
        for name in each.term.features:
            column = subject.table[name].astype(object)
            admitted = [value for value in column.dropna().unique() if each.term.admits(name, value)]
            covered &= np.where(column.isna(), each.term.admits(name, None), column.isin(admitted))
        assert set(subject.classes[covered]) <= {each.decision}


def explain_rows(subject, count):
    table = subject.table
    rows = [table.iloc[number] for number in np.random.default_rng(0).choice(len(table), count, replace=False)]
    subject.auditor.explain(rows[0], decision=True, broadest=True, rows=table)  # compiles
    for broadest in (False, True):
        runs = [timed(subject.auditor.explain, row, decision=True, broadest=broadest, rows=table) for row in rows]
        found = [run.result for run in runs]
        confirm(subject, found)
        shares = [f"{share:.1%}" for share in np.quantile([why.coverage for why in found], [0.5, 0.25, 0.75])]
        features = median(len(why.features) for why in found)
        widest = f"{sum(why.widest for why in found)} of {count}"
        seconds = f"{median(run.seconds for run in runs):.2f}"
        print_line(subject.name, "broadest" if broadest else "usual", *shares, f"{features:g}", widest, seconds)


def write_rulebook(subject):
    book, seconds = timed(subject.auditor.rulebook, subject.table, RULES, decision=True)
    confirm(subject, book.rules)
    shares = [f"{sum(rule.adds for rule in book.rules[:count]):.1%}" for count in (1, 5, 10, RULES)]
    features = median(len(rule.literals) for rule in book)
    print_line(subject.name, f"{book.held_out_rows:,}", *shares, f"{features:g}", f"{seconds:.1f}", book.reason or "no")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="*", default=SUBJECTS, metavar="TABLE", help=", ".join(SUBJECTS))
    parser.add_argument("--rows", type=int, default=50)
    options = parser.parse_args()
    require_shared()
    subjects = [subject(name) for name in options.tables]
    print_header("table", "explanation", "median coverage", "lower quartile", "upper", "features", "widest", "seconds")
    for each in subjects:
        explain_rows(each, options.rows)
    print()
    print_header("table", "held-out rows", "1 rule", "5", "10", RULES, "features", "seconds", "cut short")
    for each in subjects:
        write_rulebook(each)


if __name__ == "__main__":
    main()
