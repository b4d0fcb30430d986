import warnings
from pathlib import Path
from typing import Any

import click

from sosproof import anticoncentration as ac
from sosproof.cli.data import columns_option, read_columns
from sosproof.cli.options import full_option, json_option, output_option, time_limit_option
from sosproof.cli.searching import EXITS
from sosproof.cli.shell import Command, Exit, is_file, print_json, progress, require_writable
from sosproof.core.algebra import rational
from sosproof.core.algebra.printing import brief, figure
from sosproof.core.kernel import Certificate
from sosproof.display.text import WIDTH
from sosproof.errors import InputError
from sosproof.files import read_text
from sosproof.search import Status

MAX_MEGABYTES = 5
LAW = {"law", "rho", "covariance", "transform"}
# Each task, as the user is told of it, and the options that it takes.
TASKS = {
    "order": ("--order", {"data", "columns", "order", "hypercontractive"}),
    "data": ("--data", {"eta", "data", "columns", "degree"}),
    "check": ("--check", {"eta", "check", "c", *LAW}),
    "eta": ("building a polynomial", {"eta", "degree", "method", "nodes", "spacing", *LAW}),
}

Report = tuple[dict[str, Any], Certificate | None]


@click.command(cls=Command)
@click.option("--eta", metavar="NUMBER", help="The width of the interval, such as 1/10.")
@click.option("--degree", "-d", type=int, help="That of Iη. By default the least that works.")
@click.option("--method", metavar="NAME", help="optimal (the default), closed-form or paper.")
@click.option("--nodes", type=int, help="The number of nodes, for the paper's construction.")
@click.option("--spacing", metavar="NUMBER", help="The distance between those nodes.")
@click.option("--law", metavar="LAW", help="gaussian (the default), sphere:D, or moments: 1,3,15.")
@click.option("--rho", metavar="NUMBER", help="The radius of the ball of directions; by default 1.")
@click.option("--covariance", metavar="FILE", help="Map the law linearly to this covariance.")
@click.option("--transform", metavar="FILE", help="Map the law by this matrix.")
@click.option("--check", metavar="TEXT", help="Check this polynomial, or the one in this file.")
@click.option("--c", "-c", metavar="NUMBER", help="The c to check. By default the least.")
@click.option("--data", metavar="FILE", help="Certify this sample. The default degree is 4.")
@columns_option
@click.option("--order", type=int, help="Bound the sample's moments of this order instead.")
@click.option("--hypercontractive", is_flag=True, default=None, help="Bound them by the variance.")
@time_limit_option
@output_option
@json_option
@full_option
def anticoncentration(
    time_limit: float, output: Path | None, as_json: bool, full: bool, **given: Any
) -> Exit:
    """Build the polynomial Iη, check somebody else's, or certify a sample."""
    options = {name: value for name, value in given.items() if value is not None}
    task = next((name for name in TASKS if name in options), "eta")
    title, allowed = TASKS[task]
    if stray := options.keys() - allowed:
        raise InputError(f"--{min(stray)} does not go with {title}")
    if (needed := "data" if task == "order" else "eta") not in options:
        raise InputError(f"{title} needs --{needed}")
    files = [options.get(name) for name in ("data", "check", "covariance", "transform")]
    require_writable(output, *files)
    for name in options.keys() & {"covariance", "transform"}:
        options[name] = read_columns(options[name]).values
    with progress() as listener:
        if "data" in options:
            X = read_columns(options.pop("data"), options.pop("columns", None)).values
            fields, certificate = _sample(X, time_limit=time_limit, progress=listener, **options)
        elif "check" in options:
            source = options.pop("check")
            text = read_text(source, MAX_MEGABYTES) if is_file(source) else source
            fields, certificate = _checked(ac.check(text, time_limit=time_limit, **options))
        else:
            fields, certificate = _built(time_limit=time_limit, progress=listener, **options)
    if output and certificate:
        certificate.save(output)
    if as_json:
        print_json({**fields, "file": output if certificate else None})
    else:
        click.echo(f"{fields['status']}: {fields['reason']}")
        if (p := fields.get("polynomial")) is not None:
            click.echo(f"I(z) = {p if full else brief(p, WIDTH)}")
        if output and certificate:
            click.echo(f"wrote the {certificate.kind} to {output}")
    return EXITS[fields["status"]]


def _built(**options: Any) -> Report:
    try:
        indicator = ac.polynomial(**options)
    except ac.Rejected as rejected:
        return _checked(rejected.result)
    return _described(indicator), indicator.certificate


def _checked(result: ac.Check) -> Report:
    names = ("status", "reason", "condition", "counterexample", "least_c")
    fields = {name: getattr(result, name) for name in names}
    if result.indicator:
        fields = _described(result.indicator) | fields
    return fields, result.certificate or result.evidence


def _described(indicator: ac.Indicator) -> dict[str, Any]:
    names = ("reason", "method", "eta", "c", "degree", "polynomial", "coefficients")
    return {"status": Status.PROVED} | {name: getattr(indicator, name) for name in names}


def _sample(X: Any, **options: Any) -> Report:
    if "order" in options:
        moments = ac.certify_moments(X, **options)
        k = moments.order
        unit = f"(mean <X - mu, v>^2)^{k // 2}" if moments.hypercontractive else f"|v|^{k}"
        reason = f"mean <X - mu, v>^{k} <= {figure(rational(moments.bound))} * {unit}"
        fields = {"reason": reason, "order": k, "bound": moments.bound}
        return {"status": Status.PROVED, **fields}, moments.certificate
    with warnings.catch_warnings(action="ignore"):  # the reason says the same
        sample = ac.certify_sample(X, **options)
    fields = {name: getattr(sample, name) for name in ("reason", "eta", "tau", "polynomial")}
    return {"status": Status.PROVED, **fields}, sample.certificate
