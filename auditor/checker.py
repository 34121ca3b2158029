"""Re-checks treeproof certificates: python checker.py CERTIFICATE-OR-FOLDER

This file is all that a reader has to trust. It uses the standard library alone, computes in integers and fractions,
derives cells, grid and allowance from the model file, replays proofs and never searches. Every field is hostile.
docs/certificates.md specifies what it checks.

Exit status: 0 all proven, 1 something refuted, 2 bad arguments, 3 undecided, 4 evidence invalid or incomplete.
"""

import hashlib
import json
import math
import re
import runpy
import sys
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal, localcontext
from fractions import Fraction
from functools import cache, lru_cache, reduce
from itertools import accumulate, compress, islice, pairwise, permutations, starmap
from operator import and_, getitem, or_, xor
from pathlib import Path
from typing import Any, NamedTuple

PROVEN, REFUTED, BAD_INPUT, UNDECIDED, INVALID = range(5)
MOST_BYTES, MOST_LEAVES, MOST_VALUES = 1 << 30, 1 << 22, 1 << 24
LARGEST = {"float64": sys.float_info.max, "float32": 3.4028234663852886e38}
ROUNDOFF = {"exact": Fraction(0), "float64": Fraction(1, 2**53), "float32": Fraction(1, 2**24)}
LINKS: dict[str, Callable[[float], float]] = {  # for sentences only
    "identity": lambda s: s,
    "softmax": lambda s: s,
    "exp": lambda s: math.exp(s) if s < 709.78 else math.inf,
    "sigmoid": lambda s: 1 / (1 + math.exp(min(-s, 709))),
    "softplus": lambda s: max(s, 0) + math.log1p(math.exp(-abs(s))),
    "signed_square": lambda s: s * abs(s),
}
FEATURE_KEYS = {"numeric": "precision missing_range", "categorical": "categories other", "boolean": ""}
RATIO = "[0-9]{1,700}(/[1-9][0-9]{0,700})?"
BITS = [1 << i for i in range(64)]
Box = list[int]  # per variable, its cells as bits
Far = Callable[[Box], bool] | None  # whether all of a box is too costly a change to count
Input = dict[str, Any]  # per variable, a raw value
Leaf = tuple[int, dict[int, int]]  # a value, and the cells that its path leaves to each variable on it
Sum = tuple[tuple[int, int, int], ...]  # of scores, each (sign, side, output); side 1 is the second of a pair


class Invalid(Exception):
    """The evidence does not establish its claim."""


def need(condition: object, fault: str) -> None:
    if not condition:
        raise Invalid(fault)


def typed(value: Any, *kinds: type) -> Any:
    if type(value) not in kinds:
        raise Invalid(f"{value!r:.60} is not of type {kinds[0].__name__}")
    return value


def fields(value: Any, names: str) -> list[Any]:
    """The values of exactly these keys, so that nothing unchecked can ride along."""
    need(set(typed(value, dict)) == set(names.split()), f"expected the keys {names}, found {list(value)!r:.200}")
    return [value[name] for name in names.split()]


def listed(value: Any, length: int) -> list[Any]:
    need(len(typed(value, list)) == length, f"expected a list of {length}, found one of {len(value)}")
    return list(value)


def distinct(labels: Any, *kinds: type) -> list[Any]:
    need(len({str(typed(label, *kinds)) for label in typed(labels, list)}) == len(labels), "a name is listed twice")
    return list(labels)


def item(items: list[Any], index: Any) -> Any:
    need(0 <= typed(index, int) < len(items), f"the index {index} is out of range")
    return items[index]


def real(value: Any) -> float:
    need(math.isfinite(typed(value, float, int)) and float(value) == value, "a number is not a float64")
    return float(value)


def exact(text: Any, pattern: str = "-?[0-9]{1,40}") -> Fraction:
    need(re.fullmatch(pattern, typed(text, str)), f"{text!r:.60} is not a number of the form {pattern}")
    return Fraction(text)


def read_json(path: Path, wanted: str = "") -> tuple[Any, str]:
    """A file's content, unless another hash is wanted, and its SHA-256."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        need(len(dict(pairs)) == len(pairs), "a key appears twice")
        return dict(pairs)

    need(path.is_file() and path.stat().st_size <= MOST_BYTES, f"{path.name!r} is absent, or larger than 1 GiB")
    digest = hashlib.sha256(data := path.read_bytes()).hexdigest()
    return json.loads(data, object_pairs_hook=unique) if wanted in ("", digest) else None, digest


def runs(cells: int) -> Iterator[tuple[int, int]]:
    """Each run of set bits, as (first, end)."""
    while cells:
        first = (cells & -cells).bit_length() - 1
        cells += 1 << first
        end = (cells & -cells).bit_length() - 1
        cells -= 1 << end
        yield first, end


def span(first: int, end: int) -> int:
    return (1 << end) - (1 << first) if first < end else 0


class Model:
    """A model file. Whatever could be read in two ways is refused."""

    def __init__(self, document: Any, digest: str = "") -> None:
        keys, self.digest = "format version features outputs link classes cutoff sum trees source", digest
        name, version, features, outputs, link, classes, _, adding, trees, _ = fields(document, keys)
        need((name, typed(version, int)) == ("treeproof-model", 1), "the model's format or version is unknown")
        names = distinct([fields(f, f"name type missing {FEATURE_KEYS[f['type']]}")[0] for f in features], str)
        self.features, self.classes = dict(zip(names, features)), distinct(classes or [], str, int, bool)
        self.labels = {f["name"]: set(distinct(f.get("categories", [False, True]), str, int, bool)) for f in features}
        self.thresholds: dict[str, set[float]] = {f["name"]: set() for f in features if f["type"] == "numeric"}
        self.names = distinct([fields(o, "name base")[0] for o in outputs], str)
        self.link, scale = fields(link, "name scale")
        precision, extra, slack = fields(adding, "precision extra_operations slack")
        self.scale, self.slack, self.extra = Fraction(real(scale)), Fraction(real(slack)), typed(extra, int)
        self.base, self.roundoff = [real(o["base"]) for o in outputs], ROUNDOFF[precision]
        need(self.link in LINKS and self.scale > 0 and min(self.slack, self.extra) >= 0, "the model's sum is malformed")
        need(self.link != "identity" or self.scale == 1, "the identity link takes no scale")
        self.trees = [self.tree(typed(fields(tree, "nodes output")[0], list)) for tree in trees]
        self.members: list[list[int]] = [[] for _ in outputs]  # each output's trees
        for t, tree in enumerate(trees):
            item(self.members, tree["output"]).append(t)
        self.leaves = [[node for node in tree if type(node) is float] for tree in self.trees]
        sums = [[abs(b), *(max(map(abs, self.leaves[t])) for t in ts)] for b, ts in zip(self.base, self.members)]
        self.k = min(56 - math.frexp(max(map(math.fsum, sums)))[1], 1000)
        need(self.k >= 56 - 101, "the model's leaves are too large")  # `inverse` takes 2^200 to be beyond every score

    def tree(self, nodes: list[Any]) -> list[Any]:
        """Leaves become floats, and splits [column, test, missing, index of the no child]."""
        tree: list[Any] = []
        waiting: list[Any] = [[0] * 4]
        for node in nodes:
            if not tree or type(tree[-1]) is float:
                need(waiting, "a tree goes on after its end")
                waiting.pop()[3] = len(tree)
            if type(node) is list:
                column, test, missing = node
                if column in self.thresholds:
                    self.thresholds[column].add(test := real(test))
                else:  # or the labels that no model lists would not all go the same way
                    need((test := frozenset(typed(test, list))) <= self.labels[column], "a split has an unknown label")
                waiting.append([column, test, typed(missing, bool), 0])
            tree.append(waiting[-1] if type(node) is list else real(node))
        need(not waiting, "a tree is cut off")
        return tree

    def seen(self, column: str, value: Any) -> Any:
        """A value as the splits see it."""
        band = self.features[column].get("missing_range")
        return None if band and value is not None and band[0] <= value <= band[1] else value

    def allowance(self, output: int, k: int) -> int:
        """δ: how many steps of the grid the library's own score can be from the integer one."""
        terms = [[self.base[output]], *(self.leaves[t] for t in self.members[output])]
        rounding = sum(any(math.ldexp(on_grid(x, k), -k) != x for x in term) for term in terms)
        magnitude = rounding + sum(on_grid(max(map(abs, term)), k) for term in terms)
        nu = (len(terms) - 1 + self.extra) * self.roundoff
        need(nu < 1, "the sum has too many operations for its precision")
        return int(rounding + math.ceil(nu / (1 - nu) * magnitude + self.slack * Fraction(2) ** k))

    def link_error(self, y: Fraction) -> Fraction:
        floor = 1 if self.link in ("sigmoid", "softplus", "softmax") else Fraction(1, 2**100)
        return Fraction(16 * (self.link != "identity")) * (self.roundoff or ROUNDOFF["float64"]) * (abs(y) + floor)

    def inverse(self, y: Fraction) -> list[Fraction]:
        """An interval that holds the score whose prediction is y; ±2^200 where there is none."""
        need(self.link != "softmax", "a softmax probability is no function of one score")
        if self.link == "identity":
            return [y, y]
        if (y <= 0 and self.link != "signed_square") or (y >= 1 and self.link == "sigmoid"):
            return [Fraction(2**200 if y > 0 else -(2**200))] * 2
        y = y / (1 - y) if self.link == "sigmoid" else y
        with localcontext(Context(prec=60)):
            d = Decimal(y.numerator) / y.denominator
            if self.link == "softplus" and d > Decimal("1e-35"):
                s = Fraction(d + (1 - (-min(d, Decimal(1000))).exp()).ln())
            else:
                s = Fraction(abs(d).sqrt().copy_sign(d) if self.link == "signed_square" else d.ln())
        return [(s + side * (abs(s) + 1) / 10**24) / self.scale for side in (-1, 1)]


