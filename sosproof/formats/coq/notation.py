"""How Coq spells a file."""

import re
from collections.abc import Iterable, Sequence
from typing import ClassVar

from sosproof.core.algebra.polynomial import Symbol
from sosproof.formats.replay.notation import Notation, printable

KEYWORDS = """
    as at by cofix else end exists exists2 fix for forall fun if in is let match mod of return
    then using where with Axiom CoFixpoint Definition Eval Fixpoint Hypothesis IF Inline Parameter
    Prop SProp Set Theorem Type Variable lazymatch multimatch ltac
"""


class Coq(Notation):
    name, package, extension = "Coq", __package__, "v"
    field, integers, identity, reflexivity = "R", "Z", "_", "eq_refl"
    words: ClassVar = {
        "prelude": f"{KEYWORDS} R Rules",
        "formulas": "Z IZR sqrt Rabs sin cos pow_inv eq_refl proj1 proj2 Formulas",
    }
    operators: ClassVar = {"!=": "<>", "or": "\\/", "and": "/\\", "implies": "->", "not": "~"}

    def comment(self, text: str) -> str:
        """Coq reads strings and nested comments inside a comment, so neither may start there."""
        apart = re.sub(r"(?<=\()(?=\*)|(?<=\*)(?=\))", " ", text)
        return "(* " + printable(apart, '"') + " *)"

    def file(self, heading: str, parts: Iterable[str]) -> list[str]:
        return [heading, *parts]

    def lemma(self, head: str, statement: str, proof: str, fractions: bool) -> str:
        return _declared("Lemma", head, statement, _refined(proof, fractions))

    def theorem(self, title: str, binders: str, statement: str, proof: str) -> str:
        return _declared("Theorem", title + binders, statement, _refined(proof, True))

    def corollary(self, title: str, binders: str, statement: str, proof: str) -> str:
        script = f"generalize {proof}.\n  rewrite ?pow_inv. exact (fun given0 => given0)."
        return _declared("Theorem", title + binders, statement, script)

    def rule(self, name: str, *arguments: str) -> str:
        return f"({' '.join([name, *arguments])})"

    def term(self, text: str) -> str:
        return f"({text})"

    def let(self, label: str, proof: str, body: str) -> str:
        return f"let {label} := {proof} in {body}"

    def for_all(self, variables: Sequence[str], body: str) -> str:
        return f"forall {' '.join(variables)} : R, {body}"

    def part(self, side: int, proof: str) -> str:
        return f"(proj{side} {proof})"

    def cast(self, variable: str) -> str:
        return f"IZR {variable}"

    def inverse(self, argument: str) -> str:
        return f"/ {argument}"

    def function(self, symbol: Symbol) -> str:
        if symbol.function == "root":
            return "sqrt" if symbol.order == 2 else f"root {symbol.order}"
        return "Rabs" if symbol.function == "abs" else symbol.function

    def law(self, symbol: Symbol) -> list[str]:
        """Coq knows its functions. It is told only why an order is odd."""
        return [str(symbol.order // 2)] if symbol.order % 2 else []


def _declared(kind: str, head: str, statement: str, script: str) -> str:
    return f"{kind} {head} :\n  {statement}.\nProof.\n  {script}\nQed."


def _refined(proof: str, fractions: bool) -> str:
    return f"refine {proof};\n  {'field' if fractions else 'ring'}."
