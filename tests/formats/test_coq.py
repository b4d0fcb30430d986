import re
import subprocess

import pytest
from proofs import EVERY_KIND, SMALL_FILES, STEPS
from replayed import about_whole_numbers, every_construct, found_by_search, named

import sosproof as sos
from sosproof.core.kernel import Certificate, Identity
from sosproof.formats import export, to_coq
from sosproof.formats.coq.notation import KEYWORDS, Coq

# What the library's own construction of the reals rests on.
AXIOMS = {"sig_forall_dec", "sig_not_dec", "functional_extensionality_dep"}
CLASSICAL = AXIOMS | {"classic"}  # for its powers and sines
SEARCHES = re.compile(r"\b(psatz|nra|lra|nia|lia|nsatz|auto|admit|Admitted|Axiom)\b")
PROOFS = [path for path in SMALL_FILES if sos.load(path).kind == "proof"]


@pytest.fixture
def coqc(program, tmp_path):
    def run(text):
        (tmp_path / "proof.v").write_text(text, encoding="utf-8")
        return subprocess.run(
            [program("coqc"), "proof.v"], cwd=tmp_path, capture_output=True, text=True, timeout=600
        )

    return run


@pytest.fixture
def accepts(coqc):
    def check(*certificates, more=(), allowed=AXIOMS):
        text, titles = "", []
        for i, certificate in enumerate(certificates):
            part = to_coq(certificate)
            found = re.findall(r"^Theorem (\S+)", part, re.MULTILINE)
            assert len(found) == len(certificate.content)
            text += f"Module File{i}.\n{part}{more[i] if more else ''}\nEnd File{i}.\n"
            titles += [f"File{i}.{title}" for title in found]
        # One question for them all, because each answer takes a walk through the library.
        everything = "".join(f"let _ := @{title} in " for title in titles)
        result = coqc(
            f"{text}Definition everything := {everything}0.\nPrint Assumptions everything."
        )
        assert result.returncode == 0, result.stderr
        axioms = re.findall(r"^(?:\w+\.)*(\w+)(?: :|$)", result.stdout, re.MULTILINE)
        assert axioms
        assert set(axioms) <= allowed
        return text

    return check


@pytest.mark.slow
def test_the_library(accepts):
    plain = [path for path in PROOFS if '"components"' not in path.read_text()]
    at_sizes = sos.verify("lemma-cauchy-schwarz").at(d=3).certificate
    assert not SEARCHES.search(accepts(*map(sos.load, plain), at_sizes))


def test_a_further_axiom_would_be_seen(accepts, monkeypatch):
    honest = to_coq(Certificate({"claim": STEPS["assumption"]}))
    dishonest = re.sub(r"(Lemma step0.*?)Proof.*?Qed", r"\1Admitted", honest, flags=re.DOTALL)
    monkeypatch.setitem(globals(), "to_coq", lambda _: dishonest)
    with pytest.raises(AssertionError, match="step0"):
        accepts(Certificate({"claim": STEPS["assumption"]}))


@pytest.mark.slow
def test_every_kind_of_step_says_what_it_should(accepts):
    accepts(
        EVERY_KIND,
        more=[
            """
        Definition b : forall x y, 1 / 2 * x = y -> x ^ 2 = 4 * y ^ 2 := equation.
        Definition c : forall x y, 0 >= x ^ 2 + 1 -> 1 / 3 * y = 0 := ex_falso_2.
        Definition d : forall x y,
          (forall u v, u * (1 / 2 * x * u + y * v) + v * (y * u + 3 * v) >= 0) ->
          1 / 3 * x >= 2 / 9 * y ^ 2 := matrix.
        Definition e : forall x y, 1 / 4 * x ^ 2 + 1 / 4 * y ^ 2 >= 1 / 2 * x * y := three_cases.
        """
        ],
    )


@pytest.mark.slow
def test_proofs_that_the_search_found(accepts, tmp_path):
    accepts(found_by_search(tmp_path))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "true", "false"),
    [
        ("matrix", "1 / 3 * x >= 2 / 9 * y ^ 2", "1 / 3 * x >= 3 / 9 * y ^ 2"),
        ("two cases", "y ^ 2 >= 1 / 2", "y ^ 2 > 1 / 2"),
        ("assumption", "1 / 2 * x > y ->", "1 / 2 * x >= y ->"),
    ],
)
def test_a_changed_claim_is_rejected(coqc, name, true, false):
    text = to_coq(Certificate({"claim": STEPS[name]}))
    assert true in text
    result = coqc(text.replace(true, false))
    assert result.returncode and "Error" in result.stderr and "Syntax" not in result.stderr


