"""Any relations in one variable: a point that satisfies them all, or a refutation by cases."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import prod

from flint import fmpq, fmpq_poly

from sosproof.core.algebra import Relation, Sign, compare
from sosproof.core.algebra.points import Evaluation, Point, Side
from sosproof.core.algebra.univariate import X, dense, sparse
from sosproof.core.kernel import Assume, Cases, Multiple, Step, Term
from sosproof.exact.facts import Fact
from sosproof.exact.terms import ONE, ZERO, contradiction, times
from sosproof.exact.univariate.intervals import Interval
from sosproof.exact.univariate.roots import Roots

ALLOWED = {Sign.NONNEGATIVE: {0, 1}, Sign.POSITIVE: {1}, Sign.ZERO: {0}}


class Cells:
    """The line, cut at the real roots of the facts. No fact changes sign within a cell.

    Cell 2k is the open interval around `samples[k]`, and cell 2k + 1 is the root of the
    irreducible `minimal[k]` that follows it.
    """

    def __init__(self, name: str, facts: Sequence[Fact]) -> None:
        self.name, self.facts = name, sorted(facts, key=lambda fact: fact.relation.degree)
        polynomials = [dense(fact.polynomial) for fact in self.facts]
        irreducible = {tuple(h.coeffs()): h for g in polynomials for h, _ in g.factor()[1]}.values()
        self.samples = Roots.of(prod(irreducible, start=X**0)).separators
        self.minimal = [
            next(h for h in irreducible if h(a) * h(b) < 0) for a, b in pairwise(self.samples)
        ]
        self.signs = [list(self._signs(g)) for g in polynomials]

    def solutions(self) -> list[fmpq | None]:
        """A point of each cell where every fact holds, or None for an irrational root."""
        return list(map(self._point, self._holding()))

    def irrational_solution(self) -> Point | None:
        """A root where every fact holds. Bisection narrows it until intervals can tell so."""
        for k in (cell // 2 for cell in self._holding() if self._point(cell) is None):
            h, (low, high) = self.minimal[k], self.samples[k : k + 2]
            for places in (12, 24, 48, 66):
                while high - low > fmpq(10) ** -places:
                    middle = (low + high) / 2
                    low, high = (middle, high) if h(low) * h(middle) > 0 else (low, middle)
                point = Point({}, {self.name: Side.around(low, places, sparse(h, self.name))})
                truths = map(Evaluation(point).truth, (fact.relation for fact in self.facts))
                if point.exists() and all(truths):
                    return point
        return None

    def _holding(self) -> list[int]:
        return [
            cell
            for cell, signs in enumerate(zip(*self.signs, strict=True))
            if all(s in ALLOWED[f.relation.sign] for s, f in zip(signs, self.facts, strict=True))
        ]

    def refutation(self) -> Step:
        """Refute facts that have no solution, by bisection of the cells."""
        return self._refute(0, len(self.minimal), Interval(self.name))

    def _signs(self, g: fmpq_poly) -> Iterator[int]:
        for k, sample in enumerate(self.samples):
            yield (sign := _sign(g(sample)))
            if k < len(self.minimal):
                yield sign if g % self.minimal[k] else 0

    def _point(self, cell: int) -> fmpq | None:
        if cell % 2 == 0:
            return self.samples[cell // 2]
        h = self.minimal[cell // 2]
        return -h[0] / h[1] if h.degree() == 1 else None

    def _refute(self, first: int, last: int, interval: Interval) -> Step:
        """Refute them between two samples. The outermost samples stand for ±∞."""
        for fact, signs in zip(self.facts, self.signs, strict=True):
            seen = set(signs[2 * first : 2 * last + 1])
            if not seen & ALLOWED[fact.relation.sign] and not seen >= {-1, 1}:
                side = max(seen, key=abs) or -1
                opposite = compare(side * fact.polynomial, ">=" if 0 in seen else ">", ZERO)
                return _contradict(times(1, _proved(interval, opposite)), fact, side)
        if last == first + 1:
            return self._at_root(first, interval)
        middle = (first + last) // 2
        cut = X - self.samples[middle]
        branches = tuple(
            (symbol, self._refute(*span, interval.within(g, Assume(sparse(g, self.name) >= 0))))
            for symbol, g, span in (("<=", -cut, (first, middle)), (">=", cut, (middle, last)))
        )
        return Cases(sparse(cut, self.name), branches)

    def _at_root(self, k: int, interval: Interval) -> Step:
        """Split on the sign of the root's own polynomial, so that no irrational number is named."""
        h = self.minimal[k]
        root = sparse(h, self.name)
        # A fact that fails just at the root is strict, and vanishes there.
        fact, _ = self._failing(2 * k + 1)
        quotient = sparse(dense(fact.polynomial) // h, self.name)
        branches = [("=", _contradict(Multiple(-quotient, Assume(root == 0)), fact, -1))]
        for cell in (2 * k, 2 * k + 2):
            fact, side = self._failing(cell)
            direction = _sign(h(self.samples[cell // 2]))
            rest, powers = side * dense(fact.polynomial), []
            while not rest % h:
                rest //= direction * h
                powers.append(Assume(direction * root > 0))
            term = times(1, _proved(interval, sparse(rest, self.name) > 0), *powers)
            branches.append((">" if direction > 0 else "<", _contradict(term, fact, side)))
        return Cases(root, tuple(branches))

    def _failing(self, cell: int) -> tuple[Fact, int]:
        return next(
            (fact, signs[cell])
            for fact, signs in zip(self.facts, self.signs, strict=True)
            if signs[cell] not in ALLOWED[fact.relation.sign]
        )


def _sign(value: fmpq) -> int:
    return (value > 0) - (value < 0)


def _proved(interval: Interval, claim: Relation) -> Step:
    step = interval.prove(claim)
    assert step is not None, "the table of signs says that the claim holds"
    return step


def _contradict(term: Term, fact: Fact, side: int) -> Step:
    """−1 >= 0, from a fact about g and a term equal to side·g, one of them strict."""
    opposite = Multiple(ONE * -side, fact.step) if fact.is_equation else times(1, fact.step)
    return contradiction(term, opposite)
