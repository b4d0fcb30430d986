"""Branch and bound, beside enumeration. Each part's proofs go through the kernel."""

import json
import os
import random
from dataclasses import replace
from fractions import Fraction
from itertools import combinations, product
from math import prod

import joblib
import numpy as np
import pytest
from flint import fmpq

import sosproof as sos
from sosproof import parallel, worker
from sosproof.core.algebra import MatrixInequality
from sosproof.core.kernel import Assume, Cases, Certificate, derive
from sosproof.core.kernel.steps import in_order
from sosproof.search.branching import intervals, search
from sosproof.search.branching.boxes import enclose
from sosproof.search.branching.domains import Domains
from sosproof.search.branching.lattice import Lattice
from sosproof.search.branching.search import BranchAndBound
from sosproof.search.branching.tree import Branch
from sosproof.search.incumbent import Incumbent
from sosproof.search.minimizing import Deepening
from sosproof.search.options import Options
from sosproof.worker import Deadline

x = sos.variables("x0 x1 x2 x3 x4 x5 x6 x7 x8")
NAMES = list(map(str, x))


def among(v, values):
    return prod(v - k for k in values) == 0


def polynomial(rng, variables, degree, count):
    terms = (prod(rng.choices(variables, k=rng.randint(1, degree))) for _ in range(count))
    return sos.total(rng.randint(-9, 9) * term for term in terms)


def points(domains):
    return (dict(zip(NAMES, map(fmpq, p), strict=False)) for p in product(*domains))


def proved(step, given):
    theorem = derive([step])[step]
    assert theorem.hypotheses <= set(given)
    return theorem.conclusion


def branched(f, given, whole=frozenset()):
    """With no other rule to close the gap first."""
    findings, options, deadline = [], Options(), Deadline(None)
    incumbent = Incumbent(f, given, findings.append)
    tree = BranchAndBound(incumbent, options, deadline, Deepening(options, deadline), whole)
    tree.run()
    tree.polish()
    return tree, findings


@pytest.mark.parametrize("seed", range(12))
def test_finite_domains_beside_enumeration(seed):
    rng = random.Random(seed)
    kinds = [(0, 1), (-1, 1), (fmpq(1, 2), 3), (-2, 0, 1, 5)]
    domains = [rng.choice(kinds[: 3 + seed % 2]) for _ in range(5)]
    f = polynomial(rng, x[:5], 2 + (seed % 3 == 0), 14)
    given = [among(v, values) for v, values in zip(x, domains, strict=False)]
    given += [polynomial(rng, x[:5], 1, 5) >= -2, polynomial(rng, x[:5], 2, 3) > -4]
    given += [x[0] * x[1] == x[2] * x[3]] * (seed % 4 == 0)
    values = [f.at(p) for p in points(domains) if all(g.holds_at(p) for g in given)]
    tree, findings = branched(f, given)
    if values:
        assert tree.incumbent.lower == tree.incumbent.upper == min(values)
        assert proved(tree.incumbent.step, given) == (f >= min(values))
    else:
        assert sos.verify(findings[-1].refutation, "0 >= 1", given)


@pytest.mark.parametrize("seed", range(4))
def test_boxes_beside_a_grid(seed):
    f = polynomial(random.Random(seed), x[:3], 2 + seed, 12)
    given = [g for v in x[:3] for g in (v >= -1, 2 * v <= 3)]
    incumbent = branched(f, given)[0].incumbent
    assert incumbent.upper - incumbent.lower < fmpq(1, 1000)
    assert incumbent.upper <= min(map(f.at, points([[fmpq(k, 4) for k in range(-4, 7)]] * 3)))
    assert proved(incumbent.step, given) == (f >= incumbent.lower)


def test_a_boolean_point_on_the_edge_of_a_strict_inequality_is_no_minimum():
    given = [v**2 == v for v in x[:3]]
    found = sos.minimize(x[0] - 3 * x[1] + x[2], [*given, 9 * x[0] + 4 > 4 * x[1] + x[2]])
    assert found.lower_bound == found.upper_bound == -2
    assert sos.minimize(x[0] + x[1], [*given, x[0] * x[1] > 1]).vacuous


def test_a_matrix_inequality_keeps_its_fixed_variables():
    f, given = x[0] + 2 * x[1] + 3 * x[2], [among(v, range(4)) for v in x[:3]]
    given.append(MatrixInequality(((x[0], c := x[0] ** 0 * 5 / 2), (c, x[1] + x[2]))))
    assert proved(branched(f, given)[0].incumbent.step, given) == (f >= 9)


