"""A certificate: named proofs, or one piece of evidence against a claim."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from sosproof._gc import uncollected
from sosproof._repr import NotebookDisplay
from sosproof.core.algebra.budget import Budget
from sosproof.core.algebra.terms import charge_read
from sosproof.core.kernel import reading, writing
from sosproof.core.kernel.counterexample import Counterexample
from sosproof.core.kernel.duals import DualBound
from sosproof.core.kernel.moments import ExactPseudoexpectation
from sosproof.core.kernel.rules import Theorem, derive
from sosproof.core.kernel.steps import Step, in_order
from sosproof.errors import TooLarge
from sosproof.files import PathLike, read_text, write_text

MAX_MEGABYTES = 100

Evidence = Counterexample | ExactPseudoexpectation | DualBound


@dataclass(frozen=True, eq=False, repr=False)
class Certificate(NotebookDisplay):
    """Plain data, trusted only once checked. Printing it checks it and shows the proof.

    `content` maps each theorem's name to its last step, or is evidence against a claim. `steps`
    holds the order of a file's steps, so that an error gives the file's own number. `wording`
    holds relations as they were typed. It is only for typesetting, and no check reads it.
    """

    content: Mapping[str, Step] | Evidence
    parameters: frozenset[str] = frozenset()
    subject: Mapping[str, str] | None = None
    steps: tuple[Step, ...] = ()
    wording: tuple[str, ...] = ()

    @property
    def kind(self) -> str:
        """`proof`, `counterexample`, `pseudoexpectation` or `dual-bound`."""
        return writing.kind(self.content)

    def check(self) -> dict[str, Theorem]:
        """Run the kernel. Evidence against a claim is checked too, but gives no theorems."""
        proved = self.derived()
        named = self.content if isinstance(self.content, Mapping) else {}
        return {name: proved[step] for name, step in named.items()}

    @uncollected()
    def derived(self, known: Iterable[Theorem] = ()) -> dict[Step, Theorem]:
        """As `check`, with the theorem of every step. Those `known` are not checked again."""
        with self.budget():
            if not isinstance(self.content, Mapping):
                self.content.check()
                return {}
            # Pass every step as a root, since `derive` skips the premises of known theorems.
            every = in_order([*self.steps, *self.content.values()])
            proved = derive(every, self.parameters, known)
            for step in self.content.values():  # a few bytes can name a statement of any length
                for relation in (proved[step].conclusion, *proved[step].hypotheses):
                    for p in relation.entries:
                        charge_read(p.terms)
            return proved

    def budget(self) -> Budget:
        """The limit on the work of checking. It is the same for a certificate and for its file."""
        return reading.budget_for(writing.sizes(self.content))

    @uncollected()
    def to_json(self) -> str:
        return writing.write(self.content, self.parameters, self.subject, self.wording)

    @staticmethod
    @uncollected()
    def from_json(text: str) -> Certificate:
        return Certificate(*reading.read(text))

    def save(self, path: PathLike) -> None:
        text = self.to_json()
        if len(text) > MAX_MEGABYTES * 10**6:
            raise TooLarge(f"the file would be past the limit of {MAX_MEGABYTES} MB for loading")
        write_text(path, text)

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickling the premises first keeps a deep proof from overflowing the stack.
        steps = in_order(self.content.values()) if isinstance(self.content, Mapping) else []
        return _rebuild, (
            steps,
            self.content,
            self.parameters,
            self.subject,
            self.steps,
            self.wording,
        )

    def __repr__(self) -> str:
        return f"<Certificate: {self.kind}>"

    def __str__(self) -> str:
        from sosproof.display import show

        return show(self)


def _rebuild(_: list[Step], *fields: Any) -> Certificate:
    return Certificate(*fields)


def load(path: PathLike) -> Certificate:
    """Read a certificate file, without checking it. Loading never runs code."""
    return Certificate.from_json(read_text(path, MAX_MEGABYTES))
