"""A certificate as a file: its statement, the prelude, a lemma for each step, and theorems."""

from collections.abc import Mapping

from sosproof.core.algebra import CONTRADICTION, variables_of
from sosproof.core.kernel import Assume, Certificate, Instance, derive
from sosproof.core.kernel.statements import require_fixed_sizes
from sosproof.core.verification.checking import DataLike
from sosproof.display.text import statements
from sosproof.errors import InputError
from sosproof.formats import formulas
from sosproof.formats.constants import examined_without_constants
from sosproof.formats.names import Names
from sosproof.formats.replay.notation import Notation, identifier
from sosproof.formats.replay.steps import File, Proof
from sosproof.formats.replay.written import Writer


def write(certificate: Certificate, data: DataLike | None, notation: Notation) -> str:
    if not isinstance(certificate.content, Mapping):
        raise InputError(f"only a proof goes to {notation.name}, and this is a {certificate.kind}")
    checked = examined_without_constants(certificate, data)
    content = {name: theorem.step for name, theorem in checked.theorems.items()}
    require_fixed_sizes(checked.proved)
    proved, own = dict(checked.proved), list[str]()
    lowering = formulas.Lowering(s) if (s := formulas.statement_of(certificate)) else None
    if lowering:
        proved |= derive(list(lowering.evident.values()), frozenset())
        own = [*formulas.variables(lowering.statement), *lowering.statement.symbols]
    preludes = ["prelude", "formulas"] if lowering else ["prelude"]
    names = Names(identifier, lambda name: notation.is_reserved(name, preludes))
    used = (h for t in proved.values() for h in (t.conclusion, *t.hypotheses))
    variables = names.each(dict.fromkeys([*own, *variables_of(set(used))]))
    titles = names.each(content)
    file = File(proved, variables, notation)
    general = {*content.values(), *(s.lemma for s in proved if isinstance(s, Instance))}
    steps = [step for step in proved if step in general or not isinstance(step, Assume)]
    renamed = [
        notation.comment(f"{new} is {old}")
        for old, new in (*variables.items(), *titles.items())
        if new != old
    ]
    parts = [
        *map(notation.prelude, preludes),
        *(Proof(file, step).lemma() for step in steps),
        "\n".join(renamed),
    ]
    if lowering:
        writer = Writer(file, lowering)
        claims = (*lowering.statement.claims, CONTRADICTION)  # the last, if it is vacuous
        for k, (name, step) in enumerate(content.items()):
            parts += writer.theorem(titles[name], f"lowered{k}", claims[k], step)
    else:
        parts += [Proof(file, step).theorem(titles[name]) for name, step in content.items()]
    heading = "\n".join(map(notation.comment, statements(checked)))
    return "\n\n".join(notation.file(heading, filter(None, parts))) + "\n"
