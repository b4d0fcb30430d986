import shlex
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sosproof.cli.data import columns_option, listed, read_labelled
from sosproof.cli.options import json_option, output_option
from sosproof.cli.shell import Command, Exit, print_json, progress, require_writable
from sosproof.errors import InputError
from sosproof.worker import Deadline

if TYPE_CHECKING:
    from sosproof.estimators.auditing.api import Audit


@click.command(cls=Command)
@click.argument("file")
@click.option("--drop", required=True, metavar="ROWS", help="The most rows to drop, as 40 or 1%.")
@click.option("--target", metavar="COLUMN", help="The column to predict.  [default: last chosen]")
@columns_option
@click.option(
    "--only", metavar="LIST", help="Audit just these columns; the others stay in the fit."
)
@click.option(
    "--intercept/--no-intercept", default=True, help="Fit a constant term.  [default: yes]"
)
@click.option(
    "--signs/--no-signs", default=True, help="Find how many rows change each sign.  [default: yes]"
)
@output_option
@click.option("--time-limit", "-t", type=float, help="In seconds.")
@json_option
def audit(
    file: str,
    drop: str,
    target: str | None,
    columns: str | None,
    only: str | None,
    output: Path | None,
    time_limit: float | None,
    as_json: bool,
    **options: bool,
) -> Exit:
    """Prove how far dropping a few rows of FILE can move each least-squares coefficient."""
    from sosproof.estimators.auditing.api import audit_table
    from sosproof.formats.tables import read_table

    require_writable(output, file)
    names, values, place = read_labelled(file, columns, target)
    if not (features := names[:place] + names[place + 1 :]):
        raise InputError("an audit needs a target and at least one other column")
    chosen = read_table(file, listed(only)).names if only else None
    with progress(time_limit) as tell:
        found = audit_table(
            values, features, place, drop, Deadline(time_limit), tell, only=chosen, **options
        )
    written = output if found.certificate else None
    if found.certificate and output:
        found.certificate.save(output)
    if as_json:
        print_json(_fields(found) | {"target": names[place], "file": written and str(written)})
    else:
        click.echo(found)
        if written:
            check = ["sosproof", "verify", str(written), "--data", file]
            check += ["--columns", ",".join(names)] if columns else []
            click.echo(f"wrote {written}, which holds the data. To check it: {shlex.join(check)}")
        elif output:
            click.echo(f"nothing is proved, so {output} was not written")
    return Exit.YES if found else Exit.UNKNOWN


def _fields(found: "Audit") -> dict[str, Any]:
    def finite(values: Any) -> list[float | None]:
        return [x if isfinite(x) else None for x in values.tolist()]

    coefficients = [
        {
            "name": found.names[j],
            "coefficient": finite(found.coefficients)[j],
            "interval": finite(found.intervals[j]),
            "attained": finite(found.attained[j]),
            "rows": [rows.tolist() for rows in found.rows[j]],
            "safe": int(found.safe[j]),
            "flipping": None if (rows := found.flipping[j]) is None else rows.tolist(),
        }
        for j in found.audited
    ]
    status = "proved" if found else "unknown"
    return {"status": status, "reason": found.reason, "drop": found.drop, "columns": coefficients}
