# %% [markdown]
# # 7. List decoding
#
# **Problem.** Only 30% of the samples follow our line. The rest are noise, or follow lines that
# an adversary chose. No method can tell which line is ours, but can one give a short list that
# holds it?

# %%
import numpy as np
from sklearn.datasets import load_iris

from sosproof import estimators as e
from sosproof import plots

generator = np.random.default_rng(0)
X = generator.standard_normal((100, 1))
slopes = np.repeat([1.5, -1.0, 0.3], 30)
y = np.append(slopes * X[:90, 0] + generator.normal(0, 0.1, 90), generator.uniform(-3, 3, 10))

# %% [markdown]
# ## A failure
#
# Least squares gives one answer, so it must miss at least two of the lines.

# %%
(slope,) = np.linalg.lstsq(X, y)[0]
assert abs(slope - 1.5) > 1 and abs(slope + 1) > 1
slope

# %% [markdown]
# ## The list
#
# The estimator solves the system of notebook 5, rounds Ẽ to a list, and polishes each entry by
# trimmed least squares. `beta` is the share of inliers, and `rho` bounds the slope.

# %%
decoder = e.ListDecodableRegression(beta=0.3, sigma=0.1, rho=2).fit(X, y)
assert all(np.abs(decoder.candidates_ - true).min() < 0.06 for true in (1.5, -1.0, 0.3))
ax = plots.decoded(decoder, X, y)

# %% [markdown]
# ## Votes
#
# Each sample votes for Ẽ[l | wᵢ = 1], the slope given that it is an inlier. The votes gather at
# the three lines. Those in between are from samples near the origin, which fit them all.

# %%
ax = plots.votes(decoder)

# %% [markdown]
# ## Conditioning
#
# The paper rounds in another way: condition on one sample after another, until the slope has
# little variance left. The mean slope at that point is a candidate.

# %%
program = e.RobustRegressionSDP(X[::3], y[::3], beta=0.28, sigma=0.12, rho=2)
tree = e.round_tree(program, eta=0.03)
assert all(np.abs(tree.candidates - true).min() < 0.3 for true in (1.5, -1.0, 0.3))
ax = plots.variance(tree)
tree.trace

# %% [markdown]
# Our degree is far below what the paper's theorems need, so they promise nothing of these lists.
#
# ## Real data
#
# How does an iris's petal follow its sepal? These are Edgar Anderson's 150 flowers, as published by
# R. A. Fisher (1936). One line through all of them gains 1.9 cm of petal for each cm of sepal. That
# is true of no species: it mostly measures the gap between them. Ask instead for every line that a
# third of the flowers follow, to about 3 mm.

# %%
iris = load_iris(as_frame=True)
sepal, petal = iris.data[["sepal length (cm)"]], iris.data["petal length (cm)"]
trends = e.ListDecodableRegression(beta=1 / 3, sigma=0.3, fit_intercept=True).fit(sepal, petal)

flat = trends.candidates_[:, 0].argmin()
assert (trends.inliers_[flat] == (iris.target == 0)).mean() > 0.97
ax = plots.decoded(trends, sepal, petal)

# %% [markdown]
# The flat line has found *setosa*, though we hid the species. The list may also hold a line from
# one cloud to the other. It fits a third of the flowers too, so these two columns cannot rule it
# out. With this much noise the relaxation overlooks the flat line, and polishing finds it.
#
# ## Means
#
# Fifty points in 20 dimensions lie around an unknown mean. An adversary adds a rival cluster, a
# wide cloud, and far clumps that would dominate the principal components. Ẽ[w] spreads over the two
# clusters, and gives almost no weight to the other points.

# %%
generator, axes = np.random.default_rng(0), np.eye(20)
truth = generator.normal(size=20)
honest, rival, cloud = generator.normal(size=(3, 50, 20))
clumps = np.repeat(40 * axes[2:12], 5, axis=0)
points = truth + np.vstack([honest, rival + 8 * axes[0], 4 * cloud - 8 * axes[1], clumps])

means = e.ListDecodableMean(beta=1 / 4, sigma=1).fit(points)
errors = np.linalg.norm(means.candidates_ - truth, axis=1)
assert len(errors) == 2 and errors.min() < 1.25 * np.linalg.norm(honest.mean(axis=0))
assert means.weights_[100:].mean() < means.weights_[:100].mean() / 10
ax = plots.votes(means)

# %% [markdown]
# Nothing in the data tells the rival from the true cluster. To choose from the list, use a few
# samples that are known to be clean.

# %%
trusted = truth + generator.normal(size=(3, 20))
assert means.predict([trusted.mean(axis=0)]) == errors.argmin()

# %% [markdown]
# ## With no `sigma`
#
# Now measure the first column in units a thousand times smaller, and let an adversary overwrite
# half the rows with −999. The decoder measures each cluster in its own units, so the tight one
# does not hide the honest one.

# %%
units = np.r_[1000, np.ones(19)]
unaided = e.ListDecodableMean(beta=1 / 2).fit(np.vstack([honest * units, np.full((50, 20), -999)]))
assert np.allclose(unaided.candidates_[0], -999)
assert np.linalg.norm(unaided.candidates_[1] / units - honest.mean(axis=0)) < 0.3
unaided.scales_[:, :3].round(1)

# %% [markdown]
# ## Exercise
#
# A list can be proved complete afterwards. Use `decoder.certify` to show that every slope that fits
# 30 of our first samples to within 3σ is near a listed one. How near?
#
# ### Solution

# %%
certified = decoder.certify(X, y, kappa=3)
assert certified.epsilon < 0.65  # half the gap between the two closest lines
certified
