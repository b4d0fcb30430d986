"""Looks for a solution with a margin, on smaller and smaller faces if need be."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from flint import fmpq

from sosproof._arrays import Floats
from sosproof.core.algebra import Polynomial
from sosproof.core.algebra.numbers import near
from sosproof.core.kernel import Term
from sosproof.sdp import Status
from sosproof.sdp.burer_monteiro import LEAST_SIDE, burer_monteiro
from sosproof.sdp.solvers import accuracies
from sosproof.sos.conic import ConicForm, Iterate
from sosproof.sos.faces import (
    Face,
    face_from_leading_form,
    face_from_zeros,
    null_spaces,
    rational_faces,
)
from sosproof.sos.program import AffinePolynomial, SOSConstraint, SOSProgram, SOSSolution
from sosproof.sos.reductions import Reduced
from sosproof.sos.reductions.base import Substitution
from sosproof.sos.reductions.facial import Restriction
from sosproof.sos.refinement import refined
from sosproof.sos.rounding.solutions import interior_values, round_solution, tight_values
from sosproof.tolerances import (
    NEGATIVE_MARGIN,
    THIN_MARGIN,
)

MAX_SOLVES, MAX_REFINEMENTS, MAX_ONE_AT_A_TIME = 12, 5, 30
QUICK_WHEN_SPLIT = 2_000  # (orbits of moments)² / copies, up to which a solver beats a descent


class Centre(NamedTuple):
    """A face of a program, and the Gram matrices with the greatest margin there."""

    form: ConicForm
    iterate: Iterate

    @property
    def margin(self) -> float:
        return self.iterate.value


class FeasibilitySearch:
    """Solves one program, whatever its cost.

    With `refine`, a search that double precision cannot settle goes on beyond it.
    """

    def __init__(self, form: ConicForm, refine: bool = False) -> None:
        self.form, self.refine = form, refine
        self.first: Iterate | None = None  # the solver's answer to the program as it was given
        self.infeasible = False  # so the solver says, which is no evidence
        self.solves = self.refinements = 0
        self._known: Centre | None = None
        self._most: float = MAX_SOLVES

    def limit_to(self, solves: float) -> None:
        self._most = min(max(solves, 2), MAX_SOLVES)

    def solution(self) -> SOSSolution | None:
        return next(self.solutions(), None)

    def solutions(self, tight: bool = True, first: Centre | None = None) -> Iterator[SOSSolution]:
        """Unless the constraints may be `tight`, only where they have a margin as they stand.

        `first` is the program's own centre, if that is known already.
        """
        self._known = first
        if not self.form.unknowns and not self.form.is_sampled:
            centres = self.centres() if tight else self.solved(self.form)
            yield from self.rounded(centres)
            return
        wide = (c for c in self.solved(self.form) if c.margin > THIN_MARGIN / 100)
        for centre in islice(self.interiors(), 3) if tight else wide:
            thin = tight and centre.margin <= THIN_MARGIN
            for values in tight_values(*centre) if thin else islice(interior_values(*centre), 2):
                if found := round_solution(centre.form, centre.iterate.grams, values, self.afresh):
                    yield found
            if thin and (smaller := _one_fixed(centre)):
                yield from FeasibilitySearch(smaller).solutions()
                return

    def rounded(self, centres: Iterable[Centre]) -> Iterator[SOSSolution]:
        """For a program with no unknown to choose."""
        rounded = (round_solution(f, at.grams, f.values_at({})) for f, at in centres)
        return filter(None, rounded)

    def centres(self, form: ConicForm | None = None) -> Iterator[Centre]:
        """The program's own, and while the caller asks for more, those of its likely faces."""
        form, centre = form or self.form, None
        for centre in self.solved(form):
            yield centre
        if centre and centre.margin < -NEGATIVE_MARGIN:
            yield from self.on_faces(form, faces_at(*centre))
            if self.refine:
                yield from self.refined(*centre)

    def interiors(self) -> Iterator[Centre]:
        """The centres that have a margin, and last the first one, if it has none."""
        first = None
        for centre in self.centres():
            first = first or centre
            if centre.margin > THIN_MARGIN:
                yield centre
        if first and first.margin <= THIN_MARGIN:
            yield first

    def solved(self, form: ConicForm) -> Iterator[Centre]:
        """The centre, more and more accurately, unless it is clearly outside the cone."""
        self.solves += 1
        if self._known and self._known.form is form:
            yield self._known
            return
        iterate, solver = None, form.program.solver
        for accuracy in accuracies(form.centre_problem, solver) if form.map.sides else [0]:
            iterate = form.centre(accuracy, iterate)
            least = NEGATIVE_MARGIN / max(1, sum(form.map.sides) / 30) - 10 * accuracy
            hopeless = not iterate.value >= least
            if form.program.constraints[0].nontrivial:  # which zero matrices always match
                hopeless = hopeless or np.abs(iterate.grams).max(initial=0) < 1e-5
            if form is self.form:
                self.first = iterate
                self.infeasible = hopeless and iterate.status is not Status.STALLED
            if hopeless:
                return
            yield Centre(form, iterate)

    def on_faces(self, form: ConicForm, faces: Iterable[Face]) -> Iterator[Centre]:
        for face in faces:
            if self.solves >= self._most + 2 * self.refinements:
                return
            if smaller := on_face(form.reduced, face):
                yield from self.centres(ConicForm(smaller))

    def refined(self, base: ConicForm, iterate: Iterate) -> Iterator[Centre]:
        tried: list[Face] = []
        form = base
        for _ in range(MAX_REFINEMENTS):
            self.refinements += 1
            (constraint,), (divisor,) = form.program.constraints, form.divisors
            module = None
            if self.refinements <= 2 * MAX_REFINEMENTS:
                module = refined(constraint.module, iterate.grams * float(divisor))
            form = ConicForm(base.reduced.then(Restriction([module]))) if module else form
            if not (module and (centre := next(self.solved(form), None))):
                return
            yield centre
            spaces = list(map(module.null_spaces, _null_spaces(form, iterate := centre.iterate)))
            fresh = [face for face in rational_faces(spaces, refined=True) if face not in tried]
            tried += fresh
            yield from self.on_faces(base, fresh[:2])

    def afresh(self, constraint: SOSConstraint, q: Polynomial) -> tuple[Term, ...] | None:
        """At exact values a constraint may be tight in new ways, so it gets a search of its own."""
        alone = SOSProgram.of(
            replace(constraint, target=AffinePolynomial(q)), self.form.program.solver
        )
        reduced = Reduced(alone).simplified()
        found = reduced and FeasibilitySearch(ConicForm(reduced)).solution()
        return found.terms[0] if found else None


