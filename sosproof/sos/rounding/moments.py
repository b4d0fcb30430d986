"""Exact pseudoexpectations, which show that no proof of a degree exists."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np
from flint import fmpq, fmpq_mat, fmpz
from scipy import sparse
from scipy.linalg import qr

from sosproof._arrays import Floats
from sosproof.core.algebra import Monomial, Polynomial, Relation
from sosproof.core.algebra.data import floats
from sosproof.core.algebra.numbers import binary
from sosproof.core.kernel import ExactPseudoexpectation
from sosproof.errors import InvalidCertificate, TooLarge
from sosproof.exact.congruences import Moments, certified
from sosproof.exact.linear import SquareSystem, echelon
from sosproof.sdp import BlockMap, pack
from sosproof.sos.module import MAX_FACE_CELLS, denoised
from sosproof.sos.program import SOSConstraint, SOSProgram
from sosproof.sos.reductions import KEEPING_MOMENTS, reduce
from sosproof.sos.reductions.base import Substituting
from sosproof.sos.reductions.scaling import Scaling
from sosproof.sos.rounding.spectrahedra import rational_points
from sosproof.sos.scaling import IDENTITY

# The kernel checks whole moment matrices and every unknown, so these do no more than split blocks.
COMPILING = [r for r in KEEPING_MOMENTS if not (r.repeats or isinstance(r, Substituting))]


def separating_moments(
    constraint: SOSConstraint,
    claim: Relation,
    solver: str | None = None,
    near: ExactPseudoexpectation | None = None,
) -> ExactPseudoexpectation | None:
    """Checked moments that satisfy the facts, and make the target negative."""
    given, degree = tuple(constraint.relations), constraint.basis.degree
    blank = ExactPseudoexpectation(given, claim, degree, {}, reduced=True)
    with suppress(TooLarge):
        for (found,) in dual_solutions([constraint], [blank], solver, [near] if near else ()):
            with suppress(InvalidCertificate):
                if (weight := found.moments.get((), fmpq())) > 0:
                    return certified(found.divided(weight))
    return None


def dual_solutions(
    constraints: Sequence[SOSConstraint],
    blanks: Sequence[Moments],
    solver: str | None,
    near: Sequence[Moments] = (),
) -> Iterator[list[Moments]]:
    """Candidates for moments that satisfy each constraint's facts, with Ẽ[1] of any size.

    In the sum of Ẽ[target] over the constraints, the unknowns cancel and leave a negative number.
    With the solution of a looser program `near` it, the solver can see a far thinner margin.
    """
    with suppress(TooLarge, ZeroDivisionError, OverflowError):
        reduced = reduce(SOSProgram(tuple(constraints)), COMPILING)
        assert reduced
        compiled = reduced.program.constraints
        (units,) = (record for step, record in reduced.steps if isinstance(step, Scaling))
        blocks = BlockMap.joined([c.module.map for c in compiled])
        deficit = sparse.csr_array(-np.concatenate([c.table[:, 0] for c in compiled])[None])
        subspace = _Subspace(_columns(compiled))
        sides, matrix = (*blocks.sides, 1), sparse.vstack([blocks.matrix, deficit], "csr")
        pencil = BlockMap(sides, subspace.restricted(matrix), blocks.orbits)
        points: Iterator[Sequence[fmpz | fmpq]] = rational_points(pencil, solver)
        if near:
            start = [
                float(own.target * moments.expect(own.scaling.invert(Polynomial.monomial(m))))
                for moments, c, own in zip(near, compiled, units, strict=True)
                for m in c.module.standard
            ]
            points = _magnified_points(pencil, matrix @ start, solver)
        for y in points:
            values = iter(subspace.point(list(map(fmpq, y))))
            yield [
                with_moments(blank, c, [x / own.target for x in islice(values, len(c.table))])
                for blank, c, own in zip(blanks, compiled, units, strict=True)
            ]


def _magnified_points(pencil: BlockMap, centre: Floats, solver: str | None) -> Iterator[list[fmpq]]:
    """In bases where the blocks of `centre` are the identity, and the columns are orthonormal."""
    if pencil.orbits or np.prod(pencil.matrix.shape) > MAX_FACE_CELLS:  # they would be dense
        return
    changes = []
    for block in pencil.unpack(centre):
        values, vectors = np.linalg.eigh(block)
        sizes = np.abs(values).clip(1e-15 * np.abs(values).max()) if values.any() else 1
        changes.append(vectors / np.sqrt(sizes))
    columns = [
        pack([t.T @ block @ t for t, block in zip(changes, pencil.unpack(column), strict=True)])
        for column in pencil.matrix.T.toarray()
    ]
    left, sizes, right = np.linalg.svd(np.transpose(columns), full_matrices=False)
    kept = sizes > 1e-15 * sizes[0]
    basis = fmpq_mat([list(map(binary, row)) for row in (right[kept].T / sizes[kept]).tolist()])
    for z in rational_points(BlockMap(pencil.sides, sparse.csr_array(left[:, kept])), solver):
        yield (basis * fmpq_mat(len(z), 1, z)).entries()


def _columns(compiled: Sequence[SOSConstraint]) -> fmpq_mat:
    """A row for each unknown: its coefficient in the sum of Ẽ[target], by the standard moments."""
    unknowns = dict.fromkeys(u for c in compiled for u in c.target.columns)
    row, start = {u: i for i, u in enumerate(unknowns)}, 0
    matrix = fmpq_mat(len(row), sum(len(c.table) for c in compiled))
    for c in compiled:
        module, count = c.module, len(c.table)
        if c.target.columns:
            multiples = [module.rewrite(p).terms for p in module.multiplied]
            standard = [{m: fmpq(1)} for m in module.standard]
            system = SquareSystem([*standard, *multiples], [*module.standard, *module.pivots])
        for u, p in c.target.columns.items():
            if (weights := system.solve(module.rewrite(p).terms)) is None:
                raise ZeroDivisionError  # floating point misjudged a rank
            for j in filter(count.__gt__, weights):
                matrix[row[u], start + j] = weights[j]
        start += count
    return matrix


class _Subspace:
    """Where some rows vanish. Pivoting picks the coordinates that the others fix most stably."""

    def __init__(self, rows: fmpq_mat) -> None:
        count, self.order = rows.ncols(), list(range(rows.ncols()))
        if rows.nrows():
            entries = floats(rows)
            entries /= np.abs(entries).max(axis=1, keepdims=True, initial=1e-300)
            self.order = qr(entries, mode="r", pivoting=True)[1].tolist()
            rows = fmpq_mat([[row[j] for j in self.order] for row in rows.tolist()])
        solved = echelon(rows)
        free = [k for k in range(count) if k not in solved]
        self.order = [self.order[k] for k in (*free, *solved)]
        values = [-row[k] for row in solved.values() for k in free]
        self.fixed = fmpq_mat(len(solved), len(free), values)

    def restricted(self, matrix: sparse.csr_array) -> sparse.csr_array:
        """A linear map, in terms of the free coordinates."""
        free = sparse.eye_array(self.fixed.ncols())
        basis = sparse.vstack([free, sparse.csr_array(floats(self.fixed))], "csr")
        return denoised(matrix[:, self.order] @ basis) if self.fixed.nrows() else matrix

    def point(self, free: list[fmpq]) -> list[fmpq]:
        values = [*free, *(self.fixed * fmpq_mat(len(free), 1, free)).entries()]
        return [values[k] for k in np.argsort(self.order)]


def with_moments(blank: Moments, compiled: SOSConstraint, values: Sequence[fmpq]) -> Moments:
    """With all the moments in the user's variables, from those that the solver chose."""
    module, scaling = compiled.module, compiled.scaling
    known = module.exact_moments(values)
    moments: dict[Monomial, fmpq] = {}
    if scaling == IDENTITY:  # then only the monomials that the module met can count
        for m in module.table:
            first, sign = module.rewrite.representatives.get(m, (m, 1))
            moments[m] = known[first] * sign if sign else fmpq()
    else:
        for m in blank.quotient.standard_monomials(blank.variables, blank.degree):
            terms = module.rewrite(scaling.apply(Polynomial.monomial(m))).terms
            moments[m] = sum((c * known.get(n, 0) for n, c in terms.items()), fmpq())
    return replace(blank, moments={m: value for m, value in moments.items() if value})
