"""A proof, by losses, that every explanation of a row weighs at least so much.

Take an input that breaks the goal with much to spare. Holding some of its variables at the row's cells gives another
input, whose score is lower by at most the sum of those variables' losses. If that sum is too small to use up what there
is to spare, the other input breaks the goal too, so those variables do not explain the row.
"""

from fractions import Fraction
from functools import cache
from typing import Any

from auditor.trusted.goals import Goal
from auditor.trusted.model import Split, on_grid
from auditor.trusted.reading import item, need, ratio_of, typed
from auditor.trusted.space import Input, Score, Space

CellSplit = tuple[int, int, int]  # a split's variable, its cells that take yes, and the position of its no child
CellTree = list[CellSplit | int]  # in preorder; a leaf is its signed value on the grid
Fork = tuple[int, tuple[int, ...]]  # a position in a tree, and the variables that must be held to get there


def check_losses(steps: list[Any], space: Space, row: Input, goal: Goal, weights: list[int], least: int) -> None:
    """Establish that no set of variables that weighs less than `least` explains the row.

    The steps form a tree of cases. A case is about the sets that hold all the `chosen` variables and no `barred` one.
    """
    need(not space.has_constraints, "losses mix two inputs, which formulas and rules do not allow")
    trees_of = cache(lambda score: cell_trees(space, score))
    own = space.point(row)
    witness = own.copy()
    stack = [(frozenset[int](), frozenset[int]())]
    for direction, changes, order, price in steps:
        need(stack, "a step of the losses comes after their end")
        chosen, barred = stack.pop()
        limit = item(goal.limits, direction)
        need(limit, "a step of the losses is for a direction without a limit")
        listed_open = {typed(v, int) for v in typed(order, list)} - chosen - barred
        need(len(listed_open) == len(order), "an order repeats a variable, or has one that is chosen or barred")
        for name, new in typed(changes, dict).items():
            witness[space.index[name]] = space.variable(name).cell(new)

        cells = [own[v] if v in chosen else cell for v, cell in enumerate(witness)]
        if_held = [witness[v] if v in barred else cell for v, cell in enumerate(own)]
        trees = [tree for score in goal.directions[direction] for tree in trees_of(score)]
        value, losses = value_and_losses(trees, cells, if_held)

        # The sets that hold nothing in the order are no explanations. Each of the others has a first variable in it.
        room = least - 1 - sum(weights[v] for v in chosen)
        others = [(loss, weights[v]) for v, loss in enumerate(losses) if v not in listed_open]
        need(value - most_lost(others, room, ratio_of(price)) > limit.sure, "the losses may undo a witness")
        cases = [(chosen | {v}, barred | set(order[:i])) for i, v in enumerate(order) if item(weights, v) <= room]
        stack += reversed(cases)
    need(not stack, "the losses leave a case open")


def most_lost(losses_and_weights: list[tuple[int, int]], room: int, price: Fraction) -> int:
    """A bound on the total loss of any of these variables that weigh at most `room` together.

    Each loses at most the price of its weight, plus whatever it loses beyond that. The total is a whole number,
    so the bound rounds down.
    """
    cost, per = price.as_integer_ratio()
    beyond = sum(max(loss * per - cost * weight, 0) for loss, weight in losses_and_weights)
    return (cost * room + beyond) // per


def cell_trees(space: Space, score: Score) -> list[CellTree]:
    """The trees of a signed score. Its base is a tree of one leaf."""
    sign, side, output = score
    model = space.model(side)
    trees: list[CellTree] = [[sign * on_grid(model.outputs[output].base, space.k)]]
    for t in model.outputs[output].trees:
        tree = model.trees[t]
        nodes: CellTree = []
        for position, node in enumerate(tree.nodes):
            if isinstance(node, Split):
                nodes.append((space.owner[node.column], space.yes_cells(side, node), tree.no_child[position]))
            else:
                nodes.append(sign * on_grid(node, space.k))
        trees.append(nodes)
    return trees


def value_and_losses(trees: list[CellTree], cells: list[int], if_held: list[int]) -> tuple[int, list[int]]:
    """The sum at these cells, and each variable's loss.

    If any variables move to their cells in `if_held`, the sum falls by at most the total of their losses. That is true
    of each tree. The moved cells reach its own leaf, or that of a fork whose `held` variables have all moved. And the
    losses of those variables, which only grow, are made to cover the fall to that leaf.
    """
    value = 0
    losses = [0] * len(cells)
    for nodes in trees:
        forks: list[Fork] = []
        own = leaf_below(nodes, 0, (), cells, if_held, forks)
        value += own
        lost: dict[int, int] = {}  # in this tree
        while forks:
            position, held = forks.pop()
            unexplained = own - leaf_below(nodes, position, held, cells, if_held, forks)
            for v in held:
                unexplained -= lost.get(v, 0)
            if unexplained > 0:
                last = held[-1]
                lost[last] = lost.get(last, 0) + unexplained
                losses[last] += unexplained
    return value, losses


def leaf_below(
    nodes: CellTree, position: int, held: tuple[int, ...], cells: list[int], if_held: list[int], forks: list[Fork]
) -> int:
    """The leaf that is reached with just these variables held. Where holding one more would turn off, adds a fork."""
    node = nodes[position]
    while isinstance(node, tuple):
        v, yes_cells, no_child = node
        child = position + 1 if (yes_cells >> cells[v]) & 1 else no_child
        child_if_held = position + 1 if (yes_cells >> if_held[v]) & 1 else no_child
        if v in held:
            child = child_if_held
        elif child != child_if_held:
            forks.append((child_if_held, (*held, v)))
        position = child
        node = nodes[position]
    return node
