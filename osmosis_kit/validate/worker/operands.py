"""Tells whether an answer got through a reward's parser, by looking at what its comparisons are given.

It evaluates parts of the user's expressions a second time, so it is only for a process that is then thrown away.
"""

from __future__ import annotations

import ast
import re
from types import BuiltinMethodType, FrameType
from typing import Any

_UNKNOWN = object()


def meet(sides: tuple[list[ast.expr], list[ast.expr]], frame: FrameType) -> bool:
    """Whether something from the output and something from the ground truth say the same thing here."""
    scope = {**frame.f_globals, **frame.f_locals}
    outputs, truths = ([_value(node, scope) for node in side] for side in sides)
    return any(_alike(output, truth) for output in outputs for truth in truths)


def _value(node: ast.expr, scope: dict[str, Any]) -> Any:
    try:
        value = eval(compile(ast.Expression(node), "<operand>", "eval"), scope)
    except Exception:  # the line itself may never get as far as this part
        return _UNKNOWN
    return value.__self__ if isinstance(value, BuiltinMethodType) else value


def _alike(output: Any, truth: Any) -> bool:
    """Type, case and punctuation aside, since a slip in one of those is what makes a reward flat."""
    if any(side is _UNKNOWN or side is None or (type(side) is set and not side) for side in (output, truth)):
        return False
    ours, theirs = _words(output), _words(truth)
    if not ours.strip() or not theirs.strip():
        return False
    both_text = isinstance(output, str) and isinstance(truth, str)
    return ours == theirs or (both_text and (ours in theirs or theirs in ours))


def _words(value: Any) -> str:
    if isinstance(value, re.Match):
        value = value[0]
    elif isinstance(value, bytes):
        value = value.decode(errors="replace")
    words = re.findall(r"\w+", re.sub(r"(?<=\d)\.0\b", "", str(value)[:2000].casefold()))
    return f" {' '.join(sorted(words) if isinstance(value, (set, frozenset)) else words)} "
