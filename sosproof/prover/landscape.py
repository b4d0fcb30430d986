"""Floating-point evaluation and local search, in a frame's variables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from flint import fmpq
from scipy import sparse

from sosproof.algebra import Hypothesis, Polynomial, Sign, variables_of
from sosproof.algebra.division import square_rules
from sosproof.algebra.numbers import approximate, binary
from sosproof.compiler import Frame
from sosproof.compiler.monomials import Alphabet
from sosproof.compiler.rank import independent_columns
from sosproof.compiler.scaling import magnitude, two_valued
from sosproof.sdp import Floats

FEASIBLE = 1e-8
SLSQP_VARIABLES = 300  # its steps are dense


class _Polynomials:
    """Values and Jacobians of many polynomials at once."""

    def __init__(self, polynomials: Sequence[Polynomial], alphabet: Alphabet) -> None:
        self.rows = alphabet.rows(m for p in polynomials for m in p.terms)
        self.owner = np.repeat(np.arange(len(polynomials)), [len(p.terms) for p in polynomials])
        self.coefficients = np.array([float(c) for p in polynomials for c in p.terms.values()])
        terms = np.arange(len(self.owner))
        self.sums = sparse.csr_array(
            (self.coefficients, (self.owner, terms)), (len(polynomials), len(terms))
        )
        self.shape = (len(polynomials), len(alphabet.names))
        self.cells = (self.owner[:, None] * self.shape[1] + self.rows).ravel()

    def values(self, points: Floats) -> Floats:
        """For points as columns, or for one point."""
        padded = np.concatenate([np.ones((1, *points.shape[1:])), points])
        terms = np.ones((len(self.rows), *points.shape[1:]))
        for column in self.rows.T:
            terms *= padded[column]
        return np.asarray(self.sums @ terms)

    def jacobian(self, point: Floats) -> Floats:
        factors = np.append(1, point)[self.rows]
        others = np.ones_like(factors) * self.coefficients[:, None]
        others[:, 1:] *= np.cumprod(factors[:, :-1], axis=1)
        others[:, :-1] *= np.cumprod(factors[:, :0:-1], axis=1)[:, ::-1]
        sums = np.bincount(self.cells, others.ravel(), self.shape[0] * self.shape[1])
        return sums.reshape(self.shape)[:, 1:].astype(float)


class Landscape:
    """An objective over the set where some relations hold. Two-valued variables stay discrete."""

    def __init__(
        self, objective: Polynomial, relations: Sequence[Hypothesis], frame: Frame
    ) -> None:
        self.frame = frame
        alphabet = Alphabet(variables_of([objective, *relations]), {})
        self.names = alphabet.names[1:]
        rules, discrete = square_rules(relations), two_valued(relations)
        self.discrete = np.array([x in discrete for x in self.names], dtype=bool)
        self.low = np.array([-float(rules[x][1] != 0) for x in self.names if x in discrete])

        def scaled(rows: Sequence[Sequence[Polynomial]]) -> list[Polynomial]:
            framed = [frame.inward(p) for row in rows for p in row]
            unit = magnitude(framed)
            return [p / unit for p in framed]

        def compiled(chosen: list[Hypothesis]) -> _Polynomials:
            return _Polynomials([p for r in chosen for p in scaled(r.rows)], alphabet)

        framed = frame.inward(objective)
        self.unit = magnitude([framed])
        self.objective = _Polynomials([framed / self.unit], alphabet)
        self.equations = compiled([r for r in relations if r.sign is Sign.ZERO])
        scalars = [r for r in relations if r.sign is not Sign.ZERO and len(r.rows) == 1]
        self.inequalities = compiled(scalars)
        self.matrices = [(len(r.rows), compiled([r])) for r in relations if len(r.rows) > 1]

    def value(self, points: Floats) -> Floats:
        return np.asarray(self.objective.values(points)[0])

    def level(self, value: fmpq) -> float:
        """A value of the objective, in the units of `value`."""
        return approximate(value / self.unit)

    def around(self, point: Floats, base: Frame) -> Frame:
        """A frame centred on the point, with axes as long as its coordinates."""
        axes = {}
        for x, u, discrete in zip(self.names, point.tolist(), self.discrete, strict=True):
            unit, centre = base.scale.get(x, fmpq(1)), self.frame.coordinate(x, binary(u))
            size = magnitude([Polynomial.of(centre)]) if abs(centre) > unit / 10**7 else unit
            axes[x] = (base.centre.get(x, fmpq()), unit) if discrete else (centre, size)
        return Frame.of(axes)

    def slacks(self, points: Floats) -> Floats:
        """Each inequality's value; for a matrix, its least eigenvalue."""
        slacks: list[Any] = [self.inequalities.values(points)]
        for side, entries in self.matrices:
            blocks = np.nan_to_num(entries.values(points)).T.reshape(*points.shape[1:], side, side)
            slacks.append(np.linalg.eigvalsh(blocks)[None, ..., 0])
        return np.concatenate(slacks)

    def violation(self, points: Floats) -> Floats:
        misses = np.concatenate([np.abs(self.equations.values(points)), -self.slacks(points)])
        return np.asarray(misses.max(axis=0, initial=0))

    def samples(self, rng: np.random.Generator, effort: float) -> Floats:
        """Points as columns: small whole numbers, then random ones at many scales."""
        n = len(self.names)
        terms = sum(p.rows.size for p in (self.objective, self.equations, self.inequalities))
        count = int(np.clip(effort / (terms + n + 1) / 4, 2, 256))
        sizes = np.concatenate([np.ones(count), 10 ** rng.uniform(-2, 3, count)])
        points = np.hstack(
            [
                np.tile([0.0, 1.0, -1.0], (n, 1)),
                rng.integers(-1, 2, (n, count)),
                rng.integers(-4, 5, (n, count)) / rng.choice([1, 2], count),
                rng.normal(size=(n, 2 * count)) * sizes,
            ]
        )
        points[self.discrete] = rng.uniform(self.low[:, None], 1, points[self.discrete].shape)
        return self.snapped(points)

    def snapped(self, points: Floats) -> Floats:
        """Move each two-valued coordinate of points, given as columns, to its nearer value."""
        points, low = points.copy(), self.low[:, None]
        points[self.discrete] = np.where(points[self.discrete] > (low + 1) / 2, 1, low)
        return points

    def descend(self, start: Floats, clearance: float = 0) -> Floats:
        """A local minimiser, whose inequalities hold with this much to spare."""
        return self._polish(self._flipped(start), clearance, balance=False)

    def deepest(self, start: Floats) -> Floats:
        """A point where the objective is negative and the inequalities hold, all by the most."""
        return self._polish(self._flipped(start), 0, balance=True)

    def _flipped(self, point: Floats) -> Floats:
        """Flip two-valued coordinates, one at a time, while that helps."""
        where = np.flatnonzero(self.discrete)
        for _ in range(2 * len(where) if len(where) <= SLSQP_VARIABLES else 0):
            points = np.tile(point[:, None], len(where) + 1)
            points[where, np.arange(len(where)) + 1] = self.low + 1 - point[where]
            best = np.lexsort([self.value(points), np.maximum(self.violation(points), FEASIBLE)])[0]
            if best == 0:
                break
            point = points[:, best]
        return point

    def _slack_jacobian(self, point: Floats) -> Floats:
        rows = [self.inequalities.jacobian(point)]
        for side, entries in self.matrices:
            v = np.linalg.eigh(np.nan_to_num(entries.values(point)).reshape(side, side))[1][:, 0]
            rows.append(np.outer(v, v).reshape(1, -1) @ entries.jacobian(point))
        return np.vstack(rows)

    def _polish(self, start: Floats, clearance: float, balance: bool) -> Floats:
        from scipy.optimize import minimize

        free = np.flatnonzero(~self.discrete)
        if not len(free):
            return start

        def at(z: Floats) -> Floats:
            point = start.copy()
            point[free] = z[: len(free)]
            return point

        def gradient(z: Floats) -> Floats:
            return np.asarray(self.objective.jacobian(at(z))[0, free])

        z = start[free]
        rows = independent_columns(np.nan_to_num(self.equations.jacobian(at(z + 0.137))[:, free].T))
        bounded = len(self.slacks(start)) > 0
        if not len(rows) and not bounded:
            floor = -1 if balance else -1e30

            def stop(intermediate_result: Any) -> None:
                if not intermediate_result.fun > floor:
                    raise StopIteration

            options = {"ftol": 1e-16, "gtol": 1e-12, "maxfun": 300 + 5 * len(z)}
            return at(
                minimize(
                    lambda z: self.value(at(z)),
                    z,
                    jac=gradient,
                    method="L-BFGS-B",
                    callback=stop,
                    options=options,
                ).x
            )
        if len(free) > SLSQP_VARIABLES:
            return start

        # A last variable s: minimise it, with the objective at most s. To balance, each
        # inequality must also hold by −s, and s stops at −1.
        def inequalities(z: Floats) -> Floats:
            slacks = self.slacks(at(z)) - clearance + balance * z[-1]
            return np.append(slacks, z[-1] - self.value(at(z)))

        def inequalities_jacobian(z: Floats) -> Floats:
            jacobian = np.vstack([self._slack_jacobian(at(z))[:, free], -gradient(z)])
            return np.column_stack([jacobian, np.append([balance] * (len(jacobian) - 1), 1)])

        constraints = [
            {"type": "ineq", "fun": inequalities, "jac": inequalities_jacobian},
            {
                "type": "eq",
                "fun": lambda z: self.equations.values(at(z))[rows],
                "jac": lambda z: np.pad(
                    self.equations.jacobian(at(z))[rows][:, free], [(0, 0), (0, 1)]
                ),
            },
        ]
        last = np.eye(len(z) + 1)[-1]
        result = minimize(
            lambda z: z[-1],
            np.append(z, self.value(start)),
            jac=lambda _: last,
            method="SLSQP",
            bounds=[(None, None)] * len(z) + [(-1, None)] if balance else None,
            constraints=constraints[: 1 + bool(len(rows))],
            options={"ftol": 1e-15, "maxiter": 100},
        )
        return at(result.x)

    def named(self, point: Floats) -> dict[str, float]:
        """The point in the user's own variables."""
        centre, scale = self.frame.centre, self.frame.scale
        return {
            x: float(centre.get(x, 0)) + float(scale.get(x, 1)) * u
            for x, u in zip(self.names, point.tolist(), strict=True)
        }

    def column(self, point: Mapping[str, fmpq]) -> Floats:
        """An exact point in the user's own variables, as a start."""
        framed = self.frame.framed(point)
        return np.array([approximate(framed[x]) for x in self.names]).reshape(-1, 1)

    def framed(self, points: Floats, frame: Frame) -> Floats:
        """Points given as columns in another frame's variables, in ours."""
        own = self.frame
        for_each = [
            (
                frame.centre.get(x, 0) - own.centre.get(x, 0),
                frame.scale.get(x, 1),
                own.scale.get(x, 1),
            )
            for x in self.names
        ]
        offset, theirs, ours = np.array(for_each, dtype=float).reshape(-1, 3).T[:, :, None]
        return self.snapped((offset + theirs * points) / ours)
