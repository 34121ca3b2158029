"""A table on the whole domain accepts just the short proofs that a table on the proof's own box does."""

import json
import random

from auditor import Auditor
from auditor.trusted import whole_tables
from auditor.trusted.certificates import Checker
from auditor.trusted.reading import Invalid
from tests.support.paths import CASES


def outcome(checker, path):
    try:
        return checker.check(path).sentence
    except Invalid as fault:
        return f"INVALID: {fault}"


def test_both_say_the_same_of_honest_and_of_edited_proofs(tmp_path, monkeypatch):
    rng = random.Random(0)
    auditor = Auditor(CASES / "diabetes/diabetes.json")
    header, *rows = (line.split(",") for line in (CASES / "diabetes/patients.csv").read_text().splitlines())
    names = [feature.name for feature in auditor.model.features]
    paths = []
    for number, row in enumerate(rows[:8]):
        values = {name: float(value) for name, value in zip(header, row) if name in names}
        honest = auditor.explain(values, within=50).certificate.save(tmp_path / f"{number}.json")
        document = json.loads(honest.read_bytes())
        steps = document["evidence"]["proofs"][0][0].split()
        steps[rng.randrange(len(steps))] = rng.choice(steps)
        document["evidence"]["proofs"][0] = [" ".join(steps)]
        edited = tmp_path / f"{number}-edited.json"
        edited.write_text(json.dumps(document))
        paths += [honest, edited]

    def outcomes(uses_before_building):
        monkeypatch.setattr(whole_tables, "USES_BEFORE_BUILDING", uses_before_building)
        checker = Checker()
        said = [outcome(checker, path) for path in paths]
        (space,) = checker.spaces.values()
        return said, len(checker.whole_tables(space).tables)

    said, tables = outcomes(uses_before_building=10**9)
    assert tables == 0
    assert {text.startswith("INVALID") for text in said} == {False, True}
    assert outcomes(uses_before_building=0) == (said, 2)
