"""Explanations of models that are easy to misread hold in the library, up to the very edge of every cell."""

import random

import numpy as np
import pandas as pd
import pytest

from auditor import Auditor, load_model
from auditor.evidence.recheck import recheck
from auditor.model.space import Space
from auditor.model.variable import cells_in
from auditor.solvers.budget import Budget
from tests.support.claims import accepted
from tests.support.importing import library_scores
from tests.support.paths import SHARED, needs_shared

pytestmark = needs_shared
TRAPS = sorted(p.parent for p in SHARED.glob("traps/*/about.txt") if not p.read_text().startswith("REFUSE:"))


def sample(variable, cells, rng):
    allowed = list(cells_in(cells))
    cell = rng.choice([allowed[0], allowed[-1], rng.choice(allowed)])
    edges = [variable.low[cell], variable.high[cell]] if cell < len(variable.low) else []
    return rng.choice([*(x for x in edges if abs(x) < 1e30), variable.example(cell)])


@pytest.mark.parametrize("trap", TRAPS, ids=lambda trap: trap.name)
def test_an_explanation_holds_in_the_library(trap, tmp_path):
    source, rng = next(trap.glob("model.*")), random.Random(0)
    model, table = load_model(source), pd.read_csv(trap / "rows.csv", dtype=str, keep_default_na=False)
    auditor, space, output = Auditor(model), Space(model), len(model.outputs) - 1
    rows, limits, rounding = [], [], 200 * space.grid.allowance(output) / model.span(output)
    for i, radius in zip(rng.sample(range(len(table)), 3), (2, 5, 20)):
        why = auditor.explain(table.iloc[i], radius=radius + rounding, output=output)
        claim = accepted(why.certificate, tmp_path)
        assert claim.status == 0 and why.minimal
        assert recheck(claim, [model], Budget(nodes=2000)) != "contradicted"
        rows += [tuple(sample(v, cells, rng) for v, cells in zip(space.variables, why.box)) for _ in range(200)]
        limits += [claim.claim["goal"]["interval"]] * 200
    scores = library_scores(source, model, np.array(list(map(space.encode, rows))))[:, output]
    low, high = np.transpose(limits)
    assert ((low <= scores) & (scores <= high)).all()
