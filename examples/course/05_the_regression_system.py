# %% [markdown]
# # 5. Declaring the regression system
#
# **Problem.** Half of twelve points lie near one line through the origin, and half near another.
# Least squares gives a slope between the two, which fits nobody. How do we say "some half of the
# points fits a line" in polynomials?

# %%
import numpy as np

import sosproof as sos
from sosproof import constraints as c

generator = np.random.default_rng(0)
X = np.array([[-1.4], [-1.0], [-0.6], [0.7], [1.1], [1.3]] * 2)
y = (X[:, 0] * np.repeat([0.8, -0.5], 6) + generator.normal(0, 0.02, 12)).round(2)

# %% [markdown]
# A boolean wᵢ selects each point, and l is the slope. These are the constraints of Raghavendra and
# Yau (arXiv:1905.04660).

# %%
w, l = sos.vector("w", 12), sos.vector("l", 1)
system = sos.System(
    c.booleanity(w),
    c.cardinality(w, 6),
    c.noise(w, l, X, y, sigma=0.05),
    c.l2_minimization(w, l, X, y),
    c.scaling(l, rho=1),
)
system

# %% [markdown]
# The full relaxation of degree 4 would need a matrix with 93 rows, and that number grows with the
# square of the number of points. The *star* relaxation keeps only monomials with at most one wᵢ,
# so its matrices stay small.

# %%
relaxation = system.relax(degree_in={"l": 4}, cliques="star")
relaxation

# %% [markdown]
# ## A failure
#
# Ask for the largest slope, and Ẽ settles on one line. An adversary who planted that line has
# hidden the other from us.

# %%
greedy = relaxation.solve(minimize=-l[0])
assert greedy(w)[6:].sum() < 0.5
greedy(w).round(2)

# %% [markdown]
# ## Spreading the weight
#
# Minimising Σ Ẽ[wᵢ]² makes Ẽ cover every solution that it can. It now acts as an even mixture of
# the two lines, so its mean slope is as useless as that of least squares.

# %%
pE = relaxation.solve(minimize=sos.frobenius(w))
assert np.allclose(pE(w), 0.5, atol=0.05) and abs(pE(l[0]) - 0.15) < 0.05
pE

# %% [markdown]
# Now condition on one point being selected. The slope becomes that of the point's own line, and
# its variance vanishes.

# %%
first, last = pE.condition(w[0]), pE.condition(w[11])
assert abs(first(l[0]) - 0.8) < 0.05 and abs(last(l[0]) + 0.5) < 0.05
assert first.var(l[0]) < pE.var(l[0]) / 10
first(l[0]), last(l[0])

# %% [markdown]
# ## Exercise
#
# Ask for nine points on one line, in place of six. What does the solver say, and is that a proof?
#
# ### Solution
#
# The solver finds no pseudoexpectation. That is a numerical result, and `refute` gives the proof.

# %%
nine = sos.System(system, cardinality=c.cardinality(w, 9))
try:
    nine.relax(degree_in={"l": 4}, cliques="star").solve()
except sos.Infeasible as error:
    print(error)
assert sos.refute(nine).status == "proved"
