"""Small steps that the stronger rules build around what a solver finds."""

from collections.abc import Callable, Iterator, Sequence

from flint import fmpq

from sosproof.core.algebra import Polynomial, Relation, Sign, product, total
from sosproof.core.kernel import Assume, Cases, Identity, Product, Step, Term
from sosproof.core.kernel.squares import explicit
from sosproof.exact.facts import Fact, multiplied
from sosproof.exact.terms import ZERO, from_absurdity, merged, squares, times

MAX_EQUATIONS = 12

Piece = tuple[fmpq, Polynomial, list[Fact]]  # w·p²·Πg


def divided(
    claim: Relation,
    terms: tuple[Term, ...],
    axes: Sequence[Polynomial],
    power: int,
    under: Callable[[Relation], Step | None],
) -> Step | None:
    """The claim, from terms that add up to it times a power of m = Σp² over the axes.

    If m can vanish, `under` must prove the claim from m <= 0.
    """
    m = total(p * p for p in axes)
    known = Identity(m > 0, (squares((1, p) for p in axes),)) if m.constant else Assume(m > 0)
    multiplier = multiplied([Fact(m > 0, known)] * power).step if power > 1 else known
    step = Identity(claim, terms, multiplier)
    if m.constant:
        return step
    origin = under(m <= 0)
    return origin and Cases(m, ((">", step), ("<=", origin)))


def by_contradiction(claim: Relation, absurd: Step) -> Cases:
    """An inequality, from a proof of 0 > 0 that assumes its negation."""
    opposite = "<=" if claim.sign is Sign.POSITIVE else "<"
    branches = ((claim.sign.value, Assume(claim)), (opposite, from_absurdity(claim, absurd)))
    return Cases(claim.polynomial, branches)


def roots(terms: Sequence[Term], facts: Sequence[Fact]) -> list[Polynomial]:
    """Polynomials that vanish wherever these nonnegative terms all do. The simplest few."""
    equations = [_equation(piece) for piece in _pieces(terms, facts)]
    return sorted(equations, key=_complexity)[:MAX_EQUATIONS]


def vanishing(terms: Sequence[Term], facts: Sequence[Fact]) -> Iterator[Fact]:
    """The lowest of those equations with their proofs, from terms that add up to zero."""
    pieces = _pieces(terms, facts)
    equations = list(map(_equation, pieces))
    order = sorted(range(len(pieces)), key=lambda k: _complexity(equations[k]))
    distinct = {(equations[k] == 0).normalized(): k for k in reversed(order)}
    lowest = [
        k
        for k in order
        if k in distinct.values() and equations[k].degree <= equations[order[0]].degree + 1
    ]
    chosen = lowest[:MAX_EQUATIONS]

    def term(k: int, *more: Step) -> Product:
        weight, p, factors = pieces[k]
        return squares([(weight, p)], *(g.step for g in factors), *more)

    values = {
        k: product([pieces[k][0] * pieces[k][1] ** 2, *(g.polynomial for g in pieces[k][2])])
        for k in chosen
    }
    rest = [
        *(term(k) for k in order if k not in chosen),
        *(t for t in terms if not isinstance(t, Product)),
    ]
    bound = Identity(total(values.values()) <= 0, merged(rest))
    for k in chosen:
        (weight, _, factors), e = pieces[k], equations[k]
        weak = [g.step for g in factors if not g.is_strict]
        strict = [g.step for g in factors if g.is_strict]
        # These add up to −w·e²·Π(strict g).
        opposite = (times(1, bound, *weak), *(term(j, *weak) for j in chosen if j != k))
        branches: list[tuple[str, Step]] = [("=", Assume(e == 0))]
        for symbol, side in ((">", Assume(e > 0)), ("<", Assume(e < 0))):
            absurd = Identity(ZERO > 0, (times(weight, side, side, *strict), *merged(opposite)))
            branches.append((symbol, from_absurdity(e == 0, absurd)))
        yield Fact(e == 0, Cases(e, tuple(branches)))


def _pieces(terms: Sequence[Term], facts: Sequence[Fact]) -> list[Piece]:
    fact = {f.step: f for f in facts}
    return [
        (weight, p, [fact[premise] for premise in term.premises])
        for term in terms
        if isinstance(term, Product)
        for weight, p in explicit(term.sigma)
    ]


def _equation(piece: Piece) -> Polynomial:
    """From w·p²·Πg = 0, it is p·Πg = 0 over the g that are not strict."""
    return product([piece[1], *(g.polynomial for g in piece[2] if not g.is_strict)])


def _complexity(p: Polynomial) -> tuple[int, int]:
    return p.degree, len(p.terms)
