"""Run a peer on the problems with known answers, and print a verdict and a time for each.

Usage: python case_peers.py {triples|SumOfSquares.py|z3} CASES.json SECONDS

Doubt goes to the peer. triples and z3 do not minimise, so they are told the minimum and asked to
prove it less the tolerance. triples and SumOfSquares.py have no strict inequalities, so the weak
form of a true claim counts, and a false strict claim is not put to them.
"""

import json
import multiprocessing
import re
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cache, reduce
from itertools import product
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import sympy

Case = dict[str, Any]
Relation = tuple[Any, str]  # an expression, and how it compares with 0

FUNCTIONS = {"sqrt": sympy.sqrt, "abs": sympy.Abs, "min": sympy.Min, "max": sympy.Max}
WARM_UP = {"kind": "prove", "claim": "u^4 + v^4 + 3 >= u*v", "given": ["u^2 <= 1"]}


def expression(text: str) -> Any:
    # sympify runs code, so pass only files that you trust.
    names = {name: sympy.Symbol(name) for name in re.findall(r"\b[A-Za-z]\w*", text)}
    written = sympy.sympify(text, names | FUNCTIONS, rational=True)
    return sympy.expand(written) if written.is_polynomial() else written


def relation(text: str) -> Relation:
    left, symbol, right = re.split(r"(>=|<=|==|>|<)", text)
    sign = -1 if "<" in symbol else 1
    return sign * expression(f"({left}) - ({right})"), symbol.replace("<", ">")


def statement(case: Case) -> tuple[Relation, list[Relation]]:
    if case["kind"] == "minimize":
        bound = Fraction(case["value"] - 0.99 * case["tolerance"]).limit_denominator(10**9)
        claim = f"{case['objective']} >= {bound}"
    else:
        claim = case.get("claim", "0 >= 1")
    return relation(claim), list(map(relation, case["given"]))


def judged(case: Case, holds: bool | None) -> str:
    if holds is None:
        return "unknown"
    return "right" if holds == (case["kind"] != "false") else "wrong"


def weak_form(case: Case) -> tuple[list[Any], list[Any], list[Any]] | None:
    """The polynomials to be shown nonnegative, the inequalities and the equations."""
    (q, sign), given = statement(case)
    if case["kind"] == "false" and ">" in (sign, *(s for _, s in given)):
        return None
    goals = [q, -q] if sign == "==" else [q]
    return goals, [g for g, s in given if s != "=="], [g for g, s in given if s == "=="]


def run_z3(case: Case) -> str:
    import z3

    solver = z3.SolverFor("QF_NRA")

    @cache
    def root(base: Any, order: int) -> Any:
        r = z3.FreshReal()
        solver.add(z3.Product([r] * order) == term(base), *([] if order % 2 else [r >= 0]))
        return r

    def term(node: Any) -> Any:
        if node.is_Rational:
            return z3.Q(node.p, node.q)
        if node.is_Symbol:
            return z3.Real(node.name)
        if node.is_Pow:
            base = term(node.base) if node.exp.q == 1 else root(node.base, node.exp.q)
            power = z3.Product([base] * abs(node.exp.p))
            if node.exp < 0:
                solver.add(base != 0)
            return power if node.exp > 0 else 1 / power
        if isinstance(node, sympy.Abs):
            return z3.Abs(term(node.args[0]))
        if isinstance(node, sympy.Max | sympy.Min):
            sign = 1 if isinstance(node, sympy.Max) else -1
            return reduce(lambda a, b: z3.If(sign * a >= sign * b, a, b), map(term, node.args))
        return (z3.Sum if node.is_Add else z3.Product)(list(map(term, node.args)))

    def formula(p: Any, sign: str) -> Any:
        return {">=": term(p) >= 0, ">": term(p) > 0, "==": term(p) == 0}[sign]

    claim, given = statement(case)
    solver.add(z3.Not(formula(*claim)), *(formula(*g) for g in given))
    return judged(case, {"unsat": True, "sat": False}.get(str(solver.check())))


def run_triples(case: Case) -> str:
    from triples import sum_of_squares

    if not (form := weak_form(case)):
        return "unknown"
    goals, inequalities, equations = form
    if case["kind"] == "refute":  # it gives up on a constant; any negative polynomial will do
        xs = set().union(*(p.free_symbols for p in (*inequalities, *equations)))
        goals = [-1 - sum(x**2 for x in xs or [sympy.Symbol("x")])]
    found = all(sum_of_squares(q, inequalities, equations) is not None for q in goals)
    return judged(case, found or None)


def run_sum_of_squares(case: Case) -> str:
    """The package leaves degree, basis and solver to its user, so many choices are tried."""
    from SumOfSquares import poly_cert_prob, poly_opt_prob

    if not (form := weak_form(case)):
        return "unknown"
    goals, inequalities, equations = form
    every = [*goals, *inequalities, *equations]
    xs = sorted(set().union(*(p.free_symbols for p in every)), key=str) or [sympy.Symbol("x")]
    least = max(1, *((sympy.total_degree(p, *xs) + 1) // 2 for p in every))

    def solved(build: Any, goal: Any) -> Iterator[Any]:
        products = (False, True) if inequalities[1:] else (False,)
        for order, multiply, sparse in product(range(least, least + 3), products, (True, False)):
            with suppress(Exception):
                program = build(xs, goal, equations, inequalities, multiply, order, sparse)
                for solver in ("cvxopt", "qics"):
                    with suppress(Exception):  # infeasibility raises, as do numerical failures
                        if program.solve(solver=solver).claimedStatus in ("optimal", "feasible"):
                            yield program

    if case["kind"] != "minimize":
        found = all(any(True for _ in solved(poly_cert_prob, q)) for q in goals)
        return judged(case, found or None)
    verdict = "unknown"
    for program in solved(poly_opt_prob, expression(case["objective"])):
        if abs(program.value - case["value"]) <= case["tolerance"]:
            return "right"
        verdict = "wrong" if program.value > case["value"] else verdict
    return verdict


PEERS = {"triples": run_triples, "SumOfSquares.py": run_sum_of_squares, "z3": run_z3}


def timed(peer: str, case: Case, pipe: Connection) -> None:
    start, verdict = time.perf_counter(), "unknown"
    with suppress(Exception):
        verdict = PEERS[peer](case)
    pipe.send({"verdict": verdict, "seconds": time.perf_counter() - start})


def measure(peer: str, case: Case, limit: float) -> dict[str, Any]:
    """In a fork of the warm process, which can be killed whatever it is doing."""
    ours, theirs = multiprocessing.Pipe()
    child = multiprocessing.get_context("fork").Process(target=timed, args=(peer, case, theirs))
    child.start()
    result = ours.recv() if ours.poll(limit) else {"verdict": "unknown", "seconds": limit}
    child.kill()
    child.join()
    return result


def main(peer: str, file: str, limit: str) -> None:
    for case in (WARM_UP, WARM_UP | {"kind": "false", "claim": "u^2 >= 1/2", "given": []}):
        PEERS[peer](case)
    cases = json.loads(Path(file).read_text())
    print(json.dumps({"ok": True, "runs": [measure(peer, case, float(limit)) for case in cases]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
