from typing import Any

import click

from sosproof.cli.searching import (
    cases_option,
    jobs_option,
    least_degree_options,
    report,
    search,
    search_command,
)
from sosproof.cli.shell import Exit, progress, require_writable
from sosproof.errors import InputError
from sosproof.formats.exporting import format_of
from sosproof.search.smt import refute_smtlib


@search_command
@click.argument("relations", nargs=-1)
@least_degree_options
@cases_option
@jobs_option
def refute(relations: tuple[str, ...], **options: Any) -> Exit:
    """Prove that RELATIONS have no real solution, or find one.

    They are formulas, files of them or DIMACS files whose names end in .cnf, or else one SMT-LIB
    script whose name ends in .smt2.
    """
    sources = [*relations, *options["given"]]
    if not sources:
        raise InputError("give the relations to refute")
    if all(format_of(source) != "smtlib" for source in sources):
        return search("refute", list(relations), **options)
    if sources[1:]:
        raise InputError("an SMT-LIB script is refuted alone; put the other relations in it")
    if options["cases"]:
        raise InputError("an SMT-LIB script takes no --cases; assert them in it with `or`")
    if options["least_degree"] or options["evidence"]:
        raise InputError("an SMT-LIB script takes no --least-degree or --evidence")
    if options["integers"]:
        raise InputError("an SMT-LIB script takes no --integers; its constants are real")
    if options["degree_in"] or options["cliques"] is not None or options["solver"] is not None:
        raise InputError("an SMT-LIB script takes no --degree-in, --cliques or --solver")
    require_writable(options["output"], *sources)
    with progress(options["time_limit"]) as listener:
        result = refute_smtlib(
            sources[0], options["degree"], options["time_limit"], progress=listener
        )
    return report(result, options["output"], options["as_json"], options["full"])
