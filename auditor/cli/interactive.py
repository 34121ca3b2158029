"""The loop behind `audit explain --interactive`: the person changes the term or the interval, and sees It at once."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from auditor.algorithms import generate
from auditor.algorithms.alternatives import alternatives
from auditor.algorithms.context import Context
from auditor.algorithms.evaluate import Range, evaluate
from auditor.algorithms.explanation import Explanation
from auditor.algorithms.outcome import outcome
from auditor.errors import InputError, UndecidedError, unknown
from auditor.model.goal import Goal, Interval
from auditor.model.names import find_name
from auditor.model.score import Box, with_cells
from auditor.model.space import Row
from auditor.questions.guarantee import Guarantee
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
_NUMBERS = {"within": 1, "percent": 1, "radius": 1, "interval": 2, "at_least": 1, "at_most": 1, "decision": 0}


class _Session:
    """A command that fails changes nothing."""

    def __init__(self, context: Context, row: Row, guarantee: Guarantee, budget: Callable[[], Budget], widen: bool):
        self.context, self.space, self.row, self.budget, self.widen = context, context.space, row, budget, widen
        self.point, self.guarantee = self.space.point(row), guarantee
        self.frame = self.space.layout.full  # narrowed by the pins
        self.goal = guarantee.goal(context, self.point)
        self.seen: set[tuple[Goal, Box]] = set()
        self._show(self._explain(self.goal))

    def _explain(self, goal: Goal, **options: Any) -> Explanation:
        return generate.explain(
            self.context, self.row, goal, self.budget(), widen=self.widen, **options, frame=self.frame
        )

    def _show(self, why: Explanation) -> None:
        self.box, self.bounds, self.holds = why.box, why.bounds, True
        self.shown: Explanation | Range = why
        self.seen.add((self.goal, why.box))

    def _literals(self) -> list[tuple[int, int]]:
        return [(i, cells) for i, v in enumerate(self.space.variables) for cells in v.literals(self.box[i])]

    def lines(self) -> list[str]:
        full, (prediction, interval, units, label) = (
            self.space.layout.full,
            outcome(self.context, self.goal, self.point),
        )
        lines = [f"prediction {prediction:.9g}{f' ({label})' * (label is not None)}; asked {_interval(interval)}"]
        for n, (v, cells) in enumerate(self._literals(), 1):
            lines.append(f"{n:4}  {self.space.term(with_cells(full, v, cells))}{'  (pinned)' * self._pinned(v, cells)}")
        reach = f"It {'=' if self.shown.exact else 'is within'} {_interval(self.bounds)}"
        reach += f" ({units})" * (units != "output")
        lines += ["      any input"] * (len(lines) == 1)
        return [*lines, f"{reach}: {'an explanation' if self.holds else 'not proven to keep the guarantee'}"]

    def _pinned(self, v: int, cells: int) -> bool:
        return not self.frame[v] & ~cells

    def _chosen(self, text: str) -> list[tuple[int, int]]:
        literals = self._literals()
        if text in map(str, range(1, len(literals) + 1)):
            return [literals[int(text) - 1]]
        if not text or not literals or (text.isdigit() and text not in self.space.names):
            raise InputError(f"give a feature of the term, or a literal's number; it has {len(literals)}")
        names = list(dict.fromkeys(self.space.names[v] for v, _ in literals))
        name = names[find_name("feature of this term:", text, names)]
        return [(v, cells) for v, cells in literals if self.space.names[v] == name]

    def _conjunction(self, literals: list[tuple[int, int]]) -> Box:
        box = self.space.layout.full
        for v, cells in literals:
            box = with_cells(box, v, box[v] & cells)
        return box

    def pin(self, text: str) -> None:
        self.frame = tuple(map(int.__and__, self.frame, self._conjunction(self._chosen(text))))

    def unpin(self, text: str) -> None:
        v = self._chosen(text)[0][0]
        self.frame = with_cells(self.frame, v, self.space.layout.full[v])

    def strike(self, text: str) -> None:
        struck = self._chosen(text)
        box = self._conjunction([literal for literal in self._literals() if literal not in struck])
        if any(cells & ~allowed for cells, allowed in zip(box, self.frame)):
            raise InputError("that literal is pinned; unpin it first")
        try:
            why = generate.explain(self.context, self.row, self.goal, self.budget(), widen=False, start=box, frame=box)
        except (InputError, UndecidedError):
            if self.goal.rivals:
                raise InputError("without that literal the class is not proven, so it stays") from None
            found = evaluate(self.context, self.space.term(box), self.goal.output, self.budget())
            self.box, self.bounds, self.holds, self.shown = box, (found.lower, found.upper), False, found
        else:
            self._show(why)

    def ask(self, kind: str, text: str) -> None:
        try:
            numbers = [float(word) for word in text.strip("[]").replace(", ", " ").split()]
        except ValueError:
            raise InputError(f"`{kind}` takes numbers such as 2000 or 0.5, not {text!r:.40}") from None
        if len(numbers) != _NUMBERS[kind]:
            raise InputError(f"`{kind}` takes {('no number', 'one number', 'two numbers')[_NUMBERS[kind]]}")
        change: dict[str, Any] = dict.fromkeys(_NUMBERS) | {"decision": False}
        change[kind] = numbers[0] if len(numbers) == 1 else numbers or True
        change |= {"raw": False} if kind == "decision" else {"cutoff": None}
        guarantee = replace(self.guarantee, **change)
        goal = guarantee.goal(self.context, self.point)
        why = self._explain(goal)
        self.guarantee, self.goal = guarantee, goal
        self._show(why)

    def another(self, _: str) -> None:
        """First one that does without what was struck; then the next in the list of all."""
        why = self._explain(self.goal, rank=[-(a == b) for a, b in zip(self.box, self.space.layout.full)])
        if (self.goal, why.box) in self.seen:
            count = len(self.seen) + 1
            listed = alternatives(self.context, self.row, self.goal, self.budget(), count, self.frame, widen=self.widen)
            fresh = [other for other in listed if (self.goal, other.box) not in self.seen]
            if not fresh and self.holds:
                raise InputError("there is no other" if listed.complete else f"no other was found ({listed.reason})")
            why = fresh[0] if fresh else why
        self._show(why)


def _interval(interval: Interval) -> str:
    return "[" + ", ".join(word if x is None else f"{x:.9g}" for word, x in zip(("-inf", "inf"), interval)) + "]"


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
    steps = {"strike": session.strike, "pin": session.pin, "unpin": session.unpin, "another": session.another}
    history: list[dict[str, Any]] = []
    write("\n".join([*session.lines(), "Type help for the commands."]))
    while True:
        try:
            word, text = [*read("> ").strip().split(maxsplit=1), "", ""][:2]
        except (EOFError, KeyboardInterrupt):
            return
        word, text, before = word.lower().replace("-", "_"), text.strip("\"'"), dict(vars(session))
        try:
            if word in ("quit", "exit", "q"):
                return
            if word in ("help", "?"):
                write(HELP)
            elif word == "save":
                if os.path.isdir(text or "."):
                    raise InputError("give a file, as in `save why.json`")
                write(f"saved {session.shown.certificate.save(text)}")
            elif word == "undo":
                if not history:
                    raise InputError("there is nothing to undo")
                vars(session).update(history.pop())
                write("\n".join(session.lines()))
            elif word in steps or word in _NUMBERS:
                with interruptible():
                    steps[word](text) if word in steps else session.ask(word, text)
                history.append(before)
                write("\n".join(session.lines()))
            elif word:
                raise unknown("command", word, [*steps, *_NUMBERS, "undo", "save", "help", "quit"])
        except (InputError, UndecidedError) as error:
            write(str(error))
