"""Our own objects, text, LaTeX and SymPy say the same, and what is ambiguous is refused."""

import pytest
import sympy as sp

import sosproof as sos
from sosproof.core.syntax import Reader
from sosproof.core.syntax.problem_file import parse_problem

i, j, k = sos.index("i", "N"), sos.index("j", "N"), sos.index("k", "d")
N = sos.size("N")
x, y = sos.indexed("x y", "N")
(A,), (X,), (v,) = sos.indexed("A", "N", "N"), sos.indexed("X", "N", "d"), sos.indexed("v", "d")
t = sos.polynomial("t")

si, sj, sk, sN, sd = sp.symbols("i j k N d", integer=True, positive=True)
sx, sy, sA, sX, sv = map(sp.IndexedBase, "xyAXv")
mx, mA = sp.MatrixSymbol("x", sN, 1), sp.MatrixSymbol("A", sN, sN)
st, free = sp.Symbol("t"), sp.Idx("i", sN)


def from_1(summand, *indices):
    return sp.Sum(summand, *((n, 1, sd if n == sk else sN) for n in indices))


def from_0(summand, *indices):
    return sp.Sum(summand, *((n, 0, sN - 1) for n in indices))


AGREEING = {
    "Cauchy–Schwarz": [
        (x @ y) ** 2 <= (x @ x) * sos.norm(y) ** 2,
        "sum[i in N](x[i]*y[i])^2 <= sum(x[i]^2, i in N)*Σ[j ∈ N](y[j]²)",
        "x, y in R^N, ⟨x,y⟩^2 <= ‖x‖^2 ‖y‖^2",
        r"\left(\sum_{i=1}^{N} x_i y_i\right)^2 \le \sum_{i=1}^N x_i^2 \sum_{i=1}^N y_i^2",
        r"$\Big(\sum\limits_{i \in [N]} x_i y_i\Big)^2 \leq (\sum^N_{j=1} x_j^2)(\sum_i y_{i}^2)$",
        from_1(sx[si] * sy[si], si) ** 2 <= from_1(sx[si] ** 2, si) * from_1(sy[sj] ** 2, sj),
        from_0(sx[si] * sy[si], si) ** 2 <= from_0(sx[si] ** 2 * sy[sj] ** 2, si, sj),
    ],
    "a mean and a free index": [
        x[i] - x.mean() <= t,
        "x[i] - mean[j in N](x[j]) <= t",
        "∀ j ∈ N: x[j] - mean[i in N](x[i]) <= t",
        "x[i] - mean[i in N](x[i]) <= t for all i",
        r"x_i - \frac{1}{N}\sum_{j=1}^N x_j \le t",
        sx[si] - from_1(sx[sj], sj) / sN <= st,
        sx[free] - from_0(sx[sj], sj) / sN <= st,
    ],
    "a trace": [
        A.trace() ** 2 <= N * sos.norm(A) ** 2,
        "A in R^(N*N), tr(A)^2 <= N*tr(Aᵀ@A)",
        "sum[i in N, j in N](delta[i,j]*A[i,j])^2 <= N*sum[i in N, j in N](A[i,j]^2)",
        r"(\sum_{i,j=1}^N \delta_{ij} A_{ij})^2 \le N \sum_{i=1}^N \sum_{j=1}^N A_{i,j}^2",
        from_1(sp.KroneckerDelta(si, sj) * sA[si, sj], si, sj) ** 2
        <= sN * from_1(sA[si, sj] ** 2, si, sj),
        sp.Trace(mA) ** 2 <= sN * sp.Trace(mA.T * mA),
    ],
    "a quadratic form": [
        x @ A @ x > 0,
        "x in R^N, A in R^(N*N), dot(x, A@x) > 0",
        r"\sum_{i,j=1}^N x_i A_{ij} x_j > 0",
        (mx.T * mA * mx)[0, 0] > 0,
        from_0(mx[si, 0] * mA[si, sj] * mx[sj, 0], si, sj) > 0,
    ],
    "two sizes": [
        sos.norm(X @ v) ** 2 == 1,
        "X in R^(N*d), v in R^d, sum[i in N](⟨X[i], v⟩^2) = 1",
        r"\sum_{i=1}^N \left(\sum_{k=1}^d X_{ik} v_k\right)^2 = 1",
        sp.Eq(from_0(from_1(sX[si, sk] * sv[sk], sk) ** 2, si), 1),
    ],
    "two free indices": [
        (x[i] - x[j]) * (y[i] - y[j]) >= 0,
        "(x[i] - x[j])*(y[i] - y[j]) >= 0 for all i, j in N",
        (sx[free] - sx[sp.Idx("j", sN)]) * (sy[free] - sy[sp.Idx("j", sN)]) >= 0,
    ],
    "sums from 0 and from 1": [
        x.sum() + A.trace() >= sos.sum(y[j] * X[j, k], j, k),
        from_0(sx[si] + sA[si, si], si) >= from_1(sy[si] * sX[si, sk], si, sk),
    ],
    "places from 0 and from 1": [
        sos.sum(A[i, j] * x[i] * y[j], i, j) >= 0,
        from_0(from_1(sA[si, sj] * sx[si] * sy[sj], sj), si) >= 0,
    ],
}


