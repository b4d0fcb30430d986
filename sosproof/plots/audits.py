"""The figure of an audit."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from sosproof.plots.axes import ABOVE, GREY, field, prepared

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from sosproof.estimators.auditing.api import Audit


def audit(result: Audit, ax: Axes | None = None) -> Axes:
    """Each coefficient, with the interval that is proved and the range that is attained.

    Parameters
    ----------
    result : Audit
    ax : Axes, optional
    """
    shown = field(result, "audited", "an audit")
    ax = prepared(ax, f"coefficient, when up to {result.drop:,} rows are dropped", "")
    places, proved = np.arange(len(shown)), result.intervals[shown]
    known = np.isfinite(proved).all(axis=1)
    ax.hlines(places[known], *proved[known].T, color="C0", linewidth=9, alpha=0.35, label="proved")
    ax.hlines(places, *result.attained[shown].T, color="C0", linewidth=2, label="attained")
    ax.plot(result.coefficients[shown], places, "o", color="black", markersize=4, label="all rows")
    ax.axvline(0, color=GREY, linewidth=1, zorder=0)
    labels = (
        result.names[j] + ("" if ok else " (not proved)")
        for j, ok in zip(shown, known, strict=True)
    )
    ax.set_yticks(places, list(labels), parse_math=False)
    ax.set_ylim(len(shown) - 0.5, -0.5)
    ax.legend(**ABOVE)
    return ax
