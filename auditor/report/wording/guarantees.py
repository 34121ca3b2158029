"""Words for a guarantee, and for a change to a row that breaks one."""

from __future__ import annotations

from typing import NamedTuple

from auditor.model.numbers import written
from auditor.model.space import Space
from auditor.questions.guarantee import RowGoals
from auditor.questions.quantiles import Quantiles
from auditor.questions.results import Change, Standing
from auditor.report import words
from auditor.report.wording.base import Picture

_CHANGED = words.NOUNS | {"margin": "the class's lead in score"}


class _Phrases(NamedTuple):
    """One guarantee, in parts."""

    subject: str  # "the prediction"
    state: str  # that it keeps: "within ±250"
    verb: str  # of a change that breaks it: "shift"
    breach: str  # to follow that verb and the subject: "by more than 250"
    copula: str = "stays"


def _quantile_interval(quantiles: Quantiles) -> str:
    low, high = (f"{level * 100:g}" for level in quantiles.between)
    remarks = ["interpolated between the nearest quantiles"] if quantiles.interpolated else []
    if quantiles.conformal:
        rows = words.count(quantiles.conformal.rows, "row")
        remarks.append("not calibrated" if quantiles.margin is None else f"calibrated on {rows}")
    interval = f"the row's {low}–{high}% quantile interval"
    return f"{interval} ({', and '.join(remarks)})" if remarks else interval


def _phrases(goals: RowGoals) -> _Phrases:
    if goals.quantiles:
        interval = _quantile_interval(goals.quantiles)
        return _Phrases(words.subject(goals.model, goals.output or 0), f"in {interval}", "take", f"out of {interval}")
    asked = goals.options.guarantee
    if goals.output is None or (asked.decision and asked.cutoff is None):
        return _Phrases("the class", "the same", "alter", "")
    subject = words.subject(goals.model, goals.output, asked.on_score)
    if asked.cutoff is not None:
        cutoff = written(asked.cutoff)
        return _Phrases(subject, f"on its side of {cutoff}", "take", f"across {cutoff}")
    for width, unit in ((asked.within, ""), (asked.percent, "%"), (asked.radius, "% of the leaf span")):
        if width is not None:
            amount = f"{written(width)}{unit}"
            return _Phrases(subject, f"within ±{amount}", "shift", f"by more than {amount}" if width else "")
    return _Phrases(subject, words.limits(asked.limits()), "take", words.beyond(asked.limits()), copula="is")


def guaranteed(goals: RowGoals) -> str:
    """The guarantee as a clause: "the prediction stays within ±250"."""
    phrases = _phrases(goals)
    return f"{phrases.subject} {phrases.copula} {phrases.state}"


def kept(goals: RowGoals) -> str:
    """The guarantee, to follow "keep": "the prediction within ±250"."""
    phrases = _phrases(goals)
    return f"{phrases.subject} {phrases.state}"


def can_break(goals: RowGoals) -> str:
    """The opposite of the guarantee: "can shift the prediction by more than 250"."""
    phrases = _phrases(goals)
    return f"can {phrases.verb} {phrases.subject} {phrases.breach}".rstrip()


def breaks(goals: RowGoals) -> str:
    """The same, of one change: "shifts the prediction by more than 250"."""
    phrases = _phrases(goals)
    return f"{phrases.verb}s {phrases.subject} {phrases.breach}".rstrip()


def about_points(goals: RowGoals, rows: int) -> list[str]:
    """A sentence on the rows whose interval is one point, if any. Only their exact sums are proven to stay at it."""
    if not rows or not goals.allowance:
        return []
    caveat = words.rounding(2 * goals.allowance)
    return [f"For {words.count(rows, 'row')} the interval is one point, which holds{caveat}."]


def about_calibration(goals: RowGoals) -> list[str]:
    """A sentence with the remedy, if the quantile model is calibrated but not for the interval that was asked."""
    quantiles = goals.quantiles
    if not quantiles or not quantiles.conformal or quantiles.margin is not None:
        return []
    low, high = map(written, quantiles.between)
    remedy = f"to calibrate this one, name the quantiles {low} and {high} when learning it"
    return [f"The quantile model is calibrated only for other intervals; {remedy}."]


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
