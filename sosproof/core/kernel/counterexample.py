"""A point as evidence against a claim. It is never a proof of one."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar

from flint import fmpq

from sosproof._repr import NotebookDisplay
from sosproof.core.algebra import Hypothesis, Relation, variables_of
from sosproof.core.algebra.points import Evaluation, Point, Side
from sosproof.core.algebra.printing import brief
from sosproof.core.algebra.relation import is_indexed
from sosproof.core.algebra.sums.unrolling import Unrolling, entry_name, signature_of
from sosproof.core.algebra.terms import Terms
from sosproof.core.kernel.squares import require
from sosproof.errors import InputError, InvalidCertificate

MAX_SIZE = 100_000


@dataclass(frozen=True, eq=False)
class Counterexample(NotebookDisplay):
    """A point where the hypotheses hold and the claim fails.

    `point` holds its rational coordinates, and `box` any others. An indexed claim fails at some
    `sizes`, where the entries of a symbol X are the variables X[0,0], X[0,1] and so on.
    """

    kind: ClassVar[str] = "counterexample"
    hypotheses: tuple[Hypothesis, ...]
    claim: Relation
    point: Mapping[str, fmpq]
    box: Mapping[str, Side] = field(default_factory=dict)
    sizes: Mapping[str, int] = field(default_factory=dict)

    @property
    def place(self) -> Point:
        return Point(self.point, self.box)

    def check(self) -> None:
        require(not self.box or self.place.exists(), "its box may hold no solution")
        at, instances = Evaluation(self.place), self._instances()
        for hypothesis in self.hypotheses:
            if not all(truths := set(map(at.truth, instances(hypothesis)))):
                verb = "violates" if False in truths else "may violate"
                raise InvalidCertificate(f"the point {verb} the hypothesis {brief(hypothesis)}")
        truths = set(map(at.truth, instances(self.claim)))
        require(False in truths, f"the claim {'holds' if all(truths) else 'may hold'} at the point")

    def _instances(self) -> Callable[[Hypothesis], Iterable[Hypothesis]]:
        def entry(symbol: str, at: tuple[int, ...]) -> Terms:
            if (name := entry_name(symbol, at)) in self.point:
                return {(): self.point[name]}
            require(name in self.box, f"the point gives no value for {name}")
            return {(name,): fmpq(1)}

        relations = [self.claim, *self.hypotheses]
        if not any(map(is_indexed, relations)):
            require(not self.sizes, "it must give just the sizes that occur")
            for name in variables_of(relations):
                entry(name, ())
            return lambda relation: [relation]
        try:
            wanted = {name for name, sizes in signature_of(relations).items() if sizes is None}
        except InputError as error:
            raise InvalidCertificate(str(error)) from None
        require(wanted == self.sizes.keys(), "it must give just the sizes that occur")
        require(
            all(1 <= n <= MAX_SIZE for n in self.sizes.values()),
            f"a size is not from 1 to {MAX_SIZE:,}",
        )
        return Unrolling(self.sizes, entry).instances
