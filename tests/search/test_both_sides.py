"""Exact evidence that a degree can do no better, for bounds and for programs."""

import json
import random
from fractions import Fraction as F
from math import cos, pi, sqrt

import independent_checker as other
import networkx as nx
import pytest

import sosproof as sos
from sosproof import claim, template
from sosproof.combinatorial import max_cut, stable_set
from sosproof.core.algebra import CONTRADICTION
from sosproof.core.kernel import Certificate
from sosproof.search.findings import Cause, Unknown
from sosproof.search.problems import Objective
from sosproof.worker import Deadline

x, y, c, k = sos.variables("x y c k")
PENTAGON = max_cut(nx.cycle_graph(5))


def reloaded(result, **expected):
    other.check(text := result.evidence.to_json())
    return sos.verify(Certificate.from_json(text), **expected)


@pytest.mark.parametrize(
    ("problem", "value"),
    [
        (PENTAGON, 5 * (1 + cos(pi / 5)) / 2),
        (max_cut(nx.complete_graph(21)), 21**2 / 4),
        (stable_set(nx.Graph(nx.paley_graph(13))), sqrt(13)),
        (stable_set(nx.Graph(nx.paley_graph(17))), sqrt(17)),
    ],
    ids=["C5", "K21", "Paley 13", "Paley 17"],
)
def test_an_integrality_gap(problem, value):
    r = sos.maximize(*problem, degree=2, both_sides=True)
    assert r.lower_bound < r.dual_value <= value <= r.upper_bound < r.dual_value * (1 + 1e-5)
    assert r.pseudoexpectation.exact(problem.objective) == r.dual_value
    assert reloaded(r, given=problem.system, degree=2).kind == "pseudoexpectation"
    assert "integrality gap" in str(r) and "lies between" in r._repr_html_()


def test_a_point_that_attains_the_bound_gives_its_own_moments():
    r = sos.minimize("(x - 1/3)^2 + (y - 2)^4 + 5", degree=4, both_sides=True)
    assert r.dual_value == r.lower_bound == 5 and r.cause is None
    assert r.pseudoexpectation.exact("x*y^3") == F(8, 3)
    assert "integrality gap" not in str(r) and reloaded(r)


def test_a_badly_scaled_problem_with_an_irrational_minimum():
    r = sos.minimize("x + 1000*y", "(x - 500)^2 + 10^6*y^2 = 3", degree=4, both_sides=True)
    assert r.lower_bound <= 500 - sqrt(6) <= r.dual_value < r.lower_bound + 1e-4
    assert reloaded(r)


@pytest.mark.parametrize(
    "options", [{}, {"degree": 2, "integers": "x"}, {"degree": 2, "cliques": [["x"]]}]
)
def test_it_is_about_all_putinar_proofs_of_one_degree(options):
    with pytest.raises(sos.InputError, match="both_sides"):
        sos.minimize("x^2 - x", both_sides=True, **options)


def test_the_caller_checks_the_evidence_and_keeps_a_bound_without_it():
    problem = Objective.read(-1, *PENTAGON, 2, both_sides=True)
    *findings, moments = problem.search(Deadline(60))
    late = problem.answer([*findings, Unknown(Cause.OUT_OF_TIME, "the time ran out")])
    assert late and late.evidence is late.dual_value is None and "no exact pseudo" in late.reason
    with pytest.raises(sos.InvalidCertificate, match="another problem"):
        Objective.read(-1, *PENTAGON, 4, both_sides=True).answer([*findings, moments])


def test_a_folder_keeps_the_evidence(tmp_path):
    def run(both_sides, time_limit):
        batch = sos.Batch(folder=tmp_path)
        batch.maximize(*PENTAGON, 2, both_sides=both_sides)
        searched = []
        (answer,) = batch.run(time_limit, n_jobs=1, progress=lambda *_: searched.append(1)).values()
        return answer.dual_value, bool(searched)

    assert run(False, 30) == (None, True)
    value, searched = run(True, 30)
    assert searched and value > 4.5
    assert run(True, 60) == (value, False)


@pytest.mark.slow
def test_the_command(command, tmp_path):
    problem = "x*y + y*z + z*x", "--given", "x^2 = 1, y^2 = 1, z^2 = 1", "--degree", 2
    result = command("minimize", *problem, "--both-sides", "--evidence", "pe.json", "--json")
    assert F(json.loads(result.stdout)["dual_value"]) == F(-3, 2)
    assert command("verify", "pe.json", *problem[1:]).returncode == 0
    assert "needs --both-sides" in command("minimize", *problem, "--evidence", "pe.json").stderr
    command("batch", *problem, "--task", "minimize", "--both-sides", "-j", 1, "-o", "out")
    assert sos.verify(tmp_path / "out" / "1+evidence.json").kind == "pseudoexpectation"


def find(*arguments, **options):
    return sos.find(*arguments, both_sides=True, **options)


@pytest.mark.parametrize(("dimension", "degree", "size"), [(8, 6, 240), (24, 10, 196_560)])
def test_delsartes_program(dimension, degree, size):
    G = [x**0, x]
    for j in range(1, degree):
        G.append(((2 * j + dimension - 2) * x * G[-1] - j * G[-2]) / (j + dimension - 2))
    f = template("f", G[1:])
    claims = [claim(1 + f <= 0, [x >= -1, 2 * x <= 1]), [u >= 0 for u in f.coefficients]]
    r = find(claims, unknowns=f, minimize=(cost := 1 + f.substitute({"x": 1})))
    assert size * (1 - 1e-4) < r.dual_value <= size == r.objective
    assert reloaded(r).conclusion == (cost >= r.dual_value)


