"""What a model file means, and how far its library's sums can be from exact ones.

Leaves are rounded once to a grid of steps 2^-k. From there on a score is an exact sum of integers.
"""

import math
import sys
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

from auditor.trusted.links import LINK_NAMES, Link
from auditor.trusted.reading import distinct, fields, item, listed, need, real, typed
from auditor.trusted.stages import read_stages

LARGEST = {"float64": sys.float_info.max, "float32": 3.4028234663852886e38}
ROUNDOFF = {"exact": Fraction(0), "float64": Fraction(1, 2**53), "float32": Fraction(1, 2**24)}
MODEL_KEYS = ("format", "version", "features", "outputs", "link", "classes", "cutoff", "sum", "trees", "source")
FEATURE_KEYS = {"numeric": ("precision", "missing_range"), "categorical": ("categories", "other"), "boolean": ()}
SCORE_BITS = 56  # the grid is as fine as it can be while every score fits in this many bits
LARGEST_SCORE_BITS = 101  # so that BEYOND, in links.py, is far beyond every score
FINEST_GRID = 1000
NEGLIGIBLE = 2.0**-30  # about a billionth


@dataclass(frozen=True)
class Feature:
    type: str
    missing: bool  # whether the model accepts a missing value
    precision: str | None = None  # of a number
    missing_range: list[float] | None = None  # the numbers that count as missing
    labels: frozenset[Any] = frozenset()
    other: bool = False  # whether the model accepts labels that it does not list
    range: list[float] | None = None  # the least and the greatest number that the model accepts
    stepped: bool = False  # the trees only approximate its effect, in steps whose error is in the model's slack
    whole: bool = False  # the model is known only on whole numbers

    def seen(self, value: Any) -> Any:
        """A value as the splits see it."""
        if self.missing_range and value is not None and self.missing_range[0] <= value <= self.missing_range[1]:
            return None
        return value


@dataclass(frozen=True, slots=True)
class Split:
    column: str
    test: float | frozenset[Any]  # a threshold, or the labels that go to the yes child
    missing_goes_yes: bool

    def goes_yes(self, value: Any) -> bool:
        if value is None:
            return self.missing_goes_yes
        if isinstance(self.test, float):
            return bool(value <= self.test)
        return value in self.test


@dataclass(frozen=True)
class Tree:
    """Nodes in preorder: a split is followed by its yes child. A leaf is its value."""

    nodes: list[Split | float]
    no_child: dict[int, int]  # by the position of a split
    leaves: list[float]
    known_moved: dict[int, bool] = field(default_factory=dict, compare=False)

    @cached_property
    def ends(self) -> list[float]:
        """The least leaf and the largest."""
        return [min(self.leaves), max(self.leaves)]

    def is_moved(self, k: int) -> bool:
        """Whether rounding to this grid changes a leaf."""
        if k not in self.known_moved:
            self.known_moved[k] = any(grid_error(x, k) for x in self.leaves)
        return self.known_moved[k]

    def leaf(self, seen: dict[str, Any]) -> float:
        """The value of the leaf that an input reaches. `seen` has each column's value as the splits see it."""
        position = 0
        while isinstance(node := self.nodes[position], Split):
            position = position + 1 if node.goes_yes(seen[node.column]) else self.no_child[position]
        return node


@dataclass(frozen=True)
class Output:
    name: str
    base: float
    own: list[int]  # the trees that add to this output alone, by position in the model
    shared: list[int]  # those that add to every output

    @property
    def trees(self) -> list[int]:
        return sorted(self.own + self.shared)


@dataclass(frozen=True)
class Conformal:
    """The calibration that a model of quantiles states. Nothing shows that it was done well, or at all."""

    rows: int
    margins: dict[tuple[float, float], float]  # by an interval's two levels