def on_grid(x: float, k: int) -> int:
    return round(math.ldexp(x, k))


def goes_yes(split: list[Any], x: Any) -> bool:
    return split[2] if x is None else x <= split[1] if type(split[1]) is float else x in split[1]


class Variable:
    """A feature, or a one-hot group, cut into cells: numbers or labels, then any other label, then missing."""

    def __init__(self, entry: Any, models: list[Model]) -> None:
        self.name, self.one_hot = typed(entry["name"], str), typed(entry.get("one_hot", {}), dict)
        self.columns, self.numeric = list(self.one_hot) or [self.name], "range" in entry
        uses = [m.features[column] for m in models for column in self.columns if column in m.features]
        kinds = {f["type"] for f in uses}
        need(all(any(c in m.features for m in models) for c in self.columns), f"no model has all of {self.columns!r}")
        self.missing, self.boolean = typed(entry["missing"], bool), kinds == {"boolean"} and not self.one_hot
        need(not self.missing or all(f["missing"] is True for f in uses), f"{self.name!r} cannot be missing")
        self.low: list[float] = []
        self.values: list[Any] = []  # one in each cell
        if self.numeric:
            ends, self.integer = fields(entry, "range name integer missing")[0], typed(entry["integer"], bool)
            need(kinds == {"numeric"}, f"{self.name!r} is not numeric")
            self.cut(self.ends(ends), uses, models)
        else:
            _, labels, self.other, *_ = fields(entry, "name categories other missing" + " one_hot" * bool(self.one_hot))
            self.known = {c for m in models for c in m.labels.get(self.name, ())}
            self.known.update(distinct([*self.one_hot.values()], str, int))
            self.values = [self.label(c) for c in distinct(labels, str, int, bool)]
            need(set(labels) <= self.known, f"{self.name!r} has a wrong label")
            if self.one_hot:
                need(kinds <= {"numeric", "boolean"} and not self.missing, f"{self.name!r} is no one-hot group")
                need(all(self.name not in m.features for m in models), f"the group {self.name!r} has a column's name")
            else:
                need(self.boolean or kinds == {"categorical"}, f"{self.name!r} is not categorical")
                for accepted in (set(f.get("categories", [False, True])) for f in uses if f.get("other") is not True):
                    need(not self.other and set(labels) <= accepted, f"a model rejects a category of {self.name!r}")
            self.index = {label: cell for cell, label in enumerate(labels)}
            self.values += [object()] * typed(self.other, bool)
        self.present, self.values = len(self.values), self.values + [None] * self.missing
        self.full = span(0, len(self.values))

    def cut(self, ends: list[float], uses: list[Any], models: list[Model]) -> None:
        largest = min(LARGEST[f["precision"]] for f in uses)
        least, most = max(ends[0], -largest), min(ends[1], largest)
        cuts = {threshold for m in models for threshold in m.thresholds.get(self.name, ())}
        for band in filter(None, (f["missing_range"] for f in uses)):
            cuts |= {math.nextafter(real(band[0]), -math.inf), real(band[1])}
        for before, last in pairwise([-math.inf, *sorted(cuts | {LARGEST["float64"]})]):
            low, high = self.inward(max(math.nextafter(before, math.inf), least), min(last, most))
            if low <= high:
                self.low.append(low)
                self.values.append(high)

    def inward(self, low: float, high: float) -> tuple[float, float]:
        return (float(math.ceil(low)), float(math.floor(high))) if self.integer and low <= high else (low, high)

    def ends(self, pair: Any) -> list[float]:
        return [side * LARGEST["float64"] if x is None else real(x) for side, x in zip((-1, 1), listed(pair, 2))]

    def label(self, value: Any) -> Any:
        return typed(value, bool) if self.boolean else typed(value, str, int)

    def cell(self, value: Any) -> int:
        if value is None:
            cell = self.present if self.missing else -1
        elif self.numeric:
            cell = bisect_right(self.low, real(value)) - 1
            if cell < 0 or value > self.values[cell] or (self.integer and value != math.floor(value)):
                cell = -1
        else:
            cell = self.index.get(self.label(value), self.present - 1 if self.other and value not in self.known else -1)
        if cell < 0:
            raise Invalid(f"{value!r:.60} is outside the domain of {self.name!r}")
        return cell

    def cells(self, part: Any) -> int:
        """The cells that meet one part of a term."""
        *values, missing = fields(part, "range missing" if self.numeric else "categories other missing")
        cells = (typed(missing, bool) and self.missing) << self.present
        if not self.numeric:
            need(all(self.label(c) in self.known for c in typed(values[0], list)), f"{self.name!r} has a wrong label")
            cells |= sum({1 << self.index[c] for c in values[0] if c in self.index})
            return int(cells | (1 << self.present - 1 if typed(values[1], bool) and self.other else 0))
        low, high = (1, 0) if values[0] is None else self.inward(*self.ends(values[0]))
        first = bisect_left(self.values, low, hi=self.present)
        return int(cells | (span(first, bisect_right(self.low, high)) if low <= high else 0))

    def admits(self, part: Any, value: Any) -> bool:
        if value is None or not self.numeric:
            return bool(self.cells(part) >> self.cell(value) & 1)
        return part["range"] is not None and bool(self.ends(part["range"])[0] <= value <= self.ends(part["range"])[1])

    def snug(self, part: Any) -> bool:
        """Whether the part is its cells, no more and no less: each end that it states parts two of them."""
        low, high = part.get("range") or (None, None)
        parting = low in [None, *self.low[1:]] and high in [None, *self.values[: self.present - 1]]
        return parting and (low is None or high is None or bool(low <= high))

    def feeds(self, column: str, value: Any) -> Any:
        return value == self.one_hot[column] if self.one_hot else value

    def literals(self, cells: int) -> list[int]:
        """The literals of a set of cells, each as the cells that it admits. A two-sided range is two."""
        for first, end in runs(cells & span(0, len(self.low))):
            if first > 0 and end < self.present:
                return [cells | span(first, self.present), cells | span(0, end)]
        return [cells] * (cells != self.full)


