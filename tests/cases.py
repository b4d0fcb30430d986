"""Problems with known answers, and how an answer is judged."""

import json
import re
from fractions import Fraction
from pathlib import Path

import sosproof as sos

DATA = Path(__file__).parent / "data"


def load(name):
    return json.loads((DATA / f"{name}.json").read_text())


def attempt(case, **options):
    if case["kind"] == "minimize":
        return sos.minimize(case["objective"], case["given"], **options)
    if case["kind"] == "refute":
        return sos.refute(case["given"], **options)
    return sos.prove(case["claim"], case["given"], **options)


def verdict(case, answer):
    """`right`, `wrong` or `unknown`."""
    if case["kind"] != "minimize":
        expected = "disproved" if case["kind"] == "false" else "proved"
        return {expected: "right", "unknown": "unknown"}.get(answer.status, "wrong")
    # The listed value is the nearest double to the infimum.
    value, slack = Fraction(case["value"]), Fraction(abs(case["value"])) / 10**15
    if answer.vacuous or (answer.upper_bound is not None and answer.upper_bound < value - slack):
        return "wrong"
    if answer.lower_bound is None or answer.lower_bound < value - Fraction(case["tolerance"]):
        return "unknown"
    return "wrong" if answer.lower_bound > value + slack else "right"


def disguised(case, rng):
    """The same problem, with its variables renamed, permuted and rescaled by powers of ten."""
    name = re.compile(r"\b[A-Za-z]\w*")
    goal = {key: case[key] for key in ("claim", "objective") if key in case}
    names = sorted(set(name.findall(" ".join([*goal.values(), *case["given"]]))))
    numbers = rng.sample(range(len(names)), len(names))
    new = {old: f"(10^{rng.randint(-3, 3)}*u{n})" for old, n in zip(names, numbers, strict=True)}

    def rewrite(text):
        return name.sub(lambda match: new[match[0]], text)

    given = [rewrite(text) for text in rng.sample(case["given"], len(case["given"]))]
    rest = {key: value for key, value in case.items() if key != "minimizers"}
    return rest | {key: rewrite(text) for key, text in goal.items()} | {"given": given}