def test_chebyshevs_problem_is_settled_exactly():
    p = template("p", x, 6)
    r = find([x**7 - p <= c, p - x**7 <= c], "-1 <= x <= 1", unknowns=[p, c], minimize=c)
    assert r.dual_value == r.objective == F(1, 2**6) and reloaded(r)


def test_a_maximum_with_an_offset():
    r = find("x^4 + 2 >= c*x^2", unknowns="c", maximize="3*c + 7")
    assert r.objective <= 7 + 6 * sqrt(2) <= r.dual_value < r.objective + 1e-4


def mixed():
    """a*b >= 1, a + b = 2*c - 1 and d = a, so that c + d is least at a = 1/sqrt(3)."""
    on_circle = claim(["c >= x*y", "a*x^2 + d*y^2 = a"], "x^2 + y^2 = 1")
    claims = ["[[a, 1], [1, b]] >> 0", "a*x + b*x = 2*c*x - x", on_circle]
    return find(claims, unknowns="a b c d", minimize="c + d")


def test_matrices_equations_and_several_claims():
    r = mixed()
    assert r.objective - 1e-4 < r.dual_value <= sqrt(3) + 1 / 2 <= r.objective
    assert len(reloaded(r).parts) == 6


def test_a_matrix_claim_with_a_variable_and_an_unknown_named_as_its_vector():
    v = sos.vector("v", 2)
    r = find(sos.psd([[v[0], k], [k, v[1]]]), k * k <= 4, unknowns=v, minimize=v[0] + v[1])
    assert 4 - 1e-4 < r.dual_value <= 4 <= r.objective and reloaded(r)


@pytest.mark.parametrize("damping", [1, -1])
def test_a_lyapunov_function_or_evidence_that_there_is_none(damping):
    V = template("V", [x, y], range(2, 5))
    falling = sos.derivative(V, [x, y]) @ [y, -x - x**3 - damping * y] <= 0
    r = find([x**2 + y**2 <= V, falling], unknowns=V, degree=6)
    assert bool(r) == (r.evidence is None) == (damping > 0)
    assert r or (r.cause == "no-proof-of-degree" and reloaded(r).conclusion == CONTRADICTION)


def test_evidence_that_needs_a_weight_of_zero():
    (part,) = reloaded(find("c >= x^4", unknowns="c")).parts
    assert () not in part.moments


@pytest.mark.parametrize(
    ("claims", "options"),
    [
        ("x <= 2", {"given": "x^2 <= c", "maximize": "c"}),
        ("[[c, 1], [1, 0]] >> 0", {"degree": 2}),
    ],
)
def test_it_says_when_there_is_no_evidence(claims, options):
    r = find(claims, unknowns="c", **options)
    assert r.evidence is None and "no exact evidence" in r.reason


def test_a_changed_dual_bound_is_rejected():
    text, rng = mixed().evidence.to_json(), random.Random(0)

    def changed(place):
        file = json.loads(text)
        part = rng.choice(file["parts"])
        if place == "conclusion":
            file["conclusion"]["polynomial"].append(["-1/1000000000", {}])
        elif place == "moment":
            part["moments"].append(["1/1000", rng.choice(part["claim"]["polynomial"])[1]])
        elif place == "unknown":
            file["unknowns"].remove(rng.choice("abcd"))
        elif place == "hypothesis":
            part["hypotheses"].append({"sign": ">=", "polynomial": [["1", {"a": 1}]]})
        elif place == "sign":  # the same sum, from a negative weight
            for term in part["moments"] + part["claim"]["polynomial"]:
                term[0] = str(-F(term[0]))
        else:
            file["version"] = 1
        return json.dumps(file)

    for place in ["conclusion", "moment", "unknown", "hypothesis", "sign", "version"] * 3:
        with pytest.raises((sos.InvalidCertificate, sos.MalformedCertificate)):
            sos.verify(Certificate.from_json(wrong := changed(place)))
        with pytest.raises(other.Rejected):
            other.check(wrong)


def test_a_dual_bound_is_shown_and_is_no_proof(command, tmp_path):
    evidence = find("c >= x", "x^2 <= 4", unknowns="c", minimize="c").evidence
    for shown in (str(evidence), sos.to_html(evidence), sos.to_latex(evidence)):
        assert "dual bound" in shown and "a Putinar proof of degree 2 of" in shown
    for expected in ({"claim": "c >= 2"}, {"given": "x^2 <= 4", "degree": 2}):
        with pytest.raises(sos.InvalidCertificate, match="not a proof"):
            sos.verify(evidence, **expected)
    for export in (sos.to_smtlib, sos.to_coq):
        with pytest.raises(sos.InputError):
            export(evidence)
    evidence.save(tmp_path / "dual.json")
    fields = json.loads(command("verify", "dual.json", "--json").stdout)
    assert (fields["kind"], fields["claim"], fields["unknowns"]) == ("dual-bound", "c >= 2", ["c"])
