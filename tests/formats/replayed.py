"""Certificates that every proof assistant must accept."""

from proofs import STEPS, squares

import sosproof as sos
from sosproof.core.kernel import Assume, Certificate, Identity
from sosproof.core.syntax import Reader
from sosproof.exact.terms import scaled, times
from sosproof.search.smt import refute_smtlib


def found_by_search(tmp_path):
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
    return Certificate({f"t{i}": r.theorem.step for i, r in enumerate(results)})


def named(words):
    """One with these words for variables, and one with them for its theorems' names."""
    odd = [
        "w[3]",
        "w_3",
        "w 3",
        "λ",
        "lambda",
        "变量",
        "_",
        "1",
        "x'",
        "step0",
        "hyp0",
        "vec0",
        "<b>",
    ]
    odd = list(dict.fromkeys([*odd, *words]))
    p = sos.total(sos.variables(odd))
    total = Identity(p >= 0, (squares((1, 1), by=[Assume(p > 0)]),))
    titles = dict.fromkeys([*odd, "x", "two\nlines"], Assume(sos.relation("x >= 0")))
    titles |= {f"last {name}": step for name, step in STEPS.items()}
    return Certificate({"claim": total}), Certificate(titles)


def assuming(text):
    """A proof that a statement follows from itself, which cites every definition too."""
    reader = Reader()
    (claim,), hypotheses = reader.problem(text, text)
    nothing = Identity(sos.relation("0 >= 0"), ())
    cited = (times(1, Assume(h), nothing) for h in hypotheses)
    terms = (scaled(1, Assume(claim), claim.sign), *cited)
    converse = (scaled(-1, Assume(claim), claim.sign),) if claim.sign == "=" else None
    step = Identity(claim, terms, converse=converse)
    return Certificate({"claim": step}, subject=reader.statement.subject())


def every_construct():
    texts = [
        "-3/(2 - 4x)^2 - y/(1 + 1/x)^3 + 1/(1/y) < root(-x/3, 5)^2 - x/sqrt(x^2 + 1)",
        "2*step(6x - 3y) - min(x, y, 1/3) = tan(2x - y) + root(x^4, 6)",
        "sqrt(1 + 1/x^2) != 1/(1e30*x + 1/7) + y/1e40",
        "(1 > 0 and 0 = 0 and -2 >= 0) or not 4x = 2y or not (not (x/3 >= 1/y))",
        "((x > 0 implies y <= x) implies (x > 0 or x <= 0))",
        "cyc(a^2/b) > 1 or sym(a*b) <= 0",
        "cbrt(`sqrt` + Z + either + given0 + value0 + lowered0 + IZR + lra + S) >= `1/root`",
    ]
    results = [
        sos.prove("sqrt(-1 - x^2) > 5"),
        sos.prove(["1/x > 0", "x + 1/x >= 2"], "2x > 0"),
        sos.prove("1/x >= 1", sos.psd([["1/(2x)", "1/2"], ["1/2", "1/2"]]), degree=2),
        sos.prove("1/y = -1/x", "2x = -2y"),
        sos.minimize("sqrt(x^2 + 1) + x/2"),
    ]
    return [*map(assuming, texts), *(r.certificate for r in results)]


def about_whole_numbers():
    results = [
        sos.prove("n^2 >= n", integers="n"),
        sos.prove("(2m - 3n + 2)*(2m - 3n + 1)/x >= 0", "x > 0", integers="m n"),
        sos.prove("n >= 1 or n <= 0", integers="n"),
        sos.prove("1/n^2 <= 1", integers="n"),
    ]
    return [r.certificate for r in results]
