"""Reads a formula in any form: our own objects, text or SymPy."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, Protocol, SupportsFloat, TypeGuard

from sosproof._gc import uncollected
from sosproof._repr import NotebookDisplay
from sosproof.core.algebra import Hypothesis, MatrixInequality, Polynomial, Relation, symbols
from sosproof.core.algebra.numbers import NUMBER_TYPES
from sosproof.core.algebra.polynomial import SUMS, Symbol, Variable, split_names
from sosproof.core.algebra.printing import brief
from sosproof.core.algebra.sums.components import fresh
from sosproof.core.algebra.sums.tensors import Tensor, symbols_in
from sosproof.core.algebra.sums.unrolling import signature_of
from sosproof.core.syntax import lowering
from sosproof.core.syntax.indexed_text import parse_polynomial, parse_relations
from sosproof.core.syntax.lowering import Statement
from sosproof.core.syntax.scope import Scope
from sosproof.errors import InputError, TooLarge

if TYPE_CHECKING:
    from sosproof.core.syntax.symbolic import SympyReader

COLLAPSED = (
    "expected a relation, but got {}: Python or SymPy decided the comparison before sosproof saw "
    "it. SymPy settles x**2 >= 0 for a real x, and its == only compares structure. Use text, "
    "sosproof.variables, sympy.Eq(a, b) or sympy.Ge(a, b, evaluate=False). For a != b, write "
    "(a - b)**2 > 0"
)


@dataclass(frozen=True, eq=False)
class Semidefinite(NotebookDisplay):
    """What `psd` returns. It is read with the rest of a problem, so that assumptions carry."""

    matrix: Any


class Symbolic(Protocol):
    """An object of SymPy's."""

    def xreplace(self, rule: Any) -> Any: ...


PolynomialLike = Polynomial | str | SupportsFloat | Symbolic
Polynomials = PolynomialLike | Iterable[Any]  # one, or an array or nested lists of them
RelationLike = Hypothesis | Semidefinite | str | Symbolic | Iterable[Any]
VariablesLike = Polynomial | str | Symbolic | Iterable[Any]  # or their names, such as "m n"
TableLike = Iterable[Any]  # an array, a data frame or a list of rows


