# %% [markdown]
# # 8. Three kinds of robustness
#
# **Problem.** Two thousand sensors each report two numbers. We want their mean, and three things
# can go wrong: some reports are false, the honest ones have heavy tails, or the reports are
# confidential. Does one idea serve for all three?

# %%
import numpy as np

import sosproof as sos
from sosproof import estimators as e
from sosproof import plots

generator = np.random.default_rng(1)
truth = np.array([20.0, 50.0])
honest = truth + generator.standard_t(3, (2000, 2)) / np.sqrt(3)  # heavy tails, variance 1


def error(estimate):
    return np.linalg.norm(estimate - truth)


assert error(honest.mean(axis=0)) < 0.05

# %% [markdown]
# ## A failure
#
# An adversary moves a tenth of the rows. The mean follows them, and even the median drifts, by an
# amount that grows with the square root of the number of columns.

# %%
spoiled = honest.copy()
spoiled[:200] += 30

assert error(spoiled.mean(axis=0)) > 4
assert error(e.median(spoiled)) > 0.09

# %% [markdown]
# ## False rows
#
# To move the mean, the false rows must also raise the variance in that direction. A filter looks
# for such a direction, and takes weight from the rows at its end. Our honest rows are not Gaussian,
# so we use the filter that assumes only a bound on their covariance.

# %%
fit = e.BoundedCovarianceMean(contamination=0.1, sigma=1, certify=True).fit(spoiled)

assert error(fit.location_) < 0.2
assert fit.support_[200:].all() and not fit.support_[:200].any()

# %% [markdown]
# There is no need to trust the filter. Its certificate proves that the rows it kept vary by at most
# λ about its answer, in every direction: the answer is a *spectral centre*. A bound on the error
# follows from that, and from an assumption about the honest rows, which no table can confirm.

# %%
theorem = sos.verify(fit.certificate_, data=spoiled)

assert error(fit.location_) < theorem.subject["distance"] < 1.5
theorem

# %% [markdown]
# One direction was enough there. False rows in several directions take several rounds, as in these
# 50 Gaussian columns.

# %%
wide = generator.standard_normal((2000, 50))
wide[:200, :5] += np.repeat(np.diag([18, 14, 11, 9, 7]), 40, axis=0)

fit = e.FilteredMean(contamination=0.1, sigma=1).fit(wide)
assert np.linalg.norm(fit.location_) < np.linalg.norm(wide.mean(axis=0)) / 2
ax = plots.filter_rounds(fit)

# %% [markdown]
# ## Heavy tails
#
# Even with no adversary, a heavy tail now and then yields a row that ruins the mean. Here is such a
# sample.

# %%
unlucky = honest.copy()
unlucky[7] = [900, -1500]

assert error(unlucky.mean(axis=0)) > 0.8

# %% [markdown]
# Deal the rows into buckets and average each. One wild row spoils one bucket, so a median of the
# bucket means ignores it. The descent then looks for a *combinatorial centre*: a point that most
# buckets lie close to along every direction. It proves that too.

# %%
assert error(e.median_of_means(unlucky)) < 0.06

fit = e.DescentMean(certify=True).fit(unlucky)
subject = sos.verify(fit.certificate_, data=unlucky).subject

assert error(fit.location_) < 0.06 and subject["distance"] < 0.5

# %% [markdown]
# ## Privacy
#
# That mean gave away more than its error: anyone who knows the other rows can work out row 7. A
# private estimate must be nearly as likely with any one row replaced. These cells need the
# `privacy` extra.
#
# The bounds now have to come from what we knew before we saw the table. Say that the mean is within
# 5 of (18, 48), and that the standard deviation is at most 1. The simplest way is to clip the rows
# to a ball and add noise.

# %%
known = {"centre": [18, 48], "radius": 5, "sigma": 1}

assert error(e.ClippedMean(epsilon=1, **known).fit(unlucky).location_) < 1

# %% [markdown]
# The other way reuses the combinatorial centre. One row changes the count of far buckets by at most
# 1, so a point may be drawn at random with a preference for low counts. `CoverMean` draws it from a
# grid. The mechanism of Hopkins, Kamath and Majid runs the descent, and draws each step that way.

# %%
assert error(e.CoverMean(epsilon=1, **known).fit(unlucky).location_) < 1
assert error(e.HKMMean(epsilon=4, **known).fit(unlucky).location_) < 1

# %% [markdown]
# Each of these three fits spent its own budget, so publishing them all costs ε = 6. None comes with
# a certificate, which would reveal the rows.
#
# ## Exercise
#
# Does the median of means also survive the 200 false rows? Count the buckets that they spoil, and
# then tell it the `contamination`.
#
# ### Solution
#
# By default there are so few buckets that each holds false rows. There must be more than twice as
# many buckets as false rows.

# %%
assert error(e.median_of_means(spoiled)) > 3
assert error(e.median_of_means(spoiled, contamination=0.1)) < 0.6
