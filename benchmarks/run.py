"""Print the tables of docs/speed.md as Markdown, measured on fresh seeds.

python benchmarks/run.py                              every table
python benchmarks/run.py large growth                 some tables
python benchmarks/run.py ratios -f quartic -n 10 14   one family, at some sizes
"""

import argparse
import io
import os
import random
import re
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import ROOT, Bench
from families import growth, interfaces, large, ratios
from known import cases
from problems import FAMILIES
from waiting import refusals, startup, stopping

TABLES = {
    table.__name__: table
    for table in (ratios, large, growth, interfaces, startup, stopping, refusals, cases)
}


PAGE = ROOT / "docs" / "speed.md"


class Echo(io.StringIO):
    """Keeps what is printed, and still shows each row as it comes."""

    def write(self, text: str) -> int:
        print(text, end="", file=sys.__stdout__, flush=True)
        return super().write(text)


def update(heading: str, table: str) -> None:
    """Replace the first table under the heading, and its caption."""
    before, title, rest = PAGE.read_text().partition(f"\n## {heading}\n")
    PAGE.write_text(
        before + title + re.sub(r"(?m)(^\|.*\n)+\nSeeds: .*\n", lambda _: table, rest, count=1)
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    parser.add_argument("-f", "--family", choices=FAMILIES)
    parser.add_argument("-n", "--sizes", type=int, nargs="+", default=[])
    parser.add_argument("-s", "--seeds", type=int, nargs="+", help="by default, three at random")
    parser.add_argument("--no-peers", action="store_true", help="measure sosproof alone")
    parser.add_argument("--plot", type=Path, help="an image to write: time against size, of ratios")
    parser.add_argument("--update", action="store_true", help="put the results in docs/speed.md")
    args = parser.parse_args()
    if args.update and (args.family or args.sizes or args.no_peers):
        parser.error("--update takes whole tables")
    plot = args.plot or (PAGE.with_suffix(".png") if args.update else None)
    if unknown := set(args.tables).difference(TABLES):
        parser.error(f"there is no table {min(unknown)}; choose from {', '.join(TABLES)}")
    if args.sizes and not args.family and args.tables != ["growth"]:
        parser.error("--sizes needs a --family")
    seeds = args.seeds or random.sample(range(1, 10**6), 3)
    with TemporaryDirectory() as folder:
        bench = Bench(seeds, Path(folder), args.family, args.sizes, not args.no_peers, plot)
        for name in args.tables or (["ratios"] if args.family else TABLES):
            print(f"\n## {TABLES[name].__doc__}\n")
            start = time.perf_counter()
            with redirect_stdout(printed := Echo()):
                TABLES[name](bench)
                load = os.getloadavg()[0]
                print(f"\nSeeds: {', '.join(map(str, seeds))}. Load average: {load:.1f}.")
            if args.update:
                update(TABLES[name].__doc__, printed.getvalue())
            print(f"({name} took {time.perf_counter() - start:.0f} s)", file=sys.stderr)


if __name__ == "__main__":
    main()
