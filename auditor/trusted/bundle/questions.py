"""What a check asks, read strictly: a key that no rule reads, or a name that no variable has, makes it invalid."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from auditor.trusted.bundle.records import Record
from auditor.trusted.claims.covers import SIGNS_OF_SIDES, read_weights
from auditor.trusted.goals import read_goal
from auditor.trusted.model import Model
from auditor.trusted.reading import distinct, fields, item, listed, need, real, say, typed
from auditor.trusted.space import Space

Spaces = dict[str, Space]  # by what they are about: `model`, `previous`, `pair`, or a quantile model's name
WAYS_AGAINST = {"increasing": "down", "decreasing": "up"}


def not_negative(value: Any, *kinds: type) -> Any:
    """A limit, or None."""
    need(value is None or real(typed(value, *kinds or (float, int))) >= 0, "a limit in a question is negative")
    return value


def read_names(space: Space, names: Any) -> list[str]:
    for name in distinct(names, str):
        need(name in space.index, f"a question names {say(name)}, which is no variable")
    return list(names)


def read_term(space: Space, term: Any) -> Any:
    read_names(space, list(typed(term, dict)))
    space.box(term)
    return term


def read_stated_weights(space: Space, weights: Any) -> dict[str, float]:
    read_weights(space, weights)
    return dict(weights)


def paired_output(model: Model, previous: Model, output: int) -> int:
    """The previous model's output of the same name or, if they share no name, in the same place."""
    names, others = ([each.name for each in m.outputs] for m in (model, previous))
    if item(names, output) in others:
        return others.index(names[output])
    need(len(names) == len(others) and not set(names) & set(others), "the previous model has no such output")
    return output


@dataclass(frozen=True)
class BoundQuestion:
    term: Any
    goal: Any  # None asks only for the range
    output: int
    profile: str | None


def read_bound(asked: Record, spaces: Spaces) -> BoundQuestion:
    space = spaces["model"]
    goal, output, profile = asked.take("goal"), asked.take("output"), asked.take("profile")
    item(space.model(0).outputs, output)
    if goal is not None:
        read_goal(space, goal)
        need("interval" in goal and goal["output"] == output, "a bound's goal is no interval of its output")
    if profile is not None:
        read_names(space, [profile])
    return BoundQuestion(read_term(space, asked.take("term")), goal, output, profile)


@dataclass(frozen=True)
class PairQuestion:
    about: str
    term: Any
    vary: list[str]
    rising: bool
    directions: list[str]  # in which the move is limited
    decision: bool
    outputs: list[int] | None  # None for the decision among several classes
    cutoffs: list[float] | None
    at_most: float | None


def read_sensitivity(asked: Record, spaces: Spaces) -> PairQuestion:
    asked.confirm(direction=None)
    need(asked["vary"], "a sensitivity varies no feature")
    return read_pair_question(asked, spaces, "model", ["up"])  # the pair is symmetric


def read_monotone(asked: Record, spaces: Spaces) -> PairQuestion:
    asked.confirm(decision=False)
    need(asked["at_most"] is not None and len(asked["vary"]) == 1, "a monotone check has one feature and a limit")
    return read_pair_question(asked, spaces, "model", [WAYS_AGAINST[asked.take("direction")]], rising=True)


def read_drift(asked: Record, spaces: Spaces) -> PairQuestion:
    asked.confirm(direction=None, vary=[])
    return read_pair_question(asked, spaces, "pair", ["up", "down"])


def read_pair_question(
    asked: Record, spaces: Spaces, about: str, directions: list[str], rising: bool = False
) -> PairQuestion:
    space = spaces[about]
    first, second = space.model(0), space.model(1)
    decision = typed(asked.take("decision"), bool)
    outputs, cutoffs, at_most = asked.take("outputs"), asked.take("cutoffs"), not_negative(asked.take("at_most"))
    if outputs is None:
        need(decision and cutoffs is None and first.is_multiclass, "a comparison names no output")
    else:
        asked.confirm(outputs=[outputs[0], paired_output(first, second, outputs[0])])
        need(decision == (cutoffs is not None), "cut-offs belong to a decision")
    if decision:
        need(at_most is None, "a decision takes no limit")
    if cutoffs is not None:
        own, other = map(real, listed(cutoffs, 2))
        need(own == other or (own, other) == (first.cutoff, second.cutoff), "the two sides have unlike cut-offs")
    term, vary = read_term(space, asked.take("term")), read_names(space, asked.take("vary"))
    return PairQuestion(about, term, vary, rising, directions, decision, outputs, cutoffs, at_most)


