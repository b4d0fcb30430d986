"""Division by indexed equations, such as w[i]² = w[i], wherever they fit inside a sum."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from flint import fmpq

from sosproof.core.algebra import Monomial, Polynomial, terms, total
from sosproof.core.algebra.polynomial import SUMS
from sosproof.core.algebra.sums.components import DELTA
from sosproof.core.algebra.terms import Terms
from sosproof.core.kernel import Multiple, Term
from sosproof.exact.facts import Fact
from sosproof.exact.matching import Consequence, Opened, Pattern, SymmetricMatrices, atoms_of
from sosproof.exact.terms import over

MAX_MONOMIALS = 20_000  # that are searched for overlaps

Weighted = tuple[Polynomial, Consequence]


class Rewriter:
    """Each equation rewrites its leading term. Sums get no index whose name is `taken`."""

    def __init__(self, equations: Sequence[Fact], taken: Iterable[str] = ()) -> None:
        self.taken, self.symmetric = set(taken), SymmetricMatrices(equations)
        self.patterns: list[Pattern] = []
        for e in (e for e in equations if self.symmetric(e.polynomial)):
            top = max(map(_rank, e.polynomial.terms))
            leads = sorted(m for m in e.polynomial.terms if _rank(m) == top)
            self.patterns += (Pattern(e, m, len(leads) > 1) for m in leads)
        self.rule, self.reduced = cache(self._rule), cache(self._reduced)
        self.others = cache(self._others)

    def remainder(self, p: Polynomial) -> Polynomial:
        if not (self.patterns and (p := self.symmetric(p))):
            return self.symmetric(p)
        parts = ((n, c * k) for m, c in p.terms.items() for n, k in self.reduced(m).items())
        return Polynomial({m: c for m, c in terms.include({}, parts).items() if c}, SUMS)

    def divide(self, p: Polynomial, more: Iterable[Weighted] = ()) -> tuple[Polynomial, list[Term]]:
        """The remainder of p less some consequences, and terms that add up to the rest of p."""
        used, steps = list[Weighted](), list(more)
        while True:
            used += steps
            p -= total(weight * each.value for weight, each in steps)
            rules = ((m, c, self.rule(m)) for m, c in self.symmetric(p).terms.items())
            if not (steps := [(Polynomial.of(c / r[0].terms[m]), r[1]) for m, c, r in rules if r]):
                break
        for m, c in p.terms.items() if self.symmetric.patterns else ():
            used += (
                (Polynomial.of(c * k), flip) for k, flip in self.symmetric.flips(m, self.taken)
            )
        return self.symmetric(p), _terms(used)

    def overlaps(self, polynomials: Iterable[Polynomial]) -> dict[Polynomial, Consequence]:
        """What else vanishes, among the monomials that dividing these meets, by its remainder.

        These are Buchberger's S-polynomials: a monomial may be rewritten in two ways.
        """
        found: dict[Polynomial, tuple[Polynomial, Consequence]] = {}
        seen = dict.fromkeys(m for p in polynomials for m in self.symmetric(p).terms)
        queue = list(seen) if self.patterns else []
        # An equation such as (N − 1)·x = 1 would lead to ever higher powers of N.
        most = max((len(m) - len(unsized(m)) for m in queue), default=0)
        for m in queue:  # it grows on the way
            for value, each in self.others(m):
                if rest := self.remainder(value):
                    found.setdefault(rest / rest.lead, (rest, each))
            for value, _ in filter(None, [self.rule(m), *self.others(m)]):
                near = (n for n in value.terms if len(n) - len(unsized(n)) <= most)
                queue += (n for n in near if n not in seen and len(seen) < MAX_MONOMIALS)
                seen |= dict.fromkeys(value.terms)
        return dict(found.values())

    def _reduced(self, m: Monomial) -> Terms:
        if not (rule := self.rule(m)):
            return {m: fmpq(1)}
        return self.remainder(Polynomial({m: fmpq(1)}) - rule[0] / rule[0].terms[m]).terms

    def _rule(self, m: Monomial) -> Weighted | None:
        """A consequence whose value, which comes first, has m for its leading monomial."""
        return next((c for c in self._consequences(m) if max(c[0].terms, key=_order) == m), None)

    def _others(self, m: Monomial) -> list[Weighted]:
        return list(self._consequences(m, overlapping=True))

    def _consequences(self, m: Monomial, overlapping: bool = False) -> Iterator[Weighted]:
        """Those that hold m. If `overlapping`, just those that may differ from the first."""
        symbols = Counter(symbol for symbol, _ in atoms_of(m))
        if not (patterns := [p for p in self.patterns if p.symbols <= symbols]):
            return
        opened, first = Opened(m), None
        for pattern in patterns:
            for places, image in pattern.matches(opened, self.symmetric.patterns):
                atoms = {opened.atoms[k] for k in places}
                is_apart, first = first is None or first.isdisjoint(atoms), first or atoms
                if not (overlapping and is_apart and not pattern.is_tied):
                    each = pattern.consequence(opened, places, image, self.taken)
                    if value := self.symmetric(each.value):
                        yield value, each


def unsized(m: Monomial) -> Monomial:
    return tuple(x for x in m if not getattr(x, "size", ""))


def _rank(m: Monomial) -> tuple[int, int, list[str]]:
    """An order that products and sums keep: by degree, by number of indices, and by symbols."""
    atoms = [atom for atom in atoms_of(m) if atom[0] != DELTA]
    return len(atoms), sum(len(at) for _, at in atoms), sorted(symbol for symbol, _ in atoms)


def _order(m: Monomial) -> tuple[object, ...]:
    return _rank(m), len(m), m


def _terms(used: Iterable[Weighted]) -> list[Term]:
    factors = defaultdict(list)
    for weight, each in used:
        factors[each.equation, each.renaming, each.indices].append(weight * each.factor)
    return [
        over(Multiple(h, equation.step), indices, [dict(renaming)])
        for (equation, renaming, indices), parts in factors.items()
        if (h := total(parts))
    ]
