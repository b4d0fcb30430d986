"""Finds the permutations of the variables, with signs, that leave a problem as it is.

They are the automorphisms of a coloured graph, which igraph finds by the method of Junttila and
Kaski (bliss, 2007). Most problems have none, and counting closed walks shows that far sooner.
"""

import random
from collections.abc import Hashable, Iterator, Sequence
from functools import reduce
from itertools import product
from math import prod

import numpy as np
from scipy import sparse

from sosproof._arrays import Floats
from sosproof.core.algebra import Polynomial, Relation, Sign
from sosproof.core.algebra.division import BOOLEAN, square_rules
from sosproof.core.algebra.polynomial import powers
from sosproof.exact.permutations import Permutation
from sosproof.sos.monomials import MonomialIndex

MAX_SIGNED_NODES = 100_000
GENERATORS = 5  # so many random members nearly always have the orbits of the whole group

Coloured = list[tuple[int, Polynomial]]  # a set of polynomials of each colour
SIGNS = list(Sign)


def coloured(goals: Sequence[Polynomial], relations: Sequence[Relation]) -> Coloured:
    """An equation e = 0 stands as both e and −e, at a scale that no permutation changes."""
    polynomials = list(enumerate(goals, len(SIGNS)))
    for r in relations:
        p = r.polynomial
        sides = (p / p.content, p / -p.content) if r.sign is Sign.ZERO else (p,)
        polynomials += [(SIGNS.index(r.sign), side) for side in sides]
    return polynomials


def least_orbits(polynomials: Coloured, index: MonomialIndex) -> Iterator[int]:
    """Rising lower bounds on the number of orbits of the variables, the cheapest first."""
    labels = np.zeros((1, len(index.names) - 1), dtype=int)
    for counts in _walks(polynomials, index):
        ordered = np.sort(counts)
        cuts = ordered[1:][np.diff(ordered) > 1e-11 * ordered[1:]]
        labels = np.vstack([labels, np.searchsorted(cuts, counts, "right")])
        yield len(np.unique(labels.T, axis=0))


