"""The certificates that come with the package, by name."""

import os
from difflib import get_close_matches
from pathlib import Path

from sosproof.core import kernel
from sosproof.errors import InputError
from sosproof.files import PathLike


def bundled() -> dict[str, Path]:
    """The certificates that come with the package.

    Returns
    -------
    dict
        The path of each, by its name.
    """
    from importlib.resources import files  # here, since most runs need no bundled file

    folder = Path(str(files("sosproof") / "certificates"))
    return {path.stem: path for path in sorted(folder.glob("*.json"))}


def load(source: PathLike) -> kernel.Certificate:
    """Read a certificate, without checking it. Loading never runs code.

    Parameters
    ----------
    source : str or path
        A file, or else the name of a bundled certificate.
    """
    if isinstance(source, str) and (os.path.isdir(source) or not os.path.exists(source)):
        if source in (known := bundled()):
            return kernel.load(known[source])
        if near := get_close_matches(source, known):
            raise InputError(
                f"cannot read {source}: there is no such file, and no bundled certificate. "
                f"Did you mean {' or '.join(near)}?"
            )
    return kernel.load(source)
