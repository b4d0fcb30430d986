"""The face of an optimum, from the points where its claims in one variable touch zero.

At a moderate degree, the null spaces of Gram matrices are too blurred to recognise. But Newton's
method gives the points of contact to any precision, and the polynomial that has them for roots
may be rational even where they are not. A wrong guess costs time, and nothing else.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import isfinite, prod
from typing import NamedTuple

import numpy as np
from flint import arb, arb_mat, arb_poly, ctx, fmpq, fmpq_mat, fmpq_poly

from sosproof.core.algebra import Polynomial, Relation, Sign
from sosproof.core.algebra.numbers import binary
from sosproof.core.algebra.univariate import X, dense
from sosproof.exact.linear import null_space, solved
from sosproof.exact.rationals import simple_fraction
from sosproof.exact.terms import ONE, ZERO
from sosproof.exact.univariate.roots import Roots
from sosproof.sos.conic import ConicForm, Iterate
from sosproof.sos.module import QuadraticModule
from sosproof.sos.program import SOSConstraint, SOSProgram, SOSSolution
from sosproof.sos.reductions import Reduced
from sosproof.sos.reductions.base import Substitution
from sosproof.sos.reductions.facial import Restriction

# At a contact, the slack shrinks with the gap to the optimum. Elsewhere it hardly changes.
SHRINKS = 300
MAX_CONTACTS = 60
STEPS, BITS, ERROR = 12, 1_000, fmpq(1, 10**50)  # of Newton's method

Values = Mapping[str, fmpq]


class Contact(NamedTuple):
    constraint: SOSConstraint
    place: fmpq
    edge: fmpq_poly | None = None  # at an end of the domain, the factor of a hypothesis that is 0


def face_of_contacts(form: ConicForm, higher: fmpq) -> Reduced | None:
    """`higher` is a cost a little above the least, with which to compare the slack."""
    program = form.program
    if not all(map(_is_univariate, program.constraints)):
        return None
    # Clarabel may stop several digits short, which hides the contacts that weigh least.
    accurate = ConicForm(Reduced(replace(program, solver=program.solver or "interior")))
    if not (tight := _values(accurate, accurate.optimum())):
        return None
    if not (fixed := accurate.reduced.then(form.fixing_cost(higher)).simplified()):
        return None
    if not (loose := _values(inner := ConicForm.whitened(fixed), inner.centre())):
        return None
    contacts = [contact for c in program.constraints for contact in _contacts(c, tight, loose)]
    if not 0 < len(contacts) <= MAX_CONTACTS:
        return None
    with ctx.workprec(BITS):
        contacts = _sharpened(program, tight, contacts)
    equations, modules = [], []
    for c in program.constraints:
        if (divisor := _divisor([each for each in contacts if each.constraint is c])) is None:
            return None
        equations += _remainder(c, divisor)
        modules.append(c.module if c.samples else _divisible(c.module, divisor))
    if not (values := solved(equations)):
        return None
    return form.reduced.then(Restriction(modules)).then(Substitution(values)).simplified()


def _is_univariate(c: SOSConstraint) -> bool:
    inequalities = all(isinstance(g, Relation) and g.sign is not Sign.ZERO for g in c.relations)
    return inequalities and len(c.basis.caps) <= 1


def _values(form: ConicForm, at: Iterate) -> Values | None:
    if not isfinite(at.value):
        return None
    point = dict(zip(form.unknowns, map(binary, at.point.tolist()), strict=True))
    return form.reduced.invert(SOSSolution(form.values_at(point))).values


def _contacts(c: SOSConstraint, tight: Values, loose: Values) -> Iterator[Contact]:
    """Among the ends of the domain and the local minima in it. A constant is tried at 0."""
    low, high = dense(c.target.at(tight)), dense(c.target.at(loose))
    given = [dense(fact.polynomial) for fact in c.facts]
    slope = low.derivative()
    points = [Contact(c, z) for z in _real_roots(slope) if slope.derivative()(z) > 0]
    for edge in {str(f): f for g in given for f, _ in g.factor()[1]}.values():
        points += [Contact(c, z, edge) for z in _real_roots(edge)]
    if not c.target.support.degree:
        points, given = [Contact(c, fmpq(), X)], []
    for point in points:
        z = point.place
        is_inside = all(g(z) > 0 for g in given if point.edge is None or g % point.edge)
        if is_inside and SHRINKS * abs(low(z)) < high(z):
            yield point


def _real_roots(f: fmpq_poly) -> list[fmpq]:
    roots = Roots.of(f).to(64) if f.degree() > 0 else []
    return [z.real.mid().fmpq() for z in roots if z.imag.is_zero()]


def _sharpened(program: SOSProgram, start: Values, contacts: Sequence[Contact]) -> list[Contact]:
    """By Gauss–Newton steps on the conditions of Karush, Kuhn and Tucker; none if they fail.

    Each claim is zero at its contacts, as is its slope or the edge. And the cost is a weighted sum
    of the claims there. The values need not be unique, so the steps are damped a little.
    """
    unknowns, n, m = program.unknowns, len(program.unknowns), len(contacts)
    targets = (contact.constraint.target for contact in contacts)
    parts = [[t.known, *(t.columns.get(u, ZERO) for u in unknowns)] for t in targets]
    claims = [[dense(p) for p in row] for row in parts]
    slopes = [
        [edge, *[0 * X] * n] if edge else [p.derivative() for p in row]
        for (_, _, edge), row in zip(contacts, claims, strict=True)
    ]
    table = [[arb_poly(p) for p in row] for row in claims + slopes]
    cost = [arb(program.cost.terms.get((u,), fmpq())) for u in unknowns]
    first = [*(start[u] for u in unknowns), *(contact.place for contact in contacts), *[fmpq()] * m]
    point = np.array(list(map(arb, first)))
    damping = arb_mat(np.eye(n + 2 * m).tolist()) * arb(ERROR) ** 3
    for _ in range(STEPS):
        values, places, weights = np.append(1, point[:n]), point[n : n + m], point[n + m :]
        rows = list(zip(table, [*places] * 2, strict=True))
        at = np.array([[p(z) for p in row] for row, z in rows])
        rates = np.array([[p.derivative()(z) for p in row] for row, z in rows])
        residual = np.concatenate([at @ values, weights @ at[:m, 1:] - cost])
        if all(abs(r.mid()) < ERROR**2 for r in residual):
            return [c._replace(place=z.mid().fmpq()) for c, z in zip(contacts, places, strict=True)]
        moves = np.vstack([np.diag(half) for half in np.split(rates @ values, 2)])
        jacobian = arb_mat(
            np.block(
                [
                    [at[:, 1:], moves, np.zeros((2 * m, m))],
                    [np.zeros((n, n)), rates[:m, 1:].T * weights, at[:m, 1:].T],
                ]
            ).tolist()
        )
        normal = jacobian.transpose() * jacobian + damping
        pull = jacobian.transpose() * arb_mat(residual[:, None].tolist())
        try:
            step = normal.solve(pull, algorithm="approx").entries()
        except ZeroDivisionError:  # the steps ran away
            break
        point = np.array([x.mid() for x in point - step])
    return []


def _divisor(contacts: Sequence[Contact]) -> fmpq_poly | None:
    """What divides a claim with these contacts, if that is rational. An inner one is double."""
    inner = prod((X - z for _, z, edge in contacts if edge is None), start=X**0)
    guesses = (simple_fraction(a, ERROR * max(abs(a), fmpq(1)), 1e-6) for a in inner.coeffs())
    if len(simple := [a for a in guesses if a is not None]) < len(inner):
        return None
    edges = {str(edge): edge for _, _, edge in contacts if edge}
    return prod(edges.values(), start=fmpq_poly(simple) ** 2)


def _remainder(c: SOSConstraint, divisor: fmpq_poly) -> list[Polynomial]:
    """The coefficients of the target modulo the divisor, as affine forms in the unknowns."""
    keys, rests = [(), *zip(c.target.columns)], [dense(p) % divisor for p in c.target.parts]
    return [
        Polynomial({key: rest[i] for key, rest in zip(keys, rests, strict=True)})
        for i in range(divisor.degree())
    ]


def _divisible(module: QuadraticModule, divisor: fmpq_poly) -> QuadraticModule:
    """On the face where each term vanishes at the divisor's roots."""
    face, roots = {}, divisor // divisor.gcd(divisor.derivative())
    for b, block in enumerate(module.blocks):
        lacking = roots // roots.gcd(dense(block.times(ONE)))
        rests = [dense(z) % lacking for z in block.basis]
        if entries := [rest[i] for i in range(lacking.degree()) for rest in rests]:
            face[b] = null_space(fmpq_mat(lacking.degree(), len(rests), entries))
    return module.on_face(face) if face else module
