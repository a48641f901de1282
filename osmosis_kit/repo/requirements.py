"""What a reward repository needs installed, besides the kit."""

from __future__ import annotations

import re
from pathlib import Path

from packaging.utils import canonicalize_name

from osmosis_kit.config import read_pyproject
from osmosis_kit.errors import ConfigError

# The kit answers to these names itself. None of them may come from an index: the real ones would shadow it.
_PROVIDED = {"osmosis-kit", "osmosis-ai", "reward-kit", "reward-protocol"}
_NAME_AND_EXTRAS = re.compile(r"\s*([\w.-]+)\s*(?:\[([^]]*)\])?")


def requirement_lines(root: Path) -> list[str]:
    """`dependencies` in pyproject.toml, else the lines of requirements.txt, in pip's syntax.

    A requirement on the kit gives way to what its extras need.
    """
    lines = []
    for line in _declared(root):
        match = _NAME_AND_EXTRAS.match(line)
        if match and canonicalize_name(match[1]) in _PROVIDED:
            lines += _needed_by_extras(re.findall(r"[\w.-]+", match[2] or ""))
        elif line.strip() and not line.lstrip().startswith("#"):
            lines.append(line)
    return lines


def _declared(root: Path) -> list[str]:
    project = read_pyproject(root).get("project")
    listed = project.get("dependencies", []) if isinstance(project, dict) else []
    if not isinstance(listed, list) or not all(isinstance(line, str) for line in listed):
        hint = 'Write dependencies = ["numpy>=2"].'
        raise ConfigError("project.dependencies is not a list of texts", path=root / "pyproject.toml", hint=hint)
    path = root / "requirements.txt"
    if listed or not path.is_file():
        return listed
    try:
        return path.read_text(encoding="utf-8-sig").replace("\\\n", " ").splitlines()
    except UnicodeDecodeError:
        raise ConfigError("the file is not UTF-8", path=path, hint="Save it again as UTF-8.") from None


def _needed_by_extras(extras: list[str]) -> list[str]:
    from importlib.metadata import requires

    from packaging.requirements import Requirement

    needs = map(Requirement, requires("osmosis-kit") or []) if extras else []
    return [
        str(need).partition(";")[0]
        for need in needs
        if need.name not in _PROVIDED and need.marker and any(need.marker.evaluate({"extra": name}) for name in extras)
    ]
