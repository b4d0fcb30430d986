"""The tables on the seeded families of problems.py."""

from collections.abc import Sequence
from math import comb
from pathlib import Path

import numpy as np
from bench import Bench, Figures, middle, ours, quotient, seconds
from chains import CHAINS, FORMS
from markdown_tables import Table
from problems import FAMILIES, Problem

RATIOS = {
    ("quartic", "ncpol2sdpa"): (6, 10, 14),
    ("ball_quartic", "ncpol2sdpa"): (6, 10, 14),
    ("rosenbrock", "ncpol2sdpa"): (10, 50, 200),
    ("maxcut", "ncpol2sdpa"): (12, 16, 20),
    ("interior_sos", "ncpol2sdpa"): (6, 10, 12),
    ("interior_sos", "triples"): (6, 10, 12),
    ("sextic", "ncpol2sdpa"): (4, 6, 7),
    ("box_quadratic", "ncpol2sdpa"): (6, 9, 12),
}
LARGE = [("quartic", 22, 4), ("interior_sos", 25, 4), ("rosenbrock", 5_000, 4), ("maxcut", 300, 2)]
NOT_TIGHT = {
    "binary_quartic": (18, 24),
    "partition": (15,),
    "sparse_cut": (150, 400),
    "box_shor": (100, 300),
}
BARE_PEERS = ("ncpol2sdpa", "scs", "qics")
MAX_SDPA_MOMENTS, NOT_RUN = 4_000, {"ok": False, "status": "not run"}
BLOCKS = {
    "binary_quadratic": (30, 40, 50, 60),
    "sphere_quartic": (30, 40),
    "sparse_cut": (800,),
}
GROWTH_SIZES = (500, 5_000, 50_000)
SPARSE = [
    *((chain, 1_000, "written") for chain in CHAINS if chain != "van_der_pol"),
    ("broyden_banded", 100, "expanded"),
    ("broyden_tridiagonal", 1_000, "expanded"),
    ("chained_singular", 1_000, "expanded"),
    ("broyden_tridiagonal", 1_000, "pulled"),
    ("chained_singular", 300, "pulled"),
    ("van_der_pol", 30, "written"),
]
INTERFACES = ("text", "objects", "sympy", "command")
INTERFACE_SIZES = [("quartic", 6), ("ball_quartic", 10), ("interior_sos", 12), ("rosenbrock", 200)]

Curves = dict[str, dict[str, dict[int, float]]]  # family, tool, size: seconds


def ratios(bench: Bench) -> Table:
    yield (
        "Family", "n", "Peer", "Peer s", "Peer CPU s", "Our s", "Our CPU s", "Our MB", "Gap",
        "Ratio", "CPU ratio",
    )  # fmt: skip
    curves: Curves = {}
    rows = [(f, n, peer) for (f, peer), sizes in RATIOS.items() for n in sizes]
    for family, n, peer in bench.chosen(rows):
        problems = [FAMILIES[family](n, seed) for seed in bench.seeds()]
        # In turns, so that both meet the same load on the machine.
        we, they = zip(*((bench.solve(p), bench.peer(peer, p)) for p in problems), strict=True)
        our_times, peer_times = _times(we), _times(they) if bench.peers else (None, None)
        gap = _worst_gap(we, [run.get("value") for run in they] if bench.peers else None)
        speedups = map(quotient, peer_times, our_times)
        yield family, n, peer, *peer_times, *our_times, middle(we, "megabytes"), gap, *speedups
        for tool, (wall, _) in (("sosproof", our_times), (peer, peer_times)):
            if isinstance(wall, float):
                curves.setdefault(family, {}).setdefault(tool, {})[n] = wall
    if bench.plot and curves:
        _plot(curves, bench.plot)


def large(bench: Bench) -> Table:
    yield "Family", "n", "Degree", "s", "CPU s", "MB", "Gap", "File MB", "Save s", "Verify s"
    for family, n, degree in bench.chosen(LARGE):
        problems = [FAMILIES[family](n, seed) | {"degree": degree} for seed in bench.seeds()]
        runs = [_solve_and_verify(bench, problem) for problem in problems]
        # The other relaxations are tight, so the best point's value is theirs.
        gap = _worst_gap(runs, list(map(_cut_relaxation, problems)) if family == "maxcut" else None)
        of_file = (middle(runs, key) for key in ("size", "save_seconds", "verify"))
        yield family, f"{n:,}", degree, *_times(runs), middle(runs, "megabytes"), gap, *of_file


def not_tight(bench: Bench) -> Table:
    yield "Family", "n", *(f"{peer} s" for peer in BARE_PEERS), "Our s", "Gap", "Ratio to the best"
    for family, n in bench.chosen((f, n) for f, sizes in NOT_TIGHT.items() for n in sizes):
        problems = [FAMILIES[family](n, seed) for seed in bench.seeds()]
        # SDPA factorises a dense matrix over the moments, which would soon fill the memory.
        failed = {"ncpol2sdpa"} if comb(n, problems[0]["degree"]) > MAX_SDPA_MOMENTS else set()
        by_seed = []
        for problem in problems:
            runs = {peer: bench.peer(peer, problem) for peer in BARE_PEERS if peer not in failed}
            failed.update(peer for peer, run in runs.items() if not run["ok"])
            by_seed.append(
                [bench.solve(problem), *(runs.get(peer, NOT_RUN) for peer in BARE_PEERS)]
            )
        we, *they = zip(*by_seed, strict=True)
        times = [time if isinstance(time := seconds(runs), float) else None for runs in they]
        # An interior-point method has the most digits.
        values = [next((r["value"] for r in runs[:0:-1] if r["ok"]), None) for runs in by_seed]
        ratio = quotient(min(filter(None, times), default=None), seconds(we))
        yield family, n, *times, seconds(we), _worst_gap(we, values), ratio


