"""Every error that sosproof raises on purpose."""


class Error(Exception):
    """The base of all sosproof errors."""


class InputError(Error, ValueError):
    """The input cannot be read as what was asked for."""


class TooLarge(InputError):
    """The input, or the work it asks for, is past a stated limit."""


class InvalidCertificate(Error):
    """The certificate does not establish what it says, or what was asked of it."""


class MalformedCertificate(InvalidCertificate, InputError):
    """The file does not follow the certificate format."""


class SolverError(Error):
    """A numerical solver gave no usable answer."""


class Infeasible(SolverError):
    """A solver reports that no pseudoexpectation exists. This is not a proof."""


class OutOfTime(Error, TimeoutError):
    """The time limit passed."""


def missing_extra(who_needs: str, requirement: str, extra: str) -> str:
    """The message for an optional dependency that is not installed."""
    return (
        f"{who_needs}. Install it with: pip install {requirement} "
        f"(or, in sosproof's source folder: pip install '.[{extra}]')"
    )
