"""The ways in which rules for indexed sums could prove what is false, each beside a sound use."""

import pytest
from derivations import ONE, UNIT
from flint import fmpq
from unrolled import check_at, unrolls

import sosproof as sos
from sosproof import lemmas
from sosproof.core.algebra import product
from sosproof.core.algebra.relation import matrix_axes
from sosproof.core.algebra.sums.components import Component
from sosproof.core.kernel import (
    Assume,
    Cases,
    Identity,
    Instance,
    MatrixTerm,
    Product,
    Squares,
    derive,
)
from sosproof.core.kernel.steps import Summed

i, j, k = sos.index("i", "N"), sos.index("j", "N"), sos.index("k", "d")
N = sos.size("N")
x, y = sos.indexed("x y", "N")
A, X, v = sos.indexed("A X v")
s, t = sos.variables("s t")


def proves(step):
    """The kernel's theorem, which must hold at fixed sizes too."""
    theorem = derive([step])[step]
    assert unrolls(theorem)
    return theorem


def refused(step, cause):
    with pytest.raises(sos.InvalidCertificate, match=cause):
        derive([step])


def key(p):
    return min(p.variables)


def times(*premises):
    return Product(UNIT, premises)


def square(p):
    return Product(Squares(((fmpq(1), p),)))


def test_a_new_index_is_not_captured_by_a_hypothesis():
    lemma = Identity(t >= x.mean(), (Summed(times(Assume(t >= x[i])), (i,), sizes={"N": -1}),))
    theorem = proves(Instance(lemma, {"t": x[i]}))
    assert theorem.conclusion == (x[i] >= x.mean())
    assert theorem.hypotheses == {x[i] >= x[j]}
    refused(Instance(lemma, {"t": x[i]}, (Identity(0 * t >= 0, ()),)), "proves none")


def test_a_new_index_is_not_captured_by_the_conclusion():
    lemma = Assume(t >= x[i])
    assert proves(Instance(lemma, {"t": y[j]})).conclusion == (y[j] >= x[i])
    refused(Instance(lemma, {"t": y[i]}), "free index of the lemma's conclusion")
    # Two atoms in one key would make the index j pass for a formal one.
    both = Component((("y", (i,)), ("x", (j,))))
    refused(Instance(Assume(y[i] >= x[j]), {both: x[j]}), "only a symbol")


def test_a_discharge_may_rename_but_not_merge():
    lemma = Identity(sos.sum(A[i, j], i, j) >= 0, (Summed(times(Assume(A[i, j] >= 0)), (i, j)),))
    value = {key(A[i, j]): (x[i] * y[j]) ** 2}

    def entry(p):
        return Identity(p**2 >= 0, (square(p),))

    assert not proves(Instance(lemma, value, (entry(x[j] * y[i]),))).hypotheses
    refused(Instance(lemma, value, (entry(x[i] * y[i]),)), "proves none")


def test_formal_indices_are_distinct_but_an_occurrence_may_repeat_one():
    diagonal = Assume(A[i, i] >= 0)
    assert proves(Instance(diagonal, {key(A[i, j]): x[i] * y[j]})).conclusion == (x * y >= 0)
    refused(Instance(diagonal, {key(A[i, i]): x[i]}), "distinct indices")
    refused(Instance(diagonal, {key(A[i, j]): x[i], key(A[j, i]): y[i]}), "replaced twice")


def test_cases_take_no_free_index():
    def by_signs(p, q, new):
        def branch(sign, case):
            term = Summed(times(Assume(case), Assume(case)), renamings=({}, new))
            return sign, Identity(p * q >= 0, (term,))

        return Cases(p, (branch(">=", p >= 0), branch("<", p < 0)))

    assert not proves(by_signs(x.sum(), x.sum(), {})).hypotheses
    refused(by_signs(x[i], x[j], {i: j}), "free index")


def test_a_claim_with_a_free_index_is_never_denied():
    # The denials x[i]*x[j] < 0 and x[i] > x[j] are absurd at i = j.
    for claim in [x[i] * x[j] >= 0, x[i] <= x[j]]:
        assert sos.prove(claim).counterexample["N"] == 2
        with pytest.raises(sos.InputError, match="cannot deny"):
            sos.prove(~claim)
    assert ~(x.sum() >= 0) == (x.sum() < 0)


def test_sizes_and_deltas_cannot_be_replaced():
    lemma = lemmas.cauchy_schwarz(x, y).instantiate(y=1)
    assert lemma.conclusion == (x.sum() ** 2 <= N * (x @ x))
    refused(Instance(lemma.step, {key(N): ONE}), "only a symbol")
    refused(Instance(lemma.step, {"N": ONE}), "named like an indexed size")
    refused(Instance(Assume(sos.delta(i, j) >= 0), {key(sos.delta(i, j)): -ONE}), "only a symbol")


