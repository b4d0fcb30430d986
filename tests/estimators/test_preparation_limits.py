"""What reads every row runs in the worker, where the time limit can stop it."""

import pytest
from means_data import gaussian, planted

import sosproof as sos
from sosproof import anticoncentration as ac
from sosproof import estimators as e
from sosproof.core.algebra import data


@pytest.mark.parametrize(
    "call",
    [
        lambda **limit: ac.certify_moments(gaussian(50, 2), **limit),
        lambda **limit: ac.certify_sample(gaussian(50, 2), 0.1, **limit),
        lambda **limit: ac.certify_sample(gaussian(50, 2), 0.1, degree=2, **limit),
        lambda **limit: e.sos_mean(planted(20, 2, 7)[0], sigma=1, **limit),
        lambda **limit: e.sdp_cc_compiled(gaussian(5, 2), 1, **limit),
    ],
)
def test_with_no_time_no_cell_is_made_exact(call, monkeypatch):
    monkeypatch.setattr(data, "rational", lambda cell: pytest.fail("the caller read a cell"))
    with pytest.raises(sos.OutOfTime):
        call(time_limit=0)
