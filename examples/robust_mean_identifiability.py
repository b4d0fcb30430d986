"""Two large subsets of any data set, each with bounded covariance, have nearly the same mean.

It holds for every N and d. Writes robust-mean-identifiability.json into the folder given, or the
current one.
"""

import sys
from pathlib import Path

import sosproof as sos
from sosproof import constraints, lemmas

i, N = sos.index("i", "N"), sos.size("N")
(X,), (w, u) = sos.indexed("X", "N", "d"), sos.indexed("w u", "N")
mu, nu = sos.indexed("mu nu", "d")
eps, sigma = lemmas.parameter("0 < epsilon < 1/2"), lemmas.parameter("sigma > 0")


def subset(w, mu):
    """w selects (1 − ε)·N points, with mean μ and covariance at most σ²."""
    selection = constraints.booleanity(w) + constraints.cardinality(w, (1 - eps) * N)
    return selection + constraints.mean(w, mu, X) + constraints.covariance(w, mu, X, sigma)


def half(w, mu, u, nu):
    """Along μ − ν, the points that w selects vary little."""
    covariance = proof.have(constraints.covariance(w, mu, X, sigma))
    line = 2 * eps * (X[i] - mu) @ (mu - nu) + S * (eps * u[i] - q * (1 - u[i]))
    variance = lemmas.quadratic_form(covariance, eps * (mu - nu)) / N
    return [sos.mean(lemmas.square(w[i] * line), i), variance]


proof = lemmas.Proof([subset(w, mu), subset(u, nu)], parameters=[X, eps, sigma])
S, q, C = sos.norm(mu - nu) ** 2, 1 - 2 * eps, 4 * eps * sigma**2
neither = sos.mean(lemmas.square((1 - w[i]) * (1 - u[i])), i)
overlap = proof.have((w * u).mean() >= q, by=neither, name="overlap")
terms = [*half(w, mu, u, nu), *half(u, nu, w, mu), overlap * lemmas.square((1 - eps) * S)]
scaled = proof.have(eps * (1 - eps) * (C * S - q * S**2) >= 0, by=terms, name="variances")
proof.have((q * S) ** 2 <= C * q * S, by=scaled / (eps * (1 - eps)) * q)
theorem = proof.apply(lemmas.cancellation(q * S, C))

assert theorem.conclusion == ((1 - 2 * eps) * S <= 4 * eps * sigma**2)
folder = Path(sys.argv[1] if sys.argv[1:] else ".")
theorem.certificate.save(folder / "robust-mean-identifiability.json")
