"""Where the search draws its lines in floating point, each with its reason.

None of these can make an answer wrong, since the kernel checks it. They decide what is found.
Programs are scaled so that their coefficients are near 1, and the tolerances are in those units.
"""

# The accuracies that solvers are asked for.
BEST_ACCURACY = 1e-11  # about where an interior-point method stalls in double precision
FIRST_ORDER_ACCURACY = 1e-8  # a first-order method rarely gets further
ROUGH_ACCURACY = 1e-4  # what it reaches quickly, which is enough when the margin is wide

# The margin is the least eigenvalue of the Gram matrices. It absorbs the errors of rounding.
THIN_MARGIN = 100 * BEST_ACCURACY  # this close to the solver's errors, it may be none
# A tight claim is a degenerate program, which a solver gets right to only half the digits.
NEGATIVE_MARGIN = -1e5 * BEST_ACCURACY  # so only below this is there clearly no proof

# How far a computed null space may be off: from one solve, and after iterative refinement.
NULL_SPACE_ERRORS = tuple(BEST_ACCURACY * 10**k for k in (4, 6, 7, 8, 9))
REFINED_NULL_SPACE_ERRORS = tuple(BEST_ACCURACY * 10.0**k for k in (-2, 0, 2, 4, 6))

# Elimination leaves this much, relative to the terms, of a sum that should have cancelled.
CANCELLATION = 1e-11
DEPENDENT = 10 * CANCELLATION  # a column that adds less than this to the others adds nothing

# Gaps between a proved bound and the best point, relative to the size of the objective.
TARGET_GAP = 1e-6  # it costs a bound this much to keep a margin that is safe to round
CLOSED_GAP = 10 * TARGET_GAP  # a search stops here, and lists the points that are this close
ATTAINED_GAP = TARGET_GAP / 5  # one that may be the solver's own error
OPEN_GAP = 1e-3  # a relaxation that is this far from the best point is not tight

# Local search.
FEASIBLE = 1e-8  # by how much a descent may miss a constraint, as penalties never quite hold
DISTINCT = 5e-3  # descents to one flat minimum can end this far apart
# Moments cannot tell apart two points much closer than this, nor see one much beyond 1 / this.
RESOLUTION = 0.02

# How far from semidefinite a pseudoexpectation may be. `sdpa` prints four digits by default.
OWN_VIOLATION, FOREIGN_VIOLATION = 1e-5, 5e-3
STALLED_ERROR = 1e-3  # how far from optimal a solver may stop, when it can get no further
BINDING = 1e-5  # how far, relative to its size, a term of a proof may be negative under Ẽ
