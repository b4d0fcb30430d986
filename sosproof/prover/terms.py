"""Short ways to write the terms of an identity, for proofs that need no search."""

from collections.abc import Iterable

from flint import fmpq

from sosproof.algebra import Polynomial, Relation, Sign
from sosproof.kernel import Identity, Multiple, Product, Squares, Step

ZERO, ONE = Polynomial.of(0), Polynomial.of(1)


def squares(pairs: Iterable[tuple[fmpq | int, Polynomial]], *premises: Step) -> Product:
    """Σ weight·p², times the premises."""
    return Product(Squares(tuple((fmpq(w), p) for w, p in pairs if w and p)), premises)


def times(weight: fmpq | int, *premises: Step) -> Product:
    """A nonnegative number times the premises."""
    return squares([(weight, ONE)], *premises)


def ex_falso(claim: Relation, refutation: Step) -> Identity:
    """Any claim, from a proof of −1 >= 0."""
    if claim.sign is not Sign.POSITIVE:
        return Identity(claim, (Multiple(-claim.polynomial, refutation),))
    return Identity(claim, (times(1), Multiple(1 - claim.polynomial, refutation)))
