import click

from sosproof import display, load
from sosproof.cli.options import full_option
from sosproof.cli.shell import Command, Exit


@click.command(cls=Command)
@click.argument("file")
@full_option
def show(file: str, full: bool) -> Exit:
    """Check the certificate in FILE, and print its squares and multipliers."""
    click.echo(display.show(load(file), full))
    return Exit.YES
