# %% [markdown]
# # 4. A degree lower bound
#
# **Problem.** Five numbers, each 0 or 1, do not add up to 2½. What degree does it take to prove
# something so plain?

# %%
from fractions import Fraction
from itertools import combinations
from math import prod

import networkx as nx

import sosproof as sos
from sosproof import combinatorial, plots

n, r = 5, Fraction(5, 2)
w = sos.vector("w", n)
knapsack = sos.System(booleanity=w**2 == w, total=w.sum() == r)
knapsack

# %% [markdown]
# ## A failure
#
# A refutation is a proof of −1 ≥ 0. There is none of degree 4.

# %%
result = sos.refute(knapsack, degree=4)
assert result.cause == "no-proof-of-degree"
result

# %% [markdown]
# ## Grigoriev's pseudoexpectation
#
# Write Σw = r for the equation, with n numbers wᵢ.
# If r were whole, we could choose r of the n numbers at random. Then k given ones are all chosen
# with probability r(r − 1)···(r − k + 1) / n(n − 1)···(n − k + 1). Use that formula for r = 2½
# anyway. `from_moments` has the kernel check the result exactly.


# %%
def chosen(names):
    return prod(Fraction(r - j, n - j) for j in range(len(set(names))))


pE = sos.Pseudoexpectation.from_moments(chosen, degree=4, given=knapsack)
assert pE.exact((w.sum() - r) ** 2) == 0
ax = plots.moment_matrix(pE)

# %% [markdown]
# It is no distribution: four numbers are all chosen with a negative probability. But to write that
# event as a square takes degree 8.

# %%
assert pE.exact(w[:4].prod()) == Fraction(-1, 128)

# %% [markdown]
# ## The degree that is enough
#
# If each wᵢ is 0 or 1, (Σw − 2½)² is at least 1/4. The bound that can be proved stays at 0
# until the degree passes n. Grigoriev showed that the same holds for every odd n, with r = n/2, so
# these proofs grow exponentially.

# %%
optima = {d: sos.minimize((w.sum() - r) ** 2, given=w**2 == w, degree=d) for d in (2, 4, 6)}
assert optima[4].lower_bound <= 0 < optima[6].lower_bound
ax = plots.bounds(optima)

# %% [markdown]
# ## The least degree
#
# `least_degree` tries each degree in turn. It returns the first refutation, together with an exact
# pseudoexpectation of the degree below.

# %%
found = sos.least_degree(knapsack)
assert (found.degree, found.pseudoexpectation.degree) == (6, 5)
found

# %% [markdown]
# `combinatorial` builds the other systems on which lower bounds are taught. The pigeonhole
# principle is hard for resolution, but sums of squares can count: its degree stays at 2. Parity is
# harder.

# %%
systems = {
    "4 pigeons in 3 holes": combinatorial.pigeonhole(4, 3),
    "6 pigeons in 5 holes": combinatorial.pigeonhole(6, 5),
    "2 colours for a pentagon": combinatorial.colouring(nx.cycle_graph(5), 2),
    "3, 5 and 7 make no 9": combinatorial.knapsack([3, 5, 7], 9),
    "four clauses on two bits": combinatorial.cnf([[1, 2], [1, -2], [-1, 2], [-1, -2]]),
    "Tseitin on K₄": combinatorial.tseitin(nx.complete_graph(4)),
}
degrees = {name: sos.least_degree(system).degree for name, system in systems.items()}
assert list(degrees.values()) == [2, 2, 2, 3, 2, 4]
degrees

# %% [markdown]
# A claim has a least degree too. No cut of a pentagon has more than 4 edges, but below degree 4 a
# pseudoexpectation cuts more.

# %%
cut, signs = combinatorial.max_cut(nx.cycle_graph(5))
found = sos.least_degree(signs, claim=cut <= 4)
assert found.degree == 4
assert found.pseudoexpectation.exact(cut) > 4

# %% [markdown]
# ## Exercise
#
# Refute Σw = 1/2 for the same five numbers. Which is the least even degree that does it, and which
# of the formula's probabilities is negative?
#
# ### Solution
#
# Two numbers are both chosen with probability −1/80, and w₀w₁ = (w₀w₁)² is a square of degree 4.

# %%
half = [w**2 == w, w.sum() == Fraction(1, 2)]
assert [sos.refute(half, degree=d).status for d in (2, 4)] == ["unknown", "proved"]

# %% [markdown]
# ## Exercise, graded
#
# Give each edge of the Petersen graph a sign. The three signs at node 0 are to multiply to −1, and
# those at every other node to 1. That is Tseitin's system. It has no solution, since the product of
# all ten equations holds each sign twice. Show that it has no refutation of degree 4.
#
# Write a formula for Ẽ of a product of distinct edges, given their names. `grade` accepts any
# formula that is right, and otherwise says what is wrong.

# %%
graph = nx.petersen_graph()
tseitin = combinatorial.tseitin(graph, odd=[0])
star = {v: {f"x[{min(u, v)},{max(u, v)}]" for u in graph[v]} for v in graph}
sign = {v: -1 if v == 0 else 1 for v in graph}


def grade(formula):
    try:
        pE = sos.Pseudoexpectation.from_moments(formula, degree=4, given=tseitin)
        sos.verify(pE, given=tseitin, degree=4)
    except sos.Error as error:
        return f"wrong: {error}"
    return "right"


# %% [markdown]
# Independent random signs ignore the equations.


# %%
def independent(edges):
    return 0 if edges else 1


assert "violates the hypothesis" in grade(independent)
grade(independent)

# %% [markdown]
# The next attempt gives the three edges at each node their sign. It meets every equation, but is
# still no pseudoexpectation. Find the square that it makes negative, and repair the formula.


# %%
def stars(edges):
    return next((sign[v] for v in graph if star[v] == set(edges)), independent(edges))


assert "negative" in grade(stars)
grade(stars)

# %% [markdown]
# ### Solution
#
# Let the edge e join u, whose other edges are a and b, to v, whose other edges are c and d. If both
# nodes have the sign 1, then ab = e = cd. But `stars` has Ẽ[abcd] = 0, so Ẽ[(ab + cd − 2e)²] = −2.
# The repair is to multiply the equations of two nodes, wherever that leaves four edges.


# %%
def derived(edges):
    for u, v in combinations(graph, 2):
        if star[u] ^ star[v] == set(edges):
            return sign[u] * sign[v]
    return stars(edges)


assert grade(derived) == "right"
