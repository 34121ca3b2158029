"""The formula as files for other solvers. Users' names appear only in comments, as JSON strings in ASCII."""

from __future__ import annotations

import json
from collections.abc import Iterator

from auditor.model.formula import from_json, to_text
from auditor.model.goal import Goal
from auditor.model.space import Space
from auditor.model.term import Term
from auditor.model.variable import run_of
from auditor.solvers.formula.encoding import ROOT, Encoding, applied, number
from auditor.solvers.formula.region import Region
from auditor.solvers.formula.value_encoding import ValueEncoding


def smtlib(space: Space, term: Term, goal: Goal) -> str:
    """An SMT-LIB file whose models are the inputs that `term` covers.

    If the goal has limits, they are only the inputs that pass a limit less δ, so that unsat proves the goal. Under
    formulas or rules, every such input is a model, but a model may be no input.
    """
    encoding = Encoding(space.layout, space.box(term))
    unit = space.grid.unit
    formula = "\n".join([*encoding.smtlib([space.score(goal.output)], unit), ""])
    logic = "QF_LRA"
    notes = [*_heading(space, term, goal.output), "s0 is the score, before any link"]
    notes += [f"b{b} is {text}" for b, text in _conditions(space, encoding)]
    if space.links:
        values = ValueEncoding(Region.of(space, term), encoding)
        formula += values.arithmetic.take() + "\n"
        notes += _about_values(values)
        if values.arithmetic.has_integers:
            logic = "QF_LIRA"
    beyond = [
        f"({relation} s0 {number(sign * limit.safe * unit)})"
        for relation, sign, limit in zip("<>", (-1, 1), goal.limits)
        if limit
    ]
    if beyond:
        formula += f"; unsat proves the limits {json.dumps(goal.to_json())}\n"
        formula += (
            f"; they are narrowed by the library's rounding error, {space.grid.allowance(goal.output)!r} in score\n"
        )
        formula += f"(assert {applied('or', beyond)})\n"
    comments = "".join(f"; {note}\n" for note in notes)
    return f"{comments}(set-option :produce-models true)\n(set-logic {logic})\n{formula}(check-sat)\n"


def dimacs(space: Space, term: Term, output: int) -> str:
    """A DIMACS file of the cells' order (Σ), the term and the trees' paths.

    Each model is one combination of cells, and makes one leaf of each tree true.
    """
    encoding = Encoding(space.layout, space.box(term))
    score = space.score(output)
    unit = space.grid.unit
    leaves = [
        f"leaf {tree} {node.literal if node.literal != ROOT else 'always'} {node.low * unit}"
        for tree, nodes in enumerate(encoding.nodes(score))
        for node in reversed(nodes)
        if node.leaf
    ]
    names = dict.fromkeys(range(1, encoding.count + 1), "auxiliary, for choosing exactly one cell")
    names |= _conditions(space, encoding)
    names |= {b: f"all of {' '.join(map(str, literals))}" for literals, b in encoding.gates.items()}
    notes = [*_heading(space, term, output)]
    if space.links:
        notes.append("DIMACS has no arithmetic, so the formulas and rules are left out: a solution may be no input")
    notes += [f"var {b} {text}" for b, text in names.items()]
    notes += ["the score is the base plus each VALUE whose LITERAL is true, in the lines: leaf TREE LITERAL VALUE"]
    lines = [f"c {note}" for note in (*notes, f"base {score.base * unit}", *leaves)]
    lines += [f"p cnf {encoding.count} {len(encoding.clauses)}"]
    lines += [" ".join(map(str, (*clause, 0))) for clause in encoding.clauses]
    return "\n".join([*lines, ""])


def _heading(space: Space, term: Term, output: int) -> Iterator[str]:
    yield "treeproof-formula 1"
    yield f"model {space.model.sha256}, output {json.dumps(space.model.outputs[output])}"
    yield from (f"domain {json.dumps(entry)}" for entry in space.domain_json)
    yield f"where {json.dumps(term.to_json())}"


def _about_values(values: ValueEncoding) -> Iterator[str]:
    """What the reals of the variables are, and what the facts about them leave open."""
    yield "formulas and rules are stated up to rounding: every input is a model, but a model may be no input"
    for v, real in sorted(values.reals.items()):
        yield f"{real} is {json.dumps(values.region.variables[v].name)}, unless that is missing"
    for real, expression in values.curved.items():
        kept = "its sign" if real.op == "*" else "how it compares with the thresholds and constants that it meets"
        yield f"{real} is not linear, and is left free but for {kept}: {json.dumps(to_text(from_json(expression)))}"


def _conditions(space: Space, encoding: Encoding) -> Iterator[tuple[int, str]]:
    """The Boolean of each cell's condition, and that condition in the user's words."""
    for i, (v, ordered) in enumerate(zip(space.variables, space.layout.ordered)):
        for cell in range(v.size):
            values = v.values(run_of(0, cell) if cell < ordered else 1 << cell)
            words = str(Term({v: values})).replace("≤", "<=").replace("≥", ">=")
            yield encoding.condition(i, cell), json.dumps(words)
