"""Statements as written: each construct beside a false twin, and random ones beside z3."""

import math
import os
import random
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import sympy
import z3

import sosproof as sos

x, y = sos.variables("x y")
SEEDS = int(os.environ.get("SOSPROOF_SEEDS", 60))  # random formulas; set it higher for a long run
POSITIVE = "a, b, c > 0"
TWINS = [
    ("a/(b + c) + b/(c + a) + c/(a + b) >= 3/2", "cyc(a/(b + c)) >= 1.501", POSITIVE),
    ("sym(a^2*b) >= 6*a*b*c", "sym(a^2*b) >= 6.01*a*b*c", POSITIVE),
    ("cyc(a/b, a, b) >= 2", "cyc(a/b, a, b) >= 2*c", POSITIVE),
    ("x/x = 1", "x/x > 1", []),
    ("1/x > 0", "1/x > 1", "x >= 0"),
    ("1/x - 1/x + x^2 > 0", "1/y - 1/y + x^2 > 0", []),
    ("1/(1 + 1/x) < 1", "1/(1 + 1/x) < 0.99", "x > 0"),
    ("x > 1", "x > 1.01", "1/x < 1, x > 0"),
    ("x/y + y/x <= -2", "x/y + y/x <= -2.01", "x*y < 0"),
    ("x^-2 + x^2 >= 2", "x^-1 + x >= 2", []),
    ("√(x*y) <= (x + y)/2", "√(x*y) <= (x + y)/2.01", "x, y >= 0"),
    ("sqrt(x) + x >= 0", "x^(1/3) + x >= 0", []),
    ("(a*b*c)^(1/3) <= (a + b + c)/3", "(a*b*c)^(1/3) < (a + b + c)/3", POSITIVE),
    ("cbrt(-8) = -2", "cbrt(-7) >= 0", []),
    ("sqrt(2) > 1.41", "sqrt(2) > 1.42", []),
    ("sqrt(x^2) = |x|", "sqrt(x^2) = x", []),
    ("sqrt(x) + sqrt(y) >= sqrt(x + y)", "sqrt(x) + sqrt(y) <= sqrt(x + y)", []),
    ("cyc(sqrt(a^2 + 3)) >= 6", "cyc(sqrt(a^2 + 3)) >= 6.001", [POSITIVE, "cyc(a) = 3"]),
    ("cyc(sqrt(2*a + b)) <= 3*sqrt(3)", "cyc(sqrt(2*a + b)) <= 5.19", [POSITIVE, "cyc(a) = 3"]),
    ("|x + y| <= |x| + |y|", "|x + y| >= |x|", []),
    ("max(x, y) >= (x + y)/2", "min(x, y) >= (x + y)/2", []),
    ("x + y >= 2", "x + y >= 2.01", "min(x, y) >= 1"),
    ("sin(x)*cos(x) <= 1/2", "sin(x) + cos(x) <= 1.414", []),
    ("cos(x - y) = cos(x)*cos(y) + sin(x)*sin(y)", "cos(x + y) >= cos(x)*cos(y)", []),
    ("x >= 0 or y >= 0 or x*y > 0", "x > 0 or y > 0 or x*y > 0", []),
    ("x > 1 implies x^2 > 1", "x^2 > 1 implies x > 1", []),
    ("not (x^2 < 0 and y > 0)", "not (x^2 <= 0 and y > 0)", []),
    ("x^2 >= 1", "x >= 1", "x >= 1 or x <= -1"),
    ("1/x > 0, y^2 >= 0", "1/x > 1, y^2 >= 0", "x > 0"),
    ("x = 0 or y = 0", "x = 0 and y = 0", "x*y = 0"),
    (
        "sqrt(x) + abs(y) >= x^(1/3) or max(x, y) <= 1",
        "sqrt(x) >= x^(1/3) or max(x, y) <= 1",
        "x >= 0",
    ),
    (r"\sum_{cyc} \frac{a^2}{b} \ge a + b + c", r"\sum_{cyc} \frac{a^2}{b} \le 9", POSITIVE),
]


def reloaded(certificate):
    return sos.Certificate.from_json(certificate.to_json())


@pytest.mark.parametrize(("claim", "twin", "given"), TWINS)
def test_a_claim_is_proved_and_its_twin_disproved(claim, twin, given):
    proved, disproved = sos.prove(claim, given), sos.prove(twin, given)
    assert (proved.status, proved.vacuous, disproved.status) == ("proved", False, "disproved")
    assert sos.verify(reloaded(proved.certificate), claim, given).kind == "proof"
    assert sos.verify(reloaded(disproved.evidence)).kind == "counterexample"
    with pytest.raises(sos.InvalidCertificate):
        sos.verify(proved.certificate, twin, given)


