"""Which features of a witness matter most, for when there are too many to show.

A feature matters by what the trees that test it, on the witness's way through them, contribute. That takes no search,
and gives the same order on every machine. It is a heuristic, and only decides what is shown first.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from auditor.model.score import Point, Score
from auditor.model.space import Space
from auditor.questions.results import Input

MOST_IN_A_LINE = 20  # values; a witness that has more is cut to the next number
_KEPT_IN_A_LINE = 8


def by_weight(space: Space, inputs: Sequence[Input], output: int | None = None) -> list[str]:
    """The features, those that matter most first. `output` is of the first model; by default all count.

    Between two inputs of one model, a tree contributes the difference of their leaves. Otherwise it contributes how far
    a leaf is from the tree's mean.
    """
    points = [_point(space, x) for x in inputs]
    weights: Counter[int] = Counter()
    for which, model in enumerate(space.models):
        outputs: Sequence[int] = range(len(model.outputs)) if output is None or which else [output]
        if model.has_shared_trees:  # they are most of every output, so one stands for all
            outputs = outputs[:1]
        for each in outputs:
            _weigh(space.score(each, which), points[0], points[-1], weights)
    return [space.names[v] for v in sorted(range(len(space.names)), key=lambda v: -weights[v])]


def _point(space: Space, x: Input) -> Point:
    values = ((variable, x[variable.name]) for variable in space.variables)
    return tuple(v.cell(float(value) if v.low and value is not None else value) for v, value in values)


def _weigh(score: Score, first: Point, second: Point, weights: Counter[int]) -> None:
    walks = zip(score.walks(first), score.walks(second), pairwise(score.start.tolist()))
    for nodes, other_nodes, (start, end) in walks:
        leaf, other_leaf = score.number[[nodes[-1], other_nodes[-1]]].tolist()
        if first == second:
            leaves = score.number[start:end][score.variable[start:end] < 0].tolist()
            other_leaf = sum(leaves) // len(leaves)
        for v in set(score.variable[nodes[:-1] + other_nodes[:-1]].tolist()):
            weights[v] += abs(leaf - other_leaf)


def in_brief(space: Space, inputs: Sequence[Input], output: int | None, first: Sequence[str] = ()) -> Input:
    """The first input or, if it is long, its values of the features in `first` and of a few that matter most."""
    if len(inputs[0]) <= MOST_IN_A_LINE:
        return inputs[0]
    names = [*first, *by_weight(space, inputs, output)[:_KEPT_IN_A_LINE]]
    return {name: inputs[0][name] for name in names}
