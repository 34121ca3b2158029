"""Principal reasons against brute force, with each certificate checked."""

import math
import random
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import xgboost

from auditor import Auditor, InputError, verify
from tests.support.bundles import SOURCES
from tests.support.ensembles import evaluate, inputs, random_document
from tests.support.pairs import classifier
from tests.support.tied import INPUTS, Tied, confirmed

pytestmark = pytest.mark.filterwarnings("ignore:column")  # unseen labels
PROVEN = 0


def usual(rows, name):
    """A test of whether a value is usual among the rows."""
    own = [row[name] for row in rows]
    known = [value for value in own if value not in (None, "unseen")]
    if not known:
        return lambda value: value == ("unseen" if "unseen" in own else None)
    if isinstance(known[0], float):
        low, high = np.quantile(known, [0.05, 0.95], method="nearest")
        return lambda value: value is not None and low <= value <= high
    labels = []
    for label, _ in Counter(sorted(known)).most_common():
        if sum(value in labels for value in known) * 10 < 9 * len(known):
            labels.append(label)
    return lambda value: value in labels


class BruteForce:
    """`distance` is what a row must lower, and `reaches` says whether an input has the outcome."""

    def __init__(self, everyone, names, reference, reaches):
        self.everyone, self.names, self.reaches = everyone, names, reaches
        self.is_usual = {name: usual([x for x in reference if reaches(x)], name) for name in names}

    def varied(self, row, group):
        def fits(x, name):
            return self.is_usual[name](x[name]) if name in group else x[name] == row[name]

        return [x for x in self.everyone if all(fits(x, name) for name in self.names)]

    def compare(self, found, row, groups, count, distance):
        gains = [max([0, *(distance(row) - distance(x) for x in self.varied(row, group))]) for group in groups]
        ranked = sorted((each for each in zip(groups, gains) if each[1] > 0), key=lambda each: -each[1])[:count]
        assert [(reason.features, reason.gain) for reason in found.reasons] == ranked
        together = self.varied(row, [name for group, _ in ranked for name in group])
        assert found.reversible == any(map(self.reaches, together))
        assert not found.reversible or self.reaches(found.witness)


def grouped(names, rng):
    """Codes for some of the features, and the groups that they make."""
    shared = [name for name in names if rng.random() < 0.3]
    groups = [shared if name in shared else [name] for name in names if name not in shared[1:]]
    return {name: {"code": "R1"} for name in shared}, groups


@pytest.mark.parametrize(("solver", "seed"), [*(("search", seed) for seed in range(40)), ("z3", 1), ("z3", 2)])
def test_the_reasons_are_those_of_brute_force(solver, seed, tmp_path):
    rng = random.Random(seed)
    document = random_document(seed, trees=rng.randint(3, 8))
    everyone = inputs(document)
    names = list(everyone[0])
    reference = rng.choices(everyone, k=30)
    middle = evaluate(document, reference[0])
    low, high = rng.choice([(middle, math.inf), (-math.inf, middle), (middle - 10, middle + 10)])
    to = {"interval": [end if math.isfinite(end) else None for end in (low, high)]}
    brute = BruteForce(everyone, names, reference, lambda x: low <= evaluate(document, x) <= high)
    features, groups = grouped(names, rng)
    count = rng.randint(1, 3)
    rows = rng.sample(everyone, 4)
    found = Auditor(document, features, solver=solver).principal_reasons(rows, to=to, reference=reference, count=count)
    for row, answer in zip(rows, found.rows.values()):
        assert answer.reached == brute.reaches(row)
        if not answer.reached:
            sign = 1 if evaluate(document, row) > high else -1
            brute.compare(answer, row, groups, count, lambda x, sign=sign: sign * evaluate(document, x))
            assert confirmed(answer.certificate, tmp_path) == PROVEN


@pytest.mark.parametrize("seed", range(12))
def test_among_classes_a_gain_is_against_the_leading_rival(seed, tmp_path):
    rng = random.Random(seed)
    document = classifier(random_document(seed, trees=9, outputs=3))
    for output, base in zip(document["outputs"], (0, 1, 2)):  # so that no two classes tie
        output["base"] = base
    everyone = inputs(document)
    names = list(everyone[0])

    def winner(x):
        return max(range(3), key=lambda output: evaluate(document, x, output))

    wanted = winner(rng.choice(everyone))
    brute = BruteForce(everyone, names, everyone, lambda x: winner(x) == wanted)
    rows = rng.sample(everyone, 4)
    found = Auditor(document).principal_reasons(rows, to={"class": "pqr"[wanted]}, reference=everyone, count=2)
    for row, answer in zip(rows, found.rows.values()):
        assert answer.reached == brute.reaches(row)
        if not answer.reached:
            rival = winner(row)

            def lead(x, rival=rival):
                return evaluate(document, x, rival) - evaluate(document, x, wanted)

            brute.compare(answer, row, [[name] for name in names], 2, lead)
            assert confirmed(answer.certificate, tmp_path) == PROVEN


