"""Random proofs and covers, written without the product: the checker accepts exactly those that its manual allows."""

import itertools
import random
from fractions import Fraction

import pytest

from auditor import checker
from tests.support.handwritten import B, C, X, check, entry, goal, grid, model, refused, steps

VALUES = {"x": [0, 1, 2, 3, None], "c": ["a", "b", "z"], "b": [False, True]}  # one in each cell
POINTS = [dict(zip(VALUES, point)) for point in itertools.product(*VALUES.values())]
RULER = [["x", 0, False], 0, ["x", 1, False], 0, ["x", 2, False], 0, 0]  # so that every model has the same cells


def random_model(rng, trees=3, depth=3):
    def tree(left):
        name = rng.choice("xxcb")
        test = rng.randrange(3) if name == "x" else rng.choice([["a"], ["b"], ["a", "b"]] if name == "c" else [[True]])
        return [[name, test, rng.random() < 0.5], *tree(left - 1), *tree(left - 1)] if left else [rng.randint(-9, 9)]

    outputs = [{"name": "y0", "base": rng.randint(1, 5)}]
    return model(*(tree(depth) for _ in range(trees)), RULER, features=[X, C, B]) | {"outputs": outputs}


def leaves(m, point):
    def read(nodes):
        if type(node := next(nodes)) is not list:
            return node
        yes, no, x = read(nodes), read(nodes), point[node[0]]
        return yes if (node[2] if x is None else x <= node[1] if node[0] == "x" else x in node[1]) else no

    return [m["outputs"][0]["base"], *(read(iter(tree["nodes"])) for tree in m["trees"])]


def score(m, point):
    return sum(leaves(m, point))


def random_proof(rng, box, depth):
    """Its steps, and the boxes at its tips. A box is a list of cells for each variable."""
    wide = [v for v, cells in enumerate(box) if len(cells) > 1]
    if not depth or not wide:
        return ["."], [box]
    first = sorted(rng.sample(box[v := rng.choice(wide)], rng.randrange(1, len(box[v]))))
    parts = ([*box[:v], cells, *box[v + 1 :]] for cells in (first, [c for c in box[v] if c not in first]))
    (a, tips), (b, more) = (random_proof(rng, part, depth - 1) for part in parts)
    text = f"{first[0]}-{first[-1]}" if first[-1] - first[0] == len(first) - 1 else ",".join(map(str, first))
    return [f"{v}:{text}", *a, *b], tips + more


def points(box, names=VALUES):
    return [[VALUES[name][c] for name, c in zip(names, cells)] for cells in itertools.product(*box)]


def whole(names=VALUES):
    return [list(range(len(VALUES[name]))) for name in names]


@pytest.mark.parametrize("seed", range(6))
def test_a_proof_reaches_the_sum_of_the_best_leaves_and_no_less(seed, tmp_path):
    m = random_model(rng := random.Random(seed), depth=8 if seed == 0 else 3)
    proof, tips = random_proof(rng, whole(), seed)
    top = max(sum(map(max, zip(*(leaves(m, dict(zip(VALUES, p))) for p in points(tip))))) for tip in tips)
    claim = {"kind": "bound", "term": {}, "goal": goal(None, top)}
    assert check(tmp_path, m, claim, proofs=[proof]).steps == len(proof)
    refused("does not hold", tmp_path, m, claim | {"goal": goal(None, top - 0.5)}, proofs=[proof])


@pytest.mark.parametrize("seed", range(4))
def test_paired_trees_count_as_one(seed, tmp_path):
    rng, names = random.Random(seed), [*VALUES, "x"]
    a, b = random_model(rng), random_model(rng)
    proof, tips = random_proof(rng, whole(names), seed)

    def best(tip):
        sides = [(leaves(a, dict(zip(VALUES, p))), leaves(b, dict(zip(names, p)))) for p in points(tip, names)]
        paired = sum(max(y[j] - x[i] for x, y in sides) for i, j in [(0, 0), (1, 2), (2, 1)])
        return paired + max(-x[3] for x, _ in sides) + max(y[3] for _, y in sides)

    top = max(map(best, tips)) * 2 ** grid(a, b)
    claim = {"kind": "difference", "term": {}, "vary": ["x"], "rising": False, "outputs": [0, 0], "at_most": None}
    claim, evidence = claim | {"directions": ["up"]}, {"proofs": [proof], "pairs": [[0, 1], [1, 0]]}
    assert check(tmp_path, [a, b], claim | {"ceilings": [str(top)]}, **evidence).status == checker.PROVEN
    refused("does not hold", tmp_path, [a, b], claim | {"ceilings": [str(top - 1)]}, **evidence)


