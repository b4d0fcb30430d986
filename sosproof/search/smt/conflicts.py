"""Choices of nodes that cannot all be made, each with the kernel steps that show it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

from sosproof.core.algebra import Sign
from sosproof.core.kernel import Assume, Cases, Identity, Instance, Multiple, Step
from sosproof.core.syntax.formula import Formula, Rule
from sosproof.exact.terms import ONE, contradiction, times

# A node n when it is chosen, so that its selector is positive, and ~n when it is not.
Literal = int


class Conflict(NamedTuple):
    """`proof` refutes the literals, given the rules. It is None for a case left unsettled."""

    literals: frozenset[Literal]
    proof: Step | None


class Conflicts:
    def __init__(self, formula: Formula) -> None:
        self.formula = formula
        self.selector = cache(formula.selector)
        self.assumed = cache(self._assumed)
        self.derived = cache(self._derived)

    def evident(self, rules: Sequence[Rule]) -> Iterator[Conflict]:
        """Those that need no search: no option is chosen, or one polynomial gets two signs."""
        alike = defaultdict(list)
        for rule in rules:
            if rule.options is None:
                alike[rule.relation.polynomial / rule.relation.polynomial.lead].append(rule)
                continue
            declined = [~n for n in rule.options]
            steps = [self.derived(rule), *map(self.assumed, declined)]
            proof = contradiction(*(times(1, step) for step in steps))
            yield Conflict(frozenset([*declined, *_guards([rule])]), proof)
        for pair in (pair for group in alike.values() for pair in combinations(group, 2)):
            strict, other = sorted(pair, key=lambda rule: rule.relation.sign is not Sign.POSITIVE)
            ratio = strict.relation.polynomial.lead / other.relation.polynomial.lead
            is_equation = other.relation.sign is Sign.ZERO
            if strict.relation.sign is Sign.POSITIVE and (is_equation or ratio < 0):
                premise = self.derived(other)
                rest = Multiple(-ONE * ratio, premise) if is_equation else times(1, premise)
                proof = contradiction(times(1, self.derived(strict)), rest)
                yield Conflict(_guards(pair), proof)

    def among(self, rules: Sequence[Rule], refutation: Step | None) -> Conflict:
        """From a refutation of the rules' relations."""
        discharges = tuple(self.derived(rule) for rule in rules if rule.guard is not None)
        if refutation and discharges:
            refutation = Instance(refutation, {}, discharges)
        return Conflict(_guards(rules), refutation)

    def resolve(self, literal: Literal, holding: Conflict, failing: Conflict) -> Conflict:
        """Join a conflict that has the literal with one that has its opposite."""
        literals = (holding.literals - {literal}) | (failing.literals - {~literal})
        if holding.proof is None or failing.proof is None:
            return Conflict(literals, None)
        signs = (">", "<=") if literal >= 0 else ("<=", ">")
        branches = tuple(zip(signs, (holding.proof, failing.proof), strict=True))
        return Conflict(literals, Cases(self.selector(max(literal, ~literal)), branches))

    def _assumed(self, literal: Literal) -> Step:
        return Assume(self.selector(literal) > 0 if literal >= 0 else self.selector(~literal) <= 0)

    def _derived(self, rule: Rule) -> Step:
        """The rule's relation, by dividing its hypothesis by the guard's selector."""
        hypothesis = Assume(self.formula.hypothesis(rule))
        if rule.guard is None:
            return hypothesis
        chosen = self.assumed(rule.guard)
        if rule.relation.sign is Sign.ZERO:
            return Identity(rule.relation, (Multiple(ONE, hypothesis),), chosen)
        terms = [times(1, hypothesis)]
        if rule.relation.sign is Sign.POSITIVE:
            terms.append(times(1, chosen, chosen))
        return Identity(rule.relation, tuple(terms), chosen)


def _guards(rules: Iterable[Rule]) -> frozenset[Literal]:
    return frozenset(rule.guard for rule in rules if rule.guard is not None)
