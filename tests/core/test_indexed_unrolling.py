"""A proof for every size unrolls into proofs that the version 1 rules accept."""

from collections import Counter

import pytest
from derivations import Derivation
from indexed_statements import CLASSICAL
from test_independent_checker import agree, ours, theirs
from unrolled import check_at

import sosproof as sos
from sosproof.core.algebra.relation import is_indexed

FEATURES = {"sum", "merging", "delta", "sizes", "Gram", "matrix", "strict", "multiplier"}
FEATURES |= {"converse", "cases", "new index", "renaming apart", "discharge"}
BUNDLED = [name for name, path in sos.bundled().items() if '"components"' in path.read_text()]


@pytest.mark.slow
@pytest.mark.parametrize("start", range(0, 500, 100))
def test_random_derivations(start):
    features = Counter()
    for seed in range(start, start + 100):
        derivation = Derivation(seed)
        text = derivation.theorem.certificate.to_json()
        assert theirs(text) == ours(text) is not None, seed
        for values in [(1, 1), (2, 1), (1, 2) if seed % 2 else (3, 2)]:
            if check_at(derivation.theorem, values):
                features.update(derivation.features)
    assert {feature for feature, count in features.items() if count >= 5} == FEATURES


@pytest.mark.slow
def test_both_checkers_agree_on_corrupted_derivations():
    for seed in range(25):
        agree(Derivation(seed).theorem.certificate.to_json(), 30)


@pytest.mark.parametrize("name", BUNDLED)
def test_the_library(name):
    theorems = sos.verify_all(name).values()
    assert any(is_indexed(theorem.conclusion) for theorem in theorems)
    for theorem in theorems:
        assert all(check_at(theorem, values) for values in [(1, 1), (2, 1), (1, 2)])


@pytest.mark.parametrize("name", ["Samuelson", "Frobenius norm of a product", "AM–HM"])
def test_both_checkers_agree_on_corrupted_counterexamples(name):
    _, given, twin = CLASSICAL[name]
    agree(sos.prove(twin, given or None).evidence.to_json(), 50)
