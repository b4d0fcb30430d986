"""Figures of Iη, of pseudoexpectations and of bounds."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from fractions import Fraction
from itertools import groupby
from math import e, pi, sqrt
from typing import TYPE_CHECKING, Any

import numpy as np
from flint import fmpq

from sosproof.core.algebra.univariate import dense
from sosproof.core.syntax import Polynomials
from sosproof.errors import InputError
from sosproof.moments.expectation import Pseudoexpectation
from sosproof.plots.axes import GREY, field, prepared
from sosproof.search import Optimum

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from sosproof.anticoncentration import Indicator

MOST_LABELS = 30
ZERO = 1e-7  # as a share of the largest eigenvalue: a solver resolves no less


def indicator(I: Indicator, ax: Axes | None = None) -> Axes:
    """Iη above its parabola, and the Gaussian density under which its mean is small.

    Parameters
    ----------
    I : Indicator
    ax : Axes, optional
    """
    setting = field(I, "_setting", "an Iη")
    f, edge = dense(I.polynomial), float(setting.eta * setting.rho)
    z = np.union1d(np.linspace(-4, 4, 801), np.linspace(-edge, edge, 41))
    # In floating point, the terms of a high degree would cancel to noise.
    values = [float(min(f(fmpq(round(point * 10**6), 10**6)), fmpq(10))) for point in z]
    ax = prepared(ax, "z", "")
    ax.fill_between(z, np.exp(-z * z / 2) / sqrt(2 * pi), color="0.88", label="Gaussian density")
    ax.plot(z, values, label=f"$I_\\eta(z)$, of degree {I.degree}")
    ax.plot(z, 1 - (z / edge) ** 2, "--", label=f"$1 - (z/{edge:.3g})^2$")
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.set(xlim=(-4, 4), ylim=(-0.15, 1.6), title=f"η = {I.eta}, c = {float(I.c):.4g}")
    ax.legend(loc="upper center", ncols=2, framealpha=1, edgecolor="none")
    return ax


def constants(indicators: Iterable[Indicator], ax: Axes | None = None) -> Axes:
    """c against the degree, with one curve for each η.

    Parameters
    ----------
    indicators : list of Indicator
    ax : Axes, optional
    """
    points = sorted((field(I, "eta", "a list of Iη"), I.degree, float(I.c)) for I in indicators)
    ax = prepared(ax, "degree of Iη", "c", counts=True)
    for eta, curve in groupby(points, lambda point: point[0]):
        _, degrees, values = zip(*curve, strict=True)
        ax.plot(degrees, values, "o-", label=f"η = {eta}")
    ax.axhline(2 * sqrt(e), color=GREY, linestyle="--", label="2√e, the paper's c")
    ax.set_ylim(bottom=0)
    ax.legend(frameon=False)
    return ax


def moment_matrix(
    pE: Pseudoexpectation, basis: Polynomials | None = None, ax: Axes | None = None
) -> Axes:
    """The moment matrix Ẽ[zzᵀ], in colours.

    Parameters
    ----------
    pE : Pseudoexpectation
    basis : list of polynomials or int, optional
        The vector z, or the degree of its monomials.
    ax : Axes, optional
    """
    matrix = _matrix(pE, basis)
    ax, reach = prepared(ax, "", ""), np.abs(matrix.to_numpy()).max()
    image = ax.imshow(matrix, cmap="RdBu_r", vmin=-reach, vmax=reach)
    ax.figure.colorbar(image, ax=ax, label="Ẽ[row · column]")
    places = range(0, len(matrix), -(-len(matrix) // MOST_LABELS))
    labels = [matrix.index[place].replace("*", " ") for place in places]
    ax.set_xticks(places, labels, rotation=90, fontsize="small", parse_math=False)
    ax.set_yticks(places, labels, fontsize="small", parse_math=False)
    return ax


def spectrum(
    pE: Pseudoexpectation, basis: Polynomials | None = None, ax: Axes | None = None
) -> Axes:
    """The eigenvalues of the moment matrix. A mixture of k points has rank k at most.

    Parameters
    ----------
    pE : Pseudoexpectation
    basis : list of polynomials or int, optional
        The vector z, or the degree of its monomials.
    ax : Axes, optional
    """
    values = np.linalg.eigvalsh(_matrix(pE, basis))[::-1]
    zero = ZERO * abs(values[0]) or ZERO
    ax = prepared(ax, "place, from the largest", "eigenvalue", counts=True)
    ax.plot(np.arange(len(values)) + 1, values, "o", clip_on=False)
    ax.axhspan(-zero, zero, color="0.9", label="zero, to a solver")
    ax.set_yscale("symlog", linthresh=zero, linscale=0.7)
    ax.set_ylim(min(-zero, 3 * values[-1]), 3 * max(values[0], zero))
    ax.set_title(f"numerical rank {np.sum(np.abs(values) > 10 * zero)} of {len(values)}")
    ax.legend(frameon=False)
    return ax


def bounds(optima: Mapping[int, Optimum], ax: Axes | None = None) -> Axes:
    """The proved bound at each degree, against the best value that a point attains.

    Parameters
    ----------
    optima : mapping from int to Optimum
        The result of `minimize` or `maximize` at each degree.
    ax : Axes, optional
    """
    if not isinstance(optima, Mapping) or {type(o) for o in optima.values()} != {Optimum}:
        raise InputError(
            "this plot needs a mapping from degrees to results of minimize or maximize"
        )
    is_maximum = any(optimum.maximum for optimum in optima.values())
    proved: dict[int, Fraction] = {}
    attained = []
    for degree, optimum in sorted(optima.items()):
        low, high = optimum.lower_bound, optimum.upper_bound
        bound, value = (high, low) if is_maximum else (low, high)
        if bound is not None:
            proved[degree] = bound
        if value is not None:
            attained.append(float(value))
    ax = prepared(ax, "degree of the proof", "maximum" if is_maximum else "minimum")
    ax.plot(list(proved), list(map(float, proved.values())), "o-", label="proved bound")
    if attained:
        best = max(attained) if is_maximum else min(attained)
        ax.axhline(best, color=GREY, linestyle="--", label="best value found")
    ax.set_xticks(list(optima), [str(d) if d in proved else f"{d}\nno bound" for d in optima])
    ax.legend(frameon=False)
    return ax


def _matrix(pE: Pseudoexpectation, basis: object) -> Any:
    return field(pE, "moment_matrix", "a pseudoexpectation")(basis)
