"""What every command shares: arguments that start with a minus, errors, progress and output."""

import io
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any

import click

from sosproof.core.algebra import rational
from sosproof.errors import Error, InputError, InvalidCertificate
from sosproof.progress import watched
from sosproof.worker import Listener


class Exit(IntEnum):
    YES = 0  # proved, or valid
    NO = 1  # disproved, or invalid
    BAD_INPUT = 2
    UNKNOWN = 3
    FAULT = 70  # a bug of ours, which must not pass for a disproof
    INTERRUPTED = 130
    CLOSED_PIPE = 141


class Command(click.Command):
    """A command whose function returns an `Exit`. It turns errors into exit codes."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # A space in front keeps a formula such as -x^2 from being read as an option.
        options = {name for parameter in self.get_params(ctx) for name in parameter.opts}
        marked = []
        for before, arg in pairwise(["", *args]):
            is_formula = arg.startswith("-") and arg[1:2] not in ("", "-") and arg not in options
            marked.append(f" {arg}" if is_formula and before not in ("-o", "--output") else arg)
        return super().parse_args(ctx, marked)

    def invoke(self, ctx: click.Context) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            code = super().invoke(ctx)
        except click.ClickException:
            raise
        except KeyboardInterrupt:
            code = _fail(ctx, "interrupted", "nothing was written", Exit.INTERRUPTED)
        except InputError as error:
            code = _fail(ctx, "error", str(error), Exit.BAD_INPUT)
        except InvalidCertificate as error:
            code = _fail(ctx, "invalid", str(error), Exit.NO)
        except Error as error:
            code = _fail(ctx, "unknown", str(error), Exit.UNKNOWN)
        except OSError:  # for `system_errors`
            raise
        except Exception as error:
            code = _fail(ctx, "error", f"a fault in sosproof: {error!r}", Exit.FAULT)
        ctx.exit(code)


@contextmanager
def system_errors() -> Iterator[None]:
    """Handle a closed pipe or a full disk, for which click would exit with 1, "disproved"."""
    try:
        yield
    except OSError as error:
        is_closed = isinstance(error, BrokenPipeError)
        if not is_closed:
            with suppress(OSError):
                click.echo(f"error: input or output failed: {error}", err=True)
        for stream in (sys.stdout, sys.stderr):
            try:
                stream.flush()
            except OSError:  # Python would fail again as it exits, with a status of its own
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise click.exceptions.Exit(Exit.CLOSED_PIPE if is_closed else Exit.BAD_INPUT) from None


def _fail(ctx: click.Context, status: str, reason: str, code: Exit) -> Exit:
    if ctx.params.get("as_json"):
        print_json({"status": status, "reason": reason})
    # A file's name could hold the terminal's own control codes.
    safe = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in reason)
    click.echo(f"{status}: {safe}", err=True)
    return code


def print_json(fields: dict[str, Any]) -> None:
    """Exact numbers and formulas are strings."""

    def text(value: object) -> str:
        return str(rational(value) if isinstance(value, Fraction) else value)

    click.echo(json.dumps(fields, default=text, allow_nan=False))


def require_writable(output: Path | None, *inputs: str | None) -> None:
    """Check the output path before the search starts."""
    if output is None:
        return
    if not output.resolve().parent.is_dir():
        raise InputError(f"cannot write {output}: there is no such folder")
    if output.exists() and any(name and is_file(name) and output.samefile(name) for name in inputs):
        raise InputError(f"{output} is the input; writing to it would lose it")


def is_file(argument: str) -> bool:
    """Whether an argument names a file or a pipe, and so is no formula."""
    return os.path.exists(argument) and not os.path.isdir(argument)


@contextmanager
def progress(time_limit: float | None = None) -> Iterator[Listener]:
    """Report on standard error where a long search has got to."""
    with watched(None, time_limit, logged=True) as listener:
        yield listener or (lambda _: None)
