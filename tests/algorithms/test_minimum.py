import itertools
import random
from fractions import Fraction

import pytest

from auditor import Auditor, InputError, checker
from auditor.algorithms import hitting
from auditor.algorithms.cores import PlainShrinker, core_of, moved, shrinker
from auditor.algorithms.minimum import Shortest
from auditor.solvers.budget import Budget
from auditor.solvers.search import Search
from tests.support.ensembles import evaluate
from tests.support.paths import LOAN
from tests.support.subsets import APPLICANT, SEEDS, Problem, accepted, rejected, rounded


@pytest.mark.parametrize(("solver", "seed"), SEEDS)
def test_minimum_is_that_of_brute_force(solver, seed, tmp_path):
    p = Problem(seed, solver, wide=seed % 2)
    sufficient = p.sufficient()
    for weights in (None, {name: p.rng.choice([0, 0.1, 0.7, 1, 2.5]) for name in p.names}):

        def weight(held, weights=weights):
            return sum(Fraction(str(weights[name])) if weights else 1 for name in held)

        least, why = (
            min(map(weight, sufficient)),
            p.auditor.explain(p.row, within=p.within, minimum=True, weights=weights),
        )
        assert why.minimum and why.fewest == (float(least), float(least)) and why.reason is None
        assert frozenset(why.features) in sufficient and weight(why.features) == least
        assert Fraction(accepted(why.bound_certificate, tmp_path)["least"]) == least
        assert accepted(why.certificate, tmp_path)["widest"]


@pytest.mark.parametrize("seed", range(12))
def test_any_budget_gives_a_certified_range(seed, tmp_path):
    p = Problem(seed, wide=True)
    least = min(map(len, p.sufficient()))
    for nodes in (0, 30, 300, 900):
        why = Auditor(p.document, nodes=nodes).explain(p.row, within=p.within, minimum=True)
        assert why.fewest[0] <= least <= why.fewest[1] == len(why.features)
        assert why.minimum == (why.fewest[0] == why.fewest[1]) and (why.minimum or why.reason == "nodes")
        assert int(accepted(why.bound_certificate, tmp_path)["least"]) == why.fewest[0]
        accepted(why.certificate, tmp_path)


@pytest.mark.parametrize("solver", ["search", "z3"])
def test_a_top_that_was_found_just_in_time_is_not_proven_again(solver, monkeypatch, tmp_path):
    """Holding a alone is enough. G frees it first, so it is a later candidate that lowers the top."""
    model = rounded({"a": 1000, "b": 300, "c": 300, "d": 300})
    model["trees"] += [{"nodes": [["d", [True]], leaf, 0]} for leaf in (900, -900)]  # so that the proof needs a split
    auditor = Auditor(model, solver=solver)
    row = dict.fromkeys("abcd", False)
    minimise = Shortest.minimise

    def minimise_to_the_last_moment(search, budget):
        search._rank = [0, 1, 1, 1]
        minimise(search, budget)
        assert search._explanation is None
        budget.whole.deadline = 0
        monkeypatch.setattr(Search, "decide", lambda *_, **__: pytest.fail("a proof was sought after the deadline"))

    monkeypatch.setattr(Shortest, "minimise", minimise_to_the_last_moment)
    why = auditor.explain(row, within=1100, minimum=True)
    assert why.features == ["a"]
    accepted(why.certificate, tmp_path)


@pytest.mark.parametrize("seed", range(10))
def test_fewest_features_that_keep_a_class(seed, tmp_path):
    p = Problem(seed, outputs=3)
    scores = [[evaluate(p.document, x, o) for o in range(3)] for x, _ in p.table]
    leads = [[s[o] > max(s[:o] + s[o + 1 :]) for o in range(3)] for s in scores]
    p.row, own = next((x, lead) for (x, _), lead in zip(p.table, leads) if any(lead))
    p.table, p.prediction, p.within = [(x, lead == own) for (x, _), lead in zip(p.table, leads)], True, 0
    why = p.auditor.explain(p.row, decision=True, minimum=True)
    assert why.fewest[0] <= min(map(len, p.sufficient())) == why.fewest[1]
    assert why.minimum or why.reason == "rounding"  # a tie
    accepted(why.bound_certificate, tmp_path)


@pytest.mark.parametrize("solver", ["search", "z3"])
def test_a_witness_within_rounding_leaves_the_range_open(solver, tmp_path):
    auditor = Auditor(rounded({"a": 100, "b": 500, "c": 600}), solver=solver)
    why = auditor.explain(dict.fromkeys("abc", False), within=100, minimum=True)
    assert (why.fewest, why.minimum, why.reason) == ((2, 3), False, "rounding")
    assert accepted(why.bound_certificate, tmp_path)["least"] == "2"


@pytest.mark.parametrize("seed", range(30))
def test_hitting_sets_are_those_of_brute_force(seed):
    rng = random.Random(seed)
    weights = [rng.randint(0, 9) if seed % 2 else 1 for _ in range(10)]
    sets = hitting.HittingSets(
        weights, [sum(1 << v for v in rng.sample(range(10), rng.randint(2, 4))) for _ in range(25)]
    )
    least = min(sets.weight(s) for s in range(1 << 10) if all(s & core for core in sets.cores))
    found, (used, steps) = sets.below(least + 1, Budget()), sets.below(least, Budget()).written()
    assert sets.weight(found) == least and all(found & core for core in sets.cores)
    cores = [frozenset(v for v in range(10) if sets.cores[c] >> v & 1) for c in used]
    checker.check_hitting(steps, cores, list(map(Fraction, weights)), Fraction(least))
    with pytest.raises(checker.Invalid):
        checker.check_hitting(steps, cores, list(map(Fraction, weights)), Fraction(least + 1))


