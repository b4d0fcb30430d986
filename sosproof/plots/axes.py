"""What the figures share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sosproof.errors import Error, InputError, missing_extra

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MISSING = missing_extra("plots need Matplotlib", "matplotlib", "plot")
GREY = "0.6"
ABOVE: dict[str, Any] = {
    "loc": "lower center",
    "bbox_to_anchor": (0.5, 1),
    "ncols": 3,
    "frameon": False,
}


def prepared(ax: Axes | None, x: str, y: str, *, counts: bool = False) -> Axes:
    """Labelled axes. With `counts`, the ticks along x are whole numbers."""
    if ax is None:
        try:
            from matplotlib import pyplot
        except ImportError:
            raise Error(MISSING) from None
        ax = pyplot.subplots(figsize=(6, 4), layout="constrained")[1]
    ax.set_xlabel(x, parse_math=False)  # a user's `$` is no mathematics
    ax.set_ylabel(y, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    if counts:
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    return ax


def field(source: object, name: str, expected: str) -> Any:
    """An attribute of a result, or of a fitted estimator, where its name ends in an underscore."""
    for attribute in (name, f"{name}_"):
        if hasattr(source, attribute):
            return getattr(source, attribute)
    raise InputError(f"this plot needs {expected}, not this {type(source).__name__}")
