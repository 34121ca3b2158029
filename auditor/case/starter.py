"""Writes a commented case that runs as it is."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auditor.case.mining.columns import columns_to_mine
from auditor.case.proposals import propose
from auditor.case.quoting import as_yaml
from auditor.case.starter_domain import domain_sections
from auditor.errors import InputError
from auditor.importers import load_model
from auditor.model.model import Model
from auditor.model.notes import print_note
from auditor.model.predict import scores
from auditor.model.space import Space
from auditor.tables.table import Table, read_table

_SAMPLE = 20  # rows that the case explains
_ROWS_PREDICTED = 1000  # to choose limits on the scale of the predictions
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

{domain}

defaults:
  timeout: 60             # seconds for each row or claim; `nodes` is a budget that repeats exactly

checks:
  - name: Each prediction has a reason
    explain: {guarantee}
    rows: {{sample: {sample}}}    # leave this out for every row
    # gate: {{max_features: 5, mostly: 0.95}}    # fail if explanations must be longer

  # - name: This feature hardly matters
  #   sensitivity: {sensitivity}
  #   by: {by}    # count the rows that it affects, for each group of a column

  # - name: How much it matters
  #   effect: {effect}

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
    proposal = propose(model, columns_to_mine(model, table, data, reading), _usable_groups(model, table))
    predictions = model.link(scores(model, table.X[:_ROWS_PREDICTED]))[:, 0]
    guarantee = _guarantee(model, predictions)
    return _TEMPLATE.format(
        name=as_yaml(target.name),
        title=as_yaml(f"Audit of {source.name}"),
        model=_file_section(source, imports, target),
        data=_file_section(data, reading, target),
        domain=domain_sections(proposal, len(table)),
        guarantee=as_yaml(guarantee),
        sample=_SAMPLE,
        sensitivity=as_yaml({"vary": proposal.inputs[0], **_allowed_change(model, guarantee)}),
        by=as_yaml(proposal.inputs[0]),
        effect=as_yaml({"feature": proposal.inputs[0], **_first_output(model)}),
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
    """The limit of the sensitivity check."""
    if model.classes:
        return guarantee
    if model.link.name == "exp":
        return {"percent": 10, **_first_output(model)}
    return {"at_most": guarantee["within"], **_first_output(model)}


def _bound(model: Model, predictions: NDArray[np.float64]) -> dict[str, Any]:
    """The options of the bound check."""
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
