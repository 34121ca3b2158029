"""Mutation testing of the checkers: python benchmarks/mutants.py certificates|runs [FUNCTION ...]

A checker's tests run once under pytest, noting the lines that each reaches. Then one function at a time gets one
small change, in memory, and the tests that reach that line are called again. A mutant survives if they all pass.
"""

import ast
import copy
import resource
import signal
import sys
import tempfile
import time
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import CodeType
from typing import NamedTuple

import pytest

ROOT = Path(__file__).parents[1]
RULES_FOR_RUNS = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for path in sorted((ROOT / "auditor" / "trusted" / "bundle").rglob("*.py"))
    if path.stem not in ("__init__", "command")
]
MOST_MEMORY = 3 << 30  # bytes; a mutant may loop and allocate
SLOW = "test_it_runs_alone or test_damaged_files or test_a_claim_needs_each_of_its_fields_and_takes_no_more"

PARTS = ("forgeries", "covers", "losses", "rounding", "arithmetic", "constraints")


class Subject(NamedTuple):
    modules: list[str]
    files: list[str]  # of tests
    chosen: str  # as for pytest -k
    with_wording: bool  # whether the functions named say_* are changed too


SUBJECTS = {
    "certificates": Subject(
        ["auditor.checker"],
        [f"trusted/test_{name}.py" for name in ("checker", "conformance", *(f"checker_{part}" for part in PARTS))],
        f"not ({SLOW}) and (test_checker or test_a_certificate) and not stand_alone",
        with_wording=True,
    ),
    "runs": Subject(
        RULES_FOR_RUNS,
        [f"trusted/test_{name}.py" for name in ("conformance", "report_fields", "bundle_rules")],
        "test_a_run or notices_any_other_edit or test_bundle_rules",
        with_wording=False,
    ),
}
OPERATORS = {
    **{ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt, ast.Eq: ast.NotEq, ast.NotEq: ast.Eq},
    **{ast.Is: ast.IsNot, ast.IsNot: ast.Is, ast.In: ast.NotIn, ast.NotIn: ast.In, ast.And: ast.Or, ast.Or: ast.And},
    **{ast.Add: ast.Sub, ast.Sub: ast.Add, ast.BitAnd: ast.BitOr, ast.BitOr: ast.BitAnd, ast.Div: ast.Mult},
    **{ast.LShift: ast.RShift, ast.RShift: ast.LShift},
}
NAMES = {"min": "max", "max": "min", "any": "all", "all": "any", "bisect_left": "bisect_right"}
NAMES |= {"bisect_right": "bisect_left", "floor": "ceil", "ceil": "floor", "safe": "sure", "sure": "safe"}


def changes(node):
    """(field, new value) for each mutant of this node."""
    match node:
        case ast.Expr(ast.Call(ast.Name())) | ast.Expr(ast.Call(ast.Attribute(attr="close"))):  # a check
            yield "value", ast.Constant(None)
        case ast.Call(ast.Attribute(attr="confirm" | "confirm_numbers") as method, keywords=keywords):
            for i, keyword in enumerate(keywords):  # accept whatever the report says
                if keyword.arg:
                    stated = ast.Subscript(method.value, ast.Constant(keyword.arg), ast.Load())
                    yield "keywords", [*keywords[:i], ast.keyword(keyword.arg, stated), *keywords[i + 1 :]]
        case ast.Compare(ops=ops):
            yield from (("ops", [*ops[:i], OPERATORS[type(op)](), *ops[i + 1 :]]) for i, op in enumerate(ops))
        case ast.BoolOp(ast.And(), values):
            yield from (("values", [*values[:i], ast.Constant(True), *values[i + 1 :]]) for i in range(len(values)))
        case ast.BinOp(op=op) | ast.BoolOp(op=op) | ast.AugAssign(op=op) if type(op) in OPERATORS:
            yield "op", OPERATORS[type(op)]()
        case ast.UnaryOp(ast.USub() | ast.Invert()):
            yield "op", ast.UAdd()
        case ast.Constant(bool(value)):
            yield "value", not value
        case ast.Constant(0 | 1 as value):
            yield "value", 1 - value
        case ast.Name(name, ast.Load()) if name in NAMES:
            yield "id", NAMES[name]
        case ast.Attribute(ast.Name("math"), name) if name in NAMES:
            yield "attr", NAMES[name]


