"""Claims that hold for a reason that can be read off, with no search."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import prod

from flint import fmpq

from sosproof.core.algebra import CONTRADICTION, Monomial, Polynomial, Relation, Sign, product
from sosproof.core.algebra.factoring import factorization
from sosproof.core.algebra.polynomial import powers, sum_of_squares
from sosproof.core.kernel import Identity, Product, Squares, Step, Term
from sosproof.exact.facts import Fact, multiplied
from sosproof.exact.terms import ONE, ex_falso, from_absurdity, scaled, squares

Square = tuple[fmpq, Polynomial]  # weight·p²


def restated(claim: Relation, facts: Sequence[Fact]) -> Identity | None:
    """A claim that is zero, or a multiple of a fact that is at least as strong."""
    q = claim.polynomial
    if not q and claim.sign is not Sign.POSITIVE:
        return Identity(claim, ())
    for fact in facts:
        if fact.relation.rows[1:] or (g := fact.polynomial).terms.keys() != q.terms.keys():
            continue
        ratio, sign = q.lead / g.lead, fact.relation.sign
        is_strong = claim.sign in (sign, Sign.NONNEGATIVE) and (ratio > 0 or fact.is_equation)
        if is_strong and q.same(g * ratio):
            return Identity(claim, (scaled(ratio, fact.step, sign),))
    return None


def from_false_fact(claim: Relation, facts: Sequence[Fact]) -> Step | None:
    """Any claim, if some fact is a false relation between numbers."""
    for fact in facts:
        g = fact.relation
        if isinstance(g, Relation) and not g.degree and not g.holds_at({}):
            if not (c := g.polynomial.constant):
                return from_absurdity(claim, fact.step)
            return ex_falso(claim, Identity(CONTRADICTION, (scaled(-1 / c, fact.step, g.sign),)))
    return None


def evident(claim: Relation, facts: Sequence[Fact]) -> Step | None:
    """An inequality that is restated, or whose every term is a square times signed variables."""
    if step := next((f.step for f in facts if f.relation == claim), None) or restated(claim, facts):
        return step
    signs: dict[str, Fact] = {}
    for fact in facts:
        g = fact.polynomial
        is_sign = g.degree == 1 == len(g.terms) == len(fact.relation.rows) and g.lead > 0
        if is_sign and not fact.is_equation and (fact.is_strict or min(g.variables) not in signs):
            signs[min(g.variables)] = fact
    is_strict = claim.sign is Sign.POSITIVE
    terms = signed_terms(claim.polynomial, signs, is_strict)
    if terms is None or (is_strict and not is_positive(terms, facts)):
        return None
    return Identity(claim, tuple(terms))


def written_squares(q: Polynomial) -> tuple[list[Square], Polynomial]:
    """The squares that q was written with, and the rest of it."""
    names, degree, found = q.variables, q.degree, []
    for weight, (terms, exponent) in q.written.powers() if q.written else ():
        base = Polynomial(terms)
        if weight > 0 and base.degree * exponent <= degree and base.variables <= names:
            found.append((weight, Polynomial((base ** (exponent // 2)).terms)))
    return found, Polynomial((q - sum_of_squares(found)).terms)


def squares_and_constant(q: Polynomial) -> tuple[list[Square], fmpq] | None:
    """If q is no more than those, by how it was written and by its even terms."""
    found, rest = written_squares(q)
    halves = [(c, *_odd_and_half(m)) for m, c in rest.terms.items() if m]
    if any(c < 0 or odd for c, odd, _ in halves):
        return None
    return [*found, *((c, half) for c, _, half in halves)], rest.constant


def signed_terms(
    q: Polynomial, signs: Mapping[str, Fact], is_strict: bool = False
) -> list[Product] | None:
    """Each term of q as a square, times the facts that give the signs of some variables."""
    grouped: dict[Monomial, list[tuple[fmpq, Polynomial]]] = defaultdict(list)
    for m, c in q.terms.items():
        # As premises, strict facts show that the term is positive, which a square does not.
        cited = is_strict and all(x in signs and signs[x].is_strict for x in m)
        odd, half = (m, ONE) if cited else _odd_and_half(m)
        if c < 0 or not (odd in grouped or all(x in signs for x in odd)):
            return None
        grouped[odd].append((c, half))
    terms = []
    for odd, pairs in grouped.items():
        unit = prod((signs[x].polynomial.lead for x in odd), start=fmpq(1))
        terms.append(squares(((c / unit, p) for c, p in pairs), *(signs[x].step for x in odd)))
    return terms


@lru_cache(maxsize=1 << 14)  # the cells of a subdivision have the same monomials
def _odd_and_half(m: Monomial) -> tuple[Monomial, Polynomial]:
    exponents = powers(m)
    half = tuple(x for x, k in exponents for _ in range(k // 2))
    return tuple(x for x, k in exponents if k % 2), Polynomial.monomial(half)


def is_positive(terms: Sequence[Term], facts: Sequence[Fact]) -> bool:
    """Whether some term is a positive constant times strict facts."""
    strict = {f.step for f in facts if f.is_strict}
    return any(
        strict.issuperset(term.premises) and any(not p.degree for _, p in term.sigma.squares)
        for term in terms
        if isinstance(term, Product) and isinstance(term.sigma, Squares)
    )


def without_positive_factors(fact: Fact, facts: Sequence[Fact]) -> Fact:
    unit, exponents = factorization(fact.polynomial)
    proofs = {f: evident(f > 0, facts) for f in exponents if exponents.total() > 1}
    positive = [Fact(f > 0, step) for f in exponents.elements() if (step := proofs.get(f))]
    if not positive:
        return fact
    rest = unit * product(f for f in exponents.elements() if not proofs[f])
    relation, term = Relation(rest, fact.relation.sign), scaled(1, fact.step, fact.relation.sign)
    return Fact(relation, Identity(relation, (term,), multiplied(positive).step))
