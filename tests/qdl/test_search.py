"""The search against brute force and published optima, and its limits."""

import _thread
import os
import subprocess
import sys
import threading
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning

from qdl import QuantileTreeRegressor
from qdl.search import deepening
from qdl.search.bounds import choose_anchors, lower_bounds
from qdl.search.buckets import FINE_BUCKETS, ROUGH_BUCKETS
from qdl.search.budget import Budget
from qdl.search.covers import EVERY_ROW, prepare
from qdl.search.driver import search
from qdl.search.exact import solve
from qdl.search.lattice import Lattice
from qdl.search.pruning import ceiling, prune
from tests.support.paths import ROOT, SHARED, needs_shared
from tests.support.qdl_brute import optimum, pinball, random_task, random_weights


def assert_honest(model, X, y):
    """The trees keep to their limits, and really have the loss that the model reports."""
    real = pinball(y[:, None], model.predict(X), model.quantiles_)
    np.testing.assert_allclose(model.train_loss_, real, rtol=1e-9, atol=1e-14 * np.abs(y).sum())
    for tree, leaves in zip(model.trees_, model.apply(X).T):
        assert max(tree.depths()) <= model.max_depth
        assert np.array_equal(np.bincount(leaves, minlength=len(tree.rows)), tree.rows)
        assert tree.rows[tree.test < 0].min() >= model.min_support_


def assert_optimal(X, y, quantiles, leaf, **settings):
    model = QuantileTreeRegressor(quantiles, leaf=leaf, **settings).fit(X, y)
    expected = optimum(X, y, model.quantiles_, settings["max_depth"], settings["min_support"], leaf)
    np.testing.assert_allclose(model.train_loss_, expected, rtol=1e-8, atol=1e-14 * len(y) * np.abs(y).max())
    assert model.optimal_
    assert_honest(model, X, y)


def assert_optimal_with_weights(X, y, weights, quantiles, leaf, max_depth, min_support):
    X, quantiles = X.astype(bool), np.sort(quantiles)
    found = search(X, y, quantiles, max_depth, min_support, leaf == "linear", weights=weights)
    expected = optimum(X, y, quantiles, max_depth, min_support, leaf, weights)
    rounding = 1e-14 * weights.sum() * np.abs(y).max() if leaf == "linear" else 0  # of an interpolated prediction
    np.testing.assert_allclose(found.losses, expected, rtol=1e-8, atol=rounding)
    for tree, q, loss in zip(found.trees, quantiles, found.losses):
        leaves = tree.apply(X)
        assert pinball(y, tree.value[leaves], q, weights) == pytest.approx(loss, rel=1e-9, abs=rounding)
        assert np.array_equal(np.bincount(leaves, minlength=len(tree.rows)), tree.rows)
        assert tree.rows[tree.test < 0].min() >= min_support


def always_prune(monkeypatch):
    """Give the rough bounds no tries, and so few anchors that most quantiles lie between two."""
    monkeypatch.setattr(deepening, "_LEAST_TRIES", -1)
    monkeypatch.setattr(deepening, "_TRIES_PER_NODE", 0)
    monkeypatch.setattr(deepening, "_ROUGH_ANCHORS", 16)


def wide_task(rows=600, columns=20):
    random = np.random.default_rng(1)
    X = random.integers(0, 2, (rows, columns))
    return X, np.round(X[:, :6] @ np.arange(6) + 4 * (X[:, -1] ^ X[:, -2]) + random.normal(size=rows), 1)


@pytest.mark.parametrize("leaf", ["optimal", "linear"])
@pytest.mark.parametrize("seed", range(84))
def test_each_quantile_agrees_with_brute_force(seed, leaf):
    X, y, quantiles, settings = random_task(seed)
    assert_optimal(X, y, quantiles, leaf, **settings)


@pytest.mark.parametrize(("seed", "leaf"), [*((s, "optimal") for s in range(70)), *((s, "linear") for s in range(14))])
def test_weights_agree_with_brute_force(seed, leaf):
    X, y, quantiles, settings = random_task(seed)
    assert_optimal_with_weights(X, y, random_weights(seed, len(y), leaf), quantiles, leaf, **settings)


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize("seed", range(21))
def test_whole_weights_give_the_trees_of_repeated_rows(seed, linear):
    X, y, _, _ = random_task(seed, 40)
    copies = np.random.default_rng(seed).integers(1, 5, len(y))
    settings = np.arange(1, 10) / 10, 3, 1, linear
    weighted = search(X.astype(bool), y, *settings, weights=copies.astype(float))
    repeated = search(X.astype(bool).repeat(copies, axis=0), y.repeat(copies), *settings)
    for ours, theirs in zip(weighted.trees, repeated.trees):
        assert ours.test.tolist() == theirs.test.tolist()
        assert ours.value.tolist() == theirs.value.tolist()