def test_objects_and_sympy_say_the_same_as_text():
    u, v = sympy.symbols("x y")
    text = "sqrt(x^2 + 1) + max(x, y)/|y| >= x^(1/3)*sin(y) or not x > y"
    ours = sos.sqrt(x**2 + 1) + sos.greatest(x, y) / abs(y) >= x ** Fraction(1, 3) * sos.sin(y)
    theirs = sympy.sqrt(u**2 + 1) + sympy.Max(u, v) / abs(v) >= sympy.cbrt(u) * sympy.sin(v)
    assert sos.relation(text) == ours | ~(x > y) == sos.relation(theirs | ~(u > v))
    assert sos.verify(
        sos.prove(x / y + y / x >= 2, x * y > 0).certificate, "x/y + y/x >= 2", "x*y > 0"
    )


@pytest.mark.parametrize(
    ("latex", "text"),
    [
        (
            r"$\frac12 ab \leq \sqrt[3]{x^2y} + \left|\alpha\right|$",
            "a*b/2 <= cbrt(x^2*y) + |alpha|",
        ),
        (r"\dfrac{x_1}{x_{12}} \cdot 2^{3} \neq \max(a, b)", "8*x_1/x_12 != max(a, b)"),
        (r"\sin^2 x + \cos 2x \geqslant x^{23}.", "sin(x)^2 + cos(2*x) >= x^23"),
        (r"x > 0 \lor \neg y < \frac{1}{a+b}^2", "x > 0 or y >= (1/(a + b))^2"),
    ],
)
def test_latex(latex, text):
    assert sos.relation(latex) == sos.relation(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("exp(x) > 0", r"exp\(...\) is not supported"),
        (r"\log x \le x", r"log\(...\) is not supported"),
        (r"\pi > 3", r"cannot read \\pi"),
        (r"\frac{a}{b > 0", "brackets"),
        (r"x^10 \ge 0", r"write x\^\{10\}"),
        ("1/(x - x) > 0", "division by zero"),
        ("2^x > 0", "exponent must be"),
        ("sin(x/2) <= 1", "whole combination"),
        ("sqrt(2,5) > 0", "one argument"),
        ("√x^2 >= 0", "how far does the root reach"),
        ("0 < a, b, c < 1", "ambiguous"),
        ("x > 0, y > 0 implies x*y > 0", "how far does 'implies' reach"),
        ("cyc(cyc(a)*b) > 0", "must name its variables"),
        ("sqrt(" * 60 + "x" + ")" * 60 + " > 0", "past the limit"),
        ("not " * 60 + "x > 0", "past the limit"),
    ],
)
def test_what_is_refused(text, cause):
    with pytest.raises(sos.InputError, match=cause):
        sos.prove(text)


@pytest.mark.parametrize(
    ("claim", "given"),
    [
        (x * y > 0, (x > 0) & (y > 0)),
        ((x**2 >= 0) & (abs(y) >= y), []),
        ("z^2 > 0", ["y >= 0", "y + 0/z >= 0"]),
        ("|x| >= 1", sos.psd([["|x|", "1"], ["1", "1"]])),
        (["1/x + 2xy > 2xy", "y^2/x >= 0"], "x > 0"),
        ("cyc(a) + c >= a + 2*c", []),
        ("cyc(a^3) - 3*a*b*c >= sqrt(9 + 6*sqrt(3))*(a - b)*(b - c)*(c - a)", "a, b, c >= 0"),
        ("x^2 - 4*x + 1 >= 0", "x >= 2 + sqrt(3)"),
        ("x^2 + 1/(1 + x^2) >= 1", "y > 1 or y < -1"),
    ],
)
def test_statements_that_are_saved_and_checked_again(claim, given):
    assert sos.verify(reloaded(sos.prove(claim, given).certificate), claim, given)


def test_a_hypothesis_in_other_variables_is_not_split():
    theorem = sos.prove("x^2 + 1/(1 + x^2) >= 1", "y > 1 or y < -1").theorem
    assert not any("y" in name for g in theorem.hypotheses for name in g.variables)


def test_a_symbol_is_not_overlooked():
    with pytest.raises(sos.InputError, match="x occurs inside 1/x"):
        (y / x).substitute({"x": 2})
    with pytest.raises(sos.InputError, match=r"x occurs inside sqrt\(x\)"):
        sos.derivative(sos.sqrt(x), x)


def test_a_statement_that_is_defined_nowhere_is_vacuous():
    result = sos.prove("sqrt(-1 - x^2) > 5")
    assert result.vacuous and "contradict" in str(reloaded(result.certificate))


def test_the_statement_comes_first_with_its_conditions():
    text = str(reloaded(sos.prove("2 <= x/y + y/x", "x, y >= 0").certificate))
    assert text.splitlines()[:4] == [
        "statement",
        "  given  x >= 0, y >= 0",
        "  where  x != 0, y != 0",
        "  claim  2 <= x/y + y/x",
    ]
    assert "where" not in str(sos.prove("2 <= x/y + y/x", "x, y > 0"))


