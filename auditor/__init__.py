"""treeproof: proofs about tree ensembles, with certificates that anyone can re-check.

The names below are the public interface. Each is loaded at first use, since numba and Z3 are slow to import.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from auditor.api.auditor import Auditor
    from auditor.errors import InputError, UndecidedError
    from auditor.importers import load_model
    from auditor.run.run import run_case
    from auditor.verifying.verify import verify

_HOMES = {
    "Auditor": "api.auditor",
    "InputError": "errors",
    "UndecidedError": "errors",
    "load_model": "importers",
    "run_case": "run.run",
    "verify": "verifying.verify",
}
__all__ = ["Auditor", "InputError", "UndecidedError", "load_model", "run_case", "verify"]


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'auditor' has no attribute {name!r}")
    return getattr(import_module(f"auditor.{_HOMES[name]}"), name)
