"""Bounded reads and atomic writes."""

import os
from pathlib import Path

from sosproof.errors import InputError, TooLarge

PathLike = str | os.PathLike[str]


def read_text(path: PathLike, megabytes: int) -> str:
    """Read a UTF-8 file, refusing one of more than `megabytes`."""
    limit = megabytes * 10**6
    try:
        with Path(path).open("rb") as file:
            data = file.read(limit + 1)
        if len(data) > limit:
            raise TooLarge(f"{path} is larger than the limit of {megabytes} MB")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is not UTF-8 text; save it as UTF-8 (in Excel, 'CSV UTF-8')"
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