def test_a_cut_needs_only_one_side_of_its_first_split(monkeypatch):
    monkeypatch.setattr(intervals, "seconds", lambda *_: None)  # or they would settle it
    # The triangle inequalities leave K5 at −5/2, and these weights leave nothing to round.
    f = sos.total(a * b for a, b in combinations(x[:5], 2)) + x[0] * x[1] / 10**6
    given = [v**2 == 1 for v in x[:5]]
    tree = branched(f, given)[0]
    assert tree.tree.children[1] not in tree.nodes
    assert proved(tree.incumbent.step, given) == (f >= -2 - fmpq(1, 10**6))
    assert branched(f + x[0] / 10, given)[0].mirror is None


@pytest.mark.parametrize("seed", range(10))
def test_a_bound_is_rounded_up_to_the_next_value(seed):
    rng = random.Random(seed)
    domains = [rng.choice([(0, 1), (-1, 1), (2, 7)]) for _ in range(4)]
    given = [among(v, values) for v, values in zip(x, domains, strict=False)]
    f = polynomial(rng, x[:4], 3, 1 + seed) / 6 + fmpq(1, 7)
    lattice = Lattice.of(f, Domains.of(given, frozenset()))
    values = sorted(set(map(f.at, points(domains))))
    assert all(lattice.ceiling(v) == v for v in values)
    for value in (values[0] - 100, *values[:2], values[-1], values[-1] + 100):
        weak = f >= (value := lattice.ceiling(value)) - lattice.unit * fmpq(9, 10)
        bound, step = lattice.raised(value - lattice.unit * fmpq(9, 10), Assume(weak))
        assert bound == value
        assert proved(step, [*given, weak]) == (f >= value)


def test_a_real_variable_allows_no_rounding():
    assert Lattice.of(x[0] + x[1], Domains.of([x[0] ** 2 == 1], frozenset())) is None
    assert not Domains.of([x[0] ** 2 == 2, x[1] ** 3 == x[1] ** 2], frozenset()).finite


@pytest.mark.parametrize("count", [2, 3, 9])
def test_interval_bounds(count):
    rng = random.Random(count)
    f = polynomial(rng, x[:count], 4, 30)
    given = [g for k, v in enumerate(x[:count]) for g in (3 * v > k - 2, v <= k + 1)]
    found = intervals.enclosure(f, Branch.root(f, given, Domains()))
    assert proved(found.proof(), given) == (f >= found.bound)


def test_the_bernstein_bound_of_a_multilinear_polynomial_is_its_minimum():
    f = x[0] * x[1] * x[2] - 2 * x[0] * x[1] + x[2]
    given = [g for v in x[:3] for g in (v >= -2, v <= 3)]
    found = intervals.enclosure(f, Branch.root(f, given, Domains()))
    assert found.bound == min(map(f.at, points([(-2, 3)] * 3)))


def test_bounds_follow_from_balls_and_sums():
    given = [x[0] ** 2 + x[1] ** 2 <= 4, x[2] >= 1, 2 * x[2] <= x[0] + 6, x[3] == x[2] - x[1]]
    enclose(case := Branch.root(x[0], given, Domains()))
    assert case.box == {"x0": (-2, 2), "x1": (-2, 2), "x2": (1, 4), "x3": (-1, 6)}
    assert all(proved(fact.step, given) == fact.relation for fact in case.facts)


def test_a_claim_with_wide_slack_on_a_box_needs_no_relaxation():
    v = sos.vector("v", 24)
    f = sos.total(prod(v[(i * k + k) % 24] for k in range(1, 8)) for i in range(24))
    given, stages = [g for u in v for g in (u >= 1, u <= fmpq(101, 100))], []
    assert sos.prove(f > 23, given, progress=stages.append)
    assert not [stage for stage in stages if stage.startswith(("degree 7", "degree 8"))]
    assert sos.prove(f > 25, given).status == "disproved"


LEAST_SQUARES = "(3*x - 2*y + z - 1.3)^2 + (x + 4*y - z - 7.6)^2 + (2*x - y + 5*z + 4.4)^2"
ELEVEN_VALUES = ["*".join(f"({v} + {k} - 5)" for k in range(11)) + " = 0" for v in "xyz"]


