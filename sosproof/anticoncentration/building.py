"""The searches behind `polynomial` and `check`. They run in the worker."""

from __future__ import annotations

import logging
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from flint import fmpq, fmpq_poly

from sosproof.anticoncentration import constructions
from sosproof.core.algebra.terms import MAX_DEGREE
from sosproof.core.algebra.univariate import X
from sosproof.core.kernel import Assume, Counterexample, Step
from sosproof.core.statements.indicator import Setting
from sosproof.errors import InputError, SolverError, TooLarge
from sosproof.exact.univariate import decide
from sosproof.exact.univariate.extremes import rounded_up, upper_bound

log = logging.getLogger(__name__)

PAPER_C = fmpq(32_974_425, 10**7)  # just under 2√e
DEFAULT_NODES = (11, 21, 41, 81, 161)
MAX_OPTIMUM_DEGREE = 256
SEARCHED_DEGREE = 64  # how far the default looks for an optimum when the closed form falls short


@dataclass(frozen=True)
class Verdict:
    """The proofs of the conditions up to the first that fails, and then its counterexample."""

    coefficients: list[fmpq]
    c: fmpq
    least_c: fmpq
    steps: dict[str, Step]
    failure: tuple[str, Counterexample] | None
    method: str


def judge(setting: Setting, coefficients: list[fmpq], c: fmpq | None) -> Verdict:
    return _decided(setting, fmpq_poly(coefficients), c, "given")


def build(setting: Setting, method: str, degree: int | None, spacing: fmpq | None) -> Verdict:
    if method == "paper":
        counts = DEFAULT_NODES if degree is None else [degree // 2 + 1]
        return _interpolated(setting, counts, spacing)
    return _least(setting, method) if degree is None else _at_degree(setting, method, degree)


def _interpolated(setting: Setting, counts: Sequence[int], spacing: fmpq | None) -> Verdict:
    """The interpolant on the first count of nodes that reaches the paper's c, or else the last."""
    for nodes in counts if spacing is None else counts[:1]:
        log.info(f"{nodes} nodes")
        step = constructions.working_spacing(nodes) if spacing is None else spacing
        f = _rescaled(
            setting, constructions.interpolant(setting.eta**2 / setting.high, nodes, step)
        )
        if _least_c(setting, f) <= _goal(setting):
            return _decided(setting, f, None, "paper")
    return _decided(setting, f, _goal(setting), "paper")


def _least(setting: Setting, method: str) -> Verdict:
    """The verdict at the least degree with c at most the paper's, and c·η < 1."""

    def is_enough(c: fmpq) -> bool:
        return c <= _goal(setting) and c * setting.eta < 1

    @cache
    def verdict(degree: int) -> Verdict:
        return _at_degree(setting, method, degree)

    def works(degree: int) -> bool:
        return not verdict(degree).failure and is_enough(verdict(degree).c)

    goal = "c as small as 2√e with c·η < 1"
    for first, mean in constructions.least_means(setting.law):
        if first > MAX_DEGREE:
            raise TooLarge(f"{goal} needs a degree past the limit of {MAX_DEGREE:,}. Ask for one")
        if is_enough(mean * setting.high / (setting.low * setting.eta)):
            break
    else:
        raise InputError(f"the law has too few moments for {goal}. Give more, or ask for a degree")
    if works(first):
        return verdict(first)
    last = min(max(SEARCHED_DEGREE, 2 * first), MAX_OPTIMUM_DEGREE, setting.law.reach or MAX_DEGREE)
    if not (degrees := range(first + 2, last + 1, 2)) or not works(degrees[-1]):
        raise SolverError(f"no degree up to {max(first, last)} gives {goal}. Ask for a degree")
    return verdict(degrees[bisect_left(degrees, True, key=works)])


def _at_degree(setting: Setting, method: str, degree: int) -> Verdict:
    log.info(f"degree {degree}")
    law, eta_squared = setting.law, setting.eta**2 / setting.high
    law.require(degree)
    f = constructions.closed_form(law, degree)
    # With the worst v on the sphere, the closed form is optimal unless condition 1 binds.
    if method == "closed-form" or f[2] * eta_squared >= -1:
        verdict = _decided(setting, _rescaled(setting, f), None, "closed-form")
        at_sphere = verdict.c * setting.eta * setting.low == law.mean(f)(1) * setting.high
        if method == "closed-form" or (at_sphere and not verdict.failure):
            return verdict
    if degree > MAX_OPTIMUM_DEGREE:
        raise TooLarge(
            f"the closed form is not optimal at degree {degree}, and the search for the optimum "
            f"is limited to degree {MAX_OPTIMUM_DEGREE}"
        )
    from sosproof.anticoncentration.optimum import optimal_indicator

    if (best := optimal_indicator(law, eta_squared, degree)) is None:
        raise SolverError("the optimum was not accurate enough to be proved. Try a lower degree")
    f = _rescaled(setting, best)
    return _decided(setting, f, rounded_up(_least_c(setting, f), fmpq(1, 10**6)), "optimal")


def _decided(setting: Setting, f: fmpq_poly, c: fmpq | None, method: str) -> Verdict:
    least = _least_c(setting, f)
    c, failure = least if c is None else c, None
    steps: dict[str, Step] = {}
    for name, (hypotheses, claim) in setting.statements(f, c).items():
        found = decide(claim, [Assume(hypothesis) for hypothesis in hypotheses])
        assert found is not None, "on an interval every claim is decided"
        if isinstance(found, dict):
            place = "s" if hypotheses else "z"
            point = {place: found.get(place, fmpq())}
            failure = name, Counterexample(tuple(hypotheses), claim, point)
            break
        steps[name] = found
    return Verdict(f.coeffs(), c, least, steps, failure, method)


def _rescaled(setting: Setting, f: fmpq_poly) -> fmpq_poly:
    """An even f, stretched from the unit ball to the setting's."""
    return fmpq_poly(fmpq_poly(f.coeffs()[::2])(X * X / setting.spread))


def _goal(setting: Setting) -> fmpq:
    """2√e, or what Lemma 9.1 makes of it: 2√e·√high/low. Both are rounded down."""
    scale = 10**9 * setting.high.q
    return PAPER_C * (setting.high * scale**2).p.isqrt() / (scale * setting.low)


def _least_c(setting: Setting, f: fmpq_poly) -> fmpq:
    """Exact if the worst s is at an end, and otherwise rounded up in the ninth digit."""
    peak = upper_bound(X * setting.law.mean(f), fmpq(), setting.spread)
    return peak / (setting.low * setting.eta * setting.rho**2)
