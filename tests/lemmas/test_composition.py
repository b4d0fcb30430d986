import pickle
from fractions import Fraction

import networkx
import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import polynomials

import sosproof as sos
from sosproof import constraints, lemmas
from sosproof.lemmas import Proof, WrongStep, assume, parameter, square

x, y, z, w = sos.variables("x y z w")


def saved(theorem, claim, given=()):
    """Check a theorem again from its file, against a claim and hypotheses written apart."""
    text = theorem.certificate.to_json()
    again = sos.verify(sos.Certificate.from_json(text), claim=claim, given=given)
    assert (again.degree, again.putinar) == (theorem.degree, theorem.putinar)
    return again


def test_sums_chain_and_keep_the_strongest_sign():
    assert saved(assume(x >= y) + assume(y > z), "x > z", "x >= y > z").degree == 1
    saved(sum([assume(x == y), assume(y == z)]), "x = z", "x = y = z")
    saved(assume(x >= y) - assume(z == y), "x >= z", "x >= y, z = y")
    saved(np.float64(0.5) * assume(x > 0) / 3, "x > 0", "x > 0")
    assert (0 * assume(x > 0)).conclusion == (x * 0 == 0)


def test_a_product_has_the_sum_of_the_degrees():
    both = assume(x**2 >= 1) * assume(y**3 > 0)
    assert (saved(both, "x^2*y^3 >= y^3", "x^2 >= 1, y^3 > 0").degree, both.putinar) == (5, False)
    assert (assume(x > 0) * assume(y > 0)).conclusion == (x * y > 0)
    assert (assume(x >= 1) * assume(y == 2)).conclusion == ((x - 1) * (y - 2) == 0)
    scaled = lemmas.boolean_bounds(w)[0] * z**2
    assert (saved(scaled, "w*z^2 >= 0", "w^2 = w").degree, scaled.putinar) == (4, True)


def test_a_factor_must_be_nonnegative():
    assert (assume(x >= 0) * (y - z) ** 2).putinar
    assert (assume(x == 1) * y).conclusion == ((x - 1) * y == 0)
    for factor in (-1, y, y**2 - 1):
        with pytest.raises(WrongStep, match="cannot multiply an inequality"):
            assume(x >= 0) * factor
    with pytest.raises(WrongStep):
        assume(x >= 0) - assume(y >= 0)
    with pytest.raises(sos.InputError, match="expected a theorem"):
        assume(x >= 0) + 1
    with pytest.raises(sos.InputError, match="division by zero"):
        assume(x >= 0) / 0
    with pytest.raises(sos.InputError, match="only by numbers and parameters"):
        assume(x * y**2 >= 0) / y**2


def test_weakening():
    saved(assume(x >= 1).weaken("2x + y^2 > 1"), "2x + y^2 > 1", "x >= 1")
    saved(assume(x >= 1).weaken("x^2 >= 1"), "x^2 >= 1", "x >= 1")
    with pytest.raises(WrongStep) as caught:
        assume(x >= 1).weaken("x >= 2")
    assert 1 <= caught.value.counterexample["x"] < 2


def test_instances():
    lemma = lemmas.cancellation(x, 2)
    saved(lemma.instantiate(x=y * z), "y*z <= 2", "y^2*z^2 <= 2y*z")
    assert lemma.instantiate({x: "y*z"}).degree == 4
    assert not lemma.instantiate(x=1).hypotheses
    proved = sos.prove("y^4 <= 2y^2", "y^2 <= 2").theorem
    saved(lemmas.instantiate(lemma, x=y**2, using=proved), "y^2 <= 2", "y^2 <= 2")
    swapped = assume(x >= 2 * y).instantiate(x=y, y=x)
    assert swapped.conclusion == (y >= 2 * x)
    with pytest.raises(WrongStep, match="is false"):
        lemma.instantiate(x=3)
    with pytest.raises(sos.InputError, match="has no q"):
        lemma.instantiate(q=3)
    with pytest.raises(sos.InputError, match="2 entries"):
        lemmas.cauchy_schwarz(2).instantiate(x=[1, 2, 3])


def test_a_chain_mixes_lemmas_and_the_prover():
    proof = Proof(["x^2 + y^2 <= 1"])
    theorem = (
        proof.chain((3 * x + 4 * y) ** 2)
        .le(25 * (x**2 + y**2), by=lemmas.cauchy_schwarz([3, 4], [x, y]))
        .eq("25x^2 + 25y^2")
        .le(25)
        .lt("26 + (x*y - z)^2")
        .qed()
    )
    assert saved(theorem, "(3x + 4y)^2 < 26 + (x*y - z)^2", "x^2 + y^2 <= 1").putinar
    turned = Proof("x = y, y <= z").chain(x).eq(y).le(z).qed()
    assert turned.conclusion == (x <= z)
    with pytest.raises(sos.InputError, match="cannot go on"):
        proof.chain(x**2).ge(0).le(1)


