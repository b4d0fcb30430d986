"""Files, and what `verify` requires of them."""

import json
import pickle
import random
from pathlib import Path

import by_hand
import independent_checker
import oracle
import pytest
from by_hand import x, y

import sosproof as sos


def saved(proof):
    return json.loads(sos.Certificate({"claim": proof()}).to_json())


def verify(fields, **expected):
    return sos.verify(sos.Certificate.from_json(json.dumps(fields)), **expected)


def places(node):
    for key, child in list(node.items() if isinstance(node, dict) else enumerate(node)):
        yield node, key
        if isinstance(child, dict | list):
            yield from places(child)


def mutate(fields, rng):
    everywhere = list(places(fields["steps"]))
    node, key = rng.choice(everywhere)
    value = node[key]
    twins = [n[k] for n, k in everywhere if type(n[k]) is type(value)]
    choices = [rng.choice(twins), rng.choice(twins)]
    if isinstance(value, str):
        choices += [rng.choice([">", ">=", "=", "<", "<="]), "0", f"-{value}".removeprefix("--")]
    if isinstance(value, int):
        choices += [value + 1, value - 1]
    if rng.random() < 0.15:
        del node[key]
    else:
        node[key] = json.loads(json.dumps(rng.choice(choices)))


@pytest.mark.parametrize("proof", by_hand.PROOFS)
def test_no_changed_file_proves_something_false(proof):
    rng, verdicts = random.Random(proof.__name__), {}
    rejected = 0
    for _ in range(1_500):
        fields = saved(proof)
        try:
            for _ in range(rng.choice([1, 1, 2, 3])):
                if fields["steps"]:
                    mutate(fields, rng)
            theorem = verify(fields)
        except sos.InvalidCertificate:
            rejected += 1
            continue
        sequent = theorem.conclusion, theorem.hypotheses
        if sequent not in verdicts:
            verdicts[sequent] = oracle.holds(*sequent)
    assert rejected > 1_000
    assert set(verdicts.values()) == {True}


def test_claim_and_given_must_match():
    fields = saved(by_hand.by_cases)
    assert verify(fields, claim="3y >= 0", given=["-y <= x <= y", "z = 1"]).conclusion == (y >= 0)
    assert verify(fields, given=[y >= x, 2 * y >= -2 * x])
    for expected, complaint in [
        ({"claim": "y > 0", "given": "-y <= x <= y"}, "not y > 0"),
        ({"claim": "y <= 0", "given": "-y <= x <= y"}, "not y <= 0"),
        ({"claim": "0 <= y <= 1", "given": "-y <= x <= y"}, "not y <= 1"),
        ({"claim": "y >= 0", "given": "y >= x"}, "assumes x \\+ y >= 0"),
        ({"claim": "y >= 0"}, "assumes"),
        ({"given": []}, "assumes"),
        ({"data": [[1.0]]}, "not about any data"),
    ]:
        with pytest.raises(sos.InvalidCertificate, match=complaint):
            verify(fields, **expected)


def test_several_theorems():
    certificate = sos.Certificate(
        {"first": by_hand.strict_product(), "second": by_hand.gram_form()}
    )
    certificate = sos.Certificate.from_json(certificate.to_json())
    assert list(sos.verify_all(certificate)) == ["first", "second"]
    assert sos.verify(certificate).conclusion == (x * y > 0)
    assert sos.verify(certificate, claim="5x^2 + 8y^2 >= 0").hypotheses == set()


