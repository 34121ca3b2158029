"""audit bounds, sensitivity, monotone and drift: a question about all inputs, without a case file."""

from __future__ import annotations

from typing import Any

import click

from auditor.cli import options
from auditor.cli.options import PATH

_MODEL = click.argument("model", type=PATH)
_shared = options.together(
    options.WHERE,
    click.option("--rows", type=PATH, metavar="TABLE", help="Real rows, which are tried first and counted."),
    options.RAW,
    options.OUTPUT,
)
_limiting = options.together(
    click.option("--at-most", type=float, metavar="D", help="The limit. With none, just find the largest change."),
    click.option("--decision", is_flag=True, help="In place of a limit: the class, or side of the cut-off, stays."),
    options.CUTOFF,
)
_EXACT = click.option("--exact/--no-exact", default=True, help="With --no-exact, stop at the verdict.")


@click.command()
@_MODEL
@click.option("--at-least", type=float, metavar="A", help="Prove or refute that the prediction is at least A.")
@click.option("--at-most", type=float, metavar="B", help="Prove or refute that it is at most B.")
@click.option("--profile", metavar="FEATURE", help="Also give the range on each stretch of this feature.")
@click.option("--steps", type=click.IntRange(1), metavar="N", help="For --profile; by default at most 20.")
@_shared
@options.asking
def bounds(**given: Any) -> int:
    """Find the lowest and the highest prediction, or test limits."""
    from auditor.cli.asking import Asking, chosen
    from auditor.report import EXIT_STATUS, terminal

    keys = chosen(given, "at_least at_most profile steps where raw output") | {"extremes": True}
    asking = Asking("bound", keys, given)
    found = asking.verdict("bounds")
    reach = found["range"]
    facts = found | reach | {key: found[key] or reach[key] for key in ("certificate", "reason")}
    asking.tell(facts, terminal.bounds(found, options.width()))
    return EXIT_STATUS[found["status"]]


@click.command()
@_MODEL
@click.argument("vary", nargs=-1, required=True, metavar="FEATURE...")
@_limiting
@_EXACT
@_shared
@options.asking
def sensitivity(**given: Any) -> int:
    """Bound the effect of changing only these features.

    For example: audit sensitivity model.json sex married --at-most 200 --rows rows.csv
    """
    from auditor.cli.asking import Asking, chosen

    keys = chosen(given, "vary at_most decision cutoff where raw output") | {"exact": given["exact"]}
    return Asking("sensitivity", keys, given).conclude()


@click.command()
@_MODEL
@click.argument("raised", metavar="FEATURE")
@click.option(
    "--direction", type=click.Choice(["increasing", "decreasing"], case_sensitive=False), help="By default increasing."
)
@click.option("--tolerance", type=float, metavar="D", help="Allow a move of up to D the wrong way.")
@_EXACT
@_shared
@options.asking
def monotone(raised: str, **given: Any) -> int:
    """Prove that raising a feature never lowers the prediction.

    For example: audit monotone model.json debt --direction decreasing
    """
    from auditor.cli.asking import Asking, chosen

    keys = chosen(given, "direction tolerance where raw output") | {"feature": raised, "exact": given["exact"]}
    return Asking("monotone", keys, given).conclude()


@click.command()
@_MODEL
@click.argument("previous", type=PATH)
@_limiting
@click.option("--rename", multiple=True, metavar="'OLD: NEW'", help="A feature's name in PREVIOUS, and in MODEL.")
@_EXACT
@_shared
@options.asking
def drift(**given: Any) -> int:
    """Bound how far MODEL differs from PREVIOUS.

    For example: audit drift new.json old.json --at-most 100

    PREVIOUS may be an export of MODEL. The import options are for MODEL. If PREVIOUS needs them too, convert it
    first with `audit import`.
    """
    from auditor.cli.asking import Asking, chosen

    previous = {"file": str(given["previous"]), "rename": options.settings("--rename", given["rename"], "rename")}
    keys = chosen(given, "at_most decision cutoff where raw output") | {"exact": given["exact"]}
    return Asking("drift", keys, given, previous).conclude()
