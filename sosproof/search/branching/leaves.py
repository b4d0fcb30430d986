"""Bounds one case. A leaf is plain data, so this may run in any process."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from sosproof.core.algebra import CONTRADICTION, Polynomial, variable, variables_of
from sosproof.core.algebra.numbers import approximate
from sosproof.core.kernel import Certificate, Identity, Step
from sosproof.core.kernel.steps import in_order
from sosproof.errors import TooLarge
from sosproof.exact.facts import Fact, inlined, multiplied
from sosproof.exact.terms import times
from sosproof.moments import extraction
from sosproof.search.attempts import LEAST_SECONDS, Attempt
from sosproof.search.branching import intervals
from sosproof.search.branching.cuts import Cut, Cuts
from sosproof.search.branching.prices import Price, prices_in
from sosproof.search.branching.splits import Split, Splitter
from sosproof.search.branching.tree import Box, Branch
from sosproof.search.formulas.integers import fractional
from sosproof.search.options import Options, even
from sosproof.sos.conic import ConicForm, Iterate
from sosproof.sos.feasibility import FeasibilitySearch
from sosproof.sos.optimization import round_convex_combination, round_interior, solve_with_margin
from sosproof.sos.program import BOUND, AffinePolynomial
from sosproof.sos.scaling import AffineScaling, fitted
from sosproof.worker import Deadline

MAX_ROUNDS = 12  # of cuts
CUTS_PER_VARIABLE = 4  # in each round
SLACK = 2e-3  # a cut with more is dropped
WORTH = fmpq(3, 10)  # the share of the gap that a round of cuts must close to earn another
ROUGH = fmpq(1, 200)  # the share of the gap that a bound may lose, unless that keeps it open
PER_CUT = 6e-4  # estimated seconds
SAMPLES = 8


class Method(Enum):
    INTERVALS = auto()
    LINEAR = auto()  # a linear program
    SEMIDEFINITE = auto()


@dataclass(frozen=True)
class Setting:
    """What all the leaves of a tree share."""

    options: Options
    base: AffineScaling
    splitter: Splitter
    method: Method


class Solved(NamedTuple):
    attempt: Attempt
    form: ConicForm
    iterate: Iterate
    loss: fmpq

    @property
    def estimate(self) -> fmpq:
        return -self.form.cost_at(self.iterate.value)


@dataclass(frozen=True)
class Outcome:
    """A proof that the leaf's f >= bound, or with no bound a refutation, and how to go on."""

    seconds: float = 0  # estimated
    certificate: Certificate | None = None
    bound: fmpq | None = None
    split: Split | None = None
    cuts: Sequence[Cut] = ()
    prices: Sequence[Price] = ()
    points: Sequence[Mapping[str, float]] = ()  # where f may be low, the likeliest first


