"""What the page shows of one check's rows, gathered in two passes and in bounded memory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from auditor.questions.results import RowResult, Summary, Unanswered
from auditor.report.drawing import Scale
from auditor.report.report import Report
from auditor.report.wording.base import Mark, Picture, RowWording, Urgency

Draw = Callable[[RowResult[Any], Mark, Picture | None, Scale | None], str]  # one row, as HTML
_BINS = 60  # of imprecision, in the scatter plot
_NARROWEST = 12  # rows share a scale if, on average, each takes up at least 1 / this of it
_MOST_NAMED = 6  # marked rows of each urgency, at the top of the page
_TITLES = {"output": "Prediction", "score": "Score", "margin": "Lead in score"}


@dataclass
class MarkedRows:
    """The rows of one urgency, counted, and the first few of them."""

    count: int = 0
    first: list[RowResult[Any]] = field(default_factory=list)

    def add(self, row: RowResult[Any]) -> None:
        self.count += 1
        if len(self.first) < _MOST_NAMED:
            self.first.append(row)


class Listing:
    """`lines` holds as many rows as fit, in HTML, in the order of their `Urgency`."""

    def __init__(self, report: Report, position: int, draw: Draw, most: int, room: int) -> None:
        """It holds at most `most` rows, and stops once they have taken `room` bytes."""
        section = report.sections[position]
        assert isinstance(section.wording, RowWording) and isinstance(section.found, Summary)
        self.position = position
        self._wording = section.wording
        self._measure(report.results(position))
        self.cloud: Counter[tuple[int, float]] = Counter()  # explanations by size and imprecision
        self.marked: dict[Urgency, MarkedRows] = {each: MarkedRows() for each in Urgency if each != Urgency.PASSES}
        mark_of = self._wording.marker(section.found)
        groups = {urgency: _Lines(most, room) for urgency in Urgency}
        for row in report.results(position):
            mark, picture = mark_of(row), self._picture(row)
            if mark.urgency in self.marked:
                self.marked[mark.urgency].add(row)
            if picture and picture.size is not None and picture.imprecision is not None:
                self.cloud[picture.size, round(picture.imprecision / self._bin) * self._bin] += 1
            if groups[mark.urgency].has_room:
                scale = (self.scale or Scale.over(picture.numbers)) if picture else None
                groups[mark.urgency].add(str(draw(row, mark, picture, scale)))
        shown = _Lines(most, room)
        for urgency in Urgency:
            for line in groups[urgency].lines:
                shown.add(line)
        self.lines = shown.lines

    @property
    def marked_count(self) -> int:
        return sum(rows.count for rows in self.marked.values())

    @property
    def lets_rows_through(self) -> bool:
        return self.marked[Urgency.LET_THROUGH].count > 0

    def _picture(self, row: RowResult[Any]) -> Picture | None:
        if not isinstance(row.found, Unanswered):
            return self._wording.picture(row.found)
        return None if row.found.prediction is None else Picture(row.found.prediction, row.found.interval)

    def _measure(self, rows: Iterable[RowResult[Any]]) -> None:
        """Find the scale that the rows share, unless they would be too narrow on it to read."""
        whole: Scale | None = None
        pictures = 0
        total_width = 0.0
        most_imprecise = 0.0
        units = "output"
        for picture in filter(None, map(self._picture, rows)):
            own = Scale.over(picture.numbers)
            whole = Scale.over((*own, *whole)) if whole else own
            pictures += 1
            total_width += own.high - own.low
            most_imprecise = max(most_imprecise, picture.imprecision or 0)
            units = picture.units
        self.has_pictures = pictures > 0
        self.title = _TITLES[units]
        self._bin = most_imprecise / _BINS or 1
        too_narrow = whole and 0 < _NARROWEST * total_width < pictures * (whole.high - whole.low)
        self.scale = None if too_narrow else whole


class _Lines:
    """Takes lines until it has `most`, or they fill `room` bytes."""

    def __init__(self, most: int, room: int) -> None:
        self.lines: list[str] = []
        self._most, self._room = most, room

    @property
    def has_room(self) -> bool:
        return len(self.lines) < self._most and self._room > 0

    def add(self, line: str) -> None:
        if self.has_room:
            self.lines.append(line)
            self._room -= len(line.encode())
