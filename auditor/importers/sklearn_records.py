"""One way to read a scikit-learn estimator, whether it is a fitted object or a record from a skops archive.

An archive may come from any release, so its classes are never built. The importer therefore reads only the attributes
that an estimator stores, and asks the functions here what it is. It calls no method, and reads no property.

In a record, arrays, numpy scalars, dtypes, containers, slices and the plain types such as `np.float64` or `str` are the
real thing. Any other object is a Record, and any other class or function is a Name.
"""

from __future__ import annotations

import itertools
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.importers.fields import refuse_unknown
from auditor.importers.releases import Release, parse_release

_BOOKKEEPING = (
    "_callback_fit_ctx _metadata_request _parent_callback_ctx _skl_callbacks _skl_callbacks_to_teardown "
    "_sklearn_output_config _sklearn_version feature_names_in_ n_features_in_ _mlflow_run_id"
)


@dataclass(frozen=True)
class Name:
    """A class or a function that an archive mentions. It is never imported."""

    module: str
    name: str


class Record:
    """A saved object, with its attributes and none of its behaviour. `vars` gives the attributes alone.

    A `functools.partial` has `func`, `args` and `keywords`, as the real one does.
    """

    __slots__ = ("__dict__", "saved_class")

    def __init__(self, saved_class: Name, attributes: dict[str, Any]) -> None:
        self.saved_class = saved_class
        vars(self).update(attributes)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"the {self.saved_class.name} lacks {name!r}")


def kind(estimator: Any) -> str:
    """Its class's name. A subclass may predict otherwise, so its name includes its module and matches nothing."""
    cls = type(estimator)
    found = estimator.saved_class if isinstance(estimator, Record) else Name(cls.__module__, cls.__name__)
    return found.name if found.module.startswith("sklearn.") else f"{found.module}.{found.name}"


def function_name(function: Any) -> str:
    """The public name of a function or class: "numpy.log1p", "scipy.special.expit", "builtins.float".

    Any other callable, such as a partial, gives its `kind`.
    """
    if isinstance(function, np.ufunc):  # which may not know its module
        homes = [each for each in ("numpy", "scipy.special") if _holds(each, function)]
        return f"{homes[0]}.{function.__name__}" if homes else kind(function)
    if not isinstance(function, Name):
        if isinstance(function, Record) or not hasattr(function, "__name__") or hasattr(function, "__func__"):
            return kind(function)
        function = Name(str(getattr(function, "__module__", None)), function.__name__)
    package, *inner = function.module.split(".")
    public = itertools.takewhile(lambda part: not part.startswith("_") and part != "core", inner)
    return ".".join([package, *public, function.name])


def _holds(module: str, function: Any) -> bool:
    return getattr(sys.modules.get(module), function.__name__, None) is function


def release_of(estimator: Any) -> Release:
    """The release of scikit-learn whose predictions count: the one that saved a record, or else the installed one."""
    text = estimator._sklearn_version if isinstance(estimator, Record) else sys.modules["sklearn"].__version__
    release = parse_release(text)
    if release is None:
        raise InputError(f"the {kind(estimator)} does not say which release of scikit-learn saved it; save it again")
    return release


def check_known(estimator: Any, known: str) -> None:
    """Refuse an attribute that is not in `known`, a list of names with spaces between them."""
    try:
        refuse_unknown(vars(estimator), f"{_BOOKKEEPING} {known}", f"the {kind(estimator)}", "attribute")
    except InputError as error:
        raise InputError(f"{error}. If your own code added it, delete it") from None
