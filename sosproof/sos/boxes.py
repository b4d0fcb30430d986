"""The box that the hypotheses confine the variables to, in floating point."""

from collections.abc import Sequence

import numpy as np

from sosproof.core.algebra import Hypothesis, Relation, Sign
from sosproof.core.algebra.polynomial import magnitude

Interval = tuple[float, float]


def box_of(relations: Sequence[Hypothesis]) -> dict[str, Interval]:
    """Bounds that follow from one relation at a time, if it is linear or an upright ellipsoid."""
    box: dict[str, Interval] = {}

    def narrow(x: str, low: float, high: float) -> None:
        old = box.get(x, (-np.inf, np.inf))
        box[x] = max(old[0], low), min(old[1], high)

    sides = [
        {m: sign * float(c / size) for m, c in r.polynomial.terms.items()}
        for r in relations
        if isinstance(r, Relation) and r.degree <= 2
        for size in [magnitude([r.polynomial])]
        for sign in ((1, -1) if r.sign is Sign.ZERO else (1,))
    ]
    for g in sides * 2:  # a second pass carries bounds through sums such as x + y <= 1
        names = {x for m in g for x in m}
        if any(len(m) == 2 and (m[0] != m[1] or g[m] > 0) for m in g):
            continue
        peaks = {x: _peak(g.get((x, x), 0), g.get((x,), 0), box.get(x)) for x in names}
        endless = [x for x in names if peaks[x] == np.inf]
        slack = g.get((), 0) + sum(peak for peak in peaks.values() if peak < np.inf)
        for x in endless if len(endless) == 1 else names if not endless else ():
            a, b, c = g.get((x, x), 0), g.get((x,), 0), slack - (0 if endless else peaks[x])
            if a and b * b >= 4 * a * c:
                root = (b * b - 4 * a * c) ** 0.5
                narrow(x, (root - b) / (2 * a), (-root - b) / (2 * a))
            elif b and not a:
                narrow(x, *((-c / b, np.inf) if b > 0 else (-np.inf, -c / b)))
    return box


def _peak(a: float, b: float, interval: Interval | None) -> float:
    """An upper bound on a·x² + b·x, for a <= 0."""
    if a:
        return -b * b / (4 * a)
    low, high = interval or (-np.inf, np.inf)
    return b * (high if b > 0 else low) if b else 0.0
