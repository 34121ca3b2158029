"""What the page shows of one check's rows, gathered in two passes and in bounded memory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from auditor.algorithms.display import Scale
from auditor.report import Report

Json = dict[str, Any]
_BINS = 60


def _numbers(row: Json) -> Iterator[float | None]:
    yield from (*(row.get("interval") or ()), *(row.get("bounds") or ()))
    yield from (row.get("prediction"), row.get("witness_prediction"))


class Rows:
    """`lines` holds as many rows as fit, in HTML: first those that fail, then those left open, then the rest."""

    def __init__(self, report: Report, position: int, draw: Callable[..., str], most: int, room: int) -> None:
        self._check = check = report.checks[position]
        rules = check.get("gate") or ()
        self._open = {n for rule in rules for n in rule["open"]}
        self._over = {n for rule in rules if rule["status"] != "proven" for n in rule["over"]}
        self._measure(report.rows(position))
        self.example: Json | None = None  # the first row that is refuted by a witness
        self.cloud, self.flagged = Counter[tuple[int, float]](), 0
        groups, rooms = [list[str]() for _ in range(3)], [room] * 3
        for row in report.rows(position):
            rank, flag = self._flag(row)
            self.flagged += rank < 2
            if not self.example and rank == 0 and row.get("witness"):
                self.example = row
            if row.get("imprecision") is not None:
                self.cloud[len(row["features"]), round(row["imprecision"] / self._bin) * self._bin] += 1
            if len(groups[rank]) < most and rooms[rank] > 0:
                groups[rank].append(str(draw(row, check, self.scale or Scale.over(_numbers(row)), rank, flag)))
                rooms[rank] -= len(groups[rank][-1].encode())
        self.lines: list[str] = []
        for line in (*groups[0], *groups[1], *groups[2])[:most]:
            if room > 0:
                self.lines.append(line)
                room -= len(line.encode())

    def _measure(self, rows: Iterator[Json]) -> None:
        """Rows share a scale unless they would be too narrow on it to read."""
        whole, widths, count, top, units = None, 0.0, 0, 0.0, "output"
        for row in rows:
            if row.get("prediction") is not None:
                own = Scale.over(_numbers(row))
                whole, widths, count = Scale.over((*own, *(whole or ()))), widths + own.high - own.low, count + 1
                top, units = max(top, row.get("imprecision") or 0), row.get("units", "output")
        self.noun = {"output": "Prediction", "score": "Score", "margin": "Lead in score"}[units]
        self._bin = top / _BINS or 1
        self.scale = whole if whole and not 0 < 12 * widths < count * (whole.high - whole.low) else None

    def _flag(self, row: Json) -> tuple[int, str]:
        """0 for a failure, 1 for an open question or a finding, 2 for neither; and a word for it."""
        if row["row"] in self._over:  # a rule that holds may allow some rows to be, and does not mark them
            return 0, "over the limit"
        if row.get("status") == "refuted":
            return 0, "refuted"
        if row["reason"] == "outside":
            return 1, "outside its interval"
        if self._check["kind"] == "explain" and row["features"] is None:
            return 1, "not explained"
        if row["row"] in self._open:
            return 1, "not settled"
        if self._check["kind"] == "explain":
            settled = all(row.get(key, True) for key in ("minimal", "minimum", "tightest"))
        else:
            settled = row.get("smallest") or row.get("impossible") or row.get("status") == "proven"
        return (2, "") if settled or self._check.get("gate") else (1, "undecided")
