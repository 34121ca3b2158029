"""Fitted trees in the auditor's model format, over the original columns. docs/model-format.md has the format."""

from typing import Any

from qdl.binarise import Column, Test
from qdl.tree import Tree


def document(
    columns: list[Column], tests: list[Test], quantiles: list[float], trees: list[Tree], notes: list[str]
) -> dict[str, Any]:
    return {
        "format": "treeproof-model",
        "version": 1,
        "source": {"library": "qdl", "notes": notes},
        "features": [_feature(column) for column in columns],
        "outputs": [{"name": f"q{q!r}", "base": 0} for q in quantiles],
        "sum": {"precision": "exact"},  # an output is one leaf, so nothing is rounded
        "trees": [{"output": k, "nodes": _nodes(tree, tests)} for k, tree in enumerate(trees)],
    }


def _feature(column: Column) -> dict[str, Any]:
    feature: dict[str, Any] = {"name": column.name, "type": column.kind}
    if column.kind == "categorical":
        feature["categories"] = list(column.labels)
    return feature


def _nodes(tree: Tree, tests: list[Test]) -> list[Any]:
    nodes = zip(tree.test.tolist(), tree.value.tolist())
    return [value if test < 0 else _split(tests[test]) for test, value in nodes]


def _split(test: Test) -> list[Any]:
    operand = test.threshold if test.column.kind == "numeric" else list(test.labels)
    return [test.column.name, operand, test.missing]
