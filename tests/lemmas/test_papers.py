"""The bundled derivations, against statements written apart and against numbers."""

from fractions import Fraction

import numpy as np
import pytest

import sosproof as sos
from sosproof.lemmas import WrongStep

BOOLEANS = "w[i]^2 = w[i], u[i]^2 = u[i]"


def test_the_robust_mean_is_sharp():
    theorem = sos.verify("robust-mean-identifiability")
    assert theorem.conclusion == sos.relation(
        "(1 - 2*epsilon)*sum((mu[k] - nu[k])^2, k in d) <= 4*epsilon*sigma^2"
    )
    # Masses 1/5, 3/5 and 1/5 at −1, 0 and 1. Each subset has variance 3/16, so σ stays a variable.
    values = {"X": [[-1], [0], [0], [0], [1]], "epsilon": 0.2, "mu": [-0.25], "nu": [0.25]}
    found = theorem.at(values, w=[1, 1, 1, 1, 0], u=[0, 1, 1, 1, 1])
    assert found.conclusion.normalized() == sos.relation("sigma^2 >= 3/16").normalized()
    with pytest.raises(WrongStep, match="is false at these values"):
        theorem.at(values, w=[1, 1, 1, 1, 0], u=[0, 1, 1, 1, 1], sigma=0.43)


def test_mixtures():
    fourth = "mean[i in N]({}[i]*⟨X[i] - {}, mu - nu⟩^4) <= c*‖mu - nu‖^4".format
    given = ["mu, nu in R^d, X in R^(N*d)", BOOLEANS, "c > 0", fourth("w", "mu"), fourth("u", "nu")]
    claim = "mean[i in N](w[i]*u[i])*‖mu - nu‖^4 <= {}*c".format
    theorem = sos.verify("mixture-identifiability", claim(16), given)
    # One point midway between the two centres attains it.
    tight = theorem.at(X=[[0]], w=[1], u=[1], mu=[-1], nu=[1], c=1)
    assert not tight.conclusion.polynomial
    assert sos.prove(claim(15), given).status == "disproved"


def test_snapping():
    given = [
        "l, m in R^d, X in R^(N*d)",
        BOOLEANS,
        "sum[i in N](w[i]*(y[i] - ⟨X[i], l⟩)^2) <= M*sigma^2",
        "sum[i in N](u[i]*(y[i] - ⟨X[i], m⟩)^2) <= M*sigma^2",
        "sum[i in N](w[i]*u[i]*(⟨X[i], l - m⟩^2 - eta^2*‖l - m‖^2)) >= -eta^2*tau*R^2*M",
    ]
    claim = "eta^2*sum[i in N](w[i]*u[i])*‖l - m‖^2 <= M*(4*sigma^2 + eta^2*tau*R^2)"
    theorem = sos.verify("snapping", claim, given)
    assert (theorem.degree, theorem.putinar) == (4, True)
    with pytest.raises(sos.InvalidCertificate, match="not among those given"):
        sos.verify("snapping", claim, given[:-1])


def test_anticoncentration_from_the_indicator():
    given = [
        "v in R^d, X in R^(N*d), w[i]^2 = w[i], ‖v‖^2 <= 1",
        "‖v‖^2*mean[i in N]((1 - ⟨X[i], v⟩^2/3)^2) <= tau",
    ]
    claim = "mean[i in N](w[i]*⟨X[i], v⟩^2) >= (‖v‖^2*mean[i in N](w[i]) - tau)/4"
    theorem = sos.verify("anticoncentration-from-the-indicator", claim, given)
    unrolled = theorem.at(X=np.arange(6).reshape(3, 2), tau=Fraction(1, 2)).flatten()
    assert (unrolled.degree, unrolled.putinar) == (8, True)


@pytest.mark.parametrize(
    "name", ["snapping", "mixture-identifiability", "robust-mean-identifiability"]
)
def test_the_files_are_small(name):
    assert len(sos.load(name).to_json()) < 20_000
