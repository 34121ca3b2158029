"""Re-checks treeproof certificates: python checker.py CERTIFICATE-OR-FOLDER

It uses the standard library alone, computes in integers and fractions, derives cells, grid and allowance from the model
file, replays proofs and never searches. docs/certificates.md specifies what it checks. The folder of a run goes to
bundle_checker.py, if that lies beside this file.

Exit status: 0 all proven, 1 something refuted, 2 bad arguments, 3 undecided, 4 evidence invalid or incomplete.
"""

# Assembled from the files in auditor/trusted, which are the ones to read and to change.

import hashlib
import json
import math
import operator
import re
import runpy
import sys
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Context, Decimal, ROUND_CEILING, ROUND_FLOOR, localcontext
from fractions import Fraction
from functools import cache, cached_property, lru_cache, reduce
from graphlib import CycleError, TopologicalSorter
from itertools import accumulate, compress, islice, pairwise, permutations
from operator import getitem, xor
from pathlib import Path
from typing import Any, NamedTuple


# ==== auditor/trusted/reading.py ======================================================================================
# Reads JSON of which every field is hostile, and refuses what is not as specified.

PROVEN, REFUTED, BAD_INPUT, UNDECIDED, INVALID = range(5)
STATUS_WORDS = {PROVEN: "proven", REFUTED: "refuted", UNDECIDED: "undecided"}
STATUSES = {word: status for status, word in STATUS_WORDS.items()}
MOST_BYTES = 1 << 30
PLAIN_WORD = re.compile(r"[\w.()/=-]+")
LIKE_ANOTHER_TYPE = re.compile(r"missing|true|false|-?\d+")


class Invalid(Exception):
    """The evidence does not establish its claim."""


# Evidence of the wrong shape makes Python raise one of these. Whoever accepts evidence catches them all, and refuses.
MALFORMED = (ArithmeticError, LookupError, TypeError, ValueError, AttributeError, StopIteration)
FAULTS = (Invalid, *MALFORMED, RuntimeError, OSError, MemoryError)


def need(condition: object, fault: str) -> None:
    if not condition:
        raise Invalid(fault)


def worst(statuses: Iterable[int]) -> int:
    """The worst of the statuses. No status at all is INVALID, so that an empty list cannot pass."""
    return max(statuses, key=(PROVEN, UNDECIDED, REFUTED, INVALID).index, default=INVALID)


def typed(value: Any, *kinds: type) -> Any:
    """The value, if its type is exactly one of these. So true is not 1."""
    if type(value) not in kinds:
        raise Invalid(f"{value!r:.60} is not of type {kinds[0].__name__}")
    return value


def fields(value: Any, *names: str) -> list[Any]:
    """The values of exactly these keys, so that nothing unchecked can ride along."""
    if typed(value, dict).keys() != set(names):
        raise Invalid(f"expected the keys {', '.join(names)}, found {list(value)!r:.200}")
    return [value[name] for name in names]


def listed(value: Any, length: int) -> list[Any]:
    need(len(typed(value, list)) == length, f"expected a list of {length}, found one of {len(value)}")
    return list(value)


def distinct(labels: Any, *kinds: type) -> list[Any]:
    """The list, which must have items of these types, no two of which even look alike, as 1 and "1" would."""
    spellings = {str(typed(label, *kinds)) for label in typed(labels, list)}
    need(len(spellings) == len(labels), "a name is listed twice")
    return list(labels)


def item(items: list[Any], index: Any) -> Any:
    """The item at an index from the evidence. Unlike in Python, a negative index is refused."""
    need(0 <= typed(index, int) < len(items), f"the index {index} is out of range")
    return items[index]


def real(value: Any) -> float:
    """The number as a float, which must be finite and hold it exactly."""
    need(math.isfinite(typed(value, float, int)) and float(value) == value, "a number is not a float64")
    return float(value)


def as_spelled(value: Any) -> Fraction:
    """A number as its shortest decimal spelling has it, so that 0.1 is exactly a tenth."""
    return Fraction(repr(real(value)))


def steps_of(text: Any) -> int:
    """A score in steps of the grid. It is written as text, since JSON readers round large numbers."""
    need(re.fullmatch("-?[0-9]{1,40}", typed(text, str)), f"{text!r:.60} is not a number of steps")
    return int(text)


def ratio_of(text: Any) -> Fraction:
    is_ratio = re.fullmatch("[0-9]{1,700}(/[1-9][0-9]{0,700})?", typed(text, str))
    need(is_ratio, f"{text!r:.60} is not a number such as 3 or 7/2")
    return Fraction(text)


def read_bytes(path: Path) -> bytes:
    need(path.is_file() and path.stat().st_size <= MOST_BYTES, f"{path.name!r} is absent, or larger than 1 GiB")
    return path.read_bytes()


def parse_json(data: bytes) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        need(len(found) == len(pairs), "a key appears twice")
        return found

    return json.loads(data, object_pairs_hook=unique)


def read_json(path: Path) -> Any:
    return parse_json(read_bytes(path))


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def say(value: Any) -> str:
    """A value for a message. Text is quoted unless it is one plain word, so it cannot end a line or pass for ours."""
    if value is None:
        return "missing"
    if type(value) is list:
        return ", ".join(map(say, value))
    if type(value) is float:
        return repr(value).removesuffix(".0")
    if type(value) is str and PLAIN_WORD.fullmatch(value) and not LIKE_ANOTHER_TYPE.fullmatch(value):
        return value
    quoted = json.dumps(value, ensure_ascii=False)
    return quoted if quoted.isprintable() else json.dumps(value)


# ==== auditor/trusted/stages.py =======================================================================================
# A chain is a link made of stages, each a monotone function that the library evaluates with an error of its own.
#
# A stage takes a value and a *doubt*. With no doubt it gives the function's value. With a positive one, which is the
# library's relative error, it gives the most that the library can make of any value up to this one; with a negative one,
# the least for any value from this one. That holds because adding the error leaves each function monotone.

STAGE_KEYS = {
    "affine": ("times", "plus"),
    "clip": ("low", "high"),
    "table": ("x", "y"),
    "yeo_johnson": ("power",),
    **dict.fromkeys(("exp", "log", "sigmoid", "logit", "normal"), ()),
}
MOST_STAGES = 32
INFINITY = Decimal("Infinity")
EXP_OVERFLOWS = 1000  # above this, in any library
EXP_UNDERFLOW = Decimal(2.0**-100)  # so that a result near 0 still has some error
NORMAL_TAIL = Decimal(9)  # the mass beyond it is less than one rounding
NORMAL_TERMS = 250  # of the series, whose rest is below 1e-60 up to there
ROOT_OF_TWO_PI = Decimal("2.50662827463100050241576528481104525300698674060993831662992357634")


@dataclass(frozen=True)
class Stage:
    name: str
    settings: tuple[Any, ...] = ()  # floats, or tuples of them, in the order of STAGE_KEYS

    @property
    def reverses(self) -> bool:
        return self.name == "affine" and self.settings[0] < 0


def read_stages(given: Any) -> tuple[Stage, ...]:
    need(0 < len(typed(given, list)) <= MOST_STAGES, "the link has no stages, or too many")
    stages = tuple(map(read_stage, given))
    need(sum(stage.reverses for stage in stages) % 2 == 0, "the link falls as the score rises")
    return stages


def read_stage(entry: Any) -> Stage:
    name, *values = fields(entry, "name", *STAGE_KEYS[entry["name"]])
    if name == "table":
        xs, ys = ([real(number) for number in typed(numbers, list)] for numbers in values)
        rising = all(a < b for a, b in pairwise(xs)) and all(a <= b for a, b in pairwise(ys))
        need(0 < len(xs) == len(ys) and rising, "a table of the link does not rise")
        return Stage(name, (tuple(xs), tuple(ys)))
    settings = tuple(map(real, values))
    need(name != "affine" or settings[0] != 0, "a stage of the link multiplies by 0")
    need(name != "clip" or settings[0] <= settings[1], "a stage of the link clips to nothing")
    return Stage(name, settings)


def through_stages(stages: tuple[Stage, ...], x: Decimal, doubt: Decimal) -> Decimal:
    """The result of them all. A stage that reverses the order turns an upper bound into a lower one."""
    for stage in stages:
        doubt = -doubt if stage.reverses else doubt
        x = after_stage(stage, x, doubt)
    return x


def after_stage(stage: Stage, x: Decimal, doubt: Decimal) -> Decimal:
    if stage.name == "clip":  # which does not round
        low, high = map(Decimal, stage.settings)
        return min(max(x, low), high)
    if stage.name == "yeo_johnson":  # each half keeps its sign in any library, so a bound on one holds for the other
        (power,) = stage.settings
        if x >= 0:
            return through_stages(half_of_yeo_johnson(power), x, doubt)
        return -through_stages(half_of_yeo_johnson(2 - power), -x, -doubt)
    y, size = value_and_size(stage, x)
    return y + doubt * size if doubt and y.is_finite() else y


def value_and_size(stage: Stage, x: Decimal) -> tuple[Decimal, Decimal]:
    """The function's value, and the size to which the library's error is proportional."""
    if stage.name == "affine":
        times, plus = map(Decimal, stage.settings)
        return x * times + plus, abs(x * times) + abs(plus)
    if stage.name == "table":
        xs, ys = stage.settings
        y = interpolated(xs, ys, x)
        return y, abs(y) + Decimal(max(-ys[0], 0))
    if stage.name == "exp":
        y = x.exp() if x <= EXP_OVERFLOWS else INFINITY
        return y, y + EXP_UNDERFLOW
    if stage.name == "log":
        y = x.ln() if x > 0 else -INFINITY
    elif stage.name == "logit":
        inside = min(max(x, Decimal(0)), Decimal(1))
        y = inside.ln() - (1 - inside).ln()
    elif stage.name == "sigmoid":
        decay = (-abs(x)).exp()
        y = (decay if x < 0 else 1) / (1 + decay)
    else:
        y = normal_distribution(x)
    return y, abs(y) + 1


def interpolated(xs: tuple[float, ...], ys: tuple[float, ...], x: Decimal) -> Decimal:
    """On the straight line between two points, or level with the first or the last."""
    passed = bisect_right(xs, x)
    left, right = max(passed - 1, 0), min(passed, len(xs) - 1)
    x0, x1, y0, y1 = map(Decimal, (xs[left], xs[right], ys[left], ys[right]))
    return y0 if y0 == y1 else y0 + (x - x0) * (y1 - y0) / (x1 - x0)


def half_of_yeo_johnson(power: float) -> tuple[Stage, ...]:
    """(power · x + 1)^(1 / power) − 1, whose limit for a power of 0 is e^x − 1."""
    exp_less_one = (Stage("exp"), Stage("affine", (1.0, -1.0)))
    if power == 0:
        return exp_less_one
    return (Stage("affine", (power, 1.0)), Stage("log"), Stage("affine", (1 / power, 0.0)), *exp_less_one)


def normal_distribution(x: Decimal) -> Decimal:
    """Φ(x) = 1/2 + φ(x) · (x + x³/3 + x⁵/(3·5) + ...)."""
    x = min(max(x, -NORMAL_TAIL), NORMAL_TAIL)
    term = total = x
    for n in range(1, NORMAL_TERMS):
        term = term * x * x / (2 * n + 1)
        total += term
    return Decimal("0.5") + total * (-x * x / 2).exp() / ROOT_OF_TWO_PI


# ==== auditor/trusted/links.py ========================================================================================
# A link turns a score into a prediction. Claims need the way back: from a limit on one to a limit on the other.

LINK_NAMES = ("identity", "exp", "sigmoid", "softplus", "signed_square", "softmax", "chain")
BEYOND = Fraction(2**200)  # stands for the score of a prediction that the link never gives
LINK_ROUNDINGS = 16  # how many roundings the library's own link is taken to be off, at most
LARGEST_EXPONENT = 709.78  # above this, exp overflows a float64
UNDERFLOW = Fraction(1, 2**100)  # so that a prediction near 0 still has some error
DIGITS = 60  # of the decimal arithmetic in which a link is inverted
TRUSTED_DIGITS = 24  # of those. Only softplus loses any, and at most 35
TINY_SOFTPLUS = Decimal("1e-35")  # up to this, the inverse of softplus is ln y to more digits than are trusted
LARGE_SOFTPLUS = Decimal(1000)  # from this on, exp(−y) is too small to count
BEYOND_IN_STEPS = 2**60  # beyond every score on a grid
DECIMAL_ARITHMETIC = Context(prec=DIGITS, Emax=10**9, Emin=-(10**9))


def score_in_decimal(steps: int, k: int) -> Decimal:
    with localcontext(DECIMAL_ARITHMETIC):
        return steps / Decimal(2) ** k


@dataclass(frozen=True)
class Link:
    name: str
    scale: Fraction  # multiplies the score first
    roundoff: Fraction  # of the arithmetic in which the library evaluates the link
    stages: tuple[Stage, ...] = ()  # of a chain, which has no `error` or `inverse`, but `chained` and `last_score`

    def is_same(self, other: "Link") -> bool:
        return (self.name, self.scale, self.stages) == (other.name, other.scale, other.stages)

    def compares_with(self, other: "Link") -> bool:
        """Whether two models' predictions can be compared: under one link, or a chain and whatever can be one."""
        names = {self.name, other.name}
        return self.is_same(other) or ("chain" in names and names <= {"chain", "identity", "exp", "sigmoid"})

    def as_stages(self) -> tuple[Stage, ...]:
        """The same function as stages, for a link that `compares_with` a chain."""
        if self.name in ("identity", "chain"):
            return self.stages
        return (Stage(self.name),) if self.scale == 1 else (Stage("affine", (float(self.scale), 0.0)), Stage(self.name))

    def chained(self, score: Decimal, rounding: int = 0) -> Decimal:
        """The prediction; or the library's most for scores up to this one (1), or its least for those from it (−1)."""
        with localcontext(DECIMAL_ARITHMETIC):
            return through_stages(self.stages, score, Decimal(float(rounding * LINK_ROUNDINGS * self.roundoff)))

    def last_score(self, k: int, sign: int, rounding: int, holds: Callable[[Decimal], bool]) -> int:
        """By bisection, a signed score in steps at which a test of the signed `chained` holds, and fails one step up.

        Beyond every score, the test is taken to hold below and to fail above.
        """
        low, high = -BEYOND_IN_STEPS - 1, BEYOND_IN_STEPS
        while high - low > 1:
            middle = (low + high) // 2
            y = self.chained(score_in_decimal(sign * middle, k), rounding)
            if holds(y if sign > 0 else y.copy_negate()):
                low = middle
            else:
                high = middle
        return low

    def error(self, y: Fraction) -> Fraction:
        """ε: how far the library's own link can be off, near the prediction y."""
        if self.name == "identity":
            return Fraction(0)
        adds_one = self.name in ("sigmoid", "softplus", "softmax")  # so the error does not shrink with y
        return LINK_ROUNDINGS * self.roundoff * (abs(y) + (1 if adds_one else UNDERFLOW))

    def inverse(self, y: Fraction) -> tuple[Fraction, Fraction]:
        """An interval that holds the score whose prediction is y."""
        need(self.name != "softmax", "a softmax probability is no function of one score")
        need(self.name != "chain", "a chain has no inverse")
        if self.name == "identity":
            return y, y
        if y <= 0 and self.name != "signed_square":
            return -BEYOND, -BEYOND
        if y >= 1 and self.name == "sigmoid":
            return BEYOND, BEYOND
        score = self.inverse_in_decimal(y)
        doubt = (abs(score) + 1) / 10**TRUSTED_DIGITS
        return (score - doubt) / self.scale, (score + doubt) / self.scale

    def inverse_in_decimal(self, y: Fraction) -> Fraction:
        """The score whose prediction is y, before the scale, and right to TRUSTED_DIGITS."""
        if self.name == "sigmoid":
            y = y / (1 - y)
        with localcontext(Context(prec=DIGITS)):
            x = Decimal(y.numerator) / y.denominator
            if self.name == "signed_square":
                return Fraction(abs(x).sqrt().copy_sign(x))
            if self.name == "softplus" and x > TINY_SOFTPLUS:  # ln(exp(x) − 1), written so that it cannot overflow
                decay = (-min(x, LARGE_SOFTPLUS)).exp()
                return Fraction(x + (1 - decay).ln())
            return Fraction(x.ln())

    def shown(self, score: float) -> float:
        """The prediction, in floating point, for figures that people read. Under softmax, the score itself."""
        if self.name in ("identity", "softmax"):
            return score
        if self.name == "chain":
            return float(self.chained(Decimal(score)))
        scaled = float(self.scale) * score
        if self.name == "exp":
            return math.exp(scaled) if scaled < LARGEST_EXPONENT else math.inf
        if self.name == "sigmoid":
            return 1 / (1 + math.exp(min(-scaled, LARGEST_EXPONENT)))
        if self.name == "softplus":
            return max(scaled, 0) + math.log1p(math.exp(-abs(scaled)))
        return scaled * abs(scaled)


# ==== auditor/trusted/model.py ========================================================================================
# What a model file means, and how far its library's sums can be from exact ones.
#
# Leaves are rounded once to a grid of steps 2^-k. From there on a score is an exact sum of integers.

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


# ==== auditor/trusted/cells.py ========================================================================================
# Cuts each feature of a domain into cells: sets of values that no split tells apart.
#
# A variable's cells are numbered from 0: its numbers in rising order, or its labels and then *any other label*; and last
# *missing*. A set of cells is an integer with one bit for each.

UNLISTED = object()  # a label that equals none of any model's


def span(first: int, end: int) -> int:
    """The cells from `first` up to, and without, `end`."""
    return (1 << end) - (1 << first) if first < end else 0


def lowest_cell(cells: int) -> int:
    """x & −x is the lowest bit of x."""
    return (cells & -cells).bit_length() - 1


def runs(cells: int) -> Iterator[tuple[int, int]]:
    """Each run of neighbouring cells, as the arguments of `span`."""
    while cells:
        first = lowest_cell(cells)
        cells += 1 << first  # the carry clears the run, and sets the bit after it
        end = lowest_cell(cells)
        cells -= 1 << end
        yield first, end


def holds(cells: int, cell: int) -> bool:
    return bool((cells >> cell) & 1)


def is_subset(cells: int, others: int) -> bool:
    return not (cells & ~others)


class Portion(NamedTuple):
    """Some of a variable's values: those of these cells which, if they are numbers, lie from `low` to `high`.

    `Variable.cut` makes them, so that each cell has such a value, and both ends are among the values.
    """

    cells: int
    missing: bool  # whether *missing* is one of the cells
    low: float = math.inf
    high: float = -math.inf

    @property
    def has_numbers(self) -> bool:
        return self.low <= self.high


@dataclass(frozen=True)
class Variable(ABC):
    """A feature, or a one-hot group, on its domain. A `part` is what a term says about one variable."""

    name: str
    missing: bool
    one_hot: dict[str, Any]  # column: label. It is empty unless this is a group
    examples: list[Any]  # a value from each cell but *missing*; of numbers, the largest
    low: list[float]  # the least value of each cell of numbers

    @cached_property
    def columns(self) -> list[str]:
        return list(self.one_hot) or [self.name]

    @cached_property
    def values(self) -> list[Any]:
        """A value from each cell."""
        return [*self.examples, None] if self.missing else self.examples

    @cached_property
    def full(self) -> int:
        return span(0, len(self.values))

    @cached_property
    def numbers(self) -> int:
        """The cells that hold numbers."""
        return span(0, len(self.low))

    def feeds(self, column: str, value: Any) -> Any:
        """What one of the model's columns is given when this variable has the value."""
        return value == self.one_hot[column] if self.one_hot else value

    def cell(self, value: Any) -> int:
        """The cell of a value, which must lie in the domain."""
        missing_cell = len(self.examples) if self.missing else None
        cell = missing_cell if value is None else self.find(value)
        if cell is None:
            raise Invalid(f"{value!r:.60} is outside the domain of {self.name!r}")
        return cell

    def cells(self, part: Any) -> int:
        """The cells that hold any value that the part admits."""
        cells = self.meet(part)
        if typed(part["missing"], bool) and self.missing:
            cells |= 1 << len(self.examples)
        return cells

    def cut(self, cells: int, low: float = -math.inf, high: float = math.inf) -> Portion:
        """The values of these cells, without any numbers below `low` or above `high`."""
        return Portion(cells, holds(cells, len(self.examples)))

    def portion_of(self, part: Any) -> Portion:
        """The values that the part admits."""
        cells = self.cells(part)
        return self.cut(cells, *read_ends(part["range"])) if cells & self.numbers else self.cut(cells)

    def only(self, value: Any) -> Portion:
        """A value of the domain alone, or the cell of a label."""
        cells = 1 << self.cell(value)
        return self.cut(cells, float(value), float(value)) if cells & self.numbers else self.cut(cells)

    def common(self, a: Portion, b: Portion) -> Portion:
        return self.cut(a.cells & b.cells, max(a.low, b.low), min(a.high, b.high))

    def is_within(self, inner: Portion, outer: Portion) -> bool:
        return self.common(inner, outer) == inner

    def literals(self, cells: int) -> list[int]:
        """The literals that together admit just these cells, each as the cells that it admits."""
        for first, end in runs(cells & self.numbers):
            if first > 0 and end < len(self.low):  # a range with two ends is two literals
                return [cells | span(first, len(self.low)), cells | span(0, end)]
        return [] if cells == self.full else [cells]

    @abstractmethod
    def find(self, value: Any) -> int | None:
        """The cell of a value that is not missing, if it lies in the domain."""

    @abstractmethod
    def meet(self, part: Any) -> int:
        """The cells that hold any value that the part admits, leaving out *missing*."""

    @abstractmethod
    def admits(self, part: Any, value: Any) -> bool:
        """Whether the value satisfies the part. That is more exact than by cells, since a part can cut a cell."""

    @abstractmethod
    def snug(self, part: Any) -> bool:
        """Whether the part is its cells, no more and no less."""


@dataclass(frozen=True)
class Numeric(Variable):
    integer: bool

    def find(self, value: Any) -> int | None:
        cell = bisect_right(self.low, real(value)) - 1
        if cell < 0 or value > self.examples[cell]:
            return None
        if self.integer and value != math.floor(value):
            return None
        return cell

    def meet(self, part: Any) -> int:
        ends, _ = fields(part, "range", "missing")
        return 0 if ends is None else self.meeting(*read_ends(ends))

    def meeting(self, low: float, high: float) -> int:
        """The cells that hold any number from `low` to `high`."""
        low, high = inward(max(low, -LARGEST["float64"]), min(high, LARGEST["float64"]), self.integer)
        if low > high:
            return 0
        return span(bisect_left(self.examples, low), bisect_right(self.low, high))

    def cut(self, cells: int, low: float = -math.inf, high: float = math.inf) -> Portion:
        numbers = cells & self.meeting(low, high)
        missing = cells & ~self.numbers
        if not numbers:
            return Portion(missing, bool(missing))
        low = max(low, self.low[lowest_cell(numbers)])
        high = min(high, self.examples[numbers.bit_length() - 1])
        return Portion(numbers | missing, bool(missing), *inward(low, high, self.integer))

    def admits(self, part: Any, value: Any) -> bool:
        if value is None:
            return bool(part["missing"])
        if part["range"] is None:
            return False
        low, high = read_ends(part["range"])
        return bool(low <= value <= high)

    def snug(self, part: Any) -> bool:
        """Each end that the part states must lie between two cells."""
        low, high = part["range"] or (None, None)
        if low is not None and high is not None and low > high:
            return False
        return low in [None, *self.low[1:]] and high in [None, *self.examples[:-1]]


@dataclass(frozen=True)
class Labelled(Variable):
    cell_of: dict[Any, int]  # the labels of the domain
    known: frozenset[Any]  # those of any model, in the domain or not
    other: bool
    boolean: bool

    def label(self, value: Any) -> Any:
        return read_label(value, self.boolean)

    def find(self, value: Any) -> int | None:
        if self.label(value) in self.known:
            return self.cell_of.get(value)
        return len(self.cell_of) if self.other else None

    def meet(self, part: Any) -> int:
        labels, other, _ = fields(part, "categories", "other", "missing")
        cells = 0
        for label in typed(labels, list):
            need(self.label(label) in self.known, f"{self.name!r} has a wrong label")
            if label in self.cell_of:
                cells |= 1 << self.cell_of[label]
        if typed(other, bool) and self.other:
            cells |= 1 << len(self.cell_of)
        return cells

    def admits(self, part: Any, value: Any) -> bool:
        if value is None:
            return bool(part["missing"])
        if value in self.known:
            return value in part["categories"]
        return bool(part["other"])

    def snug(self, part: Any) -> bool:
        return True