class Table:
    """The leaves of a sum of trees on a box, as the bits of one integer: each tree in whole words, best leaf first."""

    def __init__(self, base: int, trees: dict[int, list[Leaf]], box: Box) -> None:
        self.base, self.box, self.heads, self.all = base, box, 0, 0
        self.words: list[dict[int, int]] = []  # the value of each single bit
        self.paths: list[dict[int, int]] = [{} for _ in box]  # per variable: cells -> the leaves that need them
        self.trees: dict[int, tuple[int, list[int]]] = {}  # by label: the first bit, and the values
        self.needs: dict[tuple[int, int], dict[int, list[int]]] = {}  # per tree and variable, as `paths`
        for label, leaves in trees.items():
            if len(leaves) == 1:
                self.base += leaves[0][0]
                continue
            at, leaves = 64 * len(self.words), sorted(leaves, key=lambda leaf: -leaf[0])
            self.heads, self.all = self.heads | 1 << at, self.all | span(at, at + len(leaves))
            self.trees[label] = at, (values := [value for value, _ in leaves])
            self.words += [{0: 0, **dict(zip(BITS, values[i : i + 64]))} for i in range(0, len(values), 64)]
            for i, (_, path) in enumerate(leaves):
                for v, cells in path.items():
                    self.needs.setdefault((label, v), {}).setdefault(cells, []).append(i)
        for (label, v), groups in self.needs.items():
            for cells, group in groups.items():
                self.paths[v][cells] = self.paths[v].get(cells, 0) | sum(1 << i for i in group) << self.trees[label][0]
        self.by_cell, self.block, self.alive = cache(self._by_cell), cache(self._block), cache(self._alive)

    def _by_cell(self, v: int) -> list[int]:
        flips = [0] * (self.box[v].bit_length() + 1)
        flips[0] = reduce(xor, self.paths[v].values(), self.all)  # the leaves that do not mind this variable
        for cells, leaves in self.paths[v].items():
            for first, end in runs(cells):
                flips[first] ^= leaves
                flips[end] ^= leaves
        return list(accumulate(flips, lambda a, b: a ^ b if b else a, initial=0))[1:]

    def _block(self, v: int, first: int, width: int) -> int:
        half = width // 2
        return self.block(v, first, half) | self.block(v, first + half, half) if half else self.by_cell(v)[first]

    def _alive(self, v: int, cells: int) -> int:
        """The leaves that allow one of these cells. Two blocks, a power of two wide, cover each run."""
        widths = [(first, end, 1 << (end - first).bit_length() - 1) for first, end in runs(cells)]
        return reduce(or_, (self.block(v, first, n) | self.block(v, end - n, n) for first, end, n in widths))

    def bound(self, mask: int) -> int:
        """The sum of each tree's best leaf in the mask. A box is not empty, so each tree has one, and none borrows."""
        best = mask ^ mask & mask - self.heads
        words = memoryview(best.to_bytes(8 * len(self.words), sys.byteorder)).cast("Q")
        return self.base + int(sum(map(getitem, self.words, words if sys.byteorder == "little" else words[::-1])))

    def tolled(self, step: str, box: Box, mask: int) -> int:
        """The bound after tolls: a leaf pays the least toll on its cells, and each cell gets back the tolls on it."""
        need(re.fullmatch(r"\+[0-9]{1,2}(;[0-9,]++)*+", step), "a step with tolls is malformed")
        unit, *edges = step.split(";")
        net = {label: values.copy() for label, (_, values) in self.trees.items()}
        changes, scale = [[0] * (cells.bit_length() + 1) for cells in self.box], 2 ** int(unit)
        for label, v, *rest in (map(int, edge.split(",")) for edge in edges):
            tolls = []
            for toll, (first, end) in zip(rest[::2], pairwise([0, *rest[1::2], len(changes[v]) - 1]), strict=True):
                need(first <= end < len(changes[v]), "the cells of a toll are out of order")
                changes[v][first] += toll
                changes[v][end] -= toll
                tolls.append((toll * scale, (1 << end) - (1 << first) & box[v]))
            tolls.sort()
            for cells, group in self.needs[label, v].items():  # the other leaves pay nothing, which is safe
                paid, values = next((toll for toll, where in tolls if where & cells), 0), net[label]
                for i in group if paid else ():
                    values[i] -= paid
        alive = [bit == "1" for bit in reversed(bin(mask))]
        total = sum(max(compress(net[t], alive[at : at + len(net[t])])) for t, (at, _) in self.trees.items())
        for cells, refunds in zip(box, (list(accumulate(each)) for each in changes)):
            total += scale * max(max(refunds[first:end]) for first, end in runs(cells))
        return self.base + int(total)


def parse_cells(text: str, box: Box) -> tuple[int, int]:
    """`3:0-4,9` is variable 3, cells 0 to 4 and 9."""
    need(re.fullmatch(r"(?a)\d++:\d++(-\d++)?(,\d++(-\d++)?)*+", text), f"the proof step {text[:60]!r} is unknown")
    v, _, parts = text.partition(":")
    size = item(box, int(v)).bit_length()
    ends = ([min(int(n), size) for n in part.split("-")] for part in set(parts.split(",")))
    return int(v), reduce(or_, (span(pair[0], pair[-1] + 1) for pair in ends))


def replay(proof: Any, tables: list[Table], box: Box, limits: list[int], far: Far) -> int:
    """Establish that at each point of the box, unless it is `far`, some sum is within its limit. Counts the steps."""
    narrower = [(v, cells) for v, cells in enumerate(box) if cells != tables[0].box[v]]
    stack, count = [(box, [reduce(and_, starmap(table.alive, narrower), table.all) for table in tables])], 0
    tips, splits = {f".{i or ''}": i for i in range(len(tables))}, cache(lambda text: parse_cells(text, tables[0].box))
    for count, step in enumerate((s for chunk in typed(proof, list) for s in typed(chunk, str).split()), 1):
        need(stack, "the proof goes on after its end")
        box, masks = stack.pop()
        if step in tips:
            holds = tables[tips[step]].bound(masks[tips[step]]) <= limits[tips[step]]
        elif step[0] == "+":
            holds = tables[0].tolled(step, box, masks[0]) <= limits[0]
        elif step == "!":
            holds = far is not None and far(box)
        else:
            v, first = splits(step)
            holds = box[v] & first not in (0, box[v])
            for cells in (box[v] & ~first, box[v] & first) if holds else ():
                (child := box.copy())[v] = cells
                stack.append((child, [mask & table.alive(v, cells) for table, mask in zip(tables, masks)]))
        if not holds:
            raise Invalid(f"step {count} of a proof, {step!r:.40}, does not hold")
    need(not stack, "the proof leaves a branch open")
    return count


