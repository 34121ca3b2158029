"""The `features` and `rules` of the case that `audit init` writes.

A line to switch on is indented, and starts with `# `. Prose starts at the margin.
"""

from __future__ import annotations

from typing import Any

from auditor.case.mining.formulas import Mined
from auditor.case.proposals import Proposal
from auditor.case.quoting import as_yaml
from auditor.model.notes import counted

_MOST_EXTENTS = 1000
_FEATURES = """\
# Claims hold for every input that the model accepts, missing values and unseen categories included.
# Narrow that here, and explanations get shorter. A row outside the domain cannot be explained.
features:"""
_FORMULAS = "# These formulas hold on every row. Their features follow the others, and never change on their own."
_DUMMIES = "# No row has a 1 in two columns of these groups, so each can be one feature."
_EXTENTS = """\
# The values that the table has. `integer: true` also makes a threshold such as 2.5000000000000004 print as a whole
# number. Ranges from three quarters of the rows left out {held_out} of the other quarter."""
_RULES = """\
# Inputs that break a rule are outside the domain. No row breaks these, but switch on only those that must hold.
# "cuts" is the share that a rule excludes of rows whose values are drawn from different rows: how much it says.
# "held out" is the share that it excluded of a quarter of the rows, when it was fitted to the others: how many real
# rows to come it may wrongly exclude. It was then widened to fit them all.
rules:"""


def domain_sections(proposal: Proposal, rows: int) -> str:
    """The text for a table of this many rows."""
    lines = [_FEATURES, *_needed(proposal)]
    for name, (setting, mined) in proposal.nearly.items():
        lines += [f"# Not proposed: {_entry(name, setting)}", f"#   {_failures(mined, rows)}"]
    if proposal.dummies:
        lines.append(_DUMMIES)
        for name, setting in proposal.dummies.items():
            lines.append(f"  # {_entry(name, setting | proposal.extents.get(name, {}))}")

    extents = {"*": proposal.everywhere} if proposal.everywhere else {}
    written = proposal.needed.keys() | proposal.dummies.keys()
    extents |= {name: setting for name, setting in proposal.extents.items() if name not in written}
    if extents:
        lines.append(_EXTENTS.format(held_out=_percent(proposal.ranges_held_out)))
        lines += [f"  # {_entry(name, setting)}" for name, setting in list(extents.items())[:_MOST_EXTENTS]]

    if proposal.rules:
        lines += ["", _RULES]
    for rule in proposal.rules:
        lines.append(f"  # - {as_yaml(rule.setting)}    # cuts {rule.strength:.0%}, held out {_percent(rule.held_out)}")
    return "\n".join(lines)


def _needed(proposal: Proposal) -> list[str]:
    """The lines that are switched on. A key cannot stand twice, so what else the table suggests is a remark."""
    lines = []
    for name, setting in proposal.needed.items():
        line = f"  {_entry(name, setting)}"
        if "formula" in setting and _FORMULAS not in lines:
            lines.append(_FORMULAS)
        if name in proposal.guessed:
            line += "    # no row shows this `undefined` result: check it against your code"
        elif name in proposal.extents:
            reason = "so that the formulas are defined; " if "min" in setting else ""
            line += f"    # {reason}the table has {as_yaml(proposal.extents[name])}"
        lines.append(line)
    return lines


def _failures(mined: Mined, rows: int) -> str:
    fact = f"It fails on {mined.wrong:,} of {counted(rows, 'row')}"
    if mined.far_off:
        return f"{fact}, which it would put outside the domain."
    return f"{fact}, as if the column had lost digits. Save it in full, or remove it to have it computed."


def _entry(name: str, setting: dict[str, Any]) -> str:
    return f"{as_yaml(name)}: {as_yaml(setting)}"


def _percent(share: float) -> str:
    """With two significant digits, so that a small share does not read as none."""
    return f"{float(f'{100 * share:.2g}'):g}%"
