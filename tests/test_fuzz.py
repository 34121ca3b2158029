"""Damaged input to each of our own readers gives a result or one clean error. FUZZ_EXAMPLES makes the run longer."""

import json
import os
from contextlib import suppress

import pytest
import yaml
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from auditor import checker, load_model, run_case
from auditor.errors import InputError
from auditor.model.space import Space
from tests.support.cases import loan_case
from tests.support.claims import NAMES, loan_certificates, write
from tests.support.ensembles import random_document
from tests.support.paths import CASES

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "150"))
FUZZ = settings(
    max_examples=EXAMPLES, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
MIXED = random_document(
    1,
    trees=4,
    outputs=2,
    features=[
        {"name": "x", "type": "numeric", "precision": "float32", "missing_range": [1.25, 1.5]},
        {"name": "x_a", "type": "numeric"},
        {"name": "x_b", "type": "boolean", "missing": False},
        {"name": "c", "type": "categorical", "categories": ["a", 1, "b or c"], "other": True},
    ],
) | {"link": {"name": "sigmoid", "scale": 2}, "classes": ["no", "yes"], "cutoff": 0.5, "source": {"notes": ["n"]}}
MIXED["sum"] |= {"extra_operations": 1, "slack": 0.0}

WORDS = ["", "*", "x_*", "x", "x_a", "x_b", "c", "a", "income", "status", "missing", "2%", "1e999", "\ud800", "\0", "²"]
EDGES = [0, 1, -1, 2, 1.0, -0.0, 0.5, 5e-324, 3.5e38, 1.7976931348623157e308, -1e308, 2**53 + 1, 2**64, 10**400]
SCALARS = st.sampled_from([None, True, False, *WORDS, *EDGES, float("nan"), float("inf")]) | st.text(max_size=3)
KEYS = st.sampled_from(WORDS)
VALUES = (
    SCALARS | st.lists(SCALARS | st.lists(SCALARS, max_size=2), max_size=3) | st.dictionaries(KEYS, SCALARS, max_size=2)
)
PIECES = "x x_a x_b c a 1 2.5 -0 1e39 1e999 .5 ٣ < <= > ≥ = != is not in one of and or missing , ( ) [ ] \" ' \\ İ"
TERMS = st.lists(st.sampled_from([*PIECES.split(), "is not", "or missing", "\n", "ıs", "iſ"]), max_size=7).flatmap(
    lambda pieces: st.sampled_from([" ", ""]).map(lambda gap: gap.join(pieces))
)


def places(value):
    for key in list(value) if type(value) is dict else range(len(value)) if type(value) is list else ():
        yield value, key
        yield from places(value[key])


@st.composite
def damaged(draw, document):
    """A copy with up to three parts replaced, removed or copied from elsewhere."""
    document = json.loads(json.dumps(document))
    for _ in range(draw(st.integers(1, 3))):
        found = list(places(document))
        (parent, key), (other, its) = (found[draw(st.integers(0, len(found) - 1))] for _ in range(2))
        match draw(st.integers(0, 4)):
            case 0 if len(found) > 1 and (parent is not document or len(parent) > 1):
                del parent[key]
            case 1:
                parent[key] = json.loads(json.dumps(other[its]))
            case _:
                parent[key] = draw(VALUES)
    return document


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@pytest.fixture(scope="module")
def originals():
    return loan_certificates()


@FUZZ
@given(damaged(MIXED) | damaged(MIXED | {"trees": [{"nodes": [1]}]}))
@example(MIXED | {"link": {"name": "exp", "scale": float("nan")}})
@example(MIXED | {"classes": [0.0, 1.0]})
def test_a_model_that_loads_is_the_same_to_the_checker(folder, document):
    (folder / "fuzzed.json").write_text(json.dumps(document))
    try:
        space = Space(load_model(folder / "fuzzed.json"))
    except InputError:
        return
    assert load_model(json.loads(space.model.canonical)).sha256 == space.model.sha256
    theirs = checker.read_space([checker.read_model(json.loads(space.model.canonical))], space.domain_json)
    assert [len(v.values) for v in theirs.variables] == [v.size for v in space.variables]
    assert (theirs.k, theirs.delta(0, 0)) == (space.grid.k, space.grid.deltas[0])


SETTINGS = {
    "x": {"min": 0, "max": 3, "integer": True, "missing": False, "code": "R1"},
    "c": {"categories": ["a", 1], "other": False},
    "g": {"one_hot": {"x_a": "p", "x_b": "q"}, "categories": ["p"]},
    "*": {"min": -1, "missing": True},
}


@FUZZ
@given(damaged(SETTINGS) | damaged({"g": {"one_hot": ["x_a", "x_b"]}}) | damaged({"g": {"one_hot": "x_*"}}) | VALUES)
def test_settings_that_are_read_give_the_checker_the_same_cells(features):
    try:
        space = Space(load_model(MIXED), features)
    except InputError:
        return
    theirs = checker.read_space([checker.read_model(json.loads(space.model.canonical))], json.loads(space.domain_text))
    assert [len(v.values) for v in theirs.variables] == [v.size for v in space.variables]


@settings(FUZZ, max_examples=4 * EXAMPLES)
@given(st.sampled_from(["", "x ", "x_a ", "c is ", "c ", "1 < x_a "]), TERMS | st.text(max_size=12), st.booleans())
def test_a_term_that_is_read_can_be_printed_and_read_again(spaces, start, text, whole):
    space = spaces[whole]
    try:
        term = space.where(start + text)
    except InputError:
        return
    assert all(space.box(term))
    printed = [literal for literal in term.literals if not literal.endswith("is anything")]
    assert space.box(space.where(printed)) == space.box(term)


@pytest.fixture(scope="module")
def spaces():
    return [Space(load_model(MIXED), {"*": {"integer": whole}}) for whole in (False, True)]


@FUZZ
@given(st.data())
def test_a_certificate_is_accepted_or_invalid(folder, originals, data):
    document = originals[data.draw(st.sampled_from(NAMES))]
    key = data.draw(st.sampled_from(["claim", "evidence", "domain", "models"]))
    with suppress(checker.Invalid):
        found = checker.Checker().check(write(document | {key: data.draw(damaged(document[key]))}, folder))
        assert f"{found.sentence}{checker.say_domain(found.space)}".isprintable()


CASE = (CASES / "loan" / "case.yaml").read_text("utf-8")
SLIPS = st.sampled_from([*"[]{}:,-&*!|>#%@'\"\t\n\0 ", "&a ", "*a", "<<: ", "---\n", "? ", "\ufeff", "9" * 400])


@st.composite
def cases(draw):
    if draw(st.integers(0, 3)):
        content = yaml.safe_load(CASE.replace("2099-12-31", "'2099-12-31'"))
        return yaml.safe_dump(draw(damaged(content | {"checks": [draw(st.sampled_from(content["checks"]))]})))
    at = draw(st.integers(0, len(CASE)))
    return CASE[:at] + draw(SLIPS) + CASE[at + draw(st.integers(0, 3)) :]


@FUZZ
@given(cases())
def test_a_case_runs_or_is_refused(folder, text):
    loan_case(folder).write_bytes(text.encode())
    with suppress(InputError):
        assert run_case(folder / "case.yaml", jobs=1).exit_status in (0, 1, 3)
