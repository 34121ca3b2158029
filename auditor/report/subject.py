"""The model and the domain that claims are about, as reports describe them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from auditor.model.space import Space


def describe_features(space: Space) -> list[dict[str, Any]]:
    return [
        {
            "name": v.name,
            "type": v.feature.type,
            "precision": v.feature.precision if v.feature.numeric else None,
            "domain": v.extent(),
            "code": v.code,
        }
        for v in space.variables
    ]


def describe_domain(space: Space) -> list[dict[str, Any]]:
    return [{"name": v.name, "domain": v.extent()} for v in space.variables]


def describe_model(space: Space) -> dict[str, Any]:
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


def by_domain(features: Sequence[Mapping[str, Any]]) -> dict[str, list[Mapping[str, Any]]]:
    groups: dict[str, list[Mapping[str, Any]]] = {}
    for feature in features:
        groups.setdefault(feature["domain"], []).append(feature)
    return groups


def other_domains(report: Mapping[str, Any]) -> dict[str, list[Mapping[str, Any]]]:
    """The features that have other values than the model's own, where a claim involves the previous model."""
    if not report["previous"]:
        return {}
    own = {(feature["name"], feature["domain"]) for feature in report["model"]["features"]}
    domains = {}
    for title, key in (("For the previous model alone", "features"), ("Where the two are compared", "compared")):
        if differing := [f for f in report["previous"][key] if (f["name"], f["domain"]) not in own]:
            domains[title] = differing
    return domains