def test_a_wrong_step_names_itself_and_shows_the_residual():
    chain = Proof().chain((x + y) ** 2).eq(x**2 + 2 * x * y + y**2)
    with pytest.raises(WrongStep, match=r"(?s)step 2 \(link 2.*residual: -y\^2") as caught:
        chain.le(2 * x**2 + y**2, by=lemmas.triangle(x, y))
    assert caught.value.residual == -(y**2)
    assert pickle.loads(pickle.dumps(caught.value)).step == caught.value.step
    with pytest.raises(WrongStep, match=r"\(squaring\).*fails at") as caught:
        chain.le(x**2 + y**2, name="squaring")
    assert caught.value.counterexample["x"] * caught.value.counterexample["y"] > 0
    with pytest.raises(WrongStep, match="other way"):
        chain.ge(2 * x**2 + 2 * y**2, by=lemmas.triangle(x, y))
    with pytest.raises(WrongStep, match="not strict"):
        chain.lt(2 * x**2 + 2 * y**2, by=lemmas.triangle(x, y))


def test_a_false_step_states_its_claim_once():
    with pytest.raises(WrongStep, match=r"cannot show x\^3 >= 0: it fails at x = -"):
        Proof().have(x**3 >= 0)


def test_a_theorem_prints_its_names_in_natural_order():
    both = lemmas.assume("a10 >= 0", ["a10"]) + lemmas.assume("a2 >= 0", ["a2"])
    assert repr(both) == "a2 >= 0, a10 >= 0 ⊢ a2 + a10 >= 0, for fixed a2, a10"


def test_weights_are_found():
    proof = Proof("x + y <= 3, x - y <= 1, z = 2y")
    facts = proof.given("x + y <= 3, x - y <= 1, z = 2y")
    saved(proof.have("4x + z <= 11", by=facts), "4x + z <= 11", [t.conclusion for t in facts])
    with pytest.raises(WrongStep) as caught:
        proof.have("4x + z <= 9", by=facts)
    assert caught.value.residual == -1
    both = Proof("x >= y, y >= x")
    saved(both.have("2x = 2y", by=both.given("x >= y, y >= x")), "x = y", "x >= y, y >= x")


def test_using_gives_the_prover_only_what_is_named():
    proof = Proof("x >= 1, x <= 2")
    assert proof.have("x^3 >= 1", using=proof.have("x >= 1")).hypotheses == {x >= 1}
    with pytest.raises(WrongStep):
        proof.have("x^3 <= 8", using=proof.have("x >= 1"))


def test_applying_a_lemma_discharges_its_hypotheses():
    b = sos.vector("b", 3)
    system = sos.System(constraints.booleanity(b), "3x^2 <= 6x")
    proof = Proof(system)
    applied = proof.apply(lemmas.holder(2), w=[b[0] * b[1], 1 - b[2]], x=[x, y])
    assert applied.hypotheses == set(system["booleanity"]) and applied.putinar
    saved(proof.apply(lemmas.cancellation(z, 2), z=x), "x <= 2", system)
    saved(proof.apply(lemmas.cancellation(z, 3), z=x), "x <= 3", system)  # by the prover
    with pytest.raises(WrongStep, match="hypothesis of the lemma is not met"):
        proof.apply(lemmas.cancellation(z, 1), z=x)
    with pytest.raises(WrongStep, match="hypothesis of the lemma is not met"):
        proof.have("y >= 0", by=assume(y >= 0))


def test_contradictory_hypotheses_are_reported():
    with pytest.warns(UserWarning, match="contradict"):
        Proof("x^2 + y^2 <= 1, x + y >= 2").have("x*y >= 5")


def test_matrix_hypotheses():
    G = sos.psd([[x, 1], [1, y]])
    form = lemmas.quadratic_form(Proof(G).have(G), [1, -z])
    assert saved(form, "x - 2z + y*z^2 >= 0", G).degree == 3
    with pytest.raises(sos.InputError, match="quadratic_form"):
        assume(G) * 2


def test_parameters_divide_when_positive():
    psi = parameter("psi > 0")
    halved = assume(psi * x >= psi**2, [psi]) / psi
    assert halved.conclusion == (x >= psi) and halved.putinar and halved.degree == 1
    assert (assume(x > 1) / psi).conclusion == (x / psi > 1 / psi)
    proof = Proof(parameters=[psi])
    young = proof.have("2x*y <= psi*x^2 + y^2/psi", by=square(x - y / psi) * psi)
    assert (young.degree, young.putinar) == (2, True)
    saved(young.instantiate(psi=Fraction(1, 3)), "2x*y <= x^2/3 + 3y^2")
    beta = parameter("0 < beta < 1")
    other = young.instantiate(psi=2 * (1 - beta))
    assert other.conclusion == (2 * x * y <= 2 * (1 - beta) * x**2 + y**2 / (2 * (1 - beta)))
    saved(other, other.conclusion, [*beta.given, (1 - beta) * (1 / (1 - beta)) == 1])
    for bad in (0, -1, parameter("gamma"), parameter("gamma >= 0")):
        with pytest.raises(WrongStep, match="cannot divide"):
            young.instantiate(psi=bad)
    with pytest.raises(sos.InputError, match="must be one too"):
        young.instantiate(psi=z)
    with pytest.raises(WrongStep, match="cannot divide"):
        Proof(parameters="t").have("x^2/t >= 0")


