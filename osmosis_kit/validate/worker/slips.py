"""Finds the tests in a reward's source whose outcome is fixed by a slip of the pen."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any

_LOWERING = {"lower", "casefold"}
_TRIMMING = {"strip", "lstrip", "rstrip"}
_LOOKING = {"search", "match", "fullmatch", "findall", "startswith", "endswith", "split", "partition", "rpartition"}
_LOOKING |= {"count", "find", "rfind", "index", "rsplit"}
_NOT_LITERAL = re.compile(r"\\.|\[[^\]]*\]|\(\?P[<=]\w+")


def always_true(function: Any) -> Iterator[int]:
    """Lines such as `if label == "yes" or "y"`."""
    for node in ast.walk(function):
        if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or) and isinstance(node.values[0], ast.Compare):
            constants = (part for part in node.values if isinstance(part, ast.Constant))
            yield from (node.lineno for part in constants if isinstance(part.value, str) and part.value)


def case_slips(function: Any) -> Iterator[int]:
    """Lines that look for capitals in text that was put in lower case."""
    lowered = _lowered_names(function)
    for node in ast.walk(function):
        parts = _parts(node)
        is_lowered = (_ends_in(part, _LOWERING) or getattr(part, "id", None) in lowered for part in parts)
        if any(is_lowered) and any(map(_has_capitals, parts)):
            yield getattr(node, "lineno", 0)


def _lowered_names(function: Any) -> set[str]:
    """Those that are assigned once, so that the order of the lines does not matter."""
    nodes = list(ast.walk(function))
    stored = [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    lowering = (node for node in nodes if isinstance(node, ast.Assign) and _ends_in(node.value, _LOWERING))
    return {name for node in lowering if stored.count(name := getattr(node.targets[0], "id", "")) == 1}


def _parts(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.Compare):
        return [node.left, *node.comparators]
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in _LOOKING:
        flagged = len(node.args) > 2 or node.keywords
        return [] if flagged else [node.func.value, *node.args]
    return []


def _ends_in(node: ast.AST, methods: set[str]) -> bool:
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)):
        return False
    return node.func.attr in methods or (node.func.attr in _TRIMMING and _ends_in(node.func.value, methods))


def _has_capitals(node: ast.expr) -> bool:
    text = node.value if isinstance(node, ast.Constant) else None
    if isinstance(text, str):
        return "(?i" not in text and "|" not in text and any(map(str.isupper, _NOT_LITERAL.sub("", text)))
    return _ends_in(node, {"upper"})
