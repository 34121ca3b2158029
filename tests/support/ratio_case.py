"""A small model with a ratio of a column that it does not use, and cases on it."""

import json

from tests.support.cases import HEAD

JOBS = ["fixed", "none"]
FORMULA = {"LTV": {"formula": "Amount / Price"}, "Price": {"min": 1}}
CASE_HEAD = HEAD.replace("loan.json", "ratio.json")
FEATURES = "features:\n  LTV: {formula: Amount / Price}\n  Price: {min: 1}\n"
ROBUST = "checks:\n  - {name: steady, robust: {within: 5, moves: {Amount: 2}}}\n"
APPLICANTS = [(amount, price, JOBS[amount % 2]) for amount in (1, 2, 4, 5, 8) for price in (3, 7, 9)]


def model(features, trees, outputs=("risk",)):
    return {
        "format": "treeproof-model",
        "version": 1,
        "features": [
            {"name": name, "type": "categorical", "categories": JOBS, "other": False, "missing": False}
            if name == "Job"
            else {"name": name, "type": "numeric"}
            for name in features
        ],
        "outputs": [{"name": name} for name in outputs],
        "sum": {"precision": "exact"},
        "trees": trees,
    }


MODEL = model(
    ["Amount", "LTV", "Job"],
    [{"nodes": [["LTV", 0.5], 0, 10]}, {"nodes": [["Amount", 6], 0, 3]}, {"nodes": [["Job", ["none"]], 1, 0]}],
)


def risk(amount, price, job):
    """What MODEL predicts, written out by hand."""
    return 10 * (amount / price > 0.5) + 3 * (amount > 6) + (job == "none")


def ratio_case(folder, text=FEATURES + ROBUST, ratio=lambda amount, price: amount / price, head=CASE_HEAD):
    """Without a `ratio`, the table has no column for it."""
    (folder / "ratio.json").write_text(json.dumps(MODEL))
    lines = ["applicant,Amount,Price,Job" + (",LTV" if ratio else "")]
    for number, (amount, price, job) in enumerate(APPLICANTS):
        lines.append(f"A{number},{amount},{price},{job}" + (f",{ratio(amount, price)}" if ratio else ""))
    (folder / "applicants.csv").write_text("\n".join(lines) + "\n")
    (folder / "case.yaml").write_text(head + text)
    return folder / "case.yaml"
