"""The sign changes of the variables that leave some monomials as they are."""

from collections.abc import Iterable

from sosproof.core.algebra.budget import spend
from sosproof.core.algebra.terms import Monomial


class Parities:
    """Sorts monomials by how those sign changes act on them. Class 0 is left unchanged.

    A class is a set of variables with odd exponents, modulo those of the given monomials. That
    is linear algebra over GF(2), as in Löfberg, "Pre- and post-processing sum-of-squares programs
    in practice" (2009).
    """

    def __init__(self, terms: Iterable[Monomial]) -> None:
        monomials = set(terms)
        # A variable that is alone odd in a term cannot change sign. With no bit, it costs nothing.
        odd = ({x for x in m if m.count(x) % 2} for m in monomials if len(m) in (1, 3, 5))
        self.fixed = {x for names in odd if len(names) == 1 for x in names}
        free = {x for m in monomials for x in m} - self.fixed
        self.bit = {x: k for k, x in enumerate(sorted(free))}
        self.echelon: dict[int, int] = {}  # by highest bit
        for monomial in sorted(monomials, key=len):
            if len(self.echelon) == len(self.bit):
                break
            if rest := self(monomial):
                self.echelon[rest.bit_length()] = rest

    def __call__(self, monomial: Monomial) -> int:
        odd = rest = steps = 0
        for x in monomial:
            if x not in self.fixed:
                odd ^= 1 << self.bit.setdefault(x, len(self.bit))
        while top := odd.bit_length():
            steps += 1
            if top in self.echelon:
                odd ^= self.echelon[top]
            else:
                odd, rest = odd ^ 1 << top - 1, rest | 1 << top - 1
        spend((len(monomial) + steps) * (20 + len(self.bit) // 128))
        return rest

    @property
    def are_trivial(self) -> bool:
        return len(self.echelon) == len(self.bit)
