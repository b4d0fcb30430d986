"""Whether a theorem says anything about a pseudoexpectation."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from sosproof.core.algebra import Hypothesis, MatrixInequality, Polynomial, total
from sosproof.core.algebra.printing import brief
from sosproof.core.algebra.sums.tensors import require_no_indices
from sosproof.core.kernel import Assume, Identity, MatrixTerm, Multiple, Theorem
from sosproof.core.kernel.squares import explicit
from sosproof.core.kernel.statements import not_among
from sosproof.core.kernel.steps import cited, summand
from sosproof.errors import InputError
from sosproof.lemmas.steps import as_theorem, in_fixed_order, relation_of
from sosproof.lemmas.structure import flatten
from sosproof.tolerances import BINDING

if TYPE_CHECKING:
    from sosproof.moments.expectation import Pseudoexpectation


def slack(theorem: Theorem, pE: Pseudoexpectation) -> float:
    """As `Pseudoexpectation.apply`."""
    q = relation_of(theorem := as_theorem(getattr(theorem, "theorem", theorem))).polynomial
    require_no_indices([q, *(p for g in theorem.hypotheses for p in g.entries)])
    if cause := next(_obstacles(theorem, pE), None):
        raise InputError(f"the theorem does not bind this pseudoexpectation: {cause}")
    return float(pE(q))


def _obstacles(theorem: Theorem, pE: Pseudoexpectation) -> Iterator[str]:
    from sosproof.systems import System  # which imports NumPy
    from sosproof.systems.report import report

    if not theorem.putinar:
        yield "its proof is not Putinar's, since it splits cases, divides or multiplies hypotheses"
    used = frozenset().union(*(g.variables for g in (theorem.conclusion, *theorem.hypotheses)))
    if names := sorted(theorem.parameters & used):
        yield f"give its parameters values first, with `at`: {brief(', '.join(names))}"
    if (flat := flatten(theorem)).degree > pE.degree:
        yield f"its proof has degree {flat.degree}, which is above {pE.degree}"
    imposed = list(pE.system) if isinstance(pE.system, System) else []
    for g in in_fixed_order(not_among(flat.hypotheses, imposed)):
        violation = report(pE, {"hypothesis": [g]})["hypothesis"]
        if violation is None or violation > (BINDING**2 if pE.is_exact else BINDING):
            yield f"it assumes {brief(g)}, which the pseudoexpectation does not satisfy"
    for value, premise in _terms(flat):
        what = f"a term with {brief(premise)}" if premise is not None else "a square"
        try:
            mean = pE(value)
        except InputError as error:
            yield f"{what} is outside its basis: {error}"
        size = sum(
            abs(float(c)) * max(1, abs(pE(Polynomial.monomial(m)))) for m, c in value.terms.items()
        )
        if mean < -BINDING * size:
            yield f"{what} is outside its basis, and gets the negative value {mean:.3g}"


def _terms(flat: Theorem) -> Iterator[tuple[Polynomial, Hypothesis | None]]:
    """The value of each square of a flat proof, and of all the multiples of each equation."""
    assert isinstance(flat.step, Identity)
    multiples: dict[Hypothesis, list[Polynomial]] = defaultdict(list)
    for term in map(summand, flat.step.terms + (flat.step.converse or ())):
        given = [step.hypothesis for step in cited(term) if isinstance(step, Assume)]
        g = max(given, key=lambda g: g.degree, default=None)  # any others are numbers
        if isinstance(term, Multiple):
            multiples[given[0]].append(term.factor)
        elif isinstance(term, MatrixTerm):
            assert isinstance(g, MatrixInequality)
            yield from ((g.form(u), g) for _, u in term.vectors)
        else:
            factor = 1 if g is None else g.entries[0]
            yield from ((p * p * factor, g) for _, p in explicit(term.sigma))
    for e, factors in multiples.items():
        yield total(factors) * e.entries[0], e
