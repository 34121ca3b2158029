"""How a question is put from Python: to all inputs, or to each row of a table."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from auditor.algorithms.context import Context
from auditor.algorithms.means import Means
from auditor.algorithms.sample import Encoded
from auditor.api import frames
from auditor.api.each_row import EachRow, RowAnswer
from auditor.api.for_whom import ForWhom
from auditor.api.verdicts import Answer, Deferred
from auditor.errors import InputError, UndecidedError, at
from auditor.importers import load_model
from auditor.model.linked_rows import encode_linked
from auditor.model.notes import counted, warn
from auditor.model.own_space import space_beside
from auditor.model.space import Row, Space
from auditor.model.sparse import densified
from auditor.model.term import Term
from auditor.questions.guarantee import RowIn
from auditor.questions.question import AnyQuestion, ModelQuestion, RowQuestion, Work
from auditor.questions.results import Unanswered
from auditor.report.progress import Progress, is_watched
from auditor.solvers.budget import INTERRUPTED, Budget, interruptible
from auditor.tables.groups import Groups, read_groups
from auditor.tables.rows import Rows
from auditor.tables.texts import texts_in

A = TypeVar("A", bound=Answer[Any])
R = TypeVar("R", bound=RowAnswer)
E = TypeVar("E", bound=EachRow[Any])
T = TypeVar("T")


class Models:
    """What one question is put to. A model that it adds is forgotten with it."""

    redact_rows = False

    def __init__(self, rows: Any = None, **spaces: Space) -> None:
        self.spaces = spaces
        self.rows = rows  # as the user gave them
        self._tables: dict[str, Rows] = {}
        self.last_read: Rows | None = None  # the table that the question asked for, if it did

    def all_rows(self, about: str) -> Rows | None:
        if self.rows is not None and about not in self._tables:
            self._tables[about] = numbered(self.spaces[about], self.rows)
        self.last_read = self._tables.get(about)
        return self.last_read

    def further_rows(self, source: Any) -> Rows:
        self.last_read = numbered(self.spaces["model"], source)
        return self.last_read

    def cells_of(self, columns: Sequence[str]) -> list[Sequence[str]]:
        return texts_in(self.rows, columns)

    def add_model(self, source: Any) -> str:
        key = f"model-{len(self.spaces)}"
        self.spaces[key] = space_beside(load_model(source), self.spaces["model"])
        return key

    def reading(self, row: Any) -> RowIn:
        return lambda about: one_row(self.spaces[about], row)


class Tools(NamedTuple):
    """What one task is answered with."""

    context: Context
    new_budget: Callable[..., Budget]  # its clock starts at the call, so compile first


class Asker:
    """The part of an `Auditor` that is the same for every question."""

    def __init__(self, context: Context, means: Means, progress: bool) -> None:
        self._context = context
        self._means = means
        self._shows_progress = progress

    def _tools(self, question: AnyQuestion, tasks: int = 1) -> Tools:
        """Those of each task of the question. The first to need the model's index pays for it."""
        means = self._means
        if not self._context.is_indexed:
            means = means.after_preparing(self._context.space.model, question.indexes, max(tasks, 1))
        return Tools(means.context(self._context), means.budget)

    @contextmanager
    def _closing(self, question: ModelQuestion[Any]) -> Iterator[Tools]:
        """Gives the tools of a question about all inputs, prepared. Its bounds are shown as they close."""
        context, new_budget = self._tools(question)
        question.prepare({"model": context})
        with Progress(self._shows_progress).closing() as display:
            yield Tools(context, partial(new_budget, display))

    def _models(self, rows: Any = None) -> Models:
        return Models(rows, model=self._context.space)

    def _ask(
        self, question: ModelQuestion[Any], answer: type[A], models: Models | None = None, by: str | None = None
    ) -> A:
        """Answer a question about all inputs as a check in a case does. `models` has its rows, and any pair."""
        models = models or self._models()
        contexts = {}
        if "pair" in models.spaces:
            contexts["pair"] = Context(models.spaces["pair"], self._context.solver)
        table = models.all_rows(question.about)
        tables = {} if table is None else {question.about: table}
        groups = groups_by(by, models.rows, table)
        saved = Deferred()
        with self._closing(question) as (context, budget):
            contexts["model"] = context
            found = question.answer(Work(contexts, tables, 0, budget, saved, rows_are_private=False, groups=groups))
        assert not isinstance(found, Unanswered)
        made = answer(question, found, saved)
        if isinstance(made, ForWhom) and table is not None:
            made._rows_index = frames.index_of(models.rows, len(table))
        return made

    def _ask_each_row(self, question: RowQuestion[Any], answer: type[A], rows: Any) -> EachRow[A]:
        """The same for a check per row, on the rows that satisfy its `where`."""
        table = self._table(rows)
        return gathered(EachRow, question, self._each_answer(question, answer, table), rows, len(table))

    def _table(self, rows: Any) -> Rows:
        table = numbered(self._context.space, rows)
        if not len(table):
            raise InputError("the table has no rows, so there is nothing to check")
        return table

    def _each_answer(self, question: RowQuestion[Any], answer: type[A], table: Rows) -> dict[int, A]:
        context, budget = self._tools(question, len(table))
        contexts = {"model": context}
        question.prepare(contexts)

        def answer_row(place: int) -> A:
            table.space.point(table[place])  # refuses a row outside the domain
            saved = Deferred()
            result = question.answer(Work(contexts, {"model": table}, place, budget, saved, False))
            return answer(question, result, saved, place)

        found = self._each(_places_within(table, question.where), answer_row)
        return {
            place: answer(question, each, Deferred(), place) if isinstance(each, Unanswered) else each
            for place, each in found.items()
        }

    def _find_for(
        self,
        given: Any,
        question: RowQuestion[Any],
        models: Models,
        find: Callable[[Tools, RowIn, Rows | None], R],
        whole: type[E],
    ) -> R | E:
        """For one row, what `find` gives. For a table, which `find` is then shown too, the `whole` of those answers."""
        if not frames.is_table(given):
            answer = find(self._tools(question), models.reading(given), None)
            answer._index = frames.index_of(given)
            return answer
        table = self._table(given)
        tables = {"model": table} | {about: numbered(models.spaces[about], given) for about in question.other_models}

        tools = self._tools(question, len(table))

        def answer_row(place: int) -> R:
            found = find(tools, lambda about: tables[about][place], table)
            _ = found._result  # it can take work, which belongs under the bar
            return found

        answers = {
            place: Answer[Any](question, each, Deferred(), place) if isinstance(each, Unanswered) else each
            for place, each in self._each(range(len(table)), answer_row).items()
        }
        return gathered(whole, question, answers, given, len(table))

    def _each(self, places: Sequence[int], answer_row: Callable[[int], T]) -> dict[int, T | Unanswered]:
        """What is found for each row, or why nothing is. Among several, Ctrl-C leaves the rest unanswered."""
        are_several = len(places) > 1
        shows_bar = self._shows_progress and are_several and is_watched()
        progress = Progress(shows_bar)
        found: dict[int, T | Unanswered] = {}
        with (
            interruptible() if are_several else nullcontext(),
            progress.compiling() if shows_bar else nullcontext(),
            progress.bar(len(places)) as advance,
        ):
            for place in places:
                found[place] = _attempt(answer_row, place)
                advance(1)
        return found