def test_a_claim_changed_in_every_place_fails_on_its_identity(coqc):
    text = to_coq(sos.prove("x^2 + 1234567 >= 2*x").certificate)
    result = coqc(text.replace("1234567", "0"))
    assert "not a valid ring equation" in result.stderr


@pytest.mark.slow
def test_names_stay_names(accepts):
    odd = ["a*) Admitted. (*", 'a"b', "S", "O", "I", "PI", "nat", "ring", "field", "refine"]
    odd += ["Qed", "Proof", "Lemma", *KEYWORDS.split()]
    odd += re.findall(r"[A-Za-z]\w+", Coq().prelude("prelude"))
    assert "(* w_3_2 is w" in accepts(*named(odd))


def test_only_checked_proofs_are_written(tmp_path):
    false = Certificate({"claim": Identity(sos.relation("x >= 0"), ())})
    for source, error in [
        (false, sos.InvalidCertificate),
        (sos.prove("x >= 0").evidence, sos.InputError),
        ("x^2 >= 0", sos.InputError),
    ]:
        with pytest.raises(error):
            export(source, tmp_path / "proof.v")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_formula_is_stated_as_it_was_written(accepts):
    theorems = {
        ("a/(b + c) + b/(a + c) + c/(a + b) >= 3/2", "a, b, c > 0"): """forall a b c,
            a > 0 -> b > 0 -> c > 0 -> c / (a + b) + b / (a + c) + a / (b + c) >= 3 / 2""",
        ("sqrt(x*y) <= (x + y)/2", "x, y >= 0"): """forall x y,
            x >= 0 -> y >= 0 -> sqrt (x * y) <= 1 / 2 * x + 1 / 2 * y""",
        ("x^2 + 1/x^2 >= 2", ()): "forall x, x <> 0 -> 1 / x ^ 2 + x ^ 2 >= 2",
        ("x/x = 1", ()): "forall x, x <> 0 -> x / x = 1",
        ("cbrt(x) < 0", "x < 0"): "forall x, 0 > x -> root 3 x < 0",
        ("root(x - 1, 4) + y >= y", ()): "forall x y, x - 1 >= 0 -> root 4 (x - 1) + y >= y",
        ("|x + y| <= |x| + |y|", ()): "forall x y, Rabs (x + y) <= Rabs x + Rabs y",
        ("sin(x)*cos(x) <= 1/2", ()): "forall x, cos x * sin x <= 1 / 2",
        ("x*y = 0 implies x = 0 or y = 0", ()): r"forall x y, x * y = 0 -> x = 0 \/ y = 0",
        ("not (x > 1 and x != 2) or x > 0", ()): r"forall x, ~ (x > 1 /\ x <> 2) \/ x > 0",
        ("cyc(a/b) >= 2", "a, b > 0"): "forall a b, a > 0 -> b > 0 -> b / a + a / b >= 2",
        ("sqrt(2) > 1.4", ()): "sqrt 2 > 7 / 5",
    }
    checks = [f"Definition stated : {theorem} := claim." for theorem in theorems.values()]
    certificates = [sos.prove(*problem).certificate for problem in theorems]
    accepts(*certificates, more=checks, allowed=CLASSICAL)


@pytest.mark.slow
def test_every_construct_and_every_scaling(accepts):
    accepts(*every_construct(), allowed=CLASSICAL)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("claim", "true", "false"),
    [
        ("x/x = 1", "x <> 0", "x = x"),
        ("sqrt(x)^2 = x", "sqrt x", "sqrt (-x)"),
        ("x > 0 or x < 1", r"\/", "/\\"),
        ("cbrt(x)^3 = x", "root 3", "root 4"),
    ],
)
def test_a_changed_formula_is_rejected(coqc, claim, true, false):
    head, lemma, rest = to_coq(sos.prove(claim).certificate).partition("Lemma lowered0")
    assert true in rest.partition("Theorem")[2]
    result = coqc(head + lemma + rest.replace(true, false))
    assert result.returncode and "Error" in result.stderr and "Syntax" not in result.stderr


@pytest.mark.slow
def test_whole_variables_range_over_the_integers(accepts):
    stated = "Definition stated : forall n : Z, IZR n ^ 2 >= IZR n := claim."
    accepts(*about_whole_numbers(), more=[stated, "", "", ""])
