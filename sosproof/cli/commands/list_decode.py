from functools import partial
from pathlib import Path
from typing import Any

import click

from sosproof.cli.data import columns_option, read_columns
from sosproof.cli.options import json_option, output_option
from sosproof.cli.shell import Command, Exit, print_json, progress, require_writable
from sosproof.core.syntax import polynomial
from sosproof.errors import InputError

REGRESSION_ONLY = {
    "target": "--target",
    "rho": "--rho",
    "fit_intercept": "--intercept",
    "output": "--output",
}


def _number(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    """Shares are often fractions, such as 1/3."""
    if text is None:
        return None
    try:
        if not (value := polynomial(text)).degree:
            return float(value.constant)
    except (InputError, OverflowError):
        pass
    raise click.BadParameter("write a number, such as 0.25 or 1/3")


_option = partial(click.option, callback=_number, metavar="NUMBER")


@click.command("list-decode", cls=Command)
@click.argument("file")
@_option("--beta", required=True, help="The least share of inliers.")
@_option("--sigma", help="The inliers' noise.  [default: each model's own]")
@click.option("--mean", is_flag=True, help="List the rows' means, and not linear models.")
@columns_option
@click.option("--target", metavar="COLUMN", help="The column to predict.  [default: last chosen]")
@_option("--rho", help="A bound on the norm of the slopes.")
@click.option(
    "--intercept/--no-intercept",
    "fit_intercept",
    default=None,
    help="Give the models a constant term.  [default: if the data need one]",
)
@click.option("--degree-in", type=int, help="The relaxation's degree in the model.")
@click.option("--rounding", default="votes", help="votes, conditioning, tree or contraction.")
@click.option("--raw", is_flag=True, help="Do not polish the list.")
@click.option("--seed", "random_state", type=int, default=0, help="For subsamples and roundings.")
@output_option
@_option("--kappa", help="With -o: a sample fits to within kappa·sigma.  [default: 4]")
@_option("--epsilon", help="With -o: how near the list every model that fits must be.")
@click.option("--time-limit", "-t", type=float, help="In seconds, for each of fitting and proving.")
@json_option
def list_decode(
    file: str, mean: bool, columns: str | None, raw: bool, as_json: bool, **options: Any
) -> Exit:
    """List the linear models, or the means, that a share of the rows of FILE follow.

    With -o, also write a proof that no model outside the list fits that many rows.
    """
    from sosproof import estimators

    for name, flag in REGRESSION_ONLY.items():
        if mean and options[name] not in (None, False):
            raise InputError(f"{flag} is for regression, and not for --mean")
    output: Path | None = options.pop("output")
    proof = {name: options.pop(name) for name in ("kappa", "epsilon")}
    proof = {name: value for name, value in proof.items() if value is not None}
    if proof and output is None:
        raise InputError(f"--{min(proof)} is for a certificate; name its file with -o")
    require_writable(output, file)
    names, cells = _read(file, columns, options.pop("target"), mean, exact=output is not None)
    values = cells.astype(float)

    with progress() as tell:
        if mean:
            del options["rho"], options["fit_intercept"]
            model = estimators.ListDecodableMean(polish=not raw, **options).fit(
                values, progress=tell
            )
        else:
            X, y = values[:, :-1], values[:, -1]
            model = estimators.ListDecodableRegression(polish=not raw, **options)
            model.fit(X, y, progress=tell)
        fields = _fields(model, names, mean)
        if output is not None:
            certified = model.certify(
                cells[:, :-1],
                cells[:, -1],
                **proof,
                time_limit=options["time_limit"],
                progress=tell,
            )
            certified.certificate.save(output)
            fields["certified"] = {
                "candidates": certified.candidates.tolist(),
                "epsilon": certified.epsilon,
                "rho": certified.rho,
                "file": str(output),
            }
    if as_json:
        print_json(fields)
    else:
        click.echo(_text(fields))
    return Exit.YES


def _read(
    file: str, columns: str | None, target: str | None, mean: bool, exact: bool
) -> tuple[list[str], Any]:
    """For regression, the target comes last."""
    import numpy as np

    from sosproof.formats.tables import read_table

    table = read_columns(file, columns, exact=exact)
    names, values = list(table.names), table.values
    if target is not None:
        label = read_table(file, target.strip(), exact=exact)
        rest = [k for k, name in enumerate(names) if name != label.names[0]]
        if len(label.values) != len(values):
            raise InputError("the target and the other columns have different numbers of rows")
        names = [*(names[k] for k in rest), *label.names]
        values = np.hstack([values[:, rest], label.values])
    if not mean and len(names) < 2:
        raise InputError(
            "regression needs a feature and a target, which is the last column chosen. Name it "
            "with --target, or use --mean to list the means of one column"
        )
    return names, values


def _fields(model: Any, names: list[str], mean: bool) -> dict[str, Any]:
    fields = {
        "candidates": model.candidates_.tolist(),
        "features": names if mean else names[:-1],
        "inliers": [mask.nonzero()[0].tolist() for mask in model.inliers_],
        "raw_candidates": model.raw_candidates_.tolist(),
        "scales": model.scales_.tolist(),
        "sigma": model.sigma_,
        "degree_in": model.degree_in_,
    }
    if not mean:
        fields |= {"target": names[-1], "rho": model.rho_}
        fields |= {"intercepts": model.intercepts_.tolist()} if model.fit_intercept_ else {}
    return fields


def _text(fields: dict[str, Any]) -> str:
    # A header could hold the terminal's own control codes.
    head = [name if name.isprintable() else ascii(name) for name in fields["features"]]
    if "intercepts" in fields:
        head.append("intercept")
    rows = [["inliers", *head]]
    for k, candidate in enumerate(fields["candidates"]):
        numbers = [*candidate, *fields.get("intercepts", [])[k : k + 1]]
        rows.append([str(len(fields["inliers"][k])), *(f"{x:.6g}" for x in numbers)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.rjust, row, widths)) for row in rows]
    summary = (
        f"{len(rows) - 1} listed, at degree {fields['degree_in']} and sigma {fields['sigma']:.3g}"
    )
    if not (proved := fields.get("certified")):
        return "\n".join([*lines, f"{summary}; not proved complete"])
    lines.append(summary)
    for added in proved["candidates"][len(rows) - 1 :]:
        lines.append(f"added to complete the list: {', '.join(f'{x:.6g}' for x in added)}")
    lines.append(
        f"proved: each model of norm at most {float(proved['rho']):g} that fits is within "
        f"{float(proved['epsilon']):g} of the list; wrote {proved['file']}"
    )
    return "\n".join(lines)
