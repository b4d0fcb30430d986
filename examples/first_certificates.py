"""Rebuilds the introductory bundled certificates, in the folder given or the current one."""

import sys
from pathlib import Path

import sosproof as sos

folder = Path(sys.argv[1] if sys.argv[1:] else ".")
x, y, z = sos.variables("x y z")
a, b = sos.vector("a", 3), sos.vector("b", 3)
s = sos.vector("s", 5)
cut = sum(1 - s[i] * s[i - 1] for i in range(5)) / 2
motzkin = x**4 * y**2 + x**2 * y**4 - 3 * x**2 * y**2 + 1

proofs = {
    "quartic-rearrangement": sos.prove(x**4 + y**4 >= x**3 * y + x * y**3),
    "cauchy-schwarz-three": sos.prove((a @ b) ** 2 <= (a @ a) * (b @ b)),
    "square-on-an-interval": sos.prove(x**2 <= 1.1, [x >= -1, x <= 1]),
    "maxcut-five-cycle": sos.prove(cut <= 4, s**2 == 1),
    "knapsack-five": sos.refute([s**2 == s, s.sum() == 2.5]),
    "matrix-refutation": sos.refute([sos.psd([[x, 1], [1, y]]), x + y <= 1]),
    "six-hump-camel": sos.minimize("4x^2 - 2.1x^4 + x^6/3 + x*y - 4y^2 + 4y^4"),
}
for name, answer in proofs.items():
    assert answer.status == "proved", answer.reason
    answer.certificate.save(folder / f"{name}.json")

sos.prove(motzkin >= 0, degree=6).pseudoexpectation.save(
    folder / "motzkin-is-no-sum-of-squares.json"
)
sos.prove(y >= 0, x**2 * y >= 0).evidence.save(folder / "a-square-does-not-cancel.json")