def gathered(whole: type[E], question: RowQuestion[Any], answers: Mapping[int, Any], rows: Any, count: int) -> E:
    """The answers as a frame on the index of the user's `rows`, of which there are `count`."""
    tell_of_unanswered({place: each._result for place, each in answers.items() if getattr(each, "_is_owed", True)})
    index = frames.index_of(rows, count)
    for place, answer in answers.items():
        answer._index = index[place : place + 1]
    return whole(question, answers, index)


def _attempt(answer_row: Callable[[int], T], place: int) -> T | Unanswered:
    if INTERRUPTED.is_set():
        return Unanswered.interrupted()
    try:
        return answer_row(place)
    except UndecidedError as error:
        return Unanswered(error.reason, str(error))
    except InputError as error:
        return Unanswered("input", str(error))


def tell_of_unanswered(results: Mapping[int, object]) -> None:
    """Warn of the rows that were refused or interrupted. If all were refused, the call itself is wrong, and fails."""
    unanswered = {place: result for place, result in results.items() if isinstance(result, Unanswered)}
    refused = {place: result for place, result in unanswered.items() if result.reason == "input"}
    sentences = []
    if refused:
        place = min(refused)
        first = f"row {place}: {refused[place].message}"
        if len(refused) == len(results):
            raise InputError(first)
        sentences.append(f"left {counted(len(refused), 'row')} undecided, with the cause in `error`, such as {first}")
    if interrupted := sum(result.reason == "interrupted" for result in unanswered.values()):
        sentences.append(f"interrupted, with {counted(interrupted, 'row')} left undecided")
    warn(sentences)


def encode(space: Space, rows: Any) -> Encoded:
    """From a table with named columns, a 2-D array or a list of rows; or from one row."""
    return encode_linked(space, _dense(space, rows), keep_unseen=True)


def one_row(space: Space, row: Any) -> Row:
    return space.row(_dense(space, row))


def _dense(space: Space, rows: Any) -> Any:
    return densified(rows, space.models, len(space.features), bool(space.groups))


def numbered(space: Space, rows: Any) -> Rows:
    encoded = encode(space, rows)
    return Rows(space, encoded, np.arange(len(encoded)))


def groups_by(column: str | None, rows: Any, table: Rows | None) -> Groups | None:
    """Those of the user's `rows`, which `table` has encoded."""
    if column is None:
        return None
    if table is None:
        raise InputError("`by` counts real rows; give them as `rows`")
    if not isinstance(column, str):
        raise InputError(f"`by` is the name of one column of `rows`, not a {type(column).__name__}")
    with at("by"):
        return read_groups(column, table, partial(texts_in, rows))


def require_inside(table: Rows, term: Term | None) -> None:
    """Refuse the table if a row that satisfies the term lies outside the domain."""
    for place in _places_within(table, term):
        with at(f"row {place}"):
            table.space.point(table[place])


def _places_within(table: Rows, term: Term | None) -> list[int]:
    """Those of the rows that satisfy the term."""
    if term is None:
        return list(range(len(table)))
    places: list[int] = np.flatnonzero(table.satisfying(term)).tolist()
    if not places:
        raise InputError(f"none of the {len(table):,} rows satisfies `where`, so there is nothing to check")
    return places
