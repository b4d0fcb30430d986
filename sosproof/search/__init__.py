"""One scheduler, and `prove`, `refute`, `minimize`, `maximize` and `find` on top of it.

`api` and `problems` run in the caller's process: they read the problem, and pass every finding
through the kernel. The searches start from `jobs` in a worker, and only they import NumPy.
"""

from sosproof.search.api import maximize, minimize, prove, refute
from sosproof.search.degrees import LeastDegree, least_degree
from sosproof.search.findings import Cause
from sosproof.search.results import Optimum, Result, Status

__all__ = [
    "Cause",
    "LeastDegree",
    "Optimum",
    "Result",
    "Status",
    "least_degree",
    "maximize",
    "minimize",
    "prove",
    "refute",
]
