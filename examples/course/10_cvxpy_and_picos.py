# %% [markdown]
# # 10. Using cvxpy and PICOS
#
# **Problem.** You have a solver that you like, behind cvxpy or PICOS. Can it do the numerical
# work, and the answer still be a proof? We bound the six-hump camel, a test function with six local
# minima, on a box.

# %%
from fractions import Fraction

import sosproof as sos

camel = sos.polynomial("4x^2 - 2.1x^4 + x^6/3 + x*y - 4y^2 + 4y^4")
system = sos.System("x^2 <= 4", "y^2 <= 1")
relaxation = system.relax(degree=6)

problem = relaxation.to_cvxpy(minimize=camel)
problem.solve(solver="SCS")

# %% [markdown]
# That is an ordinary `cvxpy.Problem`, and its value is a float. The solved problem holds more. Its
# primal solution is a pseudoexpectation, here an even mixture of the two lowest points.

# %%
pE = relaxation.pseudoexpectation(problem)
assert abs(pE("x")) < 1e-3 and abs(pE("y^2") ** 0.5 - 0.7127) < 1e-3
pE

# %% [markdown]
# Its dual solution is nearly a sum of squares. Rounding makes it exactly one, for a bound that is
# a little lower, and the kernel checks it.

# %%
certificate = relaxation.certificate(problem, minimize=camel)
theorem = sos.verify(certificate, given=system)
bound = camel - theorem.conclusion.polynomial
assert -1.032 < float(bound.constant) < -1.031628
theorem

# %% [markdown]
# ## A failure
#
# The minimum is −1.03162845349. Claim a bound that is false in the tenth digit. The solver reports
# "optimal", with a margin that is zero to its accuracy, and may even be positive. No rounding can
# make a proof of that.

# %%
false = camel >= Fraction("-1.031628453")
problem = relaxation.to_cvxpy(prove=false)
margin = problem.solve(solver="SCS")
assert problem.status == "optimal" and abs(margin) < 1e-4

try:
    relaxation.certificate(problem, prove=false)
except sos.SolverError as error:
    print(error)
assert sos.prove(false, given=system).status == "disproved"

# %% [markdown]
# ## Exercise
#
# Prove camel ≥ −1.04 through PICOS, which needs the `picos` extra. Only the export changes.
#
# ### Solution

# %%
claim = camel >= -1.04
problem = relaxation.to_picos(prove=claim)
problem.solve(solver="cvxopt")
sos.verify(relaxation.certificate(problem, prove=claim), claim=claim, given=system)
