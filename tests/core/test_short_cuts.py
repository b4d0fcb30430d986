"""Each quick path gives what the general one gives."""

import gc
import pickle
from math import prod

import pytest
import sympy
from flint import fmpq, fmpq_mat
from hypothesis import example, given, settings
from hypothesis import strategies as st

import sosproof as sos
from sosproof.core.algebra.matrices import quadratic_form
from sosproof.core.algebra.printing import brief
from sosproof.core.kernel import Gram, Identity, Product
from sosproof.core.syntax.expanded import leading_terms
from sosproof.core.syntax.problem_file import parse_problem

x, y, z = sos.variables("x y z")

FACTORS = ["x", "y", "x1e", "w[3]", "2", "0", "0.25", "x^2", "y**3", "x^0", "x^21", "2^2"]
ODD = ["1e-3", "2x", "(x+1)", "nan", "And", "x y", "x²", "", "x^-1", "x^2^2", "2.", "sin"]
OPERATORS = ["*", " * ", "*", "/", "+", " + ", "-", " - ", "\n+", "*-"]


def outcome(text):
    try:
        return sos.polynomial(text).terms
    except sos.InputError as error:
        return str(error).partition("\n")[0]


@pytest.mark.slow
@settings(max_examples=600)
@given(st.lists(st.tuples(st.sampled_from(FACTORS * 5 + ODD), st.sampled_from(OPERATORS))))
@example([("x", "+"), ("y", "+"), ("2xy", "+")])
@example([("x", "+"), ("x(y)", "+")])
def test_expanded_sums_read_as_by_the_parser(pieces):
    text = "".join(factor + operator for factor, operator in pieces) + "1"
    assert outcome(text) == outcome(f"(0) + {text}")


def test_the_short_cut_takes_all_but_the_last_term():
    terms, place = leading_terms("-3*y*x**2/4 + 0.5*w[1,2] - 7 >= 0")
    assert terms == [(("x", "x", "y"), fmpq(-3, 4)), (("w[1,2]",), fmpq(1, 2))]
    assert place == 25


def test_a_caret_points_past_the_short_cut():
    with pytest.raises(sos.InputError) as error:
        sos.relation("x^2 + y^2 + z >= )")
    line, caret = str(error.value).splitlines()[1:]
    assert line[caret.index("^")] == ")"


@pytest.mark.parametrize("width", [40, 120, 161])
def test_brief_prints_only_the_ends_of_the_full_text(width):
    names = sos.variables([chr(0x4E00 + i) for i in range(200)])
    for p in (sos.total(names), sos.total((i - 99) * v for i, v in enumerate(names)) / 8 + 3):
        for thing in (p, p >= 0, -p > 1):
            assert brief(thing, width) == brief(str(thing), width)


@given(
    st.lists(st.sampled_from([x, 2 * x, -y / 3, x * y, x**0, x + y, 0 * x]), max_size=4), st.data()
)
def test_a_quadratic_form_is_its_double_sum(basis, data):
    n = len(basis)
    half = fmpq_mat(n, n, [data.draw(st.integers(-3, 3)) for _ in range(n * n)]) / 5
    matrix = half + half.transpose()
    products = (p * q * matrix[i, j] for i, p in enumerate(basis) for j, q in enumerate(basis))
    assert quadratic_form(basis, matrix).same(sos.total(products))


@given(st.lists(st.integers(-2, 2), min_size=5, max_size=5), st.integers(0, 6))
def test_a_power_is_its_repeated_product(coefficients, exponent):
    for shape in ([1, x, y, x * y, x * x], [y, 1, x], [1, x, x**2, x**3]):
        p = sos.total(c * m for c, m in zip(coefficients, shape, strict=False)) / 3
        assert (p**exponent).same(sos.core.algebra.product([p] * exponent))