@pytest.mark.parametrize("name", AGREEING)
def test_every_spelling_gives_one_relation(name):
    wanted, *others = AGREEING[name]
    for source in [*others, str(wanted)]:
        assert sos.relation(source) == wanted, source


@pytest.mark.parametrize(
    "given",
    [
        "x[i], y[i] >= 0",
        "x, y in R^N, x, y >= 0",
        [r"x_i \ge 0", r"$0 \le y_{j}$"],
        [sx[si] >= 0, sy[si] >= 0],
        sp.And(sx[si] >= 0, sy[si] >= 0),
    ],
)
@pytest.mark.parametrize(
    "claim",
    [
        x.sum() >= -y.sum(),
        r"\sum_{i=1}^N (x_i + y_i) \ge 0",
        from_0(sx[si], si) + from_1(sy[si], si) >= 0,
    ],
)
def test_the_claim_gives_the_hypotheses_their_indices(claim, given):
    assert set(Reader().problem(claim, given)[1]) == {x >= 0, y >= 0}


def test_latex_in_a_problem_file_is_proved():
    text = "prove: \\sum_{i=1}^N x_i^2 \\le c_1 \\sum_{i=1}^N x_i\ngiven: $0 \\le x_i \\le c_1$\n"
    problem = parse_problem(text, "prove")
    assert sos.prove(problem.claims, problem.given)
    assert sos.prove(problem.claims, problem.given[:1]).status == "disproved"
    with pytest.raises(sos.InputError, match="line 2: cannot read"):
        parse_problem(text.replace("$0", "$\\forall i, 0"), "prove")


def test_the_sign_of_a_sympy_symbol_holds_of_every_entry():
    positive = sp.IndexedBase("x", positive=True)
    claim = sp.Ge(from_1(positive[si], si), 0, evaluate=False)
    assert Reader().problem(claim, None) == ([x.sum() >= 0], [x > 0])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("x in R^d, x != 0", "ambiguous for arrays"),
        ("not (x[i] >= 0 for all i in N)", "cannot deny"),
        ("x in R^d, not x = 0", "cannot deny"),
        ("x[i] > 0 for some i in N", "as in 'for all i in N'"),
        ("x[i]*x[j] = 0 for all i, j in N, i != j", "i is an index"),
        ("sum[i in N](x[i]) = 1, x[j] <= j", "j is an index"),
        ("n^2 >= n for all n in Z", "n is an index"),
        ("sum[i in N](i*x[i]) >= 0", "i is an index"),
        ("sum[i in N](x_i) >= 0", r"write x\[i\]"),
        ("x in R^N, x[i] >= 0 for all i in M", "do not fit"),
        ("sum[i in N](x[i]) >= x[0]", "named like an indexed symbol"),
        (r"\sum_{i=1}^N x_i \ge x_1", "takes only indices"),
        (r"\sum_{i=1}^N x_i \ge y_j", "size of the index j"),
        (r"\sum_{i=1}^N x_i x_{i+1} \ge 0", "subscript"),
        (r"\sum_{i=1}^N \|x_i\|^2 \ge 0", "cannot read"),
        *(
            (rf"\sum{limits} x_i^2 \ge 0", "a sum must be")
            for limits in ["", "_i", "_{i=1}", "_{i=0}^N", "_{i=2}^N", "_{i=1}^{N-1}", "_{i=1}^3"]
        ),
        (r"\sum_{j=1}^N \sum_{i<j} x_i x_j \ge 0", "a sum must be"),
        (r"\sum_{j=1}^N \sum_{i=1}^j x_i x_j \ge 0", "j is an index"),
        ("sum[j in N](sum[i in j](x[i])) >= 0", "j is an index"),
        (from_1(sp.Sum(sx[si], (si, 1, sj)), sj) >= 0, "j is an index"),
        (from_0(sx[si], si) >= from_1(sx[sj], sj), "indices of x run both from 0 and from 1"),
        ([from_0(sx[si], si) >= 0, from_1(sx[si], si) <= 0], "indices of x run both"),
        (sx[free] <= from_1(sx[sj], sj), "indices of x run both"),
        ([from_0(sx[sj], sj) >= from_1(sy[sj], sj), sx[si] >= sy[si]], "indices of x run both"),
        (from_0(from_1(sp.KroneckerDelta(si, sj), sj), si) >= sN, "KroneckerDelta run both"),
        (from_1(mA[si, si], si) >= sp.Trace(mA), "indices of A run both"),
        (sp.Sum(sx[si], (si, 0, sN)) >= 0, "limits"),
        (from_1(sx[si] * sx[si + 1], si) >= 0, "must be a symbol"),
        ([from_1(sx[si], si) >= 0, sx[sj] >= sj], "j is an index"),
    ],
)
def test_what_could_be_misread_is_refused(source, cause):
    with pytest.raises(sos.InputError, match=cause):
        Reader().problem(source, None)
