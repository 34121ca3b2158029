"""Sentences for the claims that say how much: effects, jumps, shifts, probabilities and crossings."""

from decimal import Decimal
from fractions import Fraction

from auditor.trusted.claims.crossing import Crossing
from auditor.trusted.claims.curved import Probability, Shift
from auditor.trusted.claims.effect import Effect, EffectBand
from auditor.trusted.claims.jumps import Jump
from auditor.trusted.phrases import (
    BLURRED,
    DOWN,
    UP,
    say_action,
    say_input,
    say_output,
    say_part,
    say_range,
    say_rounded,
    say_rounding,
    say_score,
    say_term,
)
from auditor.trusted.reading import PROVEN, REFUTED, UNDECIDED, say
from auditor.trusted.space import Input, Space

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
