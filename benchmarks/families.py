"""The tables on the seeded families of problems.py."""

from pathlib import Path

import numpy as np
from bench import Bench, Figures, failure, header, middle, ours, quotient, row, verdict
from problems import FAMILIES, Problem

# Each size, with the least ratio of the peer's time to ours that it should show.
RATIOS = {
    ("quartic", "ncpol2sdpa"): {6: 1, 10: 2, 14: 5},
    ("ball_quartic", "ncpol2sdpa"): {6: 1, 10: 2, 14: 5},
    ("rosenbrock", "ncpol2sdpa"): {10: 1, 50: 2, 200: 2},
    ("maxcut", "ncpol2sdpa"): {12: 1, 16: 2, 20: 2},
    ("interior_sos", "ncpol2sdpa"): {6: 1, 10: 2, 12: 10},
    ("interior_sos", "triples"): {6: 1, 10: 2, 12: 40},
    ("sextic", "ncpol2sdpa"): {4: 1, 6: 2, 7: 2},
    ("box_quadratic", "ncpol2sdpa"): {6: 1, 9: 2, 12: 2},
}
RATIO_GAP = 1e-6

LARGE = [("quartic", 22, 4), ("interior_sos", 25, 4), ("rosenbrock", 5_000, 4), ("maxcut", 300, 2)]
LARGE_GAP, LARGE_SECONDS, LARGE_MEGABYTES, VERIFY_SECONDS = 1e-4, 60, 2_000, 5

GROWTH_SIZES, GROWTH = (500, 5_000), 13

INTERFACES = ("text", "objects", "sympy", "command")
INTERFACE_SIZES = [("quartic", 6), ("ball_quartic", 10), ("interior_sos", 12), ("rosenbrock", 200)]
INTERFACE_SPREAD = 1.5

Curves = dict[str, dict[str, dict[int, float]]]  # family, tool, size: seconds


def ratios(bench: Bench) -> None:
    """Against the peers"""
    header(
        "Family", "n", "Peer", "Peer s", "Peer CPU s", "Our s", "Our CPU s", "Our MB", "Gap",
        "Ratio", "CPU ratio", "Target", "Met",
    )  # fmt: skip
    curves: Curves = {}
    rows = [(f, n, peer) for (f, peer), sizes in RATIOS.items() for n in sizes]
    for family, n, peer in bench.chosen(rows):
        problems = [FAMILIES[family](n, seed) for seed in bench.seeds]
        # In turns, so that both meet the same load on the machine.
        we, they = zip(*((bench.solve(p), bench.peer(peer, p)) for p in problems), strict=True)
        keys = ("seconds", "cpu_seconds")
        ours_, theirs = ([middle(runs, key) for key in keys] for runs in (we, they))
        ratio, cpu_ratio = map(quotient, theirs, ours_)
        references = [run.get("value") for run in they] if bench.peers else None
        gap, target = _worst_gap(we, references), RATIOS[family, peer].get(n)
        met = verdict(
            failure(we),
            gap is not None and gap > RATIO_GAP and "gap",
            target and ratio and min(ratio, cpu_ratio) < target and "ratio",
        )
        if failure(they) and met == "yes":
            met = f"peer: {failure(they)}"
        memory = middle(we, "megabytes")
        row(family, n, peer, *theirs, *ours_, memory, gap, ratio, cpu_ratio, target, met)
        for tool, runs in (("sosproof", we), (peer, they)):
            if not failure(runs):
                curves.setdefault(family, {}).setdefault(tool, {})[n] = middle(runs, "seconds")
    if bench.plot and curves:
        _plot(curves, bench.plot)


def large(bench: Bench) -> None:
    """Large problems"""
    header(
        "Family", "n", "Degree", "s", "CPU s", "MB", "Gap", "File MB", "Save s", "Verify s", "Met"
    )
    for family, n, degree in bench.chosen(LARGE):
        problems = [FAMILIES[family](n, seed) | {"degree": degree} for seed in bench.seeds]
        runs = [_solve_and_verify(bench, problem) for problem in problems]
        # The other relaxations are tight, so the best point's value is theirs.
        gap = _worst_gap(runs, list(map(_cut_relaxation, problems)) if family == "maxcut" else None)
        seconds, cpu, memory, size, save, check = (
            middle(runs, key)
            for key in ("seconds", "cpu_seconds", "megabytes", "size", "save_seconds", "verify")
        )
        met = verdict(
            failure(runs),
            gap is not None and gap > LARGE_GAP and "gap",
            gap is None and problems[0]["kind"] == "minimize" and "no gap is known",
            seconds and seconds > LARGE_SECONDS and "time",
            memory and memory > LARGE_MEGABYTES and "memory",
            (check is None or check > VERIFY_SECONDS) and "verify",
        )
        row(family, f"{n:,}", degree, seconds, cpu, memory, gap, size, save, check, met)


def growth(bench: Bench) -> None:
    """Growth along a chain"""
    header("rosenbrock", "s", "CPU s", "MB", "Gap", "File MB", "Verify s", "Met")
    keys, table = ("seconds", "cpu_seconds", "megabytes", "gap", "size", "verify"), []
    for n in bench.sizes or GROWTH_SIZES:
        runs = [_solve_and_verify(bench, FAMILIES["rosenbrock"](n, seed)) for seed in bench.seeds]
        table.append({key: middle(runs, key) for key in keys} | {"gap": _worst_gap(runs)})
        row(f"{n:,}", *table[-1].values(), verdict(failure(runs)))
    factors = {key: quotient(table[-1][key], table[0][key]) for key in keys} | {"gap": None}
    met = verdict(*(key for key in ("seconds", "megabytes") if (factors[key] or np.inf) > GROWTH))
    row(f"factor (at most {GROWTH})", *factors.values(), met)


def interfaces(bench: Bench) -> None:
    """The four interfaces"""
    header("Family", "n", *(f"{name} s" for name in INTERFACES), "Spread", "CPU spread", "Met")
    for family, n in bench.chosen(INTERFACE_SIZES):
        problems = [FAMILIES[family](n, seed) for seed in bench.seeds]
        by_seed = [[bench.solve(problem, name) for name in INTERFACES] for problem in problems]
        failed = failure(run for runs in by_seed for run in runs)
        wall, cpu = (
            [middle(runs, key) for runs in zip(*by_seed, strict=True)]
            for key in ("seconds", "cpu_seconds")
        )
        spread, cpu_spread = (None if failed else max(times) / min(times) for times in (wall, cpu))
        met = verdict(failed or (spread > INTERFACE_SPREAD and "spread"))
        row(family, n, *wall, spread, cpu_spread, met)


def _solve_and_verify(bench: Bench, problem: Problem) -> Figures:
    file = bench.folder / "certificate.json"
    file.unlink(missing_ok=True)
    run = bench.solve(problem, "text", file)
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
