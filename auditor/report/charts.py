"""The report's pictures, as inline SVG. They hold numbers and our own words, and never users' text.

No plotting library draws them or places their ticks: `audit verify` draws the page again and requires the same bytes,
which another release of such a library would not give.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from auditor.report.drawing import Scale

_WIDTH, _HEIGHT = 440, 220
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 432, 16, 180  # the edges of the plot within the picture
CHARACTER = 7  # pixels that a character of a label takes, at most
_NARROWEST_AXIS = 180  # pixels; page.css gives an axis no less at any width of page
_TITLE_ROOM = 22  # pixels for the upright title of a plot


def ticks(scale: Scale, most: int = 5, whole: bool = False) -> list[float]:
    """At most `most` + 1 round numbers on the scale."""
    rough = scale.high / most - scale.low / most
    if rough <= max(1e-300, abs(scale.low) * 1e-7):
        return [scale.low]
    power = 10.0 ** math.floor(math.log10(rough))
    step = max(next(power * k for k in (1, 2, 5, 10) if power * k >= rough), int(whole))
    return [i * step for i in range(math.ceil(scale.low / step), math.floor(scale.high / step) + 1)]


def _label(x: float) -> str:
    return f"{x:,.8g}"


class _AxisLabel(NamedTuple):
    """A label as it lies on the narrowest axis, in pixels."""

    value: float
    anchor: str
    left: float
    right: float

    @classmethod
    def at(cls, value: float, scale: Scale) -> _AxisLabel:
        """It is centred on its tick, unless it would then stick out at an end."""
        tick = scale.percent(value) / 100 * _NARROWEST_AXIS
        width = CHARACTER * len(_label(value))
        if tick - width / 2 < 0:
            return cls(value, "start", tick, tick + width)
        if tick + width / 2 > _NARROWEST_AXIS:
            return cls(value, "end", tick - width, tick)
        return cls(value, "middle", tick - width / 2, tick + width / 2)


def _spaced(labels: list[_AxisLabel]) -> list[_AxisLabel]:
    """Every label, or every second or third and so on: as many as leave a gap between neighbours."""
    for stride in range(1, len(labels)):
        kept = labels[::stride]
        if all(first.right + CHARACTER <= second.left for first, second in pairwise(kept)):
            return kept
    return labels[:1]


def axis(scale: Scale, whole: bool = False) -> str:
    """To go above or below gauges of the same width."""
    parts = []
    for label in _spaced([_AxisLabel.at(value, scale) for value in ticks(scale, 5, whole)]):
        x = f"{scale.percent(label.value)}%"
        parts.append(f'<text class="{label.anchor}" x="{x}" y="11">{_label(label.value)}</text>')
        parts.append(f'<line x1="{x}" x2="{x}" y1="14" y2="19"/>')
    return f'<svg class="axis" width="100%" height="19" aria-hidden="true">{"".join(parts)}</svg>'


class _Frame:
    """Numbers of features across, and something from 0 to `top` upward."""

    def __init__(self, sizes: list[int], top: float, upward: str, whole: bool) -> None:
        self._across = Scale(min(sizes) - 1, max(sizes) + 1)
        self._up = Scale(0, top or 1)
        marks = ticks(self._up, 5, whole)
        if len(marks) > 1 and marks[-1] < top:
            self._up = Scale(0, marks[-1] + marks[1])
        self._upward, self._whole = upward, whole
        longest = max(len(_label(value)) for value in ticks(self._up, 5, whole))
        self._left = max(_LEFT, _TITLE_ROOM + CHARACTER * longest)
        self.step = self.x(1) - self.x(0)

    def x(self, size: float) -> float:
        return round(self._left + (_RIGHT - self._left) * self._across.share(size), 1)

    def y(self, value: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * self._up.share(value), 1)

    def _axes(self) -> Iterator[str]:
        for value in ticks(self._up, 5, self._whole):
            yield f'<path class="grid" d="M{self._left} {self.y(value)}H{_RIGHT}"/>'
            yield f'<text class="end" x="{self._left - 6}" y="{self.y(value) + 4}">{_label(value)}</text>'
        for size in ticks(Scale(self._across.low + 1, self._across.high - 1), 12, True):
            yield f'<text x="{self.x(size)}" y="{_BOTTOM + 17}">{_label(size)}</text>'
        yield f'<text x="{(self._left + _RIGHT) // 2}" y="{_HEIGHT - 5}">features in the explanation</text>'
        yield f'<text transform="rotate(-90)" x="{-(_TOP + _BOTTOM) // 2}" y="10">{self._upward}</text>'

    def around(self, marks: list[str], description: str) -> str:
        head = f'<svg class="chart" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{description}">'
        return f"{head}{''.join(self._axes())}{''.join(marks)}</svg>"


def histogram(sizes: Mapping[str, int]) -> str:
    counts = {int(size): n for size, n in sizes.items()}
    frame = _Frame(list(counts), max(counts.values()), "rows", whole=True)
    width = min(frame.step * 0.8, 48)
    marks = []
    for size, n in counts.items():
        x, height = frame.x(size), max(_BOTTOM - frame.y(n), 1)
        marks.append(f'<path class="column" d="M{x - width / 2:.1f} {_BOTTOM}v{-height:.1f}h{width:.1f}V{_BOTTOM}z"/>')
        if frame.step > CHARACTER * len(f"{n:,}"):
            marks.append(f'<text x="{x}" y="{frame.y(n) - 4:.1f}">{n:,}</text>')
    return frame.around(marks, "Rows by number of features. " + "; ".join(f"{s}: {n}" for s, n in counts.items()))


def scatter(counts: Mapping[tuple[int, float], int]) -> str:
    """A disc for each size and imprecision, which grows with the number of rows there."""
    sizes = [size for size, _ in counts]
    top = max(imprecision for _, imprecision in counts)
    frame = _Frame(sizes, top, "imprecision", whole=False)
    most = max(counts.values())
    largest = min(9, 3.5 * most**0.5)  # radius
    marks = [
        f'<circle cx="{frame.x(size)}" cy="{frame.y(width)}" r="{max(2, largest * (n / most) ** 0.5):.1f}"/>'
        for (size, width), n in sorted(counts.items())
    ]
    return frame.around(marks, f"Imprecision of up to {top:.3g}, for {min(sizes)} to {max(sizes)} features")
