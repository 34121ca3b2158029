"""The effect of one feature, against brute force over every pair."""

import math
import random

import pytest

from auditor import Auditor, InputError
from tests.support.ensembles import evaluate, inputs, random_document, values
from tests.support.pairs import checked, confirm, pairs, random_where, scorer
from tests.support.paths import LOAN
from tests.support.tied import INPUTS, Tied

pytestmark = pytest.mark.filterwarnings("ignore:column .* as unseen")


def admits(band, feature, value):
    """Whether the band, as report.json has it, holds the value."""
    if value is None:
        return band.values["missing"]
    if "categories" in band.values:
        return value in band.values["categories"] or (band.values["other"] and value == "unseen")
    low, high = band.values["range"] or (math.inf, -math.inf)
    return (low is None or low <= value) and (high is None or value <= high)


def question(seed, **options):
    rng, document = random.Random(seed), random_document(seed)
    feature = rng.choice(document["features"])
    where = random_where(document, rng)
    auditor = Auditor(document, **options)
    term = auditor.term(where)
    start = rng.choice([x for x in values(feature) if x != "unseen" and term.admits(feature["name"], x)])
    every = [(x, y) for x, y in pairs(document, term, [feature["name"]]) if x[feature["name"]] == start]
    asked = {"start": "missing" if start is None else start, "where": where, "steps": rng.choice([1, 2, 20])}
    return document, auditor, feature["name"], asked, every


def changes_to(band, feature, every, score):
    return [score(y) - score(x) for x, y in every if admits(band, feature, y[feature])]


@pytest.mark.parametrize(("solver", "seeds"), [("search", 80), ("z3", 10)])
def test_each_band_has_the_ends_that_brute_force_finds(solver, seeds, tmp_path):
    for seed in range(seeds):
        document, auditor, feature, asked, every = question(seed, solver=solver)
        found, score = auditor.effect(feature, **asked), scorer(document)
        assert found.status == "proven"
        assert all(sum(admits(band, feature, y[feature]) for band in found.steps.values()) == 1 for _, y in every)
        for band in found.steps.values():
            changes = changes_to(band, feature, every, score)
            assert (band.lower, band.upper, band.exact) == (min(changes), max(changes), True), seed
            reached = [evaluate(document, y) - evaluate(document, x) for x, y in (w.inputs for w in band.witnesses)]
            assert reached == [min(changes), max(changes)]
        confirm(found, tmp_path)


def test_with_no_budget_the_bands_still_hold(tmp_path):
    statuses = set()
    for seed in range(30):
        document, auditor, feature, asked, every = question(seed, nodes=0)
        found = auditor.effect(feature, **asked)
        statuses.add((found.status, found.reason))
        for band in found.steps.values():
            changes = changes_to(band, feature, every, scorer(document))
            assert band.lower <= min(changes) and max(changes) <= band.upper
        checked(found.certificate, tmp_path)
    assert ("undecided", "nodes") in statuses


def test_the_rows_own_curve_is_their_partial_dependence():
    for seed in range(30):
        document, auditor, feature, asked, _ = question(seed)
        rows = random.Random(seed).choices(inputs(document), k=25)
        term = auditor.term(asked["where"])
        kept = [row for row in rows if all(term.admits(name, value) for name, value in row.items())]
        found = auditor.effect(feature, rows=rows, **asked)
        for band in found.steps.values():
            measured = band.real_rows
            before = [evaluate(document, row | {feature: found.start}) for row in kept]
            after = [evaluate(document, row | {feature: measured.at}) for row in kept]
            changes = [y - x for x, y in zip(before, after)]
            assert measured.own == sum(admits(band, feature, row[feature]) for row in kept)
            assert (measured.least, measured.greatest) == (min(changes), max(changes))
            assert measured.mean == pytest.approx(sum(changes) / len(kept))
            assert measured.after == pytest.approx(sum(after) / len(kept))
            assert band.lower <= measured.least and measured.greatest <= band.upper


def test_near_rows_it_covers_just_those_rows(tmp_path):
    for seed in range(25):
        document, auditor, feature, asked, every = question(seed)
        rows = [x for x, _ in random.Random(seed).choices(every, k=3)]
        found = auditor.effect(feature, rows=rows, near={}, **asked)
        for band in found.steps.values():
            changes = changes_to(band, feature, [(x, y) for x, y in every if x in rows], scorer(document))
            assert (band.lower, band.upper) == (min(changes), max(changes)), seed
        confirm(found, tmp_path)


def test_computed_features_follow_and_both_inputs_keep_the_rules(tmp_path):
    for seed in range(30):
        tied = Tied(seed)
        feature = tied.rng.choice(["a", "b", "c", "job"])
        start = tied.row[feature]
        if feature not in tied.space.names:
            continue
        held = [name for name in INPUTS if name != feature]
        found = tied.auditor.effect(feature, start="missing" if start is None else start)
        at_start = {tuple(x[name] for name in held): score for x, score in tied.table if x[feature] == start}
        for band in found.steps.values():
            reached = [
                (tuple(y[name] for name in held), score) for y, score in tied.table if admits(band, feature, y[feature])
            ]
            changes = [score - at_start[rest] for rest, score in reached if rest in at_start]
            assert (band.lower, band.upper) == (min(changes, default=None), max(changes, default=None)), seed
        confirm(found, tmp_path)


def test_a_rule_can_leave_a_band_no_change(tmp_path):
    """With status held, an income of 500 cannot rise past 2000."""
    rules = [
        {"if": "income <= 1000", "then": "status is unemployed"},
        {"if": "status is unemployed", "then": "income <= 2000"},
    ]
    found = Auditor(LOAN, rules=rules).effect("income", start=500, where="income > 0")
    assert [band.lower is None for band in found.steps.values()] == [False, False, True, True]
    assert found.status == "proven" and "covers no such change" in found.sentence
    confirm(found, tmp_path)


def test_under_exp_it_is_a_table_of_factors():
    trees = [{"output": 0, "nodes": [["age", 25, False], math.log(1.5), 0]}]
    document = random_document(0, features=[{"name": "age", "type": "numeric", "missing": False}])
    found = Auditor(document | {"trees": trees, "link": {"name": "exp"}}).effect("age", start=40)
    assert found.steps["age ≤ 25"].factors == pytest.approx((1.5, 1.5))
    assert found.steps["age > 25"].factors == (1, 1)
    assert "factor on the prediction" in found.sentence


def test_the_start_is_by_default_the_median_or_the_commonest_label():
    rows = [{"income": income, "status": "self-employed", "married": True} for income in (500, 1234, 9000)]
    assert Auditor(LOAN).effect("income", rows=rows).start == 1234
    assert Auditor(LOAN).effect("status", rows=rows).start == "self-employed"


@pytest.mark.parametrize(
    ("feature", "options", "message"),
    [
        ("income", {"start": "plenty"}, "must be a finite number"),
        ("income", {"start": 500, "where": "income > 1000"}, "must satisfy `where`"),
        ("status", {"start": "retired"}, "category of status"),
        ("status", {"where": "status is employed"}, "no two values"),
    ],
)
def test_what_is_refused(feature, options, message):
    with pytest.raises(InputError, match=message):
        Auditor(LOAN).effect(feature, **options)
