import json
import random
from dataclasses import replace
from fractions import Fraction

import pytest
import z3
from flint import fmpq
from hypothesis import given, settings
from hypothesis import strategies as st

import sosproof as sos
from sosproof.core.algebra.points import Point
from sosproof.core.syntax import smtlib
from sosproof.core.syntax.smtlib import parse_script
from sosproof.search.smt import refute_smtlib, theory

HEAD = (
    "(declare-fun x () Real) (declare-const y Real) (declare-const p Bool) (declare-const q Bool)\n"
)


def oracle(text, model=None):
    solver = z3.Solver()
    solver.from_string(text)
    for name, value in (model or {}).items():
        if isinstance(value, float):
            solver.add(
                z3.Real(name) >= z3.RealVal(value.low), z3.Real(name) <= z3.RealVal(value.high)
            )
            continue
        is_bool = isinstance(value, bool)
        solver.add(z3.Bool(name) == value if is_bool else z3.Real(name) == z3.RealVal(str(value)))
    return str(solver.check())


@pytest.fixture
def decide(tmp_path):
    """The answer, once its saved evidence has been checked against the script."""

    def run(text, **options):
        script, saved = tmp_path / "script.smt2", tmp_path / "saved.json"
        script.write_text(text, encoding="utf-8")
        result = refute_smtlib(script, **options)
        if result.status == "unknown":
            return "unknown"
        (result.certificate or result.evidence).save(saved)
        if result.status == "proved":
            assert sos.verify(saved, data=script).subject == {"kind": "smtlib", "script": "unsat"}
            return "unsat"
        assert sos.verify(saved, data=script).kind == "counterexample"
        assert oracle(text, result.counterexample) == "sat"
        return "sat"

    return run


def real(rng, depth, linear):
    if depth <= 0 or rng.random() < 0.3:
        return rng.choice(["x", "y", "x", "y", "1", "0.5", "(- 2)", "(/ 1 3)"])
    a, b, c = (real(rng, depth - 1, linear) for _ in range(3))
    factor = "3" if linear else b
    forms = [
        f"(+ {a} {b})",
        f"(- {a})",
        f"(- {a} {b} {c})",
        f"(* {a} {factor})",
        f"(/ {a} 2 (- 3))",
    ]
    forms += [f"(ite {boolean(rng, depth - 2, linear)} {a} {b})", f"(let ((x y) (y {a})) {b})"]
    return rng.choice(forms)


def boolean(rng, depth, linear):
    if depth <= 0 or rng.random() < 0.2:
        if rng.random() < 0.25:
            return rng.choice(["p", "q", "p", "q", "true", "false"])
        operands = [real(rng, depth + 1, linear) for _ in range(rng.choice([2, 2, 2, 3]))]
        return f"({rng.choice(['<', '<=', '>', '>=', '=', 'distinct'])} {' '.join(operands)})"
    a, b, c = (boolean(rng, depth - 1, linear) for _ in range(3))
    forms = [f"({op} {a} {b})" for op in ("and", "or", "=", "distinct")]
    forms += [f"({op} {a} {b} {c})" for op in ("and", "or", "=>", "xor", "=", "ite")]
    return rng.choice([*forms, f"(not {a})", f"(let ((p {a}) (q p)) {b})"])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_random_scripts_are_decided_as_z3_decides_them(decide, seed):
    rng = random.Random(seed)
    text = HEAD + "".join(f"(assert {boolean(rng, 2, seed % 4)})" for _ in range(3))
    assert decide(text) == oracle(text)


def test_random_formulas_mean_what_z3_says():
    rng, seen = random.Random(0), set()
    for _ in range(400):
        text = f"{HEAD}(assert {boolean(rng, 2, False)})"
        script = parse_script(text, "")
        if len(script.variables) == 4:  # an ite of sort Real is left to the test above
            point = {name: fmpq(rng.randint(-2, 2), 2) for name in script.variables}
            seen.add(holds := script.holds_at(Point(point)))
            model = {x: v > 0 if script.sorts[x] == "Bool" else v for x, v in point.items()}
            assert holds == (oracle(text, model) == "sat"), text
    assert seen == {True, False}


