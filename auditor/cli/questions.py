"""A command for each kind of question. It asks that one question, without a case file.

A kind needs nothing here: `_Command` makes its flags from its spec, and prints its check as a run does. The subclasses
are for the commands that take further flags, or show a result in full.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import click

from auditor.cli import UNDECIDED, flags, options
from auditor.cli.asking import Asking
from auditor.cli.options import PATH, Given
from auditor.errors import InputError, at
from auditor.files import write_whole
from auditor.questions import description, question_class
from auditor.questions.guarantee import GUARANTEE_KEYS
from auditor.questions.kinds.bound import Bound, BoundResult
from auditor.questions.kinds.contrast import Contrast
from auditor.questions.kinds.explain import Explain
from auditor.questions.kinds.principal_reasons import PrincipalReasons
from auditor.questions.question import RowQuestion
from auditor.questions.records import Json
from auditor.questions.results import RowResult
from auditor.questions.spec import options_of
from auditor.report import affected_rows, in_full, letters, terminal
from auditor.report.report import EXIT_STATUS
from auditor.report.section import Section
from auditor.report.wording.bound import BoundWording

Q = TypeVar("Q", bound=RowQuestion[Any])


class _Command:
    one_row = False  # whether `--row` is required

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.asks = question_class(kind)
        self.compares = self.asks.about == "pair"

    def files(self) -> list[click.Parameter]:
        """The arguments and flags that name the models and the rows."""
        files: list[click.Parameter] = [click.Argument(["model"], type=PATH)]
        if self.compares:
            renaming = "A feature's name in PREVIOUS, and in MODEL."
            files.append(click.Argument(["previous"], type=PATH))
            files.append(click.Option(["--rename"], multiple=True, metavar="'OLD: NEW'", help=renaming))
        if issubclass(self.asks, RowQuestion):
            which = "Rows count from 0." if self.one_row else "Only this row. Rows count from 0."
            files.append(click.Argument(["rows"], type=PATH))
            files.append(
                click.Option(["--row"], type=click.IntRange(0), required=self.one_row, metavar="N", help=which)
            )
            if not self.one_row:
                outcome = "Only the rows with this outcome: 'at_least: 0.3', or 'class: yes'."
                files.append(click.Option(["--predicted"], multiple=True, metavar="'KEY: VALUE'", help=outcome))
        elif self.asks.needs_a_table:
            files.append(click.Argument(["rows"], type=PATH))
        elif self.asks.tries_real_rows:
            real_rows = "Real rows, which are tried first and counted."
            files.append(click.Option(["--rows"], type=PATH, metavar="TABLE", help=real_rows))
        if self.asks.counts_rows and not self.one_row:
            files.append(click.Option(["--by"], metavar="COLUMN", help="Count the rows for each group of this column."))
        if not self.one_row and not self.asks.needs_a_table and self.asks.counts_rows:
            files.append(click.Option(["--id"], metavar="COLUMN", help="The column that names each row."))
        if self.asks.counts_rows and not issubclass(self.asks, RowQuestion) and not self.asks.needs_a_table:
            files.append(click.Option(["--csv"], type=PATH, metavar="FILE", help="Write the rows that are affected."))
        return files

    def own_flags(self) -> list[click.Parameter]:
        """Those that the spec does not give."""
        return []

    def keys(self, given: Given) -> Json:
        """Of the check."""
        return flags.keys_of(self.asks.spec_class, given)

    def run(self, given: Given) -> int:
        _require_place_for_csv(given)
        previous = None
        if self.compares:
            rename = options.settings("--rename", given["rename"], "rename")
            previous = {"file": str(given["previous"]), "rename": rename}
            previous |= options.wrapping_of(given)
        return self.show(Asking(self.kind, self.keys(given), given, previous), given)

    def show(self, asking: Asking, given: Given) -> int:
        """Answer, print, and return the exit status."""
        section, stored = asking.whole_check(self.kind)
        _write_affected_rows(section, given)
        asking.tell(stored, terminal.check(section, width=options.width()))
        return EXIT_STATUS[section.status]


def _require_place_for_csv(given: Given) -> None:
    out = given.get("csv")
    if out is None:
        return
    if not given["rows"]:
        raise InputError("--csv lists real rows; name their table with --rows")
    if out.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet"):
        raise InputError(f"--csv writes CSV, and {out} would not open as that; end its name with .csv")
    options.spare_inputs("--csv", out, [given.get(key) for key in ("model", "previous", "rows", "reference")])


def _write_affected_rows(section: Section, given: Given) -> None:
    if given.get("csv") and (breakdown := affected_rows.breakdown_in(section.found)):
        write_whole(given["csv"], affected_rows.render(breakdown))


def _show_one_row(asking: Asking, question: Q, fields: Callable[[Q, RowResult[Any]], Iterable[terminal.Field]]) -> int:
    row = asking.one_row()
    asking.tell(question.stored_row(row), terminal.laid_out(fields(question, row), options.width()))
    return 0 if question.status_of_row(row) == "proven" else UNDECIDED


class _Explain(_Command):
    one_row = True

    def own_flags(self) -> list[click.Parameter]:
        quantiles = options_of(self.asks.spec_class)["quantiles"]
        between = "For --quantiles; by default 0.1 0.9."
        interactive = "Strike or pin literals and change the guarantee, at a prompt."
        return [
            click.Option(["--quantiles"], type=PATH, metavar=quantiles.metavar, help=quantiles.help),
            click.Option(["--between"], type=float, nargs=2, metavar="A B", help=between),
            click.Option(["--interactive"], is_flag=True, help=interactive),
        ]

    def keys(self, given: Given) -> Json:
        keys = super().keys(given)
        chooses_features = bool(keys.keys() - {*GUARANTEE_KEYS, "widen"})
        if given["quantiles"]:
            keys["quantiles"] = {"model": str(given["quantiles"])}
            if given["between"]:
                keys["quantiles"]["between"] = given["between"]
        elif given["between"]:
            raise InputError("--between belongs to --quantiles")
        if given["interactive"] and (chooses_features or given["as_json"] or given["out"]):
            raise InputError("--interactive takes only a guarantee and --no-widen; at its prompt, use `pin` and `save`")
        return keys

    def show(self, asking: Asking, given: Given) -> int:
        question = asking.check.question
        assert isinstance(question, Explain)
        if given["interactive"]:
            _interact(asking, question, given["row"])
            return 0
        return _show_one_row(asking, question, in_full.explanation)


def _interact(asking: Asking, question: Explain, number: int) -> None:
    from auditor.cli.interactive import interact

    work = asking.work(number)
    with at(asking.case.place(number)):
        guarantee = question.goals.for_row(work.row)
        interact(work.context, work.row(), guarantee, work.new_budget, widen=question.spec.widen)


class _Contrast(_Command):
    one_row = True

    def keys(self, given: Given) -> Json:
        keys = super().keys(given)
        if "to" in keys:  # then these three flags are about the target
            keys["to"] = {key: keys.pop(key) for key in ("cutoff", "output", "raw") if key in keys} | keys["to"]
        return keys

    def show(self, asking: Asking, given: Given) -> int:
        question = asking.check.question
        assert isinstance(question, Contrast)
        return _show_one_row(asking, question, in_full.contrast)


class _Bounds(_Command):
    def keys(self, given: Given) -> Json:
        return super().keys(given) | {"extremes": True}

    def show(self, asking: Asking, given: Given) -> int:
        if given["csv"] and not asking.check.question.tests_a_limit:
            raise InputError("--csv lists the rows that break a limit; give --at-least or --at-most")
        section, stored = asking.whole_check("bounds")
        _write_affected_rows(section, given)
        question = section.question
        found = section.found
        width = options.width()
        assert isinstance(question, Bound) and isinstance(found, BoundResult) and found.range
        lines = []
        if question.tests_a_limit:
            details = BoundWording(question).lines_on_the_limits(found)
            lines += [*terminal.check(section, width=width, details=details), ""]
        elif section.left_out:
            lines += terminal.field("", section.sentence, width=width)
        lines += terminal.laid_out(in_full.extremes(question, found), width)
        flat = stored | stored["range"]  # --json gives the keys of the range at the top level too
        flat["certificate"] = found.certificate or found.range.certificate
        flat["reason"] = found.reason or found.range.reason
        asking.tell(flat, lines)
        return EXIT_STATUS[section.status]


class _PrincipalReasons(_Command):
    def own_flags(self) -> list[click.Parameter]:
        return [click.Option(["--csv"], type=PATH, metavar="FILE", help="Write each row's reasons, for letters.")]

    def show(self, asking: Asking, given: Given) -> int:
        section, stored = asking.whole_check(self.kind)
        question = section.question
        assert isinstance(question, PrincipalReasons)
        if given["csv"]:
            write_whole(given["csv"], letters.render(question.count, map(question.read_row, stored["rows"])))
        asking.tell(stored, terminal.check(section, width=options.width()))
        return EXIT_STATUS[section.status]


_SPECIAL = {"explain": _Explain, "contrast": _Contrast, "bound": _Bounds, "principal_reasons": _PrincipalReasons}


def command_for(name: str, kind: str) -> click.Command:
    asker = _SPECIAL.get(kind, _Command)(kind)
    own = [*asker.files(), *flags.parameters(asker.asks.spec_class), *asker.own_flags()]

    @options.asking
    def run(**given: Any) -> int:
        return asker.run(given)

    command = click.command(name, params=own, help=description(kind))(run)
    _require_distinct(command)
    return command


def _require_distinct(command: click.Command) -> None:
    """click would only warn, and then read one of the two for both."""
    names = Counter(parameter.name for parameter in command.params)
    written = Counter(flag for parameter in command.params for flag in parameter.opts)
    if twice := [name for name, count in (*names.items(), *written.items()) if count > 1]:
        raise TypeError(
            f"`audit {command.name}` has {twice[0]} twice, since every question shares one of that name; rename the "
            "option in its spec or, if only its flag is taken, give it `flag=` or `positional=True`"
        )
