"""Measure tables and print them as Markdown. docs/speed.md gives the method of each.

python benchmarks/run.py --update search              rewrite a group of tables in the docs
python benchmarks/run.py large growth                 print some tables
python benchmarks/run.py ratios -f quartic -n 10 14   one family, at some sizes
python benchmarks/run.py --quick --no-peers           the first row of every table
"""

import os
import sys
from pathlib import Path

from meter import ONE_THREAD

os.environ.update(ONE_THREAD)  # before NumPy loads
sys.path += [str(Path(__file__).resolve().parents[1] / "tests")]

import argparse
import random
import time
from itertools import islice
from tempfile import TemporaryDirectory

import auditing
import branching
import certified_means
import certified_regressions
import composed_proofs
import every_size
import families
import known
import list_decoding
import lower_bounds
import markdown_tables
import means
import opening
import published
import unknown_coefficients
import waiting
from bench import ROOT, Bench
from problems import FAMILIES

GROUPS = {
    "search": families.TABLES | waiting.TABLES | unknown_coefficients.TABLES | known.TABLES,
    "peers": known.PEER_TABLES,
    "branch-and-bound": branching.TABLES,
    "published": published.TABLES,
    "proofs": composed_proofs.TABLES | every_size.TABLES,
    "lower-bounds": lower_bounds.TABLES,
    "auditing": auditing.TABLES,
    "display": opening.TABLES,
    "means": means.TABLES,
    "decoding": list_decoding.TABLES | certified_regressions.TABLES,
    "certified-means": certified_means.TABLES,
}
TABLES = {name: table for group in GROUPS.values() for name, table in group.items()}
WITH_PEERS = {"ratios", "not-tight", "contest", "power-flow", *known.PEER_TABLES}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(f"{name}: {', '.join(group)}" for name, group in GROUPS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("tables", nargs="*", metavar="TABLE", help="or a group; by default, all")
    parser.add_argument("--update", action="store_true", help="put the tables in the docs")
    parser.add_argument("--no-peers", action="store_true", help="measure sosproof alone")
    parser.add_argument("--quick", action="store_true", help="one run of each table's first row")
    parser.add_argument("--runs", type=int, help="random problems for each row")
    parser.add_argument("-s", "--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("-f", "--family", choices=FAMILIES)
    parser.add_argument("-n", "--sizes", type=int, nargs="+", default=[])
    parser.add_argument("--plot", type=Path, help="an image to write: time against size, of ratios")
    parser.add_argument("--problems", type=Path, help="a folder, for the group published")
    args = parser.parse_args()
    asked = args.tables or (["ratios"] if args.family else GROUPS)
    args.tables = [name for word in asked for name in GROUPS.get(word, [word])]
    if unknown := set(args.tables).difference(TABLES):
        parser.error(f"there is no table {min(unknown)}; choose from {', '.join(TABLES)}")
    if not args.problems and set(published.TABLES) & set(args.tables):
        if args.tables == list(TABLES):
            args.tables = [name for name in TABLES if name not in published.TABLES]
        else:
            parser.error("the group published needs --problems")
    if args.sizes and not args.family and args.tables != ["growth"]:
        parser.error("--sizes needs a --family")
    if args.runs is not None and args.runs < 1:
        parser.error("--runs must be at least 1")
    if args.update and (args.family or args.sizes or args.quick or args.runs):
        parser.error("--update takes whole tables, with their own number of runs")
    if args.update and args.no_peers and (compared := WITH_PEERS.intersection(args.tables)):
        parser.error(f"--update needs the peers for {min(compared)}")
    return args


def main() -> None:
    args = arguments()
    plot = args.plot or (ROOT / "docs" / "speed.png" if args.update else None)
    runs = 1 if args.quick else args.runs
    print(f"To repeat this run, pass --seed {args.seed}", file=sys.stderr)
    with TemporaryDirectory() as folder:
        bench = Bench(
            args.seed,
            runs,
            Path(folder),
            args.family,
            args.sizes,
            not args.no_peers,
            plot,
            args.problems,
        )
        for name in args.tables:
            print(f"\n## {name}\n")
            start = time.perf_counter()
            table = markdown_tables.show(islice(TABLES[name](bench), 2 if args.quick else None))
            if args.update:
                markdown_tables.update(ROOT / "docs", name, table)
            spent, load = time.perf_counter() - start, os.getloadavg()[0]
            print(f"({name} took {spent:.0f} s, at a load of {load:.1f})", file=sys.stderr)


if __name__ == "__main__":
    main()
