"""Times principal reasons beside the library's own SHAP values: python benchmarks/reasons.py [--rows N]

Each model has 300 trees, on credit.csv. The rows are its declines: those with a risk above 0.3. Times are CPU seconds
on one thread, for all the rows, and the best of three. Ours include the reference values, and writing out the bytes of
every certificate. A sample of the certificates is verified, and the library confirms every gain of those rows.

It also audits SHAP's top four, as `given` does.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from protocol import DATA, print_header, print_line, require_shared, timed
from real_inputs import AMOUNTS, FORMULAS, LABELS, with_ratios

from auditor import Auditor, verify

TO = {"at_most": 0.3}
TREES = 300
VERIFIED = 50  # rows
SENT = ["reason_1", "reason_2", "reason_3", "reason_4"]
TOLERANCE = 0.1  # in log-odds


class XGBoost:
    def __init__(self, table, is_bad, **options):
        self.model = xgboost.XGBClassifier(n_estimators=TREES, n_jobs=1, enable_categorical=True, **options)
        self.model.fit(table, is_bad)

    def scores(self, table):
        return self.model.predict(table, output_margin=True)

    def shap(self, table):
        matrix = xgboost.DMatrix(table, enable_categorical=True, nthread=1)
        return self.model.get_booster().predict(matrix, pred_contribs=True)[:, :-1]


class LightGBM:
    def __init__(self, table, is_bad):
        self.model = lightgbm.LGBMClassifier(n_estimators=TREES, n_jobs=1, verbose=-1).fit(table, is_bad)

    def scores(self, table):
        return self.model.predict(table, raw_score=True)

    def shap(self, table):
        return self.model.predict(table, pred_contrib=True)[:, :-1]


def reasons_with_certificates(auditor, declines, table):
    found = auditor.principal_reasons(declines, to=TO, reference=table)
    return found, sum(len(piece) for certificate in found.certificates for piece in certificate.pieces())


def is_confirmed(library, row, answer, complete):
    """Whether the library's own score moves by each gain. `row` is a table of one."""
    moved = pd.concat([row] * (1 + len(answer.reasons)), ignore_index=True)
    moved = moved.astype(dict.fromkeys(AMOUNTS, float))
    for place, reason in enumerate(answer.reasons, 1):
        for name, value in reason.values.items():
            moved.loc[place, name] = value
    own, *others = library.scores(complete(moved))
    return np.allclose(own - np.array(others), answer.gains, atol=1e-3)


def measure(title, library, table, rows, features=None):
    auditor = Auditor(library.model, features)
    declines = table[library.model.predict_proba(table)[:, 1] > TO["at_most"]].head(rows)
    reasons_with_certificates(auditor, declines.head(2), table)  # compiles
    shap = min((timed(library.shap, declines) for _ in range(3)), key=lambda run: run.seconds)
    ours = min((timed(reasons_with_certificates, auditor, declines, table) for _ in range(3)), key=lambda r: r.seconds)
    found, size = ours.result

    complete = with_ratios if features else pd.DataFrame
    with tempfile.TemporaryDirectory() as folder:
        for place in range(min(VERIFIED, len(declines))):
            answer = found.rows[place]
            assert verify(answer.certificate.save(Path(folder) / "row.json")).status == "proven"
            assert is_confirmed(library, declines.iloc[[place]], answer, complete)

    top = np.argsort(-shap.result, axis=1)[:, : len(SENT)]
    sent = declines.assign(**dict(zip(SENT, table.columns.to_numpy()[top].T)))
    audit = auditor.principal_reasons(sent, to=TO, reference=table, given=SENT, tolerance=TOLERANCE)
    faults = Counter(fault for answer in audit.rows.values() for fault in {each.fault for each in answer.faults})
    print_line(
        title,
        len(declines),
        sum(answer.status == "proven" for answer in found.rows.values()),
        sum(answer.reversible is True for answer in found.rows.values()),
        f"{shap.seconds:.2f}",
        f"{ours.seconds:.2f}",
        f"{ours.seconds / shap.seconds:.1f}×",
        f"{size / len(declines) / 1000:.1f}",
        " / ".join(str(faults[fault]) for fault in ("no_gain", "left_out", "order")),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1000)
    rows = parser.parse_args().rows
    require_shared()
    table = pd.read_csv(DATA / "credit.csv", dtype=dict.fromkeys(LABELS, "category"))
    is_bad = table.pop("Status") == "bad"
    shallow = {"max_depth": 4, "learning_rate": 0.05}
    print_header("model", "rows", "proven", "reversible", "SHAP, s", "ours, s", "ratio", "kB a row", "SHAP's faults")
    measure("XGBoost, defaults", XGBoost(table, is_bad), table, rows)
    measure("LightGBM, defaults", LightGBM(table, is_bad), table, rows)
    measure("XGBoost, depth 4", XGBoost(table, is_bad, **shallow), table, rows)
    domain = {name: {"min": int(name in ("Time", "Price")), "integer": True} for name in AMOUNTS} | FORMULAS
    table = with_ratios(table)
    measure("the same, with three formulas", XGBoost(table, is_bad, **shallow), table, rows, domain)


if __name__ == "__main__":
    main()
