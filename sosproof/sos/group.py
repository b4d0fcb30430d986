"""How a group of symmetries acts on the monomials, the blocks and the equations of a program."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from flint import fmpq

from sosproof._arrays import Integers
from sosproof.core.algebra import Monomial, Relation, Sign
from sosproof.exact.facts import Fact
from sosproof.exact.permutations import Permutation
from sosproof.sdp import Packing
from sosproof.sdp.orbits import Move, Orbits
from sosproof.sos.monomials import MonomialIndex, distinct, stack

Multiple = tuple[Fact, Monomial]


@dataclass(frozen=True, eq=False)
class Group:
    """It permutes the `facts`, which are all distinct, and changes only equations by a factor."""

    generators: tuple[Permutation, ...]
    facts: tuple[Fact, ...]
    index: MonomialIndex

    def on_monomials(self, rows: Integers) -> Orbits:
        return Orbits.of(self._moves(rows, np.zeros(len(rows), dtype=int), [[0]]), len(rows))

    def on_entries(self, blocks: Sequence[tuple[Fact | None, bool, Sequence[Monomial]]]) -> Orbits:
        """Of blocks given by their facts, their strictness and their bases."""
        kinds = [(fact, strict) for fact in (None, *self.facts) for strict in (False, True)]
        number = {kind: k for k, kind in enumerate(kinds)}
        moved = [
            [number[images[fact][0] if fact else None, strict] for fact, strict in kinds]
            for images in self._on_facts
        ]
        packing = Packing(sides := [len(basis) for _, _, basis in blocks])
        rows = stack([self.index.rows(basis) for _, _, basis in blocks])
        tags = np.repeat([number[fact, strict] for fact, strict, _ in blocks], sides)
        diagonal, (i, j) = np.flatnonzero(packing.identity), packing.ends

        def of_entries(move: Move) -> Move:
            images, signs = move
            low, high = np.minimum(images[i], images[j]), np.maximum(images[i], images[j])
            return diagonal[low] + high - low, signs[i] * signs[j]

        return Orbits.of(map(of_entries, self._moves(rows, tags, moved)), len(i))

    def average(self, multiple: Multiple) -> dict[Multiple, fmpq]:
        """The weights with which an equation's multiples add up to the average of this one."""
        weights, queue = {multiple: fmpq(1)}, [multiple]
        for fact, shift in queue:
            for generator, images in zip(self.generators, self._on_facts, strict=True):
                (other, ratio), (moved, sign) = images[fact], generator.monomial(shift)
                if (other, moved) not in weights:
                    weights[other, moved] = weights[fact, shift] * ratio * sign
                    queue.append((other, moved))
        return {key: weight / len(weights) for key, weight in weights.items()}

    @cached_property
    def _on_facts(self) -> list[Mapping[Fact, tuple[Fact, fmpq]]]:
        return [
            images for g in self.generators if (images := moved_facts(g, self.facts)) is not None
        ]

    def _moves(
        self, rows: Integers, tags: Integers, moved_tags: Sequence[Sequence[int]]
    ) -> Iterator[Move]:
        """On monomials with tags, which each generator moves as its row of `moved_tags` says."""
        names, count = self.index.names, len(rows)
        for k, generator in enumerate(self.generators):
            images = np.array([self.index.number[generator.images.get(x, x)] for x in names])
            signs = np.array([generator.signs.get(x, 1) for x in names])
            moved = np.take(moved_tags[k % len(moved_tags)], tags), np.sort(images[rows], axis=1)
            table, place = distinct(np.vstack([np.column_stack(r) for r in ((tags, rows), moved)]))
            assert len(table) == count, "the basis is invariant"
            yield np.argsort(place[:count])[place[count:]], signs[rows].prod(axis=1)


def key_of(relation: Relation) -> Relation:
    """Facts with one key are one fact. The Gram matrices of g and 2g would differ."""
    is_scaled = relation.sign is Sign.ZERO and relation.polynomial.lead != 1
    return relation.normalized() if is_scaled else relation


def moved_facts(
    generator: Permutation, facts: Sequence[Fact]
) -> dict[Fact, tuple[Fact, fmpq]] | None:
    """Each fact's image, as a multiple of another fact. None if some image is no fact."""
    relations = {fact: Relation(fact.polynomial, fact.relation.sign) for fact in facts}
    known, images = {key_of(r): fact for fact, r in relations.items()}, {}
    for fact, relation in relations.items():
        if (other := known.get(key_of(image := generator.relation(relation)))) is None:
            return None
        images[fact] = other, image.polynomial.lead / other.polynomial.lead
    return images
