"""Bounded reads and atomic writes."""

import os
import sys
from pathlib import Path
from typing import BinaryIO

from sosproof.errors import InputError, TooLarge

PathLike = str | os.PathLike[str]


def read_text(path: PathLike, megabytes: int) -> str:
    """Read a UTF-8 file, refusing one of more than `megabytes`."""
    try:
        with Path(path).open("rb") as file:
            return _decoded(file, str(path), megabytes)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def read_input(megabytes: int) -> str:
    """As `read_text`, from standard input."""
    if sys.stdin is None:
        raise InputError("cannot read standard input: it is closed")
    return _decoded(sys.stdin.buffer, "standard input", megabytes)


def _decoded(file: BinaryIO, name: str, megabytes: int) -> str:
    limit = megabytes * 10**6
    if len(data := file.read(limit + 1)) > limit:
        raise TooLarge(f"{name} is larger than the limit of {megabytes} MB")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(
            f"{name} is not UTF-8 text; save it as UTF-8 (in Excel, 'CSV UTF-8')"
        ) from None


def write_text(path: PathLike, text: str) -> None:
    """Replace the file whole, or leave it as it was."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {path}: it is not an ordinary file")
    draft = target.with_name(f".sosproof-{os.urandom(8).hex()}")
    try:
        try:
            with open(draft, "x", encoding="utf-8", newline="\n") as file:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
