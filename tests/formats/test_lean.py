import json
import re
import subprocess
from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from proofs import EVERY_KIND, STEPS
from replayed import about_whole_numbers, assuming, every_construct, found_by_search, named

import sosproof as sos
from sosproof import estimators, lemmas
from sosproof.core.algebra import CONTRADICTION, Relation
from sosproof.core.algebra.sums.unrolling import signature_of
from sosproof.core.kernel import Certificate
from sosproof.formats import constants
from sosproof.formats.lean.notation import FIELD, KEYWORDS, Lean
from sosproof.formats.replay.notation import DECLARED, polynomial
from sosproof.formats.replay.steps import Proof

AXIOMS = {"propext", "Classical.choice", "Quot.sound"}
PRELUDES = [Lean().prelude("prelude"), Lean().prelude("formulas")]
TITLE = re.compile(r"^theorem (\S+) \{F", re.MULTILINE)


def body(certificate):
    """What follows the preludes, which take seconds and so are checked once for many files."""
    text = sos.to_lean(certificate).removesuffix("end Sosproof\n")
    assert len(TITLE.findall(text)) >= len(certificate.content)
    return text.partition(PRELUDES[0])[2].replace(PRELUDES[1], "")


@pytest.fixture
def lean(program, tmp_path):
    """Gives the messages that Lean prints."""

    def run(text):
        (tmp_path / "proof.lean").write_text(text, encoding="utf-8")
        command = [program("lean"), "--json", "proof.lean"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=300)
        assert result.returncode in (0, 1) and not result.stderr, result.stderr
        return list(map(json.loads, result.stdout.splitlines()))

    return run


@pytest.fixture
def check(lean):
    """Requires an error in each theorem whose name starts with `false`, and in no other."""

    def run(*bodies):
        text, titles = "\n".join(["import Lean\nnamespace Sosproof", *PRELUDES]), []
        for i, part in enumerate(bodies):
            text += f"\nnamespace File{i}\n{part}\nend File{i}\n"
            titles += [f"File{i}.{title}" for title in TITLE.findall(part)]
        true = [title for title in titles if ".false" not in title]
        text += "".join(f"#print axioms {title}\n" for title in true)
        lines, rejected, axioms = text.split("\n"), set(), []
        for message in lean(text):
            if message["severity"] == "information":
                axioms.append(set(re.findall(r"[\w.]+", message["data"].partition("[")[2])))
                continue
            before = reversed(range(message["pos"]["line"]))
            start = next(k for k in before if lines[k].startswith(("theorem", "example")))
            assert lines[start].startswith("theorem false"), f"{lines[start]}\n{message['data']}"
            assert re.search("mismatch|Function expected|polynomials equal", message["data"]), (
                message["data"]
            )
            rejected.add(start)
        assert len(rejected) == len(titles) - len(true)
        assert len(axioms) == len(true) and set().union(*axioms) <= AXIOMS

    return run


@pytest.fixture
def false_twins(monkeypatch):
    """After each theorem comes a false one. Its proof is changed to fit, but for an identity."""
    honest = Proof.theorem

    def both(self, title):
        if self.conclusion == CONTRADICTION:  # it is false once its hypotheses say nothing
            twin = re.sub(r"(?m)^  .* →$", "  True →", honest(self, f"false_{title}"))
        elif isinstance(claim := self.conclusion, Relation):
            forged = copy(self)
            forged.conclusion = Relation(-claim.polynomial - 1, claim.sign)
            twin = honest(forged, f"false_{title}")
        else:
            twin = honest(self, f"false_{title}").replace("≥ 0 :=", "> 0 :=")
        return f"{honest(self, title)}\n\n{twin}"

    monkeypatch.setattr(Proof, "theorem", both)


def at_size(certificate, size):
    def unrolled(theorem):
        signature = signature_of([theorem.conclusion, *theorem.hypotheses])
        return theorem.at({name: size for name, axes in signature.items() if axes is None})

    if '"components"' not in certificate.to_json():
        return certificate
    return lemmas.certificate(**{name: unrolled(t) for name, t in certificate.check().items()})


@pytest.mark.slow
def test_the_library_and_not_its_false_twins(check, false_twins):
    bodies = []
    for path in sos.bundled().values():
        if (size := path.stat().st_size) < 100_000 and (found := sos.load(path)).kind == "proof":
            bodies.append(body(at_size(found, 2 if size < 10_000 else 1)))
    assert len(bodies) > 25 and sum(map(len, bodies)) < 2_000_000
    check(*bodies)


