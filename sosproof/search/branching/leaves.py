"""Bounds one case. A leaf is plain data, so this may run in any process."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from flint import fmpq

from sosproof._arrays import Floats
from sosproof.core.algebra import CONTRADICTION, Polynomial, variable, variables_of
from sosproof.core.algebra.numbers import approximate, binary, near
from sosproof.core.kernel import Certificate, Identity, Step
from sosproof.core.kernel.steps import in_order
from sosproof.errors import TooLarge
from sosproof.exact.facts import Fact, inlined, multiplied
from sosproof.exact.terms import times
from sosproof.moments import extraction
from sosproof.search.attempts import LEAST_SECONDS, Attempt
from sosproof.search.branching import intervals
from sosproof.search.branching.cuts import Cut, Cuts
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
WORTH = 0.3  # the share of the gap that a round of cuts must close, for there to be another
ROUGH = fmpq(1, 200)  # the share of the gap that a bound may lose, unless that keeps it open
SETTLED = 1e-9  # a variance, relative to the square of the variable's first width
PER_CUT = 6e-4  # estimated seconds
SAMPLES = 8

Split = tuple[Polynomial, fmpq]


@dataclass(frozen=True)
class Setting:
    """What all the leaves of a tree share."""

    options: Options
    base: AffineScaling
    names: list[str]
    widths: Floats
    coupling: Floats  # how much the product of each two variables weighs in the problem
    solves: bool = True  # or else a relaxation costs too much, and intervals must do

    @staticmethod
    def of(f: Polynomial, root: Branch, options: Options, base: AffineScaling) -> Setting:
        box, relations = root.box, [fact.relation for fact in root.facts]
        names = variables_of([f, *relations])
        sizes = {
            x: box[x][1] - box[x][0] if x in box else base.scale.get(x, fmpq(1)) for x in names
        }
        place, coupling = {x: k for k, x in enumerate(names)}, np.zeros((len(names), len(names)))
        for p in (f, *(p for g in relations if len(g.variables) > 1 for p in g.entries)):
            terms = {m: abs(c) for m, c in AffineScaling(sizes).apply(p).terms.items() if m}
            top = max(terms.values(), default=fmpq(1))
            for m, c in terms.items():
                for x, y in set(combinations(m, 2)):
                    coupling[place[x], place[y]] += approximate(c / top)
        widths = np.array([approximate(sizes[x]) for x in names])
        return Setting(replace(options, symmetry=False), base, names, widths, coupling + coupling.T)


@dataclass(frozen=True)
class Outcome:
    """A proof that the leaf's f >= bound, or with no bound a refutation, and how to go on."""

    seconds: float = 0  # estimated
    certificate: Certificate | None = None
    bound: fmpq | None = None
    split: Split | None = None
    cuts: Sequence[Cut] = ()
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
        replaced: set[Fact] = {case.bounds[variable(x) * side] for x in box for side in (1, -1)}
        replaced |= {f for f in case.given if f.is_equation and self._is_domain(f)}
        facts = [fact for fact in self.facts if fact not in replaced]
        for x, (low, high) in box.items():
            ends = [case.bounds[variable(x) * side] for side in (1, -1)]
            facts.append(
                self._two_values(x, low, ends) if self._are_next(x, low, high) else multiplied(ends)
            )
        degree = even(max([self.f.degree, *(fact.relation.degree for fact in facts)]))
        return Attempt(AffinePolynomial.less_bound(self.f), facts, degree, self.setting.options)

    def _is_domain(self, fact: Fact) -> bool:
        names = fact.relation.variables
        return len(names) == 1 and min(names) in self.case.domains.finite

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
        return LEAST_SECONDS + PER_CUT * count + 2e-5 * side**2 + 1e-9 * count**3

    def closes(self, bound: fmpq) -> bool:
        return self.cutoff is not None and bound >= self.cutoff

    def bounded(self, deadline: Deadline) -> Outcome:
        quick = intervals.seconds(self.f, self.box)
        is_cheap = quick is not None and (not self.setting.solves or quick < self.seconds / 4)
        enclosure = intervals.enclosure(self.f, self.case) if is_cheap else None
        self.spent += LEAST_SECONDS / 8 + (quick if quick and is_cheap else 0)
        found = Outcome(split=self.widest(), points=[self.centre()])
        if self.setting.solves and self.names and not (enclosure and self.closes(enclosure.bound)):
            with suppress(TooLarge, ArithmeticError, np.linalg.LinAlgError):
                found = self.relaxed(deadline) or found
        known = [b for b in (found.bound, self.lower) if b is not None]
        is_refuted = found.certificate and found.bound is None
        is_best = enclosure and not is_refuted and all(enclosure.bound > b for b in known)
        if enclosure and is_best and (step := enclosure.proof()):
            found = replace(found, certificate=_claim(step), bound=enclosure.bound)
        return replace(found, seconds=self.spent)

    def relaxed(self, deadline: Deadline) -> Outcome | None:
        """Rounds of cuts, for as long as they close the gap sooner than a split would."""
        names, scaling = self.names, fitted(self.attempt.relations, self.setting.base)
        centre = np.array([approximate(scaling.centre.get(x, fmpq())) for x in names])
        scale = np.array([approximate(scaling.scale.get(x, fmpq(1))) for x in names])
        pool = Cuts(self.case, names, centre, scale)
        self.cuts = list(dict.fromkeys(pool.inherited(self.cuts)))
        last = self.lower
        for rounds in range(MAX_ROUNDS):
            attempt = replace(self.attempt, facts=[*self.attempt.facts, *map(pool.fact, self.cuts)])
            if not (
                (reduced := attempt.reduced(scaling, quiet=True))
                and (form := ConicForm(reduced)).is_bound
            ):
                return None
            loss = self.loss
            if self.cutoff is not None and last is not None:
                loss = max(loss, (self.cutoff - last) * ROUGH)
            iterate, estimate = self.solved(form, loss)
            is_near = estimate is not None and self.closes(estimate + 2 * loss) != self.closes(
                estimate - loss
            )
            if is_near and loss > self.loss:
                iterate, estimate = self.solved(form, loss := self.loss)
            if estimate is None or not (pE := form.scaled_dual(iterate)):
                return self.refuted(attempt, scaling)
            moments = extraction.second_moments(pE, names)
            slacks = pool.slacks(self.cuts, moments)
            self.cuts = [cut for cut, slack in zip(self.cuts, slacks, strict=True) if slack < SLACK]
            if self.closes(estimate - loss) or attempt.degree > 2 or deadline.left() < 0:
                break
            if rounds and last is not None:
                gap = abs(estimate) / 10 if self.cutoff is None else self.cutoff - last
                if estimate - last < gap * binary(WORTH):
                    break
            fresh = pool.violated(moments, CUTS_PER_VARIABLE * len(names))
            if not set(fresh).difference(self.cuts):
                break
            self.cuts, last = list(dict.fromkeys([*self.cuts, *fresh])), estimate
        assert pE
        level = approximate(loss / form.cost_unit)
        found = round_interior(form, iterate, level) or round_convex_combination(form, iterate)
        points = extraction.samples(pE, names, np.random.default_rng(0), SAMPLES).T * scale + centre
        covariance = (moments[1:, 1:] - np.outer(moments[0, 1:], moments[0, 1:])) * np.outer(
            scale, scale
        )
        named = [dict(zip(names, point.tolist(), strict=True)) for point in points]
        outcome = Outcome(0, None, None, self.split(named[0], covariance), self.cuts, named)
        if not (found and found.values):
            return outcome
        bound = found.values[BOUND]
        step = Identity(self.f >= bound, inlined(found.terms[0] or (), attempt.facts))
        return replace(outcome, certificate=_claim(step), bound=bound)

    def solved(self, form: ConicForm, loss: fmpq) -> tuple[Iterate, fmpq | None]:
        self.spent += self.seconds
        iterate = solve_with_margin(form, approximate(loss / form.cost_unit))
        is_usable = iterate.status.has_iterate and abs(iterate.value) < 1e300
        return iterate, -form.cost_at(iterate.value) if is_usable else None

    def refuted(self, attempt: Attempt, scaling: AffineScaling) -> Outcome | None:
        self.spent += self.seconds
        absurd = replace(attempt, target=AffinePolynomial(CONTRADICTION.polynomial))
        reduced = absurd.reduced(scaling, quiet=True)
        if not (found := reduced and FeasibilitySearch(ConicForm(reduced)).solution()):
            return None
        return Outcome(
            0, _claim(Identity(CONTRADICTION, inlined(found.terms[0] or (), attempt.facts)))
        )

    def split(self, mean: Mapping[str, float], covariance: Floats) -> Split | None:
        """Where the moments are least like those of one point. Discrete variables go first."""
        setting, domains, box = self.setting, self.case.domains, self.box
        if found := fractional([p for p in self.case.forms if len(p.terms) > 1], mean):
            return found
        own = [setting.names.index(x) for x in self.names]
        widths, spread = setting.widths[own], np.abs(covariance)
        is_discrete = np.array([x in domains for x in self.names])
        is_open = np.array([x in box for x in self.names]) & (
            spread.diagonal() > SETTLED * widths**2
        )
        for k in np.flatnonzero(is_discrete):
            x = self.names[k]
            low, high = map(approximate, domains.around(x, binary(mean[x])))
            spread[k, k] = max(spread[k, k] * (x in box), (mean[x] - low) * (high - mean[x]))
            is_open[k] = spread[k, k] > 1e-4 * (high - low) ** 2
        spread /= np.outer(widths, widths)
        scores = (setting.coupling[np.ix_(own, own)] * spread).sum(axis=1)
        scores += 1e-3 * spread.diagonal() * is_discrete
        for group in (is_open & is_discrete, is_open & (scores > 0)):
            if group.any():
                x = self.names[np.where(group, scores, -1).argmax()]
                return self.at(x, mean[x])
        return None

    def widest(self) -> Split | None:
        """For a case with no moments to go by."""
        setting, box = self.setting, self.box
        shares = np.array(
            [approximate(box[x][1] - box[x][0]) if x in box else 0 for x in setting.names]
        )
        shares = shares / np.maximum(setting.widths, 1e-300)
        scores = shares * (
            setting.coupling @ np.where(shares, shares, 1)
            + 1e-3 * np.array([x in self.case.domains for x in setting.names])
        )
        scores *= shares**2 > SETTLED
        if not scores.any():
            return None
        x = setting.names[scores.argmax()]
        return self.at(x, self.centre()[x])

    def centre(self) -> dict[str, float]:
        box = self.box
        return {x: approximate(sum(box.get(x, ()), fmpq()) / 2) for x in self.names}

    def at(self, x: str, value: float) -> Split:
        """Near the value, but so that neither side is empty or thin."""
        domains, exact = self.case.domains, binary(value)
        if x in (box := self.box):
            low, high = box[x]
            if x not in domains:
                share = np.clip(approximate((exact - low) / (high - low)), 0.25, 0.75)
                return variable(x), low + (high - low) * near(float(share), 0.07)
            exact = min(max(exact, low), high - (high - low) / 2**60)
        return variable(x), domains.around(x, exact)[0]


def bound(leaf: Leaf, deadline: Deadline) -> Outcome:
    return leaf.bounded(deadline)


def _claim(step: Step) -> Certificate:
    return Certificate({"claim": step})


def _rebuild(_: list[Step], *fields: Any) -> Leaf:
    return Leaf(*fields)
