"""The largest value of a score on a box, by HiGHS, CP-SAT and Veritas.

Building their input is not timed. HiGHS and CP-SAT are given only the leaves that the box reaches, and Veritas prunes
by the box itself. A set of cells is an int with a bit per cell: a variable's ordered cells come first, and its loose
ones after. Each solver is imported at its first use, since HiGHS and OR-Tools cannot be loaded into one process.
"""

import time
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from auditor.model.score import Split
from auditor.model.variable import cells_in, lowest

TWO_CELLS = 0b11
# The best of ten settings on the maxima of binary_mnist_unrobust and cod-rna_unrobust: it solves the whole LP at once.
CP_SAT_OPTIONS = {
    "num_workers": 1,
    "linearization_level": 2,
    "add_lp_constraints_lazily": False,
    "root_lp_iterations": 100_000,
    "cut_level": 0,
    "cp_model_presolve": False,
    "cp_model_probing_level": 0,
    "symmetry_level": 0,
}
CP_SAT_UNIT = 1 << 30  # the largest leaf, as an integer
VERITAS_MEMORY = 4 << 30  # bytes
VERITAS_STEPS = 200  # between looks at the clock


class Result(NamedTuple):
    value: float | None  # on the grid; None if the peer did not finish
    seconds: float  # CPU time of its search alone


def largest_leaf(trees):
    """What leaves are divided by, since the peers' tolerances suit numbers near 1 and ours are near 2^50."""
    return max(1, *(abs(value) for leaves in trees for value, _ in leaves))


def ordered_part(cells, ordered):
    return cells & ((1 << ordered) - 1)


def loose_part(cells, ordered):
    return (cells >> ordered) << ordered


class Constraint(NamedTuple):
    low: float
    high: float
    coefficients: dict[int, int]  # by column


class Program:
    """Mišić's MILP: a binary per condition, a weight per leaf, and each leaf limited by the literals of its path.

    Every column lies in [0, 1]. HiGHS minimises, so a leaf costs its value negated.
    """

    def __init__(self, score, box):
        trees = score.reached(box)
        self.box = box
        self.ordered = score.layout.ordered
        self.unit = largest_leaf(trees)
        self.costs = []
        self.constraints = []
        # Per variable, a column per cell: 1 if the input is there or, for an ordered cell, in a later ordered one.
        self.indicators = {}
        tested = {variable for leaves in trees for _, path in leaves for variable in self.narrowed(path)}
        for variable in tested:
            self.add_variable(variable)
        for leaves in trees:
            self.add_tree(leaves)

    def narrowed(self, path):
        """The part of a leaf's path that the box does not already imply."""
        return {variable: cells for variable, cells in path.items() if cells != self.box[variable]}

    def add_column(self, cost=0.0):
        self.costs.append(cost)
        return len(self.costs) - 1

    def add_exactly_one(self, columns):
        self.constraints.append(Constraint(1, 1, dict.fromkeys(columns, 1)))

    def add_variable(self, variable):
        columns = {cell: self.add_column() for cell in cells_in(self.box[variable])}
        self.indicators[variable] = columns
        ordered = [column for cell, column in columns.items() if cell < self.ordered[variable]]
        loose = [column for cell, column in columns.items() if cell >= self.ordered[variable]]
        for earlier, later in pairwise(ordered):
            self.constraints.append(Constraint(0, 1, {earlier: 1, later: -1}))
        self.add_exactly_one(ordered[:1] + loose)

    def add_tree(self, leaves):
        weights = [self.add_column(-value / self.unit) for value, _ in leaves]
        self.add_exactly_one(weights)
        weights_needing = defaultdict(list)
        for weight, (_, path) in zip(weights, leaves):
            for variable, cells in self.narrowed(path).items():
                for literal in self.literals(variable, cells):
                    weights_needing[literal].append(weight)
        for literal, needing in weights_needing.items():
            self.constraints.append(Constraint(0, np.inf, dict(literal) | dict.fromkeys(needing, -1)))

    def literals(self, variable, cells):
        """Sums, as (column, coefficient) pairs, that are all 1 exactly when the input is in `cells`."""
        columns = self.indicators[variable]
        ordered = self.ordered[variable]
        in_loose = [(columns[cell], 1) for cell in cells_in(loose_part(cells, ordered))]
        numbers = ordered_part(cells, ordered)
        if not numbers:
            return [tuple(in_loose)]
        first = lowest(numbers)
        after_last = numbers.bit_length()
        from_first = (columns[first], 1)
        not_beyond = []
        if after_last < ordered and after_last in columns:
            not_beyond.append((columns[after_last], -1))
        if loose_part(self.box[variable], ordered):
            return [(from_first, *not_beyond, *in_loose)]
        # The input is surely a number, so each end of the run is a literal of its own, which more leaves can share.
        floor = lowest(self.box[variable])
        literals = []
        if first > floor:
            literals.append((from_first,))
        if not_beyond:
            literals.append(((columns[floor], 1), *not_beyond))
        return literals

    def for_highs(self, seconds):
        import highspy

        solver = highspy.Highs()
        options = {"output_flag": False, "threads": 1, "time_limit": float(seconds), "mip_rel_gap": 0.0}
        for option, value in options.items():
            solver.setOptionValue(option, value)
        count = len(self.costs)
        solver.addVars(count, np.zeros(count), np.ones(count))
        solver.changeColsCost(count, np.arange(count, dtype=np.int32), np.array(self.costs))
        binaries = [column for columns in self.indicators.values() for column in columns.values()]
        solver.changeColsIntegrality(len(binaries), np.array(binaries, np.int32), np.ones(len(binaries), np.uint8))
        for low, high, coefficients in self.constraints:
            columns = np.array(list(coefficients), np.int32)
            solver.addRow(low, high, len(columns), columns, np.array(list(coefficients.values()), float))
        return solver

    def for_cp_sat(self):
        """The same with every column a Boolean, and with CP-SAT's own constraints wherever a sum is one of those."""
        from ortools.sat.python import cp_model

        model = cp_model.CpModel()
        columns = [model.new_bool_var("") for _ in self.costs]
        for low, high, coefficients in self.constraints:
            added = [columns[i] for i, sign in coefficients.items() if sign > 0]
            taken = [columns[i] for i, sign in coefficients.items() if sign < 0]
            if low == high:
                model.add_exactly_one(added)
            elif len(added) == 1:  # at most one of the others is true, and then so is this one
                model.add_at_most_one([~added[0], *taken])
            else:
                model.add(sum(added) >= sum(taken))
        model.minimize(cp_model.LinearExpr.weighted_sum(columns, [round(cost * CP_SAT_UNIT) for cost in self.costs]))
        return model


