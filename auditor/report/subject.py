"""The models, the table and the domain that claims are about, as report.json describes them.

Keys that are `NotRequired` are absent from the reports of earlier releases, or where they would be empty lists.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NotRequired, TypedDict, cast

from auditor.errors import NO_FILE
from auditor.model import formula
from auditor.model.feature import Label
from auditor.model.space import Space
from auditor.model.variable import Variable
from auditor.questions.records import Json, without
from auditor.report import words

_PREVIOUS_ALONE = "For the previous model alone"
_COMPARED = "Where the two are compared"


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
    unused: NotRequired[list[str]]  # those of the features that only formulas and rules read
    rules: NotRequired[list[str]]  # in words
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
    compared_rules: NotRequired[list[str]]
    parity: DescribedParity


class DescribedData(TypedDict):
    file: str
    file_sha256: str | None  # None for a frame
    table_rows: int
    id: str | None
    rows: int  # the case's: those of the table, or its sample
    outside: NotRequired[int]
    notes: NotRequired[list[str]]
    agreement: NotRequired[list[str]]  # of the table with each formula and each rule
    warnings: NotRequired[list[str]]  # of columns that are functions of others, and have no formula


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
            "domain": _extent(space, variable),
            "code": variable.code,
        }
        for variable in space.variables
    ]


def describe_domain(space: Space) -> list[DescribedFeature]:
    return [{"name": variable.name, "domain": _extent(space, variable)} for variable in space.variables]


def _extent(space: Space, variable: Variable) -> str:
    return variable.extent() + ("; read only by formulas and rules" if variable.feature in space.unused else "")


def filled(**lists: list[str]) -> Json:
    """The keys whose lists are not empty."""
    return {key: texts for key, texts in lists.items() if texts}


def _rules(space: Space) -> list[str]:
    return [str(rule) for rule in space.links.rules] if space.links else []


def _describe_inputs(space: Space) -> Json:
    unused = [feature.name for feature in space.unused]
    return {"features": describe_features(space), **filled(unused=unused, rules=_rules(space))}


def describe_comparison(pair: Space) -> Json:
    """The keys of the previous model that state the domain on which the two are compared."""
    return {"compared": describe_domain(pair), **filled(compared_rules=_rules(pair))}


def with_domains(subject: Subject, spaces: Mapping[str, Space]) -> Subject:
    """The subject with all its words for domains written afresh, from the spaces of a case."""
    worded: Json = dict(subject)
    for role in ("model", "previous"):
        if worded[role]:
            worded[role] = without(worded[role], "unused", "rules", "compared_rules") | _describe_inputs(spaces[role])
    if worded["previous"]:
        worded["previous"] |= describe_comparison(spaces["pair"])
    return cast(Subject, worded)


def describe_model(space: Space) -> DescribedModel:
    model = space.model
    described = {
        "sha256": model.sha256,
        "source": model.source,
        "trees": len(model.nodes.output),
        "nodes": len(model.nodes.feature),
        **_describe_inputs(space),
        "outputs": list(model.outputs),
        "classes": list(model.classes),
        "link": model.link.name,
        "sum_precision": model.precision,
        "allowances": [space.grid.allowance(output) for output in range(len(model.outputs))],
    }
    return cast(DescribedModel, described)


def has_file(model: ModelFile) -> bool:
    """A fitted object has none, and its `file_sha256` is that of the model as imported."""
    return not (model["file"].endswith(NO_FILE) and model["file_sha256"] == model["sha256"])


def own_features(model: DescribedModel) -> list[DescribedFeature]:
    """Those that the model itself reads."""
    return [feature for feature in model["features"] if feature["name"] not in model.get("unused", ())]


def formulas_of(subject: Subject) -> list[str]:
    """Those of the audited model's domain, as in "LTV = Amount / Price"."""
    computed = [entry for entry in subject["domain"] if "formula" in entry]
    return [f"{entry['name']} = {formula.to_text(formula.from_json(entry['formula']))}" for entry in computed]


def notes_on(data: DescribedData) -> list[str]:
    return [*data.get("notes", ()), *data.get("agreement", ()), *data.get("warnings", ())]


def models_with_parity(subject: Subject) -> list[tuple[ModelFile, DescribedParity]]:
    """The model, and then the previous model if there is one."""
    models = [(subject["model"], subject["parity"])]
    if previous := subject["previous"]:
        models.append((previous, previous["parity"]))
    return models


def precision_of(model: DescribedModel) -> str:
    """How exactly the library reads inputs and adds leaves, in words."""
    precisions = sorted({feature["precision"] or "" for feature in own_features(model)} - {""})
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
    domains = {_PREVIOUS_ALONE: previous["features"], _COMPARED: previous["compared"]}
    differing = {}
    for title, features in domains.items():
        if others := [feature for feature in features if (feature["name"], feature["domain"]) not in own]:
            differing[title] = others
    return differing


def other_rules(subject: Subject) -> dict[str, list[str]]:
    """All the rules of a claim that involves the previous model, where they are not the model's own."""
    previous = subject["previous"]
    if not previous:
        return {}
    rules = {_PREVIOUS_ALONE: previous.get("rules", []), _COMPARED: previous.get("compared_rules", [])}
    return {title: texts for title, texts in rules.items() if texts != subject["model"].get("rules", [])}
