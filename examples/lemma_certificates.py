"""Rebuilds the bundled Iη and lemma certificates, in the folder given or the current one."""

import sys
from fractions import Fraction
from pathlib import Path

import sosproof as sos
from sosproof import anticoncentration as ac
from sosproof import lemmas

folder = Path(sys.argv[1] if sys.argv[1:] else ".")
a, b, w = sos.variables("a b w")
(x, y), (ws, xs) = sos.indexed("x y", "d"), sos.indexed("w x", "N")
spectrum = lemmas.spectral_bounds([[2, 1, 0], [1, 3, 1], [0, 1, 5]])
at_least_zero, at_most_one = lemmas.boolean_bounds(w)

theorems = {
    "lemma-am-gm": lemmas.am_gm(3),
    "lemma-boolean-product": lemmas.boolean_product(3),
    "lemma-cancellation": lemmas.cancellation(a, "C"),
    "lemma-cauchy-schwarz": lemmas.cauchy_schwarz(x, y),
    "lemma-gaussian-moment": lemmas.gaussian_moment(x, t=2),
    "lemma-holder": lemmas.holder(ws, xs, q=4),
    "lemma-interval": lemmas.nonnegative("4x^3 - 3x + 1", -1, 1),
    "lemma-power-triangle": lemmas.power_triangle(a, b, 3),
    "lemma-triangle": lemmas.triangle(x, y, psi="psi"),
}
certificates = {name: theorem.certificate for name, theorem in theorems.items()}
certificates["lemma-boolean-bounds"] = lemmas.certificate(lower=at_least_zero, upper=at_most_one)
certificates["lemma-spectral"] = lemmas.certificate(lower=spectrum.lower, upper=spectrum.upper)
for n in (2, 4, 10, 20):
    certificates[f"anticoncentration-1-{n}"] = ac.polynomial(Fraction(1, n)).certificate
for name, certificate in certificates.items():
    certificate.save(folder / f"{name}.json")