@pytest.mark.parametrize("seed", range(42))
def test_pruning_loses_no_optimal_tree(seed, monkeypatch):
    X, y, quantiles, settings = random_task(seed)
    leaf = "linear" if seed % 3 == 0 else "optimal"
    unpruned = QuantileTreeRegressor(quantiles, leaf=leaf, **settings).fit(X, y)
    always_prune(monkeypatch)
    assert_optimal_with_weights(X, y, random_weights(seed, len(y), leaf), quantiles, leaf, **settings)
    assert QuantileTreeRegressor(quantiles, leaf=leaf, **settings).fit(X, y).to_model() == unpruned.to_model()


@pytest.mark.parametrize("seed", range(6))
def test_pruning_to_the_optimum_itself_keeps_it_between_the_anchors_too(seed):
    random = np.random.default_rng(seed)
    X, quantiles = random.random((150, 6)) < 0.5, np.linspace(0.2, 0.8, 31)
    y = X @ random.normal(size=6) + random.normal(size=150) * (0.1 + 2 * X[:, 0])
    best = optimum(X, y, quantiles, 3, 5)
    data, _ = prepare(X, y, 5, False)
    lattice, budget, anchors = Lattice(data), Budget(data.halt), choose_anchors(quantiles, 4)
    lattice.grow(budget, "")
    lattice.grow(budget, "")
    bounds = lower_bounds(lattice, anchors, FINE_BUCKETS, budget, "")
    for k in range(0, len(quantiles), 3):
        pruned = prune(lattice, bounds, ceiling(anchors, quantiles, best, quantiles == quantiles[k]), budget, "")
        left = lower_bounds(pruned, anchors, FINE_BUCKETS, budget, "")
        assert solve(data, left, data.bits[EVERY_ROW], quantiles, np.inf).losses[k] == pytest.approx(best[k], rel=1e-8)
    assert len(pruned.frontier) < len(lattice.frontier)


def test_alike_features_are_bounded_finely_and_solved_alike_by_any_threads():
    random = np.random.default_rng(4)
    size = random.uniform(1, 10, 1500)
    copies = size[:, None] + 0.05 * random.normal(size=(len(size), 2))
    X = np.column_stack([copies > 4, copies > 7, random.integers(0, 2, (len(size), 6))])
    y, quantiles, stages = size**2, (np.arange(150) + 0.5) / 150, set()
    one = search(X > 0, y, quantiles, 3, 20, True, progress=lambda stage, _: stages.add(stage))
    three = search(X > 0, y, quantiles, 3, 20, True, threads=3)
    assert "depth 3: finer bounds" in stages
    np.testing.assert_allclose(one.losses, optimum(X, y, quantiles, 3, 20, "linear"), rtol=1e-8)
    assert [tree.test.tolist() for tree in one.trees] == [tree.test.tolist() for tree in three.trees]


@pytest.mark.parametrize("columns", [15, 16, 17, 33])
def test_tests_and_rows_past_a_vector_or_a_word(columns):
    assert_optimal(*wide_task(64 * 4, columns), 40, "linear", max_depth=2, min_support=5)


def test_pure_noise_where_many_trees_nearly_tie():
    random = np.random.default_rng(2)
    assert_optimal(random.integers(0, 2, (700, 7)), random.normal(size=700), 100, "linear", max_depth=4, min_support=8)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(14))
