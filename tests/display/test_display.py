"""Text, the explorer in a real browser, and LaTeX through pdflatex."""

import html
import re
import shutil
import subprocess
from fractions import Fraction

import pytest
from proofs import EVERY_KIND, STEPS, squares

import sosproof as sos
from sosproof import lemmas
from sosproof.core.kernel import Assume, Identity, Instance
from sosproof.display import show
from sosproof.display.formulas import shortened

x, y = sos.variables("x y")
ODD_NAMES = [
    "<script>alert(1)</script>", '"><img src=//example.invalid/a onerror=alert(1)>', "&amp;",
    r"\input{nothing}", "}$%#&~^^M_", r"\end{document}", "a + b >= c", "[[1, 2], [3]]", "...",
    "λ", "Ω_1", "naïve", "变量", "x²", "🙂", "_", "_1", "x_", "y''", "w[1,2]'", "long" * 50,
]  # fmt: skip
ODD_LABEL = r"</title><b>$\bad{ & 50% é→"


def odd_certificate():
    names = sos.variables(ODD_NAMES)
    given = [Assume(v >= 0) for v in names]
    terms = tuple(squares((1, v), by=[g]) for v, g in zip(names, given, strict=True))
    cubes = Identity(sum(v**3 for v in names) >= 0, terms)
    renamed = Instance(cubes, {ODD_NAMES[0]: names[3]})
    return sos.Certificate({ODD_LABEL: cubes, "other": renamed}, frozenset(ODD_NAMES[1:3]))


def long_certificate():
    """Long in each way: a sum, a product, a number, a matrix, and the list of hypotheses."""
    v, A = sos.vector("v", 70), sos.matrix("A", 12, symmetric=True)
    huge = Fraction(7**400, 3**300)
    return lemmas.certificate(
        sum=lemmas.square(v.sum()),
        product=lemmas.square(v.prod() * x + huge),
        matrix=lemmas.assume(A >> 0),
        many=lemmas.add(lemmas.assume(entry >= 0) for entry in v),
    )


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


@pytest.fixture
def visit(program, tmp_path):
    """Opens HTML in Chromium. Any console message, error, dialog or request fails the test."""
    from playwright.sync_api import sync_playwright

    path, file, events = shutil.which(program("chromium")), tmp_path / "page.html", []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=path).new_page(offline=True)
        for event in ("console", "pageerror", "dialog", "request"):
            page.on(event, lambda seen: events.append(getattr(seen, "url", seen)))

        def open_page(html):
            file.write_text(html, "utf-8")
            page.goto(file.as_uri())
            return page

        yield open_page
    assert set(events) == {file.as_uri()}


@pytest.mark.slow
def test_the_explorer(visit):
    page = visit(sos.to_html(sos.Certificate({"claim": STEPS["instance"]})))
    assert "⊢" in page.inner_text(".sequent")
    assert (page.locator("svg g").count(), page.locator("svg path").count()) == (5, 4)
    step, hypothesis = page.locator("[data-step='(3)']"), page.locator("[data-step='(1)']")
    assert "because" not in step.inner_text()
    step.locator("summary").click()
    shown = re.sub(r"\s", "", step.inner_text())
    assert "becausex3y=1/2x2x·2yby(1),(2)" in shown and "from(1)x≥0,(2)2y≥0" in shown
    assert "hypothesis" not in hypothesis.inner_text()
    step.get_by_role("button", name="(1)").first.click()
    assert "a hypothesis of degree 1" in hypothesis.inner_text()
    page.locator("svg .claim text").click()
    assert "is (3) with" in page.inner_text("[data-step='(5)']")

    page = visit(sos.to_html(odd_certificate()))
    assert page.locator("script, img, b").count() == 0
    names = {text.strip("`") for text in page.locator("code").all_text_contents()}
    assert names >= {ODD_LABEL, *ODD_NAMES} - {"λ", "Ω_1", "y''"}

    for certificate in (EVERY_KIND, long_certificate(), sos.load("motzkin-is-no-sum-of-squares")):
        page = visit(sos.to_html(certificate))
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        assert page.locator(".sosproof").evaluate("view => view.scrollWidth <= view.clientWidth")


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


def test_latex_says_what_was_proved():
    certificate = sos.Certificate({"claim": STEPS["strict product"]})
    latex = " ".join(sos.to_latex(certificate, document=False).split())
    assert (
        r"$\frac{1}{2} x > 0$,\quad $3 y > 0$\quad $\vdash_{4}$\quad $x y z^{2} + x y > 0$" in latex
    )
    assert r"$=$ $\frac{2}{3} z^{2} \cdot \frac{1}{2} x \cdot 3 y$\quad by (1), (2)" in latex
    assert "document" not in latex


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
    assert r"(\frac{1}{N}\sum_{i=1}^{N} x_{i})^{2}" in latex
    assert r"\sum_{i=1}^{N} x_{i} (y_{i} + 1)" in latex
    assert r"x_{i} \ge 0\ \text{for all}\ i \le N" in latex
    page = html.unescape(sos.to_html(theorem))
    assert "∑<sub><i>i</i>≤<i>N</i></sub>" in page and "for all <i>i</i>" in page


def test_long_multiples_are_shown_only_in_full():
    certificate = sos.load("snapping")
    assert "+ multiples of (4), (5)" in show(certificate)
    assert "multiples of" not in show(certificate, full=True)
