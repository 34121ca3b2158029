"""Words for who is affected: the directions of the real rows, their groups, and their rates of decisions."""

from __future__ import annotations

from typing import NamedTuple

from auditor.questions.breakdown import Breakdown, GroupCount, Rates
from auditor.questions.pair_outcomes import SWAPPED_IN, SWAPPED_OUT
from auditor.report.words import percent

ALL_ROWS = "all rows"
MEASURED = "measured, not proven"


class Table(NamedTuple):
    """Text for the page. The first cell of a line is its heading."""

    caption: str
    titles: list[str]
    lines: list[list[str]]
    note: str = ""


def part_of(count: GroupCount) -> str:
    return f"{count.affected:,} of {count.rows:,} ({percent(count.affected / count.rows)})"


def _has_directions(whole: GroupCount) -> bool:
    """A limit on one side leaves only one way to break it."""
    return len(whole.directions) > 1 or bool(whole.rates and whole.directions)


def _directions(count: GroupCount) -> str:
    return ", ".join(f"{rows:,} {way}" for way, rows in count.directions.items())


def _ratio(rates: Rates, label: str) -> str:
    ratio = rates.ratios[label] if rates.ratios else None
    return "" if ratio is None else f"{ratio:.2f}"


def _rate(count: GroupCount, label: str) -> str:
    """As in "above 0.3: 12% (ratio 0.41), previously 14% (ratio 0.45)"."""
    parts = []
    for rates in filter(None, (count.rates, count.previous_rates)):
        ratio = _ratio(rates, label)
        parts.append(percent(rates.shares[label]) + (f" (ratio {ratio})" if ratio else ""))
    return f"{label}: {', previously '.join(parts)}"


def _rates(count: GroupCount) -> list[str]:
    return [_rate(count, label) for label in count.rates.shares] if count.rates else []


def swapping(whole: GroupCount) -> str:
    """What the two words mean, if they are used."""
    if SWAPPED_IN not in whole.directions or not whole.rates:
        return ""
    lower, higher, *_ = whole.rates.counts
    return f"{SWAPPED_IN} is now {higher}, and {SWAPPED_OUT} now {lower}"


def breakdown_lines(found: Breakdown | None) -> list[str]:
    """To follow the line that counts the affected rows."""
    if found is None or not found.whole.rows:
        return []
    whole = found.whole
    lines = []
    if whole.affected and _has_directions(whole):
        lines.append(f"their directions: {_directions(whole)}" + (f"; {swapping(whole)}" if swapping(whole) else ""))
    if whole.rates:
        lines.append(f"the real rows' decisions ({MEASURED}): {'; '.join(_rates(whole))}")
    if found.groups:
        ratios = "; a ratio is to the group with the highest rate" if whole.rates else ""
        lines.append(f"by {found.by} ({MEASURED}{ratios}):")
    for count in found.groups:
        directions = f", {_directions(count)}" if count.affected and _has_directions(whole) else ""
        lines.append("; ".join([f"{found.by} = {count.group}: {part_of(count)}{directions}", *_rates(count)]))
    return lines


def breakdown_tables(found: Breakdown | None, title: str) -> list[Table]:
    """`title` heads the column of the affected rows."""
    if found is None or not found.whole.rows or not (found.groups or found.whole.affected or found.whole.rates):
        return []
    whole = found.whole
    counts = [*found.groups, whole]
    ways = list(whole.directions) if _has_directions(whole) else []
    lines = []
    for count in counts:
        affected = f"{count.affected:,} ({percent(count.affected / count.rows)})"
        directions = [f"{count.directions.get(way, 0):,}" for way in ways]
        lines.append([count.group or ALL_ROWS, f"{count.rows:,}", affected, *directions])
    by = f" by {found.by}" if found.by else ""
    titles = [found.by or "", "Rows", title, *(way[0].upper() + way[1:] for way in ways)]
    tables = [Table(f"Real rows{by}", titles, lines, swapping(whole))]
    for label in whole.rates.shares if whole.rates else ():
        tables.append(_table_of_rates(found, counts, label))
    return tables


def _table_of_rates(found: Breakdown, counts: list[GroupCount], label: str) -> Table:
    titles = [found.by or "", "Rate", "Ratio"]
    if found.whole.previous_rates:
        titles += ["Previous rate", "Previous ratio"]
    lines = []
    for count in counts:
        line = [count.group or ALL_ROWS]
        for rates in filter(None, (count.rates, count.previous_rates)):
            line += [percent(rates.shares[label]), _ratio(rates, label)]
        lines.append(line)
    if found.groups:
        return Table(f"Rate of “{label}”", titles, lines, "a ratio is to the group with the highest rate")
    return Table(f"Rate of “{label}”", [titles[0], *titles[1::2]], [[line[0], *line[1::2]] for line in lines])
