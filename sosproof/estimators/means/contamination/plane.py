"""Tukey depth in the plane, in whole numbers and fractions, so that no sign is ever wrong."""

from collections.abc import Sequence
from math import lcm
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

Point = tuple[fmpq, fmpq]
Normal = tuple[int, int]
Polygon = list[Point]


class PlanarPoints:
    """Rational points, held as whole multiples of 1/scale."""

    def __init__(self, points: NDArray[Any]) -> None:
        self.scale = lcm(*{int(value.q) for value in points.flat})
        self.x, self.y = np.frompyfunc(lambda value: int(value * self.scale), 1, 1)(points).T

    def depth(self, point: Sequence[fmpq]) -> int:
        """The fewest points in a closed half-plane whose boundary passes through `point`."""
        return self._shallowest((point[0] * self.scale, point[1] * self.scale))[0]

    def is_collinear(self) -> bool:
        dx, dy = self.x - self.x[0], self.y - self.y[0]
        other = np.argmax(abs(dx) + abs(dy))
        return not (dx * dy[other] != dy * dx[other]).any()

    def deepest(self) -> tuple[Point, int]:
        """The average of the vertices of the deepest region, and its depth.

        The region of depth j is cut out by lines through two points. Only the few that matter
        are ever made: each is found from a half-plane that shows some point to be too shallow.
        """
        xs, ys = ((fmpq(min(axis)), fmpq(max(axis))) for axis in (self.x, self.y))
        box = [(xs[i], ys[j]) for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))]
        best, deeper, normals = 0, box, []
        while deeper:
            depth, normal = self._shallowest(_average(deeper))
            best = max(best, depth)
            normals.append(normal)
            deeper = self._cut(deeper, normal, best + 1)
        region, confirmed = box, set()
        for normal in normals[-8:]:  # the last cuts were made close to the region
            region = self._cut(region, normal, best)
        while vertex := next((v for v in region if v not in confirmed), None):
            depth, normal = self._shallowest(vertex)
            if depth >= best:
                confirmed.add(vertex)
            else:
                region = self._cut(region, normal, best)
        x, y = _average(region)
        return (x / self.scale, y / self.scale), best

    def _shallowest(self, point: Point) -> tuple[int, Normal]:
        """The depth of a scaled point, and the inward normal of a half-plane that attains it."""
        common = lcm(int(point[0].q), int(point[1].q))
        dx, dy = self.x * common - int(point[0] * common), self.y * common - int(point[1] * common)
        apart = (dx != 0) | (dy != 0)
        dx, dy, here = dx[apart], dy[apart], int((~apart).sum())
        if not len(dx):
            return here, (1, 0)
        # Fold the directions into half a turn, and sort them by a whole number for the angle.
        signs = np.where((dy > 0) | ((dy == 0) & (dx > 0)), 1, -1)
        dx, dy = dx * signs, dy * signs
        lengths = abs(dx) + dy
        angles = (-dx << 2 * max(lengths).bit_length()) // lengths
        order = np.array(sorted(range(len(dx)), key=angles.tolist().__getitem__))
        ends = np.flatnonzero(np.append(angles[order[:-1]] != angles[order[1:]], True))
        left = (signs > 0).sum() - np.cumsum(signs[order])[ends]  # of a line just past each angle
        gap = int(np.minimum(left, len(dx) - left).argmin())
        before, after = order[ends[gap]], order[(ends[gap] + 1) % len(dx)]
        turn = 1 if gap < len(ends) - 1 else -1
        x, y = dx[before] + turn * dx[after], dy[before] + turn * dy[after]
        if len(ends) == 1:
            x, y = -dy[before], dx[before]
        if 2 * left[gap] <= len(dx):
            return here + int(left[gap]), (-y, x)
        return here + len(dx) - int(left[gap]), (y, -x)

    def _cut(self, polygon: Polygon, normal: Normal, depth: int) -> Polygon:
        """Remove what lies beyond the `depth`-th farthest point along `normal`, and some more.

        The line turns each way about that point until it meets another. Both results still bound
        the region of that depth, and there are finitely many such lines.
        """
        if depth > len(self.x):
            return []
        a, b = normal
        heights = a * self.x + b * self.y
        pivot = sorted(range(len(heights)), key=heights.tolist().__getitem__)[-depth]
        dx, dy, heights = self.x - self.x[pivot], self.y - self.y[pivot], heights - heights[pivot]
        along, level = a * dy - b * dx, heights == 0
        normals = [normal]
        if not (along[level] != 0).any():
            dx, dy, heights, along = (values[~level] for values in (dx, dy, heights, along))
            slopes = (along << 2 * max(abs(heights)).bit_length()) // heights
            turns = ((slopes.argmax(), 1), (slopes.argmin(), -1))
            signed = [(i, turn if heights[i] > 0 else -turn) for i, turn in turns]
            normals = [(sign * dy[i], -sign * dx[i]) for i, sign in signed]
        for a, b in normals:
            polygon = _clip(polygon, (a, b), a * self.x[pivot] + b * self.y[pivot])
        return polygon


def _clip(polygon: Polygon, normal: Normal, bound: int) -> Polygon:
    """The part of a convex polygon where normal·point <= bound. It may be a segment or a point."""
    excess = [normal[0] * x + normal[1] * y - bound for x, y in polygon]
    kept = []
    for i, (x, y) in enumerate(polygon):
        if excess[i] * excess[i - 1] < 0:
            share, (last_x, last_y) = excess[i] / (excess[i] - excess[i - 1]), polygon[i - 1]
            kept.append((x + share * (last_x - x), y + share * (last_y - y)))
        if excess[i] <= 0:
            kept.append((x, y))
    return list(dict.fromkeys(kept))


def _average(polygon: Polygon) -> Point:
    x, y = (sum(axis, fmpq()) / len(polygon) for axis in zip(*polygon, strict=True))
    return x, y
