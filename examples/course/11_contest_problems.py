# %% [markdown]
# # 11. Contest problems
#
# **Problem.** Nesbitt's inequality says that a/(b + c) + b/(c + a) + c/(a + b) ≥ 3/2 for positive
# numbers. Clearing its denominators by hand invites mistakes. So we paste it as it is printed.

# %%
import sosproof as sos

nesbitt = r"\sum_{cyc} \frac{a}{b + c} \ge \frac32"
result = sos.prove(nesbitt, "a, b, c > 0")
assert result
result

# %% [markdown]
# Each fraction has become a variable, such as t with t·(b + c) = 1. The proof shows that the
# denominators are positive, multiplies through, and ends with a sum of squares. Its file keeps the
# statement, so a reader can check it against the page.

# %%
result.certificate.save("nesbitt.json")
sos.verify("nesbitt.json", claim=nesbitt, given="a, b, c > 0")

# %% [markdown]
# ## Roots
#
# If a + b + c = 3, then √(a² + 3) + √(b² + 3) + √(c² + 3) ≥ 6. The search puts two terms on each
# side and squares, until no root is left. That leaves a polynomial of degree 8. It orders the
# variables, and cuts the triangle into pieces on which no coefficient is negative.

# %%
roots = sos.prove("cyc(sqrt(a^2 + 3)) >= 6", "a, b, c >= 0, a + b + c = 3")
assert roots
roots.reason

# %% [markdown]
# ## Whole numbers and irrational ones
#
# Some claims hold only for whole numbers. Others fail only at points that no fraction reaches.

# %%
assert sos.prove("m^2 + m*n + n^2 >= m + n", integers="m n")
assert sos.prove("m^2 + m*n + n^2 >= m + n").status == "disproved"
sos.prove("x^2 + 4/x^2 > 4").counterexample

# %% [markdown]
# ## A failure
#
# Hypotheses are easily lost when a problem is copied. Without positivity, Nesbitt's claim is false.
# The counterexample is exact, and all the fractions are defined there.

# %%
careless = sos.prove(nesbitt)
assert careless.status == "disproved"
careless.counterexample

# %% [markdown]
# ## Exercise
#
# For positive x, how small can x² + 2/x be? Find a bound, and then prove it.

# %% [markdown]
# ### Solution

# %%
least = sos.minimize("x^2 + 2/x", "x > 0")
assert least.lower_bound == 3
assert sos.prove("x^2 + 2/x >= 3", "x > 0")
least.minimizers