class Goal(NamedTuple):
    sums: list[Sum]  # its directions
    limits: list[tuple[int, int] | None]
    words: str

    def limited(self) -> list[tuple[Sum, int, int]]:
        return [(terms, *limit) for terms, limit in zip(self.sums, self.limits) if limit]


class Space:
    """One or two models on a domain."""

    def __init__(self, models: list[Model], domain: Any) -> None:
        self.models, self.domain, self.k = models, domain, min(m.k for m in models)
        self.variables = [Variable(entry, models) for entry in typed(domain, list)]
        self.index = {v.name: i for i, v in enumerate(self.variables)}
        self.owner = {column: i for i, v in enumerate(self.variables) for column in v.columns}
        once = len(self.index) == len(domain) and len(self.owner) == sum(len(v.columns) for v in self.variables)
        need(once and all(c in self.owner for m in models for c in m.features), "a feature is not listed once")
        self.delta = cache(lambda side, output: self.model(side).allowance(output, self.k))
        self.yes = cache(self._yes)

    def model(self, side: int) -> Model:
        return self.models[-side]

    def _yes(self, side: int, *split: Any) -> int:
        model, column, v = self.model(side), split[0], self.variables[self.owner[split[0]]]
        if v.numeric and not model.features[column]["missing_range"]:
            return span(0, bisect_right(v.values, split[1], hi=v.present)) | int(split[2]) << v.present
        return sum(goes_yes(list(split), model.seen(column, v.feeds(column, x))) << c for c, x in enumerate(v.values))

    def point(self, x: Input) -> list[int]:
        need(typed(x, dict).keys() == self.index.keys(), "an input must give each feature a value, and nothing else")
        return [v.cell(x[v.name]) for v in self.variables]

    def box(self, term: Any) -> Box:
        box = [v.full for v in self.variables]
        for name, part in typed(term, dict).items():
            box[self.index[name]] = self.variables[self.index[name]].cells(part)
        need(all(box), "no input satisfies the term")
        return box

    def outside(self, term: Any, x: Input) -> list[str]:
        return [name for name, part in term.items() if not self.variables[self.index[name]].admits(part, x[name])]

    def value(self, terms: Sum, *inputs: Input) -> int:
        """A sum of scores on raw inputs, by walking the trees."""
        total = 0
        for sign, side, output in terms:
            model, x = self.model(side), inputs[side]
            owners = ((c, self.variables[self.owner[c]]) for c in model.features)
            seen = {c: model.seen(c, v.feeds(c, x[v.name])) for c, v in owners}
            total += sign * on_grid(model.base[output], self.k)
            for tree in map(model.trees.__getitem__, model.members[output]):
                i = 0
                while type(node := tree[i]) is list:
                    i = i + 1 if goes_yes(node, seen[node[0]]) else node[3]
                total += sign * on_grid(node, self.k)
        return total

    def table(self, terms: Sum, box: Box, twins: dict[int, int], pairs: dict[int, int]) -> Table:
        """Side 1 reads the twin of each variable that has one. Paired trees are multiplied out into one."""
        signs = {(side, t): sign for sign, side, output in terms for t in self.model(side).members[output]}
        trees, count = {}, 0
        for key in sorted(signs):
            leaves: list[Leaf] = [(0, {})]
            for side, t in [key, (1, pairs.get(key[1], -1))][: 2 - key[0]] if key in signs else ():
                if sign := signs.pop((side, t), 0):
                    ends = (end for leaf in leaves for end in self.reach(side, t, sign, leaf, box, twins))
                    leaves = list(islice(ends, MOST_LEAVES + 1 - count))
                    need(count + len(leaves) <= MOST_LEAVES, "the box reaches too many leaves")
            trees[2 * key[1] + key[0]], count = leaves, count + len(leaves)
        return Table(sum(sign * on_grid(self.model(side).base[o], self.k) for sign, side, o in terms), trees, box)

    def reach(self, side: int, t: int, sign: int, start: Leaf, box: Box, twins: dict[int, int]) -> Iterator[Leaf]:
        tree, stack = self.model(side).trees[t], [(0, start[1])]
        while stack:
            i, path = stack.pop()
            while type(node := tree[i]) is list:
                v = twins.get(self.owner[node[0]], self.owner[node[0]]) if side else self.owner[node[0]]
                cells = path.get(v, box[v])
                yes = cells & self.yes(side, node[0], node[1], node[2])
                if yes and yes != cells:
                    stack.append((node[3], {**path, v: cells ^ yes}))
                    path = {**path, v: yes}
                i = i + 1 if yes else node[3]
            yield start[0] + sign * on_grid(node, self.k), path

    def limit(self, side: int, output: int, sign: int, y: Any, raw: bool, strict: bool) -> tuple[int, int]:
        """(safe, sure): sign · score ≤ safe keeps the library within y, and sign · score > sure takes it beyond."""
        model, delta, scale, y = self.model(side), self.delta(side, output), Fraction(2) ** self.k, Fraction(real(y))
        error = sign * model.link_error(y)
        inner = scale * min(sign * s for s in ([y] if raw else model.inverse(y - error)))
        outer = scale * max(sign * s for s in ([y] if raw else model.inverse(y + error)))
        return (math.ceil(inner) - 1 if strict else math.floor(inner)) - delta, math.floor(outer) + delta

    def goal(self, goal: Any, row: Input | None = None, side: int = 0) -> Goal:
        model, o = self.model(side), goal["output"]
        name, sums = say(item(model.names, o)), [((-1, side, o),), ((1, side, o),)]
        limits: list[tuple[int, int] | None] = [None, None]
        if "class" not in goal:
            _, interval, units = fields(goal, "output interval units")
            need(units in ("output", "score") and listed(interval, 2) != [None, None], "the goal is malformed")
            raw = units == "score"
            limits = [None if y is None else self.limit(side, o, s, y, raw, False) for s, y in zip((-1, 1), interval)]
            (down, up), words = limits, f"{'the score of ' * raw}{name} is {say_range(*interval)}"
            own = self.value(sums[1], row) if row and interval[0] == interval[1] else None
            if own is not None and down and up and -down[1] <= own <= up[1]:  # one point means the row's own score
                limits = [(-own, down[1]), (own, up[1])]
                words += f" but for rounding: the score is the row's own (on the grid{self.deviation((side, o))})"
            return Goal(list(sums), limits, words)
        chosen, cutoff, _ = fields(goal, "class cutoff output")
        if cutoff is not None:
            above = item([False, True], chosen)
            limits[not above] = self.limit(side, o, 1 - 2 * above, cutoff, False, True)
            return Goal(list(sums), limits, f"{name} is {'above' if above else 'below'} {cutoff}")
        need(typed(chosen, int) == o and len(model.classes) == len(model.names) > 1, "the goal's class is wrong")
        rivals, tie = [r for r in range(len(model.names)) if r != o], model.link_error(Fraction(0)) / model.scale
        margins = [self.delta(side, o) + self.delta(side, r) + math.ceil(tie * Fraction(2) ** self.k) for r in rivals]
        words = f"class {say(model.classes[o])} has the largest score"
        return Goal([((1, side, r), (-1, side, o)) for r in rivals], [(-m - 1, m) for m in margins], words)

    def deviation(self, *outputs: tuple[int, int]) -> str:
        return f"; the library's score may deviate by {self.shown(sum(self.delta(*o) for o in outputs), 1, 3)}"

    def shown(self, score: int, way: int, digits: int = 9) -> str:
        return say_rounded(score / Fraction(2) ** self.k, way, digits)

    def predicted(self, score: int, way: int) -> str:
        """Like `shown`, but through the link, whose own error is far below the margin added here."""
        if (model := self.model(0)).link in ("identity", "softmax"):
            return self.shown(score, way)
        y = LINKS[model.link](float(model.scale) * math.ldexp(score, -self.k))
        return say_rounded(Fraction(y + way * (abs(y) / 1e12 + 1e-300)), way) if abs(y) < 1e308 else str(way * math.inf)