@pytest.mark.parametrize(
    "change",
    [
        {"claim": "x + 1/x >= 3"},
        {"given": ""},
        {"claim": "x +"},
        {"other": ""},
        {"claim": "x + `1/x` >= 2"},
    ],
)
def test_a_subject_that_says_something_else_is_refused(change):
    certificate = sos.prove("x + 1/x >= 2", "x > 0").certificate
    with pytest.raises(sos.InvalidCertificate):
        sos.verify(replace(certificate, subject=certificate.subject | change))


@pytest.mark.parametrize("name", ["abs(x)", "sqrt(x)", "1/x", "cos(x)"])
def test_a_variable_never_cancels_against_the_formula_that_it_is_named_like(name):
    (twin,) = sos.variables([name])
    for claim in (f"`{name}` >= {name}", sympy.Symbol(name) >= sympy.sympify(name)):
        with pytest.raises(sos.InputError, match="both a formula and the name"):
            sos.prove(claim)
    with pytest.raises(sos.InputError, match="both a formula and the name"):
        sos.prove(twin >= sos.polynomial(name))
    assert sos.prove(twin**2 + abs(y) >= 0).status == "proved"
    result = sos.prove(twin >= 0)
    assert result.status == "disproved"
    assert "float" not in result.reason


@pytest.mark.parametrize("change", [{"claim": "sqrt(x) >= 0"}, {"defined": "sqrt(-x)"}])
def test_a_counterexample_must_be_defined_and_fail(change):
    evidence = sos.prove("sqrt(x) >= x", "x >= 0").evidence
    with pytest.raises(sos.InvalidCertificate, match="no point"):
        sos.verify(replace(evidence, subject=evidence.subject | change))


def test_a_sine_is_not_freed_from_its_angle_in_a_counterexample():
    assert sos.prove("sin(x) <= x", "x >= 0", time_limit=1).status == "unknown"
    angle = sos.prove("sin(x) <= x/2", "x >= 0").counterexample["x"]
    assert math.sin(angle) > angle / 2
    optimum = sos.minimize("sin(x) + x^2")
    assert optimum.lower_bound < -0.2325 < optimum.upper_bound and not optimum.minimizers
    assert "may not be tight" in optimum.reason


@pytest.mark.parametrize(
    ("objective", "given", "least", "place"),
    [
        ("x + 1/x", "x > 0", 2, 1),
        ("sqrt(x^2 + 1) + x/2", [], 0.75**0.5, -(3**-0.5)),
        ("sin(x) + cos(x)", [], -(2**0.5), -0.75 * math.pi),
    ],
)
def test_objectives(objective, given, least, place):
    optimum = sos.minimize(objective, given)
    assert least - 1e-5 < optimum.lower_bound <= optimum.upper_bound < least + 1e-5
    assert optimum.minimizers == [{"x": pytest.approx(place, abs=1e-4)}]
    claim = f"{objective} >= {optimum.lower_bound}"
    assert sos.verify(reloaded(optimum.certificate), claim, given)
    assert sos.maximize(f"-({objective})", given).upper_bound == pytest.approx(-least, abs=1e-5)


def test_a_cyclic_sum_of_polynomials_is_an_ordinary_polynomial():
    assert sos.minimize("cyc(a^2)", "a + b + c = 3").lower_bound == 3
    assert sos.prove("cyc(a^2) >= cyc(a*b)", "a, b, c > 0", degree=2).theorem.putinar


def test_systems_programs_and_batches(tmp_path):
    pE = sos.System(x / y == 2, y**2 == 1).relax(4).solve(x)
    assert pE(x) == pytest.approx(-2, abs=1e-5)
    found = sos.find("sqrt(x) <= c", "0 <= x <= 4", unknowns="c", minimize="c")
    assert found.objective == pytest.approx(2, abs=1e-4)
    for _ in range(2):  # the second time, from the folder
        results = sos.Batch(["x + 1/x >= 2", "sqrt(x) >= x"], "x > 0", folder=tmp_path).run()
        assert [result.status for result in results.values()] == ["proved", "disproved"]


def test_a_system_keeps_its_symbols():
    assert sos.prove("x/y > 0", sos.System(x / y > 1, y > 0))
    assert (
        sos.prove("x > 0", sos.System("sin(x) >= 1/2, x^2 <= 1"), time_limit=1).status == "unknown"
    )
    assert sos.refute(sos.System("sqrt(x) + 1/x < 0"))
    with pytest.raises(sos.InputError, match="signs of polynomials"):
        sos.prove("x^2 > 0", cases="1/x")