def test_sorts_do_not_mix():
    given = Assume(x[i] >= 0)
    assert proves(Identity(x[j] >= 0, (Summed(times(given), renamings=({i: j},)),)))
    refused(Identity(x[j] >= 0, (Summed(times(given), renamings=({i: k},)),)), "another size")
    refused(Instance(Assume(v[k] >= 0), {key(v[i]): x[i]}), "another size")
    refused(Assume(v[i] >= v[k]), "two lists of sizes")
    refused(Assume(A[i] >= A[i, j]), "two lists of sizes")
    refused(Assume(x.sum() >= sos.polynomial("N")), "named like an indexed size")
    refused(Assume(x.sum() >= sos.polynomial("x[0]")), "named like an indexed symbol")
    with pytest.raises(sos.InputError, match="one size"):
        sos.delta(i, k)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"N": 0, "d": 1}, "1 or more"),
        ({"N": 1.5, "d": 1}, "whole number"),
        ({"N": 2}, "give the size d"),
        ({"N": 3, "X": [[1, 2], [3, 4]]}, "has the shape"),
        ({"X": [1, 2]}, "has the shape"),
        ({"X": [[1, 2], [3]]}, "differ in length"),
        ({"N": 2, "d": 1, "i": 2}, "less than N"),
    ],
)
def test_sizes_and_data_must_fit(values, cause):
    with pytest.raises(sos.InputError, match=cause):
        lemmas.square(X[i, k]).at(values)


def test_an_index_does_not_take_the_value_of_its_namesake():
    theorem = lemmas.assume(x[sos.index("N", "N")] >= t * y[sos.index("t", "N")])
    assert theorem.at(N=2, t=3).conclusion == sos.relation("x[0] >= 3*y[1]")


def test_bound_indices_stay_apart():
    assert not (x.sum() ** 2).same(x @ x)
    lemma = Identity(t**2 >= 0, (square(t),))
    assert proves(Instance(lemma, {"t": x.sum()})).conclusion == (sos.sum(x[i] * x[j], i, j) >= 0)
    lemma = Assume(sos.sum(y[i] * v[k], i, k) >= sos.sum(y[i] * X[i, k], i, k))
    row, m = sos.sum(X[i, k], k), sos.index("m", "d")
    assert proves(Instance(lemma, {key(y[i]): row})).conclusion == (
        sos.sum(X[i, m] * v[k], i, k, m) >= sos.sum(X[i, m] * X[i, k], i, k, m)
    )
    assert not sos.sum(row * X[i, k], k).same(sos.sum(X[i, k] ** 2, k))


def test_a_hexagon_is_not_two_triangles():
    """Colour refinement cannot tell them apart."""
    hub, *rim = (sos.index(f"i{n}", "N") for n in range(7))

    def wheel(*cycles):
        edges = (A[rim[a], rim[b]] for c in cycles for a, b in zip(c, c[1:] + c[:1], strict=True))
        return sos.sum(product([*edges, *(A[hub, a] for a in rim)]), hub, *rim)

    assert wheel([0, 1, 2, 3, 4, 5]).same(wheel([3, 1, 5, 0, 2, 4]))
    assert wheel([0, 1, 2], [3, 4, 5]).same(wheel([5, 0, 3], [4, 2, 1]))
    assert not wheel([0, 1, 2, 3, 4, 5]).same(wheel([0, 1, 2], [3, 4, 5]))


def test_a_delta_is_not_positive():
    others = Summed(square(1 - sos.delta(i, j)), (j,))
    weak = Identity(N - 1 >= 0, (others,))
    assert proves(weak)
    refused(Identity(N - 1 > 0, (others,)), "strictly positive")
    refused(Identity(sos.delta(i, j) > 0, (square(sos.delta(i, j)),)), "strictly positive")
    refused(Identity(x.sum() ** 2 > 0, (square(x.sum()),)), "strictly positive")
    given = times(Assume((N - 1) * t >= 0))
    refused(Identity(t >= 0, (given,), weak), "not strictly positive")
    size = Identity(N > 0, (Summed(times(), (i,)),))
    assert proves(Identity(t >= 0, (times(Assume(N * t >= 0)),), size))
    assert sos.mean(sos.delta(i, j) * x[j], j).same(x[i] / N)


