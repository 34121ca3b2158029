"""Words for a guarantee, and for a change to a row that breaks one."""

from __future__ import annotations

from auditor.model.numbers import written
from auditor.model.space import Space
from auditor.questions.guarantee import RowGoals
from auditor.questions.results import Change, Standing
from auditor.report import words
from auditor.report.wording.base import Picture

_CHANGED = words.NOUNS | {"margin": "the class's lead in score"}


def guaranteed(goals: RowGoals) -> str:
    """The guarantee as a clause: "the prediction stays within ± 250"."""
    if goals.quantiles:
        low, high = (f"{level * 100:g}" for level in goals.quantiles.between)
        subject = words.subject(goals.model, goals.output or 0)
        note = " (interpolated between the nearest quantiles)" if goals.quantiles.interpolated else ""
        return f"{subject} stays in the row's {low}–{high}% quantile interval{note}"
    asked = goals.options.guarantee
    if goals.output is None or (asked.decision and asked.cutoff is None):
        return "the class stays the same"
    subject = words.subject(goals.model, goals.output, asked.on_score)
    if asked.cutoff is not None:
        return f"{subject} stays on its side of {written(asked.cutoff)}"
    for width, unit in ((asked.within, ""), (asked.percent, "%"), (asked.radius, "% of the leaf span")):
        if width is not None:
            return f"{subject} stays within ± {written(width)}{unit}"
    return f"{subject} is {words.limits(asked.limits())}"


def about_points(goals: RowGoals, rows: int) -> list[str]:
    """A sentence on the rows whose interval is one point, if any. Only their exact sums are proven to stay at it."""
    if not rows or not goals.allowance:
        return []
    caveat = words.rounding(2 * goals.allowance)
    return [f"For {words.count(rows, 'row')} the interval is one point, which holds{caveat}."]


def effect(change: Change, standing: Standing, space: Space | None = None) -> str:
    """As in "income = 900 takes the prediction from 2000 to 1650". A redacted change only names its features.

    Given the space, it also says what the computed features become.
    """
    assert change.features and change.witness_prediction is not None
    what = f"changing {', '.join(change.features)}" if change.changes is None else words.values(change.changes)
    if space and space.links and change.witness:
        followers = [space.names[v] for v in space.links.followers(map(space.index, change.features))]
        if followers:
            what += f" ({words.following(followers, change.witness)})"
    before, after = words.number(standing.prediction), words.number(change.witness_prediction)
    return f"{what} takes {_CHANGED[standing.units]} from {before} to {after}"


def picture_of(change: Change, standing: Standing) -> Picture:
    return Picture.of(standing, changed_to=change.witness_prediction if change.features else None)
