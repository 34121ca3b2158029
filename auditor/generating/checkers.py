"""Joins the sources in auditor/trusted into the two stand-alone checkers.

As in SQLite's amalgamation, the sources are copied whole, each after those that it imports. Only imports are rewritten.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
_OURS = "auditor.trusted"
_NOTICE = "# Assembled from the files in auditor/trusted, which are the ones to read and to change."
_LOADING = """\
CHECKER = Path(__file__).with_name("checker.py")
if not CHECKER.is_file():
    print(__doc__)
    sys.exit(2)
checker_py = runpy.run_path(str(CHECKER))"""
_ENDING = """\
if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(main(sys.argv[1:]))"""


@dataclass(frozen=True)
class _Source:
    module: str
    docstring: str
    imports: list[ast.Import | ast.ImportFrom]
    body: str  # all that follows the imports
    names: list[str]  # that it defines

    @classmethod
    def read(cls, module: str) -> _Source:
        text = PACKAGE.parent.joinpath(*module.split(".")).with_suffix(".py").read_text("utf-8")
        tree = ast.parse(text)
        imports = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
        body = "\n".join(text.splitlines()[imports[-1].end_lineno :]).strip()
        names = [name for node in tree.body for name in _defined_by(node)]
        return cls(module, ast.get_docstring(tree) or "", imports, body, names)

    @property
    def own_imports(self) -> list[ast.ImportFrom]:
        return [node for node in self.imports if isinstance(node, ast.ImportFrom) and _is_ours(node)]


def _is_ours(node: ast.Import | ast.ImportFrom) -> bool:
    return isinstance(node, ast.ImportFrom) and (node.module or "").startswith(_OURS)


def _defined_by(statement: ast.stmt) -> Iterator[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        yield statement.name
    elif isinstance(statement, ast.Assign | ast.AnnAssign):
        for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
            yield from (node.id for node in ast.walk(target) if isinstance(node, ast.Name))


def _in_order(module: str, found: dict[str, _Source]) -> dict[str, _Source]:
    """Add the module to those found, after all that it imports."""
    if module not in found:
        source = _Source.read(module)
        for node in source.own_imports:
            _in_order(str(node.module), found)
        found[module] = source
    return found


def _standard_imports(sources: list[_Source], *modules: str) -> str:
    plain, named = set(modules), dict[str, set[str]]()
    for node in (node for source in sources for node in source.imports if not _is_ours(node)):
        names = {alias.name for alias in node.names}
        if isinstance(node, ast.Import):
            plain |= names
        else:
            named.setdefault(str(node.module), set()).update(names)
    lines = [f"import {module}" for module in sorted(plain)]
    lines += [f"from {module} import {', '.join(sorted(named[module]))}" for module in sorted(named)]
    return "\n".join(lines)


def _section(source: _Source, with_docstring: bool) -> str:
    title = f"# ==== {source.module.replace('.', '/')}.py ".ljust(120, "=")
    comments = [f"# {line}".rstrip() for line in source.docstring.splitlines() if with_docstring]
    return "\n".join([title, *comments, "", source.body])


def _joined(sources: list[_Source], head: list[str], borrowed: list[str]) -> str:
    """The last source has the command, and its docstring is the file's."""
    names = [*borrowed, *(name for source in sources for name in source.names)]
    if twice := sorted({name for name in names if names.count(name) > 1}):
        raise ValueError(f"two sources define {', '.join(twice)}, and one would hide the other")
    *parts, command = sources
    sections = [*(_section(source, True) for source in parts), _section(command, False)]
    opening = "\n\n".join([f'"""{command.docstring}\n"""', _NOTICE, *head])
    return "\n\n\n".join([opening, *sections, _ENDING]) + "\n"


def assembled() -> dict[str, str]:
    """The text of each checker, by the name of its file."""
    kernel = _in_order(f"{_OURS}.command", {})
    of_certificates = list(kernel.values())
    of_runs = [s for s in _in_order(f"{_OURS}.bundle.command", dict(kernel)).values() if s.module not in kernel]
    imports = (node for source in of_runs for node in source.own_imports if node.module in kernel)
    borrowed = sorted({alias.name for node in imports for alias in node.names})
    loading = "\n".join([_LOADING, *(f'{name} = checker_py["{name}"]' for name in borrowed)])
    return {
        "checker.py": _joined(of_certificates, [_standard_imports(of_certificates, "sys")], []),
        "bundle_checker.py": _joined(of_runs, [_standard_imports(of_runs, "runpy", "sys"), loading], borrowed),
    }
