"""Fitted trees in the auditor's model format, over the original columns. docs/model-format.md has the format."""

from collections.abc import Sequence
from typing import Any

from qdl.base.additive import Additive
from qdl.base.axes import Axis
from qdl.binarise import ANY_NUMBER, Column, Test
from qdl.density import Floats
from qdl.tree import Tree

Json = dict[str, Any]


def document(
    columns: list[Column], tests: list[Test], quantiles: list[float], trees: list[Tree], notes: list[str]
) -> Json:
    return {
        "format": "treeproof-model",
        "version": 1,
        "source": {"library": "qdl", "notes": notes},
        "features": [_feature(column) for column in columns],
        "outputs": [{"name": f"q{q!r}", "base": 0} for q in quantiles],
        "sum": {"precision": "exact"},  # an output is one leaf, so nothing is rounded
        "trees": [{"output": k, "nodes": _nodes(tree, tests)} for k, tree in enumerate(trees)],
    }


def with_base(model: Json, base: Additive) -> Json:
    """The model with each curve and map as one more tree, which all outputs share."""
    shared = [{"output": "all", "nodes": _table_nodes(term.axes, term.values)} for term in base.terms]
    return model | {
        "version": 2 if shared else model["version"],
        "outputs": [output | {"base": base.intercept} for output in model["outputs"]],
        "sum": {"precision": "float64"},
        "trees": shared + model["trees"],
    }


def _feature(column: Column) -> Json:
    feature: Json = {"name": column.name, "type": column.kind}
    if column.kind == "categorical":
        feature["categories"] = list(column.labels)
    return feature


def _nodes(tree: Tree, tests: list[Test]) -> list[Any]:
    nodes = zip(tree.test.tolist(), tree.value.tolist())
    return [value if test < 0 else _split(tests[test]) for test, value in nodes]


def _split(test: Test) -> list[Any]:
    operand = test.threshold if test.column.kind == "numeric" else list(test.labels)
    return [test.column.name, operand, test.missing]


def _table_nodes(axes: Sequence[Axis], values: Floats) -> list[Any]:
    """A balanced tree that finds an input's cell on the first axis, and then on the next."""
    if not axes:
        return [float(values)]
    axis = axes[0]
    cuts = [*axis.cuts.tolist(), ANY_NUMBER]

    def subtree(first: int, last: int) -> list[Any]:
        if first == last:
            return _table_nodes(axes[1:], values[first])
        middle = (first + last) // 2
        operand = cuts[middle] if axis.numeric else list(axis.column.labels[first : middle + 1])
        split = [axis.column.name, operand, axis.missing_cell <= middle]
        return [split, *subtree(first, middle), *subtree(middle + 1, last)]

    return subtree(0, max(axis.present - 1, axis.missing_cell))