@dataclass(frozen=True)
class Guarantee:
    """What must stay true of each row's prediction."""

    kind: str  # within, percent, radius, interval, decision or quantiles; or reasons, which finds its own interval
    value: Any  # a width; two ends; a cut-off, or None for the model's own; or two levels of quantiles
    output: int | None  # None for the decision among several classes
    raw: bool  # it is about the score
    quantile_model: str | None = None


def read_guarantee(asked: Record, spaces: Spaces, reasons: bool = False) -> Guarantee:
    model = spaces["model"].model(0)
    given = [
        (kind, not_negative(asked[kind])) for kind in ("within", "percent", "radius") if asked.take(kind) is not None
    ]
    limits = [asked.take("at_least"), asked.take("at_most")]
    given += [("interval", ends) for ends in (limits, asked.take("interval")) if ends not in (None, [None, None])]
    cutoff, output, raw = asked.take("cutoff"), asked.take("output"), typed(asked.take("raw"), bool)
    if typed(asked.take("decision"), bool):
        given.append(("decision", None if cutoff is None else real(cutoff)))
    if asked.take("quantiles") is not None:
        given.append(("quantiles", asked["quantiles"]))
    if reasons:
        given.append(("reasons", None))
    need(len(given) == 1, "a question has no guarantee, or more than one")

    kind, value = given[0]
    need(kind == "decision" or cutoff is None, "a cut-off belongs to a decision")
    need(not raw or kind not in ("decision", "quantiles"), "this guarantee cannot be about the score")
    need(raw or kind != "reasons", "`reasons` is about the score")
    if output is None:
        need(kind == "decision" and cutoff is None and model.is_multiclass, "a guarantee names no output")
    else:
        item(model.outputs, output)
    if kind == "decision" and cutoff is None and output is not None:
        need(model.classes and len(model.outputs) == 1, "this output has no cut-off of its own")
    if kind == "interval":
        need(asked["interval"] != [None, None], "an interval has no end")
        value = [None if end is None else real(end) for end in listed(value, 2)]
    if kind == "quantiles":
        name, between = fields(value, "model", "between")
        low, high = map(real, listed(between, 2))
        need(name.startswith("model-") and name in spaces, "the quantile model is absent")
        levels = quantile_levels(spaces[name].model(0))
        need(levels[0] <= low < high <= levels[-1], "the quantile model has no such level")
        return Guarantee(kind, [low, high], output, raw, name)
    return Guarantee(kind, value, output, raw or kind == "radius")


def quantile_levels(model: Model) -> list[float]:
    """Its outputs are named like q0.1."""
    levels = sorted({float(output.name.removeprefix("q")) for output in model.outputs})
    need(len(levels) == len(model.outputs) > 1 and model.link.name == "identity", "it is no model of quantiles")
    return levels


@dataclass(frozen=True)
class GateRule:
    name: str  # max_features, median, percentile, never_needs or max_growth
    limit: float
    percent: Fraction | None  # of the rows, which must be within the limit; None for the median


@dataclass(frozen=True)
class Gate:
    rules: list[GateRule]
    never_needs: list[str]
    growth: bool  # a rule compares with the previous model


def read_gate(stated: Any, spaces: Spaces) -> Gate:
    keys = ("max_features", "mostly", "median", "percentile", "never_needs", "max_growth")
    max_features, mostly, median, percentiles, never_needs, max_growth = fields(stated, *keys)
    share = Fraction(100)
    if mostly is not None:
        need(max_features is not None or max_growth is not None, "`mostly` applies to no rule")
        share *= Fraction(repr(real(mostly)))
    rules = []
    if max_features is not None:
        rules.append(GateRule("max_features", not_negative(max_features, int), share))
    if median is not None:
        rules.append(GateRule("median", not_negative(median), None))
    for percent, limit in typed(percentiles, list):
        rules.append(GateRule("percentile", not_negative(typed(limit, int)), Fraction(repr(real(percent)))))
    if read_names(spaces["model"], never_needs):
        rules.append(GateRule("never_needs", 0, Fraction(100)))
    if max_growth is not None:
        need("previous" in spaces, "`max_growth` has no previous model")
        rules.append(GateRule("max_growth", not_negative(max_growth, int), share))
    need(rules, "a gate has no rule")
    need(all(r.percent is None or 0 < r.percent <= 100 for r in rules), "a gate's share of the rows is out of range")
    return Gate(rules, never_needs, max_growth is not None)


