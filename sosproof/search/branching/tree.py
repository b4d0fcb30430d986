"""A tree of cases. Each split puts a bound on a linear form, which is Dakin's branching."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from flint import fmpq

from sosproof.core.algebra import (
    CONTRADICTION,
    Hypothesis,
    Monomial,
    Polynomial,
    Relation,
    variables_of,
)
from sosproof.core.kernel import Cases, Identity, Multiple, Product, Step
from sosproof.exact.evident import from_false_fact
from sosproof.exact.facts import Fact
from sosproof.exact.terms import ONE, negated, scaled, times
from sosproof.search.branching.domains import Domains
from sosproof.search.formulas.integers import Place, forms_in, fractional, whole_part

Box = Mapping[str, tuple[fmpq, fmpq]]


@dataclass(frozen=True, eq=False, kw_only=True)
class Bound(Fact):
    """Its polynomial is unit·(form − level)."""

    opposite: Polynomial  # −form
    unit: fmpq
    level: fmpq

    @property
    def term(self) -> Product:
        """That is form − level."""
        return times(1 / self.unit, self.step)


@dataclass(eq=False)
class Branch:
    """A case. Its linear inequalities are `bounds` on forms, and its other facts are `given`."""

    forms: list[Polynomial]  # those with whole values that are worth a split
    domains: Domains
    given: list[Fact] = field(default_factory=list)
    bounds: dict[Polynomial, Bound] = field(default_factory=dict)  # by their whole parts
    fixed: dict[str, Fact] = field(default_factory=dict)  # x − v = 0, once x has been taken out
    polynomial: Polynomial | None = None  # on whose sign it is split
    children: tuple[Branch, ...] = ()
    step: Step | None = None  # what a search has proved of it

    @staticmethod
    def root(q: Polynomial, given: Sequence[Hypothesis], domains: Domains) -> Branch:
        polynomials = [q, *(p for g in given for p in g.entries)]
        root = Branch(forms_in(polynomials, domains.whole) if domains.whole else [], domains)
        for fact in (*map(Fact.assumed, given), *domains.ends()):
            root.add(fact)
        return root

    def add(self, fact: Fact) -> None:
        """Of two bounds on one form, only the tighter is kept."""
        better = self.domains.rounded(fact)
        self.given += [fact] if fact.is_equation else []
        if better.is_equation:
            return
        if better.relation.degree != 1 or better.relation.rows[1:]:
            self.given.append(better)
            return
        form, unit, level = whole_part(better.polynomial)
        bound = Bound(better.relation, better.step, opposite=-form, unit=unit, level=level)
        pair = self.bounds.get(form, bound), bound
        self.bounds[form] = max(pair, key=lambda f: (f.level, f.is_strict))

    def pairs(self) -> Iterable[tuple[Polynomial, Bound, Bound]]:
        """Each form that is bounded on both sides, with its lower and its upper bound."""
        lows = (pair for pair in self.bounds.items() if pair[0].lead > 0)
        return [(p, low, high) for p, low in lows if (high := self.bounds.get(low.opposite))]

    @property
    def box(self) -> Box:
        single = (pair for pair in self.pairs() if len(pair[0].terms) == 1)
        return {min(p.variables): (low.level, -high.level) for p, low, high in single}

    @property
    def facts(self) -> list[Fact]:
        """Two bounds that meet are one equation, which leaves a solver some room."""
        bounds = dict[Polynomial, Fact](self.bounds)
        for form, low, high in self.pairs():
            if equation := _met(low, high):
                bounds[form] = equation
                del bounds[low.opposite]
        # The kernel has no rule that takes a variable out of a matrix.
        kept = variables_of(fact.relation for fact in self.given if fact.relation.rows[1:])
        return [*self.given, *bounds.values(), *(self.fixed[x] for x in kept if x in self.fixed)]

    def propagate(self) -> Step | None:
        """Take out each variable that has one value left. Returns a refutation, if one shows."""
        while True:
            new: dict[str, Fact] = {}
            for form, low, high in self.pairs():
                if equation := _met(low, high):
                    new |= {min(form.variables): equation} if len(form.terms) == 1 else {}
                elif (room := -high.level - low.level) <= 0:
                    is_strict = low.is_strict or high.is_strict
                    false = Polynomial.of(room) > 0 if is_strict else Polynomial.of(room) >= 0
                    step = Identity(false, (low.term, high.term))
                    return from_false_fact(CONTRADICTION, [Fact(false, step)])
            for fact in self.given:
                if fact.is_equation and fact.relation.degree == 1 == len(fact.relation.variables):
                    new.setdefault(min(fact.relation.variables), _monic(fact))
            if refutation := from_false_fact(CONTRADICTION, self.given):
                return refutation
            if not (new := {x: e for x, e in new.items() if x not in self.fixed}):
                return None
            self.fixed |= new
            if refutation := self._take_out(new):
                return refutation

    def _take_out(self, new: Mapping[str, Fact]) -> Step | None:
        def is_touched(fact: Fact) -> bool:
            return not (fact.relation.rows[1:] or new.keys().isdisjoint(fact.relation.variables))

        touched = list(filter(is_touched, (*self.given, *self.bounds.values())))
        self.given = [fact for fact in self.given if not is_touched(fact)]
        self.bounds = {form: fact for form, fact in self.bounds.items() if not is_touched(fact)}
        for x in new.keys() & self.domains.whole:
            touched.append(self.domains.gap(x, -new[x].polynomial.constant))
        for fact in touched:
            p, multiples = without(fact.polynomial, new)
            relation = Relation(p, fact.relation.sign)
            if p.degree or not relation.holds_at({}):
                terms = scaled(1, fact.step, relation.sign), *negated(multiples)
                self.add(Fact.by_terms(relation, *terms))
        return from_false_fact(CONTRADICTION, self.given)

    def split(self, p: Polynomial, k: fmpq) -> None:
        self.polynomial = p - k
        self.children = self._under(p <= k), self._under(p > k)

    def _under(self, assumption: Relation) -> Branch:
        copies = list(self.given), dict(self.bounds), dict(self.fixed)
        (child := Branch(self.forms, self.domains, *copies)).add(Fact.assumed(assumption))
        return child

    def cut_off(self, point: Place) -> bool:
        """Split on a form that is not whole at the point, if there is one."""
        if found := fractional(self.forms, point):
            self.split(*found)
        return bool(found)

    def fails_near(self, claim: Relation, point: Place) -> bool:
        """Whether rounding makes an exact point a counterexample in this case."""
        exact = {
            x: fmpq(round(v)) if x in self.domains.whole else v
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

    def proof(self, of_case: Callable[[Branch], Step | None]) -> Step | None:
        """From proofs of one conclusion, if they cover every leaf. The highest ones are used."""
        steps, order = dict[Branch, Step](), [self]
        for node in order:  # it grows on the way
            if step := of_case(node):
                steps[node] = step
            elif not node.children:
                return None
            else:
                order += node.children
        for node in reversed(order):
            if node not in steps and node.polynomial is not None:
                below, above = (steps[child] for child in node.children)
                steps[node] = Cases(node.polynomial, (("<=", below), (">", above)))
        return steps[self]


def without(p: Polynomial, fixed: Mapping[str, Fact]) -> tuple[Polynomial, list[Multiple]]:
    """p at the values of the equations x − v = 0, and the multiples of them that make up p."""
    values = {x: -fixed[x].polynomial.constant for x in p.variables if x in fixed}
    rest: dict[Monomial, fmpq] = defaultdict(fmpq)
    quotients: dict[str, dict[Monomial, fmpq]] = defaultdict(lambda: defaultdict(fmpq))
    for m, c in p.terms.items():
        for x in [x for x in m if x in values]:
            m = m[: m.index(x)] + m[m.index(x) + 1 :]
            quotients[x][m] += c
            c *= values[x]
        rest[m] += c
    return Polynomial(rest), [Multiple(Polynomial(h), fixed[x].step) for x, h in quotients.items()]


def _met(low: Bound, high: Bound) -> Fact | None:
    if low.level != -high.level or low.is_strict or high.is_strict:
        return None
    e = high.opposite == low.level
    return Fact(e, Identity(e, (low.term,), converse=(high.term,)))


def _monic(equation: Fact) -> Fact:
    e, lead = equation.polynomial, equation.polynomial.lead
    return Fact.by_terms(e / lead == 0, Multiple(ONE / lead, equation.step))
