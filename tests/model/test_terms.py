"""Terms print as a person would write them, and read back."""

import math
import random

import numpy as np
import pytest

from auditor import InputError, load_model
from auditor.model.space import Space
from auditor.model.variable import run_of
from tests.support.ensembles import random_document

FEATURES = [
    {"name": "age", "type": "numeric"},
    {"name": "price is right", "type": "numeric"},
    {"name": "2nd floor", "type": "numeric"},
    {"name": "job", "type": "categorical", "categories": ["clerk", "self-employed", "a, b", "missing", "x or y"]},
    {"name": "sector", "type": "categorical", "categories": ["oil and gas", "retail", "Retail "], "other": False},
    {"name": "zone", "type": "categorical", "categories": [1, 2, 30], "other": False},
    {"name": "married", "type": "boolean"},
]


def space_of(features, nodes, settings=None):
    return Space(load_model(random_document(0, features=features) | {"trees": [{"nodes": nodes}]}), settings)


@pytest.fixture(scope="module")
def space():
    splits = [[f["name"], t] for f in FEATURES[:3] for t in (-1e-7, 0.1, 18, 2.5e20)]
    return space_of(FEATURES, [*(node for split in splits for node in (split, 0)), 1])


@pytest.mark.parametrize(
    ("typed", "printed"),
    [
        ("age>18", "age > 18"),
        ("18 < age <= 65", "18 < age ≤ 65"),
        ("65 >= age", "age ≤ 65"),
        ("age >= 18 AND age < 6.5e1", "18 ≤ age < 65"),
        (["age > 1", "age > 18"], "age > 18"),
        ("age = 18", "age is 18"),
        ("age is missing", "age is missing"),
        ("age is not missing", "age is not missing"),
        ("age <= 18 or missing", "age ≤ 18 or missing"),
        ("job == clerk", "job is clerk"),
        ("job != clerk", "job is not clerk"),
        ("job in [clerk, self-employed]", "job is clerk or self-employed"),
        ('job is "missing"', 'job is "missing"'),
        ("job is missing", "job is missing"),
        ("zone is 1 or 2", "zone is not 30"),
        ("married", "married is true"),
        ("not married", "married is false"),
        ("price is right > 3", "price is right > 3"),
        ("2nd floor < 3", "2nd floor < 3"),
        (None, "any input"),
    ],
)
def test_spellings(space, typed, printed):
    assert str(space.where(typed)) == printed


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("agee > 3", "did you mean 'age'"),
        ("job is clerc", "did you mean 'clerk'"),
        ("age > old", "not a number"),
        ("age > true", "not a number"),
        ("age > nan", "not a number"),
        ("age != 3", "one range"),
        ("job > clerk", "no order"),
        ("age", "write it as"),
        ("age > 3 and age < 2", "inconsistent"),
        ("job is clerk and job is self-employed", "inconsistent"),
        ("age > " + "1" * 200_000, "at most"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_literals(space, typed, message):
    with pytest.raises(InputError, match=message):
        space.where(typed)


def random_boxes(space):
    rng = random.Random(0)
    for _ in range(300):
        box = []
        for size, run in zip(space.layout.size, space.layout.run):
            cells = run_of(rng.randint(0, run), rng.randint(0, run) - 1) | rng.getrandbits(size) >> run << run
            box.append(cells or (1 << size) - 1)
        yield tuple(box)


def test_true_and_false_are_1_and_0_for_a_number(space):
    assert [space.where(f"age is {word}") for word in ("True", "no")] == [space.where(f"age = {n}") for n in (1, 0)]


def test_printed_literals_read_back(space):
    for box in random_boxes(space):
        assert space.box(space.where(space.term(box).literals)) == box


def test_a_printed_term_reads_back(space):
    for box in random_boxes(space):
        assert space.box(space.where(str(space.term(box)))) == box


def lower_side(threshold, precision, **setting):
    features = [{"name": "x", "type": "numeric", "precision": precision, "missing": False}]
    return str(space_of(features, [["x", threshold], 0, 1], {"x": setting}).term((1,)))


def last_before(x):
    """The largest float64 that, cast to float32, is below x: the threshold of XGBoost's test `< x`."""
    middle = (float(np.nextafter(x, np.float32(-np.inf))) + float(x)) / 2
    return middle if np.float32(middle) < x else math.nextafter(middle, -math.inf)


def test_thresholds_are_short():
    assert lower_side(0.1, "float64") == "x ≤ 0.1"
    assert lower_side(math.nextafter(0.1, 0), "float64") == "x < 0.1"
    assert lower_side(1 / 3, "float64") == "x ≤ 0.3333333333333333"
    assert lower_side(last_before(np.float32(0.1)), "float32") == "x < 0.1"
    assert lower_side(last_before(np.nextafter(np.float32(0.1), np.float32(1))), "float32") == "x ≤ 0.1"
    assert lower_side(last_before(np.float32(0)), "float32") == "x < 0"
    assert lower_side(17.5, "float64", integer=True) == "x ≤ 17"
    assert lower_side(last_before(np.float32(18)), "float32", integer=True) == "x ≤ 17"


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_no_shorter_threshold_selects_the_same_inputs(kind):
    rng = random.Random(1)
    for _ in range(150):
        first = kind(f"{rng.uniform(-10, 10):.{rng.randint(0, 17)}f}e{rng.randint(-8, 8)}")
        first = np.nextafter(first, kind(np.inf)) if first and rng.random() < 0.5 else first
        last = np.nextafter(first, kind(-np.inf))
        _, relation, text = lower_side(last_before(first) if kind is np.float32 else float(last), kind.__name__).split()
        assert kind(text) == {"≤": last, "<": first}[relation]
        digits = len(text.partition("e")[0].replace(".", "").strip("-0"))
        assert not any(kind(f"{float(x):.{n}e}") == x for x in (last, first) for n in range(digits - 1))


def test_a_float32_threshold_reads_back_as_the_same_cells():
    rng = random.Random(2)
    cuts = [np.float32(x) for x in (0, 1, -0.5, *(round(rng.uniform(-9, 9), rng.randint(1, 9)) for _ in range(50)))]
    cuts += [np.nextafter(x, np.float32(np.inf)) for x in cuts[1:]]
    nodes = [node for x in cuts for node in (["x", last_before(x)], 0)]
    space = space_of([{"name": "x", "type": "numeric", "precision": "float32"}], [*nodes, 1])
    for box in random_boxes(space):
        assert space.box(space.where(space.term(box).literals)) == box
