"""Re-checks the output folder of an audit: python bundle_checker.py FOLDER [--verbose] [--as-of DATE] [--no-waivers]

checker.py, which must lie beside this file, establishes what each certificate claims. This file establishes that those
are the claims which case.json asks for, and recomputes every verdict and figure of report.json from them, as
docs/resolved-case.md specifies. Both use the standard library alone. A careful reader runs their own copies, and not
those that came in the folder.

Exit status: 0 all proven or waived, 1 something refuted, 2 bad arguments, 3 undecided, 4 invalid or incomplete.
"""

# Assembled from the files in auditor/trusted, which are the ones to read and to change.

import argparse
import csv
import hashlib
import io
import json
import math
import random
import re
import runpy
import statistics
import sys
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from decimal import Decimal
from fractions import Fraction
from itertools import combinations, product
from pathlib import Path
from typing import Any, NamedTuple, Protocol

CHECKER = Path(__file__).with_name("checker.py")
if not CHECKER.is_file():
    print(__doc__)
    sys.exit(2)
checker_py = runpy.run_path(str(CHECKER))
BAD_INPUT = checker_py["BAD_INPUT"]
BLURRED = checker_py["BLURRED"]
Checked = checker_py["Checked"]
Checker = checker_py["Checker"]
Crossing = checker_py["Crossing"]
EXACT_TO = checker_py["EXACT_TO"]
EffectBand = checker_py["EffectBand"]
Extremes = checker_py["Extremes"]
FAULTS = checker_py["FAULTS"]
Goal = checker_py["Goal"]
INVALID = checker_py["INVALID"]
Input = checker_py["Input"]
Invalid = checker_py["Invalid"]
Labelled = checker_py["Labelled"]
Model = checker_py["Model"]
Move = checker_py["Move"]
Moves = checker_py["Moves"]
NEAR_ZERO = checker_py["NEAR_ZERO"]
Neighbours = checker_py["Neighbours"]
Numeric = checker_py["Numeric"]
PROVEN = checker_py["PROVEN"]
Pair = checker_py["Pair"]
Principal = checker_py["Principal"]
REFUTED = checker_py["REFUTED"]
RULES = checker_py["RULES"]
SCORE_BITS = checker_py["SCORE_BITS"]
SIGNS_OF_DIRECTIONS = checker_py["SIGNS_OF_DIRECTIONS"]
SIGNS_OF_SIDES = checker_py["SIGNS_OF_SIDES"]
STATUSES = checker_py["STATUSES"]
STATUS_WORDS = checker_py["STATUS_WORDS"]
Space = checker_py["Space"]
Tell = checker_py["Tell"]
UNDECIDED = checker_py["UNDECIDED"]
Variable = checker_py["Variable"]
agree = checker_py["agree"]
as_spelled = checker_py["as_spelled"]
distinct = checker_py["distinct"]
ends_of_move = checker_py["ends_of_move"]
fields = checker_py["fields"]
file_sha256 = checker_py["file_sha256"]
is_among_classes = checker_py["is_among_classes"]
item = checker_py["item"]
limited_moves = checker_py["limited_moves"]
listed = checker_py["listed"]
need = checker_py["need"]
not_computed = checker_py["not_computed"]
quantile_levels = checker_py["quantile_levels"]
read_bytes = checker_py["read_bytes"]
read_ends = checker_py["read_ends"]
read_goal = checker_py["read_goal"]
read_json = checker_py["read_json"]
read_move = checker_py["read_move"]
read_moves = checker_py["read_moves"]
read_weights = checker_py["read_weights"]
real = checker_py["real"]
say = checker_py["say"]
say_action = checker_py["say_action"]
say_conditions = checker_py["say_conditions"]
say_count = checker_py["say_count"]
say_domain = checker_py["say_domain"]
say_fault = checker_py["say_fault"]
say_goal = checker_py["say_goal"]
say_input = checker_py["say_input"]
say_move = checker_py["say_move"]
say_moves = checker_py["say_moves"]
say_output = checker_py["say_output"]
say_own_thresholds = checker_py["say_own_thresholds"]
say_part = checker_py["say_part"]
say_range = checker_py["say_range"]
say_rounding = checker_py["say_rounding"]
say_term = checker_py["say_term"]
typed = checker_py["typed"]
worst = checker_py["worst"]


# ==== auditor/trusted/bundle/records.py ===============================================================================
# An object in a report, of which every key must be accounted for.

LAST_BITS = 1e-13  # in which two implementations of exp may differ


def identical(a: Any, b: Any) -> bool:
    """Equality of JSON values. Unlike in Python, true is not 1."""
    if isinstance(a, dict):
        return isinstance(b, dict) and a.keys() == b.keys() and all(identical(a[key], b[key]) for key in a)
    if isinstance(a, list):
        return isinstance(b, list) and len(a) == len(b) and all(map(identical, a, b))
    return bool(a == b) and isinstance(a, bool) == isinstance(b, bool)


def nearly(a: Any, b: Any, size: float = 0) -> bool:
    """Whether numbers, or lists of them, are equal but for the last bits: their own, or those of `size`."""
    if isinstance(a, list):
        return isinstance(b, list) and len(a) == len(b) and all(nearly(x, y, size) for x, y in zip(a, b))
    if a is None or b is None:
        return a is b
    return not isinstance(b, bool) and math.isclose(a, b, rel_tol=LAST_BITS, abs_tol=LAST_BITS * size)


def finite_or_null(*numbers: Any) -> list[float | None]:
    return [float(x) if math.isfinite(x) else None for x in numbers]


class Record:
    """A JSON object, with a note of the keys that nothing has accounted for yet.

    A key is accounted for by `take`, `confirm`, `part` or `pass_over`. `close` refuses any other, so nothing unchecked
    rides along. `what` names the object in messages.
    """

    def __init__(self, stated: Any, what: str) -> None:
        self.stated: dict[str, Any] = typed(stated, dict)
        self.what = what
        self.unread = set(stated)
        self.inner: list[Record] = []

    def __getitem__(self, key: str) -> Any:
        """A look at a value, which does not account for it."""
        if key not in self.stated:
            raise Invalid(f"{self.what} has no `{key}`")
        return self.stated[key]

    def __contains__(self, key: str) -> bool:
        return key in self.stated

    def take(self, key: str) -> Any:
        """A value that the caller goes on to check."""
        self.unread.discard(key)
        return self[key]

    def confirm(self, **established: Any) -> None:
        """Each key has exactly this value."""
        for key, value in established.items():
            if not identical(value, self.take(key)):
                raise Invalid(f"{self.what} has the wrong `{key}`")

    def confirm_numbers(self, **established: Any) -> None:
        """Each key has this number, or list of numbers, but for the last bits. None must be null."""
        for key, value in established.items():
            if not nearly(value, self.take(key)):
                raise Invalid(f"{self.what} has a wrong number in `{key}`")

    def pass_over(self, *keys: str) -> None:
        """Accepts any value, or none. Only for keys that docs/resolved-case.md lists as wording, or as unverified."""
        self.unread.difference_update(keys)

    def part(self, key: str, what: str = "") -> "Record":
        """The object under a key, which is closed with this one. Its own keys must be ours, and not a user's names."""
        record = Record(self.take(key), what or self.what)
        self.inner.append(record)
        return record

    def optional_part(self, key: str, what: str = "") -> "Record | None":
        return None if self.take(key) is None else self.part(key, what)

    def parts(self, key: str, what: str = "") -> "list[Record]":
        """As `part`, for a list of objects."""
        records = [Record(entry, what or self.what) for entry in typed(self.take(key), list)]
        self.inner += records
        return records

    def with_inner(self) -> "Iterator[Record]":
        """This record, and every part that has been opened inside it, at any depth."""
        yield self
        for record in self.inner:
            yield from record.with_inner()

    def close(self) -> None:
        if self.unread:
            raise Invalid(f"{self.what} has the key {say(min(self.unread))}, which no rule reads")
        for record in self.inner:
            record.close()


# ==== auditor/trusted/bundle/files.py =================================================================================
# The manifest, and the files that a run's folder may hold.

DOCUMENTS = ("case.json", "report.json")
PRESENTATIONS = ("report.html", "summary.txt", "summary.md", "junit.xml")
CHECKERS = ("checker.py", "bundle_checker.py")
CERTIFICATE_NAME = re.compile(r"certificates/[a-z0-9-]+/[a-z0-9-]+\.json")
# Litter is what macOS and Windows leave in a folder that they show or copy. No file of a run has such a name.
LITTER_NAME = re.compile(r"\.DS_Store|\._.*|[Tt]humbs\.db|[Dd]esktop\.ini")


def is_litter(path: Path) -> bool:
    return bool(LITTER_NAME.fullmatch(path.name)) and path.is_file() and not path.is_symlink()


def read_document(folder: Path, name: str, kind: str) -> Record:
    document = Record(read_json(folder / name), name)
    known = (document.take("format"), typed(document.take("version"), int)) == (kind, 1)
    need(known, f"the format of {name} is unknown")
    return document


def check_hashes(folder: Path, hashes: dict[str, Any]) -> None:
    """The folder holds these files and no others, but for litter, which is never opened.

    Only what a walk finds is opened, so no name can lead outside. Litter that the manifest lists is a stray.
    """
    found = set()
    folders = [folder]
    while folders:
        for path in folders.pop().iterdir():
            name = path.relative_to(folder).as_posix()
            need(not path.is_symlink(), f"{say(name)} is a link")
            if path.is_dir():
                folders.append(path)
            elif is_litter(path) and name not in hashes:
                continue
            elif name != "manifest.json":
                need(name in hashes and path.is_file(), f"{say(name)} is not in the manifest")
                need(file_sha256(path) == hashes[name], f"{say(name)} has changed")
                found.add(name)
    for name in (*hashes, *DOCUMENTS, *PRESENTATIONS, *CHECKERS):
        need(name in found, f"{say(name)} is absent")


def require_no_strays(names: Iterable[str], models: set[str], of_checks: set[str]) -> None:
    """Each file has a purpose: otherwise a second page, or a refutation that no verdict counts, could lie there."""
    expected = {*DOCUMENTS, *PRESENTATIONS, *CHECKERS, *models, *of_checks}
    for name in names:
        need(name in expected, f"{say(name)} supports no check")


# ==== auditor/trusted/bundle/questions.py =============================================================================
# The parts of what a check asks, read strictly: a name that no variable has makes the evidence invalid.

Spaces = dict[str, Space]  # by what they are about: `model`, `previous`, `pair`, or a quantile model's name


class CheckQuestion:
    """What the reader of a kind of check returns."""

    @property
    def other_models(self) -> list[str]:
        """The models, besides the audited one, that a check per row puts its rows to. They are keys of `Spaces`."""
        return []


def not_negative(value: Any, whole: bool = False) -> Any:
    """The value, which must be None or a number of at least 0."""
    if value is not None:
        number = typed(value, int) if whole else value
        need(real(number) >= 0, "a limit in a question is negative")
    return value


def read_names(space: Space, names: Any) -> list[str]:
    """The names, each of which must be a variable's, and none listed twice."""
    for name in distinct(names, str):
        need(name in space.index, f"a question names {say(name)}, which is no variable")
    return list(names)


def read_term(space: Space, term: Any) -> Any:
    """The term as it was written, once it is known to be well formed and to admit some input."""
    read_names(space, list(typed(term, dict)))
    space.box(term)
    return term


def read_stated_weights(space: Space, weights: Any) -> dict[str, float]:
    """The weights as they were written, once they are known to be well formed."""
    read_weights(space, weights)
    return dict(weights)


def paired_output(model: Model, previous: Model, output: int) -> int:
    """The previous model's output of the same name or, if they share no name, in the same place."""
    names = [each.name for each in model.outputs]
    previous_names = [each.name for each in previous.outputs]
    name = item(names, output)
    if name in previous_names:
        return previous_names.index(name)
    share_no_name = set(names).isdisjoint(previous_names)
    need(len(names) == len(previous_names) and share_no_name, "the previous model has no such output")
    return output


# ==== auditor/trusted/bundle/same_row.py ==============================================================================
# Two models each read a row of the table in their own way. Where they read the same column, they must agree.

# Folded as below. A model that has such a label reads it as that, and another model as a missing value.
GAP_WORDS = frozenset(["", "na", "nan", "null", "none"])


class Reading(NamedTuple):
    value: Any
    labels: frozenset[Any] | None  # that the model knows; None for a number or a truth value

    @property
    def is_known(self) -> bool:
        return self.value in (self.labels or ())


def folded(name: Any) -> str:
    """The name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", str(name)).casefold()


def readings(space: Space, x: Input) -> dict[str, Reading]:
    """What a model made of a row, by the name of each variable and of each column of a one-hot group."""
    found = {}
    for variable in space.variables:
        value = x[variable.name]
        labels = variable.known if isinstance(variable, Labelled) and not variable.boolean else None
        found[variable.name] = Reading(value, labels)
        for column in variable.one_hot:
            found[column] = Reading(variable.feeds(column, value), None)
    return found


def require_same_row(number: int, own: dict[str, Reading], others: dict[str, Reading], gaps: list[Any]) -> None:
    """Both readings can come from one row of the table. `gaps` are the case's own words for a missing value."""
    gap_words = GAP_WORDS | set(map(folded, gaps))
    unmatched = {folded(name): name for name in own if name not in others}
    for name, other in others.items():
        match = name if name in own else unmatched.get(folded(name))
        if match is not None:
            agree = may_be_one_cell(own[match], other, gap_words)
            need(agree, f"row {number} has two values for {say(match)} in case.json")


def may_be_one_cell(a: Reading, b: Reading, gap_words: frozenset[str]) -> bool:
    """Whether one cell of the table could give both readings. Where only its text could tell, the answer is yes."""
    if a.value == b.value:
        return True
    if a.labels is None and b.labels is None:
        return False
    if a.labels is None or b.labels is None:  # a number to one model and a label to the other, which may spell it
        number, label = (a, b) if a.labels is None else (b, a)
        are_two_numbers = label.is_known and type(label.value) is int and number.value is not None
        return not are_two_numbers
    if a.is_known and b.is_known:
        return folded(a.value) == folded(b.value)
    if not a.is_known and not b.is_known:  # each has a gap, or its stand-in for the labels that it does not know
        return True
    known, other = (a, b) if a.is_known else (b, a)
    if known.value in (other.labels or ()):  # the other model would have recognised it
        return False
    return other.value is not None or folded(known.value) in gap_words


# ==== auditor/trusted/bundle/selection.py =============================================================================
# Which rows of the table a check is about. The table is not in the evidence, so a filter is checked only in part.

MOST_ROWS = 10_000_000  # in a table
WRONG_ROWS = "a check does not have the rows that it selects"


@dataclass(frozen=True)
class TableOutline:
    """What case.json records of the table, which is not itself in the evidence."""

    rows: int  # in the file
    seed: int
    numbers: Sequence[int]  # of those that the case uses: all, or a sample
    gaps: list[Any]  # the case's own words for a missing value


@dataclass(frozen=True)
class Selection:
    """The rows that pass `numbers`, `where`, `ids` and `predicted`, or a sample of those."""

    numbers: list[int] | None
    where: list[Any]  # terms
    ids: list[str | None] | None  # each None if the evidence is redacted
    predicted: Goal | None
    sample: int | None
    seed: int

    @property
    def needs_table(self) -> bool:
        """Whether it goes by what is in a row, and not by its number alone."""
        return bool(self.where) or self.ids is not None or self.predicted is not None


def sample_of(numbers: Sequence[int], size: Any, seed: Any) -> Sequence[int]:
    """At most `size` of the numbers, in their order."""
    typed(seed, int)
    if size is None or typed(size, int) >= len(numbers):
        return numbers
    need(size > 0, "a sample is empty")
    return [numbers[i] for i in sorted(random.Random(seed).sample(range(len(numbers)), size))]


def read_selection(stated: Any, space: Space, redacted: bool) -> Selection:
    others = dict(typed(stated, dict))
    predicted = read_goal(space, others.pop("predicted")) if "predicted" in others else None
    numbers, where, ids, sample, seed = fields(others, "numbers", "where", "ids", "sample", "seed")
    if numbers is not None:
        need(all(type(n) is int for n in typed(numbers, list)), "a row's number is malformed")
    if ids is not None:
        kind = type(None) if redacted else str
        need(all(type(each) is kind for each in typed(ids, list)), "a row's id is malformed")
    for term in typed(where, list):
        for name in read_names(space, list(typed(term, dict))):
            space.variable(name).cells(term[name])
    if sample is not None:
        typed(sample, int)
    return Selection(numbers, where, ids, predicted, sample, typed(seed, int))


def require_selected(
    rows: list[int], selection: Selection, table: TableOutline, space: Space, values: dict[int, Input | None]
) -> None:
    """The check has the rows that its selection gives, as far as that can be told without the table.

    `values` has the rows that any check shows.
    """
    candidates = table.numbers
    if selection.numbers is not None:
        candidates = sorted(set(selection.numbers))
        need(are_among(candidates, table.numbers), WRONG_ROWS)
    if not selection.needs_table:
        need(len(rows) == min(len(candidates), selection.sample or MOST_ROWS), WRONG_ROWS)  # before any long work
        need(rows == list(sample_of(candidates, selection.sample, selection.seed)), WRONG_ROWS)
        return

    need(are_among(rows, candidates), WRONG_ROWS)
    need(selection.sample is None or len(rows) <= selection.sample, WRONG_ROWS)
    shown = {n: x for n, x in values.items() if x is not None}
    passing = {n for n, x in shown.items() if passes_filters(x, selection, space)}
    need(all(n in passing for n in rows if n in shown), WRONG_ROWS)
    is_full_sample = selection.sample is not None and len(rows) == selection.sample
    if selection.ids is None and not is_full_sample:  # then nothing explains why a row that passes is left out
        if selection.numbers is not None:
            passing &= set(selection.numbers)
        need(passing <= set(rows), WRONG_ROWS)


def passes_filters(x: Input, selection: Selection, space: Space) -> bool:
    """Whether a row passes `where` and `predicted`. The latter leaves out only a row that surely misses its goal."""
    if not all(space.satisfies(x, term) for term in selection.where):
        return False
    if selection.predicted is None:
        return True
    try:
        space.point(x)
    except Invalid:  # nothing is known of a row outside the domain
        return True
    return not selection.predicted.surely_broken_by(space, x)


def are_among(numbers: Sequence[int], others: Sequence[int]) -> bool:
    """Whether each number is one of the others, which are in rising order."""
    return all(bisect_left(others, n) < bisect_right(others, n) for n in numbers)


# ==== auditor/trusted/bundle/case.py ==================================================================================
# case.json: the models and their domains, the questions, and the rows that they are asked of.

RowValues = dict[int, Input | None]  # by a row's number, as one model reads it; None if that model cannot
ADDED_KEYS = ("sources", "codes", "data")  # the first release wrote none of these, and no `selection`


class KindReader(Protocol):
    """What it takes to read a check of some kind. The kinds build on this file, so their table is passed in."""

    @property
    def per_row(self) -> bool: ...

    def read(self, asked: Record, spaces: Spaces, /) -> CheckQuestion: ...


@dataclass(frozen=True)
class Waiver:
    reason: str
    expires: date
    on: date  # the day of the run


@dataclass(frozen=True)
class Check:
    stated: dict[str, Any]  # as it was written
    name: str
    kind: str
    question: CheckQuestion  # what the reader for its kind returned
    waiver: Waiver | None
    rows: list[int] | None  # None for a check about all inputs
    selection: Selection | None
    redacted: bool  # it is a check per row, and the evidence leaves out its rows' values and certificates


