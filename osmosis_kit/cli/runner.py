"""Writing to a GitHub Actions runner: its log and its job summary."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

import click


def on_runner() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


@contextmanager
def commands_stopped(stderr: bool = False) -> Iterator[None]:
    """A runner obeys `::` and `##[` in any output, model output too, unless it is told not to."""
    token = os.urandom(16).hex()
    click.echo(f"::stop-commands::{token}", err=stderr)
    try:
        yield
    finally:
        click.echo(f"::{token}::", err=stderr)


def add_to_summary(markdown: str) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(path, "a", encoding="utf-8") as summary:
            summary.write(markdown + "\n")
