"""audit export: the model as a formula for other solvers."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from auditor.cli import options
from auditor.errors import InputError


@click.command()
@click.argument("model", type=options.PATH)
@click.option(
    "--format",
    "language",
    type=click.Choice(["smtlib", "dimacs"], case_sensitive=False),
    help="By default dimacs for a file ending in .cnf or .dimacs, and otherwise smtlib.",
)
@options.WHERE
@click.option("--at-least", type=float, metavar="A", help="Ask for an input whose prediction may be below this.")
@click.option("--at-most", type=float, metavar="B", help="Ask for an input whose prediction may be above this.")
@options.RAW
@options.OUTPUT
@click.option("-o", "--out", type=options.PATH, help="The file to write, instead of standard output.")
@options.narrowing
@options.importing
def export(
    model: Path,
    language: str | None,
    where: tuple[str, ...],
    at_least: float | None,
    at_most: float | None,
    raw: bool,
    output: str | None,
    out: Path | None,
    **given: Any,
) -> None:
    """Write MODEL as SMT-LIB 2 or DIMACS, for another solver.

    SMT-LIB holds the whole model; with limits, `unsat` proves them. DIMACS holds the conditions and the trees' paths.
    Formulas and rules go into SMT-LIB as far as they are linear, and its comments say what is left free.
    """
    from auditor.files import write_whole
    from auditor.model.goal import within
    from auditor.questions.guarantee import limits_of
    from auditor.solvers.formula.export import dimacs, smtlib

    language = language or _language_of(out)
    limited = at_least is not None or at_most is not None
    if limited and language == "dimacs":
        raise InputError("DIMACS has no arithmetic, so it takes no limits; use --format smtlib")
    space = options.space_of(model, given)
    options.spare(model, out)
    term = space.where(where)
    output_index = space.model.output(output)
    limits = limits_of(at_least, at_most) if limited else (None, None)
    goal = within(space.grid, output_index, limits, raw)
    text = dimacs(space, term, output_index) if language == "dimacs" else smtlib(space, term, goal)
    if out:
        write_whole(out, [text.encode()])
    else:
        click.echo(text, nl=False)


def _language_of(out: Path | None) -> str:
    if out and out.suffix.lower() in (".cnf", ".dimacs"):
        return "dimacs"
    return "smtlib"
