"""That a point is a combinatorial centre of a table's bucket means, rebuilt from the data."""

from collections.abc import Mapping

from sosproof.core.algebra import fraction, printing
from sosproof.core.kernel import Theorem
from sosproof.core.kernel.squares import require
from sosproof.core.kernel.statements import require_statements
from sosproof.core.verification.centres import centred_table
from sosproof.core.verification.fields import NO_DATA, Subject, number, require_fields


def check(subject: Subject, theorems: Mapping[str, Theorem], data: object) -> dict[str, object]:
    require_fields(subject, "data centre buckets seed radius bound assumed_radius")
    if data is None:
        return dict(NO_DATA)
    from sosproof.core.statements import centres as statements
    from sosproof.core.statements.buckets import means_of

    rows, centre = centred_table(subject, data)
    buckets, seed, bound = (number(subject, name) for name in ("buckets", "seed", "bound"))
    radius, assumed = (
        number(subject, name, positive=True) for name in ("radius", "assumed_radius")
    )
    require(buckets.q == 1 and 1 <= buckets <= len(rows), "its count of buckets does not fit")
    require(seed.q == 1 and 0 <= seed < 2**64, "its seed is not a whole number of 64 bits")
    k, most = int(buckets), int(bound.floor())
    forms = statements.forms_of(means_of(rows, k, int(seed)) - centre, radius)
    counting = statements.Counting.of(forms)
    require_statements(theorems, {"centre": (counting.hypotheses, counting.at_most(bound))})
    fields: dict[str, object] = {
        "centre": tuple(map(fraction, centre)),
        "buckets": k,
        "seed": int(seed),
        "radius": fraction(radius),
        "most_beyond": min(most, k),
        "samples": len(rows),
        "data": subject["data"],
    }
    if most >= k:
        return fields
    # If the mean were farther, more than `most` buckets would lie beyond the radius towards it.
    return fields | {
        "distance": fraction(radius + assumed),
        "assumption": "the distance is to the true mean, if in every direction at most "
        f"{k - most - 1} of the bucket means lie {printing.number(assumed)} or more beyond it",
    }
