"""A spectral centre ν of any data set is near the mean μ of its good rows.

The weights p lie in [0, 1], add up to m, and have a second moment of at most λ about ν. The rows
that w marks are good: they are all but b, and their covariance is at most s². The two share a mass
of m − b or more. Its mean is within B of μ and within A of the mean of p, which is within H of ν.

It holds for every N and d. Writes spectral-centre-distance.json into the folder given, or the
current one.
"""

import sys
from dataclasses import replace
from pathlib import Path

import sosproof as sos
from sosproof import constraints, lemmas
from sosproof.core.kernel import Assume, Cases, Identity
from sosproof.exact.terms import times
from sosproof.lemmas import assume, instantiate, square
from sosproof.lemmas.steps import checked

i, j, k = sos.index("i", "N"), sos.index("j", "N"), sos.index("k", "d")
(X,), (w, p, f, g, y) = sos.indexed("X", "N", "d"), sos.indexed("w p f g y", "N")
(mu, nu), N = sos.indexed("mu nu", "d"), sos.size("N")
A, B, H, D, b, m, s, lam = sos.variables("A B H D b m s lam")
(t,) = sos.variables("t")


def divided(theorem, positive, claim):
    """The claim, from a theorem that is the claim times something positive."""
    return checked(Identity(claim, (times(1, theorem.step),), positive.step), [theorem, positive])


def at_most(a, c, sign, theorem):
    """a <= c, from e >= 0 and (c − a)·(a − c + e) >= 0. If a > c, the second factor is positive."""
    above = divided(theorem, assume(a > c) + sign, a <= c)
    return checked(Cases(a - c, ((">", above.step), ("<=", Assume(a <= c)))), [above])


# If weights are split into f and g, the two means are apart by no more than the moment allows.
F, G = f.sum(), g.sum()
pairs = [(f, f, G * (y[i] - y[j]), 1), (g, g, F * (y[i] - y[j]), 1), (f, g, G * y[j] + F * y[i], 2)]
lagrange = [n * assume(u[i] >= 0) * assume(v[j] >= 0) * square(gap) for u, v, gap, n in pairs]
split = sos.sum(lemmas.add(lagrange), i, j) / 2
assert split.conclusion == ((G * (f @ y) - F * (g @ y)) ** 2 <= F * G * (F + G) * ((f + g) @ y**2))


# On a line, with y[i] for the place of a row, ν at 0 and μ at t. Later t is ‖μ − ν‖².
good, bad = lemmas.boolean_bounds(w[i])
low, high, mass = assume(p[i] >= 0), assume(p[i] <= 1), assume(p.sum() == m)
Q, E, L = w @ p, w @ (1 - p), (1 - w) @ p  # the masses of both, of w alone and of p alone
proof = lemmas.Proof([w**2 == w, w.sum() >= N - b, p >= 0, p <= 1, p.sum() == m, m > b])
shared, only_w, only_p = (sos.sum(u, i) for u in (good * low, good * high, bad * low))
few = proof.have(b >= L, by=[sos.sum(bad * high, i), *proof.given(w.sum() >= N - b)])
enough = few + mass
positive = enough + assume(m > b)
length = assume(t >= 0)

# The shared mass is near μ.
W, Z = w.sum(), (w * p) @ (y - t)
apart = instantiate(split, f=w * p, g=w * (1 - p), y=y - t, using=[good * low, good * high])
apart += assume(w @ (y - t) == 0) * (Q * (Q * (w @ (y - t)) - 2 * W * Z))
apart += assume(w @ (y - t) ** 2 <= s**2 * W * t) * shared * only_w * (shared + only_w)
apart = divided(apart, (positive + only_w) * (positive + only_w), Q * E * s**2 * t >= Z**2)
room = (sos.sum(bad * high, i) + mass) * square(s) + assume(s**2 * (N - m) <= B**2 * (m - b))
near_good = apart + (room + enough * square(B)) * shared * length

# It is near the mean of p, too.
Y, whole = m * ((w * p) @ y) - Q * (p @ y), assume(m > b) + few + only_p
apart = instantiate(split, f=w * p, g=(1 - w) * p, using=[good * low, bad * low])
M, top = p.sum(), (w * p) @ y
apart += mass * ((M + m) * top**2 - 2 * top * Q * (p @ y) - Q * L * (p @ y**2))
apart += assume(p @ y**2 <= lam * m * t) * shared * only_p * whole
room = few * assume(lam >= 0) + assume(lam * b <= A**2 * (m - b)) + enough * square(A)
near_weights = apart + room * square(m) * shared * length

# The three distances add up, all in units of m·Q·√t.
unit = length * square(m * Q)
near_centre = assume((p @ y) ** 2 <= (m * H) ** 2 * t) * square(Q)
total, gap, radius, sign = near_weights, Y, A, assume(A >= 0)
for part, more, reach in [(near_centre, Q * (p @ y), H), (near_good * square(m), -m * Z, B)]:
    signs = sign * assume(reach >= 0) * unit
    squared = total * (part + square(more)) + part * square(gap)
    total += part + 2 * at_most(gap * more, signs.conclusion.polynomial, 2 * signs, squared)
    gap, radius, sign = gap + more, radius + reach, sign + assume(reach >= 0)
total = divided(total, whole * whole * positive * positive, t**2 <= radius**2 * t)
within = assume(radius <= D)
line = at_most(t, radius**2, square(radius), total)
line += within * (within + 2 * sign)

# In space, the line is that from ν to μ.
v, offset = mu - nu, X.T @ p - p.sum() * nu
(covariance,), (mean,) = constraints.covariance(w, mu, X, s), constraints.mean(w, mu, X)
shift = lemmas.cauchy_schwarz(offset, v) + assume(offset @ offset <= (m * H) ** 2) * square(v)
facts = [square(v), shift, lemmas.quadratic_form(assume(covariance), v)]
facts.append(sos.sum(assume((X.T @ w - w.sum() * mu)[k] == 0) * v[k], k))
theorem = instantiate(line, y=X @ v - nu @ v, t=v @ v, using=facts)

assert theorem.conclusion == (v @ v <= D**2)
folder = Path(sys.argv[1] if sys.argv[1:] else ".")
replace(theorem.certificate, parameters=frozenset(["X", "nu", "p"])).save(
    folder / "spectral-centre-distance.json"
)
