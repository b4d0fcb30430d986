"""Holds docs/format.md to the checker: its example files, and its statement of each subject."""

import hashlib
import re
from fractions import Fraction
from pkgutil import iter_modules

import independent_checker
import numpy as np
import pytest
from conftest import ROOT

import sosproof as sos
from sosproof import estimators
from sosproof.core.verification import subjects
from sosproof.core.verification.checking import claim_of

PAGE = (ROOT / "docs" / "format.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"(?ms)^```text title=(\w+)\.json\n(.*?)^```", PAGE))

# What the page says of each proof: its claim, its hypotheses, its degree and whether it is Putinar.
PROOFS = {
    "assume": ("x >= 0", "x >= 0", 1, True),
    "example": ("x^2 <= 11/10", "-1 <= x <= 1", 3, True),
    "gram": ("2*x^2 + 2*x*y + 2*y^2 >= 0", (), 2, True),
    "multiple": ("x^2 = 1", "x = 1", 2, True),
    "matrix": ("x + y >= 2", "[[x, 1], [1, y]] >> 0", 1, True),
    "multiplier": ("y >= 0", "x > 0, x*y >= 0", 2, False),
    "converse": ("x = 0", "x >= 0, -x >= 0", 1, True),
    "instance": ("x^2 + 1 > 0", (), 2, True),
    "cases": ("x >= 0", "x^3 >= 0", 3, False),
    "sums": ("sum[i in N](x[i]^2) <= sum[i in N](x[i])^2", "x[i] >= 0", 2, False),
    "constants": ("t^2 >= 0", (), 2, True),
    "subject": ("v[0]^2 >= 0", (), 2, True),
}
EVIDENCE = {"irrational": "x <= 1", "counterexample": "x^2 >= x", "pseudoexpectation": "x*y >= 0"}
EVIDENCE |= {"reduced": "0 >= 1", "dual": "c >= 1"}
EVIDENCE["sizes"] = "sum[i in N](x[i]^2) <= sum[i in N](x[i])^2"

# One edit for each file, which breaks the rule that the file is there to show.
CORRUPTIONS = {
    "assume": ('">="', '"<="'),
    "example": ('"11/10"', '"1"'),
    "gram": (  # the same matrix, but with a remainder that is not diagonally dominant
        '[["1", "1"]], "remainder": [[0, 0, "1"], [1, 1, "1"]]',
        '[["2", "0"]], "remainder": [[0, 0, "-2"], [0, 1, "1"], [1, 1, "2"]]',
    ),
    "multiple": ('"hypothesis": {"sign": "="', '"hypothesis": {"sign": ">="'),
    "matrix": ('["-2", {}]', '["-3", {}]'),
    "multiplier": ('">"', '">="'),
    "converse": ('[["-1", {"x": 1}]]', '[["1", {"x": 1}]]'),
    "instance": ('{"a": [["1", {"x": 2}]]}', '{"a": [["-1", {"x": 2}]]}'),
    "cases": ('{"sign": ">=", "step": 1}', '{"sign": ">", "step": 1}'),
    "counterexample": ('"1/2"', '"-1/2"'),
    "irrational": ('"142/100"', '"1411/1000"'),
    "pseudoexpectation": ('["-1", {"x": 1, "y": 1}]', '["-2", {"x": 1, "y": 1}]'),
    "reduced": ('["0", "1", "1", "1"]', '["0", "0", "1", "3"]'),
    "dual": ('["1", {"x": 1}], ["1", {"x": 2}]]', '["3/2", {"x": 1}], ["2", {"x": 2}]]'),
    "sums": ('{"i:N": "j:N"}', "{}"),
    "constants": ('["1", "2"]', '["1", "3"]'),
    "sizes": ('"N": 2', '"N": 1'),
    "subject": ('"bound": "3"', '"bound": "1/2"'),
}


def verify(text, name, **expected):
    data = [[1], [-1]] if name == "subject" else None
    return sos.verify(sos.Certificate.from_json(text), data=data, **expected)


def test_every_example_is_tested():
    assert FILES.keys() == CORRUPTIONS.keys() == PROOFS.keys() | EVIDENCE.keys()


@pytest.mark.parametrize("name", PROOFS)
def test_a_proof_shows_what_the_page_says(name):
    claim, given, degree, putinar = PROOFS[name]
    theorem = verify(FILES[name], name, claim=claim, given=given)
    assert (theorem.degree, theorem.putinar) == (degree, putinar)
    assert independent_checker.check(FILES[name])["claim"][2:] == (degree, putinar)


@pytest.mark.parametrize("kind", EVIDENCE)
def test_evidence_is_against_the_claim_that_the_page_says(kind):
    evidence = verify(FILES[kind], kind)
    assert f'"kind": "{evidence.kind}"' in FILES[kind]
    assert claim_of(evidence) == sos.relation(EVIDENCE[kind])
    independent_checker.check(FILES[kind])


@pytest.mark.parametrize("name", CORRUPTIONS)
def test_a_corrupted_example_is_rejected(name):
    old, new = CORRUPTIONS[name]
    assert FILES[name].count(old) == 1
    corrupted = FILES[name].replace(old, new)
    with pytest.raises((sos.InvalidCertificate, sos.MalformedCertificate)):
        verify(corrupted, name)
    if name != "subject":  # the independent checker ignores subjects
        with pytest.raises(independent_checker.Rejected):
            independent_checker.check(corrupted)


# The statements below are written from the page, and share no code with `verify`.

X = np.array([[Fraction(a), Fraction(b, 2)] for a, b in [(1, 2), (-2, 1), (0, 3), (4, -1), (3, 5)]])
DATA = hashlib.sha256("".join(f"{a},{b}\n" for a, b in X).encode()).hexdigest()
v, w = sos.vector("v", 2), sos.vector("w", 5)


def moment_bound():
    t = (X - X.mean(axis=0)) @ v
    fields = {"form": "hypercontractive", "order": "4", "bound": "9", "mean": "sample"}
    claim = (t**4).sum() / 5 <= 9 * ((t**2).sum() / 5) ** 2
    return fields | {"data": DATA}, {"claim": (claim, [])}, X


def anticoncentration():
    z, s = sos.variables("z s")
    fields = {"law": "sphere:3", "eta": "1/2", "rho": "2", "c": "8000"}
    fields |= {"coefficients": "1,0,-1,0,1", "covariance": "2,1;1,2", "low": "1/2", "high": "4"}
    indicator, form = 1 - z**2 + z**4, v @ np.array([[2, 1], [1, 2]]) @ v
    mean = 1 - s + Fraction(3 * 3**2, 3 * 5) * s**2
    statements = {
        "nonnegative": (indicator >= 0, []),
        "dominates": (indicator >= 1 - z**2, []),
        "expectation": (s * mean <= 8000, [s >= 0, s <= 16]),
        "low": (form >= v @ v / 2, []),
        "high": (form <= 4 * (v @ v), []),
    }
    return fields, statements, None


def anticoncentrated_sample():
    claim = (w * ((X @ v) ** 2 - v @ v / 4)).sum() / 5 + Fraction(3, 4) >= 0
    fields = {"eta": "1/2", "tau": "3", "data": DATA}
    return fields, {"claim": (claim, [v @ v <= 1, w * w == w])}, X


def spectral_centre():
    weights, t = np.array([2, 2, 0, 1, 2]), (X - [1, 0]) @ v
    fields = {"centre": "1,0", "weights": "2,2,0,1,2", "gamma": "2/5", "lambda": "10"}
    fields |= {"contamination": "1/5", "scale": "3", "data": DATA}
    return fields, {"centre": (10 * (v @ v) >= weights @ t**2 / 7, [])}, X


def combinatorial_centre():
    def key(i):
        z = (7 + (i + 1) * 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    rows, b = X[sorted(range(5), key=key)], sos.vector("b", 2)
    means = np.array([rows[:3].mean(axis=0), rows[3:].mean(axis=0)])
    given = [v @ v == 1, b * b == b, b * ((means - [1, 0]) @ v - 6) >= 0]
    fields = {"centre": "1,0", "buckets": "2", "seed": "7", "radius": "6", "bound": "1/2"}
    fields |= {"assumed_radius": "1", "data": DATA}
    return fields, {"centre": (b.sum() <= Fraction(1, 2), given)}, X


def list_decoding():
    """One sample, with the feature 2 and the label 3."""
    (selected,), model = sos.vector("w", 1), sos.vector("l", 2)
    given = [selected**2 == selected, selected == 1, model @ model <= 4]
    given += [selected * (Fraction(1, 4) - (3 - model @ [2, 1]) ** 2) >= 0]
    given += [((model - [1, Fraction(1, 2)]) ** 2).sum() >= 4]
    fields = {"samples": "1", "dimension": "2", "size": "1", "width": "1/2", "rho": "2"}
    fields |= {"epsilon": "2", "candidates": "1,1/2", "intercept": "yes"}
    fields["data"] = hashlib.sha256(b"2,3\n").hexdigest()
    return fields, {"complete": ("0 >= 1", given)}, [[2, 3]]


# With each, a change to the subject that leaves the theorems true but no longer what it says.
SUBJECTS = {
    "moment-bound": (moment_bound, {"form": "norm"}),
    "anticoncentration": (anticoncentration, {"law": "gaussian"}),
    "anticoncentrated-sample": (anticoncentrated_sample, {"tau": "2"}),
    "spectral-centre": (spectral_centre, {"weights": "2,2,1,0,2"}),
    "combinatorial-centre": (combinatorial_centre, {"seed": "8"}),
    "list-decoding": (list_decoding, {"width": "1"}),
}


OTHERS = ["formula", "smtlib", "least-squares-audit", "list-of-means"]  # each has a test of its own


def with_subject(statements, subject):
    steps = {name: sos.prove(*statement).theorem.step for name, statement in statements.items()}
    return sos.Certificate(steps, subject=subject)


def test_every_kind_of_subject_is_specified():
    kinds = {module.name.replace("_", "-") for module in iter_modules(subjects.__path__)}
    assert set(re.findall(r"(?m)^### `(.+)`$", PAGE)) == kinds == {*SUBJECTS, *OTHERS}


@pytest.mark.parametrize("kind", SUBJECTS)
def test_a_subject_stands_for_the_statement_on_the_page(kind):
    build, change = SUBJECTS[kind]
    fields, statements, data = build()
    section = PAGE.partition(f"### `{kind}`")[2].partition("\n### ")[0]
    assert [name for name in (*fields, *statements) if f"`{name}`" not in section] == []

    certificate = with_subject(statements, {"kind": kind, **fields})
    assert sos.verify(certificate, data=data).subject["kind"] == kind
    changed = sos.Certificate(certificate.content, subject=certificate.subject | change)
    with pytest.raises(sos.InvalidCertificate, match="not what its subject says"):
        sos.verify(changed, data=data)


def test_an_audit_stands_for_the_statement_on_the_page():
    x, y, kept = np.array([1, 2, 3, 4, 5]), np.array([2, 3, 7, 8, 9]), sos.vector("w", 5)
    certificate = estimators.audit(x, y, drop=1, intercept=False, signs=False).certificate
    fields, (model,) = certificate.subject, sos.vector("l", 1)
    assert fields["data"] == hashlib.sha256(b"1,2\n2,3\n3,7\n4,8\n5,9\n").hexdigest()
    section = PAGE.partition("### `least-squares-audit`")[2].partition("\n### ")[0]
    assert [name for name in fields if f"`{name}`" not in section] == ["kind"]
    _, low, high = map(Fraction, fields["intervals"].split(","))
    given = [kept * kept == kept, kept.sum() >= 4, kept @ (x * (y - x * model)) == 0]
    assert sos.verify_all(certificate, [model >= low, model <= high], given).keys() == {
        "low 0",
        "high 0",
    }


def test_a_list_of_means_stands_for_the_statement_on_the_page():
    x = np.array([0, 1, 2, 40, 90])
    certificate = estimators.certify_means(x[:, None], [[1]], beta=0.6, sigma=1).certificate
    fields, (mean,) = certificate.subject, sos.vector("mu", 1)
    assert fields["data"] == hashlib.sha256(b"0\n1\n2\n40\n90\n").hexdigest()
    section = PAGE.partition("### `list-of-means`")[2].partition("\n### ")[0]
    assert [name for name in fields if f"`{name}`" not in section] == ["kind"]
    system = [w * w == w, w.sum() == 3, w @ (x - mean) == 0]
    system += [sos.psd([[3 - w @ (x - mean) ** 2]])]
    far = (mean - 1) ** 2 > Fraction(fields["radii"]) ** 2
    assert sos.verify(certificate, "0 >= 1", [*system, far])
    with pytest.raises(sos.InvalidCertificate, match="not among those given"):
        sos.verify(certificate, "0 >= 1", system)


def test_a_script_stands_for_the_system_on_the_page(tmp_path):
    script = tmp_path / "script.smt2"
    script.write_text(
        "(declare-const x Real) (assert (or (>= (* 2 x) 4) (= 3 x))) (assert (< x 1))"
    )
    # Node 2 is 2 - x > 0, so node 3 is x >= 2. Nodes 4 and 6 are x > 3 and x < 3, and 8 is x = 3.
    system = "case[3] + case[8] > 0, case[3]*(x - 2) >= 0, case[8]*(x - 3) = 0, x < 1"
    certificate = with_subject({"claim": ("0 >= 1", system)}, {"kind": "smtlib"})
    assert sos.verify(certificate, data=script).subject["script"] == "unsat"

    script.write_text(script.read_text().replace("(< x 1)", "(< x 3)"))
    with pytest.raises(sos.InvalidCertificate, match="not among those given"):
        sos.verify(certificate, data=script)


def test_a_formula_stands_for_the_hypotheses_on_the_page():
    t, r, a, s = "`1/(x + 1)`", "`sqrt(x)`", "`abs(x - 2)`", "`step(x)`"
    system = (
        f"{t}*(x + 1) = 1, {r}^2 = x, {r} >= 0, {a}^2 = (x - 2)^2, {a} >= 0, "
        f"{s}^2 = {s}, {s}*x + 1 - {s} > 0, ({s} - 1)*x >= 0, `cos(x)`^2 + `sin(x)`^2 = 1"
    )
    claim = "1/(2*x + 2) + sqrt(x) + |4 - 2*x| + step(3*x) + sin(x) >= 9"
    lowered = f"{t}/2 + {r} + 2*{a} + {s} + `sin(x)` >= 9"
    assert set(sos.prove("x^2 >= 0", claim).hypotheses) == set(sos.System(lowered, system))
