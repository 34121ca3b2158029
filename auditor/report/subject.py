"""The model and the domain that claims are about, as reports describe them."""

from __future__ import annotations

from typing import Any

from auditor.model.space import Space


def describe_model(space: Space) -> dict[str, Any]:
    model = space.model
    features = [
        {
            "name": v.name,
            "type": v.feature.type,
            "precision": v.feature.precision if v.feature.numeric else None,
            "domain": v.extent(),
            "code": v.code,
        }
        for v in space.variables
    ]
    return {
        "sha256": model.sha256,
        "source": model.source,
        "trees": len(model.nodes.output),
        "nodes": len(model.nodes.feature),
        "features": features,
        "outputs": list(model.outputs),
        "classes": list(model.classes),
        "link": model.link.name,
        "sum_precision": model.precision,
        "allowances": [space.grid.allowance(output) for output in range(len(model.outputs))],
    }
