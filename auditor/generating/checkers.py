"""Joins the sources in auditor/trusted into the two stand-alone checkers.

As in SQLite's amalgamation, the sources are copied whole, each after those that it imports. Only imports are rewritten.
So the sources share one namespace: they import each other's names with `from ... import`, and never rename them.
"""

from __future__ import annotations

import ast
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
_OURS = "auditor.trusted"
_LINE_LENGTH = 120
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
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        for target in targets:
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
    """The sources' imports from the standard library, each once, and those of these further modules."""
    plain = set(modules)
    named: dict[str, set[str]] = {}
    for source in sources:
        for node in source.imports:
            names = {alias.name for alias in node.names}
            if isinstance(node, ast.Import):
                plain |= names
            elif not _is_ours(node):
                named.setdefault(str(node.module), set()).update(names)
    lines = [f"import {module}" for module in sorted(plain)]
    lines += [f"from {module} import {', '.join(sorted(named[module]))}" for module in sorted(named)]
    return "\n".join(lines)


def _section(source: _Source, comment: str) -> str:
    title = f"# ==== {source.module.replace('.', '/')}.py ".ljust(_LINE_LENGTH, "=")
    comment_lines = [f"# {line}".rstrip() for line in comment.splitlines()]
    return "\n".join([title, *comment_lines, "", source.body])


def _joined(sources: list[_Source], head: list[str], borrowed: list[str]) -> str:
    """The text of one checker. The last source has the command, and its docstring is the file's."""
    names = [*borrowed, *(name for source in sources for name in source.names)]
    twice = sorted({name for name in names if names.count(name) > 1})
    if twice:
        raise ValueError(f"two sources define {', '.join(twice)}, and one would hide the other")
    *parts, command = sources
    sections = [_section(source, comment=source.docstring) for source in parts]
    sections.append(_section(command, comment=""))
    opening = "\n\n".join([f'"""{command.docstring}\n"""', _NOTICE, *head])
    return "\n\n\n".join([opening, *sections, _ENDING]) + "\n"


def _names_imported(sources: list[_Source], modules: Container[str]) -> list[str]:
    """The names that the sources import from any of these modules."""
    names: set[str] = set()
    for source in sources:
        for node in source.own_imports:
            if node.module in modules:
                names.update(alias.name for alias in node.names)
    return sorted(names)


def assembled() -> dict[str, str]:
    """The text of each checker, by the name of its file. bundle_checker.py borrows what checker.py already has."""
    in_checker = _in_order(f"{_OURS}.command", {})
    in_either = _in_order(f"{_OURS}.bundle.command", dict(in_checker))
    of_certificates = list(in_checker.values())
    of_runs = [source for module, source in in_either.items() if module not in in_checker]
    borrowed = _names_imported(of_runs, in_checker)
    loading = "\n".join([_LOADING, *(f'{name} = checker_py["{name}"]' for name in borrowed)])
    return {
        "checker.py": _joined(of_certificates, [_standard_imports(of_certificates, "sys")], []),
        "bundle_checker.py": _joined(of_runs, [_standard_imports(of_runs, "runpy", "sys"), loading], borrowed),
    }
