"""A range of predictions in the report, which rests on a `range` certificate."""

from typing import Any

from auditor.trusted.bundle.figures import shown_score, shown_units
from auditor.trusted.bundle.opened import Bundle
from auditor.trusted.bundle.records import Record
from auditor.trusted.certificates import Checked
from auditor.trusted.reading import need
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
