"""What can be asked of a model. Python, YAML and the command line all build these questions, and nothing else.

Each file in `kinds/` is one kind of check, named by its key in a case, and ends with `QUESTION = <its class>`. That
folder is the registry. CONTRIBUTING.md says how to add to it.
"""

from __future__ import annotations

import ast
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from auditor.questions.question import AnyQuestion

_FOLDER = Path(__file__).with_name("kinds")
KINDS = tuple(sorted(path.stem for path in _FOLDER.glob("[a-z]*.py")))


def question_class(kind: str) -> type[AnyQuestion]:
    found: type[AnyQuestion] = import_module(f"auditor.questions.kinds.{kind}").QUESTION
    return found


def description(kind: str) -> str:
    """The docstring of a kind's file. It is read without an import, so that `audit --help` does not wait for numpy."""
    return ast.get_docstring(ast.parse((_FOLDER / f"{kind}.py").read_bytes())) or ""
