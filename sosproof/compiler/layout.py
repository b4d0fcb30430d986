"""Which monomials a relaxation keeps, and what that will cost, before anything is built."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from sosproof.algebra import Hypothesis, Polynomial, Sign
from sosproof.algebra.division import square_rule
from sosproof.algebra.polynomial import powers
from sosproof.compiler import monomials
from sosproof.compiler.scaling import two_valued
from sosproof.errors import TooLarge

MAX_SIDE = 1_500
MAX_MULTIPLES = 50_000
MAX_BYTES = 4 * 10**9


@dataclass(frozen=True)
class Size:
    """Upper bounds, taken before equations and pruning shrink the program."""

    degree: int
    variables: int
    sides: tuple[int, ...]
    moments: int
    multiples: int  # of the equations, other than booleanity
    nonzeros: int

    @property
    def bytes(self) -> int:
        """A rough estimate of the memory for compiling and solving."""
        return (self.nonzeros + self.moments) * (200 + 16 * self.degree)

    def require_room(self) -> None:
        if max(self.sides) > MAX_SIDE:
            cause = f"a block is past the limit of side {MAX_SIDE:,}"
        elif self.multiples > MAX_MULTIPLES:
            cause = f"the equations are past the limit of {MAX_MULTIPLES:,} multiples"
        elif self.bytes > MAX_BYTES:
            cause = f"that is past the limit of {MAX_BYTES / 1e9:g} GB"
        else:
            return
        raise TooLarge(
            f"the relaxation is too large: {self}; {cause}. Lower the degree, use fewer "
            "variables or samples, or drop constraints of high degree"
        )

    def __str__(self) -> str:
        groups = sorted(Counter(self.sides).items(), reverse=True)
        blocks = ", ".join(f"{n:,} of side {_count(side)}" for side, n in groups)
        return (
            f"degree {self.degree} in {self.variables:,} variables has {_count(self.moments)} "
            f"moments and blocks: {blocks} (about {_count(self.bytes // 10**6 + 1)} MB)"
        )


@dataclass(frozen=True)
class Layout:
    """All monomials up to `degree`, with no variable above its cap in a square or a multiplier."""

    degree: int
    caps: Mapping[str, int]
    least: int = 0  # the lowest degree in a square

    @staticmethod
    def dense(degree: int, names: Iterable[str], relations: Sequence[Hypothesis]) -> Layout:
        return Layout(
            degree, dict.fromkeys(names, degree) | dict.fromkeys(two_valued(relations), 1)
        )

    @staticmethod
    def newton(degree: int, p: Polynomial, constant: bool) -> Layout:
        """With no hypotheses, squares lie in half the Newton polytope; this is a box around it."""
        caps: Counter[str] = Counter()
        for x, exponent in {power for m in p.terms for power in powers(m)}:
            caps[x] = max(caps[x], exponent // 2)
        least = 0 if constant else min(map(len, p.terms), default=0)
        return Layout(min(degree, p.degree), caps, (least + 1) // 2)

    def count(self, degree: int) -> int:
        return monomials.count(degree, self.caps.values())

    def size(self, relations: Sequence[Hypothesis]) -> Size:
        sides = [self.count(self.degree // 2) - self.count(self.least - 1)]
        nonzeros, multiples = sides[0] ** 2 // 2, 0
        counts = {degree: self.count(degree) for degree in range(self.degree + 1) if relations}
        for relation in relations:
            room = self.degree - relation.degree
            if room < 0 or square_rule(relation):
                continue
            terms = sum(len(p.terms) for row in relation.rows for p in row)
            if relation.sign is Sign.ZERO:
                multiples += counts[room]
                nonzeros += counts[room] * terms
            else:
                sides.append(counts[room // 2] * len(relation.rows))
                nonzeros += counts[room // 2] ** 2 * terms // 2
        moments = self.count(self.degree) if relations else (sides[0] ** 2 + sides[0]) // 2
        moments = min(moments, monomials.count(self.degree, (2 * c for c in self.caps.values())))
        return Size(self.degree, len(self.caps), tuple(sides), moments, multiples, nonzeros)


def _count(n: int) -> str:
    return f"{n:,}" if n < 10**12 else f"10^{int((n.bit_length() - 1) * 0.30103)}"
