"""Users' names, as other systems can take them."""

from collections.abc import Callable, Iterable
from itertools import count


class Names:
    """Hands out each name once, and none that is `reserved`."""

    def __init__(self, spell: Callable[[str], str], reserved: Callable[[str], object]) -> None:
        self.spell, self.reserved = spell, reserved
        self.taken: set[str] = set()

    def fresh(self, name: str) -> str:
        stem = self.spell(name)
        candidates = (f"{stem}_{n}" if n > 1 else stem for n in count(1))
        found = next(c for c in candidates if c not in self.taken and not self.reserved(c))
        self.taken.add(found)
        return found

    def each(self, names: Iterable[str]) -> dict[str, str]:
        """A new name for each. Valid names are handled first, so that they stay as they are."""
        ordered = sorted(names, key=lambda x: self.spell(x) != x or bool(self.reserved(x)))
        return {name: self.fresh(name) for name in ordered}