def plain_function(member):
    """The function behind a property or a cached property, or else the member itself."""
    if isinstance(member, property):
        return member.fget
    if isinstance(member, cached_property):
        return member.func
    return member


def functions(module):
    """Each function and method, as an object and as a tree."""
    for node in ast.parse(Path(module.__file__).read_text("utf-8")).body:
        if isinstance(node, ast.ClassDef):
            owner = getattr(module, node.name)
            members = node.body
        else:
            owner = module
            members = [node]
        for tree in members:
            if isinstance(tree, ast.FunctionDef) and tree.name != "main":  # main is tested in a process of its own
                member = getattr(owner, tree.name)
                yield plain_function(member), tree


class Test(NamedTuple):
    seconds: float
    function: object
    arguments: dict
    lines: set  # of (file, line)


class Recorder:
    """A pytest plugin that keeps each test with its arguments, and the lines of these files that it reaches."""

    def __init__(self, files):
        self.files = files
        self.tests = []

    @pytest.hookimpl(wrapper=True)
    def pytest_pyfunc_call(self, pyfuncitem):
        lines = set()
        start = time.process_time()

        def trace(frame, event, argument):
            if frame.f_code.co_filename in self.files:
                lines.add((frame.f_code.co_filename, frame.f_lineno))
                return trace

        sys.settrace(trace)
        try:
            return (yield)
        finally:
            sys.settrace(None)
            code = pyfuncitem.function.__code__
            arguments = {name: pyfuncitem.funcargs[name] for name in code.co_varnames[: code.co_argcount]}
            self.tests.append(Test(time.process_time() - start, pyfuncitem.function, arguments, lines))


def passes(test):
    with tempfile.TemporaryDirectory() as folder:
        arguments = dict(test.arguments)
        if "tmp_path" in arguments:
            arguments["tmp_path"] = Path(folder)
        signal.setitimer(signal.ITIMER_VIRTUAL, 1 + 2 * test.seconds)
        try:
            test.function(**arguments)
        except (Exception, pytest.fail.Exception):
            return False
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return True


def survives(function, mutant, line, tests):
    """Whether every test that reaches the line passes while the function runs the mutant's code."""
    module = compile(ast.fix_missing_locations(ast.Module([mutant], [])), "mutant", "exec")
    original = function.__code__
    function.__code__ = next(c for c in module.co_consts if isinstance(c, CodeType) and c.co_name == mutant.name)
    try:
        reaching = (test for test in tests if (original.co_filename, line) in test.lines)
        killer = next((test for test in reaching if not passes(test)), None)
    finally:
        function.__code__ = original
    if killer and killer.seconds < 1:  # it is likely to kill the next one too
        tests.sort(key=lambda test: test is not killer)
    return not killer


def mutants(tree):
    """Change the tree in place, in each way in turn. Yields the changed node, and what it was."""
    for node in (node for statement in tree.body for node in ast.walk(statement)):
        for field, new in changes(node):
            old = getattr(node, field)
            before = copy.copy(node)
            setattr(node, field, new)
            yield node, before
            setattr(node, field, old)


def main(subject, only):
    modules = list(map(import_module, subject.modules))
    recorder = Recorder({module.__file__ for module in modules})
    count = survivors = 0
    if pytest.main(["-q", "-k", subject.chosen, *(str(ROOT / "tests" / name) for name in subject.files)], [recorder]):
        sys.exit("the tests must pass first")
    tests = sorted(recorder.tests, key=lambda test: test.seconds)
    signal.signal(signal.SIGVTALRM, lambda *_: pytest.fail("it does not end"))
    if not all(map(passes, tests)):
        sys.exit("each test must pass a second time")
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    for function, tree in (pair for module in modules for pair in functions(module)):
        if only and tree.name not in only:
            continue
        if tree.name.startswith("say_") and not subject.with_wording:
            continue
        for node, before in mutants(tree):
            count += 1
            if survives(function, tree, node.lineno, tests):
                survivors += 1
                print(f"{tree.name}:{node.lineno} {ast.unparse(before):.110} -> {ast.unparse(node):.110}", flush=True)
    print(f"{count - survivors} of {count} mutants killed, in {time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in SUBJECTS:
        sys.exit(__doc__)
    main(SUBJECTS[sys.argv[1]], sys.argv[2:])
