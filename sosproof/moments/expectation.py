"""A linear functional on polynomials that looks like an expectation up to its degree."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from itertools import combinations_with_replacement, islice
from numbers import Integral
from typing import Any, Protocol, SupportsFloat

import numpy as np
from flint import fmpq
from numpy.typing import ArrayLike

from sosproof._arrays import Floats
from sosproof._repr import NotebookDisplay
from sosproof.core.algebra import Monomial, Polynomial, fraction, printing, variable
from sosproof.core.algebra.division import Rules, divide, square_rules
from sosproof.core.algebra.numbers import approximate, binary
from sosproof.core.algebra.terms import checked_degree
from sosproof.core.kernel import Certificate, ExactPseudoexpectation, Theorem
from sosproof.core.kernel.operators import Composable
from sosproof.core.kernel.writing import FORMAT
from sosproof.core.syntax import PolynomialLike, Polynomials, RelationLike, polynomial
from sosproof.errors import InputError, TooLarge
from sosproof.files import PathLike, read_text, write_text
from sosproof.moments import sources, storage
from sosproof.moments.lazy import (
    Image,
    Listed,
    Mixed,
    Moments,
    Number,
    Rescaled,
    Reweighted,
    expect,
    monomials,
    variables_in,
)
from sosproof.moments.names import Names

# Below this, a solver's errors outweigh the event itself.
LEAST_PROBABILITY = 1e-7
MAX_SIDE = 2_000


class Reporter(Protocol):
    """A `System`."""

    def report(self, pE: Pseudoexpectation) -> Mapping[str, float | None]: ...


@dataclass(frozen=True, eq=False, repr=False)
class Pseudoexpectation(NotebookDisplay):
    """Ẽ. Call it on a polynomial, or on an array of them, for floating-point values.

    Attributes
    ----------
    degree : int
    moments : mapping from monomials
        It holds no square of a variable in `rules`, such as a boolean.
    cliques : tuple of sets
        If there are any, it holds only the monomials inside one of them.
    system : System or None
        The one that was solved.
    certificate : Certificate or None
        The checked evidence, if it shows that a claim has no proof of its degree.
    """

    moments: Moments
    degree: int
    rules: Rules = field(default_factory=dict)
    cliques: tuple[frozenset[str], ...] = ()
    system: Reporter | None = None
    certificate: Certificate | None = None

    @staticmethod
    def from_distribution(
        points: Iterable[sources.PointLike], weights: ArrayLike | None = None, degree: int = 4
    ) -> Pseudoexpectation:
        """The exact expectation over some points, each such as `{"w": [0, 1], "x": 2}`."""
        atoms = sources.atoms(points, weights, checked_degree(degree))
        return Pseudoexpectation(atoms, atoms.degree, atoms.rules)

    @staticmethod
    def from_moments(
        moments: Mapping[Any, SupportsFloat] | Callable[[Monomial], SupportsFloat],
        degree: int,
        given: RelationLike | None = None,
    ) -> Pseudoexpectation:
        """From your own moments, once the kernel has checked them against `given`, exactly.

        They map monomials to numbers, or are a function of a monomial's sorted names. Squares of
        booleans need not be listed, nor the multiples of an equation such as xy = 0. The result
        saves as evidence that `given` has no refutation of this degree.
        """
        evidence = sources.checked_moments(moments, checked_degree(degree), given)
        return Pseudoexpectation._of_checked(Certificate(evidence))

    @staticmethod
    def mixture(
        parts: Sequence[Pseudoexpectation], weights: ArrayLike | None = None
    ) -> Pseudoexpectation:
        """The convex combination, on the monomials that all the parts hold."""
        parts = list(parts)
        if not all(isinstance(part, Pseudoexpectation) for part in parts):
            raise InputError("only pseudoexpectations can be mixed")
        shares: list[Number] = sources.probabilities(weights, len(parts))
        if not all(part.is_exact for part in parts):
            shares = list(map(float, shares))
        first, degree = parts[0], min(part.degree for part in parts)
        rules = {x: r for x, r in first.rules.items() if all(p.rules.get(x) == r for p in parts)}
        mixed = Mixed([(p.moments, p.rules) for p in parts], shares, degree, rules)
        cliques = max((part.cliques for part in parts), key=len)
        return Pseudoexpectation(mixed, degree, rules, cliques)

    @staticmethod
    def load(path: PathLike) -> Pseudoexpectation:
        """Read what `save` wrote. A certificate is checked; other numbers are taken as they are."""
        text = read_text(path, storage.MAX_MEGABYTES)
        if f'"{FORMAT}"' in text[:200]:
            return Pseudoexpectation.from_certificate(Certificate.from_json(text))
        return Pseudoexpectation(*storage.from_json(text, path))

    @staticmethod
    def from_certificate(certificate: Certificate) -> Pseudoexpectation:
        """The exact moments that a certificate holds against a claim, once they are checked."""
        if certificate.kind != ExactPseudoexpectation.kind:
            raise InputError(f"this certificate holds a {certificate.kind}, not moments")
        certificate.check()
        return Pseudoexpectation._of_checked(certificate)

    @staticmethod
    def _of_checked(certificate: Certificate) -> Pseudoexpectation:
        held = certificate.content
        assert isinstance(held, ExactPseudoexpectation)
        rules = square_rules(g for g in held.hypotheses if g.degree <= held.degree)
        moments = Listed(held.moments, frozenset(held.variables), rules, held.degree)
        return Pseudoexpectation(moments, held.degree, rules, certificate=certificate)

    def save(self, path: PathLike) -> None:
        """If it is evidence against a claim, the file is its `certificate`."""
        if self.certificate:
            self.certificate.save(path)
        else:
            write_text(path, storage.to_json(self.moments, self.degree, self.rules, self.cliques))

    @cached_property
    def variables(self) -> list[str]:
        return sorted(variables_in(self.moments), key=printing.natural)

    @property
    def is_exact(self) -> bool:
        """Whether the moments are rational numbers."""
        return isinstance(self.moments[()], fmpq)

    def __call__(self, p: Polynomials) -> Any:
        return _each(lambda entry: approximate(self._value(entry)), p)

    def exact(self, p: PolynomialLike) -> Fraction:
        if not self.is_exact:
            raise InputError(
                "this pseudoexpectation is in floating point, so it has no exact values"
            )
        return fraction(self._value(polynomial(p)))

    def holds(self, p: Polynomials) -> bool:
        """Whether it has every moment that a polynomial, or an array of them, needs."""
        try:
            _each(lambda entry: float(expect(self.moments, self.rules, entry)), p)
        except KeyError:
            return False
        return True

    def apply(self, theorem: Theorem) -> float:
        """Ẽ of a theorem's slack, which is its larger side less its smaller.

        It first checks that the theorem binds Ẽ, and raises `InputError` with the reason if not.
        The proof must be Putinar's, within the degree and the basis, from hypotheses that Ẽ
        satisfies.
        """
        return float(Composable.functions().binding.slack(theorem, self))

    def var(self, p: Polynomials) -> Any:
        """Ẽ[p²] − Ẽ[p]², entry by entry for an array."""
        return _each(lambda entry: self._covariance(entry, entry), p)

    def cov(self, left: Polynomials, right: Polynomials | None = None) -> Any:
        """The pseudocovariance matrix of a vector, or that of each entry with each of `right`."""
        other = left if right is None else right
        return _each(lambda p: _each(lambda q: self._covariance(p, q), other), left)

    def condition(self, event: PolynomialLike) -> Pseudoexpectation:
        """Ẽ[· e²] / Ẽ[e²], of degree lower by 2·deg e. For a boolean e, that is given e = 1."""
        e = divide(polynomial(event), self.rules)[0]
        degree = self.degree - 2 * e.degree
        if degree < 0:
            raise InputError(f"degree {self.degree} is too low to condition on {printing.brief(e)}")
        weight = divide(e * e, self.rules)[0]
        mass = self._value(weight)
        if mass <= (0 if self.is_exact else LEAST_PROBABILITY * self._magnitude(weight)):
            raise InputError(f"cannot condition on {printing.brief(e)}: its pseudoprobability is 0")
        moments = Reweighted(self.moments, self.rules, weight, mass, degree)
        return replace(self, moments=moments, degree=degree, certificate=None)

    def marginal(self, variables: Polynomials) -> Pseudoexpectation:
        """On some variables only, given as an array, a list, or the name of a vector."""
        return self.image({x: variable(x) for x in Names(self.variables).of(variables)})

    def image(self, meaning: Mapping[str, PolynomialLike]) -> Pseudoexpectation:
        """On new variables that stand for polynomials: `{"s": x + y, "x": x}`."""
        images = {name: polynomial(p) for name, p in meaning.items()}
        degree = self.degree // max([1, *(p.degree for p in images.values())])
        rules = {x: r for x, r in self.rules.items() if x in images and images[x] == variable(x)}
        needs = {x: p.variables for x, p in images.items()}
        users: dict[str, list[str]] = {}
        for x, needed in needs.items():
            for name in needed:
                users.setdefault(name, []).append(x)
        cliques = dict.fromkeys(
            frozenset(x for name in clique for x in users.get(name, ()) if needs[x] <= clique)
            for clique in self.cliques
        )
        moments = Image(self.moments, self.rules, images, degree)
        return Pseudoexpectation(moments, degree, rules, tuple(cliques))

    def moment_matrix(self, basis: Polynomials | None = None, times: PolynomialLike = 1) -> Any:
        """Ẽ[times·zzᵀ], as a pandas table labelled by z.

        `basis` lists the polynomials z, or is a degree. By default they are all the monomials
        that the degree allows.
        """
        import pandas

        g = polynomial(times)
        if basis is None or isinstance(basis, Integral):
            degree = (self.degree - g.degree) // 2 if basis is None else checked_degree(basis)
            listed = islice(monomials(self.variables, degree, self.rules), MAX_SIDE + 1)
            order = sorted(listed, key=lambda m: (len(m), sorted(map(printing.natural, m))))
            z = [Polynomial({m: fmpq(1)}) for m in order]
        else:
            z = _vector(basis)
        if len(z) > MAX_SIDE:
            raise TooLarge(
                f"the matrix is past the limit of {MAX_SIDE:,} rows; pass a smaller basis"
            )
        matrix = np.zeros((len(z), len(z)))
        for i, j in combinations_with_replacement(range(len(z)), 2):
            matrix[i, j] = matrix[j, i] = self(z[i] * z[j] * g)
        return pandas.DataFrame(matrix, list(map(str, z)), list(map(str, z)))

    def sample(self, vector: Polynomials, size: int = 1, random_state: Any = 0) -> Floats:
        """Rows drawn from the Gaussian that has a vector's first two moments."""
        if not isinstance(size, Integral) or size < 0:
            raise InputError(f"the size of a sample must be a whole number, not {size!r}")
        z = _vector(vector)
        values, vectors = np.linalg.eigh(self.cov(z))
        noise = np.random.default_rng(random_state).normal(size=(size, len(z)))
        # The symmetric root does not depend on the signs that LAPACK gives to eigenvectors.
        return np.asarray(self(z) + noise @ (vectors * np.sqrt(values.clip(0))) @ vectors.T)

    def report(self, system: Reporter | None = None) -> Any:
        """How well it satisfies each constraint of a system, by default the one that was solved."""
        system = self.system if system is None else system
        if system is None or not hasattr(system, "report"):
            raise InputError("name the system to test: report(sosproof.System(...))")
        return system.report(self)

    def _value(self, p: Polynomial) -> Number:
        try:
            return expect(self.moments, self.rules, p)
        except KeyError as missing:
            sparse = (
                " (it is sparse)" if len(missing.args[0]) <= self.degree and self.cliques else ""
            )
            raise InputError(
                f"this pseudoexpectation of degree {self.degree} does not hold the monomial "
                f"{printing.monomial(missing.args[0])}{sparse}"
            ) from None

    def _magnitude(self, weight: Polynomial) -> float:
        """Of the terms that add up to Ẽ[weight]. A solver's errors in a boolean are absolute."""
        if weight.variables <= self.rules.keys():
            return float(max(map(abs, weight.terms.values()), default=0))
        return float(sum(abs(float(c) * self.moments[m]) for m, c in weight.terms.items()))

    def _covariance(self, p: Polynomial, q: Polynomial) -> float:
        if isinstance(self.moments, Rescaled) and self.moments.is_far:  # or the two would cancel
            p, q = (r - binary(self._value(r)) for r in (p, q))
        return float(self._value(p * q) - self._value(p) * self._value(q))

    def __repr__(self) -> str:
        kind = "exact Pseudoexpectation" if self.is_exact else "Pseudoexpectation"
        variables = printing.counted(len(self.variables), "variable")
        return f"<{kind} of degree {self.degree} in {variables}>"


def _each(function: Callable[[Polynomial], Any], p: Any) -> Any:
    if isinstance(p, np.ndarray) and not p.ndim:
        p = p.item()
    if isinstance(p, np.ndarray | list | tuple):
        return np.array([_each(function, entry) for entry in p], dtype=float)
    return function(polynomial(p))


def _vector(entries: object) -> list[Polynomial]:
    return list(map(polynomial, np.asarray(entries, dtype=object).flat))
