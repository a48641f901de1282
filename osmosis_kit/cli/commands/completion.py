from __future__ import annotations

import click


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(ctx: click.Context, shell: str) -> None:
    """Print the script that completes commands, flags and rewards' names.

    \b
    bash:  eval "$(osmosis completion bash)"   in ~/.bashrc
    zsh:   eval "$(osmosis completion zsh)"    in ~/.zshrc
    fish:  osmosis completion fish | source    in ~/.config/fish/config.fish
    """
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(ctx.find_root().command, {}, "osmosis", "_OSMOSIS_COMPLETE").source())
