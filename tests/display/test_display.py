"""Text, and LaTeX through pdflatex."""

import html
import re
import subprocess
from dataclasses import replace

import pytest
import sympy
from click.testing import CliRunner
from proofs import EVERY_KIND, STEPS, squares
from shown import long_certificate, odd_certificate

import sosproof as sos
from sosproof import lemmas
from sosproof.cli import main
from sosproof.core.kernel import Assume, Identity, Instance
from sosproof.display import show
from sosproof.display.formulas import shortened

x, y = sos.variables("x y")


def test_a_small_proof_prints_in_a_dozen_lines():
    assert len(str(sos.prove("x^4 + y^4 + z^4 >= 3*x*y*z - 1")).splitlines()) <= 12


def test_an_instance_that_substitutes_nothing():
    lemma = Identity(x**2 + 1 >= 0, (squares((1, 1)), squares((1, 1), by=[Assume(x**2 >= 0)])))
    step = Instance(lemma, {}, (Identity(x**2 >= 0, (squares((1, x)),)),))
    assert show(sos.Certificate({"claim": step})).endswith("is (2), by (3)")


def test_every_kind_of_term_prints_as_a_true_identity():
    identities = re.findall(r"because  (.*(?:\n +[=+] .*)+)", show(EVERY_KIND, full=True))
    assert len(identities) > 15
    for identity in identities:
        left, right = re.sub(r" +by \(.*", "", identity).split("=")
        assert sos.polynomial(left) == sos.polynomial(right)


def test_a_cut_formula_keeps_its_comparison_and_whole_terms():
    a, b = sos.vector("a", 500), sos.vector("b", 500)
    text = shortened(a @ a > 3 * b.sum(), 80)
    assert len(text) < 90
    assert re.fullmatch(
        r"(a\[\d\]\^2 \+ )+\.\.\. \+ a\[499\]\^2 > (3\*b\[\d\] \+ )+\.\.\. \+ 3\*b\[499\]", text
    )


def test_a_cut_never_parts_two_brackets():
    theorem = sos.verify("robust-mean-identifiability")
    for relation in (
        *theorem.hypotheses,
        *(s.conclusion for s in theorem.certificate.derived().values()),
    ):
        for width in (20, 50, 90):
            text = shortened(relation, width)
            assert text.count("(") == text.count(")") and text.count("[") == text.count("]")


def test_a_long_proof_shows_both_ends():
    v = sos.vector("v", 300)
    text = show(lemmas.add(lemmas.assume(entry >= 0) for entry in v))
    assert "(1) given" in text and "... 241 steps are left out" in text and "(301) claim" in text
    assert "... and 240 more" in text


def test_a_degree_is_never_shown_without_its_parameters():
    theorem = sos.verify(sos.Certificate({"claim": STEPS["multiplier"]}, frozenset("xy")))
    assert show(theorem).startswith("Putinar proof of degree 0 for fixed x, y\n")
    for write in (sos.to_html, sos.to_latex):
        assert "of degree 0 for fixed " in write(theorem)


@pytest.mark.parametrize("write", [show, sos.to_html, sos.to_latex])
def test_nothing_unchecked_is_written(write):
    with pytest.raises(sos.InvalidCertificate, match="residual"):
        write(sos.Certificate({"claim": Identity(x**2 >= 1, (squares((1, x)),))}))
    with pytest.raises(sos.InputError, match="no certificate"):
        write(x >= 0)


@pytest.mark.slow
def test_the_command(command, tmp_path):
    name = "square-on-an-interval"
    for option, file, write in (
        ("--html", "p.html", sos.to_html),
        ("--latex", "p.TEX", sos.to_latex),
    ):
        assert command("show", name, option).stdout == write(sos.load(name))
        assert command("show", name, "-o", file).returncode == 0
        assert (tmp_path / file).read_text() == write(sos.load(name))
    assert command("show", name, "--html", "--latex").returncode == 2
    sos.load(name).save(tmp_path / "p.json")
    assert "would lose it" in command("show", "p.json", "--html", "-o", "p.json").stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "certificate",
    [
        lambda: EVERY_KIND,
        odd_certificate,
        long_certificate,
        lambda: sos.load("anticoncentration-1-10"),
        lambda: sos.load("motzkin-is-no-sum-of-squares"),
        lambda: sos.prove(x >= 1, y >= x),
        lambda: sos.prove("|x - 1| + cbrt(x^2) >= min(x, 0)/3 or not x > 1e-3"),
        lambda: sos.prove("1/x >= sqrt(x)"),
        lambda: sos.load("robust-mean-identifiability"),
        lambda: sos.prove(y >= 5, [x >= 1, x <= 0]),
    ],
)
def test_latex_compiles_and_fits_the_page(certificate, program, tmp_path):
    (tmp_path / "proof.tex").write_text(sos.to_latex(certificate()), "ascii")
    arguments = [program("pdflatex"), "-halt-on-error", "-no-shell-escape", "proof.tex"]
    result = subprocess.run(arguments, cwd=tmp_path, input=b"", capture_output=True)
    log = (tmp_path / "proof.log").read_text("latin-1")
    assert result.returncode == 0, log
    assert not re.findall(r"(?:Overfull \\hbox|Missing character).*", log)


def fragment(thing):
    return " ".join(sos.to_latex(thing, document=False).split())