def blocks(bench: Bench) -> Table:
    yield "Family", "n", "Side", "s", "In units of E", "Slowest, in E", "MB", "Gap"
    for family, n in bench.chosen((f, n) for f, sizes in BLOCKS.items() for n in sizes):
        problems = [FAMILIES[family](n, seed) for seed in bench.seeds()]
        is_cut, squares = family == "sparse_cut", n * (family == "sphere_quartic")
        side = n if is_cut else 1 + n + n * (n - 1) // 2 + squares
        runs = [bench.solve(p) | {"unit": ours("eigh", side)["seconds"]} for p in problems]
        units = sorted(run.get("seconds", np.inf) / run["unit"] for run in runs)
        gap = _worst_gap(runs, list(map(_cut_relaxation, problems)) if is_cut else None)
        figures = seconds(runs), round(np.median(units)), round(units[-1])
        yield family, n, f"{side:,}", *figures, middle(runs, "megabytes"), gap


def growth(bench: Bench) -> Table:
    yield "n", "s", "CPU s", "MB", "File MB", "Verify s", "Gap"
    rows = []
    for n in bench.sizes or GROWTH_SIZES:
        runs = [_solve_and_verify(bench, FAMILIES["rosenbrock"](n, seed)) for seed in bench.seeds()]
        rows.append([*_times(runs), *(middle(runs, k) for k in ("megabytes", "size", "verify"))])
        yield f"{n:,}", *rows[-1], _worst_gap(runs)
    yield "factor", *map(quotient, rows[-1], rows[0]), None


def chains(bench: Bench) -> Table:
    yield "Problem", "n", "Form", "s", "CPU s", "MB", "Gap"
    for chain, n, form in bench.chosen(SPARSE):
        runs = [bench.solve(FORMS[form](CHAINS[chain](n)))]
        yield chain, f"{n:,}", form, *_times(runs), middle(runs, "megabytes"), _worst_gap(runs)


def interfaces(bench: Bench) -> Table:
    yield "Family", "n", *(f"{name} s" for name in INTERFACES)
    for family, n in bench.chosen(INTERFACE_SIZES):
        problems = [FAMILIES[family](n, seed) for seed in bench.seeds()]
        by_seed = [[bench.solve(problem, name) for name in INTERFACES] for problem in problems]
        yield family, n, *map(seconds, zip(*by_seed, strict=True))


TABLES = {
    table.__name__.replace("_", "-"): table
    for table in (ratios, not_tight, blocks, large, growth, chains, interfaces)
}


def _times(runs: Sequence[Figures]) -> tuple[float | str | None, ...]:
    return seconds(runs), seconds(runs, "cpu_seconds")


def _solve_and_verify(bench: Bench, problem: Problem) -> Figures:
    file = bench.folder / "certificate.json"
    file.unlink(missing_ok=True)
    run = bench.solve(problem | {"terms": []}, "text", file)  # which would count as our memory
    if file.exists():
        run |= {"size": file.stat().st_size / 1e6, "verify": ours("verify", file).get("seconds")}
    return run


def _worst_gap(runs: list[Figures], references: list[float | None] | None = None) -> float | None:
    """How far our bounds lie under the references, which default to our best points' values."""
    references = references or [run.get("upper_bound") for run in runs]
    gaps = [
        (reference - run["lower_bound"]) / max(1.0, abs(reference))
        for run, reference in zip(runs, references, strict=True)
        if reference is not None and run.get("lower_bound") is not None
    ]
    return max(gaps, default=None)


def _cut_relaxation(problem: Problem) -> float:
    """The degree 2 value of a maxcut problem, from above: coordinate descent on unit vectors."""
    n = len(problem["variables"])
    weights = np.zeros((n, n))
    for c, ((i, _), (j, _)) in problem["terms"]:
        weights[i, j] = weights[j, i] = c / 2
    vectors = np.random.default_rng(0).normal(size=(n, int((2 * n) ** 0.5) + 2))
    for _ in range(1_000):
        for i in np.flatnonzero(weights.any(axis=1)):
            pull = weights[i] @ vectors
            vectors[i] = -pull / np.linalg.norm(pull)
    return float(np.sum(weights * (vectors @ vectors.T)))


def _plot(curves: Curves, path: Path) -> None:
    from matplotlib.figure import Figure

    styles = {"sosproof": "C0o-", "ncpol2sdpa": "C1s--", "triples": "C2^:"}
    columns = min(4, len(curves))
    rows = -(-len(curves) // columns)
    figure = Figure(figsize=(3 * columns, 2.8 * rows), layout="constrained")
    for place, (family, tools) in enumerate(curves.items(), 1):
        axes = figure.add_subplot(rows, columns, place, title=family, yscale="log")
        for tool, times in tools.items():
            axes.plot(list(times), list(times.values()), styles[tool], label=tool)
        axes.set_xticks(sorted(set().union(*tools.values())))
        axes.grid(alpha=0.3)
        axes.legend(frameon=False, fontsize="small")
    figure.supxlabel("variables")
    figure.supylabel("seconds")
    figure.savefig(path, dpi=100)
