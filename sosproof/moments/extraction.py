"""Points from moments: by flat extension if they allow it, and otherwise by sampling."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations, combinations_with_replacement, pairwise

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

from sosproof._arrays import Floats
from sosproof.core.algebra import Monomial, Polynomial
from sosproof.moments.expectation import Pseudoexpectation
from sosproof.moments.lazy import expect, has_square

MAX_SIDE, MAX_VARIABLES = 80, 400
RANK_GAP = 1e3


def samples(
    pE: Pseudoexpectation, names: Sequence[str], rng: np.random.Generator, count: int
) -> Floats:
    """The mean, and then Gaussian points with the same first two moments, as columns.

    These are starts for a local search, so a moment that is not held may count as zero.
    """

    mean = means(pE, names).reshape(-1, 1)
    if not (names and count):
        return mean
    if len(names) > MAX_VARIABLES:
        return principal_points(pE, names)
    values, vectors = np.linalg.eigh(second_moments(pE, names)[1:, 1:] - mean @ mean.T)
    root = vectors * np.sqrt(np.maximum(values, 0))
    widest, draws = root[:, -1:], root @ rng.normal(size=(len(names), count))
    return np.asarray(mean + np.hstack([0 * mean, widest, -widest, draws]))


def principal_points(pE: Pseudoexpectation, names: Sequence[str]) -> Floats:
    """The mean, and one deviation each way from it. For a mixture of x and −x, that gives both.

    A sparse relaxation holds few covariances. So each variable follows its neighbour in a
    spanning tree of the strongest correlations (Chow and Liu, 1968).
    """
    mean = means(pE, names)
    sizes = np.sqrt(np.maximum([_held(pE, x, x) for x in names] - mean**2, 1e-20))
    places = range(len(names))
    pairs = list(combinations(places, 2) if len(names) <= MAX_VARIABLES else pairwise(places))
    i, j = np.array(pairs, dtype=int).reshape(-1, 2).T
    products = [_held(pE, names[a], names[b], missing=np.nan) for a, b in pairs]
    links = np.nan_to_num(products - mean[i] * mean[j])
    # Small variances are mostly noise, so such variables are the leaves.
    strengths, shape = np.abs(links) / np.sqrt(sizes[i] * sizes[j]) + 1e-30, (len(names),) * 2
    tree = minimum_spanning_tree(csr_array((-strengths, (i, j)), shape))
    link = dict(zip(pairs, links.tolist(), strict=True))
    signs, (order, parents) = np.ones(len(names)), breadth_first_order(tree, 0, directed=False)
    for k, parent in zip(order[1:], parents[order[1:]], strict=True):
        signs[k] = signs[parent] * np.sign(link[min(k, parent), max(k, parent)] or 1)
    return np.asarray(mean[:, None] + np.outer(signs * sizes, [0, 1, -1]))


def means(pE: Pseudoexpectation, names: Sequence[str]) -> Floats:
    return np.array([_held(pE, x) for x in names])


def second_moments(pE: Pseudoexpectation, names: Sequence[str]) -> Floats:
    """The moment matrix of 1 and the variables. A moment that is not held counts as zero."""
    basis: list[Monomial] = [(), *zip(names)]
    upper = np.zeros((len(basis), len(basis)))
    place = {x: k for k, x in enumerate(names, 1)}
    for clique in pE.cliques or [names]:
        own = sorted(place[x] for x in clique if x in place)
        for i, j in combinations_with_replacement([0, *own], 2):
            upper[i, j] = _held(pE, *basis[i], *basis[j])
    return upper + np.triu(upper, 1).T


def _held(pE: Pseudoexpectation, *monomial: str, missing: float = 0) -> float:
    try:
        return _moment(pE, tuple(sorted(monomial)))
    except KeyError:
        return missing


def atoms(pE: Pseudoexpectation, names: Sequence[str], several: bool) -> Floats | None:
    """The points of the distribution that has these moments, as columns, if there is one."""
    moment = cache(lambda monomial: _moment(pE, monomial))
    try:
        mean, squares = (np.array([moment((x,) * k) for x in names]) for k in (1, 2))
        if pE.degree > 1 and (np.abs(squares - mean**2) < 1e-5 * (1 + squares)).all():
            return mean.reshape(-1, 1)
        return _atoms(names, moment, pE.degree) if several and 0 < len(names) < MAX_SIDE else None
    except KeyError:
        return None


def _moment(pE: Pseudoexpectation, monomial: Monomial) -> float:
    if has_square(monomial, pE.rules):
        return float(expect(pE.moments, pE.rules, Polynomial.monomial(monomial)))
    return float(pE.moments[monomial])


def _atoms(names: Sequence[str], moment: Callable[[Monomial], float], degree: int) -> Floats | None:
    """The points, as columns, of the distribution with these moments, if they are flat.

    They are flat if a moment matrix has the rank of the one before it. Multiplying by each
    variable is then a symmetric matrix on its range, and the points are the joint eigenvalues
    (Henrion and Lasserre, "Detecting global optimality and extracting solutions", 2005).
    """

    def hankel(basis: list[Monomial], shift: Monomial = ()) -> Floats:
        return np.array([[moment(tuple(sorted(a + b + shift))) for b in basis] for a in basis])

    basis: list[Monomial] = [()]
    values, vectors = np.ones(1), np.ones((1, 1))
    for order in range(1, degree // 2 + 1):
        wider = [*basis, *combinations_with_replacement(names, order)]
        if len(wider) > MAX_SIDE:
            break
        spectrum = np.linalg.eigh(hankel(wider))
        rank = _rank(spectrum[0])
        if rank == _rank(values):
            whiten = vectors[:, -rank:] / np.sqrt(values[-rank:])
            shifts = np.array([whiten.T @ hankel(basis, (x,)) @ whiten for x in names])
            mixture = np.tensordot(np.random.default_rng(0).normal(size=len(names)), shifts, 1)
            joint = np.linalg.eigh(mixture)[1]
            return np.asarray(np.einsum("ik,xij,jk->xk", joint, shifts, joint))
        basis, (values, vectors) = wider, spectrum
    return None


def _rank(values: Floats) -> int:
    """The number of eigenvalues above the first wide gap that leads down to noise."""
    falling = np.maximum(values[::-1], 1e-16)
    gaps = (falling[:-1] > RANK_GAP * falling[1:]) & (falling[1:] < 1e-4 * falling[0])
    return int(gaps.argmax()) + 1 if gaps.any() else len(values)
