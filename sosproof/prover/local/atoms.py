"""Points from moments: by flat extension if they allow it, and otherwise by sampling."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations_with_replacement

import numpy as np

from sosproof.algebra import Monomial, Polynomial
from sosproof.compiler import Program
from sosproof.sdp import Floats

MAX_SIDE, MAX_VARIABLES = 80, 400
RANK_GAP = 1e3


class Moments:
    """A solution of a program, in its frame. A moment that it does not hold counts as zero."""

    def __init__(self, program: Program, y: Floats, names: Sequence[str]) -> None:
        self.program, self.names = program, names
        self.values = (program.normal_form @ y / y[0]).tolist()

    @staticmethod
    def are_usable(program: Program, y: Floats) -> bool:
        return program.standard[:1] == ((),) and bool(np.isfinite(y).all() and y[0] > 1e-100)

    def __call__(self, monomial: Monomial) -> float:
        program = self.program
        if monomial not in program.table and program.rules:
            (monomial,) = program.reduce(Polynomial.monomial(monomial)).terms
        return float(self.values[program.table[monomial]]) if monomial in program.table else 0.0

    def mean(self) -> Floats:
        return np.array([self((x,)) for x in self.names]).reshape(-1, 1)

    def samples(self, rng: np.random.Generator, count: int) -> Floats:
        """The mean, and then Gaussian points with the same first two moments, as columns."""
        names, n, mean = self.names, len(self.names), self.mean()
        if not 0 < n <= MAX_VARIABLES or not count:
            return mean
        second = np.array([[self((min(a, b), max(a, b))) for b in names] for a in names])
        values, vectors = np.linalg.eigh(second - mean @ mean.T)
        root = vectors * np.sqrt(np.maximum(values, 0))
        widest, draws = root[:, -1:], root @ rng.normal(size=(n, count))
        return np.asarray(mean + np.hstack([0 * mean, widest, -widest, draws]))

    def atoms(self, several: bool) -> Floats | None:
        """The points of the distribution that has these moments, as columns, if there is one."""
        mean = self.mean()
        squares = np.array([self((x, x)) for x in self.names])
        held = all((x, x) in self.program.table or x in self.program.rules for x in self.names)
        no_variance = (np.abs(squares - mean[:, 0] ** 2) < 1e-5 * (1 + squares)).all()
        if held and no_variance and self.program.degree > 1:
            return mean
        if several and 0 < len(self.names) < MAX_SIDE:
            return _atoms(self.names, cache(self), self.program.degree)
        return None


def _atoms(names: Sequence[str], moment: Callable[[Monomial], float], degree: int) -> Floats | None:
    """The points, as columns, of the distribution with these moments, if they are flat.

    They are flat if a moment matrix has the rank of the one before it. Multiplying by each
    variable is then a symmetric matrix on its range, and the points are the joint eigenvalues.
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
