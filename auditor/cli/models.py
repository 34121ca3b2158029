"""audit import and predict."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import click

from auditor.cli import options
from auditor.cli.options import PATH
from auditor.errors import at
from auditor.report.spreadsheets import as_text

_ROWS_AT_ONCE = 50_000


@click.command("import")
@click.argument("model", type=PATH)
@click.option("-o", "--out", type=PATH, help="The file to write, instead of standard output.")
@options.importing
def import_(model: Path, out: Path | None, **given: Any) -> None:
    """Write MODEL in treeproof's model format."""
    from auditor.files import write_whole
    from auditor.importers import load_model
    from auditor.model.notes import print_note
    from auditor.report.words import count

    imported = load_model(model, **options.import_options(model, given))
    options.spare(model, out)
    if out is None:
        click.echo(imported.canonical, nl=False)
    else:
        write_whole(out, [imported.canonical])
        trees = count(len(imported.nodes.output), "tree")
        features = count(len(imported.features), "feature")
        click.echo(f"Wrote {out}: {trees}, {features}, SHA-256 {imported.sha256}")
    for note in imported.source.get("notes", ()):
        print_note(note)


@click.command()
@click.argument("model", type=PATH)
@click.argument("rows", type=PATH)
@click.option("--raw", is_flag=True, help="Print scores, before the link.")
@options.narrowing
@options.importing
@options.reading
def predict(model: Path, rows: Path, raw: bool, **given: Any) -> None:
    """Print MODEL's predictions for the table ROWS as CSV.

    Of the feature settings, only one-hot groups and formulas matter here.
    """
    import csv

    from auditor.model.notes import print_note
    from auditor.model.predict import scores
    from auditor.model.rows import check_accepted
    from auditor.tables.linked import read_for_space

    space = options.space_of(model, given)
    table = read_for_space(rows, space, **options.table_options(given))
    for note in (*table.notes, *(each.text for each in table.agreement)):
        print_note(note)
    X = table.X[:, : len(space.model.features)]  # the columns that the model does not use come last
    with at(rows):
        check_accepted(space.model.features, X)
    all_scores = scores(space.model, X)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(as_text, space.model.outputs))
    for first in range(0, len(X), _ROWS_AT_ONCE):
        values = all_scores[first : first + _ROWS_AT_ONCE]
        if not raw:
            values = space.model.link(values)
        writer.writerows(values.tolist())