class Reader:
    """Reads the parts of one problem, and lowers them to polynomials.

    What they take for granted goes to `assumptions`: the signs that SymPy's symbols declare, and
    the definitions of quotients, roots and the like. Whole variables are refused unless `integers`
    is passed, even if empty, since they would otherwise be taken for real ones.
    """

    def __init__(self, integers: object = None, scope: Scope | None = None) -> None:
        self.scope = Scope() if scope is None else scope
        self.integers = None if integers is None else set[str]()
        self.assumptions: list[Hypothesis] = []
        self.statement: Statement | None = None  # of a whole problem, if it needed lowering
        if self.integers is not None:
            self.integers |= self._names(integers)

    @property
    def sympy(self) -> SympyReader:
        if not self.scope:
            return self._plain_sympy
        from sosproof.core.syntax.indexed_sympy import IndexedSympyReader

        return IndexedSympyReader(self.assumptions, self.scope)

    @cached_property
    def _plain_sympy(self) -> SympyReader:
        from sosproof.core.syntax.symbolic import SympyReader

        return SympyReader(self.assumptions, self.integers)

    def survey(self, parts: Sequence[object]) -> None:
        """Learn the indices and sizes of all the parts, before any is read."""
        texts, nodes = [], []
        inside = (_parts(p.matrix) for p in parts if isinstance(p, Semidefinite))
        for part in chain(parts, *inside):
            if isinstance(part, str):
                texts.append(part)
            elif isinstance(part, (Relation, MatrixInequality, Polynomial)):
                for p in [part] if isinstance(part, Polynomial) else part.entries:
                    if p.sources >= SUMS:
                        self.scope.learn(p)
            elif isinstance(part, Tensor) and part.shape:
                self.scope.learn(part.entry(*map(fresh, part.shape)))
            elif _is_sympy(part) and hasattr(part, "atoms"):
                nodes.append(part)
        if nodes:
            from sosproof.core.syntax.indexed_sympy import scan

            texts += scan(nodes, self.scope)
        if texts:
            self.scope.scan(texts)

    def polynomial(self, source: object) -> Polynomial:
        p = self.expression(source)
        self.assumptions += lowering.definitions(p.symbols)
        return lowering.plain(p)

    def relations(self, source: object) -> list[Hypothesis]:
        found = self.written(source)
        self.assumptions += lowering.definitions(_symbols(found))
        return list(map(lowering.lowered, found))

    @uncollected()
    def expression(self, source: object) -> Polynomial:
        """A polynomial that may have symbols."""
        if isinstance(source, str):
            self.survey([source])
            return parse_polynomial(source, self.scope)
        if _is_sympy(source):
            try:
                self.survey([source])
                return self.sympy.polynomial(source)
            except RecursionError:
                raise TooLarge("a SymPy expression is nested too deeply") from None
        if not isinstance(source, (Polynomial, *NUMBER_TYPES)) or isinstance(source, bool):
            raise InputError(f"expected a polynomial, not {brief(repr(source))}")
        return Polynomial.of(source)

    @uncollected()
    def written(self, source: object) -> list[Hypothesis]:
        """Flatten one relation, or any nesting of lists, arrays and systems of them."""
        return self._written([source])[0]

    def _written(self, *sources: object) -> list[list[Hypothesis]]:
        try:
            groups = [[] if source is None else _parts(source) for source in sources]
            self.survey([part for group in groups for part in group])
            return [
                [_scalar(r) for part in group for r in self._relations(part)] for group in groups
            ]
        except RecursionError:
            raise TooLarge("the relations are nested too deeply") from None

    def problem(
        self, claim: object, given: object, defined: Sequence[Polynomial] = ()
    ) -> tuple[list[Relation], list[Hypothesis]]:
        """The claims, with G ⪰ 0 stated as vᵀGv >= 0 for a fresh v, and the hypotheses.

        The expressions `defined` must be so too, besides those that the relations hold.
        """
        with uncollected():
            read, hypotheses = self._written([claim], given)
        hypotheses += self.assumptions
        if not read:
            raise InputError("there is no claim")
        if self.scope:
            signature_of([*read, *hypotheses])
            if self.integers or _symbols([*read, *hypotheses]):
                raise InputError(
                    "with indices, a statement takes only polynomials in real variables. For a "
                    "quotient, name its inverse, as in x[i]*y[i] = 1"
                )
        taken = (name for relation in (*read, *hypotheses) for name in relation.variables)
        names = set(taken) if any(isinstance(r, MatrixInequality) for r in read) else set()
        claims = [r if isinstance(r, Relation) else r.as_claim(names) for r in read]
        if not (self.integers or _symbols([*read, *hypotheses]) or lowering.symbols_in(defined)):
            return claims, list(dict.fromkeys(hypotheses))
        cycle = symbols.free_variables(p for r in (*read, *hypotheses) for p in _sides(r))
        claims = [lowering.closed(r, cycle) for r in claims]
        hypotheses = [lowering.closed(r, cycle) for r in hypotheses]
        found = lowering.symbols_in(
            [*defined, *(p for r in claims + hypotheses for p in r.entries)]
        )
        # Equal hypotheses merge only now, since they may differ in where they are defined.
        statement = Statement(tuple(claims), tuple(dict.fromkeys(hypotheses)), tuple(found))
        whole = self.whole(statement.variables)
        if found or whole:  # a sum may leave just a polynomial
            self.statement = replace(statement, integers=tuple(whole))
        return list(map(lowering.lowered, claims)), statement.hypotheses

    def hypotheses(self, given: object) -> list[Hypothesis]:
        """The distinct relations given, with the assumptions of all that has been read."""
        relations = [] if given is None else self.relations(given)
        return list(dict.fromkeys([*relations, *self.assumptions]))

    def whole(self, variables: Iterable[str]) -> list[str]:
        """Those that `integers` names, each by itself or by its vector or matrix."""
        names = self.integers or ()
        return [x for x in variables if x in names or Variable.named(x).stem in names]

    def parameters(self, source: Any) -> set[str]:
        """The names of some variables and symbols. Bounds such as "psi > 0" are assumed."""
        if isinstance(source, Tensor) or (_is_sympy(source) and hasattr(source, "name")):
            return {str(source.name)}
        if source is None or is_list(source):
            return set().union(*map(self.parameters, () if source is None else source))
        if isinstance(source, str) and not any(sign in source for sign in "<>≤≥"):
            return set(split_names(source))
        if isinstance(source, str):
            self.assumptions += (bounds := self.relations(source))
            return set().union(*map(symbols_in, bounds))
        self.assumptions += getattr(source, "given", ())
        return symbols_in(self.expression(source))

    def _names(self, source: object) -> set[str]:
        if isinstance(source, str):
            return set(split_names(source))
        if is_list(source):
            return set().union(*map(self._names, source))
        p = self.expression(source)
        if p.symbols or not p.degree == 1 == len(p.terms) == p.lead:
            raise InputError(f"integers takes variables or their names, not {brief(p)}")
        return set(p.variables)

    def _relations(self, source: object) -> list[Hypothesis]:
        if isinstance(source, Relation) and source.operator == "and":  # as in text
            return list(source.parts)
        if isinstance(source, Relation | MatrixInequality):
            return [source]
        if isinstance(source, str):
            return parse_relations(source, self.scope)
        if type(source).__name__ in ("bool", "BooleanTrue", "BooleanFalse"):
            raise InputError(COLLAPSED.format(source))
        if isinstance(source, Semidefinite) and isinstance(source.matrix, Tensor):
            return [source.matrix >> 0]
        if isinstance(source, Semidefinite):
            return [MatrixInequality(tuple(map(tuple, self._matrix(source.matrix))))]
        if _is_sympy(source):
            return self.sympy.relations(source)
        raise InputError(f"expected a relation such as x >= 0, not {brief(repr(source))}")

    def _matrix(self, source: Any) -> list[list[Polynomial]]:
        if _is_sympy(source) and source.is_Matrix:
            return self.sympy.matrix(source)
        try:
            return [list(map(self.expression, row)) for row in source]
        except TypeError:
            raise InputError(f"psd needs a square matrix, not {brief(repr(source))}") from None


