"""What `verify`, `show` and `export` say of a file is all that it establishes, and no more."""

import html
import json
import re
from dataclasses import replace
from fractions import Fraction

import pytest
from click.testing import CliRunner
from conftest import ROOT
from proofs import STEPS, squares

import sosproof as sos
from sosproof import lemmas
from sosproof.cli import main
from sosproof.core.algebra.printing import brief
from sosproof.core.kernel import Assume, Identity, Instance
from sosproof.display import show
from sosproof.display.cards import card

x, y = sos.variables("x y")
RELEASED = ROOT / "tests" / "data" / "released" / "d62921e"
FORMS = [show, sos.to_html, sos.to_latex, card, sos.to_coq, sos.to_smtlib]


def words(text):
    return " ".join(html.unescape(re.sub(r"(?s)<style>.*?</style>|</?[a-z].*?>", "", text)).split())


@pytest.fixture
def run(tmp_path):
    """Runs the command in this process, on a certificate."""

    def invoke(action, certificate, *options):
        certificate.save(path := tmp_path / "file.json")
        return CliRunner().invoke(main, [action, str(path), *map(str, options)])

    return invoke


@pytest.mark.parametrize("write", FORMS)
def test_a_hypothesis_with_no_step_of_its_own_comes_before_the_claim(write):
    t = sos.polynomial("t")
    assumed = Instance(Assume(t >= 0), {"t": x - 4321})
    step = Identity(x >= 1234, (squares((1, 1), by=[assumed]), squares((4321 - 1234, 1))))
    text = words(write(sos.Certificate({"claim": step})))
    assert text.index("4321") < text.index("1234")


@pytest.mark.parametrize("write", FORMS)
def test_no_hypothesis_is_left_out(write):
    theorem = lemmas.add(lemmas.assume(x >= k) for k in range(1001, 1101))
    statement = words(write(theorem.certificate)).partition(str(sum(range(1001, 1101))))[0]
    assert all(str(k) in statement for k in range(1001, 1101))


@pytest.mark.parametrize("write", FORMS)
def test_a_false_subject_is_never_shown(write):
    honest = sos.load("anticoncentration-1-4")
    assert "anticonc" in write(honest)
    forged = replace(honest, subject={**honest.subject, "c": "1"})
    if write is card:
        assert words(card(forged)).startswith("invalid")
    else:
        with pytest.raises(sos.InvalidCertificate, match="not what its subject says"):
            write(forged)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "data"),
    [("moment-bound", "points.csv"), ("list", "lines.csv"), ("smtlib", "disc.smt2")],
)
def test_a_subject_without_its_data_is_not_valid(run, name, data):
    certificate = sos.load(RELEASED / f"{name}.json")
    result = run("verify", certificate, "--json")
    assert (result.exit_code, json.loads(result.stdout)["status"]) == (3, "incomplete")
    assert "valid" not in run("verify", certificate).stdout
    for action, *options in (["show"], ["show", "--html"], ["export", "-f", "smtlib"]):
        assert "not checked" in run(action, certificate, *options).stdout
        result = run(action, certificate, *options, "--data", RELEASED / data)
        assert result.exit_code == 0 and "not checked" not in result.stdout


def test_show_refuses_other_data(run):
    certificate = sos.load(RELEASED / "moment-bound.json")
    result = run("show", certificate, "--data", RELEASED / "lines.csv")
    assert (result.exit_code, result.stdout) == (1, "")


def test_every_claim_is_required(run):
    both = lemmas.certificate(a=lemmas.square(x), b=lemmas.square(y))
    for first, second, code in (
        ("x^2 >= 0", "y^2 >= 0", 0),
        ("x^2 >= 1", "y^2 >= 0", 1),
        ("x^2 >= 0", "y^2 >= 1", 1),
    ):
        assert run("verify", both, "--claim", first, "--claim", second).exit_code == code


def test_a_problem_file_lends_no_hypothesis_to_another_claim(run, tmp_path):
    both = lemmas.certificate(
        a=lemmas.assume(x >= 1), b=lemmas.assume(x >= 1) * 2 + lemmas.square(1)
    )
    (problem := tmp_path / "problem.txt").write_text("given: x >= 1\nprove: x >= 1")
    claims = ["--claim", problem, "--claim", "2x >= 1"]
    assert run("verify", both, *claims).exit_code == 1
    assert run("verify", both, *claims, "--given", "x >= 1").exit_code == 0