def read_label(value: Any, boolean: bool) -> Any:
    return typed(value, bool) if boolean else typed(value, str, int)


def read_ends(pair: Any) -> tuple[float, float]:
    """The least and the largest number of a range. Both ends are closed, and null is no limit."""
    low, high = listed(pair, 2)
    least = -LARGEST["float64"] if low is None else real(low)
    most = LARGEST["float64"] if high is None else real(high)
    return least, most


def inward(low: float, high: float, integer: bool) -> tuple[float, float]:
    """The ends of a range, moved inward to whole numbers if the variable is an integer."""
    if integer and low <= high:
        return float(math.ceil(low)), float(math.floor(high))
    return low, high


def thresholds_of(models: list[Model]) -> dict[str, set[float]]:
    """For each column, the numbers t such that some model treats t unlike the next float64."""
    found: dict[str, set[float]] = {name: set() for model in models for name in model.features}
    for model in models:
        for name, feature in model.features.items():
            if feature.missing_range:
                first, last = feature.missing_range
                found[name] |= {math.nextafter(first, -math.inf), last}
        for tree in model.trees:
            for node in tree.nodes:
                if isinstance(node, Split) and isinstance(node.test, float):
                    found[node.column].add(node.test)
    return found


def read_variable(entry: Any, models: list[Model], thresholds: dict[str, set[float]]) -> Variable:
    """One entry of a domain. Every model must accept all of its values. Only a numeric one may be in no model."""
    name = typed(entry["name"], str)
    columns = list(typed(entry.get("one_hot", {}), dict)) or [name]
    need("range" in entry or all(column in thresholds for column in columns), f"no model has all of {columns!r}")
    uses = [model.features[column] for model in models for column in columns if column in model.features]
    if typed(entry["missing"], bool):
        need(all(feature.missing for feature in uses), f"{name!r} cannot be missing")
    if "range" in entry:
        of_formula = [key for key in ("formula", "undefined") if key in entry and "formula" in entry]
        fields(entry, "name", "range", "integer", "missing", *of_formula)
        return read_numeric(entry, uses, thresholds.get(name, set()))
    if entry.get("one_hot"):
        need(name not in thresholds, f"the group {name!r} has a column's name")
        return read_group(entry, uses)
    return read_categorical(entry, uses)


def read_numeric(entry: Any, uses: list[Feature], thresholds: set[float]) -> Numeric:
    """Each threshold ends a cell, which is then cut to the domain, and dropped if that leaves it empty."""
    need(all(feature.type == "numeric" for feature in uses), f"{entry['name']!r} is not numeric")
    integer = typed(entry["integer"], bool)
    largest = min((LARGEST[str(feature.precision)] for feature in uses), default=LARGEST["float64"])
    least, most = read_ends(entry["range"])
    accepted = all(feature.range[0] <= least and most <= feature.range[1] for feature in uses if feature.range)
    accepted = accepted and (integer or not any(feature.whole for feature in uses))
    need(accepted, f"the domain of {entry['name']!r} has numbers that the model does not accept")
    lows = []
    highs = []
    for before, last in pairwise([-math.inf, *sorted(thresholds | {LARGEST["float64"]})]):
        first = math.nextafter(before, math.inf)
        low, high = inward(max(first, least, -largest), min(last, most, largest), integer)
        if low <= high:
            lows.append(low)
            highs.append(high)
    return Numeric(entry["name"], entry["missing"], one_hot={}, examples=highs, low=lows, integer=integer)


def read_group(entry: Any, uses: list[Feature]) -> Labelled:
    """A one-hot group as one variable. Its *other* means that all of the columns are 0."""
    name, _, _, missing, one_hot = fields(entry, "name", "categories", "other", "missing", "one_hot")
    need(not missing and all(feature.type != "categorical" for feature in uses), f"{name!r} is no one-hot group")
    accepted = all(feature.range[0] <= 0 and feature.range[1] >= 1 for feature in uses if feature.range)
    need(accepted, f"a column of {name!r} does not accept both 0 and 1")
    return labelled(entry, frozenset(distinct(list(one_hot.values()), str, int)), boolean=False)


def read_categorical(entry: Any, uses: list[Feature]) -> Labelled:
    name, labels, other, _ = fields(entry, "name", "categories", "other", "missing")
    kinds = {feature.type for feature in uses}
    need(kinds in ({"boolean"}, {"categorical"}), f"{name!r} is not categorical")
    known = frozenset(label for feature in uses for label in feature.labels)
    variable = labelled(entry, known, boolean=kinds == {"boolean"})
    for feature in uses:
        lists_them_all = not other and set(labels) <= feature.labels
        need(feature.other or lists_them_all, f"a model rejects a category of {name!r}")
    return variable


def labelled(entry: Any, known: frozenset[Any], boolean: bool) -> Labelled:
    labels = [read_label(label, boolean) for label in distinct(entry["categories"], str, int, bool)]
    need(set(labels) <= known, f"{entry['name']!r} has a wrong label")
    other = typed(entry["other"], bool)
    return Labelled(
        name=entry["name"],
        missing=entry["missing"],
        one_hot=entry.get("one_hot", {}),
        examples=[*labels, UNLISTED] if other else labels,
        low=[],
        cell_of={label: cell for cell, label in enumerate(labels)},
        known=known,
        other=other,
        boolean=boolean,
    )


# ==== auditor/trusted/expressions.py ==================================================================================
# Arithmetic on features: what an expression can give when each operand is only known to lie in a range.
#
# An expression is computed in float64, step by step. Rounding to float64 never reverses an order, so a step that is
# monotone on the reals takes its extremes at the corners of its operands' ranges, with no margin. Only logarithms need
# one, since libraries differ in their last bits.

MOST_DEPTH = 50
LEAST_POSITIVE = math.ulp(0.0)
LOG_ERROR = 2.0**-50  # the share of its size by which another library's logarithm may differ from Python's
BINARY: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "min": min,
    "max": max,
}
UNARY = ("neg", "abs", "round", "sqrt", "log", "log1p")
LEAST_OPERAND = {"sqrt": 0.0, "log": LEAST_POSITIVE, "log1p": math.nextafter(-1.0, 0.0)}  # below it, they are undefined


@dataclass(frozen=True)
class Operation:
    name: str
    operands: "list[Expression]"


Expression = float | str | Operation  # a constant, the name of a variable, or an operation


def read_expression(stated: Any, depth: int = 0) -> Expression:
    """`depth` counts the operations around it."""
    if type(stated) is str:
        return stated
    if type(stated) is not list:
        return real(stated)
    need(depth < MOST_DEPTH, "an expression is nested too deeply")
    name, *operands = stated
    need(typed(name, str) in BINARY or name in UNARY, f"the operation {name!r:.60} is unknown")
    count = 2 if name in BINARY else 1
    return Operation(name, [read_expression(operand, depth + 1) for operand in listed(operands, count)])


def parts_of(expression: Expression) -> Iterator[Expression]:
    """The expression, and all that it is made of."""
    yield expression
    if isinstance(expression, Operation):
        for operand in expression.operands:
            yield from parts_of(operand)


class Enclosure(NamedTuple):
    """All that an expression may give: the numbers from `low` to `high`, and the other outcomes that are marked."""

    low: float = math.inf
    high: float = -math.inf
    missing: bool = False
    undefined: bool = False
    overflow: bool = False  # in any step. It gives no value: such an input is outside the domain

    @property
    def has_numbers(self) -> bool:
        return self.low <= self.high

    @property
    def may_be_present(self) -> bool:
        """Whether it may give something other than *missing*."""
        return self.has_numbers or self.undefined


def hull(*enclosures: Enclosure) -> Enclosure:
    """The least enclosure that holds all of these."""
    lows, highs, missing, undefined, overflow = zip(Enclosure(), *enclosures)
    return Enclosure(min(lows), max(highs), any(missing), any(undefined), any(overflow))


def between(*results: float) -> Enclosure:
    """The finite numbers from the least of the results to the largest."""
    low = max(min(results), -LARGEST["float64"])
    high = min(max(results), LARGEST["float64"])
    overflow = any(map(math.isinf, results))
    return Enclosure(low, high, overflow=overflow) if low <= high else Enclosure(overflow=overflow)


def enclose(expression: Expression, portions: Mapping[str, Portion]) -> Enclosure:
    """What the expression may give while each variable stays in its portion."""
    if isinstance(expression, float):
        return Enclosure(expression, expression)
    if isinstance(expression, str):
        portion = portions[expression]
        return Enclosure(portion.low, portion.high, portion.missing)

    operands = [enclose(operand, portions) for operand in expression.operands]
    on_numbers = Enclosure()
    if all(operand.has_numbers for operand in operands):
        apply = apply_binary if expression.name in BINARY else apply_unary
        on_numbers = apply(expression.name, *operands)
    # A missing operand gives missing. Failing that, an undefined one gives undefined.
    passes_undefined = any(each.undefined for each in operands) and all(each.may_be_present for each in operands)
    return Enclosure(
        on_numbers.low,
        on_numbers.high,
        missing=any(operand.missing for operand in operands),
        undefined=on_numbers.undefined or passes_undefined,
        overflow=on_numbers.overflow or any(operand.overflow for operand in operands),
    )


def apply_binary(name: str, a: Enclosure, b: Enclosure) -> Enclosure:
    """What the operation gives on the numbers of its operands."""

    def on_corners(low: float, high: float) -> Enclosure:
        return between(*(BINARY[name](x, y) for x in (a.low, a.high) for y in (low, high)))

    if name != "/":
        return on_corners(b.low, b.high)
    results = [Enclosure(undefined=b.low <= 0 <= b.high)]
    if b.low < 0:
        results.append(on_corners(b.low, min(b.high, -LEAST_POSITIVE)))
    if b.high > 0:
        results.append(on_corners(max(b.low, LEAST_POSITIVE), b.high))
    return hull(*results)


def apply_unary(name: str, a: Enclosure) -> Enclosure:
    """What the operation gives on the numbers of its operand."""
    if name == "neg":
        return between(-a.low, -a.high)
    if name == "abs":
        nearest_to_zero = min(max(0.0, a.low), a.high)
        return between(abs(a.low), abs(nearest_to_zero), abs(a.high))
    if name == "round":
        return between(float(round(a.low)), float(round(a.high)))

    least = LEAST_OPERAND[name]
    if a.high < least:
        return Enclosure(undefined=True)
    function = {"sqrt": math.sqrt, "log": math.log, "log1p": math.log1p}[name]
    error = 0.0 if name == "sqrt" else LOG_ERROR
    low = function(max(a.low, least))
    high = function(a.high)
    return Enclosure(low - abs(low) * error, high + abs(high) * error, undefined=a.low < least)


# ==== auditor/trusted/constraints.py ==================================================================================
# The formulas and rules of a domain, which say that some combinations of values are no input.

MOST_PARTS = 1 << 16  # of all formulas and rules: operations, names, constants and literals
RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}

Portions = dict[str, Portion]  # by the name of a variable


def names_read(*expressions: Expression) -> list[str]:
    return [part for expression in expressions for part in parts_of(expression) if isinstance(part, str)]


@dataclass(frozen=True)
class Formula:
    expression: Expression
    fallback: Enclosure | None  # the value where the expression is undefined. With None, that is outside the domain

    def results(self, portions: Portions) -> Enclosure:
        found = enclose(self.expression, portions)
        if found.undefined and self.fallback is not None:
            return hull(found._replace(undefined=False), self.fallback)
        return found


@dataclass(frozen=True)
class Comparison:
    """A rule which holds if its sides are in the relation, or if either is missing or undefined."""

    relation: str
    left: Expression
    right: Expression

    def is_always_broken(self, portions: Portions) -> bool:
        a = enclose(self.left, portions)
        b = enclose(self.right, portions)
        if a.missing or a.undefined or b.missing or b.undefined:
            return False
        return True not in self.outcomes(a, b)

    def always_holds(self, portions: Portions) -> bool:
        a = enclose(self.left, portions)
        b = enclose(self.right, portions)
        return not (a.overflow or b.overflow) and False not in self.outcomes(a, b)

    def outcomes(self, a: Enclosure, b: Enclosure) -> set[bool]:
        """What the relation may give on a number of each. That depends only on the sign of their difference."""
        if not (a.has_numbers and b.has_numbers):
            return set()
        possible = {-1: a.low < b.high, 0: a.low <= b.high and b.low <= a.high, 1: a.high > b.low}
        return {RELATIONS[self.relation](sign, 0) for sign in possible if possible[sign]}


@dataclass(frozen=True)
class Condition:
    """What a term says about one variable."""

    variable: Variable
    admitted: Portion

    def always_holds(self, portions: Portions) -> bool:
        return self.variable.is_within(portions[self.variable.name], self.admitted)

    def never_holds(self, portions: Portions) -> bool:
        return not self.variable.common(portions[self.variable.name], self.admitted).cells


@dataclass(frozen=True)
class Implication:
    """A rule which holds unless an input meets all of the premises, and misses a conclusion."""

    premises: list[Condition]
    conclusions: list[Condition]

    def is_always_broken(self, portions: Portions) -> bool:
        applies = all(each.always_holds(portions) for each in self.premises)
        return applies and any(each.never_holds(portions) for each in self.conclusions)

    def always_holds(self, portions: Portions) -> bool:
        never_applies = any(each.never_holds(portions) for each in self.premises)
        return never_applies or all(each.always_holds(portions) for each in self.conclusions)


@dataclass(frozen=True)
class Constraints:
    """It is empty for a domain with no formula and no rule."""

    linked: dict[str, Variable]  # each variable that is computed, or that a formula or a rule reads
    formulas: dict[str, Formula]  # of the computed variables, each after those that it reads
    rules: list[Comparison | Implication]

    def followers(self, names: Iterable[str]) -> set[str]:
        """The computed variables that depend on any of these, directly or not."""
        moving = set(names)
        found = set()
        for name, formula in self.formulas.items():
            if moving.intersection(names_read(formula.expression)):
                moving.add(name)
                found.add(name)
        return found

    def narrowed(self, portions: Portions) -> Portions:
        """The portions, with that of each computed variable cut to what its formula may give."""
        portions = dict(portions)
        for name, formula in self.formulas.items():
            variable = self.linked[name]
            portions[name] = variable.common(portions[name], portion_given(variable, formula.results(portions)))
        return portions

    def rule_out(self, narrowed: Portions) -> bool:
        """Whether it shows that no input has its values in these portions, which `narrowed` has returned."""
        if not all(narrowed[name].cells for name in self.formulas):
            return True
        return any(rule.is_always_broken(narrowed) for rule in self.rules)

    def require_met(self, x: dict[str, Any]) -> Portions:
        """Establish that the input has the values of its formulas, and breaks no rule. Each value must be in a cell.

        Returns what each linked variable may really be. That is one value, unless a logarithm leads to it.
        """
        portions = {name: variable.only(x[name]) for name, variable in self.linked.items()}
        for name, formula in self.formulas.items():
            variable = self.linked[name]
            results = formula.results(portions)
            need(not results.undefined and not results.overflow, f"the formula of {say(name)} has no value on an input")
            given = portion_given(variable, results)
            need(variable.is_within(portions[name], given), f"{say(name)} is not what its formula gives")
            need(is_in_one_cell(variable, results), f"rounding decides the cell of {say(name)}")
            portions[name] = given
        for number, rule in enumerate(self.rules, 1):
            need(rule.always_holds(portions), f"an input breaks rule {number} of the domain")
        return portions


def portion_given(variable: Variable, results: Enclosure) -> Portion:
    """The values of a computed variable's domain that are among the results of its formula."""
    return variable.cut(variable.full if results.missing else variable.numbers, results.low, results.high)


def is_in_one_cell(variable: Variable, results: Enclosure) -> bool:
    """Whether the results are only *missing*, or only numbers of one cell."""
    if not results.has_numbers:
        return True
    if results.missing or variable.find(results.low) != variable.find(results.high):
        return False
    assert isinstance(variable, Numeric)
    return results.low == results.high or (not variable.integer and variable.find(results.low) is not None)


def is_rule(entry: Any) -> bool:
    """Whether an entry of a domain is a rule, and not a variable."""
    return "name" not in typed(entry, dict)


def read_constraints(domain: list[Any], variables: dict[str, Variable]) -> Constraints:
    """The formulas of a domain's variables, and the rules that come after the last of those."""
    formulas = {entry["name"]: read_formula(entry) for entry in domain[: len(variables)] if "formula" in entry}
    rules = [read_rule(entry, variables) for entry in domain[len(variables) :]]

    expressions = [formula.expression for formula in formulas.values()]
    conditions = []
    for rule in rules:
        if isinstance(rule, Comparison):
            expressions += [rule.left, rule.right]
        else:
            conditions += rule.premises + rule.conclusions
    parts = len(rules) + len(conditions) + sum(1 for each in expressions for _ in parts_of(each))
    need(parts <= MOST_PARTS, "the formulas and rules are too long")

    operands = names_read(*expressions)
    for name in operands:
        need(isinstance(variables.get(name), Numeric), f"an expression reads {say(name)}, which is no numeric variable")
    names = {*formulas, *operands, *(condition.variable.name for condition in conditions)}
    linked = {name: variable for name, variable in variables.items() if name in names}
    return Constraints(linked, in_order_of_use(formulas), rules)


def read_formula(entry: Any) -> Formula:
    expression = read_expression(entry["formula"])
    if "undefined" not in entry:
        return Formula(expression, None)
    if entry["undefined"] is None:
        return Formula(expression, Enclosure(missing=True))
    value = real(entry["undefined"])
    return Formula(expression, Enclosure(value, value))


def read_rule(entry: Any, variables: dict[str, Variable]) -> Comparison | Implication:
    if "rule" in typed(entry, dict):
        (stated,) = fields(entry, "rule")
        relation, left, right = listed(stated, 3)
        need(typed(relation, str) in RELATIONS, f"the comparison {relation!r:.60} is unknown")
        return Comparison(relation, read_expression(left), read_expression(right))
    premises, conclusions = fields(entry, "if", "then")
    return Implication(read_conditions(premises, variables), read_conditions(conclusions, variables))


def read_conditions(term: Any, variables: dict[str, Variable]) -> list[Condition]:
    need(typed(term, dict).keys() <= variables.keys(), "a rule names something that is no variable")
    return [Condition(variables[name], variables[name].portion_of(part)) for name, part in term.items()]


def in_order_of_use(formulas: dict[str, Formula]) -> dict[str, Formula]:
    """Each formula after those of the variables that it reads."""
    operands = {name: names_read(formula.expression) for name, formula in formulas.items()}
    try:
        return {name: formulas[name] for name in TopologicalSorter(operands).static_order() if name in formulas}
    except CycleError:
        raise Invalid("the formulas form a cycle") from None


# ==== auditor/trusted/space.py ========================================================================================
# One or two models on a domain: which inputs exist, and what each one scores.

MOST_VALUES = 1 << 24  # in all the inputs of one list
VALUES_PER_INPUT = 16  # what an input costs in memory besides its values
SCORES_KEPT = 256

Box = list[int]  # for each variable, a set of its cells
Input = dict[str, Any]  # for each variable, a value


class Score(NamedTuple):
    """Plus or minus one output's score. Side 0 is the first model; side 1 is the last, on a pair's second input."""

    sign: int
    side: int
    output: int


Sum = tuple[Score, ...]


def with_cells(box: Box, v: int, cells: int) -> Box:
    """A copy of the box in which variable v has these cells."""
    changed = box.copy()
    changed[v] = cells
    return changed


def negated(total: Sum) -> Sum:
    return tuple(Score(-sign, side, output) for sign, side, output in total)


@dataclass(frozen=True, eq=False)
class Space:
    models: list[Model]
    domain: list[Any]  # as it was written: the variables, and then the rules
    variables: list[Variable]
    index: dict[str, int]  # of each variable, by its name
    owner: dict[str, int]  # the variable of each column
    constraints: Constraints
    k: int  # a step of the grid is 2^-k
    known_yes_cells: dict[tuple[int, Split], int] = field(default_factory=dict)
    known_deltas: dict[tuple[int, int], int] = field(default_factory=dict)

    def model(self, side: int) -> Model:
        """The model of side 0 or 1. If there is only one, it is on both sides."""
        return self.models[-1 if side else 0]

    def variable(self, name: str) -> Variable:
        return self.variables[self.index[name]]

    def delta(self, side: int, output: int) -> int:
        """The allowance, in steps."""
        if (side, output) not in self.known_deltas:
            self.known_deltas[side, output] = self.model(side).allowance(output, self.k)
        return self.known_deltas[side, output]

    @cached_property
    def blurred(self) -> bool:
        return any(model.is_blurred(self.k) for model in self.models)

    @property
    def has_chain(self) -> bool:
        return any(model.link.name == "chain" for model in self.models)

    @cached_property
    def steps_per_unit(self) -> Fraction:
        return Fraction(2) ** self.k

    def in_steps(self, score: Fraction | float) -> Fraction:
        return Fraction(score) * self.steps_per_unit

    def in_score_units(self, steps: int) -> float:
        return math.ldexp(steps, -self.k)

    def point(self, x: Input) -> list[int]:
        """The cells of an input, which must lie in the domain: its formulas and rules count too."""
        need(typed(x, dict).keys() == self.index.keys(), "an input must give each feature a value, and nothing else")
        point = [variable.cell(x[variable.name]) for variable in self.variables]
        if self.has_constraints:
            self.constraints.require_met(x)
        return point

    @cached_property
    def has_constraints(self) -> bool:
        return bool(self.constraints.formulas or self.constraints.rules)

    def followers(self, names: Iterable[str]) -> list[str]:
        """The computed variables that depend on any of these, in the order of the domain."""
        return sorted(self.constraints.followers(names), key=self.index.__getitem__)

    def require_not_computed(self, names: Iterable[str]) -> None:
        for name in names:
            need(name not in self.constraints.formulas, f"{say(name)} is computed, so it can only follow its inputs")

    def require_room_for(self, inputs: int, what: str) -> None:
        need(inputs * (len(self.index) + VALUES_PER_INPUT) <= MOST_VALUES, f"there are too many {what}")

    def box(self, term: Any) -> Box:
        """The least box that holds every input which satisfies the term."""
        box = [variable.full for variable in self.variables]
        for name, part in typed(term, dict).items():
            box[self.index[name]] = self.variable(name).cells(part)
        need(all(box), "no input satisfies the term")
        return box

    def satisfies(self, x: Input, term: Any) -> bool:
        return all(self.variable(name).admits(part, x[name]) for name, part in term.items())

    def surely_satisfies(self, x: Input, term: Any) -> bool:
        """Whether an input of the domain satisfies the term, whatever the last bits of its logarithms are."""
        if not self.satisfies(x, term):
            return False
        computed = [self.variable(name) for name in term if name in self.constraints.formulas]
        portions = self.constraints.require_met(x) if computed else {}
        return all(each.is_within(portions[each.name], each.portion_of(term[each.name])) for each in computed)

    def columns(self, side: int, x: Input) -> dict[str, Any]:
        """An input as one model is given it."""
        owners = {column: self.variables[self.owner[column]] for column in self.model(side).features}
        return {column: variable.feeds(column, x[variable.name]) for column, variable in owners.items()}

    def value(self, total: Sum, *inputs: Input) -> int:
        """The sum on an input for each side, by walking the trees. It uses no cells, so it does not rest on them."""
        value = 0
        for sign, side, output in total:
            features = self.model(side).features
            seen = tuple(features[name].seen(x) for name, x in self.columns(side, inputs[side]).items())
            value += sign * self.walked(side, output, seen)
        return value

    @cached_property
    def walked(self) -> Callable[[int, int, tuple[Any, ...]], int]:
        """`_walked`, which remembers its last few results: most inputs are asked about in several directions."""
        return lru_cache(SCORES_KEPT)(self._walked)

    def _walked(self, side: int, output: int, seen: tuple[Any, ...]) -> int:
        """One output's score, given each of the model's features as the splits see it."""
        own = self.model(side).outputs[output]
        shared = self.walked_shared(side, seen) if own.shared else 0
        return on_grid(own.base, self.k) + shared + self.sum_of_leaves(side, own.own, seen)

    @cached_property
    def walked_shared(self) -> Callable[[int, tuple[Any, ...]], int]:
        """What the shared trees add to every output. It is remembered, so that they are walked once for all."""

        def walk(side: int, seen: tuple[Any, ...]) -> int:
            return self.sum_of_leaves(side, self.model(side).outputs[0].shared, seen)

        return lru_cache(SCORES_KEPT)(walk)

    def sum_of_leaves(self, side: int, trees: list[int], seen: tuple[Any, ...]) -> int:
        model = self.model(side)
        by_column = dict(zip(model.features, seen))
        return sum(on_grid(model.trees[t].leaf(by_column), self.k) for t in trees)

    def score(self, output: int, x: Input, side: int = 0) -> int:
        return self.value((Score(1, side, output),), x, x)

    def yes_cells(self, side: int, split: Split) -> int:
        """The cells, of the variable that the split reads, which go to its yes child."""
        cells = self.known_yes_cells.get((side, split))
        if cells is not None:
            return cells
        feature = self.model(side).features[split.column]
        variable = self.variables[self.owner[split.column]]
        if variable.low and not feature.missing_range:  # a short cut for the usual case: the same as below
            cells = span(0, bisect_right(variable.examples, split.test))
            if split.missing_goes_yes:
                cells |= 1 << len(variable.examples)
        else:
            seen = (feature.seen(variable.feeds(split.column, value)) for value in variable.values)
            cells = sum(1 << cell for cell, value in enumerate(seen) if split.goes_yes(value))
        self.known_yes_cells[side, split] = cells
        return cells


