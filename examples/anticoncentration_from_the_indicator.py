"""Definition 8.2 from Iη: if I(⟨X, v⟩) is small on average, no large subset is flat along v.

It holds for every N and d. Writes anticoncentration-from-the-indicator.json into the folder given,
or the current one.
"""

import sys
from fractions import Fraction
from pathlib import Path

import sosproof as sos
from sosproof import anticoncentration as ac
from sosproof import constraints, lemmas

i, eta = sos.index("i", "N"), Fraction(1, 2)
(X,), (w,), (v,) = sos.indexed("X", "N", "d"), sos.indexed("w", "N"), sos.indexed("v", "d")
(tau,), indicator = sos.variables("tau"), ac.polynomial(eta)

z, S = X[i] @ v, sos.norm(v) ** 2
ball, small = S <= 1, S * sos.mean(indicator(z), i) <= tau
proof = lemmas.Proof([constraints.booleanity(w), ball, small], parameters=[X, tau])
nonnegative = proof.apply(indicator.theorems["nonnegative"], z=z)
dominates = proof.apply(indicator.theorems["dominates"], z=z)
terms = [
    proof.have(ball) * lemmas.square(w[i] * z),
    dominates * lemmas.square(w[i] * v),
    nonnegative * lemmas.square((1 - w[i]) * v),
]
theorem = proof.have(
    sos.mean(w[i] * z**2, i) >= eta**2 * (S * w.mean() - tau),
    by=[*(sos.mean(term, i) for term in terms), proof.have(small)],
)

assert theorem.putinar and theorem.degree == indicator.degree + 4
folder = Path(sys.argv[1] if sys.argv[1:] else ".")
theorem.certificate.save(folder / "anticoncentration-from-the-indicator.json")