@pytest.mark.parametrize(
    ("body", "answer"),
    [
        ("(assert (< (+ (* x x) (* y y)) (* 2 x y)))", "unsat"),
        ("(assert (<= (+ (* x x) (* y y)) (* 2 x y))) (assert (> x 3))", "sat"),
        ("(assert (not (< 0 x 1))) (assert (< (* x x) x))", "unsat"),
        ("(assert (distinct x y)) (assert (<= x y x))", "unsat"),
        ("(assert (= (+ (* x x) (* y y)) 1)) (assert (< 0.1 x y))", "sat"),
        ("(assert (< (abs x) x))", "unsat"),
        ("(assert (= (^ x 2) 6.25)) (assert (< x -1.))", "sat"),
        ("(define-fun f ((y Real) (b Bool)) Real (ite b (* y y) x)) (assert (< (f x p) 0))", "sat"),
        (
            "(define-fun f ((y Real)) Real (+ x y))"
            "(assert (let ((x 5)) (distinct (f 0) (f (- x 5)))))",
            "unsat",
        ),
        ("(define-fun f () Real x) (assert (let ((x 5)) (< f x 6)))", "sat"),
        ("(assert (! (> |x| 1) :named big)) (assert (not big))", "unsat"),
        ('(set-info :source |a ;\n) |) (set-info :x "a"" ) ;") ; (assert false)\n', "sat"),
        ("(check-sat) (exit) (assert false)", "sat"),
        ("(assert false)", "unsat"),
        ("(assert (distinct (/ x x) 1))", "sat"),
        ("(assert (distinct (/ x x) 1)) (assert (> x 0))", "unsat"),
        ("(assert (= (/ x 0) 1)) (assert (= (/ y 0) 2))", "sat"),
        ("(assert (= (/ x 0) 1)) (assert (= (/ y 0) 2)) (assert (= x y))", "unsat"),
        ("(assert (< (+ x (/ 1 x)) 2)) (assert (> x 0))", "unsat"),
        ("(assert (= (* x x) 2)) (assert (or (> x 2) (= (* y y) (+ x 1))))", "sat"),
        (
            "(assert (= (* x x) 2)) (assert (= (* y y) 3)) (assert (or (> x 2) (< (* x y) 0)))",
            "sat",
        ),
        (
            "(declare-const |case[8]| Real) (declare-const |ite[0]| Real)"
            "(assert (< |ite[0]| |case[8]| 0)) (assert (or (> x 1) (> y (ite p 1 2))))",
            "sat",
        ),
    ],
)
def test_scripts(decide, body, answer):
    assert decide(HEAD + body) == answer == oracle(HEAD + body)


def test_pigeons_need_no_solver(decide, monkeypatch):
    monkeypatch.setattr(theory, "refute", None)
    holes, pigeons = range(4), range(5)
    text = "".join(f"(declare-const p{i}{j} Bool)" for i in pigeons for j in holes)
    text += "".join(f"(assert (or {' '.join(f'p{i}{j}' for j in holes)}))" for i in pigeons)
    pairs = [(i, k, j) for i in pigeons for k in range(i) for j in holes]
    apart = [f"(assert (not (and p{i}{j} p{k}{j})))" for i, k, j in pairs]
    assert decide(text + "".join(apart)) == "unsat"
    assert decide(text + "".join(apart[1:])) == "sat"


def test_a_small_conflict_ends_a_billion_cases(decide, monkeypatch):
    calls = []
    monkeypatch.setattr(theory, "refute", lambda *a, **k: calls.append(a) or sos.refute(*a, **k))
    text = HEAD + "".join(
        f"(declare-const z{i} Real) (assert (or (> z{i} (+ x 1)) (< z{i} (- x 1))))"
        for i in range(30)
    )
    text += (
        "(assert (or (> x 2) (< x (- 2)))) (assert (or (< (* x x) 1) (< (+ (* x x) (* y y)) 3)))"
    )
    assert decide(text) == "unsat"
    assert len(calls) < 50


