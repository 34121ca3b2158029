"""audit init, run and verify."""

from __future__ import annotations

import os
import shlex
import sys
from pathlib import Path
from typing import Any

import click

from auditor.cli import options
from auditor.cli.options import PATH
from auditor.errors import InputError


@click.command()
@click.argument("model", type=PATH)
@click.argument("data", type=PATH)
@click.option("-o", "--out", type=PATH, default="case.yaml", help="The file to write; by default case.yaml.")
@options.importing
@options.reading
def init(model: Path, data: Path, out: Path, **given: Any) -> None:
    """Write a commented case for MODEL and the table DATA."""
    from auditor.case.starter import starter
    from auditor.files import write_whole

    if out.exists():
        raise InputError(f"{out}: it already exists; remove it, or name another file with -o")
    text = starter(out, model, data, options.import_options(model, given), options.table_options(given))
    write_whole(out, [text.encode()])
    click.echo(f"Wrote {out}. Read it, and then: audit run {shlex.quote(str(out))}")


@click.command()
@click.argument("case", type=PATH)
@click.option("--out", type=PATH, metavar="DIR", help="By default the folder `evidence` beside the case.")
@click.option("--jobs", type=click.IntRange(1, 1024), metavar="N", help="Processes; by default one per core.")
@click.option("--scheduler", metavar="ADDRESS", help="Run the tasks on this Dask cluster.")
@options.solving
def run(case: Path, out: Path | None, **given: Any) -> int:
    """Run the checks in CASE and write their evidence.

    Ctrl-C keeps what is proven. A run that was cut short resumes when the command is given again.
    """
    from auditor.report import terminal
    from auditor.run.run import run_case

    report = run_case(case, out, progress=True, **given)
    relative = os.path.relpath(report.folder)
    folder = min(relative, str(report.folder), key=len)
    options.show(terminal.summary(report, width=options.width()))
    if report.interrupted:
        options.show(terminal.field("", "The run was interrupted. Give the same command again to resume it."))
    show_unwrapped("Report", os.path.join(folder, "report.html"))
    show_unwrapped("Evidence", f"re-check it with: audit verify {shlex.quote(folder)}")
    return report.exit_status


@click.command(short_help="Re-check a certificate, or the evidence of a run.")
@click.argument("path", type=PATH)
@click.option("--model", type=PATH, metavar="FILE", help="Import this file again, and require the same model.")
@click.option("--previous", type=PATH, metavar="FILE", help="Likewise for the model that it was compared with.")
@click.option("--case", type=PATH, metavar="FILE", help="Require the models, domain, checks and rows of your own case.")
@click.option("--data", type=PATH, metavar="FILE", help="Require the rows of your own table, with none left out.")
@click.option("--as-of", metavar="DATE", help="Judge waivers on this day, and not on that of the run.")
@click.option("--no-waivers", is_flag=True, help="Give each check its verdict without its waiver.")
@click.option("--report", type=PATH, metavar="FILE", help="Draw a fresh page from what was verified.")
@click.option("--key", type=PATH, metavar="FILE", help="Require a signature by this public key, in PEM.")
@click.option("--z3", is_flag=True, help="Also put each claim to Z3.")
@click.option("--timeout", type=click.FloatRange(0), default=60, metavar="SECONDS", help="For Z3; by default 60.")
@click.option("--jobs", type=click.IntRange(1, 1024), metavar="N", help="Processes; by default one per core.")
@click.option("-v", "--verbose", is_flag=True, help="Print what each certificate of a run establishes.")
def verify(path: Path, no_waivers: bool, **given: Any) -> int:
    """Re-check a certificate, the output folder of a run, or its archive.

    Valid evidence of a failed audit gives status 1.
    """
    from auditor.verifying.verify import verify

    return verify(path, waivers=not no_waivers, tell=click.echo, **given).exit_status


def show_unwrapped(label: str, text: str) -> None:
    """Print a labelled text on one line, so that a path or a command in it can be copied."""
    from auditor.report import terminal

    options.show(terminal.field(label, text, width=sys.maxsize))
