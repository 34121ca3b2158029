"""The nodes of XGBoost's dumps. A line of the text form is first turned into the fields that the JSON form has."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from auditor.errors import InputError, at
from auditor.importers.ensemble import MOST_FEATURES
from auditor.importers.fields import refuse_unknown
from auditor.importers.options import is_finite_number
from auditor.importers.trees import NO_CHILD, integers

_KEYS = "nodeid depth split split_condition yes no missing gain cover leaf children"
_HEADING = re.compile(r"booster\[(\d+)\]:?")
_STATISTICS = r"(,gain=[^,]+)?(,cover=[^,]+)?"
_LEAF = re.compile(r"(?P<nodeid>\d+):leaf=(?P<leaf>\[.*\]|[^,]+)" + _STATISTICS)
_SPLIT = re.compile(
    r"(?P<nodeid>\d+):\[(?P<test>.+)\] yes=(?P<yes>\d+),no=(?P<no>\d+)(,missing=(?P<missing>\d+))?" + _STATISTICS
)
_OVERFLOWED = -(2**31)  # what an integer column's threshold is printed as, if it does not fit in 32 bits
_INSTEAD = "use `booster.save_model('model.json')`"


@dataclass(frozen=True)
class Node:
    feature: str | None = None  # None at a leaf
    threshold: float | None = None  # a smaller number goes left
    codes: list[int] | None = None  # the categories that go right
    left: int = NO_CHILD
    right: int = NO_CHILD
    missing_left: bool = False
    values: tuple[float, ...] = ()  # at a leaf

    @property
    def is_indicator(self) -> bool:
        return self.feature is not None and self.threshold is None and self.codes is None


DumpedTree = dict[int, Node]  # by the dump's numbers, in which the root is 0


def numbered_feature(name: str) -> int | None:
    """The position of a feature that XGBoost named itself, such as f12."""
    if re.fullmatch(r"f(0|[1-9][0-9]{0,8})", name) and int(name[1:]) < MOST_FEATURES:
        return int(name[1:])
    return None


def dumped_trees(content: bytes | list[Any]) -> list[DumpedTree]:
    """The trees of a text, or of parsed JSON."""
    listed = _text_trees(content) if isinstance(content, bytes) else map(_json_nodes, content)
    trees = []
    for index, entries in enumerate(listed):
        tree = {}
        with at(f"tree {index}"):
            for entry in entries:
                if entry["nodeid"] in tree:
                    raise InputError(f"the dump is damaged: node {entry['nodeid']} occurs twice")
                tree[entry["nodeid"]] = _node(entry)
        trees.append(tree)
    return trees


def _json_nodes(root: dict[str, Any]) -> Iterator[dict[str, Any]]:
    waiting = [root]
    while waiting:
        entry = waiting.pop()
        yield entry
        waiting += entry.get("children", ())


def _text_trees(data: bytes) -> list[list[dict[str, Any]]]:
    """`dump_model` puts a heading before each tree. The texts of `get_dump`, joined, have none."""
    text = data.decode("utf-8-sig")
    if not text.rstrip(" \t").endswith("\n"):  # its last number may lack digits
        raise InputError("the dump is cut off: its last line does not end")
    trees: list[list[dict[str, Any]]] = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        with at(f"line {number}"):
            if heading := _HEADING.fullmatch(line):
                if int(heading[1]) != len(trees):
                    raise InputError(f"the dump is damaged: tree {len(trees)} should start here")
                trees.append([])
            elif line:
                entry = _text_node(line)
                if not trees or (entry["nodeid"] == 0 and trees[-1]):
                    trees.append([])
                trees[-1].append(entry)
    return trees


def _text_node(line: str) -> dict[str, Any]:
    if leaf := _LEAF.fullmatch(line):
        if "..." in leaf["leaf"]:
            raise InputError(f"the dump leaves out some of each leaf's values; {_INSTEAD}")
        return {"nodeid": int(leaf["nodeid"]), "leaf": [float(each) for each in leaf["leaf"].strip("[]").split(",")]}
    split = _SPLIT.fullmatch(line)
    if line == "bias:":
        raise InputError("the booster 'gblinear' is not made of trees")
    if split is None:
        raise InputError(f"{line!r:.60} is neither a split nor a leaf")
    entry: dict[str, Any] = {key: int(split[key]) for key in ("nodeid", "yes", "no", "missing") if split[key]}
    name = split["test"]
    if "missing" in entry and name.endswith("}"):
        name, _, codes = name.removesuffix("}").rpartition(":{")
        entry["split_condition"] = [int(code) for code in codes.split(",") if code]
    elif "missing" in entry:
        name, _, threshold = name.rpartition("<")
        entry["split_condition"] = float(threshold)
    # XGBoost escapes a name as it would for JSON.
    entry["split"] = re.sub(r'\\["\\tn]', lambda escape: json.loads(f'"{escape[0]}"'), name)
    return entry


def _node(entry: dict[str, Any]) -> Node:
    refuse_unknown(entry.keys(), _KEYS, "a node")
    if "leaf" in entry:
        values = entry["leaf"] if isinstance(entry["leaf"], list) else [entry["leaf"]]
        return Node(values=tuple(map(_exact, values)))
    # The JSON of early releases gives an unnamed feature as a bare number.
    feature = entry["split"] if isinstance(entry["split"], str) else f"f{entry['split']:d}"
    yes, no = entry["yes"], entry["no"]
    if "split_condition" not in entry:  # an indicator, at which `no` is the branch of missing values
        return Node(feature, left=no, right=yes, missing_left=True)
    condition, missing = entry["split_condition"], entry["missing"]
    if missing not in (yes, no):
        raise InputError("the dump is damaged: missing values take neither branch of a split")
    if isinstance(condition, list):
        codes = integers(condition, "a split on categories").tolist()
        return Node(feature, codes=codes, left=no, right=yes, missing_left=missing == no)
    if condition == _OVERFLOWED:
        raise InputError(f"a threshold of {feature!r} is too large for the dump to show; {_INSTEAD}")
    return Node(feature, _exact(condition), left=yes, right=no, missing_left=missing == yes)


def _exact(printed: Any) -> float:
    """The float32 that was printed. Nine digits always tell which it was; the six of early releases do not.

    Nine digits of a float32 seldom end in zeros, so a dump with fewer is all but sure to have a number that fails here.
    """
    if not is_finite_number(printed):
        raise InputError("a threshold or a leaf is not a finite number")
    value = float(np.float32(printed))
    if printed not in (value, float(f"{value:.9g}")):
        raise InputError(
            f"{printed!r} has too few digits to tell which number XGBoost holds, as in the dumps of early releases; "
            f"load the model with a current release, and {_INSTEAD}"
        )
    return value
