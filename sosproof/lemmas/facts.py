"""What is known at some point of a derivation, and what follows from it without a search."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from flint import fmpq

from sosproof.core.algebra import Hypothesis, Polynomial, Relation, Sign, total
from sosproof.core.algebra.division import BOOLEAN, Rule, divide, square_rule
from sosproof.core.algebra.polynomial import SUMS, powers, variable
from sosproof.core.algebra.printing import brief
from sosproof.core.algebra.relation import is_indexed
from sosproof.core.algebra.sums import operations
from sosproof.core.algebra.sums.components import Component
from sosproof.core.algebra.sums.tensors import named_index, names_in, size_exponents
from sosproof.core.kernel import Assume, Identity, Multiple, Term, Theorem
from sosproof.exact.facts import Fact
from sosproof.exact.linear import combination_weights
from sosproof.exact.rewriting import Rewriter, unsized
from sosproof.exact.terms import ONE, over, rescaled, squares
from sosproof.lemmas import symbols
from sosproof.lemmas.steps import (
    WrongStep,
    checked,
    relation_of,
    renamed,
    renaming,
    spliced,
    summed,
    weighted,
)

BOOLEAN_TERMS = 64  # up to here, a polynomial is squared to see whether it is boolean

Justification = tuple[list[Term], list[Theorem]]  # terms, and the theorems that they cite


class Facts:
    """Hypotheses and theorems, by their conclusions. A hypothesis is assumed at its first use."""

    def __init__(self) -> None:
        self.parameters = frozenset[str]()
        self.known: dict[Hypothesis, Theorem | None] = {}
        self.normal: dict[Hypothesis, Hypothesis] = {}
        self.rules: dict[str, Rule] = {}  # x² = a·x + b, as for booleans and roots
        self.equations: dict[str, Relation] = {}  # the source of each rule and reciprocal
        self.reciprocals: dict[str, Theorem] = {}  # proofs that the denominators are positive
        self.indexed: list[Hypothesis] = []  # the equations among the facts that have indices
        self._rewriter: Rewriter | None = None

    def add(self, fact: Hypothesis | Theorem) -> None:
        theorem = fact if isinstance(fact, Theorem) else None
        relation = fact.conclusion if isinstance(fact, Theorem) else fact
        if relation in self.known:
            return
        self.known[relation] = theorem
        self.normal.setdefault(relation.normalized(), relation)
        if relation.sign is Sign.ZERO and is_indexed(relation):
            self.indexed.append(relation)
            self._rewriter = None
        elif (rule := square_rule(relation)) and isinstance(relation, Relation):
            self.rules[rule[0]], self.equations[rule[0]] = rule[1], relation

    def theorem(self, relation: Hypothesis) -> Theorem:
        """The theorem for a relation that is known in exactly this form."""
        if (theorem := self.known[relation]) is None:
            theorem = self.known[relation] = checked(Assume(relation), (), self.parameters)
        return renamed(theorem, renaming(theorem.conclusion, relation))

    @property
    def rewriter(self) -> Rewriter:
        if self._rewriter is None:
            self._rewriter = Rewriter([Fact(t.conclusion, t.step) for t in self._equations()])
        return self._rewriter

    def _equations(self) -> list[Theorem]:
        return [self.known[e] or self.theorem(e) for e in self.indexed]

    def evident(self, claim: Hypothesis) -> Theorem | None:
        """A known fact, a multiple of one, or a sum of terms whose signs are known."""
        if claim in self.known:
            return self.theorem(claim)
        if not isinstance(claim, Relation):
            return None
        for sign in dict.fromkeys([claim.sign, Sign.POSITIVE, Sign.ZERO]):
            found = self.normal.get(Relation(claim.polynomial, sign).normalized())
            if found is not None and claim.sign in (sign, Sign.NONNEGATIVE):
                return self._as_multiple(claim, found)
        try:
            return self.combined(claim, [])
        except WrongStep:
            return None

    def combined(self, claim: Relation, by: Sequence[Theorem]) -> Theorem:
        """Prove the claim as multiples of `by` plus terms of evident sign, or raise `WrongStep`."""
        if len(by) == 1 and by[0].conclusion == claim:
            return renamed(by[0], renaming(by[0].conclusion, claim))
        q = claim.polynomial
        try:
            terms, used = self._sum(claim, by)
            return checked(Identity(claim, tuple(terms)), used, self.parameters)
        except WrongStep:
            if claim.sign is not Sign.ZERO or all(relation_of(t).sign is Sign.ZERO for t in by):
                raise
        halves = [self._from_one_or_all(side >= 0, by) for side in (q, -q)]
        up, down = ((weighted(fmpq(1), half),) for half in halves)
        return checked(Identity(claim, up, converse=down), halves, self.parameters)

    def reduced(self, p: Polynomial, booleans: bool = True) -> tuple[Polynomial, Justification]:
        """Reduce p by the equations of booleans and defined symbols. Also return the terms used."""
        factors: dict[str, Polynomial] = {}
        for name in sorted(p.variables & self.reciprocals.keys()):
            p, factors[name] = _divided(p, self.equations[name].polynomial)
        ruled = (x for x in p.variables & self.rules.keys() if booleans or symbols.radicand(x))
        p, quotients = divide(p, {x: self.rules[x] for x in ruled})
        for name, quotient in quotients.items():
            factors[name] = quotient / self.equations[name].polynomial.terms[name, name]
        pairs = [(h, self.theorem(self.equations[name])) for name, h in factors.items() if h]
        terms: list[Term] = [Multiple(h, t.step) for h, t in pairs]
        if booleans and self.indexed:
            p, more = self.rewriter.divide(p)
            return p, ([*terms, *more], [*(t for _, t in pairs), *self._equations()])
        return p, (terms, [t for _, t in pairs])

    def _from_one_or_all(self, claim: Relation, by: Sequence[Theorem]) -> Theorem:
        """Try each theorem alone first, since p >= 0 and −p >= 0 are linearly dependent."""
        for theorem in by:
            if theorem.conclusion.normalized() == claim.normalized():
                return self.combined(claim, [theorem])
        return self.combined(claim, by)

    def _sum(self, claim: Relation, by: Sequence[Theorem]) -> Justification:
        relations = list(map(relation_of, by))
        parts = [self.reduced(r.polynomial)[0] for r in relations]
        failures = []
        for weights in _candidate_weights(self.reduced(claim.polynomial)[0], parts):
            cited = [(w, r, t) for w, r, t in zip(weights, relations, by, strict=True) if w]
            rest, (terms, used) = self.reduced(
                claim.polynomial - total(r.polynomial * w for w, r, _ in cited)
            )
            unsigned = [(w, r) for w, r, _ in cited if r.sign is not Sign.ZERO]
            if any(w < 0 for w, _ in unsigned):
                if not rest:
                    failures.append((0, "what it cites points the other way", claim.polynomial))
                continue
            cites_strict = any(r.sign is Sign.POSITIVE for _, r in unsigned)
            strict = claim.sign is Sign.POSITIVE and not cites_strict
            usable = claim.sign is not Sign.ZERO or not (rest or unsigned)
            if usable and (found := self._by_signs_of_terms(rest, strict)) is not None:
                terms = [*(self._cite(w, t) for w, _, t in cited), *found[0], *terms]
                return terms, [*by, *used, *found[1]]
            cause = "it does not follow" if rest else "what it cites is not strict"
            failures.append((len(rest.terms), cause, rest))
        _, cause, residual = min(failures, key=lambda failure: failure[0])
        raise WrongStep(f"cannot show {brief(claim)}: {cause}", residual)

    def _cite(self, weight: fmpq, theorem: Theorem) -> Term:
        is_known = theorem.conclusion in self.known
        return weighted(weight, theorem) if is_known else rescaled(spliced(theorem), weight)

    def _by_signs_of_terms(self, p: Polynomial, strict: bool) -> Justification | None:
        """Prove p >= 0, or p > 0, from the sign of each term."""
        terms: list[Term] = []
        used: list[Theorem] = []
        unproved = strict  # strictness, until a strictly positive term is found
        for whole, c in sorted(p.terms.items(), key=lambda term: len(term[0])):
            monomial = unsized(whole)
            positive = (
                [self._known(variable(name) > 0) for name in monomial] if unproved else [None]
            )
            if c > 0 and all(positive):
                signs, root, unproved = positive, ONE, False
            else:
                signs = [self._nonnegative(name) for name, n in powers(monomial) if n % 2]
                halves = ((x,) * (n // 2) for x, n in powers(monomial))
                root = Polynomial.monomial(sum(halves, ()))
            if c < 0 or not all(signs):
                return None if strict else self._boolean(p)
            used += (premises := [theorem for theorem in signs if theorem])
            term = squares([(c, root)], *(theorem.step for theorem in premises))
            terms.append(over(term, (), (), size_exponents(whole)))
        return None if unproved else (terms, used)

    def _boolean(self, p: Polynomial) -> Justification | None:
        """Prove p >= 0 from p = p², as for 1 − w with a boolean w."""
        plain = (x for x in p.variables if not isinstance(x, Component))
        if len(p.terms) > BOOLEAN_TERMS or any(self.rules.get(x) != BOOLEAN for x in plain):
            return None
        rest, (terms, used) = self.reduced(p - p * p)
        return None if rest else ([squares([(1, p)]), *terms], used)

    def _known(self, claim: Relation) -> Theorem | None:
        found = self.normal.get(claim.normalized())
        return None if found is None else self._as_multiple(claim, found)

    def _as_multiple(self, claim: Relation, known: Hypothesis) -> Theorem:
        """The two are the same, up to scaling and the names of their indices."""
        alike = Relation(claim.polynomial, known.sign).normalized()
        return self.combined(
            claim, [renamed(self.theorem(known), renaming(known.normalized(), alike))]
        )

    def _nonnegative(self, name: str) -> Theorem | None:
        x = variable(name)
        if isinstance(name, Component) and name.bound:
            i = named_index(name.bound[0].size, names_in(x))
            inner = self.evident(Polynomial({operations.summand(name, 0, i): fmpq(1)}, SUMS) >= 0)
            return self._known(x >= 0) or (inner and summed(inner, [i]))
        if isinstance(name, Component) and name.atoms and (found := self._boolean(x)):
            return checked(Identity(x >= 0, tuple(found[0])), found[1], self.parameters)
        if name in self.reciprocals:  # 1/p = (1/p)²·p
            positive, equation = self.reciprocals[name], self.theorem(self.equations[name])
            terms = (squares([(1, x)], positive.step), Multiple(-x, equation.step))
            self.add(checked(Identity(x >= 0, terms), [positive, equation], self.parameters))
        elif self.rules.get(name) == BOOLEAN and (found := self._boolean(x)):
            return checked(Identity(x >= 0, tuple(found[0])), found[1], self.parameters)
        return self._known(x >= 0) or self._known(x > 0)

    def define(self, name: str, positive: Theorem | None = None) -> None:
        """Add the definition of a symbol. For 1/p, `positive` proves p > 0."""
        self.parameters |= {name}
        for relation in symbols.definition(name):
            self.add(relation)
        if positive is not None:
            self.reciprocals[name], self.equations[name] = positive, symbols.definition(name)[0]


def _candidate_weights(target: Polynomial, parts: Sequence[Polynomial]) -> Iterator[list[fmpq]]:
    """The likeliest first. If the parts are independent, an exact solution is among them."""
    yield [fmpq(1)] * len(parts)
    if len(parts) == 1:  # the commonest ratios, so that one wrong term does not hide the weight
        ratios = Counter(target.terms.get(m, fmpq()) / c for m, c in parts[0].terms.items())
        yield from ([ratio] for ratio, _ in ratios.most_common(4) if ratio)
    if parts:
        yield combination_weights(target, parts)


def _divided(p: Polynomial, divisor: Polynomial) -> tuple[Polynomial, Polynomial]:
    """The remainder and the quotient of polynomial division, in the graded order."""
    lead = max(divisor.terms, key=lambda m: (len(m), m))
    needed, quotient = Counter(lead), Polynomial({})
    while divisible := [(m, c) for m, c in p.terms.items() if needed <= Counter(m)]:
        part = Polynomial({tuple((Counter(m) - needed).elements()): c for m, c in divisible})
        part /= divisor.terms[lead]
        p, quotient = p - part * divisor, quotient + part
    return p, quotient