def test_an_open_case_is_no_answer_and_hides_no_model(decide):
    beyond = "(< (+ (* x x x x) 1) (* x x))"  # it has no solution, and no refutation of degree 2
    assert decide(f"{HEAD}(assert {beyond})", degree=2) == "unknown"
    assert decide(f"{HEAD}(assert (or {beyond} (< (* x x) 0)))", degree=2) == "unknown"
    assert decide(f"{HEAD}(assert (or {beyond} (= x 7)))", degree=2) == "sat"


def test_the_time_limit_covers_the_reading(tmp_path):
    (script := tmp_path / "a.smt2").write_text(HEAD)
    assert refute_smtlib(script, time_limit=0).cause == "out-of-time"


@pytest.mark.slow
def test_deep_nesting():
    depth = 20_000
    lets = "".join(f"(let ((a{i + 1} (- a{i}))) " for i in range(depth))
    nots = "(not (or q " * depth + "p" + "))" * depth
    text = f"{HEAD}(assert (let ((a0 x)) {lets}(> a{depth} 0){')' * depth})) (assert {nots})"
    script = parse_script(text, "")
    point = {"x": fmpq(1), "y": fmpq(0), "p": fmpq(1), "q": fmpq(0)}
    assert script.holds_at(Point(point)) and script.formula.rules()
    assert not script.holds_at(Point(point | {"x": fmpq(-1)}))


def test_a_short_script_cannot_ask_for_huge_work(monkeypatch):
    monkeypatch.setattr(smtlib, "MAX_WORK", 10_000)
    text = HEAD + "(define-fun f0 ((a Real)) Real a)"
    for i in range(60):
        text += f"(define-fun f{i + 1} ((a Real)) Real (+ (f{i} (* 2 a)) (f{i} (+ 1 (* 2 a)))))"
    for body in ("(f60 x)", "(^ (+ x y 1) 1000000)"):
        with pytest.raises(sos.TooLarge, match="limit"):
            parse_script(f"{text}(assert (> {body} 0))", "")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("(push 1)", "command 'push'"),
        ("(check-sat-assuming (p))", "command 'check-sat-assuming'"),
        ("(set-logic QF_NIA)", "logic 'QF_NIA'"),
        ("(declare-const n Int)", "sort 'Int'"),
        ("(declare-const n (_ BitVec 8))", "BitVec"),
        ("(declare-fun f (Real) Real)", "uninterpreted function 'f'"),
        ("(assert (forall ((z Real)) (> z x)))", "'forall'"),
        ("(assert (> (sin x) 0))", "'sin'"),
        ("(assert ((_ divisible 2) x))", "'divisible'"),
        ("(assert (= (^ x 0.5) 1))", "exponent"),
        ("(check-sat) (assert p)", "after 'check-sat'"),
        ("(define-fun f ((a Real)) Real (f a)) (assert (> (f x) 0))", "recursive function 'f'"),
        ("(assert (> z 0))", "'z' is not a declared"),
        ("(assert (> x 1e3))", "1e3"),
        ("(assert (+ x 1))", "sort Bool"),
        ("(assert (= p x))", "sort Bool"),
        ("(assert (not p q))", "2 arguments"),
        ("(declare-const x Real)", "already"),
        ("(assert (> x 0)", "not closed"),
        ("(assert |p)", "not closed"),
        (")", "outside"),
    ],
)
def test_what_is_not_supported_is_named(body, cause):
    with pytest.raises(sos.InputError, match=f"a.smt2: line 2: .*{cause}"):
        parse_script(HEAD + body, "a.smt2")


WORDS = ["x", "p", "1", "let", "!", ":named", "ite", "=", "-", "/", "and", "_", "||", '""', "Real"]
TERMS = st.recursive(
    st.sampled_from(WORDS),
    lambda t: st.lists(t, max_size=4).map(lambda a: f"({' '.join(a)})"),
    max_leaves=8,
)


