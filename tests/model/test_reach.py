"""The walks that numpy takes a level at a time, against a table of every point's score."""

import itertools
import random

import numpy as np
import pytest

from auditor import load_model
from auditor.model import pair as pair_module
from auditor.model import reach
from auditor.model.lines import Lines
from auditor.model.narrowing import Paths, as_sets
from auditor.model.pair import Pair
from auditor.model.score import Layout, with_cells
from auditor.model.space import Space
from auditor.model.variable import cells_in, run_of
from tests.solvers.test_oracles import BruteForce, bushy, small
from tests.support.ensembles import evaluate, inputs, random_document


def many_labels(seed):
    """More categories than a 64-bit integer has bits."""
    features = [
        {"name": "zone", "type": "categorical", "categories": [f"z{i}" for i in range(70)], "other": False},
        {"name": "x", "type": "numeric"},
    ]
    return random_document(seed, trees=12, outputs=2, features=features)


DOCUMENTS = [*(random_document(seed, outputs=2) for seed in range(20)), many_labels(0)]
each_document = pytest.mark.parametrize("document", DOCUMENTS, ids=range(len(DOCUMENTS)))


def best_leaves(document, box):
    """The cheap bound of output 0, from a table for each tree alone. It is in steps of the document's grid."""
    space = Space(load_model(document))
    unseen = {v.name: v.labels[-1] for v in space.variables if v.labels}
    rows = []
    for row in inputs(document):
        point = space.point(tuple(unseen[name] if x == "unseen" else x for name, x in row.items()))
        if all((cells >> cell) & 1 for cell, cells in zip(point, box)):
            rows.append(row)
    alone = [document | {"trees": [tree], "outputs": [{}]} for tree in document["trees"] if tree["output"] == 0]
    best = sum(max(evaluate(one, row) for row in rows) for one in alone)
    return (document["outputs"][0]["base"] + best) << space.grid.k


@each_document
@pytest.mark.parametrize("at_once", [150_000, 8])
def test_the_ceiling_is_the_sum_of_each_tree_s_best_leaf(document, at_once, monkeypatch):
    monkeypatch.setattr(reach, "_NODES_AT_ONCE", at_once)
    truth, rng = BruteForce(document, inputs(document)), random.Random(0)
    for box in (truth.random_box(rng) for _ in range(3)):
        expected = best_leaves(document, box)
        found = reach.ceiling(truth.scores[0], box)
        takes_a_short_cut = at_once == 8 and box == truth.layout.full  # which counts leaves that nothing reaches
        assert found >= expected if takes_a_short_cut else found == expected
        assert reach.ceiling(truth.scores[0], box, stop=lambda: True) >= expected


@pytest.mark.parametrize("seed", range(12))
def test_a_line_has_the_score_of_each_cell(seed):
    truth = [bushy(0), BruteForce(many_labels(1), inputs(many_labels(1)))][seed] if seed < 2 else small(seed)
    points = random.Random(seed).choices(list(truth.table), k=4)
    for v, size in enumerate(truth.layout.size):
        expected = [[truth.table[with_cells(point, v, cell)][0] for cell in range(size)] for point in points]
        assert [reach.line(truth.scores[0], point, v).tolist() for point in points] == expected
        assert Lines(truth.scores[0], v)(np.array(points, np.int32)).tolist() == expected


@pytest.mark.parametrize("loose", [1, 70])
def test_a_path_leaves_each_variable_the_cells_that_its_steps_allow(loose):
    """Among 130 variables, some share a bit of the mask that tells which ones a path has tested."""
    rng, ordered = random.Random(loose), 6
    layout = Layout((ordered + loose,) * 130, (ordered,) * 130, (ordered,) * 130)
    boxes = [layout.full, with_cells(layout.full, 1, run_of(2, 4))]
    paths = Paths(layout, boxes)
    expected = dict(zip(paths.begin(np.arange(2)).tolist(), boxes))
    for _ in range(300):
        path, v = rng.choice(list(expected)), rng.choice([1, 64, 127, 5])
        first, end, others = cells = paths.cells(np.array([path]), np.array([v]))
        assert run_of(int(first[0]), int(end[0]) - 1) | (int(others[0]) << ordered) == expected[path][v]

        cut, listed, side = rng.randint(0, ordered), rng.getrandbits(loose), rng.randrange(2)
        part = cells.divided(np.array([cut]), as_sets([listed], layout))[side]
        yes = run_of(0, cut - 1) | (listed << ordered)
        left = expected[path][v] & (yes, ~yes)[side]
        assert part.has_any[0] == bool(left)
        (longer,) = paths.extend(np.array([path]), np.array([v]), part).tolist()
        expected[longer] = with_cells(expected[path], v, left)


@each_document
@pytest.mark.parametrize("batches_in_time", [0, 2, 1000])
def test_differences_hold_on_each_of_several_boxes_whenever_they_are_stopped(document, batches_in_time, monkeypatch):
    """The trees that were not multiplied out in time stay apart, and the value is the same."""
    truth, rng = BruteForce(document, inputs(document)), random.Random(batches_in_time)
    pair = Pair(Space(load_model(document)), [rng.randrange(len(truth.layout.size))])
    (v,) = pair.vary
    boxes = [with_cells(pair.double(truth.random_box(rng)), v, truth.random_box(rng)[v]) for _ in range(3)]
    batches = itertools.count()
    multiply = pair_module.multiply
    monkeypatch.setattr(pair_module, "_WORK_AT_ONCE", 1)
    monkeypatch.setattr(pair_module, "multiply", lambda *a: multiply(*a) if next(batches) < batches_in_time else None)

    for second_output in (0, 1):
        for box, difference in zip(boxes, pair.differences((0, second_output), boxes).on):
            score = difference.score
            for _ in range(30):
                point = tuple(rng.choice(list(cells_in(cells))) for cells in box)
                first, second = pair.inputs(point)
                expected = truth.table[second][second_output] - truth.table[first][0]
                assert difference.low <= score(point) == expected <= difference.high
