"""Textbook programs, each with the optimum that a closed form or another library gives.

A Fraction must be met exactly and a float closely; None asks only for values.
"""

from fractions import Fraction as F
from math import cos, pi, sqrt

import numpy as np
from scipy.linalg import solve_continuous_are, solve_continuous_lyapunov

import sosproof as sos
from sosproof import claim, derivative, template

x, y, z, w, a, b, c, t = sos.variables("x y z w a b c t")
PROGRAMS = {}


def program(name, optimum, claims, given=(), **options):
    options.setdefault("unknowns", "c")
    PROGRAMS[name] = optimum, dict(claims=claims, given=given, **options)


def largest(name, optimum, claims, given=(), **options):
    program(name, optimum, claims, given, maximize="c", **options)


def least(name, optimum, claims, given=(), **options):
    program(name, optimum, claims, given, minimize="c", **options)


# Best constants
largest("am-gm", F(2), "x^2 + y^2 >= c*x*y")
largest("am-gm four", F(4), "x^4 + y^4 + z^4 + w^4 >= c*x*y*z*w")
least("power mean", F(8), "(x + y)^4 <= c*(x^4 + y^4)")
least("cauchy-schwarz", F(3), "(x + y + z)^2 <= c*(x^2 + y^2 + z^2)")
least("young", 27**0.25 / 4, "x^3*y <= c*(x^4 + y^4)")
least("path eigenvalue", cos(pi / 5), "x*y + y*z + z*w <= c*(x^2 + y^2 + z^2 + w^2)")
largest("motzkin", F(3), "x^4*y^2 + x^2*y^4 + 1 >= c*x^2*y^2")
largest("motzkin form", F(3), "x^4*y^2 + x^2*y^4 + z^6 >= c*x^2*y^2*z^2")
largest("cubic am-gm", F(3), "x^3 + y^3 + z^3 >= c*x*y*z", "x >= 0, y >= 0, z >= 0")
least("simplex", F(1, 27), "x*y*z <= c", "x >= 0, y >= 0, z >= 0, x + y + z = 1")
least("circle", sqrt(2), "x + y <= c", "x^2 + y^2 = 1")
least("sphere", 3**-1.5, "x*y*z <= c", "x^2 + y^2 + z^2 = 1")
largest("always tight", F(3, 4), "x^4 + y^4 - x^3*y - x*y^3 >= c*(x^2 - y^2)^2")
largest("tangent", F(2), "x^4 - 4*x + 3 >= c*(x - 1)^2")
largest("pinned", F(4), "x^4 - 1 >= c*(x - 1)")
largest("far box", F(1000 * 1001), "x*(2001 - x) >= c", "1000 <= x <= 1001")
largest("tiny", F(2, 10**6), "x^2/10^12 + y^2 >= c*x*y")
largest("huge", F(2 * 10**9), "10^6*x^4 + 10^12 >= c*x^2")
largest("camel", -1.0316284535, "4*x^2 - 2.1*x^4 + x^6/3 + x*y - 4*y^2 + 4*y^4 >= c")
largest("strict", 2.0, "x^2 + 1 > c*x")
s = sos.vector("s", 5)
cut = sum(1 - s[i] * s[(i + 1) % 5] for i in range(5)) / 2
least("maxcut degree 2", 2.5 * (1 + cos(pi / 5)), cut <= c, s**2 == 1, degree=2)
least("maxcut", F(4), cut <= c, s**2 == 1)

# Approximation and moment problems
p = template("p", x, 4)
least("chebyshev", F(1, 16), [x**5 - p <= c, p - x**5 <= c], "-1 <= x <= 1", unknowns=[p, c])
slope = derivative(p, x).substitute({"x": 1})
program("markov brothers", F(16), [p <= 1, p >= -1], "x^2 <= 1", unknowns=p, maximize=slope)
program(
    "cantelli",
    F(1, 5),
    ["a + b*x + c*x^2 >= 0", claim("a + b*x + c*x^2 >= 1", "x >= 2")],
    unknowns="a b c",
    minimize="a + c",
)
least(
    "absolute value",
    F(1, 8),
    [
        claim("-c <= a + b*x^2 - x <= c", "0 <= x <= 1"),
        claim("-c <= a + b*x^2 + x <= c", "-1 <= x <= 0"),
    ],
    unknowns="a b c",
)
least(
    "enclosing disc",
    F(5),
    "x^2 + y^2 - 2*a*x - 2*b*y <= c - 5",
    "0 <= x <= 2, 0 <= y <= 4",
    unknowns="a b c",
)
program("partial fractions", None, "a*(x + 1) + b*(x - 2) = 3*x + 1", unknowns="a b")
program("on a circle", None, "x^4 - y^4 = a*x^2 + b", "x^2 + y^2 = 1", unknowns="a b")

