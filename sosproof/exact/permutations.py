"""Permutations of the variables that may also change their signs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

from sosproof.core.algebra import Hypothesis, Monomial, Polynomial, Relation


@dataclass(frozen=True)
class Permutation:
    """It replaces x by sign·y, for each (x, y, sign) in `moves`."""

    moves: tuple[tuple[str, str, int], ...]

    @staticmethod
    def of(moves: Iterable[tuple[str, str, int]]) -> Permutation:
        return Permutation(tuple(sorted(m for m in moves if m[1:] != (m[0], 1))))

    @cached_property
    def images(self) -> Mapping[str, str]:
        return {x: y for x, y, _ in self.moves}

    @cached_property
    def signs(self) -> Mapping[str, int]:
        return {x: sign for x, _, sign in self.moves if sign < 0}

    def monomial(self, m: Monomial) -> tuple[Monomial, int]:
        image = tuple(sorted(map(self.images.get, m, m)))
        return image, prod(self.signs.get(x, 1) for x in m) if self.signs else 1

    def __call__(self, p: Polynomial) -> Polynomial:
        moved = zip(map(self.monomial, p.terms), p.terms.values(), strict=True)
        return Polynomial({m: c if sign > 0 else -c for (m, sign), c in moved})

    def relation(self, r: Relation) -> Relation:
        return Relation(self(r.polynomial), r.sign)

    def unmatched(self, relations: Sequence[Hypothesis]) -> Hypothesis | None:
        """A relation whose image is not among them, up to scaling."""
        known = {r.normalized() for r in relations}
        scalar = (r for r in relations if isinstance(r, Relation))
        return next((r for r in scalar if self.relation(r).normalized() not in known), None)
