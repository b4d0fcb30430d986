"""Takes what one relaxation can give to a minimisation: a proved bound, and better points."""

from dataclasses import replace

from flint import fmpq

from sosproof.core.algebra import variables_of
from sosproof.core.algebra.division import square_rules
from sosproof.core.algebra.numbers import approximate, binary, short_decimal
from sosproof.core.kernel import Identity, Step, Term
from sosproof.errors import SolverError
from sosproof.exact.facts import inlined
from sosproof.moments.lazy import Moments
from sosproof.sdp import Solution
from sosproof.sdp.burer_monteiro import LEAST_SIDE
from sosproof.search.attempts import LEAST_SECONDS, QUICK, Attempt, basis_for
from sosproof.search.findings import Dual
from sosproof.search.incumbent import Incumbent
from sosproof.search.shortening import shortened
from sosproof.sos.conic import ConicForm, Iterate
from sosproof.sos.dual import solve_moments
from sosproof.sos.feasibility import FeasibilitySearch, suits_low_rank, through_zeros
from sosproof.sos.optimization import (
    at_points,
    from_minimizers,
    round_convex_combination,
    round_interior,
    solve_with_margin,
)
from sosproof.sos.program import BOUND, AffinePolynomial, SOSProgram, SOSSolution
from sosproof.sos.reductions import KEEPING_MOMENTS, reduce
from sosproof.sos.scaling import AffineScaling
from sosproof.tolerances import (
    CLOSED_GAP,
    OPEN_GAP,
    ROUGH_ACCURACY,
    STALLED_ERROR,
    TARGET_GAP,
    THIN_MARGIN,
)

EXACT_SECONDS = 1.0  # the most to spend on the exact minimum, as estimated
CAREFUL_SECONDS = 0.1  # below this, a second solve for three more digits is no trouble
ATOMS_SIDE, DESCENT_SIDE = 36, 450
DENSE_TERMS = 10_000  # from here descents are costly, and the moments will show the minimiser
TYPICAL_LEVEL = 1 / 400  # of a minimum, for each basis polynomial, when no point is known


