"""Named constraints, which expand only when they are needed."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any

from flint import fmpq
from numpy.typing import ArrayLike

from sosproof._repr import NotebookDisplay
from sosproof.core.algebra import Hypothesis, Sign
from sosproof.core.algebra.array import Array, polynomials
from sosproof.core.algebra.division import square_rule
from sosproof.core.algebra.printing import brief, counted, natural
from sosproof.core.algebra.sums.tensors import symbols_in
from sosproof.core.syntax import Reader, RelationLike, lowering
from sosproof.errors import InputError
from sosproof.exact.instances import Instantiation
from sosproof.moments.expectation import Pseudoexpectation
from sosproof.moments.sources import PointLike, exact_point
from sosproof.search.attempts import basis_for
from sosproof.search.options import Cliques, DegreeIn, Options, even
from sosproof.search.symmetry import SymmetryLike, read_symmetry
from sosproof.systems.relaxation import Relaxation
from sosproof.systems.report import Report, report


@dataclass(frozen=True, eq=False, repr=False)
class Constraint(NotebookDisplay):
    """The relations `expand(*arguments)`, whose degree is known before they are expanded."""

    name: str
    degree: int
    expand: Callable[..., object]
    arguments: tuple[Array, ...] = ()
    summary: str = ""
    is_definition: bool = False  # of symbols in other constraints, which imply it

    @staticmethod
    def of(name: str, relations: Sequence[Hypothesis]) -> Constraint:
        summary = brief(relations[0], 80)
        if len(relations) > 1:
            summary += f", and {len(relations) - 1:,} more"
        return Constraint(name, max(r.degree for r in relations), relations.__iter__, (), summary)

    @cached_property
    def written(self) -> list[Hypothesis]:
        return Reader().written(self.expand(*self.arguments))

    @cached_property
    def relations(self) -> list[Hypothesis]:
        """With quotients, roots and the like as variables."""
        return list(map(lowering.lowered, self.written))

    @cached_property
    def variables(self) -> list[str]:
        things = [p for array in self.arguments for p in array.flat] or self.relations
        return sorted(set().union(*map(symbols_in, things)), key=natural)

    def holds_at(self, point: Mapping[str, fmpq]) -> bool:
        # Putting the numbers in first avoids the expansion.
        values = [
            polynomials([p.at(point) for p in a.flat]).reshape(a.shape) for a in self.arguments
        ]
        return all(r.holds_at(point) for r in Reader().relations(self.expand(*values)))

    def __iter__(self) -> Iterator[Hypothesis]:
        return iter(() if self.is_definition else self.written)

    def __repr__(self) -> str:
        return f"{self.name} (degree {self.degree}): {self.summary}"


class System(NotebookDisplay):
    """Constraints by name: families, other systems, or relations in any form.

    A keyword names its constraint, and replaces an earlier one of that name.
    """

    def __init__(self, *parts: RelationLike, **named: RelationLike) -> None:
        self.constraints: dict[str, Constraint] = {}
        reader = Reader()
        reader.survey(list(_surveyed([*parts, *named.values()])))
        for part in parts:
            for constraint in _constraints("constraint", part, reader):
                self._add(constraint)
        for name, part in named.items():
            found = _constraints(name, part, reader)
            self.constraints.pop(name, None)
            for constraint in found:
                self._add(replace(constraint, name=name))
        if reader.assumptions:
            self._add(Constraint.of("assumptions", reader.assumptions))

    def _add(self, constraint: Constraint) -> None:
        numbered = (f"{constraint.name}_{n}" for n in count(len(self.constraints) + 1))
        name = constraint.name
        if name in self.constraints:
            name = next(name for name in numbered if name not in self.constraints)
        self.constraints[name] = (
            constraint if name == constraint.name else replace(constraint, name=name)
        )

    @property
    def variables(self) -> list[str]:
        return sorted({x for c in self.constraints.values() for x in c.variables}, key=natural)

    @property
    def degree(self) -> int:
        return max((c.degree for c in self.constraints.values()), default=0)

    def without(self, *names: str) -> System:
        dropped = [self[name] for name in names]
        return System(*(c for c in self.constraints.values() if c not in dropped))

    def at(self, values: Mapping[Any, object] | None = None, /, **named: object) -> System:
        """The ordinary system for given sizes and data, as for a theorem: `at(X=array)`."""
        data, parts = Instantiation(list(self), {**(values or {}), **named}), []
        for name, constraint in self.constraints.items():
            found = [g for relation in constraint.relations for g in data.instances(relation)]
            if not all(g.holds_at({}) for g in found if not g.variables):
                raise InputError(f"the constraint {name} is false at these values")
            if kept := [g for g in dict.fromkeys(found) if g.variables]:
                parts.append(Constraint.of(name, kept))
        return System(*parts)

    def violated_by(self, point: PointLike | None = None, /, **values: ArrayLike) -> list[str]:
        """The constraints that fail at a point, exactly: `violated_by(w=[0, 1], x=2)`."""
        exact = exact_point({**(point or {}), **values})
        if missing := [x for x in self.variables if x not in exact]:
            raise InputError(f"the point gives no value for {brief(', '.join(missing))}")
        return [name for name, c in self.constraints.items() if not c.holds_at(exact)]

    def satisfied_by(self, point: PointLike | None = None, /, **values: ArrayLike) -> bool:
        return not self.violated_by(point, **values)

    def report(self, pE: Pseudoexpectation) -> Report:
        """How well a pseudoexpectation satisfies each constraint."""
        # A family above the degree is not expanded.
        beyond = [c for c in self.constraints.values() if c.arguments and c.degree > pE.degree]
        return report(
            pE, {name: () if c in beyond else c.relations for name, c in self.constraints.items()}
        )

    def relax(
        self,
        degree: int | None = None,
        *,
        degree_in: DegreeIn = None,
        cliques: Cliques = None,
        symmetry: SymmetryLike = True,
    ) -> Relaxation:
        """The relaxation of this degree, by default the least even one that uses every constraint.

        Parameters
        ----------
        degree : int, optional
        degree_in : mapping, optional
            `{"l": 4}` bounds the degree in a group of variables: `l` and all `l[i]`, or a tuple of
            such names. With no `degree`, the other variables then get the least even degree.
        cliques : lists of variables or "star", optional
            A monomial's variables must lie in one clique. In a star, each clique is the groups of
            `degree_in` and one more variable.
        symmetry : bool or list of generators
            As for `prove`. A generator that does not keep an objective is left out for it.

        Returns
        -------
        Relaxation
            Nothing is compiled yet.

        Raises
        ------
        TooLarge
            If it could not fit.
        """
        names = self.variables
        small = [r for c in self.constraints.values() if not c.arguments for r in c.relations]
        entries = [p for r in small for p in r.entries]
        options = Options.read(entries, degree, degree_in, cliques, variables=names)
        top = even(self.degree) if options.degree is None else options.degree
        options = replace(options, degree=top)
        basis, relations, unused = basis_for(options, top, names, small), [], []
        if any(c.arguments for c in self.constraints.values()):
            # The moment matrix alone may rule it out, before any large family is expanded.
            equations = (r for r in small if r.sign is Sign.ZERO)
            simple = (r for r in equations if len(r.entries[0].terms) == 1 or square_rule(r))
            Relaxation(tuple(simple), tuple(names), options)
        for name, c in self.constraints.items():
            expanded = [] if c.arguments and c.degree > top else c.relations
            usable = [r for r in expanded if basis.fits(r)]
            relations += usable
            if c.degree > top or len(usable) < len(expanded):
                unused.append(name)
        options = replace(options, symmetry=read_symmetry(symmetry, [], relations))
        relaxation = Relaxation(tuple(relations), tuple(names), options, tuple(unused), self)
        if unused:
            listed = ", ".join(f"{name} (degree {self[name].degree})" for name in unused)
            sparse = " with these cliques and groups" if options.is_sparse else ""
            warnings.warn(
                f"a relaxation of degree {top}{sparse} cannot use: {listed}", stacklevel=2
            )
        return relaxation

    def __getitem__(self, name: str) -> Constraint:
        if name not in self.constraints:
            raise InputError(
                f"there is no constraint {name!r}, only: {brief(', '.join(self.constraints))}"
            )
        return self.constraints[name]

    def __iter__(self) -> Iterator[Hypothesis]:
        return (relation for constraint in self.constraints.values() for relation in constraint)

    def __add__(self, other: RelationLike) -> System:
        return System(self, other)

    def __repr__(self) -> str:
        lines = list(map(repr, list(self.constraints.values())[:20]))
        if len(self.constraints) > 20:
            lines.append(f"and {len(self.constraints) - 20:,} more")
        return "\n  ".join([f"System in {counted(len(self.variables), 'variable')}", *lines])


def _surveyed(parts: Iterable[object]) -> Iterator[object]:
    """What may tell a text which of its names are indices. No family is expanded for that."""
    for part in parts:
        if isinstance(part, System | list | tuple):
            yield from _surveyed(part.constraints.values() if isinstance(part, System) else part)
        elif isinstance(part, Constraint):
            yield from () if part.arguments else part.written
        else:
            yield part


def _constraints(name: str, part: object, reader: Reader) -> list[Constraint]:
    if isinstance(part, Constraint):
        return [part]
    if isinstance(part, System):
        return list(part.constraints.values())
    if isinstance(part, list | tuple) and any(isinstance(p, Constraint | System) for p in part):
        return [constraint for p in part for constraint in _constraints(name, p, reader)]
    if not (written := reader.written(part)):
        return []
    found = [Constraint.of(name, written)]
    if defining := lowering.definitions(lowering.symbols_in(p for r in written for p in r.entries)):
        found.append(replace(Constraint.of(f"{name}_symbols", defining), is_definition=True))
    return found
