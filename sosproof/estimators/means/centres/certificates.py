"""Degree-2 proofs that a point is a spectral or a combinatorial centre."""

from collections.abc import Iterable

import numpy as np
from flint import fmpq, fmpq_mat
from numpy.typing import ArrayLike

from sosproof._arrays import Floats
from sosproof.core.algebra import Polynomial, rational
from sosproof.core.algebra.data import Rationals, exact_table, fingerprint, floats
from sosproof.core.algebra.numbers import binary, power_of_two
from sosproof.core.algebra.polynomial import indexed
from sosproof.core.kernel import Assume, Certificate, Gram, Identity, Multiple, Product, Term
from sosproof.core.statements import centres as statements
from sosproof.core.statements.buckets import means_of
from sosproof.core.statements.rounding import above, root_above
from sosproof.estimators.means.centres import cantelli, exact
from sosproof.exact.factoring import dyadic_factor, with_remainder
from sosproof.exact.terms import ONE, times

WEIGHT_STEPS = 2**16
FACTOR_BITS = 52


def certify_spectral(
    X: ArrayLike, location: Floats, weights: Floats, contamination: float, scale: float | None
) -> Certificate:
    """Prove that the weighted second moment about `location` is at most λI, for a λ just enough.

    `contamination` and `scale` only word the assumption under which a distance follows.
    """
    rows, centre = statements.certifiable(X), exact_table("the centre", location)[:, 0]
    counts = np.rint(weights / weights.max() * WEIGHT_STEPS).astype(int)
    whole = (counts // np.gcd.reduce(counts)).tolist()
    _, moment = statements.moments_about(rows, centre, whole)
    bound, terms = fmpq(), []
    if size := max(map(abs, moment.entries())):
        bound = above(size * binary(np.linalg.eigvalsh(floats(moment / size))[-1] * 1.0001))
        slack = statements.spectral_slack(moment, bound)
        terms = [Product(_squares(indexed("v", len(centre)), slack, bound))]
    subject = {
        "kind": "spectral-centre",
        "data": fingerprint(rows),
        "centre": _listed(centre),
        "weights": _listed(whole),
        "gamma": str(1 - fmpq(sum(whole), max(whole) * len(whole))),
        "lambda": str(bound),
        "contamination": str(rational(contamination)),
        "scale": str(root_above(bound) if scale is None else above(rational(scale))),
    }
    return _checked(Identity(statements.spectral_claim(moment, bound), tuple(terms)), subject)


def certify_combinatorial(
    X: ArrayLike, location: Floats, buckets: int, key: int, radius: float, assumed_radius: float
) -> Certificate:
    """Prove a bound on how many bucket means lie `radius` beyond `location` in any direction."""
    rows, centre = statements.certifiable(X), exact_table("the centre", location)[:, 0]
    r = above(rational(radius))
    forms = statements.forms_of(means_of(rows, buckets, key) - centre, r)
    scaled, units = _unit_rows(forms)
    solved = cantelli.solve(cantelli.Buckets.of(scaled[:, 1:], -scaled[:, 0]), 1e-5 * buckets)
    proof, bound = _counting_proof(forms, scaled, units, solved.multipliers)
    subject = {
        "kind": "combinatorial-centre",
        "data": fingerprint(rows),
        "centre": _listed(centre),
        "buckets": str(buckets),
        "seed": str(key),
        "radius": str(r),
        "bound": str(bound),
        "assumed_radius": str(above(rational(assumed_radius))),
    }
    return _checked(proof, subject)


def certify_count(
    offsets: ArrayLike, radius: float, multipliers: Floats
) -> tuple[Certificate, fmpq]:
    """Prove QP-CC <= U from a dual point of the reduced program, and return U too."""
    forms = statements.forms_of(statements.certifiable(offsets), rational(radius))
    proof, bound = _counting_proof(forms, *_unit_rows(forms), multipliers)
    return _checked(proof, None), bound


def _unit_rows(forms: Rationals) -> tuple[Floats, Rationals]:
    """Each form in floats of size about 1, and the power of 2 that made it so."""
    units = np.array([1 / power_of_two(max(map(abs, row))) for row in forms])
    return (forms * units[:, None]).astype(float), units


def _counting_proof(
    forms: Rationals, scaled: Floats, units: Rationals, multipliers: Floats
) -> tuple[Identity, fmpq]:
    """U − Σb = xᵀQx + Σ(1 + at − b)² + Σ2a·bt − Σ(b² − b) − ρ(‖v‖² − 1), where x = (1, v)."""
    a = exact.dyadic(multipliers / np.linalg.norm(scaled, axis=1)) * units
    rows, counting = exact.dual_rows(forms, a), statements.Counting.of(forms)
    bound, rho, Q = exact.upper_bound(exact.gram_of(rows))
    x, one = [ONE, *counting.v], fmpq(1)
    misses = tuple(
        statements.linear([*row, -one], [*x, b]) for row, b in zip(rows, counting.b, strict=True)
    )
    terms: list[Term] = [
        Product(_squares(x, Q, bound)),
        # As one Gram matrix, these squares expand in one matrix product.
        *(
            Product(Gram(part, fmpq(), (), tuple((i, i, one) for i in range(len(part)))))
            for part in _batches(misses, max(len(x), 20))
        ),
        *(
            times(2 * weight, Assume(relation))
            for weight, relation in zip(a, counting.beyond, strict=True)
            if weight
        ),
        *(Multiple(-ONE, Assume(relation)) for relation in counting.booleanity),
        Multiple(Polynomial.of(-rho), Assume(counting.sphere)),
    ]
    return Identity(counting.at_most(bound), tuple(terms)), bound


def _squares(basis: list[Polynomial], matrix: fmpq_mat, size: fmpq) -> Gram:
    """The squares of a positive definite matrix of norm at most `size`."""
    near = floats(matrix / size)
    slack = binary(np.linalg.eigvalsh(near)[0] / 2)
    return with_remainder(dyadic_factor(basis, near, slack, FACTOR_BITS), matrix, size)


def _batches(items: tuple[Polynomial, ...], size: int) -> list[tuple[Polynomial, ...]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _listed(numbers: Iterable[object]) -> str:
    return ",".join(map(str, numbers))


def _checked(proof: Identity, subject: dict[str, str] | None) -> Certificate:
    certificate = Certificate({"centre": proof}, subject=subject)
    certificate.check()
    return certificate
