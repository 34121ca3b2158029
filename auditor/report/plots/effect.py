"""The plot of an effect. Heights are changes in score, so where those are shown as factors the axis is logarithmic."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from auditor.questions.kinds.effect import Band, EffectResult
from auditor.report.effect_chart import edges_between, effect_scale, marks_on
from auditor.report.plots import canvas
from auditor.report.wording.effect import EffectWording
from auditor.report.wording.near import label_of_inputs

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_EXACT = "proven least to greatest, both reached"
_SPREAD = "real rows, least to greatest (measured)"
_MEAN = "real rows' mean (measured)"
_MOST_EDGES = 10


def effect_plot(ax: Axes | None, wording: EffectWording, found: EffectResult) -> Axes:
    """Columns along a numeric feature, or else a line for each category."""
    question, bands = wording.question, found.bands
    title = f"The effect of a change from {wording.start}, for {label_of_inputs(question.term, question.near)}."
    scale = canvas.scale_of(effect_scale(bands))
    heights, labels = zip(*marks_on(wording, scale))
    numbers = [band for band in bands if band.values.get("range")]
    if len(numbers) < 2:
        ax = canvas.listing(ax, [band.literal for band in bands])
        places = list(map(float, range(len(bands))))
        _draw_bands(ax.barh, "left", bands, places, 0.7)
        ax.plot(*reversed(_means(bands, places)), color=canvas.RED, label=_label_of_means(bands), **canvas.DOT)
        ax.axvline(0, **canvas.LIMIT)
        ax.set_xticks(heights, labels)
        ax.set_xlim(scale)
        return canvas.finish(ax, title, wording.measure)

    ax = canvas.axes(ax)
    places = [place + 0.5 if place < len(numbers) else place + 1.5 for place in range(len(bands))]  # *missing* is apart
    _draw_bands(ax.bar, "bottom", bands, places, 1)
    ax.plot(*_means(numbers, places), color=canvas.RED, zorder=4)
    ax.plot(*_means(bands, places), color=canvas.RED, label=_label_of_means(bands), **canvas.DOT)
    ax.axhline(0, **canvas.LIMIT)
    edges = list(enumerate(edges_between(numbers), 1))
    ticks = edges[:: -(-len(edges) // _MOST_EDGES)] + [(place, "missing") for place in places[len(numbers) :]]
    ax.set_xticks(*zip(*ticks))
    ax.set_yticks(heights, labels)
    ax.set_xlim(0, places[-1] + 0.5)
    ax.set_ylim(scale)
    return canvas.finish(ax, title, f"{question.feature} (the bands are drawn equally wide)", wording.measure)


def _draw_bands(bar: Callable[..., Any], start: str, bands: Sequence[Band], places: list[float], width: float) -> None:
    """`bar` takes where it begins under the keyword `start`."""
    for place, band in zip(places, bands):
        if band.lower is not None and band.upper is not None:
            style, label = (canvas.PROVEN, _EXACT) if band.exact else (canvas.LOOSE, canvas.LOOSE_LABEL)
            bar(place, band.upper - band.lower, width, label=label, **{start: band.lower}, **style)
        if rows := band.real_rows:
            bar(
                place,
                rows.greatest - rows.least,
                width / 4,
                label=_SPREAD,
                color=canvas.DARK_GREY,
                **{start: rows.least},
            )


def _means(bands: Sequence[Band], places: list[float]) -> tuple[list[float], list[float]]:
    measured = [(place, band.real_rows.mean) for place, band in zip(places, bands) if band.real_rows]
    return [place for place, _ in measured], [mean for _, mean in measured]


def _label_of_means(bands: Sequence[Band]) -> str | None:
    return _MEAN if any(band.real_rows for band in bands) else None
