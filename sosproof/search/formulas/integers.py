"""What whole variables add: bounds round inward, and a case split leaves out an open interval.

Both follow from facts (p − k)(p − k − 1) >= 0. These are Chvátal and Gomory's cuts, and Dakin's
branching.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import SupportsFloat

from flint import fmpq

from sosproof.core.algebra import Hypothesis, Polynomial, Relation, Sign, variable, variables_of
from sosproof.core.algebra.factoring import factors
from sosproof.core.algebra.numbers import binary
from sosproof.core.kernel import Assume, Cases, Identity, Step
from sosproof.core.syntax.lowering import integrality_facts
from sosproof.exact.facts import Fact
from sosproof.exact.terms import scaled, times

NEARLY_WHOLE = fmpq(1, 10**5)

Place = Mapping[str, SupportsFloat]


def whole_part(g: Polynomial) -> tuple[Polynomial, fmpq, fmpq]:
    """g as unit·(p − level), where p has coprime whole coefficients and no constant term."""
    unit = (g - g.constant).content
    return (g - g.constant) / unit, unit, -g.constant / unit


def gap(p: Polynomial, k: fmpq) -> Relation:
    """That p is not between k and k + 1."""
    return (p - k) * (p - k - 1) >= 0


def gaps_like(q: Polynomial, whole: frozenset[str]) -> list[Relation]:
    """The fact of which q is a multiple, if there is one. Its content is 1 or 2."""
    return integrality_facts([q * (k / q.content) >= 0 for k in (1, 2)], whole)


def least(g: Hypothesis, whole: frozenset[str]) -> fmpq | None:
    """The least whole value that g allows its whole part, if all its variables are whole."""
    if not (isinstance(g, Relation) and g.degree and g.variables <= whole):
        return None
    p, _, level = whole_part(g.polynomial)
    k = fmpq(level.floor() + 1 if g.sign is Sign.POSITIVE else level.ceil())
    return k if integrality_facts([gap(p, k - 1)], whole) else None


def rounded(fact: Fact, whole: frozenset[str]) -> Fact:
    """From 2n > 1, that n >= 1. The fact itself, if it cannot be rounded."""
    if (k := least(fact.relation, whole)) is None:
        return fact
    p, unit, level = whole_part(fact.polynomial)
    if k == level:
        return fact
    terms = scaled(1 / unit, fact.step, fact.relation.sign), times(level - k + 1)
    above = Identity(p > k - 1, terms)
    return Fact(p >= k, Identity(p >= k, (times(1, Assume(gap(p, k - 1))),), above))


def weakened(claim: Relation, whole: frozenset[str]) -> Relation:
    """The weakest claim that rounds to this one or a stronger one."""
    k = least(claim, whole)
    return claim if k is None else whole_part(claim.polynomial)[0] > k - 1


def strengthened(claim: Relation, weaker: Fact, whole: frozenset[str]) -> Step:
    """The claim, from its `weakened` form."""
    bound, unit = rounded(weaker, whole), whole_part(claim.polynomial)[1]
    room = claim.polynomial.constant - unit * bound.polynomial.constant
    return Identity(claim, (times(unit, bound.step), *([times(room)] if room else [])))


def forms_in(polynomials: Sequence[Polynomial], whole: frozenset[str]) -> list[Polynomial]:
    """What is worth a split: their linear factors, and the variables."""
    found = [f for p in polynomials if p.degree > 1 for f in factors(p) + factors(p - p.constant)]
    linear = (
        whole_part(f)[0] for f in found if f.degree == 1 < len(f.variables) and f.variables <= whole
    )
    return [*dict.fromkeys(linear), *(variable(x) for x in variables_of(polynomials) if x in whole)]


def fractional(forms: Sequence[Polynomial], point: Place) -> tuple[Polynomial, fmpq] | None:
    """A form that is not whole at the point, and its value rounded down."""
    exact = {x: v if isinstance(v, fmpq) else binary(float(v)) for x, v in point.items()}
    slack = 0 if all(isinstance(v, fmpq) for v in point.values()) else NEARLY_WHOLE
    values = [(p, p.at(exact)) for p in forms if p.variables <= exact.keys()]
    misses = [(min(v - v.floor(), v.ceil() - v), p, fmpq(v.floor())) for p, v in values]
    # A factor goes first, since one split on it may do the work of endless ones on variables.
    ranked = ((len(p.terms) > 1, miss, p, k) for miss, p, k in misses if miss > slack)
    best = max(ranked, key=lambda row: row[:2], default=None)
    return best and best[2:]


@dataclass(eq=False)
class Branch:
    """A case, with the `bounds` that splits have put on forms."""

    given: tuple[Fact, ...]
    forms: list[Polynomial]
    whole: frozenset[str]
    bounds: Mapping[Polynomial, Fact] = field(default_factory=dict)  # by their whole parts
    polynomial: Polynomial | None = None  # on whose sign it is split
    children: tuple[Branch, ...] = ()
    step: Step | None = None  # what a search has proved of it

    @staticmethod
    def root(q: Polynomial, given: Sequence[Hypothesis], whole: frozenset[str]) -> Branch:
        facts, bounds = [], {}
        for fact in map(Fact.assumed, given):
            better = rounded(fact, whole)
            facts += [fact] if fact.is_equation else []
            if better.is_equation:
                continue
            form = whole_part(better.polynomial)[0]
            if (
                better.relation.degree == 1
                and form.variables <= whole
                and form not in bounds
                and len(better.relation.rows) == 1
            ):
                bounds[form] = better
            else:
                facts.append(better)
        forms = forms_in([q, *(p for g in given for p in g.entries)], whole)
        return Branch(tuple(facts), forms, whole, bounds)

    @property
    def facts(self) -> list[Fact]:
        """Two bounds that meet are one equation, which leaves a solver some room."""
        found, seen = list(self.given), set[Polynomial]()
        for form, fact in self.bounds.items():
            other = self.bounds.get(-form)
            if not other or whole_part(fact.polynomial)[2] != -whole_part(other.polynomial)[2]:
                found.append(fact)
            elif -form not in seen:
                seen.add(form)
                e, ratio = fact.polynomial == 0, -fact.polynomial.lead / other.polynomial.lead
                found.append(
                    Fact(
                        e, Identity(e, (times(1, fact.step),), converse=(times(ratio, other.step),))
                    )
                )
        return found

    def split(self, point: Place) -> bool:
        if not (found := fractional(self.forms, point)):
            return False
        p, k = found
        sides = {-p: Fact.assumed(p <= k), p: rounded(Fact.assumed(p > k), self.whole)}
        self.children = tuple(
            replace(self, bounds={**self.bounds, form: fact}, step=None)
            for form, fact in sides.items()
        )
        self.polynomial = p - k
        return True

    def fails_near(self, claim: Relation, point: Place) -> bool:
        """Whether rounding makes an exact point a counterexample in this case."""
        exact = {
            x: fmpq(round(v)) if x in self.whole else v
            for x, v in point.items()
            if isinstance(v, fmpq)
        }
        relations = [fact.relation for fact in self.facts]
        is_known = exact.keys() >= set(variables_of([claim, *relations]))
        return is_known and all(r.holds_at(exact) for r in relations) and not claim.holds_at(exact)

    def nodes(self) -> list[Branch]:
        """Each before its children."""
        found = [self]
        for node in found:  # it grows on the way
            found += node.children
        return found

    def leaves(self) -> list[Branch]:
        return [node for node in self.nodes() if not node.children]

    def proof(self, of_leaf: Callable[[Branch], Step | None]) -> Step | None:
        """From proofs of one conclusion, if every leaf has one."""
        steps: dict[Branch, Step] = {}
        for node in reversed(self.nodes()):
            if node.polynomial is not None:
                below, above = (steps[child] for child in node.children)
                steps[node] = Cases(node.polynomial, (("<=", below), (">", above)))
            elif step := of_leaf(node):
                steps[node] = step
            else:
                return None
        return steps[self]
