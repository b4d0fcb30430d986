"""Makes a small proof shorter: no hypothesis that it can do without, and few squares."""

from dataclasses import replace

import numpy as np
from flint import fmpq

from sosproof.compiler import Frame, Program
from sosproof.errors import SolverError
from sosproof.kernel import Multiple, Product, Step, Term
from sosproof.kernel.squares import explicit
from sosproof.prover.attempts import Attempt
from sosproof.prover.terms import square_count
from sosproof.rounding import GramSearch
from sosproof.sdp import SDP, Floats, pack, solve, unpack

MAX_TRIES, MAX_TERMS, MAX_SIDE = 12, 60, 21
SHORT = 3  # squares

Terms = tuple[Term, ...]


def shortened(attempt: Attempt, terms: Terms, frame: Frame) -> Terms:
    """The shortest of a few other proofs of the same attempt, if it is small."""
    sides = attempt.size.sides
    small = max(sides) <= MAX_SIDE and sum(sides) <= 4 * MAX_SIDE
    if not (small and 0 < len(attempt.q.terms) <= MAX_TERMS):
        return terms
    attempt = _only(attempt, terms)
    if square_count(terms) > SHORT or len(attempt.facts) > 1:
        terms = _sparser(attempt.search(frame), terms)
        attempt = _only(attempt, terms)
    # The last hypotheses go first: products come last, and so do afterthoughts.
    for fact in attempt.facts[::-1] if len(attempt.facts) <= MAX_TRIES else ():
        if fact in attempt.facts:
            rest = replace(attempt, facts=[f for f in attempt.facts if f is not fact])
            search = rest.search(frame)
            if (found := search.terms()) is not None:
                terms = _sparser(search, found)
                attempt = _only(rest, terms)
    return terms


def _sparser(search: GramSearch, terms: Terms) -> Terms:
    """Least weighted trace, reweighted, leaves few basis polynomials. Then search among those."""
    if not (program := search.program) or not program.blocks or square_count(terms) <= 1:
        return terms
    target = program.vector(search.target.polynomial)
    # A slope among equal weights makes a symmetric problem choose.
    base = [np.ones(len(block.basis)) * (2 if block.premise else 1) for block in program.blocks]
    weights = np.concatenate(base) * np.linspace(1, 1.5, sum(program.sides))
    try:
        diagonal = _lightest(program, target, weights)
        diagonal = _lightest(program, target, weights / (diagonal + 0.02 * diagonal.max()))
    except SolverError:
        return terms
    keep = program.by_block(diagonal > 1e-5 * diagonal.max())
    rows = [
        np.flatnonzero(kept | block.strict)
        for kept, block in zip(keep, program.blocks, strict=True)
    ]
    smaller = GramSearch(
        program.with_rows(rows), search.target, search.premises, strict=search.strict
    )
    found = smaller.terms()
    return terms if found is None else min(terms, found, key=_length)


def _lightest(program: Program, target: Floats, weights: Floats) -> Floats:
    """The diagonal of the Gram matrices with the least weighted trace."""
    cost = pack([np.diag(part) for part in program.by_block(weights / weights.max())])
    dual = solve(SDP(program.sides, cost, program.matrix, target), tolerance=1e-7).dual
    diagonal = np.concatenate([np.diag(block) for block in unpack(dual, program.sides)])
    if not (np.isfinite(diagonal).all() and diagonal.max() > 0):
        raise SolverError("there is no lightest solution")
    return np.asarray(np.abs(diagonal))


def _only(attempt: Attempt, terms: Terms) -> Attempt:
    """The attempt with just the facts that the terms cite."""
    cited: set[Step] = set()
    for term in terms:
        cited.update(term.premises if isinstance(term, Product) else [term.premise])
    return replace(attempt, facts=[fact for fact in attempt.facts if fact.step in cited])


def _length(terms: Terms) -> int:
    """About the characters that it takes to print them."""
    pieces = []
    for term in terms:
        if isinstance(term, Product):
            pieces += explicit(term.sigma)
        elif isinstance(term, Multiple):
            pieces.append((fmpq(1), term.factor))
        else:
            pieces += [(w, p) for w, u in term.vectors for p in u]
    return sum(
        30 + w.height_bits() + sum(6 + c.height_bits() for c in p.terms.values()) for w, p in pieces
    )
