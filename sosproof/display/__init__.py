"""Results and proofs, written for people."""

from sosproof.display.text import show

__all__ = ["show"]
