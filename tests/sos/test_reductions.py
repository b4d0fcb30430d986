"""Each reduction by itself: what it shrinks, and that a solution finds its way back."""

from dataclasses import replace

import numpy as np
import pytest
from flint import fmpq
from sos_programs import bound, checks, constraint, form, optimum, proves

import sosproof as sos
from sosproof.sos import reductions
from sosproof.sos.conic import ConicForm
from sosproof.sos.feasibility import FeasibilitySearch
from sosproof.sos.program import AffinePolynomial, SOSProgram
from sosproof.sos.reductions import REDUCTIONS, Compilation, planned_size, reduce
from sosproof.sos.reductions.base import ConstraintReduction
from sosproof.sos.scaling import shifted_and_balanced

x, y, z = sos.variables("x y z")


def only(*kinds):
    return [r for r in REDUCTIONS if isinstance(r, (Compilation, *kinds))]


def sides(form):
    return sorted(form.map.sides)


@pytest.mark.parametrize(
    ("kind", "q", "degree", "before", "after"),
    [
        (reductions.NewtonPolytope, x**4 + y**2 + 1 - x * y, 4, [6], [5]),
        (reductions.Pruning, x**4 * y**2 + x**2 * y**4 + 1, 6, [10], [3]),
        (reductions.Homogeneity, x**4 + y**4 - x**3 * y, 4, [6], [3]),
        (reductions.SignSymmetry, x**4 + y**4 + z**4 - x * y + 1, 4, [10], [1, 2, 2, 5]),
        (reductions.Minors, (x - y) ** 2 + 1, 2, [3], [2]),
    ],
)
def test_a_smaller_program_still_has_its_proof(kind, q, degree, before, after):
    whole = constraint(q, degree)
    assert sides(form(whole, only())) == before
    smaller = form(whole, only(kind))
    assert sides(smaller) == after
    assert proves(q >= 0, smaller)
    false = q - 3 * x**2 * y**2 - 2 * x * y
    assert not proves(false >= 0, form(constraint(false, degree), only(kind)))


def test_sign_symmetry_keeps_the_bound_and_restores_the_moments():
    f = x**4 + y**4 + z**4 - 3 * x * y - z**2
    for chain in (only(), only(reductions.SignSymmetry)):
        conic = form(bound(f, 4), chain)
        assert optimum(conic) == pytest.approx(-9 / 8 - 1 / 4, abs=1e-6)
        (moments,) = conic.moments(conic.optimum())
        expected = {("x", "y"): 3 / 4, ("z", "z"): 1 / 2, ("x", "z"): 0}
        assert {m: moments[m] for m in expected} == pytest.approx(expected, abs=1e-3)


def test_term_sparsity_is_finer_than_symmetry():
    q = 1 + x**4 + y**4 + z**4 + x * y * z + y
    assert sides(form(constraint(q, 4), only(reductions.SignSymmetry))) == [4, 6]
    by_terms = form(constraint(q, 4, term_rounds=1), only(reductions.TermSparsity))
    assert sides(by_terms) == [2, 2, 6]
    assert proves(q >= 0, by_terms)


def test_monomial_equations_shrink_the_basis_before_it_is_sized():
    v = sos.vector("v", 7)
    given = [v**2 == v, *(v[i] * v[i - 1] == 0 for i in range(7))]
    stable = bound(-v.sum(), 4, given)
    # A 7-cycle has 1 + 7 + 14 stable sets of up to two vertices, and none of four.
    assert planned_size(stable, only()).sides == (29,)
    assert planned_size(stable, only(reductions.MonomialEquations)).sides == (22,)
    assert optimum(form(stable)) == pytest.approx(-3, abs=1e-6)
    assert proves(v.sum() <= 3.01, form(constraint(3.01 - v.sum(), 4, given)))
    assert not proves(v.sum() <= 2.99, form(constraint(2.99 - v.sum(), 4, given)))