class Claim:
    """One certificate. Each `kind_` method takes a claim's fields, and returns the sentence that it established."""

    def __init__(self, space: Space, claim: Any, evidence: Any) -> None:
        self.space, self.claim, self.evidence, self.unread = space, typed(claim, dict), evidence, typed(evidence, dict)
        self.models, self.status, self.steps = [model.digest for model in space.models], PROVEN, 0
        self.proofs = self.take("proofs")[::-1]
        self.twins: dict[int, int] = {}
        self.pairs: dict[int, int] = {}
        self.table = lru_cache(1)(lambda terms, *box: space.table(terms, list(box), self.twins, self.pairs))
        self.questions: list[tuple[list[Sum], list[int], Box]] = []  # what the proofs answered, for a second opinion
        self.costs: tuple[list[list[Fraction]], Fraction] | None = None  # per cell; points this dear are exempt
        rule: Any = getattr(self, f"kind_{typed(claim['kind'], str)}", None)
        need(rule and (len(space.models) == 1 or "vary" in claim), "the kind of claim is unknown")
        self.sentence: str = rule(**{key: value for key, value in claim.items() if key != "kind"})
        need(not self.proofs and not self.unread, "there is more evidence than the claim needs")

    def take(self, key: str) -> Any:
        self.unread = {other: value for other, value in self.unread.items() if other != key}
        return typed(self.evidence.get(key, []), list)

    def prove(self, sums: list[Sum], limits: list[int], box: Box, far: Far = None, around: Box | None = None) -> None:
        need(self.proofs, "a proof is missing")
        tables = [self.table(terms, *around or box) for terms in sums]  # questions inside one box share its table
        self.steps += replay(self.proofs.pop(), tables, box, limits, far)
        self.questions.append((sums, limits, box))

    def inputs(self, key: str, row: Input | None = None) -> list[Input]:
        """Witnesses in the domain. Each lists what differs from the one before it, and the first from the row."""
        need(len(self.take(key)) * (len(self.space.index) + 16) <= MOST_VALUES, "there are too many witnesses")
        found = list(accumulate(self.take(key), or_, initial=row or {}))
        for x in found[row is None :]:
            self.space.point(x)
        return found[1:]

    def breaks(self, goal: Goal, x: Input, surely: bool) -> bool:
        return any(self.space.value(terms, x) > (sure if surely else safe) for terms, safe, sure in goal.limited())

    def all_break(self, goal: Goal, witnesses: list[Input]) -> str:
        """Establish that each breaks the goal. The words are a caveat, where the library may not confirm that."""
        near = [x for x in witnesses if not self.breaks(goal, x, surely=True)]
        need(all(self.breaks(goal, x, surely=False) for x in near), "a witness does not break the limits")
        return " (with the limits narrowed for rounding)" * bool(near)

    def kind_bound(self, term: Any, goal: Any) -> str:
        goal = self.space.goal(goal)
        for terms, safe, _ in goal.limited():
            self.prove([terms], [safe], self.space.box(term))
        return f"for {say_term(term)}, {goal.words}"

    def kind_counterexample(self, term: Any, goal: Any) -> str:
        goal, (x,), self.status = self.space.goal(goal), listed(self.inputs("witnesses"), 1), REFUTED
        need(self.space.box(term) and not self.space.outside(term, x), "the witness is outside the term")
        need(self.breaks(goal, x, surely=True), "the witness does not break the limits")
        return f"it is false that for {say_term(term)}, {goal.words}: see {say_input(x)}"

    def extremes(self, sums: list[Sum], term: Any, row: Any, ceilings: Any, attained: Any) -> tuple[list[int], str]:
        """Establish a ceiling for each direction, and a value that is attained."""
        space, model = self.space, self.space.model(0)
        ceilings, attained = ([int(exact(n)) for n in listed(each, len(sums))] for each in (ceilings, attained))
        for terms, ceiling, value, x in zip(sums, ceilings, attained, listed(self.inputs("extremes", row), len(sums))):
            self.prove([terms], [ceiling], space.box(term))
            need(not space.outside(term, x) and space.value(terms, x) == value, "an extreme is not attained")
        if len(sums[0]) > 1:
            return ceilings, f"it leads by at least {space.shown(-max(ceilings), -1)} (on the grid)"
        what, tight = "its score" if model.link == "softmax" else "it", "exactly" if ceilings == attained else "within"
        ends = f"[{space.predicted(-ceilings[0], -1)}, {space.predicted(ceilings[1], 1)}]"
        return ceilings, f"{what} ranges {tight} {ends}{space.deviation((0, sums[0][0][2]))}"

    def kind_range(self, term: Any, output: Any, ceilings: Any, attained: Any) -> str:
        name = say(item(self.space.model(0).names, output))
        _, reach = self.extremes([((-1, 0, output),), ((1, 0, output),)], term, None, ceilings, attained)
        return f"of {name}, for {say_term(term)}: {reach}"

    def kind_explanation(self, row: Any, term: Any, goal: Any, minimal: Any, widest: Any, **ends: Any) -> str:
        space, box, witnesses = self.space, self.space.box(term), self.inputs("witnesses", typed(row, dict))
        need(not space.outside(term, row), "the term does not cover the row")
        goal, blocked = space.goal(goal, row), [0] * len(box)  # cells that cannot be added
        ceilings, reach = self.extremes(goal.sums, term, row, **ends)
        need(all(not limit or c <= limit[0] for c, limit in zip(ceilings, goal.limits)), "the range passes a limit")
        for x in witnesses:
            off = [(v, 1 << cell) for v, cell in enumerate(space.point(x)) if not box[v] >> cell & 1]
            need(len(off) == 1, "a witness shows no literal to be needed")
            blocked[off[0][0]] |= off[0][1]
        for v, cells, stop in zip(space.variables, box, blocked) if typed(minimal, bool) | typed(widest, bool) else ():
            literals, numbers = v.literals(cells), cells & span(0, len(v.low))
            need(literals or v.name not in term, f"the literal on {v.name!r} excludes no cell")
            for literal, other in zip(literals, literals[::-1] if literals[1:] else [v.full]):
                need(stop & other & ~literal, f"a literal on {v.name!r} is not shown to be needed")
            need(v.snug(term.get(v.name, {})), f"{v.name!r} is cut loosely")
            addable = ((numbers << 1 | numbers >> 1) | ~span(0, len(v.low))) & v.full & ~cells
            need(not widest or not addable & ~stop, f"the literal on {v.name!r} is not shown to be widest")
        quality = "; no literal can be dropped" * (minimal or widest) + " or loosened" * widest
        quality += " (`is missing` is only held or dropped)" * (widest and None in row.values())
        quality += self.all_break(goal, witnesses)
        return f"for {say_term(term)}, the row among them, {goal.words}{quality}; {reach}"

    def weights(self, given: Any) -> list[Fraction]:
        weights = [Fraction(repr(real(typed(given, dict).get(name, 1)))) for name in self.space.index]
        need(set(given) <= set(self.space.index) and min(weights) >= 0, "a weight is negative, or is for no feature")
        return weights

    def differing(self, row: Input, x: Input) -> frozenset[int]:
        return frozenset(v for v, (a, b) in enumerate(zip(self.space.point(row), self.space.point(x))) if a != b)

    @staticmethod
    def hitting(cover: Any, cores: list[frozenset[int]], weights: list[Fraction], least: Fraction) -> None:
        """Establish that every set of variables that meets all the cores weighs at least `least`."""
        unit, stack = math.lcm(*(w.denominator for w in weights)), [(frozenset[int](), frozenset[int]())]
        for tag, first, second in cover:
            need(stack and tag in ("branch", "pack"), "a step of the cover is unknown, or comes after its end")
            chosen, barred = stack.pop()
            if tag == "branch":  # the set holds a first variable of this core, in the order given
                need(sorted(typed(v, int) for v in second) == sorted(item(cores, first) - barred), "a wrong branch")
                stack += [(chosen | {v}, barred | set(second[:i])) for i, v in enumerate(second)][::-1]
                continue
            scale, load = typed(first, int), [0] * len(weights)  # the cores' shares are a solution of the dual LP
            for index, share in typed(second, list):
                need(typed(share, int) >= 0 and not item(cores, index) & chosen, "a packed core is already met")
                for v in cores[index] - barred:
                    load[v] += share
            need(scale > 0 and all(n <= w * scale for n, w in zip(load, weights) if n), "a pack is too full")
            rest = Fraction(math.ceil(Fraction(sum(share for _, share in second) * unit, scale)), unit)
            need(sum(weights[v] for v in chosen) + rest >= least, "a pack does not reach the claimed size")
        need(not stack, "the cover leaves a branch open")

    def kind_needs(self, row: Any, goal: Any, weights: Any, least: Any) -> str:
        witnesses, goal = self.inputs("witnesses", typed(row, dict)), self.space.goal(goal, row)
        need(not self.breaks(goal, row, surely=True), "the row itself breaks the limits")
        need(not self.all_break(goal, witnesses), "a witness does not break the limits by more than rounding")
        cores = [self.differing(row, x) for x in witnesses]
        self.hitting(self.take("cover"), cores, self.weights(weights), exact(least, RATIO))
        words = f"every explanation of why, for {say_input(row)}, {goal.words}"
        heavy = f"weighs at least {least}, with the weights {say_input(weights)}"
        return f"{words} {heavy if weights else f'has {least} features or more'}"

    def kind_tightest(self, row: Any, output: Any, sides: Any, features: Any, spread: Any) -> str:
        name, witnesses = say(item(self.space.model(0).names, output)), self.inputs("witnesses", typed(row, dict))
        signs, cores = {"both": (-1, 1), "lower": (-1,), "upper": (1,)}[sides], []
        scores, least = [self.space.value(((1, 0, output),), x) for x in witnesses], int(exact(spread))
        for core in self.take("cores"):
            total = sum(sign * item(scores, i) for sign, i in zip(signs, listed(core, len(signs))))
            need(total >= least, "the witnesses of a core are too close")
            cores.append(frozenset().union(*(self.differing(row, witnesses[i]) for i in core)))
        self.hitting(self.take("cover"), cores, self.weights({}), Fraction(typed(features, int) + 1))
        words = {"both": "in a range shorter than", "lower": "above", "upper": "below"}[sides]
        words += f" {self.space.shown(least * signs[-1], -signs[-1])} (on the grid)"
        return f"no {features} features of {say_input(row)} keep the score of {name} {words}"

    def kind_complete(self, row: Any, goal: Any, shape: Any, terms: Any) -> str:
        space, point, witnesses = self.space, self.space.point(row), self.inputs("witnesses", row)
        goal, boxes = space.goal(goal, row), [space.box(t) for t in typed(terms, list)]
        stack: list[tuple[Box, list[tuple[int, int]]]] = [(space.box({}), [])]  # inside the box, but inside no cut
        need(shape in ("literals", "widest"), "the shape is unknown")
        caveat = self.all_break(goal, witnesses)
        need(not self.breaks(goal, row, surely=True), "the row itself breaks the limits")
        need(all(v.snug(term.get(v.name, {})) for term in terms for v in space.variables), "a term is cut loosely")

        def without(v: Variable, own: int, cell: int) -> list[int]:
            """The largest sets of cells, of this shape, that hold the row's cell and not the witness's."""
            if shape == "literals" or cell < len(v.low) <= own:
                return [literal for literal in v.literals(1 << own) if not literal >> cell & 1]
            beyond = 1 << cell if cell >= len(v.low) else span(0, cell + 1) if cell < own else span(cell, len(v.low))
            return [v.full & ~beyond]

        for tag, index in self.take("cover"):
            need(stack and tag in ("branch", "listed"), "a step of the cover is unknown, or comes after its end")
            box, barred = stack.pop()
            if tag == "listed":
                need(not any(a & ~b for a, b in zip(box, item(boxes, index))), "a branch is not inside its listed term")
                continue
            cells = enumerate(zip(space.variables, point, space.point(item(witnesses, index))))
            cuts = [(i, box[i] & kept) for i, (v, own, cell) in cells if own != cell for kept in without(v, own, cell)]
            cuts = [(i, kept) for i, kept in cuts if all(i != j or kept & ~other for j, other in barred)]
            stack += [([*box[:i], kept, *box[i + 1 :]], barred + cuts[:n]) for n, (i, kept) in enumerate(cuts)][::-1]
        need(not stack, "the cover leaves a branch open")
        words = ("; or ".join(map(say_term, terms)) or "nothing") + caveat
        words += " (a missing number is held as missing, or is free)" * (None in row.values())
        return f"every explanation ({shape}) of why, for {say_input(row)}, {goal.words} lies within: {words}"

    def kind_contrast(self, row: Any, goal: Any, aim: Any, fixed: Any, metric: Any, weights: Any, least: Any) -> str:
        space, point, weight, leave = self.space, self.space.point(row), self.weights(weights), aim == "leave"
        need(aim in ("leave", "reach") and metric in ("features", "distance"), "the aim or the metric is unknown")
        goal, held = space.goal(goal, row if leave else None), {space.index[name] for name in typed(fixed, list)}

        def cost(i: int, new: Any) -> Fraction:
            old = row[space.variables[i].name]
            measured = metric == "distance" and space.variables[i].numeric and None not in (old, new)
            return weight[i] * (abs(Fraction(new) - Fraction(old)) if measured else old != new)

        costs, box = [], [1 << point[i] if i in held else v.full for i, v in enumerate(space.variables)]
        for i, (v, own) in enumerate(zip(space.variables, point)):  # each cell costs what its nearest value does
            nearest = [*v.values[:own], row[v.name], *v.low[own + 1 :], *v.values[max(own + 1, len(v.low)) :]]
            costs.append([cost(i, x) for x in nearest])
        cheapest = cache(lambda i, cells: min(min(costs[i][first:end]) for first, end in runs(cells)))
        self.costs = None if least is None else (costs, exact(least, RATIO))
        far = self.costs and (lambda box: bool(sum(map(cheapest, range(len(box)), box)) >= Fraction(least)))
        for terms, safe, _ in goal.limited() if leave else ():
            self.prove([terms], [safe], box, far)
        if not leave:  # every input that is near enough surely misses one of the limits
            opposites = [tuple((-sign, side, o) for sign, side, o in terms) for terms, _, _ in goal.limited()]
            self.prove(opposites, [-sure - 1 for _, _, sure in goal.limited()], box, far)
        words = "no change" if least is None else f"no change of {metric} below {say_rounded(Fraction(least), -1)}"
        words += f" to {say_input(row)}{f', with {say(fixed)} held,' * bool(fixed)} makes it"
        words += f" {'false' if leave else 'true'} that {goal.words}"
        for x in self.inputs("witnesses", row):
            moved = {name: x[name] for name in row if x[name] != row[name]}
            need(not moved.keys() & set(fixed), "the witness changes a feature that is held")
            need(self.breaks(goal, x, surely=leave) == leave, "the witness misses the aim")
            words += f"; {say_input(moved)} does, at {say_rounded(sum(cost(space.index[n], x[n]) for n in moved), 1)}"
        return words + f" (weights {say_input(weights)})" * bool(weights)

    def pair(self, term: Any, vary: Any, verb: str = "changing") -> tuple[Box, list[tuple[Input, Input]], str]:
        """The box of pairs of inputs that satisfy the term and differ only in `vary`, and the witnesses among them."""
        box, witnesses = self.space.box(term), self.inputs("witnesses")
        self.twins = {self.space.index[name]: len(box) + i for i, name in enumerate(typed(vary, list))}
        self.pairs = {typed(a, int): typed(b, int) for a, b in self.take("pairs")}
        need(len(self.twins) == len(vary) and (vary or len(self.space.models) == 2), "the pair is malformed")
        pairs = list(zip(witnesses[::2], witnesses[1::2], strict=True))
        for x, y in pairs:
            need(not self.space.outside(term, x) + self.space.outside(term, y), "a witness is outside the term")
            need(all(x[name] == y[name] or name in vary for name in x), "a pair differs in a feature that is held")
        words = ["going to the previous model"] * (len(self.space.models) - 1) + [f"{verb} {say(vary)}"] * bool(vary)
        return box + [box[v] for v in self.twins], pairs, f"for {say_term(term)}, {' and '.join(words)}"

    def rising(self, box: Box, pairs: list[tuple[Input, Input]], neighbours: bool) -> list[Box]:
        """Boxes that cover the pairs in which the twin has the higher cell. For a limit of 0, neighbours are enough."""
        (i,) = listed(list(self.twins), 1)
        v, cells = self.space.variables[i], range(*next(runs(box[i] & span(0, self.space.variables[i].present))))
        need(v.numeric or (v.boolean and v.values[:2] != [True, False]), "the feature has no order")
        need(all(x[v.name] < y[v.name] for x, y in pairs), "a pair does not rise")

        def halves(first: int, end: int) -> list[tuple[int, int]]:
            mid = (first + end) // 2
            return [(span(first, mid), span(mid, end)), *halves(first, mid), *halves(mid, end)] if first < mid else []

        blocks = [(1 << a, 1 << b) for a, b in pairwise(cells)] if neighbours else halves(cells.start, cells.stop)
        return [[*box[:i], low, *box[i + 1 : -1], high] for low, high in blocks]

    def kind_difference(self, term: Any, vary: Any, rising: Any, outputs: Any, **limits: Any) -> str:
        space, (box, pairs, words) = self.space, self.pair(term, vary, "raising" if typed(rising, bool) else "changing")
        (a, b), (directions, ceilings, at_most) = listed(outputs, 2), fields(limits, "directions ceilings at_most")
        names, alone = [say(item(space.model(s).names, o)) for s, o in enumerate((a, b))], len(space.models) == 1
        need(directions in (["up"], ["down"], ["up", "down"]) and (a == b if alone else not rising), "it is malformed")
        sums = [((-s, 0, a), (s, 1, b)) for s in ({"up": 1, "down": -1}[d] for d in directions)]
        ceilings = [None if c is None else int(exact(c)) for c in listed(ceilings, len(sums))]
        for terms, ceiling in zip(sums, ceilings):
            need(not alone or (ceiling or 0) >= 0, "an input does not differ from itself")
            boxes = self.rising(box, pairs, neighbours=ceiling == 0) if rising else [box]
            for part in boxes if ceiling is not None else ():
                self.prove([terms], [ceiling], part, around=box)
        worst = sorted((space.value(terms, *pair), i) for terms in sums for i, pair in enumerate(pairs))[-1:]
        top = None if None in ceilings else max(ceilings)
        facts = [] if top is None else [f"at most {space.shown(top, 1)}"]
        facts += [f"{space.shown(n, -1)} from {' to '.join(map(say_input, pairs[i]))}" for n, i in worst]
        need(facts, "the claim is empty")
        limit = math.inf if at_most is None else Fraction(real(at_most)) * Fraction(2) ** space.k
        if top is None or top > limit:
            sure = limit + space.delta(0, a) + space.delta(1, b)
            self.status = REFUTED if any(n > sure for n, _ in worst) else UNDECIDED
        way = "either way" if len(sums) == 2 or (alone and not rising) else directions[0]
        words += f" moves the score of {', there '.join(dict.fromkeys(names))} {way} by {', and by '.join(facts)}"
        words += f" (on the grid{space.deviation((0, a), (1, b))})"
        return words if at_most is None else f"{words}; the limit is {at_most}"

    def kind_same_decision(self, term: Any, vary: Any, outputs: Any, cutoffs: Any) -> str:
        space, (box, pairs, words), classes = self.space, self.pair(term, vary), self.space.model(0).classes
        need(not pairs, "this claim takes no witness")
        if cutoffs is None:  # the first of the largest scores wins
            alike = all(m.classes == classes and len(m.names) == len(classes) > 1 for m in space.models)
            need(outputs is None and alike, "the classes differ")
            for a, b in permutations(range(len(classes)), 2):
                wins = [(s, c, r) for s, c in enumerate((a, b)) for r in range(len(classes)) if r != c]
                sums: list[Sum] = [((1, s, c), (-1, s, r)) for s, c, r in wins]
                sums.append(((1, 0, a), (-1, 0, b), (1, 1, b), (-1, 1, a)))  # implied by the others
                self.prove(sums, [*(0 if r < c else -1 for _, c, r in wins), 0], box)
            return f"{words} never changes the class (on the grid; the library may deviate by its allowance)"
        names = [say(item(space.model(s).names, o)) for s, o in enumerate(listed(outputs, 2))]
        ends = [space.model(s).inverse(Fraction(real(y)))[1] for s, y in enumerate(listed(cutoffs, 2))]
        cuts = [math.floor(end * Fraction(2) ** space.k) for end in ends]
        for high, low in permutations((0, 1)):
            up, down = (1, high, outputs[high]), (-1, low, outputs[low])
            self.prove([(up,), (down,), (up, down)], [cuts[high], -cuts[low] - 1, cuts[high] - cuts[low]], box)
        words += f" never changes whether {names[0]} is above {cutoffs[0]} ({names[1]} above {cutoffs[1]})"
        return f"{words} (on the grid{space.deviation(*enumerate(outputs))})"

    def kind_changed_decision(self, term: Any, vary: Any, goals: Any) -> str:
        space, (_, pairs, words), (a, b), self.status = self.space, self.pair(term, vary), listed(goals, 2), REFUTED
        (pair,), sides = listed(pairs, 1), [space.goal(goal, side=side) for side, goal in enumerate(goals)]
        by_class = a["cutoff"] is None and b["cutoff"] is None and space.model(0).classes == space.model(1).classes
        need(a["class"] != b["class"] and (by_class or None not in (a["cutoff"], b["cutoff"])), "the decisions agree")
        one_rule = by_class or (a["output"], a["cutoff"]) == (b["output"], b["cutoff"])
        need(one_rule or space.model(0) is not space.model(1), "the sides decide by different rules")
        need(all(space.value(t, *pair) <= safe for g in sides for t, safe, _ in g.limited()), "a decision is unsure")
        outcomes = [f"for {say_input(x)}, {goal.words}" for x, goal in zip(pair, sides)]
        return f"{words} changes the decision: {'; '.join(outcomes)}"


