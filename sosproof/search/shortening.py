"""Makes a small proof shorter: no hypothesis that it can do without, and few squares."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from flint import fmpq

from sosproof._arrays import Floats
from sosproof.core.algebra import variables_of
from sosproof.core.kernel import Multiple, Product, Term
from sosproof.core.kernel.squares import explicit
from sosproof.core.kernel.steps import cited, summand
from sosproof.errors import SolverError
from sosproof.exact.terms import square_count
from sosproof.sdp import SDP, pack, solve
from sosproof.search.attempts import Attempt
from sosproof.sos.conic import ConicForm
from sosproof.sos.evaluation import PolynomialEvaluator
from sosproof.sos.feasibility import FeasibilitySearch
from sosproof.sos.monomials import MonomialIndex
from sosproof.sos.reductions import Reduced
from sosproof.sos.reductions.facial import Restriction
from sosproof.sos.scaling import AffineScaling

MAX_TRIES, MAX_TERMS, MAX_SIDE = 12, 60, 21
SAMPLES = 400
SHORT = 3  # squares

Terms = tuple[Term, ...]


def shortened(attempt: Attempt, terms: Terms, scaling: AffineScaling) -> Terms:
    """The shortest of a few other proofs of the same attempt, if it is small."""
    sides = attempt.size.sides
    small = max(sides) <= MAX_SIDE and sum(sides) <= 4 * MAX_SIDE
    if not (small and 0 < len(attempt.target.known.terms) <= MAX_TERMS):
        return terms
    attempt = _only(attempt.without_symmetry(), terms)  # a short proof is seldom invariant
    if square_count(terms) > SHORT or len(attempt.facts) > 1:
        terms = _sparser(attempt.reduced(scaling), terms)
        attempt = _only(attempt, terms)
    reduced, is_false = None, _falsifier(attempt)
    # The last hypotheses go first: products come last, and so do afterthoughts.
    for fact in attempt.facts[::-1] if len(attempt.facts) <= MAX_TRIES else ():
        if fact in attempt.facts:
            rest = replace(attempt, facts=[f for f in attempt.facts if f is not fact])
            if (
                not is_false(rest)
                and (found := _terms(smaller := rest.reduced(scaling))) is not None
            ):
                terms, reduced, attempt = found, smaller, _only(rest, found)
    return _sparser(reduced, terms)


def _falsifier(attempt: Attempt) -> Callable[[Attempt], bool]:
    """A quick test of whether some of its facts leave a sample where the target is negative."""
    polynomials = [attempt.target.known, *(fact.polynomial for fact in attempt.facts)]
    index = MonomialIndex(variables_of(polynomials), {})
    points = np.random.default_rng(0).integers(-12, 13, (len(index.names) - 1, SAMPLES)) / 4
    q, *values = PolynomialEvaluator.of(polynomials, index)(points)
    holds = {
        fact: (row == 0 if fact.is_equation else row >= 0) & (len(fact.relation.rows) == 1)
        for fact, row in zip(attempt.facts, values, strict=True)
    }
    return lambda rest: bool(
        np.logical_and.reduce([q < -1e-9, *(holds[f] for f in rest.facts)]).any()
    )


def _terms(reduced: Reduced | None) -> Terms | None:
    found = reduced and FeasibilitySearch(ConicForm(reduced)).solution()
    return found.terms[0] if found else None


def _sparser(reduced: Reduced | None, terms: Terms) -> Terms:
    """Least weighted trace, reweighted, leaves few basis polynomials. Then search among those.

    This is the reweighted ℓ1 heuristic of Candès, Wakin and Boyd (2008).
    """
    if not reduced or square_count(terms) <= 1:
        return terms
    module, form = reduced.program.constraints[0].module, ConicForm(reduced)
    if not module.blocks:
        return terms
    # A slope among equal weights makes a symmetric problem choose.
    base = np.repeat([2 if block.fact else 1 for block in module.blocks], module.sides)
    weights = base * np.linspace(1, 1.5, len(base))
    try:
        diagonal = _lightest(form, weights)
        diagonal = _lightest(form, weights / (diagonal + 0.02 * diagonal.max()))
    except SolverError:
        return terms
    keep = zip(module.map.by_block(diagonal > 1e-5 * diagonal.max()), module.blocks, strict=True)
    smaller = module.with_rows([np.flatnonzero(kept | block.strict) for kept, block in keep])
    found = _terms(reduced.then(Restriction([smaller])).simplified())
    return terms if found is None else min(terms, found, key=_length)


def _lightest(form: ConicForm, weights: Floats) -> Floats:
    """The diagonal of the Gram matrices with the least weighted trace."""
    blocks = form.map
    cost = pack([np.diag(part) for part in blocks.by_block(weights / weights.max())])
    dual = solve(SDP(blocks.sides, cost, blocks.matrix, form.known), form.program.solver, 1e-7).dual
    diagonal = dual[blocks.identity > 0]
    if not (np.isfinite(diagonal).all() and diagonal.max() > 0):
        raise SolverError("there is no lightest solution")
    return np.asarray(np.abs(diagonal))


def _only(attempt: Attempt, terms: Terms) -> Attempt:
    """The attempt with just the facts that the terms cite."""
    used = {step for term in terms for step in cited(term)}
    return replace(attempt, facts=[fact for fact in attempt.facts if fact.step in used])


def _length(terms: Terms) -> int:
    """About the characters that it takes to print them."""
    pieces = []
    for term in map(summand, terms):
        if isinstance(term, Product):
            pieces += explicit(term.sigma)
        elif isinstance(term, Multiple):
            pieces.append((fmpq(1), term.factor))
        else:
            pieces += [(w, p) for w, u in term.vectors for p in u]
    return sum(
        30 + w.height_bits() + sum(6 + c.height_bits() for c in p.terms.values()) for w, p in pieces
    )
