"""A sentence for each kind of claim, written from what its rule established."""

from auditor.trusted.claims.changes import Contrast
from auditor.trusted.claims.covers import SIGNS_OF_SIDES, Complete, Needs, Tightest
from auditor.trusted.claims.evidence import Established
from auditor.trusted.claims.pairs import ChangedDecision, Difference, SameDecision
from auditor.trusted.claims.principal import Principal
from auditor.trusted.claims.terms import Bound, Counterexample, Empty, Explanation, Extremes, Range
from auditor.trusted.goals import Goal
from auditor.trusted.near import Near
from auditor.trusted.phrases import (
    BLURRED,
    DOWN,
    UP,
    say_action,
    say_conditions,
    say_count,
    say_goal,
    say_input,
    say_nearness,
    say_output,
    say_own_thresholds,
    say_prediction,
    say_rounded,
    say_rounding,
    say_score,
    say_term,
)
from auditor.trusted.reading import PROVEN, REFUTED, UNDECIDED, say
from auditor.trusted.space import Space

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
