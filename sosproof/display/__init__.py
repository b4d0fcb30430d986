"""Results and proofs, written for people. A terminal needs only the text, so only that loads."""

from sosproof.display.text import show

__all__ = ["show"]
