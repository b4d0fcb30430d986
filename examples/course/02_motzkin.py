# %% [markdown]
# # 2. Motzkin's polynomial
#
# **Problem.** Every sum of squares is nonnegative. Is every nonnegative polynomial a sum of
# squares? Take M = x⁴y² + x²y⁴ + 1 − 3x²y².
#
# It is nonnegative: the mean of x⁴y², x²y⁴ and 1 is at least the cube root of their product,
# which is x²y².

# %%
import sosproof as sos
from sosproof import plots

x, y = sos.variables("x y")
M = x**4 * y**2 + x**2 * y**4 + 1 - 3 * x**2 * y**2

# %% [markdown]
# ## A failure
#
# Squares that add up to M have degree 6 at most, since their top terms cannot cancel. So
# `degree=6` asks whether M is a sum of squares at all.

# %%
result = sos.prove(M >= 0, degree=6)
assert result.status == "unknown" and result.cause == "no-proof-of-degree"
result

# %% [markdown]
# ## Why not
#
# Suppose that M = Σ q², and ask which monomials the q may hold.
#
# 1. On each axis M is 1, so each q is bounded there, and hence constant. That rules out x, x², x³,
#    y, y² and y³, and leaves q = a + b·xy + c·x²y + d·xy².
# 2. In q², the monomial x²y² arises in just one way: as (b·xy)².

# %%
a, b, c, d = sos.variables("a b c d")
(a + b * x * y + c * x**2 * y + d * x * y**2) ** 2

# %% [markdown]
# So the coefficient of x²y² in Σ q² is Σ b² ≥ 0. In M it is −3.
#
# The answer above holds the same argument, in a form that the kernel has checked: a linear map Ẽ
# from polynomials to numbers that is nonnegative on every square, and negative on M.

# %%
E = result.pseudoexpectation
assert E((x * y - 1) ** 2) >= 0 and E((x**2 * y - 5 * y) ** 2) >= 0
assert E(M) < 0
E(M)

# %% [markdown]
# Ẽ[q²] is a quadratic form in the coefficients of q. Its matrix has no negative eigenvalue, which
# covers all squares at once. No true average of M is negative, so Ẽ is a *pseudo*expectation.

# %%
ax = plots.spectrum(E)

# %% [markdown]
# ## A proof with a multiplier
#
# If m > 0 and m·M is a sum of squares, then M ≥ 0. With no `degree`, the search tries that too.

# %%
result = sos.prove(M >= 0)
assert result.status == "proved" and not result.theorem.putinar
result.certificate

# %% [markdown]
# ## Exercise
#
# Is M + 100 a sum of squares? Decide from the two steps above, and then ask. What about M with
# its −3 changed to 0?
#
# ### Solution
#
# A constant changes neither step. With 0 for −3, each term is a square already.

# %%
assert sos.prove(M + 100 >= 0, degree=6).pseudoexpectation is not None
assert sos.prove(M + 3 * x**2 * y**2 >= 0, degree=6).status == "proved"
