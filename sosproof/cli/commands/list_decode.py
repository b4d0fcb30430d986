from functools import partial
from pathlib import Path
from typing import Any

import click

from sosproof.cli.data import columns_option, read_labelled
from sosproof.cli.options import json_option, output_option
from sosproof.cli.shell import Command, Exit, print_json, progress, require_writable
from sosproof.core.syntax import polynomial
from sosproof.errors import InputError

REGRESSION_ONLY = {
    "target": "--target",
    "rho": "--rho",
    "fit_intercept": "--intercept",
    "kappa": "--kappa",
    "epsilon": "--epsilon",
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
@_option(
    "--sample-sigma",
    help="With --mean and -o: the most that the rows deviate.  [default: a little above sigma]",
)
@click.option("--time-limit", "-t", type=float, help="In seconds, for each of fitting and proving.")
@json_option
def list_decode(
    file: str, mean: bool, columns: str | None, raw: bool, as_json: bool, **options: Any
) -> Exit:
    """List the linear models, or the means, that a share of the rows of FILE follow.

    With -o, also write a proof that the list misses no model, or no mean.
    """
    from sosproof import estimators

    for name, flag in REGRESSION_ONLY.items():
        if mean and options[name] not in (None, False):
            raise InputError(f"{flag} is for regression, and not for --mean")
    if options["sample_sigma"] is not None and not mean:
        raise InputError("--sample-sigma is for --mean, and not for regression")
    output: Path | None = options.pop("output")
    proof = {name: options.pop(name) for name in ("kappa", "epsilon", "sample_sigma")}
    proof = {name: value for name, value in proof.items() if value is not None}
    if proof and output is None:
        flag = min(proof).replace("_", "-")
        raise InputError(f"--{flag} is for a certificate; name its file with -o")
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
            proof |= {"time_limit": options["time_limit"], "progress": tell}
            certify = _certified_means if mean else _certified_models
            certificate, proved = certify(model, cells, **proof)
            certificate.save(output)
            fields["certified"] = proved | {"file": str(output)}
    if as_json:
        print_json(fields)
    else:
        click.echo(_text(fields))
    return Exit.YES


def _certified_models(model: Any, cells: Any, **options: Any) -> tuple[Any, dict[str, Any]]:
    found = model.certify(cells[:, :-1], cells[:, -1], **options)
    fields = {"candidates": found.candidates.tolist(), "epsilon": found.epsilon, "rho": found.rho}
    return found.certificate, fields


def _certified_means(
    model: Any, cells: Any, sample_sigma: float | None = None, **options: Any
) -> tuple[Any, dict[str, Any]]:
    found = model.certify(cells, sample_sigma, **options)
    fields = {name: getattr(found, name).tolist() for name in ("candidates", "radii")}
    fields |= {name: getattr(found, name) for name in ("sigma", "size", "is_empty", "reason")}
    return found.certificate, fields


def _read(
    file: str, columns: str | None, target: str | None, mean: bool, exact: bool
) -> tuple[list[str], Any]:
    """For regression, the target comes last."""
    import numpy as np

    names, values, place = read_labelled(file, columns, target, exact=exact)
    if not mean and len(names) < 2:
        raise InputError(
            "regression needs a feature and a target, which is the last column chosen. Name it "
            "with --target, or use --mean to list the means of one column"
        )
    order = [*np.delete(range(len(names)), place), place]
    return [names[k] for k in order], values[:, order]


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
    from sosproof.display.text import aligned

    proved, count = fields.get("certified", {}), len(fields["candidates"])
    radii = [f"{radius:g}" for radius in proved.get("radii", [])]
    rows = [["inliers", *["radius"] * bool(radii), *fields["features"]]]
    rows[0] += ["intercept"] * ("intercepts" in fields)
    for k, candidate in enumerate(fields["candidates"]):
        numbers = [f"{x:.6g}" for x in (*candidate, *fields.get("intercepts", [])[k : k + 1])]
        rows.append([str(len(fields["inliers"][k])), *radii[k : k + 1], *numbers])
    summary = f"{count} listed, at degree {fields['degree_in']} and sigma {fields['sigma']:.3g}"
    if not proved:
        return "\n".join([*aligned(rows), f"{summary}; not proved complete"])
    lines = [*aligned(rows), summary]
    for k, added in enumerate(proved["candidates"][count:], count):
        radius = f", with the radius {radii[k]}" if radii else ""
        lines.append(f"added to complete the list{radius}: {', '.join(f'{x:.6g}' for x in added)}")
    claim = proved.get("reason") or (
        f"proved: each model of norm at most {float(proved['rho']):g} that fits is within "
        f"{float(proved['epsilon']):g} of the list"
    )
    return "\n".join([*lines, f"{claim}; wrote {proved['file']}"])
