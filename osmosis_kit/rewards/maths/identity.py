"""Tells whether two expressions are the same function, by their values at fixed points."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import islice
from zlib import crc32

from osmosis_kit.rewards.maths.arithmetic import CONSTANTS, Value, evaluate, words_in
from osmosis_kit.rewards.maths.expressions import Node, Unsettled

_PRECISION = 1e-12
_DISCRETE = {"factorial()", "double_factorial()", "binomial()", "floor()", "ceil()"}
# The size and sign of the symbols at each point; 0 gives each symbol its own.
_SCALES = (1, 3, -1, 0, 12, 0, -3, 0, 0.3, 40, 0, -12, 0, 0.1, 0, 0)


def variables(*nodes: Node) -> set[str]:
    return {word for node in nodes for word in words_in(node) if word not in CONSTANTS and not word.endswith("()")}


def constant(node: Node) -> Value | None:
    try:
        return evaluate(node, {**CONSTANTS, "ln of the base": math.log(10)})
    except (ArithmeticError, KeyError):
        return None


def has_value(node: Node) -> bool:
    """False for a constant such as 1/0."""
    return constant(node) is not None or bool(variables(node)) or _overflows(node)


def close(left: Value, right: Value, tolerance: float = 0) -> bool:
    if isinstance(left, Fraction) and isinstance(right, Fraction):
        return left == right or (tolerance > 0 and abs(left - right) <= Fraction(str(tolerance)) * abs(right))
    try:
        return bool(left == right or abs(left - right) <= max(tolerance, _PRECISION) * abs(right) < math.inf)
    except OverflowError:
        return False


def identical(left: Node, right: Node, tolerance: float = 0) -> bool:
    if left == right:
        return True
    words = words_in(left) | words_in(right)
    # A bare "log" is to base 10 in some books and to base e in others.
    for base in (10, math.e) if "log()" in words else (10,):
        verdicts = (close(*pair, tolerance) for pair in _samples(left, right, words, base))
        first = next(verdicts, None)
        if first is None:
            return _without_values(left, right)
        if first and all(verdicts):
            if not tolerance and "add()" in words and isinstance(value := constant(right), float) and abs(value) > 1e9:
                raise Unsettled  # a float has too few digits to show a small term
            return True
    return False


def proportional(left: Node, right: Node, *, positive: bool = False) -> bool:
    """Whether `left = 0` and `right = 0` are one equation, multiplied through by a constant."""
    pairs = list(islice(_samples(left, right, words_in(left) | words_in(right), 10), 8))
    if any((mine == 0) != (theirs == 0) for mine, theirs in pairs):
        return False
    try:
        ratios = [mine / theirs for mine, theirs in pairs if theirs != 0]
    except OverflowError:
        return False
    return len(ratios) > 1 and all(close(r, ratios[0]) for r in ratios) and not (positive and ratios[0].real < 0)


def _samples(left: Node, right: Node, words: set[str], base: float) -> Iterator[tuple[Value, Value]]:
    """Both values at each point where both are defined. Real ones only, unless `i` is written or there are none."""
    symbols = [word for word in words if word not in CONSTANTS and not word.endswith("()")]
    complex_pairs, found = [], False
    for index in range(len(_SCALES) if symbols else 1):
        point = {name: _coordinate(name, index, whole=bool(words & _DISCRETE)) for name in symbols}
        point.update(CONSTANTS, **{"ln of the base": math.log(base)})  # type: ignore[arg-type]
        try:
            pair = evaluate(left, point), evaluate(right, point)
        except ArithmeticError:
            continue
        if "i" in words or not any(isinstance(value, complex) for value in pair):
            found = True
            yield pair
        else:
            complex_pairs.append(pair)
    if not found:
        yield from complex_pairs


def _coordinate(name: str, index: int, *, whole: bool) -> Value:
    seed = crc32(f"{index}:{name}".encode()) * 2654435761 >> 9
    scale = _SCALES[index] or (1, -1, 7, -7, 0.5)[seed // 1000 % 5]
    if whole and name not in "xyzt":
        return Fraction(2 + seed % 23)
    if name in "nkm":  # these count things, so (-1)^n has a value
        return Fraction(1 + seed % 997 % (5 + 2 * index))
    return Fraction(round(scale * (5000 + seed % 9973)), 10007)


def _without_values(left: Node, right: Node) -> bool:
    """No point gave two values. That settles it, unless both sides are merely too large."""
    if not all(map(_overflows, (left, right))):
        return False
    if left[0] == right[0] == "power" and identical(left[1], right[1]):
        return identical(left[2], right[2])
    raise Unsettled


def _overflows(node: Node) -> bool:
    try:
        evaluate(node, {**dict.fromkeys(variables(node), Fraction(7, 3)), **CONSTANTS, "ln of the base": 1})
    except ArithmeticError as error:
        return isinstance(error, OverflowError)
    return False
