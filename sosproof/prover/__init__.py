"""`prove`, `refute`, `minimize` and `maximize`.

`api` runs in the caller's process: it reads the problem, and passes every finding through the
kernel. The searches run in a worker, and only they import NumPy and the solvers.
"""

from sosproof.prover.api import maximize, minimize, prove, refute
from sosproof.prover.results import Cause, Optimum, Result, Status

__all__ = ["Cause", "Optimum", "Result", "Status", "maximize", "minimize", "prove", "refute"]
