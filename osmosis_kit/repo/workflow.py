"""The GitHub workflow that `init` writes."""

from __future__ import annotations

import json
import re
from importlib import resources
from pathlib import Path

from osmosis_kit.git import Git
from osmosis_kit.repo.source import runner_source


def workflow_files(root: Path, source: str | None) -> dict[Path, str]:
    """Absolute paths and their text. GitHub reads workflows at the top of the work tree only, even in a monorepo."""
    root = root.resolve()
    top = Git(next(folder for folder in (root, *root.parents) if folder.is_dir())).top() or root
    folder = root.relative_to(top.resolve()).as_posix()
    slug = "osmosis" if folder == "." else "osmosis-" + re.sub(r"[^\w.]+", "-", folder)
    path = f".github/workflows/{slug}.yml"
    url = runner_source(source)
    values = {
        "name": _quoted("Rewards" if folder == "." else f"Rewards in {folder}"),
        "folder": _quoted(folder),
        "slug": slug,
        "source": _quoted(url) if url else "${{ vars.OSMOSIS_KIT_SOURCE }}",
    }
    template = resources.files(__package__).joinpath("workflow.yml.in").read_text(encoding="utf-8")
    return {top / path: re.sub(r"<<(\w+)>>", lambda match: values[match[1]], template)}


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