def test_a_matrix_of_any_size_takes_only_a_quadratic_form():
    row, column = matrix_axes("N")
    given = Assume(sos.MatrixInequality(((A[row, column] + A[column, row],),), "N"))

    def form(claim, u):
        return Identity(claim >= 0, (MatrixTerm(((fmpq(1, 2), (u,)),), given),))

    assert proves(form(A[i, i], sos.delta(row, i)))
    refused(form(A[i, j], sos.delta(row, i) + sos.delta(column, j)), "cannot have the index")
    refused(Identity(A[row, column] + A[column, row] >= 0, (times(given),)), "as a scalar")
    refused(Instance(Assume(sos.eye("N") * t >> 0), {"t": x[row]}), "or of a matrix")
    refused(Instance(Assume(sos.eye("N") * t >> 0), {"t": x[i]}), "cannot have a free index")


def test_a_parameter_takes_only_parameters():
    step = Instance(Assume(t * x[i] >= 0), {key(x[i]): y[i] * N})
    assert derive([step], {"x", "y"})[step].degree == 1
    with pytest.raises(sos.InvalidCertificate, match="only by parameters"):
        derive([step], {"x"})


def test_an_unrolled_instance_keeps_only_the_discharges_that_it_needs():
    # At N = 1 the factor 1 − δ is 0, and so is the term that needs the hypothesis.
    cross = Product(Squares(((fmpq(1), 1 - sos.delta(i, j)),)), (Assume(x[i] >= 0),))
    lemma = Identity((N - 1) * x.sum() + t**2 >= 0, (Summed(cross, (i, j)), square(t)))
    discharge = Identity(y[j] + 1 >= 0, (times(Assume(y[j] >= 0)), times()))
    theorem = proves(Instance(lemma, {key(x[i]): y[i] + 1}, (discharge,)))
    assert not theorem.at(N=1).hypotheses
    assert theorem.at(N=2).hypotheses == {sos.relation(f"y[{n}] >= 0") for n in range(2)}


def test_a_hypothesis_that_collapses_costs_no_degree():
    # At i = j it is 0 >= 0.
    given = Product(Squares(((fmpq(1), t),)), (Assume(x[i] >= x[j]),))
    lemma = Identity(t**2 * (N * x[i] - x.sum()) >= 0, (Summed(given, (j,)),))
    discharge = Identity(y[i] >= y[j], (times(Assume(y[i] >= y[j] + s**2)), square(s)))
    theorem = proves(Instance(lemma, {key(x[i]): y[i]}, (discharge,)))
    assert (theorem.putinar, theorem.degree) == (True, 4)
    assert check_at(theorem, [3])
    assert (theorem.at(N=3).putinar, theorem.at(N=3).degree) == (True, 4)


@pytest.mark.parametrize(
    ("claim", "given", "stated", "assumed"),
    [
        (N**2 >= N, [], "N^2 >= N", []),
        (x[j] >= 0, [x >= 0], "x[j] >= 0", "x[i] >= 0"),
        (x >= 0, [x >= 1], "x >= 0", "x >= 1"),
    ],
)
def test_a_file_does_not_decide_how_a_claim_is_read(claim, given, stated, assumed):
    certificate = sos.prove(claim, given).certificate
    assert sos.verify(certificate, str(claim), list(map(str, given)))
    with pytest.raises(sos.InvalidCertificate, match="for all"):
        sos.verify(certificate, stated, assumed)


def test_claims_match_up_to_scaling_and_renaming_but_not_merging():
    certificate = sos.prove(A[i, i] >= 0, A[i, j] >= 1).certificate
    assert sos.verify(certificate, 3 * A[j, j] >= 0, 2 * A[j, i] >= 2)
    assert sos.verify(certificate, given="A[j,i] >= 1")
    for claim, given in [
        (A[i, j] >= 0, A[i, j] >= 1),
        (A[i, i] > 0, A[i, j] >= 1),
        (A[i, i] <= 0, A[i, j] >= 1),
        (A[i, i] >= 0, A[i, i] >= 1),
        (A[k, k] >= 0, A[k, sos.index("m", "d")] >= 1),
    ]:
        with pytest.raises(sos.InvalidCertificate):
            sos.verify(certificate, claim, given)


def test_a_size_never_prints_as_a_real_variable():
    assert str(N**2 >= N) == "N^2 >= N for all i in N"
    assert str(x.sum() <= N) == "N >= sum[i in N](x[i])"
    assert sos.relation(str(relation := sos.size("d") * x[i] >= 1)) == relation


def test_the_vector_of_a_matrix_claim_is_new():
    (u,) = sos.indexed("v", "d")
    assert sos.prove(sos.psd([[u @ u, 0], [0, 1]]))
    assert sos.prove(sos.eye("d") * sos.polynomial("v[0]") >> 0, "v[0] >= 0")
    assert sos.prove(sos.eye("d") * -1 >> 0, u == 0).status == "disproved"
