"""Claims about curves: how far a prediction can move under a link, and how large a softmax probability can be.

The evidence for a curve is a *staircase*. It divides the values of the curve's sums into boxes, and proves that some of
those hold no input. The highest corner of the others gives the ceiling.
"""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

from auditor.trusted.claims.evidence import ONE_INPUT, Established, Evidence
from auditor.trusted.claims.pairs import Pair, read_pairs
from auditor.trusted.curves import Corner, Curve, percent_curve, probability_curve, rise_curve
from auditor.trusted.leaves import Pairing
from auditor.trusted.reading import PROVEN, REFUTED, UNDECIDED, item, listed, need, real, steps_of, typed
from auditor.trusted.regions import Region, region_of_term
from auditor.trusted.space import Input, Space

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
