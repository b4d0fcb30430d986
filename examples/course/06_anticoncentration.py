# %% [markdown]
# # 6. Iη and anticoncentration
#
# **Problem.** Take N points Xᵢ, a direction v and a large subset of the points. Can that subset
# lie almost flat against the hyperplane ⟨x, v⟩ = 0? If it can, two models that differ by v fit it
# equally well, so list decoding needs a proof that it cannot. With booleans wᵢ for the subset and
# ‖v‖² ≤ 1, Definition 8.2 of Raghavendra and Yau (arXiv:1905.04660) asks for
#
# > mean wᵢ⟨Xᵢ, v⟩² ≥ η²·‖v‖²·mean wᵢ − η²·τ,
#
# with some τ < 1. `ac.certify_sample` proves this in one call. Here we derive it step by step.

# %%
from fractions import Fraction

import numpy as np

import sosproof as sos
from sosproof import anticoncentration as ac
from sosproof import constraints, lemmas, plots

N, eta = 50, Fraction(1, 4)
X = np.random.default_rng(1).standard_normal((N, 2)).round(2)
w, v = sos.vector("w", N), sos.vector("v", 2)
system = sos.System(constraints.booleanity(w), constraints.scaling(v, rho=1))

# %% [markdown]
# One program in all 52 variables would need degree 8, and a matrix with about 300,000 rows. We
# split the claim so that a solver sees only v.
#
# ## A polynomial for the interval
#
# A point is flat if |z| < η, where z = ⟨Xᵢ, v⟩. No polynomial is the indicator of that interval,
# but Iη lies above both 0 and 1 − z²/η², and its Gaussian mean is only cη.

# %%
I = ac.polynomial(eta)
b, z = sos.variables("b z")
assert I(z) == (1 - z**2 / 3) ** 2
ax = plots.indicator(I)
I

# %% [markdown]
# A higher degree lets it follow the parabola more closely, and lowers c. A narrower interval needs
# a higher degree for the same c.

# %%
ax = plots.constants(ac.polynomial(Fraction(1, k), d) for k in (4, 10) for d in (4, 8, 16, 28))

# %% [markdown]
# ## One lemma for one point
#
# For a boolean b, we want b·z² ≥ η²·(b − I(z)). If b = 1 that is the theorem `dominates`, and if
# b = 0 it is `nonnegative`. Multiply the first by b² and the second by (1 − b)², and add them: this
# covers both cases at once. The factors η² are found for us, and b² = b need not be cited.

# %%
nonnegative, dominates = I.theorems["nonnegative"], I.theorems["dominates"]
cases = [dominates * lemmas.square(b), nonnegative * lemmas.square(1 - b)]
lemma = lemmas.Proof(b**2 == b).have(b * z**2 >= eta**2 * (b - I(z)), by=cases)
assert lemma.putinar and lemma.degree == 6
lemma

# %% [markdown]
# ## A failure
#
# The claim has ‖v‖² where the lemma has 1. It is tempting to use 1 − I(z) ≥ ‖v‖²·(1 − I(z)), as
# the paper does. That is false where I(z) > 1, and the prover shows such a point.

# %%
try:
    lemmas.Proof(v @ v <= 1).have(1 - I(z) >= (v @ v) * (1 - I(z)), name="shrink")
except lemmas.WrongStep as error:
    point = error.counterexample
    print(error)
assert I(point["z"]) > 1

# %% [markdown]
# Instead we multiply w·z² by ‖v‖². That can only lower it, since w·z² ≥ 0 and ‖v‖² ≤ 1. Only then
# do we use the lemma.
#
# ## Every point
#
# `apply` puts wᵢ for b and ⟨Xᵢ, v⟩ for z, and proves b² = b from the system. The saved proof
# holds the lemma once, however many points use it.

# %%
proof, Z = lemmas.Proof(system), X @ v
each = lemmas.add(proof.apply(lemma, b=w[i], z=Z[i]) for i in range(N))
signs = lemmas.add(proof.have(w[i] >= 0) * lemmas.square(Z[i]) for i in range(N))

# %% [markdown]
# What is left is the sample's mean of I, a polynomial in v alone. Its maximum on the ball gives τ.

# %%
mean = sos.total(I(p) for p in Z) / N
best = sos.maximize((v @ v) * mean, given=v @ v <= 1, degree=6)
tau = best.upper_bound
assert tau < 1

# %% [markdown]
# ## The chain
#
# The result is a Putinar proof of degree 8, so the inequality also holds under every
# pseudoexpectation of that degree.

# %%
selected = w @ Z**2 / N
theorem = (
    proof.chain(selected)
    .ge((v @ v) * selected, by=signs * proof.have(v @ v <= 1))
    .ge(eta**2 * (v @ v) * (w.sum() / N - mean), by=each * lemmas.square(v))
    .ge(eta**2 * (v @ v) * w.sum() / N - eta**2 * tau, by=best.theorem)
    .qed()
)
assert theorem.putinar and theorem.degree == 8
sos.verify(theorem.certificate, claim=theorem.conclusion, given=system)

# %% [markdown]
# `certify_sample` follows the same steps, and also fits I to the sample, so its τ is lower.
# `examples/snapping.py` goes on from here: any model that fits many inliers is close to theirs.

# %%
assert ac.certify_sample(X, eta, degree=4).tau < tau

# %% [markdown]
# ## Exercise
#
# Try your own Iη: for which a is (1 − z²/a)² valid at η = 1/4, and does any beat a = 3? `ac.check`
# proves the least c, or names the condition that fails.
#
# ### Solution
#
# Near 0 it must fall no faster than the parabola, so a ≥ 2η². Its Gaussian mean is
# 1 − 2/a + 3/a², which is least at a = 3.

# %%
assert ac.check("(1 - 9*z^2)^2", eta).condition == "dominates"
least = {a: ac.check((1 - z**2 / a) ** 2, eta).least_c for a in (2, 3, 4)}
assert min(least, key=least.get) == 3
least
