"""A certificate as a Coq file: its statement, the prelude, a lemma for each step, and theorems."""

from collections.abc import Mapping

from sosproof.core.algebra import CONTRADICTION, variables_of
from sosproof.core.kernel import Assume, Certificate, Instance, derive
from sosproof.core.kernel.statements import require_fixed_sizes
from sosproof.core.verification.checking import DataLike
from sosproof.display.text import statements
from sosproof.errors import InputError
from sosproof.formats import formulas
from sosproof.formats.constants import examined_without_constants
from sosproof.formats.coq import notation, written
from sosproof.formats.coq.replay import File, Proof
from sosproof.formats.names import Names


def to_coq(certificate: Certificate, data: DataLike | None = None) -> str:
    """Check the certificate, and write it as a Coq file that opens with its statement.

    Parameters
    ----------
    certificate : Certificate
        It must be a proof.
    data : table, or path of a script, optional
        What the certificate's subject is about, as in `verify`.
    """
    if not isinstance(certificate.content, Mapping):
        raise InputError(f"only a proof goes to Coq, and this is a {certificate.kind}")
    checked = examined_without_constants(certificate, data)
    content = {name: theorem.step for name, theorem in checked.theorems.items()}
    require_fixed_sizes(checked.proved)
    proved, own = dict(checked.proved), list[str]()
    lowering = formulas.Lowering(s) if (s := formulas.statement_of(certificate)) else None
    if lowering:
        proved |= derive(list(lowering.evident.values()), frozenset())
        own = [*formulas.variables(lowering.statement), *lowering.statement.symbols]
    names = Names(notation.identifier, written.is_reserved if lowering else notation.is_reserved)
    used = (h for t in proved.values() for h in (t.conclusion, *t.hypotheses))
    variables = names.each(dict.fromkeys([*own, *variables_of(set(used))]))
    titles = names.each(content)
    file = File(proved, variables)
    general = {*content.values(), *(s.lemma for s in proved if isinstance(s, Instance))}
    steps = [step for step in proved if step in general or not isinstance(step, Assume)]
    renamed = [
        notation.comment(f"{new} is {old}")
        for old, new in (*variables.items(), *titles.items())
        if new != old
    ]
    parts = [
        "\n".join(map(notation.comment, statements(checked))),
        notation.prelude().rstrip(),
        notation.prelude("formulas").rstrip() if lowering else "",
        *(Proof(file, step).lemma() for step in steps),
        "\n".join(renamed),
    ]
    if lowering:
        writer = written.Writer(file, lowering)
        claims = (*lowering.statement.claims, CONTRADICTION)  # the last, if it is vacuous
        for k, (name, step) in enumerate(content.items()):
            parts += writer.theorem(titles[name], f"lowered{k}", claims[k], step)
    else:
        parts += [Proof(file, step).theorem(titles[name]) for name, step in content.items()]
    return "\n\n".join(filter(None, parts)) + "\n"
