"""What a user can ask of any search or relaxation: its degree, its monomials and its solver."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sosproof.core.algebra import Polynomial
from sosproof.core.algebra.printing import brief, monomial, natural
from sosproof.core.algebra.sums.tensors import require_no_indices
from sosproof.core.algebra.terms import checked_degree, optional_degree
from sosproof.errors import InputError
from sosproof.exact.permutations import Permutation
from sosproof.moments.cliques import Clique, Cover
from sosproof.moments.cliques import degree_in as degree_within
from sosproof.moments.names import Names

DegreeIn = Mapping[Any, int] | None
Cliques = str | Iterable[object] | None


@dataclass(frozen=True)
class Options:
    degree: int | None = None  # if it is set, only Putinar proofs of this degree will do
    limits: tuple[tuple[Clique, int], ...] = ()  # on the degree in disjoint groups of variables
    cliques: tuple[Clique, ...] = ()
    solver: str | None = None
    parameters: frozenset[str] = frozenset()  # variables and symbols that count toward no degree
    symmetry: bool | tuple[Permutation, ...] = True  # whether to look for a group, or generators
    both_sides: bool = False  # whether a bound is to come with exact moments that nearly attain it

    @staticmethod
    def read(
        polynomials: Sequence[Polynomial],
        degree: int | None,
        degree_in: DegreeIn = None,
        cliques: Cliques = None,
        solver: str | None = None,
        variables: Iterable[str] = (),
        without: Iterable[str] = (),
    ) -> Options:
        """For a problem with these polynomials and further `variables`, but `without` some."""
        degree = optional_degree(degree)
        require_no_indices(polynomials)
        if solver is not None:  # a wrong name is an error even if no solver turns out to be needed
            from sosproof.sdp.solvers import named

            named(solver)
        if degree_in is None and cliques is None:
            return Options(degree, solver=solver)
        if not isinstance(degree_in, Mapping | None):
            raise InputError('degree_in maps variables to a degree, such as {"l": 4}')
        every = frozenset(variables).union(*(p.variables for p in polynomials)).difference(without)
        names = Names(every.union(without))
        limits = [
            (names.of(key) & every, checked_degree(limit))
            for key, limit in (degree_in or {}).items()
        ]
        grouped = frozenset().union(*(group for group, _ in limits))
        if len(grouped) < sum(len(group) for group, _ in limits):
            raise InputError("the groups of degree_in must not overlap")
        if degree is None and limits:
            if rest := every - grouped:
                limits.append(
                    (rest, even(max((degree_within(p, rest) for p in polynomials), default=0)))
                )
            degree = sum(limit for _, limit in limits)
        if isinstance(cliques, str) and cliques.lower() == "star":
            if not grouped:
                raise InputError('a star needs its centre, such as degree_in={"l": 4}')
            listed = [grouped, *(grouped | {x} for x in sorted(every - grouped, key=natural))]
        elif isinstance(cliques, str) or not isinstance(cliques, Iterable | None):
            raise InputError(
                f"cliques must be 'star' or lists of variables, not {brief(repr(cliques))}"
            )
        else:
            listed = (
                [] if cliques is None else [names.of(c) & every for c in cliques] or [frozenset()]
            )
        return Options(degree, tuple(limits), tuple(listed), solver)

    def on_both_sides(self, wanted: bool) -> Options:
        if wanted and self.is_sparse:
            raise InputError(
                "both_sides is about all proofs of a degree: drop degree_in and cliques"
            )
        return replace(self, both_sides=bool(wanted))

    def advice(self, q: Polynomial) -> str | None:
        """If the cliques leave out a monomial of a target, a sentence that says so."""
        cover = Cover([*self.cliques, *zip(q.variables)])
        outside = (m for m in q.terms if self.cliques and not cover.holds(frozenset(m)))
        return next((f"No clique holds the monomial {monomial(m)}" for m in outside), None)

    def __repr__(self) -> str:
        """The same in every process, as the order of a set is not."""
        limits = [(sorted(group), limit) for group, limit in self.limits]
        fixed = f" for fixed {sorted(self.parameters)}" if self.parameters else ""
        fixed += "" if self.symmetry is True else f" with symmetry {self.symmetry}"
        fixed += " on both sides" if self.both_sides else ""
        return f"Options{self.degree, limits, list(map(sorted, self.cliques)), self.solver}{fixed}"

    @property
    def allows_cases(self) -> bool:
        """Branch and bound keeps to no degree and to no choice of monomials."""
        return self.degree is None and not self.is_sparse

    @property
    def is_sparse(self) -> bool:
        return bool(self.limits or self.cliques)


def even(degree: int) -> int:
    """The least even degree that is at least this, and not zero."""
    return max(2, degree + degree % 2)