@settings(max_examples=300)
@given(st.sampled_from(["assert", "define-fun f", "declare-fun", ""]), st.lists(TERMS, max_size=3))
def test_any_script_is_read_or_gets_our_error(command, arguments):
    try:
        assert parse_script(f"{HEAD}({command} {' '.join(arguments)})", "").sorts
    except sos.InputError as error:
        assert "line 2" in str(error)


def test_evidence_holds_for_its_own_script_only(tmp_path):
    unsat, sat = tmp_path / "unsat.smt2", tmp_path / "sat.smt2"
    unsat.write_text(HEAD + "(assert (< (* x x) 1)) (assert (or (> x 2) (< x (- 1))))")
    sat.write_text(HEAD + "(assert (< (* x x) 1)) (assert (or (> x 2) (< x (- 0.5))))")
    proof, model = refute_smtlib(unsat).certificate, refute_smtlib(sat)
    assert -1 < model.counterexample["x"] < Fraction(-1, 2)
    assert "not checked" in sos.verify(proof).subject["script"]
    truism = replace(sos.prove("x^2 >= 0").certificate, subject=proof.subject)
    for certificate, script, cause in [
        (proof, sat, "not among those given"),
        (truism, unsat, "not 0 >= 1"),
        (model.evidence, unsat, "no model"),
    ]:
        with pytest.raises(sos.InvalidCertificate, match=cause):
            sos.verify(certificate, data=script)


@pytest.mark.slow
def test_the_command(command, tmp_path):
    (tmp_path / "a.smt2").write_text(HEAD + "(assert (or (< (* x x) 0) (and p (not p))))")
    (tmp_path / "b.SMT2").write_text(HEAD + "(assert (and p (= (* 2 x) 1)))")
    assert command("refute", "a.smt2", "-o", "a.json").returncode == 0
    assert command("verify", "a.json", "--data", "a.smt2").returncode == 0
    assert command("verify", "a.json", "--data", "b.SMT2").returncode == 1
    result = command("refute", "b.SMT2", "--json")
    model = json.loads(result.stdout)["counterexample"]
    assert (result.returncode, model["x"], model["p"]) == (1, "1/2", True)
    assert command("refute", "a.smt2", "x >= 0").returncode == 2
    assert "No such file" in command("refute", "c.smt2").stderr


@pytest.mark.parametrize(
    "command",
    [
        '(echo "(assert false) ""quoted""")',
        "(get-info :version)",
        "(get-option :produce-models)",
        "(get-assertions) (get-assignment) (get-proof) (get-unsat-core) (get-unsat-assumptions)",
        "(declare-sort U 0) (define-sort Bits () (_ BitVec 8))",
    ],
)
def test_commands_that_change_no_answer(command):
    script = parse_script(f"(declare-const x Real) {command} (assert (> x 1))", "")
    assert [script.holds_at(Point({"x": fmpq(k)})) for k in (1, 2)] == [False, True]


def test_sorts_may_have_other_names():
    aliases = (
        "(define-sort R () Real) (define-sort Second (A B) B) (define-sort Z () Int)"
        "(define-sort Hidden (Real) R) (define-sort First (A B) (Second B A))"
    )
    sorts = ["R", "(Second Z Bool)", "(Hidden Bool)", "(First (Second R Bool) R)"]
    declared = "".join(f"(declare-const x{i} {sort})" for i, sort in enumerate(sorts))
    assert list(parse_script(aliases + declared, "").sorts.values()) == ["Real", "Bool"] * 2
    for command, cause in [
        ("(declare-const n Z)", "the sort 'Int' is not supported"),
        ("(declare-const n (Second R))", "takes 2 arguments"),
        ("(define-sort Real () Bool)", "already defined"),
        ("(define-sort Loop () Loop) (declare-const n Loop)", "the sort 'Loop' is not supported"),
    ]:
        with pytest.raises(sos.InputError, match=cause):
            parse_script(aliases + command, "")