@dataclass(frozen=True)
class Model:
    digest: str
    features: dict[str, Feature]
    outputs: list[Output]
    trees: list[Tree]
    link: Link
    classes: list[Any]
    cutoff: float
    precision: str  # of the library's sum
    extra_operations: int
    slack: float
    source: dict[str, Any]  # where the file says that it came from; no proof rests on it
    conformal: Conformal | None = None

    @property
    def is_multiclass(self) -> bool:
        """Each of several classes has an output of its own."""
        return len(self.classes) == len(self.outputs) > 1

    @property
    def is_binary(self) -> bool:
        """The class is decided by one output and the model's cut-off."""
        return bool(self.classes) and len(self.outputs) == 1

    @property
    def stepped(self) -> set[str]:
        return {name for name, feature in self.features.items() if feature.stepped}

    def addends(self, output: int) -> list[list[float]]:
        """A score is the sum of the base and a leaf of each tree. These are the least and the largest of each."""
        own = self.outputs[output]
        return [[own.base], *(self.trees[t].ends for t in own.trees)]

    def largest_addends(self, output: int) -> list[float]:
        """The largest absolute value in each list of `addends`."""
        return [max(map(abs, values)) for values in self.addends(output)]

    def grid(self) -> int:
        """The k of the finest grid that suits this model."""
        largest = max(math.fsum(self.largest_addends(output)) for output in range(len(self.outputs)))
        _, bits = math.frexp(largest)
        need(bits <= LARGEST_SCORE_BITS, "the model's leaves are too large")
        return min(SCORE_BITS - bits, FINEST_GRID)

    def magnitude(self, output: int, k: int) -> int:
        """A bound, in steps, on every partial sum."""
        return self.rounded_addends(output, k) + sum(on_grid(x, k) for x in self.largest_addends(output))

    def rounded_addends(self, output: int, k: int) -> int:
        """How many addends the grid can move, each by less than one step."""
        own = self.outputs[output]
        return bool(grid_error(own.base, k)) + sum(self.trees[t].is_moved(k) for t in own.trees)

    def allowance(self, output: int, k: int) -> int:
        """δ: how many steps the library's own score can be from the integer one.

        The grid moves some addends, and the library rounds its sum. For the latter this is the usual bound on a
        floating-point sum in any order (Higham 2002, section 4.2), plus any slack that the model declares.
        """
        operations = len(self.outputs[output].trees) + self.extra_operations
        nu = operations * ROUNDOFF[self.precision]
        need(nu < 1, "the sum has too many operations for its precision")
        error_of_sum = nu / (1 - nu) * self.magnitude(output, k)
        slack = Fraction(self.slack) * Fraction(2) ** k
        return self.rounded_addends(output, k) + math.ceil(error_of_sum + slack)

    def one_rounding(self, output: int, k: int) -> int:
        """How many steps a single addition in the library can be off."""
        return math.ceil(ROUNDOFF[self.precision] * self.magnitude(output, k))

    def is_blurred(self, k: int) -> bool:
        """Whether the grid is so coarse that it can hide an effect, as when one leaf dwarfs the rest."""
        lists = [[output.base for output in self.outputs], *(tree.leaves for tree in self.trees)]
        return any(grid_error(x, k) > NEGLIGIBLE * max(abs(x), 1) for values in lists for x in values)


def on_grid(x: float, k: int) -> int:
    return round(math.ldexp(x, k))


def grid_error(x: float, k: int) -> float:
    return abs(math.ldexp(on_grid(x, k), -k) - x)


def read_model(document: Any, digest: str = "") -> Model:
    """The model in a parsed file. Whatever could be read in two ways is refused."""
    is_calibrated = "conformal" in typed(document, dict)
    fields(document, *MODEL_KEYS, *(["conformal"] if is_calibrated else []))
    version = typed(document["version"], int)
    need(document["format"] == "treeproof-model" and version in (1, 2), "the model's format or version is unknown")

    names = distinct([entry["name"] for entry in typed(document["features"], list)], str)
    features = dict(zip(names, map(read_feature, document["features"])))

    outputs = []
    shared: list[int] = []
    for entry in typed(document["outputs"], list):
        name, base = fields(entry, "name", "base")
        outputs.append(Output(name, real(base), [], shared))
    distinct([output.name for output in outputs], str)

    trees: list[Tree] = []
    for entry in typed(document["trees"], list):
        nodes, output = fields(entry, "nodes", "output")
        positions = shared if output == "all" else item(outputs, output).own
        positions.append(len(trees))
        trees.append(read_tree(nodes, features))

    precision, extra_operations, slack = fields(document["sum"], "precision", "extra_operations", "slack")
    link = read_link(document["link"], ROUNDOFF[precision] or ROUNDOFF["float64"])  # no link is exact
    has_ranges = any(feature.range for feature in features.values())
    needs_version_2 = link.name == "chain" or has_ranges or bool(shared) or is_calibrated
    need((version == 2) == needs_version_2, "the model's version does not fit its content")
    ranks_classes = link.name == "softmax" or (len(outputs) > 1 and document["classes"])
    need(not (shared and ranks_classes), "classes cannot share a tree")
    need(link.name != "chain" or len(outputs) == 1 or not document["classes"], "a chain cannot rank several classes")
    need(typed(extra_operations, int) >= 0 and real(slack) >= 0, "the model's sum is malformed")
    return Model(
        digest=digest,
        features=features,
        outputs=outputs,
        trees=trees,
        link=link,
        classes=[] if document["classes"] is None else distinct(document["classes"], str, int, bool),
        cutoff=real(document["cutoff"]),
        precision=precision,
        extra_operations=extra_operations,
        slack=real(slack),
        source=typed(document["source"], dict),
        conformal=read_conformal(document["conformal"], quantile_levels(outputs, link)) if is_calibrated else None,
    )


