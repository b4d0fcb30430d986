"""Proved bounds on the variables that were given none, so that those can be split too."""

from collections.abc import Iterator

from sosproof.core.algebra import variable
from sosproof.core.kernel import Term
from sosproof.exact.facts import Fact
from sosproof.exact.terms import scaled, squares, times
from sosproof.search.branching.tree import Branch
from sosproof.search.presolve import least_sizes

PASSES = 3


def enclose(case: Branch) -> None:
    for fact in _by_balls(case):
        case.add(fact)
    for _ in range(PASSES):
        for fact in (*case.given, *case.bounds.values()):
            if fact.relation.degree == 1 == len(fact.relation.rows):
                for side in (1, -1) if fact.is_equation else (1,):
                    for found in list(_by_sum(case, fact, side)):
                        case.add(found)


def _by_balls(case: Branch) -> Iterator[Fact]:
    """From B² − x² >= 0, as 2B·(B ± x) = (B ± x)² + (B² − x²)."""
    balls = [f for f in case.given if f.relation.degree == 2 and not f.relation.rows[1:]]
    for x, (size, step) in least_sizes(balls).items():
        for p in (size + variable(x), size - variable(x)) if x not in case.domains.finite else ():
            terms = squares([(1 / (2 * size), p)]), times(1 / (2 * size), step)
            yield Fact.by_terms(p >= 0, *terms)


def _by_sum(case: Branch, fact: Fact, side: int) -> Iterator[Fact]:
    """In a linear inequality, each term must make up what the others cannot."""
    g = fact.polynomial * side
    weights = {variable(m[0]) * (1 if c > 0 else -1): abs(c) for m, c in g.terms.items() if m}
    tops = {form: case.bounds.get(-form) for form in weights}
    endless = [form for form, top in tops.items() if not top]
    for form in [] if endless[1:] else endless or weights:
        if form not in case.bounds:
            known = [(weights[f], top) for f, top in tops.items() if top and f is not form]
            p = form * weights[form] + g.constant - sum(w * top.level for w, top in known)
            terms: list[Term] = [scaled(side, fact.step, fact.relation.sign)]
            terms += (times(w / top.unit, top.step) for w, top in known)
            yield Fact.by_terms(p >= 0, *terms)