@pytest.mark.parametrize("seed", range(8))
def test_the_least_cost_of_a_change(seed, tmp_path):
    m, row = random_model(rng := random.Random(seed)), rng.choice(POINTS)
    weights, metric, aim = {"x": 3, "c": 2}, ("features", "distance")[seed > 1], ("leave", "reach")[seed % 2]
    domain = [entry(X) | {"range": [0, 3], "integer": True}, entry(C), entry(B)]

    def cost(p):
        moved = abs(p["x"] - row["x"]) if metric == "distance" and None not in (p["x"], row["x"]) else None
        return sum(weights.get(n, 1) * (moved if n == "x" and moved else 1) for n in p if p[n] != row[n])

    limit = sorted(score(m, p) for p in POINTS)[-4] - 0.5
    best = min((p for p in POINTS if score(m, p) > limit), key=cost)
    proof, tips = random_proof(rng, whole(), 99)
    marks = iter("!" if score(m, dict(zip(VALUES, *points(tip)))) > limit else "." for tip in tips)
    evidence = {"proofs": [[next(marks) if step == "." else step for step in proof]], "witnesses": [best]}
    claim = {"kind": "contrast", "row": row, "goal": goal(None, limit) if aim == "leave" else goal(limit, None)}
    claim |= {"aim": aim, "fixed": [], "metric": metric, "weights": weights}
    found = check(tmp_path, m, claim | {"least": str(cost(best))}, domain, **evidence)
    assert found.sentence.endswith(f"does, at {cost(best)}, with the weights (x = 3, c = 2)")
    refused("does not hold", tmp_path, m, claim | {"least": f"{2 * cost(best) + 1}/2"}, domain, **evidence)


def test_branches_and_packs():
    cores, ones = [frozenset(pair) for pair in [(0, 1), (1, 2), (0, 2)]], [Fraction(1)] * 3
    packed, branched = [["pack", 2, [[0, 1], [1, 1], [2, 1]]]], [["branch", 0, [0, 1]], ["pack", 1, [[1, 1]]]]
    for cover, weights, least in [
        (packed, ones, 2),
        ([*branched, ["branch", 2, [2]], ["pack", 1, []]], ones, 2),
        ([*branched, ["pack", 1, [[2, 5]]]], [Fraction(1), Fraction(2), Fraction(5)], 2),
        ([["pack", 4, packed[0][2]]], [Fraction(1, 2)] * 3, 1),
    ]:
        checker.check_hitting(cover, cores, weights, Fraction(least))
        with pytest.raises(checker.Invalid, match="does not reach"):
            checker.check_hitting(cover, cores, weights, least + Fraction(1, 100))
    for cover, fault in [
        ([["pack", 1, [[0, 2], [1, -1], [2, -1]]]], "already met"),
        ([["pack", -1, []]], "too full"),
        ([["pack", 1, []]] * 2, "after its end"),
        ([["branch", 0, [0]], ["pack", 1, []]], "wrong branch"),
        ([branched[0], ["branch", 1, [2]]], "wrong branch"),
    ]:
        with pytest.raises(checker.Invalid, match=fault):
            checker.check_hitting(cover, cores, ones, Fraction(0))


def term_of(box):
    x, c, b = ([VALUES[name][cell] for cell in cells] for name, cells in zip(VALUES, box))
    numbers = [n for n in x if n is not None]
    ends = numbers and [numbers[0] or None, None if numbers[-1] == 3 else numbers[-1]]
    return {
        "x": {"range": ends or None, "missing": None in x},
        "c": {"categories": [label for label in c if label != "z"], "other": "z" in c, "missing": False},
        "b": {"categories": b, "other": False, "missing": False},
    }


@pytest.mark.parametrize("shape", ["literals", "widest"])
@pytest.mark.parametrize("seed", range(18))
def test_a_list_is_complete_only_with_every_largest_explanation(seed, shape, tmp_path):
    m, row = random_model(rng := random.Random(seed)), rng.choice(POINTS) | {"x": [0, 1, 2, 3, None, 1][seed % 6]}
    limit = max(score(m, row), sorted(score(m, p) for p in POINTS)[20])
    own, bad = [VALUES[n].index(row[n]) for n in VALUES], [p for p in POINTS if score(m, p) > limit]
    terms, cover = [], []

    def cuts(v, cell):
        size, mine = len(whole()[v]), own[v]
        if (v and shape == "literals") or (not v and mine == 4):
            return [{mine}]
        if v or (cell == 4 and shape == "widest"):
            return [set(range(size)) - {cell}]
        if shape == "widest":
            return [set(range(cell + 1, 5)) if cell < mine else {*range(cell), 4}]
        sides = [set(range(mine, 4))] * (mine > 0) + [set(range(mine + 1))] * (mine < 3)
        return [side for side in sides if cell not in side]

    def grow(box, barred):
        cells = ([VALUES[n].index(p[n]) for n in VALUES] for p in bad)
        w, inside = next(((w, p) for w, p in enumerate(cells) if all(map(set.__contains__, box, p))), (None, None))
        cover.append(["listed", len(terms)] if w is None else ["branch", w])
        if w is None:
            return terms.append(term_of(list(map(sorted, box))))
        parts = [(v, box[v] & cut) for v, cell in enumerate(inside) if cell != own[v] for cut in cuts(v, cell)]
        parts = [(v, cut) for v, cut in parts if not any(v == u and cut <= other for u, other in barred)]
        for n, (v, cut) in enumerate(parts):
            grow([*box[:v], cut, *box[v + 1 :]], barred + parts[:n])

    grow(list(map(set, whole())), [])
    claim = {"kind": "complete", "row": row, "goal": goal(None, limit), "shape": shape}
    domain, evidence = [entry(X) | {"integer": True}, entry(C), entry(B)], {"witnesses": bad, "cover": cover}
    assert check(tmp_path, m, claim | {"terms": terms}, domain, **evidence).status == checker.PROVEN
    only = term_of([[cell] for cell in own])
    for t in (t for t, term in enumerate(terms) if term != only):
        refused("not inside", tmp_path, m, claim | {"terms": [*terms[:t], only, *terms[t + 1 :]]}, domain, **evidence)
    refused("shape", tmp_path, m, claim | {"terms": terms, "shape": "any"}, domain, **evidence)
    refused("after its end", tmp_path, m, claim | {"terms": terms}, domain, witnesses=bad, cover=cover * 2)


