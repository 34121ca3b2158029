"""Scores on a box as clauses over numbered Booleans, and a real for each tree.

Every cell has a condition: "in this cell or a lower one" if it is ordered, and "in this cell" if it is loose. Σ chains
a variable's ordered conditions, and makes exactly one of the last of them and the loose ones true. Every other Boolean
is a function of the conditions, so the models of the clauses are the points of the box, one each.

A node is true when its parent is and the split goes its way. It confines its tree's real to the range of the leaves
below it. At a leaf that is the paper's equation; higher up it is implied, and lets the solver prune early.

All of it carries the truth for the formula oracle and for exported files.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import accumulate, islice, pairwise
from typing import NamedTuple

from pysat.card import CardEnc, EncType

from auditor.model.score import Box, Layout, Point, Score, Split, Tree
from auditor.model.variable import cells_in, first_run, run_of

Clause = tuple[int, ...]
ROOT = 0  # in place of a literal: always true
_LINES_AT_ONCE = 2000
_MOST_PAIRWISE = 8  # among more choices than this, "exactly one" takes fewer clauses as a ladder


class Node(NamedTuple):
    literal: int  # true when the point reaches the node
    low: int  # the least leaf below it
    high: int
    leaf: bool


class Encoding:
    """Booleans are numbered from 1, and a literal is such a number or its negative. Encoding a score adds to them."""

    def __init__(self, layout: Layout, box: Box) -> None:
        self.layout = layout
        self.box = box
        self._first = list(accumulate(layout.size, initial=1))  # each variable's first condition
        self.count = self._first[-1] - 1  # of Booleans
        self.clauses: list[Clause] = []
        self.splits: dict[Split, int] = {}  # each split's literal
        self.gates: dict[Clause, int] = {}  # literals: the Boolean that is their conjunction
        for v, cells in enumerate(box):
            self._sigma(v)
            self.clauses += self.within(v, cells)

    def condition(self, v: int, cell: int) -> int:
        return self._first[v] + cell

    def _sigma(self, v: int) -> None:
        """Add the clauses of Σ for one variable."""
        conditions = list(range(self._first[v], self._first[v + 1]))
        ordered = self.layout.ordered[v]
        self.clauses += [(-lower, higher) for lower, higher in pairwise(conditions[:ordered])]
        choices = conditions[max(ordered - 1, 0) :]
        kind = EncType.pairwise if len(choices) <= _MOST_PAIRWISE else EncType.ladder
        exactly_one = CardEnc.equals(choices, 1, top_id=self.count, encoding=kind)
        self.clauses += map(tuple, exactly_one.clauses)
        self.count = max(self.count, exactly_one.nv)

    def within(self, v: int, cells: int) -> Iterator[Clause]:
        """Clauses that keep a variable out of all but `cells`: one for each gap in the order, and each loose cell."""
        ordered = self.layout.ordered[v]
        barred = run_of(0, self.layout.size[v] - 1) & ~cells
        while barred:
            first, last = first_run(barred)
            last = min(last, ordered - 1) if first < ordered else first
            yield self.avoiding(v, first, last)
            barred &= ~run_of(first, last)

    def avoiding(self, v: int, first: int, last: int) -> Clause:
        """The clause that rules out a run of ordered cells, or one loose cell."""
        if 0 < first < self.layout.ordered[v]:
            return (self.condition(v, first - 1), -self.condition(v, last))
        return (-self.condition(v, last),)

    def point(self, true: Callable[[int], bool]) -> Point:
        """The point that a model of the clauses stands for: the first true condition of each variable."""

        def cell(conditions: range, ordered: int) -> int:
            first = bisect_left(conditions, True, hi=ordered, key=true)
            return next(c for c in range(first, len(conditions)) if true(conditions[c]))

        return tuple(cell(range(*ends), ordered) for ends, ordered in zip(pairwise(self._first), self.layout.ordered))

    def _all(self, literals: Iterable[int]) -> int:
        """A literal for their conjunction."""
        key = tuple(literal for literal in literals if literal != ROOT)
        if len(key) == 1:
            return key[0]
        if key not in self.gates:
            self.count += 1
            gate = self.gates[key] = self.count
            self.clauses.append((gate, *(-literal for literal in key)))
            self.clauses += [(-gate, literal) for literal in key]
        return self.gates[key]

    def _yes(self, split: Split) -> int:
        """A literal for "the split takes yes": the condition below its cut holds, or that of one of its loose cells."""
        if split not in self.splits:
            cells = [split.cut - 1] if split.cut else []
            cells += [self.layout.ordered[split.variable] + cell for cell in cells_in(split.loose)]
            none_holds = self._all(-self.condition(split.variable, cell) for cell in cells)
            self.splits[split] = -none_holds
        return self.splits[split]

    def nodes(self, score: Score) -> Iterator[tuple[Node, ...]]:
        """Per tree, the nodes that the box reaches, children first and the root last."""
        for tree, start in zip(score.trees(), score.start.tolist()):
            yield tuple(_with_ranges(self._reached(score, tree, start)))

    def _reached(self, score: Score, tree: Tree, start: int) -> list[tuple[int, int | None]]:
        """The nodes that the box reaches, in preorder: each one's literal, and its value if it is a leaf."""
        no = (score.no[start : start + len(tree)] - start).tolist()
        preorder: list[tuple[int, int | None]] = []
        stack = [(0, ROOT, dict[int, int]())]  # a node, its literal, and the cells left to the variables on its path
        while stack:
            at, literal, path = stack.pop()
            node = tree[at]
            if not isinstance(node, Split):
                preorder.append((literal, node))
                continue
            cells = path.get(node.variable, self.box[node.variable])
            yes_cells = cells & score.yes(node)
            if yes_cells in (0, cells):  # the box or the path has already settled this split
                stack.append((at + 1 if yes_cells else no[at], literal, path))
                continue
            preorder.append((literal, None))
            takes_yes = self._yes(node)
            stack.append((no[at], self._all((literal, -takes_yes)), {**path, node.variable: cells & ~yes_cells}))
            stack.append((at + 1, self._all((literal, takes_yes)), {**path, node.variable: yes_cells}))
        return preorder

    def smtlib(self, scores: Sequence[Score], unit: Fraction = Fraction(1)) -> Iterator[str]:
        """SMT-LIB 2, a tree at a time, for the Booleans b1.., the trees t0.. and the scores s0.. in steps of `unit`."""
        reals: dict[tuple[Node, ...], str] = {}  # equal and opposite trees share one
        yield from self._booleans(0, 0)
        declared, asserted = self.count, len(self.clauses)
        for which, score in enumerate(scores):
            base = score.base
            terms = []
            for nodes in self.nodes(score):
                yield from self._booleans(declared, asserted)
                declared, asserted = self.count, len(self.clauses)
                root = nodes[-1]
                opposite = tuple(Node(node.literal, -node.high, -node.low, node.leaf) for node in nodes)
                if root.low == root.high:
                    base += root.low
                elif opposite in reals:
                    terms.append(f"(- {reals[opposite]})")
                else:
                    if nodes not in reals:
                        reals[nodes] = f"t{len(reals)}"
                        yield from _in_pieces(_tree_text(reals[nodes], nodes, unit))
                    terms.append(reals[nodes])
            total = applied("+", [number(base * unit), *terms])
            yield f"(declare-const s{which} Real)\n(assert (= s{which} {total}))"

    def _booleans(self, declared: int, asserted: int) -> Iterator[str]:
        """The Booleans and clauses beyond those already written, if there are any."""
        yield from _in_pieces(f"(declare-const b{i + 1} Bool)" for i in range(declared, self.count))
        yield from _in_pieces(f"(assert {any_of(clause)})" for clause in self.clauses[asserted:])


