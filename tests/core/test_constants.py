"""Sums that the kernel works out, against writing them out; and the ways to cheat with them."""

import json
import pickle
import random
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from constant_proofs import (
    ON_THE_BALL,
    ROWS,
    WEIGHTS,
    WITH_CONSTANTS,
    A,
    N,
    X,
    a,
    i,
    j,
    k,
    m,
    t,
    table,
    v,
    w,
)
from flint import fmpq

import sosproof as sos
from sosproof import lemmas
from sosproof.core.algebra.sums.constants import Definition, Table
from sosproof.core.algebra.sums.contraction import Contraction
from sosproof.core.kernel import Assume, Certificate, Computed, Identity, Instance, derive
from sosproof.core.kernel.statements import require_statements_about
from sosproof.errors import InputError, InvalidCertificate, TooLarge
from sosproof.exact.instances import Instantiation
from sosproof.exact.terms import times
from sosproof.lemmas.data import DataProof


def proved(step, parameters="Xa"):
    return derive([step], parameters)[step]


@pytest.mark.parametrize("seed", range(60))
def test_a_random_sum_is_what_it_is_when_written_out(seed):
    rng = random.Random(seed)
    n, d = rng.choice([(1, 1), (3, 2), (2, 3), (9, 8)])
    shapes = {"X": (n, d), "A": (d, d), "a": (n,)}
    fractions = np.vectorize(lambda _: fmpq(rng.randint(-9, 9), rng.randint(1, 4)), otypes="O")
    values = {name: fractions(np.zeros(shape)) for name, shape in shapes.items()}
    atoms = [X[i, k], X[j, k], X[i, m], A[k, m], A[k, k], a[i], a[j], v[k], v[m], w[i], t, N]
    atoms += [sos.delta(i, j), sos.delta(k, m)]
    terms = (np.prod(rng.choices(atoms, k=rng.randint(1, 4 if n > 3 else 6))) for _ in range(3))
    p = sum(sos.sum(term, *rng.sample([i, j, k, m], rng.randint(2, 4))) / 3 for term in terms)
    sizes = {"X": "Nd", "A": "dd", "a": "N"}
    contraction = Contraction(table(x, values[x], *sizes[x]) for x in shapes)
    found = contraction.array(p, free := sorted(p.free_indices))
    every = [p >= 0, X[i, k] + A[k, m] + a[i] >= 0]
    written = Instantiation(every, values)
    for place in written.places(free):
        own = replace(found, indices=(), values=found.values[tuple(map(place.get, free))])
        assert own.terms() == dict(written.polynomial(p, place).terms)
    assert max(abs(x) for x in found.values.flat).bit_length() <= found.bits


def test_a_high_power_needs_no_array_of_that_order():
    rows = np.random.default_rng(0).integers(-3, 4, (50, 6))
    found = Contraction([table("X", rows.tolist(), "N", "d")]).relation(((X @ v) ** 10).sum() >= 0)
    point = {f"v[{n}]": fmpq(n) for n in range(6)}
    assert found.polynomial.at(point) == sum(int(x) ** 10 for x in rows @ np.arange(6))


@pytest.mark.parametrize(
    ("true", "false"),
    [
        (a >= 0, a > 0),
        (a <= 2, a <= 1),
        (a.sum() == N, a.sum() == N + 1),
        (a + 1 > 0, a == 1),
        ((X.T @ X).trace() == 7, (X.T @ X).trace() >= fmpq(701, 100)),
        (X[i] @ X[j] >= 0, X[i] @ X[j] > 0),
    ],
)
def test_a_relation_between_constants(true, false):
    assert not proved(Computed(true, [ROWS, WEIGHTS])).hypotheses
    with pytest.raises(InvalidCertificate, match="do not satisfy"):
        proved(Computed(false, [ROWS, WEIGHTS]))


def eigenvalue_bound(bound):
    """XᵀX is [[2, 1], [1, 5]], whose top eigenvalue is 5.303."""
    proof = DataProof()
    rows = proof.table("X", np.array([[1, 0], [0, 2], [1, 1]]), "N", "d")
    proof.rounded("unused", np.ones(3), "N")
    twice = proof.define("Y", 2 * rows)
    fact = proof.quadratic(sos.norm(twice @ v) ** 2 <= 4 * bound * (v @ v))
    return replace(proof.certificate({"claim": fact.step}, {}), subject=None)


def test_a_quadratic_form_is_proved_by_its_gram_matrix():
    certificate = eigenvalue_bound(fmpq(531, 100))
    for copy in (
        Certificate.from_json(certificate.to_json()),
        pickle.loads(pickle.dumps(certificate)),
    ):
        assert list(sos.verify(copy).constants) == ["X", "Y"]
    with pytest.raises(lemmas.WrongStep, match="negative values"):
        eigenvalue_bound(fmpq(53, 10))


