"""Claims about all pairs of inputs that satisfy a term and differ only in the variables in `vary`.

Side 0 is the first model on the first input, and side 1 the last model on the second. A box of pairs has a twin for
each varied variable, and for each computed one that follows those, which side 1 reads in its place. Proofs are about
the integer scores, so what is established says how much room the library's rounding has. Where rounding could hide the
effect itself, nothing is proven.
"""

from dataclasses import dataclass
from fractions import Fraction
from itertools import permutations
from typing import Any, NamedTuple

from auditor.trusted.cells import Labelled
from auditor.trusted.claims.evidence import Established, Evidence
from auditor.trusted.claims.rising import prove_by_blocks, prove_by_chain
from auditor.trusted.goals import Goal, is_among_classes, last_not_above, read_goal
from auditor.trusted.leaves import Pairing
from auditor.trusted.near import limited_moves
from auditor.trusted.reading import PROVEN, REFUTED, UNDECIDED, item, listed, need, real, steps_of, typed
from auditor.trusted.regions import Region, region_of_term
from auditor.trusted.space import Input, Score, Space, Sum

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