def read_space(models: list[Model], domain: Any) -> Space:
    """The models on the domain. Each of their columns must belong to one variable. Two share the coarser grid."""
    thresholds = thresholds_of(models)
    variables = [read_variable(entry, models, thresholds) for entry in typed(domain, list) if not is_rule(entry)]
    index = {variable.name: i for i, variable in enumerate(variables)}
    owner = {column: i for i, variable in enumerate(variables) for column in variable.columns}
    names_differ = len(index) == len(variables)
    columns_differ = len(owner) == sum(len(variable.columns) for variable in variables)
    need(names_differ and columns_differ and owner.keys() >= thresholds.keys(), "a feature is not listed once")
    need(not any(map(is_rule, domain[: len(variables)])), "a rule comes before a variable")
    constraints = read_constraints(domain, dict(zip(index, variables)))

    unused = [column for column in owner if column not in thresholds]
    for name in unused:
        need(name in constraints.linked, f"no model has {say(name)}, and no formula or rule reads it")
        need(index[name] >= len(variables) - len(unused), f"{say(name)} comes before a variable of a model")
    return Space(models, domain, variables, index, owner, constraints, min(model.grid() for model in models))


# ==== auditor/trusted/trends.py =======================================================================================
# How an expression moves from the first input of a pair to the second.
#
# A trend that is known says that both sides are missing, or both are undefined, or both are numbers in that order.

RISES, STAYS, FALLS = 1, 0, -1  # the second is at least the first, equals it, or is at most it
Trend = int | None  # None is unknown


def combined(a: Trend, b: Trend) -> Trend:
    """The trend of something that never falls as either of two things rises."""
    if a == STAYS:
        return b
    return a if b in (STAYS, a) else None


def scaled(trend: Trend, sign: int | None) -> Trend:
    """The trend after multiplying by a number that is the same on both sides, and has this sign if that is known."""
    if trend == STAYS:
        return STAYS
    return None if trend is None or sign is None else trend * sign


def sign_of(values: Enclosure) -> int | None:
    if values.low >= 0:
        return 1
    return -1 if values.high <= 0 else None


@dataclass(frozen=True)
class Sides:
    """What is known of some pairs of inputs."""

    first: dict[str, Portion]
    second: dict[str, Portion]
    trends: dict[str, Trend]  # of the variables that may differ between the sides

    def on_either(self, expression: Expression) -> Enclosure:
        return hull(enclose(expression, self.first), enclose(expression, self.second))

    def trend(self, expression: Expression) -> Trend:
        """A product or a quotient is taken to change in one operand first, and then in the other."""
        if isinstance(expression, float):
            return STAYS
        if isinstance(expression, str):
            return self.trends.get(expression, STAYS)
        name = expression.name
        trends = [self.trend(operand) for operand in expression.operands]
        if all(trend == STAYS for trend in trends):
            return STAYS
        if name in ("+", "min", "max"):
            return combined(*trends)
        if name == "-":
            return combined(trends[0], scaled(trends[1], -1))
        if name == "neg":
            return scaled(trends[0], -1)
        if name == "round":
            return trends[0]

        values = [self.on_either(operand) for operand in expression.operands]
        if name == "abs":
            return scaled(trends[0], sign_of(values[0]))
        if name in LEAST_OPERAND:
            return trends[0] if values[0].low >= LEAST_OPERAND[name] else None

        a, b = values
        through_a = scaled(trends[0], sign_of(b))
        through_b = scaled(trends[1], sign_of(a))
        if name == "*":
            return combined(through_a, through_b)
        if trends[1] != STAYS and b.low <= 0 <= b.high:  # the divisor may reach 0, or jump over it
            return None
        return combined(through_a, scaled(through_b, -1))

    def contradicts(self, name: str) -> bool:
        """Whether no value of the variable on the first side, with any on the second, has its trend."""
        trend = self.trends[name]
        first = self.first[name]
        second = self.second[name]
        if trend is None or (first.missing and second.missing):
            return False
        if not (first.has_numbers and second.has_numbers):
            return True
        must_fall = second.high < first.low
        must_rise = second.low > first.high
        return (must_fall and trend != FALLS) or (must_rise and trend != RISES)


# ==== auditor/trusted/regions.py ======================================================================================
# A region: the inputs, or pairs of inputs, that one branch of a proof is about.
#
# A box says only which cells are left. Formulas, rules and costs tell the values of one cell apart, so a region also
# keeps numbers within ranges, and may know which input of a pair has the larger value.

ALL_NUMBERS = (-math.inf, math.inf)
Twins = dict[int, int]  # a variable, and the one that side 1 reads in its place


class Region(NamedTuple):
    """Every cell of the box, but for *missing*, has a value in its variable's range. Nothing in it is ever changed."""

    box: Box
    ranges: dict[int, tuple[float, float]]  # of variables and twins. One that is left out has all numbers
    order: dict[int, int]  # of varied variables that are numbers on both sides: RISES or FALLS
    is_near: bool = False  # it has been cut to what is near one row

    def portion(self, v: int, variable: Variable) -> Portion:
        """What is left of v, which is this variable or its twin."""
        return variable.cut(self.box[v], *self.ranges.get(v, ALL_NUMBERS))

    def having_cells(self, v: int, cells: int) -> "Region":
        """The region with only these of v's cells."""
        return Region(with_cells(self.box, v, cells), self.ranges, self.order, self.is_near)

    def having(self, portions: dict[int, Portion]) -> "Region":
        """The region with these portions in the place of its own."""
        box = self.box.copy()
        ranges = self.ranges.copy()
        for v, portion in portions.items():
            box[v] = portion.cells
            if portion.has_numbers:
                ranges[v] = (portion.low, portion.high)
        return Region(box, ranges, self.order, self.is_near)

    def ordered(self, v: int, trend: int) -> "Region":
        return self._replace(order=self.order | {v: trend})

    def with_twins(self, twins: Twins) -> "Region":
        """The pairs of this region's inputs that differ only in these variables. The twins are numbered in order."""
        ranges = {twin: self.ranges[v] for v, twin in twins.items() if v in self.ranges}
        return Region(self.box + [self.box[v] for v in twins], self.ranges | ranges, {})


def region_of_box(box: Box) -> Region:
    return Region(box, {}, {})


def region_of_term(space: Space, term: Any) -> Region:
    """Just the values that the term admits."""
    region = region_of_box(space.box(term))
    return region.having({space.index[name]: space.variable(name).portion_of(part) for name, part in term.items()})


def split_at(region: Region, v: int, variable: Numeric, threshold: float) -> list[Region]:
    """The part in which v is a number up to the threshold, and the rest. A part that is empty is left out."""
    own = region.portion(v, variable)
    lower = variable.cut(own.cells & variable.numbers, own.low, min(own.high, threshold))
    rest = variable.cut(own.cells, max(own.low, math.nextafter(threshold, math.inf)), own.high)
    return [region.having({v: part}) for part in (lower, rest) if part.cells]


def portions_on_side(space: Space, region: Region, reads: Twins, names: set[str]) -> Portions:
    """What one side has left of these variables, which must include all that are linked."""
    portions = {}
    for name in names:
        v = space.index[name]
        portions[name] = region.portion(reads.get(v, v), space.variables[v])
    return space.constraints.narrowed(portions)


def sides_of(space: Space, region: Region, twins: Twins) -> Sides:
    """What the region and the formulas leave of each side, and the trend of each variable that has a twin."""
    trends: dict[str, Trend] = {space.variables[v].name: region.order.get(v) for v in twins}
    names = {*space.constraints.linked, *trends}
    first = portions_on_side(space, region, {}, names)
    second = portions_on_side(space, region, twins, names) if twins else first
    sides = Sides(first, second, trends)
    for name, formula in space.constraints.formulas.items():
        if name in trends:
            trends[name] = sides.trend(formula.expression)
    return sides


def is_shown_empty(space: Space, region: Region, twins: Twins) -> bool:
    """Whether the formulas, the rules or the order show that no input, or no pair, lies in the region.

    Every computed variable that depends on one with a twin must have a twin too.
    """
    sides = sides_of(space, region, twins)
    if space.constraints.rule_out(sides.first):
        return True
    return bool(twins) and (space.constraints.rule_out(sides.second) or any(map(sides.contradicts, sides.trends)))


# ==== auditor/trusted/costs.py ========================================================================================
# What it costs to change a row's values.

@dataclass(frozen=True, eq=False)
class Exemption:
    """An input is exempt from a question if changing the row to it costs `least` or more."""

    variables: list[Variable]
    row: Input
    weights: list[Fraction]  # of each variable
    metric: str
    least: Fraction

    def cheapest(self, v: int, cells: int, ends: tuple[float, float]) -> Fraction:
        """The least cost of giving v a value in these cells, each of which has one between the ends or is no number."""
        variable = self.variables[v]
        old = self.row[variable.name]
        own = 1 << variable.cell(old)
        distances = []
        if cells & ~variable.numbers:  # labels, or *missing*
            distances.append(Fraction(0 if cells & ~variable.numbers & own else 1))
        for run in runs(cells & variable.numbers):
            portion = variable.cut(span(*run), *ends)
            nearest = portion.low if old is None else min(max(old, portion.low), portion.high)
            distances.append(distance(variable, old, nearest, self.metric))
        return self.weights[v] * min(distances)

    @cached_property
    def costs(self) -> list[list[Fraction]]:
        """For each variable, the least cost of each whole cell. This is for a second opinion."""
        return [
            [self.cheapest(v, 1 << cell, ALL_NUMBERS) for cell in range(len(variable.values))]
            for v, variable in enumerate(self.variables)
        ]


def distance(variable: Variable, old: Any, new: Any, metric: str) -> Fraction:
    """What a change of one value costs, before its weight. Only between two numbers can it be other than 0 or 1."""
    if metric == "distance" and variable.low and old is not None and new is not None:
        return abs(Fraction(new) - Fraction(old))
    return Fraction(old != new)


# ==== auditor/trusted/goals.py ========================================================================================
# What a prediction must do, as limits on integer scores that allow for the library's rounding.

class Limit(NamedTuple):
    """Up to `safe` the library's result meets the goal, and above `sure` it does not. In between, rounding decides."""

    safe: int
    sure: int


@dataclass(frozen=True)
class Goal:
    """Each direction is a sum that must stay within its limit, if it has one."""

    stated: dict[str, Any]  # as it was written
    side: int
    directions: list[Sum]
    limits: list[Limit | None]
    own_score: bool = False  # the goal is to have the very score of the row

    @property
    def limited(self) -> list[tuple[Sum, Limit]]:
        return [(direction, limit) for direction, limit in zip(self.directions, self.limits) if limit]

    def broken_by(self, space: Space, *inputs: Input) -> bool:
        """Whether the library's result may miss the goal."""
        return any(space.value(direction, *inputs) > limit.safe for direction, limit in self.limited)

    def surely_broken_by(self, space: Space, *inputs: Input) -> bool:
        """Whether the library's result misses the goal, however it rounds."""
        return any(space.value(direction, *inputs) > limit.sure for direction, limit in self.limited)


def is_among_classes(stated: Any) -> bool:
    """Whether the goal is that one class has the largest score."""
    return "class" in stated and stated["cutoff"] is None


def down_and_up(side: int, output: int) -> list[Sum]:
    return [(Score(-1, side, output),), (Score(1, side, output),)]


def limit_on(space: Space, score: Score, y: Any, raw: bool = False, strict: bool = False) -> Limit:
    """The limit that keeps the prediction at most y, or at least y if the sign is −1. With `raw`, y is a score.

    The library's link may be off, so y gives two limits on the signed score: `inner` is surely tight enough, and
    `outer` surely loose enough. Its sum may be off by δ, which moves each of them further.
    """
    sign, side, output = score
    link = space.model(side).link
    delta = space.delta(side, output)
    if link.name == "chain" and not raw:
        kept, perhaps_kept = limits_under_chain(link, space.k, sign, real(y), strict)
        return Limit(kept - delta, perhaps_kept + delta)
    y = Fraction(real(y))
    inner = outer = sign * y
    if not raw:
        error = sign * link.error(y)
        inner = min(sign * s for s in link.inverse(y - error))
        outer = max(sign * s for s in link.inverse(y + error))
    last_inside = math.ceil(space.in_steps(inner)) - 1 if strict else math.floor(space.in_steps(inner))
    return Limit(last_inside - delta, math.floor(space.in_steps(outer)) + delta)


@lru_cache(maxsize=1024)
def limits_under_chain(link: Link, k: int, sign: int, y: float, strict: bool) -> tuple[int, int]:
    """The last signed score at which the library's link surely keeps the limit, and the last at which it may."""
    limit = Decimal(sign * y)
    kept = link.last_score(k, sign, sign, lambda most: most < limit if strict else most <= limit)
    return kept, link.last_score(k, sign, -sign, lambda least: least <= limit)


def last_not_above(space: Space, side: int, cutoff: Any) -> int:
    """The largest integer score whose prediction is not above the cut-off, with no allowance for rounding."""
    link = space.model(side).link
    if link.name == "chain":
        return link.last_score(space.k, 1, 0, lambda y: y <= Decimal(real(cutoff)))
    _, score = link.inverse(Fraction(real(cutoff)))
    return math.floor(space.in_steps(score))


def is_kept_by_sign(space: Space, stated: Any, score: Score) -> bool:
    """Whether the goal lets this signed score reach 0, and no addend is positive. Rounding never changes a sign."""
    model = space.model(score.side)
    if "interval" not in stated or "leeway" in stated:
        return False
    if stated["units"] == "output" and model.link.name != "identity":
        return False
    end = stated["interval"][0 if score.sign < 0 else 1]
    none_positive = all(score.sign * x <= 0 for values in model.addends(score.output) for x in values)
    return score.sign * real(end) >= 0 and model.slack == 0 and none_positive


def read_goal(space: Space, stated: Any, row: Input | None = None, side: int = 0) -> Goal:
    """A goal in any of its three forms. `row` is for claims about a row, whose interval may be one point."""
    item(space.model(side).outputs, stated["output"])
    if "class" not in stated:
        return interval_goal(space, stated, row, side)
    fields(stated, "class", "cutoff", "output")
    if is_among_classes(stated):
        return class_goal(space, stated, side)
    return cutoff_goal(space, stated, side)


def interval_goal(space: Space, stated: Any, row: Input | None, side: int) -> Goal:
    optional = ["leeway"] if "leeway" in stated else []
    output, interval, units, *_ = fields(stated, "output", "interval", "units", *optional)
    low, high = listed(interval, 2)
    need(units in ("output", "score") and interval != [None, None], "the goal is malformed")
    raw = units == "score"
    leeway = real(stated.get("leeway", 0))
    need(leeway > 0 or not optional, "the goal's leeway is malformed")
    down = None if low is None else limit_about(space, Score(-1, side, output), real(low), raw, leeway)
    up = None if high is None else limit_about(space, Score(1, side, output), real(high), raw, leeway)
    # Rounding would make an interval of one point unprovable. For a row that may predict it, it means the row's score.
    if row and down and up and low == high and not (space.blurred or leeway or space.model(side).stepped):
        own = space.score(output, row)
        if -down.sure <= own <= up.sure:
            limits: list[Limit | None] = [Limit(-own, down.sure), Limit(own, up.sure)]
            return Goal(stated, side, down_and_up(side, output), limits, own_score=True)
    return Goal(stated, side, down_and_up(side, output), [down, up])


def limit_about(space: Space, score: Score, y: float, raw: bool, leeway: float) -> Limit:
    """The limit for an end that may really be anywhere within `leeway` of y."""
    inner = limit_on(space, score, y - score.sign * leeway, raw)
    outer = limit_on(space, score, y + score.sign * leeway, raw) if leeway else inner
    return Limit(inner.safe, outer.sure)


def cutoff_goal(space: Space, stated: Any, side: int) -> Goal:
    """The prediction is strictly above the cut-off, for class 1, or strictly below it."""
    output = stated["output"]
    above = item([False, True], stated["class"])
    limit = limit_on(space, Score(-1 if above else 1, side, output), stated["cutoff"], strict=True)
    return Goal(stated, side, down_and_up(side, output), [limit, None] if above else [None, limit])


def class_goal(space: Space, stated: Any, side: int) -> Goal:
    """The goal that a class wins: it leads each rival by so much that no rounding can bring them level."""
    model = space.model(side)
    winner = stated["output"]
    need(typed(stated["class"], int) == winner and model.is_multiclass, "the goal's class is wrong")
    tie = math.ceil(space.in_steps(model.link.error(Fraction(0)) / model.link.scale))  # a lead that the link can lose
    directions: list[Sum] = []
    limits: list[Limit | None] = []
    for rival in range(len(model.outputs)):
        if rival != winner:
            margin = space.delta(side, winner) + space.delta(side, rival) + tie
            directions.append((Score(1, side, rival), Score(-1, side, winner)))
            limits.append(Limit(-margin - 1, margin))
    return Goal(stated, side, directions, limits)


# ==== auditor/trusted/leaves.py =======================================================================================
# Bounds a sum of trees on a box: no input scores more than the best reachable leaf of each tree, added up.
#
# A proof needs that bound on many boxes. So each leaf gets one bit of a long integer, and the leaves that a box reaches
# are a *mask*: the AND, over the variables, of the leaves that allow one of the box's cells.

MOST_LEAVES = 1 << 22
MASKS_KEPT = 1 << 14  # a table may serve any number of proofs
WORD = 64  # bits
BITS = [1 << bit for bit in range(WORD)]


class Leaf(NamedTuple):
    value: int
    path: dict[int, int]  # for each variable that its path narrows, the cells that remain


@dataclass(frozen=True, eq=False)
class Pairing:
    """How a claim about a pair of inputs reads side 1."""

    twins: dict[int, int] = field(default_factory=dict)  # a variable, and the one that side 1 reads in its place
    partners: dict[int, int] = field(default_factory=dict)  # a tree of side 0, and one of side 1 to bound it with


def tree_label(side: int, position: int) -> int:
    """How proofs name a tree."""
    return 2 * position + side


def largest_power_of_two_in(count: int) -> int:
    return 1 << (count.bit_length() - 1)


def signs_of_trees(space: Space, total: Sum, pairing: Pairing) -> dict[tuple[int, int], int]:
    """How often the sum adds each tree, by its side and position. A shared tree may cancel, and is then left out.

    If both sides are one model on one input, a shared tree has the same value on both, and so counts on side 0.
    """
    sides_are_alike = len(space.models) == 1 and not pairing.twins
    signs: Counter[tuple[int, int]] = Counter()
    for sign, side, output in total:
        trees = space.model(side).outputs[output]
        for position in trees.own:
            signs[side, position] += sign
        for position in trees.shared:
            signs[0 if sides_are_alike else side, position] += sign
    return {tree: sign for tree, sign in signs.items() if sign}


def reachable_leaves(space: Space, total: Sum, box: Box, pairing: Pairing) -> dict[int, list[Leaf]]:
    """For each tree of the sum, by its label, the leaves that the box reaches.

    Two partners count as one tree, with a leaf for each two leaves whose paths share a point. Any choice of partners
    is sound, since each tree is taken from `signs`, and so counted, exactly once.
    """
    signs = signs_of_trees(space, total, pairing)  # of those that are still to be counted
    trees: dict[int, list[Leaf]] = {}
    room = MOST_LEAVES
    for side, position in sorted(signs):
        if (side, position) not in signs:  # it has been counted as a partner
            continue
        members = [(side, position)]
        if side == 0 and position in pairing.partners and (1, pairing.partners[position]) in signs:
            members.append((1, pairing.partners[position]))
        leaves = [Leaf(0, {})]
        for member in members:
            sign = signs.pop(member)
            longer = (end for leaf in leaves for end in descend(space, *member, sign, leaf, box, pairing.twins))
            leaves = list(islice(longer, room + 1))  # it stops early, so a hostile pair cannot fill the memory
            need(len(leaves) <= room, "the box reaches too many leaves")
        trees[tree_label(side, position)] = leaves
        room -= len(leaves)
    return trees


def descend(
    space: Space, side: int, position: int, sign: int, start: Leaf, box: Box, twins: dict[int, int]
) -> Iterator[Leaf]:
    """The leaves of one tree that the box reaches within the path of `start`, each added to `start`."""
    tree = space.model(side).trees[position]
    stack = [(0, start.path)]
    while stack:
        at, path = stack.pop()
        while isinstance(node := tree.nodes[at], Split):
            v = space.owner[node.column]
            if side == 1:
                v = twins.get(v, v)
            cells = path.get(v, box[v])
            yes = cells & space.yes_cells(side, node)
            if yes and yes != cells:  # the box reaches both children
                stack.append((tree.no_child[at], {**path, v: cells & ~yes}))
                path = {**path, v: yes}
            at = at + 1 if yes else tree.no_child[at]
        yield Leaf(start.value + sign * on_grid(node, space.k), path)


