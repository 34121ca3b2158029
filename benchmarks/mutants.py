"""Mutation testing of the checker: python benchmarks/mutants.py [FUNCTION ...]

The checker's tests run once under pytest, noting the lines that each reaches. Then one function at a time gets one
small change, in memory, and the tests that reach that line are called again. A mutant survives if they all pass.
"""

import ast
import copy
import resource
import signal
import sys
import tempfile
import time
from pathlib import Path
from types import CodeType

import pytest

from auditor import checker

TESTS = [Path(__file__).parents[1] / "tests" / f"test_checker{part}.py" for part in ("", "_forgeries", "_covers")]
SLOW = ("test_it_runs_alone", "test_damaged_files", "test_a_claim_needs_each_of_its_fields_and_takes_no_more")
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
        case ast.Expr(ast.Call(ast.Name("need"))):
            yield "value", ast.Constant(None)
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


def functions():
    for node in ast.parse(Path(checker.__file__).read_text("utf-8")).body:
        owner, members = (
            (getattr(checker, node.name), node.body) if isinstance(node, ast.ClassDef) else (checker, [node])
        )
        yield from ((getattr(owner, f.name), f) for f in members if isinstance(f, ast.FunctionDef))


class Recorder:
    """A pytest plugin that keeps each test with its arguments, and the lines of the checker that it reaches."""

    def __init__(self):
        self.tests = []

    @pytest.hookimpl(wrapper=True)
    def pytest_pyfunc_call(self, pyfuncitem):
        lines, start = set(), time.process_time()

        def trace(frame, event, argument):
            if frame.f_code.co_filename == checker.__file__:
                lines.add(frame.f_lineno)
                return trace

        sys.settrace(trace)
        try:
            return (yield)
        finally:
            sys.settrace(None)
            code = pyfuncitem.function.__code__
            arguments = {name: pyfuncitem.funcargs[name] for name in code.co_varnames[: code.co_argcount]}
            self.tests.append((time.process_time() - start, pyfuncitem.function, arguments, lines))


def passes(function, arguments):
    with tempfile.TemporaryDirectory() as folder:
        signal.setitimer(signal.ITIMER_VIRTUAL, 1)
        try:
            function(**arguments | ({"tmp_path": Path(folder)} if "tmp_path" in arguments else {}))
        except (Exception, pytest.fail.Exception):
            return False
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return True


def survives(function, mutant, line, tests):
    module = compile(ast.fix_missing_locations(ast.Module([mutant], [])), "mutant", "exec")
    original = function.__code__
    function.__code__ = next(c for c in module.co_consts if isinstance(c, CodeType) and c.co_name == mutant.name)
    try:
        killer = next((t for t in tests if line in t[3] and not passes(*t[1:3])), None)
    finally:
        function.__code__ = original
    if killer:  # it is likely to kill the next one too
        tests.sort(key=lambda test: test is not killer)
    return not killer


def main(only):
    recorder, count, survivors = Recorder(), 0, 0
    if pytest.main(["-q", "-k", " and ".join(f"not {name}" for name in SLOW), *map(str, TESTS)], [recorder]):
        sys.exit("the tests must pass first")
    tests = sorted(recorder.tests, key=lambda test: test[0])
    if not all(passes(*test[1:3]) for test in tests):
        sys.exit("each test must pass a second time")
    signal.signal(signal.SIGVTALRM, lambda *_: pytest.fail("it does not end"))
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
    for function, tree in functions():
        if function is checker.main or (only and tree.name not in only):  # main is tested in a process of its own
            continue
        for node in (n for statement in tree.body for n in ast.walk(statement)):
            for field, new in changes(node):
                old, before = getattr(node, field), copy.copy(node)
                setattr(node, field, new)
                count += 1
                if survives(function, tree, node.lineno, tests):
                    survivors += 1
                    print(
                        f"{node.lineno}:{node.col_offset} {ast.unparse(before):.70} -> {ast.unparse(node):.70}",
                        flush=True,
                    )
                setattr(node, field, old)
    print(f"{count - survivors} of {count} mutants killed, in {time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main(sys.argv[1:])
