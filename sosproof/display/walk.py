"""The steps of a checked proof: their numbers, how they depend on each other, and their roles."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby, islice

from sosproof.core.algebra import (
    Hypothesis,
    variable,
)
from sosproof.core.algebra.sums.tensors import symbols_in
from sosproof.core.kernel import (
    Assume,
    Identity,
    Instance,
    Step,
    Theorem,
    in_order,
)
from sosproof.core.kernel.steps import premises
from sosproof.core.verification.checking import Checked
from sosproof.display.sentences import Detail, Formula, Label, Sentence, commas, some


class Walk:
    """A proof's steps, numbered with the hypotheses first. Of a long one, both ends are `shown`."""

    def __init__(self, checked: Checked, detail: Detail) -> None:
        self.detail, self.proved, self.theorems = detail, checked.proved, checked.theorems
        roots = {name: theorem.step for name, theorem in self.theorems.items()}
        order = in_order(roots.values())
        self.names = {step: name for name, step in roots.items()}
        first: dict[Hypothesis, Step] = {}
        given = _given(order, self.theorems.values())
        twin: dict[Step, Step] = {
            s: first.setdefault(s.hypothesis, s) for s in given if s not in self.names
        }
        self.given: set[Step] = set(given)
        # A hypothesis that several proofs assume is listed once.
        once = (step for step in order if twin.get(step, step) is step)
        self.steps = sorted(once, key=lambda step: step not in self.given)
        self.numbers = {step: number for number, step in enumerate(self.steps, 1)}
        self.numbers |= {step: self.numbers[kept] for step, kept in twin.items()}
        half = detail.lines // 2
        ends = {*self.steps[:half], *self.steps[-half:], *islice(self.names, half)}
        self.shown = [step for step in self.steps if step in ends]

    def __iter__(self) -> Iterator[Step | str]:
        """The steps that are shown, and a remark for each gap."""
        last = 0
        for step in self.shown:
            if gap := self.numbers[step] - last - 1:
                yield f"... {gap:,} steps are left out"
            yield step
            last = self.numbers[step]

    def label(self, step: Step) -> Label:
        return Label(f"({self.numbers[step]})")

    def labels(self, steps: Iterable[Step]) -> Sentence:
        """As `(1), (4) to (9)`."""
        numbers = sorted({self.numbers[step] for step in steps})
        items: list[Sentence] = []
        for _, pairs in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
            run = [Label(f"({number})") for _, number in pairs]
            items += [[run[0], " to ", run[-1]]] if len(run) > 3 else [[label] for label in run]
        return commas(some(items, len(items), self.detail.lines))

    def role(self, step: Step) -> str:
        if step in self.given:
            return "given"
        return "claim" if step in self.names else "suppose" if isinstance(step, Assume) else "step"

    def name(self, step: Step) -> str:
        """Its own, or that of the theorem that ends at it, if the certificate has several."""
        own = "" if isinstance(step, Assume) else step.name
        return self.names.get(step, own) if len(self.names) > 1 else own

    def statement(self, step: Step) -> Formula:
        return self.detail.formula(self.proved[step].conclusion)

    @cached_property
    def users(self) -> Mapping[int, list[Step]]:
        """By a step's number, the steps that cite it."""
        found: dict[int, dict[Step, None]] = defaultdict(dict)
        for step in self.steps:
            for premise in premises(step):
                found[self.numbers[premise]][step] = None
        return defaultdict(list, {number: list(steps) for number, steps in found.items()})

    @cached_property
    def suppositions(self) -> Mapping[Step, frozenset[Assume]]:
        """For each step, the `suppose` steps in force. Two branches may well suppose the same."""
        found: dict[Step, frozenset[Assume]] = {}
        for step in in_order(self.names):
            own = frozenset[Assume]().union(*(found[premise] for premise in premises(step)))
            if isinstance(step, Assume) and step not in self.given:
                own = frozenset([step])
            elif own and not isinstance(step, Identity):
                own = frozenset(s for s in own if s.hypothesis in self.proved[step].hypotheses)
            found[step] = own
        return found


def _given(order: Sequence[Step], theorems: Collection[Theorem]) -> list[Assume]:
    """The steps that assume a theorem's hypotheses. In a lemma they may be about other values."""
    stated = frozenset[Hypothesis]().union(*(theorem.hypotheses for theorem in theorems))
    replaced = {theorem.step: frozenset[str]() for theorem in theorems}  # on the way from a claim
    for step in reversed(order):
        for premise in premises(step):
            names = replaced[step]
            if isinstance(step, Instance) and premise is step.lemma:
                moved = (x for x, p in step.substitution.items() if not p.same(variable(x)))
                names = names.union(*(symbols_in(variable(x)) for x in moved))
            replaced[premise] = replaced.get(premise, names) & names
    assumed = (s for s in order if isinstance(s, Assume) and s.hypothesis in stated)
    return [
        s for s in assumed if not replaced[s] or replaced[s].isdisjoint(symbols_in(s.hypothesis))
    ]