# Linear and semidefinite programs
program(
    "linear",
    F(36),
    "a <= 4, 2*b <= 12, 3*a + 2*b <= 18, a >= 0, b >= 0",
    unknowns="a b",
    maximize="3*a + 5*b",
)
M = np.array([[2, -1, 0], [-1, 2, -1], [0, -1, 2]])
least("eigenvalue", 2 + sqrt(2), c * np.eye(3) >> M)
X = sos.matrix("X", 5, symmetric=True)
edges = [X[i, (i + 1) % 5] == 0 for i in range(5)]
program("theta", sqrt(5), [X >> 0, X.trace() == 1, edges], unknowns=X, maximize=X.sum())
least("correlation", F(-1, 2), "[[1, c, c], [c, 1, c], [c, c, 1]] >> 0")
least("matrix on an interval", F(2), "[[c - x^2, x], [x, c - x^2]] >> 0", "x^2 <= 1")
quartic = x**4 + y**4 + c * x**2 * y**2
largest("convexity", F(6), derivative(derivative(quartic, [x, y]), [x, y]) >> 0)
least("matrix hypothesis", F(1), "x <= c", "[[1, x], [x, 1]] >> 0")

# Control
A, B = np.array([[0, 1], [-2, -3]]), np.array([[0], [1]])
P = sos.matrix("P", 2, symmetric=True)
gramian = solve_continuous_lyapunov(A.T, -np.eye(2))
program("gramian", gramian.trace(), A.T @ P + P @ A << -np.eye(2), unknowns=P, minimize=P.trace())
riccati = np.block([[A.T @ P + P @ A + np.eye(2), P @ B], [B.T @ P, np.eye(1)]])
cost = solve_continuous_are(A, B, np.eye(2), np.eye(1)).trace()
program("regulator", cost, sos.psd(riccati), unknowns=P, maximize=P.trace())
gain = np.block([[A.T @ P + P @ A + np.diag([1, 0]), P @ B], [B.T @ P, -c * np.eye(1)]])
least("h-infinity", F(1, 4), [sos.psd(-gain), P >> 0], unknowns=[P, c])
largest("decay rate", F(1), [A.T @ P + P @ A + 2 * c * P << 0, P >> np.eye(2)], unknowns=[P, c])


def lyapunov(name, field, degrees, state=(x, y)):
    V = template("V", state, degrees)
    norm = sum(v * v for v in state)
    program(name, None, [norm <= V, derivative(V, state) @ field <= 0], unknowns=V)


lyapunov("cubic damping", [-(x**3) + y, -x - y**3], [2])
lyapunov("duffing", [y, -x - x**3 - y], range(2, 5))
lyapunov("jet engine", [-y - 3 * x**2 / 2 - x**3 / 2, 3 * x - y], range(2, 5))
lyapunov("rigid body", [y * z - x, -2 * x * z - y, x * y - z], 2, (x, y, z))
lyapunov("conserved", [y, -x - x**3], 4)
largest("attraction", F(1), "x*(x^3 - x) <= 0", "x^2 <= c")
V = 3 * x**2 / 2 - x * y + y**2
largest("van der pol", 2.3044775, derivative(V, [x, y]) @ [-y, x + (x**2 - 1) * y] <= 0, c >= V)
U = template("U", [x, y, z], 2)
lorenz = [10 * (y - x), x * (28 - z) - y, x * y - F(8, 3) * z]
least("lorenz mean", F(27), z + derivative(U, [x, y, z]) @ lorenz <= c, unknowns=[U, c])
H = template("H", [x, y], 4)
program(
    "barrier",
    None,
    [
        claim(H <= -1, (x - 1.5) ** 2 + y**2 <= 0.25),
        claim(H >= 1, (x + 1) ** 2 + (y + 1) ** 2 <= 0.16),
        derivative(H, [x, y]) @ [y, -x + x**3 / 3 - y] <= 0,
    ],
    unknowns=H,
)