def test_the_command(command):
    claim = "cyc(a/(b + c)) >= 3/2"
    assert command("prove", claim, "-g", POSITIVE, "-o", "p.json").returncode == 0
    checked = command("verify", "p.json", "--claim", claim, "-g", POSITIVE)
    assert (checked.returncode, claim in checked.stdout) == (0, True)
    assert command("verify", "p.json", "--claim", claim).returncode == 1
    assert command("prove", "sqrt(x) >= x", "-o", "no.json").returncode == 1
    assert "sqrt(x) >= x" in command("verify", "no.json").stdout


class Oracle:
    """Writes one random statement twice: as our text, and for z3 with the meaning spelled out."""

    def __init__(self, seed):
        self.rng, self.defined = random.Random(seed), []

    def term(self, depth):
        rng = self.rng
        if not depth or rng.random() < 0.2:
            name = rng.choice(["x", "x", "y", "1", "2", "1/2"])
            return f"({name})", z3.Real(name) if name.isalpha() else z3.RealVal(name)
        (a, u), (b, v) = self.term(depth - 1), self.term(depth - 1)
        kind, root = rng.choice(["+", "-", "*", "/", "sqrt", "cbrt", "abs", "max"]), z3.FreshReal()
        if kind in ("sqrt", "cbrt"):
            self.defined += [root * root == u, root >= 0] if kind == "sqrt" else [root**3 == u]
            return f"{kind}({a})", root
        if kind == "/":
            self.defined += [v != 0, root * v == u]
            return f"({a}/{b})", root
        if kind in ("abs", "max"):
            first, second = (u - v, v - u) if kind == "abs" else (u, v)
            text = f"abs({a} - {b})" if kind == "abs" else f"max({a}, {b})"
            return text, z3.If(first >= second, first, second)
        return f"({a} {kind} {b})", {"+": u + v, "-": u - v, "*": u * v}[kind]

    def statement(self, depth):
        if depth and self.rng.random() < 0.4:
            (a, u), (b, v) = self.statement(depth - 1), self.statement(depth - 1)
            word = self.rng.choice(["or", "and", "implies"])
            return f"(({a}) {word} ({b}))", {"or": z3.Or, "and": z3.And, "implies": z3.Implies}[
                word
            ](u, v)
        (a, u), (b, v) = self.term(1), self.term(1)
        symbol = self.rng.choice([">=", ">", "<=", "!="])
        return f"{a} {symbol} {b}", {">=": u >= v, ">": u > v, "<=": u <= v, "!=": u != v}[symbol]


def against_z3(seed, seconds=0.5):
    oracle = Oracle(seed)
    (claim, goal), (given, known) = oracle.statement(1), oracle.statement(1)
    solver = z3.SolverFor("QF_NRA")
    solver.set("timeout", 5_000)
    solver.add(known, z3.Not(goal), *oracle.defined)
    try:
        result = sos.prove(claim, given, time_limit=seconds)
    except sos.InputError as error:
        assert "division by zero" in str(error)
        return "refused"
    if result.status != "unknown":
        assert solver.check() != (z3.sat if result else z3.unsat), (claim, given)
        sos.verify(reloaded(result.certificate or result.evidence))
    return result.status


@pytest.mark.slow
def test_no_answer_contradicts_z3():
    answers = [against_z3(seed, 2) for seed in range(SEEDS)]
    assert min(answers.count("proved"), answers.count("disproved")) >= 8


@pytest.mark.slow
def test_no_answer_about_angles_contradicts_sampling():
    rng, answers = random.Random(0), []
    grid = np.meshgrid(*[np.linspace(-math.pi, math.pi, 61)] * 2)
    for _ in range(SEEDS // 3):
        text, values = "", 0
        for _ in range(3):
            c, j, k, name = (
                rng.randint(1, 3),
                rng.randint(1, 2),
                rng.randint(-1, 1),
                rng.choice(["sin", "cos"]),
            )
            text += f"{c}*{name}({j}*x + {k}*y) + "
            values = values + c * getattr(np, name)(j * grid[0] + k * grid[1])
        constant = round(-values.min() + rng.choice([-0.3, 0.3]), 1)
        answers.append(sos.prove(f"{text}({constant}) >= 0", time_limit=2).status)
        assert answers[-1] in ("unknown", "proved" if values.min() + constant > 0 else "disproved")
    assert {"proved", "disproved"} <= set(answers)


def test_every_form_of_display_opens_with_the_statement():
    proof = sos.prove("x + 1/x >= 2", "x > 0").certificate
    evidence = sos.prove("sqrt(x) >= x").evidence
    for show in (str, sos.to_html, sos.to_latex, sos.to_smtlib):
        assert "sqrt" in show(evidence) and "is false at" not in show(evidence)
    for show in (str, sos.to_smtlib, sos.to_coq):
        assert show(proof).index("x + 1/x >= 2") < show(proof).index("`1/x`")
