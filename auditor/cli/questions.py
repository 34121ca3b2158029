"""audit explain and bounds: one question, without a case file."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from auditor.cli import UNDECIDED, options
from auditor.cli.options import PATH, Given
from auditor.errors import InputError, at

if TYPE_CHECKING:
    from auditor.model.space import Space
    from auditor.queries.context import Context

_OUTPUT = click.option("--output", metavar="NAME", help="Which of the model's outputs, by name or number.")
guaranteeing = options.together(
    click.option("--within", type=float, metavar="W", help="Guarantee: the prediction ± W."),
    click.option("--percent", type=float, metavar="P", help="Guarantee: the prediction ± P%."),
    click.option("--interval", type=float, nargs=2, metavar="A B", help="Guarantee: from A to B."),
    click.option("--at-least", type=float, metavar="A", help="Guarantee: at least A."),
    click.option("--at-most", type=float, metavar="B", help="Guarantee: at most B."),
    click.option("--radius", type=float, metavar="R", help="Guarantee: the score ± R% of the leaf span."),
    click.option("--decision", is_flag=True, help="Guarantee: the same class, or the same side of the cut-off."),
    click.option("--cutoff", type=float, metavar="C", help="For --decision; by default the model's own."),
    click.option("--raw", is_flag=True, help="The limits are on the score, before the link."),
    _OUTPUT,
)


@click.command()
@click.argument("model", type=PATH)
@click.argument("rows", type=PATH)
@click.option("--row", type=click.IntRange(0), required=True, metavar="N", help="Rows count from 0.")
@guaranteeing
@click.option("--widen/--no-widen", default=True, help="With --no-widen, literals are only dropped.")
@click.option("--start", multiple=True, metavar="LITERAL", help="Start from this term, which must explain the row.")
@click.option("--keep", multiple=True, metavar="FEATURE", help="Try to drop this feature last.")
@click.option("--drop", multiple=True, metavar="FEATURE", help="Try to drop this feature first.")
@options.answering
@options.narrowing
@options.solving
@options.importing
@options.reading
def explain(model: Path, rows: Path, row: int, **given: Any) -> int:
    """Explain one row: which of its values guarantee its prediction.

    Give exactly one guarantee, as in: audit explain model.json rows.csv --row 7 --within 250
    """
    from dataclasses import fields

    import numpy as np

    from auditor.case.rows import Rows
    from auditor.case.tables import read_table
    from auditor.queries import generate
    from auditor.queries.guarantee import Guarantee
    from auditor.report import terminal
    from auditor.solvers.budget import interruptible

    guarantee = Guarantee(**{f.name: given[f.name] for f in fields(Guarantee) if f.name in given})
    space = options.space_of(model, given)
    table = read_table(rows, space.features, groups=space.groups, keep_unseen=True, **options.table_options(given))
    if row >= len(table):
        raise InputError(f"{rows}: there is no row {row}; its rows count from 0 to {len(table) - 1}")
    every, place = Rows(space, table.X, np.arange(len(table))), f"{rows}: {table.place(row)}"
    with at(place):
        point = space.point(every[row])
    start = space.box(space.where(given["start"])) if given["start"] else None
    rank, context = generate.ranks(space, given["keep"], given["drop"]), _context(space, given)
    goal = guarantee.goal(context, point)
    context.directions(goal)
    budget = options.budget_of(given)
    with interruptible(), at(place):
        why = generate.explain(context, every[row], goal, budget, widen=given["widen"], start=start, rank=rank)
    facts = every.heading(row) | why.to_json() | {"coverage": every.coverage(why.term)}
    _answer(facts, why, f"row-{row}.json", terminal.explanation, space, given)
    return 0 if why.minimal else UNDECIDED


@click.command()
@click.argument("model", type=PATH)
@click.option("--where", multiple=True, metavar="LITERAL", help="Only inputs such as 'income > 2000'. Can be repeated.")
@_OUTPUT
@options.answering
@options.narrowing
@options.solving
@options.importing
def bounds(model: Path, **given: Any) -> int:
    """Find the lowest and the highest prediction that MODEL can give."""
    from auditor.queries.evaluate import evaluate
    from auditor.report import terminal
    from auditor.solvers.budget import interruptible

    space = options.space_of(model, given)
    term, output = space.where(given["where"]), space.model.output(given["output"])
    context = _context(space, given)
    context.both_ways(output)
    with interruptible():
        found = evaluate(context, term, output, options.budget_of(given))
    _answer(found.to_json(), found, "bounds.json", terminal.extremes, space, given)
    return 0 if found.exact else UNDECIDED


def _context(space: Space, given: Given) -> Context:
    from auditor.queries.context import Context
    from auditor.report.progress import Progress

    Progress().compiling()
    return Context(space, given["solver"] or "search")


def _answer(
    facts: dict[str, Any], found: Any, name: str, lines: Callable[[Any, int], Iterable[str]], space: Space, given: Given
) -> None:
    """Save the certificate of what was `found`, if asked to, and print the facts."""
    from auditor.report import terminal
    from auditor.report.subject import describe_model

    saved = given["out"] and options.save(found.certificate, given["out"], name)
    if given["as_json"]:
        click.echo(json.dumps(facts | {"certificate": saved and name}))
        return
    width = options.width()
    setting = terminal.setting(describe_model(space), width)
    options.show([*lines(facts, width), "", *setting, *terminal.field("Saved", str(saved or ""), width=10**6)])
