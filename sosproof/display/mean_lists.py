"""A certified list of means as a table, for the terminal and for notebooks."""

from collections.abc import Iterator

from sosproof.display.sentences import FEW
from sosproof.display.text import aligned
from sosproof.estimators.decoding.certified_means.api import CertifiedMeans

HEAD = ("radius", "radius/sigma", "from", "candidate")


def text(found: CertifiedMeans) -> str:
    table = [] if found.is_empty else aligned([HEAD, *rows(found)])
    return "\n".join([*table, found.reason])


def rows(found: CertifiedMeans) -> Iterator[tuple[str, ...]]:
    given = len(found.radii) - found.added
    for j, (point, radius) in enumerate(zip(found.candidates, found.radii, strict=True)):
        entries = [f"{x:.6g}" for x in point[:FEW]] + ["..."] * (len(point) > FEW)
        source = "the list" if j < given else "added"
        yield f"{radius:g}", f"{radius / found.sigma:.2f}", source, f"({', '.join(entries)})"