@pytest.mark.slow
def test_every_kind_of_step_says_what_it_should(check, tmp_path):
    stated = """
example : ∀ x y : Rat, 1 / 2 * x = y → x ^ 2 = 4 * y ^ 2 := equation
example : ∀ x y : Rat, 0 ≥ x ^ 2 + 1 → 1 / 3 * y = 0 := ex_falso_2
example : ∀ x y : Rat, (∀ u v, u * (1 / 2 * x * u + y * v) + v * (y * u + 3 * v) ≥ 0) →
  1 / 3 * x ≥ 2 / 9 * y ^ 2 := fun x y h => matrix x y (by simpa using h)
example : ∀ x y : Rat, 1 / 4 * x ^ 2 + 1 / 4 * y ^ 2 ≥ 1 / 2 * x * y := three_cases
"""
    # Over the natural numbers, which Lean would assume, these fractions are both 0.
    numbers = body(sos.prove("1/2 > 0").certificate) + "example : (1 / 2 : Rat) > 0 := claim"
    long = " + ".join(f"{k} / 101 * x ^ {2 * k}" for k in range(30, 0, -1))
    bracketed = body(sos.prove(f"{long} >= 0").certificate)
    assert "  ⟪30 / 101" in bracketed
    bracketed += f"example : ∀ x : Rat, {long} ≥ 0 := claim"
    branches = sos.minimize("x*y + y*z + x*z", "x^2 = 1, y^2 = 1, z^2 = 1", degree=2).certificate
    # Left to itself, Lean takes minutes over a statement with hundreds of exponents.
    powers = lemmas.add(lemmas.assume(x**2 >= x**3) for x in sos.vector("x", 100)).certificate
    found = map(body, [found_by_search(tmp_path), branches, powers])
    check(body(EVERY_KIND) + stated, numbers, bracketed, *found)


@pytest.mark.slow
def test_identities_are_proved_just_when_they_hold(check):
    """Against our own arithmetic, on random expressions."""
    random = np.random.default_rng(0)

    def expression(depth):
        if not depth:
            return str(random.choice(["x", "y", "z", "x", "y", "0", "1", "7"]))
        a, b, n = expression(depth - 1), expression(depth - 1), random.integers(4)
        forms = [f"{a} + {b}", f"{a} - {b}", f"{a} * {b}", f"-{a} + {b} / {n + 1}", f"{a} ^ {n}"]
        return f"({random.choice(forms)})"

    def stated(title, left, right):
        return f"theorem {title} {FIELD} (x y z : F) : ⟪{left}⟫ = ⟪{right}⟫ := by multiply_out\n"

    text = stated("false_division", "x / 0 + 1", "x / 0")
    for k in range(40):
        p = sos.polynomial(left := expression(4))
        for title, right in ("true", p), ("false", p + sos.polynomial("x*y/1000") ** (k % 3)):
            text += stated(f"{title}{k}", left, polynomial(right, {x: x for x in "xyz"}))
    check(text)


