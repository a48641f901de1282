"""Completes REWARD in a shell. It reads the files' text, since pressing Tab must run nobody's code."""

from __future__ import annotations

import re

import click
from click.shell_completion import CompletionItem

from osmosis_kit.repo.layout import MARKER, find_root, reward_files


def complete_reward(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
    from osmosis_kit.rewards import catalog

    root, names = ctx.params.get("root") or find_root(), [f"builtin:{name}" for name in catalog.names() if typed]
    for path in (root / name for name in reward_files(root)):
        text = path.read_text("utf-8-sig", "replace")
        names += [path.stem] if path.suffix == ".md" else re.findall(rf"(?ms){MARKER}.*?^(?:async )?def (\w+)", text)
    return [CompletionItem(name) for name in names if name.startswith(typed)] or [CompletionItem(typed, type="file")]
