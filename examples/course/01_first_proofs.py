# %% [markdown]
# # 1. First proofs
#
# **Problem.** Is x⁴ + y⁴ ≥ x³y + xy³ for all real x and y? No amount of testing settles that.
# But a square is never negative, so it is enough to write the difference as a sum of squares.

# %%
import sosproof as sos

x, y = sos.variables("x y")
result = sos.prove(x**4 + y**4 >= x**3 * y + x * y**3)
assert result.status == "proved"
result

# %% [markdown]
# Open the proof above, and expand its squares by hand. A numerical solver found them, but nothing
# rests on it: a small checker, the kernel, has compared both sides in exact fractions.
#
# ## Hypotheses
#
# A hypothesis g ≥ 0 may be multiplied by a sum of squares, and an equation by anything. Such an
# identity is a *Putinar proof*. Its *degree* is that of its highest term. The display shows
# it under the sign ⊢, which is read "proves".

# %%
result = sos.prove(x * y <= 1, given=x**2 + y**2 <= 2)
result.certificate

# %% [markdown]
# A proof is a file. Anyone can check it against the claim that they care about, with no solver.

# %%
result.certificate.save("product.json")
sos.verify("product.json", claim="x*y <= 1", given="x^2 + y^2 <= 2")

# %% [markdown]
# ## A failure
#
# Tighten the claim a little, and it is false. The answer is then a counterexample: an exact point
# where the claim fails.

# %%
result = sos.prove(x * y <= 0.999, given=x**2 + y**2 <= 2)
assert result.status == "disproved"
result

# %% [markdown]
# The third answer is `unknown`, when there is neither a proof nor a point. The next notebook
# meets it.
#
# ## Exercise
#
# Find the largest c with x⁴ + y⁴ ≥ 4xy + c, and a proof of it. `sos.minimize` proves lower bounds.
#
# ### Solution

# %%
lowest = sos.minimize(x**4 + y**4 - 4 * x * y)
assert lowest.lower_bound == lowest.upper_bound == -2
lowest