def say(value: Any) -> str:
    """Users' text stays text: it cannot end a line or pass for our words."""
    if type(value) is list:
        return ", ".join(map(say, value))
    if type(value) is str and re.fullmatch(r"(?!(missing|true|false|-?\d+)$)[\w.()/=-]+", value):
        return value
    if type(value) is float:
        return repr(value).removesuffix(".0")
    plain = json.dumps(value, ensure_ascii=False)
    return "missing" if value is None else plain if plain.isprintable() else json.dumps(value)


def say_rounded(x: Fraction | int, way: int, digits: int = 9) -> str:
    """Rounded up (1) or down (-1), so that a sentence never claims more than is proven."""
    context = Context(prec=digits, rounding=ROUND_CEILING if way > 0 else ROUND_FLOOR)
    short = context.divide(x.numerator, x.denominator).normalize(context)
    return format(short, "f" if -5 <= short.adjusted() < 16 else "g")


def say_input(x: Input) -> str:
    return "{" + ", ".join(f"{say(name)}: {say(value)}" for name, value in x.items()) + "}"


def say_range(low: Any, high: Any) -> str:
    def end(x: float, way: float, strict: str, closed: str) -> str:
        return min(f"{closed} {say(float(x))}", f"{strict} {say(math.nextafter(x, way * math.inf))}", key=len)

    sides = ((low, -1, "above", "at least"), (high, 1, "below", "at most"))
    ends = [end(x, way, strict, closed) for x, way, strict, closed in sides if x is not None]
    return say(float(low)) if low == high is not None else " and ".join(ends) or "a number"


