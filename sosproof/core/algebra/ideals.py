"""The equations that take a monomial to a monomial or to zero: x² = x, x² = 1 and xy = 0."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from flint import fmpq

from sosproof.core.algebra.budget import FACTOR, TERM, spend
from sosproof.core.algebra.division import BOOLEAN, PLUS_MINUS, square_rule
from sosproof.core.algebra.polynomial import Polynomial, collect
from sosproof.core.algebra.relation import Hypothesis, Sign
from sosproof.core.algebra.terms import Monomial
from sosproof.errors import TooLarge

MAX_MONOMIALS = 1_000_000


class MonomialIdeal:
    def __init__(self, generators: Iterable[Monomial] = ()) -> None:
        self.generators = dict.fromkeys(generators)
        spend(FACTOR * sum(len(g) ** 2 for g in self.generators))
        self.prefixes = {g[:k] for g in self.generators for k in range(len(g))}

    def __bool__(self) -> bool:
        return bool(self.generators)

    def divisor(self, monomial: Monomial) -> Monomial | None:
        """A generator that divides the monomial."""
        begun: dict[Monomial, None] = {(): None}  # the prefixes of generators that divide it
        for x in monomial:
            for prefix in list(begun):
                if (longer := (*prefix, x)) in self.generators:
                    return longer
                if longer in self.prefixes:
                    spend(len(monomial) * (10 + len(longer)))
                    begun[longer] = None
        return None

    def divide(self, p: Polynomial) -> tuple[Polynomial, dict[Monomial, Polynomial]]:
        """The remainder, and the quotient by each generator."""
        if not self:
            return p, {}
        remainder = {}
        quotients: dict[Monomial, dict[Monomial, fmpq]] = defaultdict(dict)
        for m, c in p.terms.items():
            if generator := self.divisor(m):
                rest = list(m)
                for x in generator:
                    rest.remove(x)
                quotients[generator][tuple(rest)] = c
            else:
                remainder[m] = c
        return Polynomial(remainder), {g: Polynomial(terms) for g, terms in quotients.items()}


class Quotient:
    """Polynomials modulo those of some relations that are such equations.

    They form a Gröbner basis, so each monomial has one normal form, of no higher degree. That is
    why a monomial equation counts only if it has no ±1 variable, and no square of a boolean.
    """

    def __init__(self, relations: Sequence[Hypothesis] = ()) -> None:
        found = filter(None, map(square_rule, reversed(relations)))  # so that the first counts
        self.rules = {x: rule for x, rule in found if rule in (BOOLEAN, PLUS_MINUS)}
        equations = (r.rows[0][0].terms for r in relations if r.sign is Sign.ZERO)
        self.ideal = MonomialIdeal(
            m
            for m in (min(terms) for terms in equations if len(terms) == 1)
            if m and PLUS_MINUS not in map(self.rules.get, m) and self.without_squares(m) == m
        )

    def without_squares(self, monomial: Monomial) -> Monomial:
        if len(set(monomial)) == len(monomial):
            return monomial
        kept: list[str] = []
        for x in monomial:
            if not (kept and kept[-1] == x and x in self.rules):
                kept.append(x)
            elif not self.rules[x][0]:  # x² = 1
                kept.pop()
        return tuple(kept)

    def is_standard(self, monomial: Monomial) -> bool:
        """Whether it is its own normal form."""
        return self.without_squares(monomial) == monomial and not (
            self.ideal and self.ideal.divisor(monomial)
        )

    def normal_form(self, p: Polynomial) -> Polynomial:
        reduced = collect((self.without_squares(m), c) for m, c in p.terms.items())
        return self.ideal.divide(reduced)[0]

    def standard_monomials(self, names: Sequence[str], degree: int) -> list[Monomial]:
        """By degree, and then in the order of the names, which must be sorted."""
        first = {x: k + (x in self.rules) for k, x in enumerate(names)}
        every, level = list[Monomial]([()]), list[Monomial]([()])
        for k in range(1, degree + 1):
            starts = [first[m[-1]] if m else 0 for m in level]
            count = len(names) * len(level) - sum(starts)
            spend(count * (TERM + FACTOR * k))
            if len(every) + count > MAX_MONOMIALS:
                raise TooLarge(f"its degree is past the limit of {MAX_MONOMIALS:,} monomials")
            longer = ((*m, x) for m, at in zip(level, starts, strict=True) for x in names[at:])
            level = [m for m in longer if not self.ideal.divisor(m)] if self.ideal else list(longer)
            if not level:
                break
            every += level
        return every
