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
_END_OF_TREES = "\nend of trees"
_EARLY_IMPORTANCES = "\nfeature importances:"  # up to 2.1, this title is all that marks the end of the trees
# The Python package adds the labels as a last line. A model that was first saved by 2.1 or earlier has no parameters.
_LABELS = r"\npandas_categorical:\S.*\s*"
_COMPLETE_TAIL = rf"(\nend of parameters\s*|{_LABELS})\Z"
_COMPLETE_EARLY_TAIL = rf"(\n|{_LABELS})\Z"


class Parts(NamedTuple):
    heading: dict[str, str]
    blocks: list[dict[str, str]]
    body: str  # the text of those two
    tail: str  # all that follows the trees
    marks_end: bool  # whether it has "end of trees", as from 2.2


def parse(text: str) -> Parts:
    marks_end = _END_OF_TREES in text
    body, end, tail = text.partition(_END_OF_TREES if marks_end else _EARLY_IMPORTANCES)
    if "\nend of parameters" in tail:
        _check_sections(tail)
    if not end or not re.search(_COMPLETE_TAIL if marks_end else _COMPLETE_EARLY_TAIL, tail):
        raise InputError("the file is cut off")
    if "\nend of parameters" not in tail:
        _check_short_tail(tail)
    heading, *blocks = map(_entries, re.split(r"\nTree=\d+", body))
    if "boost_from_average" in heading or any("leaf_parent" in block for block in blocks):
        raise InputError("the file is from LightGBM 2.0.6 or earlier, whose format is not read; train the model again")
    refuse_unknown(heading, _HEADING_KEYS, "the heading")
    version = heading["version"] if marks_end else heading.get("version", "v2")
    if version not in ("v2", "v3", "v4"):
        raise InputError(f"LightGBM's format {version!r:.60} is not supported; {REMEDY}")
    if version != "v2" and not marks_end:
        raise InputError("the file is damaged: it lacks the line 'end of trees'; save it again")
    return Parts(heading, blocks, body, tail, marks_end)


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


def _check_short_tail(tail: str) -> None:
    """Refuse a tail that does not reach the end of the parameters, unless it never had any."""
    if "\nparameters:" in tail:
        raise InputError("the file is cut off")
    _check_sections(tail)
    if not all(re.fullmatch(r"|.+=\d+|.+:.*", line) for line in tail.split("\n")):
        raise InputError("the file is cut off")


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
