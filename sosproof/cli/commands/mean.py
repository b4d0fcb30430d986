import inspect
import warnings
from pathlib import Path
from typing import Any

import click

from sosproof.cli.data import columns_option, listed, read_columns
from sosproof.cli.options import json_option, output_option
from sosproof.cli.shell import Command, Exit, print_json, progress, require_writable
from sosproof.errors import InputError
from sosproof.estimators import means

# Each method's function, and the keywords that its name fixes.
ROBUST: dict[str, tuple[str, dict[str, Any]]] = {
    "filter": ("filtered_mean", {}),
    "bounded-covariance": ("bounded_covariance_mean", {}),
    "covariance": ("robust_covariance", {}),
    "sos": ("sos_mean", {}),
    "median": ("median", {}),
    "geometric-median": ("geometric_median", {}),
    "tukey": ("tukey_median", {}),
    "median-of-means": ("median_of_means", {"median": "coordinatewise"}),
    "simple-median-of-means": ("median_of_means", {"median": "simple"}),
    "geometric-median-of-means": ("median_of_means", {"median": "geometric"}),
    "descent": ("descent_mean", {}),
}
PRIVATE: dict[str, tuple[str, dict[str, Any]]] = {
    "laplace": ("clipped_mean", {"delta": 0}),
    "gaussian": ("clipped_mean", {}),
    "cover": ("cover_mean", {}),
    "hkm": ("hkm_mean", {}),
    "private-median": ("private_median", {}),
}
METHODS = ROBUST | PRIVATE
FLAGS = {"random_state": "--seed", "certify": "--output"}
SEPARATORS: dict[str | None, str] = {"tab": "\t", "space": " "}


def _point(_: click.Context, __: click.Parameter, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise click.BadParameter("write numbers between commas, as in 1.5,-2") from None


@click.command(cls=Command)
@click.argument("file")
@click.option(
    "--method",
    "-m",
    type=click.Choice(list(METHODS), case_sensitive=False),
    default="filter",
    metavar="NAME",
    help=f"One of {', '.join(ROBUST)}; or, with privacy, {', '.join(PRIVATE)}.  [default: filter]",
)
@columns_option
@click.option("--names", metavar="LIST", help="Of all columns, if a private file has no header.")
@click.option("--separator", metavar="MARK", help="Of a private file: , ; | tab or space.")
@click.option("--contamination", type=float, help="The largest fraction of bad rows.")
@click.option("--sigma", type=float, help="A bound on the standard deviation in every direction.")
@click.option("--buckets", type=int, help="How many groups of rows to average.")
@click.option("--failure-probability", type=float, help="Sets the buckets, if they are not given.")
@click.option("--rounds", type=int, help="Of a descent, or of recentring.")
@click.option("--degree", type=int, help="Of the relaxation, for sos.")
@click.option("--time-limit", "-t", type=float, help="In seconds, for sos.")
@click.option("--seed", "random_state", type=int, help="For the buckets, pairs or directions.")
@click.option("--epsilon", type=float, help="The privacy budget.  [default: 1]")
@click.option("--delta", type=float, help="Its second parameter, for gaussian.")
@click.option("--radius", type=float, help="A public bound on the mean's distance from the centre.")
@click.option("--centre", "--center", callback=_point, metavar="LIST", help="A public guess of it.")
@click.option("--clip", type=float, help="A fixed radius of clipping.")
@click.option("--resolution", type=float, help="The step of the private median's grid.")
@output_option
@json_option
def mean(
    file: str,
    method: str,
    columns: str | None,
    names: str | None,
    separator: str | None,
    output: Path | None,
    as_json: bool,
    **options: Any,
) -> Exit:
    """Estimate the mean of the rows in FILE, despite bad rows or heavy tails, or privately.

    With -o, the filters and the descent save a certificate for `sosproof verify --data FILE`.
    """

    require_writable(output, file)
    function, private = getattr(means, METHODS[method][0]), method in PRIVATE
    keywords = _keywords(method, function, options | {"certify": bool(output) or None})
    table = read_columns(
        file,
        columns,
        exact=bool(output),
        strict=not private,
        names=listed(names),
        separator=SEPARATORS.get(separator, separator),
    )
    with progress() as report, warnings.catch_warnings(record=True, action="always") as caught:
        report(f"running {method}")
        found = means.fields(function(table, **keywords))
    for warning in caught or []:
        click.echo(f"warning: {warning.message}", err=True)
    if output:
        found["certificate"].save(output)
    facts = {"method": method, "rows": len(table.values), **_facts(found)}
    if private:
        facts |= {"epsilon": keywords.get("epsilon", 1.0), "delta": keywords.get("delta", 0)}
    if output:
        facts["certificate"] = str(output)
    if as_json:
        print_json({"location": found["location"].tolist(), "columns": table.names, **facts})
    else:
        click.echo(_text(table.names, found["location"], facts))
    return Exit.YES


def _keywords(method: str, function: Any, options: dict[str, Any]) -> dict[str, Any]:
    """Refuse an option that the method would ignore: --epsilon must never pass for privacy."""
    given, fixed = {name: x for name, x in options.items() if x is not None}, METHODS[method][1]
    for name in given:
        if name in fixed or name not in inspect.signature(function).parameters:
            flag = FLAGS.get(name, f"--{name.replace('_', '-')}")
            raise InputError(f"the method {method} takes no {flag}")
    if method == "gaussian" and not given.get("delta"):
        raise InputError("the method gaussian needs a --delta above 0, such as 1e-6")
    return given | fixed


def _facts(found: dict[str, Any]) -> dict[str, Any]:
    names = ("model", "converged", "depth", "exact", "radius", "n_buckets")
    facts = {name.removeprefix("n_"): found[name] for name in names if name in found}
    if "support" in found:
        facts["kept"] = int(found["support"].sum())
        facts["removed"] = ((~found["support"]).nonzero()[0] + 1).tolist()
    if "covariance" in found:
        facts["covariance"] = found["covariance"].tolist()
    return facts


def _text(names: tuple[str, ...], location: Any, facts: dict[str, Any]) -> str:
    def shown(value: object) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, list):
            return "".join(f"\n  {'  '.join(f'{x:13.7g}' for x in row)}" for row in value)
        return f"{value:.7g}" if isinstance(value, float) else str(value)

    labels = [name if name.isprintable() else ascii(name) for name in names]
    width = max(map(len, labels))
    lines = [f"  {label:{width}}  {x:.12g}" for label, x in zip(labels, location, strict=True)]
    others = [f"{name:11} {shown(x)}" for name, x in facts.items() if name != "removed"]
    return "\n".join(["location", *lines, *others])
