"""How Lean 4 spells a file."""

import re
from collections.abc import Iterable, Sequence
from typing import ClassVar

from sosproof.core.algebra.polynomial import Polynomial, Symbol
from sosproof.formats.replay.notation import Notation, printable

# Words that cannot be names, in Lean itself and then with Mathlib.
KEYWORDS = """
    Prop Sort StateRefT Type abbrev add_decl_doc assert_not_exists assert_not_imported at attribute
    axiom bif binder_predicate break builtin_cbv_simproc builtin_cbv_simproc_decl builtin_dsimproc
    builtin_dsimproc_decl builtin_grind_propagator builtin_initialize builtin_simproc
    builtin_simproc_decl by by_elab calc catch cbv_eval cbv_simproc cbv_simproc_decl class
    coinductive coinductive_fixpoint continue dbg_trace declare_bitwise_int_theorems
    declare_bitwise_uint_theorems declare_command_config_elab declare_command_config_elab_legacy
    declare_config_elab declare_config_elab_legacy declare_core_config_elab declare_eval_bin
    declare_eval_bin_bitwise declare_eval_bin_bool_pred declare_int_theorems
    declare_simp_like_tactic declare_sint_simprocs declare_syntax_cat declare_term_config_elab
    declare_uint_simprocs declare_uint_theorems decreasing_by def def_eval_config_item
    deprecated_module deprecated_syntax deriving do docs_to_verso dsimproc dsimproc_decl elab
    elab_rules elab_stx_quot else end eval_prec eval_prio example exists export extends finally for
    forall from fun generalizing grind_annotated grind_pattern grind_propagator have haveI hiding
    idbg if import in include include_str inductive inductive_fixpoint inferInstanceAs infix infixl
    infixr init_grind_norm init_quot initialize instance leading_parser let letI let_delayed
    let_expr let_fun let_tmp local logNamedError logNamedErrorAt logNamedWarning logNamedWarningAt
    macro macro_rules match match_expr matches max_prec meta mod_cast mut mutual namespace nat_lit
    no_index nofun nomatch noncomputable nonrec norm_cast_add_elim notation omit opaque open partial
    partial_fixpoint postfix prefix private protected public recommended_spelling
    register_builtin_option register_error_explanation register_grind_attr register_label_attr
    register_linter_set register_option register_parser_alias register_simp_attr register_sym_dsimp
    register_sym_simp register_sym_simp_attr register_tactic_tag renaming repeat reprove return
    run_cmd run_elab run_meta scoped seal section set_library_suggestions set_option show
    show_panel_widgets show_term show_term_elab simproc simproc_decl sorry structure suffices syntax
    tactic_alt tactic_extension tactic_name tactic_tag termination_by test_extern then theorem
    throwError throwErrorAt throwNamedError throwNamedErrorAt trailing_parser try unif_hint universe
    unless unlock_limits unsafe unseal until using variable where while with with_annotate_term
    with_weak_namespace without_expected_type
    lemma to alias says
"""
# What the statements and the steps mention, besides the rules.
LIBRARY = "F Lean Std LE LT Identities Sosproof multiply_out"
SHORT = 20  # terms
FIELD = """{F : Type u} [Lean.Grind.Field F] [LE F] [LT F]
  [Std.LawfulOrderLT F] [Std.IsLinearOrder F] [Lean.Grind.OrderedRing F]"""


class Lean(Notation):
    name, package, extension = "Lean", __package__, "lean"
    field, integers, identity, reflexivity = "F", "Int", "(by multiply_out)", "rfl"
    words: ClassVar = {
        "prelude": f"{KEYWORDS} {LIBRARY}",
        "formulas": "Int rfl sqrt sqrt_law cos sin circle_law",
    }
    operators: ClassVar = {
        ">=": "≥",
        "<=": "≤",
        "!=": "≠",
        "or": "∨",
        "and": "∧",
        "implies": "→",
        "not": "¬",
    }

    def is_reserved(self, name: str, preludes: Sequence[str]) -> bool:
        is_root = re.fullmatch(r"root[0-9]+(_law)?", name)
        return bool(is_root) or super().is_reserved(name, preludes)

    def comment(self, text: str) -> str:
        return f"-- {printable(text)}"

    def file(self, heading: str, parts: Iterable[str]) -> list[str]:
        return [heading, "import Lean", "namespace Sosproof", *parts, "end Sosproof"]

    def lemma(self, head: str, statement: str, proof: str, fractions: bool) -> str:
        return f"theorem {head} :\n  {statement} :=\n  {proof}"

    def theorem(self, title: str, binders: str, statement: str, proof: str) -> str:
        head = f"{title} {FIELD}\n {binders}".rstrip()
        return self.lemma(head, statement, proof, True)

    def corollary(self, title: str, binders: str, statement: str, proof: str) -> str:
        script = f"by simpa only [Lean.Grind.Field.div_eq_mul_inv, inverse_pow] using {proof}"
        return self.theorem(title, binders, statement, script)

    def rule(self, name: str, *arguments: str) -> str:
        return f"({' '.join([name, 'F', *arguments])})"

    def term(self, text: str) -> str:
        return f"⟪{text}⟫"

    def side(self, text: str, polynomials: Iterable[Polynomial]) -> str:
        """Lean reads a long sum in quadratic time, unless it is in the prelude's brackets."""
        return self.term(text) if sum(len(p.terms) for p in polynomials) > SHORT else text

    def constant(self, text: str) -> str:
        """Left to itself, Lean would read 1 / 2 as a natural number."""
        return f"({text} : F)"

    def let(self, label: str, proof: str, body: str) -> str:
        return f"have {label} := {proof}; {body}"

    def for_all(self, variables: Sequence[str], body: str) -> str:
        return f"∀ {' '.join(variables)} : F, {body}"

    def part(self, side: int, proof: str) -> str:
        return f"{proof}.{side}"

    def cast(self, variable: str) -> str:
        return f"({variable} : F)"

    def inverse(self, argument: str) -> str:
        return f"{argument}⁻¹"

    def function(self, symbol: Symbol) -> str:
        if symbol.function == "root":
            return "sqrt" if symbol.order == 2 else f"root{symbol.order}"
        return symbol.function

    def law(self, symbol: Symbol) -> list[str]:
        return [f"{self.function(symbol) if symbol.function == 'root' else 'circle'}_law"]

    def unknown_functions(self, symbols: Iterable[Symbol]) -> dict[str, str]:
        """An ordered field need have no roots and no sines, so a theorem takes any that obey."""
        binders: dict[str, str] = {}
        for symbol in symbols:
            f, n = self.function(symbol), symbol.order
            if symbol.function == "root":
                law = f"{f} x ^ {n} = x" if n % 2 else f"x ≥ 0 → {f} x ^ {n} = x ∧ {f} x ≥ 0"
            elif symbol.function in ("cos", "sin"):
                f, law = "cos sin", "cos x ^ 2 + sin x ^ 2 = 1"
            else:
                continue
            binders |= {f: "F → F", self.law(symbol)[0]: f"∀ x : F, {law}"}
        return binders
