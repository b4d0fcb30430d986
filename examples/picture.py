"""Draws the README's picture.png, in the folder given or the current one."""

import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from sosproof import anticoncentration as ac
from sosproof import estimators, plots

generator = np.random.default_rng(0)
X = generator.uniform(-2, 2, (150, 1))
on_lines = np.repeat([1.5, -1.0, 0.3], 36) * X[:108, 0] + generator.normal(0, 0.08, 108)
y = np.append(on_lines, generator.uniform(-3, 3, 42))
decoder = estimators.ListDecodableRegression(beta=0.24, sigma=0.08, rho=2).fit(X, y)

figure = Figure(figsize=(11, 3.9), layout="constrained")
left, right = figure.subplots(1, 2)
plots.indicator(ac.polynomial(Fraction(1, 10)), left)
left.set_title("Proved exactly: Iη lies above 0 and the parabola")
plots.decoded(decoder, X, y, right)
right.set_title("List decoding: each line holds 24% of the data")
right.legend(loc="upper center", ncols=4, fontsize="small", columnspacing=0.8, frameon=False)
right.set(xlabel="x", ylim=(-3.3, 4))
figure.savefig(Path(sys.argv[1] if sys.argv[1:] else ".") / "picture.png", dpi=130)
