"""Mehrotra's predictor and corrector, on the homogeneous self-dual embedding.

With A for `matrix` and [b, B] for the equations, it drives these to zero, for S, X ⪰ 0:

    τF₀ + Ay − S,    τb + By,    AᵀX + Bᵀz − τc,    cᵀy + ⟨F₀, X⟩ + bᵀz + κ.

If τ stays positive, dividing by it gives a solution. If κ does, the limit is a ray that shows
the program to be infeasible or unbounded.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sosproof._arrays import Floats
from sosproof.errors import TooLarge
from sosproof.sdp.interior.cone import Cone, Scaling, join
from sosproof.sdp.interior.factor import Factor, Layout
from sosproof.sdp.interior.schur import pieces
from sosproof.sdp.interior.structure import Structure, lifted
from sosproof.sdp.problem import SDP, Solution, Status
from sosproof.tolerances import BEST_ACCURACY

MAX_STEPS, MAX_REFINEMENTS = 120, 8
MAX_DENSE = 15_000  # the side of the dense part of the Schur complement: 1.8 GB a copy
GAP_ROWS = 100
PATIENCE = 4  # steps without progress
NEARLY_SOLVED, RAY, NEARLY_RAY = 1e-6, 1e-9, 1e-5


def interior(sdp: SDP, tolerance: float) -> Solution:
    model = _Model(lifted(sdp), tolerance)
    point = best = _Point.first(model)
    idle, records = 0, np.full(3, np.inf)
    with (
        suppress(np.linalg.LinAlgError, FloatingPointError),
        np.errstate(all="raise", under="ignore"),
    ):
        for _ in range(MAX_STEPS):
            before, point = point.mu, _Newton(model, point, tolerance).step()
            best = min(best, point, key=lambda p: p.error)
            scores = np.array([point.error, point.infeasibility, point.unboundedness])
            # While τ falls the errors may grow, and yet the path is being followed.
            following = best.error > NEARLY_SOLVED and 1e-18 < point.mu < 0.9 * before
            idle = 0 if following or (scores < 0.8 * records).any() else idle + 1
            records = np.minimum(records, scores)
            if point.error <= tolerance or point.ray(RAY) or idle >= PATIENCE:
                break
    status = Status.SOLVED if best.error <= max(tolerance, NEARLY_SOLVED) else Status.STALLED
    if ray := point.ray(RAY if status is Status.SOLVED else NEARLY_RAY):
        status, best = ray, point
    y, dual = model.outward(best)
    return Solution(status, y[: len(sdp.cost)], dual, best.error)


class _Model:
    """The program with its variables reordered, and blocks, equations and cost of unit size."""

    def __init__(self, sdp: SDP, tolerance: float) -> None:
        self.structure = structure = Structure.of(sdp)
        if (side := structure.core + structure.border) > MAX_DENSE:
            raise TooLarge(
                f"{side:,} moments that all interact are past the interior-point solver's limit "
                f"of {MAX_DENSE:,}; use 'admm'"
            )
        self.cone = Cone(sdp.sides)
        # The residuals are those of the worst entry, but the gap is a sum over all the rows. Only
        # a caller that wants every digit, as to recognise a face, needs the whole sum small.
        self.gap_unit = max(1, sum(sdp.sides) / GAP_ROWS) if tolerance > BEST_ACCURACY else 1
        sizes = np.maximum(_row_sizes(sdp.matrix), np.abs(sdp.constant) * 1e-3)
        largest = np.maximum.reduceat(sizes, np.cumsum(sdp.packing.sizes) - sdp.packing.sizes)
        self.weights = np.repeat(_reciprocal(largest), sdp.packing.sizes)
        matrix = sparse.diags_array(self.weights) @ sdp.matrix[:, structure.order]
        self.matrix = sparse.csr_array(matrix)[self.cone.packed]
        self.adjoint = sparse.csr_array(self.matrix.T)
        self.constant = (self.weights * sdp.constant)[self.cone.packed]
        zeros = sparse.csr_array(
            sparse.diags_array(_reciprocal(_row_sizes(sdp.equality_matrix))) @ sdp.equality_matrix
        )
        self.equations, self.offsets = zeros[:, 1 + structure.order], zeros[:, [0]].toarray()[:, 0]
        self.combination = sparse.csr_array(self.equations.T)
        body = structure.body
        self.border = self.combination[:body], self.combination[body:].toarray()
        self.unit = _size(sdp.cost) or 1.0
        self.cost = sdp.cost[structure.order] / self.unit
        self.layout = Layout(structure, list(pieces(self.cone, self.matrix)))

    def outward(self, point: "_Point") -> tuple[Floats, Floats]:
        y, dual = np.empty(len(point.y)), np.empty(len(self.weights))
        y[self.structure.order], dual[self.cone.packed] = point.y, point.dual
        return y / point.tau, dual * self.weights * (self.unit / point.tau)


class _Point:
    """An iterate, with its residuals."""

    def __init__(
        self, model: _Model, scaling: Scaling, y: Floats, z: Floats, tau: float, kappa: float
    ) -> None:
        self.scaling, self.y, self.z, self.tau, self.kappa = scaling, y, z, tau, kappa
        values = join(scaling.values)
        self.centre = model.cone.diagonal_point(values)
        self.mu = (values @ values + tau * kappa) / (len(values) + 1)
        slack = model.cone.congruence(scaling.r, self.centre)
        self.dual = model.cone.congruence(scaling.q, self.centre)
        blocks, zeros = model.matrix @ y - slack, model.equations @ y
        costs = model.adjoint @ self.dual + model.combination @ z
        value, bound = float(model.cost @ y), -float(model.constant @ self.dual + model.offsets @ z)
        self.blocks = blocks + tau * model.constant
        self.zeros = zeros + tau * model.offsets
        self.costs = costs - tau * model.cost
        self.gap = value - bound + kappa
        unit = max(tau * model.gap_unit, min(abs(value), abs(bound)))
        self.error: float = max(
            _size(self.blocks, self.zeros) / max(tau, _size(slack)),
            _size(self.costs) / max(tau, _size(self.dual)),
            abs(value - bound) / unit,
            kappa / unit,
        )
        self.infeasibility = _size(costs) / bound if bound > 0 else np.inf
        self.unboundedness = _size(blocks, zeros) / -value if value < 0 else np.inf

    @staticmethod
    def first(model: _Model) -> "_Point":
        y, z = np.zeros(len(model.cost)), np.zeros(len(model.offsets))
        return _Point(model, Scaling.identity(model.cone), y, z, 1, 1)

    def ray(self, tolerance: float) -> Status | None:
        if self.tau > self.kappa or min(self.infeasibility, self.unboundedness) > tolerance:
            return None
        return Status.INFEASIBLE if self.infeasibility <= NEARLY_RAY else Status.UNBOUNDED


@dataclass(frozen=True, eq=False)
class _Direction:
    """`slack` and `dual` are in the scaled space, where S and X both are Λ."""

    y: Floats
    z: Floats
    slack: Floats
    dual: Floats
    tau: float
    kappa: float


class _Newton:
    """The linearisation at one point."""

    def __init__(self, model: _Model, point: _Point, tolerance: float) -> None:
        self.model, self.point, self.cone = model, point, model.cone
        q = point.scaling.q
        self.factor = Factor(model.layout, [f @ f.mT for f in q], model.border)
        self.transposes = [f.mT for f in q]
        self.enough = 0.01 * max(_size(point.costs, point.zeros), tolerance * point.tau)
        self.blocks = self.cone.congruence(self.transposes, point.blocks)
        # Measured from y/τ, the constant F₀ becomes S/τ. Scaled, that is small and F₀ is not.
        self.constant = (point.centre + self.blocks) / point.tau
        self.offsets = point.zeros / point.tau
        self.per_tau = self.solve(-self.constant, model.cost, -self.offsets, 1 / point.tau)

    def step(self) -> _Point:
        p, cone, (d, length) = self.point, self.cone, self.corrected()
        return _Point(
            self.model,
            p.scaling.moved(*(cone.batches(p.centre + length * v) for v in (d.slack, d.dual))),
            p.y + length * d.y,
            p.z + length * d.z,
            p.tau + length * d.tau,
            p.kappa + length * d.kappa,
        )

    def corrected(self) -> tuple[_Direction, float]:
        """The direction, and how far to go."""
        p, cone = self.point, self.cone
        left, right = (
            join(
                np.broadcast_to(np.expand_dims(v, axis), (*v.shape, v.shape[1]))
                for v in p.scaling.values
            )
            for axis in (1, 2)
        )
        relative = 1 / np.sqrt(left * right)

        affine = self.direction(1, -p.centre, -p.tau * p.kappa)
        sigma = (1 - self.reach(affine, relative)) ** 3
        target = cone.diagonal_point(sigma * p.mu - p.centre[cone.diagonal] ** 2)
        d = self.direction(
            1 - sigma,
            (target - cone.product(affine.slack, affine.dual)) * 2 / (left + right),
            sigma * p.mu - p.tau * p.kappa - affine.tau * affine.kappa,
        )
        reach = self.reach(d, relative)
        return d, reach * (0.9 + 0.08 * reach)

    def reach(self, d: _Direction, relative: Floats) -> float:
        """The longest step, up to 1, that stays in the cone."""
        least = min(-1, d.tau / self.point.tau, d.kappa / self.point.kappa)
        for move in (d.slack, d.dual):
            least = self.cone.least_eigenvalue(move * relative, least)
        return -1 / least

    def direction(self, share: float, both: Floats, product: float) -> _Direction:
        """Remove a share of each residual, with dS + dX = `both` and κdτ + τdκ = `product`."""
        p = self.point
        fixed = self.solve(both - share * self.blocks, -share * p.costs, -share * p.zeros)

        def gap(y: Floats, z: Floats, dual: Floats) -> float:
            return float(self.model.cost @ y + self.offsets @ z + self.constant @ dual)

        wanted = -share * (p.gap + p.y @ p.costs / p.tau) - product / p.tau
        tau = (wanted - gap(*fixed)) / (gap(*self.per_tau) - p.kappa / p.tau)
        y, z, dual = (a + tau * b for a, b in zip(fixed, self.per_tau, strict=True))
        kappa = (product - p.kappa * tau) / p.tau
        return _Direction(y + p.y * (tau / p.tau), z, both - dual, dual, tau, kappa)

    def solve(
        self, dual: Floats, costs: Floats, zeros: Floats, laxity: float = 1
    ) -> tuple[Floats, Floats, Floats]:
        """y, z and X = `dual` − Ay, such that AᵀX + Bᵀz = `costs` and By = `zeros`.

        Near the optimum the factor is only a preconditioner, for conjugate residuals.
        """
        model, n = self.model, len(costs)
        found = np.zeros(n + len(zeros))
        residual = np.concatenate([self.adjoint(dual) - costs, zeros])
        earlier: list[tuple[Floats, Floats, Floats]] = []
        for attempt in range(MAX_REFINEMENTS):
            step = self.factor.solve(residual)
            blocks = self.cone.congruence(self.transposes, model.matrix @ step[:n])
            image = np.concatenate(
                [self.adjoint(blocks) + model.combination @ step[n:], model.equations @ step[:n]]
            )
            for old in earlier:
                c = image @ old[2] / (old[2] @ old[2])
                step, blocks, image = (
                    a - c * b for a, b in zip((step, blocks, image), old, strict=True)
                )
            # The first step is taken whole: if there is no solution, it points along a ray.
            c = 1.0
            if attempt:
                if not image.any():
                    break
                earlier.append((step, blocks, image))
                c = residual @ image / (image @ image)
            found, dual, residual = found + c * step, dual - c * blocks, residual - c * image
            if _size(residual) <= self.enough * laxity:
                break
        return found[:n], -found[n:], dual

    def adjoint(self, scaled: Floats) -> Floats:
        # The adjoint adds the two triangles, so they need not agree.
        point = self.cone.congruence(self.point.scaling.q, scaled, symmetric=False)
        return np.asarray(self.model.adjoint @ point)


def _size(*vectors: Floats) -> float:
    return max(float(np.abs(v).max(initial=0)) for v in vectors)


def _row_sizes(matrix: sparse.csr_array) -> Floats:
    return np.asarray(abs(matrix).max(axis=1).toarray()).ravel()


def _reciprocal(sizes: Floats) -> Floats:
    return 1 / np.where(sizes > 0, sizes, 1)
