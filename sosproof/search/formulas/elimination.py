"""Takes the symbols out of a claim, as one would by hand.

Denominators are cleared by their signs, absolute values are split into cases, and roots are
raised to a power. The kernel checks each step against the definitions.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import combinations

from sosproof.core.algebra import (
    Monomial,
    Polynomial,
    Relation,
    Sign,
    compare,
    product,
    total,
    variable,
)
from sosproof.core.algebra.factoring import factorization
from sosproof.core.algebra.relation import linked
from sosproof.core.kernel import Assume, Cases, Identity, Multiple, Step, Term
from sosproof.exact.evident import evident, from_false_fact
from sosproof.exact.facts import Fact, multiplied
from sosproof.exact.terms import ONE, ZERO, by_monomial, negated, squares, times
from sosproof.search.deductions import by_contradiction
from sosproof.search.formulas import rewriting
from sosproof.search.formulas.goals import Goals
from sosproof.search.formulas.rewriting import Rule, rewritten, rewritten_fact
from sosproof.search.formulas.table import SymbolTable

SIGN_SHARE = 0.5  # of the budget, for the sign of a denominator or of a coefficient
LOWERED_SHARE = 0.25  # for a claim that keeps its symbols, since that seldom succeeds
MAX_DEGREE = 100

Facts = tuple[Fact, ...]


class Elimination:
    def __init__(self, table: SymbolTable, goals: Goals) -> None:
        self.table, self.goals = table, goals

    def prepared(self, given: Iterable[Fact]) -> Facts:
        """The hypotheses with no denominators, and the signs that the definitions imply."""
        facts = [rewritten_fact(fact, self.table.rules) for fact in given]
        facts += (
            self.table.definitions[x][1]
            for x in (
                *self.table.of_kind("root", self.table.symbols),
                *self.table.of_kind("abs", self.table.symbols),
            )
            if self.table.definitions[x][1:]
        )
        for r in reversed(self.table.roots(self.table.symbols)):
            p, (half, odd) = self.table.arguments[r], divmod(self.table.symbols[r].order, 2)
            if not odd and not evident(p >= 0, facts):
                terms = (
                    squares([(1, variable(r) ** half)]),
                    Multiple(-ONE, self.table.equations[r].step),
                )
                facts.append(
                    rewritten_fact(Fact(p >= 0, Identity(p >= 0, terms)), self.table.rules)
                )
        whole = tuple(
            f for f in facts if not self.table.of_kind("reciprocal", f.relation.variables)
        )
        facts = [self.without_reciprocals(fact, whole) for fact in facts]
        plain = tuple(f for f in facts if not self.table.roots(f.relation.variables))
        return _informative(g for fact in facts for g in self.without_constant_root(fact, plain))

    def without_constant_root(self, fact: Fact, facts: Facts) -> list[Fact]:
        """k >= 2 + √3 says just the same as k >= 2 and (k − 2)² >= 3."""
        g, names = fact.relation, self.table.roots(fact.relation.variables)
        if not (isinstance(g, Relation) and len(names) == 1 and g.variables != {*names}):
            return [fact]
        is_constant = not self.table.arguments[names[0]].degree
        return (
            [fact, *self.without_roots(fact, facts)]
            if is_constant and not fact.is_equation
            else [fact]
        )

    def without_reciprocals(self, fact: Fact, facts: Facts) -> Fact:
        while isinstance(g := fact.relation, Relation) and self.table.of_kind(
            "reciprocal", g.variables
        ):
            denominator, numerator, multiples = self.cleared(g.polynomial, facts)
            relation = Relation(numerator, g.sign)
            first: Term = times(1, fact.step, denominator.step)
            if fact.is_equation:
                first = Multiple(denominator.polynomial, fact.step)
            step = Identity(relation, (first, *negated(multiples)))
            fact = rewritten_fact(Fact(relation, step), self.table.rules)
        return fact

    def prove(self, claim: Relation, facts: Facts, share: float = 1) -> Step | None:
        """An inequality."""
        q, multiples = rewritten(claim.polynomial, self.table.rules)
        if multiples:
            step = self.prove(Relation(q, claim.sign), facts, share)
            return step and Identity(claim, (times(1, step), *multiples))
        if step := evident(claim, facts) or from_false_fact(claim, facts):
            return step
        if q.degree > MAX_DEGREE and not q.variables.isdisjoint(self.table.symbols):
            return None
        if self.table.of_kind("reciprocal", q.variables):
            denominator, numerator, multiples = self.cleared(q, facts)
            # Where it vanishes, so may the numerator.
            known = (*facts, denominator) if claim.sign is Sign.POSITIVE else facts
            step = self.prove(Relation(numerator, claim.sign), known, share)
            return step and Identity(claim, (times(1, step), *multiples), denominator.step)
        if name := self.table.next_case(q.variables):
            return self.by_cases(name, claim, facts, share)
        roots = self.table.roots(q.variables)
        for u in (sides := list(self.sides(q, roots, facts))):
            if step := self.by_powers(claim, u, facts, share):
                return step
        if roots and not sides and (step := self.by_coefficient(claim, roots, facts, share)):
            return step
        if name := self.table.next_case(self.bearing_on(claim, facts)):
            return self.by_cases(name, claim, facts, share)
        if sides and not self.goals.is_patient():
            return None
        return self.as_it_is(claim, facts, share * (LOWERED_SHARE if roots else 1))

    def bearing_on(self, claim: Relation, facts: Facts) -> set[str]:
        """The variables of the scalar hypotheses that share some with the claim, even indirectly.

        The others matter only if they contradict each other, as a claim about numbers may ask.
        """
        own = [
            f.relation for f in facts if not (self.table.is_definition(f) or f.relation.rows[1:])
        ]
        defining = [f.relation for f in self.table.equations.values()]
        defining += (facts[1].relation for facts in self.table.definitions.values() if facts[1:])
        near = set(linked(claim.variables, [*own, *defining]))
        return {x for g in own if g in near or not claim.degree for x in g.variables}

    def by_coefficient(
        self, claim: Relation, roots: list[str], facts: Facts, share: float
    ) -> Step | None:
        """Split on the sign of the coefficient of a lone root, which is not known."""
        (_, c), *more = (pair for pair in by_monomial(claim.polynomial, roots).items() if pair[0])
        if more or self.signed(c, facts):
            return None
        branches = []
        for symbol in (">=", "<="):
            side = Fact.assumed(compare(c, symbol, ZERO))
            if not (found := self.prove(claim, (*facts, side), share)):
                return None
            branches.append((symbol, found))
        return Cases(c, tuple(branches))

    def as_it_is(self, claim: Relation, facts: Facts, share: float) -> Step | None:
        """First with just the facts in its own symbols, and then with all of them."""
        own = self.table.reached(claim.variables)
        near = tuple(f for f in facts if f.relation.variables & self.table.symbols.keys() <= own)
        far = (f for f in facts if f not in near and not self.table.is_definition(f))
        for chosen, part in ((near, share), ((*near, *far), share * LOWERED_SHARE)):
            names = self.table.reached(
                claim.variables.union(*(f.relation.variables for f in chosen))
            )
            defining = (
                rewritten_fact(f, self.table.substitutions)
                for x in self.table.symbols
                if x in names
                for f in self.table.definitions[x][x in self.table.free :]
            )
            waiting = self.goals.waiting
            step = self.goals.prove(claim, [*chosen, *defining], part)
            if step or (self.goals.waiting > waiting and not self.goals.is_patient()):
                return step
        return None

    def signed(self, p: Polynomial, facts: Facts) -> Fact | None:
        """p >= 0 or −p >= 0, if either can be shown with no split on the hypotheses."""
        for side in (p >= 0, -p >= 0):
            if step := evident(side, facts):
                return Fact(side, step)
        for side in (p >= 0, -p >= 0):
            if step := self.prove(side, self.settled(facts), SIGN_SHARE):
                return Fact(side, step)
        return None

    def denominators(self, facts: Facts) -> Facts:
        """That each is positive, or else its square is."""
        names = self.table.of_kind("reciprocal", self.table.symbols)
        own = (t for t in names if self.table.arguments[t].variables.isdisjoint(self.table.symbols))
        return tuple(self.cleared(variable(t), facts)[0] for t in own)

    def settled(self, facts: Facts) -> Facts:
        return tuple(f for f in facts if not self.table.next_case(f.relation.variables))

    def cleared(self, q: Polynomial, facts: Facts) -> tuple[Fact, Polynomial, list[Multiple]]:
        """D > 0, and q·D as a numerator and multiples of the definitions.

        D is the least common denominator, with a square for each factor whose sign is unknown.
        """
        parts = by_monomial(q, set(names := self.table.of_kind("reciprocal", q.variables)))
        factored = {t: factorization(self.table.arguments[t]) for t in names}
        own: dict[Monomial, Counter[Polynomial]] = {
            m: sum((factored[t][1] for t in m), Counter()) for m in parts
        }
        common = Counter[Polynomial]()
        for exponents in own.values():
            common |= exponents
        positives, sign = [], 1
        for f, exponent in common.items():
            t = next(t for t in names if f in factored[t][1])
            unit, exponents = factored[t]
            inverse = variable(t) * unit * product((exponents - Counter([f])).elements())
            if exponent % 2 and (weak := self.signed(f, facts)):
                direction = weak.polynomial.lead / f.lead
                strict = rewriting.positive(weak, inverse * direction, ONE, self.table.equations[t])
                positives += [strict] * exponent
                sign *= int(direction)
                continue
            common[f] += exponent % 2
            square = Fact(f * f >= 0, Identity(f * f >= 0, (squares([(1, f)]),)))
            strict = rewriting.positive(
                square, inverse**2, f * inverse + 1, self.table.equations[t]
            )
            positives += [strict] * (common[f] // 2)
        cofactors = {
            m: sign
            * product((common - own[m]).elements())
            / product(ONE * factored[t][0] for t in m)
            for m in parts
        }
        denominator = multiplied(positives) if len(positives) != 1 else positives[0]
        return Fact(denominator.relation, denominator.step), *rewriting.cleared(
            parts, cofactors, self.table.equations
        )

    def by_cases(self, name: str, claim: Relation, facts: Facts, share: float) -> Step | None:
        """On the sign of its argument, which tells an absolute value or a step."""
        p, is_step = self.table.arguments[name], self.table.symbols[name].function == "step"

        def given(side: Fact, facts: Facts) -> Step | None:
            equation = (
                self.table.step_value(name, side) if is_step else self.table.equal_to(name, side)
            )
            rule = Rule(name, 1, variable(name) - equation.polynomial, equation)
            q, multiples = rewritten(claim.polynomial, [rule])
            known = (f for f in facts if f not in self.table.definitions[name])
            rest = [rewritten_fact(fact, [rule, *self.table.rules]) for fact in known]
            found = self.prove(Relation(q, claim.sign), _informative(rest), share)
            return found and Identity(claim, (times(1, found), *multiples))

        if not is_step and (side := self.signed(p, facts)):
            return given(side, facts)
        branches = []
        for symbol in (">" if is_step else ">=", "<="):
            side = Fact.assumed(compare(p, symbol, ZERO))
            known = self.without_reciprocals(rewritten_fact(side, self.table.rules), facts)
            if not (found := given(side, (*facts, known))):
                return None
            branches.append((symbol, found))
        return Cases(p, tuple(branches))

    def by_powers(self, claim: Relation, u: Fact, facts: Facts, share: float) -> Step | None:
        """Put some roots on a side of their own, and raise both sides to their order."""
        q = claim.polynomial
        order = self.table.common_order(self.table.roots(q.variables))
        if _holds(q, u):
            return self.at_least(claim, u, order, facts, share)
        return self.at_most(claim, u, order, facts, share)

    def sides(self, q: Polynomial, roots: list[str], facts: Facts) -> Iterator[Fact]:
        """Sums of the terms with roots, or their opposites, that are not negative.

        There are none unless a power would leave fewer terms. A square takes four terms to three
        if there are two on each side, and three to two. A higher power needs one on each side.
        """
        parts, order = by_monomial(q, roots), self.table.common_order(roots)
        if len(parts) > (4 if order <= 2 else 2) or order * q.degree > 2 * MAX_DEGREE:
            return
        signs = {}
        for m, c in parts.items():
            factors = (
                [self.signed(c, facts), *(self.signed_root(r, facts) for r in m)] if m else [None]
            )
            if all(factors):
                signs[m] = multiplied(list(filter(None, factors)))
        pairs = [(f, g) for f, g in combinations(signs.values(), 2) if _holds(q, f) == _holds(q, g)]
        for pair in pairs[:1] if len(parts) > 2 else ():
            both = total(f.polynomial for f in pair) >= 0
            yield Fact.by_terms(both, *(times(1, f.step) for f in pair))
        if len(parts) < 3 or (len(parts) == 3 and not pairs):
            yield from (Fact(f.relation, f.step) for f in signs.values())

    def without_roots(self, case: Fact, facts: Facts) -> list[Fact]:
        """From P > N, for a lone root N >= 0: that P > 0, and P² > N². Likewise for >=."""
        g = case.polynomial
        roots = self.table.roots(g.variables)
        if not roots or self.table.common_order(roots) > 2:
            return [case]
        for m, c in by_monomial(g, roots).items():
            factors = [self.signed(c, facts), *(self.signed_root(r, facts) for r in m)]
            if all(factors) and not _holds(g, below := multiplied(list(filter(None, factors)))):
                p = g + below.polynomial
                signed, gap = (
                    Relation(r, case.relation.sign) for r in (p, p**2 - below.polynomial**2)
                )
                above = Fact.by_terms(signed, times(1, case.step), times(1, below.step))
                terms = times(1, case.step, above.step), times(1, case.step, below.step)
                found = above, rewritten_fact(Fact.by_terms(gap, *terms), self.table.rules)
                return [f for f in found if not self.table.roots(f.relation.variables)] or [case]
        return [case]

    def signed_root(self, r: str, facts: Facts) -> Fact | None:
        """r >= 0. A root of odd order has the sign of its argument."""
        if self.table.definitions[r][1:]:
            return self.table.definitions[r][1]
        x, p, order = variable(r), self.table.arguments[r], self.table.symbols[r].order
        if not (step := self.prove(p >= 0, self.settled(facts), SIGN_SHARE)):
            return None
        terms = (
            times(1, *[Assume(x < 0)] * order),
            times(1, step),
            Multiple(ONE, self.table.equations[r].step),
        )
        return Fact(x >= 0, by_contradiction(x >= 0, Identity(ZERO > 0, terms)))

    def at_least(
        self, claim: Relation, u: Fact, order: int, facts: Facts, share: float
    ) -> Step | None:
        """The claim u >= v, for u >= 0. It needs uᵏ >= vᵏ only where v >= 0."""
        v = u.polynomial - claim.polynomial
        powers = Relation(u.polynomial**order - v**order, claim.sign)
        if step := evident(v >= 0, facts):
            found = self.prove(powers, facts, share)
            return found and rewriting.ordered_by_powers(claim, u, Fact(v >= 0, step), order, found)
        # The sign of a lone term is that of its coefficient, which is the simpler hypothesis.
        (m, c), *more = by_monomial(v, self.table.roots(v.variables)).items()
        signs = [root.step for r in m if (root := self.signed_root(r, facts))]
        if more or len(signs) < len(m) or claim.sign is Sign.POSITIVE:
            c, signs = v, []
        # A strict hypothesis is the stronger, and a weak claim can spare the case c = 0.
        hard, easy = (">=", "<") if claim.sign is Sign.POSITIVE else (">", "<=")
        case = Fact.assumed(compare(c, hard, ZERO))
        known = [self.without_reciprocals(f, facts) for f in self.without_roots(case, facts)]
        if not (found := self.prove(powers, (*facts, *known), share)):
            return None
        below = Fact(v >= 0, Identity(v >= 0, (times(1, case.step, *signs),)))
        at_once = times(1, u.step), times(1, Assume(compare(c, easy, ZERO)), *signs)
        by_powers = rewriting.ordered_by_powers(claim, u, below, order, found)
        return Cases(c, ((hard, by_powers), (easy, Identity(claim, at_once))))

    def at_most(
        self, claim: Relation, v: Fact, order: int, facts: Facts, share: float
    ) -> Step | None:
        """The claim u >= v, for v >= 0. It needs u >= 0 and uᵏ >= vᵏ."""
        u = claim.polynomial + v.polynomial
        above = self.prove(u >= 0, facts, share)
        found = above and self.prove(
            Relation(u**order - v.polynomial**order, claim.sign), facts, share
        )
        if not (above and found):
            return None
        return rewriting.ordered_by_powers(claim, Fact(u >= 0, above), v, order, found)


def _holds(q: Polynomial, side: Fact) -> bool:
    """Whether the side's terms are among those of q, and not their opposites."""
    return side.polynomial.lead * q.terms[max(side.polynomial.terms)] > 0


def _informative(facts: Iterable[Fact]) -> Facts:
    return tuple(f for f in facts if f.relation.degree or not f.relation.holds_at({}))
