"""An effect as inline SVG: the certified band around the real rows' own curve. It holds no users' text.

Heights are changes in score. Where those are shown as factors, that makes the axis logarithmic.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from auditor.model.numbers import shortest_between
from auditor.questions.kinds.effect import Band
from auditor.report import words
from auditor.report.charts import CHARACTER, ticks
from auditor.report.drawing import Scale, gauge
from auditor.report.wording.effect import EffectWording

_WIDTH, _HEIGHT = 440, 240
_RIGHT, _TOP, _BOTTOM = 432, 10, 214  # the edges of the plot within the picture
_MOST_TICKS = 7
_ROUND_FACTORS = ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))  # within a power of ten, the finest first
_FINE_FACTORS = 3  # a scale whose ends are within this factor of each other has evenly spaced factors


def effect_scale(bands: Sequence[Band]) -> Scale:
    return Scale.over([0, *(end for band in bands for end in (band.lower, band.upper))])


def effect_gauge(scale: Scale, band: Band) -> str:
    rows = band.real_rows
    own = (rows.least, rows.greatest) if rows else None
    return gauge(scale, (band.lower, band.upper), own, tick=0, dot=rows.mean if rows else None)


def marks_on(wording: EffectWording, scale: Scale) -> list[tuple[float, str]]:
    """Round figures for an axis, each with its height."""
    if not wording.is_factor:
        return [(change, wording.figure(change)) for change in ticks(scale)]
    per_decade = math.log(10) / wording.question.space.model.link.scale
    low, high = scale.low / per_decade, scale.high / per_decade  # as powers of ten
    if high - low < math.log10(_FINE_FACTORS):
        powers = [math.log10(factor) for factor in ticks(Scale(10**low, 10**high))]
    else:
        decades = range(math.floor(low), math.ceil(high) + 1) if high - low < _MOST_TICKS else ()
        choices = ([decade + math.log10(k) for decade in decades for k in ks] for ks in _ROUND_FACTORS)
        within = ([power for power in choice if low <= power <= high] for choice in choices)
        powers = next((each for each in within if 0 < len(each) <= _MOST_TICKS), ticks(Scale(low, high), whole=True))
    return [(power * per_decade, wording.figure(power * per_decade)) for power in powers]


def edges_between(bands: Sequence[Band]) -> list[str]:
    """A short number for the border between each band of numbers and the next: the last value of the lower one."""
    ends = [band.values["range"][1] for band in bands[:-1]]
    return [words.number(shortest_between(end - abs(end) * 1e-6, end + abs(end) * 1e-6), 4) for end in ends]


def effect_chart(wording: EffectWording, all_bands: Sequence[Band]) -> str:
    """Of the bands of numbers. Empty unless there are several."""
    bands = [band for band in all_bands if band.values.get("range")]
    if len(bands) < 2:
        return ""
    scale = effect_scale(bands)
    marks = marks_on(wording, scale)
    left = 10 + CHARACTER * max(len(label) for _, label in marks)
    width = (_RIGHT - left) / len(bands)

    def y(change: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * scale.share(change), 1)

    def block(place: int, ends: tuple[float, float], inset: float, style: str) -> str:
        height = max(y(ends[0]) - y(ends[1]), 1)
        x = left + width * (place + inset)
        return f'<path d="M{x:.1f} {y(ends[1])}h{width * (1 - 2 * inset):.1f}v{height:.1f}H{x:.1f}z" {style}/>'

    parts = []
    curve = []
    for place, band in enumerate(bands):
        if band.lower is not None and band.upper is not None:
            dashes = "" if band.exact else ' stroke-dasharray="3 2"'
            parts.append(block(place, (band.lower, band.upper), 0, f'fill="#dbe6f3" stroke="#8fa9c7"{dashes}'))
        if rows := band.real_rows:
            parts.append(block(place, (rows.least, rows.greatest), 0.38, 'fill="#27598f"'))
            curve.append((round(left + width * (place + 0.5), 1), y(rows.mean)))
    for change, label in marks:
        parts.insert(0, f'<path class="grid" d="M{left} {y(change)}H{_RIGHT}"/>')
        parts.append(f'<text class="end" x="{left - 6}" y="{y(change) + 4:.1f}">{label}</text>')
    parts.append(f'<path d="M{left} {y(0)}H{_RIGHT}" stroke="#111"/>')
    points = " ".join(f"{across},{up}" for across, up in curve)
    parts.append(f'<polyline points="{points}" fill="none" stroke="#b3261e" stroke-width="1.5"/>')
    parts += [f'<circle class="mean" cx="{across}" cy="{up}" r="2.5"/>' for across, up in curve]
    parts += _across(edges_between(bands), left, width)
    description = f"The certified effect in {len(bands)} bands. The table below has the figures."
    head = f'<svg class="chart" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{description}">'
    return f"{head}{''.join(parts)}</svg>"


def _across(edges: list[str], left: float, width: float) -> Iterator[str]:
    """As many of the borders as have room for their labels."""
    taken = 0.0  # up to here
    for place, label in enumerate(edges, 1):
        x, half = left + width * place, CHARACTER * len(label) / 2
        if x - half > taken + CHARACTER and x + half < _WIDTH:
            taken = x + half
            yield f'<path d="M{x:.1f} {_BOTTOM + 2}v5" stroke="#666"/>'
            yield f'<text x="{x:.1f}" y="{_BOTTOM + 20}">{label}</text>'