@dataclass(frozen=True)
class ExplainQuestion:
    guarantee: Guarantee
    widen: bool
    minimum: dict[str, float] | None  # the weights, if each explanation must have the least weight
    reasons: dict[str, Any] | None  # `features` and `sides`
    alternatives: int | None
    gate: Gate | None
    previous_output: int | None


def read_explain(asked: Record, spaces: Spaces) -> ExplainQuestion:
    minimum, reasons, alternatives, gate = map(asked.take, ("minimum", "reasons", "alternatives", "gate"))
    guarantee = read_guarantee(asked, spaces, reasons=reasons is not None)
    if minimum is not None:
        read_stated_weights(spaces["model"], minimum)
    if alternatives is not None:
        need(typed(alternatives, int) > 0, "a question asks for no alternatives")
    if reasons is not None:
        features, sides = fields(reasons, "features", "sides")
        need(typed(features, int) > 0 and sides in SIGNS_OF_SIDES, "`reasons` is malformed")
        need(minimum is None and alternatives is None and gate is None, "`reasons` goes with nothing else")
    previous_output = None
    if gate is not None:
        gate = read_gate(gate, spaces)
        need(not minimum, "a gate takes no weights")
    if gate and gate.growth:
        pair = spaces["pair"]
        if guarantee.output is not None:
            previous_output = paired_output(pair.model(0), pair.model(1), guarantee.output)
        asked.confirm(previous_output=previous_output)
    widen = typed(asked.take("widen"), bool)
    return ExplainQuestion(guarantee, widen, minimum, reasons, alternatives, gate, previous_output)


@dataclass(frozen=True)
class ContrastQuestion:
    guarantee: Guarantee | None  # to break; or else
    to: Any  # a goal to reach. If its class is None, that is the other side of its cut-off
    fixed: list[str]
    metric: str
    weights: dict[str, float]


def read_contrast(asked: Record, spaces: Spaces) -> ContrastQuestion:
    space, to, guarantee = spaces["model"], asked.take("to"), None
    if to is None:
        asked.confirm(quantiles=None)
        guarantee = read_guarantee(asked, spaces)
    elif is_crossing(to):
        real(to["cutoff"])
        read_goal(space, to | {"class": 0})
    else:
        read_goal(space, to)
    metric = asked.take("metric")
    need(metric in ("features", "distance"), "the metric is unknown")
    fixed, weights = read_names(space, asked.take("fixed")), read_stated_weights(space, asked.take("weights"))
    return ContrastQuestion(guarantee, to, fixed, metric, weights)


def is_crossing(to: Any) -> bool:
    return "class" in to and to["class"] is None


@dataclass(frozen=True)
class Move:
    amount: float
    relative: bool  # the amount is a percentage of the value


@dataclass(frozen=True)
class RobustQuestion:
    guarantee: Guarantee
    moves: dict[str, Move | None]  # None is any move
    term: Any


def read_robust(asked: Record, spaces: Spaces) -> RobustQuestion:
    space, stated = spaces["model"], typed(asked.take("moves"), dict)
    asked.confirm(quantiles=None)
    moves: dict[str, Move | None] = {}
    for name in read_names(space, list(stated)):
        moves[name] = None
        if stated[name] is not None:
            amount, relative = fields(stated[name], "amount", "relative")
            need(space.variable(name).low, f"{say(name)} has no numbers to move by an amount")
            moves[name] = Move(not_negative(real(amount)), typed(relative, bool))
    need(any(move is None or move.amount > 0 for move in moves.values()), "nothing moves, so any model would pass")
    return RobustQuestion(read_guarantee(asked, spaces), moves, read_term(space, asked.take("term")))
