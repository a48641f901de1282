"""Findings as plain text."""

from __future__ import annotations

import re
from typing import Any

from osmosis_kit.validate.findings import Finding

_LONGEST = 160
_REPEAT = re.compile(r"(.{1,100}?)\1{7,}", re.DOTALL)


def finding_lines(finding: Finding) -> list[str]:
    """Where, what, with which input, and what next."""
    place = ":".join(str(part) for part in (finding.path, finding.line) if part)
    head = " ".join(filter(None, [f"{finding.severity}[{finding.check}]", place, finding.reward]))
    body = finding.message.splitlines()
    if finding.witness:
        body.append("with " + " and ".join(f"{key}={shown(value)}" for key, value in finding.witness.items()))
    body += [f"Waived: {finding.waived}"] if finding.waived else finding.hint.splitlines()
    return [head, *(f"  {line}" for line in body)]


def shown(value: Any) -> str:
    """A value as Python would write it, with a long repetition as a product: `'[' * 5000`."""
    text = repr(value)
    if len(text) <= _LONGEST:
        return text
    if isinstance(value, str) and (match := _REPEAT.search(value[:200_000])):
        before, after = value[: match.start()], value[match.end() :]
        parts = [before and _cut(repr(before)), f"{match[1]!r} * {len(match[0]) // len(match[1])}"]
        return " + ".join(filter(None, [*parts, after and shown(after)][:3]))[: 3 * _LONGEST]
    return _cut(text)


def _cut(text: str) -> str:
    half = _LONGEST // 2
    return text if len(text) <= _LONGEST else f"{text[:half]} ...({len(text) - _LONGEST:,} more)... {text[-half:]}"
