"""QDL8.5: an optimal decision tree for each of many quantiles, in one search. docs/qdl.md is the manual.

The estimator is loaded at first use, so that `qdl.compiling` can be imported without scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qdl.estimator import QuantileTreeRegressor

_PUBLIC_MODULES = ("density", "metrics", "plots", "reading", "synthetic")
__all__ = ["QuantileTreeRegressor"]


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    if name == "QuantileTreeRegressor":
        return import_module("qdl.estimator").QuantileTreeRegressor
    if name in _PUBLIC_MODULES:
        return import_module(f"qdl.{name}")
    raise AttributeError(f"module 'qdl' has no attribute {name!r}")
