"""Writes commands.md from each command's --help. A test keeps the two in step."""

from collections.abc import Iterator
from pathlib import Path

import click

from osmosis_kit.cli.main import SECTIONS, osmosis

HEAD = """\
# Commands

`osmosis`, `osmosis-kit` and `python -m osmosis_kit` are one program. Results go to standard output, and progress to
standard error. Colour is used only on a terminal, and never with `NO_COLOR`. Exit status: 0 all is well; 1 it ran and
something failed (a finding, a test, a row); 2 it could not run.
[Naming a reward](writing-rewards.md#naming-a-reward) gives the forms of `REWARD`.

This page is generated from `--help` by `python docs/command_reference.py`.
"""


def helps(command: click.Command, name: str, parent: click.Context) -> Iterator[str]:
    context = click.Context(command, parent, name, terminal_width=110, max_content_width=110)
    page = click.Command(name, params=command.params, help=command.help, epilog=command.epilog, add_help_option=False)
    yield page.get_help(context)
    for child_name, child in getattr(command, "commands", {}).items():
        if not child.hidden:
            yield from helps(child, child_name, context)


def reference() -> str:
    top, parts = click.Context(osmosis, info_name="osmosis"), [HEAD]
    for title, section in SECTIONS.items():
        parts.append(f"## {title}\n")
        for name in section:
            text = "\n\n".join(helps(osmosis.get_command(top, name), name, top))
            parts.append(f"### {name}\n\n```text\n{text}\n```\n")
    return "\n".join(parts)


if __name__ == "__main__":
    Path(__file__).with_name("commands.md").write_text(reference(), encoding="utf-8")
