"""osmosis promote"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from osmosis_kit.cli.options import format_option
from osmosis_kit.cli.platform_options import own_head, project_options, report_move
from osmosis_kit.cli.terminal import emit_json, out

if TYPE_CHECKING:
    from osmosis_kit.platform import Platform


@click.command("promote")
@click.argument("ref", required=False)
@click.option("--to", "channel", default="live", metavar="CHANNEL", help="The channel to move or make. Default: live.")
@click.option("--delete", metavar="CHANNEL", help="Delete this channel instead.")
@format_option()
@project_options
def command(
    platform: Platform, project: str, root: Path, ref: str | None, channel: str, delete: str | None, output_format: str
) -> None:
    """Point a channel at a release.

    REF is a channel, or a commit, branch or tag that the platform has validated. HEAD is your own.

    \b
        osmosis promote my-branch --to staging
        osmosis promote staging
    """
    if (ref is None) == (delete is None):
        raise click.UsageError("Give either REF or --delete CHANNEL.")
    if ref is not None:
        report_move(platform.promote(project, own_head(root, ref), channel), output_format)
        return
    platform.delete_channel(project, str(delete))
    if output_format == "json":
        emit_json({"project": project, "channel": delete, "commit": None})
    else:
        out(f"{project}: deleted the channel {delete}")
