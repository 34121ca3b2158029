"""Small models that a naive importer reads wrongly, against the scores that their libraries gave."""

import numpy as np
import pandas as pd
import pytest
import sklearn

from auditor.errors import InputError
from auditor.importers import load_model
from auditor.importers.parity import check_parity, library_predictor
from auditor.importers.probes import chosen_splits, plain_rows, probes
from auditor.importers.source import identify
from auditor.model.grid import Grid
from auditor.model.predict import scores
from auditor.model.rows import encode_frame
from tests.support.importing import library_scores
from tests.support.paths import SHARED, needs_shared

pytestmark = needs_shared
TRAPS = sorted(path.parent for path in SHARED.glob("traps/*/about.txt"))
MARKED = [trap for trap in TRAPS if (trap / "about.txt").read_text().startswith("REFUSE:")]
REFUSED = [trap for trap in MARKED if trap.name != "catboost-ctr"]  # its target statistics are written out exactly
READ = [trap for trap in TRAPS if trap not in REFUSED]
CAUSES = {"lgb-linear-tree": "linear trees"}
ARCHIVES_FROM = "1.9."  # another scikit-learn may be unable to load them, though treeproof reads them all the same


def model_file(trap):
    return next(trap.glob("model.*"))


def is_from_another_scikit_learn(trap):
    return model_file(trap).suffix == ".skops" and not sklearn.__version__.startswith(ARCHIVES_FROM)


def recorded(trap, model):
    """The trap's rows, encoded, and the scores that its library gave them when the trap was made."""
    table = pd.read_csv(trap / "rows.csv", dtype=str, keep_default_na=False)
    return encode_frame(model.features, table), table.filter(regex="^expected").map(float).to_numpy()


def allowances(model):
    return [Grid(model).allowance(output) for output in range(len(model.outputs))]


@pytest.mark.parametrize("trap", READ, ids=lambda trap: trap.name)
def test_scores_are_the_librarys(trap):
    model = load_model(model_file(trap))
    X, expected = recorded(trap, model)
    assert (np.abs(scores(model, X) - expected) <= allowances(model)).all()
    assert max(allowances(model)) < 1e-5 * model.magnitude
    parity = check_parity(model_file(trap), model, X)
    if parity.reason and is_from_another_scikit_learn(trap):
        assert f"the file is from scikit-learn {ARCHIVES_FROM}" in parity.reason
    else:
        assert parity.rows == len(X)


@pytest.mark.parametrize("trap", READ, ids=lambda trap: trap.name)
def test_the_import_and_the_parity_check_each_agree_with_a_users_own_call(trap):
    """The parity check compares those two with each other, so it cannot see a fault that they share."""
    if is_from_another_scikit_learn(trap):
        pytest.skip(f"a user's own call needs scikit-learn {ARCHIVES_FROM}x, which saved the file")
    path = model_file(trap)
    model = load_model(path)
    rows, _ = recorded(trap, model)
    around_splits = [row for _, row in probes(model, rows, chosen_splits(model, 10**6))]
    X = np.array([*rows, *plain_rows(model), *around_splits])
    expected = library_scores(path, model, X)
    assert (np.abs(scores(model, X) - expected) <= allowances(model)).all()
    # CatBoost can read two spellings of one decimal as neighbouring floats, and the parity check spells them anew.
    np.testing.assert_allclose(library_predictor(identify(path), model)(X).scores, expected, rtol=0, atol=1e-15)


@pytest.mark.parametrize("trap", REFUSED, ids=lambda trap: trap.name)
def test_what_cannot_be_represented_is_refused_by_name(trap):
    with pytest.raises(InputError, match=CAUSES.get(trap.name, "not supported|cannot be represented")):
        load_model(model_file(trap))
