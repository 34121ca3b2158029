"""The models, the table and the domain that claims are about, as report.json describes them.

Keys that are `NotRequired` are absent from the reports of earlier releases.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

from auditor.model.feature import Label
from auditor.model.space import Space
from auditor.report import words


class DescribedFeature(TypedDict):
    name: str
    domain: str  # in words
    type: NotRequired[str]  # these three are absent from `compared`
    precision: NotRequired[str | None]
    code: NotRequired[str | None]


class DescribedParity(TypedDict):
    """It also has the figures of the comparison."""

    method: str  # library, logged or none
    sentence: str


class DescribedModel(TypedDict):
    sha256: str
    source: dict[str, Any]
    trees: int
    nodes: int
    features: list[DescribedFeature]
    outputs: list[str]
    classes: list[Label]
    link: str
    sum_precision: str
    allowances: list[float]


class ModelFile(DescribedModel):
    file: str
    file_sha256: str


class PreviousModel(ModelFile):
    compared: list[DescribedFeature]  # the domain on which the two models are compared
    parity: DescribedParity


class DescribedData(TypedDict):
    file: str
    file_sha256: str
    table_rows: int
    id: str | None
    rows: int  # the case's: those of the table, or its sample
    outside: NotRequired[int]
    notes: NotRequired[list[str]]


class Subject(TypedDict):
    """The part of a report that is known before any check runs."""

    treeproof: str
    build: NotRequired[str]
    solver: str
    parity: DescribedParity
    previous: PreviousModel | None
    data: DescribedData | None
    model: ModelFile
    domain: list[dict[str, Any]]


def describe_features(space: Space) -> list[DescribedFeature]:
    return [
        {
            "name": variable.name,
            "type": variable.feature.type,
            "precision": variable.feature.precision if variable.feature.numeric else None,
            "domain": variable.extent(),
            "code": variable.code,
        }
        for variable in space.variables
    ]


def describe_domain(space: Space) -> list[DescribedFeature]:
    return [{"name": variable.name, "domain": variable.extent()} for variable in space.variables]


def describe_model(space: Space) -> DescribedModel:
    model = space.model
    return {
        "sha256": model.sha256,
        "source": model.source,
        "trees": len(model.nodes.output),
        "nodes": len(model.nodes.feature),
        "features": describe_features(space),
        "outputs": list(model.outputs),
        "classes": list(model.classes),
        "link": model.link.name,
        "sum_precision": model.precision,
        "allowances": [space.grid.allowance(output) for output in range(len(model.outputs))],
    }


def models_with_parity(subject: Subject) -> list[tuple[ModelFile, DescribedParity]]:
    """The model, and then the previous model if there is one."""
    models = [(subject["model"], subject["parity"])]
    if previous := subject["previous"]:
        models.append((previous, previous["parity"]))
    return models


def precision_of(model: DescribedModel) -> str:
    """How exactly the library reads inputs and adds leaves, in words."""
    precisions = sorted({feature["precision"] or "" for feature in model["features"]} - {""})
    reading = f"numbers are read as {' and '.join(precisions)}" if precisions else "no input is a number"
    if allowance := max(model["allowances"]):
        return f"{reading}; the library's score may be up to {words.upward(allowance)} from the exact one"
    return f"{reading}; the sum is exact"


def by_domain(features: Sequence[DescribedFeature]) -> dict[str, list[DescribedFeature]]:
    groups: dict[str, list[DescribedFeature]] = {}
    for feature in features:
        groups.setdefault(feature["domain"], []).append(feature)
    return groups


def other_domains(subject: Subject) -> dict[str, list[DescribedFeature]]:
    """The features that have other values than the model's own, where a claim involves the previous model."""
    previous = subject["previous"]
    if not previous:
        return {}
    own = {(feature["name"], feature["domain"]) for feature in subject["model"]["features"]}
    domains = {"For the previous model alone": previous["features"], "Where the two are compared": previous["compared"]}
    differing = {}
    for title, features in domains.items():
        if others := [feature for feature in features if (feature["name"], feature["domain"]) not in own]:
            differing[title] = others
    return differing
