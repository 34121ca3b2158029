"""A range of predictions in the report, which rests on a `range` or a `probability` certificate."""

from typing import Any

from auditor.trusted.bundle.figures import is_near_figure, shown_score, shown_units
from auditor.trusted.bundle.opened import Bundle
from auditor.trusted.bundle.records import Record
from auditor.trusted.certificates import Checked
from auditor.trusted.claims.terms import Extremes
from auditor.trusted.reading import listed, need
from auditor.trusted.space import Space


def confirm_range(bundle: Bundle, stated: Record, term: Any, output: int, near: Any = None) -> Checked:
    """The certificate of the output's range on the term, once each figure in `stated` is known to be that claim's.

    Its `established.extremes` has the ends, in steps of the grid, and says whether they are exact.
    """
    found = bundle.claim(stated.take("certificate"), ("range",), near=near, term=term, output=output)
    space = bundle.space
    extremes = found.established.extremes
    stated.confirm_numbers(
        lower=shown_score(space, extremes.lower),
        upper=shown_score(space, extremes.upper),
        attained=[shown_score(space, extremes.least_attained), shown_score(space, extremes.most_attained)],
        allowance=space.in_score_units(space.delta(0, output)),
    )
    stated.confirm(exact=extremes.exact, witnesses=extremes.inputs, units=shown_units(space))
    stated.pass_over("reason", "literals")
    return found


def confirm_scores(space: Space, stated: Record, extremes: Extremes) -> None:
    """A range may also give its ends before the link."""
    if "scores" in stated:
        stated.confirm_numbers(
            scores=[space.in_score_units(end) for end in (extremes.lower, extremes.upper)],
            attained_scores=[space.in_score_units(end) for end in (extremes.least_attained, extremes.most_attained)],
        )


def confirm_probabilities(bundle: Bundle, stated: Record, term: Any, output: int, near: Any) -> Checked:
    """As `confirm_range`, for a class's probability under softmax."""
    asked = {"term": term, "output": output, "interval": [None, None]}
    found = bundle.claim(stated.take("certificate"), ("probability",), near=near, **asked)
    space, ends = bundle.space, found.established
    lowest, highest = listed(stated.take("attained"), 2)
    figures = [stated.take("lower"), stated.take("upper"), lowest, highest]
    for figure, sign, height in zip(figures, (-1, 1, -1, 1), (*ends.ceilings, *ends.reached)):
        need(is_near_figure(figure, sign * height.of_sums), f"{stated.what} has a wrong probability")
    deltas = [space.delta(0, each) for each in range(len(space.model(0).outputs))]
    stated.confirm_numbers(allowance=space.in_score_units(max(deltas)))
    stated.confirm(exact=ends.exact, witnesses=ends.inputs, units="output")
    stated.pass_over("reason", "literals")
    return found


def require_cover(space: Space, term: Any, name: str, stretches: list[Any]) -> None:
    """Together the stretches have every value that the term allows the variable, and no other."""
    variable = space.variable(name)
    allowed = variable.portion_of(term[name]) if name in term else variable.cut(variable.full)
    covered_cells = 0
    for values in stretches:
        need(variable.is_within(variable.portion_of(values), allowed), "a profile has a stretch outside its term")
        covered_cells |= cells_of_stretch(space, term, name, values)
    need(covered_cells == allowed.cells, "a profile leaves out a stretch of its feature")


def cells_of_stretch(space: Space, term: Any, name: str, values: Any) -> int:
    """The cells of one step of a profile, whose `values` must have all that the term admits of those cells.

    A proof covers only the values of its own term, so a step that cut a cell would leave inputs out.
    """
    variable = space.variable(name)
    stretch = variable.portion_of(values)
    asked = variable.portion_of(term[name]) if name in term else variable.cut(variable.full)
    wanted = variable.common(asked, variable.cut(stretch.cells))
    need(variable.is_within(wanted, stretch), "a profile leaves out a stretch of its feature")
    return stretch.cells
