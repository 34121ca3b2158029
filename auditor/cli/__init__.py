"""The `audit` command. A command returns its exit status, or None for 0, and imports what it needs when it runs."""

from __future__ import annotations

import atexit
import gc
import io
import os
import sys
import traceback
from collections.abc import Sequence
from importlib import import_module

import click

from auditor.errors import InputError, UndecidedError, printable, unknown
from auditor.questions import KINDS, description
from auditor.run.cut_short import CutShortError, is_lack_of_memory

BAD_INPUT = 2
UNDECIDED = 3
CRASHED = 70
CUT_SHORT = 75  # the usual status for a failure that is worth another try
INTERRUPTED = 130
PIPE_CLOSED = 141
_HELP_WIDTH = 110
_NO_MEMORY = (
    "Out of memory, so there is no verdict. Give the command more memory, or a smaller model or table. "
    "`audit run` needs less with fewer --jobs, and resumes from the work that it has finished."
)
_COMMANDS = {  # module and function. Each kind of question has a command too, which `questions.py` makes.
    "init": "cases.init",
    "run": "cases.run",
    "verify": "cases.verify",
    "pack": "pack.pack",
    "predict": "models.predict",
    "import": "models.import_",
    "export": "export.export",
    "learn": "learn.learn",
}
_QUESTIONS = {"bounds" if kind == "bound" else kind.replace("_", "-"): kind for kind in KINDS}  # by their commands


def _load(name: str) -> click.Command:
    module, function = _COMMANDS[name].split(".")
    command: click.Command = getattr(import_module(f"auditor.cli.{module}"), function)
    return command


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_COMMANDS, *_QUESTIONS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _QUESTIONS:
            from auditor.cli.questions import command_for

            return command_for(cmd_name, _QUESTIONS[cmd_name])
        return _load(cmd_name) if cmd_name in _COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """A question's line is the first of its description, so that the list need not import it."""
        with formatter.section("Commands"):
            formatter.write_dl([(name, _load(name).get_short_help_str(_HELP_WIDTH)) for name in _COMMANDS])
        with formatter.section("One question, without a case"):
            formatter.write_dl([(name, description(kind).splitlines()[0]) for name, kind in _QUESTIONS.items()])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        known = self.list_commands(ctx)
        if args[0].replace("_", "-") in _QUESTIONS:  # as a case spells it
            args = [args[0].replace("_", "-"), *args[1:]]
        if args[0] not in known and not args[0].startswith("-"):
            ctx.fail(str(unknown("command", args[0], known)))
        return super().resolve_command(ctx, args)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": _HELP_WIDTH})
@click.version_option(package_name="treeproof", prog_name="treeproof")
def audit() -> None:
    """Prove things about a tree ensemble, with certificates that anyone can re-check.

    Start with `audit init MODEL DATA`, then `audit run case.yaml`.

    Exit status: 0 all proven, 1 something refuted, 2 bad input, 3 undecided, 4 evidence invalid or incomplete,
    70 a fault in treeproof, 75 out of memory or workers lost.
    """


def main(arguments: Sequence[str] | None = None) -> int:
    """Statuses 0 and 1 are verdicts, so no failure may give them. That rules out click's own `main`."""
    atexit.register(gc.freeze)  # or Python's last collections take a second over all that numba has made
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with audit.make_context("audit", list(sys.argv[1:] if arguments is None else arguments)) as context:
            status = audit.invoke(context)
        sys.stdout.flush()
        return int(status or 0)
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.ClickException as error:
        error.show()
        return BAD_INPUT
    except InputError as error:
        return _fail(f"Error: {error}", BAD_INPUT)
    except UndecidedError as error:
        return _fail(f"Undecided: {error}", UNDECIDED)
    except (KeyboardInterrupt, click.Abort):
        return _fail("Interrupted.", INTERRUPTED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it exits
        return PIPE_CLOSED
    except CutShortError as error:
        return _fail(f"Cut short: {error}. Finished work is kept, and the next run resumes from it.", CUT_SHORT)
    except Exception as error:
        return _fail_unexpectedly(error)


def _fail_unexpectedly(error: Exception) -> int:
    if is_lack_of_memory(error):
        return _fail(_NO_MEMORY, CUT_SHORT)
    if isinstance(error, OSError):
        remedy = "; set TMPDIR to a folder that you can write" if "No usable temporary" in str(error) else ""
        return _fail(f"Error: {error}{remedy}", BAD_INPUT)
    traceback.print_exception(error)
    return _fail("treeproof failed, and nothing was decided. Please report this.", CRASHED)


def _fail(message: str, status: int) -> int:
    click.echo(printable(message), err=True)
    return status
