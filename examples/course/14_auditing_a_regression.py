# %% [markdown]
# # 14. Auditing a regression
#
# **Problem.** Ten measurements of 442 patients predict how their diabetes progressed in a year.
# Which of the coefficients would survive the loss of any four patients, or 1% of the study?

# %%
from math import comb

import numpy as np
from sklearn.datasets import load_diabetes

import sosproof as sos
from sosproof import estimators, plots

# The data of Efron, Hastie, Johnstone and Tibshirani (2004), as scikit-learn scales them.
X, y = load_diabetes(return_X_y=True, as_frame=True)


def fit(dropped=()):
    rows = np.delete(np.c_[X, np.ones(len(X))], list(dropped), axis=0)
    slopes = np.linalg.lstsq(rows, np.delete(y, list(dropped)))[0][:-1]
    return dict(zip(X.columns, slopes.round(1).tolist(), strict=True))


fit()

# %% [markdown]
# ## A failure
#
# Try dropping four patients at random, a thousand times. The coefficient of `s2`, a measure of
# cholesterol, stays well above zero.

# %%
rng = np.random.default_rng(0)
tried = [fit(rng.choice(len(X), 4, replace=False))["s2"] for _ in range(1000)]
min(tried), max(tried)

# %% [markdown]
# That shows little, since there are over a billion ways to choose the four.

# %%
comb(len(X), 4)

# %% [markdown]
# ## One proof for every choice
#
# Let wᵢ be 1 for a patient who stays, and 0 for one who goes. The fit ℓ of those who stay solves
#
# wᵢ² = wᵢ,  Σwᵢ ≥ 438,  Σwᵢ·Xᵢ·(yᵢ − ⟨Xᵢ, ℓ⟩) = 0.
#
# These are polynomial relations, so a sum of squares can bound each entry of ℓ.

# %%
audit = estimators.audit(X, y, drop=4)
audit

# %% [markdown]
# The true range of each coefficient lies between the one that is attained and the one that is
# proved. For most columns the two nearly agree.

# %%
plots.audit(audit)

# %% [markdown]
# Body mass and blood pressure are safe. But `s2` is not: the audit names four patients whose loss
# changes its sign, and it proves that three would not be enough.

# %%
s2 = list(X.columns).index("s2")
assert fit(audit.flipping[s2])["s2"] < 0 and audit.safe[s2] == 3
audit.flipping[s2], fit(audit.flipping[s2])["s2"]

# %% [markdown]
# ## Checking it
#
# A reader with the data need trust neither us nor floating point.

# %%
subject = sos.verify(audit.certificate, data=(X, y)).subject
subject["l[2]"], subject["sign of l[2]"]

# %% [markdown]
# The proof is about these very numbers. With one of them changed, it is refused.

# %%
changed = y.copy()
changed[0] += 1
try:
    sos.verify(audit.certificate, data=(X, changed))
except sos.InvalidCertificate as error:
    print(error)

# %% [markdown]
# ## Exercise
#
# Audit the loss of 5% of the patients. Why is so little proved? Then leave out the blood
# measurements `s1` to `s4`, and try again.

# %% [markdown]
# ### Solution
#
# Those four are nearly collinear, and a few patients are all that tells them apart. Without those
# patients the fit is nearly singular, and the proof pays for that in every interval.

# %%
estimators.audit(X, y, drop="5%", only="bmi", signs=False)

# %%
fewer = X.drop(columns=["s1", "s2", "s3", "s4"])
again = estimators.audit(fewer, y, drop="5%", only="bmi", signs=False)
assert again.intervals[2, 0] > 0
again