def say_part(name: str, part: Any) -> str:
    if "range" in part:
        options = [say_range(*part["range"]) + " (whole)" * (part.get("integer") is True)] if part["range"] else []
    else:
        options = [*map(say, part["categories"]), *["any label unknown to the model"] * part["other"]]
    return f"{say(name)} is {' or '.join(options + ['missing'] * part['missing'])}"


def say_term(term: Any) -> str:
    return "all inputs" + " where " * bool(term) + "; ".join(say_part(name, part) for name, part in term.items())


def say_domain(domain: Any) -> str:
    groups = [f" (one-hot: {say_input(e['one_hot'])})" if "one_hot" in e else "" for e in domain]
    return "; ".join(say_part(entry["name"], entry) + group for entry, group in zip(domain, groups))


MALFORMED = (ArithmeticError, LookupError, TypeError, ValueError, AttributeError, StopIteration)
FAULTS = (Invalid, *MALFORMED, RuntimeError, OSError, MemoryError)


class Checker:
    """Checks certificates, and remembers the models and domains that they share."""

    def __init__(self) -> None:
        self.models: dict[str, Model] = {}
        self.space: tuple[str, Space] | None = None

    def model(self, digest: Any, near: Path) -> Model:
        need(re.fullmatch(r"[0-9a-f]{64}", typed(digest, str)), "the model's hash is malformed")
        names = ("model.json", "previous.json", f"model-{digest[:12]}.json")
        for path in (folder / name for folder in near.resolve().parents[:3] for name in names):
            readable = digest not in self.models and path.is_file() and path.stat().st_size <= MOST_BYTES
            if readable and (found := read_json(path, digest))[1] == digest:
                self.models[digest] = Model(*found)
        need(digest in self.models, f"no model.json with the SHA-256 {digest} is beside it, or up to two folders above")
        return self.models[digest]

    def check(self, path: Path) -> Claim:
        """The one place that accepts a certificate: anything unexpected on the way raises Invalid."""
        try:
            keys = "format version models grid domain claim evidence"
            name, version, digests, k, domain, claim, evidence = fields(read_json(path)[0], keys)
            need((name, typed(version, int)) == ("treeproof-certificate", 1), "the format or its version is unknown")
            need(len(typed(digests, list)) in (1, 2), "a certificate is about one model or two")
            key = json.dumps([digests, domain])
            if not self.space or self.space[0] != key:
                self.space = key, Space([self.model(digest, path) for digest in digests], domain)
            need(typed(k, int) == self.space[1].k, "the grid is not the model's")
            return Claim(self.space[1], claim, evidence)
        except FAULTS as fault:
            cause = "too large for this machine" if type(fault) is MemoryError else f"malformed ({fault!r:.120})"
            raise Invalid(str(fault) if type(fault) is Invalid else f"it is {cause}") from None