def test_latex_is_a_lemma_and_its_proof():
    latex = fragment(sos.Certificate({"claim": STEPS["strict product"]}))
    lemma, proof = (
        re.search(rf"begin\{{{x}\}}(.*)end\{{{x}\}}", latex)[1] for x in ("lemma", "proof")
    )
    given = r"such that $\frac{1}{2} x > 0$ and $3 y > 0$, we have $x y z^{2} + x y > 0$."
    assert f"For all real $x, y, z$ {given}" in lemma
    assert r"\frac{2}{3} z^{2} \cdot \frac{1}{2} x \cdot 3 y$" in proof
    assert "by (1), (2)." in proof and "document" not in latex


@pytest.mark.slow
@pytest.mark.parametrize("more", ["", r"\usepackage{amsthm}\newtheorem{lemma}{Lemma}"])
def test_it_pastes_into_a_paper_with_or_without_theorems(more, program, tmp_path):
    body = sos.to_latex(sos.load("anticoncentration-1-4"), document=False)
    source = rf"\documentclass{{article}}\usepackage{{amsmath,amssymb}}{more}\begin{{document}}"
    (tmp_path / "a.tex").write_text(f"{source}\n{body}\n{body}\\end{{document}}")
    arguments = [program("pdflatex"), "-halt-on-error", "-no-shell-escape", "a.tex"]
    assert subprocess.run(arguments, cwd=tmp_path, input=b"", capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("claim", "given", "typeset"),
    [
        ("(x + y)^2 >= 4x*y", (), r"$(x + y)^{2} \ge 4x y$"),
        ("x/(x + y) + y/(x + y) <= 1", "x, y > 0", r"$\frac{x}{x + y} + \frac{y}{x + y} \le 1$"),
        ("√(x·y) ≤ (x + y)/2", "x, y >= 0", r"$\sqrt{x y} \le \frac{x + y}{2}$"),
        (r"\frac{x}{2} \le (x - 1)^2 + 1", (), r"$\frac{x}{2} \le"),
        ("⟨x,y⟩^2 <= ‖x‖^2*‖y‖^2", "x, y in R^d", r"$\langle x, y\rangle ^{2} \le \|x\|^{2}"),
        (sympy.sympify("(x + y)**2/4 >= x*y"), (), r"$\frac{(x + y)^{2}}{4} \ge x y$"),
        ("(x + y)^2 <= 2*x*y", (), r"$(x + y)^{2} \le 2 x y$"),
    ],
)
def test_latex_keeps_what_was_typed(claim, given, typeset):
    assert typeset in fragment(sos.prove(claim, given))


def test_a_saved_derivation_keeps_its_wording_and_names():
    proof = lemmas.Proof("a >= 0, b >= 0")
    first = proof.have("(a - b)^2*(a + b) >= 0", name="one square")
    last = proof.have("4*(a^3 + b^3) >= (a + b)^3", by=first, name="50% & more")
    latex = fragment(sos.Certificate.from_json(last.certificate.to_json()))
    assert r"\emph{one square.} $(a - b)^{2} (a + b) \ge 0$" in latex
    assert r"\emph{50\% \& more.} $4 (a^{3} + b^{3}) \ge (a + b)^{3}$" in latex


def test_a_file_cannot_give_a_relation_other_words():
    certificate = lemmas.square(x - y).certificate
    lies = ("x^2 + y^2 >= 3*x*y", "(x - y)^2 > 0", "(x - y)^2 >= 0, x >= 1", "\\", "(x + y)^999999")
    assert fragment(replace(certificate, wording=lies)) == fragment(certificate)
    assert r"$(x - y)^{2} \ge 0$" in fragment(replace(certificate, wording=("(x - y)^2 >= 0",)))


def test_the_command_takes_the_wording_of_a_plain_file(tmp_path):
    path, claim = str(tmp_path / "proof.json"), "(x + y)^2 >= 4*x*y"
    sos.prove(claim).certificate.save(path)
    assert '"version": 1' in (tmp_path / "proof.json").read_text()
    shown = CliRunner().invoke(main, ["show", path, "--latex", "--claim", claim])
    assert r"$(x + y)^{2} \ge 4 x y$" in shown.stdout
    assert CliRunner().invoke(main, ["show", path, "--claim", "(x + y)^2 >= 5*x*y"]).exit_code == 1


def test_two_variables_never_look_alike():
    names = sos.variables("x1 x_1 x[1] beta β")
    claim = sos.to_latex(lemmas.assume(sum(names) >= 0)).partition("(1)~$")[2]
    assert len({*re.split(r"\s+\+\s+", claim.partition(r"\ge")[0].strip())}) == 5


def test_a_hypothesis_assumed_twice_is_one_box_with_both_edges():
    halves = [sos.lemmas.assume("a >= 0") * k for k in (2, 3)]
    page = sos.to_html(halves[0] + halves[1])
    assert page.count('<g class="given"') == 1
    assert page.count("<path ") == 4


def test_sums_are_typeset_as_sums():
    (x, y), i = sos.indexed("x y", "N"), sos.index("i", "N")
    theorem = lemmas.assume(x.mean() ** 2 <= sos.sum(x[i] * (1 + y[i]), i)) + lemmas.assume(x >= 0)
    latex = " ".join(sos.to_latex(theorem).split())
    assert r"\left(\frac{1}{N}\sum_{i=1}^{N} x_{i}\right)^{2}" in latex
    assert r"\sum_{i=1}^{N} x_{i} (y_{i} + 1)" in latex
    assert r"x_{i} \ge 0\ \text{for all}\allowbreak\ i \le N" in latex
    assert "<msubsup><mo>∑</mo>" in html.unescape(sos.to_html(theorem))


def test_long_multiples_are_shown_only_in_full():
    certificate = sos.load("snapping")
    assert "+ multiples of (4), (5)" in show(certificate)
    assert "+ multiples of" not in show(certificate, full=True)