@dataclass(frozen=True)
class ResolvedCase:
    stated: dict[str, Any]  # as it was written
    spaces: Spaces
    table: TableOutline | None
    checks: list[Check]
    values: dict[str, RowValues]  # for each model

    @property
    def is_first_release(self) -> bool:
        return not any(key in self.stated for key in ADDED_KEYS)

    @property
    def model_files(self) -> set[str]:
        return {f"{about}.json" for about in self.spaces if about != "pair"}


def read_case(folder: Path, hashes: dict[str, str], checker: Checker, kinds: Mapping[str, KindReader]) -> ResolvedCase:
    case = read_document(folder, "case.json", "treeproof-resolved-case")
    typed(case.take("name"), str)
    redacted = typed(case.take("redacted"), bool)
    spaces = read_spaces(case.take("spaces"), folder, hashes, checker)

    has_added_keys = any(key in case for key in ADDED_KEYS)
    table = None
    if has_added_keys:
        read_sources(case.take("sources"), case.take("codes"), spaces)
        table = read_table(case.take("data"))
    checks = [read_check(entry, kinds, spaces, redacted, has_added_keys) for entry in case.parts("checks")]
    need(checks, "the case has no checks")
    distinct([check.name for check in checks], str)

    values = read_values(case.take("rows"), case.take("other_rows"), checks, spaces)
    require_same_rows(values, spaces, table.gaps if table else [])
    for check in checks:
        if check.rows and check.selection:
            if table is None:
                raise Invalid("a check has rows, and the case no table")
            require_selected(check.rows, check.selection, table, spaces["model"], values["model"])
    case.close()
    return ResolvedCase(case.stated, spaces, table, checks, values)


def read_spaces(stated: Any, folder: Path, hashes: dict[str, str], checker: Checker) -> Spaces:
    spaces = {}
    for about, entry in typed(stated, dict).items():
        need(re.fullmatch("model|previous|pair|model-[0-9a-f]{12}", about), f"case.json has the space {say(about)}")
        digests, domain = fields(entry, "models", "domain")
        names = ["model.json", "previous.json"] if about == "pair" else [f"{about}.json"]
        need(digests == [hashes.get(name) for name in names], "case.json has the wrong `models`")
        spaces[about] = checker.space(digests, domain, folder / "case.json")
        if about.startswith("model-"):
            need(about == f"model-{digests[0][:12]}" and is_unrestricted(spaces[about]), "a quantile model is altered")
    need("model" in spaces and ("previous" in spaces) == ("pair" in spaces), "case.json lacks a space")
    if "pair" in spaces:
        require_comparable(spaces["pair"])
    return spaces


def is_unrestricted(space: Space) -> bool:
    """Whether the domain is all that the model accepts."""
    if space.has_constraints:
        return False
    for entry in space.domain:
        feature = space.model(0).features.get(entry["name"])
        if feature is None or entry["missing"] != feature.missing:
            return False
        if "range" in entry and (entry["range"] != [None, None] or entry["integer"]):
            return False
        if "range" not in entry and (frozenset(entry["categories"]), entry["other"]) != (feature.labels, feature.other):
            return False
    return True


def require_comparable(pair: Space) -> None:
    """Equal scores must mean the same class and, unless a link is a chain, equal predictions."""
    model, previous = pair.models
    need(model.link.compares_with(previous.link), "the models' links differ")
    places = {str(label): place for place, label in enumerate(previous.classes)}
    in_place = all(places.get(str(label), place) == place for place, label in enumerate(model.classes))
    need(in_place, "the models list their classes in different places")


def read_sources(sources: Any, codes: Any, spaces: Spaces) -> None:
    """Checks the form of the models' source files and of the user's reason codes. The report must repeat both."""
    roles = [role for role in ("model", "previous") if role in spaces]
    for role, source, own_codes in zip(roles, fields(sources, *roles), fields(codes, *roles)):
        file, digest = fields(source, "file", "file_sha256")
        for text in (file, digest, *typed(own_codes, dict).values()):
            typed(text, str)
        need(own_codes.keys() <= spaces[role].index.keys(), "a reason code is for no variable")


def read_table(stated: Any) -> TableOutline | None:
    if stated is None:
        return None
    _, _, rows, sample, seed, _, options = fields(
        stated, "file", "file_sha256", "table_rows", "sample", "seed", "id", "options"
    )
    for key, value in typed(options, dict).items():
        is_text = key in ("decimal", "encoding", "sheet") and type(value) is str
        need(is_text or key == "missing", "a table's option is unknown")
    gaps = options.get("missing", [])
    if not isinstance(gaps, list):
        gaps = [gaps]
    need(0 < typed(rows, int) <= MOST_ROWS, "the table has no rows, or too many")
    numbers = sample_of(range(rows), sample, seed)
    return TableOutline(rows, seed, numbers, gaps)


def read_check(
    entry: Record, kinds: Mapping[str, KindReader], spaces: Spaces, redacted: bool, has_selection: bool
) -> Check:
    name = typed(entry.take("name"), str)
    kind = typed(entry.take("kind"), str)
    entry.what = f"in case.json, the check {say(name)}"
    need(kind in kinds, f"{entry.what} is of an unknown kind")
    question = kinds[kind].read(entry.part("asked", f"in case.json, the question of {say(name)}"), spaces)
    typed(entry.take("given"), dict)
    budget = {"memory": None} | typed(entry.take("budget"), dict)  # that key is there only if the user set it
    for limit in fields(budget, "timeout", "nodes", "memory"):
        not_negative(limit)

    rows = selection = None
    if kinds[kind].per_row:
        rows = [typed(n, int) for n in typed(entry.take("rows"), list)]
        need(rows and rows[0] >= 0 and rows == sorted(set(rows)), "a check selects no rows, or one twice")
        if has_selection:
            selection = read_selection(entry.take("selection"), spaces["model"], redacted)
    else:
        entry.confirm(rows=None)
        if has_selection:
            entry.confirm(selection=None)
    waiver = read_waiver(entry.take("waiver"))
    return Check(entry.stated, name, kind, question, waiver, rows, selection, redacted=redacted and rows is not None)


def read_waiver(stated: Any) -> Waiver | None:
    if stated is None:
        return None
    reason, expires, on = fields(stated, "reason", "expires", "on")
    return Waiver(typed(reason, str), read_date(expires), read_date(on))