class Bounding:
    """If the minimum looks rational and the program is small, it is tried as it is."""

    def __init__(self, incumbent: Incumbent, attempt: Attempt) -> None:
        self.incumbent, self.attempt = incumbent, attempt
        seconds, fixed = attempt.precise_seconds, attempt.options.degree is not None
        self.exact = seconds < (1.5 * LEAST_SECONDS if fixed else EXACT_SECONDS)
        self.careful = self.exact and seconds < CAREFUL_SECONDS
        self.guessed: fmpq | None = None  # the last value that was tried as the exact minimum
        self.scalings = incumbent.scalings()

    def start(self) -> ConicForm | None:
        """Do what needs no solver. Returns the program, if it is still to be solved."""
        incumbent, attempt = self.incumbent, self.attempt
        # Many small blocks are solved sooner than local search would find the global minimum.
        large = max(attempt.size.sides) >= LEAST_SIDE
        if not incumbent.explored and (large or not attempt.is_sparse):
            incumbent.explore(16 if len(incumbent.f.terms) < DENSE_TERMS else 4)
        form = self.form(next(self.scalings))
        return None if form is None or self.from_minimizers(form) else form

    def solve(self, form: ConicForm | None) -> None:
        """In one scaling after another, until the bound is as good as the relaxation's value."""
        incumbent = self.incumbent
        quick = self.attempt.solver_seconds < QUICK
        is_passing = self.attempt.term_rounds and not quick  # a stronger form is the better retry
        while form:
            estimate = None
            # A convex combination takes two solves and gives nine digits; a margin gives six.
            for mixing in (self.careful, not self.careful):
                if (found := self.solved(form, mixing)) is not None:
                    if form.is_first_order and incumbent.gap(found) < self.first_order_gap(form):
                        return
                    # A margin lowers the estimate too, so near the best point that is the measure.
                    estimate = found
                    if self.is_enough(
                        incumbent.lowest if incumbent.is_near(found, 1e-4) else found
                    ):
                        break
                is_tight = found is not None and incumbent.is_near(found, CLOSED_GAP)
                if is_passing and incumbent.relaxation and not is_tight:
                    return
            if (estimate is None and not quick) or (is_passing and incumbent.relaxation):
                return
            gap = (
                incumbent.gap()
                if estimate is None
                else min(incumbent.gap(estimate), incumbent.gap())
            )
            if gap < (TARGET_GAP if quick else CLOSED_GAP):
                return
            form = self.form(scaling) if (scaling := next(self.scalings, None)) else None
            if form and self.from_minimizers(form):
                return

    def first_order_gap(self, form: ConicForm) -> float:
        """More digits would take an interior-point method, and many times as long."""
        is_long = self.attempt.seconds_for(form, precise=True) > 10 * EXACT_SECONDS
        return ROUGH_ACCURACY if is_long else CLOSED_GAP

    def is_enough(self, value: fmpq | None) -> bool:
        """Whether the bound is so near a value that two more solves are not worth their time."""
        incumbent, lower = self.incumbent, self.incumbent.lower
        if value is None or lower is None:
            return False
        has_digits = value - lower <= binary(TARGET_GAP) * abs(value)
        return incumbent.gap(value) < (CLOSED_GAP if has_digits else TARGET_GAP)

    def form(self, scaling: AffineScaling) -> ConicForm | None:
        """None if no scaling could give a bound."""
        reduced = self.attempt.reduced(scaling)
        return form if reduced and (form := ConicForm(reduced)).is_bound else None

    def solved(self, form: ConicForm, mixing: bool) -> fmpq | None:
        """Solve, follow the moments, and prove a bound. Returns the solver's estimate, if any."""
        incumbent = self.incumbent
        size = incumbent.lowest if incumbent.is_plausible() else None
        if size is None:
            size = -form.cost_at(-sum(form.map.sides) * TYPICAL_LEVEL)
        loss = approximate(binary(TARGET_GAP / 4) * incumbent.unit(size) / form.cost_unit)
        iterate = form.optimum() if mixing else solve_with_margin(form, loss, self.warm(form))
        if not iterate.status.has_iterate or not abs(iterate.value) < 1e300:
            return None
        if not mixing and iterate.error > (STALLED_ERROR if form.is_first_order else TARGET_GAP):
            return None
        estimate = follow(incumbent, form, iterate, self.exact and not self.attempt.is_sparse)
        if form.is_first_order and not mixing:  # a margin that it had to widen lowers the value
            estimate = -form.cost_at(form.dual_level(iterate))
        if self.attempt.is_sparse and not (incumbent.explored or incumbent.is_near(estimate, 0.01)):
            incumbent.explore(16)  # the mean of several minimisers may lead to none of them
        tight = incumbent.is_near(estimate, OPEN_GAP)
        # The exact minimum of a small program spares the rounding, and for another it may wait.
        if (
            not (tight and self.careful and self.exact_minimum())
            and incumbent.gap(estimate) > THIN_MARGIN
        ):
            found = None if mixing else round_interior(form, iterate, loss)
            # A first-order method may stop with errors that are larger than its margin.
            if mixing or (found is None and form.is_first_order):
                found = round_convex_combination(form, iterate)
            # If the bound is attained, the minimisers themselves are the dual.
            whole = form.reduced.keeps_moments and not incumbent.is_near(estimate, CLOSED_GAP)
            self.keep(found, form.moments(iterate)[0] if found and whole else None)
        if tight and not self.careful:
            self.exact_minimum()
        return estimate

    def warm(self, form: ConicForm) -> Solution | None:
        """A first-order method is about twice as quick from the best points that are known."""
        incumbent, (constraint,) = self.incumbent, form.program.constraints
        if not (form.is_first_order and len(incumbent.minimizer.values)):
            return None
        if incumbent.problem.discrete.all() and self.attempt.solver_seconds > EXACT_SECONDS:
            incumbent.explore(32)
        plausible = incumbent.is_plausible()
        return at_points(form, incumbent.minimizer.ties(constraint.scaling)) if plausible else None

    def may_tie(self, form: ConicForm) -> bool:
        """Whether a program is small enough for a descent, and on a cube with several minima."""
        incumbent, is_small = self.incumbent, max(form.map.sides) <= DESCENT_SIDE
        is_cube = incumbent.problem.discrete.all() and len(incumbent.problem.polynomials) == 1
        if not (is_small and is_cube and self.attempt.degree > 2):
            return False
        incumbent.explore(32)
        return max(map(len, incumbent.minimizer.ties(incumbent.base).values())) > 1

    def from_minimizers(self, form: ConicForm) -> bool:
        """Suppose that local search found the minimum, and that the relaxation is tight."""
        incumbent, (constraint,) = self.incumbent, form.program.constraints
        if self.careful or not suits_low_rank(form) or not len(incumbent.minimizer.values):
            return False
        # A first-order method is as quick and supposes nothing, but it crawls if minimisers tie.
        if form.is_first_order and not self.may_tie(form):
            return False
        tried = None
        for again in (False, True):
            if (
                again
                or incumbent.problem.discrete.all()
                or self.attempt.solver_seconds > EXACT_SECONDS
            ):
                incumbent.explore(96)  # a missed minimum, or a missed tie, would waste the descent
            if (value := incumbent.lowest) is None or not incumbent.is_plausible():
                break
            points = incumbent.minimizer.ties(constraint.scaling)
            count = len(next(iter(points.values())))
            if tried and tried[1] == count and incumbent.is_near(tried[0], THIN_MARGIN):
                break
            tried, loss = (value, count), binary(0.6 * TARGET_GAP) * incumbent.unit(value)
            bound = short_decimal(value - loss, value - loss * 3 / 4)
            if found := from_minimizers(form, points, (value - bound) / form.cost_unit, -bound):
                self.keep(found)
                if count == 1:  # the Gram matrices are definite but for it, so no other comes near
                    incumbent.set_atoms(
                        1, form.reduced.keeps_moments and not constraint.basis.gradings
                    )
                self.exact_minimum()
                return True
        return False

    def exact_minimum(self) -> bool:
        incumbent = self.incumbent
        if not self.exact or (value := incumbent.simple_value()) in (None, self.guessed):
            return False
        assert value is not None
        self.guessed = value
        tight = replace(self.attempt, target=AffinePolynomial(incumbent.f - value))
        reduced = tight.reduced(incumbent.base)
        reduced = reduced and through_zeros(reduced, incumbent.zeros(value))
        if not reduced:
            return False
        search = FeasibilitySearch(ConicForm(reduced))
        search.limit_to(EXACT_SECONDS / self.attempt.solver_seconds / 3)  # a face costs more
        if not (found := search.solution()):
            return False
        self.prove(value, shortened(tight, found.terms[0] or (), incumbent.base))
        return True

    def keep(self, found: SOSSolution | None, moments: Moments | None = None) -> None:
        if found and found.values:
            self.prove(found.values[BOUND], found.terms[0] or (), moments)

    def prove(self, bound: fmpq, terms: tuple[Term, ...], moments: Moments | None = None) -> None:
        step: Step = Identity(self.incumbent.f >= bound, inlined(terms, self.attempt.facts))
        if sublevel := self.attempt.sublevel:
            if bound > sublevel.level:  # the best point only seemed to be feasible
                return
            step = sublevel.everywhere(bound, step)
        dual = None if moments is None else _dual(self.attempt, moments)
        self.incumbent.set_lower_bound(bound, step, self.attempt, dual)