def worst(statuses: Iterable[int]) -> int:
    return max(statuses, key=(PROVEN, UNDECIDED, REFUTED, INVALID).index, default=INVALID)


def check_path(path: Path, checker: Checker, tell: Callable[[str], object] = print) -> int:
    """Check a certificate, or every one in a folder. A run's own verdict can make the status worse, never better."""
    files, statuses, space, run = [path], [], None, (path / "manifest.json").exists()
    if path.is_dir():
        if inner := None if run else next(path.rglob("manifest.json"), None):  # a failed gate's claims are all proven
            tell(f"INVALID {say(str(path))}: it holds a run, whose verdict counts too; check {say(str(inner.parent))}")
            return INVALID
        others = re.compile(r"(model|previous|model-[0-9a-f]{12}|report|case|manifest|attestation)\.json")
        files = sorted(file for file in path.rglob("*.json") if not others.fullmatch(file.name))
        if run or any((path / name).exists() for name in ("report.json", "case.json", "certificates")):
            statuses.append(check_manifest(path, tell))
    for file in files:
        label = say(str(file.relative_to(path) if path.is_dir() else file))
        try:
            claim = checker.check(file)
        except Invalid as fault:
            tell(f"INVALID {label}: {fault}")
            statuses.append(INVALID)
            continue
        if claim.space is not space:
            tell(f"model: SHA-256 {', previously '.join(claim.models)}")
            tell(f"domain: {say_domain((space := claim.space).domain)}")
        tell(f"{('proven', 'refuted', '', 'undecided')[claim.status]} {label}: {claim.sentence}")
        statuses.append(UNDECIDED if run and claim.status == REFUTED else claim.status)  # it may have been waived
    if not files:
        tell(f"{'undecided' if run else 'INVALID'} {say(str(path))}: it holds no certificate")
    return worst(statuses if files else [*statuses, UNDECIDED if run else INVALID])


def check_manifest(folder: Path, tell: Callable[[str], object]) -> int:
    try:
        manifest = read_json(folder / "manifest.json")[0]
        for name, digest in manifest["files"].items():
            file = (folder / name).resolve()
            need(file.is_relative_to(folder.resolve()) and file.is_file(), f"{say(name)} is absent")
            with file.open("rb") as stream:
                need(hashlib.file_digest(stream, "sha256").hexdigest() == digest, f"{say(name)} has changed")
        tell(f"the run recorded the verdict {say(manifest['status'])}; bundle_checker.py recomputes verdicts")
        return {"proven": PROVEN, "refuted": REFUTED, "undecided": UNDECIDED}[manifest["status"]]
    except FAULTS as fault:
        tell(f"INVALID manifest.json: {fault}")
        return INVALID


def main(arguments: list[str]) -> int:
    if len(arguments) != 1:
        print(__doc__)
        return BAD_INPUT
    path, bundle_checker = Path(arguments[0]), Path(__file__).with_name("bundle_checker.py")
    if (path / "manifest.json").exists() and bundle_checker.is_file():
        return int(runpy.run_path(str(bundle_checker))["main"](arguments))
    return check_path(path, Checker())


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.exit(main(sys.argv[1:]))
