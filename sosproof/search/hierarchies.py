"""The attempts of each rule, in rising degree."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from sosproof.core.algebra import Polynomial, Sign, variables_of
from sosproof.core.algebra.division import square_rules
from sosproof.core.algebra.factoring import factors
from sosproof.core.algebra.printing import natural
from sosproof.exact.facts import Fact, products
from sosproof.exact.terms import ONE, ZERO
from sosproof.search.attempts import Attempt
from sosproof.search.options import Options
from sosproof.sos.program import AffinePolynomial
from sosproof.sos.reductions.homogeneity import is_homogeneous
from sosproof.sos.scaling import AffineScaling

EXTRA_DEGREES = 12
MAX_SPLITS = 3


def putinar(
    target: AffinePolynomial, facts: Sequence[Fact], options: Options, sign: Sign = Sign.NONNEGATIVE
) -> Iterator[Attempt]:
    """Lasserre's hierarchy, at the degree that was asked for or at each where the program grows."""
    if options.degree is not None:
        yield Attempt(target, facts, options.degree, options, sign)
        return
    q = target.support
    for degree in _degrees(q, q.degree, facts) if facts else [q.degree]:
        usable = [fact.relation for fact in facts if fact.relation.degree <= degree]
        grows = any(r.sign is Sign.ZERO or (degree - r.degree) % 2 == 0 for r in usable)
        if grows or degree == q.degree or (usable and degree % 2 == 0):
            yield Attempt(target, facts, degree, options, sign)


def with_products(
    target: AffinePolynomial, facts: Sequence[Fact], options: Options, sign: Sign = Sign.NONNEGATIVE
) -> Iterator[Attempt]:
    """Schmüdgen's hierarchy."""
    q = target.support
    for degree in _degrees(q, max(2, q.degree), facts):
        if more := products(facts, degree, sign is Sign.POSITIVE):
            yield Attempt(target, [*facts, *more], degree, options, sign, ", with products")


def zero_sums(facts: Sequence[Fact], least: int, options: Options) -> Iterator[Attempt]:
    """Nonnegative terms that add up to zero: the Positivstellensatz of Krivine and Stengle."""
    zero = Attempt(
        AffinePolynomial(ZERO), (), 0, options, rule=", by contradiction", nontrivial=True
    )
    for degree in _degrees(ZERO, least, facts):
        yield replace(zero, facts=[*facts, *products(facts, degree, True)], degree=degree)


def multiplier(q: Polynomial, facts: Sequence[Fact], scaling: AffineScaling) -> list[Polynomial]:
    """The p whose Σp² is Reznick's multiplier: the variables, and 1 unless all is homogeneous."""
    relations = [fact.relation for fact in facts]
    names = sorted(q.variables - square_rules(relations).keys(), key=natural)
    axes = [scaling.axis(x) for x in names]
    if not axes or (is_homogeneous(q, relations) and not scaling.centre):
        return axes
    return [ONE, *axes]


def splits(
    q: Polynomial, facts: Sequence[Fact], scaling: AffineScaling
) -> Iterator[list[Polynomial]]:
    """Sets of polynomials whose signs may settle the claim, case by case."""
    scalars = [fact.polynomial for fact in facts if len(fact.relation.rows) == 1]
    known = {(p == 0).normalized() for p in scalars}
    discrete = square_rules(fact.relation for fact in facts)
    axes = [scaling.axis(x) for x in variables_of([q, *scalars]) if x not in discrete]
    parts = [f for found in map(factors, (*scalars, q)) if len(found) > 1 for f in found]
    for group in (parts, axes, [a - b for a, b in combinations(axes[: MAX_SPLITS + 1], 2)]):
        fresh = {key: p for p in group if (key := (p == 0).normalized()) not in known}
        if 0 < len(fresh) <= MAX_SPLITS or (fresh and group is parts):
            yield list(fresh.values())[:MAX_SPLITS]


def _degrees(q: Polynomial, least: int, facts: Sequence[Fact]) -> range:
    if q and is_homogeneous(q, [fact.relation for fact in facts]):  # a higher one cannot help
        return range(q.degree, q.degree + 1)
    return range(least, max([least, *(fact.relation.degree for fact in facts)]) + EXTRA_DEGREES + 1)