def test_it_unrolls_to_an_ordinary_theorem():
    theorem = sos.verify(eigenvalue_bound(6))
    v0, v1 = sos.vector("v", 2)
    assert theorem.at().conclusion == (4 * (4 * v0**2 - 2 * v0 * v1 + v1**2) >= 0)
    assert not theorem.at(v=[t, 1]).constants
    assert "Qed" in sos.to_coq(theorem.at().certificate)
    with pytest.raises(InputError, match="its own value of X"):
        theorem.at(X=[[1]])


def test_every_view_says_that_it_is_about_the_data():
    certificate = eigenvalue_bound(6)
    for view in (str, sos.to_html, sos.to_latex):
        assert "for the data in the file" in " ".join(view(certificate).split())
    assert "for the given X, Y" in repr(sos.verify(certificate))


def test_it_does_not_pass_for_a_theorem_about_every_size():
    for claim, constants in ((a >= 0, [WEIGHTS]), (N <= 3, [WEIGHTS])):
        certificate = Certificate({"claim": Computed(claim, constants)}, frozenset("a"))
        assert sos.verify(certificate).conclusion == claim
        with pytest.raises(InvalidCertificate, match="only for the data"):
            sos.verify(certificate, claim=claim)
    certificate = WITH_CONSTANTS["discharges"]
    with pytest.raises(InvalidCertificate, match="only for the data"):
        sos.verify(certificate, given=[v @ v <= 1])


def test_an_ordinary_claim_is_compared_with_the_theorem_written_out():
    certificate, (v0, v1) = WITH_CONSTANTS["discharges"], sos.vector("v", 2)
    form, ball = 2 * v0**2 + 2 * v0 * v1 + 5 * v1**2, v0**2 + v1**2 <= 1
    assert sos.verify(certificate, claim=form <= 6, given=ball, degree=2).constants
    assert sos.verify(certificate, given=ball).constants
    for claim, given in [(form <= 5, ball), (form <= 6, ()), (None, ())]:
        with pytest.raises(InvalidCertificate):
            sos.verify(certificate, claim=claim, given=given)


def test_a_parameter_with_no_value_is_shown_and_has_no_degree_to_match():
    certificate = Certificate({"claim": WITH_CONSTANTS["instance"].content["rest"]}, {*"Xatu"})
    assert "where N = 3, d = 2, and for fixed t" in str(certificate)
    with pytest.raises(InvalidCertificate, match=r"it fixes t$"):
        sos.verify(certificate, degree=4)


def test_a_subject_must_check_each_constant_that_fixes_a_size():
    claim, count = sos.size("P") <= 1, table("c", [0], "P")
    theorems = {"claim": proved(Computed(claim, [ROWS, count]), "Xc")}
    require_statements_about(theorems, {"claim": ([], claim)}, "Xc")
    with pytest.raises(InvalidCertificate, match="one value of P"):
        require_statements_about(theorems, {"claim": ([], claim)}, "X")


def test_the_command_names_the_constants_and_exports_without_them(command, tmp_path):
    WITH_CONSTANTS["discharges"].save(tmp_path / "proof.json")
    assert "only for the given values of X\n" in command("verify", "proof.json").stdout
    report = json.loads(command("verify", "proof.json", "--json").stdout)
    assert (report["constants"], report["sizes"]) == (["X"], {"N": 3, "d": 2})
    for name in ("proof.v", "proof.smt2", "proof.dat-s"):
        assert command("export", "proof.json", "-o", name).returncode == 0
    assert "2*v[0]^2 + 2*v[0]*v[1] + 5*v[1]^2" in (tmp_path / "proof.smt2").read_text()


@pytest.mark.parametrize("name", WITH_CONSTANTS)
def test_each_kind_of_proof_unrolls_to_one_of_version_1(name):
    for theorem in WITH_CONSTANTS[name].check().values():
        if theorem.constants:
            assert json.loads(theorem.at().certificate.to_json())["version"] == 1


def test_a_changed_entry_is_rejected():
    file = json.loads(eigenvalue_bound(6).to_json())
    file["constants"][0]["entries"][0] = "1/2"
    with pytest.raises(InvalidCertificate, match="does not conclude"):
        sos.verify(Certificate.from_json(json.dumps(file)))


def test_a_constant_cannot_be_replaced():
    known = Identity(a >= 0, (times(1, Computed(a >= 0, [WEIGHTS])),))
    (key,) = a[i].variables
    with pytest.raises(InvalidCertificate, match="cannot be replaced"):
        proved(Instance(known, {key: -a[i]}))
    assert proved(Instance(Assume(a >= 0), {key: -a[i]})).conclusion == (a <= 0)


