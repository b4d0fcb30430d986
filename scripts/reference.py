"""Writes docs/api.md from the public names' signatures and docstrings."""

import inspect
from importlib import import_module
from pathlib import Path

PAGE = Path(__file__).parent.parent / "docs" / "api.md"
MODULES = (
    "",
    ".constraints",
    ".combinatorial",
    ".lemmas",
    ".anticoncentration",
    ".estimators",
    ".plots",
)
HEADER = """# API reference

Each public name, with the first paragraph of its docstring; `help(name)` has the rest. Parameters
that have a default are marked `=`. `python scripts/reference.py` writes this page.
"""


def parameters(thing):
    """Only functions and estimators are called by users; other classes are results."""
    if inspect.isclass(thing) and not hasattr(thing, "fit"):
        return ""
    names = (
        {p.VAR_POSITIONAL: "*", p.VAR_KEYWORD: "**"}.get(p.kind, "")
        + p.name
        + "=" * (p.default is not p.empty)
        for p in inspect.signature(thing).parameters.values()
    )
    return f"({', '.join(names)})"


def page():
    lines = [HEADER]
    for name in (f"sosproof{suffix}" for suffix in MODULES):
        module = import_module(name)
        lines += [f"## {name}\n", "| Name | Is |", "|---|---|"]
        for member in sorted(
            [*module.__all__, *vars(module).get("ALSO_PUBLIC", ())], key=str.lower
        ):
            if callable(thing := getattr(module, member)):
                summary = " ".join(inspect.cleandoc(thing.__doc__ or "").split("\n\n")[0].split())
                lines.append(
                    f"| `{member}{parameters(thing)}` | {summary.replace('|', '&#124;')} |"
                )
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