def _parts(source: object) -> list[object]:
    """What any nesting of lists, arrays, mappings and systems holds."""
    is_single = isinstance(source, Relation | str | bytes) or not isinstance(source, Iterable)
    if is_single or (_is_sympy(source) and not hasattr(source, "__len__")):
        return [source]
    parts: Any = source.values() if isinstance(source, Mapping) else source
    return [leaf for part in parts for leaf in _parts(part)]


def _scalar(r: Hypothesis) -> Hypothesis:
    """A 1 × 1 matrix inequality is an ordinary one."""
    return r if isinstance(r, Relation) or r.rows[1:] or r.size else r.rows[0][0] >= 0


def _symbols(relations: Iterable[Hypothesis]) -> list[Symbol]:
    return lowering.symbols_in(p for relation in relations for p in relation.entries if p.sources)


def _sides(relation: Hypothesis) -> list[Polynomial]:
    """As written, before any variable cancels."""
    if not isinstance(relation, Relation):
        return list(relation.entries)
    return [relation.polynomial, *relation.sides, *(p for r in relation.parts for p in _sides(r))]


def is_list(source: object) -> TypeGuard[Iterable[Any]]:
    """Whether it holds several things. Text is one."""
    return isinstance(source, Iterable) and not isinstance(source, str)


def _is_sympy(source: object) -> bool:
    # By module, because importing SymPy to ask would cost every user a third of a second.
    return any(kind.__module__.startswith("sympy.") for kind in type(source).__mro__)


def polynomial(source: PolynomialLike) -> Polynomial:
    """Read text, a SymPy expression or a number as a polynomial.

    Parameters
    ----------
    source : polynomial, str, number or SymPy expression
        Such as `"x^2 - 2x*y"`. Nothing in the text is evaluated as code.
    """
    return Reader().expression(source)


def relation(source: RelationLike) -> Hypothesis:
    """Read exactly one relation.

    Parameters
    ----------
    source : relation, str or SymPy relation
        Such as `"x^2 <= 1"`.
    """
    relations = Reader().written(source)
    if len(relations) != 1:
        raise InputError(f"expected one relation, but found {len(relations)}")
    return relations[0]


def psd(matrix: TableLike | Symbolic) -> Semidefinite:
    """The relation matrix ⪰ 0.

    Parameters
    ----------
    matrix : array, nested lists or SymPy matrix
        It must be symmetric. Its entries are polynomials.
    """
    return Semidefinite(matrix)


def to_sympy(thing: Any, like: Symbolic | Iterable[Any] = ()) -> Any:
    """Convert a polynomial, array, relation, point, theorem or certificate to SymPy.

    Parameters
    ----------
    thing : one of those
    like : SymPy object or list of them, optional
        Names become its symbols. Other names become plain symbols.

    Returns
    -------
    SymPy object
        For a certificate, the list of its identities, with the squares left unexpanded.
    """
    from sosproof.core.syntax import symbolic

    sources: Any = like if isinstance(like, list | tuple) else [like]
    return symbolic.to_sympy(thing, symbolic.symbols_in(filter(_is_sympy, sources)))
