"""Checks that a theorem is the statement that was asked for, for every caller of the kernel."""

from collections.abc import Callable, Collection, Iterable, Mapping

from sosproof.core.algebra import Hypothesis
from sosproof.core.algebra.printing import brief
from sosproof.core.algebra.relation import is_indexed, names_of
from sosproof.core.algebra.sums.constants import fixed_sizes, sizes_in
from sosproof.core.algebra.sums.tensors import require_no_indices, symbols_in
from sosproof.core.kernel.rules import Theorem
from sosproof.core.kernel.squares import require
from sosproof.core.kernel.steps import Computed, Identity, Step, Summed
from sosproof.errors import InputError, InvalidCertificate

ONLY_FOR_ITS_DATA = "it holds only for the data in the file, and not for every size"

Statements = Mapping[str, tuple[Collection[Hypothesis], Hypothesis]]  # hypotheses, and a claim


def require_proves(theorem: Theorem, claim: Hypothesis, given: Collection[Hypothesis]) -> None:
    """Require this conclusion, from no other hypotheses. Relations match up to scaling."""
    if theorem.constants and any(map(is_indexed, [theorem.conclusion, *theorem.hypotheses])):
        raise InvalidCertificate(ONLY_FOR_ITS_DATA)
    require_matches(theorem, claim, given)


def require_matches(theorem: Theorem, claim: Hypothesis, given: Collection[Hypothesis]) -> None:
    """As `require_proves`, for a caller that checks the theorem's constants itself."""
    if not_among([theorem.conclusion], [claim]):
        raise InvalidCertificate(f"it proves {brief(theorem.conclusion)}, not {brief(claim)}")
    require_among(theorem.hypotheses, given)


def require_among(hypotheses: Iterable[Hypothesis], given: Collection[Hypothesis]) -> None:
    if extra := not_among(hypotheses, given):
        first = min(map(brief, extra))
        raise InvalidCertificate(f"it assumes {first}, which is not among those given")


def open_parameters(theorem: Theorem) -> frozenset[str]:
    """Its parameters. With constants, only those that its statement holds and gives no value."""
    if not theorem.constants:
        return theorem.parameters
    stated = set().union(*map(symbols_in, [theorem.conclusion, *theorem.hypotheses]))
    return frozenset(x for x in stated if x in theorem.parameters and x not in theorem.constants)


def require_putinar(theorem: Theorem, degree: int | None = None) -> None:
    """Require a Putinar proof with no parameters, and of at most `degree` if that is given."""
    require(theorem.putinar, "it is not a Putinar proof")
    names = brief(", ".join(sorted(open_parameters(theorem))))
    require(not names, f"it is not a Putinar proof in all its variables: it fixes {names}")
    if degree is not None and theorem.degree > degree:
        raise InvalidCertificate(f"its degree is {theorem.degree}, which is above {degree}")


def require_statements(
    theorems: Mapping[str, Theorem], wanted: Statements, putinar: bool = True
) -> None:
    """Require just these theorems."""

    def check(theorem: Theorem, claim: Hypothesis, given: Collection[Hypothesis]) -> None:
        require_proves(theorem, claim, given)
        if putinar:
            require_putinar(theorem)

    _require_each(theorems, wanted, check)


def require_statements_about(
    theorems: Mapping[str, Theorem], wanted: Statements, constants: Collection[str]
) -> None:
    """As `require_statements`, where just these symbols of the statements are `constants`.

    The caller checks their values. No other constant may fix a size of the statements.
    """
    relations = {r for given, claim in wanted.values() for r in (*given, claim)}
    symbols = set().union(*map(symbols_in, relations))
    sizes = sizes_in(set().union(*map(names_of, relations)))
    for own in {id(t.constants): t.constants for t in theorems.values()}.values():
        checked = {*constants, *(n for x in constants if x in own for n in own[x].sizes)}
        if odd := (symbols.intersection(own) | sizes & fixed_sizes(own.values()).keys()) - checked:
            raise InvalidCertificate(f"it holds only for one value of {min(odd)}")
    _require_each(theorems, wanted, require_matches)


def _require_each(
    theorems: Mapping[str, Theorem],
    wanted: Statements,
    check: Callable[[Theorem, Hypothesis, Collection[Hypothesis]], None],
) -> None:
    names = brief(", ".join(wanted), 200)
    require(theorems.keys() == wanted.keys(), f"its theorems must be {names}")
    for name, (given, claim) in wanted.items():
        try:
            check(theorems[name], claim, given)
        except InvalidCertificate as error:
            cause = f"its theorem {name!r} is not what its subject says: {error}"
            raise InvalidCertificate(cause) from None


def not_among(relations: Iterable[Hypothesis], given: Collection[Hypothesis]) -> list[Hypothesis]:
    """The relations of which no scaling is given."""
    extra = set(relations).difference(given)
    normal = {g.normalized() for g in given} if extra else set()
    return [relation for relation in extra if relation.normalized() not in normal]


def require_fixed_sizes(proved: Mapping[Step, Theorem]) -> None:
    """For whatever knows only proofs with no index."""
    for step, theorem in proved.items():
        require_no_indices(theorem.conclusion.entries)
        terms = step.terms + (step.converse or ()) if isinstance(step, Identity) else ()
        if isinstance(step, Computed) or any(isinstance(term, Summed) for term in terms):
            raise InputError(
                "this needs fixed sizes, but the proof has a sum. Use its theorem's `at`"
            )
