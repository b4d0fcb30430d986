"""Each figure is drawn, and what it draws is compared with known values."""

import sys
from fractions import Fraction

import numpy as np
import pytest
from matplotlib.figure import Figure

import sosproof as sos
from sosproof import anticoncentration as ac
from sosproof import estimators as e
from sosproof import plots

generator = np.random.default_rng(0)


@pytest.fixture
def ax():
    figure = Figure()
    yield figure.subplots()
    figure.draw_without_rendering()


def test_an_indicator_of_high_degree_stays_above_its_parabola(ax):
    I = ac.polynomial(Fraction(1, 10), method="closed-form", degree=120, rho=Fraction(1, 2))
    curve, parabola, _ = plots.indicator(I, ax).lines
    z, values = curve.get_data()
    assert np.allclose(parabola.get_ydata(), 1 - 400 * z**2)
    assert (values >= np.maximum(parabola.get_ydata(), 0) - 1e-9).all()
    assert values[np.abs(z - 2).argmin()] == pytest.approx(float(I(2)))


def test_constants(ax):
    found = [ac.polynomial(Fraction(1, 4), degree, method="closed-form") for degree in (8, 4)]
    assert np.allclose(plots.constants(found, ax).lines[0].get_xydata(), [[4, 8 / 3], [8, 32 / 15]])


def test_a_moment_matrix_takes_names_as_text(ax):
    pE = sos.Pseudoexpectation.from_distribution([{r"$\bad{$": 0}, {r"$\bad{$": 2}])
    assert plots.moment_matrix(pE, 1, ax).images[0].get_array().tolist() == [[1, 1], [1, 2]]


def test_the_spectrum_of_two_points_has_rank_two(ax):
    pE = sos.Pseudoexpectation.from_distribution([{"x": 1, "y": 0}, {"x": 2, "y": 3}])
    assert plots.spectrum(pE, ax=ax).get_title() == "numerical rank 2 of 6"


def test_bounds_mark_a_degree_that_gives_none(ax):
    plots.bounds({d: sos.minimize("x^3", "x^2 <= 1", degree=d) for d in (2, 4)}, ax)
    assert np.allclose(ax.lines[0].get_xydata(), [[4, -1]], atol=1e-5)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["2\nno bound", "4"]


@pytest.mark.parametrize("d", [1, 2, 3])
@pytest.mark.parametrize("task", ["regression", "mean"])
def test_decoded_lists(task, d):
    X, signs = generator.normal(size=(40, d)), np.repeat([1, -1], 20)
    if task == "regression":
        data = X, signs * X[:, 0] + generator.normal(0, 0.02, 40)
        decoder = e.ListDecodableRegression(0.5, 0.02, 2, degree_in=2).fit(*data)
    else:
        data = (X + 10 * signs[:, None],)
        decoder = e.ListDecodableMean(0.5, 1.5).fit(*data)
    figure = Figure()
    samples, votes, variance = figure.subplots(3)
    plots.decoded(decoder, *data, ax=samples)
    labelled = [dots for dots in samples.collections if dots.get_label()[0] != "_"]
    assert sum(len(dots.get_offsets()) for dots in labelled) == 40
    plots.votes(decoder, votes)
    if d == 1:
        assert sum(bar.get_height() for bar in votes.patches) == pytest.approx(
            decoder.weights_.sum()
        )
    else:
        assert (votes.collections[0].get_array() == np.sort(decoder.weights_)).all()
    assert plots.variance(decoder, variance).lines[-1].get_xdata().min() == 0
    figure.draw_without_rendering()
    with pytest.raises(sos.InputError, match="not the data"):
        plots.decoded(decoder, X[:5])


def test_filter_rounds(ax):
    X = generator.normal(size=(1000, 5))
    X[:100, 0] += 8
    rounds = plots.filter_rounds(e.FilteredMean(sigma=1).fit(X), ax).lines[0].get_xydata()
    assert np.allclose(rounds[0], [0, np.linalg.eigvalsh(np.cov(X.T, bias=True))[-1]])
    assert 9 < rounds[-1, 0] < 13 and rounds[-1, 1] < 1.25


@pytest.mark.parametrize("name", sorted({*plots.__all__} - {"decoded"}))
def test_the_wrong_object(name):
    with pytest.raises(sos.InputError, match="this plot needs"):
        getattr(plots, name)([e.FilteredMean()])


def test_a_missing_extra_names_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(sos.Error, match=r"pip install '\.\[plot\]'"):
        plots.constants([])