@pytest.mark.parametrize("seed", range(30))
def test_the_kernel_moves_as_its_plain_twin_does(seed):
    p = Problem(seed)
    context = p.auditor._context
    oracle, sizes = context.both_ways(0), context.space.layout.size
    fast, plain = shrinker(context, oracle), PlainShrinker(oracle)
    for which in [(0,), (1,), (0, 1)] * 4:
        row, *points = [tuple(map(p.rng.randrange, sizes)) for _ in range(3)]
        points = dict(zip(which, points))
        limit = sum(oracle.scores[i](x) for i, x in points.items()) - p.rng.choice([1, 20 << context.space.grid.k])
        assert fast.shrink(row, points, limit) == plain.shrink(row, points, limit)
        score, top = oracle.scores[which[0]], fast.climb(row, 1, which[0])
        assert top[0] == row[0]
        assert all(score(moved(top, v, c)) <= score(top) for v in range(1, len(row)) for c in range(sizes[v]))
        found = fast.harvest(row, 0, which[0], score(row), True)
        assert all(score(x) > score(row) for x in found)
        assert not any(core_of(row, x) & core_of(row, y) for x, y in itertools.combinations(found, 2))


@pytest.mark.parametrize("seed", range(6))
def test_a_cover_too_long_to_keep_raises_no_bound(seed, monkeypatch, tmp_path):
    monkeypatch.setattr(hitting, "MOST_WORDS", 12)
    p = Problem(seed, wide=True)
    auditor = Auditor(p.document, timeout=None)
    why = auditor.explain(p.row, within=p.within, minimum=True)
    assert why.fewest[1] == min(map(len, p.sufficient())) and (why.minimum or why.reason == "nodes")
    assert int(accepted(why.bound_certificate, tmp_path)["least"]) == why.fewest[0]
    accepted(auditor.explain(p.row, reasons=4).bound_certificate, tmp_path)


def test_a_one_hot_group_is_one_feature():
    groups = {"g": {"one_hot": ["g_a", "g_b"]}}
    auditor = Auditor(rounded({"g_a": 100, "g_b": 200, "c": 1}), groups)
    why = auditor.explain({"g_a": False, "g_b": False, "c": False}, within=50, minimum=True)
    assert (why.features, why.fewest) == (["g"], (1, 1))


def test_false_lower_bounds_are_rejected(tmp_path):
    why = Auditor(LOAN).explain(APPLICANT, within=250, minimum=True)
    assert (why.fewest, why.features) == ((2, 2), ["income", "status"])
    rejected(
        why.bound_certificate,
        tmp_path,
        ("claim", "least", lambda _: "3"),
        ("claim", "weights", lambda _: {"income": 0.5}),
        ("claim", "goal", lambda goal: {**goal, "interval": [-100, 2500]}),
        ("evidence", "witnesses", lambda found: [{}] * len(found)),
        ("evidence", "witnesses", lambda found: found[:1]),
        ("evidence", "cover", lambda steps: steps[:-1]),
        ("evidence", "cover", lambda _: [["pack", 1, [[0, 2]]]]),
        ("evidence", "cover", lambda _: [["branch", 0, []]]),
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"weights": {"incme": 1}}, "income"),
        ({"weights": {"income": -1}}, "at least 0"),
        ({"weights": {"income": "x"}}, "number"),
        ({"weights": ["income"]}, "per feature"),
        ({"weights": {"income": 1}, "minimum": False}, "belongs"),
        ({"keep": ["income"]}, "keep"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        Auditor(LOAN).explain(APPLICANT, **{"within": 250, "minimum": True, **options})


@pytest.mark.parametrize("seed", range(24))
def test_every_kind_is_certified_under_links_rounding_and_sparse_tables(seed, monkeypatch, tmp_path):
    monkeypatch.setattr("auditor.solvers.search.indexing.MOST_FILTER_BYTES", 200)
    p, link = Problem(seed, wide=seed % 4 == 0), ["identity", "exp", "sigmoid"][seed % 3]
    document = p.document | {"sum": {"precision": "float32"}}
    if link != "identity":
        document["link"] = {"name": link, "scale": 0.01}
    auditor, asked = Auditor(document), {"within": p.within + 10, "raw": True}
    why = auditor.explain(p.row, minimum=True, **asked)
    sizes = [
        min(len(s) for s, *ends in p.subsets() if max(abs(y - p.prediction) for y in ends) <= p.within + slack)
        for slack in (10, 9)
    ]
    assert list(why.fewest) == sizes  # an input exactly on a limit can neither be allowed nor refute
    tight = auditor.explain(p.row, reasons=1)
    changes = [auditor.contrast(p.row, nearest=True, **asked), auditor.contrast(p.row, to={"cutoff": 0.6})]
    for result in (why, tight, auditor.alternatives(p.row, 999, **asked), *changes):
        accepted(result.certificate, tmp_path)
    for result in (why, tight):
        accepted(result.bound_certificate, tmp_path)
