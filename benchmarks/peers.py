"""The largest value of a score on a box, by HiGHS and by Veritas.

Each returns (the value on the grid, or None if it did not finish; the CPU seconds of its search alone). Building
their input is not timed. HiGHS is given only the leaves that the box reaches, and Veritas prunes by the box itself.
"""

import time
from itertools import pairwise

import highspy
import numpy as np
import veritas as veritas_library

from auditor.model.score import Split
from auditor.model.variable import cells_in, lowest


def _unit(trees):
    return max(1, *(abs(value) for leaves in trees for value, _ in leaves))


def highs(score, box, seconds):
    """Mišić's MILP: a binary per condition, a weight per leaf, and each leaf limited by the literals of its path."""
    trees, layout = score.reached(box), score.layout
    unit, costs, binaries, rows = _unit(trees), [], [], []

    def column(cost=0.0):
        costs.append(cost)
        return len(costs) - 1

    indicators = {}  # per variable: per cell, 1 if the input is there or, for an ordered cell, in a later ordered one
    for v in {v for leaves in trees for _, path in leaves for v, cells in path.items() if cells != box[v]}:
        indicators[v] = at = {cell: column() for cell in cells_in(box[v])}
        binaries += at.values()
        ordered = [at[cell] for cell in at if cell < layout.ordered[v]]
        rows += [(0, 1, {low: 1, high: -1}) for low, high in pairwise(ordered)]
        rows.append((1, 1, dict.fromkeys([*ordered[:1], *(at[c] for c in at if c >= layout.ordered[v])], 1)))

    def literals(v, cells):
        """Sums of columns that are 1 when the input is in `cells`."""
        at, n = indicators[v], layout.ordered[v]
        numbers, loose = cells & (1 << n) - 1, [(at[c], 1) for c in cells_in(cells >> n << n)]
        if not numbers:
            return [tuple(loose)]
        first, end, floor = lowest(numbers), numbers.bit_length(), lowest(box[v])
        upper = [(at[end], -1)] if end < n and end in at else []
        if box[v] >> n:
            return [((at[first], 1), *upper, *loose)]
        return [((at[first], 1),)] * (first > floor) + [((at[floor], 1), *upper)] * bool(upper)

    for leaves in trees:
        weights, needing = [column(-value / unit) for value, _ in leaves], {}
        rows.append((1, 1, dict.fromkeys(weights, 1)))
        for weight, (_, path) in zip(weights, leaves):
            for literal in (x for v, cells in path.items() if cells != box[v] for x in literals(v, cells)):
                needing.setdefault(literal, []).append(weight)
        rows += [(0, np.inf, {**dict(literal), **dict.fromkeys(users, -1)}) for literal, users in needing.items()]
    solver = highspy.Highs()
    for option, value in {"output_flag": False, "threads": 1, "time_limit": float(seconds), "mip_rel_gap": 0.0}.items():
        solver.setOptionValue(option, value)
    solver.addVars(len(costs), np.zeros(len(costs)), np.ones(len(costs)))
    solver.changeColsCost(len(costs), np.arange(len(costs), dtype=np.int32), np.array(costs))
    solver.changeColsIntegrality(len(binaries), np.array(binaries, np.int32), np.ones(len(binaries), np.uint8))
    for low, high, entries in rows:
        solver.addRow(low, high, len(entries), np.array(list(entries), np.int32), np.array([*entries.values()], float))
    started = time.process_time()
    solver.run()
    spent, done = time.process_time() - started, solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return (score.base - solver.getObjectiveValue() * unit if done else None), spent


def can_state(score, box):
    """Veritas has thresholds only, so it cannot be told that categories exclude each other, or of missing values."""
    loose = [cells >> n << n for cells, n in zip(box, score.layout.ordered)]
    return all(not some or (cells.bit_count() == 1) or (cells == some == 3) for some, cells in zip(loose, box))


def veritas(score, box, seconds):
    """At focal_eps = 1, its fastest exact setting. Returns (None, None) where it cannot state the question."""
    if not can_state(score, box):
        return None, None
    unit, ensemble = _unit(score.reached(box)), veritas_library.AddTree(1, veritas_library.AddTreeType.REGR)

    def copy(nodes, tree, at, cells):
        node = next(nodes)
        if not isinstance(node, Split):
            return at is None or tree.set_leaf_value(at, 0, node / unit)
        v = node.variable
        sides = [cells[v] & score.yes(node), cells[v] & ~score.yes(node)]
        places = [at if side else None for side in sides]
        if at is not None and all(sides):
            tree.split(at, v, lowest(max(sides)) - 0.5)
            places = [tree.left(at), tree.right(at)][:: 1 if sides[0] < sides[1] else -1]
        for side, place in zip(sides, places):
            copy(nodes, tree, place, {**cells, v: side})

    pruned = [v for v, n in enumerate(score.layout.ordered) if n and not box[v] >> n]
    start = dict(enumerate(box)) | {v: (1 << score.layout.ordered[v]) - 1 for v in pruned}
    limits = {v: veritas_library.Interval(lowest(box[v]) - 0.25, box[v].bit_length() - 0.75) for v in pruned}
    for nodes in score.trees():
        tree = ensemble.add_tree()
        copy(iter(nodes), tree, tree.root(), start)
    config = veritas_library.Config(veritas_library.HeuristicType.MAX_OUTPUT)
    config.max_memory, config.stop_when_optimal, config.focal_eps = 1 << 30, True, 1.0
    started = time.process_time()
    search = config.get_search(ensemble, limits)
    try:
        while search.steps(200) == veritas_library.StopReason.NONE and time.process_time() - started < seconds:
            pass
    except RuntimeError:  # its memory is full
        pass
    value = score.base + search.get_solution(0).output * unit if search.is_optimal() else None
    return value, time.process_time() - started