def automorphisms(
    polynomials: Coloured, relations: Sequence[Relation], names: Sequence[str]
) -> list[Permutation]:
    """Generators of the group, or of a subgroup with much the same orbits."""
    import igraph  # which takes longer than most searches

    booleans = {x for x, rule in square_rules(relations).items() if rule == BOOLEAN}
    signed = set(names) - booleans
    terms = (m for _, p in polynomials for m in p.terms)
    if sum(2 ** len(signed.intersection(m)) for m in terms) > MAX_SIGNED_NODES:
        signed = set()
    graph = _Graph(names, signed)
    for colour, p in polynomials:
        graph.add_polynomial(colour, p)
    found = igraph.Graph(len(graph.colours), graph.edges).automorphism_group(color=graph.colours)
    literals = (np.array(images[: 2 * len(names)]) for images in found)
    # Changes of sign alone are for `SignSymmetry`.
    moving = [g for g in literals if (g[::2] // 2 != np.arange(len(names))).any()]
    return [
        Permutation.of(
            (x, names[k // 2], (-1) ** (k % 2)) for x, k in zip(names, g[::2].tolist(), strict=True)
        )
        for g in _few(moving)
    ]


def _walks(polynomials: Coloured, index: MonomialIndex) -> Iterator[Floats]:
    """Weighted counts of the walks from each variable. Closed ones tell regular graphs apart."""
    for k, matrix in enumerate(_invariant_matrices(polynomials, index)):
        # A matrix that cancelled holds only rounding errors, which must not be magnified.
        step = matrix / np.abs(matrix).sum(axis=1).max(initial=1) + np.eye(len(matrix))
        if not k:  # with signs, only closed walks are invariant
            yield reduce(np.matmul, [np.ones(len(step)), *[step] * 8])[1:]
        yield (np.linalg.matrix_power(step, 8) ** 2).sum(axis=1)[1:]


def _invariant_matrices(polynomials: Coloured, index: MonomialIndex) -> Iterator[Floats]:
    """Matrices over 1 and the variables, which a symmetry can only permute, with its signs."""
    rows = index.rows(m for _, p in polynomials for m in p.terms)
    counts = [len(p.terms) for _, p in polynomials]
    owner = np.repeat(np.arange(len(counts)), counts)
    largest = (max(map(abs, p.terms.values()), default=1) for _, p in polynomials)
    pairs = zip(polynomials, largest, strict=True)
    values = np.array([float(c / top) for (_, p), top in pairs for c in p.terms.values()])
    kinds = 1 + np.sin(np.array([colour + p.degree / 7 for colour, p in polynomials]))[owner] / 2
    term, place = np.nonzero(rows)
    shape = len(rows), len(index.names)
    exponents = sparse.csr_array((np.ones(len(term)), (term, rows[term, place])), shape)
    weights = kinds * (np.abs(values) + 1 / (2 + exponents.sum(axis=1)))
    members = sparse.csr_array((weights, (owner, np.arange(len(rows))))) @ exponents
    members = members / (abs(members).max(axis=1).toarray().reshape(-1, 1) + 1)
    yield ((exponents.T * weights) @ exponents + members.T @ members).toarray()
    # A term whose sign is that of xy or of x adds its coefficient to the entry (x, y) or (x, 1).
    odd = sparse.csr_array((exponents.data % 2, exponents.indices, exponents.indptr), shape)
    height = odd.sum(axis=1)
    odd = sparse.hstack([sparse.csr_array((height == 1)[:, None] * 1.0), odd[:, 1:]])
    signed = ((odd.T * (kinds * values * (height <= 2))) @ odd).toarray()
    yield signed - np.diag(signed.diagonal())


class _Graph:
    """Its first nodes are x and −x, for each variable in turn. Only `signed` ones look alike."""

    def __init__(self, names: Sequence[str], signed: set[str]) -> None:
        self.signed = signed
        self.palette: dict[Hashable, int] = {}
        self.colours: list[int] = []
        self.edges: list[tuple[int, int]] = []
        self.powers: dict[tuple[str, int, int], int] = {}  # the node of (sign·x)^exponent
        for x in names:
            plus = self.powers[x, 1, 1] = self.add("variable")
            self.powers[x, -1, 1] = self.add("variable" if x in signed else "negative", plus)

    def add(self, colour: Hashable, *neighbours: int) -> int:
        self.edges += [(len(self.colours), other) for other in neighbours]
        self.colours.append(self.palette.setdefault(colour, len(self.palette)))
        return len(self.colours) - 1

    def power(self, x: str, sign: int, exponent: int) -> int:
        if (x, sign, exponent) not in self.powers:
            bases = (self.powers[x, s, 1] for s in ((sign,) if exponent % 2 else (1, -1)))
            self.powers[x, sign, exponent] = self.add(("power", exponent), *bases)
        return self.powers[x, sign, exponent]

    def add_polynomial(self, colour: int, p: Polynomial) -> None:
        """A term has a node for each way to write it with a positive coefficient, if it can be."""
        node = self.add(("polynomial", colour))
        for m, c in p.terms.items():
            factors = list(powers(m))
            choices = [(1, -1) if k % 2 and x in self.signed else (1,) for x, k in factors]
            for signs in product(*choices):
                if (value := c * prod(signs)) > 0 or (1, -1) not in choices:
                    nodes = (self.power(x, s, k) for (x, k), s in zip(factors, signs, strict=True))
                    self.add(("term", value), node, *nodes)


def _few(generators: list[np.ndarray]) -> list[np.ndarray]:
    """Random members, by product replacement (Celler et al., 1995). Each one costs time later."""
    rng = random.Random(0)
    for _ in range(50 * len(generators) if len(generators) > GENERATORS else 0):
        i, j = rng.sample(range(len(generators)), 2)
        generators[i] = generators[i][generators[j]]
    return generators[:GENERATORS]
