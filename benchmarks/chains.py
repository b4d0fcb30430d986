"""Long chains from Waki, Kim, Kojima and Muramatsu (2006), and a control problem, as text."""

from collections.abc import Callable

from problems import Problem

import sosproof as sos


def broyden_banded(n: int) -> Problem:
    def residual(i: int) -> str:
        near = (j for j in range(max(1, i - 5), min(n, i + 1) + 1) if j != i)
        return f"x{i}*(2 + 5*x{i}^2) + 1" + "".join(f" - (1 + x{j})*x{j}" for j in near)

    return _problem(" + ".join(f"({residual(i)})^2" for i in range(1, n + 1)))


def broyden_tridiagonal(n: int) -> Problem:
    x = ["0", *(f"x{i}" for i in range(1, n + 1)), "0"]
    squares = (
        f"((3 - 2*{x[i]})*{x[i]} - {x[i - 1]} - 2*{x[i + 1]} + 1)^2" for i in range(1, n + 1)
    )
    return _problem(" + ".join(squares))


def chained_singular(n: int) -> Problem:
    link = "({0} + 10*{1})^2 + 5*({2} - {3})^2 + ({1} - 2*{2})^4 + 10*({0} - {3})^4"
    links = (link.format(*(f"x{i + k}" for k in range(4))) for i in range(1, n - 2, 2))
    return _problem(" + ".join(links))


def van_der_pol(steps: int) -> Problem:
    """Steer the oscillator from (2, 0) towards rest, in Euler steps, with a bounded control."""
    cost, given = [], ["x0 == 2", "y0 == 0"]
    for i in range(steps):
        x, y, u = f"x{i}", f"y{i}", f"u{i}"
        cost.append(f"x{i + 1}^2 + y{i + 1}^2 + {u}^2")
        given.append(f"x{i + 1} == {x} + 0.1*{y}")
        given += [f"y{i + 1} == {y} + 0.1*(-{x} + (1 - {x}^2)*{y} + {u})", f"{u}^2 <= 1"]
    return _problem(" + ".join(cost)) | {"given": given}


def expanded(problem: Problem) -> Problem:
    terms = sos.polynomial(problem["objective"]).terms
    text = " + ".join("*".join([str(c), *m]) for m, c in terms.items())
    return problem | {"objective": text.replace("+ -", "- ")}


def pulled(problem: Problem) -> Problem:
    """Plus a pull of each variable towards 1, so that the squares cannot all vanish."""
    names = sorted(sos.polynomial(problem["objective"]).variables)
    pull = "".join(f" + 0.1*({x} - 1)^2" for x in names)
    return problem | {"objective": problem["objective"] + pull}


CHAINS: dict[str, Callable[[int], Problem]] = {
    chain.__name__: chain
    for chain in (broyden_banded, broyden_tridiagonal, chained_singular, van_der_pol)
}
FORMS: dict[str, Callable[[Problem], Problem]] = {
    "written": dict,
    "expanded": expanded,
    "pulled": pulled,
}


def _problem(objective: str) -> Problem:
    return {"kind": "minimize", "objective": objective, "given": [], "told": False}
