"""Every view says the same of what a file establishes."""

import html
import re
from pkgutil import iter_modules

import numpy as np
import pytest
from shown import nested_cases

import sosproof as sos
from sosproof import anticoncentration as ac
from sosproof import estimators, lemmas
from sosproof.core.verification.subjects import __path__ as subject_modules
from sosproof.display import show, subjects

ROWS = np.random.default_rng(0).normal(size=(40, 2)).round(2)


def page(thing, data=None):
    return html.unescape(re.sub(r"(?s)<style>.*?</style>|<.*?>", "", sos.to_html(thing, data=data)))


def views(thing, data=None):
    text = show(thing, data=data), page(thing, data), sos.to_latex(thing, data=data)
    return [" ".join(view.lower().split()) for view in text]


@pytest.mark.parametrize(
    ("certificate", "said", "unsaid"),
    [
        (
            lambda: sos.load("anticoncentration-1-4"),
            ["(gaussian) is anticoncentrated", "not about any sample"],
            [],
        ),
        (
            lambda: sos.load("motzkin-is-no-sum-of-squares"),
            ["may be true", "no counterexample"],
            ["is false"],
        ),
        (lambda: sos.prove("x^2 >= x").evidence, ["the claim is false"], ["may be true"]),
        (lambda: sos.refute("x^2 = 4").evidence, ["have a solution"], []),
        (
            lambda: sos.refute("x*y < 0, x >= 0, y >= 0, x*y <= -1", 2).evidence,
            ["may still have no real"],
            [],
        ),
        (nested_cases, ["no putinar proof", "each case supposes its sign"], ["⊢"]),
        (
            lambda: sos.prove("x >= 0", "x^3 >= 0").certificate,
            ["dividing by it keeps the sign"],
            [],
        ),
        (lambda: sos.load("square-on-an-interval"), ["sums of squares times single"], ["dividing"]),
        (lambda: sos.prove("1/x >= 9", "x > 1, x < 0").certificate, ["contradict each other"], []),
    ],
)
def test_the_three_views_agree(certificate, said, unsaid):
    for view in views(certificate()):
        assert [words for words in said if words not in view] == []
        assert [words for words in unsaid if words in view] == []


def test_a_refutation_is_stated_as_one():
    text, web, latex = views(sos.load("matrix-refutation"))
    assert "these hypotheses have no real solution" in text and "no real solution" in web
    assert "there are no real $x, y$ such that" in latex
    assert "no solution in whole n" in show(sos.refute("2*n = 1", integers="n").certificate)


def test_a_pseudoexpectation_gives_its_value_and_is_not_marked_false():
    motzkin = sos.load("motzkin-is-no-sum-of-squares")
    assert "Ẽ[x^4*y^2 + x^2*y^4 - 3*x^2*y^2 + 1] = -1/6" in show(motzkin)  # 11/12 + 11/12 − 3 + 1
    assert 'class="sequent undecided"' in sos.to_html(motzkin)
    assert 'class="sequent disproved"' in sos.to_html(sos.prove("x^2 >= x"))


@pytest.mark.parametrize(
    ("theorem", "scope"),
    [
        (lambda: sos.verify("lemma-cauchy-schwarz"), "for all sizes d and real arrays x, y"),
        (lambda: sos.prove("n^2 >= n", "x > 0", integers="n"), "for all whole n and real x that"),
        (lambda: lemmas.square(sos.vector("v", 30)), "for all real values of the 30 variables"),
    ],
)
def test_it_says_what_the_variables_range_over(theorem, scope):
    assert scope in show(theorem())


@pytest.mark.parametrize(
    ("result", "said"),
    [
        (lambda: ac.certify_sample(ROWS, 0.25), "lies flat against a hyperplane"),
        (lambda: ac.certify_moments(ROWS, 4), "moment of order 4 is at most"),
        (
            lambda: estimators.filtered_mean(ROWS, contamination=0.1, sigma=2, certify=True),
            "cannot be checked",
        ),
        (
            lambda: estimators.audit(ROWS[:, 0], ROWS[:, 1], 1),
            "whichever 1 or fewer of the 40 rows",
        ),
    ],
)
def test_a_subject_is_put_in_words_only_once_it_is_checked(result, said):
    certificate = result().certificate
    assert all(said in view for view in views(certificate, ROWS))
    assert all(said not in view and "was not checked" in view for view in views(certificate))


def test_every_kind_of_subject_has_its_words():
    kinds = {module.name.replace("_", "-") for module in iter_modules(subject_modules)}
    assert kinds - {"formula"} <= subjects.WORDS.keys()


@pytest.mark.parametrize(("sigma", "said"), [(1, "every set of 3 rows"), (0.5, "there is no set")])
def test_a_list_of_means_says_whether_any_set_is_admissible(sigma, said):
    rows = [[0], [1], [2], [40], [90]]  # the first three deviate by √(2/3)
    certificate = estimators.certify_means(rows, [[1]], beta=0.6, sigma=sigma).certificate
    assert all(said in view for view in views(certificate, rows))
