"""Every algorithm under formulas, rules and nearness, against brute force, with each certificate checked."""

import itertools

import pytest

from auditor.algorithms.difference import ScoreChange, difference
from auditor.algorithms.evaluate import evaluate as find_range
from auditor.algorithms.existence import NoInputError
from auditor.model.moves import Move, Near
from auditor.model.pair import Pair
from auditor.solvers.budget import Budget
from tests.support.ensembles import evaluate
from tests.support.tied import INPUTS, Tied, confirmed

PROVEN, REFUTED = 0, 1
SEEDS = range(14)
WHERES = [None, "a >= 2", "r <= 0.9", "job is y", ["s > 0.2", "b <= 1"], ["a <= 1", "r > 1.5"], "r is missing"]


def some_term(tied):
    while True:
        try:
            return tied.auditor.term(tied.rng.choice(WHERES))
        except ValueError:
            continue


def pairs_of(tied, vary, table):
    groups = {}
    for x, y in table:
        groups.setdefault(tuple(x[name] for name in INPUTS if name not in vary), []).append((x, y))
    return [pair for group in groups.values() for pair in itertools.product(group, repeat=2)]


@pytest.mark.parametrize(("solver", "seed"), [*(("search", seed) for seed in SEEDS), ("z3", 1), ("z3", 2)])
def test_a_range_and_a_bound_are_over_the_inputs_that_exist(solver, seed, tmp_path):
    tied = Tied(seed, solver)
    for _ in range(3):
        term = some_term(tied)
        scores = [y for _, y in tied.within(term)]
        if not scores:
            with pytest.raises(NoInputError) as refusal:
                tied.auditor.bound(term, at_most=0)
            assert confirmed(refusal.value.certificate, tmp_path) == PROVEN
            continue
        found = tied.auditor.evaluate(term)
        assert (found.lower, found.upper, found.exact) == (min(scores), max(scores), True)
        assert all(map(tied.exists, found.witnesses))
        assert confirmed(found.certificate, tmp_path) == PROVEN
        for limit, status in ((max(scores), PROVEN), (max(scores) - 1, REFUTED)):
            assert confirmed(tied.auditor.bound(term, at_most=limit, extremes=False).certificate, tmp_path) == status


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("nodes", [0, 300, 1000])
def test_under_any_budget_a_range_holds_and_its_witnesses_exist(seed, nodes, tmp_path):
    tied = Tied(seed, nodes=nodes)
    scores = [y for _, y in tied.table]
    found = tied.auditor.evaluate()
    assert found.lower <= min(scores) and max(scores) <= found.upper
    assert all(map(tied.exists, found.witnesses))
    assert confirmed(found.certificate, tmp_path) == PROVEN
    assert confirmed(tied.auditor.explain(tied.row, within=25).certificate, tmp_path) == PROVEN
    assert tied.auditor.sensitivity("a").upper >= max(b - a for (_, a), (_, b) in pairs_of(tied, "a", tied.table))


@pytest.mark.parametrize(("solver", "seed"), [*(("search", seed) for seed in SEEDS), ("z3", 3)])
def test_an_explanation_holds_for_every_input_and_needs_each_feature(solver, seed, tmp_path):
    tied = Tied(seed, solver)
    why = tied.auditor.explain(tied.row, within=25)
    scores = [y for _, y in tied.within(why.term)]
    assert why.bounds == (min(scores), max(scores))
    assert tied.prediction - 25 <= min(scores) and max(scores) <= tied.prediction + 25
    for name in why.features:
        assert any(abs(y - tied.prediction) > 25 for _, y in tied.within(why.term.without(name)))
    assert why.widest
    assert confirmed(why.certificate, tmp_path) == PROVEN


def spreads(tied):
    """For each set of features, the least and the largest prediction while they stay in the row's cells."""
    own = {name: tied.cell(name, value) for name, value in tied.row.items()}
    alike = [({name for name in own if tied.cell(name, x[name]) == own[name]}, y) for x, y in tied.table]
    for size in range(len(own) + 1):
        for held in itertools.combinations(own, size):
            scores = [y for same, y in alike if same.issuperset(held)]
            yield held, min(scores), max(scores)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_shortest_the_tightest_and_the_list_of_all_explanations(seed, tmp_path):
    tied = Tied(seed)
    table = list(spreads(tied))
    enough = [held for held, low, high in table if tied.prediction - 25 <= low and high <= tied.prediction + 25]
    shortest = tied.auditor.explain(tied.row, within=25, minimum=True)
    assert shortest.fewest == (len(enough[0]), len(enough[0]))
    tightest = tied.auditor.explain(tied.row, reasons=2)
    best = min(high - low for held, low, high in table if len(held) <= 2)
    assert tightest.best == (best, best)
    listed = tied.auditor.alternatives(tied.row, 200, within=25)
    assert listed.complete
    assert min(len(why.features) for why in listed) == len(enough[0])
    certificates = [each.bound_certificate for each in (shortest, tightest)] + [listed.certificate]
    for certificate in certificates + [why.certificate for why in (shortest, tightest, *listed)]:
        assert confirmed(certificate, tmp_path) == PROVEN


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("vary", [["a"], ["b", "job"], ["c"], ["job"]])
def test_varied_features_take_their_followers_with_them(seed, vary, tmp_path):
    tied = Tied(seed)
    rows = tied.rng.choice([None, tied.rng.sample(tied.inputs, 3)])
    pairs = pairs_of(tied, vary, tied.table)
    largest = max(second - first for (_, first), (_, second) in pairs)
    found = tied.auditor.sensitivity(vary, rows=rows)
    assert (found.lower, found.upper) == (largest, largest)
    assert confirmed(found.certificate, tmp_path) == PROVEN
    assert not largest or all(map(tied.exists, found.witness.inputs))
    cutoff = tied.prediction + 5
    crosses = any(first < cutoff < second for (_, first), (_, second) in pairs)
    decided = tied.auditor.sensitivity(vary, decision=True, cutoff=cutoff, rows=rows)
    assert confirmed(decided.certificate, tmp_path) == (REFUTED if crosses else PROVEN)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("feature", "abc")
