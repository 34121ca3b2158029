"""Proofs by losses, written without the product: the checker accepts those of its manual, and no false claim."""

import itertools
import random
from fractions import Fraction

import pytest

from auditor import checker
from tests.support.ensembles import evaluate, random_document
from tests.support.handwritten import B, C, X, check, entry, goal, grid, model, refused

NAMES = "abcd"
FEATURES = [X | {"name": name, "missing": False} for name in NAMES]
ROW = dict.fromkeys(NAMES, 0)
FAR = dict.fromkeys(NAMES, 1)
SUM = model(*([[name, 0, False], 0, gain] for name, gain in zip(NAMES, (8, 4, 2, 1))), features=FEATURES)
BOTH = model([["a", 0, False], 0, ["b", 0, False], 0, 8], features=FEATURES[:2])  # 8 if a and b both move
UP = 1


def needs(least, most, row=ROW, **weights):
    return {"kind": "needs", "row": row, "goal": goal(None, most), "weights": weights, "least": str(least)}


def step(m, changes, order=(), price=0):
    return [UP, changes, list(order), str(Fraction(price) * 2 ** grid(m))]


def test_one_step_shows_that_no_two_features_lose_enough(tmp_path):
    """The witness scores 15, and the two largest losses are 8 and 4."""
    for price in (2, 3, 4):
        assert check(tmp_path, SUM, needs(3, 2.5), losses=[step(SUM, FAR, price=price)]).status == checker.PROVEN
    for claim, price in [(needs(3, 3), 2), (needs(4, 2.5), 2), (needs(3, 2.5), 1), (needs(3, 2.5), 5)]:
        refused("may undo", tmp_path, SUM, claim, losses=[step(SUM, FAR, price=price)])
    refused("may undo", tmp_path, SUM, needs("201/100", 2.5, c=0), losses=[step(SUM, FAR, price=2)])
    refused("not a number such as", tmp_path, SUM, needs(9, 20), losses=[step(SUM, FAR, price=-99)])


def test_a_price_is_for_the_unit_that_divides_the_weights(tmp_path):
    halves = dict.fromkeys(NAMES, 0.5)
    check(tmp_path, SUM, needs("3/2", 2.5, **halves), losses=[step(SUM, FAR, price=2)])
    refused("may undo", tmp_path, SUM, needs("151/100", 2.5, **halves), losses=[step(SUM, FAR, price=2)])


def test_a_price_may_be_a_ratio(tmp_path):
    """A weight of many digits is so many units that one of them is worth only about three steps."""
    weight = 0.14285714285714285
    sevenths = dict.fromkeys(NAMES, weight)
    units = Fraction(str(weight)).numerator
    losses = [step(SUM, FAR, price=Fraction(2, units))]
    check(tmp_path, SUM, needs("3/10", 2.5, **sevenths), losses=losses)
    refused("may undo", tmp_path, SUM, needs("43/100", 2.5, **sevenths), losses=losses)


def test_each_listed_variable_that_fits_has_a_case(tmp_path):
    first, a_held, b_held = step(SUM, FAR, [0, 1]), step(SUM, {}, price=8), step(SUM, {}, price=8)
    claim = needs(2, 6)
    check(tmp_path, SUM, claim, losses=[first, a_held, b_held])
    refused("leave a case open", tmp_path, SUM, claim, losses=[first, a_held])
    refused("after their end", tmp_path, SUM, claim, losses=[first, a_held, b_held, b_held])
    refused("may undo", tmp_path, SUM, needs(2, 7), losses=[first, a_held, b_held])  # with a held, it scores 7
    check(tmp_path, SUM, needs(2, 7, a=2), losses=[first, b_held])


def test_a_barred_variable_loses_nothing_and_cannot_be_listed(tmp_path):
    first, a_held = step(SUM, FAR, [0, 1]), step(SUM, {}, price=8)
    check(tmp_path, SUM, needs(2, 2), losses=[first, a_held, step(SUM, {})])
    for order in ([0], [1], [2, 2]):
        refused("chosen or barred", tmp_path, SUM, needs(2, 2), losses=[first, a_held, step(SUM, {}, order)])
    for order in ([-1], [4]):
        refused("out of range", tmp_path, SUM, needs(1, 2), losses=[step(SUM, FAR, order, price=8)])


def test_each_of_two_variables_that_a_leaf_needs_can_lose_it(tmp_path):
    row, far = {"a": 0, "b": 0}, {"a": 1, "b": 1}
    check(tmp_path, BOTH, needs(1, 4, row), losses=[step(BOTH, far, price=8)])
    for order in ([0], [1]):
        refused("may undo", tmp_path, BOTH, needs(2, 4, row), losses=[step(BOTH, far, order, price=8)])


