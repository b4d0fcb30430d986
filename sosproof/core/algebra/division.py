"""Reduction by equations x² = a·x + b, such as booleanity."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import filterfalse, pairwise

from flint import fmpq

from sosproof.core.algebra.polynomial import Polynomial
from sosproof.core.algebra.relation import Hypothesis, Sign
from sosproof.core.algebra.terms import Monomial

Rule = tuple[fmpq, fmpq]  # (a, b)
Rules = Mapping[str, Rule]

BOOLEAN: Rule = (fmpq(1), fmpq(0))
PLUS_MINUS: Rule = (fmpq(0), fmpq(1))


def square_rule(relation: Hypothesis) -> tuple[str, Rule] | None:
    """The variable and the rule, if the relation is a quadratic equation in one variable."""
    if relation.sign is not Sign.ZERO:
        return None
    p = relation.rows[0][0]
    if len(p.terms) > 3 or p.degree != 2 or len(p.variables) != 1:
        return None
    (x,) = p.variables
    lead = p.terms[x, x]
    return x, (-p.terms.get((x,), fmpq()) / lead, -p.constant / lead)


def square_rules(relations: Iterable[Hypothesis]) -> dict[str, Rule]:
    return dict(filter(None, map(square_rule, relations)))


def divide(p: Polynomial, rules: Rules) -> tuple[Polynomial, dict[str, Polynomial]]:
    """The remainder, with no ruled square left, and the quotient by each x² − a·x − b."""
    if not rules:
        return p, {}
    remainder = {m: c for m, c in p.terms.items() if len(set(m)) == len(m)}  # as most terms are
    levels: list[dict[Monomial, fmpq]] = [defaultdict(fmpq) for _ in range(p.degree + 1)]
    for monomial in filterfalse(remainder.__contains__, p.terms):
        levels[len(monomial)][monomial] = p.terms[monomial]
    quotients: dict[str, dict[Monomial, fmpq]] = defaultdict(dict)
    for level in reversed(levels):
        for m, c in level.items():
            i = next((i for i, (x, y) in enumerate(pairwise(m)) if x == y and x in rules), None)
            if i is None:
                remainder[m] = remainder[m] + c if m in remainder else c
                continue
            quotients[m[i]][m[:i] + m[i + 2 :]] = c
            for dropped, weight in enumerate(rules[m[i]], 1):
                if weight:
                    levels[len(m) - dropped][m[:i] + m[i + dropped :]] += c * weight
    return Polynomial(remainder), {x: Polynomial(terms) for x, terms in quotients.items()}
