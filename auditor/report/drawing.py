"""Text, intervals and tables as HTML, for the page and for notebooks. They need no script and no style sheet."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable
from typing import NamedTuple

from auditor.errors import printable
from auditor.questions.results import Ends

_LETTER = r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"  # of Hebrew, Arabic and their neighbours
_RIGHT_TO_LEFT = re.compile(f"({_LETTER})(?! ?{_LETTER})")


def text(value: object) -> str:
    """Users' text as HTML. Control characters are spelled out, and right-to-left names cannot turn a literal round."""
    plain = printable(value)
    return html.escape(plain) if plain.isascii() else _RIGHT_TO_LEFT.sub("\\1\u200e", html.escape(plain))


class Scale(NamedTuple):
    low: float
    high: float

    @classmethod
    def over(cls, numbers: Iterable[float | None]) -> Scale:
        known = [x for x in numbers if x is not None] or [0]
        return cls(min(known), max(known))

    def share(self, x: float) -> float:
        """From 0 at `low` to 1 at `high`. Halving keeps the widest ranges finite."""
        width = self.high / 2 - self.low / 2
        return (x / 2 - self.low / 2) / width if width else 0.5

    def percent(self, x: float) -> float:
        """The margins are left for intervals without an end."""
        return round(6 + 88 * self.share(x), 2)


def gauge(
    scale: Scale,
    band: Ends | None,
    bar: Ends | None,
    tick: float | None = None,
    dot: float | None = None,
    reached: Ends | None = None,
) -> str:
    """A pale band, a dark bar, a line and a red dot on one scale. The same numbers must be given in text too.

    If only part of the bar is known to be `reached`, the rest is hollow.
    """
    parts = ""
    if band is not None:
        parts += _stretch(scale, band, 'y="2" height="16" fill="#dbe6f3" stroke="#8fa9c7"')
    if bar is not None and reached:
        parts += _stretch(scale, bar, 'y="6.5" height="7" fill="#fff" stroke="#27598f"')
    if bar is not None:
        parts += _stretch(scale, reached or bar, 'y="6" height="8" fill="#27598f"')
    if tick is not None:
        parts += f'<line x1="{scale.percent(tick)}%" x2="{scale.percent(tick)}%" y2="20" stroke="#111"/>'
    if dot is not None:
        parts += f'<circle cx="{scale.percent(dot)}%" cy="10" r="4" fill="#b3261e"/>'
    return f'<svg width="100%" height="20" style="overflow:visible" aria-hidden="true">{parts}</svg>'


def _stretch(scale: Scale, ends: Ends, style: str) -> str:
    """A rectangle. Where it has no end, it runs to the edge and has an arrow."""
    low, high = ends
    left = 0 if low is None else scale.percent(low)
    right = 100 if high is None else scale.percent(high)
    width = max(right - left, 1)  # a single value stays visible
    drawn = f'<rect x="{(left + right - width) / 2:.4g}%" width="{width:.4g}%" {style}/>'
    if low is None:
        drawn += _arrow(0, -6)
    if high is None:
        drawn += _arrow(100, 6)
    return drawn


def _arrow(edge: int, length: int) -> str:
    return f'<svg x="{edge}%" style="overflow:visible"><path d="M0 2l{length} 8 {-length} 8" fill="#8fa9c7"/></svg>'


def table(title: str, rows: Iterable[tuple[str, str]]) -> str:
    """The title and each row's heading are text; the other cell is HTML."""
    left = 'style="text-align:left;vertical-align:top"'
    body = "".join(f"<tr><th {left}>{text(head)}</th><td {left}>{cell}</td></tr>" for head, cell in rows if cell)
    caption = f'<caption style="caption-side:top;text-align:left"><b>{text(title)}</b></caption>'
    return f'<table class="tex2jax_ignore mathjax_ignore">{caption}{body}</table>'  # a $ in a name is no formula
