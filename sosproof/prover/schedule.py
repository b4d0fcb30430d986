"""The attempts of each rule, in rising degree."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from sosproof.algebra import Polynomial, Sign, variables_of
from sosproof.algebra.division import square_rules
from sosproof.algebra.factoring import factors
from sosproof.algebra.printing import natural
from sosproof.compiler import Frame
from sosproof.compiler.symmetry import is_graded
from sosproof.prover.attempts import Attempt
from sosproof.prover.deductions import Fact, products
from sosproof.prover.terms import ONE, ZERO

EXTRA_DEGREES = 12
MAX_SPLITS = 3


def putinar(
    q: Polynomial, facts: Sequence[Fact], strict: bool = False, free: bool = False
) -> Iterator[Attempt]:
    """At each degree where the program grows."""
    relations = [fact.relation for fact in facts]
    settled = not facts or (q and not free and is_graded(q, relations))  # a higher one cannot help
    for degree in [q.degree] if settled else _degrees(q.degree, facts):
        usable = [r for r in relations if r.degree <= degree]
        grows = any(r.sign is Sign.ZERO or (degree - r.degree) % 2 == 0 for r in usable)
        if grows or degree == q.degree or (usable and degree % 2 == 0):
            yield Attempt(q, facts, degree, strict, free)


def with_products(
    q: Polynomial, facts: Sequence[Fact], strict: bool = False, free: bool = False
) -> Iterator[Attempt]:
    settled = q and not free and is_graded(q, [fact.relation for fact in facts])
    for degree in [q.degree] if settled else _degrees(max(2, q.degree), facts):
        if more := products(facts, degree, strict):
            yield Attempt(q, [*facts, *more], degree, strict, free, ", with products")


def zero_sums(facts: Sequence[Fact], least: int) -> Iterator[Attempt]:
    """Nonnegative terms that add up to zero: the general Positivstellensatz."""
    for degree in _degrees(least, facts):
        yield Attempt(
            ZERO, [*facts, *products(facts, degree, True)], degree, rule=", by contradiction"
        )


def multiplier(q: Polynomial, facts: Sequence[Fact], frame: Frame) -> list[Polynomial]:
    """The p whose Σp² is the usual multiplier: the variables, and 1 unless all is homogeneous."""
    relations = [fact.relation for fact in facts]
    names = sorted(q.variables - square_rules(relations).keys(), key=natural)
    axes = [frame.axis(x) for x in names]
    return axes if (is_graded(q, relations) and not frame.centre) or not axes else [ONE, *axes]


def splits(q: Polynomial, facts: Sequence[Fact], frame: Frame) -> Iterator[list[Polynomial]]:
    """Sets of polynomials whose signs may settle the claim, case by case."""
    scalars = [fact.polynomial for fact in facts if len(fact.relation.rows) == 1]
    known = {(p == 0).normalized() for p in scalars}
    discrete = square_rules(fact.relation for fact in facts)
    axes = [frame.axis(x) for x in variables_of([q, *scalars]) if x not in discrete]
    parts = [f for found in map(factors, (*scalars, q)) if len(found) > 1 for f in found]
    for group in (parts, axes, [a - b for a, b in combinations(axes[: MAX_SPLITS + 1], 2)]):
        fresh = {key: p for p in group if (key := (p == 0).normalized()) not in known}
        if 0 < len(fresh) <= MAX_SPLITS or (fresh and group is parts):
            yield list(fresh.values())[:MAX_SPLITS]


def _degrees(least: int, facts: Sequence[Fact]) -> range:
    return range(least, max([least, *(fact.relation.degree for fact in facts)]) + EXTRA_DEGREES + 1)
