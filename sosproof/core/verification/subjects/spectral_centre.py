"""That a point is a spectral centre of a table, with the statement rebuilt from the data."""

from collections.abc import Mapping

from flint import fmpq

from sosproof.core.algebra import fraction, printing
from sosproof.core.algebra.sums.constants import Table
from sosproof.core.kernel import Theorem
from sosproof.core.kernel.squares import require
from sosproof.core.kernel.statements import require_statements, require_statements_about
from sosproof.core.statements.rounding import above, root_above
from sosproof.core.verification.centres import centred_table
from sosproof.core.verification.fields import NO_DATA, Subject, number, numbers, require_fields
from sosproof.core.verification.subjects import IMPLIED


def check(subject: Subject, theorems: Mapping[str, Theorem], data: object) -> dict[str, object]:
    require_fields(subject, "data centre weights gamma lambda contamination scale")
    if data is None:
        return dict(NO_DATA)
    from sosproof.core.statements import centres as statements
    from sosproof.core.statements.distances import near_good_rows
    from sosproof.core.verification.distances import spectral_distance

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
    claim = statements.spectral_claim(moment, bound)
    require_statements(theorems, {"centre": ([], claim)})
    fields: dict[str, object] = {
        "centre": tuple(map(fraction, centre)),
        "gamma": fraction(gamma),
        "lambda": fraction(bound),
        "samples": n,
        "data": subject["data"],
    }
    bad = fmpq((eta * n).ceil())  # a filter may remove that many, so the assumption allows them
    if mass <= bad:
        return fields
    # The weighted rows and the good rows share this mass, whose mean is near both of theirs.
    shared, off_centre = mass - bad, sum((x * x for x in shift), fmpq())
    squares = [bound * bad / shared, scale**2 * (n - mass) / shared, off_centre]
    A, B, H = map(root_above, squares)
    distance = above(A + B + H)
    tables = [
        Table("X", ("N", "d"), rows.shape, tuple(rows.flat)),
        Table("nu", ("d",), centre.shape, tuple(centre)),
        Table("p", ("N",), (n,), tuple(weights), mass / sum(counts)),
    ]
    values = {"A": A, "B": B, "H": H, "D": distance, "b": bad, "m": mass, "s": scale, "lam": bound}
    implied = {"distance": spectral_distance(theorems["centre"], claim, tables, values)}
    wanted = {"distance": near_good_rows(bad, scale, distance)}
    require_statements_about(implied, wanted, {"X", "nu"})
    return fields | {
        "distance": fraction(distance),
        "assumption": f"the distance is to the mean of the good rows, if all but {bad} of {n} are "
        f"good and their covariance is at most {printing.number(scale)}^2 in every direction",
        IMPLIED: implied,
    }
