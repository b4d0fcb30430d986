"""SymPy's sums with symbolic limits, and its matrices of symbolic shape."""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import chain
from operator import add, matmul
from typing import Any, NamedTuple

import sympy
from sympy.matrices.expressions.matexpr import MatrixElement
from sympy.utilities.iterables import connected_components

from sosproof.core.algebra import Hypothesis, Polynomial, compare, total
from sosproof.core.algebra.printing import brief
from sosproof.core.algebra.sums import components, tensors
from sosproof.core.algebra.sums.components import DELTA, Index
from sosproof.core.algebra.sums.tensors import Tensor
from sosproof.core.syntax.scope import Scope
from sosproof.core.syntax.symbolic import SympyReader
from sosproof.errors import InputError

MAX_POWER = 20  # of a matrix
INDEXED = (sympy.Sum, sympy.Idx, sympy.MatrixSymbol, sympy.Indexed, MatrixElement)


def scan(nodes: Sequence[Any], scope: Scope) -> list[str]:
    """Declare their matrices. Returns texts that say the same of indices as they do."""
    nodes, texts = [x if isinstance(x, sympy.Basic) else x.as_immutable() for x in nodes], []
    for part in _indexed_parts(nodes):
        if isinstance(part, sympy.MatrixSymbol):
            if shape := _shape(part):
                scope.declare(part.name, shape)
        elif isinstance(part, sympy.Indexed | MatrixElement):
            if at := [str(i) for i in part.args[1:] if not i.is_Number]:
                texts.append(f"{part.args[0]}[{','.join(at)}]")
        else:
            is_sum = isinstance(part, sympy.Sum)
            limits = part.limits if is_sum else [(part, part.lower, part.upper)]
            texts += (f"{i} in {size}" for i, *ends in limits if (size := _size(*ends)))
    if scope or any(" in " in text for text in texts):
        _require_one_start(nodes)
    return texts


def _indexed_parts(nodes: Sequence[Any]) -> set[Any]:
    """As SymPy's `atoms`, which would take longer than reading a plain polynomial does."""
    found = set[Any]()
    while nodes:
        if kinds := {kind for kind in set(map(type, nodes)) if issubclass(kind, INDEXED)}:
            found.update(node for node in nodes if type(node) in kinds)
        nodes = [part for node in nodes for part in node.args]
    return found


def _require_one_start(nodes: Sequence[Any]) -> None:
    """Indices may run from 0 or from 1, since only their number is kept.

    But those that meet, at one place of a symbol or in a δ, must run over the same values.
    """
    links = [link for node in nodes for link in _links(node, {}, node)]
    graph = list(dict.fromkeys(chain(*links))), [*links, *(link[::-1] for link in links)]
    for group in connected_components(graph):
        if 0 in group and 1 in group:
            name = min((x.name for x in group if isinstance(x, _Place)), default="a KroneckerDelta")
            raise InputError(f"the indices of {name} run both from 0 and from 1")


class _Place(NamedTuple):
    name: str
    axis: int


def _links(node: Any, starts: Mapping[Any, int], relation: Any) -> Iterator[tuple[Any, Any]]:
    """Pairs that start alike. Each is 0, 1, a place of a symbol or a free index of a relation."""

    def start(i: Any) -> Any:
        is_ranged = isinstance(i, sympy.Idx) and _size(i.lower, i.upper)
        return starts.get(i, int(i.lower) if is_ranged else (relation, i))

    if isinstance(node, sympy.Sum):
        own = {i: int(low) for i, low, high in node.limits[::-1] if _size(low, high)}
        starts = {**starts, **own}
    elif isinstance(node, sympy.KroneckerDelta):
        yield start(node.args[0]), start(node.args[1])
    elif isinstance(node, sympy.Indexed | MatrixElement):
        for axis, i in enumerate(node.args[1:]):
            if not i.is_Number:
                yield (place := _Place(str(node.args[0]), axis)), start(i)
                if isinstance(node, MatrixElement):  # SymPy's matrices count from 0
                    yield place, 0
    for part in node.args:
        yield from _links(part, starts, part if isinstance(part, sympy.Rel) else relation)


def _size(low: Any, high: Any) -> str | None:
    count = high - low + 1 if low in (0, 1) and high is not None else None
    return count.name if isinstance(count, sympy.Symbol) else None


def _shape(matrix: Any) -> list[str]:
    """A column is a vector."""
    sides = matrix.shape[:1] if matrix.shape[1] == 1 else matrix.shape
    return [side.name for side in sides] if all(side.is_Symbol for side in sides) else []