def highs(score, box, seconds):
    import highspy

    program = Program(score, box)
    solver = program.for_highs(seconds)
    started = time.process_time()
    solver.run()
    spent = time.process_time() - started
    if solver.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        return Result(None, spent)
    return Result(score.base - solver.getObjectiveValue() * program.unit, spent)


def cp_sat(score, box, seconds):
    from ortools.sat.python import cp_model

    program = Program(score, box)
    model = program.for_cp_sat()
    solver = cp_model.CpSolver()
    for option, value in (CP_SAT_OPTIONS | {"max_time_in_seconds": float(seconds)}).items():
        setattr(solver.parameters, option, value)
    started = time.process_time()
    status = solver.solve(model)
    spent = time.process_time() - started
    if status != cp_model.OPTIMAL:
        return Result(None, spent)
    return Result(score.base - solver.objective_value / CP_SAT_UNIT * program.unit, spent)


def veritas_can_state(score, box):
    """Veritas has thresholds only, so it cannot be told that categories exclude each other, or of missing values."""
    for cells, ordered in zip(box, score.layout.ordered):
        loose = loose_part(cells, ordered)
        is_fixed = cells.bit_count() == 1
        is_boolean = cells == loose == TWO_CELLS
        if loose and not is_fixed and not is_boolean:
            return False
    return True


def veritas_ensemble(score, start, unit):
    """The score's trees over cell numbers, without the branches that the cells in `start` cannot take."""
    import veritas as veritas_library

    ensemble = veritas_library.AddTree(1, veritas_library.AddTreeType.REGR)

    def copy(nodes, tree, place, cells):
        """Read one subtree from `nodes`, and write it at `place`, or nowhere if that is None."""
        node = next(nodes)
        if not isinstance(node, Split):
            if place is not None:
                tree.set_leaf_value(place, 0, node / unit)
            return
        yes = cells[node.variable] & score.yes(node)
        no = cells[node.variable] & ~score.yes(node)
        yes_place = place if yes else None
        no_place = place if no else None
        if place is not None and yes and no:
            tree.split(place, node.variable, lowest(max(yes, no)) - 0.5)
            below, above = tree.left(place), tree.right(place)
            yes_place, no_place = (below, above) if yes < no else (above, below)
        copy(nodes, tree, yes_place, cells | {node.variable: yes})
        copy(nodes, tree, no_place, cells | {node.variable: no})

    for nodes in score.trees():
        tree = ensemble.add_tree()
        copy(iter(nodes), tree, tree.root(), start)
    return ensemble


def veritas(score, box, seconds):
    """Its `Result` at focal_eps = 1, its fastest exact setting; or None if it cannot state the question."""
    import veritas as veritas_library

    if not veritas_can_state(score, box):
        return None
    start = dict(enumerate(box))
    limits = {}  # of the numeric variables, whose splits Veritas prunes itself
    for variable, ordered in enumerate(score.layout.ordered):
        cells = box[variable]
        if ordered and not loose_part(cells, ordered):
            start[variable] = (1 << ordered) - 1
            last = cells.bit_length() - 1
            limits[variable] = veritas_library.Interval(lowest(cells) - 0.25, last + 0.25)
    unit = largest_leaf(score.reached(box))
    ensemble = veritas_ensemble(score, start, unit)
    config = veritas_library.Config(veritas_library.HeuristicType.MAX_OUTPUT)
    config.max_memory = VERITAS_MEMORY
    config.stop_when_optimal = True
    config.focal_eps = 1.0
    started = time.process_time()
    search = config.get_search(ensemble, limits)
    try:
        while search.steps(VERITAS_STEPS) == veritas_library.StopReason.NONE:
            if time.process_time() - started >= seconds:
                break
    except RuntimeError:  # its memory is full
        pass
    value = score.base + search.get_solution(0).output * unit if search.is_optimal() else None
    return Result(value, time.process_time() - started)


BY_NAME = {"Veritas": veritas, "HiGHS": highs, "CP-SAT": cp_sat}
