"""Lower bounds on a box that need no solver."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import NamedTuple

from flint import fmpq

from sosproof.core.algebra import Monomial, Polynomial, product, variable
from sosproof.core.algebra.polynomial import powers
from sosproof.core.algebra.relation import fresh_vector
from sosproof.core.kernel import Assume, Identity, Instance, Step
from sosproof.exact.evident import signed_terms
from sosproof.exact.facts import Fact
from sosproof.exact.terms import times
from sosproof.search.branching.tree import Box, Branch
from sosproof.search.presolve import outweighed

MAX_COEFFICIENTS = 750  # the kernel's work is their square
MAX_TERMS = 5_000
PER_TERM = 1e-5  # estimated seconds


class Enclosure(NamedTuple):
    bound: fmpq
    proof: Callable[[], Step | None]  # which takes longer than the bound


def seconds(f: Polynomial, box: Box) -> float | None:
    """None if there is no such bound."""
    if not f.variables <= box.keys():
        return None
    if (count := _coefficients(f)) <= MAX_COEFFICIENTS:
        return PER_TERM * count * (1 + f.degree)
    count = sum(prod(k + 1 for _, k in powers(m)) for m in f.terms)
    return PER_TERM * count if count <= 10 * MAX_TERMS and len(f.terms) <= MAX_TERMS else None


def enclosure(f: Polynomial, case: Branch) -> Enclosure | None:
    if seconds(f, case.box) is None:
        return None
    return (_bernstein if _coefficients(f) <= MAX_COEFFICIENTS else _centred)(f, case)


def _degrees(f: Polynomial) -> dict[str, int]:
    return dict(sorted(pair for m in f.terms for pair in powers(m)))


def _coefficients(f: Polynomial) -> int:
    return prod(k + 1 for k in _degrees(f).values())


def _bernstein(f: Polynomial, case: Branch) -> Enclosure:
    """The least Bernstein coefficient. Each x is high·u + low·v, for u, v >= 0 with u + v = 1."""
    box, degrees = case.box, _degrees(f)
    partners = dict(zip(degrees, fresh_vector(len(degrees), degrees), strict=True))

    def lifted(m: Monomial) -> Monomial:
        lacking = (v for x, v in partners.items() for _ in range(degrees[x] - m.count(x)))
        return tuple(sorted([*m, *lacking]))

    ones = {v: variable(x) + variable(v) for x, v in partners.items()}
    points = {x: variable(x) * box[x][1] + variable(v) * box[x][0] for x, v in partners.items()}
    form = Polynomial({lifted(m): c for m, c in f.terms.items()}).substitute(ones | points)
    one = product(ones[v] ** degrees[x] for x, v in partners.items())
    bound = min(form.terms.get(m, fmpq()) / c for m, c in one.terms.items())

    def proof() -> Step:
        values, sides = {}, {}
        for x, v in partners.items():
            for name, side in ((x, variable(x)), (v, -variable(x))):
                fact = case.bounds[side]
                weight = 1 / (fact.unit * (box[x][1] - box[x][0]))
                values[name] = fact.polynomial * weight
                sides[name] = Identity(values[name] >= 0, (times(weight, fact.step),))
        signs = {u: Fact.assumed(variable(u) >= 0) for u in values}
        terms = signed_terms(rest := form - one * bound, signs) or []
        cited = {premise for term in terms for premise in term.premises}
        discharges = tuple(sides[u] for u in values if signs[u].step in cited)
        return Instance(Identity(rest >= 0, tuple(terms)), values, discharges)

    return Enclosure(bound, proof)


def _centred(f: Polynomial, case: Branch) -> Enclosure:
    """Interval arithmetic about the centre. Each x is centre + radius·u, for u² <= 1."""
    axes = {x: ((a + b) / 2, (b - a) / 2) for x, (a, b) in case.box.items() if x in f.variables}
    g = f.substitute({x: variable(x) * radius + centre for x, (centre, radius) in axes.items()})
    harmful = {
        m: abs(c) for m, c in g.terms.items() if m and (c < 0 or any(k % 2 for _, k in powers(m)))
    }
    bound = g.constant - sum(harmful.values(), fmpq())

    def proof() -> Step | None:
        values = {x: (variable(x) - centre) / radius for x, (centre, radius) in axes.items()}
        sizes, discharges = {}, []
        for x in sorted({x for m in harmful for x in m}):
            sizes[x] = fmpq(1), Assume(variable(x) ** 2 <= 1)
            low, high = case.bounds[variable(x)], case.bounds[-variable(x)]
            weight = 1 / (low.unit * high.unit * axes[x][1] ** 2)
            discharges.append(Identity(values[x] ** 2 <= 1, (times(weight, low.step, high.step),)))
        lemma = outweighed(g >= bound, sizes)
        return lemma and Instance(lemma, values, tuple(discharges))

    return Enclosure(bound, proof)
