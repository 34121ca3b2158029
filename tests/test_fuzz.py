"""Random input to each of our own readers. FUZZ_EXAMPLES makes the run longer.

Damaged input gives a sound result or one clean error. A reader that refused everything would meet that, so it must
also accept a share of the damaged inputs, and give the clean result for input that is only written in another way.
"""

import csv
import io
import json
import os
from math import nan

import numpy as np
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from auditor import checker, load_model, run_case
from auditor.case.document import Document
from auditor.errors import InputError
from auditor.model.feature import Feature
from auditor.model.space import Space
from auditor.tables.table import read_table
from tests.support.cases import loan_case
from tests.support.claims import NAMES, loan_certificates, write
from tests.support.ensembles import random_document
from tests.support.paths import CASES

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "150"))
FUZZ = settings(
    max_examples=EXAMPLES, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
FEW = settings(FUZZ, max_examples=EXAMPLES // 5)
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


def share_accepted(inputs, accepts, examples=EXAMPLES):
    """Try `accepts` on drawn inputs. It returns whether the reader took one, and asserts what must hold if so."""
    outcomes = []

    @settings(FUZZ, max_examples=examples)
    @given(inputs)
    def attempt(drawn):
        outcomes.append(accepts(drawn))

    attempt()
    return sum(outcomes) / len(outcomes)


def copy_of(value):
    return json.loads(json.dumps(value))


def places(value):
    """Every container within a JSON value, with each of its keys or positions."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@st.composite
def damaged(draw, document):
    """A copy with up to three parts replaced, removed or copied from elsewhere."""
    document = copy_of(document)
    for _ in range(draw(st.integers(1, 3))):
        found = list(places(document))
        positions = st.integers(0, len(found) - 1)
        parent, key = found[draw(positions)]
        donor, donor_key = found[draw(positions)]
        leaves_something = parent is not document or len(parent) > 1
        match draw(st.integers(0, 4)):
            case 0 if leaves_something:
                del parent[key]
            case 1:
                parent[key] = copy_of(donor[donor_key])
            case _:
                parent[key] = draw(VALUES)
    return document


def reordered(value, random):
    """The same JSON value, with the keys of each object in a random order."""
    if isinstance(value, dict):
        return {key: reordered(value[key], random) for key in random.sample(list(value), len(value))}
    if isinstance(value, list):
        return [reordered(item, random) for item in value]
    return value


RANDOMS = st.randoms(use_true_random=True)  # Hypothesis draws only the seed


@st.composite
def rewritten_json(draw, document):
    """The document as another program might write it."""
    indent = draw(st.sampled_from([None, 0, 2, "\t"]))
    return json.dumps(reordered(document, draw(RANDOMS)), indent=indent) + draw(st.sampled_from(["", "\n"]))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


# Models and the settings of their features


def as_the_checker_reads(space):
    """The checker's own reading of the model and the domain, which must have the same cells."""
    theirs = checker.read_space([checker.read_model(json.loads(space.model.canonical))], json.loads(space.domain_text))
    assert [len(v.values) for v in theirs.variables] == [v.size for v in space.variables]
    return theirs


def test_a_model_that_loads_is_the_same_to_the_checker(folder):
    def accepts(document):
        (folder / "fuzzed.json").write_text(json.dumps(document))
        try:
            space = Space(load_model(folder / "fuzzed.json"))
        except InputError:
            return False
        assert load_model(json.loads(space.model.canonical)).sha256 == space.model.sha256
        theirs = as_the_checker_reads(space)
        assert (theirs.k, theirs.delta(0, 0)) == (space.grid.k, space.grid.deltas[0])
        return True

    assert not accepts(MIXED | {"link": {"name": "exp", "scale": nan}})
    accepts(MIXED | {"classes": [0.0, 1.0]})
    assert 0.02 < share_accepted(damaged(MIXED) | damaged(MIXED | {"trees": [{"nodes": [1]}]}), accepts) < 1


@FEW
@given(rewritten_json(MIXED))
def test_a_rewritten_model_is_the_same_model(folder, text):
    (folder / "rewritten.json").write_text(text)
    assert load_model(folder / "rewritten.json").sha256 == load_model(MIXED).sha256


SETTINGS = {
    "x": {"min": 0, "max": 3, "integer": True, "missing": False, "code": "R1"},
    "c": {"categories": ["a", 1], "other": False},
    "g": {"one_hot": {"x_a": "p", "x_b": "q"}, "categories": ["p"]},
    "*": {"min": -1, "missing": True},
}


def test_settings_that_are_read_give_the_checker_the_same_cells():
    model = load_model(MIXED)

    def accepts(features):
        try:
            space = Space(model, features)
        except InputError:
            return False
        as_the_checker_reads(space)
        return True

    assert accepts(SETTINGS)
    groups = damaged({"g": {"one_hot": ["x_a", "x_b"]}}) | damaged({"g": {"one_hot": "x_*"}})
    assert 0.02 < share_accepted(damaged(SETTINGS) | groups | VALUES, accepts) < 1


# Terms


@pytest.fixture(scope="module")
def spaces():
    return [Space(load_model(MIXED), {"*": {"integer": whole}}) for whole in (False, True)]


SOUND_TERMS = ["x <= 2.5", "x > 1 or missing", "1 < x_a <= 7", "c is a", "c is not a", "c is one of a , 1"]


@st.composite
def terms(draw):
    """Random pieces after a likely start, or a sound term with one word replaced."""
    if draw(st.booleans()):
        start = draw(st.sampled_from(["", "x ", "x_a ", "c is ", "c ", "1 < x_a "]))
        return start + draw(TERMS | st.text(max_size=12))
    words = draw(st.sampled_from(SOUND_TERMS)).split()
    words[draw(st.integers(0, len(words) - 1))] = draw(st.sampled_from(PIECES.split()))
    return " ".join(words)


def test_a_term_that_is_read_can_be_printed_and_read_again(spaces):
    def accepts(drawn):
        space, text = drawn
        try:
            term = space.where(text)
        except InputError:
            return False
        assert all(space.box(term))
        printed = [literal for literal in term.literals if not literal.endswith("is anything")]
        assert space.box(space.where(printed)) == space.box(term)
        return True

    assert 0.01 < share_accepted(st.tuples(st.sampled_from(spaces), terms()), accepts, 8 * EXAMPLES) < 1


@pytest.mark.parametrize("text", SOUND_TERMS)
def test_a_term_typed_in_another_way_is_the_same_term(spaces, text):
    clean = spaces[0].where(text)
    for retyped in (f" {text} ", text.upper(), text.replace(" <= ", "≤").replace(" , ", ",")):
        assert spaces[0].where(retyped).literals == clean.literals


# Certificates


@pytest.fixture(scope="module")
def originals():
    return loan_certificates()


def test_a_certificate_is_accepted_or_invalid(folder, originals):
    @st.composite
    def certificates(draw):
        document = originals[draw(st.sampled_from(NAMES))]
        key = draw(st.sampled_from(["claim", "evidence", "domain", "models"]))
        return document | {key: draw(damaged(document[key]))}

    def accepts(document):
        try:
            found = checker.Checker().check(write(document, folder))
        except checker.Invalid:
            return False
        assert f"{found.sentence}{checker.say_domain(found.space)}".isprintable()
        return True

    assert 0 < share_accepted(certificates(), accepts, 2 * EXAMPLES) < 0.5


@FEW
@given(st.sampled_from(NAMES), st.data())
def test_a_rewritten_certificate_makes_the_same_claim(folder, originals, name, data):
    path = write(originals[name], folder)
    clean = checker.Checker().check(path)
    path.write_text(data.draw(rewritten_json(originals[name])))
    found = checker.Checker().check(path)
    assert (found.status, found.claim) == (clean.status, clean.claim)


# Cases

CASE = (CASES / "loan" / "case.yaml").read_text("utf-8")
CASE_CONTENT = yaml.safe_load(CASE.replace("2099-12-31", "'2099-12-31'"))
SLIPS = st.sampled_from([*"[]{}:,-&*!|>#%@'\"\t\n\0 ", "&a ", "*a", "<<: ", "---\n", "? ", "\ufeff", "9" * 400])


@st.composite
def mistyped(draw, text, slips):
    """The text with a slip in place of up to three characters."""
    start = draw(st.integers(0, len(text)))
    end = start + draw(st.integers(0, 3))
    return text[:start] + draw(slips) + text[end:]


@st.composite
def cases(draw):
    if draw(st.integers(0, 3)):
        check = draw(st.sampled_from(CASE_CONTENT["checks"]))
        return yaml.safe_dump(draw(damaged(CASE_CONTENT | {"checks": [check]})))
    return draw(mistyped(CASE, SLIPS))


def test_a_case_runs_or_is_refused(folder):
    def accepts(text):
        loan_case(folder).write_bytes(text.encode())
        try:
            report = run_case(folder / "case.yaml", jobs=1)
        except InputError:
            return False
        assert report.exit_status in (0, 1, 3)
        return True

    assert 0.02 < share_accepted(cases(), accepts) < 1


@FEW
@given(
    RANDOMS,
    st.sampled_from([None, True, False]),
    st.integers(2, 8),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_a_rewritten_case_is_the_same_case(random, brackets, indent, line_end, encoding):
    content = reordered(CASE_CONTENT, random)
    text = yaml.safe_dump(content, default_flow_style=brackets, indent=indent, line_break=line_end, sort_keys=False)
    assert Document(text.encode(encoding), "case.yaml").content == CASE_CONTENT


# Tables

FEATURES = [Feature("income"), Feature("status", "categorical", categories=("employed", "other; or none"))]
RECORDS = [["id", "income", "status"], ["a", "1500.5", "employed"], ["b", "", "other; or none"], ["c", "-2", ""]]
ENCODED = [[1500.5, 0], [nan, 1], [-2, nan]]


@st.composite
def saved_tables(draw):
    """The records as some program might save them."""
    separator = draw(st.sampled_from(",;\t|"))
    line_end = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    mark = draw(st.sampled_from(".,"))
    order = draw(st.permutations(range(3)))
    text = io.StringIO(newline="")
    text.write(draw(st.sampled_from(["", "\ufeff"])))
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end, quoting=quoting)
    writer.writerows(draw(st.lists(st.sampled_from([["Applicants"], ["Exported", "2024"], []]), max_size=3)))
    for record in RECORDS:
        writer.writerow([record[c].replace(".", mark) for c in order])
        writer.writerows(draw(st.lists(st.sampled_from([[], ["", "", ""]]), max_size=1)))
    return text.getvalue()


@FUZZ
@given(saved_tables())
def test_a_table_saved_in_another_way_is_the_same_table(folder, text):
    (folder / "saved.csv").write_bytes(text.encode())
    table = read_table(folder / "saved.csv", FEATURES, extra=["id"])
    np.testing.assert_array_equal(table.X, ENCODED)
    assert table.extra == {"id": ["a", "b", "c"]}


def test_a_table_is_read_or_refused(folder):
    def accepts(text):
        (folder / "fuzzed.csv").write_bytes(text.encode())
        try:
            table = read_table(folder / "fuzzed.csv", FEATURES)
        except InputError:
            return False
        assert table.X.shape == (len(table.lines), len(FEATURES))
        assert not np.isinf(table.X).any()
        assert (np.diff(table.lines) > 0).all()
        return True

    slips = st.sampled_from([*',;|."e- \t\n\r\0', "NA", "Total", "9" * 400])
    assert 0.1 < share_accepted(saved_tables().flatmap(lambda text: mistyped(text, slips)), accepts) < 1