@dataclass(eq=False)
class Leaf:
    """The case is closed by a bound of `cutoff`, and `loss` is a difference too small to matter."""

    f: Polynomial
    case: Branch
    setting: Setting
    lower: fmpq | None
    cutoff: fmpq | None
    loss: fmpq
    cuts: Sequence[Cut] = ()
    spent: float = field(default=0, init=False)

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickling the premises first keeps a deep proof from overflowing the stack.
        facts = [*self.case.facts, *self.case.fixed.values()]
        fields = self.f, self.case, self.setting, self.lower, self.cutoff, self.loss, self.cuts
        return _rebuild, (in_order(fact.step for fact in facts), *fields)

    @cached_property
    def box(self) -> Box:
        return self.case.box

    @cached_property
    def facts(self) -> list[Fact]:
        return self.case.facts

    @cached_property
    def names(self) -> list[str]:
        return variables_of([self.f, *(fact.relation for fact in self.facts)])

    @cached_property
    def attempt(self) -> Attempt:
        """At the least degree. A variable's two bounds are one product, which implies them."""
        case, box = self.case, self.box
        target, facts = AffinePolynomial.less_bound(self.f), self.constraints
        if self.setting.method is Method.LINEAR:
            return Attempt(target, facts, 1, self.setting.options)
        replaced: set[Fact] = {case.bounds[variable(x) * side] for x in box for side in (1, -1)}
        facts = [fact for fact in facts if fact not in replaced]
        for x, (low, high) in box.items():
            ends = [case.bounds[variable(x) * side] for side in (1, -1)]
            facts.append(
                self._two_values(x, low, ends) if self._are_next(x, low, high) else multiplied(ends)
            )
        degree = even(max([self.f.degree, *(fact.relation.degree for fact in facts)]))
        return Attempt(target, facts, degree, self.setting.options)

    @property
    def constraints(self) -> list[Fact]:
        """Without the equations of finite domains, whose degrees may be high."""
        equations = {roots.equation.relation for roots in self.case.domains.finite.values()}
        return [f for f in self.facts if not (f.is_equation and f.relation in equations)]

    @property
    def is_linear(self) -> bool:
        scalars = all(f.relation.degree <= 1 == len(f.relation.rows) for f in self.constraints)
        return self.f.degree <= 1 and scalars

    def _are_next(self, x: str, low: fmpq, high: fmpq) -> bool:
        return x in self.case.domains and self.case.domains.around(x, low) == (low, high)

    def _two_values(self, x: str, low: fmpq, ends: Sequence[Fact]) -> Fact:
        domains = self.case.domains
        if x in domains.finite and len(domains.finite[x].values) == 2:
            return domains.finite[x].equation
        outside = domains.gap(x, low)
        weight = -1 / (ends[0].polynomial.lead * ends[1].polynomial.lead)
        e, inside = outside.polynomial == 0, times(weight, *(end.step for end in ends))
        return Fact(e, Identity(e, (times(1, outside.step),), converse=(inside,)))

    @property
    def seconds(self) -> float:
        """For one solve. At degree 2 the solver takes the dual form, which has few variables."""
        attempt = self.attempt
        if attempt.degree > 2:
            return attempt.solver_seconds
        side, count = len(self.names), len(attempt.facts) + len(self.cuts)
        if attempt.degree == 1:
            return LEAST_SECONDS + PER_CUT * count / 2
        return LEAST_SECONDS + PER_CUT * count + 2e-5 * side**2 + 1e-9 * count**3

    def closes(self, bound: fmpq) -> bool:
        return self.cutoff is not None and bound >= self.cutoff

    def widest(self) -> Split | None:
        return self.setting.splitter.widest(self.box)

    def bounded(self, deadline: Deadline) -> Outcome:
        """By intervals if they are cheap and close the case, and otherwise by a relaxation."""
        method, quick = self.setting.method, intervals.seconds(self.f, self.box)
        enclosure, self.spent = None, LEAST_SECONDS / 8
        if quick is not None and (
            method is Method.INTERVALS
            or (method is Method.SEMIDEFINITE and quick < self.seconds / 4)
        ):
            enclosure, self.spent = intervals.enclosure(self.f, self.case), self.spent + quick
        centre = {x: approximate(sum(self.box.get(x, ()), fmpq()) / 2) for x in self.names}
        found = Outcome(split=self.widest(), points=[centre])
        if not self.names:
            certificate = _claim(Identity(self.f >= self.f.constant, ()))
            found = replace(found, certificate=certificate, bound=self.f.constant)
        elif method is not Method.INTERVALS and not (enclosure and self.closes(enclosure.bound)):
            with suppress(TooLarge, ArithmeticError, np.linalg.LinAlgError):
                found = self.relaxed(deadline) or found
        known = [b for b in (found.bound, self.lower) if b is not None]
        is_refuted = found.certificate and found.bound is None
        is_best = enclosure and not is_refuted and all(enclosure.bound > b for b in known)
        if enclosure and is_best and (step := enclosure.proof()):
            found = replace(found, certificate=_claim(step), bound=enclosure.bound, prices=())
        return replace(found, seconds=self.spent)

    def relaxed(self, deadline: Deadline) -> Outcome | None:
        """Rounds of cuts, for as long as they close the gap sooner than a split would."""
        names, scaling = self.names, fitted(self.attempt.relations, self.setting.base)
        if self.attempt.degree == 1:  # a shift would take a quarter of the time, and gain nothing
            scaling = replace(scaling, centre={})
        pool = Cuts(self.case, names, scaling)
        self.cuts = list(dict.fromkeys(pool.inherited(self.cuts)))
        last, rounds = self.lower, 0
        while True:
            attempt = replace(self.attempt, facts=[*self.attempt.facts, *map(pool.fact, self.cuts)])
            solved = self.solved(attempt, scaling, last)
            if not (solved and (pE := solved.form.scaled_dual(solved.iterate))):
                return self.refuted(attempt, scaling)
            if attempt.degree == 1:
                moments = np.outer(row := np.append(1, extraction.means(pE, names)), row)
                break
            moments, rounds = extraction.second_moments(pE, names), rounds + 1
            slacks = pool.slacks(self.cuts, moments)
            self.cuts = [cut for cut, slack in zip(self.cuts, slacks, strict=True) if slack < SLACK]
            is_over = attempt.degree > 2 or rounds == MAX_ROUNDS or deadline.left() < self.seconds
            if is_over or not self.is_worth_cuts(solved, last if rounds > 1 else None):
                break
            fresh = pool.violated(moments, CUTS_PER_VARIABLE * len(names))
            if not set(fresh).difference(self.cuts):
                break
            self.cuts, last = list(dict.fromkeys([*self.cuts, *fresh])), solved.estimate
        count = SAMPLES if attempt.degree > 1 else 0
        points = extraction.samples(pE, names, np.random.default_rng(0), count).T
        named = [
            dict(zip(names, (p * pool.scale + pool.centre).tolist(), strict=True)) for p in points
        ]
        covariance = moments[1:, 1:] - np.outer(moments[0, 1:], moments[0, 1:])
        covariance *= np.outer(pool.scale, pool.scale)
        split = fractional([p for p in self.case.forms if len(p.terms) > 1], named[0])
        split = split or self.setting.splitter.by_moments(self.box, named[0], covariance)
        return replace(self.rounded(solved), split=split, cuts=self.cuts, points=named)

    def is_worth_cuts(self, solved: Solved, before: fmpq | None) -> bool:
        """`before` is the estimate without the last round of them."""
        if self.closes((estimate := solved.estimate) - solved.loss):
            return False
        if before is None:
            return True
        gap = abs(estimate) / 10 if self.cutoff is None else self.cutoff - before
        return estimate - before >= gap * WORTH

    def solved(self, attempt: Attempt, scaling: AffineScaling, last: fmpq | None) -> Solved | None:
        """With few digits, unless more might close the case."""
        reduced = attempt.reduced(scaling, quiet=True)
        if not (reduced and (form := ConicForm(reduced)).is_bound):
            return None
        rough = fmpq() if self.cutoff is None or last is None else (self.cutoff - last) * ROUGH
        for loss in (rough, self.loss) if rough > self.loss else (self.loss,):
            self.spent += self.seconds
            iterate = solve_with_margin(form, approximate(loss / form.cost_unit))
            if not (iterate.status.has_iterate and abs(iterate.value) < 1e300):
                return None
            found = Solved(attempt, form, iterate, loss)
            if self.closes(found.estimate + 2 * loss) == self.closes(found.estimate - loss):
                break
        return found

    def rounded(self, solved: Solved) -> Outcome:
        attempt, form, iterate, loss = solved
        found = round_interior(form, iterate, approximate(loss / form.cost_unit))
        if not ((found := found or round_convex_combination(form, iterate)) and found.values):
            return Outcome()
        bound = found.values[BOUND]
        step = Identity(self.f >= bound, inlined(found.terms[0] or (), attempt.facts))
        prices = list(prices_in(step, self.case)) if attempt.degree == 1 else []
        return Outcome(certificate=_claim(step), bound=bound, prices=prices)

    def refuted(self, attempt: Attempt, scaling: AffineScaling) -> Outcome | None:
        self.spent += self.seconds
        absurd = replace(attempt, target=AffinePolynomial(CONTRADICTION.polynomial))
        reduced = absurd.reduced(scaling, quiet=True)
        if not (found := reduced and FeasibilitySearch(ConicForm(reduced)).solution()):
            return None
        step = Identity(CONTRADICTION, inlined(found.terms[0] or (), attempt.facts))
        return Outcome(certificate=_claim(step))


def _claim(step: Step) -> Certificate:
    return Certificate({"claim": step})


def _rebuild(_: list[Step], *fields: Any) -> Leaf:
    return Leaf(*fields)
