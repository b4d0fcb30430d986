"""Intervals with proved bounds, and Putinar proofs of signs on them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from flint import fmpq, fmpq_poly

from sosproof.core.algebra import Relation, Sign
from sosproof.core.algebra.univariate import X, dense, sparse
from sosproof.core.kernel import Identity, Step, Term
from sosproof.exact.terms import squares
from sosproof.exact.univariate.coefficients import End, odd_part
from sosproof.exact.univariate.lukacs import PLAIN, UV, Factor, U, V, decompose, factors


@dataclass(frozen=True)
class Interval:
    """low <= x <= high, with u = x − low and v = high − x.

    For each of u, v and u·v, `proofs` has a scale and a proof that this multiple is nonnegative.
    """

    name: str
    low: End = None
    high: End = None
    proofs: Mapping[Factor, tuple[fmpq, Step]] = field(default_factory=dict)

    def within(self, g: fmpq_poly, proof: Step) -> Interval:
        """Intersect with g >= 0, if g is linear, or is concave with two rational roots."""
        lead, ends = g.leading_coefficient(), sorted(root for root, _ in g.roots())
        known = (abs(lead), proof)
        if g.degree() == 1:
            low, high = (ends[0], None) if lead > 0 else (None, ends[0])
            return self._intersection(Interval(self.name, low, high, {U if lead > 0 else V: known}))
        if g.degree() != 2 or lead > 0 or len(ends) != 2:
            return self
        both = Interval(self.name, ends[0], ends[1], {UV: known})
        # u·(u + v) = u² + u·v, and u + v is the width.
        share, sides = 1 / (ends[1] - ends[0]), factors(*ends)
        proofs = {
            key: both._derived(sides[key], (PLAIN, share, sides[key]), (UV, share, X**0))
            for key in (U, V)
        }
        return self._intersection(Interval(self.name, ends[0], ends[1], {**proofs, UV: known}))

    def supersets(self) -> Iterator[Interval]:
        """From the line down to the interval itself, so that a proof assumes the least."""
        for low in dict.fromkeys([None, self.low]):
            for high in dict.fromkeys([None, self.high]):
                if low is None or high is None or low < high:
                    yield Interval(self.name, low, high, self.proofs)

    def prove(self, claim: Relation) -> Step | None:
        """A proof of an inequality, or None if it fails somewhere on the closed interval."""
        f, available = dense(claim.polynomial), factors(self.low, self.high)
        if not f:
            return None if claim.sign is Sign.POSITIVE else Identity(claim, ())
        s, inner, ends = X**0, f, PLAIN
        if claim.sign is not Sign.POSITIVE:
            s, inner = odd_part(f)
            ends = frozenset().union(
                *(key for key in (U, V) if key in available and not inner % available[key])
            )
        if (parts := decompose(inner // available[ends], self.low, self.high)) is None:
            return None
        # A factor u or v that occurs twice moves into the square.
        terms = tuple(
            self._term(key ^ ends, ((w, p * available[key & ends]) for w, p in pairs))
            for key, pairs in parts.items()
        )
        if not s.degree():
            return Identity(claim, terms)
        if not inner.degree():
            return Identity(claim, (self._term(PLAIN, [(inner[0], s)]),))
        rest = Identity(sparse(inner, self.name) >= 0, terms)
        return Identity(claim, (squares([(1, sparse(s, self.name))], rest),))

    def _intersection(self, other: Interval) -> Interval:
        is_higher = self.low is None or (other.low is not None and other.low > self.low)
        is_lower = self.high is None or (other.high is not None and other.high < self.high)
        below, above = other if is_higher else self, other if is_lower else self
        if below is above:
            return below
        proofs = {key: by.proofs[key] for key, by in ((U, below), (V, above)) if key in by.proofs}
        both = Interval(self.name, below.low, above.high, proofs)
        if both.low is None or both.high is None or both.low >= both.high:
            return both
        # u·v·(u + v) = v²·u + u²·v, which needs no product of hypotheses.
        share, sides = 1 / (both.high - both.low), factors(both.low, both.high)
        product = both._derived(sides[UV], (U, share, sides[V]), (V, share, sides[U]))
        return Interval(self.name, both.low, both.high, {**proofs, UV: product})

    def _derived(self, g: fmpq_poly, *parts: tuple[Factor, fmpq, fmpq_poly]) -> tuple[fmpq, Step]:
        terms = tuple(self._term(key, [(weight, p)]) for key, weight, p in parts)
        return fmpq(1), Identity(sparse(g, self.name) >= 0, terms)

    def _term(self, key: Factor, pairs: Iterable[tuple[fmpq, fmpq_poly]]) -> Term:
        if key == PLAIN:
            return squares((weight, sparse(p, self.name)) for weight, p in pairs)
        scale, proof = self.proofs[key]
        return squares(((weight / scale, sparse(p, self.name)) for weight, p in pairs), proof)