def _in_pieces(lines: Iterator[str]) -> Iterator[str]:
    """The lines, joined into pieces that Z3 reads in a moment."""
    while piece := "\n".join(islice(lines, _LINES_AT_ONCE)):
        yield piece


def _with_ranges(preorder: list[tuple[int, int | None]]) -> Iterator[Node]:
    """The nodes backwards, so that a split finds the ranges of its two children on top of the stack."""
    finished: list[Node] = []
    for literal, value in reversed(preorder):
        if value is None:
            yes, no = finished.pop(), finished.pop()
            finished.append(Node(literal, min(yes.low, no.low), max(yes.high, no.high), leaf=False))
        else:
            finished.append(Node(literal, value, value, leaf=True))
        yield finished[-1]


def _tree_text(name: str, nodes: Sequence[Node], unit: Fraction) -> Iterator[str]:
    yield f"(declare-const {name} Real)"
    for node in nodes:
        unless = [] if node.literal == ROOT else [literal_text(-node.literal)]
        for bound in (f"(>= {name} {number(node.low * unit)})", f"(<= {name} {number(node.high * unit)})"):
            yield f"(assert {applied('or', [*unless, bound])})"


def applied(operator: str, terms: Sequence[str]) -> str:
    """The operator on the terms; or the term itself if there is one, since SMT-LIB wants two or more."""
    return f"({operator} {' '.join(terms)})" if len(terms) > 1 else terms[0]


def literal_text(literal: int) -> str:
    return f"b{literal}" if literal > 0 else f"(not b{-literal})"


def any_of(clause: Clause) -> str:
    return applied("or", list(map(literal_text, clause)))


def number(x: int | Fraction) -> str:
    text = str(abs(x.numerator)) if x.denominator == 1 else f"(/ {abs(x.numerator)} {x.denominator})"
    return f"(- {text})" if x < 0 else text
