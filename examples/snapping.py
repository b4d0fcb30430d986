"""Snapping (Lemma 3.2): a model that fits many of the inliers is close to theirs.

Writes snapping.json into the folder given, or the current one.
"""

import sys
from fractions import Fraction
from pathlib import Path

import numpy as np

import sosproof as sos
from sosproof import anticoncentration as ac
from sosproof import constraints, lemmas

N, M, eta, sigma, R = 60, 40, Fraction(1, 4), Fraction(1, 20), 2
rng = np.random.default_rng(0)
X, planted = rng.standard_normal((N, 2)).round(2), np.array([0.6, -0.8])
y = np.r_[X[:M] @ planted + rng.normal(0, 0.04, M), rng.normal(0, 2, N - M)].round(2)

w, l = sos.vector("w", N), sos.vector("l", 2)
system = sos.System(
    constraints.booleanity(w),
    constraints.cardinality(w, M),
    constraints.noise(w, l, X, y, sigma),
    constraints.scaling(l, rho=1),
)
assert system.satisfied_by(w=[1] * M + [0] * (N - M), l=planted)

proof, gap, truth = lemmas.Proof(system), l - planted, 0 * l + planted
r, e = y - X @ l, y - X @ truth  # the residuals of l, and of the planted model
proof.have(gap @ gap <= R**2, by=[lemmas.triangle(l, -truth), *proof.given(system["scaling"])])
sample = ac.certify_sample(X[:M], eta, degree=8)
spread = proof.apply(sample.theorem, w=w[:M], v=gap / R)
apart = [lemmas.triangle(e[i], -r[i]) * proof.have(w[i] >= 0) for i in range(M)]
inliers = [proof.have(w[i] <= 1) * lemmas.square(e[i]) for i in range(M)]
outliers = [proof.have(w[i] >= 0) * lemmas.square(r[i]) for i in range(M, N)]
fit = [*proof.given([system["noise"], system["cardinality"]]), lemmas.add(outliers)]

slack, bound = sample.tau * R**2, 4 * sigma**2 / eta**2 + sample.tau * R**2
theorem = (
    proof.chain(w[:M].sum() / M * (gap @ gap))
    .le(w[:M] @ (X[:M] @ gap) ** 2 / (M * eta**2) + slack, by=spread, name="Definition 8.2")
    .le(2 * w[:M] @ (r**2 + e**2)[:M] / (M * eta**2) + slack, by=lemmas.add(apart), name="Fact 2.5")
    .le(bound, by=[lemmas.add(inliers), *fit], name="both models fit")
    .qed()
)

assert theorem.putinar and bound < R**2
print(f"overlap * |l - l'|^2 <= {float(bound):.3f} at degree {theorem.degree}; trivially {R**2}")
theorem.certificate.save(Path(sys.argv[1] if sys.argv[1:] else ".") / "snapping.json")
