"""What each kind of subject says, in words."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

from sosproof.core.algebra import printing, rational
from sosproof.core.verification.checking import Checked
from sosproof.display.sentences import FEW, Detail, Formula, Sentence

Fields = Mapping[str, Any]
Words = tuple[Sentence, list[Sentence]]  # what is established, and what is not

UNCHECKED = "the file says that it is about {}. That was not checked, as they were not passed"


def in_words(checked: Checked) -> Words | None:
    """Of what was checked of the subject. A formula's is `meaning.as_written`."""
    if not checked.subject or checked.is_lowered:
        return None
    kind = str(checked.subject["kind"])
    if not checked.is_complete:
        what = "the assertions of a script" if kind == "smtlib" else "some data"
        return ["only the statements themselves are checked"], [[UNCHECKED.format(what)]]
    return WORDS[kind](checked.subject)


def fields(detail: Detail, checked: Checked) -> dict[str, str]:
    """What was checked of the subject, field by field."""
    found = {}
    for name, value in checked.subject.items():
        text = _exact(value)
        if isinstance(value, Fraction) and len(text) > FEW:
            text += f"  (about {printing.rounded(rational(value))})"
        found[name] = text if isinstance(value, str) else printing.brief(text, detail.width)
    return found


def _exact(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_exact, value))}]"
    return printing.number(rational(value)) if isinstance(value, Fraction) else str(value)


def _say(template: str, subject: Fields) -> Sentence:
    """Each {field} becomes its value, and each $...$ a formula."""
    values = {name: _short(value) for name, value in subject.items()}
    parts = template.format_map(values).split("$")
    return [Formula(part) if k % 2 else part for k, part in enumerate(parts)]


def _short(value: object) -> str:
    return printing.figure(rational(value)) if isinstance(value, Fraction) else str(value)


def _words(established: str, *limits: str) -> Callable[[Fields], Words]:
    return lambda subject: (_say(established, subject), [_say(text, subject) for text in limits])


def _centre(established: str) -> Callable[[Fields], Words]:
    near = ". It is within ${distance}$ of the mean, under the assumption below"
    with_distance = _words(established + near, "the assumption cannot be checked from the data")
    without = _words(established, "no distance to the mean follows")
    return lambda subject: (with_distance if "distance" in subject else without)(subject)


def _moments(subject: Fields) -> Words:
    unit = "its variance along $v$" if subject["form"] == "hypercontractive" else "$‖v‖^2$"
    established = (
        "in every direction $v$, the sample's moment of order {order} is at most ${bound}$ times "
        f"{unit} to the power {subject['order'] // 2}"
    )
    return _words(established, SAMPLE)(subject)


def _script(subject: Fields) -> Words:
    is_sat = subject["script"] == "sat"
    return [f"the script's assertions have {'a' if is_sat else 'no real'} solution"], []


def _means(subject: Fields) -> Words:
    from sosproof.core.verification.subjects.list_of_means import EMPTY  # which imports NumPy

    rows = "set of {size} rows whose standard deviation is at most ${sigma}$ in every direction"
    established = f"every {rows} has its mean within the radius of a listed point"
    is_empty = subject["claim"] == EMPTY
    return _words(f"there is no {rows}" if is_empty else established, SAMPLE)(subject)


SAMPLE = "it is about these rows, and says nothing of a law that they may come from"
WORDS: dict[str, Callable[[Fields], Words]] = {
    "anticoncentration": _words(
        "a polynomial $I$ of degree {degree} shows that a law ({law}) is anticoncentrated, with "
        "$eta = {eta}$, $c = {c}$ and $rho = {rho}$. It is never negative, it is at least "
        "$1 - z^2/(eta*rho)^2$, and $‖v‖^2$ times the mean of $I(⟨X, v⟩)$ is at most "
        "$c*eta*rho^2$ wherever $‖v‖ <= rho$",
        "the kernel checks the last bound in $s = ‖v‖^2$. That it holds in every dimension rests "
        "on the law's moments and its symmetry",
        "it is about the law, and not about any sample from it",
    ),
    "anticoncentrated-sample": _words(
        "no large share of these $N = {samples}$ rows lies flat against a hyperplane through 0. "
        "For each unit vector $v$, the sum of $⟨X, v⟩^2$ over any share $beta$ of them is at least "
        "$N*eta^2*(beta - tau)$, where $eta = {eta}$ and $tau = {tau}$",
        SAMPLE,
    ),
    "moment-bound": _moments,
    "spectral-centre": _centre(
        "but for a share ${gamma}$ of their weight, the rows have a mean square of at most "
        "${lambda}$ about the centre, in every direction"
    ),
    "combinatorial-centre": _centre(
        "in every direction, at most {most_beyond} of the {buckets} bucket means lie ${radius}$ or "
        "more beyond the centre"
    ),
    "list-decoding": _words(
        "every model of norm at most ${rho}$ that fits {size} of the {samples} rows to within "
        "${width}$ is nearer than ${epsilon}$ to a listed model",
        "it does not say which listed model is the true one, or that each of them fits",
    ),
    "list-of-means": _means,
    "least-squares-audit": _words(
        "whichever {drop} or fewer of the {samples} rows are dropped, each least-squares "
        "coefficient stays in any interval that is listed below. Each sign that is listed holds "
        "for its own number of rows",
        "it says nothing of standard errors, or of whether the model is right",
    ),
    "smtlib": _script,
}