def test_scaling_gives_a_proof_and_moments_in_the_first_variables():
    f, given = (x - 3000) ** 4 + x, [x >= 2990, x <= 3010]
    scaling = shifted_and_balanced(given, [f])
    conic = form(replace(bound(f, 4, given), scaling=scaling))
    least = 3000 - 0.25 ** (1 / 3)
    assert conic.moments(conic.optimum())[0]["x",] == pytest.approx(least, abs=1e-2)
    assert proves(f >= 2999, form(replace(constraint(f - 2999, 4, given), scaling=scaling)))
    assert not proves(f >= 3000, form(replace(constraint(f - 3000, 4, given), scaling=scaling)))


def test_basis_norms_even_out_the_coefficients():
    q = 1 + x**2 / 10**8 + x**4 / 10**16
    normed = form(constraint(q, 4, norm=lambda m: 1e-4 ** len(m)), only(reductions.BasisNorms))
    assert normed.centre().value > 0.1 > 1e-6 > form(constraint(q, 4), only()).centre().value
    assert proves(q >= 0, normed)


def with_unknowns(known, **columns):
    target = AffinePolynomial(known, columns)
    return SOSProgram((constraint(target, target.support.degree // 2 * 2),), tuple(columns))


def test_an_odd_unknown_is_zero():
    program = with_unknowns(x**2 + 1, a=x, b=x**2)
    reduced = reduce(program, only(reductions.OddUnknowns))
    assert reduced.program.unknowns == ("b",)
    assert FeasibilitySearch(ConicForm(reduced)).solution().values["a"] == 0
    lopsided = with_unknowns(x**2 + x + 1, a=x, b=x**2)
    assert reduce(lopsided, only(reductions.OddUnknowns)).program.unknowns == ("a", "b")


def test_elimination_solves_exactly_for_what_no_square_can_reach():
    known = x**2 * y**2 + x**2 + 1 + fmpq(22, 7) * y**3
    reduced = reduce(with_unknowns(known, a=-113 * y**3))
    assert reduced.program.unknowns == ()
    solution = FeasibilitySearch(ConicForm(reduced)).solution()
    assert solution.values == {"a": fmpq(22, 7 * 113)}
    assert checks(x**2 * y**2 + x**2 + 1 >= 0, solution)
    assert reduce(with_unknowns(known, a=x**2)) is None


def test_full_rank_leaves_independent_coefficients():
    odd = constraint(2 + (x + y) * (x**2 + y**2), 3, [x + y >= 0])
    for chain, full in ((only(), False), (only(reductions.FullRank), True)):
        matrix = form(odd, chain).map.matrix.toarray()
        assert (np.linalg.matrix_rank(matrix) == matrix.shape[1]) == full
    assert proves(odd.target.known >= 0, form(odd, only(reductions.FullRank)))


def test_sampling_keeps_the_bound():
    f = (x**2 - 2) ** 2 + 3
    sampled = form(replace(bound(f, 4), weight=(1 + x**2) ** 4), only(reductions.Sampling))
    assert sampled.is_sampled
    assert optimum(sampled) == pytest.approx(3, abs=1e-6)


def test_common_roots_give_samples_a_margin():
    tight = replace(constraint((x - 1) ** 2 * (x**2 + 1), 4), weight=(1 + x**2) ** 4)
    assert abs(form(tight, only(reductions.Sampling)).centre().value) < 1e-6
    on_face = form(tight, only(reductions.CommonRoots, reductions.Sampling))
    assert on_face.centre().value > 1e-3


def test_a_new_reduction_needs_only_its_class_and_a_place_in_the_list():
    class DropLastFact(ConstraintReduction):
        def reduce(self, constraint):
            return replace(constraint, facts=constraint.facts[:-1])

    chain = [DropLastFact(), *REDUCTIONS]
    assert proves(x >= -1, form(constraint(x + 1, 2, [x >= 0, y >= 0]), chain))
    assert not proves(x >= -1, form(constraint(x + 1, 2, [y >= 0, x >= 0]), chain))
