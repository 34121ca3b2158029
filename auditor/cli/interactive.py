"""The loop behind `audit explain --interactive`: the person changes the term or the interval, and sees It at once.

Each command makes a new `_State` from the last. So one that fails changes nothing, and `undo` drops the latest state.
Nothing here carries the truth: whatever is shown is an explanation or a range, with its own certificate.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from auditor.algorithms import generate
from auditor.algorithms.alternatives import alternatives
from auditor.algorithms.bitsets import is_subset, lies_within
from auditor.algorithms.context import Context
from auditor.algorithms.evaluate import Range, evaluate
from auditor.algorithms.explanation import Explanation
from auditor.algorithms.outcome import interval_text, outcome
from auditor.errors import InputError, UndecidedError, unknown
from auditor.model.goal import Goal, Interval
from auditor.model.names import find_name
from auditor.model.score import Box, with_cells
from auditor.model.space import Row
from auditor.questions.guarantee import Guarantee
from auditor.report.words import THRESHOLDS_ONLY
from auditor.solvers.budget import Budget, interruptible

HELP = """\
strike N | FEATURE     remove a literal, and see the new range
pin N | FEATURE        keep a literal in every later explanation; unpin releases it
within W | percent P | radius R | interval A B | at_least A | at_most B | decision
                       explain again with this guarantee
another                a different explanation
undo                   go back one step
save FILE              write the certificate of what is shown
quit"""
# The commands that ask for a guarantee, and how many numbers each takes.
_GUARANTEES = {"within": 1, "percent": 1, "radius": 1, "interval": 2, "at_least": 1, "at_most": 1, "decision": 0}
_HOW_MANY = {0: "no number", 1: "one number", 2: "two numbers"}


class _Literal(NamedTuple):
    variable: int
    cells: int  # those that it admits


@dataclass(frozen=True)
class _State:
    guarantee: Guarantee
    goal: Goal
    frame: Box  # the domain, narrowed by the pins
    box: Box  # of the term that is shown
    shown: Explanation | Range  # only a range if the term is not proven to keep the guarantee

    @property
    def explains(self) -> bool:
        return isinstance(self.shown, Explanation)

    @property
    def bounds(self) -> Interval:
        if isinstance(self.shown, Explanation):
            return self.shown.bounds
        return self.shown.lower, self.shown.upper

    def showing(self, why: Explanation) -> _State:
        return replace(self, box=why.box, shown=why)


class _Session:
    """One row, and the states that the commands have led to."""

    def __init__(self, context: Context, row: Row, guarantee: Guarantee, budget: Callable[[], Budget], widen: bool):
        self._context = context
        self._space = context.space
        self._row = row
        self._point = context.space.point(row)
        self._budget = budget
        self._widen = widen
        self._history: list[_State] = []
        self._seen: set[tuple[Goal, Box]] = set()  # the explanations shown so far, even if they were undone
        self._enter(self._explained(guarantee, frame=self._space.layout.full))

    @property
    def _state(self) -> _State:
        return self._history[-1]

    def _enter(self, state: _State) -> None:
        self._history.append(state)
        if state.explains:
            self._seen.add((state.goal, state.box))

    def obey(self, command: str, text: str) -> str:
        """Carry out a command, with the `text` that followed it. Returns the reply."""
        edits = {"strike": self._strike, "pin": self._pin, "unpin": self._unpin, "another": self._another}
        if command in ("help", "?"):
            return HELP
        if command == "save":
            return self._save(text)
        if command == "undo":
            self._undo()
        elif command in edits:
            with interruptible():
                self._enter(edits[command](text))
        elif command in _GUARANTEES:
            with interruptible():
                self._enter(self._ask(command, text))
        else:
            raise unknown("command", command, [*edits, *_GUARANTEES, "undo", "save", "help", "quit"])
        return self.screen()

    def screen(self) -> str:
        """The prediction, the numbered literals of the term, and its range."""
        state = self._state
        own = outcome(self._context, state.goal, self._point)
        label = "" if own.label is None else f" ({own.label})"
        heading = f"prediction {own.prediction:.9g}{label}; asked {interval_text(own.interval)}"
        literals = [self._line(number, literal) for number, literal in enumerate(self._literals(), 1)]
        relation = "=" if state.shown.exact else "is within"
        units = "" if own.units == "output" else f" ({own.units})"
        verdict = "an explanation" if state.explains else "not proven to keep the guarantee"
        footing = f"It {relation} {interval_text(state.bounds)}{units}: {verdict}"
        return "\n".join([heading, *(literals or ["      any input"]), footing])

    def _line(self, number: int, literal: _Literal) -> str:
        term = self._space.term(self._narrowed(self._space.layout.full, [literal]))
        line = f"{number:4}  {term.rounded(self._space.named(self._row))}"
        if is_subset(self._state.frame[literal.variable], literal.cells):
            line += "  (pinned)"
        return line

    def _literals(self) -> list[_Literal]:
        """Those of the term that is shown."""
        box = self._state.box
        variables = enumerate(self._space.variables)
        return [_Literal(v, cells) for v, variable in variables for cells in variable.literals(box[v])]

    def _chosen(self, text: str) -> list[_Literal]:
        """The literal with this number, or those of the feature with this name."""
        literals = self._literals()
        names = self._space.names
        by_number = {str(number): literal for number, literal in enumerate(literals, 1)}
        if text in by_number:
            return [by_number[text]]
        if not text or not literals or (text.isdigit() and text not in names):
            raise InputError(f"give a feature of the term, or a literal's number; it has {len(literals)}")
        features = list(dict.fromkeys(names[literal.variable] for literal in literals))
        feature = features[find_name("feature of this term:", text, features)]
        return [literal for literal in literals if names[literal.variable] == feature]

    @staticmethod
    def _narrowed(box: Box, literals: Sequence[_Literal]) -> Box:
        """The part of the box in which the literals hold."""
        for v, cells in literals:
            box = with_cells(box, v, box[v] & cells)
        return box

    def _explain(self, goal: Goal, frame: Box, rank: Sequence[int] | None = None) -> Explanation:
        budget = self._budget()
        return generate.explain(self._context, self._row, goal, budget, widen=self._widen, frame=frame, rank=rank)

    def _explained(self, guarantee: Guarantee, frame: Box) -> _State:
        """The state with a fresh explanation for this guarantee."""
        goal = guarantee.goal(self._context, self._point)
        why = self._explain(goal, frame)
        return _State(guarantee, goal, frame, why.box, why)

    def _pin(self, text: str) -> _State:
        return replace(self._state, frame=self._narrowed(self._state.frame, self._chosen(text)))

    def _unpin(self, text: str) -> _State:
        """Release every pin on the chosen literal's feature."""
        v = self._chosen(text)[0].variable
        return replace(self._state, frame=with_cells(self._state.frame, v, self._space.layout.full[v]))

    def _strike(self, text: str) -> _State:
        """The term without the chosen literals: as an explanation if it is proven to be one, or else as a range."""
        state = self._state
        struck = self._chosen(text)
        kept = [literal for literal in self._literals() if literal not in struck]
        box = self._narrowed(self._space.layout.full, kept)
        if not lies_within(box, state.frame):
            raise InputError("that literal is pinned; unpin it first")
        try:  # a box that is its own frame is proven, and not grown
            why = generate.explain(
                self._context, self._row, state.goal, self._budget(), widen=False, start=box, frame=box
            )
        except (InputError, UndecidedError):
            if state.goal.rivals:
                raise InputError("without that literal the class is not proven, so it stays") from None
            found = evaluate(self._context, self._space.term(box), state.goal.output, self._budget())
            return replace(state, box=box, shown=found)
        return state.showing(why)

    def _ask(self, kind: str, text: str) -> _State:
        guarantee = _with_kind(self._state.guarantee, kind, _numbers(kind, text))
        return self._explained(guarantee, self._state.frame)

    def _another(self, _: str) -> _State:
        """First an explanation that does without what was struck; then the next in the list of all."""
        state = self._state
        unnamed_first = [-1 if cells == full else 0 for cells, full in zip(state.box, self._space.layout.full)]
        why = self._explain(state.goal, state.frame, rank=unnamed_first)
        if (state.goal, why.box) not in self._seen:
            return state.showing(why)
        count = len(self._seen) + 1
        listed = alternatives(
            self._context, self._row, state.goal, self._budget(), count, state.frame, widen=self._widen
        )
        for other in listed:
            if (state.goal, other.box) not in self._seen:
                return state.showing(other)
        if state.explains and listed.complete:
            raise InputError(f"there is no other; {THRESHOLDS_ONLY}" if self._space.links else "there is no other")
        if state.explains:
            raise InputError(f"no other was found ({listed.reason})")
        return state.showing(why)  # it was shown before, but unlike the present term it is an explanation

    def _undo(self) -> None:
        if len(self._history) == 1:
            raise InputError("there is nothing to undo")
        self._history.pop()

    def _save(self, path: str) -> str:
        if not path or os.path.isdir(path):
            raise InputError("give a file, as in `save why.json`")
        return f"saved {self._state.shown.certificate.save(path)}"