def test_a_cut_off_belongs_to_the_lower_side(tmp_path):
    m = model([["x", 0, True], 0, 8])
    claim = {"kind": "same_decision", "term": {}, "vary": ["x"], "outputs": [0, 0]}
    assert check(tmp_path, m, claim | {"cutoffs": [8, 8]}, proofs=[["."]] * 2)
    assert check(tmp_path, m, claim | {"cutoffs": [-1e-30, -1e-30]}, proofs=[[".1"]] * 2)
    for cutoff, step in itertools.product((0, 8 - 1e-15), (".", ".1", ".2")):
        refused("does not hold", tmp_path, m, claim | {"cutoffs": [cutoff] * 2}, proofs=[[step]] * 2)
    flat, claim = model([4]), claim | {"vary": []}
    renamed = model([6]) | {"outputs": [{"name": "old", "base": 0}]}
    found = check(tmp_path, [flat, renamed], claim | {"cutoffs": [1, 3]}, proofs=[[".2"]] * 2)
    assert "whether y0 is above 1 (on the other side, whether old is above 3)" in found.sentence
    even = model([["x", 0, True], 0, 1e-10], link="sigmoid")  # 0.5 is not above 0.5
    refused("does not hold", tmp_path, even, claim | {"vary": ["x"], "cutoffs": [0.5, 0.5]}, proofs=[[".1"]] * 2)
    for first in (".1", ".2"):
        refused("does not hold", tmp_path, [flat, model([6])], claim | {"cutoffs": [3, 7]}, proofs=[[first], ["."]])
    refused("no witness", tmp_path, [flat] * 2, claim | {"cutoffs": [9, 9]}, witnesses=[{"x": 0}, {}])


def test_the_questions_about_classes(tmp_path):
    m = model([3], [2], [1], outputs=3, classes=["a", "b", "c"])
    claim = {"kind": "same_decision", "term": {}, "vary": ["x"], "outputs": None, "cutoffs": None}
    questions = check(tmp_path, m, claim, proofs=[[".4"]] * 6).questions
    for (a, b), question in zip(itertools.permutations(range(3), 2), questions, strict=True):
        for scores in itertools.product(itertools.product(range(2), repeat=3), repeat=2):
            totals = [sum(sign * scores[side][o] for sign, side, o in terms) for terms in question.sums]
            disagree = [side.index(max(side)) for side in scores] == [a, b]
            assert all(total > limit for total, limit in zip(totals, question.limits)) == disagree
    refused("classes differ", tmp_path, model([3], classes=["a", "b"]), claim)


def test_a_refund_is_the_largest_in_the_box(tmp_path):
    m = model([["x", 0, False], 0, ["x", 1, False], 0, ["x", 2, False], 8, 0])
    claim, step = {"kind": "bound", "term": {}, "goal": goal(None, 7)}, f"+{grid(m)};0,0,0,2,8,3,0"
    refused("does not hold", tmp_path, m, claim, proofs=[["0:0,2", step, "."]])
    claim = {"kind": "difference", "term": {}, "vary": ["x"], "rising": False, "outputs": [0, 0], "at_most": None}
    assert check(tmp_path, m, claim | {"directions": ["up"], "ceilings": steps(m, 8)}, proofs=[["+0;1,1,5"]])


def test_an_extreme_lies_in_the_term(tmp_path):
    m, term = model([["x", 0, True], 0, ["x", 1, True], 8, 0]), {"x": {"range": [1.5, 2], "missing": False}}
    claim = {"kind": "range", "term": term, "output": 0, "ceilings": steps(m, 0, 1), "attained": steps(m, 0, 0)}
    assert "within [0, 1]" in check(tmp_path, m, claim, proofs=[["."]] * 2, extremes=[{"x": 1.5}, {"x": 2}]).sentence
    for x in (1.25, 2.5, None):
        refused("not attained", tmp_path, m, claim, proofs=[["."]] * 2, extremes=[{"x": 2}, {"x": x}])
