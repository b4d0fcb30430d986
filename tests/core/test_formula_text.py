"""A formula means what was written, or is refused; and its saved text reads back the same."""

import numpy as np
import pytest

import sosproof as sos
from sosproof.core.syntax import Reader

x, y, z = sos.variables("x y z")


def lowered(claim, given=None):
    claims, hypotheses = Reader().problem(claim, given)
    return claims, set(hypotheses)


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        (r"$x > 0$ and $y > 0$.", "x > 0, y > 0"),
        (r"$x > 0,$ $y \ge 0$", "x > 0, y >= 0"),
        (r"$$x > 0$$ or $y > 0$ and $z > 0$", "x > 0 or (y > 0 and z > 0)"),
        (r"x > 0 \quad \text{ or } \quad y ≥ 0", "x > 0 or y >= 0"),
        (r"x > 0, \qquad y + z \\ + 1 > 0", "x > 0, y + z + 1 > 0"),
        (r"\left|x - 2\left|y\right| - 3\right|^2 > 0", "abs(x - 2*abs(y) - 3)^2 > 0"),
        (r"2\lvert a\lvert b\rvert c\rvert > 0", "2*abs(a*abs(b)*c) > 0"),
        (r"\sum_{cyc} |a - b| + 1 > c", "|a - b| + |b - c| + |c - a| + 1 > c"),
        (r"\sum_{\text{cyc}} a \cdot -b > c", "-a*b - b*c - c*a > c"),
        (r"\frac12 x_{max} + 3\frac{a}{2} + a/b \cdot c > 0", "x_max/2 + 3a/2 + a*c/b > 0"),
        ("|x|y + 2|z| + |x||y| > 3|-z|", "abs(x)*y + 2*abs(z) + abs(x)*abs(y) > 3*abs(z)"),
        ("sin^2 + cos^2*x > 0", "sin*sin + cos*cos*x > 0"),
        ("cyc(0/a) > b", "0/a + 0/b > b"),
    ],
)
def test_it_means_what_was_written(text, meaning):
    assert lowered(text) == lowered(meaning)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sin^2(x) >= 0", "power after the argument"),
        ("cos²x >= 0", "power after the argument"),
        ("tan^(-1)(x) >= 0", "power after the argument"),
        ("cos(pi) = -1", "pi is not supported"),
        ("|x - 2|y| - 3| >= 0", "which bars"),
        ("|x - 2|y + 1| - 3| >= 0", "which bars"),
        ("|a|b|c| >= 0", "which bars"),
        ("cyc(1) > 0", "needs its variables"),
        (r"x > 0 \quad y > 0", "add a comma"),
        (r"x > 0 \\ y > 0", "add a comma"),
        ("$x^2 > 0$ for $x > 0$", "outside the dollar signs"),
        (r"x > 0 and y \ge 0", "product of letters"),
        (r"sqrt(x) \ge 0", "product of letters"),
        (r"x_10 \ge 1", "operator is missing"),
        (r"1\,000 \ge x", "operator is missing"),
        (r"2\frac{1}{2} \ge x", "operator is missing"),
        (r"a/(b + c)(d + e) \ge 0", "ambiguous"),
        (r"a/\sqrt{b}c \ge 0", "ambiguous"),
        (r"a/-bc \ge 0", "ambiguous"),
        (r"\sin x/2 \ge 0", "ambiguous"),
    ],
)
def test_what_has_two_readings_is_refused(text, cause):
    with pytest.raises(sos.InputError, match=cause):
        lowered(text)


@pytest.mark.parametrize(
    "relation",
    [
        ((x > 0) & (y > 0) & (z > 0)) | (x < 1),
        ~((x > 0) & ((y > 0) & (1 / z == 2))),
    ],
)
def test_logic_in_objects_reads_back(relation):
    assert lowered(relation, relation) == lowered(str(relation), str(relation))


def test_arrays_keep_their_formulas():
    v = sos.vector("v", 2)
    roots = np.array([sos.sqrt(x), 1 / y])
    for p in [v @ roots, (v * roots).sum(), (np.eye(2) @ (v + roots)).sum(), (v / y) @ (v * roots)]:
        assert {"sqrt(x)", "1/y"} == set(p.symbols)
