"""A lower bound on the privacy loss of a mechanism, from its runs on two tables."""

import math

from scipy.stats import beta

ALPHA = 5e-5


def audit(mechanism, table, neighbour, event, trials, delta=0):
    """By Clopper and Pearson's intervals."""
    often, seldom = (sum(event(mechanism(X)) for _ in range(trials)) for X in (table, neighbour))
    low = beta.ppf(ALPHA, often, trials - often + 1) if often else 0
    high = beta.ppf(1 - ALPHA, seldom + 1, trials - seldom) if seldom < trials else 1
    return math.log(max(low - delta, 1e-9) / high)
