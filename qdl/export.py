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
    labels = {"categories": list(column.labels)} if column.kind == "categorical" else {}
    return {"name": column.name, "type": column.kind, **labels}


def _nodes(tree: Tree, tests: list[Test]) -> list[Any]:
    def split(test: Test) -> list[Any]:
        return [test.column.name, test.threshold if test.column.kind == "numeric" else list(test.labels), test.missing]

    return [value if j < 0 else split(tests[j]) for j, value in zip(tree.test.tolist(), tree.value.tolist())]
