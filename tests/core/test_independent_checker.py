"""The kernel and a checker written from the format's page must give the same verdicts."""

import copy
import json
import random
import re
from collections import Counter
from dataclasses import replace
from itertools import product

import independent_checker as other
import pytest
from conftest import ROOT
from constant_proofs import WITH_CONSTANTS
from proofs import EVERY_KIND, SMALL_FILES, STEPS
from unrolled import plain

import sosproof as sos
from sosproof.core.algebra import fraction
from sosproof.core.algebra.sums.contraction import Contraction
from sosproof.core.kernel import Certificate
from sosproof.core.verification.checking import claim_of

ROUNDS = 150
VALUES = [None, True, 0, 1, 2, -1, 1.0, [], {}, "", "x", "y", "a`", "\n", "0", "1", "-1", "1/2"]
VALUES += ["-0", "+1", " 1", "1\n", "1/0", "1/-2", "1.5", "١", "psd", {"x": 1}, [["1", {}]]]
WORDS = ["i", "j", "k", "0", "1", "N", "d", "x", "t", "delta", "δ", "row", "column", "₁", "é", "у"]
SIGNS = [">=", ">", "=", "<=", "<"]


def values_in(item):
    """Of its constants, as the kernel works them out."""
    constants = getattr(item, "constants", {})
    unrolling, found = Contraction(constants.values()).unrolling(), set()
    for x, constant in constants.items():
        places = product(*(range(unrolling.sizes[size]) for size in constant.sizes))
        entries = (sos.Polynomial(unrolling.entry(x, at)).constant for at in places)
        found.add((x, constant.sizes, tuple(map(fraction, entries))))
    return found


def ours(text):
    try:
        # The format leaves subjects to `verify`, and lets a checker ignore them.
        found = sos.verify_all(replace(Certificate.from_json(text), subject=None))
    except sos.InvalidCertificate:
        return None
    return {
        name: (
            frozenset(other.closed(plain(h)) for h in t.hypotheses) | values_in(t),
            plain(claim_of(t)),
            getattr(t, "degree", None),
            getattr(t, "putinar", None),
        )
        for name, t in found.items()
    }


def theirs(text):
    try:
        return other.check(text)
    except other.Rejected:
        return None


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def corrupted(text, rng):
    file = json.loads(text)
    found = list(places(file))
    # Most of a file is coefficients, so choose the kind of place first.
    kinds = [key if isinstance(key, str) else type(node[key]).__name__ for node, key in found]
    kind = rng.choice(sorted(set(kinds)))
    alike = [place for place, k in zip(found, kinds, strict=True) if k == kind]
    node, key = rng.choice(alike)
    value, roll = node[key], rng.random()
    if roll < 0.15:
        del node[key]
    elif roll < 0.25 and isinstance(node, list):
        node.insert(key, value)
    elif roll < 0.25:
        node[rng.choice(["x", "t", "converse", "multiplier", "subject", "lemma"])] = value
    elif roll < 0.4:
        node[key] = rng.choice(VALUES)
    elif key == "parameters":
        node[key] = rng.sample("xyzt", rng.randint(1, 3))
        if "constants" in file:  # they must stay parameters
            node[key] = [*value, rng.choice(["t", "v", "w", "v[0]", "u[0]"])]
    elif key == "symbol":
        node[key] = rng.choice([*WORDS, "X", "a", "v"])
    elif isinstance(value, str) and re.search(r":\w|\^", value):  # an index or a component
        words = re.split(r"(\w+)", value)
        words[rng.randrange(1, len(words), 2)] = rng.choice(words[1::2] + WORDS)
        node[key] = "".join(words)
    elif key == "sign":
        node[key] = rng.choice(SIGNS)
    elif isinstance(value, int):
        node[key] += rng.choice([-1, 1])
    elif isinstance(value, str) and re.fullmatch(r"[-\d/]+", value):
        node[key] = rng.choice([f"-{value}".removeprefix("--"), f"{value}1", "0"])
    else:
        source, place = rng.choice(alike)
        node[key] = copy.deepcopy(source[place])
    return json.dumps(file)


def agree(text, rounds):
    assert theirs(text) == ours(text) is not None
    rng, verdicts = random.Random(0), Counter()
    for _ in range(rounds):
        changed = corrupted(text, rng)
        verdict = ours(changed)
        assert theirs(changed) == verdict, changed
        verdicts[verdict is None] += 1
    assert verdicts[True]


@pytest.mark.slow
@pytest.mark.parametrize("path", SMALL_FILES, ids=lambda path: path.stem)
def test_the_library(path):
    text = path.read_text(encoding="utf-8")
    agree(text, max(10, min(ROUNDS, 100_000 // len(text))))


@pytest.mark.slow
@pytest.mark.parametrize("name", STEPS)
def test_each_kind_of_step(name):
    agree(Certificate({name: STEPS[name]}).to_json(), ROUNDS)


@pytest.mark.parametrize("rounds", [25, pytest.param(4 * ROUNDS, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", WITH_CONSTANTS)
def test_constants(name, rounds):
    agree(WITH_CONSTANTS[name].to_json(), rounds)


@pytest.mark.parametrize("parameters", ["x", "y", "z", "t", "xy", "xyzt"])
def test_parameters(parameters):
    for name, step in STEPS.items():
        text = Certificate({name: step}, frozenset(parameters)).to_json()
        assert theirs(text) == ours(text)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("claim", "given", "degree"),
    [
        ("x^4*y^2 + x^2*y^4 + 1 >= 3*x^2*y^2", (), None),
        ("x*y > 0", ["x > 0", "y > 0"], None),
        ("x = 0", "x^2 + y^2 <= 0", None),
        ("x + y >= 2", sos.psd([["x", "1"], ["1", "y"]]), None),
        ("x + y >= 3", sos.psd([["x", "1"], ["1", "y"]]), None),
        ("x*y >= 0", ["x >= 0", "y >= 0"], 2),
        ("x + y + z <= 1", ["x^2 = x", "y^2 = y", "z^2 = z", "x*y + y*z + z*x <= 0"], 2),
    ],
)
def test_fresh_answers(claim, given, degree):
    result = sos.prove(claim, given, degree)
    agree((result.certificate or result.evidence).to_json(), ROUNDS)


def test_the_text_itself():
    text = EVERY_KIND.to_json()
    assert theirs(text) == ours(text) is not None
    for changed in (text[:-5], text + "{}", text.replace("{", '{"version": 1,', 1), "[]"):
        assert theirs(changed) is ours(changed) is None


@pytest.mark.slow
@pytest.mark.parametrize("name", ["reduced", "dual"])
def test_moments_of_version_2(name):
    page = (ROOT / "docs" / "format.md").read_text(encoding="utf-8")
    agree(re.search(rf"(?s)title={name}\.json\n(.*?)```", page)[1], 4 * ROUNDS)