@pytest.mark.slow
def test_integer_least_squares():
    best = sos.minimize(LEAST_SQUARES, ELEVEN_VALUES)
    rows, grid = [[3, -2, 1], [1, 4, -1], [2, -1, 5]], np.array([*product(range(-5, 6), repeat=3)])
    least = Fraction(int(((10 * grid @ np.transpose(rows) - [13, 76, -44]) ** 2).sum(1).min()), 100)
    assert best.lower_bound == best.upper_bound == least
    assert best.minimizers == [best.point]
    assert sos.prove(f"{LEAST_SQUARES} >= 4.4", ELEVEN_VALUES)
    assert sos.prove(f"{LEAST_SQUARES} >= 4.42", ELEVEN_VALUES).status == "disproved"

    claim = f"{LEAST_SQUARES} >= {least}"
    text = best.certificate.to_json()
    assert sos.verify(Certificate.from_json(text), claim, ELEVEN_VALUES)
    with pytest.raises(sos.InvalidCertificate):
        sos.verify(best.certificate, claim, ELEVEN_VALUES[:0])
    steps = json.loads(text)
    next(s for s in steps["steps"] if s["rule"] == "cases")["branches"][1]["sign"] = "="
    with pytest.raises(sos.InvalidCertificate, match="left out"):
        sos.verify(Certificate.from_json(json.dumps(steps)))
    split = next(s for s in in_order([best.theorem.step])[::-1] if isinstance(s, Cases))
    moved = replace(split, polynomial=split.polynomial - 1)
    with pytest.raises(sos.InvalidCertificate):
        sos.verify(Certificate({"claim": moved}), claim, ELEVEN_VALUES)


def test_an_odd_sum_of_signs_is_not_zero():
    v = sos.vector("v", 15)
    f, given = sos.total(a * b for a, b in combinations(v, 2)), [u**2 == 1 for u in v]
    assert sos.minimize(f, given).lower_bound == -7
    assert sos.minimize(f, given, degree=2).lower_bound < -7.49


@pytest.mark.slow
def test_a_knapsack_beside_dynamic_programming():
    rng, v = random.Random(1), sos.vector("v", 14)
    items = [(w := rng.randint(10, 60), w + rng.randint(1, 20)) for _ in v]
    best = [0] * 201
    for weight, gain in items:
        best = [max(b, gain + best[k - weight]) if k >= weight else b for k, b in enumerate(best)]
    load, value = (sos.total(u * item[k] for u, item in zip(v, items, strict=True)) for k in (0, 1))
    found = sos.maximize(value, [load <= 200, *(u**2 == u for u in v)])
    assert found.lower_bound == found.upper_bound == best[-1]


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_the_proof_does_not_depend_on_the_jobs(backend, monkeypatch):
    f = sos.polynomial(LEAST_SQUARES)
    given = [among(v, range(-5, 6)) for v in sos.variables("x y z")]
    alone = branched(f, given)[0].incumbent.proof.certificate
    monkeypatch.setattr(search, "PARALLEL_SECONDS", 0)
    with joblib.parallel_config(backend), parallel.lending(2):
        shared = branched(f, given)[0].incumbent.proof.certificate
    assert shared.check()["claim"].conclusion == alone.check()["claim"].conclusion
    splits = (
        [s.polynomial for s in in_order(c.content.values()) if isinstance(s, Cases)]
        for c in (alone, shared)
    )
    assert next(splits) == next(splits) != []


def process_of(task, deadline):
    return task, os.getpid()


def test_a_job_has_its_caller_run_tasks_in_other_processes():
    job = parallel.map_for_job, (process_of, [1, 2, 3], Deadline(None), True), Deadline(None)
    assert len({process for _, process in worker.call(*job)}) == 1
    with parallel.lending(2):
        found = worker.call(*job)
    assert [task for task, _ in found] == [1, 2, 3]
    assert len({process for _, process in found}) == 2
    with pytest.raises(sos.InputError, match="number of jobs"):
        sos.minimize("x^2", n_jobs=0)


def test_whole_variables_keep_to_their_cliques():
    f = "(a - b - 0.4)^2 + (b - c - 0.7)^2 + (c - 1.2)^2"
    found = sos.minimize(f, integers="a b c", cliques=[["a", "b"], ["b", "c"]])
    assert found.lower_bound == Fraction(29, 100)


def test_a_bound_by_cases_keeps_the_moments_of_the_relaxation():
    f, reports = x[0] ** 2, []
    incumbent = Incumbent(f, [], reports.append)
    for bound, dual in [(-2, "moments"), (-1, None)]:
        incumbent.set_lower_bound(fmpq(bound), Assume(f >= bound), dual=dual)
    assert (incumbent.proof.bound, incumbent.proof.dual) == (-1, "moments")
