"""The `sosproof` command. Each subcommand is a module of `commands`, loaded when it is called."""

from importlib import import_module
from pkgutil import iter_modules

import click

from sosproof import __version__
from sosproof.cli import commands
from sosproof.cli.shell import system_errors


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with system_errors():  # --help and --version print here
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        with system_errors():
            return super().invoke(ctx)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name.replace("_", "-") for module in iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        name = cmd_name.replace("-", "_")
        command: click.Command = getattr(import_module(f"{commands.__name__}.{name}"), name)
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="sosproof")
def main() -> None:
    """Sum-of-squares proofs that anyone can check.

    Exit status: 0 proved or valid; 1 disproved or invalid; 2 bad input; 3 unknown.
    """