def suits_low_rank(form: ConicForm) -> bool:
    large = max(form.map.sides, default=0) >= LEAST_SIDE
    copies = max(constraint.basis.copies for constraint in form.program.constraints)
    is_split = form.map.orbits and len(form.known) ** 2 <= QUICK_WHEN_SPLIT * copies
    return large and form.program.solver is None and not is_split


def low_rank_centres(
    form: ConicForm, target: Floats, kernels: Sequence[Floats] | None = None, slack: float = 0
) -> Iterator[Centre]:
    """Definite Gram matrices for a target, by a descent on their factors, which needs no solver."""
    if not target.any():  # as when the equations alone are inconsistent
        return
    for grams in burer_monteiro(form.map.sides, form.map.matrix, target, kernels, slack):
        if form.map.is_definite(grams := form.map.project(grams, target)):
            yield Centre(form, Iterate(Status.SOLVED, np.nan, form.cost, grams, target * np.nan))


def low_rank_solution(form: ConicForm) -> SOSSolution | None:
    """For a program with no unknown. It is quick if there is slack, and otherwise fails."""
    return next(FeasibilitySearch(form).rounded(low_rank_centres(form, form.known)), None)


def on_face(reduced: Reduced, face: Face) -> Reduced | None:
    return reduced.then(Restriction.to_face(reduced.program, face)).simplified()


def through_zeros(reduced: Reduced, zeros: Sequence[Mapping[str, fmpq]]) -> Reduced | None:
    """On the face that is certain, given points where the facts hold and the target vanishes."""
    (constraint,) = reduced.program.constraints
    points = list(map(constraint.scaling.apply_to_point, zeros))
    roomy = points and constraint.module.has_room_for_faces
    face = face_from_zeros(constraint.module, points) if roomy else {}
    return on_face(reduced, face) if face else reduced


def faces_at(form: ConicForm, iterate: Iterate) -> Iterator[Face]:
    """Guesses at the least face that holds the Gram matrices of an iterate."""
    constraint, *more = constraints = form.program.constraints
    roomy = all(c.module.has_room_for_faces for c in constraints)
    if roomy and form.map.matrix.nnz and not form.is_sampled:
        if not (more or constraint.facts) and (
            face := face_from_leading_form(constraint.module, constraint.target.parts)
        ):
            yield face
        yield from rational_faces(_null_spaces(form, iterate))


def _null_spaces(form: ConicForm, iterate: Iterate) -> list[list[Floats]]:
    moments = form.map.matrix @ iterate.moments
    return null_spaces(form.map.unpack(iterate.grams), form.map.unpack(moments))


def _one_fixed(centre: Centre) -> ConicForm | None:
    """Fix the unknown that is nearest a simple number, so that the others make up for it."""
    form = centre.form
    point = dict(zip(form.unknowns, centre.iterate.point.tolist(), strict=True))
    if not 1 < len(point) <= MAX_ONE_AT_A_TIME or form.is_sampled:
        return None
    u = min(point, key=lambda u: near(point[u], 1e-4).q)
    for value in dict.fromkeys(near(point[u], error) for error in (0.1, 1e-2, 1e-4)):
        fixed = form.reduced.then(Substitution({u: Polynomial.of(value * form.units[u])}))
        simpler = fixed.simplified()
        if simpler and (smaller := ConicForm(simpler)).centre().value > -10 * THIN_MARGIN:
            return smaller
    return None
