"""Figures of list decoding and of the filter. Each takes a fitted estimator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sosproof._arrays import Floats
from sosproof.core.syntax import TableLike
from sosproof.errors import InputError
from sosproof.estimators.decoding import inputs
from sosproof.plots.axes import ABOVE, GREY, field, prepared

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from sosproof.estimators.decoding.estimators import ListDecodableMean, ListDecodableRegression

    Decoder = ListDecodableMean | ListDecodableRegression

BINS = 50
NEGLIGIBLE = 1e-6
UNLIKE = 30  # axes whose spreads differ by more than this factor each get their own scale
DECODER = "a fitted list decoder"
LISTED: dict[str, Any] = {"marker": "*", "s": 220, "edgecolors": "black", "zorder": 3}


def decoded(
    decoder: Decoder, X: TableLike, y: TableLike | None = None, ax: Axes | None = None
) -> Axes:
    """The data that was fitted, with each listed model and the samples that it explains.

    Parameters
    ----------
    decoder : ListDecodableMean or ListDecodableRegression
        It must be fitted.
    X, y : array_like
        The data that it was fitted to. Only a regression has y.
    ax : Axes, optional
    """
    inliers, points = field(decoder, "inliers", DECODER), inputs.table("X", X)
    listed = decoder.candidates_
    names = getattr(decoder, "feature_names_in_", [f"x[{k}]" for k in range(points.shape[1])])
    if points.shape != (inliers.shape[1], listed.shape[1]):
        raise InputError("X is not the data that was fitted")
    if not hasattr(decoder, "intercepts_"):
        ax, onto = _plane(ax, points[inliers.any(axis=0)], names)
        offsets = (points - listed[:, None]) / decoder.scales_[:, None]
        _groups(ax, points @ onto, inliers, np.abs(offsets).sum(axis=2))
        _dots(ax, listed @ onto, c=[f"C{k}" for k in range(len(listed))], **LISTED)
        return ax
    if y is None:
        raise InputError("the plot of a regression needs y too")
    labels, predicted = inputs.labelled(X, y)[1], listed @ points.T + decoder.intercepts_[:, None]
    misses = np.abs(labels - predicted)
    if points.shape[1] == 1:
        ax = prepared(ax, names[0], str(getattr(y, "name", None) or "y"))
        across, ends = points[:, 0], [points.argmin(), points.argmax()]
        for k, line in enumerate(predicted):
            ax.plot(across[ends], line[ends], color=f"C{k}", linewidth=1.2)
    else:
        ax = prepared(ax, "the nearest model's prediction", "y")
        across = predicted[misses.argmin(axis=0), np.arange(len(labels))]
    _groups(ax, np.column_stack([across, labels]), inliers, misses)
    return ax


def votes(decoder: Decoder, ax: Axes | None = None) -> Axes:
    """Each sample's vote Ẽ[model | wᵢ = 1], weighted by Ẽ[wᵢ], and the list.

    Parameters
    ----------
    decoder : ListDecodableMean or ListDecodableRegression
        It must be fitted.
    ax : Axes, optional
    """
    cast, weights = field(decoder, "votes", DECODER), decoder.weights_
    listed, stem = decoder.candidates_, "l" if hasattr(decoder, "intercepts_") else "μ"
    if cast.shape[1] == 1:
        ax = prepared(ax, f"vote for {stem}", "Σ Ẽ[w] over the voters")
        heights = ax.hist(cast[:, 0], BINS, weights=weights, label="votes")[0]
        ax.vlines(listed[:, 0], 0, np.max(heights), "C3", "dashed", label="the list")
    else:
        ax, onto = _plane(ax, cast, [f"{stem}[{k}]" for k in range(cast.shape[1])])
        order = np.argsort(weights)  # the heavy ones on top
        dots = _dots(
            ax, cast[order] @ onto, c=weights[order], cmap="viridis_r", vmin=0, label="votes"
        )
        ax.figure.colorbar(dots, ax=ax, label="Ẽ[w]")
        _dots(ax, listed @ onto, facecolors="none", label="the list", **LISTED)
    ax.legend(**ABOVE)
    return ax


def variance(rounded: Any, ax: Axes | None = None) -> Axes:
    """The model's largest pseudovariance, along each branch of a rounding by conditioning.

    Parameters
    ----------
    rounded : fitted list decoder, or the result of a rounding
    ax : Axes, optional
    """
    trace = field(rounded, "trace", f"{DECODER}, or the result of a rounding")
    held = [r for r in trace if r.covariance is not None]
    # A solver's zero may be negative, which a logarithm cannot show.
    floor = NEGLIGIBLE * max((r.variance for r in held), default=1)
    met = {r.path: max(r.variance, floor) for r in reversed(held)}
    ax = prepared(ax, "samples conditioned on", "largest pseudovariance", counts=True)
    for value, colour in ((1, "C0"), (0, "C1")):
        edges = [path for path in met if path and path[-1][1] == value and path[:-1] in met]
        for count, path in enumerate(edges):
            label = None if count else f"given w = {value}"
            ends = [met[path[:-1]], met[path]]
            ax.plot([len(path) - 1, len(path)], ends, color=colour, label=label)
    ax.plot(
        list(map(len, met)), list(met.values()), "ko", markersize=4, label="a pseudoexpectation"
    )
    ax.set_yscale("log")
    ax.legend(**ABOVE)
    return ax


def filter_rounds(filtered: Any, ax: Axes | None = None) -> Axes:
    """The variance along the worst direction in each round, against the weight removed so far.

    Parameters
    ----------
    filtered : fitted filter, or the result of a filter function
    ax : Axes, optional
    """
    rounds = field(filtered, "rounds", "a fitted filter")
    rows = field(filtered, "weights", "a filter")
    if not len(rounds):
        raise InputError("this filter measured no variance; give it `sigma`")
    ax = prepared(ax, "weight removed (%)", "largest variance, standardised")
    removed = 100 * (1 - rounds[:, 0] / len(rows))
    ax.plot(removed, rounds[:, 1], "o-", label="a round")
    ax.axhline(1, color=GREY, linestyle="--", label="σ², or else a column's variance")
    if rounds[:, 1].max() > 100:
        ax.set_yscale("log")
    else:
        ax.set_ylim(bottom=0)
    ax.legend(frameon=False)
    return ax


def _plane(ax: Axes | None, points: Floats, names: Sequence[str]) -> tuple[Axes, Floats]:
    """Axes, and the map onto them: past two columns, to these points' principal components."""
    if len(names) == 1:
        ax = prepared(ax, names[0], "")
        ax.set_yticks([])
        return ax, np.eye(1, 2)
    onto = np.eye(2)
    if len(names) > 2:
        onto = np.linalg.eigh(np.cov(points.T))[1][:, :-3:-1]
        names = ["first principal component", "second principal component"]
    ax = prepared(ax, names[0], names[1])
    spreads = (points @ onto).std(axis=0)
    if spreads.max() <= UNLIKE * spreads.min():
        ax.set_aspect("equal", "datalim")
    return ax, onto


def _groups(ax: Axes, points: Floats, inliers: Any, distances: Floats) -> None:
    """A sample takes the colour of the nearest candidate that explains it."""
    nearest, explained = np.where(inliers, distances, np.inf).argmin(axis=0), inliers.any(axis=0)
    if not explained.all():
        _dots(ax, points[~explained], color=GREY, marker="x", label="unexplained")
    for k in range(len(inliers)):
        own = points[explained & (nearest == k)]
        _dots(ax, own, color=f"C{k}", label=f"candidate {k}")
    ax.legend()


def _dots(ax: Axes, points: Floats, **style: Any) -> Any:
    return ax.scatter(points[:, 0], points[:, 1], s=style.pop("s", 14), **style)
