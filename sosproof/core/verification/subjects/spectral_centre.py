"""That a point is a spectral centre of a table, with the statement rebuilt from the data."""

from collections.abc import Mapping

from flint import fmpq

from sosproof.core.algebra import fraction, printing
from sosproof.core.kernel import Theorem
from sosproof.core.kernel.squares import require
from sosproof.core.kernel.statements import require_statements
from sosproof.core.verification.centres import centred_table
from sosproof.core.verification.fields import NO_DATA, Subject, number, numbers, require_fields


def check(subject: Subject, theorems: Mapping[str, Theorem], data: object) -> dict[str, object]:
    require_fields(subject, "data centre weights gamma lambda contamination scale")
    if data is None:
        return dict(NO_DATA)
    from sosproof.core.statements import centres as statements

    rows, centre = centred_table(subject, data)
    n, weights = len(rows), numbers(subject["weights"])
    gamma, bound, eta, scale = (
        number(subject, name) for name in ("gamma", "lambda", "contamination", "scale")
    )
    require(len(weights) == n, "its weights are not one for each row")
    require(all(w >= 0 and w.q == 1 for w in weights), "its weights are not whole and nonnegative")
    require(0 <= gamma < 1 and 0 <= eta < 1 and scale >= 0, "its subject has a value out of range")
    mass, counts = (1 - gamma) * n, [int(w) for w in weights]
    require(0 < max(counts) * mass <= sum(counts), "a row has more weight than gamma allows")
    shift, moment = statements.moments_about(rows, centre, counts)
    require_statements(theorems, {"centre": ([], statements.spectral_claim(moment, bound))})
    fields: dict[str, object] = {
        "centre": tuple(map(fraction, centre)),
        "gamma": fraction(gamma),
        "lambda": fraction(bound),
        "samples": n,
        "data": subject["data"],
    }
    bad = (eta * n).ceil()  # a filter may remove that many, so the assumption must allow them
    if mass <= bad:
        return fields
    return fields | {
        "distance": fraction(_distance(n, mass, fmpq(bad), bound, scale, shift)),
        "assumption": f"the distance is to the mean of the good rows, if all but {bad} of {n} are "
        f"good and their covariance is at most {printing.number(scale)}^2 in every direction",
    }


def _distance(n: int, mass: fmpq, bad: fmpq, bound: fmpq, scale: fmpq, shift: list[fmpq]) -> fmpq:
    """Bound the distance to the good mean by the triangle inequality.

    The weighted rows and the good rows share a mass of mass − bad, whose mean is near both means.
    """
    from sosproof.core.statements.rounding import above, root_above

    shared = mass - bad
    off_centre = sum((x * x for x in shift), fmpq())
    squares = [bound * bad / shared, scale**2 * (n - mass) / shared, off_centre]
    return above(sum(map(root_above, squares), fmpq()))
