"""Monomials as index arrays.

A monomial is a sorted row of variable numbers, counted from 1 and padded in front with zeros.
Rows of one width compare in graded order.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import comb

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sosproof._arrays import Integers
from sosproof.core.algebra import Monomial
from sosproof.core.algebra.division import BOOLEAN, PLUS_MINUS, Rules
from sosproof.core.algebra.ideals import MonomialIdeal


class MonomialIndex:
    """Numbers the variables, and multiplies rows modulo x² = x or x² = 1."""

    def __init__(self, names: Iterable[str], rules: Rules) -> None:
        self.names = ["", *sorted(names)]
        self.number = {name: i for i, name in enumerate(self.names)}
        self.spelling = np.array(self.names, dtype=object)
        self.rules = rules
        self.boolean = np.array([rules.get(name) == BOOLEAN for name in self.names])
        self.plus_minus = np.array([rules.get(name) == PLUS_MINUS for name in self.names])

    def rows(self, monomials: Iterable[Monomial]) -> Integers:
        listed = list(monomials)
        width = max(map(len, listed), default=0)
        flat = [self.number[x] for m in listed for x in ("",) * (width - len(m)) + m]
        return np.array(flat, dtype=np.int32).reshape(len(listed), width)

    def monomials(self, rows: Integers) -> list[Monomial]:
        named = self.spelling[rows].tolist()
        padding = (rows == 0).sum(axis=1).tolist()
        return [tuple(row[skip:]) for row, skip in zip(named, padding, strict=True)]

    def products(self, left: Integers, right: Integers) -> Integers:
        """For each of some pairs of tables, every left row times every right row.

        The rows of `left` need not be sorted. Those of `right` run fastest.
        """
        (pairs, n, a), (_, k, b) = left.shape, right.shape
        rows = np.empty((pairs, n, k, a + b), dtype=np.int32)
        rows[..., :a], rows[..., a:] = left[:, :, None], right[:, None]
        return self._reduced(rows.reshape(pairs * n * k, a + b))

    def divisible(self, rows: Integers, ideal: MonomialIdeal) -> NDArray[np.bool_]:
        """For each row, whether it is in the ideal. It is `ideal.divisor`, a column at a time."""
        node = {m: k for k, m in enumerate(dict.fromkeys([(), *ideal.generators, *ideal.prefixes]))}
        children = sparse.dok_array((len(node), len(self.names)), dtype=np.int32)
        for m, k in list(node.items())[1:]:
            children[node[m[:-1]], self.number[m[-1]]] = k
        children, found = children.tocsr(), np.zeros(len(rows), dtype=bool)
        # Each state is a row, a prefix that divides it, and the column where that ends.
        states = np.array([np.arange(len(rows)), 0 * found, 0 * found - 1])
        for j in range(rows.shape[1] if len(rows) else 0):
            row, prefix, end = states
            longer = children[prefix, rows[row, j]] if len(row) else row
            found[row[(longer > 0) & (longer <= len(ideal.generators))]] = True
            fresh = (longer > 0) & ((end == j - 1) | (rows[row, j] != rows[row, j - 1]))
            states = np.hstack([states, np.array([row, longer, 0 * row + j])[:, fresh]])
            states = states[:, ~found[states[0]]]
        return found

    def _reduced(self, rows: Integers) -> Integers:
        rows.sort(axis=1)
        if self.rules:
            for j in range(1, rows.shape[1]):
                twin = rows[:, j] == rows[:, j - 1]
                cancel = twin & self.plus_minus[rows[:, j]]
                rows[cancel | (twin & self.boolean[rows[:, j]]), j - 1] = 0
                rows[cancel, j] = 0
            rows.sort(axis=1)
        return rows[:, rows.any(axis=0)]


@dataclass(frozen=True)
class DegreeBounds:
    """The monomials of some variables, with bounds on the total degree, each power and each group.

    Cliques of one shape share the work of counting and listing them.
    """

    degree: int
    caps: tuple[int, ...]
    groups: tuple[int, ...]  # each variable's; the last group has no bound of its own
    rooms: tuple[int, ...]  # the bound of every other group

    def count(self) -> int:
        if self.degree < 0:
            return 0
        *bounded, free = (
            [cap for cap, g in zip(self.caps, self.groups, strict=True) if g == group]
            for group in range(len(self.rooms) + 1)
        )
        by_degree = np.ones(1, dtype=object)
        for caps, room in zip(bounded, self.rooms, strict=True):
            sums = [count(k, caps) for k in range(-1, min(room, self.degree) + 1)]
            by_degree = np.convolve(by_degree, np.diff(np.array(sums, dtype=object)))
        return sum(n * count(self.degree - k, free) for k, n in enumerate(by_degree))

    def rows(self) -> Integers:
        """In graded order, with the variables numbered from 1."""
        n, caps = len(self.caps), np.array(self.caps, dtype=int)
        groups, rooms = np.array([-1, *self.groups]), np.array([*self.rooms, self.degree])
        levels = [np.zeros((int(self.degree >= 0), 0), dtype=np.int32)]
        last, run = np.zeros((2, len(levels[0])), dtype=int)
        for _ in range(self.degree if n else 0):
            # Append to each row its last letter again, or any later one.
            counts = n - last
            parent = np.repeat(np.arange(len(last)), counts)
            letter = np.arange(len(parent)) - np.repeat(np.cumsum(counts) - n, counts)
            run = np.where(letter == last[parent], run[parent] + 1, 1)
            keep = run <= caps[letter]
            if self.rooms:
                group = groups[letter + 1]
                keep &= (groups[levels[-1]][parent] == group[:, None]).sum(axis=1) < rooms[group]
            last, run = letter[keep], run[keep]
            levels.append(np.column_stack([levels[-1][parent[keep]], last + 1]))
        return stack([levels[0], *(level for level in levels[1:] if len(level))])


def count(degree: int, caps: Iterable[int]) -> int:
    """How many monomials have at most this degree, and each power within its cap."""
    if degree < 0:
        return 0
    groups = Counter(min(cap, degree) for cap in caps)
    free = groups.pop(degree, 0)
    # The generating function is Π (1 − t^(cap + 1)) / (1 − t)^(variables + 1).
    numerator = {0: 1}
    for cap, n in groups.items():
        factor = {
            k * (cap + 1): (-1) ** k * comb(n, k) for k in range(min(n, degree // (cap + 1)) + 1)
        }
        result: Counter[int] = Counter()
        for i, a in numerator.items():
            result.update({i + j: a * b for j, b in factor.items() if i + j <= degree})
        numerator = result
    n = free + groups.total()
    return sum(c * comb(n + degree - i, n) for i, c in numerator.items())


def stack(parts: Sequence[Integers]) -> Integers:
    """Put rows of different widths under each other."""
    width = max((part.shape[1] for part in parts), default=0)
    rows = np.zeros((sum(map(len, parts)), width), dtype=np.int32)
    end = 0
    for part in parts:
        start, end = end, end + len(part)
        rows[start:end, width - part.shape[1] :] = part
    return rows


def distinct(rows: Integers) -> tuple[Integers, Integers]:
    """The distinct rows in graded order, and the place of each row among them."""
    # Short keys get NumPy's radix sort, many times faster than np.unique on rows.
    keys = rows.T[::-1].astype(np.min_scalar_type(rows.max(initial=0)))
    order = np.lexsort(keys) if len(keys) else np.arange(len(rows))
    ordered = rows[order]
    fresh = np.ones(len(rows), dtype=bool)
    fresh[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    place = np.empty(len(rows), dtype=np.intp)
    place[order] = np.cumsum(fresh) - 1
    return ordered[fresh], place


def degrees(rows: Integers) -> Integers:
    return np.asarray((rows > 0).sum(axis=1))
