"""Release numbers of the source libraries, and how to say that one is newer than its importer was tested on."""

from __future__ import annotations

import re
from functools import cache
from importlib import metadata

Release = tuple[int, ...]


def parse_release(text: str) -> Release | None:
    """The first dotted number in the text: (1, 10, 0) for '1.10.0rc1'."""
    found = re.search(r"\d{1,6}(\.\d{1,6})+", text)
    if found is None:
        return None
    return tuple(map(int, found[0].split(".")))


@cache  # since it reads the records of every package
def installed_release(package: str) -> Release | None:
    """The release of a package, found without importing it. None if it is absent, or has no record of one."""
    distributions = metadata.packages_distributions().get(package)  # xgboost may be installed as xgboost-cpu
    return parse_release(metadata.version(distributions[0])) if distributions else None


def dotted(release: Release) -> str:
    return ".".join(map(str, release))


def if_newer(name: str, release: Release | None, tested: Release) -> str | None:
    """A sentence if the release is newer than the tested one. A test on 3.4 stands for every 3.4.x."""
    if release is None or release[: len(tested)] <= tested:
        return None
    return f"the model comes from {name} {dotted(release)}, but treeproof was tested only up to {dotted(tested)}"
