"""A proof about several sums is judged the same, whether or not the sums that it never reads get a table."""

import json

import pytest

from auditor import Auditor
from auditor.trusted.certificates import Checker
from auditor.trusted.claims import evidence
from tests.support.paths import CASES
from tests.trusted.test_whole_tables import outcome


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    """That one feature cannot cross both cut-offs. Its question has three sums."""
    auditor = Auditor(CASES / "classifier/tumours.json")
    found = auditor.sensitivity("radius", decision=True, cutoff=[0.3, 0.7], exact=False)
    return found.certificate.save(tmp_path_factory.mktemp("jump") / "honest.json")


def test_honest_and_edited_proofs_get_the_same_verdict_as_with_every_table(honest, monkeypatch):
    document = json.loads(honest.read_bytes())
    paths = [honest]
    for number, steps in enumerate(
        [".", ".1", ".2", ".3", "0:0 .2 .2", "0:0 .2 .1", "0:0 . .2", "0:0 .2 +0", "+0", ""]
    ):
        document["evidence"]["proofs"][0] = [steps]
        paths.append(honest.with_name(f"{number}.json"))
        paths[-1].write_text(json.dumps(document))
    checker = Checker()
    said = [outcome(checker, path) for path in paths]
    assert {text.startswith("INVALID") for text in said} == {False, True}
    monkeypatch.setattr(evidence, "sums_left_unread", lambda proof, count: set())
    assert [outcome(checker, path) for path in paths] == said


def test_a_sum_that_is_wrongly_left_without_a_table_proves_nothing(honest, monkeypatch):
    monkeypatch.setattr(evidence, "sums_left_unread", lambda proof, count: set(range(count)))
    assert outcome(Checker(), honest).startswith("INVALID")
