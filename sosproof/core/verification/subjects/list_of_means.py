"""That a list holds a point near the mean of every set of rows with a small covariance."""

from collections.abc import Mapping

from sosproof.core.algebra import CONTRADICTION, fraction
from sosproof.core.kernel import Theorem
from sosproof.core.kernel.squares import require
from sosproof.core.kernel.statements import not_among, require_statements_about
from sosproof.core.statements.mean_list import candidate, squared_distance, system
from sosproof.core.verification.constants import compared, table_of
from sosproof.core.verification.fields import Subject, count, number, numbers, require_fields

SET = "set of `size` rows whose covariance is at most sigma^2*I"
CLAIM = f"every {SET} has its mean within the radius of a candidate"
EMPTY = f"there is no {SET}"


def check(subject: Subject, theorems: Mapping[str, Theorem], data: object) -> dict[str, object]:
    require_fields(subject, "size sigma candidates radii data")
    table = table_of(theorems, "X", "N", "d")
    size, sigma = count(subject, "size", 1, len(table)), number(subject, "sigma", positive=True)
    points = [numbers(text) for text in subject["candidates"].split(";") if text]
    radii = numbers(subject["radii"])
    require(len(points) == len(radii), "it needs one radius for each candidate")
    require(all(r >= 0 for r in radii), "a radius is negative")
    require(all(len(c) == table.shape[1] for c in points), "a candidate has the wrong length")
    names = [candidate(j).name for j in range(len(points))]
    admissible = system(size, sigma**2)
    far = [squared_distance(candidate(j)) > r**2 for j, r in enumerate(radii)]
    wanted = {"complete": ([*admissible, *far], CONTRADICTION)}
    require_statements_about(theorems, wanted, ["X", *names])
    is_empty = not not_among(theorems["complete"].hypotheses, admissible)
    for name, point in () if is_empty else zip(names, points, strict=True):
        is_same = table_of(theorems, name, "d").tolist() == point
        require(is_same, "its proof is not about its subject's candidates")
    return {
        "claim": EMPTY if is_empty else CLAIM,
        **compared(subject, table, data),
        "size": size,
        "sigma": fraction(sigma),
        "candidates": tuple(tuple(map(fraction, point)) for point in points),
        "radii": tuple(map(fraction, radii)),
    }
