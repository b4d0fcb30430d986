import re
import subprocess

import pytest
from proofs import EVERY_KIND, SMALL_FILES, STEPS, squares

import sosproof as sos
from sosproof.core.kernel import Assume, Certificate, Identity
from sosproof.formats import export, to_coq
from sosproof.formats.coq.notation import KEYWORDS, prelude
from sosproof.search.smt import refute_smtlib

# What the library's own construction of the reals rests on.
AXIOMS = {"sig_forall_dec", "sig_not_dec", "functional_extensionality_dep"}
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
    def check(*certificates, more=""):
        text, titles = "", []
        for i, certificate in enumerate(certificates):
            part = to_coq(certificate)
            found = re.findall(r"^Theorem (\S+)", part, re.MULTILINE)
            assert len(found) == len(certificate.content)
            text += f"Module File{i}.\n{part}{more}\nEnd File{i}.\n"
            titles += [f"File{i}.{title}" for title in found]
        # One question for them all, because each answer takes a walk through the library.
        everything = "".join(f"let _ := @{title} in " for title in titles)
        result = coqc(
            f"{text}Definition everything := {everything}0.\nPrint Assumptions everything."
        )
        assert result.returncode == 0, result.stderr
        axioms = re.findall(r"^(?:\w+\.)*(\w+)(?: :|$)", result.stdout, re.MULTILINE)
        assert axioms
        assert set(axioms) <= AXIOMS
        return text

    return check


@pytest.mark.slow
def test_the_library(accepts):
    assert not SEARCHES.search(accepts(*map(sos.load, PROOFS)))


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
        more="""
        Definition b : forall x y, 1 / 2 * x = y -> x ^ 2 = 4 * y ^ 2 := equation.
        Definition c : forall x y, 0 >= x ^ 2 + 1 -> 1 / 3 * y = 0 := ex_falso_2.
        Definition d : forall x y,
          (forall u v, u * (1 / 2 * x * u + y * v) + v * (y * u + 3 * v) >= 0) ->
          1 / 3 * x >= 2 / 9 * y ^ 2 := matrix.
        Definition e : forall x y, 1 / 4 * x ^ 2 + 1 / 4 * y ^ 2 >= 1 / 2 * x * y := three_cases.
        """,
    )


@pytest.mark.slow
def test_proofs_that_the_search_found(accepts, tmp_path):
    script = tmp_path / "cases.smt2"
    script.write_text(
        "(declare-const x Real) (declare-const b Bool) (assert (< (* x x) 1))"
        "(assert (or (> x 2) (and b (= x (- 3))) (and b (not b))))"
    )
    results = [
        sos.prove("x^4*y^2 + x^2*y^4 + 1 >= 3*x^2*y^2"),
        sos.prove("x*y > 0", ["x > 0", "y > 0"]),
        sos.prove("x = 0", "x^2 + y^2 <= 0"),
        sos.prove(sos.psd([["x^2 + 1", "x"], ["x", "1"]])),
        sos.minimize("(x + y + z + w)^4 + x^4 + y^4 + z^4 + w^4 - x*y*z + w/3"),
        refute_smtlib(script),
    ]
    accepts(Certificate({f"t{i}": r.theorem.step for i, r in enumerate(results)}))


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
    odd = ["w[3]", "w_3", "w 3", "λ", "lambda", "变量", "_", "1", "x'", "a*) Admitted. (*", 'a"b']
    odd += ["step0", "hyp0", "vec0", "<b>", "S", "O", "I", "PI", "nat", "ring", "field", "refine"]
    odd += ["Qed", "Proof", "Lemma", *KEYWORDS.split(), *re.findall(r"[A-Za-z]\w+", prelude())]
    odd = list(dict.fromkeys(odd))
    p = sos.total(sos.variables(odd))
    total = Identity(p >= 0, (squares((1, 1), by=[Assume(p > 0)]),))
    titles = dict.fromkeys([*odd, "x", "two\nlines"], Assume(sos.relation("x >= 0")))
    titles |= {f"last {name}": step for name, step in STEPS.items()}
    assert "(* w_3_2 is w" in accepts(Certificate({"claim": total}), Certificate(titles))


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
