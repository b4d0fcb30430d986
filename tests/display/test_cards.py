"""What a notebook shows."""

import html
import re
from fractions import Fraction

import numpy as np
import pytest
from IPython.core.formatters import DisplayFormatter
from proofs import squares

import sosproof as sos
from sosproof import anticoncentration as ac
from sosproof import constraints, estimators, lemmas
from sosproof.core.kernel import Identity

x, y = sos.variables("x y")
(odd,) = sos.variables(["<img>"])
POINTS = np.random.default_rng(0).normal(size=(30, 2)).round(1)


TWO_POINTS = [{"x": 0, "y": 2}, {"x": 2, "y": 3}]


def regression():
    return estimators.RobustRegressionSDP(POINTS[:8], POINTS[:8, 0], 0.5, 0.1, 2, degree_in=2)


def finished(batch):
    batch.run(n_jobs=1)
    return batch


CARDS = {
    "37x2−y": lambda: 3 * x**2 / 7 - y,
    "(≈3.333333·10299)x": lambda: x * Fraction(10**300, 3),
    "<img>≥1": lambda: odd >= 1,
    "(x11y)⪰0": lambda: sos.psd([[x, 1], [1, y]]),
    "Arrayofshape(2,)v0v1": lambda: sos.vector("v", 2),
    "Givenx≥1Claimx≥0⊢1": lambda: sos.prove(x >= 0, x >= 1).theorem,
    "provedthekernelchecked": lambda: sos.prove(odd**2 >= 0),
    "theclaimisfalseatx=": lambda: sos.prove(x >= 1),
    "noPutinarproofofdegree6": lambda: sos.verify("motzkin-is-no-sum-of-squares"),
    "minimum≥−1(proved)": lambda: sos.minimize(x**2 - 2 * x),
    "c=2": lambda: sos.find("(x + y)^2 <= c*(x^2 + y^2)", unknowns="c", minimize="c"),
    "invalidstep0": lambda: sos.Certificate({"claim": Identity(x >= 0, (squares((1, x)),))}),
    "1of1finished,1proved<img>": lambda: finished(sos.Batch({"<img>": x**2 >= 0})),
    "Proofinprogress,whichknowsx≥1": lambda: lemmas.Proof(x >= 1),
    "Chainwhoselinksarex≥0": lambda: lemmas.Proof(x >= 1).chain(x).ge(0),
    "low1high3": lambda: lemmas.spectral_bounds([[2, 1], [1, 2]]),
    "η14c83cη23": lambda: ac.polynomial(Fraction(1, 4)),
    "leastc83": lambda: ac.check("(1 - z^2/3)^2", eta=0.25, c=2),
    "SampleBoundtau": lambda: ac.certify_sample(POINTS, 0.25),
    "MomentBoundbound": lambda: ac.certify_moments(POINTS),
    "<img>1<img>≥0": lambda: sos.System(**{"<img>": odd >= 0}),
    "ball2x2≤1": lambda: sos.System(ball=x**2 <= 1)["ball"],
    "blockssize13×312×2": lambda: sos.System(x**2 <= 1).relax(4),
    "1xy1112.5x123y2.536.5": lambda: sos.Pseudoexpectation.from_distribution(TWO_POINTS),
    "violationsquares": lambda: sos.System(x**2 == 1).relax(2).solve().report(),
    "cardinality1w0+w1": regression,
    "givenprobabilityvariance": lambda: estimators.votes(regression()),
    "convergedTrue": lambda: estimators.filtered_mean(POINTS, sigma=1),
}


def shown(thing):
    data, _ = DisplayFormatter().format(thing)
    return data["text/html"], data["text/plain"]


def words(markup):
    return re.sub(r"\s|`", "", html.unescape(re.sub(r"(?s)<style>.*?</style>|<.*?>", "", markup)))


@pytest.mark.parametrize("expected", CARDS)
def test_a_card(expected):
    markup, _ = shown(CARDS[expected]())
    assert expected in words(markup)
    assert "<img" not in markup


LARGE = {
    "45,150terms": lambda: sos.vector("v", 300).sum() ** 2,
    "(300,300)": lambda: sos.matrix("A", 300),
    "…": lambda: sos.matrix("A", 100, symmetric=True) >> 0,
    "noise_l45theselected": lambda: constraints.noise(
        sos.vector("w", 1000), sos.vector("l", 10), np.ones((1000, 10)), np.ones(1000), 1, g=3
    ),
    "and294morevariables": lambda: sos.Pseudoexpectation.from_distribution([{"w": [1] * 300}]),
    "stepsareleftout": lambda: (
        lemmas.add(lemmas.square(v) for v in sos.vector("v", 500)).certificate
    ),
    "and1,976morehypotheses": lambda: lemmas.add(
        lemmas.assume(v >= 0) for v in sos.vector("v", 2000)
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("expected", LARGE)
def test_a_large_object_is_summarised(expected):
    markup, plain = shown(LARGE[expected]())
    assert expected in words(markup)
    assert len(markup) < 150_000 and len(plain) < 3_000
