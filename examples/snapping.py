"""The core of Lemma 3.2, snapping: a model that fits many of the inliers is close to theirs.

It holds for every N and d. Writes snapping.json into the folder given, or the current one.
"""

import sys
from pathlib import Path

import sosproof as sos
from sosproof import constraints, lemmas

(X,), (y, w, u) = sos.indexed("X", "N", "d"), sos.indexed("y w u", "N")
l, m = sos.indexed("l m", "d")
M, sigma, eta, tau, R = sos.variables("M sigma eta tau R")

# u selects the true inliers, and m is their model.
r, e, distance = y - X @ l, y - X @ m, sos.norm(l - m) ** 2
fits = [w @ r**2 <= M * sigma**2, u @ e**2 <= M * sigma**2]
spread = (w * u) @ (X @ (l - m)) ** 2 >= eta**2 * (distance * (w @ u) - tau * R**2 * M)
proof = lemmas.Proof(
    [constraints.booleanity(w), constraints.booleanity(u), fits, spread],
    parameters=[X, y, u, m, M, sigma, eta, tau, R],
)
both, only_w, only_u = w * u * (r + e), w * (1 - u) * r, u * (1 - w) * e
theorem = proof.have(
    eta**2 * (w @ u) * distance <= M * (4 * sigma**2 + eta**2 * tau * R**2),
    by=[*map(lemmas.square, (both, only_w, only_u)), *proof.given([fits, spread])],
)

assert theorem.putinar and theorem.degree == 4
theorem.certificate.save(Path(sys.argv[1] if sys.argv[1:] else ".") / "snapping.json")