def read_date(text: Any) -> date:
    need(re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", typed(text, str)), f"{say(text)} is no date such as 2030-12-31")
    return date.fromisoformat(text)


def models_read_by(check: Check) -> list[str]:
    """The models that a check puts its rows to, and whose reading of those rows case.json must therefore hold."""
    if check.rows is None or check.redacted:
        return []
    return ["model", *check.question.other_models]


def read_values(rows: Any, other_rows: Any, checks: list[Check], spaces: Spaces) -> dict[str, RowValues]:
    """Each model's reading of the rows. It must have exactly the rows that some check puts to it."""
    others = [about for about in spaces if about not in ("model", "pair")]
    values: dict[str, RowValues] = {}
    for about, stated in zip(["model", *others], [rows, *fields(other_rows, *others)]):
        numbers: set[int] = set()
        for check in checks:
            if check.rows and about in models_read_by(check):
                numbers.update(check.rows)
        need(typed(stated, dict).keys() == set(map(str, numbers)), "case.json does not have the rows of its checks")
        values[about] = {n: stated[str(n)] for n in sorted(numbers)}
        for x in values[about].values():
            need(x is None or typed(x, dict).keys() == spaces[about].index.keys(), "a row has the wrong features")
    return values


def require_same_rows(values: dict[str, RowValues], spaces: Spaces, gaps: list[Any]) -> None:
    for about in values.keys() - {"model"}:
        for number, y in values[about].items():
            x = values["model"][number]
            if x is not None and y is not None:
                require_same_row(number, readings(spaces["model"], x), readings(spaces[about], y), gaps)


# ==== auditor/trusted/bundle/findings.py ==============================================================================
# What a judge returns. A kind of check that has more to tell extends one of these.

@dataclass(frozen=True)
class Finding:
    status: int  # PROVEN, REFUTED or UNDECIDED, before any waiver
    measured: bool = field(default=False, kw_only=True)  # no limit was tested: PROVEN means that a figure is exact


@dataclass(frozen=True)
class ModelFinding(Finding):
    """Of a check about all inputs."""

    claim: Checked | None  # on which the status rests


@dataclass(frozen=True)
class RowsFinding(Finding):
    """Of a check in which each row has a status of its own. The check's status is the worst of those."""

    rows: Counter[int]  # how many have each status


def was_never_answered(stated: Record) -> bool:
    """Whether the run gives an `error` in place of an answer, for a row or for a check about all inputs.

    That happens after Ctrl-C, and for a row outside the domain. Nothing is then established, so it is undecided.
    """
    stated.pass_over("error")
    return "error" in stated


# ==== auditor/trusted/bundle/subject.py ===============================================================================
# What the report says of the models and the table.

Codes = dict[str, str]  # the reason code of each variable that has one


def confirm_subject(report: Record, case: ResolvedCase) -> Codes:
    """The audited model's reason codes, once the report is known to describe the case's models and table."""
    report.confirm(name=case.stated["name"], redacted=case.stated["redacted"], domain=case.spaces["model"].domain)
    report.pass_over("treeproof", "build", "solver", "parity")
    confirm_table(report, case)
    if "previous" in case.spaces:
        previous = report.part("previous", "in report.json, the previous model")
        previous.pass_over("parity", "compared", "compared_rules")
        confirm_model(previous, case, "previous")
    else:
        report.confirm(previous=None)
    return confirm_model(report.part("model", "in report.json, the model"), case, "model")


def confirm_table(report: Record, case: ResolvedCase) -> None:
    if case.is_first_release:
        report.pass_over("data")
    elif case.table is None:
        report.confirm(data=None)
    else:
        data = report.part("data", "in report.json, the table")
        data.confirm(**{key: case.stated["data"][key] for key in ("file", "file_sha256", "table_rows", "id")})
        data.confirm(rows=len(case.table.numbers))
        data.pass_over("notes", "outside", "agreement", "warnings")


def confirm_model(stated: Record, case: ResolvedCase, role: str) -> Codes:
    space = case.spaces[role]
    model = space.model(0)
    stated.confirm(
        sha256=model.digest,
        source=model.source,
        trees=len(model.trees),
        nodes=sum(len(tree.nodes) for tree in model.trees),
        outputs=[output.name for output in model.outputs],
        classes=model.classes,
        link=model.link.name,
        sum_precision=model.precision,
        allowances=[space.in_score_units(space.delta(0, output)) for output in range(len(model.outputs))],
    )
    stated.pass_over("rules", "unused")  # the domain in words, as is each feature's `domain`
    features = listed(stated.parts("features"), len(space.variables))
    codes = {}
    for feature, variable in zip(features, space.variables):
        confirm_feature(feature, space, variable)
        if feature.take("code") is not None:
            codes[variable.name] = typed(feature["code"], str)
    if case.is_first_release:
        stated.pass_over("file", "file_sha256")
    else:
        stated.confirm(**case.stated["sources"][role])
        need(codes == case.stated["codes"][role], f"{stated.what} has the wrong `code`")
    return codes


def confirm_feature(stated: Record, space: Space, variable: Variable) -> None:
    stated.pass_over("domain")
    if variable.one_hot:
        stated.confirm(name=variable.name, type="categorical", precision=None)
    elif variable.name not in space.model(0).features:  # only formulas and rules read it
        stated.confirm(name=variable.name, type="numeric", precision="float64")
    else:
        feature = space.model(0).features[variable.name]
        stated.confirm(name=variable.name, type=feature.type, precision=feature.precision)


# ==== auditor/trusted/bundle/opened.py ================================================================================
# A run's folder, opened: it hands out certificates, but only as answers to what the case asks.

def near_as_asked(found: Checked) -> dict[str, Any] | None:
    """A certificate's `near` as a question states it: with the count and the hash of the rows in their place."""
    if found.near is None:
        return None
    moves, rows = found.near.stated["moves"], found.near.stated["rows"]
    sha256 = hashlib.sha256(json.dumps(rows, separators=(",", ":")).encode()).hexdigest()
    return {"moves": moves, "rows": len(rows), "sha256": sha256}


@dataclass(frozen=True)
class Bundle:
    """The evidence as the judge of one check sees it."""

    folder: Path
    hashes: dict[str, str]
    case: ResolvedCase
    codes: Codes
    number: int  # of the check, from 1
    rows: list[int]  # the numbers of the check's rows; none for a check about all inputs
    checker: Checker
    on_accepting: Callable[[str, Checked], object]
    used: list[str] = field(default_factory=list)  # the certificates that `claim` has handed out
    tables: list[str] = field(default_factory=list)  # the other files that the judge has confirmed

    @property
    def space(self) -> Space:
        return self.case.spaces["model"]

    def claim(
        self, name: Any, kinds: tuple[str, ...], about: str = "model", /, near: Any = None, **asked: Any
    ) -> Checked:
        """The certificate of this name, once it has been checked.

        Its claim must be of one of these kinds, be about the models and the domain of the space `about`, and have each
        field of `asked`. A field that is left out is not compared, so pass all that the question fixes. But what
        narrows a claim and is optional, as `near` is, must be absent unless it is passed and is not None. `near` is
        as `near_as_asked` gives it.
        """
        need(CERTIFICATE_NAME.fullmatch(typed(name, str)), f"{say(name)} is no name for a certificate")
        need(name in self.hashes, f"{say(name)} is not in the manifest")
        try:
            found = self.checker.check(self.folder / name)
        except Invalid as fault:
            raise Invalid(f"{say(name)}: {fault}") from None
        space = self.case.spaces[about]
        wrong = f"for its check, {say(name)} has the wrong"
        need(found.claim["kind"] in kinds, f"{wrong} `kind`")
        need(found.models == [model.digest for model in space.models], f"{wrong} `models`")
        need(found.space.domain == space.domain, f"{wrong} `domain`")
        need(identical(near, near_as_asked(found)), f"{wrong} `near`")
        absent = dict.fromkeys(RULES[found.claim["kind"]].defaults)
        claim = absent | found.claim
        for key, value in (absent | asked).items():
            need(identical(value, claim[key]), f"{wrong} `{key}`")
        self.used.append(name)
        self.on_accepting(name, found)
        return found


# ==== auditor/trusted/bundle/breakdown.py =============================================================================
# What a check says of real rows, and of their groups. No certificate can confirm any of it.

def pass_over_breakdown(bundle: Bundle, stated: Record) -> None:
    """A check that lists rows has a table of them, which is a presentation."""
    stated.pass_over("real_rows", "breakdown")
    if "breakdown" in stated and typed(stated["breakdown"], dict)["listed"] is not None:
        name = f"rows-{bundle.number}.csv"
        need(name in bundle.hashes and not bundle.case.stated["redacted"], f"{name} is absent, or is not redacted")
        bundle.tables.append(name)


# ==== auditor/trusted/bundle/figures.py ===============================================================================
# Scores in the units that reports show. These are floats for people to read.

def shown_score(space: Space, steps: int) -> float:
    """The prediction for a score in steps of the grid. Under softmax, the score itself."""
    return space.model(0).link.shown(space.in_score_units(steps))


def shown_units(space: Space) -> str:
    return "score" if space.model(0).link.name == "softmax" else "output"


def prediction_at(space: Space, goal: Any, x: Input) -> float:
    """The prediction of the goal's output. Among several classes, how far the goal's class leads in score."""
    if is_among_classes(goal):
        rivals_leads = [space.value(direction, x) for direction in read_goal(space, goal).directions]
        return space.in_score_units(-max(rivals_leads))
    return shown_score(space, space.score(goal["output"], x))


def full_prediction(space: Space, side: int, output: int, x: Input) -> float:
    """One side's prediction for the input. Under softmax that is the probability, which depends on every score."""
    model = space.model(side)
    if model.link.name != "softmax":
        return model.link.shown(space.in_score_units(space.score(output, x, side)))
    scale = float(model.link.scale)
    scores = [scale * space.in_score_units(space.score(each, x, side)) for each in range(len(model.outputs))]
    weights = [math.exp(score - max(scores)) for score in scores]
    return weights[output] / math.fsum(weights)


def is_near_figure(stated: Any, figure: Decimal) -> bool:
    """Whether a number in the report is the value of a curve, as floating point gives it. Null is an overflow."""
    if stated is None:
        return figure > Decimal("1e300")
    return abs(Decimal(real(stated)) - figure) <= EXACT_TO * abs(figure) + NEAR_ZERO


# ==== auditor/trusted/bundle/rows.py ==================================================================================
# The rows of a check per row, each with its entry in the report.

@dataclass(frozen=True)
class Row:
    """A row of the table, as one of the models reads it."""

    bundle: Bundle
    number: int
    about: str = "model"

    @property
    def space(self) -> Space:
        return self.bundle.case.spaces[self.about]

    @property
    def is_in_domain(self) -> bool:
        try:
            return bool(self.space.point(self.values))
        except Invalid:
            return False

    @property
    def values(self) -> Input:
        x = self.bundle.case.values[self.about][self.number]
        if x is None:
            raise Invalid(f"row {self.number} has no values")
        return x

    def read_by(self, about: str) -> "Row":
        return replace(self, about=about)

    def score(self, output: int) -> float:
        return self.space.in_score_units(self.space.score(output, self.values))


def rows_of(bundle: Bundle, check: Record) -> Iterator[tuple[Row, Record]]:
    """Each row of the check, with its entry in the report. The keys that every row has are accounted for."""
    entries = check.parts("rows")
    stated_numbers = [entry["row"] for entry in entries]
    need(identical(bundle.rows, stated_numbers), "report.json does not have the rows of its check")
    for number, stated in zip(bundle.rows, entries):
        stated.what = f"row {number} of report.json"
        stated.confirm(row=number, values=bundle.case.values["model"][number])
        stated.pass_over("id", "reason", "group")
        yield Row(bundle, number), stated


def judge_each_row(
    bundle: Bundle, question: Any, check: Record, judge_row: Callable[[Row, Any, Record], int]
) -> RowsFinding:
    """The finding of a check whose rows each have a status, which the report counts in `statuses`.

    `judge_row(row, question, stated)` returns the row's status, and accounts for its keys other than `status`.
    """
    statuses: Counter[int] = Counter()
    for row, stated in rows_of(bundle, check):
        status = judge_row(row, question, stated)
        stated.confirm(status=STATUS_WORDS[status])
        statuses[status] += 1
    check.confirm(statuses={STATUS_WORDS[status]: count for status, count in statuses.items()})
    return RowsFinding(worst(statuses), statuses)


def confirm_counts(check: Record, **counts: Counter[Any]) -> None:
    """Each key of the check holds these counts. JSON has what is counted as text."""
    for key, counted in counts.items():
        check.confirm(**{key: {str(name): count for name, count in counted.items()}})


# ==== auditor/trusted/bundle/near.py ==================================================================================
# `near` in a question: it is only about the inputs that moves reach from the table's rows that lie in the domain.
#
# The rows themselves are in each certificate. The question has their count and their hash, to which `Bundle.claim` holds
# the certificates.

def read_asked_near(asked: Record, space: Space, vary: list[str]) -> Any:
    """The question's `near` as it was written, once it is known to be well formed. None if it has none."""
    if "near" not in asked:
        return None
    stated_moves, count, sha256 = fields(asked.take("near"), "moves", "rows", "sha256")
    moves = read_moves(space, stated_moves)
    need(all(name in moves and moves[name] is None for name in vary), "under `near`, a varied feature must move freely")
    need(typed(count, int) > 0, "`near` has no rows")
    need(re.fullmatch("[0-9a-f]{64}", typed(sha256, str)), "the hash of the rows of `near` is malformed")
    return asked["near"]


def confirm_count_of_rows(bundle: Bundle, near: Any, check: Record) -> None:
    """Each of the case's rows is one of those of `near`, or else the report says that the domain leaves it out."""
    if near is None:
        return
    table = bundle.case.table
    if table is None or bundle.case.stated["redacted"]:
        raise Invalid("a check is `near` rows, and the case shows none")
    need(near["rows"] <= len(table.numbers), "`near` has more rows than the case")
    check.confirm(left_out=len(table.numbers) - near["rows"])


def require_rows_of_the_case(bundle: Bundle, found: Checked, about: str = "model") -> None:
    """A certificate's rows are the case's, as far as that can be told without the table.

    case.json shows some rows, as the audited model reads them. Two models may read a row otherwise.
    """
    if found.near is None:
        return
    assert bundle.case.table
    numbers = list(found.near.rows)
    in_order = numbers == sorted(numbers)
    need(in_order and are_among(numbers, bundle.case.table.numbers), "`near` has rows that are not the case's")
    if about != "model":
        return
    for number, x in bundle.case.values["model"].items():
        shown = x if Row(bundle, number).is_in_domain else None
        need(identical(shown, found.near.rows.get(number)), f"`near` does not have row {number} as case.json has it")


def confirm_near_row(stated: Record, found: Checked, witness: Input | None) -> None:
    """A witness of a claim that is near rows names the first of them that reaches it."""
    if found.near and witness:
        stated.confirm(near_row=found.near.first_reaching(witness))


def say_asked_near(space: Space, near: Any) -> str:
    """To go before what is said of a check that has no certificate."""
    if near is None:
        return ""
    moves = say_moves(read_moves(space, near["moves"]))
    return f"among the inputs reached from {say_count(near['rows'], 'row')} by moving {moves}: "


# ==== auditor/trusted/bundle/ranges.py ================================================================================
# A range of predictions in the report, which rests on a `range` or a `probability` certificate.

def confirm_range(bundle: Bundle, stated: Record, term: Any, output: int, near: Any = None) -> Checked:
    """The certificate of the output's range on the term, once each figure in `stated` is known to be that claim's.

    Its `established.extremes` has the ends, in steps of the grid, and says whether they are exact.
    """
    found = bundle.claim(stated.take("certificate"), ("range",), near=near, term=term, output=output)
    space = bundle.space
    extremes = found.established.extremes
    stated.confirm_numbers(
        lower=shown_score(space, extremes.lower),
        upper=shown_score(space, extremes.upper),
        attained=[shown_score(space, extremes.least_attained), shown_score(space, extremes.most_attained)],
        allowance=space.in_score_units(space.delta(0, output)),
    )
    stated.confirm(exact=extremes.exact, witnesses=extremes.inputs, units=shown_units(space))
    stated.pass_over("reason", "literals")
    return found


def confirm_scores(space: Space, stated: Record, extremes: Extremes) -> None:
    """A range may also give its ends before the link."""
    if "scores" in stated:
        stated.confirm_numbers(
            scores=[space.in_score_units(end) for end in (extremes.lower, extremes.upper)],
            attained_scores=[space.in_score_units(end) for end in (extremes.least_attained, extremes.most_attained)],
        )


def confirm_probabilities(bundle: Bundle, stated: Record, term: Any, output: int, near: Any) -> Checked:
    """As `confirm_range`, for a class's probability under softmax."""
    asked = {"term": term, "output": output, "interval": [None, None]}
    found = bundle.claim(stated.take("certificate"), ("probability",), near=near, **asked)
    space, ends = bundle.space, found.established
    lowest, highest = listed(stated.take("attained"), 2)
    figures = [stated.take("lower"), stated.take("upper"), lowest, highest]
    for figure, sign, height in zip(figures, (-1, 1, -1, 1), (*ends.ceilings, *ends.reached)):
        need(is_near_figure(figure, sign * height.of_sums), f"{stated.what} has a wrong probability")
    deltas = [space.delta(0, each) for each in range(len(space.model(0).outputs))]
    stated.confirm_numbers(allowance=space.in_score_units(max(deltas)))
    stated.confirm(exact=ends.exact, witnesses=ends.inputs, units="output")
    stated.pass_over("reason", "literals")
    return found


def require_cover(space: Space, term: Any, name: str, stretches: list[Any]) -> None:
    """Together the stretches have every value that the term allows the variable, and no other."""
    variable = space.variable(name)
    allowed = variable.portion_of(term[name]) if name in term else variable.cut(variable.full)
    covered_cells = 0
    for values in stretches:
        need(variable.is_within(variable.portion_of(values), allowed), "a profile has a stretch outside its term")
        covered_cells |= cells_of_stretch(space, term, name, values)
    need(covered_cells == allowed.cells, "a profile leaves out a stretch of its feature")


def cells_of_stretch(space: Space, term: Any, name: str, values: Any) -> int:
    """The cells of one step of a profile, whose `values` must have all that the term admits of those cells.

    A proof covers only the values of its own term, so a step that cut a cell would leave inputs out.
    """
    variable = space.variable(name)
    stretch = variable.portion_of(values)
    asked = variable.portion_of(term[name]) if name in term else variable.cut(variable.full)
    wanted = variable.common(asked, variable.cut(stretch.cells))
    need(variable.is_within(wanted, stretch), "a profile leaves out a stretch of its feature")
    return stretch.cells


# ==== auditor/trusted/bundle/kinds/bound.py ===========================================================================
# The `bound` check: every input that satisfies a term has its prediction within limits. Without limits, the range.

@dataclass(frozen=True)
class BoundQuestion(CheckQuestion):
    term: Any
    goal: Any  # None asks only for the range
    output: int
    profile: str | None  # a variable, for each stretch of which a range is asked too
    near: Any
    of_probability: bool  # the limits and the ranges are those of a probability under softmax


def read_bound(asked: Record, spaces: Spaces) -> BoundQuestion:
    space = spaces["model"]
    goal = asked.take("goal")
    output = asked.take("output")
    profile = asked.take("profile")
    item(space.model(0).outputs, output)
    of_probability = "probability" in asked
    if of_probability:
        asked.confirm(probability=True)
        need(space.model(0).link.name == "softmax", "a probability is asked of a model with no softmax")
    if goal is not None and of_probability:
        need(goal["units"] == "output", "a probability's goal is not in its units")
        read_goal(space, goal | {"units": "score"})  # which has the same form
    elif goal is not None:
        read_goal(space, goal)
    if goal is not None:
        need("interval" in goal and goal["output"] == output, "a bound's goal is no interval of its output")
    if profile is not None:
        read_names(space, [profile])
    near = read_asked_near(asked, space, vary=[])
    return BoundQuestion(read_term(space, asked.take("term")), goal, output, profile, near, of_probability)


def judge_bound(bundle: Bundle, question: BoundQuestion, stated: Record) -> ModelFinding:
    stated.pass_over("literals", "witness_row", "row_id")
    pass_over_breakdown(bundle, stated)
    confirm_count_of_rows(bundle, question.near, stated)
    whole_range = None
    if part := stated.optional_part("range", "a range in report.json"):
        whole_range = confirm_extremes(bundle, question, part, question.term)
    steps = confirm_profile(bundle, question, stated)

    if question.goal is None:
        stated.confirm(certificate=None, witness=None, prediction=None)
        exact = are_ranges_exact(question, whole_range, steps) and not bundle.space.blurred
        return ModelFinding(PROVEN if exact else UNDECIDED, whole_range, measured=True)
    if stated.take("certificate") is None:
        stated.confirm(witness=None, prediction=None)
        return ModelFinding(UNDECIDED, None)
    if question.of_probability:
        return judge_probability(bundle, question, stated)

    kinds = ("bound", "counterexample")
    found = bundle.claim(stated["certificate"], kinds, near=question.near, term=question.term, goal=question.goal)
    require_rows_of_the_case(bundle, found)
    witness = found.established.witness if found.status == REFUTED else None
    stated.confirm(witness=witness)
    confirm_near_row(stated, found, witness)
    stated.confirm_numbers(prediction=witness and prediction_at(bundle.space, question.goal, witness))
    if witness and "score" in stated:
        stated.confirm_numbers(score=bundle.space.in_score_units(bundle.space.score(question.output, witness)))
    return ModelFinding(found.status, found)


def judge_probability(bundle: Bundle, question: BoundQuestion, stated: Record) -> ModelFinding:
    asked = {"term": question.term, "output": question.output, "interval": question.goal["interval"]}
    found = bundle.claim(stated["certificate"], ("probability",), near=question.near, **asked)
    require_rows_of_the_case(bundle, found)
    witness = found.established.shown_input
    stated.confirm(witness=witness)
    confirm_near_row(stated, found, witness)
    if witness:
        probability = abs(found.established.reached[found.established.inputs.index(witness)].of_sums)
        need(is_near_figure(stated.take("prediction"), probability), f"{stated.what} has a wrong `prediction`")
    else:
        stated.confirm(prediction=None)
    return ModelFinding(found.status, found)


def are_ranges_exact(question: BoundQuestion, whole_range: Checked | None, steps: list[Checked]) -> bool:
    """Whether every range that was asked for is there, and is exact."""
    if whole_range is None:
        return False
    if question.profile is not None and not steps:
        return False
    return all(extremes_of(question, found).exact for found in (whole_range, *steps))


def extremes_of(question: BoundQuestion, found: Checked) -> Any:
    """What a range's certificate established. It has `exact`, and the two `inputs`."""
    return found.established if question.of_probability else found.established.extremes


def confirm_profile(bundle: Bundle, question: BoundQuestion, stated: Record) -> list[Checked]:
    """The range of each step of the profile, if there is one. With its empty steps, they must cover the term."""
    if question.profile is None or stated["profile"] is None:
        stated.confirm(profile=None)
        return []
    profile = stated.part("profile", "a profile in report.json")
    profile.confirm(feature=question.profile)
    steps = profile.parts("steps")
    empty_steps = profile.parts("empty") if "empty" in profile else []
    ranges = []
    for step in steps:
        ranges.append(confirm_extremes(bundle, question, step, term_of_step(question, step)))
    for step in empty_steps:
        bundle.claim(step.take("certificate"), ("empty",), near=question.near, term=term_of_step(question, step))
    require_cover(bundle.space, question.term, question.profile, [step["values"] for step in (*steps, *empty_steps)])
    return ranges


def term_of_step(question: BoundQuestion, step: Record) -> Any:
    step.pass_over("literal")
    return question.term | {question.profile: step.take("values")}


def confirm_extremes(bundle: Bundle, question: BoundQuestion, stated: Record, term: Any) -> Checked:
    """As `confirm_range`, with the row that each of the two witnesses is near."""
    if question.of_probability:
        found = confirm_probabilities(bundle, stated, term, question.output, question.near)
    else:
        found = confirm_range(bundle, stated, term, question.output, question.near)
        confirm_scores(bundle.space, stated, found.established.extremes)
    require_rows_of_the_case(bundle, found)
    if found.near:
        stated.confirm(near_rows=[found.near.first_reaching(x) for x in extremes_of(question, found).inputs])
    return found


def say_of_bound(spaces: Spaces, question: BoundQuestion, finding: ModelFinding) -> str:
    space = spaces["model"]
    if finding.claim and finding.measured and space.blurred:
        return finding.claim.sentence + BLURRED
    if finding.claim:
        return finding.claim.sentence
    among = say_asked_near(space, question.near)
    if question.goal:
        claim = say_goal(space.model(0), question.goal)
        return f"{among}there is no certificate of whether, for {say_term(question.term)}, {claim}"
    name = say_output(space.model(0), question.output)
    return f"{among}there is no certificate of the range of {name}, for {say_term(question.term)}"


# ==== auditor/trusted/bundle/moves.py =================================================================================
# The inputs that moves reach from a row.

def reached_from(row: Row, moves: Moves, within: Any) -> dict[str, Any]:
    """The term of the inputs that the moves reach from a row, within a term.

    A move of None is to any value, and a variable that has no move is held. Computed variables are left to follow.
    """
    x = row.values
    row.space.require_not_computed(moves)
    need(row.is_in_domain and row.space.satisfies(x, within), "a row lies outside the term of its check")
    term = dict(within)
    for name, move in limited_moves(row.space, moves).items():
        variable = row.space.variable(name)
        if isinstance(variable, Labelled):
            term[name] = only_label(variable, x[name])
        elif x[name] is None:  # no amount moves a missing value
            term[name] = {"range": None, "missing": True}
        else:
            down, up = ends_of_move(x[name], move, in_floating_point=row.bundle.case.is_first_release)
            term[name] = numbers_between(down, up, within=term.get(name))
    return term


def only_label(variable: Labelled, value: Any) -> dict[str, Any]:
    """The part of a term that admits the cell of this value alone."""
    if value in variable.cell_of:
        return {"categories": [value], "other": False, "missing": False}
    return {"categories": [], "other": value is not None, "missing": value is None}


def numbers_between(down: float, up: float, within: Any) -> dict[str, Any]:
    """The part of a term that admits the numbers from `down` to `up` which the part `within`, if any, admits too."""
    low, high = within["range"] if within else (None, None)
    low = max(down, -math.inf if low is None else low)
    high = min(up, math.inf if high is None else high)
    return {"range": finite_or_null(low, high), "missing": False}


# ==== auditor/trusted/bundle/leeway.py ================================================================================
# What a contrast lets a change do to one row, as the cases that its claims must cover.

MOST_SPLIT = 6  # variables whose range leaves out the row's value


class ChangeCase(NamedTuple):
    """The inputs of `term` in which the `fixed` variables keep the row's values."""

    fixed: list[str]
    term: dict[str, Any]


@dataclass(frozen=True)
class Leeway:
    """Each move is None for any value, a Move, "up", "down", or a `range` or `categories` as it was written."""

    moves: dict[str, Any] | None  # if None, every variable may change freely
    where: dict[str, Any]  # a term that the changed row satisfies
    fixed: list[str]


def read_change_moves(space: Space, stated: Any) -> dict[str, Any]:
    need(typed(stated, dict).keys() <= space.index.keys(), "a question moves what is no variable")
    space.require_not_computed(stated)
    return {name: read_change_move(space.variable(name), move) for name, move in stated.items()}


def read_change_move(variable: Variable, stated: Any) -> Any:
    if stated is None:
        return None
    if isinstance(variable, Labelled):
        (labels,) = fields(stated, "categories")
        for label in distinct(labels, str, int, bool):
            need(variable.label(label) in variable.cell_of, f"a move of {say(variable.name)} has a wrong label")
        return stated
    if stated in ("up", "down"):
        return stated
    if "range" not in typed(stated, dict):
        return read_move(variable, stated)
    low, high = read_ends(*fields(stated, "range"))
    need(low <= high, f"the move of {say(variable.name)} has an empty range")
    return stated


def cases_of(space: Space, row: Input, leeway: Leeway, also_held: list[str]) -> list[ChangeCase]:
    """Cases that together hold every change which is allowed, and no other. One that has no values is left out.

    A variable may always stay as it is. So one whose range leaves out the row's value has two cases: first it is held,
    and then it lies in the range.
    """
    held = {*leeway.fixed, *also_held}
    reached = {}
    for variable in space.variables:
        name = variable.name
        if leeway.moves is None or name in held or name in space.constraints.formulas:
            continue
        if name not in leeway.moves:
            held.add(name)
        elif leeway.moves[name] is not None:
            reached[name] = part_reached(variable, row[name], leeway.moves[name])
    split = [name for name, part in reached.items() if not space.variable(name).admits(part, row[name])]
    need(len(split) <= MOST_SPLIT, "a row lies outside too many ranges of its moves")

    cases = []
    for stays in product((True, False), repeat=len(split)):
        fixed = held | {name for name, stay in zip(split, stays) if stay}
        term = dict(leeway.where)
        for name in reached.keys() - fixed:
            term[name] = common_part(term[name], reached[name]) if name in term else reached[name]
        keeps_fixed = space.satisfies(row, {name: term[name] for name in term if name in fixed})
        if keeps_fixed and all(space.variable(name).cells(part) for name, part in term.items()):
            cases.append(ChangeCase([name for name in space.index if name in fixed], term))
    return cases


def part_reached(variable: Variable, value: Any, move: Any) -> dict[str, Any]:
    """The values that a move reaches. They include the row's own, unless that is a number outside a range."""
    if isinstance(variable, Labelled):
        own = only_label(variable, value)
        labels = {*own["categories"], *move["categories"]}
        return own | {"categories": [label for label in variable.cell_of if label in labels]}
    if isinstance(move, dict):
        return {"range": move["range"], "missing": value is None}
    if value is None:  # no amount and no direction moves a missing value
        return {"range": None, "missing": True}
    if isinstance(move, Move):
        return {"range": finite_or_null(*ends_of_move(value, move)), "missing": False}
    return {"range": [value, None] if move == "up" else [None, value], "missing": False}


def common_part(first: Any, second: Any) -> dict[str, Any]:
    """The part of a term that admits what both of these do."""
    common = {"missing": first["missing"] and second["missing"]}
    if "categories" in first:
        labels = [label for label in first["categories"] if label in second["categories"]]
        return common | {"categories": labels, "other": first["other"] and second["other"]}
    if first["range"] is None or second["range"] is None:
        return common | {"range": None}
    lows, highs = zip(first["range"], second["range"])
    low = max((end for end in lows if end is not None), default=-math.inf)
    high = min((end for end in highs if end is not None), default=math.inf)
    return common | {"range": finite_or_null(low, high) if low <= high else None}


def say_change_move(name: str, move: Any) -> str:
    if move is None or isinstance(move, Move):
        return say_move(name, move)
    if isinstance(move, str):
        return f"{say(name)} {move}"
    if "range" in move:
        return f"{say(name)} to {say_range(*move['range'])}"
    return f"{say(name)} to one of {say(move['categories'])}"


# ==== auditor/trusted/bundle/binary.py ================================================================================
# Columns that a contrast takes to be 0 or 1, since libraries store Booleans as numbers.
#
# That hides every change to another value. So a report may assume it only where the case itself leads to it.

LIGHTGBM_ZERO = 1.0000000180025095e-35
THRESHOLD_SLACK = 1e-6  # how far float32, or a scaler, may move a threshold


def with_binary(row: Row, leeway: Leeway, names: list[str]) -> Row:
    """The row in a domain where these variables are 0 or 1. That domain has all the same predictions."""
    if not names:
        return row
    bundle, space = row.bundle, row.space
    domain = list(space.domain)
    for name in names:
        may_be = seems_binary(space, name) and any(is_allowed(space, leeway, name, bit) for bit in (0, 1))
        need(may_be, f"{say(name)} cannot be taken to be 0 or 1")
        domain[space.index[name]] = domain[space.index[name]] | {"range": [0.0, 1.0], "integer": True}
    narrowed = bundle.checker.space([model.digest for model in space.models], domain, bundle.folder / "case.json")
    case = replace(bundle.case, spaces=bundle.case.spaces | {"model": narrowed})
    return replace(row, bundle=replace(bundle, case=case))


def seems_binary(space: Space, name: str) -> bool:
    """Whether its one threshold is where a library puts it between 0 and 1, and the case does not describe it."""
    variable = space.variable(name)
    has_two_cells = len(variable.low) == 2 and (variable.find(0), variable.find(1)) == (0, 1)
    if not has_two_cells or not space.model(0).source.get("library"):
        return False
    entry = space.domain[space.index[name]]
    if entry["range"][1] is not None or entry["integer"] or name in space.constraints.linked:
        return False
    threshold: float = variable.examples[0]
    return threshold == LIGHTGBM_ZERO or abs(threshold - 0.5) < THRESHOLD_SLACK or threshold > 1 - THRESHOLD_SLACK


def is_allowed(space: Space, leeway: Leeway, name: str, value: int) -> bool:
    """Whether the number is within any range that the question's term, or a move, gives the variable."""
    parts = [leeway.where.get(name), (leeway.moves or {}).get(name)]
    return all(space.variable(name).admits(part, value) for part in parts if isinstance(part, dict))


# ==== auditor/trusted/bundle/changes.py ===============================================================================
# A change to a row, as the report shows it: the input that it leads to, and what differs.

def confirm_change(stated: Record, row: Row, goal: Any, witness: Input) -> None:
    """Computed variables only follow the others, so they are in the witness but not among the changes."""
    computed = row.space.constraints.formulas
    changes = {name: value for name, value in witness.items() if value != row.values[name] and name not in computed}
    stated.confirm(witness=witness, changes=changes, features=[name for name in row.space.index if name in changes])
    stated.confirm_numbers(witness_prediction=prediction_at(row.space, goal, witness))


def confirm_no_change(stated: Record) -> None:
    stated.confirm(witness=None, changes=None, features=None, witness_prediction=None)


def confirm_no_answer(stated: Record) -> None:
    """The row shows no change, and not even its own prediction."""
    confirm_no_change(stated)
    stated.confirm(certificate=None, prediction=None, interval=None)
    stated.pass_over("error")


# ==== auditor/trusted/bundle/guarantees.py ============================================================================
# A guarantee says what must stay true of each row's prediction, such as "within 60". For one row it gives a goal.

UNITS_OF_WIDTHS = {"within": "", "percent": "%", "radius": "% of the leaf span"}
NO_ENDS = [None, None]


@dataclass(frozen=True)
class Guarantee:
    """What `value` holds depends on the form:

    within, percent, radius   how far the prediction may move to either side
    interval                  two ends, each of which may be None
    decision                  a cut-off, or None for the model's own
    quantiles                 two levels of the quantile model
    reasons                   nothing, since the explanation finds its own interval
    """

    form: str
    value: Any
    output: int | None  # None for the decision among several classes
    raw: bool  # it is about the score
    quantile_model: str | None = None
    calibrated_on: int | None = None  # the rows that the quantile model states, if it is calibrated
    margin: float | None = None  # that it states for these two levels


def read_guarantee(asked: Record, spaces: Spaces, reasons: bool = False) -> Guarantee:
    """The one guarantee that a question has. `reasons` says that the option of that name takes its place."""
    model = spaces["model"].model(0)
    forms = read_widths_and_intervals(asked)
    cutoff = asked.take("cutoff")
    output = asked.take("output")
    raw = typed(asked.take("raw"), bool)
    if typed(asked.take("decision"), bool):
        forms.append(("decision", real_or_none(cutoff)))
    if asked.take("quantiles") is not None:
        forms.append(("quantiles", asked["quantiles"]))
    if reasons:
        forms.append(("reasons", None))
    need(len(forms) == 1, "a question has no guarantee, or more than one")

    form, value = forms[0]
    need(form == "decision" or cutoff is None, "a cut-off belongs to a decision")
    need(not raw or form not in ("decision", "quantiles"), "this guarantee cannot be about the score")
    need(raw or form != "reasons", "`reasons` is about the score")
    require_output(model, output, is_models_own_decision=form == "decision" and cutoff is None)
    if form == "interval":
        need(asked["interval"] != NO_ENDS, "an interval has no end")
        return Guarantee(form, [real_or_none(end) for end in listed(value, 2)], output, raw)
    if form == "quantiles":
        name, (low, high) = read_quantiles(value, spaces)
        conformal = spaces[name].model(0).conformal
        if conformal is None:
            return Guarantee(form, [low, high], output, raw, name)
        return Guarantee(form, [low, high], output, raw, name, conformal.rows, conformal.margins.get((low, high)))
    return Guarantee(form, value, output, raw=raw or form == "radius")


def real_or_none(value: Any) -> float | None:
    return None if value is None else real(value)


def read_widths_and_intervals(asked: Record) -> list[tuple[str, Any]]:
    """The form and the value of each that the question states."""
    forms = []
    for form in UNITS_OF_WIDTHS:
        if asked.take(form) is not None:
            forms.append((form, not_negative(asked[form])))
    limits = [asked.take("at_least"), asked.take("at_most")]
    for ends in (limits, asked.take("interval")):
        if ends not in (None, NO_ENDS):
            forms.append(("interval", ends))
    return forms


def require_output(model: Model, output: Any, is_models_own_decision: bool) -> None:
    """The model has the output. Only its decision among several classes is about no single one."""
    if output is None:
        need(is_models_own_decision and model.is_multiclass, "a guarantee names no output")
        return
    item(model.outputs, output)
    if is_models_own_decision:
        need(model.is_binary, "this output has no cut-off of its own")


def read_quantiles(stated: Any, spaces: Spaces) -> tuple[str, list[float]]:
    """The name of the quantile model, and the two levels."""
    name, between = fields(stated, "model", "between")
    low, high = map(real, listed(between, 2))
    need(name.startswith("model-") and name in spaces, "the quantile model is absent")
    model = spaces[name].model(0)
    levels = quantile_levels(model.outputs, model.link)
    need(levels[0] <= low < high <= levels[-1], "the quantile model has no such level")
    return name, [low, high]


class RowGoal(NamedTuple):
    """A goal, written as in a certificate.

    Ends that are computed in floating point may differ in their last bits between two programs. `size` is the largest
    number that went into them, and so says how large that difference can be. It is 0 if nothing was computed.
    """

    goal: dict[str, Any]
    size: float = 0


def goal_of(row: Row, guarantee: Guarantee) -> RowGoal:
    """The goal that the guarantee gives for this row."""
    model = row.space.model(0)
    output = guarantee.output
    if output is None:
        scores = [row.space.score(each, row.values) for each in range(len(model.outputs))]
        winner = scores.index(max(scores))
        return RowGoal({"class": winner, "cutoff": None, "output": winner})

    own = own_value(row, output, guarantee.raw)
    if guarantee.form == "decision":
        cutoff = model.cutoff if guarantee.value is None else guarantee.value
        return RowGoal({"class": int(own > cutoff), "cutoff": cutoff, "output": output})
    if guarantee.form == "interval":
        interval = guarantee.value
        size = 0.0
    elif guarantee.form == "quantiles":
        quantile_row = row.read_by(str(guarantee.quantile_model))
        interval = quantile_interval(quantile_row, guarantee.value)
        size = quantile_row.space.in_score_units(1 << SCORE_BITS)  # no score of that model is larger
        if guarantee.margin is not None:
            interval = calibrated(interval, guarantee.margin)
            size += max(guarantee.margin, 0)
    else:
        width = half_width(row, guarantee, output, own)
        interval = [own - width, own + width]
        size = abs(own) + width
    goal = {"output": output, "interval": interval, "units": "score" if guarantee.raw else "output"}
    if guarantee.form not in ("interval", "quantiles") and (leeway := leeway_of(row, guarantee, output, own)):
        goal["leeway"] = leeway
    return RowGoal(goal, size)


def leeway_of(row: Row, guarantee: Guarantee, output: int, own: float) -> float:
    """How far the ends may be off. With a stepped feature, the row's own value is not known to within mere rounding."""
    space = row.space
    if not space.model(0).stepped:
        return 0
    steps, delta = space.score(output, row.values), space.delta(0, output)
    ends = [space.in_score_units(steps - delta), space.in_score_units(steps + delta)]
    doubt = max(abs((end if guarantee.raw else space.model(0).link.shown(end)) - own) for end in ends)
    return float(doubt * (1 + guarantee.value / 100) if guarantee.form == "percent" else doubt)


def own_value(row: Row, output: int, raw: bool) -> float:
    """The row's prediction or, with `raw`, its score."""
    score = row.score(output)
    return score if raw else row.space.model(0).link.shown(score)


def half_width(row: Row, guarantee: Guarantee, output: int, own: float) -> float:
    if guarantee.form == "percent":
        return float(abs(own) * guarantee.value / 100)
    if guarantee.form == "radius":
        leaf_span = math.fsum(max(values) - min(values) for values in row.space.model(0).addends(output))
        return float(leaf_span * guarantee.value / 100)
    return float(guarantee.value)


def quantile_interval(row: Row, between: list[float]) -> list[float]:
    """The row's quantiles at the two levels, interpolated between the sorted outputs of the model that reads it."""
    row.space.point(row.values)
    model = row.space.model(0)
    levels = quantile_levels(model.outputs, model.link)
    values = sorted(row.score(output) for output in range(len(levels)))
    ends = []
    for level in between:
        above = max(bisect_left(levels, level), 1)
        below = above - 1
        weight = (level - levels[below]) / (levels[above] - levels[below])
        ends.append(values[below] + weight * (values[above] - values[below]))
    return ends


def calibrated(interval: list[float], margin: float) -> list[float]:
    """Both ends move outward by the margin. A negative one moves them inward, but not past their middle."""
    low, high = interval
    middle = (low + high) / 2
    return [min(low - margin, middle), max(high + margin, middle)]


def is_own_score(found: Checked) -> bool:
    """Whether the claim's goal is an interval of one point, which the library keeps only apart from its rounding."""
    return bool(found.established.goal.own_score)


def claim_about(row: Row, guarantee: Guarantee, name: Any, kinds: tuple[str, ...], /, **asked: Any) -> Checked:
    """As `Bundle.claim`, for a claim whose goal must be the one that the guarantee gives for this row."""
    found = row.bundle.claim(name, kinds, row.about, **asked)
    claimed = found.claim["goal"]
    fits = is_goal_of(row, guarantee, claimed)
    if fits and guarantee.form in ("interval", "quantiles") and is_own_score(found):
        point = claimed["interval"][0]  # the claim is about the row's own score, so this must be the row's own
        fits = nearly(own_value(row, guarantee.output or 0, guarantee.raw), point)
    need(fits, f"{say(name)} is about another guarantee than its check")
    return found


def is_goal_of(row: Row, guarantee: Guarantee, claimed: Any) -> bool:
    """Whether the guarantee gives this goal for the row, but for the last bits of any ends that are computed."""
    if guarantee.form == "reasons":
        return bool(claimed["output"] == guarantee.output and claimed.get("units") == "score")
    goal, size = goal_of(row, guarantee)
    if size and nearly(goal["interval"], claimed.get("interval"), size):
        goal["interval"] = claimed["interval"]
    if "leeway" in goal and nearly(goal["leeway"], claimed.get("leeway"), size):
        goal["leeway"] = claimed["leeway"]
    return identical(goal, claimed)


def confirm_outcome(stated: Record, row: Row, wanted: RowGoal, names_class: bool = True) -> None:
    """The report has the row's own prediction and class, and the interval of its goal."""
    space = row.space
    model = space.model(0)
    goal = wanted.goal
    right_interval = nearly(shown_interval(model, goal), stated.take("interval"), wanted.size)
    need(right_interval, f"{stated.what} has a wrong number in `interval`")
    stated.confirm_numbers(prediction=prediction_at(space, goal, row.values))

    decision = None
    if names_class and "class" in goal and (is_among_classes(goal) or model.is_binary):
        decision = model.classes[goal["class"]]
    stated.confirm(decision=decision, units="margin" if is_among_classes(goal) else shown_units(space))


def shown_interval(model: Model, goal: Any) -> list[float | None]:
    """The goal as limits on what `prediction_at` returns."""
    if is_among_classes(goal):
        return [0, None]
    if "class" in goal:
        return [goal["cutoff"], None] if goal["class"] else [None, goal["cutoff"]]
    if goal["units"] == "score":
        return [None if end is None else model.link.shown(end) for end in goal["interval"]]
    return list(goal["interval"])


def say_guarantee(model: Model, guarantee: Guarantee) -> str:
    if guarantee.output is None:
        return "the class stays the same"
    what = say_output(model, guarantee.output, guarantee.raw)
    value = guarantee.value
    if guarantee.form == "decision":
        return f"{what} stays on its side of {say(model.cutoff if value is None else value)}"
    if guarantee.form == "interval":
        return f"{what} is {say_range(*value)}"
    if guarantee.form == "quantiles":
        low, high = map(say, value)
        source = f"{guarantee.quantile_model}{say_calibration(guarantee)}"
        return f"{what} stays between the row's quantiles {low} and {high}, by {source}"
    return f"{what} stays within {say(value)}{UNITS_OF_WIDTHS[guarantee.form]} of the row's own"


def say_calibration(guarantee: Guarantee) -> str:
    if guarantee.calibrated_on is None:
        return ""
    if guarantee.margin is None:
        return ", in which this interval is not calibrated"
    rows = say_count(guarantee.calibrated_on, "row")
    return f", with the margin {say(guarantee.margin)} that it says was calibrated on {rows}"


def say_points(space: Space, guarantee: Guarantee, rows: int) -> str:
    """The caveat for that many rows whose interval is one point, if there is any rounding."""
    allowance = 2 * space.delta(0, guarantee.output or 0)
    if not rows or not allowance:
        return ""
    return f"; for {say_count(rows, 'row')} the interval is one point, which holds{say_rounding(space, allowance)}"


# ==== auditor/trusted/bundle/kinds/contrast.py ========================================================================
# The `contrast` check: for each row, the smallest change that breaks a guarantee or reaches a goal.

LARGEST_COST = 1e308  # that a report shows


@dataclass(frozen=True)
class ContrastQuestion(CheckQuestion):
    """It has either a guarantee or `to`."""

    guarantee: Guarantee | None  # to break
    to: Any  # a goal to reach. If its class is None, that is the other side of its cut-off
    leeway: Leeway
    metric: str
    weights: dict[str, float]
    plans: int  # at most, for each row


@dataclass(frozen=True)
class ContrastFinding(Finding):
    rows: int
    smallest: int  # the rows whose change is proven to be the smallest
    impossible: int  # those for which no change does it
    points: int  # those whose interval is one point
    ranges: int  # those whose change has proven ranges
    further_plans: int  # in all, each proven to be the cheapest that holds its features
    binary: list[str]  # the variables that are taken to be 0 or 1 in any row


def read_contrast(asked: Record, spaces: Spaces) -> ContrastQuestion:
    space = spaces["model"]
    to = asked.take("to")
    guarantee = None
    if to is None:
        asked.confirm(quantiles=None)
        guarantee = read_guarantee(asked, spaces)
    elif is_crossing(to):
        real(to["cutoff"])
        read_goal(space, to | {"class": 0})
    else:
        read_goal(space, to)
    metric = asked.take("metric")
    need(metric in ("features", "distance"), "the metric is unknown")
    fixed = read_names(space, asked.take("fixed"))
    weights = read_stated_weights(space, asked.take("weights"))
    space.require_not_computed([*fixed, *weights])
    moves = read_change_moves(space, asked.take("moves")) if "moves" in asked else None
    where = read_term(space, asked.take("term")) if "term" in asked else {}
    plans = typed(asked.take("plans"), int) if "plans" in asked else 1
    need(plans >= 1, "a question asks for no plan")
    return ContrastQuestion(guarantee, to, Leeway(moves, where, fixed), metric, weights, plans)


def is_crossing(to: Any) -> bool:
    """Whether the goal is the other side of a cut-off, whichever side a row is on."""
    return "class" in to and to["class"] is None


def judge_contrast(bundle: Bundle, question: ContrastQuestion, check: Record) -> ContrastFinding:
    smallest = impossible = points = ranges = further_plans = 0
    unproven = Counter[str]()
    features = Counter[str]()
    binary: set[str] = set()
    for row, stated in rows_of(bundle, check):
        stated.confirm(nearest=question.metric == "distance")
        further: list[Record] = []
        if stated["prediction"] is None:
            confirm_no_answer(stated)
            stated.confirm(cost=None, least=None, smallest=False, impossible=False)
        else:
            names = read_names(row.space, stated.take("binary")) if "binary" in stated else []
            binary.update(names)
            narrowed = with_binary(row, question.leeway, names)
            points += confirm_first_plan(row, narrowed, question, stated)
            if question.plans > 1:
                further = confirm_further_plans(row, narrowed, question, stated)

        # Both branches have confirmed the keys that are counted here, and `close` refuses any that they have not.
        smallest += stated["smallest"]
        impossible += stated["impossible"]
        ranges += "ranges" in stated
        further_plans += sum(plan["smallest"] for plan in further)
        features.update(stated["features"] or ())
        finished = stated["impossible"] or all(plan["smallest"] for plan in (stated, *further))
        need(finished == (stated["reason"] is None), f"{stated.what} has the wrong `reason`")
        if not finished:
            unproven[stated["reason"]] += 1
    check.confirm(smallest=smallest, impossible=impossible)
    confirm_counts(check, unproven=unproven, feature_counts=features)
    status = UNDECIDED if unproven else PROVEN
    in_order = [name for name in bundle.space.index if name in binary]
    return ContrastFinding(status, len(bundle.rows), smallest, impossible, points, ranges, further_plans, in_order)


def confirm_first_plan(row: Row, narrowed: Row, question: ContrastQuestion, stated: Record) -> bool:
    """Returns whether the row's interval is one point."""
    found = confirm_plan(row, narrowed, question, stated, held=[])
    stated.confirm(impossible=stated["least"] is None)
    wanted = RowGoal(found.claim["goal"]) if found else aim_of(row, question)
    confirm_outcome(stated, row, wanted, names_class=question.to is None)
    return found is not None and is_own_score(found)


def confirm_further_plans(row: Row, narrowed: Row, question: ContrastQuestion, stated: Record) -> list[Record]:
    """Each is the cheapest change that holds its own features, and leaves alone some feature of each earlier plan."""
    further = stated.parts("further_plans", f"a further plan in {stated.what}")
    need(len(further) < question.plans, f"{stated.what} has more plans than were asked for")
    earlier = [stated]
    for plan in further:
        held = read_names(row.space, plan.take("held"))
        confirm_plan(row, narrowed, question, plan, held)
        need(earlier[-1]["smallest"] and plan["least"] is not None, f"{plan.what} is out of place")
        need(plan["smallest"] == (plan.take("reason") is None), f"{plan.what} has the wrong `reason`")
        changed = set(plan["features"] or ())
        need(not any(changed.issuperset(each["features"]) for each in earlier), f"{plan.what} repeats an earlier one")
        earlier.append(plan)
    return further


def confirm_plan(
    row: Row, narrowed: Row, question: ContrastQuestion, stated: Record, held: list[str]
) -> Checked | None:
    """The plan's own certificate, once the report is known to show its change, and the least cost of every case.

    `narrowed` is the row in the domain of those claims. If there is no case, no change is allowed, and none does it.
    """
    narrowed.space.point(row.values)
    cases = cases_of(narrowed.space, row.values, question.leeway, held)
    if not cases:
        confirm_no_change(stated)
        stated.confirm(certificate=None, cost=None, least=None, smallest=False)
        return None

    own = stated.take("certificate")
    names = typed(stated.take("case_certificates"), list) if len(cases) > 1 else [own]
    need(len(names) == len(cases) and own in names, f"{stated.what} lacks a certificate for each case of its moves")
    claims = [contrast_of(narrowed, question, case, name) for case, name in zip(cases, names)]
    found = claims[names.index(own)]
    least = min((each.established.least for each in claims if each.established.least is not None), default=None)

    cost = None
    if found.established.changes:
        change = found.established.changes[0]
        confirm_change(stated, row, found.claim["goal"], change.witness)
        cost = change.cost
        if "ranges" in stated and question.to is not None:
            confirm_ranges(row, stated.part("ranges"), found, change.moved)
    else:
        confirm_no_change(stated)
    allowed = None if least is None else least * (1 + cost_tolerance(row.space, question))
    stated.confirm(smallest=cost is not None and allowed is not None and cost <= allowed)
    stated.confirm_numbers(cost=shown_cost(cost), least=shown_cost(least))
    return found


def contrast_of(row: Row, question: ContrastQuestion, case: ChangeCase, name: Any) -> Checked:
    """The certificate of this name, which must answer the question for this row and case."""
    asked: dict[str, Any] = {"row": row.values, "metric": question.metric, "weights": question.weights}
    asked |= {"fixed": case.fixed, "term": case.term or None}
    if question.guarantee:
        return claim_about(row, question.guarantee, name, ("contrast",), aim="leave", **asked)
    return row.bundle.claim(name, ("contrast",), aim="reach", goal=aim_of(row, question).goal, **asked)


def aim_of(row: Row, question: ContrastQuestion) -> RowGoal:
    """The goal that this row is to leave, or to reach."""
    if question.guarantee:
        return goal_of(row, question.guarantee)
    if not is_crossing(question.to):
        return RowGoal(question.to)
    must_rise = prediction_at(row.space, question.to, row.values) <= question.to["cutoff"]
    return RowGoal(question.to | {"class": int(must_rise)})


def confirm_ranges(row: Row, stated: Record, contrast: Checked, moved: Input) -> None:
    """With all else held at the row's values, every input in the ranges meets the goal of this `contrast`.

    They are of just the variables that it moves, hold their new values, and stay within its term.
    """
    parts = read_term(row.space, stated.take("term"))
    need(moved and parts.keys() == moved.keys(), f"{stated.what} has ranges of other features than it changes")
    allowed = contrast.established.term
    for name, part in parts.items():
        variable = row.space.variable(name)
        need(variable.admits(part, moved[name]), f"{stated.what} has a range without its own change")
        is_allowed = name not in allowed or variable.is_within(*map(variable.portion_of, (part, allowed[name])))
        need(is_allowed, f"{stated.what} has a range that the moves do not allow")
    held = reached_from(row, dict.fromkeys(moved), within={})
    row.bundle.claim(stated.take("certificate"), ("bound",), term=held | parts, goal=contrast.claim["goal"])
    stated.pass_over("literals")


def cost_tolerance(space: Space, question: ContrastQuestion) -> Fraction:
    """The share by which a change may cost more than `least`, and still be reported as the smallest.

    It is 0 unless the cost is a distance, and some formula or rule reads a number that need not be whole.
    """
    operands = [space.variable(name) for name in space.constraints.linked if name not in space.constraints.formulas]
    has_fractions = any(isinstance(variable, Numeric) and not variable.integer for variable in operands)
    return Fraction(1, 1000) if question.metric == "distance" and has_fractions else Fraction(0)


def shown_cost(cost: Any) -> Any:
    return None if cost is None else min(cost, LARGEST_COST)


def say_of_contrast(spaces: Spaces, question: ContrastQuestion, finding: ContrastFinding) -> str:
    space = spaces["model"]
    words = f"for {finding.smallest} of {say_count(finding.rows, 'row')}, the change"
    words += " of the least distance" if question.metric == "distance" else " of the fewest features"
    if question.weights:
        words += f", with the weights {say_input(question.weights)},"
    words += f" that {say_aim(space.model(0), question)} is known"
    if share := cost_tolerance(space, question):
        words += f" to within {say(float(100 * share))}% of its cost"
    if finding.impossible:
        words += f"; for {finding.impossible}, no change does it"
    if finding.ranges:
        words += f"; for {finding.ranges}, so does every input in the ranges given"
    if finding.further_plans:
        words += f"; {say_count(finding.further_plans, 'further plan')}, each the cheapest that holds what it lists"
    if question.guarantee:
        words += say_points(space, question.guarantee, finding.points)
    return words + say_leeway(question.leeway, finding.binary)


def say_leeway(leeway: Leeway, binary: list[str]) -> str:
    words = ""
    if leeway.moves is not None:
        moves = " and ".join(say_change_move(name, move) for name, move in leeway.moves.items())
        words += f"; the only moves are {moves or 'none'}"
    if leeway.fixed:
        words += f"; {say(leeway.fixed)} cannot change"
    if leeway.where:
        words += f"; a change must end among {say_term(leeway.where, 'inputs')}"
    if binary:
        words += f"; {say(binary)} can only be 0 or 1"
    return words


def say_aim(model: Model, question: ContrastQuestion) -> str:
    if question.guarantee:
        return f"makes it false that {say_guarantee(model, question.guarantee)}"
    if is_crossing(question.to):
        return f"takes {say_output(model, question.to['output'])} across {say(question.to['cutoff'])}"
    return f"makes it true that {say_goal(model, question.to)}"


# ==== auditor/trusted/bundle/kinds/crossing.py ========================================================================
# The `crossing` check: of some outputs in a given order, none is above the next. It rests on one certificate.

@dataclass(frozen=True)
class CrossingQuestion(CheckQuestion):
    term: Any
    outputs: list[int]  # in the order in which they should rise
    tolerance: float


def read_crossing(asked: Record, spaces: Spaces) -> CrossingQuestion:
    space = spaces["model"]
    outputs = distinct(asked.take("outputs"), int)
    need(len(outputs) > 1, "a crossing is of two outputs or more")
    for output in outputs:
        item(space.model(0).outputs, output)
    return CrossingQuestion(read_term(space, asked.take("term")), outputs, not_negative(real(asked.take("tolerance"))))


def judge_crossing(bundle: Bundle, question: CrossingQuestion, stated: Record) -> ModelFinding:
    stated.pass_over("real_rows")
    if stated.take("certificate") is None:
        need(was_never_answered(stated), f"{stated.what} has no certificate")
        stated.confirm(lower=None, upper=None, exact=False, allowance=None, pairs=None, witness=None, region=None)
        return ModelFinding(UNDECIDED, None)
    asked = {"term": question.term, "outputs": question.outputs, "tolerance": question.tolerance}
    found = bundle.claim(stated["certificate"], ("crossing",), **asked)
    crossing: Crossing = found.established
    space, largest = found.space, crossing.largest

    confirm_size_of_crossing(stated, space, largest.attained, crossing.ceiling)
    stated.confirm(exact=largest.attained == crossing.ceiling)
    stated.confirm_numbers(allowance=space.in_score_units(crossing.allowance))
    for pair, each in zip(listed(stated.parts("pairs"), len(crossing.neighbours)), crossing.neighbours):
        pair.confirm(outputs=names_of_neighbours(space, each), status=STATUS_WORDS[each.status])
        confirm_size_of_crossing(pair, space, each.attained, each.ceiling)

    if largest.witness is None:
        stated.confirm(witness=None)
    else:
        witness = stated.part("witness", "the witness in report.json")
        witness.confirm(outputs=names_of_neighbours(space, largest), input=largest.witness)
        scores = [space.score(output, largest.witness) for output in largest.outputs]
        witness.confirm_numbers(predictions=list(map(space.in_score_units, scores)))
    if crossing.region is None:
        stated.confirm(region=None)
    else:
        region = stated.part("region", "the region in report.json")
        region.confirm(term=crossing.region)
        region.pass_over("literals")
    return ModelFinding(found.status, found)


def confirm_size_of_crossing(stated: Record, space: Space, attained: int, ceiling: int | None) -> None:
    upper = None if ceiling is None else space.in_score_units(ceiling)
    stated.confirm_numbers(lower=space.in_score_units(attained), upper=upper)


def names_of_neighbours(space: Space, two: Neighbours) -> list[str]:
    return [space.model(0).outputs[output].name for output in two.outputs]


def say_of_crossing(spaces: Spaces, question: CrossingQuestion, finding: ModelFinding) -> str:
    if finding.claim:
        return finding.claim.sentence
    return f"there is no certificate of whether outputs cross, for {say_term(question.term)}"


# ==== auditor/trusted/bundle/kinds/effect.py ==========================================================================
# The `effect` check: for each band of one feature, the least and the greatest change in score from a start.

@dataclass(frozen=True)
class EffectQuestion(CheckQuestion):
    term: Any
    feature: str
    start: Any
    output: int
    near: Any


def read_effect(asked: Record, spaces: Spaces) -> EffectQuestion:
    space = spaces["model"]
    (feature,) = read_names(space, [asked.take("feature")])
    space.require_not_computed([feature])
    space.variable(feature).cell(asked.take("start"))
    item(space.model(0).outputs, asked.take("output"))
    near = read_asked_near(asked, space, [feature])
    return EffectQuestion(read_term(space, asked.take("term")), feature, asked["start"], asked["output"], near)


def judge_effect(bundle: Bundle, question: EffectQuestion, stated: Record) -> ModelFinding:
    confirm_count_of_rows(bundle, question.near, stated)
    if stated.take("certificate") is None and was_never_answered(stated):
        stated.confirm(units=None, allowance=None, bands=None)
        return ModelFinding(UNDECIDED, None)
    space = bundle.space
    asked = {"term": question.term, "feature": question.feature, "start": question.start, "output": question.output}
    found = bundle.claim(stated["certificate"], ("effect",), near=question.near, **asked)
    require_rows_of_the_case(bundle, found)
    bands = found.established.bands
    require_cover(space, question.term, question.feature, [band.values for band in bands])
    stated.confirm(units="output" if space.model(0).link.name == "identity" else "score")
    stated.confirm_numbers(allowance=space.in_score_units(found.established.allowance))
    for band, entry in zip(bands, listed(stated.parts("bands", "a band in report.json"), len(bands))):
        confirm_band(found, band, entry)
    is_exact = all(band.exact for band in bands)
    return ModelFinding(found.status if is_exact else UNDECIDED, found, measured=True)


def confirm_band(found: Checked, band: EffectBand, stated: Record) -> None:
    in_score = found.space.in_score_units
    lower, upper = map(in_score, band.ends) if band.ends else (None, None)
    stated.pass_over("literal", "real_rows")
    stated.confirm(values=band.values, exact=band.exact)
    stated.confirm_numbers(lower=lower, upper=upper)
    extremes = [band.reached[0], band.reached[-1]] if band.reached else []
    for (change, pair), witness in zip(extremes, listed(stated.parts("witnesses"), len(extremes))):
        witness.confirm(inputs=list(pair))
        witness.confirm_numbers(change=in_score(change))
        confirm_near_row(witness, found, pair[0])


def say_of_effect(spaces: Spaces, question: EffectQuestion, finding: ModelFinding) -> str:
    if finding.claim:
        return finding.claim.sentence
    space = spaces["model"]
    action = say_action(space, [question.feature])
    among = say_asked_near(space, question.near)
    return f"{among}there is no certificate of the effect of {action}, for {say_term(question.term)}"


# ==== auditor/trusted/bundle/kinds/gates.py ===========================================================================
# The gate of an `explain` check, which limits how many features the rows need.
#
# For each row only a range of that number is known. No rule gets easier to meet when a row needs more. So a rule is
# proven if it holds at the top of every range, and refuted if it fails at the bottom of every range.

EVERY_ROW = Fraction(100)  # per cent
DOUBTS = {PROVEN: "", REFUTED: "it is false that ", UNDECIDED: "it is not known whether "}


@dataclass(frozen=True)
class GateRule:
    name: str  # max_features, median, percentile, never_needs or max_growth
    limit: float
    percent: Fraction | None  # of the rows, which must be within the limit; None for the median


@dataclass(frozen=True)
class Gate:
    rules: list[GateRule]
    never_needs: list[str]
    growth: bool  # a rule compares with the previous model


def read_gate(stated: Any, spaces: Spaces) -> Gate:
    keys = ("max_features", "mostly", "median", "percentile", "never_needs", "max_growth")
    max_features, mostly, median, percentiles, never_needs, max_growth = fields(stated, *keys)
    share = EVERY_ROW
    if mostly is not None:
        need(max_features is not None or max_growth is not None, "`mostly` applies to no rule")
        share = EVERY_ROW * as_spelled(mostly)
    rules = []
    if max_features is not None:
        rules.append(GateRule("max_features", not_negative(max_features, whole=True), share))
    if median is not None:
        rules.append(GateRule("median", not_negative(median), None))
    for percent, limit in typed(percentiles, list):
        rules.append(GateRule("percentile", not_negative(typed(limit, int)), as_spelled(percent)))
    if read_names(spaces["model"], never_needs):
        for name in spaces["model"].followers(never_needs):
            need(name in never_needs, f"`never_needs` leaves out {say(name)}, which is computed from one that it has")
        rules.append(GateRule("never_needs", 0, EVERY_ROW))
    if max_growth is not None:
        need("previous" in spaces, "`max_growth` has no previous model")
        rules.append(GateRule("max_growth", not_negative(max_growth, whole=True), share))
    need(rules, "a gate has no rule")
    for rule in rules:
        need(rule.percent is None or 0 < rule.percent <= EVERY_ROW, "a gate's share of the rows is out of range")
    return Gate(rules, never_needs, growth=max_growth is not None)


class Ends(NamedTuple):
    """What is proven of a number: it lies from `bottom` to `top`. Each is exact, or infinite."""

    bottom: Any
    top: Any


UNKNOWN = Ends(0, math.inf)


class Sizes(NamedTuple):
    """The least number of features that an explanation of one row has."""

    fewest: Ends = UNKNOWN
    forbidden: Ends = UNKNOWN  # counting only those in `never_needs`
    previous: Ends = UNKNOWN  # under the previous model

    def limited_by(self, rule: GateRule) -> Ends:
        """The number that this rule limits."""
        if rule.name == "never_needs":
            return self.forbidden
        if rule.name == "max_growth":
            return Ends(self.fewest.bottom - self.previous.top, self.fewest.top - self.previous.bottom)
        return self.fewest


@dataclass(frozen=True)
class RuleFinding:
    rule: GateRule
    status: int
    over: int  # how many rows are proven to be over the limit


def judge_gate(gate: Gate, sizes: dict[int, Sizes], check: Record) -> list[RuleFinding]:
    """A finding for each rule. `sizes` has each row of the check, by its number."""
    entries = listed(check.parts("gate", "a gate in report.json"), len(gate.rules))
    return [judge_rule(rule, sizes, stated) for rule, stated in zip(gate.rules, entries)]


def judge_rule(rule: GateRule, sizes: dict[int, Sizes], stated: Record) -> RuleFinding:
    ranges = {number: row.limited_by(rule) for number, row in sizes.items()}
    at_best = figure_of(rule, [ends.bottom for ends in ranges.values()])
    at_worst = figure_of(rule, [ends.top for ends in ranges.values()])
    if at_worst <= rule.limit:
        status = PROVEN
    elif at_best > rule.limit:
        status = REFUTED
    else:
        status = UNDECIDED
    over = [number for number, ends in ranges.items() if ends.bottom > rule.limit]
    unsettled = [number for number, ends in ranges.items() if ends.bottom <= rule.limit < ends.top]
    stated.confirm(rule=rule.name, limit=rule.limit, percent=None if rule.percent is None else float(rule.percent))
    stated.confirm(status=STATUS_WORDS[status], value=finite_or_null(at_best, at_worst), over=over, open=unsettled)
    stated.pass_over("sentence")
    return RuleFinding(rule, status, len(over))


def figure_of(rule: GateRule, values: list[Any]) -> Any:
    """What the rule compares with its limit: the median, or the least value that its share of the rows is within."""
    if rule.percent is None:
        return statistics.median(values)
    rows_within = math.ceil(rule.percent * len(values) / EVERY_ROW)
    return sorted(values)[rows_within - 1]


def say_rule(gate: Gate, finding: RuleFinding) -> str:
    rule = finding.rule
    if rule.name == "never_needs":
        claim = f"no row needs {' or '.join(map(say, gate.never_needs))}"
    else:
        claim = f"{say_who_needs(rule)} at most {say(rule.limit)} {'feature' if rule.limit == 1 else 'features'}"
    if rule.name == "max_growth":
        claim += " more than under the previous model"
    if finding.over:
        claim += f" ({finding.over} over the limit)"
    return DOUBTS[finding.status] + claim


def say_who_needs(rule: GateRule) -> str:
    if rule.percent is None:
        return "the median row needs"
    if rule.percent == EVERY_ROW:
        return "every row needs"
    return f"{say(float(rule.percent))}% of rows need"


# ==== auditor/trusted/bundle/kinds/explain.py =========================================================================
# The `explain` check: each row's explanation, and what else is known of its explanations.

BEST_OF_SIDES = {"both": "narrowest range", "lower": "highest floor", "upper": "lowest ceiling"}


@dataclass(frozen=True)
class Reasons:
    """The option `reasons`: of all explanations with that many features, the one that bounds the score best."""

    features: int
    sides: str  # both, lower or upper


@dataclass(frozen=True)
class ExplainQuestion(CheckQuestion):
    guarantee: Guarantee
    widen: bool
    minimum: dict[str, float] | None  # the weights, if each explanation must have the least weight
    reasons: Reasons | None
    alternatives: int | None  # how many explanations of a row to list, at most
    gate: Gate | None
    previous_output: int | None

    @property
    def other_models(self) -> list[str]:
        models = []
        if self.guarantee.quantile_model:
            models.append(self.guarantee.quantile_model)
        if self.gate and self.gate.growth:
            models.append("previous")
        return models


@dataclass(frozen=True)
class ExplainedRow:
    """What is established of one row."""

    outside: bool  # its prediction lies outside the quantile model's interval
    explanation: Checked | None
    finished: bool  # its explanation is all that was asked
    sizes: Sizes


@dataclass(frozen=True)
class ExplainFinding(Finding):
    rows: int
    finished: int  # the rows whose explanation is all that was asked
    outside: int  # those whose prediction lies outside the quantile model's interval
    points: int  # those whose interval is one point
    narrowed: int  # those whose explanation is minimal only for limits that are narrowed for rounding
    rules: list[RuleFinding]


def read_explain(asked: Record, spaces: Spaces) -> ExplainQuestion:
    minimum = asked.take("minimum")
    reasons = asked.take("reasons")
    alternatives = asked.take("alternatives")
    gate = asked.take("gate")
    guarantee = read_guarantee(asked, spaces, reasons=reasons is not None)
    if minimum is not None:
        read_stated_weights(spaces["model"], minimum)
    if alternatives is not None:
        need(typed(alternatives, int) > 0, "a question asks for no alternatives")
    if reasons is not None:
        reasons = read_reasons(reasons)
        need(minimum is None and alternatives is None and gate is None, "`reasons` goes with nothing else")
    if gate is not None:
        gate = read_gate(gate, spaces)
        need(not minimum, "a gate takes no weights")
    previous_output = None
    if gate and gate.growth:
        pair = spaces["pair"]
        if guarantee.output is not None:
            previous_output = paired_output(pair.model(0), pair.model(1), guarantee.output)
        asked.confirm(previous_output=previous_output)
    widen = typed(asked.take("widen"), bool)
    return ExplainQuestion(guarantee, widen, minimum, reasons, alternatives, gate, previous_output)


def read_reasons(stated: Any) -> Reasons:
    features, sides = fields(stated, "features", "sides")
    need(typed(features, int) > 0 and sides in SIGNS_OF_SIDES, "`reasons` is malformed")
    return Reasons(features, sides)


def judge_explain(bundle: Bundle, question: ExplainQuestion, check: Record) -> ExplainFinding:
    terms = []
    sizes = {}
    outside = points = narrowed = 0
    unproven = Counter[str]()
    for row, stated in rows_of(bundle, check):
        found = judge_explained_row(row, question, stated)
        sizes[row.number] = found.sizes
        outside += found.outside
        if found.explanation:
            terms.append(found.explanation.claim["term"])
            points += is_own_score(found.explanation)
            narrowed += not found.explanation.established.surely
        if not found.finished:
            unproven[stated["reason"] or "rounding"] += 1

    confirm_totals(bundle, check, terms, unproven)
    if question.gate:
        rules = judge_gate(question.gate, sizes, check)
        status = worst(rule.status for rule in rules)
    else:
        check.confirm(gate=None)
        rules = []
        status = UNDECIDED if unproven else PROVEN
    rows = len(bundle.rows)
    return ExplainFinding(status, rows, rows - unproven.total(), outside, points, narrowed, rules)


def confirm_totals(bundle: Bundle, check: Record, terms: list[Any], unproven: Counter[str]) -> None:
    """The report's counts over all rows. `terms` are their explanations; `unproven` counts the unfinished by cause."""
    check.confirm(explained=len(terms), outside=[row["row"] for row in check["rows"] if row["reason"] == "outside"])
    confirm_counts(
        check,
        unproven=unproven,
        sizes=Counter(map(len, terms)),
        feature_counts=Counter(name for term in terms for name in term),
        code_counts=Counter(code for term in terms for code in set(codes_of(bundle, term))),
    )


def codes_of(bundle: Bundle, term: Any) -> list[str]:
    return [bundle.codes[name] for name in term if name in bundle.codes]


def judge_explained_row(row: Row, question: ExplainQuestion, stated: Record) -> ExplainedRow:
    outside = confirm_outside(row, question.guarantee, stated)
    if stated["certificate"] is None:
        confirm_unexplained(question, stated)
        return ExplainedRow(outside, explanation=None, finished=False, sizes=Sizes())

    explanation = confirm_explanation(row, question.guarantee, stated)
    stated.pass_over("coverage")
    is_best = True
    sizes = Sizes()
    if question.reasons:
        is_best = confirm_tightest(row, question.reasons, question.guarantee, stated, explanation)
    elif question.minimum is not None or question.gate:
        sizes = confirm_sizes(row, question, stated, explanation)
        is_best = question.minimum is None or sizes.fewest.bottom == sizes.fewest.top
    if question.alternatives:
        confirm_alternatives(row, question, stated.part("alternatives"), explanation)
    return ExplainedRow(outside, explanation, finished=explanation.established.minimal and is_best, sizes=sizes)


def confirm_outside(row: Row, guarantee: Guarantee, stated: Record) -> bool:
    """Whether the prediction lies outside the quantile model's interval. The report may not invent or hide that."""
    reported = stated["reason"] == "outside"
    if not guarantee.quantile_model or not row.is_in_domain or not row.read_by(guarantee.quantile_model).is_in_domain:
        need(not reported, f"{stated.what} is no finding")
        return False
    goal, size = goal_of(row, guarantee)
    prediction = prediction_at(row.space, goal, row.values)
    low, high = goal["interval"]
    outside = not low <= prediction <= high
    if nearly(prediction, low, size) or nearly(prediction, high, size):  # the last bits decide, so either is right
        outside = reported
    if reported:
        need(outside and nearly([low, high], stated.take("interval"), size), f"{stated.what} is no finding")
        stated.confirm_numbers(prediction=prediction)
    elif outside:
        need(stated["reason"] == "interrupted", f"{stated.what} hides that it lies outside its interval")
    return outside


def confirm_unexplained(question: ExplainQuestion, stated: Record) -> None:
    stated.confirm(certificate=None, bounds=None, literals=None, features=None)
    stated.confirm(minimal=False, widest=False, exact=False)
    stated.pass_over("error")
    if stated["reason"] != "outside":
        stated.confirm(prediction=None, interval=None)
    if question.gate or question.minimum is not None:
        stated.confirm(fewest=finite_or_null(*UNKNOWN), minimum=False)


def explanation_of(row: Row, guarantee: Guarantee, name: Any) -> Checked:
    """The certificate of this name, which must explain this row's guarantee."""
    return claim_about(row, guarantee, name, ("explanation",), row=row.values)


def confirm_features(stated: Record, term: Any) -> list[str]:
    """The report's `features`, once they are known to be the term's. Their order is only a guide to the reader."""
    features = distinct(stated.take("features"), str)
    need(set(features) == term.keys(), f"{stated.what} has the wrong `features`")
    return features


def confirm_explanation(row: Row, guarantee: Guarantee, stated: Record) -> Checked:
    """The certificate of an explanation, once the report is known to show what it establishes."""
    explanation = explanation_of(row, guarantee, stated.take("certificate"))
    found = explanation.established
    goal = explanation.claim["goal"]
    stated.confirm(codes=codes_of(row.bundle, confirm_features(stated, found.term)))
    stated.confirm(minimal=found.minimal, widest=found.widest, exact=found.extremes.exact)
    if not row.bundle.case.is_first_release:
        stated.confirm(narrowed=not found.surely)
    stated.pass_over("literals", "reason")
    confirm_outcome(stated, row, RowGoal(goal))

    extremes = found.extremes
    if is_among_classes(goal):
        stated.confirm_numbers(bounds=[row.space.in_score_units(extremes.least_lead), None])
    else:
        stated.confirm_numbers(bounds=[shown_score(row.space, extremes.lower), shown_score(row.space, extremes.upper)])
    confirm_imprecision(stated)
    return explanation


def confirm_imprecision(stated: Record) -> None:
    """The length of the proven range, and by what share that is shorter than the interval that was asked."""
    asked = length_of(stated["interval"])
    imprecision = length_of(stated["bounds"])
    reduction = None
    if asked is not None and imprecision is not None:
        reduction = (asked - imprecision) / asked if asked else 0
    stated.confirm_numbers(imprecision=imprecision, reduction=reduction)


def length_of(ends: list[Any]) -> float | None:
    return None if None in ends else float(ends[1] - ends[0])


def confirm_sizes(row: Row, question: ExplainQuestion, stated: Record, explanation: Checked) -> Sizes:
    """What is proven of how many features the row needs. What the report leaves out stays unknown."""
    fewest = confirm_fewest(row, stated, [explanation], question.minimum or {})
    stated.confirm(minimum=fewest.bottom == fewest.top)
    gate = question.gate
    forbidden = previous = UNKNOWN
    if gate and gate.never_needs and "forbidden" in stated:
        weights = {name: float(name in gate.never_needs) for name in row.space.index}
        forbidden = confirm_second_search(row, question.guarantee, stated.part("forbidden"), [explanation], weights)
    if gate and gate.growth and "previous" in stated:
        guarantee = replace(question.guarantee, output=question.previous_output)
        previous = confirm_second_search(row.read_by("previous"), guarantee, stated.part("previous"), [], {})
    return Sizes(fewest, forbidden, previous)


def confirm_fewest(row: Row, stated: Record, explanations: list[Checked], weights: dict[str, float]) -> Ends:
    """The range of the least weight that explains the row. Explanations give the top, a `needs` claim the bottom."""
    weight_of = dict(zip(row.space.index, read_weights(row.space, weights)))
    totals = [sum(weight_of[name] for name in each.claim["term"]) for each in explanations]
    top = min(totals, default=math.inf)
    bottom = 0
    name = stated.take("bound_certificate")
    if name is not None:
        asked = {"row": row.values, "goal": explanations[0].claim["goal"], "weights": weights}
        bottom = row.bundle.claim(name, ("needs",), row.about, **asked).established.least
    stated.confirm(fewest=finite_or_null(bottom, top))
    return Ends(bottom, top)


def confirm_second_search(
    row: Row, guarantee: Guarantee, stated: Record, explanations: list[Checked], weights: dict[str, float]
) -> Ends:
    """As `confirm_fewest`, for a part of the row that may add an explanation of its own to those that are known."""
    stated.pass_over("reason")
    if stated.take("certificate") is None:
        stated.confirm(features=None, literals=None)
        return confirm_fewest(row, stated, explanations, weights)
    own = explanation_of(row, guarantee, stated["certificate"])
    confirm_features(stated, own.claim["term"])
    stated.pass_over("literals")
    return confirm_fewest(row, stated, [*explanations, own], weights)


def confirm_tightest(row: Row, reasons: Reasons, guarantee: Guarantee, stated: Record, explanation: Checked) -> bool:
    """Whether the explanation is proven to bound the score as tightly as any of that many features can.

    Both are measured by the spread of a `tightest` claim: the ceiling of +score, that of −score, or their sum.
    """
    need(len(explanation.claim["term"]) <= reasons.features, f"{stated.what} has too many features")
    asked = {"row": row.values, "output": guarantee.output, "features": reasons.features, "sides": reasons.sides}
    least = row.bundle.claim(stated.take("bound_certificate"), ("tightest",), **asked).established.spread
    ceiling_of_sign = dict(zip((-1, 1), explanation.established.extremes.ceilings))
    reached = sum(ceiling_of_sign[sign] for sign in SIGNS_OF_SIDES[reasons.sides])
    best = (-reached, -least) if reasons.sides == "lower" else (least, reached)
    tightest: bool = least == reached and not row.space.blurred
    stated.confirm(best=list(map(row.space.in_score_units, best)), sides=reasons.sides, tightest=tightest)
    return tightest


def confirm_alternatives(row: Row, question: ExplainQuestion, stated: Record, main: Checked) -> None:
    """The list has distinct explanations of the row. If it says that there are no others, a certificate proves that."""
    explanations = [confirm_explanation(row, question.guarantee, entry) for entry in stated.parts("explanations")]
    terms = [each.claim["term"] for each in explanations]
    boxes = {tuple(row.space.box(term)) for term in terms}
    need(0 < len(boxes) == len(terms) <= (question.alternatives or 0), f"{stated.what} has the wrong alternatives")
    stated.pass_over("reason")

    complete = stated.take("certificate") is not None
    stated.confirm(complete=complete)
    need(complete == (stated["reason"] is None), f"{stated.what} has the wrong `reason` for its alternatives")
    if complete or len(explanations) > 1:  # if the budget ran out on the first, that one is listed unfinished
        finished = all(each.claim["widest" if question.widen else "minimal"] for each in explanations)
        need(finished, f"{stated.what} has an alternative that is not minimal")
    if not complete:
        stated.confirm(in_none=None)
        stated.pass_over("in_all")
        return
    asked = {"row": row.values, "goal": main.claim["goal"], "shape": "widest" if question.widen else "literals"}
    row.bundle.claim(stated["certificate"], ("complete",), terms=terms, **asked)
    stated.confirm(
        in_all=[name for name in row.space.index if all(name in term for term in terms)],
        in_none=[name for name in row.space.index if not any(name in term for term in terms)],
    )


def say_of_explain(spaces: Spaces, question: ExplainQuestion, finding: ExplainFinding) -> str:
    space = spaces["model"]
    model = space.model(0)
    if question.gate:
        rules = "; ".join(say_rule(question.gate, each) for each in finding.rules)
        guarantee = say_guarantee(model, question.guarantee)
        words = f"on {say_count(finding.rows, 'row')}, to guarantee that {guarantee}: {rules}"
    else:
        words = f"for {finding.finished} of {say_count(finding.rows, 'row')}, {say_wanted_explanation(model, question)}"
    if question.reasons:
        sides = len(SIGNS_OF_SIDES[question.reasons.sides])
        words += say_rounding(space, sides * space.delta(0, question.guarantee.output or 0))
    if question.reasons or question.gate or question.minimum is not None:
        words += say_own_thresholds(space)
    if finding.narrowed and not question.gate:
        words += f"; for {say_count(finding.narrowed, 'row')} it is minimal only for limits narrowed for rounding"
    words += say_points(space, question.guarantee, finding.points)
    if finding.outside:
        words += f"; for {say_count(finding.outside, 'row')} the prediction lies outside that interval"
    return words


def say_wanted_explanation(model: Model, question: ExplainQuestion) -> str:
    if question.reasons:
        score = say_output(model, question.guarantee.output or 0, raw=True)
        features = say_count(question.reasons.features, "feature")
        return f"an explanation gives {score} the {BEST_OF_SIDES[question.reasons.sides]} that any {features} can give"
    if question.minimum is None:
        wanted = "a minimal explanation"
    elif question.minimum:
        wanted = f"an explanation of the least weight, with the weights {say_input(question.minimum)},"
    else:
        wanted = "an explanation with the fewest features"
    return f"{wanted} guarantees that {say_guarantee(model, question.guarantee)}"


# ==== auditor/trusted/bundle/kinds/pairs.py ===========================================================================
# The checks about all pairs of inputs, each of which rests on one certificate.
#
# `sensitivity` changes some features, `monotone` raises one, and `drift` puts the same input to the previous model. Each
# asks either how far the score or the prediction can move, or whether the decision can change.

FORBIDDEN_MOVES = {"increasing": "down", "decreasing": "up"}  # of the score, as a monotone check's feature rises


@dataclass(frozen=True)
class PairQuestion(CheckQuestion):
    about: str  # the space: `model`, or `pair` for two models
    term: Any
    vary: list[str]
    rising: bool  # the second input has the larger value of the one varied feature
    directions: list[str]  # in which the move is limited
    decision: bool
    outputs: list[int] | None  # one for each side; None for the decision among several classes
    cutoffs: list[float] | None
    at_most: float | None
    near: Any
    units: str | None  # output or percent, if the move is that of the prediction under a link
    jump: list[float] | None  # two cut-offs, in place of `cutoffs`


def read_sensitivity(asked: Record, spaces: Spaces) -> PairQuestion:
    asked.confirm(direction=None)
    need(asked["vary"], "a sensitivity varies no feature")
    return read_pair_question(asked, spaces, "model", ["up"])  # a move down is a move up of the swapped pair


def read_monotone(asked: Record, spaces: Spaces) -> PairQuestion:
    asked.confirm(decision=False)
    need(asked["at_most"] is not None and len(asked["vary"]) == 1, "a monotone check has one feature and a limit")
    return read_pair_question(asked, spaces, "model", [FORBIDDEN_MOVES[asked.take("direction")]], rising=True)


def read_drift(asked: Record, spaces: Spaces) -> PairQuestion:
    asked.confirm(direction=None, vary=[])
    return read_pair_question(asked, spaces, "pair", ["up", "down"])


def read_pair_question(
    asked: Record, spaces: Spaces, about: str, directions: list[str], rising: bool = False
) -> PairQuestion:
    space = spaces[about]
    first, second = space.model(0), space.model(1)
    decision = typed(asked.take("decision"), bool)
    outputs = asked.take("outputs")
    cutoffs = asked.take("cutoffs")
    at_most = not_negative(asked.take("at_most"))
    units = typed(asked.take("units"), str) if "units" in asked else None
    jump = [real(y) for y in listed(asked.take("jump"), 2)] if "jump" in asked else None
    need(units is None or (units in ("output", "percent") and not (decision or rising)), "the units are malformed")
    need(jump is None or (jump[0] < jump[1] and cutoffs is None), "a pair of cut-offs is malformed")
    need(decision or units or first.link.is_same(second.link), "scores under two links are compared")
    has_cutoffs = cutoffs is not None or jump is not None
    if outputs is None:
        need(decision and not has_cutoffs and first.is_multiclass, "a comparison names no output")
    else:
        asked.confirm(outputs=[outputs[0], paired_output(first, second, outputs[0])])
        need(decision == has_cutoffs, "cut-offs belong to a decision")
    if decision:
        need(at_most is None, "a decision takes no limit")
    if cutoffs is not None:
        own, other = map(real, listed(cutoffs, 2))
        need(own == other or (own, other) == (first.cutoff, second.cutoff), "the two sides have unlike cut-offs")
    term = read_term(space, asked.take("term"))
    vary = read_names(space, asked.take("vary"))
    space.require_not_computed(vary)
    near = read_asked_near(asked, space, vary)
    return PairQuestion(about, term, vary, rising, directions, decision, outputs, cutoffs, at_most, near, units, jump)


def judge_pairs(bundle: Bundle, question: PairQuestion, stated: Record) -> ModelFinding:
    stated.pass_over("literals")
    pass_over_breakdown(bundle, stated)
    space = bundle.case.spaces[question.about]
    confirm_count_of_rows(bundle, question.near, stated)
    has_certificate = stated.take("certificate") is not None
    has_run = has_certificate or not was_never_answered(stated)
    has_range = has_run and not question.decision
    stated.confirm_numbers(allowance=pair_allowance(space, question) if has_run else None)
    if has_range:
        of_scores = "output" if space.model(0).link.name == "identity" else "score"
        stated.confirm(limit=question.at_most, units=question.units or of_scores)
    else:
        stated.confirm(limit=None, units=None, lower=None, upper=None, exact=False)

    if not has_certificate:
        stated.confirm(lower=0 if has_range else None, upper=None, exact=False, witness=None, example=None)
        return ModelFinding(UNDECIDED, None)
    if question.units:
        return judge_shift(bundle, question, stated)
    if question.jump:
        return judge_jump(bundle, question, stated)
    if not question.decision:
        return judge_difference(bundle, question, stated)
    if stated["witness"] is None:
        return judge_same_decision(bundle, question, stated)
    return judge_changed_decision(bundle, question, stated)


def pair_allowance(space: Space, question: PairQuestion) -> float:
    """How far the library's rounding can move the difference between the two sides, in score units."""
    steps = 0
    for side in (0, 1):
        outputs = [question.outputs[side]] if question.outputs else range(len(space.model(side).outputs))
        steps += max(space.delta(side, output) for output in outputs)
    return space.in_score_units(steps)


def claim_of_pairs(bundle: Bundle, question: PairQuestion, stated: Record, kind: str, **asked: Any) -> Checked:
    """The check's certificate, which must be about the question's pairs, and have the further fields of `asked`."""
    pairs = {"near": question.near, "term": question.term, "vary": question.vary}
    found = bundle.claim(stated["certificate"], (kind,), question.about, **pairs, **asked)
    require_rows_of_the_case(bundle, found, question.about)
    return found


def judge_difference(bundle: Bundle, question: PairQuestion, stated: Record) -> ModelFinding:
    found = claim_of_pairs(
        bundle,
        question,
        stated,
        "difference",
        rising=question.rising,
        outputs=question.outputs,
        directions=question.directions,
        at_most=question.at_most,
    )
    space = found.space
    ceiling = found.established.ceiling
    largest = max([0, *(move for move, _ in found.established.moves)])
    stated.confirm_numbers(
        lower=space.in_score_units(largest), upper=None if ceiling is None else space.in_score_units(ceiling)
    )
    exact = largest == ceiling
    stated.confirm(exact=exact)

    assert question.outputs
    pairs = [pair for _, pair in found.established.moves]
    if not question.rising:
        pairs += [(y, x) for x, y in pairs]
    witness = confirm_pair(stated, "witness", found, pairs, question.outputs)
    confirm_pair(stated, "example", found, pairs, question.outputs)
    attained = move_between(space, question, witness) if witness else 0
    need(attained == largest, "report.json has a wrong witness: it does not attain the largest change found")

    if question.at_most is None:
        return ModelFinding(found.status if exact else UNDECIDED, found, measured=True)
    return ModelFinding(found.status, found)


def move_between(space: Space, question: PairQuestion, pair: Pair) -> int:
    """How far the score moves between the two inputs, in steps: the forbidden way if they rise, or else either way."""
    assert question.outputs
    first, second = (space.score(question.outputs[side], pair[side], side) for side in (0, 1))
    if question.rising:
        return SIGNS_OF_DIRECTIONS[question.directions[0]] * (second - first)
    return abs(second - first)


def judge_shift(bundle: Bundle, question: PairQuestion, stated: Record) -> ModelFinding:
    found = claim_of_pairs(
        bundle, question, stated, "shift", outputs=question.outputs, units=question.units, at_most=question.at_most
    )
    shift = found.established
    for key, height in (("lower", shift.reached), ("upper", shift.ceiling)):
        need(is_near_figure(stated.take(key), height.of_sums), f"{stated.what} has a wrong number in `{key}`")
    exact = agree(shift.ceiling, shift.reached)
    stated.confirm(exact=exact)

    assert question.outputs
    moves = [*shift.moves, *((move, (y, x)) for move, (x, y) in shift.moves)]
    pairs = [pair for _, pair in moves]
    witness = confirm_pair(stated, "witness", found, pairs, question.outputs)
    confirm_pair(stated, "example", found, pairs, question.outputs)
    attained = max((move.of_sums for move, pair in moves if pair == witness), default=Decimal(0))
    need(is_near_figure(stated["lower"], attained), "report.json has a wrong witness: it does not attain `lower`")

    if question.at_most is None:
        is_measured = exact and not found.space.blurred
        return ModelFinding(found.status if is_measured else UNDECIDED, found, measured=True)
    return ModelFinding(found.status, found)


def judge_jump(bundle: Bundle, question: PairQuestion, stated: Record) -> ModelFinding:
    assert question.outputs and question.jump
    found = claim_of_pairs(bundle, question, stated, "jump", outputs=question.outputs, cutoffs=question.jump)
    jump = found.established
    if jump.pair is None:
        stated.confirm(witness=None, example=None)
        return ModelFinding(found.status, found)
    low, high = question.jump
    decisions = [f"at least {high:.9g}" if side == jump.high_side else f"at most {low:.9g}" for side in (0, 1)]
    need(stated["witness"] is not None, "report.json does not show the witness")
    for key in ("witness", "example"):
        confirm_pair(stated, key, found, [jump.pair], question.outputs, decisions)
    return ModelFinding(found.status, found)


def judge_same_decision(bundle: Bundle, question: PairQuestion, stated: Record) -> ModelFinding:
    asked = {"outputs": question.outputs, "cutoffs": question.cutoffs}
    found = claim_of_pairs(bundle, question, stated, "same_decision", **asked)
    stated.confirm(witness=None, example=None)
    return ModelFinding(found.status, found)


def judge_changed_decision(bundle: Bundle, question: PairQuestion, stated: Record) -> ModelFinding:
    name = stated["certificate"]
    found = claim_of_pairs(bundle, question, stated, "changed_decision")
    goals = found.claim["goals"]
    outputs = [goal["output"] for goal in goals]
    cutoffs: list[Any] = question.cutoffs or [None, None]
    need([goal["cutoff"] for goal in goals] == cutoffs, f"{name} has the wrong `cutoff`")
    need(question.outputs in (None, outputs), f"{name} has the wrong `output`")
    decisions = [decision_label(found.space, goal) for goal in goals]
    for key in ("witness", "example"):
        confirm_pair(stated, key, found, [found.established.pair], outputs, decisions)
    return ModelFinding(found.status, found)


def decision_label(space: Space, goal: Any) -> Any:
    """What the report calls a decision: the model's class if it has one, or else the side of the cut-off."""
    model = space.model(0)
    if goal["cutoff"] is None or model.is_binary:
        return model.classes[goal["class"]]
    return f"{'above' if goal['class'] else 'below'} {goal['cutoff']:.9g}"


def confirm_pair(
    check: Record, key: str, found: Checked, pairs: list[Pair], outputs: list[int], decisions: list[Any] | None = None
) -> Pair | None:
    """The two inputs that the report shows under the key, if any. They must be one of the certificate's pairs."""
    stated = check.optional_part(key, "a witness in report.json")
    if stated is None:
        return None
    x, y = listed(stated.take("inputs"), 2)
    need(any(identical(list(pair), [x, y]) for pair in pairs), "report.json has a wrong witness")
    predictions = [full_prediction(found.space, 0, outputs[0], x), full_prediction(found.space, 1, outputs[1], y)]
    stated.confirm_numbers(predictions=predictions)
    stated.confirm(decisions=decisions)
    if "scores" in stated:
        scores = [found.space.score(outputs[side], each, side) for side, each in enumerate((x, y))]
        stated.confirm_numbers(scores=list(map(found.space.in_score_units, scores)))
    confirm_near_row(stated, found, x)
    stated.pass_over("row", "row_id")
    return x, y


def say_of_pairs(spaces: Spaces, question: PairQuestion, finding: ModelFinding) -> str:
    if finding.claim:
        return finding.claim.sentence
    space = spaces[question.about]
    action = say_action(space, question.vary, question.rising)
    among = say_asked_near(space, question.near)
    return f"{among}there is no certificate of the effect of {action}, for {say_term(question.term)}"


# ==== auditor/trusted/bundle/letters.py ===============================================================================
# The table of reasons from which letters are written. It must say just what the confirmed report does.

FORMULA = re.compile(r"[=+\-@\t\r](?!\d+\Z)")  # how text starts that a spreadsheet would run
CELLS_OF_A_REASON = ("reason", "code", "features", "gain")


def confirm_letters(bundle: Bundle, count: int, entries: list[dict[str, Any]]) -> None:
    """`entries` are the check's rows in the report. Those that have the outcome get no line."""
    name = f"reasons-{bundle.number}.csv"
    need(name in bundle.hashes, f"{name} is absent")
    header = ["row", "id", "status", "prediction", "reversible", "faults"]
    header += [f"{cell}_{rank}" for rank in range(1, count + 1) for cell in CELLS_OF_A_REASON]
    expected = io.StringIO()
    writer = csv.writer(expected)
    writer.writerow(header)
    for entry in entries:
        if not entry.get("reached"):
            cells = cells_of_letter(entry)
            writer.writerow(cells + [None] * (len(header) - len(cells)))
    need(read_bytes(bundle.folder / name) == expected.getvalue().encode(), f"{name} differs from what was verified")
    bundle.tables.append(name)


def cells_of_letter(entry: dict[str, Any]) -> list[Any]:
    """A row that is undecided, or that has a forbidden reason, gets no reasons."""
    faults = list(dict.fromkeys(fault["fault"] for fault in entry.get("faults", [])))
    reversible = {True: "true", False: "false", None: None}[entry["reversible"]]
    cells = [entry["row"], as_text(entry["id"]), entry["status"], entry["prediction"], reversible, " ".join(faults)]
    if entry["reasons"] and "never" not in faults:
        for reason in entry["reasons"]:
            features = " + ".join(reason["features"])
            cells += [as_text(reason["text"] or features), as_text(reason["code"]), as_text(features), reason["gain"]]
    return cells


def as_text(text: str | None) -> str | None:
    return f"'{text}" if text and FORMULA.match(text) else text


# ==== auditor/trusted/bundle/sent_reasons.py ==========================================================================
# What is wrong with the reasons that a row was sent, beside the gains that its certificate establishes.

Fault = dict[str, Any]  # as the report has it


def groups_spoken_of(space: Space, codes: Codes, found: Principal, name: str) -> set[int]:
    """The places of the groups that a reason speaks of.

    It speaks of its variable, of those that share its code, and of all that any of these is computed from.
    """
    alike = {name} | {other for other in codes if codes[other] == codes.get(name)}
    return {place for place, group in enumerate(found.groups) if alike.intersection(group + space.followers(group))}


def fault_of(
    space: Space, fault: str, name: str, gain: int, other: str | None = None, other_gain: int | None = None
) -> Fault:
    shown_other = None if other_gain is None else space.in_score_units(other_gain)
    shown = space.in_score_units(gain)
    return {"fault": fault, "feature": name, "gain": shown, "other": other, "other_gain": shown_other}


def forbidden_reasons(space: Space, codes: Codes, found: Principal, sent: list[str], never: list[str]) -> list[Fault]:
    """The variables of `never` that are among the principal reasons, or among those that were sent."""
    places = set(found.reasons)
    for name in sent:
        places |= groups_spoken_of(space, codes, found, name)
    faults = []
    for place in sorted(places):
        faults += [fault_of(space, "never", name, found.gains[place]) for name in found.groups[place] if name in never]
    return faults


def faults_of_sent(
    space: Space, codes: Codes, found: Principal, sent: list[str], count: int, tolerance: float
) -> list[Fault]:
    """Each reason that gains nothing; then the largest that is left out; then the first two in the wrong order.

    A reason gains what the best of the groups that it speaks of does. One that is repeated has its first place, and
    takes up no more room. Nor can the reasons take up more room than the groups that they speak of.
    """
    slack: Fraction = space.in_steps(tolerance)
    gain_of = {}
    different = set()
    unsent = list(range(len(found.groups)))
    for name in sent:
        places = groups_spoken_of(space, codes, found, name)
        gain_of[name] = max((found.gains[place] for place in places), default=0)
        different.add(frozenset(places))
        unsent = [place for place in unsent if place not in places]
    room_taken = min(len(different), len(found.groups) - len(unsent))
    faults = [fault_of(space, "no_gain", name, 0) for name, gain in gain_of.items() if gain == 0]

    if unsent:
        largest = max(unsent, key=lambda place: found.gains[place])
        name, gain = found.groups[largest][0], found.gains[largest]
        if room_taken < count:
            if gain > slack:
                faults.append(fault_of(space, "left_out", name, gain))
        else:
            least = min(gain_of, key=lambda each: gain_of[each])
            if gain > gain_of[least] + slack:
                faults.append(fault_of(space, "left_out", name, gain, least, gain_of[least]))

    for earlier, later in combinations(gain_of, 2):
        if gain_of[later] > gain_of[earlier] + slack:
            faults.append(fault_of(space, "order", later, gain_of[later], earlier, gain_of[earlier]))
            break
    return faults


# ==== auditor/trusted/bundle/kinds/principal_reasons.py ===============================================================
# The `principal_reasons` check: why each row misses a goal and, with `given`, whether it was told so.

MOST_REASONS = 100
FAULTS_IN_WORDS = {
    "never": "a reason is forbidden",
    "no_gain": "one that was sent gains nothing",
    "left_out": "a larger one was left out",
    "order": "they were sent in the wrong order",
}


@dataclass(frozen=True)
class ReasonsQuestion(CheckQuestion):
    to: Any
    count: int
    never: list[str]
    reference: Any
    texts: dict[str, str]
    columns: list[str]  # of the reasons that were sent; none if those are not audited
    tolerance: float
    mostly: Fraction


@dataclass(frozen=True)
class ReasonsFinding(RowsFinding):
    """Its `rows` are those that may miss the goal."""

    reached: int  # the others
    reversible: Counter[bool | None]
    faults: Counter[str]
    allowance: int


def read_principal_reasons(asked: Record, spaces: Spaces) -> ReasonsQuestion:
    space = spaces["model"]
    to = asked.take("to")
    read_goal(space, to)
    count = typed(asked.take("count"), int)
    need(0 < count <= MOST_REASONS, "a question asks for no reasons, or too many")
    never = read_names(space, asked.take("never"))
    space.require_not_computed(never)
    reference = read_term(space, asked.take("reference"))
    need(reference.keys() == set(not_computed(space)), "the reference values are not those of each feature")
    texts = typed(asked.take("texts"), dict)
    for name in read_names(space, list(texts)):
        typed(texts[name], str)
    if asked.take("given") is None:
        return ReasonsQuestion(to, count, never, reference, texts, [], 0, Fraction(1))
    columns, tolerance, mostly = fields(asked["given"], "columns", "tolerance", "mostly")
    share = Fraction(1) if mostly is None else as_spelled(mostly)
    need(distinct(columns, str) and 0 < share <= 1, "`given` has no columns, or `mostly` is no share")
    return ReasonsQuestion(to, count, never, reference, texts, columns, real(not_negative(tolerance)), share)


def groups_by_code(bundle: Bundle) -> list[list[str]]:
    """The variables that are not computed, each alone or with those that share its code, in the domain's order."""
    groups: dict[tuple[str, str], list[str]] = {}
    for name in not_computed(bundle.space):
        key = ("code", bundle.codes[name]) if name in bundle.codes else ("name", name)
        groups.setdefault(key, []).append(name)
    return list(groups.values())


def judge_principal_reasons(bundle: Bundle, question: ReasonsQuestion, check: Record) -> ReasonsFinding:
    statuses: Counter[int] = Counter()
    reversible: Counter[bool | None] = Counter()
    reasons, firsts, faults = Counter[str](), Counter[str](), Counter[str]()
    reached = without_reasons = allowance = 0
    for row, stated in rows_of(bundle, check):
        if was_never_answered(stated):
            stated.confirm(status="undecided", prediction=None, interval=None, certificate=None)
            stated.confirm(reasons=None, reversible=None)
            statuses[UNDECIDED] += 1
            continue
        row.space.point(row.values)
        confirm_outcome(stated, row, RowGoal(question.to), names_class=False)
        if not read_goal(row.space, question.to).broken_by(row.space, row.values):
            stated.confirm(status="proven", reached=True, reasons=[], reversible=None, faults=[], certificate=None)
            confirm_no_change(stated)
            reached += 1
            continue
        found = confirm_reasons(row, question, stated)
        kinds_of_fault = confirm_faults(row, question, stated, found)
        status = REFUTED if kinds_of_fault else PROVEN
        stated.confirm(status=STATUS_WORDS[status], reached=False)

        statuses[status] += 1
        reversible[found.reversible] += 1
        without_reasons += not found.reasons
        reasons.update(found.groups[place][0] for place in found.reasons)
        firsts.update(found.groups[place][0] for place in found.reasons[:1])
        faults.update(kinds_of_fault)
        allowance = max(allowance, found.allowance)

    check.confirm(statuses={STATUS_WORDS[status]: rows for status, rows in statuses.items()}, reached=reached)
    check.confirm(reversible=reversible[True], irreversible=reversible[False], without_reasons=without_reasons)
    confirm_counts(check, reason_counts=reasons, first_counts=firsts, fault_counts=faults)
    confirm_letters(bundle, question.count, check["rows"])
    verdict = verdict_on_reasons(question, statuses, faults)
    return ReasonsFinding(verdict, statuses, reached, reversible, faults, allowance)


def verdict_on_reasons(question: ReasonsQuestion, statuses: Counter[int], faults: Counter[str]) -> int:
    """The share `mostly` of the rows must be proven. No row may have a forbidden reason, as an undecided one might."""
    needed = question.mostly * statuses.total()
    if faults["never"] or statuses[PROVEN] + statuses[UNDECIDED] < needed:
        return REFUTED
    if statuses[PROVEN] < needed or (question.never and statuses[UNDECIDED]):
        return UNDECIDED
    return PROVEN


def confirm_reasons(row: Row, question: ReasonsQuestion, stated: Record) -> Principal:
    """What the row's certificate establishes, once the report is known to give just those reasons."""
    bundle = row.bundle
    asked = {"row": row.values, "goal": question.to, "reference": question.reference, "count": question.count}
    checked = bundle.claim(stated.take("certificate"), ("principal",), groups=groups_by_code(bundle), **asked)
    found: Principal = checked.established
    reasons = []
    for place in found.reasons:
        group = found.groups[place]
        texts = [question.texts[name] for name in group if name in question.texts]
        reason = {
            "features": group,
            "code": bundle.codes.get(group[0]),
            "text": texts[0] if texts else None,
            "gain": row.space.in_score_units(found.gains[place]),
            "values": {name: found.best[place][name] for name in group},
        }
        reasons.append(reason)
    stated.confirm(reasons=reasons, reversible=found.reversible)
    if found.witness is None:
        confirm_no_change(stated)
    else:
        confirm_change(stated, row, question.to, found.witness)
    return found


def confirm_faults(row: Row, question: ReasonsQuestion, stated: Record, found: Principal) -> set[str]:
    """The kinds of fault that the row has. Only the table can show that `given` is what was sent."""
    space, codes = row.space, row.bundle.codes
    sent = typed(stated.take("given"), list) if question.columns else []
    need(len(sent) <= len(question.columns), f"{stated.what} has more reasons in `given` than there are columns")
    read_names(space, list(set(sent)))
    faults = forbidden_reasons(space, codes, found, sent, question.never)
    if question.columns:
        faults += faults_of_sent(space, codes, found, sent, question.count, question.tolerance)
    stated.confirm(faults=faults)
    return {fault["fault"] for fault in faults}


def say_of_principal_reasons(spaces: Spaces, question: ReasonsQuestion, finding: ReasonsFinding) -> str:
    space = spaces["model"]
    rows = finding.rows
    goal = say_goal(space.model(0), question.to)
    words = f"for {rows[PROVEN] + rows[REFUTED]} of {say_count(rows.total(), 'row')} where it may be false that {goal}"
    words += f", up to {say_count(question.count, 'reason')} of largest gain are known"
    words += say_rounding(space, finding.allowance)
    words += f"; together they can make it true for {finding.reversible[True]}"
    words += f", and cannot for {finding.reversible[False]}"
    if finding.reached:
        words += f"; it is true already for {finding.reached} more"
    if question.never:
        words += f"; {say(question.never)} must be no reason"
    if question.columns:
        words += f"; the reasons that the report says were sent have no fault for {rows[PROVEN]}"
        words += f", with a tolerance of {say(question.tolerance)}"
        words += f", and {say(float(100 * question.mostly))}% must have none"
    for fault, in_words in FAULTS_IN_WORDS.items():
        if finding.faults[fault]:
            words += f"; for {finding.faults[fault]}, {in_words}"
    return f"{words}; the case states the reference values {say_conditions(question.reference)}"


# ==== auditor/trusted/bundle/kinds/robust.py ==========================================================================
# The `robust` check: each row keeps a guarantee, however its features move within given amounts.

@dataclass(frozen=True)
class RobustQuestion(CheckQuestion):
    guarantee: Guarantee
    moves: Moves
    term: Any


def read_robust(asked: Record, spaces: Spaces) -> RobustQuestion:
    space = spaces["model"]
    asked.confirm(quantiles=None)
    moves = read_moves(space, asked.take("moves"))
    need(any(move is None or move.amount > 0 for move in moves.values()), "nothing moves, so any model would pass")
    return RobustQuestion(read_guarantee(asked, spaces), moves, read_term(space, asked.take("term")))


def judge_robust(bundle: Bundle, question: RobustQuestion, check: Record) -> RowsFinding:
    return judge_each_row(bundle, question, check, judge_robust_row)


def judge_robust_row(row: Row, question: RobustQuestion, stated: Record) -> int:
    if stated["prediction"] is None:
        confirm_no_answer(stated)
        return UNDECIDED
    return confirm_moves(row, question, stated)


def confirm_moves(row: Row, question: RobustQuestion, stated: Record) -> int:
    """The status of a row that was answered. Its certificate must be about just the inputs that the moves reach."""
    term = reached_from(row, question.moves, question.term)
    if stated.take("certificate") is None:
        confirm_outcome(stated, row, goal_of(row, question.guarantee))
        confirm_no_change(stated)
        return UNDECIDED
    found = claim_about(row, question.guarantee, stated["certificate"], ("bound", "counterexample"), term=term)
    goal = found.claim["goal"]
    confirm_outcome(stated, row, RowGoal(goal))
    if found.status == REFUTED:
        confirm_change(stated, row, goal, found.established.witness)
    else:
        confirm_no_change(stated)
    return found.status


def say_of_robust(spaces: Spaces, question: RobustQuestion, finding: RowsFinding) -> str:
    claim = say_guarantee(spaces["model"].model(0), question.guarantee)
    claim += f" when moving {say_moves(question.moves)}"
    if question.term:
        claim += f", among {say_term(question.term, 'inputs')}"
    rows = say_count(finding.rows.total(), "row")
    if finding.rows[REFUTED]:
        words = f"for {finding.rows[REFUTED]} of {rows}, it is false for some input that {claim}"
    else:
        words = f"for {finding.rows[PROVEN]} of {rows}, {claim}"
    if finding.rows[UNDECIDED]:
        words += f"; for {finding.rows[UNDECIDED]}, it is not known"
    return words


# ==== auditor/trusted/bundle/kinds/rulebook.py ========================================================================
# The `rulebook` check: each of its rules guarantees one of the goals. The evidence cannot show what they cover.

RULEBOOK_COUNTS = ("coverage", "coverable", "held_out_rows", "other_rows")  # which only the table can confirm


@dataclass(frozen=True)
class RulebookQuestion(CheckQuestion):
    goals: list[Any]
    most_rules: int


@dataclass(frozen=True)
class RulebookFinding(Finding):
    rules: Counter[int]  # how many there are for each goal, by its position


def read_rulebook(asked: Record, spaces: Spaces) -> RulebookQuestion:
    goals = typed(asked.take("goals"), list)
    for goal in goals:
        read_goal(spaces["model"], goal)
    most_rules = typed(asked.take("rules"), int)
    need(goals and most_rules > 0, "a rulebook asks for no rules")
    need(0 < real(asked.take("held_out")) < 1, "a rulebook holds out no rows, or all")
    need(typed(asked.take("seed"), int) >= 0, "a rulebook has a negative seed")
    return RulebookQuestion(goals, most_rules)


def judge_rulebook(bundle: Bundle, question: RulebookQuestion, stated: Record) -> RulebookFinding:
    stated.confirm(certificate=None)
    if was_never_answered(stated):
        stated.confirm(rules=None, **dict.fromkeys(RULEBOOK_COUNTS))
        return RulebookFinding(UNDECIDED, Counter())
    stated.pass_over(*RULEBOOK_COUNTS, "breakdown")
    rules = stated.parts("rules")
    need(len(rules) <= question.most_rules, f"{stated.what} has more rules than it asks for")
    goals: Counter[int] = Counter()
    boxes = set()
    for rule in rules:
        position, term = confirm_proven_rule(bundle, question, rule)
        goals[position] += 1
        boxes.add(tuple(bundle.space.box(term)))
    need(len(boxes) == len(rules), f"{stated.what} has a rule twice")
    return RulebookFinding(PROVEN if rules else UNDECIDED, goals, measured=True)


def confirm_proven_rule(bundle: Bundle, question: RulebookQuestion, stated: Record) -> tuple[int, Any]:
    """The position of the rule's goal among those that were asked, and the term that is proven to guarantee it."""
    goal = stated.take("goal")
    positions = [position for position, asked in enumerate(question.goals) if identical(asked, goal)]
    need(positions, f"{stated.what} has a rule for a goal that it does not ask")
    found = bundle.claim(stated.take("certificate"), ("bound",), goal=goal)
    stated.confirm(decision=class_of_goal(bundle.space.model(0), goal), reason=None)
    confirm_features(stated, found.claim["term"])
    stated.pass_over("literals", "coverage", "adds")
    return positions[0], found.claim["term"]


def class_of_goal(model: Model, goal: Any) -> Any:
    """The class that the goal stands for. None unless it is the model's own decision."""
    if "class" not in goal:
        return None
    is_own_decision = is_among_classes(goal) or (model.is_binary and goal["cutoff"] == model.cutoff)
    return model.classes[goal["class"]] if is_own_decision else None


def say_of_rulebook(spaces: Spaces, question: RulebookQuestion, finding: RulebookFinding) -> str:
    if not finding.rules:
        return "there is no certificate of any rule"
    model = spaces["model"].model(0)
    claims = [
        f"under {say_count(count, 'rule')}, {say_goal(model, question.goals[position])}"
        for position, count in sorted(finding.rules.items())
    ]
    return f"{'; '.join(claims)} (only the table can show how many rows they cover)"


# ==== auditor/trusted/bundle/kinds/table.py ===========================================================================
# Every kind of check, by the name that it has in case.json.

@dataclass(frozen=True)
class Kind:
    """`judge` is given the question that `read` returned. `say` is given that too, and what `judge` returned."""

    read: Callable[[Record, Spaces], CheckQuestion]
    judge: Callable[[Bundle, Any, Record], Finding]
    say: Callable[[Spaces, Any, Any], str]
    per_row: bool  # it is asked of each selected row of the table, and not once of all inputs


KINDS: dict[str, Kind] = {
    "bound": Kind(read_bound, judge_bound, say_of_bound, per_row=False),
    "sensitivity": Kind(read_sensitivity, judge_pairs, say_of_pairs, per_row=False),
    "monotone": Kind(read_monotone, judge_pairs, say_of_pairs, per_row=False),
    "drift": Kind(read_drift, judge_pairs, say_of_pairs, per_row=False),
    "crossing": Kind(read_crossing, judge_crossing, say_of_crossing, per_row=False),
    "effect": Kind(read_effect, judge_effect, say_of_effect, per_row=False),
    "explain": Kind(read_explain, judge_explain, say_of_explain, per_row=True),
    "contrast": Kind(read_contrast, judge_contrast, say_of_contrast, per_row=True),
    "principal_reasons": Kind(read_principal_reasons, judge_principal_reasons, say_of_principal_reasons, per_row=True),
    "robust": Kind(read_robust, judge_robust, say_of_robust, per_row=True),
    "rulebook": Kind(read_rulebook, judge_rulebook, say_of_rulebook, per_row=False),
}


# ==== auditor/trusted/bundle/verdicts.py ==============================================================================
# Recomputes each check's verdict, and the run's, and holds the report and the manifest to them.

# What the key `reason` may give as the cause of something being unfinished.
CAUSES_IN_THE_BUDGET = ("timeout", "nodes", "memory", "interrupted")
CAUSES = (None, *CAUSES_IN_THE_BUDGET, "rounding", "blurred", "pinned", "input", "outside", "count")
# No judge opens the parts of a redacted check, so the format fixes the keys under which it may have a `reason`.
# A new kind of check gives each row's cause on the row itself, and adds nothing here.
REDACTED_PARTS = ("rows", "forbidden", "previous", "alternatives", "explanations", "range", "profile", "steps")


@dataclass(frozen=True)
class WaiverPolicy:
    """How the reader wants waivers judged. By default each is judged as the run did, on the day that it states."""

    as_of: date | None = None
    honoured: bool = True


AS_THE_RUN = WaiverPolicy()


@dataclass(frozen=True)
class Verdict:
    check: Check
    finding: Finding | None  # what the judge for its kind returned; None if the check is redacted
    outcome: int  # before any waiver
    word: str  # after it: proven, refuted, undecided or waived

    @property
    def status(self) -> int:
        return status_of(self.word)


@dataclass(frozen=True)
class VerifiedRun:
    case: ResolvedCase
    report: dict[str, Any]
    verdicts: list[Verdict]
    certificates: int

    @property
    def status(self) -> int:
        """The worst status of any check. A redacted check is only the run's own word, so it is undecided at best."""
        statuses = [verdict.status for verdict in self.verdicts]
        if any(verdict.check.redacted for verdict in self.verdicts):
            statuses.append(UNDECIDED)
        return worst(statuses)


class Listener:
    """Hears of each thing as soon as it is established."""

    def case(self, case: ResolvedCase) -> None: ...

    def certificate(self, name: str, found: Checked) -> None: ...

    def verdict(self, case: ResolvedCase, verdict: Verdict) -> None: ...


def status_of(word: str) -> int:
    return PROVEN if word == "waived" else STATUSES[word]


def after_waiver(outcome: int, waiver: Waiver | None, policy: WaiverPolicy) -> str:
    """The word for a check's status, once any waiver has been applied.

    A waiver holds through its last day. After that it fails its check, even one that no longer needs it.
    """
    if waiver is None or not policy.honoured:
        return STATUS_WORDS[outcome]
    if (policy.as_of or waiver.on) > waiver.expires:
        return STATUS_WORDS[REFUTED]
    return STATUS_WORDS[PROVEN] if outcome == PROVEN else "waived"


def verify_run(folder: Path, checker: Checker, policy: WaiverPolicy, listener: Listener) -> VerifiedRun:
    """The verdicts that the folder's evidence supports. Evidence that is not as specified raises one of FAULTS."""
    manifest = read_document(folder, "manifest.json", "treeproof-manifest")
    hashes = typed(manifest.take("files"), dict)
    check_hashes(folder, hashes)
    case = read_case(folder, hashes, checker, KINDS)
    report = read_document(folder, "report.json", "treeproof-report")
    codes = confirm_subject(report, case)
    listener.case(case)

    in_report = listed(report.parts("checks"), len(case.checks))
    in_manifest = listed(manifest.parts("checks"), len(case.checks))
    verdicts = []
    recorded_statuses = []  # with waivers judged as the run did, whatever the reader's policy
    certificates: set[str] = set()
    tables: set[str] = set()
    for number, (check, stated, sealed) in enumerate(zip(case.checks, in_report, in_manifest), 1):
        stated.what = f"in report.json, the check {say(check.name)}"
        sealed.what = f"in the manifest, the check {say(check.name)}"
        bundle = Bundle(folder, hashes, case, codes, number, check.rows or [], checker, listener.certificate)
        finding = judge(bundle, check, stated)
        outcome = finding.status if finding else STATUSES[stated["outcome"]]
        recorded = after_waiver(outcome, check.waiver, AS_THE_RUN)
        confirm_check(stated, check, outcome, recorded)
        sealed.confirm(name=check.name, status=recorded, certificates=sorted(bundle.used))
        certificates.update(bundle.used)
        tables.update(bundle.tables)
        recorded_statuses.append(status_of(recorded))
        verdict = Verdict(check, finding, outcome, after_waiver(outcome, check.waiver, policy))
        verdicts.append(verdict)
        listener.verdict(case, verdict)

    require_no_strays(hashes, case.model_files, certificates | tables)
    confirm_causes(report, case.checks, in_report)
    report.pass_over("sentence", "redaction")
    for document in (report, manifest):
        document.confirm(status=STATUS_WORDS[worst(recorded_statuses)])
        document.close()
    return VerifiedRun(case, report.stated, verdicts, len(certificates))


def judge(bundle: Bundle, check: Check, stated: Record) -> Finding | None:
    """What the judge for the check's kind finds. None for a redacted check, of which nothing can be recomputed."""
    if check.redacted:
        stated.pass_over(*stated.stated)
        return None
    if check.rows is None:  # otherwise each row has these
        stated.pass_over("reason", "error")
    return KINDS[check.kind].judge(bundle, check.question, stated)


def confirm_check(stated: Record, check: Check, outcome: int, word: str) -> None:
    """Confirms the keys that every check has in the report, and refuses any that its judge has not accounted for."""
    stated.confirm(**{key: value for key, value in check.stated.items() if key != "rows"})
    fault = f"{stated.what} has the wrong `outcome`: its evidence makes it {STATUS_WORDS[outcome]}"
    need(stated.take("outcome") == STATUS_WORDS[outcome], fault)
    stated.confirm(status=word, redacted=check.redacted)
    stated.confirm(row_count=None if check.rows is None else len(check.rows))
    stated.pass_over("sentence", "details", "selected", "left_out")
    if check.rows is not None:
        stated.pass_over("groups")
    stated.close()


def confirm_causes(report: Record, checks: list[Check], entries: list[Record]) -> None:
    """Each `reason` is a known cause, and the report says whether any of them is a timeout or an interruption."""
    causes = set()
    for check, entry in zip(checks, entries):
        for part in parts_of_check(check, entry):
            cause = part.get("reason")
            need(cause in CAUSES, "report.json has an unknown `reason`")
            causes.add(cause)
    report.confirm(timed_out="timeout" in causes, interrupted="interrupted" in causes)


def parts_of_check(check: Check, entry: Record) -> Iterator[dict[str, Any]]:
    """The objects of a check's entry that may have a `reason`: itself, and each part that its judge has opened.

    Objects whose keys are the user's names, such as an input, are confirmed whole, so they are not among these.
    """
    if check.redacted:
        return redacted_parts(entry.stated)
    return (record.stated for record in entry.with_inner())


def redacted_parts(entry: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield entry
    for key in REDACTED_PARTS:
        inner = entry.get(key) or []
        if not isinstance(inner, list):
            inner = [inner]
        for part in inner:
            yield from redacted_parts(part)


# ==== auditor/trusted/bundle/words.py =================================================================================
# The lines that are printed for a run. Each kind of check words its own finding.

def say_subject(case: ResolvedCase) -> Iterator[str]:
    for about, space in case.spaces.items():
        if about != "pair":
            yield f"{about}: {about}.json, SHA-256 {space.model(0).digest}"
    domain = say_domain(case.spaces["model"])
    yield f"domain: {domain}"
    for about in ("previous", "pair"):
        if about in case.spaces and (other := say_domain(case.spaces[about])) != domain:
            yield f"domain ({about}): {other}"


def say_numbers(numbers: list[int]) -> str:
    """The numbers in rising order, with neighbours joined, as in 0-5, 7."""
    stretches: list[list[int]] = []
    for n in sorted(set(numbers)):
        if stretches and stretches[-1][1] == n - 1:
            stretches[-1][1] = n
        else:
            stretches.append([n, n])
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in stretches)


def say_selection(case: ResolvedCase, check: Check) -> str:
    rows = check.rows or []
    selection = check.selection
    table = case.table
    if selection is None or table is None:
        return f"{say_numbers(rows)}; the evidence does not record how they were chosen"
    steps = list(say_steps(case.spaces["model"], table, selection))
    if not steps:
        return f"all {len(rows)} that the case counts in its table"
    words = f"{len(rows)} of the {table.rows} that the case counts in its table: {', then '.join(steps)}"
    if selection.needs_table:
        words += " (only the table can show that none is left out)"
    return words


def say_steps(space: Space, table: TableOutline, selection: Selection) -> Iterator[str]:
    """Each step that narrows the table down to a check's rows, in order."""
    if len(table.numbers) < table.rows:
        yield f"a sample of {len(table.numbers)} (seed {table.seed})"
    if selection.numbers is not None:
        yield f"those numbered {say_numbers(selection.numbers)}"
    conditions = [say_part(name, part) for term in selection.where for name, part in term.items()]
    if conditions:
        yield f"those where {'; '.join(conditions)}"
    if selection.ids is not None:
        if None in selection.ids:
            yield f"those with {say_count(len(selection.ids), 'redacted id')}"
        else:
            yield f"those with the ids {say(selection.ids)}"
    if selection.predicted is not None:
        outcome = say_goal(space.model(0), selection.predicted.stated)
        yield f"those for which {outcome} (and any too close to call or outside the domain)"
    if selection.sample is not None:
        yield f"a sample of at most {selection.sample} (seed {selection.seed})"


def say_verdict(case: ResolvedCase, verdict: Verdict, policy: WaiverPolicy) -> Iterator[str]:
    check = verdict.check
    finding = verdict.finding
    if finding is None:
        label = "unverified"
        words = f"{STATUS_WORDS[verdict.outcome]} is the run's own word, since its rows are redacted"
    else:
        label = "measured" if finding.measured and verdict.word == "proven" else verdict.word
        words = KINDS[check.kind].say(case.spaces, check.question, finding)
    yield f"{label} {say(check.name)}: {words}{say_waiver(verdict, policy)}"
    if check.rows:
        yield f"  rows: {say_selection(case, check)}"


def say_waiver(verdict: Verdict, policy: WaiverPolicy) -> str:
    waiver = verdict.check.waiver
    if waiver is None or verdict.word == "proven":
        return ""
    if not policy.honoured:
        return "; its waiver is set aside"
    if verdict.word != "waived":
        return f"; {STATUS_WORDS[verdict.outcome]}, and its waiver expired on {waiver.expires}"
    words = f"; {STATUS_WORDS[verdict.outcome]}, and waived until {waiver.expires}"
    if policy.as_of is None and datetime.now(UTC).date() > waiver.expires:
        words += ", which has passed since the run"
    return f"{words}: {say(waiver.reason)}"


def say_conclusion(run: VerifiedRun, policy: WaiverPolicy) -> str:
    verdict = STATUS_WORDS[worst(each.status for each in run.verdicts)]
    checks = say_count(len(run.verdicts), "check")
    waived = sum(each.word == "waived" for each in run.verdicts)
    if waived:
        verdict += f", with {waived} of {checks} waived"
    waivers = sum(each.check.waiver is not None for each in run.verdicts)
    if waivers and not policy.honoured:
        verdict += f", with {say_count(waivers, 'waiver')} set aside"
    elif waivers and policy.as_of:
        verdict += f", as of {policy.as_of}"
    redacted = sum(each.check.redacted for each in run.verdicts)
    if redacted:
        lost = f"{redacted} of {len(run.verdicts)} checks are redacted and cannot be verified"
        return f"the rest of the evidence is valid, but {lost}; the run recorded the verdict: {verdict}"
    certificates = say_count(run.certificates, "certificate")
    return f"the evidence is valid and complete ({certificates}); the audit's verdict is: {verdict}"


# ==== auditor/trusted/bundle/command.py ===============================================================================

UNREAD = "this checker does not read the page, the summaries or the wording in report.json; `audit verify` does"


@dataclass(frozen=True)
class Narrator(Listener):
    tell: Tell
    policy: WaiverPolicy
    verbose: bool

    def case(self, case: ResolvedCase) -> None:
        for line in say_subject(case):
            self.tell(line)

    def certificate(self, name: str, found: Checked) -> None:
        if self.verbose:
            self.tell(f"  {say(name)}: {found.sentence}")

    def verdict(self, case: ResolvedCase, verdict: Verdict) -> None:
        for line in say_verdict(case, verdict, self.policy):
            self.tell(line)


def check_bundle(folder: Path, checker: Checker, policy: WaiverPolicy, tell: Tell, verbose: bool) -> VerifiedRun:
    """The one place that accepts a run. Anything unexpected on the way raises Invalid."""
    try:
        return verify_run(folder, checker, policy, Narrator(tell, policy, verbose))
    except FAULTS as fault:
        raise Invalid(say_fault(fault, "the bundle")) from None


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--verbose", action="store_true")
    parser.add_argument("--as-of", type=date.fromisoformat)
    parser.add_argument("--no-waivers", action="store_true")
    try:
        given, strays = parser.parse_known_args(arguments)
    except argparse.ArgumentError as error:
        print(error)
        return BAD_INPUT
    if strays or given.folder is None:
        print(__doc__)
        return BAD_INPUT

    policy = WaiverPolicy(given.as_of, honoured=not given.no_waivers)
    try:
        run = check_bundle(given.folder, Checker(), policy, print, given.verbose)
    except Invalid as fault:
        print(f"INVALID: {fault}")
        return INVALID
    print(UNREAD)
    print(say_conclusion(run, policy))
    return run.status


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(main(sys.argv[1:]))
