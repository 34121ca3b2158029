"""One fitted tree."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Tree(NamedTuple):
    """Nodes in preorder: a split, its yes subtree, then its no subtree."""

    test: NDArray[np.intp]  # an index into the estimator's `tests_`, or -1 at a leaf
    value: NDArray[np.float64]  # a leaf's prediction
    rows: NDArray[np.int32]  # how many training rows reach a leaf

    def apply(self, answers: NDArray[np.bool_]) -> NDArray[np.int32]:
        """The leaf that each row reaches, given its answer to every test."""
        leaves = np.empty(len(answers), np.int32)
        waiting = [np.arange(len(answers))]  # the rows of each subtree still to come, the next one last
        for node, test in enumerate(self.test.tolist()):
            rows = waiting.pop()
            if test < 0:
                leaves[rows] = node
            else:
                yes = answers[rows, test]
                waiting += rows[~yes], rows[yes]
        return leaves

    def depths(self) -> list[int]:
        """How many splits lie above each node."""
        depths = []
        waiting = [0]
        for test in self.test:
            depth = waiting.pop()
            depths.append(depth)
            if test >= 0:
                waiting += depth + 1, depth + 1
        return depths
