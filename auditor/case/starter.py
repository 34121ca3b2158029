"""Writes a commented case that runs as it is."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.importers import load_model
from auditor.model.model import Model
from auditor.model.notes import print_note
from auditor.model.predict import scores
from auditor.model.space import Space
from auditor.tables.table import Table, read_table

_SAMPLE = 20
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
    groups = _usable(model, table)
    predictions = model.link(scores(model, table.X[:1000]))[:, 0]
    pick: dict[str, Any] = {"output": model.outputs[0]} if len(model.outputs) > 1 else {}
    if decides := bool(model.classes):
        guarantee: dict[str, Any] = {"decision": True}
    else:
        guarantee = {"within": float(f"{predictions.std() / 4 or abs(predictions[0]) / 10 or 1:.1g}"), **pick}
    limit = {"raw": True, "at_most": 10} if decides and pick else {"at_most": float(f"{predictions.max():.2g}")}
    change = guarantee if decides else {"at_most": guarantee["within"], **pick}
    change = change | ({} if decides or model.link.name == "identity" else {"at_most": 0.1, "raw": True})
    examples = ['"*": {missing: false}', *_narrowed(model, table, groups)]

    def entry(file: Path, options: Mapping[str, Any]) -> str:
        path = Path(os.path.relpath(file.parent.resolve() / file.name, target.parent.resolve())).as_posix()
        return "\n".join(f"  {key}: {_yaml(value)}" for key, value in {"file": path, **options}.items())

    return _TEMPLATE.format(
        name=_yaml(target.name),
        title=_yaml(f"Audit of {source.name}"),
        model=entry(source, imports),
        data=entry(data, reading),
        features="\n".join(
            [*(f"  {_yaml(n)}: {_yaml(g)}" for n, g in groups.items()), *(f"  # {e}" for e in examples)]
        ),
        guarantee=_yaml(guarantee),
        sample=_SAMPLE,
        sensitivity=_yaml({"vary": Space(model, groups).names[0], **change}),
        bound=_yaml(limit | pick),
    )


def _usable(model: Model, table: Table) -> dict[str, Any]:
    """The one-hot groups that the table's columns imply, so that explanations speak of those columns."""
    groups = {name: {"one_hot": {c: str(label) for c, label in g.items()}} for name, g in table.groups.items()}
    try:
        Space(model, groups)
    except InputError:
        return {}
    return groups


def _narrowed(model: Model, table: Table, groups: Mapping[str, Any]) -> list[str]:
    """A setting for each of the first numeric features, from the range that it has in the table."""
    grouped, lines = {column for group in groups.values() for column in group["one_hot"]}, []
    for f, x in zip(model.features, table.X.T):
        if f.numeric and f.name not in grouped and len(x := x[~np.isnan(x)]):
            whole = {"integer": True} if (x == np.round(x)).all() else {}
            lines.append(f"{_yaml(f.name)}: {_yaml({'min': float(x.min()), 'max': float(x.max()), **whole})}")
    return lines[:20]


def _yaml(value: Any) -> str:
    """One line, with quotes around any text that could be read as something else."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_yaml(key)}: {_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_yaml, value)) + "]"
    if not isinstance(value, str):
        return json.dumps(value).removesuffix(".0")
    if re.fullmatch(r"(\.\./)*[A-Za-z_]([\w./ -]*\w)?", value) and value.lower() != "null":
        return value
    return '"' + "".join(c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08x}" for c in value) + '"'
