"""Our own solver, on programs whose optimum is planted or known in closed form."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from sosproof import TooLarge
from sosproof.sdp import SDP, SOLVERS, Status, pack, solve
from sosproof.sdp.interior import method
from sosproof.sdp.interior.structure import Structure, lifted


def planted(blocks, count, seed=0, equations=0, density=1.0):
    """Blocks are (side, variables). Returns a program with a complementary pair, and its value."""
    rng = np.random.default_rng(seed)
    parts, slacks, duals = [], [], []
    for side, variables in blocks:
        size, rank = side * (side + 1) // 2, rng.integers(side + 1) if side == 1 else side // 2
        part = np.zeros((size, count))
        values = rng.normal(size=(size, len(variables)))
        part[:, variables] = values * (rng.random(values.shape) < density)
        parts.append(sparse.csr_array(part))
        q = np.linalg.qr(rng.normal(size=(side, side)))[0]
        slacks.append(q[:, :rank] @ q[:, :rank].T)
        duals.append(q[:, rank:] @ q[:, rank:].T)
    matrix, y = sparse.vstack(parts, format="csr"), rng.normal(size=count)
    rows = rng.normal(size=(equations, count))
    sdp = SDP(
        tuple(side for side, _ in blocks),
        pack(slacks) - matrix @ y,
        matrix,
        y,
        equations=sparse.csr_array(np.column_stack([-rows @ y, rows])),
    )
    cost = (pack(duals) * sdp.packing.inner_product_weights) @ matrix + rng.normal(
        size=equations
    ) @ rows
    return replace(sdp, cost=cost), cost @ y


STAR = [(4, [0, 1, 2, *range(3 + 4 * i, 7 + 4 * i)]) for i in range(100)]
CHAIN = [(4, range(2 * i, 2 * i + 5)) for i in range(300)]
TREE = [(3, sorted({2 * (i // 3), 2 * i, 2 * i + 1})) for i in range(600)]
SHAPES = {
    "dense": ([(12, range(30)), (1, range(30)), (5, range(10))], 30, 0, 1),
    "dense with equations": ([(12, range(30))], 30, 5, 1),
    "one large sparse block": ([(40, range(250))], 250, 0, 0.01),
    "star": (STAR, 403, 0, 1),
    "star with a border": ([*STAR, (3, range(403)), (1, range(403))], 403, 4, 1),
    "leaves of two sizes": ([*STAR, *((3, [403 + i]) for i in range(9))], 412, 0, 1),
    "chain": (CHAIN, 603, 0, 1),
    "chain with a border": ([*CHAIN, (1, range(603))], 603, 2, 1),
    "chain with a hub": ([(4, [*v, 603]) for _, v in CHAIN], 604, 0, 1),
    "tree": (TREE, 1200, 0, 1),
    "variables in equations alone": ([(8, range(10))], 12, 4, 1),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_reaches_the_planted_optimum(shape):
    blocks, count, equations, density = SHAPES[shape]
    sdp, value = planted(blocks, count, 1, equations, density)
    solution = solve(sdp, "interior", 1e-10)
    assert solution.status is Status.SOLVED
    assert sdp.cost @ solution.y == pytest.approx(value, rel=1e-8, abs=1e-8)
    assert sdp.violation(solution.y) < 1e-9
    if not equations:
        assert (solution.dual * sdp.packing.inner_product_weights) @ sdp.matrix == pytest.approx(
            sdp.cost, abs=1e-7
        )


@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver_takes_equations(solver):
    sdp, value = planted([(6, range(8)), (1, range(3))], 8, equations=3)
    solution = solve(sdp, solver, 1e-8)
    assert sdp.cost @ solution.y == pytest.approx(value, abs=1e-5)
    assert sdp.violation(solution.y) < 1e-6 < sdp.violation(solution.y + 1e-3)


def test_the_dense_part_of_an_arrow_does_not_grow_with_its_leaves():
    structure = Structure.of(lifted(planted(*SHAPES["star with a border"][:2], equations=4)[0]))
    assert (4, 100) in structure.leaves
    assert (structure.core, structure.border) == (3, 4 + 6 + 1)


def small(constant, matrix, cost, sides=(2,), equations=None):
    rows = None if equations is None else sparse.csr_array(np.array(equations, dtype=float))
    table = sparse.csr_array(np.array(matrix, dtype=float))
    return SDP(sides, np.array(constant, dtype=float), table, np.array(cost, dtype=float), 0, rows)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_largest_eigenvalue_on_any_scale(scale):
    a = np.random.default_rng(0).normal(size=(7, 7))
    a = (a + a.T) * scale
    y = solve(small(-pack([a]), pack([np.eye(7)])[:, None], [1], (7,)), "interior", 1e-12).y
    assert y[0] == pytest.approx(np.linalg.eigvalsh(a)[-1], rel=1e-6)


@pytest.mark.parametrize(
    ("sdp", "status"),
    [
        (small([1, 0, -1], [[0], [1], [0]], [1]), Status.INFEASIBLE),
        (small([1, 0, 1], [[0], [1], [0]], [1], equations=[[-2, 1]]), Status.INFEASIBLE),
        (small([1, 0, 1], [[0], [1], [0]], [1], equations=[[0, 1], [1, 2]]), Status.INFEASIBLE),
        (small([1, 0, 1], [[0], [1], [0]], [1], equations=[[-1, 2], [-2, 4]]), Status.SOLVED),
        (small([1, 0, 0], [[0, 0], [1, 0], [0, 1]], [0, -1]), Status.UNBOUNDED),
        (small([1, 0, 1], [[0, 0], [1, 0], [0, 0]], [0, 1]), Status.UNBOUNDED),
        (small([1, 0, 1], [[0, 0], [1, 1], [0, 0]], [1, 1]), Status.SOLVED),
    ],
)
def test_status(sdp, status):
    assert solve(sdp, "interior").status is status


def test_a_stall_returns_the_best_iterate(monkeypatch):
    sdp, value = planted(*SHAPES["dense"][:2])
    assert solve(sdp, "interior", 0).error < 1e-10  # a tolerance that cannot be met
    monkeypatch.setattr(method, "MAX_STEPS", 4)
    solution = solve(sdp, "interior")
    assert solution.status is Status.STALLED
    assert sdp.cost @ solution.y == pytest.approx(value, rel=0.2)


def test_a_dense_program_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(method, "MAX_DENSE", 20)
    with pytest.raises(TooLarge, match="limit"):
        solve(planted(*SHAPES["dense"][:2])[0], "interior")
