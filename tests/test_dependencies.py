"""The package imports only what it declares, and not what a test library happens to bring along."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from tests.support.paths import ROOT

OPTIONAL = {"catboost", "dask", "distributed", "lightgbm", "onnxruntime", "polars", "xgboost"}  # used if installed


def plain(name):
    return re.match(r"[\w.-]+", name)[0].lower().replace("_", "-")


def imported_modules():
    for file in (*ROOT.glob("auditor/**/*.py"), *ROOT.glob("qdl/**/*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.split(".")[0]


def test_every_import_is_a_declared_dependency():
    declared = set(map(plain, tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]))
    providers = packages_distributions()
    outside = set(imported_modules()) - sys.stdlib_module_names - {"auditor", "qdl"} - OPTIONAL
    assert {module for module in outside if declared.isdisjoint(map(plain, providers.get(module, [])))} == set()
