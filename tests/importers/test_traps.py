"""Small models that a naive importer reads wrongly, against the scores that their libraries gave."""

import numpy as np
import pandas as pd
import pytest

from auditor.errors import InputError
from auditor.importers import load_model
from auditor.importers.parity import check_parity
from auditor.model.grid import Grid
from auditor.model.predict import scores
from auditor.model.rows import encode_frame
from tests.support.paths import SHARED, needs_shared

pytestmark = needs_shared
TRAPS = sorted(path.parent for path in SHARED.glob("traps/*/about.txt"))
REFUSED = [trap for trap in TRAPS if (trap / "about.txt").read_text().startswith("REFUSE:")]
CAUSES = {"catboost-ctr": "CTR splits", "lgb-linear-tree": "linear trees"}


def model_file(trap):
    return next(trap.glob("model.*"))


@pytest.mark.parametrize("trap", [trap for trap in TRAPS if trap not in REFUSED], ids=lambda trap: trap.name)
def test_scores_are_the_librarys(trap):
    model = load_model(model_file(trap))
    table = pd.read_csv(trap / "rows.csv", dtype=str, keep_default_na=False)
    expected = table.filter(regex="^expected").map(float).to_numpy()
    X = encode_frame(model.features, table)
    allowance = [Grid(model).allowance(output) for output in range(len(model.outputs))]
    assert (np.abs(scores(model, X) - expected) <= allowance).all()
    assert max(allowance) < 1e-5 * model.magnitude
    assert check_parity(model_file(trap), model, X).rows == len(table)


@pytest.mark.parametrize("trap", REFUSED, ids=lambda trap: trap.name)
def test_what_cannot_be_represented_is_refused_by_name(trap):
    with pytest.raises(InputError, match=CAUSES.get(trap.name, "not supported|cannot be represented")):
        load_model(model_file(trap))