def test_a_symbol_or_a_size_has_one_value():
    up, down = Computed(a >= 0, [WEIGHTS]), Computed(a < 0, [table("a", [-1, -1, -1], "N")])
    both = Identity(0 * t > 0, (times(1, up), times(1, down)))
    with pytest.raises(InvalidCertificate, match="two values"):
        proved(both)
    with pytest.raises(InvalidCertificate, match="two values"):
        derive([both], "Xa", [proved(up), proved(down)])
    with pytest.raises(InvalidCertificate, match="N has two values"):
        proved(Computed(N >= 3, [ROWS, table("a", [1], "N")]))


@pytest.mark.parametrize(
    "constant",
    [
        Definition("a", (i,), a[i] + 1),
        Definition("a", (i,), w[i]),
        Definition("a", (i,), t),
        Definition("a", (i,), X[j] @ X[j]),
        Definition("a", (i, i), X[i] @ X[i]),
        Definition("a", (sos.index("p", "P"),), N),
        Table("a", ("N",), (3,), (fmpq(1),)),
        Table("a", ("P",), (0,), ()),
        Table("a", (), (), (fmpq(1),)),
        Table("a b", ("N",), (3,), (fmpq(1),) * 3),
    ],
)
def test_a_constant_that_has_no_one_value(constant):
    with pytest.raises(InvalidCertificate):
        proved(Computed(N >= 1, [ROWS, constant]), ["X", "a", "a b"])


def test_what_is_no_constant_is_not_computed():
    for claim in (t**2 >= 0, v @ v >= 0, sos.size("P") >= 1):
        with pytest.raises(InvalidCertificate):
            proved(Computed(claim, [ROWS]))
    with pytest.raises(InvalidCertificate, match="not a parameter"):
        proved(Computed(a >= 0, [WEIGHTS]), "")


def test_a_lemma_may_assume_only_the_discharges():
    theorem = proved(ON_THE_BALL)
    assert theorem.hypotheses == {v @ v <= 1}
    assert theorem.at().hypotheses == {sos.relation("v[0]^2 + v[1]^2 <= 1")}
    for discharges in ((), (Assume(v @ v <= 2),)):
        with pytest.raises(InvalidCertificate, match="just the discharges"):
            proved(replace(ON_THE_BALL, discharges=discharges))


def test_a_variable_cannot_pass_for_an_entry():
    """Or an instance could move one of them, and not the other."""
    (v0,), column = sos.vector("v", 1), table("X", [[1]], "N", "d")
    with pytest.raises(InvalidCertificate, match="named like"):
        proved(Computed(v.sum() == v0, [column], Identity(0 * t == 0, ())))


def test_a_small_file_cannot_ask_for_a_huge_array():
    long = table("a", [1] * 300, "N")
    indices = [sos.index(f"i{n}", "N") for n in range(6)]
    certificate = Certificate({"claim": Computed(sum(a[n] for n in indices) >= 0, [long])}, {"a"})
    with pytest.raises(TooLarge):
        sos.verify(Certificate.from_json(certificate.to_json()))


def one_entry(symbol, scale=1):
    return Table(symbol, ("N",), (1,), (fmpq(1),), fmpq(scale))


def repeated_squares():
    symbols = sos.indexed(" ".join(f"a{n}" for n in range(30)), "N")
    squared = (Definition(y.name, (i,), x[i] ** 2) for x, y in pairwise(symbols))
    return Computed(symbols[-1] >= 0, [one_entry("a0", fmpq(1, 10**3000)), *squared])


def coprime_denominators():
    symbols = sos.indexed(" ".join(f"a{n}" for n in range(30)), "N")
    tables = [one_entry(x.name, fmpq(1, 10**200 + n)) for n, x in enumerate(symbols)]
    return Computed(sum(x[i] ** 600 for x in symbols) >= 0, tables)


def many_free_indices():
    return Computed(sum(a[sos.index(f"i{n}", "N")] for n in range(70)) >= 0, [one_entry("a")])


def many_axes():
    (u,) = sos.indexed("u")
    return Computed(sos.sum(u[(i,) * 70], i) >= 0, [one_entry("a")], Identity(0 * t >= 0, ()))


def long_scale():
    return Computed(N >= 1, [replace(table("a", [1] * 20_000, "N"), scale=fmpq(3) ** 100_000)])


@pytest.mark.parametrize(
    "build", [repeated_squares, coprime_denominators, many_free_indices, many_axes, long_scale]
)
def test_a_costly_file_is_refused(build):
    step = build()
    text = Certificate({"claim": step}, {c.symbol for c in step.constants}).to_json()
    with pytest.raises(TooLarge):
        sos.verify(Certificate.from_json(text))