class LeafTable:
    """The leaves of a sum on a box, as bits. Each tree starts a new word, and has its best leaf in its lowest bit."""

    def __init__(self, space: Space, total: Sum, box: Box, pairing: Pairing) -> None:
        self.box = box
        self.base = 0  # what every input of the box scores: the bases, and the trees with one reachable leaf
        for sign, side, output in total:
            self.base += sign * on_grid(space.model(side).outputs[output].base, space.k)
        self.every_leaf = 0
        self.first_bits = 0  # the lowest bit of each tree
        self.words: list[dict[int, int]] = []  # for each word, the value of each single bit, and 0 for no bit
        self.start: dict[int, int] = {}  # for each tree, the position of its lowest bit
        self.values: dict[int, list[int]] = {}  # for each tree, best first
        self.groups: dict[tuple[int, int], dict[int, list[int]]] = {}  # for a tree and a variable: its leaves, by cells
        self.needing: list[dict[int, int]] = [{} for _ in box]  # for each variable: a mask of leaves, by cells

        for label, leaves in reachable_leaves(space, total, box, pairing).items():
            if len(leaves) == 1:
                self.base += leaves[0].value
            else:
                self.add_tree(label, sorted(leaves, key=lambda leaf: -leaf.value))
        for (label, v), by_cells in self.groups.items():
            for cells, group in by_cells.items():
                mask = sum(1 << i for i in group) << self.start[label]
                self.needing[v][cells] = self.needing[v].get(cells, 0) | mask

        self.allowing_each_cell = cache(self._allowing_each_cell)
        self.allowing_block = cache(self._allowing_block)
        self.allowing = lru_cache(MASKS_KEPT)(self._allowing)

    def add_tree(self, label: int, leaves: list[Leaf]) -> None:
        """Give the tree's leaves, which are sorted best first, the bits of the next words."""
        start = WORD * len(self.words)
        values = [leaf.value for leaf in leaves]
        self.start[label] = start
        self.values[label] = values
        self.first_bits |= 1 << start
        self.every_leaf |= span(start, start + len(leaves))
        for first in range(0, len(values), WORD):
            self.words.append({0: 0, **dict(zip(BITS, values[first : first + WORD]))})
        for i, leaf in enumerate(leaves):
            for v, cells in leaf.path.items():
                self.groups.setdefault((label, v), {}).setdefault(cells, []).append(i)

    def _allowing_each_cell(self, v: int) -> list[int]:
        """For each cell of the variable, the mask of the leaves that allow it.

        A sweep over the cells switches each leaf on at the start of a run that it allows, and off after that run.
        """
        switches = [0] * (self.box[v].bit_length() + 1)
        switches[0] = reduce(xor, self.needing[v].values(), self.every_leaf)  # those that allow every cell
        for cells, leaves in self.needing[v].items():
            for first, end in runs(cells):
                switches[first] ^= leaves
                switches[end] ^= leaves
        masks = [switches[0]]
        for switch in switches[1:]:
            masks.append(masks[-1] ^ switch if switch else masks[-1])  # an unchanged mask is shared, and not copied
        return masks

    def _allowing_block(self, v: int, first: int, width: int) -> int:
        """The leaves that allow one of the `width` cells from `first` on. The width is a power of two."""
        if width == 1:
            return self.allowing_each_cell(v)[first]
        half = width // 2
        return self.allowing_block(v, first, half) | self.allowing_block(v, first + half, half)

    def _allowing(self, v: int, cells: int) -> int:
        """The leaves that allow one of these cells. Two blocks, which may overlap, cover each run."""
        mask = 0
        for first, end in runs(cells):
            width = largest_power_of_two_in(end - first)
            mask |= self.allowing_block(v, first, width) | self.allowing_block(v, end - width, width)
        return mask

    def reached_by(self, box: Box) -> int:
        """The mask of a box inside the table's own."""
        mask = self.every_leaf
        for v, cells in enumerate(box):
            if cells != self.box[v]:
                mask &= self.allowing(v, cells)
        return mask

    def lowest_bit_of_each_tree(self, mask: int) -> int:
        """The mask of each tree's best leaf among these.

        x & (x − 1) is x without its lowest bit. Subtracting `first_bits` does that for all trees at once. A box reaches
        a leaf of every tree, so no tree's subtraction borrows from the next.
        """
        without_lowest = mask & (mask - self.first_bits)
        return mask ^ without_lowest

    def bound(self, mask: int) -> int:
        """The base plus each tree's best leaf in the mask. Each word then has at most one bit, whose value is known."""
        best = self.lowest_bit_of_each_tree(mask)
        words = memoryview(best.to_bytes(WORD // 8 * len(self.words), sys.byteorder)).cast("Q")
        if sys.byteorder == "big":
            words = words[::-1]
        return self.base + int(sum(map(getitem, self.words, words)))


# ==== auditor/trusted/near.py =========================================================================================
# The inputs that moves reach from a row, and those near any of a list of rows.

DIGITS_OF_MOVES = 60  # of the decimal arithmetic in which a move is added to a value


@dataclass(frozen=True)
class Move:
    amount: float
    relative: bool  # the amount is a percentage of the value


HELD = Move(0, relative=False)
Moves = dict[str, Move | None]  # None is any move. A variable that is not listed is held, unless it is computed


def read_moves(space: Space, stated: Any) -> Moves:
    moves: Moves = {}
    for name, move in typed(stated, dict).items():
        need(name in space.index, f"a question names {say(name)}, which is no variable")
        space.require_not_computed([name])
        moves[name] = None if move is None else read_move(space.variable(name), move)
    return moves


def read_move(variable: Variable, stated: Any) -> Move:
    amount, relative = fields(stated, "amount", "relative")
    need(variable.low, f"{say(variable.name)} has no numbers to move by an amount")
    need(real(amount) >= 0, "a limit in a question is negative")
    return Move(real(amount), typed(relative, bool))


def limited_moves(space: Space, moves: Moves) -> dict[str, Move]:
    """The move of each variable that is neither free nor computed."""
    found = {name: moves.get(name, HELD) for name in space.index if name not in space.constraints.formulas}
    return {name: move for name, move in found.items() if move is not None}


def ends_of_move(value: float, move: Move, in_floating_point: bool = False) -> tuple[float, float]:
    """The least and the largest number that the move reaches from the value.

    Numbers count as they are spelled, so that 0.7 moved by 0.1 reaches 0.8. The first release added their floats.
    """

    def number(x: float) -> Any:
        return float(x) if in_floating_point else Decimal(repr(x))

    with localcontext(Context(prec=DIGITS_OF_MOVES)):
        start = number(value)
        width = number(move.amount)
        if move.relative:
            width = abs(start) * width / 100
        return float(start - width), float(start + width)


def portion_reached(variable: Variable, value: Any, move: Move) -> Portion:
    """No amount moves a label, or a missing value."""
    if isinstance(variable, Numeric) and value is not None:
        return variable.cut(variable.numbers, *ends_of_move(value, move))
    return variable.only(value)


@dataclass(frozen=True, eq=False)
class Near:
    """The inputs that the moves reach from any of the rows."""

    space: Space
    stated: dict[str, Any]  # as it was written
    moves: Moves
    rows: dict[int, Input]  # by their numbers, in the order of the list

    @cached_property
    def reached(self) -> dict[int, dict[int, Portion]]:
        """For each row, what the moves reach of each variable that they limit."""
        space = self.space
        moves = limited_moves(space, self.moves).items()
        return {
            number: {space.index[name]: portion_reached(space.variable(name), row[name], move) for name, move in moves}
            for number, row in self.rows.items()
        }

    def reaches(self, number: int, x: Input) -> bool:
        """Whether the moves reach the input, which must lie in the domain, from the row of this number."""
        if number not in self.rows:
            return False
        for v, portion in self.reached[number].items():
            variable = self.space.variables[v]
            if not variable.is_within(variable.only(x[variable.name]), portion):
                return False
        return True

    def first_reaching(self, x: Input) -> int | None:
        return next((number for number in self.rows if self.reaches(number, x)), None)

    def parts_of(self, region: Region) -> list[Region]:
        """The region's part near each row, but for those in which some variable has no cell."""
        parts = (self.part_near(number, region) for number in self.rows)
        return [part for part in parts if part is not None]

    def part_near(self, number: int, region: Region) -> Region | None:
        portions = {}
        for v, reached in self.reached[number].items():
            variable = self.space.variables[v]
            portions[v] = variable.common(region.portion(v, variable), reached)
            if not portions[v].cells:
                return None
        return region.having(portions)._replace(is_near=True)


def read_near(space: Space, stated: Any) -> Near:
    moves, entries = fields(stated, "moves", "rows")
    need(typed(entries, list), "`near` has no rows")
    space.require_room_for(len(entries), "rows in `near`")
    rows: dict[int, Input] = {}
    for entry in entries:
        number, values = listed(entry, 2)
        need(typed(number, int) >= 0 and number not in rows, "a row's number in `near` is negative, or is listed twice")
        rows[number] = dict(zip(space.index, listed(values, len(space.index))))
        space.point(rows[number])
    return Near(space, stated, read_moves(space, moves), rows)


# ==== auditor/trusted/replay.py =======================================================================================
# Replays a proof. It never searches: the proof says where to split a region, and why each piece is safe.

SPLIT_STEP = re.compile(r"\d++:\d++(-\d++)?(,\d++(-\d++)?)*+", re.ASCII)
TOLL_STEP = re.compile(r"\+[0-9]{1,2}(;[0-9,]++)*+")
VALUE_STEP = re.compile(r"(\d++)<=(-?\d++(?:\.\d++)?(?:e[+-]?\d++)?)", re.ASCII)
ORDER_STEP = re.compile(r"(\d++)\^", re.ASCII)
EXEMPT_STEP = "!"
EMPTY_STEP = "x"
NEAR_STEP = "@"
DIGIT_VALUES = bytes.maketrans(b"01", bytes([0, 1]))

# Given a proof's steps and the stack, the steps that this process replays. Only `audit verify` shares out a proof.
Choose = Callable[[Iterator[str], list[Any]], Iterator[str]]


@dataclass(frozen=True)
class Question:
    """Is it so that for each input in the region, unless it is exempt, at least one of the sums is within its limit?

    With `near`, only the inputs near its rows count. Without `link_steps` the question is about every point of the box,
    whether any input lies there or not.
    """

    sums: list[Sum]
    limits: list[int]
    region: Region
    pairing: Pairing
    exemption: Exemption | None = None
    near: Near | None = None
    link_steps: bool = True

    @property
    def box(self) -> Box:
        return self.region.box


def replay(proof: Any, space: Space, question: Question, tables: list[LeafTable], choose: Choose | None = None) -> int:
    """Establish that the answer is yes, and count the steps. There is a table for each sum, on a box around its box.

    The stack holds the regions that are still open, and a step divides the top one or closes it. Most steps change only
    the box. So an entry has a box, the region of which that is a part, and the box's masks if they are known.
    """
    stack: list[tuple[Box, Region, list[int] | None]] = [(question.box, question.region, None)]
    sum_of_step = {bound_step(i): i for i in range(len(tables))}
    count = 0

    @cache
    def split_of(step: str) -> tuple[int, int]:
        return read_split_step(step, question.box)

    @cache
    def cheapest(v: int, cells: int, ends: tuple[float, float] | None) -> Fraction:
        assert question.exemption
        return question.exemption.cheapest(v, cells, ends or ALL_NUMBERS)

    steps = choose(steps_in(proof), stack) if choose else steps_in(proof)
    for count, step in enumerate(steps, 1):
        need(stack, "the proof goes on after its end")
        box, region, masks = stack.pop()
        if masks is None:
            masks = [table.reached_by(box) for table in tables]
        if step in sum_of_step:
            i = sum_of_step[step]
            valid = tables[i].bound(masks[i]) <= question.limits[i]
        elif ":" in step:
            v, chosen = split_of(step)
            first = box[v] & chosen
            rest = box[v] & ~chosen
            valid = bool(first and rest)
            for cells in (rest, first):
                reached = [mask & table.allowing(v, cells) for table, mask in zip(tables, masks)]
                stack.append((with_cells(box, v, cells), region, reached))
        elif step.startswith("+"):
            tolls, _, number = step.partition(".")
            which = sum_of_step.get("." + number)
            valid = which is not None and (
                bound_after_tolls(tolls, tables[which], box, masks[which]) <= question.limits[which]
            )
        elif step == EXEMPT_STEP:
            variables = range(len(box))
            costs = filter(None, map(cheapest, variables, box, map(region.ranges.get, variables)))  # most are 0
            valid = question.exemption is not None and sum(costs) >= question.exemption.least
        else:
            parts = after_link_step(step, space, question, region._replace(box=box))
            valid = question.link_steps and parts is not None
            stack += [(part.box, part, None) for part in reversed(parts or [])]
        if not valid:
            raise Invalid(f"step {count} of a proof, {step!r:.40}, does not hold")
    need(not stack, "the proof leaves a branch open")
    return count


def after_link_step(step: str, space: Space, question: Question, region: Region) -> list[Region] | None:
    """The parts that hold all of the region's inputs, or None if the step does not hold.

    A link step is one that looks beyond cells: at values, formulas, rules, order or rows.
    """
    twins = question.pairing.twins
    if step == EMPTY_STEP:
        return [] if is_shown_empty(space, region, twins) else None
    if step == NEAR_STEP:  # once is enough, and more would let a short proof fill the memory
        return question.near.parts_of(region) if question.near and not region.is_near else None

    match = VALUE_STEP.fullmatch(step) or ORDER_STEP.fullmatch(step)
    if match is None:
        raise Invalid(f"the proof step {step[:60]!r} is unknown")
    v = int(match[1])
    originals = [*range(len(space.variables)), *twins]
    variable = space.variables[item(originals, v)]
    if not isinstance(variable, Numeric):
        return None
    if match.re is VALUE_STEP:
        threshold = float(match[2])
        parts = split_at(region, v, variable, threshold)
        return parts if math.isfinite(threshold) and len(parts) == 2 else None
    is_varied = v in twins and variable.name not in space.constraints.formulas
    if is_varied and is_subset(region.box[v] | region.box[twins[v]], variable.numbers):
        return [region.ordered(v, RISES), region.ordered(v, FALLS)]
    return None


def bound_step(i: int) -> str:
    """The step which says that the bound of sum i is within its limit."""
    return "." if i == 0 else f".{i}"


def steps_in(proof: Any) -> Iterator[str]:
    for chunk in typed(proof, list):
        yield from typed(chunk, str).split()


def read_split_step(step: str, box: Box) -> tuple[int, int]:
    """The variable and the cells that a split names. `3:0-4,9` is variable 3, with its cells 0 to 4 and 9."""
    need(SPLIT_STEP.fullmatch(step), f"the proof step {step[:60]!r} is unknown")
    v, _, stretches = step.partition(":")
    size = item(box, int(v)).bit_length()  # larger cells do not exist, and would only cost memory
    cells = 0
    for stretch in set(stretches.split(",")):
        ends = [min(int(cell), size) for cell in stretch.split("-")]
        cells |= span(ends[0], ends[-1] + 1)
    return int(v), cells


def bound_after_tolls(step: str, table: LeafTable, box: Box, mask: int) -> int:
    """A bound that takes the trees jointly.

    A tree may charge a toll on each cell of a variable. A leaf pays the least toll on the cells that it allows, and
    each cell gets back all the tolls on it. No input pays more than it gets back, so whatever the tolls are, the best
    leaves after paying, plus the best refunds, are a bound.
    """
    need(TOLL_STEP.fullmatch(step), "a step with tolls is malformed")
    exponent, *charges = step.split(";")
    unit = 1 << int(exponent)
    after_paying = {label: values.copy() for label, values in table.values.items()}
    refund_changes = [[0] * (cells.bit_length() + 1) for cells in table.box]  # from each cell to the next

    for charge in charges:
        label, v, *numbers = map(int, charge.split(","))  # then: toll, cell, toll, cell, ..., toll
        amounts = numbers[::2]
        size = len(refund_changes[v]) - 1
        stretches = pairwise([0, *numbers[1::2], size])
        tolls = []
        for amount, (first, end) in zip(amounts, stretches, strict=True):
            need(first <= end <= size, "the cells of a toll are out of order")
            refund_changes[v][first] += amount
            refund_changes[v][end] -= amount
            tolls.append((amount * unit, span(first, end) & box[v]))
        pay_tolls(after_paying[label], table.groups[label, v], tolls)

    return best_leaves(table, mask, after_paying) + unit * best_refunds(box, refund_changes)


def pay_tolls(values: list[int], leaves_by_cells: dict[int, list[int]], tolls: list[tuple[int, int]]) -> None:
    """Take from each leaf's value the least toll on the cells that it allows. A toll comes with its cells.

    Leaves whose path does not test the variable are not listed and pay nothing, which can only raise the bound.
    """
    cheapest_first = sorted(tolls)
    for allowed, leaves in leaves_by_cells.items():
        for toll, cells in cheapest_first:
            if cells & allowed:
                if toll:
                    for i in leaves:
                        values[i] -= toll
                break


def best_leaves(table: LeafTable, mask: int, values_by_tree: dict[int, list[int]]) -> int:
    """The base plus, for each tree, the largest of these values among the leaves in the mask."""
    reached = f"{mask:b}"[::-1].encode().translate(DIGIT_VALUES)  # 0 or 1, by the position of a bit
    total = table.base
    for label, values in values_by_tree.items():
        start = table.start[label]
        total += max(compress(values, reached[start : start + len(values)]))
    return total


def best_refunds(box: Box, refund_changes: list[list[int]]) -> int:
    """The sum, over the variables, of the largest refund on any cell of the box."""
    total = 0
    for cells, changes in zip(box, refund_changes):
        refunds = list(accumulate(changes))
        total += max(max(refunds[first:end]) for first, end in runs(cells))
    return total


# ==== auditor/trusted/whole_tables.py =================================================================================
# Tables of leaves on the whole domain, for the many short proofs of a check per row.
#
# For a short proof, building a table on its own box takes longer than replaying it. A table on any larger box gives
# the same bounds. So which table is used changes only the speed.

SHORT_AND_PLAIN = re.compile(r"[0-9:,. -]{0,4000}")  # splits and bounds alone; tolls go by the table's own leaves
USES_BEFORE_BUILDING = 8
MOST_WORDS = 1 << 20  # in a mask for each cell


class WholeTables:
    def __init__(self, space: Space) -> None:
        self.space = space
        self.box = [variable.full for variable in space.variables]
        self.tables: dict[Sum, LeafTable] = {}
        self.uses: Counter[Sum] = Counter()
        words = sum(1 + len(tree.leaves) // WORD for model in space.models for tree in model.trees)
        cells = sum(full.bit_length() for full in self.box)
        self.fit_in_memory = words * max(cells, WORD) <= MOST_WORDS

    def serving(self, total: Sum, proof: Any) -> LeafTable | None:
        """The table of a single score, if it suits the proof, and has been wanted often enough to pay."""
        is_one_chunk = type(proof) is list and len(proof) == 1 and type(proof[0]) is str
        if not (self.fit_in_memory and len(total) == 1 and is_one_chunk and SHORT_AND_PLAIN.fullmatch(proof[0])):
            return None
        self.uses[total] += 1
        if self.uses[total] > USES_BEFORE_BUILDING and total not in self.tables:
            self.tables[total] = LeafTable(self.space, total, self.box, Pairing())
        return self.tables.get(total)


# ==== auditor/trusted/claims/evidence.py ==============================================================================
# A certificate's evidence, of which a rule must use up every part.

ONE_INPUT = Pairing()
TABLES_KEPT = 6


class UnreadTable(LeafTable):
    """It stands, with no leaves, for a sum whose table would be built in vain. It closes no region."""

    def bound(self, mask: int) -> int:
        raise Invalid("a proof reads a sum that it was not expected to")


def sums_left_unread(proof: Any, count: int) -> set[int]:
    """Of several sums, those that no step bounds. None, unless all the steps are splits and bounds."""
    if count < 2:
        return set()
    closing = {step for step in steps_in(proof) if not SPLIT_STEP.fullmatch(step)}
    if not closing <= {bound_step(i) for i in range(count)}:
        return set()
    return {i for i in range(count) if bound_step(i) not in closing}


class Established:
    """What a rule returns."""

    @property
    def status(self) -> int:
        return PROVEN

    @property
    def shown_input(self) -> Input | None:
        """The witness that the sentence shows, or the first of a pair."""
        return None


class Evidence:
    def __init__(
        self, space: Space, parts: dict[str, Any], near: Near | None = None, whole: WholeTables | None = None
    ) -> None:
        self.space = space
        self.whole = whole  # tables that outlast this certificate
        self.near = near  # if there is one, proofs and witnesses are about the inputs near its rows alone
        self.unread = dict(parts)
        self.proofs: list[Any] | None = None  # those not yet replayed, the next one last
        self.steps = 0
        # What the evidence says about the model, for a second opinion:
        self.questions: list[Question] = []
        self.inputs_read: list[Input] = []
        self.table = lru_cache(TABLES_KEPT)(self._table)  # questions inside one box share its tables

    def _table(self, total: Sum, box: tuple[int, ...], pairing: Pairing) -> LeafTable:
        return LeafTable(self.space, total, list(box), pairing)

    def take(self, key: str) -> list[Any]:
        """The list under this key, which is then used up. An absent key gives an empty list."""
        return list(typed(self.unread.pop(key, []), list))

    def remaining_proofs(self) -> list[Any]:
        if self.proofs is None:
            self.proofs = self.take("proofs")[::-1]
        return self.proofs

    def prove(
        self,
        sums: list[Sum],
        limits: list[int],
        region: Region,
        pairing: Pairing = ONE_INPUT,
        exemption: Exemption | None = None,
        around: Box | None = None,
        link_steps: bool = True,
    ) -> None:
        """Establish, by the next proof, that for each input in the region some sum is within its limit.

        `around` is a larger box on which to build the tables of leaves, so that several proofs can share them.
        """
        need(self.remaining_proofs(), "a proof is missing")
        question = Question(sums, limits, region, pairing, exemption, self.near, link_steps)
        self.steps += self.replay(self.remaining_proofs().pop(), question, around or region.box)
        self.questions.append(question)

    def replay(self, proof: Any, question: Question, around: Box) -> int:
        return replay(proof, self.space, question, self.tables(proof, question, around))

    def tables(self, proof: Any, question: Question, around: Box) -> list[LeafTable]:
        """A table for each sum that the proof may read, on this box or on a larger one."""
        pairing = question.pairing
        if self.whole and pairing is ONE_INPUT and len(question.sums) == 1:
            whole = self.whole.serving(question.sums[0], proof)
            if whole:
                return [whole]
        box = tuple(around)
        unread = sums_left_unread(proof, len(question.sums))
        return [
            UnreadTable(self.space, (), around, pairing) if i in unread else self.table(total, box, pairing)
            for i, total in enumerate(question.sums)
        ]

    def inputs(self, key: str, row: Input | None = None) -> list[Input]:
        """Inputs in the domain. Each entry lists what differs from the one before it, and the first from the row."""
        entries = self.take(key)
        self.space.require_room_for(len(entries), "witnesses")
        found = []
        x = row or {}
        for changes in entries:
            x = x | typed(changes, dict)
            self.space.point(x)
            need(self.near is None or self.near.first_reaching(x) is not None, "a witness is near none of the rows")
            found.append(x)
        self.inputs_read += found
        return found

    def row(self, row: Any) -> list[int]:
        """The cells of the claim's row, which must lie in the domain."""
        self.inputs_read.append(row)
        return self.space.point(row)

    def require_used_up(self) -> None:
        need(not self.remaining_proofs() and not self.unread, "there is more evidence than the claim needs")


def all_break(space: Space, goal: Goal, witnesses: list[Input]) -> bool:
    """Establish that each witness breaks the goal. Returns whether they all do so surely, in the library too."""
    doubtful = [x for x in witnesses if not goal.surely_broken_by(space, x)]
    need(all(goal.broken_by(space, x) for x in doubtful), "a witness does not break the limits")
    return not doubtful


# ==== auditor/trusted/claims/losses.py ================================================================================
# A proof, by losses, that every explanation of a row weighs at least so much.
#
# Take an input that breaks the goal with much to spare. Holding some of its variables at the row's cells gives another
# input, whose score is lower by at most the sum of those variables' losses. If that sum is too small to use up what there
# is to spare, the other input breaks the goal too, so those variables do not explain the row.

CellSplit = tuple[int, int, int]  # a split's variable, its cells that take yes, and the position of its no child
CellTree = list[CellSplit | int]  # in preorder; a leaf is its signed value on the grid
Fork = tuple[int, tuple[int, ...]]  # a position in a tree, and the variables that must be held to get there


def check_losses(steps: list[Any], space: Space, row: Input, goal: Goal, weights: list[int], least: int) -> None:
    """Establish that no set of variables that weighs less than `least` explains the row.

    The steps form a tree of cases. A case is about the sets that hold all the `chosen` variables and no `barred` one.
    """
    need(not space.has_constraints, "losses mix two inputs, which formulas and rules do not allow")
    trees_of = cache(lambda score: cell_trees(space, score))
    own = space.point(row)
    witness = own.copy()
    stack = [(frozenset[int](), frozenset[int]())]
    for direction, changes, order, price in steps:
        need(stack, "a step of the losses comes after their end")
        chosen, barred = stack.pop()
        limit = item(goal.limits, direction)
        need(limit, "a step of the losses is for a direction without a limit")
        listed_open = {typed(v, int) for v in typed(order, list)} - chosen - barred
        need(len(listed_open) == len(order), "an order repeats a variable, or has one that is chosen or barred")
        for name, new in typed(changes, dict).items():
            witness[space.index[name]] = space.variable(name).cell(new)

        cells = [own[v] if v in chosen else cell for v, cell in enumerate(witness)]
        if_held = [witness[v] if v in barred else cell for v, cell in enumerate(own)]
        trees = [tree for score in goal.directions[direction] for tree in trees_of(score)]
        value, losses = value_and_losses(trees, cells, if_held)

        # The sets that hold nothing in the order are no explanations. Each of the others has a first variable in it.
        room = least - 1 - sum(weights[v] for v in chosen)
        others = [(loss, weights[v]) for v, loss in enumerate(losses) if v not in listed_open]
        need(value - most_lost(others, room, ratio_of(price)) > limit.sure, "the losses may undo a witness")
        cases = [(chosen | {v}, barred | set(order[:i])) for i, v in enumerate(order) if item(weights, v) <= room]
        stack += reversed(cases)
    need(not stack, "the losses leave a case open")


def most_lost(losses_and_weights: list[tuple[int, int]], room: int, price: Fraction) -> int:
    """A bound on the total loss of any of these variables that weigh at most `room` together.

    Each loses at most the price of its weight, plus whatever it loses beyond that. The total is a whole number,
    so the bound rounds down.
    """
    cost, per = price.as_integer_ratio()
    beyond = sum(max(loss * per - cost * weight, 0) for loss, weight in losses_and_weights)
    return (cost * room + beyond) // per


def cell_trees(space: Space, score: Score) -> list[CellTree]:
    """The trees of a signed score. Its base is a tree of one leaf."""
    sign, side, output = score
    model = space.model(side)
    trees: list[CellTree] = [[sign * on_grid(model.outputs[output].base, space.k)]]
    for t in model.outputs[output].trees:
        tree = model.trees[t]
        nodes: CellTree = []
        for position, node in enumerate(tree.nodes):
            if isinstance(node, Split):
                nodes.append((space.owner[node.column], space.yes_cells(side, node), tree.no_child[position]))
            else:
                nodes.append(sign * on_grid(node, space.k))
        trees.append(nodes)
    return trees


def value_and_losses(trees: list[CellTree], cells: list[int], if_held: list[int]) -> tuple[int, list[int]]:
    """The sum at these cells, and each variable's loss.

    If any variables move to their cells in `if_held`, the sum falls by at most the total of their losses. That is true
    of each tree. The moved cells reach its own leaf, or that of a fork whose `held` variables have all moved. And the
    losses of those variables, which only grow, are made to cover the fall to that leaf.
    """
    value = 0
    losses = [0] * len(cells)
    for nodes in trees:
        forks: list[Fork] = []
        own = leaf_below(nodes, 0, (), cells, if_held, forks)
        value += own
        lost: dict[int, int] = {}  # in this tree
        while forks:
            position, held = forks.pop()
            unexplained = own - leaf_below(nodes, position, held, cells, if_held, forks)
            for v in held:
                unexplained -= lost.get(v, 0)
            if unexplained > 0:
                last = held[-1]
                lost[last] = lost.get(last, 0) + unexplained
                losses[last] += unexplained
    return value, losses


def leaf_below(
    nodes: CellTree, position: int, held: tuple[int, ...], cells: list[int], if_held: list[int], forks: list[Fork]
) -> int:
    """The leaf that is reached with just these variables held. Where holding one more would turn off, adds a fork."""
    node = nodes[position]
    while isinstance(node, tuple):
        v, yes_cells, no_child = node
        child = position + 1 if (yes_cells >> cells[v]) & 1 else no_child
        child_if_held = position + 1 if (yes_cells >> if_held[v]) & 1 else no_child
        if v in held:
            child = child_if_held
        elif child != child_if_held:
            forks.append((child_if_held, (*held, v)))
        position = child
        node = nodes[position]
    return node


# ==== auditor/trusted/claims/covers.py ================================================================================
# Claims about all the explanations of a row.
#
# They rest on cores. An input that misses the goal differs from the row in some variables, and every explanation must
# restrict one of those, or it would let that input in. Such a set of variables is a core.
#
# An explanation is a box of whole cells. Under formulas or rules a term that cuts cells can pin down a variable that it
# does not name, and nothing is claimed of such terms.

Core = frozenset[int]
SIGNS_OF_SIDES = {"both": (-1, 1), "lower": (-1,), "upper": (1,)}


class Cut(NamedTuple):
    """One way for an explanation to keep a witness out: it admits only these cells of the variable."""

    variable: int
    cells: int

    def is_within(self, other: "Cut") -> bool:
        return self.variable == other.variable and is_subset(self.cells, other.cells)


def read_weights(space: Space, given: Any) -> list[Fraction]:
    """The weight of each variable, by default 1."""
    weights = [as_spelled(typed(given, dict).get(name, 1)) for name in space.index]
    need(given.keys() <= space.index.keys() and min(weights) >= 0, "a weight is negative, or is for no feature")
    return weights


def in_whole_units(weights: list[Fraction], least: Fraction) -> tuple[list[int], int, int]:
    """The weights and `least` in units of 1 / d, and d. Any set weighs a whole number, so `least` rounds up."""
    d = math.lcm(*(weight.denominator for weight in weights))
    return [int(weight * d) for weight in weights], math.ceil(least * d), d


def core_of(space: Space, point: list[int], x: Input) -> Core:
    """The variables in which the input lies in another cell than the point."""
    return frozenset(v for v, (own, cell) in enumerate(zip(point, space.point(x))) if own != cell)


def check_hitting(cover: list[Any], cores: list[Core], weights: list[Fraction], least: Fraction) -> None:
    """Establish that every set of variables that meets all the cores weighs `least` or more.

    The cover is a tree of cases. A case is about the sets that hold all the `chosen` variables and no `barred` one.
    """
    whole, target, d = in_whole_units(weights, least)
    stack = [(Core(), Core())]
    for tag, first, second in cover:
        need(stack and tag in ("branch", "pack"), "a step of the cover is unknown, or comes after its end")
        chosen, barred = stack.pop()
        if tag == "pack":
            packed = packed_weight(first, second, cores, whole, d, chosen, barred)
            need(sum(whole[v] for v in chosen) + packed >= target, "a pack does not reach the claimed size")
            continue
        # Each set meets this core, so in the given order some variable of the core is the first that it holds.
        order = [typed(v, int) for v in second]
        need(sorted(order) == sorted(item(cores, first) - barred), "a wrong branch")
        cases = [(chosen | {v}, barred | set(order[:i])) for i, v in enumerate(order)]
        stack += reversed(cases)
    need(not stack, "the cover leaves a branch open")


def packed_weight(
    scale: Any, shares: Any, cores: list[Core], weights: list[int], d: int, chosen: Core, barred: Core
) -> int:
    """A lower bound on the weight that it takes to meet the cores which `chosen` does not, in units of 1 / d.

    Each core has a share, and no variable's cores have more in all than its weight. So a set that meets them weighs
    at least the sum of the shares. (They are a solution of the dual linear program.)
    """
    need(typed(scale, int) > 0, "a pack is too full")
    loads = [0] * len(weights)
    for index, share in typed(shares, list):
        need(typed(share, int) >= 0 and item(cores, index).isdisjoint(chosen), "a packed core is already met")
        for v in cores[index] - barred:
            loads[v] += share
    need(all(load * d <= weight * scale for load, weight in zip(loads, weights) if load), "a pack is too full")
    return math.ceil(Fraction(d * sum(share for _, share in shares), scale))


@dataclass(frozen=True)
class Needs(Established):
    row: Input
    goal: Goal
    weights: dict[str, float]
    least: Fraction


def check_needs(space: Space, evidence: Evidence, row: Any, goal: Any, weights: Any, least: Any) -> Needs:
    """The features of every explanation of the row weigh `least` or more, in the library too."""
    point = evidence.row(row)
    wanted = read_goal(space, goal, row)
    need(not wanted.surely_broken_by(space, row), "the row itself breaks the limits")
    if "losses" in evidence.unread:
        whole, target, _ = in_whole_units(read_weights(space, weights), ratio_of(least))
        check_losses(evidence.take("losses"), space, row, wanted, whole, target)
    else:
        witnesses = evidence.inputs("witnesses", row)
        need(all_break(space, wanted, witnesses), "a witness does not break the limits by more than rounding")
        cores = [core_of(space, point, x) for x in witnesses]
        check_hitting(evidence.take("cover"), cores, read_weights(space, weights), ratio_of(least))
    return Needs(row, wanted, weights, ratio_of(least))


@dataclass(frozen=True)
class Tightest(Established):
    row: Input
    output: int
    sides: str
    features: int
    spread: int


def check_tightest(
    space: Space, evidence: Evidence, row: Any, output: Any, sides: Any, features: Any, spread: Any
) -> Tightest:
    """Whichever `features` variables are held at the row's values, the others can still reach `spread`.

    That is the length of the score's range for both sides, the score for the upper, and −score for the lower. Here a
    core is the variables in which one or two witnesses, which reach the spread, differ from the row.
    """
    item(space.model(0).outputs, output)
    point = evidence.row(row)
    witnesses = evidence.inputs("witnesses", row)
    scores = [space.score(output, x) for x in witnesses]
    signs = SIGNS_OF_SIDES[sides]
    cores = []
    for members in evidence.take("cores"):
        reached = sum(sign * item(scores, i) for sign, i in zip(signs, listed(members, len(signs))))
        need(reached >= steps_of(spread), "the witnesses of a core are too close")
        cores.append(Core().union(*(core_of(space, point, witnesses[i]) for i in members)))
    check_hitting(evidence.take("cover"), cores, read_weights(space, {}), Fraction(typed(features, int) + 1))
    return Tightest(row, output, sides, features, steps_of(spread))


@dataclass(frozen=True)
class Complete(Established):
    row: Input
    goal: Goal
    shape: str
    terms: list[Any]
    surely: bool  # otherwise it holds only for the limits as narrowed for rounding


def check_complete(space: Space, evidence: Evidence, row: Any, goal: Any, shape: Any, terms: Any) -> Complete:
    """Every explanation of the row that has this shape lies within one of the terms.

    The cover is a tree of cases. A case is about the explanations that lie within its box, but within no barred cut.
    """
    point = evidence.row(row)
    witnesses = evidence.inputs("witnesses", row)
    wanted = read_goal(space, goal, row)
    boxes = [space.box(term) for term in typed(terms, list)]
    need(shape in ("literals", "widest"), "the shape is unknown")
    surely = all_break(space, wanted, witnesses)
    need(not wanted.surely_broken_by(space, row), "the row itself breaks the limits")
    need(all(space.variable(name).snug(part) for term in terms for name, part in term.items()), "a term is cut loosely")

    stack: list[tuple[Box, list[Cut]]] = [(space.box({}), [])]
    for tag, index in evidence.take("cover"):
        need(stack and tag in ("branch", "listed"), "a step of the cover is unknown, or comes after its end")
        box, barred = stack.pop()
        if tag == "listed":
            within = all(is_subset(cells, outer) for cells, outer in zip(box, item(boxes, index)))
            need(within, "a branch is not inside its listed term")
            continue
        # Each explanation keeps the witness out, so in this order some cut is the first that it lies within.
        cuts = open_cuts(space, shape, point, space.point(item(witnesses, index)), box, barred)
        cases = [(with_cells(box, cut.variable, cut.cells), barred + cuts[:i]) for i, cut in enumerate(cuts)]
        stack += reversed(cases)
    need(not stack, "the cover leaves a branch open")
    return Complete(row, wanted, shape, terms, surely)


def open_cuts(space: Space, shape: str, row: list[int], witness: list[int], box: Box, barred: list[Cut]) -> list[Cut]:
    """The ways to keep the witness out of the box, but for those that lie within a barred cut."""
    cuts = []
    for v, variable in enumerate(space.variables):
        if row[v] == witness[v]:
            continue
        for cells in separating(variable, shape, row[v], witness[v]):
            cut = Cut(v, box[v] & cells)
            if not any(cut.is_within(other) for other in barred):
                cuts.append(cut)
    return cuts


def separating(variable: Variable, shape: str, own: int, unwanted: int) -> list[int]:
    """The largest sets of cells, of this shape, that hold the row's own cell and not the witness's."""
    numbers = len(variable.low)
    missing_against_a_number = unwanted < numbers <= own
    if shape == "literals" or missing_against_a_number:
        return [literal for literal in variable.literals(1 << own) if not holds(literal, unwanted)]
    if unwanted >= numbers:  # a label, *other* or *missing*
        excluded = 1 << unwanted
    elif unwanted < own:
        excluded = span(0, unwanted + 1)
    else:
        excluded = span(unwanted, numbers)
    return [variable.full & ~excluded]


# ==== auditor/trusted/claims/changes.py ===============================================================================
# The claim that no smaller change to a row achieves an aim.

@dataclass(frozen=True)
class Change:
    witness: Input
    moved: Input  # the values that differ from the row's, but for those that are computed
    cost: Fraction


@dataclass(frozen=True)
class Contrast(Established):
    row: Input
    goal: Goal
    aim: str
    fixed: list[str]
    metric: str
    weights: dict[str, float]
    least: Fraction | None
    changes: list[Change]
    term: Any


def check_contrast(
    space: Space,
    evidence: Evidence,
    row: Any,
    goal: Any,
    aim: Any,
    fixed: Any,
    metric: Any,
    weights: Any,
    least: Any,
    term: Any,
) -> Contrast:
    """With the `fixed` variables held, no change that costs less than `least` achieves the aim, and each witness does.

    The aim is to `leave` the goal or to `reach` it, in the library. If `least` is null, no change at all achieves it.
    Only changes that lead into the term count. Computed variables follow the others, at no cost.
    """
    evidence.row(row)
    weight_of = read_weights(space, weights)
    space.require_not_computed([*typed(fixed, list), *weights])
    computed = space.constraints.formulas
    for name in computed:
        weight_of[space.index[name]] = Fraction(0)
    need(aim in ("leave", "reach") and metric in ("features", "distance"), "the aim or the metric is unknown")
    wanted = read_goal(space, goal, row if aim == "leave" else None)
    region = region_of_changes(space, row, fixed, term)
    exemption = None if least is None else Exemption(space.variables, row, weight_of, metric, ratio_of(least))

    if aim == "leave":  # every cheaper input keeps each limit
        for direction, limit in wanted.limited:
            evidence.prove([direction], [limit.safe], region, exemption=exemption)
    else:  # every cheaper input surely passes some limit: direction > sure, which is −direction ≤ −sure − 1
        opposites = [negated(direction) for direction, _ in wanted.limited]
        evidence.prove(opposites, [-limit.sure - 1 for _, limit in wanted.limited], region, exemption=exemption)

    changes = []
    for x in evidence.inputs("witnesses", row):
        moved = {name: x[name] for name in row if x[name] != row[name] and name not in computed}
        need(space.surely_satisfies(x, term), "the witness is outside the term")
        need(not moved.keys() & set(fixed), "the witness changes a feature that is held")
        achieved = wanted.surely_broken_by(space, x) if aim == "leave" else not wanted.broken_by(space, x)
        need(achieved, "the witness misses the aim")
        cost = Fraction(0)
        for name, new in moved.items():
            cost += weight_of[space.index[name]] * distance(space.variable(name), row[name], new, metric)
        changes.append(Change(x, moved, cost))
    return Contrast(row, wanted, aim, fixed, metric, weights, exemption.least if exemption else None, changes, term)


def region_of_changes(space: Space, row: Input, fixed: list[str], term: Any) -> Region:
    """The inputs that satisfy the term, and have the row's values of the fixed variables."""
    region = region_of_term(space, term)
    held = {}
    for name in fixed:
        v = space.index[name]
        variable = space.variables[v]
        held[v] = variable.common(region.portion(v, variable), variable.only(row[name]))
        need(held[v].cells, f"the term excludes the row's value of {say(name)}, which is held")
    return region.having(held)


# ==== auditor/trusted/claims/crossing.py ==============================================================================
# The claim about outputs that should rise in a given order, as quantiles do.

class Neighbours(NamedTuple):
    """Two outputs, and how far the first can be above the second, in steps of the grid."""

    outputs: tuple[int, int]
    ceiling: int | None
    attained: int  # at the witness, or 0 without one
    witness: Input | None
    status: int


@dataclass(frozen=True)
class Crossing(Established):
    term: Any
    outputs: list[int]
    tolerance: float
    neighbours: list[Neighbours]
    region: Any  # a term throughout which the `largest` two cross, or None
    allowance: int  # how far the library's own difference can be from that of the integer scores

    @property
    def status(self) -> int:
        return worst(each.status for each in self.neighbours)

    @property
    def largest(self) -> Neighbours:
        return worst_neighbours(self.neighbours)

    @property
    def ceiling(self) -> int | None:
        ceilings = [each.ceiling for each in self.neighbours if each.ceiling is not None]
        return max(ceilings) if len(ceilings) == len(self.neighbours) else None


def worst_neighbours(neighbours: list[Neighbours]) -> Neighbours:
    """The first of those whose witness crosses by most."""
    return max(neighbours, key=lambda each: each.attained)


def lower_minus_upper(outputs: tuple[int, int]) -> Sum:
    """The upper output is on side 0, and the lower on side 1. Both sides read the same input."""
    lower, upper = outputs
    return Score(-1, 0, upper), Score(1, 1, lower)


def check_crossing(
    space: Space, evidence: Evidence, term: Any, outputs: Any, tolerance: Any, ceilings: Any, attained: Any, region: Any
) -> Crossing:
    """Wherever the term holds, each output is above the next by at most its ceiling, and somewhere by what is attained.

    For every input that satisfies `region`, the worst two cross by more than the tolerance, in the library too.
    """
    model = space.model(0)
    for output in distinct(outputs, int):
        item(model.outputs, output)
    need(len(outputs) > 1 and model.link.name == "identity", "a crossing is of two outputs or more, with no link")
    need(real(tolerance) >= 0, "the tolerance is negative")
    limit = math.floor(space.in_steps(real(tolerance)))
    allowance = max(space.delta(0, lower) + space.delta(0, upper) for lower, upper in pairwise(outputs))
    safe, sure = safe_crossing(space, outputs, limit, allowance), limit + allowance
    pairing = Pairing(partners={typed(a, int): typed(b, int) for a, b in evidence.take("pairs")})
    whole = region_of_term(space, term)

    count = len(outputs) - 1
    with_witness = sum(stated is not None for stated in listed(attained, count))
    witnesses = iter(listed(evidence.inputs("witnesses"), with_witness))
    neighbours = []
    for two, stated_ceiling, stated_value in zip(pairwise(outputs), listed(ceilings, count), attained):
        total = lower_minus_upper(two)
        ceiling = None if stated_ceiling is None else steps_of(stated_ceiling)
        if ceiling is not None:
            need(ceiling >= 0, "a ceiling on a crossing is negative")
            evidence.prove([total], [ceiling], whole, pairing)
        witness, value = None, 0
        if stated_value is not None:
            witness, value = next(witnesses), steps_of(stated_value)
            need(space.surely_satisfies(witness, term), "a witness is outside the term")
            need(0 < value == space.value(total, witness, witness), "a witness does not attain its crossing")
        status = UNDECIDED
        if value > sure:
            status = REFUTED
        elif ceiling is not None and ceiling <= safe:
            status = PROVEN
        neighbours.append(Neighbours(two, ceiling, value, witness, status))

    if region is not None:
        inside = region_of_term(space, region)
        crossed = worst_neighbours(neighbours)
        need(crossed.witness and space.surely_satisfies(crossed.witness, region), "the region lacks the witness")
        evidence.prove([negated(lower_minus_upper(crossed.outputs))], [-sure - 1], inside, pairing)
    return Crossing(term, outputs, tolerance, neighbours, region, allowance)


def safe_crossing(space: Space, outputs: list[int], limit: int, allowance: int) -> int:
    """The highest ceiling that proves the limit. As for a `difference`, it may do so only apart from rounding."""
    model = space.model(0)
    if space.blurred or model.stepped:
        return limit - allowance
    if limit < max(model.one_rounding(output, space.k) for output in outputs):
        return max(limit - allowance, 0)
    return limit


# ==== auditor/trusted/claims/rising.py ================================================================================
# Proofs about the pairs whose second input has the larger value of one variable. They do not form one region.
#
# `region` and `pairing` are those of all the pairs. That variable has the first twin, and its followers have the rest.

Block = tuple[int, int]  # cells of a variable, and cells of its twin


def prove_by_blocks(
    space: Space, evidence: Evidence, total: Sum, ceiling: int, region: Region, pairing: Pairing
) -> None:
    """Establish a ceiling of at least 0, by a proof for each block of cells.

    A rise within a cell changes no score, unless something follows it. A longer rise is a chain of rises from one cell
    to the next, so for a ceiling of 0 those are enough, unless a formula or a rule may leave a cell between with no
    input.
    """
    v, *followers = pairing.twins
    variable = space.variables[v]
    first, end = next(runs(region.box[v] & span(0, len(variable.examples))))  # without *missing*
    is_linked_number = isinstance(variable, Numeric) and variable.name in space.constraints.linked
    blocks = neighbours(first, end) if ceiling == 0 and not is_linked_number else halves(first, end)
    if followers:
        blocks += [(1 << cell, 1 << cell) for cell in range(first, end)]
    start = region.ordered(v, RISES) if is_linked_number else region
    for lower, higher in blocks:
        part = start.having_cells(v, lower).having_cells(pairing.twins[v], higher)
        evidence.prove([total], [ceiling], part, pairing, around=region.box)


def prove_by_chain(
    space: Space, evidence: Evidence, total: Sum, region: Region, pairing: Pairing, chain: list[Any]
) -> None:
    """Establish a ceiling of 0, by moving the variable and then each follower alone, a cell at a time.

    If each has a known trend, such moves lead from the first input's cells to the second's, within the term's box. No
    input need lie at the points on the way. So the proofs are about all points, and take no link step.
    """
    v, *followers = pairing.twins
    numbers = [typed(each, int) for each in chain]
    is_complete = numbers[0] == v and sorted(numbers[1:]) == followers
    need(
        is_complete and isinstance(space.variables[v], Numeric), "the chain is not the varied number and its followers"
    )
    cells = region.box[v] & space.variables[v].numbers
    rising = region.having_cells(v, cells).having_cells(pairing.twins[v], cells).ordered(v, RISES)
    trends = sides_of(space, rising, pairing.twins).trends

    twin = len(space.variables)
    box = region.box[:twin]
    for moved in numbers:
        variable = space.variables[moved]
        trend = trends[variable.name]
        need(trend is not None, f"{say(variable.name)} is not shown to move one way")
        if trend == STAYS:
            continue
        alone = Pairing({moved: twin}, pairing.partners)
        around = region_of_box([*box, box[moved]])
        for run in runs(box[moved] & variable.numbers):  # a term leaves at most one
            for lower, higher in neighbours(*run):
                before, after = (lower, higher) if trend == RISES else (higher, lower)
                part = around.having_cells(moved, before).having_cells(twin, after)
                evidence.prove([total], [0], part, alone, around=around.box, link_steps=False)


def neighbours(first: int, end: int) -> list[Block]:
    """Each cell of the run with the next."""
    return [(1 << cell, 1 << next_cell) for cell, next_cell in pairwise(range(first, end))]


def halves(first: int, end: int) -> list[Block]:
    """Sets of lower and of higher cells that between them have every two cells of the run.

    Two cells lie in different halves of the run, or else in the same half, which is halved again.
    """
    middle = (first + end) // 2
    if middle == first:
        return []
    return [(span(first, middle), span(middle, end)), *halves(first, middle), *halves(middle, end)]


# ==== auditor/trusted/claims/pairs.py =================================================================================
# Claims about all pairs of inputs that satisfy a term and differ only in the variables in `vary`.
#
# Side 0 is the first model on the first input, and side 1 the last model on the second. A box of pairs has a twin for
# each varied variable, and for each computed one that follows those, which side 1 reads in its place. Proofs are about
# the integer scores, so what is established says how much room the library's rounding has. Where rounding could hide the
# effect itself, nothing is proven.

Pair = tuple[Input, Input]
SIGNS_OF_DIRECTIONS = {"up": 1, "down": -1}
NARROW = 10_000  # a link may leave undecided one part in so many of the scores, and still be said to round


class Pairs(NamedTuple):
    region: Region
    pairing: Pairing
    witnesses: list[Pair]


def read_pairs(space: Space, evidence: Evidence, term: Any, vary: Any) -> Pairs:
    """The region of all the pairs, with its twins last, and the evidence's witnesses, which must be such pairs."""
    region = region_of_term(space, term)
    space.require_not_computed(typed(vary, list))
    if evidence.near:
        limited = limited_moves(space, evidence.near.moves)
        need(limited.keys().isdisjoint(vary), "`near` limits a feature that is varied")
    moving = vary + space.followers(vary)
    twins = {space.index[name]: len(space.variables) + i for i, name in enumerate(moving)}
    need(len(twins) == len(moving) and (vary or len(space.models) == 2), "the pair is malformed")
    partners = {typed(a, int): typed(b, int) for a, b in evidence.take("pairs")}
    inputs = evidence.inputs("witnesses")
    witnesses = list(zip(inputs[::2], inputs[1::2], strict=True))
    for x, y in witnesses:
        need(space.surely_satisfies(x, term) and space.surely_satisfies(y, term), "a witness is outside the term")
        need(all(x[name] == y[name] or name in moving for name in x), "a pair differs in a feature that is held")
    return Pairs(region.with_twins(twins), Pairing(twins, partners), witnesses)


@dataclass(frozen=True)
class Difference(Established):
    term: Any
    vary: list[str]
    rising: bool
    outputs: list[int]
    directions: list[str]
    at_most: float | None
    ceiling: int | None  # on the move in any of the directions, if each has one
    moves: list[tuple[int, Pair]]  # each pair of witnesses, with its largest move in one of the directions
    allowance: int  # how far the library's own difference can be from that of the integer scores
    verdict: int
    clear: bool  # the limit holds with room for the allowance, and so in the library as it stands

    @property
    def status(self) -> int:
        return self.verdict

    @property
    def largest_move(self) -> tuple[int, Pair]:
        return max(self.moves, key=lambda each: each[0])

    @property
    def shown_input(self) -> Input | None:
        return self.largest_move[1][0] if self.moves else None


def check_difference(
    space: Space,
    evidence: Evidence,
    term: Any,
    vary: Any,
    rising: Any,
    outputs: Any,
    directions: Any,
    ceilings: Any,
    at_most: Any,
) -> Difference:
    """From side 0 to side 1, the score moves in each direction by at most its ceiling, if it has one.

    With `rising`, that is about the pairs whose second input has the larger value of the one varied variable.
    """
    pairs = read_pairs(space, evidence, term, vary)
    first, second = listed(outputs, 2)
    item(space.model(0).outputs, first)
    item(space.model(1).outputs, second)
    one_model = len(space.models) == 1
    need(directions in (["up"], ["down"], ["up", "down"]), "the directions are malformed")
    need(not one_model or first == second, "the outputs are malformed")
    if typed(rising, bool):
        need(one_model, "a rising pair of two models is malformed")
        require_rising(space, vary, pairs.witnesses)

    signs = [SIGNS_OF_DIRECTIONS[direction] for direction in directions]
    sums: list[Sum] = [(Score(-sign, 0, first), Score(sign, 1, second)) for sign in signs]
    ceiling = prove_ceilings(space, evidence, pairs, sums, ceilings, rising)
    moves = [(max(space.value(total, *pair) for total in sums), pair) for pair in pairs.witnesses]
    need(ceiling is not None or moves, "the claim is empty")

    allowance = space.delta(0, first) + space.delta(1, second)
    limit = None if at_most is None else space.in_steps(real(at_most))
    clear = ceiling is not None and limit is not None and ceiling + allowance <= limit
    if limit is not None and any(move > limit + allowance for move, _ in moves):
        verdict = REFUTED
    elif clear or holds_but_for_rounding(space, vary, outputs, ceiling, limit):
        verdict = PROVEN
    else:
        verdict = UNDECIDED
    return Difference(term, vary, rising, outputs, directions, at_most, ceiling, moves, allowance, verdict, clear)


def prove_ceilings(
    space: Space, evidence: Evidence, pairs: Pairs, sums: list[Sum], ceilings: Any, rising: bool
) -> int | None:
    """Establish each sum's ceiling, if it has one. Returns the highest, or None unless every sum has one."""
    chain = evidence.take("chain") if rising and "0" in typed(ceilings, list) else []
    proven = []
    for total, text in zip(sums, listed(ceilings, len(sums))):
        if text is None:
            continue
        ceiling = steps_of(text)
        need(len(space.models) == 2 or ceiling >= 0, "an input does not differ from itself")
        if not rising:
            evidence.prove([total], [ceiling], pairs.region, pairs.pairing)
        elif chain and ceiling == 0:
            prove_by_chain(space, evidence, total, pairs.region, pairs.pairing, chain)
        else:
            prove_by_blocks(space, evidence, total, ceiling, pairs.region, pairs.pairing)
        proven.append(ceiling)
    return max(proven) if len(proven) == len(sums) else None


def holds_but_for_rounding(
    space: Space, vary: list[str], outputs: list[int], ceiling: int | None, limit: Fraction | None
) -> bool:
    """Whether the integer scores keep the limit, and that says something about the library.

    It says nothing if the grid has blurred the leaves. Nor does it if the scores may differ and the limit is finer than
    one rounding in the library, since the library's scores then keep it only by chance. Nor if the sides may
    differ in the error of a stepped feature, which is more than rounding.
    """
    if ceiling is None or space.blurred:
        return False
    if limit is None:
        return True
    stepped = space.model(0).stepped | space.model(1).stepped
    if stepped and (len(space.models) == 2 or stepped.intersection(vary + space.followers(vary))):
        return False
    one_rounding = max(space.model(side).one_rounding(output, space.k) for side, output in enumerate(outputs))
    return ceiling <= limit and (ceiling <= 0 or one_rounding <= limit)


def require_rising(space: Space, vary: list[str], witnesses: list[Pair]) -> None:
    (name,) = listed(vary, 1)
    variable = space.variable(name)
    if isinstance(variable, Labelled):
        need(variable.boolean and variable.examples != [True, False], "the feature has no order")
    need(all(x[name] < y[name] for x, y in witnesses), "a pair does not rise")


@dataclass(frozen=True)
class SameDecision(Established):
    term: Any
    vary: list[str]
    outputs: list[int] | None
    cutoffs: list[float] | None
    doubt: int  # the library decides as the integer scores do, unless a score is this near a cut-off or a tie
    blurred: bool
    is_wide: bool  # that doubt is more than rounding

    @property
    def status(self) -> int:
        return UNDECIDED if self.blurred or self.is_wide else PROVEN


class Disagreement(NamedTuple):
    """One way for the sides to decide differently: it happens where every sum is above its limit.

    The last sum's condition follows from the others. It is there because paths that both sides share cancel in it,
    which makes proofs shorter.
    """

    sums: list[Sum]
    limits: list[int]


def check_same_decision(
    space: Space, evidence: Evidence, term: Any, vary: Any, outputs: Any, cutoffs: Any
) -> SameDecision:
    """By their integer scores, both sides decide alike: on the same side of their cut-offs, or for the same class.

    Each proof rules out one way to disagree.
    """
    pairs = read_pairs(space, evidence, term, vary)
    need(not pairs.witnesses, "this claim takes no witness")
    if cutoffs is None:
        classes = space.model(0).classes
        alike = all(model.classes == classes and model.is_multiclass for model in space.models)
        need(outputs is None and alike, "the classes differ")
        ways = ways_to_change_class(len(classes))
    else:
        ways = ways_to_cross(space, listed(outputs, 2), listed(cutoffs, 2))
    for way in ways:
        evidence.prove(way.sums, way.limits, pairs.region, pairs.pairing)
    doubt = doubt_of_decisions(space, outputs, cutoffs)
    is_wide = any(is_doubt_wide(space, side, outputs, cutoffs) for side in (0, 1))
    return SameDecision(term, vary, outputs, cutoffs, doubt, space.blurred, is_wide)


def is_doubt_wide(space: Space, side: int, outputs: Any, cutoffs: Any) -> bool:
    """Whether more than rounding lies between the two decisions: a stepped feature's error, or a level of a chain."""
    model = space.model(side)
    if model.stepped or model.link.name != "chain":
        return bool(model.stepped)
    output = outputs[side]
    goals = [read_goal(space, {"class": c, "cutoff": cutoffs[side], "output": output}, side=side) for c in (0, 1)]
    of_link = max(limit.sure - limit.safe for goal in goals for _, limit in goal.limited) - 2 * space.delta(
        side, output
    )
    return of_link * NARROW > model.magnitude(output, space.k)


def doubt_of_decisions(space: Space, outputs: Any, cutoffs: Any) -> int:
    """The most scores, next to any cut-off or tie, for which the library's rounding decides."""
    goals = []
    for side in (0, 1):
        if cutoffs is None:
            choices = [{"class": c, "cutoff": None, "output": c} for c in range(len(space.model(side).classes))]
        else:
            choices = [{"class": c, "cutoff": cutoffs[side], "output": outputs[side]} for c in (0, 1)]
        goals += [read_goal(space, stated, side=side) for stated in choices]
    return max(0, *(limit.sure - limit.safe - 1 for goal in goals for _, limit in goal.limited))


def ways_to_cross(space: Space, outputs: list[Any], cutoffs: list[Any]) -> list[Disagreement]:
    """One side is above its cut-off and the other is not, either way round."""
    cuts = []  # for each side, the largest score that is not above its cut-off
    for side in (0, 1):
        item(space.model(side).outputs, outputs[side])
        cuts.append(last_not_above(space, side, cutoffs[side]))
    ways = []
    for high, low in permutations((0, 1)):
        above = Score(1, high, outputs[high])
        below = Score(-1, low, outputs[low])
        limits = [cuts[high], -cuts[low] - 1, cuts[high] - cuts[low]]
        ways.append(Disagreement([(above,), (below,), (above, below)], limits))
    return ways


def ways_to_change_class(count: int) -> list[Disagreement]:
    """Class a wins on side 0 and class b on side 1, for each two classes.

    The first of the largest scores wins. So a class must lead an earlier rival, and at least tie a later one.
    """
    ways = []
    for a, b in permutations(range(count), 2):
        sums: list[Sum] = []
        limits = []
        for side, winner in enumerate((a, b)):
            for rival in range(count):
                if rival != winner:
                    sums.append((Score(1, side, winner), Score(-1, side, rival)))
                    limits.append(0 if rival < winner else -1)
        sums.append((Score(1, 0, a), Score(-1, 0, b), Score(1, 1, b), Score(-1, 1, a)))
        limits.append(0)
        ways.append(Disagreement(sums, limits))
    return ways


@dataclass(frozen=True)
class ChangedDecision(Established):
    term: Any
    vary: list[str]
    goals: list[Goal]  # what each side decides
    pair: Pair

    @property
    def status(self) -> int:
        return REFUTED

    @property
    def shown_input(self) -> Input:
        return self.pair[0]


def check_changed_decision(space: Space, evidence: Evidence, term: Any, vary: Any, goals: Any) -> ChangedDecision:
    """For some pair the two sides decide differently, in the library too."""
    (pair,) = listed(read_pairs(space, evidence, term, vary).witnesses, 1)
    first, second = listed(goals, 2)
    decisions = [read_goal(space, stated, side=side) for side, stated in enumerate(goals)]
    by_class = is_among_classes(first) and is_among_classes(second) and space.model(0).classes == space.model(1).classes
    by_cutoff = first["cutoff"] is not None and second["cutoff"] is not None
    need(first["class"] != second["class"] and (by_class or by_cutoff), "the decisions agree")
    if by_cutoff and space.model(0) is space.model(1):
        same_rule = (first["output"], first["cutoff"]) == (second["output"], second["cutoff"])
        need(same_rule, "the sides decide by different rules")
    need(not any(decision.broken_by(space, *pair) for decision in decisions), "a decision is unsure")
    return ChangedDecision(term, vary, decisions, pair)


# ==== auditor/trusted/curves.py =======================================================================================
# Figures that are no sum of scores: a change in the prediction under a link, and a probability under softmax.
#
# Each has a *curve*, a function of several sums. If no sum is above its coordinate of a *corner*, the figure is at most
# the curve's value at that corner. At the sums of an input, or of a pair, that value is the figure itself.
#
# Curves are evaluated in decimal arithmetic, whose error is far below the least that is allowed to a library's link.

Corner = list[int]  # for each sum, a value in steps of the grid
PIECES = 16  # into which a range of scores is cut, to bound a rise under a chain
LARGEST_POWER = 10**6  # of e
LARGEST_SCALE = 10**9  # so that a scaled score has at most 40 of the digits before its point


@dataclass(frozen=True)
class Curve:
    space: Space
    sums: list[Sum]
    # Of the sums, in score units and times the link's scale; and of the link's relative error, with the sign of the
    # bound that is wanted.
    function: Callable[[list[Decimal], Decimal], Decimal]

    def at(self, corner: Corner, rounding: int = 0) -> Decimal:
        """The value for the integer scores; or the most (`rounding` = 1) or the least (−1) in the library."""
        space = self.space
        link = space.model(0).link
        need(link.scale <= LARGEST_SCALE, "the link's scale is too large")
        deltas = [sum(space.delta(side, output) for _, side, output in total) for total in self.sums]
        roundoff = max(model.link.roundoff for model in space.models)
        roundings = LINK_ROUNDINGS * (len(space.model(0).outputs) if link.name == "softmax" else 1)
        with localcontext(DECIMAL_ARITHMETIC):
            scale = 1 if space.has_chain else float(link.scale)  # beside a chain, a scale is one of the stages
            step = Decimal(scale) / Decimal(2) ** space.k
            xs = [(x + rounding * delta) * step for x, delta in zip(corner, deltas)]
            return self.function(xs, Decimal(float(rounding * roundings * roundoff)))

    def top(self) -> Corner:
        """A corner that no input passes."""
        space = self.space
        return [sum(space.model(side).magnitude(output, space.k) for _, side, output in total) for total in self.sums]


def exp_of(x: Decimal) -> Decimal:
    need(x <= LARGEST_POWER, "a prediction is too large")
    return x.exp()


def log_of_sum(exponents: list[Decimal]) -> Decimal:
    """ln Σ exp, written so that it cannot overflow."""
    largest = max(exponents)
    return largest + sum(((x - largest).exp() for x in exponents), Decimal(0)).ln()


def predicted(link: Link, x: Decimal) -> Decimal:
    """The prediction for a scaled score or, under softmax, for a class's log-odds."""
    if link.name == "exp":
        return exp_of(x)
    if link.name == "softplus":
        return log_of_sum([Decimal(0), x])
    if link.name == "signed_square":
        return x * abs(x)
    return (-log_of_sum([Decimal(0), -x])).exp()  # 1 / (1 + e^−x)


def largest_rise(link: Link, least: Decimal, most: Decimal, gap: Decimal, doubt: Decimal) -> Decimal:
    """The most that the prediction rises from a score of `least` or more to one of `most` or less, by `gap` or less.

    If the gap is what binds, the rise is g(s + gap) − g(s) for some s from `least` to `most` − gap. For every link g,
    that has no turning point but s = −gap / 2. So it is largest there, or at an end. A fall counts as 0.
    """
    gap = min(gap, most - least)
    last = most - gap
    starts = [least, last, min(max(least, -gap / 2), last)]
    rise = max(predicted(link, s + gap) - predicted(link, s) for s in starts)
    size = 2 * (1 + max(abs(predicted(link, least)), abs(predicted(link, most))))
    return max(rise, Decimal(0)) + doubt * size


def largest_chained_rise(low: Link, high: Link, least: Decimal, most: Decimal, gap: Decimal, doubt: Decimal) -> Decimal:
    """A bound on the same, for two chains, which can turn anywhere.

    The scores from `least` to `most` − gap are cut into pieces. From a score in one, the prediction starts no lower
    than at the piece's start, and ends no higher than at its end plus the gap. The last also covers all higher scores.
    """
    gap = min(gap, most - least)
    if gap <= 0 and low.is_same(high) and not doubt:
        return Decimal(0)
    ends = [least + (most - gap - least) * piece / PIECES for piece in range(PIECES + 1)]
    rises = [
        through_stages(high.as_stages(), end + gap, doubt) - through_stages(low.as_stages(), start, -doubt)
        for start, end in pairwise(ends)
    ]
    return max(*rises, Decimal(0))


def leads_of(space: Space, side: int, output: int) -> list[Sum]:
    """What a prediction rises with: its score or, under softmax, that minus each other class's in turn."""
    own = Score(1, side, output)
    if space.model(side).link.name != "softmax":
        return [(own,)]
    return [(own, Score(-1, side, rival)) for rival in range(len(space.model(side).outputs)) if rival != output]


def log_odds(leads: list[Decimal]) -> Decimal:
    """Those of a class with these leads. One lead is its own log-odds."""
    return -log_of_sum([-lead for lead in leads])


def probability_curve(space: Space, output: int, sign: int) -> Curve:
    """A class's probability under softmax, times the sign. The sums are its leads, times the sign."""
    link = space.model(0).link
    leads = leads_of(space, 0, output)

    def function(xs: list[Decimal], doubt: Decimal) -> Decimal:
        probability = predicted(link, log_odds([sign * x for x in xs]))
        return sign * probability + doubt * (1 + probability)

    return Curve(space, leads if sign > 0 else list(map(negated, leads)), function)


def rise_curve(space: Space, outputs: list[int], low: int, high: int) -> Curve:
    """How far the prediction of side `high` is above that of side `low`.

    The sums are: each lead of `high` minus that of `low`; each lead of `high`; and each of `low`, negated. Log-odds
    rise by no more than the lead that rises most.
    """
    link = space.model(0).link
    higher = leads_of(space, high, outputs[high])
    lower = list(map(negated, leads_of(space, low, outputs[low])))
    gaps = [after + before for after, before in zip(higher, lower, strict=True)]
    count = len(gaps)

    def function(xs: list[Decimal], doubt: Decimal) -> Decimal:
        least = log_odds([-x for x in xs[2 * count :]])
        most = log_odds(xs[count : 2 * count])
        gap = max(xs[:count])
        if space.has_chain:
            return largest_chained_rise(space.model(low).link, space.model(high).link, least, most, gap, doubt)
        return largest_rise(link, least, most, gap, doubt)

    return Curve(space, gaps + higher + lower, function)


def percent_curve(space: Space, outputs: list[int], low: int, high: int, base: int) -> Curve:
    """Under exp, the same in percent of the prediction of side `base`. The one sum is `high` minus `low`."""

    def function(xs: list[Decimal], doubt: Decimal) -> Decimal:
        (gap,) = xs
        ratio = exp_of(gap if base == low else -gap)  # of the other side's prediction to that of `base`
        share = ratio - 1 if base == low else 1 - ratio
        return 100 * share + doubt * 300 * (1 + ratio)

    return Curve(space, [(Score(1, high, outputs[high]), Score(-1, low, outputs[low]))], function)


# ==== auditor/trusted/claims/curved.py ================================================================================
# Claims about curves: how far a prediction can move under a link, and how large a softmax probability can be.
#
# The evidence for a curve is a *staircase*. It divides the values of the curve's sums into boxes, and proves that some of
# those hold no input. The highest corner of the others gives the ceiling.

KEPT_BOX = "."
EMPTY_BOX = "x"
EXACT_TO = Decimal("1e-9")  # a figure is called exact if its bounds agree to this share of it, or to NEAR_ZERO
NEAR_ZERO = Decimal("1e-40")


class Height(NamedTuple):
    """A bound on a figure, from above or from below."""

    of_sums: Decimal  # for the integer scores
    in_library: Decimal


def agree(ceiling: Height, reached: Height) -> bool:
    return ceiling.of_sums - reached.of_sums <= EXACT_TO * abs(reached.of_sums) + NEAR_ZERO


def highest(heights: list[Height]) -> Height:
    return Height(max(each.of_sums for each in heights), max(each.in_library for each in heights))


def prove_staircase(evidence: Evidence, curve: Curve, staircase: Any, region: Region, pairing: Pairing) -> Height:
    """Establish a ceiling on the curve, for all the region's inputs.

    A box has a corner, which no sum passes, and floors, which some sums are above. The steps are a tree in preorder.
    """
    stack: list[tuple[dict[int, int], Corner]] = [({}, curve.top())]
    heights = []
    for step in typed(staircase, list):
        need(stack, "a staircase goes on after its end")
        floors, corner = stack.pop()
        if step == KEPT_BOX:
            heights.append(Height(curve.at(corner), curve.at(corner, rounding=1)))
        elif step == EMPTY_BOX:
            places = sorted(floors)
            evidence.prove([curve.sums[i] for i in places], [floors[i] for i in places], region, pairing)
        else:
            i, text = listed(step, 2)
            cut = steps_of(text)
            need(floors.get(i, cut - 1) < cut < item(corner, i), "a staircase has a cut outside its box")
            stack.append((floors | {i: cut}, corner))
            stack.append((floors, [*corner[:i], cut, *corner[i + 1 :]]))
    need(not stack, "a staircase leaves a box open")
    need(heights, "a staircase leaves no input")
    return highest(heights)


def height_at(space: Space, curve: Curve, *inputs: Input) -> Height:
    """What the figure is at an input, or a pair; and the least that the library can make it."""
    corner = [space.value(total, *inputs) for total in curve.sums]
    return Height(curve.at(corner), curve.at(corner, rounding=-1))


def status_under(limit: Any, ceiling: Height, reached: Height) -> int:
    """Whether a figure stays at or below the limit in the library."""
    if reached.in_library > limit:
        return REFUTED
    return PROVEN if ceiling.in_library <= limit else UNDECIDED


@dataclass(frozen=True)
class Shift(Established):
    term: Any
    vary: list[str]
    outputs: list[int]
    units: str
    at_most: float | None
    ceiling: Height
    reached: Height
    moves: list[tuple[Height, Pair]]  # each pair of witnesses, with its move

    @property
    def status(self) -> int:
        return PROVEN if self.at_most is None else status_under(Decimal(self.at_most), self.ceiling, self.reached)

    @property
    def surest_move(self) -> tuple[Height, Pair]:
        return max(self.moves, key=lambda each: each[0].in_library)

    @property
    def shown_input(self) -> Input | None:
        return self.surest_move[1][0] if self.moves else None


def check_shift(
    space: Space, evidence: Evidence, term: Any, vary: Any, outputs: Any, units: Any, at_most: Any
) -> Shift:
    """From one side of a pair to the other, the prediction moves by at most the ceiling, in output units or percent.

    With one model, a fall is the rise of the swapped pair, so only rises count, in percent of where they start. With
    two, both ways count, in percent of the previous model's prediction.
    """
    pairs = read_pairs(space, evidence, term, vary)
    first, second = space.model(0), space.model(1)
    item(first.outputs, listed(outputs, 2)[0])
    item(second.outputs, outputs[1])
    link = "chain" if space.has_chain else first.link.name
    need(first.link.compares_with(second.link), "the models' links differ")
    need(link != "identity" and units in ("output", "percent"), "the units are malformed")
    need(units == "output" or link == "exp", "a percentage needs the exp link")
    need(first is not second or outputs[0] == outputs[1], "the outputs are malformed")
    need(link != "softmax" or 1 < len(first.outputs) == len(second.outputs), "the classes differ")

    one_model = len(space.models) == 1
    ways = [(0, 1)] if one_model else [(0, 1), (1, 0)]
    if units == "percent":
        curves = [percent_curve(space, outputs, low, high, base=0 if one_model else 1) for low, high in ways]
    else:
        curves = [rise_curve(space, outputs, low, high) for low, high in ways]
    staircases = listed(evidence.take("staircases"), len(curves))
    ceilings = [prove_staircase(evidence, *each, pairs.region, pairs.pairing) for each in zip(curves, staircases)]
    moves = [(highest([height_at(space, curve, *pair) for curve in curves]), pair) for pair in pairs.witnesses]
    no_move = Height(Decimal(0), Decimal(0))
    reached = highest([no_move, *(move for move, _ in moves)])
    limit = None if at_most is None else real(at_most)
    need(limit is None or limit >= 0, "the limit is negative")
    return Shift(term, vary, outputs, units, limit, highest([no_move, *ceilings]), reached, moves)


@dataclass(frozen=True)
class Probability(Established):
    """Each list has an entry for minus the probability, and then one for the probability."""

    term: Any
    output: int
    interval: list[float | None]
    ceilings: list[Height]
    reached: list[Height]
    inputs: list[Input]  # at which those are reached

    @property
    def statuses(self) -> list[int]:
        limits = [None if y is None else sign * Decimal(y) for sign, y in zip((-1, 1), self.interval)]
        ends = zip(limits, self.ceilings, self.reached)
        return [PROVEN if limit is None else status_under(limit, *heights) for limit, *heights in ends]

    @property
    def status(self) -> int:
        if REFUTED in self.statuses:
            return REFUTED
        return UNDECIDED if UNDECIDED in self.statuses else PROVEN

    @property
    def exact(self) -> bool:
        return all(map(agree, self.ceilings, self.reached))

    @property
    def shown_input(self) -> Input | None:
        return self.inputs[self.statuses.index(REFUTED)] if self.status == REFUTED else None


def check_probability(space: Space, evidence: Evidence, term: Any, output: Any, interval: Any) -> Probability:
    """On the inputs that satisfy the term, a class's probability stays within two ceilings, and reaches two values."""
    model = space.model(0)
    item(model.outputs, output)
    need(model.link.name == "softmax" and len(model.outputs) > 1, "the model has no softmax over several classes")
    limits = [None if y is None else real(y) for y in listed(interval, 2)]
    region = region_of_term(space, term)
    inputs = listed(evidence.inputs("extremes"), 2)
    need(all(space.surely_satisfies(x, term) for x in inputs), "an extreme is outside the term")
    curves = [probability_curve(space, output, sign) for sign in (-1, 1)]
    staircases = listed(evidence.take("staircases"), 2)
    ceilings = [prove_staircase(evidence, *each, region, ONE_INPUT) for each in zip(curves, staircases)]
    reached = [height_at(space, curve, x) for curve, x in zip(curves, inputs)]
    return Probability(term, output, limits, ceilings, reached, inputs)


# ==== auditor/trusted/claims/effect.py ================================================================================
# The claim about the effect of one feature, with all else held.

class EffectBand(NamedTuple):
    """Changes are in steps of the grid. A band that has no pair has no ends."""

    values: Any  # as they were written
    ends: tuple[int, int] | None  # no change is less than the first, or more than the second
    reached: list[tuple[int, Pair]]  # each pair of witnesses with its change, the least first

    @property
    def exact(self) -> bool:
        return self.ends is None or (bool(self.reached) and self.ends == (self.reached[0][0], self.reached[-1][0]))


@dataclass(frozen=True)
class Effect(Established):
    term: Any
    feature: str
    start: Any
    output: int
    bands: list[EffectBand]
    allowance: int  # how far the library's own change can be from that of the integer scores
    blurred: bool

    @property
    def status(self) -> int:
        return UNDECIDED if self.blurred else PROVEN


def check_effect(
    space: Space, evidence: Evidence, term: Any, feature: Any, start: Any, output: Any, bands: Any
) -> Effect:
    """Take any pair whose first input has the value `start` of the feature, and whose second has a value of a band.

    Its fall in score is at most the band's first ceiling, and its rise at most the second. A band whose ceilings are
    null has no such pair.
    """
    pairs = read_pairs(space, evidence, term, [typed(feature, str)])
    item(space.model(0).outputs, output)
    need(len(space.models) == 1 and typed(bands, list), "an effect is of one model, on at least one band")
    v = space.index[feature]
    twin = pairs.pairing.twins[v]
    variable = space.variables[v]
    allowed = pairs.region.portion(v, variable)
    need(variable.is_within(variable.only(start), allowed), "the start is outside the term")
    from_start = pairs.region.having({v: variable.only(start)})

    filled: list[tuple[Region, list[int]]] = []
    found = []
    for band in bands:
        values, stated = fields(band, "values", "ceilings")
        portion = variable.common(allowed, variable.portion_of(values))
        need(portion.cells, "a band is outside the term")
        region = from_start.having({twin: portion})
        reached = changes_to_band(space, pairs.witnesses, feature, output, values)
        if stated is None:
            evidence.prove([], [], region, pairs.pairing)
            found.append(EffectBand(values, None, reached))
        else:
            fall, rise = map(steps_of, listed(stated, 2))
            filled.append((region, [fall, rise]))
            found.append(EffectBand(values, (-fall, rise), reached))

    all_bands = with_cells(from_start.box, twin, allowed.cells)  # so that they share a table of leaves
    for direction, sign in enumerate((-1, 1)):
        total: Sum = (Score(-sign, 0, output), Score(sign, 1, output))
        for region, ceilings in filled:
            evidence.prove([total], [ceilings[direction]], region, pairs.pairing, around=all_bands)

    need(all(x[feature] == start for x, _ in pairs.witnesses), "a witness does not begin at the start")
    need(sum(len(band.reached) for band in found) == len(pairs.witnesses), "a witness is not in exactly one band")
    return Effect(term, feature, start, output, found, 2 * space.delta(0, output), space.blurred)


def changes_to_band(space: Space, pairs: list[Pair], feature: str, output: int, values: Any) -> list[tuple[int, Pair]]:
    """The change of each pair whose second input has one of the values, the least first."""

    def change(x: Input, y: Input) -> int:
        return space.score(output, y) - space.score(output, x)

    within = [(change(x, y), (x, y)) for x, y in pairs if space.satisfies(y, {feature: values})]
    return sorted(within, key=lambda each: each[0])


# ==== auditor/trusted/claims/jumps.py =================================================================================
# The claim that no pair goes from at most one cut-off to at least another.

@dataclass(frozen=True)
class Jump(Established):
    term: Any
    vary: list[str]
    outputs: list[int]
    cutoffs: list[float]
    pair: Pair | None  # one that jumps
    high_side: int | None  # of that pair

    @property
    def status(self) -> int:
        return REFUTED if self.pair else PROVEN

    @property
    def shown_input(self) -> Input | None:
        return self.pair[0] if self.pair else None


def check_jump(space: Space, evidence: Evidence, term: Any, vary: Any, outputs: Any, cutoffs: Any) -> Jump:
    """In the library, no pair has one side at most the lower cut-off and the other at least the higher; or one does.

    A side may meet a limit unless its signed score is above `sure`, and surely meets it up to `safe`. With one model,
    a fall is the rise of the swapped pair, so there is no proof for falls.
    """
    pairs = read_pairs(space, evidence, term, vary)
    low, high = map(real, listed(cutoffs, 2))
    need(low < high, "the cut-offs are out of order")
    for side, output in enumerate(listed(outputs, 2)):
        item(space.model(side).outputs, output)
    one_model = len(space.models) == 1
    need(not one_model or outputs[0] == outputs[1], "the outputs are malformed")

    for high_side, low_side in ((0, 1), (1, 0)):
        above = Score(1, high_side, outputs[high_side])
        below = Score(-1, low_side, outputs[low_side])
        at_least = limit_on(space, above._replace(sign=-1), high)
        at_most = limit_on(space, below._replace(sign=1), low)
        if pairs.witnesses:
            (pair,) = listed(pairs.witnesses, 1)
            if -space.value((above,), *pair) <= at_least.safe and -space.value((below,), *pair) <= at_most.safe:
                return Jump(term, vary, outputs, [low, high], pair, high_side)
        elif high_side == 1 or not one_model:
            limits = [-at_least.sure - 1, -at_most.sure - 1]
            evidence.prove(
                [(above,), (below,), (above, below)], [*limits, sum(limits) + 1], pairs.region, pairs.pairing
            )
    need(not pairs.witnesses, "the witnesses do not jump")
    return Jump(term, vary, outputs, [low, high], None, None)


# ==== auditor/trusted/claims/principal.py =============================================================================
# The claim about what each feature would gain a row, and so about its principal reasons.

@dataclass(frozen=True)
class Principal(Established):
    row: Input
    goal: Goal
    reference: Any
    groups: list[list[str]]
    gains: list[int]  # of each group, in steps of the grid
    best: dict[int, Input]  # by the place of a group whose gain is above 0, an input that attains it
    reasons: list[int]  # places of groups
    allowance: int  # how far a gain in the library can be from the exact one
    reversible: bool | None
    witness: Input | None  # if it is reversible


def check_principal(
    space: Space,
    evidence: Evidence,
    row: Any,
    goal: Any,
    reference: Any,
    groups: Any,
    gains: Any,
    count: Any,
    reversible: Any,
) -> Principal:
    """The row may miss the goal, and each group's gain is exactly as stated.

    The groups divide up the variables that are not computed. To *vary* some of them is to give them values that
    `reference` admits, and to hold the rest. Take the direction of the goal that the row has furthest above its limit.
    A group's gain is the most by which varying it lowers that direction, or 0 if that is more. The reasons are the
    `count` groups of largest gain above 0, with the earlier of two equal ones first.

    If `reversible` is true, varying the reasons can meet the goal, in the library too. If it is false, that never does.
    """
    evidence.row(row)
    wanted = read_goal(space, goal)
    need(wanted.broken_by(space, row), "the row meets the goal, so it has no reasons")
    need(typed(count, int) > 0, "the claim asks for no reasons")
    require_partition(space, reference, groups)
    direction, _ = max(wanted.limited, key=lambda each: space.value(each[0], row) - each[1].safe)
    own = space.value(direction, row)

    steps = [steps_of(text) for text in listed(gains, len(groups))]
    need(min(steps) >= 0, "a gain is negative")
    helping = [place for place, gain in enumerate(steps) if gain > 0]
    best = dict(zip(helping, listed(evidence.inputs("extremes", row), len(helping))))
    for place, group in enumerate(groups):
        # The direction is never below own − gain, which is to say that its negation is at most gain − own.
        evidence.prove([negated(direction)], [steps[place] - own], region_varying(space, row, reference, group))
        if place in best:
            require_varied(space, row, reference, group, best[place])
            need(own - space.value(direction, best[place]) == steps[place], "a gain is not attained")

    reasons = sorted(helping, key=lambda place: -steps[place])[:count]
    names = [name for place in reasons for name in groups[place]]
    witness = None
    if reversible is not None and typed(reversible, bool):
        (witness,) = listed(evidence.inputs("witnesses", row), 1)
        require_varied(space, row, reference, names, witness)
        need(not wanted.broken_by(space, witness), "the witness misses the goal")
    elif reversible is not None:  # every input surely passes some limit: direction > sure, or −direction ≤ −sure − 1
        opposites = [negated(each) for each, _ in wanted.limited]
        limits = [-limit.sure - 1 for _, limit in wanted.limited]
        evidence.prove(opposites, limits, region_varying(space, row, reference, names))
    allowance = 2 * sum(space.delta(0, score.output) for score in direction)
    return Principal(row, wanted, reference, groups, steps, best, reasons, allowance, reversible, witness)


def not_computed(space: Space) -> list[str]:
    return [name for name in space.index if name not in space.constraints.formulas]


def require_partition(space: Space, reference: Any, groups: Any) -> None:
    """Each variable that is not computed has reference values, and is in one group. No other variable does, or is."""
    space.box(reference)
    need(reference.keys() == set(not_computed(space)), "the reference values are not those of each feature")
    need(all(typed(group, list) for group in typed(groups, list)), "a group is empty")
    names = [typed(name, str) for group in groups for name in group]
    need(sorted(names) == sorted(not_computed(space)), "the groups do not have each feature once")


def region_varying(space: Space, row: Input, reference: Any, names: list[str]) -> Region:
    held = [name for name in not_computed(space) if name not in names]
    return region_of_changes(space, row, held, {name: reference[name] for name in names})


def require_varied(space: Space, row: Input, reference: Any, names: list[str], x: Input) -> None:
    """The input is the row, with reference values for these variables."""
    need(space.satisfies(x, {name: reference[name] for name in names}), "a witness has no reference value")
    held = [name for name in not_computed(space) if name not in names]
    need(all(x[name] == row[name] for name in held), "a witness changes a feature that is held")


# ==== auditor/trusted/claims/terms.py =================================================================================
# Claims about all the inputs that satisfy a term.

@dataclass(frozen=True)
class Empty(Established):
    term: Any


def check_empty(space: Space, evidence: Evidence, term: Any) -> Empty:
    """No input satisfies the term. A question with no sums has the answer yes only if its region has no input."""
    evidence.prove([], [], region_of_term(space, term))
    return Empty(term)


@dataclass(frozen=True)
class Bound(Established):
    term: Any
    goal: Goal


def check_bound(space: Space, evidence: Evidence, term: Any, goal: Any) -> Bound:
    """Every input that satisfies the term meets the goal, in the library too."""
    wanted = read_goal(space, goal)
    for direction, limit in wanted.limited:
        safe = max(limit.safe, 0) if is_kept_by_sign(space, goal, direction[0]) else limit.safe
        evidence.prove([direction], [safe], region_of_term(space, term))
    return Bound(term, wanted)


@dataclass(frozen=True)
class Counterexample(Established):
    term: Any
    goal: Goal
    witness: Input

    @property
    def status(self) -> int:
        return REFUTED

    @property
    def shown_input(self) -> Input:
        return self.witness


def check_counterexample(space: Space, evidence: Evidence, term: Any, goal: Any) -> Counterexample:
    """Some input satisfies the term and misses the goal, in the library too."""
    wanted = read_goal(space, goal)
    space.box(term)
    (witness,) = listed(evidence.inputs("witnesses"), 1)
    need(space.surely_satisfies(witness, term), "the witness is outside the term")
    need(wanted.surely_broken_by(space, witness), "the witness does not break the limits")
    return Counterexample(term, wanted, witness)


@dataclass(frozen=True)
class Extremes:
    """The largest value of each direction lies from `attained` to its ceiling, all in steps of the grid.

    For one output the directions are −score and +score. Among classes, each is how far a rival leads the winner.
    """

    directions: list[Sum]
    ceilings: list[int]
    attained: list[int]
    inputs: list[Input]  # at which it is attained

    @property
    def exact(self) -> bool:
        return self.ceilings == self.attained

    @property
    def lower(self) -> int:
        """Of one output: no score is less."""
        return -self.ceilings[0]

    @property
    def upper(self) -> int:
        """Of one output: no score is more."""
        return self.ceilings[1]

    @property
    def least_attained(self) -> int:
        return -self.attained[0]

    @property
    def most_attained(self) -> int:
        return self.attained[1]

    @property
    def least_lead(self) -> int:
        """Among classes: the winner leads every rival by this or more."""
        return -max(self.ceilings)


def check_extremes(
    space: Space,
    evidence: Evidence,
    directions: list[Sum],
    term: Any,
    region: Region,
    row: Input | None,
    ceilings: Any,
    attained: Any,
) -> Extremes:
    """Each direction stays within its ceiling on a region around the term, and reaches its `attained` in the term."""
    count = len(directions)
    found = Extremes(
        directions,
        [steps_of(text) for text in listed(ceilings, count)],
        [steps_of(text) for text in listed(attained, count)],
        listed(evidence.inputs("extremes", row), count),
    )
    for direction, ceiling, value, x in zip(directions, found.ceilings, found.attained, found.inputs):
        evidence.prove([direction], [ceiling], region)
        need(space.surely_satisfies(x, term) and space.value(direction, x) == value, "an extreme is not attained")
    return found


@dataclass(frozen=True)
class Range(Established):
    term: Any
    output: int
    extremes: Extremes


def check_range(space: Space, evidence: Evidence, term: Any, output: Any, ceilings: Any, attained: Any) -> Range:
    """On the inputs that satisfy the term, −score and +score stay within their ceilings, and reach `attained`."""
    item(space.model(0).outputs, output)
    region = region_of_term(space, term)
    extremes = check_extremes(space, evidence, down_and_up(0, output), term, region, None, ceilings, attained)
    return Range(term, output, extremes)


@dataclass(frozen=True)
class Explanation(Established):
    row: Input
    term: Any
    goal: Goal
    extremes: Extremes
    minimal: bool
    widest: bool
    surely: bool  # otherwise `minimal` and `widest` hold only for the limits as narrowed for rounding


def check_explanation(
    space: Space,
    evidence: Evidence,
    row: Any,
    term: Any,
    goal: Any,
    ceilings: Any,
    attained: Any,
    minimal: Any,
    widest: Any,
) -> Explanation:
    """The row satisfies the term, and every input that does so meets the goal, in the library too.

    If `minimal`, that fails once any literal is dropped. If `widest`, it also fails once any literal takes in one more
    cell. Both are shown by witnesses that break the goal and leave the term in one variable alone.

    The proofs cover the term's whole cells, since the claims about all of a row's explanations count only such terms.
    """
    evidence.row(row)
    box = space.box(term)
    witnesses = evidence.inputs("witnesses", row)
    need(space.surely_satisfies(row, term), "the term does not cover the row")
    wanted = read_goal(space, goal, row)
    extremes = check_extremes(space, evidence, wanted.directions, term, region_of_box(box), row, ceilings, attained)
    for ceiling, limit in zip(extremes.ceilings, wanted.limits):
        need(limit is None or ceiling <= limit.safe, "the range passes a limit")

    blocked_by_variable = blocked_cells(space, box, witnesses)
    typed(minimal, bool)
    typed(widest, bool)
    for variable, cells, blocked in zip(space.variables, box, blocked_by_variable):
        if variable.name in term and (minimal or widest):
            require_each_literal_needed(variable, cells, blocked)
            need(variable.snug(term[variable.name]), f"{variable.name!r} is cut loosely")
        if widest:
            cannot_grow = is_subset(addable(variable, cells), blocked)
            need(cannot_grow, f"the literal on {variable.name!r} is not shown to be widest")
    return Explanation(row, term, wanted, extremes, minimal, widest, all_break(space, wanted, witnesses))


def blocked_cells(space: Space, box: Box, witnesses: list[Input]) -> Box:
    """For each variable, the cells that would each let a witness into the box."""
    blocked = [0] * len(box)
    for x in witnesses:
        outside = [(v, cell) for v, cell in enumerate(space.point(x)) if not holds(box[v], cell)]
        need(len(outside) == 1, "a witness shows no literal to be needed")
        v, cell = outside[0]
        blocked[v] |= 1 << cell
    return blocked


def require_each_literal_needed(variable: Variable, cells: int, blocked: int) -> None:
    """Dropping any one literal of the variable would let in a blocked cell."""
    literals = variable.literals(cells)
    need(literals, f"the literal on {variable.name!r} excludes no cell")
    # Dropping one end of a range leaves the other. Dropping a variable's only literal frees it.
    remainders = literals[::-1] if len(literals) == 2 else [variable.full]
    for remainder in remainders:
        need(remainder & blocked, f"a literal on {variable.name!r} is not shown to be needed")


def addable(variable: Variable, cells: int) -> int:
    """The cells that one step of loosening can add: a neighbouring number, a label, *other* or *missing*."""
    numbers = cells & variable.numbers
    neighbours = (numbers << 1) | (numbers >> 1)
    unordered = variable.full & ~variable.numbers
    return ((neighbours & variable.full) | unordered) & ~cells


# ==== auditor/trusted/phrases.py ======================================================================================
# Words for numbers, inputs, terms and domains.

DOWN, UP = -1, 1  # ways to round
PLAIN_EXPONENTS = range(-5, 16)  # numbers of these powers of ten are written in full
INFIX = ("+", "-", "*", "/")
BLURRED = "; but the model's leaves differ so much in size that rounding can hide an effect"


def say_count(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def say_rounded(x: Fraction, way: int, digits: int = 9) -> str:
    """Rounded one way, so that a sentence never claims more than is proven."""
    context = Context(prec=digits, rounding=ROUND_CEILING if way == UP else ROUND_FLOOR)
    short = context.divide(x.numerator, x.denominator).normalize(context)
    return format(short, "f" if short.adjusted() in PLAIN_EXPONENTS else "g")


def say_score(space: Space, steps: int, way: int, digits: int = 9) -> str:
    return say_rounded(steps / space.in_steps(1), way, digits)


def say_rounding(space: Space, allowance: int) -> str:
    """The caveat that makes a statement about integer scores true of the library. The allowance is in steps."""
    if not allowance:
        return ""
    return f", apart from rounding (at most {say_score(space, allowance, UP, digits=3)} in score)"


def say_prediction(space: Space, steps: int, way: int) -> str:
    """The prediction for a score, rounded one way after a margin that far exceeds the link's floating-point error."""
    link = space.model(0).link
    if link.name in ("identity", "softmax"):
        return say_score(space, steps, way)
    if link.name == "chain":  # its stages can magnify each other's errors, so the library's are added
        y = float(link.chained(score_in_decimal(steps, space.k), rounding=way))
        if y == 0:
            return "0"
    else:
        y = link.shown(space.in_score_units(steps))
    if abs(y) >= 1e308:
        return str(way * math.inf)
    margin = abs(y) / 1e12 + 1e-300
    return say_rounded(Fraction(y + way * margin), way)


def say_input(x: Input) -> str:
    return "(" + ", ".join(f"{say(name)} = {say(value)}" for name, value in x.items()) + ")"


def say_range(low: Any, high: Any) -> str:
    """A closed end is written as a strict one where that is shorter: above 2, and not at least 2.0000000000000004."""
    if low is not None and low == high:
        return say(float(low))
    ends = []
    if low is not None:
        ends.append(min(f"at least {say(float(low))}", f"above {say(math.nextafter(low, -math.inf))}", key=len))
    if high is not None:
        ends.append(min(f"at most {say(float(high))}", f"below {say(math.nextafter(high, math.inf))}", key=len))
    return " and ".join(ends) or "a number"


def say_part(name: str, part: Any) -> str:
    options = []
    if part.get("range"):
        options.append(say_range(*part["range"]) + (" (whole)" if part.get("integer") else ""))
    options += map(say, part.get("categories", []))
    if part.get("other"):
        options.append("none" if part.get("one_hot") else "any label unknown to the model")
    if part["missing"]:
        options.append("missing")
    return f"{say(name)} is {' or '.join(options) or 'nothing'}"


def say_term(term: Any, inputs: str = "all inputs") -> str:
    if not term:
        return inputs
    return f"{inputs} where " + "; ".join(say_part(name, part) for name, part in term.items())


def say_expression(expression: Expression, bracketed: bool = False) -> str:
    """A name is quoted unless it is an identifier, so that it cannot pass for a number or for arithmetic."""
    if isinstance(expression, str) and not expression.isidentifier():
        return json.dumps(expression, ensure_ascii=not expression.isprintable())
    if not isinstance(expression, Operation):
        return say(expression)
    if expression.name == "neg":
        words = f"-{say_expression(expression.operands[0], bracketed=True)}"
    elif expression.name in INFIX:
        words = f" {expression.name} ".join(say_expression(each, bracketed=True) for each in expression.operands)
    else:
        return f"{expression.name}({', '.join(map(say_expression, expression.operands))})"
    return f"({words})" if bracketed else words


def say_constraints(space: Space) -> Iterator[str]:
    """Each formula, and then each rule."""
    for entry in space.domain[: len(space.variables)]:
        if "formula" in entry:
            name = entry["name"]
            words = f"formula: {say_expression(name)} = {say_expression(space.constraints.formulas[name].expression)}"
            if "undefined" in entry:
                words += f", or {say(entry['undefined'])} where that is undefined"
            yield words
    for entry, rule in zip(space.domain[len(space.variables) :], space.constraints.rules):
        if isinstance(rule, Comparison):
            yield f"rule: {say_expression(rule.left)} {rule.relation} {say_expression(rule.right)}"
        else:
            yield f"rule: if {say_conditions(entry['if'])}, then {say_conditions(entry['then'])}"


def say_conditions(term: Any) -> str:
    return " and ".join(f"({say_part(name, part)})" for name, part in term.items()) or "anything"


def say_own_thresholds(space: Space) -> str:
    """The caveat for a claim about all explanations, which under formulas or rules leaves out those that cut cells."""
    return " (among explanations by the model's own thresholds)" if space.has_constraints else ""


def say_move(name: str, move: Move | None) -> str:
    if move is None:
        return f"{say(name)} freely"
    return f"{say(name)} by up to {say(move.amount)}{'%' if move.relative else ''}"


def say_moves(moves: Moves) -> str:
    return " and ".join(say_move(name, move) for name, move in moves.items()) or "nothing"


def say_nearness(near: Near) -> str:
    rows = f"row {min(near.rows)}" if len(near.rows) == 1 else f"any of {len(near.rows)} listed rows"
    return f"among the inputs reached from {rows} by moving {say_moves(near.moves)}"


def say_domain(space: Space) -> str:
    """Each variable's domain, then the formulas and rules.

    It names any numbers that a model takes for missing, since no claim can tell those apart.
    """
    parts = []
    for entry, variable in zip(space.domain, space.variables):
        words = say_part(variable.name, entry)
        if variable.one_hot:
            columns = (f"{say(column)} for {say(label)}" for column, label in variable.one_hot.items())
            words += f" (one-hot: {', '.join(columns)})"
        for ends in say_missing_ranges(space, variable):
            words += f" (the model takes it for missing if it is {ends})"
        parts.append(words)
    return "; ".join([*parts, *say_constraints(space)])


def say_missing_ranges(space: Space, variable: Variable) -> list[str]:
    """Each distinct range of the variable's numbers that some model takes for missing."""
    ranges = []
    for model in space.models:
        for column in variable.columns:
            feature = model.features.get(column)
            if feature and feature.missing_range:
                ranges.append(say_range(*feature.missing_range))
    return list(dict.fromkeys(ranges))


def say_output(model: Model, output: int, raw: bool = False) -> str:
    name = say(model.outputs[output].name)
    return f"the score of {name}" if raw else name


def say_goal(model: Model, stated: Any) -> str:
    """A goal as it was written, once it is known to be well formed."""
    output = stated["output"]
    if is_among_classes(stated):
        return f"class {say(model.classes[output])} has the largest score"
    if "class" in stated:
        return f"{say_output(model, output)} is {'above' if stated['class'] else 'below'} {say(stated['cutoff'])}"
    return f"{say_output(model, output, stated['units'] == 'score')} is {say_range(*stated['interval'])}"


def say_action(space: Space, vary: list[str], rising: bool = False) -> str:
    """What leads from one side of a pair to the other."""
    actions = []
    if len(space.models) == 2:
        actions.append("going to the previous model")
    if vary:
        actions.append(f"{'raising' if rising else 'changing'} {say(vary)}")
    if followers := space.followers(vary):
        actions[-1] += f" (with {say(followers)} following)"
    return " and ".join(actions)


# ==== auditor/trusted/sentences.py ====================================================================================
# A sentence for each kind of claim, written from what its rule established.

NARROWED = " (with the limits narrowed for rounding)"


def say_wanted(space: Space, goal: Goal) -> str:
    words = say_goal(space.model(goal.side), goal.stated)
    if goal.own_score:
        words += f" (the row's own score{say_rounding(space, 2 * space.delta(0, goal.stated['output']))})"
    return words


def say_extremes(space: Space, extremes: Extremes) -> str:
    allowance = max(sum(space.delta(0, score.output) for score in direction) for direction in extremes.directions)
    rounding = say_rounding(space, allowance)
    among_classes = len(extremes.directions[0]) > 1
    if among_classes:
        return f"it leads by at least {say_score(space, extremes.least_lead, DOWN)}{rounding}"
    what = {"identity": "it", "softmax": "its score"}.get(space.model(0).link.name, "the prediction")
    ends = f"[{say_prediction(space, extremes.lower, DOWN)}, {say_prediction(space, extremes.upper, UP)}]"
    is_exact = extremes.exact and space.model(0).link.name != "chain"
    return f"{what} ranges {'exactly' if is_exact else 'within'} {ends}{rounding}"


def say_near(near: Near, found: Established, sentence: str) -> str:
    """The sentence of a claim that is only about the inputs near some rows."""
    words = f"{say_nearness(near)}: {sentence}"
    if found.shown_input is not None:
        words += f"; that witness is near row {near.first_reaching(found.shown_input)}"
    return words


def say_empty(space: Space, found: Empty) -> str:
    return f"there is {say_term(found.term, 'no input')}"


def say_bound(space: Space, found: Bound) -> str:
    return f"for {say_term(found.term)}, {say_wanted(space, found.goal)}"


def say_counterexample(space: Space, found: Counterexample) -> str:
    scope = say_term(found.term, "some input")
    return f"for {scope}, it is false that {say_wanted(space, found.goal)}: see {say_input(found.witness)}"


def say_range_found(space: Space, found: Range) -> str:
    name = say_output(space.model(0), found.output)
    return f"of {name}, for {say_term(found.term)}: {say_extremes(space, found.extremes)}"


def say_explanation(space: Space, found: Explanation) -> str:
    words = f"for {say_term(found.term)}, the row among them, {say_wanted(space, found.goal)}"
    if found.minimal or found.widest:
        words += "; no literal can be dropped"
    if found.widest:
        words += f" or loosened{say_own_thresholds(space)}"
    if found.widest and None in found.row.values():
        words += " (`is missing` is only held or dropped)"
    if not found.surely:
        words += NARROWED
    return f"{words}; {say_extremes(space, found.extremes)}"


def say_needs(space: Space, found: Needs) -> str:
    words = f"every explanation of why, for {say_input(found.row)}, {say_wanted(space, found.goal)}"
    if found.weights:
        words += f" weighs at least {found.least}, with the weights {say_input(found.weights)}"
    else:
        words += f" has {found.least} {'feature' if found.least == 1 else 'features'} or more"
    return words + say_own_thresholds(space)


def say_tightest(space: Space, found: Tightest) -> str:
    if found.sides == "lower":
        limit = f"above {say_score(space, -found.spread, UP)}"
    elif found.sides == "upper":
        limit = f"below {say_score(space, found.spread, DOWN)}"
    else:
        limit = f"in a range shorter than {say_score(space, found.spread, DOWN)}"
    allowance = space.delta(0, found.output) * len(SIGNS_OF_SIDES[found.sides])
    score = say_output(space.model(0), found.output, raw=True)
    held = f"{say_count(found.features, 'feature')} of {say_input(found.row)}"
    return f"no choice of {held} keeps {score} {limit}{say_rounding(space, allowance)}{say_own_thresholds(space)}"


def say_complete(space: Space, found: Complete) -> str:
    words = f"every explanation ({found.shape}) of why, for {say_input(found.row)}, {say_wanted(space, found.goal)}"
    words += f" lies within: {'; or '.join(map(say_term, found.terms)) or 'nothing'}"
    if not found.surely:
        words += NARROWED
    if None in found.row.values():
        words += " (a missing number is held as missing, or is free)"
    return words + say_own_thresholds(space)


def say_contrast(space: Space, found: Contrast) -> str:
    words = "no change"
    if found.least is not None:
        words += f" of {found.metric} below {say_rounded(found.least, DOWN)}"
    words += f" to {say_input(found.row)}"
    if found.term:
        words += f" that leads to {say_term(found.term, 'an input')}{'' if found.fixed else ','}"
    if found.fixed:
        words += f", with {say(found.fixed)} held,"
    words += f" makes it {'false' if found.aim == 'leave' else 'true'} that {say_wanted(space, found.goal)}"
    for change in found.changes:
        words += f"; {say_input(change.moved)} does, at {say_rounded(change.cost, UP)}"
    if found.weights:
        words += f", with the weights {say_input(found.weights)}"
    if space.constraints.formulas:
        words += "; computed features follow, at no cost"
    return words


def say_principal(space: Space, found: Principal) -> str:
    words = f"to make it true of {say_input(found.row)} that {say_wanted(space, found.goal)}, "
    ranked = [f"{say(found.groups[place])} ({say_score(space, found.gains[place], DOWN)})" for place in found.reasons]
    if ranked:
        words += f"the largest gains in score are those of {', then '.join(ranked)}"
    else:
        words += "no feature gains any score"
    words += say_rounding(space, found.allowance) + (BLURRED if space.blurred else "")
    if found.reversible is not None:
        words += f"; together the reasons {'can' if found.reversible else 'cannot'} make it true"
    words += f"; each takes a reference value, of {say_conditions(found.reference)}"
    return words + ("; computed features follow" if space.constraints.formulas else "")


def say_difference(space: Space, found: Difference) -> str:
    names = dict.fromkeys(say_output(space.model(side), output) for side, output in enumerate(found.outputs))
    symmetric = len(space.models) == 1 and not found.rising
    way = "either way" if symmetric or len(found.directions) == 2 else found.directions[0]
    moves = f"{say_action(space, found.vary, found.rising)} moves the score of {', there '.join(names)} {way}"
    clauses = []
    if found.ceiling is not None:
        clauses.append(f"for {say_term(found.term)}, {moves} by at most {say_score(space, found.ceiling, UP)}")
    if found.moves:
        move, (x, y) = found.largest_move
        place = f"at {say_input(x)}" if x == y else f"from {say_input(x)} to {say_input(y)}"
        clauses.append(f"for {say_term(found.term, 'some input')}, {moves} by {say_score(space, move, DOWN)}, {place}")
    if found.status == REFUTED:
        clauses.reverse()
    words = "; ".join(clause + say_rounding(space, found.allowance) for clause in clauses) + say_limit(found)
    if space.blurred and found.status == UNDECIDED:
        words += BLURRED
    return words


def say_limit(found: Difference) -> str:
    if found.at_most is None:
        return ""
    if found.status == REFUTED:
        verdict = "is broken"
    elif found.status != PROVEN:
        verdict = "is neither proven nor refuted"
    elif found.clear:
        verdict = "is kept"
    else:
        verdict = "is kept, apart from that rounding"
    return f"; the limit of {say(found.at_most)} {verdict}"


def say_same_decision(space: Space, found: SameDecision) -> str:
    words = f"for {say_term(found.term)}, {say_action(space, found.vary)} never changes "
    if found.outputs and found.cutoffs:
        first, second = (
            f"{say_output(space.model(side), found.outputs[side])} is above {say(found.cutoffs[side])}"
            for side in (0, 1)
        )
        words += f"whether {first}" if first == second else f"whether {first} (on the other side, whether {second})"
    else:
        words += "the class"
    if found.doubt:
        edge = "the cut-off" if found.cutoffs else "a tie"
        near = say_score(space, found.doubt, UP, digits=3)
        words += f", apart from rounding (where a score is within {near} of {edge})"
    if found.blurred:
        words += BLURRED
    elif found.is_wide:
        words += "; that is too wide for a proof"
    return words


def say_changed_decision(space: Space, found: ChangedDecision) -> str:
    outcomes = [f"for {say_input(x)}, {say_wanted(space, goal)}" for x, goal in zip(found.pair, found.goals)]
    scope = say_term(found.term, "some input")
    return f"for {scope}, {say_action(space, found.vary)} changes the decision: {'; '.join(outcomes)}"


# ==== auditor/trusted/sizes.py ========================================================================================
# Sentences for the claims that say how much: effects, jumps, shifts, probabilities and crossings.

FATE_OF_A_LIMIT = {PROVEN: "is kept", REFUTED: "is broken", UNDECIDED: "is neither proven nor refuted"}
LEAST_SHOWN = Decimal("1e-300")


def say_figure(x: Decimal, way: int) -> str:
    """Rounded one way, after a margin that spares the digits of a figure which is all but 0."""
    if 0 < abs(x) < LEAST_SHOWN:
        x = way * LEAST_SHOWN if way * x > 0 else Decimal(0)
    return say_rounded(Fraction(x), way)


def say_pair(x: Input, y: Input) -> str:
    return f"at {say_input(x)}" if x == y else f"from {say_input(x)} to {say_input(y)}"


def say_outputs(space: Space, outputs: list[int]) -> str:
    return ", there ".join(dict.fromkeys(say_output(space.model(side), each) for side, each in enumerate(outputs)))


def say_effect(space: Space, found: Effect) -> str:
    action = f"{say_action(space, [found.feature])} from {say(found.start)}"
    score = say_output(space.model(0), found.output, raw=True)
    bands = "; ".join(say_band(space, found.feature, band) for band in found.bands)
    words = f"for {say_term(found.term)}, {action} moves {score}{say_rounding(space, found.allowance)}: {bands}"
    return words + (BLURRED if found.blurred else "")


def say_band(space: Space, feature: str, band: EffectBand) -> str:
    where = f"to where {say_part(feature, band.values)}"
    if band.ends is None:
        return f"{where}, there is no such change"
    least, most = band.ends
    ends = f"[{say_score(space, least, DOWN)}, {say_score(space, most, UP)}]"
    return f"{where}, {'by exactly' if band.exact else 'within'} {ends}"


def say_jump(space: Space, found: Jump) -> str:
    low, high = found.cutoffs
    action = say_action(space, found.vary)
    between = f"{say_outputs(space, found.outputs)} between at most {say(low)} and at least {say(high)}"
    if found.pair:
        return f"for {say_term(found.term, 'some input')}, {action} moves {between}, {say_pair(*found.pair)}"
    return f"for {say_term(found.term)}, {action} never moves {between}"


def say_shift(space: Space, found: Shift) -> str:
    unit = "%" if found.units == "percent" else ""
    moves = f"{say_action(space, found.vary)} moves {say_outputs(space, found.outputs)} either way"
    clauses = [f"for {say_term(found.term)}, {moves} by at most {say_figure(found.ceiling.in_library, UP)}{unit}"]
    if found.moves:
        move, pair = found.surest_move
        size = f"at least {say_figure(max(move.in_library, Decimal(0)), DOWN)}{unit}"
        clauses.append(f"for {say_term(found.term, 'some input')}, {moves} by {size}, {say_pair(*pair)}")
    if found.status == REFUTED:
        clauses.reverse()
    if found.at_most is not None:
        clauses.append(f"the limit of {say(found.at_most)}{unit} {FATE_OF_A_LIMIT[found.status]}")
    if unit and len(space.models) == 2:
        clauses.append("each percentage is of the previous model's prediction")
    return "; ".join(clauses)


def say_crossing(space: Space, found: Crossing) -> str:
    model, largest = space.model(0), found.largest
    names = [say_output(model, output) for output in found.outputs]
    subject = f"each of {', '.join(names)} exceeds the next"
    if len(names) == 2:
        subject = " exceeds ".join(names)
    elif found.outputs == list(range(len(model.outputs))):
        subject = f"each of the {len(names)} outputs, from {names[0]} to {names[-1]}, exceeds the next"
    rounding = say_rounding(space, found.allowance)
    clauses = []
    if found.ceiling is not None:
        size = f"at most {say_score(space, found.ceiling, UP)}{rounding}"
        clauses.append(f"for {say_term(found.term)}, {subject} by {size}")
    above = " exceeds ".join(say_output(model, output) for output in largest.outputs)
    if largest.witness:
        size = f"{say_score(space, largest.attained, DOWN)}{rounding}"
        clauses.append(f"for {say_term(found.term, 'some input')}, {above} by {size}, at {say_input(largest.witness)}")
    if found.status == REFUTED:
        clauses.reverse()
    fate = f"the tolerance of {say(found.tolerance)} {FATE_OF_A_LIMIT[found.status]}"
    if found.status == PROVEN and (found.ceiling or 0) + found.allowance > space.in_steps(found.tolerance):
        fate += ", apart from that rounding"
    if found.status == REFUTED and len(names) > 2:
        fate += f" by {sum(each.status == REFUTED for each in found.neighbours)} of the {len(names) - 1} pairs"
    clauses.append(fate + (BLURRED if space.blurred and found.status == UNDECIDED else ""))
    if found.region is not None:
        clauses.append(f"{above} by more than the tolerance for {say_term(found.region)}")
    return "; ".join(clauses)


def say_probability(space: Space, found: Probability) -> str:
    subject = f"the probability of {say_output(space.model(0), found.output)}"
    least = max(found.ceilings[0].in_library.copy_negate(), Decimal(0))
    most = min(found.ceilings[1].in_library, Decimal(1))
    words = f"for {say_term(found.term)}, {subject} is within [{say_figure(least, DOWN)}, {say_figure(most, UP)}]"
    if found.exact:
        words += ", which is its range apart from rounding"
    if found.interval != [None, None]:
        words += f"; the claim that it is {say_range(*found.interval)} {FATE_OF_A_LIMIT[found.status]}"
    if found.shown_input:
        words += f": see {say_input(found.shown_input)}"
    return words


# ==== auditor/trusted/claims/rules.py =================================================================================
# Every kind of claim, with its rule, its keys and its sentence.

class Rule(NamedTuple):
    check: Callable[..., Established]
    say: Callable[[Space, Any], str]  # it is given what `check` returned
    keys: str  # all that a claim has besides `kind`, with spaces between. `check` gets each as a keyword argument
    most_models: int = 1
    takes_near: bool = False  # whether its certificate may have `near`
    defaults: Mapping[str, Any] = {}  # the further keys that a claim may have, and what `check` gets in their absence


RULES = {
    "empty": Rule(check_empty, say_empty, "term", most_models=2, takes_near=True),
    "bound": Rule(check_bound, say_bound, "term goal", takes_near=True),
    "counterexample": Rule(check_counterexample, say_counterexample, "term goal", takes_near=True),
    "range": Rule(check_range, say_range_found, "term output ceilings attained", takes_near=True),
    "explanation": Rule(check_explanation, say_explanation, "row term goal ceilings attained minimal widest"),
    "needs": Rule(check_needs, say_needs, "row goal weights least"),
    "tightest": Rule(check_tightest, say_tightest, "row output sides features spread"),
    "complete": Rule(check_complete, say_complete, "row goal shape terms"),
    "contrast": Rule(check_contrast, say_contrast, "row goal aim fixed metric weights least", defaults={"term": {}}),
    "principal": Rule(check_principal, say_principal, "row goal reference groups gains count reversible"),
    "difference": Rule(
        check_difference,
        say_difference,
        "term vary rising outputs directions ceilings at_most",
        most_models=2,
        takes_near=True,
    ),
    "same_decision": Rule(
        check_same_decision, say_same_decision, "term vary outputs cutoffs", most_models=2, takes_near=True
    ),
    "changed_decision": Rule(
        check_changed_decision, say_changed_decision, "term vary goals", most_models=2, takes_near=True
    ),
    "effect": Rule(check_effect, say_effect, "term feature start output bands", takes_near=True),
    "jump": Rule(check_jump, say_jump, "term vary outputs cutoffs", most_models=2, takes_near=True),
    "shift": Rule(check_shift, say_shift, "term vary outputs units at_most", most_models=2, takes_near=True),
    "probability": Rule(check_probability, say_probability, "term output interval", takes_near=True),
    "crossing": Rule(check_crossing, say_crossing, "term outputs tolerance ceilings attained region"),
}


def establish(space: Space, claim: Any, evidence: Evidence) -> tuple[Established, str]:
    """What the rule for the claim's kind establishes from the evidence, and the sentence that says so."""
    rule = RULES.get(typed(claim["kind"], str))
    if rule is None or len(space.models) > rule.most_models:
        raise Invalid("the kind of claim is unknown")
    need(evidence.near is None or rule.takes_near, "this kind of claim takes no `near`")
    keys = [*rule.keys.split(), *rule.defaults]
    _, *values = fields({**rule.defaults, **claim}, "kind", *keys)
    established = rule.check(space, evidence, **dict(zip(keys, values)))
    evidence.require_used_up()
    sentence = rule.say(space, established)
    return established, say_near(evidence.near, established, sentence) if evidence.near else sentence


# ==== auditor/trusted/certificates.py =================================================================================
# Checks the file of a certificate, or every one in a folder.

Tell = Callable[[str], object]
MOST_SPACES = 8  # to remember: a run has few, and a folder of other certificates must not fill the memory
NO_CERTIFICATE = re.compile(r"(model|previous|model-[0-9a-f]{12}|report|case|manifest|attestation|\._.*)\.json")


@dataclass(frozen=True)
class Checked:
    """A certificate that has been accepted."""

    space: Space
    claim: dict[str, Any]  # as it was written
    established: Any  # what the rule for its kind returned
    status: int
    sentence: str
    steps: int  # in its proofs
    questions: list[Question]  # that its proofs answered
    inputs: list[Input]  # its row and witnesses
    near: Near | None  # if there is one, the claim is only about the inputs near its rows

    @property
    def models(self) -> list[str]:
        return [model.digest for model in self.space.models]


def say_fault(fault: BaseException, what: str = "it") -> str:
    if isinstance(fault, Invalid):
        return str(fault)
    if isinstance(fault, MemoryError):
        return f"{what} is too large for this machine"
    return f"{what} is malformed ({fault!r:.120})"


class Checker:
    """Checks certificates, and remembers the models and domains that they share."""

    def __init__(self) -> None:
        self.models: dict[str, Model] = {}
        self.model_files: dict[str, Path] = {}
        self.spaces: dict[str, Space] = {}
        self.whole_tables = lru_cache(MOST_SPACES)(WholeTables)

    def check(self, path: Path) -> Checked:
        """The one place that accepts a certificate. Anything unexpected on the way raises Invalid."""
        try:
            keys = ("format", "version", "models", "grid", "domain", "claim", "evidence")
            document = typed(read_json(path), dict)
            required = {key: value for key, value in document.items() if key != "near"}
            name, version, digests, grid, domain, claim, parts = fields(required, *keys)
            need((name, typed(version, int)) == ("treeproof-certificate", 1), "the format or its version is unknown")
            space = self.space(digests, domain, path)
            need(typed(grid, int) == space.k, "the grid is not the model's")
            near = read_near(space, document["near"]) if "near" in document else None
            evidence = self.evidence(space, typed(parts, dict), near)
            found, sentence = establish(space, typed(claim, dict), evidence)
        except FAULTS as fault:
            raise Invalid(say_fault(fault)) from None
        inputs = evidence.inputs_read
        return Checked(space, claim, found, found.status, sentence, evidence.steps, evidence.questions, inputs, near)

    def evidence(self, space: Space, parts: dict[str, Any], near: Near | None) -> Evidence:
        return Evidence(space, parts, near, self.whole_tables(space))

    def space(self, digests: Any, domain: Any, beside: Path) -> Space:
        """The models with these hashes, on the domain. Their files are looked for as in `model`."""
        need(len(typed(digests, list)) in (1, 2), "a certificate is about one model or two")
        key = json.dumps([digests, domain])
        if key not in self.spaces:
            if len(self.spaces) == MOST_SPACES:
                self.spaces.clear()
            self.spaces[key] = read_space([self.model(digest, beside) for digest in digests], domain)
        return self.spaces[key]

    def model(self, digest: Any, beside: Path) -> Model:
        """The model with this SHA-256, from the folder of the file `beside` or one of the two above it."""
        need(re.fullmatch(r"[0-9a-f]{64}", typed(digest, str)), "the model's hash is malformed")
        if digest in self.models:
            return self.models[digest]
        for path in possible_model_files(digest, beside):
            data = read_bytes(path)
            if hashlib.sha256(data).hexdigest() == digest:
                self.models[digest] = read_model(parse_json(data), digest)
                self.model_files[digest] = path
                return self.models[digest]
        raise Invalid(f"no model.json with the SHA-256 {digest} is beside it, or up to two folders above")


def possible_model_files(digest: str, beside: Path) -> Iterator[Path]:
    for folder in beside.resolve().parents[:3]:
        for name in ("model.json", "previous.json", f"model-{digest[:12]}.json"):
            path = folder / name
            if path.is_file() and path.stat().st_size <= MOST_BYTES:
                yield path


def check_path(path: Path, checker: Checker, tell: Tell = print) -> int:
    """The worst status of a certificate, or of all in a folder. A run's own verdict can only make that worse."""
    if not path.is_dir():
        return worst(check_each({str(path): path}, checker, tell))
    is_run = (path / "manifest.json").exists()
    inner = None if is_run else next(path.rglob("manifest.json"), None)
    if inner:  # a run can fail though each of its certificates is proven, as with a gate
        tell(f"INVALID {say(str(path))}: it holds a run, whose verdict counts too; check {say(str(inner.parent))}")
        return INVALID
    statuses = []
    if is_run or any((path / name).exists() for name in ("report.json", "case.json", "certificates")):
        statuses.append(check_manifest(path, tell))
    files = sorted(file for file in path.rglob("*.json") if not NO_CERTIFICATE.fullmatch(file.name))
    for status in check_each({str(file.relative_to(path)): file for file in files}, checker, tell):
        statuses.append(UNDECIDED if is_run and status == REFUTED else status)  # a run may have waived it
    if not files:
        tell(f"{'undecided' if is_run else 'INVALID'} {say(str(path))}: it holds no certificate")
        statuses.append(UNDECIDED if is_run else INVALID)
    return worst(statuses)


def check_each(files: dict[str, Path], checker: Checker, tell: Tell) -> list[int]:
    """The status of each certificate. Its model and domain are told too, whenever they differ from the last."""
    statuses = []
    announced = None
    for name, file in files.items():
        try:
            found = checker.check(file)
        except Invalid as fault:
            tell(f"INVALID {say(name)}: {fault}")
            statuses.append(INVALID)
            continue
        if found.space is not announced:
            announced = found.space
            tell(f"model: SHA-256 {', previously '.join(found.models)}")
            tell(f"domain: {say_domain(found.space)}")
        tell(f"{STATUS_WORDS[found.status]} {say(name)}: {found.sentence}")
        statuses.append(found.status)
    return statuses


def check_manifest(folder: Path, tell: Tell) -> int:
    """Check the hashes of a run's files, and return the verdict that it recorded."""
    try:
        manifest = read_json(folder / "manifest.json")
        for name, digest in manifest["files"].items():
            file = (folder / name).resolve()
            need(file.is_relative_to(folder.resolve()) and file.is_file(), f"{say(name)} is absent")
            need(file_sha256(file) == digest, f"{say(name)} has changed")
        status = STATUSES[manifest["status"]]
    except FAULTS as fault:
        tell(f"INVALID manifest.json: {say_fault(fault)}")
        return INVALID
    tell(f"the run recorded the verdict {STATUS_WORDS[status]}; bundle_checker.py recomputes verdicts")
    return status


# ==== auditor/trusted/command.py ======================================================================================

def main(arguments: list[str]) -> int:
    if len(arguments) != 1:
        print(__doc__)
        return BAD_INPUT
    path = Path(arguments[0])
    bundle_checker = Path(__file__).with_name("bundle_checker.py")
    if (path / "manifest.json").exists() and bundle_checker.is_file():
        return int(runpy.run_path(str(bundle_checker))["main"](arguments))
    return check_path(path, Checker())


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(main(sys.argv[1:]))