def test_raising_a_feature_inside_its_cell_counts(seed, feature, tmp_path):
    tied = Tied(seed)
    rows = tied.rng.choice([None, tied.rng.sample(tied.inputs, 3)])
    numbers = [(x, y) for x, y in tied.table if x[feature] is not None]
    falls = [a - b for (x, a), (z, b) in pairs_of(tied, [feature], numbers) if x[feature] <= z[feature]]
    found = tied.auditor.monotone(feature, rows=rows)
    assert (found.lower, found.upper) == (max(falls), max(falls))
    assert confirmed(found.certificate, tmp_path) == (REFUTED if max(falls) else PROVEN)


def near_some_rows(tied, free=()):
    rows = tied.rng.sample(tied.inputs, 3)
    moves = {"a": Move(1), "c": Move(50, relative=True)} | dict.fromkeys(free)

    def reaches(row, x):
        far = {"a": 1, "c": row["c"] / 2}
        return all(
            name in free
            or x[name] == row[name]
            or (name in far and None not in (x[name], row[name]) and abs(x[name] - row[name]) <= far[name])
            for name in INPUTS
        )

    context = tied.context.near(Near(moves, [4, 7, 9], [tied.space.row(row) for row in rows]))
    return context, [(x, y) for x, y in tied.table if any(reaches(row, x) for row in rows)]


@pytest.mark.parametrize("seed", SEEDS)
def test_near_rows_a_claim_covers_what_the_moves_reach(seed, tmp_path):
    tied = Tied(seed)
    context, table = near_some_rows(tied)
    found = find_range(context, tied.auditor.term(), 0, Budget())
    assert (found.lower, found.upper) == (min(y for _, y in table), max(y for _, y in table))
    assert confirmed(found.certificate, tmp_path) == PROVEN
    context, table = near_some_rows(tied, free=["b"])
    change = ScoreChange(Pair(context.space, [tied.space.index("b")]), tied.auditor.term(), (0, 0), (1,), None)
    compared = difference(context, change, Budget())
    assert compared.lower == compared.upper == max(b - a for (_, a), (_, b) in pairs_of(tied, ["b"], table))
    assert confirmed(compared.certificate, tmp_path) == PROVEN


@pytest.mark.parametrize("seed", SEEDS)
def test_drift_is_over_the_inputs_that_exist(seed, tmp_path):
    tied = Tied(seed)
    previous = tied.model()
    found = tied.auditor.drift(previous)
    assert found.lower == found.upper == max(abs(y - evaluate(previous, x)) for x, y in tied.table)
    assert confirmed(found.certificate, tmp_path) == PROVEN


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("nearest", [False, True])
def test_the_cheapest_change_is_to_the_inputs(seed, nearest, tmp_path):
    tied = Tied(seed)
    weights = {name: tied.rng.choice([0, 0.5, 1, 1, 3]) for name in INPUTS}
    fixed = tied.rng.sample(INPUTS, tied.rng.choice([0, 1, 3]))
    target = tied.prediction + tied.rng.choice([10, 40, 80])

    def length(old, new):
        return abs(new - old) if nearest and isinstance(old, float) and isinstance(new, float) else old != new

    reached = [x for x, y in tied.table if y >= target and all(x[name] == tied.row[name] for name in fixed)]
    costs = [sum(weights[name] * length(tied.row[name], x[name]) for name in INPUTS) for x in reached]
    found = tied.auditor.contrast(tied.row, to={"at_least": target}, nearest=nearest, weights=weights, fixed=fixed)
    assert found.cost == min(costs, default=None)
    assert found.witness in reached if reached else found.impossible
    assert found.smallest or found.impossible
    assert confirmed(found.certificate, tmp_path) == PROVEN
