"""The polynomial claims that a formula comes down to. Each has a search that can be resumed."""

from collections import defaultdict
from collections.abc import Sequence

from flint import fmpq

from sosproof.core.algebra import CONTRADICTION, Hypothesis, Polynomial, Relation, Sign
from sosproof.core.algebra.polynomial import powers
from sosproof.core.kernel import Assume, Identity, Instance, Step, derive
from sosproof.exact.facts import Fact
from sosproof.exact.terms import ex_falso, scaled, squares, times
from sosproof.local.counterexamples import CounterexampleSearch
from sosproof.local.points import Point
from sosproof.search.deductions import from_absurdity, is_positive
from sosproof.search.inequality import InequalitySearch
from sosproof.search.options import Options
from sosproof.search.proving import FIRST_BUDGET
from sosproof.worker import Deadline

PATIENCE = 10  # estimated seconds

Key = tuple[Relation, frozenset[Hypothesis]]


class Goals:
    """In each round, every claim that is asked for may spend up to the `budget` in all."""

    def __init__(self, options: Options, deadline: Deadline) -> None:
        self.options, self.deadline = options, deadline
        self.budget = FIRST_BUDGET
        self.waiting = 0  # how often a search has stopped that could use a larger budget
        self.points: list[Point] = []  # where claims turned out false
        self._searches: dict[Key, InequalitySearch] = {}
        self._explored: set[Key] = set()

    def is_patient(self) -> bool:
        """Whether it is time for a way that seldom succeeds. If not, a later round will be."""
        self.waiting += self.budget < PATIENCE
        return self.budget >= PATIENCE

    def prove(self, claim: Relation, facts: Sequence[Fact], share: float = 1) -> Step | None:
        proofs = {fact.relation: fact.step for fact in facts}
        key, search = (claim, frozenset(proofs)), self.search(claim, list(proofs))
        if search.local.point is None and not search.step:
            if claim.degree > 2:  # many of these claims are false, which is quick to see
                search.local.quick()
            if self.budget * share > FIRST_BUDGET and key not in self._explored:
                self._explored.add(key)
                search.local.thorough()
            search.run(self.budget * share)
        if search.local.point is not None:
            self.points.append(search.local.point)
        elif not search.step:
            self.waiting += not search.scheduler.is_exhausted()
        derived = {g: step for g, step in proofs.items() if not isinstance(step, Assume)}
        if not (search.step and derived):
            return search.step
        assumed = derive([search.step])[search.step].hypotheses
        discharges = tuple(step for g, step in derived.items() if g in assumed)
        return Instance(search.step, {}, discharges) if discharges else search.step

    def search(self, claim: Relation, given: Sequence[Hypothesis]) -> InequalitySearch:
        if (key := (claim, frozenset(given))) not in self._searches:
            local, facts = CounterexampleSearch(claim, given), list(map(Fact.assumed, given))
            # As a guess, it starts nothing that its budget does not cover.
            guess = self.options.degree is None
            self._searches[key] = InequalitySearch(
                local, facts, self.options, self.deadline, guess=guess
            )
        return self._searches[key]


def evident(claim: Relation, facts: Sequence[Fact]) -> Step | None:
    """A claim that is one of the facts, or whose every term is a square times signed variables."""
    q, signs = claim.polynomial, dict[str, Fact]()
    for fact in facts:
        if not isinstance(fact.relation, Relation) or fact.is_equation:
            continue
        g = fact.polynomial
        strong = fact.is_strict or claim.sign is not Sign.POSITIVE
        if strong and q and g.terms.keys() == q.terms.keys():
            ratio = q.lead / g.lead
            if ratio > 0 and q.same(g * ratio):
                return Identity(claim, (times(ratio, fact.step),))
        is_sign = g.degree == 1 == len(g.terms) and g.lead > 0
        if is_sign and (fact.is_strict or min(g.variables) not in signs):
            signs[min(g.variables)] = fact
    grouped: dict[tuple[Step, ...], list[tuple[fmpq, Polynomial]]] = defaultdict(list)
    for m, c in q.terms.items():
        # As premises, strict facts show that the term is positive, which a square does not.
        cited = claim.sign is Sign.POSITIVE and all(x in signs and signs[x].is_strict for x in m)
        odd = m if cited else [x for x, exponent in powers(m) if exponent % 2]
        if c < 0 or not all(x in signs for x in odd):
            return None
        half = () if cited else tuple(x for x, exponent in powers(m) for _ in range(exponent // 2))
        for x in odd:
            c /= signs[x].polynomial.lead
        grouped[tuple(signs[x].step for x in odd)].append((c, Polynomial.monomial(half)))
    terms = tuple(squares(pairs, *premises) for premises, pairs in grouped.items())
    if claim.sign is Sign.POSITIVE and not is_positive(terms, facts):
        return None
    return Identity(claim, terms)


def absurd(claim: Relation, facts: Sequence[Fact]) -> Step | None:
    """Any claim, if some fact is a false relation between numbers."""
    for fact in facts:
        if (
            len(fact.relation.rows) == 1
            and not fact.relation.degree
            and not fact.relation.holds_at({})
        ):
            if not (c := fact.polynomial.constant):
                return from_absurdity(claim, fact.step)
            refutation = Identity(CONTRADICTION, (scaled(-1 / c, fact.step, fact.relation.sign),))
            return ex_falso(claim, refutation)
    return None
