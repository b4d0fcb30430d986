"""What can be shown: a certificate, checked, and its relations as they were typed."""

from contextlib import suppress
from dataclasses import replace
from typing import Protocol

from sosproof.core.algebra import (
    Hypothesis,
    Relation,
    printing,
)
from sosproof.core.algebra.budget import Budget
from sosproof.core.kernel import (
    Certificate,
    Theorem,
)
from sosproof.core.syntax import Reader
from sosproof.core.syntax.lowering import Statement, lowered
from sosproof.core.syntax.scope import Scope
from sosproof.core.syntax.text import MAX_TYPED
from sosproof.core.verification.checking import Checked, claim_of, examine
from sosproof.core.verification.subjects.formula import statement_in
from sosproof.errors import InputError, TooLarge
from sosproof.search.results import Answer


class HasCertificate(Protocol):
    """A theorem or a result."""

    @property
    def certificate(self) -> Certificate | None: ...


CertificateLike = Certificate | HasCertificate


def examined(thing: object, data: object = None) -> Checked:
    """Check all of a certificate, or of that of a theorem or a result."""
    stored = getattr(thing, "__dict__", {})  # a property might first have to unroll its theorem
    known = thing if isinstance(thing, Theorem) else stored.get("theorem")
    held = getattr(thing, "certificate", None) or getattr(thing, "evidence", thing)
    if not isinstance(held, Certificate):
        cause = thing.reason if isinstance(thing, Answer) else f"this is a {type(thing).__name__}"
        raise InputError(f"there is no certificate to show: {cause}")
    checked = examine(held, data, [known] if known else [])
    if isinstance(thing, Theorem):  # it has no file, and `verify` checked its subject
        return replace(checked, subject=thing.subject)
    # A result was made from its data, so there is nothing to ask the reader for.
    is_result = not isinstance(thing, Certificate)
    return replace(checked, subject={}) if is_result and not checked.is_complete else checked


def statement_of(checked: Checked) -> Statement | None:
    """As it was written, if it had quotients, roots or the like."""
    subject = checked.certificate.subject
    return statement_in(subject) if subject and checked.is_lowered else None


def definitions(checked: Checked) -> dict[str, str]:
    """The printed names of the variables that stand for such expressions, and the expressions."""
    symbols = statement.symbols if (statement := statement_of(checked)) else ()
    return {printing.name(str(symbol)): symbol.text for symbol in symbols}


def wording(checked: Checked) -> dict[Hypothesis, str]:
    """The texts that were typed for its relations. Each is read again, so none can mislead."""
    found: dict[Hypothesis, str] = {}
    if statement := statement_of(checked):
        written = (r for r in (*statement.given, *statement.claims) if isinstance(r, Relation))
        found |= {lowered(r): r.text for r in written if r.text}
    relations = [theorem.conclusion for theorem in checked.proved.values()]
    if evidence := checked.evidence:
        relations += [claim_of(evidence), *evidence.hypotheses]
    texts = [*checked.certificate.wording, *(getattr(r, "typed", "") for r in relations)]
    scope = Scope()
    with suppress(InputError), Budget("", ()):
        for item in checked.found.values():
            for p in (
                p for r in (claim_of(item), *item.hypotheses) for p in r.entries if p.is_indexed
            ):
                scope.learn(p)
        for text in (text for text in dict.fromkeys(texts) if 0 < len(text) <= MAX_TYPED):
            if (relation := _read(text, scope)) is not None:
                found.setdefault(relation, text)
    return found


def _read(text: str, scope: Scope) -> Relation | None:
    """Not one with a free index, whose text may lack its "for all"."""
    try:
        relations = Reader(scope=scope).written(text) if text.isprintable() else []
    except TooLarge:
        raise
    except InputError:
        return None
    if len(relations) != 1 or not isinstance(relation := relations[0], Relation):
        return None
    return None if relation.polynomial.free_indices else lowered(relation)