def test_every_nodes_bound_is_below_its_optimum(seed, weighted):
    X, y, quantiles, settings = random_task(seed, 200)
    weights = random_weights(seed, len(y)) if weighted else np.ones(len(y))
    leaf = "linear" if seed % 2 and not weighted else "optimal"
    data, kept = prepare(X.astype(bool), y, settings["min_support"], False, weights)
    lattice, budget, anchors = Lattice(data), Budget(data.halt), choose_anchors(np.sort(quantiles), 48)
    lattice.grow(budget, "")
    lattice.grow(budget, "")
    lower = iter(lower_bounds(lattice, anchors, ROUGH_BUCKETS if seed < 7 else FINE_BUCKETS, budget, "").lower)
    for left, itemsets in zip((3, 2, 1), [*(level.itemsets for level in lattice.levels), lattice.frontier]):
        for itemset in itemsets:
            rows = np.ones(len(y), bool)
            for item in itemset[itemset >= 0]:
                rows &= X[:, kept[item // 2]] != item % 2
            best = optimum(X[rows], y[rows], anchors, left, data.support, leaf, weights[rows])
            assert (next(lower) * data.unit <= best * (1 + 1e-12)).all()


@needs_shared
@pytest.mark.parametrize(
    ("depth", "count", "leaf", "loss"),
    [
        (2, 100, "linear", 126055.1496),
        (3, 1, "linear", 1512.5),
        (3, 5, "linear", 5598.804),
        (3, 100, "linear", 109083.057),
        (3, 100, "optimal", 109082.4015),
        (4, 1, "linear", 1399.45),
        (4, 100, "linear", 101305.2153),
        (4, 100, "optimal", 101303.346),
        (5, 100, "optimal", 95788.7455),
    ],
)
def test_air_quality_optima_from_exhaustive_search(depth, count, leaf, loss):
    X = pd.read_csv(SHARED / "data" / "air-quality.csv")
    y = X.pop("CO(GT)").to_numpy()
    model = QuantileTreeRegressor(count, max_depth=depth, min_support=100, leaf=leaf).fit(X, y)
    assert model.train_loss_.sum() == pytest.approx(loss, abs=1e-4)
    assert_honest(model, X, y)


def test_a_split_that_gains_nothing_is_not_made():
    X = np.random.default_rng(0).integers(0, 2, (400, 6))
    y = 0.1 + 0.7 * X[:, 3] + 0.3 * (np.arange(400) % 20 == 0)
    model = QuantileTreeRegressor([0.3, 0.5], max_depth=3, min_support=30).fit(X, y)
    assert [tree.test.tolist() for tree in model.trees_] == [[3, -1, -1]] * 2


def test_threads_do_not_change_the_trees():
    X, y = wide_task(columns=12)
    fits = [QuantileTreeRegressor(100, max_depth=4, min_support=5, n_jobs=n).fit(X, y // 2) for n in (1, 2, 5, -1)]
    assert all(fit.to_model() == fits[0].to_model() for fit in fits)


def test_progress_rises_to_one_in_the_last_stage():
    seen = []
    QuantileTreeRegressor(5, progress=lambda *report: seen.append(report)).fit(*wide_task())
    assert seen[-1] == ("depth 3: trees", 1.0)
    assert all(0 <= share <= 1 for _, share in seen)


@pytest.mark.parametrize(
    "limit", [{"time_limit": 1e-9}, {"time_limit": 0.3}, {"memory_limit": 1e-6}, {"memory_limit": 3}]
)
def test_a_limit_keeps_the_best_trees_so_far(limit):
    X, y = wide_task(3000, 40)
    with pytest.warns(ConvergenceWarning, match="not proven optimal"):
        model = QuantileTreeRegressor(5, max_depth=7, min_support=5, **limit).fit(X, y)
    assert (model.optimal_, model.stopped_) == (False, *limit)
    assert "not proven optimal" in model.to_model()["source"]["notes"][0]
    assert_honest(model, X, y)
    assert (model.train_loss_ < optimum(X, y, model.quantiles_, 1, 5, "linear")).all()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_no_memory_limit_makes_a_worse_tree_pass_for_optimal():
    random = np.random.default_rng(3)
    X, y = random.integers(0, 2, (200, 6)), random.normal(size=200)
    best, verdicts = optimum(X, y, (np.arange(200) + 0.5) / 200, 3, 2, "linear"), []
    for megabytes in np.geomspace(0.001, 1, 12):
        model = QuantileTreeRegressor(200, min_support=2, leaf="linear", memory_limit=megabytes).fit(X, y)
        assert model.optimal_ == np.allclose(model.train_loss_, best, rtol=1e-9)
        verdicts.append(model.optimal_)
    assert set(verdicts) == {False, True}


def test_ctrl_c_stops_the_workers_and_leaves_a_fitted_model():
    def press(stage, share):
        if stage == "depth 4: bounds" and share < 1:
            _thread.interrupt_main()
            time.sleep(0.01)

    X, y = wide_task(3000, 60)
    model, threads = QuantileTreeRegressor(5, max_depth=6, min_support=5, progress=press), threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert (model.optimal_, model.stopped_, threading.active_count()) == (False, "interrupt", threads)
    assert (model.train_loss_ < QuantileTreeRegressor(5, min_support=5).fit(X, y).train_loss_).all()
    assert_honest(model, X, y)


def test_the_kernels_mean_the_same_without_the_compiler():
    script = (
        "from tests.qdl.test_search import *; "
        "assert_optimal(*wide_task(70, 6), 40, 'linear', max_depth=3, min_support=3); "
        "always_prune(pytest.MonkeyPatch()); "
        "assert_optimal_with_weights(*wide_task(50, 6), random_weights(2, 50), [0.1, 0.5], 'optimal', 3, 3)"
    )
    environment = os.environ | {
        "NUMBA_DISABLE_JIT": "1",
        "PYTHONPATH": str(ROOT),
    }
    run = subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", script], env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