def quantile_levels(outputs: list[Output], link: Link) -> list[float]:
    """The levels of a model of quantiles, rising. Its outputs are named after them, like q0.1."""
    levels = sorted({float(output.name.removeprefix("q")) for output in outputs})
    need(len(levels) == len(outputs) > 1 and link.name == "identity", "it is no model of quantiles")
    return levels


def read_conformal(entry: Any, levels: list[float]) -> Conformal:
    rows, intervals = fields(entry, "rows", "intervals")
    need(typed(rows, int) > 0, "the model is calibrated on no rows")
    margins = {}
    for interval in typed(intervals, list):
        lower, upper, margin = map(real, listed(interval, 3))
        need(levels[0] <= lower < upper <= levels[-1], "the model is calibrated at a level that it lacks")
        need((lower, upper) not in margins, "an interval is calibrated twice")
        margins[lower, upper] = margin
    return Conformal(rows, margins)


def read_link(entry: Any, roundoff: Fraction) -> Link:
    is_chain = entry["name"] == "chain"
    name, scale, *_ = fields(entry, "name", "scale", *(["stages"] if is_chain else []))
    need(name in LINK_NAMES and real(scale) > 0, "the model's link is malformed")
    need(name not in ("identity", "chain") or scale == 1, f"the {name} link takes no scale")
    return Link(name, Fraction(scale), roundoff, read_stages(entry["stages"]) if is_chain else ())


def read_feature(entry: Any) -> Feature:
    optional = ["range", "stepped", "whole"] if entry["type"] == "numeric" and "range" in entry else []
    _, kind, missing, *rest = fields(entry, "name", "type", "missing", *FEATURE_KEYS[entry["type"]], *optional)
    typed(missing, bool)
    if kind == "boolean":
        return Feature(kind, missing, labels=frozenset([False, True]))
    if kind == "categorical":
        labels, other = rest
        return Feature(kind, missing, labels=frozenset(distinct(labels, str, int, bool)), other=typed(other, bool))
    precision, ends, *_ = rest
    need(precision in LARGEST, "a feature's precision is unknown")
    missing_range = None if ends is None else list(map(real, listed(ends, 2)))
    if not optional:
        return Feature(kind, missing, precision, missing_range)
    accepted = list(map(real, listed(entry["range"], 2)))
    stepped, whole = typed(entry["stepped"], bool), typed(entry["whole"], bool)
    return Feature(kind, missing, precision, missing_range, range=accepted, stepped=stepped, whole=whole)


def read_tree(given: Any, features: dict[str, Feature]) -> Tree:
    nodes: list[Split | float] = []
    no_child: dict[int, int] = {}
    waiting: list[int] = []  # the splits whose no child is still to come
    for node in typed(given, list):
        if nodes and isinstance(nodes[-1], float):
            need(waiting, "a tree goes on after its end")
            no_child[waiting.pop()] = len(nodes)
        if type(node) is list:
            waiting.append(len(nodes))
            nodes.append(read_split(node, features))
        else:
            nodes.append(real(node))
    need(nodes and not waiting, "a tree is cut off")
    return Tree(nodes, no_child, [node for node in nodes if isinstance(node, float)])


def read_split(node: list[Any], features: dict[str, Feature]) -> Split:
    column, test, missing_goes_yes = node
    typed(missing_goes_yes, bool)
    if features[column].type == "numeric":
        return Split(column, real(test), missing_goes_yes)
    labels = frozenset(typed(test, list))
    # Otherwise the labels that no model lists would not all go the same way.
    need(labels <= features[column].labels, "a split has an unknown label")
    return Split(column, labels, missing_goes_yes)
