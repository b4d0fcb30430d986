"""Two large subsets of any data set, each with bounded covariance, have nearly the same mean.

The data are variables too. Writes robust-mean-identifiability.json into the folder given, or the
current one.
"""

import sys
from fractions import Fraction
from pathlib import Path

import numpy as np

import sosproof as sos
from sosproof import lemmas

N, d, eps = 20, 2, Fraction(1, 10)
X, size, t = sos.matrix("X", N, d), (1 - eps) * N, 2 * (1 - eps) / (1 - 2 * eps)
w, mu, u, nu = sos.vector("w", N), sos.vector("mu", d), sos.vector("u", N), sos.vector("nu", d)


def subset(w, mu):
    """w selects (1 − ε)·N points, whose mean is μ and whose covariance is at most the identity."""
    covariance = (X - mu).T * w @ (X - mu) << size * np.eye(d, dtype=int)
    return {"w": w**2 == w, "size": w.sum() == size, "mean": w @ (X - mu) == 0, "cov": covariance}


def overlap(w, mu, u, delta):
    """The points that both select lie, in sum, not far from μ along δ."""
    facts, a = subset(w, mu), (X - mu) @ delta
    # Term by term, −2t·(1 − u)·w·a <= t²·(1 − u) + w·a²; and the w·a add up to 0.
    terms = lemmas.square(t * (1 - u) + w * a)
    mean = lemmas.add(m * x for m, x in zip(proof.given(facts["mean"]), delta, strict=True))
    variance = lemmas.quadratic_form(proof.have(facts["cov"]), delta)
    claim = 2 * t * (w * u) @ a <= t**2 * eps * N + size * (delta @ delta)
    return proof.have(claim, by=[terms, mean, variance, proof.have(u.sum() == size)])


proof, delta = lemmas.Proof([subset(w, mu), subset(u, nu)]), mu - nu
sizes = proof.given([w.sum() == size, u.sum() == size])
shared = proof.have(w @ u >= (1 - 2 * eps) * N, by=[lemmas.square((1 - w) * (1 - u)), *sizes])
C = 4 * (1 - eps) / (1 - 2 * eps) ** 2
theorem = proof.have(
    delta @ delta <= C * eps,
    by=[shared * lemmas.square(delta), overlap(w, mu, u, -delta), overlap(u, nu, w, delta)],
)

assert theorem.putinar
print(f"|mu - nu|^2 <= {float(C)} * eps, at degree {theorem.degree}")
folder = Path(sys.argv[1] if sys.argv[1:] else ".")
theorem.certificate.save(folder / "robust-mean-identifiability.json")
