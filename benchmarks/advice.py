"""Nearest changes, by treeproof and by treecf: the same costs, and the ratio of their CPU times.

    pip install treecf xgboost
    python benchmarks/advice.py [--rows 10] [--trees 300]

An XGBoost model of ../shared/data/credit.csv declines some applicants. For each, both find the nearest change of the
numeric features that brings the risk down to 0.3, and prove that it is the nearest. A number costs its distance over
its range, and nothing may go missing. The second table adds ranges, which treecf calls regions.
"""

import argparse
import statistics
import warnings

import numpy as np
import pandas as pd
import treecf
from protocol import DATA, timed
from xgboost import XGBClassifier

from auditor import Auditor

LIMIT = 0.3
SECONDS = 60  # for each row, and each tool
SAME_COST = 1e-4  # treecf steps from a threshold in float32, and we in float64


def credit(trees):
    """The model, the numeric columns of the rows without a gap, and the declined rows among those."""
    table = pd.read_csv(DATA / "credit.csv").dropna()
    X = table.select_dtypes("number").astype(float)
    model = XGBClassifier(n_estimators=trees, max_depth=4, learning_rate=0.1, n_jobs=1, random_state=0)
    model.fit(X, table["Status"] == "bad")
    return model, X, X[model.predict_proba(X)[:, 1] > 0.5].to_numpy()


def by_treeproof(auditor, row, weights, with_ranges):
    found = auditor.contrast(row, to={"at_most": LIMIT}, nearest=True, weights=weights, moves={"*": [None, None]})
    if with_ranges:
        assert found.ranges
    return found.cost, found.reason, list(found.witness.values())


def by_treecf(explainer, row, with_ranges):
    target = treecf.Target.probability(range=(0.0, LIMIT))
    with warnings.catch_warnings(action="ignore"):  # of a budget that ran out, which `proof` tells too
        found = explainer.explain(
            row, target, backend="exact", search="refine", time_budget_s=SECONDS, seed=0, region=with_ranges
        )
    return found.distance, found.proof == "optimal", found.x_cf


def compare(model, rows, tools):
    """Print a line for each row, and the totals. XGBoost confirms each of our changes.

    Our cost has the reason `rounding` if a cheaper change lies within XGBoost's rounding error of the limit.
    """
    print("| row | our cost | treecf's | ours, ms | treecf, ms | ratio |\n|" + " --- |" * 6)
    times = []
    agreed = proven = 0
    for number, row in enumerate(rows):
        ours, theirs = (timed(tool, row) for tool in tools)
        cost, reason, changed = ours.result
        their_cost, optimal, _ = theirs.result
        assert model.predict_proba(np.array([changed]))[0, 1] <= LIMIT
        proven += optimal
        agreed += optimal and abs(cost - their_cost) <= SAME_COST
        times.append((ours.seconds, theirs.seconds))
        costs = f"{cost:.6f}{f' ({reason})' if reason else ''} | {their_cost:.6f}{'' if optimal else ' (not proven)'}"
        milliseconds = f"{ours.seconds * 1000:.0f} | {theirs.seconds * 1000:.0f}"
        print(f"| {number} | {costs} | {milliseconds} | {theirs.seconds / ours.seconds:.1f} |", flush=True)
    our_total, their_total = map(sum, zip(*times))
    median = statistics.median(theirs / ours for ours, theirs in times)
    print(f"\ntreecf proved {proven} of {len(rows)} optimal, and {agreed} of those have our cost.")
    print(f"It took {their_total / our_total:.1f} times our CPU time in all, and {median:.1f} on the median row.\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=10)
    parser.add_argument("--trees", type=int, default=300)
    options = parser.parse_args()

    model, X, declined = credit(options.trees)
    spans = X.max() - X.min()
    weights = (1 / spans).to_dict()
    auditor = Auditor(model, timeout=SECONDS)
    explainer = treecf.Explainer(model, normalizers=spans.to_numpy())
    by_treeproof(auditor, declined[-1], weights, with_ranges=True)  # compiles
    for with_ranges in (False, True):
        print("With ranges\n" if with_ranges else "The change alone\n")
        tools = (
            lambda row, with_ranges=with_ranges: by_treeproof(auditor, row, weights, with_ranges),
            lambda row, with_ranges=with_ranges: by_treecf(explainer, row, with_ranges),
        )
        compare(model, declined[: options.rows], tools)


if __name__ == "__main__":
    main()