@pytest.mark.parametrize("entry", [-7, 10**5000], ids=["short", "long"])
def test_factors_of_any_length_survive_a_file(entry):
    gram = Gram((x, y), fmpq(1), ((entry, 1), ()))
    proof = sos.Certificate({"claim": Identity((entry * x + y) ** 2 >= 0, (Product(gram),))})
    again = sos.Certificate.from_json(proof.to_json())
    assert again.content["claim"].terms[0].sigma.factor == gram.factor
    assert again.check()


@pytest.mark.parametrize("entry", ['"1_0"', '" 7"', '"+7"', '"٧"', '"7\\n"', '"7/2"', "7", "[]"])
def test_a_factor_takes_only_the_formats_whole_numbers(entry):
    proof = sos.Certificate({"c": Identity(x >= 0, (Product(Gram((x,), fmpq(1), ((7,),))),))})
    with pytest.raises(sos.MalformedCertificate):
        sos.Certificate.from_json(proof.to_json().replace('"7"', entry))


def test_the_collector_is_left_as_it_was():
    with pytest.raises(sos.InputError):
        sos.polynomial("x +")
    assert gc.isenabled()
    gc.disable()
    try:
        sos.polynomial("x")
        assert not gc.isenabled()
    finally:
        gc.enable()


SUMMANDS = st.lists(st.tuples(st.integers(-2, 2), st.integers(0, 60), st.booleans()), max_size=90)


@given(SUMMANDS)
def test_every_partial_sum_is_right_whenever_it_is_read(summands):
    expected = dict.fromkeys(range(40), 1)
    sums = [(sum(x**k for k in expected), expected)]
    for c, k, read in summands:
        p, expected = sums[-1]
        sums.append((p + c * x**k, expected | {k: expected.get(k, 0) + c}))
        sums.append((sums[-1][0] - 1 + 1, sums[-1][1]))
        if read:
            hash(p)
    for p, expected in reversed(sums):
        assert p.terms == {("x",) * k: c for k, c in expected.items() if c}


def test_a_long_sum_is_an_ordinary_polynomial():
    v = sos.variables([f"v{i}" for i in range(30_000)])
    p, q = sum(v) + (0.1 + 0.2), sos.total([*v, 0.1 + 0.2])
    assert pickle.loads(pickle.dumps(p)).same(q)
    assert (hash(p), p.sources) == (hash(q), {"0.30000000000000004"})
    with pytest.raises(AttributeError):
        p.terms = {}
    with pytest.raises(TypeError):
        p.terms[()] = fmpq(1)


def test_doubling_a_long_sum_shares_no_work_twice():
    p = start = sum(x**k for k in range(50))
    for _ in range(200):
        p = p + p
    assert p.same(2**200 * start)


def test_single_terms_keep_to_the_degree_limit():
    assert (x**2048 * y**2048).degree == ((x * y) ** 2048).degree == 4096
    for build in (lambda: x**4096 * y, lambda: (x * y) ** 2049, lambda: x**10**10):
        with pytest.raises(sos.TooLarge):
            build()


@given(st.lists(st.lists(st.integers(0, 7), min_size=1, max_size=4), min_size=2, max_size=6))
def test_sympy_sums_of_plain_and_other_terms(terms):
    def build(x, y, half):
        factors = [x, y, x**2, y**3, half, -3, x + y, 0.25]
        return sum(prod(factors[i] for i in term) for term in terms)

    theirs = build(*sympy.symbols("x y"), sympy.Rational(1, 2))
    assert sos.polynomial(theirs).same(0 * x + build(x, y, x**0 / 2))


def test_a_plain_sympy_term_keeps_to_the_degree_limit():
    a, b = sympy.symbols("a b")
    with pytest.raises(sos.TooLarge):
        sos.polynomial(a**4096 * b + 1)


def test_long_lines_of_a_problem_file_still_join():
    long = " + ".join(f"{k}*x^{k}" for k in range(1, 30))
    problem = parse_problem(f"prove: {long} +\n({long}\n) >= {long}\n- {long}\n", "prove")
    assert problem.claims == [sos.relation(f"{long} + ({long}) >= {long} - {long}")]
