"""The minimum of an objective in whole variables. It runs in the worker."""

from collections.abc import Sequence

from sosproof import worker
from sosproof.core.algebra import Hypothesis
from sosproof.core.syntax.lowering import Statement, plain
from sosproof.search.branching.search import BranchAndBound
from sosproof.search.findings import Cause, Unknown
from sosproof.search.incumbent import Incumbent
from sosproof.search.minimizing import BEYOND_FLOATS, Deepening
from sosproof.search.options import Options
from sosproof.tolerances import CLOSED_GAP
from sosproof.worker import Deadline


def minimize(
    statement: Statement, given: Sequence[Hypothesis], options: Options, until: Deadline
) -> None:
    """The incumbent gets its points from the tree alone, as its own would not be whole."""
    f, deepen = plain(statement.claims[0].polynomial), Deepening(options, until)
    try:
        incumbent = Incumbent(f, given, worker.report)
        search = BranchAndBound(incumbent, options, until, deepen, frozenset(statement.integers))
        search.run()
        if incumbent.gap() <= CLOSED_GAP:
            search.polish()
        elif not search.is_refuted:
            worker.report(search.shortfall() or deepen.failure)
        incumbent.report_estimate()
    except OverflowError:
        worker.report(Unknown(Cause.NOT_FOUND, BEYOND_FLOATS))
