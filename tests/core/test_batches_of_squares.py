import pytest
from flint import fmpq
from hypothesis import given
from hypothesis import strategies as st

import sosproof as sos
from sosproof.core.kernel import Assume, Gram, Identity, Product, Squares, derive
from sosproof.core.kernel.squares import expand_all, explicit
from sosproof.errors import InvalidCertificate

x, y = sos.variables("x y")
whole = st.integers(-9, 9)
grams = st.builds(
    lambda basis, below, factor, r: Gram(
        tuple(basis),
        fmpq(1, below),
        factor,
        ((0, 0, fmpq(abs(r), 3)), (0, 1, fmpq(r, 4)), (1, 1, fmpq(abs(r)))),
    ),
    st.lists(st.sampled_from([x**0, x, y, x * y, x - y / 2]), min_size=2, max_size=2),
    st.integers(1, 4),
    st.tuples(st.tuples(whole), st.tuples(whole, whole)),
    whole,
)


@given(st.lists(grams, max_size=6))
def test_a_batch_is_the_sum_of_its_squares(sigmas):
    sigmas = [*sigmas, Squares(((fmpq(2), x - 1),))]
    assert expand_all(sigmas).same(sum(w * p * p for s in sigmas for w, p in explicit(s)))


def test_terms_with_other_premises_stay_apart():
    g, square = Assume(x >= 0), Gram((y,), fmpq(1), ((1,),))
    terms = (Product(square), Product(square, (g,)), Product(square))
    true = Identity(2 * y**2 + x * y**2 >= 0, terms)
    assert derive([true])[true].degree == 3
    with pytest.raises(InvalidCertificate, match="identity fails"):
        derive([Identity(3 * y**2 >= 0, terms)])


def test_a_good_matrix_does_not_excuse_a_bad_one():
    good, bad = Gram((x,), fmpq(2), ((1,),)), Gram((x,), fmpq(-1), ((1,),))
    with pytest.raises(InvalidCertificate, match="negative scale"):
        derive([Identity(x**2 >= 0, (Product(good), Product(bad)))])
