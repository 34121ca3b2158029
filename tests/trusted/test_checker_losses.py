"""Proofs by losses, written without the product: the checker accepts those of its manual, and no false claim."""

import itertools
import random

import pytest

from auditor import checker
from tests.support.handwritten import X, check, entry, goal, grid, model, refused
from tests.trusted.test_checker_covers import POINTS, VALUES, random_model, score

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
    return [UP, changes, list(order), str(int(price * 2 ** grid(m)))]


def test_one_step_shows_that_no_two_features_lose_enough(tmp_path):
    """The witness scores 15, and the two largest losses are 8 and 4."""
    for price in (2, 3, 4):
        assert check(tmp_path, SUM, needs(3, 2.5), losses=[step(SUM, FAR, price=price)]).status == checker.PROVEN
    for claim, price in [(needs(3, 3), 2), (needs(4, 2.5), 2), (needs(3, 2.5), 1), (needs(3, 2.5), 5)]:
        refused("may undo", tmp_path, SUM, claim, losses=[step(SUM, FAR, price=price)])
    refused("may undo", tmp_path, SUM, needs("201/100", 2.5, c=0), losses=[step(SUM, FAR, price=2)])
    refused("negative", tmp_path, SUM, needs(9, 20), losses=[step(SUM, FAR, price=-99)])


def test_a_price_is_for_the_unit_that_divides_the_weights(tmp_path):
    halves = dict.fromkeys(NAMES, 0.5)
    check(tmp_path, SUM, needs("3/2", 2.5, **halves), losses=[step(SUM, FAR, price=2)])
    refused("may undo", tmp_path, SUM, needs("151/100", 2.5, **halves), losses=[step(SUM, FAR, price=2)])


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


@pytest.mark.parametrize("seed", range(8))
def test_no_witness_and_no_price_proves_more_than_brute_force(seed, tmp_path):
    rng = random.Random(seed)
    m = random_model(rng)
    row = min(POINTS, key=lambda point: score(m, point))
    most = score(m, row) + rng.randint(2, 8)

    def explains(held):
        return all(score(m, point) <= most for point in POINTS if all(point[name] == row[name] for name in held))

    fewest = next(size for size in range(4) if any(map(explains, itertools.combinations(VALUES, size))))
    for point in POINTS:
        losses = [step(m, point, price=rng.choice([0, 1, 3, 9]))]
        refused("may undo", tmp_path, m, needs(fewest + 1, most, row), losses=losses)
