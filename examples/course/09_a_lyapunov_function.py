# %% [markdown]
# # 9. A Lyapunov function
#
# **Problem.** In the Moore–Greitzer model of a jet engine's compressor, with a controller, x and y
# are the departures of flow and pressure from the working point. Does every start lead back there?
#
# It does if some V grows away from the origin, and falls along every trajectory. Such a V is a
# *Lyapunov function*. Both conditions are linear in the coefficients of V, so `find` can search
# for them and for the squares at once.

# %%
import numpy as np
from matplotlib import pyplot

import sosproof as sos

x, y = sos.variables("x y")


def flow(x, y):
    return [-y - 3 * x**2 / 2 - x**3 / 2, 3 * x - y]


def conditions(V, field):
    return [x**2 + y**2 <= V, sos.derivative(V, [x, y]) @ field <= -(x**2 + y**2)]


# %% [markdown]
# ## A failure
#
# For a stable linear system, a quadratic V always exists. Here the search finds none. That is only
# a numerical result, so the status is `unknown`.

# %%
V = sos.template("V", [x, y], [2])
result = sos.find(conditions(V, flow(x, y)), unknowns=V)
assert result.status == "unknown"
result

# %% [markdown]
# ## A quartic

# %%
V = sos.template("V", [x, y], [2, 3, 4])
result = sos.find(conditions(V, flow(x, y)), unknowns=V)
assert result.status == "proved"
result(V)

# %% [markdown]
# The coefficients are exact, and the certificate proves both conditions for this V. Every
# trajectory crosses the level curves of V inwards.

# %%
sos.verify(result.certificate, claim=conditions(result(V), flow(x, y)))

across, up = np.meshgrid(np.linspace(-4, 4, 200), np.linspace(-6, 6, 200))
height = sum(
    float(c) * across ** m.count("x") * up ** m.count("y") for m, c in result(V).terms.items()
)
pyplot.streamplot(across, up, *flow(across, up), color="0.7", linewidth=0.7)
curves = pyplot.contour(across, up, np.log(height), levels=10)

# %% [markdown]
# ## Exercise
#
# Every trajectory of x′ = −x + xy, y′ = −y tends to 0, yet Ahmadi, Krstic and Parrilo showed that
# no polynomial V proves it. Find a quadratic one that works on the unit disc, with `given=`.
#
# ### Solution

# %%
V = sos.template("V", [x, y], [2])
local = sos.find(conditions(V, [-x + x * y, -y]), given=x**2 + y**2 <= 1, unknowns=V)
assert local.status == "proved"
local(V)
