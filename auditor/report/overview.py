"""What the table of verdicts shows under a check's sentence: the rows to look at, and the proof to open first."""

from __future__ import annotations

from typing import NamedTuple

from auditor.questions.kinds.bound import BoundResult
from auditor.questions.pairs import PairResult
from auditor.questions.results import Summary, Verdict
from auditor.report.listing import Listing, MarkedRows
from auditor.report.section import Section
from auditor.report.wording.base import Failure, ModelWording, RowWording, Urgency

_LABELS = {Urgency.FAILS: "Failing", Urgency.OPEN: "Not settled", Urgency.LET_THROUGH: "Let through"}
_TO_BLAME = {"refuted": Urgency.FAILS, "undecided": Urgency.OPEN}  # by a check's outcome
_HEAD, _TAIL = 70, 130  # the characters that are kept of a long line


class Overview(NamedTuple):
    groups: dict[str, MarkedRows]  # by their label
    failure: Failure | None = None
    is_verified: bool = False  # the failure's proofs establish all that its text says


def overview(section: Section, rows: Listing | None) -> Overview:
    """`rows` is None for a check about all inputs."""
    return _of_all_inputs(section) if rows is None else _of_rows(section, rows)


def _of_rows(section: Section, rows: Listing) -> Overview:
    assert isinstance(section.wording, RowWording) and isinstance(section.found, Summary)
    groups = {}
    failure = None
    urgency = _TO_BLAME.get(section.outcome)
    if urgency is not None and rows.marked[urgency].count:
        groups[_LABELS[urgency]] = rows.marked[urgency]
        text, proofs = section.wording.failure(rows.marked[urgency].first[0], section.found)
        failure = Failure(_abridged(text), proofs)
    if rows.lets_rows_through:
        groups[_LABELS[Urgency.LET_THROUGH]] = rows.marked[Urgency.LET_THROUGH]
    return Overview(groups, failure, is_verified=bool(failure and failure.proofs))


def _of_all_inputs(section: Section) -> Overview:
    """No certificate confirms which real row a witness is, nor any id."""
    wording, found = section.wording, section.found
    if not (isinstance(wording, ModelWording) and isinstance(found, Verdict) and found.status == "refuted"):
        return Overview({})
    if isinstance(found, PairResult) and found.witness:
        shown = found.example or found.witness
        names_a_row = shown.row is not None or shown.row_id is not None
    else:
        names_a_row = isinstance(found, BoundResult) and (found.witness_row is not None or found.row_id is not None)
    text = wording.counter_example(found)
    proofs = [found.certificate] if found.certificate else []
    return Overview({}, Failure(_abridged(text), proofs), is_verified=bool(proofs) and not names_a_row)


def _abridged(line: str) -> str:
    """Without its middle, if it is long. The cuts are at commas, so that no value is left half shown."""
    head_ends = line.rfind(", ", 0, _HEAD)
    tail_starts = line.find(", ", max(len(line) - _TAIL, 0))
    if len(line) <= _HEAD + _TAIL or not 0 <= head_ends < tail_starts:
        return line
    return f"{line[:head_ends]}, …{line[tail_starts:]}"
