"""How well a pseudoexpectation satisfies a system."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import islice
from math import prod

import numpy as np

from sosproof._repr import NotebookDisplay
from sosproof.core.algebra import Hypothesis, Monomial, Polynomial, Sign
from sosproof.core.algebra.division import square_rule
from sosproof.errors import TooLarge
from sosproof.moments.cliques import Cover
from sosproof.moments.expectation import Pseudoexpectation
from sosproof.moments.lazy import expect, monomials
from sosproof.sos.scaling import AffineScaling, balanced, fitted

SQUARES = "squares"
MAX_VALUES, MAX_SIDE = 200_000, 1_500  # for one relation on one clique


@dataclass(frozen=True, repr=False)
class Report(Mapping[str, float | None], NotebookDisplay):
    """Each constraint's violation, in floating point, or None if Ẽ does not hold its monomials.

    An equation's is the largest |Ẽ[m·e]| over monomials m. An inequality's is how far the least
    eigenvalue of Ẽ[g·zzᵀ] is below zero. Both are divided by the typical size of the terms, so
    they do not depend on units. Under "squares" is that of the moment matrices themselves.
    """

    violations: Mapping[str, float | None]

    @property
    def worst(self) -> float:
        return max(value or 0.0 for value in self.values())

    def __getitem__(self, name: str) -> float | None:
        return self.violations[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.violations)

    def __len__(self) -> int:
        return len(self.violations)

    def __repr__(self) -> str:
        width = max(map(len, self))
        return "\n".join(
            f"{name:{width}}  {'not held' if value is None else format(value, '.1e')}"
            for name, value in self.items()
        )


def report(pE: Pseudoexpectation, constraints: Mapping[str, Iterable[Hypothesis]]) -> Report:
    relations = [r for part in constraints.values() for r in part]
    tester = _Tester(pE, fitted(relations, balanced(relations)))
    violations = {SQUARES: tester.violation(Polynomial.of(1) >= 0)}
    for name, part in constraints.items():
        values = list(map(tester.violation, part))
        held = [value for value in values if value is not None]
        violations[f"{name}_" if name == SQUARES else name] = max(held, default=None)
    return Report(violations)


class _Tester:
    def __init__(self, pE: Pseudoexpectation, scaling: AffineScaling) -> None:
        self.pE, self.scaling = pE, scaling
        self.cover = Cover(pE.cliques or [pE.variables])
        self.typical = cache(self._typical)

    def violation(self, relation: Hypothesis) -> float | None:
        if not self.pE.holds(relation.rows):
            return None
        if (rule := square_rule(relation)) and self.pE.rules.get(rule[0]) == rule[1]:
            return 0.0
        room = max(0, self.pE.degree - relation.degree)
        test = self.equation if relation.sign is Sign.ZERO else self.inequality
        partners = self.cover.partners(relation) or [frozenset()]
        return max(test(relation, sorted(names), room) for names in partners)

    def equation(self, relation: Hypothesis, names: list[str], room: int) -> float:
        e, worst = relation.rows[0][0], 0.0
        for m in self.monomials(names, room, MAX_VALUES):
            with suppress(KeyError):
                worst = max(worst, abs(self.value(e, m)) / self.size(e, m))
        return worst

    def inequality(self, relation: Hypothesis, names: list[str], room: int) -> float:
        rows, n = relation.rows, len(relation.rows)
        basis: list[Monomial] = []
        strips = []
        for m in self.monomials(names, room // 2, MAX_SIDE // n):
            with suppress(KeyError):  # then m stays out of the basis
                strip = [[[self.value(p, m + z) for p in row] for row in rows] for z in (m, *basis)]
                strips.append(np.vstack([*strip[1:], strip[0]]))
                basis.append(m)
        upper = np.zeros((n * len(basis),) * 2)
        for k, column in enumerate(strips):
            upper[: len(column), n * k : n * k + n] = column
        scale = np.sqrt([self.size(rows[a][a], m + m) for m in basis for a in range(n)])
        return float(max(0, -np.linalg.eigvalsh(upper / np.outer(scale, scale), "U")[0]))

    def monomials(self, names: list[str], degree: int, limit: int) -> list[Monomial]:
        listed = list(islice(monomials(names, degree, self.pE.rules), limit + 1))
        if len(listed) > limit:
            raise TooLarge(
                f"a report at degree {self.pE.degree} is past the limit of {limit:,} multipliers "
                "for one constraint; test a marginal, or a lower degree"
            )
        return listed

    def value(self, p: Polynomial, shift: Monomial) -> float:
        return float(expect(self.pE.moments, self.pE.rules, p, shift))

    def size(self, p: Polynomial, shift: Monomial) -> float:
        """That of p·shift, if each variable had its typical size and nothing cancelled."""
        terms = (abs(float(c)) * prod(map(self.typical, m + shift)) for m, c in p.terms.items())
        return sum(terms) or 1.0

    def _typical(self, x: str) -> float:
        if x in self.pE.rules:
            return 1.0
        # A variable that is pinned at 0 has no size but the one that the constraints suggest.
        return max(
            abs(float(self.pE.moments.get((x, x), 0))) ** 0.5, float(self.scaling.scale.get(x, 1))
        )
