"""The parts of LightGBM's text format: a heading, a block for each tree, and a tail of sections."""

from __future__ import annotations

import re
from typing import NamedTuple

from auditor.errors import InputError, at
from auditor.importers.decoding import read_json
from auditor.importers.fields import REMEDY, refuse_unknown
from auditor.importers.options import as_label
from auditor.model.feature import Label

_HEADING_KEYS = (
    "tree version num_class num_tree_per_iteration label_index max_feature_idx objective average_output feature_names "
    "monotone_constraints feature_infos tree_sizes"
)
_COMPLETE_TAIL = r"\nend of parameters\s*(\npandas_categorical:\S.*\s*)?\Z"


class Parts(NamedTuple):
    heading: dict[str, str]
    blocks: list[dict[str, str]]
    tail: str  # all that follows "end of trees"


def parse(text: str) -> Parts:
    body, end, tail = text.partition("\nend of trees")
    if "\nend of parameters" in tail:
        _check_sections(tail)
    if not end or not re.search(_COMPLETE_TAIL, tail):
        raise InputError("the file is cut off")
    heading, *blocks = map(_entries, re.split(r"\nTree=\d+", body))
    refuse_unknown(heading, _HEADING_KEYS, "the heading")
    if heading["version"] not in ("v2", "v3", "v4"):
        raise InputError(f"LightGBM's format {heading['version']!r:.60} is not supported; {REMEDY}")
    return Parts(heading, blocks, tail)


def _entries(lines: str) -> dict[str, str]:
    """Lines of key=value. A bare key has an empty value."""
    parts = (line.partition("=") for line in lines.split("\n") if line)
    return {key: value for key, _, value in parts}


def _check_sections(tail: str) -> None:
    """Refuse a section that is unknown. Its title is a line that is neither an importance (name=count) nor a parameter.

    The parameters are left open: they are a record of the training, and LightGBM predicts without them.
    """
    before, _, rest = tail.partition("\nparameters:")
    _, _, after = rest.partition("\nend of parameters")
    lines = [line for line in before.split("\n") if not re.fullmatch(r".+=\d+", line)] + after.split("\n")
    titles = [line.partition(":")[0].replace(" ", "_") for line in lines if ":" in line]
    refuse_unknown(titles, "feature_importances pandas_categorical", "the file", "section")


def saved_labels(tail: str) -> list[list[Label]]:
    """The labels of each pandas category in the training frame, in column order."""
    line = tail.partition("\npandas_categorical:")[2].strip()
    if not line:
        return []
    with at("pandas_categorical"):
        lists = read_json(line.encode()) or ()
        return [[as_label(label) for label in labels] for labels in lists]


def declared_categorical(tail: str) -> list[int]:
    """The columns that the training parameters name as categorical."""
    declared = re.search(r"^\[categorical_feature: ([\d,]+)\]", tail, re.MULTILINE)
    if declared is None:
        return []
    return [int(index) for index in declared[1].split(",")]
