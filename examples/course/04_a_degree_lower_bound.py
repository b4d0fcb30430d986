# %% [markdown]
# # 4. A degree lower bound
#
# **Problem.** Five numbers, each 0 or 1, do not add up to 2½. What degree does it take to prove
# something so plain?

# %%
from fractions import Fraction
from math import prod

import sosproof as sos
from sosproof import plots

n, r = 5, Fraction(5, 2)
w = sos.vector("w", n)
knapsack = sos.System(booleanity=w**2 == w, total=w.sum() == r)
knapsack

# %% [markdown]
# ## A failure
#
# A refutation is a proof of −1 ≥ 0. There is none of degree 4.

# %%
result = sos.refute(knapsack, degree=4)
assert result.cause == "no-proof-of-degree"
result

# %% [markdown]
# ## Grigoriev's pseudoexpectation
#
# Write Σw = r for the equation, with n numbers wᵢ.
# If r were whole, we could choose r of the n numbers at random. Then k given ones are all chosen
# with probability r(r − 1)···(r − k + 1) / n(n − 1)···(n − k + 1). Use that formula for r = 2½
# anyway. `from_moments` has the kernel check the result exactly.


# %%
def chosen(names):
    return prod(Fraction(r - j, n - j) for j in range(len(set(names))))


pE = sos.Pseudoexpectation.from_moments(chosen, degree=4, given=knapsack)
assert pE.exact((w.sum() - r) ** 2) == 0
ax = plots.moment_matrix(pE)

# %% [markdown]
# It is no distribution: four numbers are all chosen with a negative probability. But to write that
# event as a square takes degree 8.

# %%
assert pE.exact(w[:4].prod()) == Fraction(-1, 128)

# %% [markdown]
# ## The degree that is enough
#
# If each wᵢ is 0 or 1, (Σw − 2½)² is at least 1/4. The bound that can be proved stays at 0
# until the degree passes n. Grigoriev showed that the same holds for every odd n, with r = n/2, so
# these proofs grow exponentially.

# %%
optima = {d: sos.minimize((w.sum() - r) ** 2, given=w**2 == w, degree=d) for d in (2, 4, 6)}
assert optima[4].lower_bound <= 0 < optima[6].lower_bound
ax = plots.bounds(optima)

# %% [markdown]
# ## Exercise
#
# Refute Σw = 1/2 for the same five numbers. Which is the least even degree that does it, and which
# of the formula's probabilities is negative?
#
# ### Solution
#
# Two numbers are both chosen with probability −1/80, and w₀w₁ = (w₀w₁)² is a square of degree 4.

# %%
half = [w**2 == w, w.sum() == Fraction(1, 2)]
assert [sos.refute(half, degree=d).status for d in (2, 4)] == ["unknown", "proved"]
