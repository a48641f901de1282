"""Workflow commands: the lines of a log that a GitHub runner acts on."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from osmosis_kit.report.findings import details, plain, problems, title

_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = _MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def workflow_command(name: str, message: str, **properties: object) -> str:
    pairs = ",".join(f"{key}={plain(value).translate(_PROPERTY)}" for key, value in properties.items() if value)
    return f"::{name}{' ' if pairs else ''}{pairs}::{plain(message).translate(_MESSAGE)}"


def annotation_lines(report: Mapping[str, Any]) -> list[str]:
    """One for each finding and failed test. Paths must be relative to the top of the checkout."""
    return [
        workflow_command(
            finding["severity"] if finding["severity"] in ("error", "warning") else "notice",
            details(finding),
            file=finding.get("path"),
            line=finding.get("line"),
            title=title(finding),
        )
        for finding in problems(report)
    ]
