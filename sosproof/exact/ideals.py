"""Division by equations that are single monomials, such as xy = 0."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from flint import fmpq

from sosproof.core.algebra import Monomial, Polynomial


class MonomialIdeal:
    def __init__(self, generators: Iterable[Monomial] = ()) -> None:
        self.generators = dict.fromkeys(generators)
        self._by_first: dict[str, list[Monomial]] = defaultdict(list)
        for generator in self.generators:
            self._by_first[generator[0]].append(generator)

    def __bool__(self) -> bool:
        return bool(self.generators)

    def divisor(self, monomial: Monomial) -> Monomial | None:
        """A generator that divides the monomial."""
        present = set(monomial)
        for x in monomial:
            for g in self._by_first.get(x, ()):
                if present.issuperset(g) and all(g.count(y) <= monomial.count(y) for y in g):
                    return g
        return None

    def divide(self, p: Polynomial) -> tuple[Polynomial, dict[Monomial, Polynomial]]:
        """The remainder, and the quotient by each generator."""
        if not self:
            return p, {}
        remainder = {}
        quotients: dict[Monomial, dict[Monomial, fmpq]] = defaultdict(dict)
        for m, c in p.terms.items():
            if generator := self.divisor(m):
                quotients[generator][tuple((Counter(m) - Counter(generator)).elements())] = c
            else:
                remainder[m] = c
        return Polynomial(remainder), {g: Polynomial(terms) for g, terms in quotients.items()}
