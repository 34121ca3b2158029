"""audit explain, contrast and robust: a question about rows, without a case file."""

from __future__ import annotations

from typing import Any

import click

from auditor.cli import UNDECIDED, options
from auditor.cli.options import PATH, Given
from auditor.errors import InputError, at

_GUARANTEE = "within percent interval at_least at_most radius decision cutoff raw output"
_ROW = click.option("--row", type=click.IntRange(0), required=True, metavar="N", help="Rows count from 0.")
_WEIGHTS = click.option("--weights", multiple=True, metavar="'NAME: W'", help="What a feature costs; by default 1.")
_guaranteeing = options.together(
    click.option("--within", type=float, metavar="W", help="Guarantee: the prediction ± W."),
    click.option("--percent", type=float, metavar="P", help="Guarantee: the prediction ± P%."),
    click.option("--interval", type=float, nargs=2, metavar="A B", help="Guarantee: from A to B."),
    click.option("--at-least", type=float, metavar="A", help="Guarantee: at least A."),
    click.option("--at-most", type=float, metavar="B", help="Guarantee: at most B."),
    click.option("--radius", type=float, metavar="R", help="Guarantee: the score ± R% of the leaf span."),
    click.option("--decision", is_flag=True, help="Guarantee: the same class, or the same side of the cut-off."),
    options.CUTOFF,
    options.RAW,
    options.OUTPUT,
)
_files = options.together(click.argument("model", type=PATH), click.argument("rows", type=PATH))


def _weights(given: Given) -> dict[str, Any]:
    return {"weights": options.settings("--weights", given["weights"], "weights")} if given["weights"] else {}


@click.command()
@_files
@_ROW
@_guaranteeing
@click.option("--quantiles", type=PATH, metavar="FILE", help="Guarantee: the row's interval in this quantile model.")
@click.option("--between", type=float, nargs=2, metavar="A B", help="For --quantiles; by default 0.1 0.9.")
@click.option("--reasons", type=click.IntRange(1), metavar="K", help="Guarantee: the tightest that K features give.")
@click.option("--sides", type=click.Choice(["both", "lower", "upper"]), help="For --reasons; by default both.")
@click.option("--minimum", is_flag=True, help="Find the fewest features, or the least total of --weights.")
@_WEIGHTS
@click.option("--alternatives", type=click.IntRange(1), metavar="N", help="Also list up to N explanations.")
@click.option("--interactive", is_flag=True, help="Strike or pin literals and change the guarantee, at a prompt.")
@click.option("--widen/--no-widen", default=True, help="With --no-widen, literals are only dropped.")
@click.option("--start", multiple=True, metavar="LITERAL", help="Start from this term, which must explain the row.")
@click.option("--keep", multiple=True, metavar="FEATURE", help="Try to drop this feature last.")
@click.option("--drop", multiple=True, metavar="FEATURE", help="Try to drop this feature first.")
@options.asking
def explain(**given: Any) -> int:
    """Find which of a row's values guarantee its prediction.

    Give exactly one guarantee, as in: audit explain model.json rows.csv --row 7 --within 250
    """
    from auditor.cli.asking import Asking, chosen
    from auditor.report import terminal

    choosing = chosen(given, "reasons sides minimum alternatives start keep drop") | _weights(given)
    keys = chosen(given, _GUARANTEE) | choosing | {"widen": given["widen"]}
    if given["quantiles"]:
        keys["quantiles"] = {"model": str(given["quantiles"]), **chosen(given, "between")}
    elif given["between"]:
        raise InputError("--between belongs to --quantiles")
    if given["interactive"] and (choosing or given["as_json"] or given["out"]):
        raise InputError("--interactive takes only a guarantee and --no-widen; at its prompt, use `pin` and `save`")
    asking = Asking("explain", keys, given)
    if given["interactive"]:
        return _interact(asking, given)
    facts = asking.row()
    asking.tell(facts, terminal.explanation(facts, options.width(), bool(given["weights"])))
    return 0 if facts["minimal"] and facts.get("minimum", True) and facts.get("tightest", True) else UNDECIDED


def _interact(asking: Any, given: Given) -> int:
    from auditor.cli.interactive import interact

    check, bench, row = asking.check, asking.bench, given["row"]
    with at(asking.case.place(row)):
        guarantee = check.promise.for_row(row, bench)
        interact(bench.contexts["model"], bench.rows["model"][row], guarantee, check.budget, widen=given["widen"])
    return 0


@click.command()
@_files
@_ROW
@_guaranteeing
@click.option("--to", multiple=True, metavar="'KEY: VALUE'", help="A target: 'at_least: 2500', or 'class: yes'.")
@click.option("--nearest", is_flag=True, help="A number costs its weight times the distance that it moves.")
@click.option("--fixed", multiple=True, metavar="FEATURE", help="This feature keeps its value. Can be repeated.")
@_WEIGHTS
@options.asking
def contrast(**given: Any) -> int:
    """Find the smallest change that alters one row's outcome.

    Give a guarantee to break, or a target to reach: audit contrast model.json rows.csv --row 7 --to 'at_least: 2500'
    """
    from auditor.cli.asking import Asking, chosen
    from auditor.report import terminal

    keys = chosen(given, f"{_GUARANTEE} nearest fixed") | _weights(given)
    if given["to"]:
        keys["to"] = {key: keys.pop(key) for key in ("cutoff", "output", "raw") if key in keys}
        keys["to"] |= options.settings("--to", given["to"], "target")
    asking: Any = Asking("contrast", keys, given)
    facts = asking.row()
    asking.tell(facts, terminal.contrast(facts, asking.check.aim, asking.check.fixed, options.width()))
    return UNDECIDED if facts["reason"] else 0


@click.command()
@_files
@click.option("--move", multiple=True, required=True, metavar="'NAME: HOW FAR'", help="An amount, 5% or any.")
@click.option("--row", type=click.IntRange(0), metavar="N", help="Only this row. Rows count from 0.")
@_guaranteeing
@options.WHERE
@options.asking
def robust(**given: Any) -> int:
    """Prove that small moves keep each row's prediction.

    Give the moves and one guarantee: audit robust model.json rows.csv --move 'income: 5%' --within 250
    """
    from auditor.cli.asking import Asking, chosen

    keys = chosen(given, f"{_GUARANTEE} where") | {"moves": options.settings("--move", given["move"], "moves")}
    return Asking("robust", keys, given).conclude()
