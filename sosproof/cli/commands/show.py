from dataclasses import replace
from pathlib import Path

import click

from sosproof import display, load, verify
from sosproof.cli.certificates import data_options, read_data
from sosproof.cli.options import full_option, given_option, output_option
from sosproof.cli.problems import read_problem
from sosproof.cli.shell import Command, Exit, require_writable
from sosproof.display.explorer import to_html
from sosproof.display.latex import to_latex
from sosproof.errors import InputError
from sosproof.files import write_text


@click.command(cls=Command)
@click.argument("file")
@click.option("--html", is_flag=True, help="As a web page that works offline.")
@click.option("--latex", is_flag=True, help="As a LaTeX document, with nothing cut.")
@click.option(
    "--claim", metavar="TEXT", help="Require this claim, and typeset it as it is written here."
)
@given_option
@data_options
@output_option
@full_option
def show(
    file: str,
    html: bool,
    latex: bool,
    claim: str | None,
    given: tuple[str, ...],
    data: str | None,
    columns: str | None,
    output: Path | None,
    full: bool,
) -> Exit:
    """Check the certificate in FILE, or a bundled one by name, and print its statement and steps.

    An output named .html or .tex needs no other option.
    """
    if html and latex:
        raise InputError("give --html or --latex, not both")
    require_writable(output, file, data)
    suffix = ".html" if html else ".tex" if latex else output.suffix.lower() if output else ""
    certificate = load(file)
    about = read_data(certificate, data, columns)
    if claim or given:
        problem = (
            read_problem("prove", [claim], given) if claim else read_problem("refute", [], given)
        )
        verify(certificate, problem.claims if claim else None, problem.given, about)
        typed = (getattr(r, "typed", "") for r in (*problem.claims, *problem.given))
        certificate = replace(certificate, wording=(*typed, *certificate.wording))
    if suffix in (".html", ".htm"):
        text = to_html(certificate, full, about)
    elif suffix == ".tex":
        text = to_latex(certificate, data=about)
    else:
        text = display.show(certificate, full, about) + "\n"
    if output is None:
        click.echo(text, nl=False)
    else:
        write_text(output, text)
        click.echo(f"wrote {output}")
    return Exit.YES