@pytest.mark.slow
def test_a_formula_is_stated_as_it_was_written(check):
    sqrt = "(sqrt : F → F) (law : ∀ x, x ≥ 0 → sqrt x ^ 2 = x ∧ sqrt x ≥ 0)"
    theorems = {
        ("a/(b + c) + b/(a + c) + c/(a + b) >= 3/2", "a, b, c > 0"): """: ∀ a b c : F,
            a > 0 → b > 0 → c > 0 → c / (a + b) + b / (a + c) + a / (b + c) ≥ 3 / 2 := claim""",
        ("sqrt(x*y) <= (x + y)/2", "x, y >= 0"): f"""{sqrt} : ∀ x y : F,
            x ≥ 0 → y ≥ 0 → sqrt (x * y) ≤ 1 / 2 * x + 1 / 2 * y := claim sqrt law""",
        ("x^2 + 1/x^2 >= 2", ()): ": ∀ x : F, x ≠ 0 → 1 / x ^ 2 + x ^ 2 ≥ 2 := claim",
        ("cbrt(x) < 0", "x < 0"): """(f : F → F) :
            (∀ x, f x ^ 3 = x) → ∀ x, 0 > x → f x < 0 := claim f""",
        ("|x + y| <= |x| + |y|", ()): ": ∀ x y : F, abs (x + y) ≤ abs x + abs y := claim",
        ("sin(x)*cos(x) <= 1/2", ()): """(c s : F → F) :
            (∀ x, c x ^ 2 + s x ^ 2 = 1) → ∀ x, c x * s x ≤ 1 / 2 := claim c s""",
        ("not (x > 1 and x != 2) or x > 0", ()): ": ∀ x : F, ¬ (x > 1 ∧ x ≠ 2) ∨ x > 0 := claim",
        ("1/2 > 0 or x > 0", ()): ": ∀ x : F, (1 / 2 : F) > 0 ∨ x > 0 := claim",
        ("sqrt(2) > 1.4", ()): f"{sqrt} : sqrt 2 > 7 / 5 := claim sqrt law",
    }
    bodies = [f"{body(sos.prove(*p).certificate)}example {s}" for p, s in theorems.items()]
    whole = list(map(body, about_whole_numbers()))
    whole[0] += "example : ∀ n : Int, (n : Rat) ^ 2 ≥ n := claim"
    for claim, true, false in [
        ("x/x = 1", "x ≠ 0", "x = x"),
        ("sqrt(x)^2 = x", "sqrt x ^ 2 = x :=", "sqrt (-x) ^ 2 = x :="),
        ("x > 0 or x < 1", "∨", "∧"),
        ("cbrt(x)^3 = x", "∀ x : F, root3 x ^ 3", "∀ x : F, root3 x ^ 5"),
    ]:
        lemma, _, theorem = body(sos.prove(claim).certificate).partition("theorem claim")
        assert true in theorem
        bodies.append(f"{lemma}theorem false_claim{theorem.replace(true, false)}")
    long = assuming("(1 + sqrt(x) + 1/y + |z|)^4 >= (x + y)^2")
    names = assuming("sqrt(F + Int + rfl + sqrt_law + root3 + `abs` + truth) >= cbrt(`step`)")
    check(*bodies, *whole, *map(body, [*every_construct(), long, names]))


@pytest.mark.slow
def test_names_stay_names(lean):
    odd = ["-/ sorry /-", "/- a", "-- b", "«c»", "» d", "⟪e⟫", "f.g", "#exit", "h\\", "Nat", "id"]
    odd += ["True", "rec", "max", "Sosproof.whole", "OfNat", "HAdd", "theorem", "end", "fun"]
    odd += ["sorry", "Type", "F", "u", "Lean", "Std", "LE", "Identities", "Horner", "multiply_out"]
    odd += ["rfl", *DECLARED.findall(PRELUDES[0])]
    variables, titles = named(odd)
    text = sos.to_lean(Certificate({**titles.content, "sum": variables.content["claim"]}))
    assert "\n-- w_3_2 is w" in text
    tokens = '(Lean.Parser.getTokenTable (← Lean.getEnv)).findPrefix "" |>.toList'
    (message,) = lean(f'{text}run_meta IO.println (" ".intercalate ({tokens}))')
    assert message["severity"] == "information"
    words = {word for word in message["data"].split() if re.fullmatch(r"(?a)[A-Za-z][\w']*", word)}
    assert "theorem" in words and words <= {*KEYWORDS.split(), "multiply_out"}


@pytest.mark.slow
def test_the_command_writes_a_file_that_lean_accepts(command, lean, tmp_path):
    command("export", "lemma-cauchy-schwarz", "--at", "d=3", "-o", "a.lean")
    text = (tmp_path / "a.lean").read_text(encoding="utf-8")
    assert text == command("export", "lemma-cauchy-schwarz", "--at", "d=3", "-f", "lean").stdout
    assert lean(text) == []
    assert "--at N=3" in command("export", "lemma-triangle", "-o", "b.lean").stderr


def test_only_checked_proofs_are_written():
    with pytest.raises(sos.InvalidCertificate):
        sos.to_lean(Certificate({"claim": replace(STEPS["gram"], terms=())}))
    with pytest.raises(sos.InputError, match="only a proof goes to Lean"):
        sos.to_lean(sos.prove("x >= 0").evidence)


def audit(rows):
    random = np.random.default_rng(0)
    X = random.integers(1, 9, (rows, 1))
    return estimators.audit(X, X[:, 0] + random.integers(-1, 2, rows), drop=1).certificate


@pytest.mark.slow
def test_a_proof_about_little_data_is_unrolled(check):
    check(body(audit(5)))


@pytest.mark.parametrize("write", [sos.to_lean, sos.to_coq, sos.to_smtlib])
def test_a_proof_about_much_data_is_refused(write, monkeypatch):
    monkeypatch.setattr(constants, "WORK", -90_000_000)
    with pytest.raises(sos.TooLarge, match=r"N = 200.*too much work"):
        write(audit(200))
