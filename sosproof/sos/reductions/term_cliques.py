"""Reads the squares' monomials off the terms, at a cost in proportion to the number of terms.

This is chordal term sparsity (Wang, Magron and Lasserre, "Chordal-TSSOS", 2021), on a basis that is
never listed in full. If a sum of sparse squares was expanded and little cancelled, each of those
squares lies in one block. It may lose other proofs, so it runs only when the basis asks for it.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache, lru_cache
from itertools import combinations, product
from math import prod

from sosproof.core.algebra import Monomial
from sosproof.errors import TooLarge
from sosproof.moments.cliques import chordal_cliques, merged_cliques
from sosproof.sos.program import SOSConstraint
from sosproof.sos.reductions.base import ConstraintReduction

MAX_DIVISORS = 2_000  # of one term

Blocks = tuple[tuple[Monomial, ...], ...]


class TermCliques(ConstraintReduction):
    keeps_moments = False

    def reduce(self, constraint: SOSConstraint) -> SOSConstraint:
        basis = constraint.basis
        if not (basis.term_rounds and constraint.can_list_blocks):
            return constraint
        terms = frozenset(filter(None, constraint.target.support.terms))
        return replace(constraint, basis=replace(basis, blocks=_blocks(terms, basis.term_rounds)))


@lru_cache(maxsize=2)  # an attempt asks when it is sized, and again when it is compiled
def _blocks(terms: frozenset[Monomial], rounds: int) -> Blocks:
    """Each further round adds to the terms all that the last one's blocks can reach."""
    if rounds > 1:
        pairs = (pair for block in _blocks(terms, rounds - 1) for pair in combinations(block, 2))
        terms = terms.union(tuple(sorted(a + b)) for a, b in pairs)
    basis = _basis(terms, every_root=rounds > 1)
    number = {m: k for k, m in enumerate(basis)}
    ties: list[tuple[int, ...]] = list(zip(range(len(basis))))
    for m in terms.union(tuple(sorted(z + z)) for z in basis):
        ties += [(number[a], number[b]) for a, b in _splits(m) if a in number and b in number]
    # Every square must be able to vanish at a minimiser, so every block has the constant.
    cliques = merged_cliques(chordal_cliques(ties), lambda size: (size + 1) ** 4)
    return tuple(((), *map(basis.__getitem__, sorted(own))) for own in cliques) or (((),),)


def _basis(terms: Collection[Monomial], every_root: bool) -> list[Monomial]:
    """The variables, the roots of their even powers, and then what the other terms need."""
    basis: set[Monomial] = {(x,) for m in terms for x in m}
    even = [m for m in terms if m[::2] == m[1::2]]
    basis.update(m[::2] for m in even if every_root or m[0] == m[-1])

    def missed(some: Collection[Monomial]) -> list[Monomial]:
        return [m for m in some if m not in basis and not any(map(basis.issuperset, _splits(m)))]

    basis.update(m[::2] for m in missed(even))
    roots = basis.union(m[::2] for m in even)
    half = max(map(len, basis), default=0)
    for m in missed(terms):
        splits = [pair for pair in _splits(m) if len(pair[1]) <= half]
        basis.update(*(list(filter(roots.issuperset, splits)) or splits))
    return sorted(sorted(basis), key=len)


def _splits(m: Monomial) -> Iterator[tuple[Monomial, Monomial]]:
    """Each way to write a monomial as a product of two that are not 1, the shorter first."""
    factor = m.__getitem__
    for a, b in _split_places(tuple(map(m.index, m))):
        yield tuple(map(factor, a)), tuple(map(factor, b))


@cache
def _split_places(shape: tuple[int, ...]) -> list[tuple[list[int], list[int]]]:
    exponents = {place: shape.count(place) for place in shape}
    if prod(k + 1 for k in exponents.values()) > MAX_DIVISORS:
        raise TooLarge(f"a term is past the limit of {MAX_DIVISORS:,} divisors")
    choices = product(*(range(k + 1) for k in exponents.values()))
    divisors = [
        [x for x, k in zip(exponents, own, strict=True) for _ in range(k)] for own in choices
    ]
    pairs = zip(divisors, reversed(divisors), strict=True)
    return [(a, b) for a, b in pairs if a and (len(a), a) <= (len(b), b)]