def test_losses_are_exact_to_one_step_of_the_grid(tmp_path):
    one = 2.0**-55  # a step, on the grid that the tree of `c` sets
    alone = [["a", 0, False], 0, one]
    either = [["a", 0, False], ["b", 0, False], 0, 3 * one, ["b", 0, False], 3 * one, 4 * one]
    for tree in (alone, either):
        m = model(tree, [["c", 0, False], 0, -1], features=FEATURES)
        moved = {"a": 1, "b": 1}
        check(tmp_path, m, needs(1, 0), losses=[step(m, moved, price=3 * one)])
        refused("may undo", tmp_path, m, needs(3, 0), losses=[step(m, moved)])


def test_a_witness_within_rounding_proves_nothing(tmp_path):
    m = SUM | {"sum": SUM["sum"] | {"precision": "float32"}}
    check(tmp_path, m, needs(3, 2.99), losses=[step(m, FAR, price=2)])
    refused("may undo", tmp_path, m, needs(3, 2.9999999), losses=[step(m, FAR, price=2)])


def test_what_a_step_may_not_rest_on(tmp_path):
    claim, good = needs(3, 2.5), step(SUM, FAR, price=2)
    ruled = [*map(entry, FEATURES), {"rule": ["==", "a", "d"]}]
    refused("formulas and rules", tmp_path, SUM, claim, ruled, losses=[good])
    refused("outside the domain", tmp_path, SUM, claim, losses=[step(SUM, FAR | {"a": None}, price=2)])
    refused("without a limit", tmp_path, SUM, claim, losses=[[0, *good[1:]]])
    refused("more evidence", tmp_path, SUM, claim, losses=[good], witnesses=[FAR])
    refused("leave a case open", tmp_path, SUM, claim, losses=[])


def test_a_step_is_refused_for_its_form_alone(tmp_path):
    claim, good = needs(1, 2), step(SUM, FAR, [0], price=8)
    check(tmp_path, SUM, claim, losses=[good])
    for place, wrong_values in enumerate(
        [[True, -1, 1.0], [FAR | {"e": 1}, FAR | {"a": True}, []], [[False], [0.0], ""], [0, "0.5", "1/0"]]
    ):
        for wrong in wrong_values:
            forged = [*good[:place], wrong, *good[place + 1 :]]
            refused("type|range|malformed|such as", tmp_path, SUM, claim, losses=[forged])


# Every kind of variable: numbers of which some count as missing, labels, whole numbers in a range, and a one-hot group.
COLUMNS = [X | {"missing_range": [1.25, 1.5]}, C, X | {"name": "n"}, X | {"name": "p"}, B]
DOMAIN = [
    entry(X),
    entry(C),
    {"name": "n", "range": [1, 3], "integer": True, "missing": False},
    {"name": "g", "categories": ["p", "b"], "other": True, "missing": False, "one_hot": {"p": "p", "b": "b"}},
]
VALUES = {"x": [0, 1, 1.125, 1.5, 2, 3, 4, None], "c": ["a", "b", "z"], "n": [1, 2, 3], "g": ["p", "b", "z"]}
INPUTS = [dict(zip(VALUES, values)) for values in itertools.product(*VALUES.values())]


@pytest.mark.parametrize("seed", range(6))
def test_a_forger_who_keeps_each_step_that_passes_proves_the_truth_and_no_more(seed, tmp_path):
    rng = random.Random(seed)
    m = model(*(tree["nodes"] for tree in random_document(seed, 8, features=COLUMNS)["trees"]), features=COLUMNS)
    scores = [evaluate(m, x | {"p": x["g"] == "p", "b": x["g"] == "b"}) for x in INPUTS]
    row = INPUTS[scores.index(min(scores))]
    most = min(scores) + (max(scores) - min(scores)) // 3
    witnesses = [x for x, score in zip(INPUTS, scores) if score > most]
    weights = {name: rng.choice([1, 2, 3]) for name in VALUES}

    def explains(held):
        return all(any(x[name] != row[name] for name in held) for x in witnesses)

    def can_forge(least, tries):
        kept = []
        for _ in range(tries):
            order = rng.sample(range(len(VALUES)), rng.randrange(3))
            tried = [*kept, step(m, rng.choice(witnesses), order, price=rng.choice([0, 5, "40/3", 40]))]
            try:
                return bool(check(tmp_path, m, needs(least, most, row, **weights), DOMAIN, losses=tried))
            except checker.Invalid as fault:
                if "leave a case open" in str(fault):
                    kept = tried
        return False

    subsets = [held for size in range(len(VALUES) + 1) for held in itertools.combinations(VALUES, size)]
    least = min(sum(map(weights.get, held)) for held in subsets if explains(held))
    assert can_forge(least, tries=2000)
    assert not can_forge(least + 1, tries=150)