def follow(incumbent: Incumbent, form: ConicForm, iterate: Iterate, every: bool) -> fmpq:
    """Look for points where the solver's moments lie. Returns its estimate of the bound."""
    estimate, (constraint,) = -form.cost_at(iterate.value), form.program.constraints
    if incumbent.estimate is None or estimate > incumbent.estimate:
        incumbent.estimate = estimate
    if pE := form.scaled_dual(iterate):
        incumbent.follow(pE, constraint.scaling, estimate, every, form.reduced.keeps_moments)
    return estimate


def solve_for_atoms(incumbent: Incumbent, attempt: Attempt) -> bool:
    """Solve a small relaxation whose moments keep their meaning. False if it is not small."""
    relations, names = attempt.relations, variables_of([incumbent.f, *incumbent.given])
    basis = basis_for(attempt.options, attempt.degree, names, relations)
    if not names or sum(side**4 for side in basis.size(relations).sides) > ATOMS_SIDE**4:
        return False
    constraint = replace(attempt.constraint, basis=basis, scaling=next(incumbent.scalings()))
    reduced = reduce(SOSProgram.of(constraint, attempt.options.solver), KEEPING_MOMENTS)
    if reduced and (form := ConicForm(reduced)).is_bound:
        iterate = form.optimum(THIN_MARGIN)
        if abs(iterate.value) < 1e300:
            follow(incumbent, form, iterate, every=True)
    return True


def solve_for_dual(incumbent: Incumbent, attempt: Attempt) -> Dual | None:
    """The pseudoexpectation of a bound whose own program was reduced too far to have one."""
    whole = replace(attempt, term_rounds=0)
    constraint = replace(whole.constraint, scaling=next(incumbent.scalings()))
    try:
        return _dual(attempt, solve_moments(constraint, attempt.options.solver, TARGET_GAP / 100))
    except SolverError:
        return None


def _dual(attempt: Attempt, moments: Moments) -> Dual:
    cliques = attempt.constraint.basis.cliques
    return Dual(moments, attempt.degree, square_rules(attempt.relations), cliques)
