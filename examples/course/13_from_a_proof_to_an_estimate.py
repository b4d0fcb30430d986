# %% [markdown]
# # 13. From a proof to an estimate
#
# **Problem.** We have the sepals of 45 irises of one species. Five false rows have been added. We
# want the mean of the true rows, with a bound on the error.

# %%
import numpy as np
from sklearn.datasets import load_iris

import sosproof as sos
from sosproof import constraints

sepals = load_iris().data[:, :2]  # Fisher's data, in centimetres
data = np.r_[sepals[:45], sepals[100:105] + 8].round(1)
truth = data[:45].mean(axis=0)

# %% [markdown]
# ## A failure
#
# The mean of all the rows follows the false ones, however far they go.

# %%
np.linalg.norm(data.mean(axis=0) - truth)

# %% [markdown]
# ## One declaration
#
# We ask for a subset w of (1 − ε)·N rows, with mean μ and covariance at most σ². Nothing here
# depends on our data.

# %%
(X,), (w, u) = sos.indexed("X", "N", "d"), sos.indexed("w u", "N")
mu, nu = sos.indexed("mu nu", "d")
epsilon, sigma = sos.variables("epsilon sigma")


def subset(w, mu):
    return sos.System(
        constraints.booleanity(w),
        constraints.cardinality(w, (1 - epsilon) * sos.size("N")),
        constraints.mean(w, mu, X),
        constraints.covariance(w, mu, X, sigma),
    )


subset(w, mu)

# %% [markdown]
# ## Identifiability
#
# Any two such subsets have nearly the same mean. `examples/robust_mean_identifiability.py` derives
# that in 25 lines. Here we check that its proof is about our system, and assumes nothing else.

# %%
theorem = sos.verify(
    "robust-mean-identifiability",
    claim=(1 - 2 * epsilon) * sos.norm(mu - nu) ** 2 <= 4 * epsilon * sigma**2,
    given=[subset(w, mu), subset(u, nu), "0 < epsilon < 1/2, sigma > 0"],
)
theorem

# %% [markdown]
# ## The estimate
#
# With the data, the same declaration is a relaxation. Our estimate is Ẽ[μ].

# %%
values = {"X": data, "epsilon": 0.1, "sigma": 0.5}
pE = subset(w, mu).at(values).relax(degree_in={"mu": 4}, cliques="star").solve()
estimate = pE(sos.vector("mu", 2))
estimate

# %% [markdown]
# ## The bound
#
# For the second subset we take the true rows. `at` checks exactly that they meet the hypotheses,
# so their mean must be exact too. `apply` then checks that the proof binds this Ẽ.

# %%
exact = [sos.total(column) / 45 for column in data[:45].T]
instance = theorem.at(values, u=[1] * 45 + [0] * 5, nu=exact)
assert pE.apply(instance) >= 0

# %% [markdown]
# So (1 − 2ε)·Ẽ‖μ − ν‖² ≤ 4εσ². Variances under Ẽ are not negative, so ‖Ẽ[μ] − ν‖² is smaller
# still. The estimator never saw which rows are true: the bound holds for any subset that fits.

# %%
bound = np.sqrt(4 * 0.1 * 0.5**2 / (1 - 2 * 0.1))
assert np.linalg.norm(estimate - truth) <= bound
np.linalg.norm(estimate - truth), bound

# %% [markdown]
# ## Exercise
#
# A relaxation of degree 2 in μ is cheaper. Does the theorem still bind its solution?

# %% [markdown]
# ### Solution
#
# No. The proof has terms of degree 4 in μ, and that Ẽ gives them no value.

# %%
cheap = subset(w, mu).at(values).relax(degree_in={"mu": 2}, cliques="star").solve()
try:
    cheap.apply(instance)
except sos.InputError as error:
    print(error)
