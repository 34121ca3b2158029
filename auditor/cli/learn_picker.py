"""The trees as trees.html lists them, and the quantiles that its reader can pick."""

from typing import NamedTuple

import numpy as np

from qdl import QuantileTreeRegressor
from qdl.reading import branches
from qdl.tree import Tree

USUAL_LEVELS = 0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99
FEW_TREES = 9  # up to here, the page opens with all of them


class Branch(NamedTuple):
    depth: int
    condition: str
    value: str = ""  # these two at a leaf
    rows: str = ""


class Listing(NamedTuple):
    quantile: str
    branches: list[Branch]


class Choice(NamedTuple):
    level: float
    label: str
    first: int  # the places of the trees that it shows
    last: int
    note: str = ""


def named(level: float) -> str:
    """Enough digits to tell any two fitted levels apart, and none of rounding."""
    return f"{level:.12g}"


def listings(trees: QuantileTreeRegressor) -> list[Listing]:
    """Every tree. `audit learn` fits them in the order of their quantiles."""
    return [Listing(named(level), _branches(trees, tree)) for level, tree in zip(trees.quantiles_, trees.trees_)]


def _branches(trees: QuantileTreeRegressor, tree: Tree) -> list[Branch]:
    style = ",.7g" if trees.base_ is None else "+,.6g"
    listed = []
    for node, (depth, condition) in enumerate(zip(tree.depths(), branches(trees, tree))):
        if tree.test[node] < 0:
            value = format(tree.value[node], style)
            listed.append(Branch(max(depth - 1, 0), condition or "any row", value, f"{tree.rows[node]:,}"))
        elif condition:
            listed.append(Branch(depth - 1, condition))
    return listed


def choices(trees: QuantileTreeRegressor) -> list[Choice]:
    """Each fitted quantile, and each usual one that lies between two of them, in rising order."""
    levels = trees.quantiles_.tolist()
    offered = [Choice(level, named(level), place, place) for place, level in enumerate(levels)]
    for level in USUAL_LEVELS:
        if levels[0] < level < levels[-1] and level not in levels:
            above = int(np.searchsorted(levels, level))
            around = f"{named(levels[above - 1])} and {named(levels[above])}"
            note = (
                f"No tree was fitted for {level}. An interval that ends there interpolates between {around}, shown "
                "here. For a tree of its own, list it among the quantiles when learning."
            )
            offered.append(Choice(level, f"{level} (between {around})", above - 1, above, note))
    return sorted(offered)


def first_choice(offered: list[Choice], tree_count: int) -> Choice | None:
    """What the page opens with: the middle of the distribution, or None for all trees."""
    if tree_count <= FEW_TREES:
        return None
    return min(offered, key=lambda choice: abs(choice.level - 0.5))