class IndexedSympyReader(SympyReader):
    """It keeps no results, since an index may mean something else in another sum."""

    def __init__(self, assumptions: list[Hypothesis], scope: Scope) -> None:
        super().__init__(assumptions, None)
        self.scope, self.bound = scope, ChainMap[Any, Index]()

    def relations(self, statement: Any) -> list[Hypothesis]:
        if isinstance(statement, sympy.Eq) and isinstance(statement.lhs, sympy.MatrixExpr):
            difference = self.array(statement.lhs - statement.rhs)
            return [difference == 0]
        return super().relations(statement)

    def polynomial(self, node: Any) -> Polynomial:
        if isinstance(node, sympy.Sum) and _size(*node.limits[-1][1:]):
            *inner, (i, low, high) = node.limits
            self.require_no_index(high - low + 1)
            self.bound = self.bound.new_child({i: components.fresh(_size(low, high) or "")})
            summand = self.polynomial(sympy.Sum(node.function, *inner) if inner else node.function)
            index, self.bound = self.bound[i], self.bound.parents
            return tensors.summed(summand, [index])
        if isinstance(node, sympy.KroneckerDelta):
            return tensors.atom(DELTA, [self.index(i) for i in node.args[:2]])
        if isinstance(node, sympy.Indexed) and not all(i.is_Integer for i in node.indices):
            slots = self.scope.slots.get(name := str(node.base), {})
            at = [self.index(i, slots.get(k)) for k, i in enumerate(node.indices)]
            return self.with_sign(node, name, at)
        if isinstance(node, MatrixElement) and (node.parent.shape == (1, 1) or _shape(node.parent)):
            places = (node.i, node.j), node.parent.shape
            at = [self.index(i, side.name) for i, side in zip(*places, strict=True) if side != 1]
            array = self.array(node.parent)
            return Polynomial.of(array[tuple(at)] if at else array)
        if isinstance(node, sympy.Trace):
            array = self.array(node.arg)
            return array.trace() if isinstance(array, Tensor) else Polynomial.of(array)
        if isinstance(node, sympy.MatrixExpr) and node.shape == (1, 1):
            return Polynomial.of(self.array(node))
        if isinstance(node, sympy.Symbol) and node.name in self.scope.sizes:
            return tensors.size_power({node.name: 1})
        if isinstance(node, sympy.Symbol | sympy.Idx):
            self.require_no_index(node)
        if getattr(node, "is_Add", False):
            return total(map(self.polynomial, node.args))
        self.converted.clear()
        return super().polynomial(node)

    def require_no_index(self, symbol: Any) -> None:
        if symbol in self.bound or isinstance(symbol, sympy.Idx):
            raise InputError(f"{symbol} is an index, and has no value of its own")
        self.scope.use(symbol.name, is_index=False)

    def index(self, i: Any, size: str | None = None) -> Index:
        if i in self.bound:
            return self.bound[i]
        if not isinstance(i, sympy.Symbol | sympy.Idx):
            raise InputError(f"an index must be a symbol, not {brief(i)}")
        self.scope.use(str(i), is_index=True)
        own = _size(i.lower, i.upper) if isinstance(i, sympy.Idx) else None
        sizes = {own} if own else self.scope.indices.get(str(i), set())
        if not (size := min(sizes) if len(sizes) == 1 else size):
            raise InputError(f"the size of the index {i} is not known; use Idx('{i}', N)")
        return components.index(str(i), size)

    def with_sign(self, node: Any, name: str, at: list[Index]) -> Polynomial:
        """What the symbol is declared to be holds of every entry."""
        if symbol := self.sign(node, name):
            general = Tensor.symbol(name, tuple(i.size for i in at)).with_free_indices()
            self.assumptions.append(compare(general, symbol, Polynomial({})))
        return tensors.atom(name, at)

    def array(self, node: Any) -> Any:
        """A row or a column is a vector, and a 1 × 1 matrix is a polynomial."""
        if isinstance(node, sympy.MatrixSymbol) and _shape(node):
            return self.scope.symbol(node.name)
        if isinstance(node, sympy.Identity) and _shape(node):
            return tensors.identity(node.shape[0].name)
        if isinstance(node, sympy.Transpose):
            inner = self.array(node.arg)
            return inner.T if isinstance(inner, Tensor) else inner
        if isinstance(node, sympy.MatAdd):
            return reduce(add, map(self.array, node.args))
        if isinstance(node, sympy.MatPow) and node.exp.is_Integer and 0 < node.exp <= MAX_POWER:
            return self.product([node.base] * int(node.exp))
        if isinstance(node, sympy.MatMul):
            scalar, matrices = node.as_coeff_matrices()
            return self.product(matrices) * self.polynomial(scalar)
        raise InputError(f"{brief(node)} is not supported among matrices of symbolic shape")

    def product(self, matrices: list[Any]) -> Any:
        """Where a column meets a row, the product is an outer one."""
        result, *others = map(self.array, matrices)
        for matrix, array in zip(matrices[1:], others, strict=True):
            if matrix.shape[0] != 1:
                result = matmul(result, array)
            elif isinstance(result, Tensor) and isinstance(array, Tensor):
                result = tensors.outer(result, array)
            else:
                result = result * array
        return result
