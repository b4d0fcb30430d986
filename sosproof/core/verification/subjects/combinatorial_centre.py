"""That a point is a combinatorial centre of a table's bucket means, rebuilt from the data."""

from collections.abc import Mapping

from sosproof.core.algebra import fraction, printing
from sosproof.core.kernel import Theorem
from sosproof.core.kernel.squares import require
from sosproof.core.kernel.statements import require_statements
from sosproof.core.verification.centres import centred_table
from sosproof.core.verification.fields import NO_DATA, Subject, number, require_fields
from sosproof.core.verification.subjects import IMPLIED


def check(subject: Subject, theorems: Mapping[str, Theorem], data: object) -> dict[str, object]:
    require_fields(subject, "data centre buckets seed radius bound assumed_radius")
    if data is None:
        return dict(NO_DATA)
    from sosproof.core.statements import centres as statements
    from sosproof.core.statements.buckets import means_of
    from sosproof.core.statements.distances import Beyond
    from sosproof.core.verification.distances import combinatorial_distance

    rows, centre = centred_table(subject, data)
    buckets, seed, bound = (number(subject, name) for name in ("buckets", "seed", "bound"))
    radius, assumed = (
        number(subject, name, positive=True) for name in ("radius", "assumed_radius")
    )
    require(buckets.q == 1 and 1 <= buckets <= len(rows), "its count of buckets does not fit")
    require(seed.q == 1 and 0 <= seed < 2**64, "its seed is not a whole number of 64 bits")
    k, most = int(buckets), int(bound.floor())
    means = means_of(rows, k, int(seed))
    counting = statements.Counting.of(statements.forms_of(means - centre, radius))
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
    s = Beyond(counting, means, centre, bound, assumed, radius + assumed)
    implied = {"distance": combinatorial_distance(theorems["centre"], s)}
    require_statements(implied, {"distance": (s.hypotheses, s.claim)}, putinar=False)
    return fields | {
        "distance": fraction(s.distance),
        "assumption": "the distance is to the true mean, if in every direction at most "
        f"{k - most - 1} of the bucket means lie {printing.number(assumed)} or more beyond it",
        IMPLIED: implied,
    }
