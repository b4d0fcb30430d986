"""Monomials as index arrays.

A monomial is a sorted row of variable numbers, counted from 1 and padded in front with zeros.
Rows of one width compare in graded order.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from math import comb

import numpy as np

from sosproof.algebra import Monomial
from sosproof.algebra.division import BOOLEAN, PLUS_MINUS, Rules
from sosproof.sdp import Integers


class Alphabet:
    """Numbers the variables, and multiplies rows modulo x² = x or x² = 1."""

    def __init__(self, names: Iterable[str], rules: Rules) -> None:
        self.names = ["", *sorted(names)]
        self.number = {name: i for i, name in enumerate(self.names)}
        self.rules = rules
        self.boolean = np.array([rules.get(name) == BOOLEAN for name in self.names])
        self.plus_minus = np.array([rules.get(name) == PLUS_MINUS for name in self.names])

    def rows(self, monomials: Iterable[Monomial]) -> Integers:
        listed = list(monomials)
        width = max(map(len, listed), default=0)
        flat = [self.number[x] for m in listed for x in ("",) * (width - len(m)) + m]
        return np.array(flat, dtype=np.int32).reshape(len(listed), width)

    def monomials(self, rows: Integers) -> list[Monomial]:
        named = np.array(self.names, dtype=object)[rows].tolist()
        padding = (rows == 0).sum(axis=1).tolist()
        return [tuple(row[skip:]) for row, skip in zip(named, padding, strict=True)]

    def up_to(self, degree: int, caps: Mapping[str, int]) -> Integers:
        """The monomials of at most this degree in the variables of `caps`, each within its cap."""
        letters = np.array(sorted(self.number[name] for name in caps), dtype=np.int32)
        limit = np.array([caps[self.names[letter]] for letter in letters], dtype=int)
        levels = [np.zeros((int(degree >= 0), 0), dtype=np.int32)]
        last, run = np.zeros((2, len(levels[0])), dtype=int)
        for _ in range(degree if caps else 0):
            # Append to each row its last letter again, or any later one.
            counts = len(letters) - last
            parent = np.repeat(np.arange(len(last)), counts)
            letter = np.arange(len(parent)) - np.repeat(np.cumsum(counts) - len(letters), counts)
            run = np.where(letter == last[parent], run[parent] + 1, 1)
            keep = run <= limit[letter]
            last, run = letter[keep], run[keep]
            levels.append(np.column_stack([levels[-1][parent[keep]], letters[last]]))
        return stack(levels)

    def multiply(self, left: Integers, right: Integers) -> Integers:
        """Row by row."""
        rows = np.sort(np.hstack([left, right]), axis=1)
        if self.rules:
            for j in range(1, rows.shape[1]):
                twin = rows[:, j] == rows[:, j - 1]
                cancel = twin & self.plus_minus[rows[:, j]]
                rows[cancel | (twin & self.boolean[rows[:, j]]), j - 1] = 0
                rows[cancel, j] = 0
            rows.sort(axis=1)
        return rows

    def products(self, left: Integers, right: Integers) -> Integers:
        """Every left row times every right row, the right ones running fastest."""
        return self.multiply(np.repeat(left, len(right), axis=0), np.tile(right, (len(left), 1)))


def count(degree: int, caps: Iterable[int]) -> int:
    """How many rows `up_to` would give."""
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
