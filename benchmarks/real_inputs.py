"""Times questions under formulas, and has XGBoost confirm each verdict: python benchmarks/real_inputs.py [--rows N]

The model has 300 trees, on credit.csv with three ratios. Each question is also put to the same model with the ratios
taken as free. Times are CPU time for one row, and include making its certificates.

A witness is confirmed if XGBoost agrees once pandas has recomputed the ratios. A proof is confirmed if XGBoost agrees
on random inputs that it covers. With --floats, the amounts are not declared to be whole numbers.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import xgboost
from protocol import DATA, MODELS, print_header, print_line, require_shared, timed

from auditor import Auditor, verify

AMOUNTS = ["Seniority", "Time", "Age", "Expenses", "Income", "Assets", "Debt", "Amount", "Price"]
LABELS = ["Home", "Marital", "Records", "Job"]
FORMULAS = {
    "LTV": {"formula": "Amount / Price"},
    "DTI": {"formula": "Debt / Income", "undefined": "missing"},
    "PTI": {"formula": "Amount / Time / Income", "undefined": "missing"},
}
APPROVED = 0.3  # and below
DECLINED = 0.5  # and above
ADVICE = {"Amount": "down", "Time": [12, 60], "Income": "20%", "Debt": "down", "Job": "any"}
SAMPLES = 300  # that XGBoost is given for each proof
TIMEOUT = 10


def with_ratios(table):
    income = table["Income"].where(table["Income"] != 0)
    return table.assign(
        LTV=table["Amount"] / table["Price"], DTI=table["Debt"] / income, PTI=table["Amount"] / table["Time"] / income
    )


class Credit:
    """The table, two models that differ in their seeds, and the user's own way to a prediction."""

    def __init__(self, whole):
        table = pd.read_csv(DATA / "credit.csv", dtype=dict.fromkeys(LABELS, "category"))
        self.is_bad = table.pop("Status") == "bad"
        self.table = with_ratios(table)
        self.files = [self.trained(seed) for seed in (0, 1)]
        self.library = xgboost.XGBClassifier(n_jobs=1)
        self.library.load_model(self.files[0])
        self.whole = whole
        domain = {name: {"min": int(name in ("Time", "Price")), "integer": whole} for name in AMOUNTS}
        self.free = Auditor(self.files[0], domain, timeout=TIMEOUT)
        self.linked = Auditor(self.files[0], domain | FORMULAS, timeout=TIMEOUT)
        self.drifting = Auditor(self.files[0], domain | FORMULAS, timeout=120)
        self.rng = np.random.default_rng(0)

    def trained(self, seed):
        file = MODELS / f"credit-ratios-{seed}.json"
        if not file.exists():
            MODELS.mkdir(exist_ok=True)
            options = {"max_depth": 4, "learning_rate": 0.05, "subsample": 0.8, "enable_categorical": True}
            model = xgboost.XGBClassifier(n_estimators=300, random_state=seed, n_jobs=1, **options)
            model.fit(self.table, self.is_bad).save_model(file)
        return file

    def predict(self, inputs):
        """XGBoost's probability of default, with the ratios recomputed."""
        table = pd.DataFrame(inputs).astype(dict.fromkeys(AMOUNTS, float))
        for name in LABELS:
            known = self.table[name].cat.categories
            table[name] = pd.Categorical(table[name].where(table[name].isin(known)), known)
        return self.library.predict_proba(with_ratios(table)[self.table.columns])[:, 1]

    def between(self, low, high):
        """Random amounts, among which are both ends."""
        if self.whole:
            low, high = np.ceil(low), np.floor(high)
        values = np.clip(self.rng.uniform(low - (high - low) / 8, high + (high - low) / 8, SAMPLES), low, high)
        return np.round(values) if self.whole else values

    def moved(self, row, name, move):
        """Random values that a move reaches."""
        own = row[name]
        if name in LABELS:
            return self.rng.choice(self.table[name].cat.categories, SAMPLES)
        if move == "any":
            return self.rng.choice(self.table[name], SAMPLES)
        if pd.isna(own):
            return np.full(SAMPLES, own)
        if isinstance(move, list):
            return self.between(*move)
        share = 1 if move == "down" else float(move.removesuffix("%")) / 100
        return self.between(own * (1 - share), own if move == "down" else own * (1 + share))


