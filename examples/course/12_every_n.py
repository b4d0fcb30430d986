# %% [markdown]
# # 12. A proof for every N
#
# **Problem.** How far from the mean can one point of a sample be? Samuelson's inequality says: at
# most √(N − 1) standard deviations. We want to prove that for every N.

# %% [markdown]
# ## A failure
#
# With a vector of variables we get one size at a time. Each proof is longer than the last, and no
# number of them covers every N.

# %%
import sosproof as sos

for n in (3, 5, 8):
    x = sos.vector("x", n)
    gaps = x - x.sum() / n
    result = sos.prove(gaps[0] ** 2 <= (n - 1) * (gaps @ gaps) / n)
    print(n, result.status, len(result.certificate.to_json()), "bytes")

# %% [markdown]
# ## Indices
#
# An index runs over N values, whatever N is. In the claim, i is free, so it means "for all i".

# %%
i, j, N = sos.index("i", "N"), sos.index("j", "N"), sos.size("N")
(x,) = sos.indexed("x", "N")
variance = sos.mean((x[j] - x.mean()) ** 2, j)
result = sos.prove((x[i] - x.mean()) ** 2 <= (N - 1) * variance)
assert result
result

# %% [markdown]
# The proof is one square, summed over an index. Kronecker's δ, which is 1 if two indices are equal
# and otherwise 0, tells the point i from the others.
#
# The constant is the best. With N − 2 the claim fails, and the counterexample says at which size.

# %%
wrong = sos.prove((x[i] - x.mean()) ** 2 <= (N - 2) * variance, N >= 3)
assert wrong.status == "disproved"
wrong.counterexample

# %% [markdown]
# ## Back to one size
#
# `at` unrolls the sums, and the kernel checks the result as an ordinary proof.

# %%
result.theorem.at(N=3, i=0)

# %% [markdown]
# ## Exercise
#
# Let w select some of the points: wᵢ² = wᵢ. If the sample has mean 0, the selected points cannot
# add up to much. Prove that E(wx)² ≤ E(w)·(1 − E(w))·E(x²), where E is the mean.

# %% [markdown]
# ### Solution

# %%
(w,) = sos.indexed("w", "N")
claim = (w * x).mean() ** 2 <= w.mean() * (1 - w.mean()) * (x * x).mean()
result = sos.prove(claim, [w**2 == w, x.mean() == 0])
assert result
result
