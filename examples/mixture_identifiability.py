"""Two subsets with bounded fourth moments cannot both overlap much and have distant means.

This identifies the clusters of a mixture, at t = 4, for every N and d. Writes
mixture-identifiability.json into the folder given, or the current one.
"""

import sys
from pathlib import Path

import sosproof as sos
from sosproof import constraints, lemmas

i, c = sos.index("i", "N"), lemmas.parameter("c > 0")
(X,), (w, u) = sos.indexed("X", "N", "d"), sos.indexed("w u", "N")
mu, nu = sos.indexed("mu nu", "d")

# u selects the true cluster, and ν is its mean.
S, overlap = sos.norm(mu - nu) ** 2, (w * u).mean()
a, b = (X[i] - mu) @ (mu - nu), (X[i] - nu) @ (mu - nu)
moments = [sos.mean(w[i] * a**4, i) <= c * S**2, sos.mean(u[i] * b**4, i) <= c * S**2]
proof = lemmas.Proof(
    [constraints.booleanity(w), constraints.booleanity(u), moments], parameters=[X, u, nu, c]
)
both, only_w, only_u = (
    proof.have(p >= 0, by=lemmas.square(p))
    for p in (w[i] * u[i], w[i] * (1 - u[i]), u[i] * (1 - w[i]))
)
roots = [(both, (a + b) ** 2), (both, a**2 - b**2), (only_w, a**2), (only_u, b**2)]
terms = [*(sos.mean(sign * lemmas.square(p), i) for sign, p in roots), *proof.given(moments)]
bound = proof.have(overlap * S**4 <= 16 * c * S**2, by=terms, name="fourth moments")
proof.have((overlap * S**2) ** 2 <= 16 * c * overlap * S**2, by=bound * sos.mean(both, i))
theorem = proof.apply(lemmas.cancellation(overlap * S**2, 16 * c))

assert theorem.conclusion == (overlap * sos.norm(mu - nu) ** 4 <= 16 * c)
folder = Path(sys.argv[1] if sys.argv[1:] else ".")
theorem.certificate.save(folder / "mixture-identifiability.json")
