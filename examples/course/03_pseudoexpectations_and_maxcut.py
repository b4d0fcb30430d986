# %% [markdown]
# # 3. Pseudoexpectations and MaxCut
#
# **Problem.** Colour the corners of a pentagon with signs sᵢ = ±1. At most 4 of its 5 edges can
# join different signs, since the cycle is odd. Can a proof of degree 2 see that?

# %%
import numpy as np

import sosproof as sos
from sosproof import plots

s = sos.vector("s", 5)
cut = sum(1 - s[i] * s[i - 1] for i in range(5)) / 2
signs = sos.System(signs=s**2 == 1)
signs.relax(degree=2)

# %% [markdown]
# A *pseudoexpectation* of degree d is a linear map Ẽ on polynomials up to that degree, with
# Ẽ[1] = 1, that is nonnegative on squares and respects the constraints. Every distribution over
# solutions gives one. A solver can search over all pseudoexpectations, though not over all
# distributions. That easier problem is called the *relaxation*.
#
# ## A failure

# %%
pE = signs.relax(degree=2).solve(minimize=-cut)
assert abs(pE(cut) - 2.5 * (1 + np.cos(np.pi / 5))) < 1e-6  # 4.52
pE

# %% [markdown]
# It claims an average cut of 4.52, which no distribution has. Applying Ẽ to a proof of degree 2
# would give Ẽ[cut] ≤ 4, so there is none. The matrix shows how Ẽ does it: each sign acts as a
# unit vector in a plane, 144° from its neighbours.

# %%
ax = plots.moment_matrix(pE)

# %% [markdown]
# ## Rounding
#
# Ẽ is not a distribution, but it still leads to a good cut. Draw from the Gaussian with the same
# first two moments, and take signs. Goemans and Williamson showed that, on any graph, this cuts at
# least 0.878·Ẽ[cut] edges on average.

# %%
drawn = np.sign(pE.sample(s, size=200))
cuts = (drawn != np.roll(drawn, 1, axis=1)).sum(axis=1)
assert cuts.max() == 4 and cuts.mean() >= 0.878 * pE(cut)

# %% [markdown]
# ## A higher degree
#
# At degree 4, Ẽ must be nonnegative on more squares, and it can no longer claim a cut above 4.

# %%
optima = {d: sos.maximize(cut, given=signs, degree=d) for d in (2, 4)}
assert optima[2].upper_bound > 4.5 and optima[4].upper_bound == 4
ax = plots.bounds(optima)

# %% [markdown]
# ## Exercise
#
# At degree 4 the best Ẽ treats +1 and −1 alike, so Ẽ[s] = 0 says nothing. Condition it on s₀ = 1,
# with `condition(1 + s[0])`. Predict Ẽ[s₁] first: how often does a best cut include a given edge?
#
# ### Solution
#
# Four times in five, so Ẽ[s₁] = 1/5 − 4/5. Conditioning lowers the degree of Ẽ by two.

# %%
given = signs.relax(degree=4).solve(minimize=-cut).condition(1 + s[0])
assert given.degree == 2 and abs(given(s[1]) + 3 / 5) < 1e-3
given
