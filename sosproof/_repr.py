"""The hook by which a notebook shows our objects."""


class NotebookDisplay:
    """`sosproof.display` writes the HTML, and is imported only when a notebook asks for it."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        from sosproof.display.cards import card

        return card(self)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        # A notebook stores the plain text too, which must be no dump either.
        from sosproof.display.cards import plain

        return {"text/plain": plain(self)}
