"""Each kind of check is whole: its question, its schemas, its flags, its method, its words and its rule agree."""

import inspect
import json
import re
from dataclasses import dataclass

import pytest

from auditor import Auditor, schema
from auditor.cli import audit
from auditor.generating.schemas import completed
from auditor.questions import KINDS, description, question_class
from auditor.questions.guarantee import GUARANTEE_KEYS
from auditor.questions.question import RowQuestion
from auditor.questions.results import UNFINISHED
from auditor.questions.spec import Spec, option, options_beside, options_of
from auditor.questions.values import Defined, Name
from auditor.trusted.bundle.kinds.table import KINDS as CHECKED_KINDS
from auditor.trusted.claims.rules import RULES
from tests.support.paths import ROOT

each_kind = pytest.mark.parametrize("kind", KINDS)
METHODS = {"explain": ["explain", "alternatives"], "bound": ["bound", "profile"]}  # where there is more than one


def command_of(kind):
    return "bounds" if kind == "bound" else kind.replace("_", "-")


@pytest.mark.parametrize("name", ["schema/case.json", "schema/report.json"])
def test_the_schemas_are_those_that_the_questions_give(name):
    stale = (ROOT / "auditor" / name).read_text("utf-8") != completed()[name]
    assert not stale, "run: python -m auditor.generating"


def test_the_checker_has_a_rule_for_each_kind_and_no_other():
    per_row = {kind: issubclass(question_class(kind), RowQuestion) for kind in KINDS}
    assert {kind: rule.per_row for kind, rule in CHECKED_KINDS.items()} == per_row


def test_the_schema_of_certificates_has_the_claims_that_the_checker_has_rules_for():
    claim = json.loads((ROOT / "auditor" / "schema" / "certificate.json").read_bytes())["properties"]["claim"]
    assert set(claim["properties"]["kind"]["enum"]) == set(RULES)


def test_the_schema_of_reports_has_each_reason_that_has_words():
    assert set(schema.validator("report").schema["$defs"]["reason"]["enum"]) == {*UNFINISHED, "count", None}


@each_kind
def test_it_has_a_description_and_words(kind):
    assert 0 < len(description(kind).splitlines()[0]) < 90, "the first line must fit in the list of `audit --help`"
    assert (ROOT / "auditor" / "report" / "wording" / f"{kind}.py").is_file()


@each_kind
def test_a_case_takes_just_its_options(kind):
    spec, definitions = question_class(kind).spec_class, schema.validator("case").schema["$defs"]
    in_a_case = {each.key or name for name, each in options_of(spec).items() if not each.python_only}
    in_a_case |= {"by"} if question_class(kind).counts_rows else set()
    assert {*definitions[kind]["properties"], *options_beside(spec)} == in_a_case
    assert {kind, *options_beside(spec)} <= definitions["check"]["properties"].keys()


@each_kind
def test_its_command_has_a_flag_for_each_option(kind):
    spec = question_class(kind).spec_class
    names = [each.name for each in audit.get_command(None, command_of(kind)).params]
    for name, each in options_of(spec).items():
        if each.has_flag and name not in options_beside(spec) and not isinstance(each.values, Defined):
            assert name in names


@each_kind
def test_python_takes_its_options(kind):
    spec, taken = question_class(kind).spec_class, set()
    for method in METHODS.get(kind, [kind]):
        assert hasattr(Auditor, method), f"give Auditor a method named {method}"
        parameters = inspect.signature(getattr(Auditor, method)).parameters
        taken |= {*parameters, method}
        if "guarantee" in parameters:
            taken |= {*GUARANTEE_KEYS, "quantiles"}
    assert options_of(spec).keys() - options_beside(spec).keys() <= taken


@each_kind
def test_the_manual_has_it(kind):
    keys = [each.key or name for name, each in options_of(question_class(kind).spec_class).items()]
    wanted = {
        "case-format.md": [f"`{key}`|{key}:" for key in (kind, *keys)],
        "commands.md": [f"`audit {command_of(kind)} "],
        "python.md": [rf"`{kind}\b"],
        "resolved-case.md": [rf"\n\| [^|]*`{kind}`"],
    }
    pages = {page: (ROOT / "docs" / page).read_text("utf-8") for page in wanted}
    lacking = [page for page, text in pages.items() if not all(re.search(each, text) for each in wanted[page])]
    assert not lacking, f"describe `{kind}` and its keys in these pages of docs/"


def test_an_option_may_not_take_a_shared_flag(monkeypatch):
    @dataclass(frozen=True, kw_only=True)
    class Clashing(Spec):
        feature: str | None = option(Name(), "Any.")

    monkeypatch.setattr(question_class("monotone"), "spec_class", Clashing)
    with pytest.raises(TypeError, match="has --feature twice"):
        audit.get_command(None, "monotone")
