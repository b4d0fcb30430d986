from contextlib import suppress
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import polynomials

import sosproof as sos
from sosproof.core.algebra import compare
from sosproof.core.syntax.problem_file import parse_problem
from sosproof.core.syntax.text import parse_relations

x, y = sos.variables("x y")


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("0.1*x", x / 10),
        ("2x - .5 y + 1e-3", 2 * x - y / 2 + Fraction(1, 1000)),
        ("-x^2", -(x**2)),
        ("x**2 − y²", x**2 - y**2),
        ("x¹⁰ · 2⁻¹", x**10 / 2),
        ("x^2y + 3x y^2", x**2 * y + 3 * x * y**2),
        ("(x+1)(x−1)", x**2 - 1),
        ("x(1 - x)", x - x**2),
        ("2 lambda x + 3rate", sos.polynomial("2*lambda*x + 3*rate")),
        ("x/2/3", x / 6),
        ("x/-2*y", -x * y / 2),
        ("x/2^2", x / 4),
        ("3/2*x^2", 3 * x**2 / 2),
        ("x^{2} + x^(1+2)", x**2 + x**3),
        ("10^-3*x", x / 1000),
        ("(-x)^3 - -y", y - x**3),
        ("(x - y)^0", x**0),
        ("0.00000000000000000000001", x**0 / 10**23),
        ("x\u00a0+\n\ty", x + y),
    ],
)
def test_what_people_type(text, meaning):
    assert sos.polynomial(text) == meaning


@pytest.mark.parametrize(
    "name",
    ["E", "I", "e", "pi", "lambda", "beta", "λ", "w[3]", "A[0,1]", "x_1", "x'", "x₁", "__import__"],
)
def test_every_name_is_a_variable(name):
    assert sos.polynomial(f"2*{name}^2").terms.keys() == {(name, name)}


def test_chains_and_lists():
    assert parse_relations("0 ≤ x < 1, x = y; y ≥ 2 and x != 3") == [
        x >= 0,
        x < 1,
        x == y,
        y >= 2,
        (x - 3) ** 2 > 0,
    ]


@given(
    polynomials(("x", "x10", "w[1,2]", "λ", "a+b", "and", "1")), st.sampled_from([">=", ">", "="])
)
def test_printed_text_reads_back(p, sign):
    assert sos.polynomial(str(p)) == p
    relation = compare(p, sign, 0 * p)
    assert sos.relation(str(relation)).normalized() == relation.normalized()


@pytest.mark.parametrize(
    ("marked", "cause"),
    [
        ("x + §>= 0", "expected a number"),
        ("§(x + 1 >= 0", "not closed"),
        ("x + 1§) >= 0", "closes nothing"),
        ("x^2 + 1§", "expected a relation"),
        ("1/2§x >= 0", "ambiguous"),
        ("x^10§^10 >= 0", "ambiguous"),
        ("x^2 + y^2 >= 2§xy", r"write x\*y"),
        ("x §2 >= 0", "operator is missing"),
        ("x^§y >= 0", "must be a number"),
        ("x/(1 - 1§) >= 0", "division by zero"),
        ("§exp(x) >= 0", "not supported"),
        ("§f(x) >= 0", "functions"),
        ("x >= 1,5§", "decimal point"),
        ("x >= 0 §if x >= 1", "no part of a formula"),
        ("x^2 + 1 >= 2x §for all x", "no part of a formula"),
        ("x >= 1 §holds", "no part of a formula"),
        ("§sin x <= 1", "no part of a formula"),
        ("§2e-1 >= e", "ambiguous"),
        ("x §=> 0", ">="),
        ("§0 <= x >= 1", "one way"),
        ("x >= §NaN", "finite"),
        ("x >= §1e999999999", "limit"),
        ("x^§(10^10) >= 0", "limit"),
        ("(x + y + z + w)^§900 >= 0", "limit"),
        ("(9^9999)^§9999 >= x", "limit"),
        ("§__import__('os') >= 0", "functions"),
        ("[[x, 1], [1, y]] §>= 0", "semidefinite"),
    ],
)
def test_errors_point_at_the_cause(marked, cause):
    with pytest.raises(sos.InputError, match=cause) as error:
        parse_relations(marked.replace("§", ""))
    assert str(error.value).splitlines()[-1].index("^") == 4 + marked.index("§")


def test_nesting_is_limited_above_what_people_bring():
    horner = "(" * 500 + "1" + ")*x + 1" * 500
    assert sos.polynomial(horner) == sos.total(x**k for k in range(501))
    assert sos.polynomial("-" * 100_001 + "x") == -x
    with pytest.raises(sos.TooLarge, match="nest"):
        sos.polynomial("(" * 100_000 + "x" + ")" * 100_000)
    with pytest.raises(sos.TooLarge, match="characters"):
        sos.polynomial("x+" * 10**7)


@settings(max_examples=500)
@given(st.text("xy012.e+-*/^()[],<>=² `|\x1b", max_size=14))
def test_any_text_parses_or_gets_our_error(text):
    with suppress(sos.InputError):
        assert parse_relations(text)


@pytest.mark.parametrize(
    "text",
    [
        "given: x >= -1\ngiven: x <= 1\nprove: x^2 <= 1.1",
        "# a comment\n\nGiven:\n  x >= -1,  # left\n\n  x <= 1\n\nPROVE:\n  x^2 <= 1.1\n\n",
        "Exercise 3: a bound\n==========\r\nAssume −1 ≤ x ≤ 1.\r\nShow that x² ≤ 1.1.\r\n",
        "x >= -1\n-x >= -1\nclaim: x^2\n  <= 1\n  + 0.1",
        "prove (x *\n\n x) <=\n1.1\nsubject to x >= -1; x <= 1",
        "x^2 <= 1.1\nwhere -1 <= x <= 1",
    ],
)
def test_problem_files_as_people_write_them(text):
    problem = parse_problem(text, "prove")
    assert (problem.claims, problem.given) == ([x**2 <= 1.1], [x >= -1, x <= 1])


@pytest.mark.parametrize(
    "text", ["My problem\nminimise x^2\n - x\ns.t. x >= 1", "Title\nx^2 - x\nx >= 1"]
)
def test_files_with_an_objective(text):
    problem = parse_problem(text, "minimize")
    assert problem.objective == x**2 - x
    assert problem.given == [x >= 1]


def test_a_heading_word_may_be_a_variable():
    assert parse_problem("max >= 0\nmin + 1 <= max", "refute").given == parse_relations(
        "max >= 0, min + 1 <= max"
    )


@pytest.mark.parametrize(
    ("text", "task", "cause"),
    [
        ("x >= 0\nx^3 >= 0", "prove", "does not say what to prove"),
        ("prove: x^3 >= 0\nx >= 0", "prove", "line 2: is this a hypothesis"),
        ("maximize: x", "minimize", "line 1: the file says maximize"),
        ("prove: x >= 0", "refute", "the file says prove"),
        ("min: x\nmin: y", "minimize", "line 2: .*second objective"),
        ("given: x >= 0\n\ny >=* 2", "refute", "line 3"),
        ("x + y\nx >= 0", "refute", "line 1: expected a relation"),
        ("# nothing\n", "refute", "no relation"),
    ],
)
def test_unclear_problem_files(text, task, cause):
    with pytest.raises(sos.InputError, match=cause):
        parse_problem(text, task)
