"""Short ways to write the terms of an identity, for proofs that need no search."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace

from flint import fmpq

from sosproof.core.algebra import CONTRADICTION, Monomial, Polynomial, Relation, Sign
from sosproof.core.algebra.sums.components import Index
from sosproof.core.kernel import Gram, Identity, Multiple, Product, Squares, Step, Term
from sosproof.core.kernel.squares import explicit
from sosproof.core.kernel.steps import MatrixTerm, Summand, Summed, summand

ZERO, ONE = Polynomial.of(0), Polynomial.of(1)


def squares(pairs: Iterable[tuple[fmpq | int, Polynomial]], *premises: Step) -> Product:
    """Σ weight·p², times the premises."""
    return Product(Squares(tuple((fmpq(w), p) for w, p in pairs if w and p)), premises)


def times(weight: fmpq | int, *premises: Step) -> Product:
    """A nonnegative number times the premises."""
    return squares([(weight, ONE)], *premises)


def scaled(weight: fmpq | int, premise: Step, sign: Sign) -> Term:
    """A number times a premise of this sign. Only an equation takes a negative one."""
    return Multiple(Polynomial.of(weight), premise) if sign is Sign.ZERO else times(weight, premise)


def over(
    term: Summand,
    indices: Iterable[Index],
    renamings: Iterable[Mapping[Index, Index]] = (),
    sizes: Mapping[str, int] = {},
) -> Term:
    """The term summed, with only the fields that change anything."""
    moves = tuple({i: j for i, j in new.items() if i != j} for new in renamings)
    powers = {size: k for size, k in sizes.items() if k}
    found = Summed(term, tuple(indices), moves if any(moves) else (), powers)
    return found if found.over or found.renamings or powers else term


def rescaled(term: Term, weight: fmpq) -> Term:
    """By a number. It may be negative only for a `Multiple`."""
    match term:
        case Summed():
            return replace(term, term=summand(rescaled(term.term, weight)))
        case Product():
            return squares(((w * weight, p) for w, p in explicit(term.sigma)), *term.premises)
        case Multiple():
            return Multiple(term.factor * weight, term.premise)
    return MatrixTerm(tuple((w * weight, u) for w, u in term.vectors), term.premise)


def negated(multiples: Iterable[Multiple]) -> list[Multiple]:
    return [Multiple(-term.factor, term.premise) for term in multiples]


def contradiction(*terms: Term) -> Identity:
    """Prove −1 >= 0 from terms that add up to zero, of which one is strictly positive."""
    return Identity(CONTRADICTION, (), multiplier=Identity(ZERO > 0, terms))


def ex_falso(claim: Relation, refutation: Step) -> Identity:
    """Any claim, from a proof of −1 >= 0."""
    if claim.sign is not Sign.POSITIVE:
        return Identity(claim, (Multiple(-claim.polynomial, refutation),))
    return Identity(claim, (times(1), Multiple(1 - claim.polynomial, refutation)))


def square_count(terms: Iterable[Term]) -> int:
    return sum(len(explicit(t.sigma)) if isinstance(t, Product) else 1 for t in terms)


def merged(terms: Iterable[Term]) -> tuple[Term, ...]:
    """One list of squares for each set of premises, with equal squares added up."""
    lists: dict[tuple[Step, ...], dict[Polynomial, fmpq]] = {}
    others: list[Term] = []
    for term in terms:
        if isinstance(term, Product) and isinstance(term.sigma, Squares):
            weights = lists.setdefault(term.premises, defaultdict(fmpq))
            for weight, p in term.sigma.squares:
                weights[p] += weight
        else:
            others.append(term)
    products = []
    for premises, weights in lists.items():
        highest_first = sorted(weights.items(), key=lambda item: -item[0].degree)
        products.append(Product(Squares(tuple((w, p) for p, w in highest_first)), premises))
    return (*products, *others)


def from_absurdity(claim: Relation, absurd: Step) -> Identity:
    """Any claim, from a proof of 0 > 0: a positive multiplier that takes everything to 0."""
    return Identity(claim, (times(1, absurd),) if claim.sign is Sign.POSITIVE else (), absurd)


def by_monomial(p: Polynomial, names: Container[str]) -> dict[Monomial, Polynomial]:
    """The coefficients of p, as a polynomial in these names."""
    parts: dict[Monomial, dict[Monomial, fmpq]] = defaultdict(dict)
    for m, c in p.terms.items():
        parts[tuple(x for x in m if x in names)][tuple(x for x in m if x not in names)] = c
    return {m: Polynomial(terms) for m, terms in parts.items()}


def scaled_gram(gram: Gram, factor: fmpq) -> Gram:
    if factor == 1:
        return gram
    remainder = tuple((i, j, value * factor) for i, j, value in gram.remainder)
    return Gram(gram.basis, gram.scale * factor, gram.factor, remainder)
