"""Divides assert-style tests into cases, and finds which names they need from the program."""

from __future__ import annotations

import ast
import builtins
import marshal
import symtable
import sys
import warnings
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from osmosis_kit.rewards.code.extraction import UNPARSABLE, parse
from osmosis_kit.rewards.verdicts import Unreadable, quoted

CASE = "__case__"  # the context manager that the test process puts around each case
MODULE = "solution"  # the program's module name, from which tests may import


class Assertions(NamedTuple):
    code: bytes  # marshalled
    labels: tuple[str, ...]  # one for each case
    wanted: frozenset[str]  # names that the program is to define
    modules: frozenset[str]  # standard modules that the tests use without importing them
    helpers: str  # trusted source that runs before the tests


@lru_cache(maxsize=16)  # the answers to one problem arrive together
def read_assertions(source: str, entry_point: str | None = None, helpers: str = "") -> Assertions:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _read(source, entry_point, helpers)
    except UNPARSABLE as error:
        raise Unreadable(f"the tests are not valid Python: {error or type(error).__name__}") from None


def _read(source: str, entry_point: str | None, helpers: str) -> Assertions:
    tree = parse(source)
    source += "".join(f"\n{call}" for call in _missing_calls(tree, entry_point))
    tree = parse(source)
    imported = {alias.name for node in tree.body if _imports_program(node) for alias in node.names}  # type: ignore[attr-defined]
    tree.body = list(_top_level(tree.body))
    labels = _mark_cases(tree, source.split("\n"))
    if not labels:
        raise Unreadable("the tests assert nothing")
    # The program cannot replace a built-in, a standard module or a helper that the tests rely on.
    free = _free_names(source)
    owners = {
        node.value.id for node in ast.walk(tree) if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)
    }
    modules = (free & owners & sys.stdlib_module_names) - {entry_point}
    wanted = free - modules - vars(builtins).keys() - _bound_names(helpers) | imported - {"*"} | free & {entry_point}
    if not wanted:
        raise Unreadable("the tests use nothing that the program is to define")
    code = compile(tree, "<tests>", "exec", dont_inherit=True, optimize=0)
    return Assertions(marshal.dumps(code), tuple(labels), frozenset(wanted), frozenset(modules), helpers)


def _missing_calls(tree: ast.Module, entry_point: str | None) -> Iterator[str]:
    """What a runner would call: HumanEval's `check`, pytest's functions and unittest's methods."""
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    for node in tree.body:
        if isinstance(node, ast.ClassDef) and node.name not in used:
            is_unittest = any(ast.unparse(base).endswith("TestCase") for base in node.bases)
            for name in (each.name for each in node.body if _is_test(each)):  # type: ignore[attr-defined]
                yield f"{node.name}({name!r}).debug()" if is_unittest else f"{node.name}().{name}()"
        elif isinstance(node, ast.FunctionDef) and node.name not in used:
            if _is_check(node):
                if not entry_point:
                    raise Unreadable("the tests never call check; name the function in extra_info.entry_point")
                yield f"check({entry_point})"
            elif _is_test(node):
                if node.args.args:
                    raise Unreadable(f"{node.name} takes arguments, and pytest's fixtures are not supported")
                yield f"{node.name}()"


def _is_check(node: ast.AST) -> bool:
    return isinstance(node, ast.FunctionDef) and node.name == "check" and len(node.args.args) == 1


def _is_test(node: ast.AST) -> bool:
    return isinstance(node, ast.FunctionDef) and node.name.startswith("test")


def _imports_program(node: ast.AST) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == MODULE


def _top_level(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements as a script would run them, without a call to a test runner."""
    for node in body:
        if isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'":
            yield from _top_level(node.body)
        elif not (isinstance(node, ast.Expr) and ast.unparse(node).startswith(("unittest.main(", "pytest.main("))):
            yield node


def _mark_cases(tree: ast.Module, lines: list[str]) -> list[str]:
    """Wrap each statement that can fail a test, at the top level and in `check`, and return their labels."""
    definitions = [node for node in tree.body if isinstance(node, (ast.FunctionDef, ast.ClassDef))]
    checks = [node for node in definitions if _is_check(node)]
    judging: set[str] = set()
    for node in definitions * 2:  # twice, for a function that calls a later one
        if node not in checks and _can_fail(node, judging):
            judging.add(node.name)
    labels: list[str] = []
    for body in (tree.body, *(check.body for check in checks)):
        for index, statement in enumerate(body):
            if not isinstance(statement, (ast.FunctionDef, ast.ClassDef)) and _can_fail(statement, judging):
                body[index] = _as_case(statement, len(labels))
                labels.append(quoted("".join(lines[statement.lineno - 1 : statement.lineno])))
    return labels


def _can_fail(statement: ast.AST, judging: set[str]) -> bool:
    for node in ast.walk(statement):
        if isinstance(node, ast.Assert):
            if not isinstance(node.test, ast.Constant) or not node.test.value:  # `assert True` would be free credit
                return True
        elif isinstance(node, ast.Call):
            name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
            if name in judging or name.startswith(("assert", "AssertionError", "raises")):
                return True
    return False


def _as_case(statement: ast.stmt, number: int) -> ast.stmt:
    case = ast.parse(f"with {CASE}({number}): pass").body[0]
    case.body = [statement]  # type: ignore[attr-defined]
    return case


def _free_names(source: str) -> set[str]:
    top = symtable.symtable(source, "<tests>", "exec")
    tables, names = [top], set()
    for table in tables:
        tables.extend(table.get_children())
        names.update(each.get_name() for each in table.get_symbols() if each.is_global() and each.is_referenced())
    return {name for name in names - _bound_in(top) if not name.startswith("__")}


def _bound_names(source: str) -> set[str]:
    return _bound_in(symtable.symtable(source, "<prompt>", "exec"))


def _bound_in(table: symtable.SymbolTable) -> set[str]:
    return {each.get_name() for each in table.get_symbols() if each.is_assigned() or each.is_imported()}
