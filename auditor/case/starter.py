"""Writes a commented case that runs as it is."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auditor.case.quoting import as_yaml
from auditor.errors import InputError
from auditor.importers import load_model
from auditor.model.model import Model
from auditor.model.notes import print_note
from auditor.model.predict import scores
from auditor.model.space import Space
from auditor.tables.table import Table, read_table

_SAMPLE = 20  # rows that the case explains
_ROWS_PREDICTED = 1000  # to choose limits on the scale of the predictions
_MOST_EXAMPLES = 20  # of settings for features
_TEMPLATE = """\
# Run it with `audit run {name}`. Paths are relative to this file.
version: 1
name: {title}

model:
{model}
  # sha256: ...           # refuse any other file
  # previous: old.json    # the model in use, to compare with

data:
{data}
  # id: customer          # a column that names each row
  # logged: prediction    # a column of the deployed model's predictions, which must match

# Claims hold for every input that the model accepts, missing values and unseen categories included.
# Narrow that here, and explanations get shorter. A row outside the domain cannot be explained.
# `integer: true` also makes a threshold such as 2.5000000000000004 print as a whole number.
features:
{features}

defaults:
  timeout: 60             # seconds for each row or claim; `nodes` is a budget that repeats exactly

checks:
  - name: Each prediction has a reason
    explain: {guarantee}
    rows: {{sample: {sample}}}    # leave this out for every row
    # gate: {{max_features: 5, mostly: 0.95}}    # fail if explanations must be longer

  # - name: This feature hardly matters
  #   sensitivity: {sensitivity}

  # - name: Predictions stay in range
  #   bound: {bound}
  #   waiver: {{reason: under review, expires: 2030-12-31}}
"""


def starter(target: Path, source: Path, data: Path, imports: Mapping[str, Any], reading: Mapping[str, Any]) -> str:
    """The text of a case to be saved as `target`, given the options for the model and for the table.

    The notes on the table go to standard error.
    """
    model = load_model(source, **imports)
    table = read_table(data, model.features, keep_unseen=True, **reading)
    for note in table.notes:
        print_note(note)
    groups = _usable_groups(model, table)
    predictions = model.link(scores(model, table.X[:_ROWS_PREDICTED]))[:, 0]
    guarantee = _guarantee(model, predictions)
    return _TEMPLATE.format(
        name=as_yaml(target.name),
        title=as_yaml(f"Audit of {source.name}"),
        model=_file_section(source, imports, target),
        data=_file_section(data, reading, target),
        features=_features_section(model, table, groups),
        guarantee=as_yaml(guarantee),
        sample=_SAMPLE,
        sensitivity=as_yaml({"vary": Space(model, groups).names[0], **_allowed_change(model, guarantee)}),
        bound=as_yaml(_bound(model, predictions)),
    )


def _first_output(model: Model) -> dict[str, Any]:
    """The option that picks an output, which only a model with several needs."""
    return {"output": model.outputs[0]} if len(model.outputs) > 1 else {}


def _guarantee(model: Model, predictions: NDArray[np.float64]) -> dict[str, Any]:
    """What an explanation keeps: the decision, or the prediction within about a quarter of a standard deviation."""
    if model.classes:
        return {"decision": True}
    tolerance = predictions.std() / 4
    if not tolerance:  # the predictions are all alike
        tolerance = abs(predictions[0]) / 10 or 1
    return {"within": _rounded(tolerance, digits=1), **_first_output(model)}


def _allowed_change(model: Model, guarantee: dict[str, Any]) -> dict[str, Any]:
    """The limit of the sensitivity check. Under a link, it is on the raw score."""
    if model.classes:
        return guarantee
    if model.link.name == "identity":
        return {"at_most": guarantee["within"], **_first_output(model)}
    return {"at_most": 0.1, **_first_output(model), "raw": True}


def _bound(model: Model, predictions: NDArray[np.float64]) -> dict[str, Any]:
    """The options of the bound check. With several classes, one probability depends on every score, so it is raw."""
    if model.classes and len(model.outputs) > 1:
        return {"raw": True, "at_most": 10, **_first_output(model)}
    return {"at_most": _rounded(predictions.max(), digits=2), **_first_output(model)}


def _rounded(x: float, digits: int) -> float:
    """To this many significant digits."""
    return float(f"{x:.{digits}g}")


def _file_section(file: Path, options: Mapping[str, Any], target: Path) -> str:
    """The lines that name a file, relative to the case, and say how to read it."""
    absolute = file.parent.resolve() / file.name  # a link keeps its own name
    relative = Path(os.path.relpath(absolute, target.parent.resolve()))
    entries = {"file": relative.as_posix(), **options}
    return "\n".join(f"  {key}: {as_yaml(value)}" for key, value in entries.items())


def _features_section(model: Model, table: Table, groups: Mapping[str, Any]) -> str:
    """The lines that declare the groups, and then comments that show how to narrow the domain."""
    lines = [f"  {as_yaml(name)}: {as_yaml(group)}" for name, group in groups.items()]
    lines.append('  # "*": {missing: false}')
    lines.extend(f"  # {setting}" for setting in _ranges_in_table(model, table, groups))
    return "\n".join(lines)


def _usable_groups(model: Model, table: Table) -> dict[str, Any]:
    """The one-hot groups that the table's columns imply, so that explanations speak of those columns."""
    groups = {}
    for name, members in table.groups.items():
        groups[name] = {"one_hot": {column: str(label) for column, label in members.items()}}
    try:
        Space(model, groups)
    except InputError:
        return {}
    return groups


def _ranges_in_table(model: Model, table: Table, groups: Mapping[str, Any]) -> list[str]:
    """A setting for each of the first numeric features, from the range that it has in the table."""
    grouped = {column for group in groups.values() for column in group["one_hot"]}
    lines = []
    for feature, column in zip(model.features, table.X.T):
        x = column[~np.isnan(column)]
        if not feature.numeric or feature.name in grouped or not len(x):
            continue
        setting: dict[str, Any] = {"min": float(x.min()), "max": float(x.max())}
        if (x == np.round(x)).all():
            setting["integer"] = True
        lines.append(f"{as_yaml(feature.name)}: {as_yaml(setting)}")
    return lines[:_MOST_EXAMPLES]
