"""With only beta, the list holds every planted model, whatever its noise, offset and units."""

import numpy as np
import pytest
from planted_lists import misses

import sosproof as sos
from sosproof import estimators as e

SHAPES = pytest.mark.parametrize(("n", "d"), [(60, 1), (45, 3)])


def listed_means(clusters, beta=None):
    """A decoder that lists each cluster's own mean, to a fifth of its deviation in each column."""
    decoder = e.ListDecodableMean(beta or 1 / len(clusters)).fit(np.vstack(clusters))
    for cluster in clusters:
        errors = np.abs(decoder.candidates_ - cluster.mean(axis=0))
        assert (errors <= cluster.std(axis=0) / 5 + 1e-6).all(axis=1).any()
    return decoder


@pytest.mark.slow
@pytest.mark.parametrize(("n", "d"), [(100, 1), (60, 2), (80, 20)])
@pytest.mark.parametrize(
    "shapes",
    [[(0, 1), (50, 0.6)], [(0, 1), (-999, 0)], [(0, 1), (50, 0.01), (-500, 20)]],
    ids=str,
)
def test_a_tight_cluster_hides_no_other(shapes, n, d):
    rng = np.random.default_rng(n)
    decoder = listed_means([rng.normal(*shape, (n, d)) for shape in shapes])
    widths = sorted(deviation for _, deviation in shapes)
    assert np.sort(decoder.scales_.mean(axis=1)) == pytest.approx(widths, rel=0.5, abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_the_units_and_offsets_of_columns_do_not_matter(seed):
    rng, count, d = np.random.default_rng(seed), 2 + seed % 3, 2 + 3 * seed
    units = 10 ** rng.uniform(-4, 4, d) if seed else np.array([1, 1000])
    clusters = [
        (rng.normal(size=(60, d)) + 20 * k * np.eye(d)[0] + 1e4) * units for k in range(count)
    ]
    decoder = listed_means(clusters)
    assert len(decoder.candidates_) == count
    labels = [set(decoder.predict(cluster)) for cluster in clusters]
    assert sorted(map(sorted, labels)) == [[k] for k in range(count)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_code_for_missing_data_in_one_column(seed):
    present, missing = np.random.default_rng(seed).normal(size=(2, 150, 2))
    missing[:, 0] = -999
    assert len(listed_means([present, missing]).candidates_) == 2


def test_an_indicator_column_does_not_hide_the_clusters():
    rng = np.random.default_rng(0)
    listed_means([np.c_[rng.normal(at, 1, 80), rng.random((80, 2)) < [0.5, 0.1]] for at in (0, 20)])


def test_clusters_that_differ_in_a_column_with_no_noise():
    rng = np.random.default_rng(0)
    listed_means([np.c_[rng.normal(size=(60, 3)), np.full(60, at)] for at in (0, 500, 1000)])


def test_close_clusters_are_not_measured_as_one():
    rng = np.random.default_rng(0)
    clusters = [rng.normal(size=(80, 20)) + 5 * k * np.eye(20)[0] for k in range(2)]
    assert len(listed_means(clusters).candidates_) == 2


@pytest.mark.slow
def test_clusters_that_overlap_in_many_dimensions():
    rng = np.random.default_rng(0)
    directions = np.linalg.qr(rng.normal(size=(100, 4)))[0].T
    clusters = [rng.normal(size=(100, 100)) + centre for centre in [0, *8 * directions]]
    assert len(listed_means(clusters).candidates_) == 5


@pytest.mark.parametrize("law", ["normal", "uniform"])
def test_one_cluster_is_listed_once(law):
    X = getattr(np.random.default_rng(0), law)(size=(200, 4))
    assert len(listed_means([X], beta=1 / 4).candidates_) == 1


def planted(lines, n, d, low=-2, high=2):
    """X and y, with n samples on each line. A line is (slope, intercept, noise)."""
    rng = np.random.default_rng(n)
    X = rng.uniform(low, high, (len(lines), n, d))
    y = np.array(
        [a * x.sum(1) + rng.normal(b, s, n) for x, (a, b, s) in zip(X, lines, strict=True)]
    )
    return X.reshape(-1, d), y.ravel()


def listed_lines(lines, X, y, **options):
    """A decoder that predicts each line's samples to within four standard errors."""
    n, d = len(y) // len(lines), X.shape[1]
    decoder = e.ListDecodableRegression(1 / len(lines), degree_in=2, **options).fit(X, y)
    assert decoder.candidates_.shape == (len(lines), d)
    for x, (slope, intercept, noise) in zip(np.split(X, len(lines)), lines, strict=True):
        errors = np.sqrt(((decoder.predict(x).T - slope * x.sum(1) - intercept) ** 2).mean(axis=1))
        assert errors.min() <= 4 * noise * ((d + 1) / n) ** 0.5 + 1e-6
        assert decoder.scales_[errors.argmin()] == pytest.approx(noise, rel=0.4, abs=1e-3)
    return decoder


@pytest.mark.slow
@SHAPES
@pytest.mark.parametrize(
    "lines",
    [
        [(0, 0, 0), (2, 0, 0)],
        [(0, 0, 0), (2, 0, 0.1)],
        [(2, 0, 0.05), (-1, 0, 0.1)],
        [(2, 0, 0.001), (-1, 0, 0.5), (0.5, 0, 0.05)],
    ],
    ids=str,
)
def test_a_tight_line_hides_no_other(lines, n, d):
    decoder = listed_lines(lines, *planted(lines, n, d))
    assert not decoder.fit_intercept_ and not decoder.intercepts_.any()


@pytest.mark.slow
@SHAPES
@pytest.mark.parametrize(
    ("lines", "ends", "sigma"),
    [
        ([(2, 50, 0.1), (-1, 80, 0.1)], (-2, 2), None),
        ([(2, 50, 0.1), (-1, 80, 0.1)], (0, 20), 0.1),
        ([(2, 0, 0.1), (0, -999, 0)], (-2, 2), None),
        ([(2, 5e4, 0.1), (-1, 8e4, 0.3)], (1e3, 1e3 + 10), None),
    ],
    ids=str,
)
def test_lines_with_offsets_get_an_intercept(lines, ends, sigma, n, d):
    assert listed_lines(lines, *planted(lines, n, d, *ends), sigma=sigma).fit_intercept_


@pytest.mark.slow
def test_scattered_labels_are_no_model():
    X, y = planted([(2, 0, 0.05)] * 3, 50, 2)
    y[50:] = np.random.default_rng(0).uniform(-10, 10, 100)
    decoder = e.ListDecodableRegression(1 / 3, degree_in=2).fit(X, y)
    assert decoder.candidates_ == pytest.approx(np.array([[2, 2]]), abs=0.03)
    assert decoder.sigma_ == pytest.approx(0.05, rel=0.3)


@pytest.mark.slow
def test_the_default_list_is_certified_at_the_larger_noise():
    lines = [(2, 5, 0.02), (-1, 8, 0.1)]
    X, y = planted(lines, 30, 1)
    certified = listed_lines(lines, X, y).certify(X, y)
    subject = sos.verify(certified.certificate, data=(X, y)).subject
    assert float(subject["width"]) == pytest.approx(4 * 0.1, rel=0.3)
    assert misses(certified.candidates, [[2, 5], [-1, 8]]) < 0.1
