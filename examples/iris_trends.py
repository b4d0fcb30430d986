"""A tutorial on list-decodable regression: how does a petal's length follow the sepal's?

The data are Edgar Anderson's measurements of 150 irises, as published by R. A. Fisher (1936) and
shipped with scikit-learn. We hide the species, and look at them only to judge the result.
"""

import numpy as np
from sklearn.datasets import load_iris

import sosproof as sos
from sosproof import estimators as e

iris = load_iris()
sepal, petal, is_setosa = iris.data[:, :1], iris.data[:, 2], iris.target == 0

# 1. One line through everything says that a petal gains 1.9 cm for each cm of sepal. That is true
# of no species: it mostly measures the gap between them.
pooled = np.polyfit(sepal[:, 0], petal, 1)[0]
setosa, others = (np.polyfit(sepal[at, 0], petal[at], 1)[0] for at in (is_setosa, ~is_setosa))
print(f"least squares: slope {pooled:.2f}; by species: {setosa:.2f} and {others:.2f}")
assert pooled > 1.5 * others > 5 * setosa

# 2. Ask instead for every line that a third of the flowers follow, to about 3 mm.
model = e.ListDecodableRegression(beta=1 / 3, sigma=0.3, fit_intercept=True).fit(sepal, petal)
for (slope,), height, inliers in zip(
    model.candidates_, model.intercepts_, model.inliers_, strict=True
):
    counts = np.bincount(iris.target[inliers], minlength=3)
    print(f"petal = {slope:.2f} sepal {height:+.2f}, which explains {counts} of each species")

# Both true trends are listed, and the flat one has found setosa by itself. The list may also hold
# a line that runs from one cloud to another. It fits a third of the flowers too, so no method
# could rule it out from these two columns: that is why the answer is a list.
slopes = model.candidates_[:, 0]
assert np.abs(slopes - setosa).min() < 0.1
assert np.abs(slopes - others).min() < 0.15
assert (model.inliers_[np.abs(slopes - setosa).argmin()] == is_setosa).mean() > 0.97

# 3. The pseudoexpectation mixes all those lines. Supposing that one flower is an inlier moves it,
# though with this much noise only part of the way: here the polishing does much of the work.
w, l, pE = sos.vector("w", 150), sos.vector("l", 1), model.pseudoexpectation_
long_setosa = int(np.argmax(sepal[:, 0] * is_setosa))
given = pE.condition(w[long_setosa])
print(f"slope under the pseudoexpectation: {pE(l[0]):.2f}, variance {pE.var(l[0]):.2f}")
print(f"given the setosa with the longest sepal: {given(l[0]):.2f}")
assert given(l[0]) < pE(l[0]) - 0.2

# 4. Ask for too much, and the error says what would be enough.
try:
    e.ListDecodableRegression(beta=0.9, sigma=0.1, fit_intercept=True, degree_in=4).fit(
        sepal, petal
    )
except sos.Infeasible as error:
    print(error)
else:
    raise AssertionError("no line fits nine flowers in ten to a millimetre")
