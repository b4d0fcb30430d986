"""Costly input is refused, and honest input is not. `benchmarks/readers.py` measures how soon."""

from concurrent.futures import ThreadPoolExecutor
from math import comb
from pathlib import Path

import costly
import fuzzing
import pytest

import sosproof as sos
from sosproof import lemmas
from sosproof.core.algebra import budget
from sosproof.core.kernel import Assume, Instance, reading
from sosproof.core.syntax import text
from sosproof.core.syntax.problem_file import parse_problem
from sosproof.core.syntax.smtlib import parse_script

REFUSED = Path(__file__).parents[1] / "data" / "refused"


@pytest.fixture
def tenth(monkeypatch):
    """A tenth of the budget: a refusal comes sooner, and what passes has room to spare."""
    monkeypatch.setattr(budget, "FOR_ANY_INPUT", budget.FOR_ANY_INPUT // 10)
    monkeypatch.setattr(reading, "PER_BYTE", reading.PER_BYTE // 10)
    monkeypatch.setattr(text, "PER_CHARACTER", text.PER_CHARACTER // 10)


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind", ["counterexample", "doubling", "pseudoexpectation", "substitution"]
)
def test_a_slow_file_is_refused_at_the_command_line(command, kind):
    result = command("verify", REFUSED / f"slow-{kind}.json")
    assert result.returncode == 2
    assert "more work than the limit" in result.stderr


@pytest.mark.parametrize("name", costly.CERTIFICATES)
def test_a_costly_certificate_is_refused(tenth, name):
    with pytest.raises(sos.TooLarge):
        sos.verify(sos.Certificate.from_json(costly.certificate(name).to_json()))


@pytest.mark.parametrize("name", costly.FORMULAS)
def test_a_costly_formula_is_refused(tenth, name):
    with pytest.raises(sos.TooLarge):
        text.parse_relations(costly.FORMULAS[name])


@pytest.mark.parametrize("name", costly.INDEXED_FORMULAS)
def test_a_costly_indexed_formula_is_refused(tenth, name):
    with pytest.raises(sos.TooLarge):
        parse_problem(costly.INDEXED_FORMULAS[name], "refute")


@pytest.mark.parametrize("name", costly.SCRIPTS)
def test_a_costly_script_is_refused(tenth, name):
    with pytest.raises(sos.TooLarge):
        parse_script(costly.SCRIPTS[name], "")


def test_the_steps_of_a_proof_share_one_budget(tenth):
    assert len(sos.verify(sos.Certificate({"claim": costly.doubling(5)})).hypotheses) == 2**5
    with pytest.raises(sos.TooLarge, match=r"step \d+: checking it takes more work"):
        sos.verify(sos.Certificate({"claim": costly.doubling(14)}))


def test_the_lines_of_a_problem_share_one_budget(tenth):
    line = f"({costly.SUM})^4 >= 0\n"
    assert len(parse_problem(line, "refute").given[0].polynomial.terms) == comb(15, 4)
    with pytest.raises(sos.TooLarge, match=r"line \d+: expanding it takes more work"):
        parse_problem(line * 30, "refute")


@pytest.mark.parametrize(
    "law",
    [
        "gaussian",
        f"sphere:{10**17}",
        ",".join(f"{3 * k + 1}/{k * (k + 1) * 2}" for k in range(2, 500)),
    ],
    ids=["gaussian", "sphere", "listed"],
)
def test_a_subject_shares_the_budget(tenth, law):
    honest = sos.load("anticoncentration-1-2")
    subject = honest.subject | {"law": law, "coefficients": ",".join("1" * 4000)}
    with pytest.raises(sos.TooLarge, match="more work"):
        sos.verify(sos.Certificate(honest.content, subject=subject))


def test_padding_buys_no_work(tenth):
    padded = sos.Certificate({"claim": costly.doubling(14)}, subject={"kind": "x" * 10**6})
    with pytest.raises(sos.TooLarge):
        sos.Certificate.from_json(padded.to_json() + " " * 10**6).check()


def test_a_budget_binds_only_its_own_block_and_thread(tenth):
    def expand():
        return len((sum(costly.a[:10]) ** 8).terms)

    with sos.Certificate({"claim": Assume(costly.x >= 0)}).budget(), ThreadPoolExecutor() as pool:
        assert pool.submit(expand).result() == comb(17, 8)
        with pytest.raises(sos.TooLarge):
            expand()
    assert expand() == comb(17, 8)


def chain(length):
    x = sos.variables([f"x{i}" for i in range(length + 1)])
    return sum(lemmas.assume(x[i] >= x[i + 1]) for i in range(length)).certificate


def test_honest_proofs_need_under_a_tenth_of_their_share(tenth, monkeypatch):
    monkeypatch.setattr(budget, "FOR_ANY_INPUT", 100_000)
    made = [chain(1000), lemmas.cauchy_schwarz(40).certificate, lemmas.holder(3, q=8).certificate]
    proofs = [c for c in map(sos.load, sos.bundled().values()) if c.kind == "proof"]
    assert all(certificate.check() for certificate in made + proofs)


@pytest.mark.parametrize("name", ["snapping", "six-hump-camel", "motzkin-is-no-sum-of-squares", ""])
def test_a_certificate_has_the_budget_of_its_file(name):
    def left(certificate):
        with (allowance := certificate.budget()):
            certificate.check()
        return allowance.left + sum(allowance.shares)

    made = sos.load(name) if name else sos.Certificate({"claim": Instance(costly.doubling(4), {})})
    assert left(made) == left(sos.Certificate.from_json(made.to_json()))


@pytest.mark.slow
@pytest.mark.parametrize("reader", fuzzing.READERS)
def test_damaged_input_ends_in_a_result_or_an_error(reader, tmp_path):
    outcomes = {fuzzing.accepts(reader, data, tmp_path) for data in fuzzing.inputs(reader, 0, 300)}
    assert outcomes == {True, False}