def _numbers(kind: str, text: str) -> list[float]:
    """The numbers that follow a guarantee's name. An interval may be written as it is shown, [1, 2]."""
    try:
        numbers = [float(word) for word in text.strip("[]").replace(", ", " ").split()]
    except ValueError:
        raise InputError(f"`{kind}` takes numbers such as 2000 or 0.5, not {text!r:.40}") from None
    if len(numbers) != _GUARANTEES[kind]:
        raise InputError(f"`{kind}` takes {_HOW_MANY[_GUARANTEES[kind]]}")
    return numbers


def _with_kind(guarantee: Guarantee, kind: str, numbers: list[float]) -> Guarantee:
    """The guarantee with another kind in place of its own. It keeps its other options, where they go with that kind."""
    options: dict[str, Any] = dict.fromkeys(_GUARANTEES)
    options["decision"] = kind == "decision"
    if kind == "decision":
        options["raw"] = False
    else:
        options[kind] = numbers if kind == "interval" else numbers[0]
        options["cutoff"] = None
    return replace(guarantee, **options)


def _parsed(line: str) -> tuple[str, str]:
    """The command, which is empty for a blank line, and the text after it without any quotes around it."""
    words = line.strip().split(maxsplit=1)
    command = words[0] if words else ""
    text = words[1] if len(words) > 1 else ""
    return command.lower().replace("-", "_"), text.strip("\"'")


def interact(
    context: Context,
    row: Row,
    guarantee: Guarantee,
    budget: Callable[[], Budget],
    *,
    widen: bool = True,
    read: Callable[[str], str] = input,
    write: Callable[[str], object] = print,
) -> None:
    """Run until `quit`, Ctrl-C at the prompt, or the end of input. Each command gets a fresh `budget()`."""
    with interruptible():
        session = _Session(context, row, guarantee, budget, widen)
    write(f"{session.screen()}\nType help for the commands.")
    while True:
        try:
            command, text = _parsed(read("> "))
        except (EOFError, KeyboardInterrupt):
            return
        if command in ("quit", "exit", "q"):
            return
        if not command:
            continue
        try:
            write(session.obey(command, text))
        except (InputError, UndecidedError) as error:
            write(str(error))