@pytest.mark.parametrize("seed", range(25))
def test_computed_features_follow_and_rules_are_kept(seed, tmp_path):
    tied = Tied(seed)
    names = [name for name in tied.space.names if name in INPUTS]
    codes, groups = grouped(names, tied.rng)
    features = tied.features | {name: tied.features.get(name, {}) | code for name, code in codes.items()}
    auditor = Auditor(tied.document, features, rules=[text for text, _ in tied.rules])
    reference = [tied.row, *tied.rng.sample(tied.inputs, 20)]
    brute = BruteForce(tied.inputs, names, reference, lambda x: evaluate(tied.document, x) >= tied.prediction)
    for row in [x for x in tied.rng.sample(tied.inputs, 6) if not brute.reaches(x)]:
        found = auditor.principal_reasons(row, to={"at_least": tied.prediction}, reference=reference, count=2)
        brute.compare(found, row, groups, 2, lambda x: -evaluate(tied.document, x))
        assert not found.witness or tied.exists(found.witness)
        assert confirmed(found.certificate, tmp_path) == PROVEN


@pytest.mark.parametrize("nodes", [0, 200, 600])
def test_under_any_budget_reasons_are_the_same_or_absent(nodes):
    statuses = set()
    for seed in range(8):
        free, limited = Tied(seed), Tied(seed, nodes=nodes)
        asked = {"to": {"at_least": max(y for _, y in free.table)}, "reference": free.inputs}
        whole = free.auditor.principal_reasons(free.row, **asked)
        found = limited.auditor.principal_reasons(free.row, **asked)
        statuses.add(found.status)
        if found.status == "undecided":
            assert (found.reason, found.features, found.reversible, found.certificate) == ("nodes", [], None, None)
        else:
            assert (found.features, found.gains) == (whole.features, whole.gains)
            assert found.reversible in (None, whole.reversible)
    assert nodes or "undecided" in statuses


def test_xgboost_moves_by_each_gain_and_by_no_more(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 12, (400, 4)).astype(float), columns=list("abcd"))
    is_bad = table.a - table.b + table.c * table.d / 12 + rng.normal(size=400) > 2
    library = xgboost.XGBClassifier(n_estimators=20, max_depth=3, n_jobs=1).fit(table, is_bad)
    risk = library.predict_proba(table)[:, 1]
    approved, declines = table[risk <= 0.3], table[risk > 0.3].head(10)
    found = Auditor(library).principal_reasons(declines, to={"at_most": 0.3}, reference=table)
    for (_, row), answer in zip(declines.iterrows(), found.rows.values()):
        gains = {}
        for name in table:
            low, high = np.quantile(approved[name], [0.05, 0.95], method="nearest")
            moved = pd.DataFrame([row.to_dict() | {name: value} for value in [row[name], *np.arange(low, high + 1)]])
            scores = library.predict(moved, output_margin=True)
            gains[name] = scores[0] - scores.min()
        assert dict(zip(answer.features, answer.gains)) == pytest.approx(
            {k: g for k, g in gains.items() if g}, abs=1e-4
        )
        assert not answer.reversible or library.predict_proba(pd.DataFrame([answer.witness]))[0, 1] <= 0.3
    assert verify(answer.certificate.save(tmp_path / "row.json"), z3=True).status == "proven"


def just(row):
    return [f"{name} is {'missing' if value is None else value}" for name, value in row.items()]


def test_a_goal_that_rounding_decides_is_neither_reversible_nor_irreversible():
    auditor = Auditor(SOURCES / "risk.json")
    whole = auditor.evaluate()
    worst = whole.witnesses[1]
    found = auditor.principal_reasons(
        worst, to={"at_most": whole.lower}, reference_values=just(whole.witnesses[0]), count=len(worst)
    )
    assert (found.status, found.reversible, found.reason) == ("proven", None, "rounding")


def test_a_blurred_model_has_no_proven_gains():
    auditor = Auditor(SOURCES / "coarse.json")
    whole = auditor.evaluate()
    best, worst = whole.witnesses
    found = auditor.principal_reasons(worst, to={"at_most": whole.lower - 1}, reference_values=just(best))
    assert (found.status, found.reason) == ("undecided", "blurred")


def test_a_one_hot_groups_dropped_label_can_be_a_reference_value():
    columns = [{"name": f"home_{label}", "type": "numeric"} for label in ("rent", "parents")]
    trees = [{"nodes": [[column["name"], 0.5], 10, 0]} for column in columns]
    auditor = Auditor(random_document(0, features=columns) | {"trees": trees}, {"home": {"one_hot": "home_*"}})
    table = pd.DataFrame({"home_rent": [1, 0, 0], "home_parents": [0, 0, 0]})
    owner = auditor.evaluate().upper
    found = auditor.principal_reasons(table, to={"at_least": owner}).rows[0]
    assert (found.features, found.gains, found.reversible) == (["home"], [10], True)
    with pytest.raises(InputError, match="none of the 3 reference rows"):
        auditor.principal_reasons(table, to={"at_least": owner + 1})
