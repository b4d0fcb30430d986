"""The vectors that a lemma is about. It is proved for every size, and unrolled if they have one."""

from collections.abc import Mapping
from numbers import Integral

from sosproof.core.algebra import Polynomial, Relation
from sosproof.core.algebra.polynomial import indexed
from sosproof.core.algebra.sums import tensors
from sosproof.core.algebra.sums.components import Index, fresh
from sosproof.core.algebra.sums.tensors import Tensor
from sosproof.core.algebra.terms import require_room
from sosproof.core.kernel import Identity, Product, Term, Theorem
from sosproof.errors import InputError
from sosproof.exact.instances import whole
from sosproof.exact.terms import over
from sosproof.lemmas.composition import vector_in
from sosproof.lemmas.context import Context
from sosproof.lemmas.steps import checked
from sosproof.lemmas.unrolling import unrolled


class Vectors:
    """Their general `entries`, at some `indices`. A lemma has at least length^growth terms."""

    def __init__(self, context: Context, growth: int = 1, **sources: object) -> None:
        self.context, self.values = context, dict[str, object]()
        given = sources.values()
        if not any(isinstance(x, Tensor) or getattr(x, "free_indices", None) for x in given):
            vectors = fixed_vectors(context, growth, **sources)
            tail = "_" * max(map(len, context.parameters), default=0)  # so that no name is theirs
            self.values = {name + tail: v for name, v in zip(sources, vectors, strict=True)}
            sources = {name: Tensor.symbol(name, (f"N{tail}",)) for name in self.values}
        self.indices, self.entries = self._general(sources)
        taken = set().union(*map(tensors.names_in, self.entries), (i.name for i in self.indices))
        others = tensors.named_indices((i.size for i in self.indices), taken)
        self.second = dict(zip(self.indices, others, strict=True))

    def sum(self, p: Polynomial) -> Polynomial:
        return tensors.summed(p, self.indices)

    def other(self, p: Polynomial) -> Polynomial:
        """At the second place of a pair."""
        return p.renamed(self.second)

    def each(self, term: Product) -> Term:
        return over(term, self.indices)

    def in_pairs(self, term: Product) -> Term:
        """Its second premise is taken at the second place."""
        renamings = [self.second if k == 1 else {} for k in range(len(term.premises))]
        return over(term, [*self.indices, *self.second.values()], renamings)

    def proved(self, claim: Relation, *terms: Term) -> Theorem:
        parameters = self.context.parameters
        theorem = checked(Identity(claim, terms), (), parameters)
        used = {x: v for x, v in self.values.items() if x in tensors.symbols_in(claim)}
        return unrolled(theorem, used, parameters) if self.values else theorem

    def _general(self, sources: Mapping[str, object]) -> tuple[list[Index], list[Polynomial]]:
        arrays = [x for x in sources.values() if isinstance(x, Tensor)]
        written = [
            self.context.polynomial(x) for x in sources.values() if not isinstance(x, Tensor)
        ]
        if len(shapes := {array.known_shape for array in arrays}) > 1 or (arrays and written):
            raise InputError("expected indexed arrays of one shape, or expressions in free indices")
        if written:
            return sorted({i for p in written for i in p.free_indices}), written
        shape = shapes.pop()
        taken = set().union(*(tensors.names_in(a.entry(*map(fresh, shape))) for a in arrays))
        at = tensors.named_indices(shape, taken)
        return at, [self.context.polynomial(array.entry(*at)) for array in arrays]


def fixed_vectors(context: Context, growth: int = 1, **sources: object) -> list[list[Polynomial]]:
    """Read vectors of one length n, for a lemma with at least n^growth terms."""
    if all(isinstance(source, Integral) for source in sources.values()):
        sizes = {name: whole("a size", size, 1) for name, size in sources.items()}
        require_room(max(sizes.values()) ** growth, 1)
        sources = {name: indexed(name, n) for name, n in sizes.items()}
    vectors = [vector_in(context, source) for source in sources.values()]
    if len({len(vector) for vector in vectors}) > 1 or not vectors[0]:
        lengths = " and ".join(str(len(vector)) for vector in vectors)
        raise InputError(f"expected vectors of one length, 1 or more, not of {lengths}")
    require_room(len(vectors[0]) ** growth, 1)
    return vectors
