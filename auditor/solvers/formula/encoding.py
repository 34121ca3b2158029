"""Scores on a box as clauses over numbered Booleans, and a real for each tree.

Every cell has a condition: "in this cell or a lower one" if it is ordered, and "in this cell" if it is loose. Σ chains
a variable's ordered conditions, and makes exactly one of the last of them and the loose ones true. Every other Boolean
is a function of the conditions, so the models of the clauses are the points of the box, one each.

A node is true when its parent is and the split goes its way. It confines its tree's real to the range of the leaves
below it. At a leaf that is the paper's equation; higher up it is implied, and lets the solver prune early.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import accumulate, pairwise
from typing import NamedTuple

from pysat.card import CardEnc, EncType

from auditor.model.score import Box, Layout, Point, Score, Split, Tree
from auditor.model.variable import cells_in, lowest, run_of

Clause = tuple[int, ...]
ROOT = 0  # in place of a literal: always true


class Node(NamedTuple):
    literal: int
    low: int
    high: int
    leaf: bool


class Encoding:
    def __init__(self, layout: Layout, box: Box) -> None:
        self.layout, self.box = layout, box
        self._first = list(accumulate(layout.size, initial=1))
        self.count = self._first[-1] - 1
        self.clauses: list[Clause] = []
        self.splits: dict[Split, int] = {}  # each split's literal
        self.gates: dict[Clause, int] = {}  # literals: the Boolean that is their conjunction
        for v, cells in enumerate(box):
            self._sigma(v)
            self.clauses += self.within(v, cells)

    def condition(self, v: int, cell: int) -> int:
        return self._first[v] + cell

    def _sigma(self, v: int) -> None:
        conditions, ordered = list(range(self._first[v], self._first[v + 1])), self.layout.ordered[v]
        self.clauses += [(-lower, higher) for lower, higher in pairwise(conditions[:ordered])]
        choices = conditions[max(ordered - 1, 0) :]
        kind = EncType.pairwise if len(choices) <= 8 else EncType.ladder
        exactly_one = CardEnc.equals(choices, 1, top_id=self.count, encoding=kind)
        self.clauses += map(tuple, exactly_one.clauses)
        self.count = max(self.count, exactly_one.nv)

    def within(self, v: int, cells: int) -> Iterator[Clause]:
        """Clauses that keep a variable out of all but `cells`: one for each gap in the order, and each loose cell."""
        ordered, barred = self.layout.ordered[v], run_of(0, self.layout.size[v] - 1) & ~cells
        while barred:
            first = lowest(barred)
            end = min(lowest(barred + (1 << first)), max(ordered, first + 1))
            yield self.avoiding(v, first, end - 1)
            barred = barred >> end << end

    def avoiding(self, v: int, first: int, last: int) -> Clause:
        """The clause that rules out a run of ordered cells, or one loose cell."""
        below = [self.condition(v, first - 1)] if 0 < first < self.layout.ordered[v] else []
        return (*below, -self.condition(v, last))

    def point(self, true: Callable[[int], bool]) -> Point:
        """The point that a model of the clauses stands for: the first true condition of each variable."""

        def cell(conditions: range, ordered: int) -> int:
            first = bisect_left(conditions, True, hi=ordered, key=true)
            return next(c for c in range(first, len(conditions)) if true(conditions[c]))

        return tuple(cell(range(*ends), n) for ends, n in zip(pairwise(self._first), self.layout.ordered))

    def _all(self, literals: Iterable[int]) -> int:
        key = tuple(literal for literal in literals if literal != ROOT)
        if len(key) == 1:
            return key[0]
        if key not in self.gates:
            self.gates[key] = self.count = self.count + 1
            self.clauses += [(self.count, *(-literal for literal in key)), *((-self.count, x) for x in key)]
        return self.gates[key]

    def _yes(self, split: Split) -> int:
        if split not in self.splits:
            cells = [split.cut - 1] * bool(split.cut)
            cells += [self.layout.ordered[split.variable] + cell for cell in cells_in(split.loose)]
            self.splits[split] = -self._all(-self.condition(split.variable, cell) for cell in cells)
        return self.splits[split]

    def nodes(self, score: Score) -> Iterator[tuple[Node, ...]]:
        """Per tree, the nodes that the box reaches, children first and the root last."""
        return (tuple(self._tree(score, tree, start)) for tree, start in zip(score.trees(), score.start.tolist()))

    def _tree(self, score: Score, tree: Tree, start: int) -> Iterator[Node]:
        no, stack = score.no[start : start + len(tree)].tolist(), [(0, ROOT, dict[int, int]())]
        preorder: list[tuple[int, int | None]] = []
        while stack:
            i, literal, path = stack.pop()
            if not isinstance(node := tree[i], Split):
                preorder.append((literal, node))
                continue
            cells = path.get(node.variable, self.box[node.variable])
            yes = cells & score.yes(node)
            if yes in (0, cells):  # the box or the path has already settled this split
                stack.append((i + 1 if yes else no[i] - start, literal, path))
                continue
            preorder.append((literal, None))
            for child, sign, left in ((no[i] - start, -1, cells ^ yes), (i + 1, 1, yes)):
                stack.append((child, self._all((literal, sign * self._yes(node))), {**path, node.variable: left}))
        below: list[Node] = []
        for literal, value in reversed(preorder):
            if value is None:
                a, b = below.pop(), below.pop()
                below.append(Node(literal, min(a.low, b.low), max(a.high, b.high), False))
            else:
                below.append(Node(literal, value, value, True))
            yield below[-1]

    def smtlib(self, scores: Sequence[Score], unit: Fraction = Fraction(1)) -> Iterator[str]:
        """SMT-LIB 2, a tree at a time, for the Booleans b1.., the trees t0.. and the scores s0.. in steps of `unit`."""
        trees: dict[tuple[Node, ...], str] = {}  # equal and opposite trees share a real
        yield from self._booleans(0, 0)
        for which, score in enumerate(scores):
            base, terms, written = score.base, [], (self.count, len(self.clauses))
            for nodes in self.nodes(score):
                yield from self._booleans(*written)
                written = self.count, len(self.clauses)
                opposite = tuple(Node(n.literal, -n.high, -n.low, n.leaf) for n in nodes)
                if nodes[-1].low == nodes[-1].high:
                    base += nodes[-1].low
                elif opposite in trees:
                    terms.append(f"(- {trees[opposite]})")
                else:
                    if nodes not in trees:
                        trees[nodes] = f"t{len(trees)}"
                        yield "\n".join(_tree_text(trees[nodes], nodes, unit))
                    terms.append(trees[nodes])
            yield f"(declare-const s{which} Real)\n(assert (= s{which} {applied('+', [number(base * unit), *terms])}))"

    def _booleans(self, declared: int, asserted: int) -> Iterator[str]:
        """The Booleans and clauses beyond those already written, if there are any."""
        lines = [f"(declare-const b{i + 1} Bool)" for i in range(declared, self.count)]
        if lines := lines + [f"(assert {any_of(clause)})" for clause in self.clauses[asserted:]]:
            yield "\n".join(lines)


def _tree_text(name: str, nodes: Sequence[Node], unit: Fraction) -> Iterator[str]:
    yield f"(declare-const {name} Real)"
    for node in nodes:
        unless = [literal_text(-node.literal)] * (node.literal != ROOT)
        for bound in (f"(>= {name} {number(node.low * unit)})", f"(<= {name} {number(node.high * unit)})"):
            yield f"(assert {applied('or', [*unless, bound])})"


def applied(operator: str, terms: Sequence[str]) -> str:
    return f"({operator} {' '.join(terms)})" if len(terms) > 1 else terms[0]


def literal_text(literal: int) -> str:
    return f"b{literal}" if literal > 0 else f"(not b{-literal})"


def any_of(clause: Clause) -> str:
    return applied("or", list(map(literal_text, clause)))


def number(x: int | Fraction) -> str:
    text = str(abs(x.numerator)) if x.denominator == 1 else f"(/ {abs(x.numerator)} {x.denominator})"
    return f"(- {text})" if x < 0 else text