def test_a_proof_is_graded_by_its_degree(run):
    quartic = lemmas.square(x * y).certificate
    assert [run("verify", quartic, "--degree", d).exit_code for d in (3, 4, 5)] == [1, 0, 0]
    assert sos.verify(quartic, claim=(x * y) ** 2 >= 0, degree=4).degree == 4
    for certificate, cause in (
        (replace(quartic, parameters=frozenset("x")), "fixes x"),
        (sos.Certificate({"claim": STEPS["multiplier"]}), "not a Putinar proof"),
        (sos.load("motzkin-is-no-sum-of-squares"), "not a proof"),
    ):
        with pytest.raises(sos.InvalidCertificate, match=cause):
            sos.verify(certificate, degree=20)


def test_the_theorem_of_low_degree_is_the_one_graded():
    high = Identity(x**2 >= 0, (squares((1, x)), squares((0, 1), by=[lemmas.square(x**2).step])))
    certificate = sos.Certificate({"high": high, "low": lemmas.square(x).step})
    assert list(sos.verify_all(certificate, x**2 >= 0, degree=2)) == ["low"]
    with pytest.raises(sos.InvalidCertificate, match="above 2"):
        sos.verify(certificate, degree=2)


def test_a_pseudoexpectation_rules_out_a_refutation_of_its_degree():
    given = [x >= -1, x <= 1]
    evidence = sos.prove(x**2 <= 1.1, given, degree=2).evidence
    assert sos.verify(evidence, given=given, degree=2).kind == "pseudoexpectation"
    for asked, degree, cause in ((given, 4, "below 4"), ([*given, x >= 2], 2, "x >= 2")):
        with pytest.raises(sos.InvalidCertificate, match=cause):
            sos.verify(evidence, given=asked, degree=degree)


@pytest.mark.parametrize("claim", ["y >= 5", "x >= 7", "y^2 >= 0"])
def test_the_warning_of_vacuity_stays_with_the_file(run, claim):
    certificate = sos.prove(claim, "x >= 1, x <= 0").certificate
    assert all("contradict each other" in words(write(certificate)) for write in FORMS)
    for options in ([], ["--claim", claim, "--given", "x >= 1, x <= 0"]):
        assert "contradict each other" in run("verify", certificate, *options).stdout
        assert json.loads(run("verify", certificate, *options, "--json").stdout)["vacuous"]


def test_a_refutation_deep_in_a_proof_is_noticed():
    false = lemmas.assume(y**2 <= -1) + lemmas.square(y)
    deep = (false + lemmas.square(x)).instantiate(y=x + 1) * 2
    assert "contradict each other" in show(deep.certificate)


def test_an_empty_case_or_a_plain_refutation_is_not_vacuous():
    for result in (sos.prove("x >= 0", "x^3 >= 1", cases="x"), sos.refute("x >= 1, x <= 0")):
        assert result and "contradict" not in show(result.certificate)


@pytest.mark.parametrize("exponent", [159, -170])
def test_a_shortened_number_shows_its_size(exponent):
    bound = Fraction(10**200 + 1, 3 * 10**200) * Fraction(10) ** (exponent + 1)
    assert f"x <= ~3.333333e{exponent:+}" in show(lemmas.assume(x <= bound))
    assert brief(x <= bound) == f"x <= ~3.333333e{exponent:+}"


def test_a_message_cuts_no_number_in_two():
    p = sos.total(10**24 * v for v in sos.vector("v", 30))
    for width in range(60, 95):
        assert set(re.findall(r"\d{3,}", brief(p, width))) == {str(10**24)}


@pytest.mark.parametrize("name", ["\u0443", "x\u3164", "x\u3164\u1429\u3164y", "\uff59", "\u03bf"])
def test_a_letter_that_passes_for_another_is_marked(name):
    (odd,) = sos.variables([name])
    assert str(odd) == f"`{name}`" and sos.polynomial(str(odd)) == odd
    code = f"U+{ord(next(c for c in name if not c.isascii())):04X}"
    assert all(code in write(lemmas.square(odd + y).certificate) for write in FORMS)
    assert code in show(sos.prove(odd >= y).evidence)


def test_greek_is_marked_only_beside_its_latin_twin():
    assert "note" not in show(lemmas.square("ν + β + é + x₁"))
    assert "U+03BD" in show(lemmas.square("ν + v"))
