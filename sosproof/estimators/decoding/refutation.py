"""Turns a tree of boxes into a proof that a statement's hypotheses contradict each other."""

from collections.abc import Sequence
from functools import cache

from flint import fmpq

from sosproof.core.algebra import CONTRADICTION, Polynomial, collect
from sosproof.core.kernel import Assume, Cases, Identity, Multiple, Step, Term
from sosproof.core.statements.list_decoding import Statement
from sosproof.estimators.decoding.boxes import Box
from sosproof.exact.terms import ONE, squares, times

Face = tuple[fmpq, Step]  # a bound on one coordinate, and its proof
Faces = tuple[tuple[Face, Face], ...]  # the lower and the upper one of each


class Refutation:
    """Each node is given a proof of Σwᵢ >= M, summed over the samples not yet ruled out."""

    def __init__(self, statement: Statement, rows: Sequence[Sequence[fmpq]]) -> None:
        self.s, self.rows = statement, rows
        self.ball = Assume(statement.ball())
        self.far = [Assume(statement.far(candidate)) for candidate in statement.candidates]
        self.boolean = cache(lambda i: Assume(statement.boolean(i)))
        self.fit = cache(lambda i: Assume(statement.fit(i, rows[i])))
        self.bound, self.side = cache(self._bound), cache(self._side)

    def of(self, root: Box) -> Step:
        s, alive = self.s, set(range(self.s.samples))
        enough = Identity(self._sum(alive) >= 0, (Multiple(ONE, Assume(s.cardinality())),))
        faces = tuple((self._outer_face(k, -1), self._outer_face(k, 1)) for k in range(s.dimension))
        return self._box(root, faces, alive, enough)

    def _box(self, box: Box, faces: Faces, alive: set[int], enough: Step) -> Step:
        if box.outside:
            return self._outside(faces)
        if box.near is not None:
            return self._near(box.near, faces)
        if len(box.ruled_out):
            alive = alive.difference(box.ruled_out.tolist())
            terms = (term for i in box.ruled_out.tolist() for term in self._ruled_out(i, faces))
            enough = Identity(self._sum(alive) >= 0, (times(1, enough), *terms))
        if box.axis is None:  # M − 1 samples are left
            ones = (times(1, self.bound(i, True)) for i in sorted(alive))
            return Identity(CONTRADICTION, (times(1, enough), *ones))
        k, (low, high) = box.axis, faces[box.axis]
        middle = (low[0] + high[0]) / 2
        cut = self.s.l[k] - middle
        sides = (low, (middle, Assume(cut <= 0))), ((middle, Assume(cut >= 0)), high)
        below, above = (
            self._box(half, (*faces[:k], side, *faces[k + 1 :]), alive, enough)
            for half, side in zip(box.halves, sides, strict=True)
        )
        return Cases(cut, (("<=", below), (">=", above)))

    def _ruled_out(self, i: int, faces: Faces) -> list[Term]:
        """Terms that add up to −wᵢ, if the residual exceeds the width all over the box."""
        *features, label = self.rows[i]
        middle = sum(
            (a * (low[0] + high[0]) / 2 for a, (low, high) in zip(features, faces, strict=True)),
            fmpq(),
        )
        sign = 1 if label > middle else -1
        nearest = [pair[sign * a > 0] for a, pair in zip(features, faces, strict=True)]
        pairs = list(zip(features, nearest, strict=True))
        gap = sign * (label - sum((a * face[0] for a, face in pairs), fmpq())) - self.s.width
        sides = (times(abs(a) / gap, face[1], self.bound(i, False)) for a, face in pairs if a)
        return [times(1 / gap, self.side(i, sign)), *sides]

    def _outside(self, faces: Faces) -> Step:
        """With p the box's nearest point to 0, ‖l‖² = ‖l − p‖² + 2⟨p, l − p⟩ + ‖p‖²."""
        p = [max(low[0], min(high[0], fmpq())) for low, high in faces]
        gap = sum((a * a for a in p), fmpq()) - self.s.rho**2
        sides = (
            times(2 * abs(a) / gap, pair[a < 0][1]) for a, pair in zip(p, faces, strict=True) if a
        )
        distance = squares((1 / gap, x - a) for x, a in zip(self.s.l, p, strict=True))
        return Identity(CONTRADICTION, (times(1 / gap, self.ball), distance, *sides))

    def _near(self, j: int, faces: Faces) -> Step:
        """Between two faces (x − c)² lies under its chord, which is highest at one of them."""
        pairs = list(zip(self.s.candidates[j], faces, strict=True))
        corner = (max((low[0] - c) ** 2, (high[0] - c) ** 2) for c, (low, high) in pairs)
        gap = self.s.epsilon**2 - sum(corner, fmpq())
        terms = [times(1 / gap, self.far[j])]
        for c, (low, high) in pairs:
            slope = low[0] + high[0] - 2 * c
            terms.append(times(1 / gap, low[1], high[1]))
            terms.append(times(abs(slope) / gap, (high if slope > 0 else low)[1]))
        return Identity(CONTRADICTION, tuple(terms))

    def _outer_face(self, k: int, sign: int) -> Face:
        """A face of the first box, proved from the ball."""
        s, unit = self.s, 1 / (2 * self.s.rho)
        room = s.rho - sign * s.l[k]
        rest = squares((unit, room if j == k else x) for j, x in enumerate(s.l))
        return sign * s.rho, Identity(room >= 0, (times(unit, self.ball), rest))

    def _bound(self, i: int, upper: bool) -> Step:
        """wᵢ <= 1, or wᵢ >= 0."""
        p = 1 - self.s.w[i] if upper else self.s.w[i]
        return Identity(p >= 0, (squares([(1, p)]), Multiple(-ONE, self.boolean(i))))

    def _side(self, i: int, sign: int) -> Step:
        """wᵢ(t ∓ rᵢ) >= 0, since 2t(t ∓ r) = (t² − r²) + (t ∓ r)²."""
        s, unit = self.s, 1 / (2 * self.s.width)
        room = s.width - sign * s.residual(self.rows[i])
        terms = (times(unit, self.fit(i)), squares([(unit, room)], self.bound(i, False)))
        return Identity(s.w[i] * room >= 0, terms)

    def _sum(self, alive: set[int]) -> Polynomial:
        pairs = (pair for i in sorted(alive) for pair in self.s.w[i].terms.items())
        return collect([*pairs, ((), fmpq(-self.s.size))])
