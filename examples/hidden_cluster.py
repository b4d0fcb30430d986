"""A tutorial on list-decodable mean estimation: where is the honest quarter of the data?

Fifty points in 20 dimensions are drawn around an unknown mean. An adversary adds 150 more: a rival
cluster, a wide cloud, and far clumps that would take up any principal components.
"""

import numpy as np

from sosproof import estimators as e

rng, axes = np.random.default_rng(0), np.eye(20)
truth = rng.normal(size=20)
X = truth + np.vstack(
    [
        rng.normal(size=(50, 20)),
        rng.normal(size=(50, 20)) + 8 * axes[0],
        4 * rng.normal(size=(50, 20)) - 8 * axes[1],
        np.repeat(40 * axes[2:12], 5, axis=0),
    ]
)


def error(points):
    return np.linalg.norm(np.atleast_2d(points) - truth, axis=1).min()


# 1. With outliers in the majority, no single answer can be right: the rival looks just as honest.
best = error(X[:50].mean(axis=0))
print(f"mean {error(X.mean(axis=0)):.2f}, and the inliers' own mean {best:.2f}")
assert error(X.mean(axis=0)) > 4 * best

# 2. A list can be right. The raw one comes from the relaxation, and polishing re-centres it.
model = e.ListDecodableMean(beta=1 / 4, sigma=1).fit(X)
print(f"{len(model.candidates_)} candidates: error {error(model.candidates_):.2f}")
print(f"before polishing: {error(model.raw_candidates_):.2f}")
assert len(model.candidates_) == 2
assert error(model.candidates_) < 1.25 * best

# 3. Minimising Σ Ẽ[w]² has spread the weight over both clusters, and left none for the rest.
shares = model.weights_.reshape(4, 50).mean(axis=1)
print("Ẽ[w] on inliers, rival, cloud and clumps:", shares.round(2))
assert shares[0] >= 1 / 4 > 10 * shares[2:].max()

# 4. The same by hand, on the two clusters and two coordinates. Conditioning on one point at a time
# drives the variance down, and the trace shows each step.
program = e.RobustMeanSDP(X[25:75, :2] - truth[:2], beta=1 / 2, sigma=1.4, rho=10)
leaves = e.round_tree(program)
print(leaves.trace)
assert leaves.trace[0].variance > 10 * leaves.trace[-1].variance
assert np.linalg.norm(leaves.candidates, axis=1).min() < 1

# 5. A few honest samples, known to be clean, choose from the list.
trusted = truth + rng.normal(size=(3, 20))
assert error(model.candidates_[model.predict([trusted.mean(axis=0)])]) == error(model.candidates_)