def robust(moves):
    def ask(auditor, row):
        answer = auditor.robust(row, moves, decision=True).rows[0]
        return answer, answer.status != "undecided", answer.certificates

    def is_confirmed(credit, row, answer):
        own = credit.predict([row])[0] > 0.5
        if answer.witness:
            return (credit.predict([answer.witness])[0] > 0.5) != own
        names = AMOUNTS if "*" in moves else moves
        around = row | {name: credit.moved(row, name, moves.get(name, moves.get("*"))) for name in names}
        return ((credit.predict(around) > 0.5) == own).all()

    return ask, is_confirmed


def contrast(moves, weights=None):
    """With no `moves` anything may change. With `weights`, the cost is the distance."""

    def ask(auditor, row):
        answer = auditor.contrast(row, to={"at_most": APPROVED}, moves=moves, nearest=bool(weights), weights=weights)
        return answer, answer.reason is None, answer.certificates

    def is_confirmed(credit, row, answer):
        if answer.witness and credit.predict([answer.witness])[0] > APPROVED:
            return False
        changed = {}
        costs = np.zeros(SAMPLES)
        allowed = moves or dict.fromkeys(AMOUNTS + LABELS, "any")
        for name, move in allowed.items():
            is_changed = credit.rng.random(SAMPLES) < (0.25 if len(allowed) > 1 else 1)
            changed[name] = np.where(is_changed, credit.moved(row, name, move).astype(object), row[name])
            lengths = np.abs(changed[name].astype(float) - row[name]) if weights and name in AMOUNTS else np.nan
            costs += is_changed * np.nan_to_num(lengths, nan=1) * (weights or {}).get(name, 1)
        return (costs[credit.predict(row | changed) <= APPROVED] >= answer.least * (1 - 1e-9)).all()

    return ask, is_confirmed


def measure(credit, title, question, rows, folder):
    ask, is_confirmed = question
    for auditor in (credit.free, credit.linked):
        ask(auditor, rows[0])  # compiles
    free, linked = [], []
    decided = confirmed = verified = 0
    for row in rows:
        free.append(timed(ask, credit.free, row).seconds)
        (answer, is_decided, certificates), seconds = timed(ask, credit.linked, row)
        linked.append(seconds)
        if is_decided:
            decided += 1
            confirmed += bool(is_confirmed(credit, row, answer))
            verified += all(
                verify(each.save(folder / "claim.json")).status in ("proven", "refuted") for each in certificates
            )
    times = [f"{1000 * seconds:.1f}" for seconds in (median(free), median(linked), max(linked))]
    print_line(title, len(rows), decided, confirmed, verified, *times, f"{median(linked) / median(free):.1f}×")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100)
    parser.add_argument("--floats", action="store_true")
    parser.add_argument("--only", default="", help="the questions whose titles have this text")
    options = parser.parse_args()
    require_shared()
    credit = Credit(whole=not options.floats)
    table = credit.table.sample(frac=1, random_state=0)
    anyone = table.head(options.rows).to_dict("records")
    declined = table[credit.predict(table) > DECLINED].head(options.rows).to_dict("records")
    weights = {name: float(f"{1 / table[name].std():.2g}") for name in AMOUNTS}
    questions = [
        ("robust, Income by 5%", robust({"Income": "5%"}), anyone),
        ("robust, every amount by 5%", robust({"*": "5%"}), anyone),
        ("contrast, Amount alone", contrast({"Amount": "down"}), declined),
        ("contrast, fewest of five moves", contrast(ADVICE), declined),
        ("contrast, fewest of all features", contrast(None), declined),
        ("contrast, nearest by five moves", contrast(ADVICE, weights), declined),
        ("contrast, nearest by all features", contrast(None, weights), declined),
    ]
    print_header("question", "rows", "decided", "confirmed", "verified", "free, ms", "linked, ms", "worst, ms", "ratio")
    with tempfile.TemporaryDirectory() as folder:
        for title, question, rows in questions:
            if options.only in title:
                measure(credit, title, question, rows, Path(folder))
        if options.only in "drift":
            found, seconds = timed(credit.drifting.drift, credit.files[1], near={"*": "10%"}, rows=table.head(1000))
            checked = timed(verify, found.certificate.save(Path(folder) / "drift.json"))
            print(f"\nDrift within 10% of 1,000 rows: [{found.lower:.4f}, {found.upper:.4f}] in {seconds:.1f} s.")
            print(f"Its certificate is {checked.result.status}, in {checked.seconds:.0f} s.")


if __name__ == "__main__":
    main()
