"""Takes off the cells of operands with which a formula cannot stay in its region, or a comparison cannot hold.

Reading backwards only suggests such cells. Each is taken off once `confine` has proven that it holds no input.
"""

from __future__ import annotations

from contextlib import suppress

from auditor.model.backwards import NoRoomError, narrow, put_in_order
from auditor.model.links import Links
from auditor.model.regions import NO_INPUT, Confined, Region, cells_step, confine
from auditor.model.rules import Comparison
from auditor.model.spans import Span
from auditor.model.variable import Numbers, run_of


def shaved(links: Links, region: Region) -> Confined | None:
    """As `confine`, but with fewer cells left."""
    at = confine(links, region)
    if at is None:
        return None
    steps, region = at.steps, at.region
    for v, span in _suggested(links, at).items():
        variable = links.variables[v]
        kept = variable.cells(Numbers(span.low, span.high))
        below = (kept & -kept) - 1 if kept else 0
        above = run_of(kept.bit_length(), variable.present - 1)
        for side in (below, above):
            cells = region.box[v] & side
            if 0 != cells != region.box[v] and confine(links, region.with_cells(v, cells)) is None:
                steps += cells_step(v, cells) + NO_INPUT
                region = region.with_cells(v, region.box[v] & ~cells)
    if region is at.region:
        return at
    again = confine(links, region)
    return again._replace(steps=steps + again.steps) if again else at


def _suggested(links: Links, at: Confined) -> dict[int, Span]:
    """Narrower spans for some of the variables."""
    spans = dict(at.spans)
    with suppress(NoRoomError):
        for rule in links.rules:
            if isinstance(rule, Comparison) and rule.sign != "!=":
                put_in_order(rule.sign, rule.left, rule.right, links, spans)
        for definition in reversed(links.definitions):
            wanted = spans[definition.v]
            if not wanted.missing:
                narrow(definition.expression, (wanted.low, wanted.high), links, spans)
    return {v: span for v, span in spans.items() if span[:2] != at.spans[v][:2]}