@pytest.mark.parametrize("kind", ["counterexample", "pseudoexpectation"])
def test_evidence_is_never_a_proof(kind, tmp_path):
    claim = "x^2 <= 1/2" if kind == "counterexample" else "x^2 <= 1"
    sos.prove(claim, "-1 <= x <= 1", degree=2).evidence.save(tmp_path / "file.json")
    assert sos.verify(sos.load(tmp_path / "file.json")).kind == kind
    with pytest.raises(sos.InvalidCertificate, match=f"{kind} against .* not a proof"):
        sos.verify(tmp_path / "file.json", claim=claim, given="-1 <= x <= 1")


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"premise":0', '"premise":1', "not an earlier step"),
        ('"premise":0', '"premise":7', "not an earlier step"),
        ('"premise":0', '"premise":-1', "not an earlier step"),
        ('"step":1', '"step":0', "no theorem rests on it"),
        ('"premise":0', '"premise":false', "expected a whole number"),
        ('"premise":0', '"premise":0,"premise":0', "twice"),
        ('"premise":0', '"premise":0,"note":"true"', '"note" is unknown'),
        ('"version": 1', '"version": 3', "version 3"),
        ('"format": "sosproof",', "", "lacks"),
        ('"kind": "proof"', '"kind": "proof", "subject": {"kind": "../os"}', "unknown kind"),
        ('"-1"', "-1", "expected a string"),
        ('"-1"', "NaN", "expected a string"),
        ('"-1"', '"NaN"', "exact number"),
        ('"-1"', '"1/0"', "exact number"),
        ('"-1"', '"1e999999999"', "exact number"),
        ('"-1"', f'"{"9" * 400_000}"', "limit"),
        ('{"w":2}', '{"w":-2}', "exponent"),
        ('{"w":2}', '{"w":10000000000}', "limit"),
        ('{"w":2}', f'{{"w":{"9" * 5000}}}', "digits"),
        ('{"w":2}', '{"\\u001b[2J":2}', "unprintable"),
        ('{"w":2}', "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_files_get_clear_errors(old, new, complaint):
    text = sos.Certificate({"claim": by_hand.boolean_is_nonnegative()}).to_json()
    assert old in text
    with pytest.raises(sos.Error, match=complaint):
        sos.verify(sos.Certificate.from_json(text.replace(old, new)))


def test_every_truncation_is_refused():
    text = sos.Certificate({"claim": by_hand.by_cases()}).to_json().rstrip()
    for end in range(len(text)):
        with pytest.raises(sos.MalformedCertificate, match="cut short"):
            sos.Certificate.from_json(text[:end])


def test_a_small_file_cannot_ask_for_huge_work():
    step = sos.core.kernel.Assume(x >= 0)
    for _ in range(40):
        step = sos.core.kernel.Instance(step, {"x": (x + y + 1) ** 2})
    with pytest.raises(sos.TooLarge):
        sos.verify(sos.Certificate({"claim": step}))


def test_reading_files(tmp_path):
    path = tmp_path / "proof.json"
    text = sos.Certificate({"claim": by_hand.strict_product()}).to_json()
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert sos.verify(path).conclusion == (x * y > 0)
    path.write_bytes(text.encode("utf-16"))
    with pytest.raises(sos.InputError, match="UTF-8"):
        sos.load(path)
    with path.open("wb") as file:
        file.truncate(10**9)
    with pytest.raises(sos.TooLarge, match="MB"):
        sos.load(path)
    with pytest.raises(sos.InputError, match="No such file"):
        sos.load(tmp_path / "missing.json")


def test_a_failed_save_loses_nothing(tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "proof.json"
    path.write_text("the old proof")
    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(sos.InputError, match="No space"):
        sos.Certificate({"claim": by_hand.strict_product()}).save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["the old proof"]


def test_huge_numbers_survive_a_file():
    big = sos.polynomial(7**20_000)
    step = by_hand.identity(big**2 * x**2 >= 0, by_hand.squares(big * x))
    assert verify(saved(lambda: step), claim="x^2 >= 0").degree == 2


@pytest.mark.parametrize("path", sos.bundled().values(), ids=lambda p: p.stem)
def test_the_library_verifies(path):
    assert sos.verify(sos.load(path)).kind == sos.load(path).kind


REFUSED = Path(__file__).parents[1] / "data" / "refused"


def test_an_error_gives_the_files_own_step_number():
    certificate = sos.load(REFUSED / "wrong-step-number.json")
    for copy in (certificate, pickle.loads(pickle.dumps(certificate))):
        with pytest.raises(sos.InvalidCertificate, match="step 0: the identity fails"):
            sos.verify(copy)


def test_a_putinar_proof_and_a_pseudoexpectation_never_clash():
    assert sos.verify(REFUSED / "putinar-clash-proof.json").putinar
    text = (REFUSED / "putinar-clash-pseudo.json").read_text()
    with pytest.raises(sos.InvalidCertificate, match="violates the hypothesis 0 > 0"):
        sos.verify(sos.Certificate.from_json(text))
    with pytest.raises(independent_checker.Rejected):
        independent_checker.check(text)
    twin = text.replace('">"', '">="')
    assert sos.verify(sos.Certificate.from_json(twin)).kind == "pseudoexpectation"
    assert independent_checker.check(twin)