def test_a_variable_that_becomes_a_parameter_is_checked_again():
    with pytest.raises(sos.InvalidCertificate, match="parameter"):
        square("psi").instantiate(psi=x) + lemmas.triangle(x, y, "psi")


def test_sympy_is_read_too():
    a, b = sympy.symbols("a b")
    theorem = Proof([a >= 1]).chain(a**2 + b**2).ge(a**2).ge(1).qed()
    saved(theorem, "a^2 + b^2 >= 1", "a >= 1")
    p = sympy.Symbol("p", positive=True)
    saved(Proof().chain(p**3 + 1).gt(1).qed(), "p^3 > 0", "p > 0")


def test_the_proof_is_a_dag():
    shared = square(x)
    theorem = (shared + assume(y >= 0)) * shared
    dag = theorem.graph()
    assert networkx.is_directed_acyclic_graph(dag)
    assert sorted(dag.edges) == [(0, 2), (0, 3), (1, 2), (2, 3)]
    assert dag.nodes[1]["rule"] == "assume"
    assert dag.nodes[3]["theorem"].conclusion == theorem.conclusion


def test_a_long_derivation_stays_flat_on_the_stack():
    theorem = assume(x >= 0)
    for _ in range(1500):
        theorem = theorem + square(y)
    assert theorem.flatten().conclusion == (x + 1500 * y**2 >= 0)


def test_flattening_refuses_what_is_no_single_sum():
    with pytest.raises(sos.InputError, match="multiplier"):
        lemmas.cancellation(x, "C").flatten()


small = polynomials(degree=2, terms=2)
both_ways = Proof("x >= y, y >= x")
leaves = st.one_of(
    small.map(square),
    small.map(lambda p: assume(p >= 0)),
    small.map(lambda p: assume(p > 0)),
    small.map(lambda p: assume(p == 0)),
    st.sampled_from(
        [
            *lemmas.boolean_bounds(z),
            lemmas.cancellation(x, 2),
            lemmas.nonnegative(1 - x**3, -1, 1),
            both_ways.have(x == y, by=both_ways.given("x >= y, y >= x")),
        ]
    ),
)


def discharged(theorem, proof, p):
    """Use `proof` for the hypothesis of a lemma that has a term in it."""
    lemma = assume(sos.Relation(w, proof.conclusion.sign)) * square(p) + theorem
    return lemmas.instantiate(lemma, w=proof.conclusion.polynomial, using=proof)


def instance(theorem, p):
    names = sorted(theorem.conclusion.variables)
    try:
        return theorem.instantiate({names[0]: p}) if names else theorem
    except WrongStep:  # a hypothesis became a false statement about numbers
        return theorem


def scaled(theorem, p):
    return theorem * (p if theorem.conclusion.sign == "=" else square(p))


def safely(theorem, proof, p):
    try:
        return discharged(theorem, proof, p)
    except (WrongStep, sos.InputError):  # as above, or w cancelled
        return theorem


compositions = st.recursive(
    leaves,
    lambda inner: st.one_of(
        st.builds(lemmas.add, inner, inner),
        st.builds(lemmas.multiply, inner, inner),
        st.builds(scaled, inner, small),
        st.builds(instance, inner, small),
        st.builds(safely, inner, inner, small),
    ),
    max_leaves=5,
)


@pytest.mark.slow
@settings(max_examples=300)
@given(compositions)
def test_flattening_never_raises_the_degree(theorem):
    flat = theorem.flatten()
    assert flat.conclusion == theorem.conclusion and flat.hypotheses <= theorem.hypotheses
    assert all(rule == "assume" for _, rule in list(flat.graph().nodes(data="rule"))[:-1])
    assert flat.degree <= theorem.degree
    assert flat.putinar or not theorem.putinar


def test_a_quadratic_form_of_side_one():
    form = lemmas.quadratic_form(lemmas.assume(sos.psd([[x]])), [y + 1])
    assert form.conclusion == (x * (y + 1) ** 2 >= 0)


@pytest.mark.slow
def test_a_root_counts_toward_no_degree():
    """Lovász's bound on the five-cycle is √5, and degree 2 gives no better."""
    v = sos.vector("v", 5)
    stable = [v * v == v, v * v[[1, 2, 3, 4, 0]] == 0]
    for system, claim in (
        (stable, v.sum() <= lemmas.sqrt(5)),
        (x**2 + y**2 <= 1, x + 2 * y <= lemmas.sqrt(5)),
    ):
        theorem = Proof(system).have(claim, degree=2)
        assert (theorem.conclusion, theorem.degree, theorem.putinar) == (claim, 2, True)
    with pytest.raises(WrongStep, match="found no proof of degree 2 for fixed"):
        Proof(stable).have(v.sum() <= lemmas.sqrt(4.5), degree=2)
