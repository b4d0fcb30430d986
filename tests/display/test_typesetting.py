"""A formula's layout must mean what its text does."""

import html
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sosproof as sos
from sosproof.display.mathml import MathML
from sosproof.display.tex import TeX

leaves = st.sampled_from(["x", "y", "z1", "2", "3", "0.5", "x^2", "y²", "12345678901234567890" * 2])
forms = ["{} + {}", "{} - {}", "{}*{}", "{}/{}", "({})", "-({})", "({})^2", "({})**-1", "2({})"]
forms += ["abs({})", "|({})|", "sqrt({})", "√({})", "root({}, 3)", "max({}, {})", "({})^(1/3)"]
formulas = st.recursive(
    leaves, lambda inner: st.builds(str.format, st.sampled_from(forms), inner, inner), max_leaves=9
)


def read(node):
    """What a reader of the MathML sees, as text with every bracket written."""
    parts = [read(child) for child in node]
    match node.tag:
        case "mfrac":
            return f"(({parts[0]})/({parts[1]}))"
        case "msup":
            return f"{parts[0]}^({parts[1]})"
        case "msub" | "msubsup":
            return f" {parts[0].strip()}{parts[1].strip()}" + "".join(f"^({p})" for p in parts[2:])
        case "msqrt" | "mroot":
            return f" root({parts[0]}, {parts[1] if parts[1:] else 2})"
        case "mi":
            return f" {node.text}"
    return (node.text or "") + "".join(parts)


def value(text):
    try:
        return sos.polynomial(text)
    except sos.InputError:
        return None


@settings(max_examples=300)
@given(formulas)
def test_what_is_seen_is_what_was_written(text):
    if (expected := value(text)) is None:
        return
    markup = MathML().formula(text)
    assert "".join(map(html.unescape, re.findall('alttext="(.*?)"', markup))) == text
    seen = read(ElementTree.fromstring(f"<all>{markup}</all>"))
    if (found := value(seen)) is not None:  # juxtaposition can be more than the parser accepts
        assert found.same(expected), seen


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("a/b*c/d", r"\frac{a}{b} \cdot \frac{c}{d}"),
        ("a*b/c/d", r"\frac{\frac{a b}{c}}{d}"),
        ("2/3^2 - -x/2", r"\frac{2}{3^{2}} - -\frac{x}{2}"),
        ("|x + y|/2", r"\frac{|x + y|}{2}"),
        ("||x| - |y||", "||x| - |y||"),
        ("2*3*x^(1/3)", r"2 \cdot 3 x^{1/3}"),
        ("x⁻² + 1e-3", r"x^{-2} + (1 \cdot 10^{-3})"),
        ("sum[i in N](x[i])*y", r"\left(\sum_{i=1}^{N} x_{i}\right) y"),
        ("cos(t)^2 ≠ beta'", r"\operatorname{cos}(t)^{2} \ne \beta'"),
        ("(x + y/2", "(x + y/2"),
    ],
)
def test_latex(text, latex):
    assert TeX().formula(text) == f"${latex}$"


def test_a_long_formula_is_in_pieces_that_start_at_operators():
    pieces = re.findall('alttext="(.*?)"', MathML().formula(str(sos.vector("v", 20).sum() ** 2)))
    assert len(pieces) > 50 and all(piece.startswith("+ ") for piece in pieces[1:])
