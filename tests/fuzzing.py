"""Seeded, damaged input for each of our readers. `benchmarks/readers.py` measures the same."""

import io
import json
import random
import re
from pathlib import Path
from zipfile import ZipFile, ZipInfo

import numpy as np
import openpyxl

import sosproof as sos
from sosproof.core.syntax.problem_file import parse_lines, parse_problem
from sosproof.core.syntax.smtlib import read_script
from sosproof.formats.tables import read_table

RELEASED = Path(__file__).parent / "data" / "released" / "d62921e"
SHORT = 6_000  # bytes of a sample

NUMBERS = [
    "0", "1", "-1", "2", "3", "12", "40", "990", "4096", "4097", "100000", "1/0", "0/1", "-7/3",
    "0.5", "1e308", "1e9999", "1e-9999", "1e99999999", "9" * 20, "9" * 400, "9" * 5000,
    "1/" + "7" * 400, "٣", "²", "nan", "inf",
]  # fmt: skip
MARKS = [*"()[]{}|\"'`,;:#^*/+-=<>!.\\_ \t\r\n\0", "\r\n", "\ufeff", "\u2028", "é", "⁻", "√", "≥"]
VALUES = [None, True, 0, -1, 1.5, 10**30, 1e400, "", "x", "\ud800", "psd", ">", [], [[]], {}]
TOKEN = re.compile(r"\d+|\w+|.", re.DOTALL)

FORMULAS = [
    "x^4*y^2 + x^2*y^4 + 1 >= 3*x^2*y^2",
    "0 <= 2x[1] - 1/3 (y + 0.25e1)**2 < `a b`, x² ≠ y⁻⁰; z == 1",
    "[[x, 1], [1, (x - y)^2]] >> [[1, 0], [0, 2^(-1)]]",
    "(a + b + c + d + 1)^3*(a - 2*b)^2 >= (3/7)^2 and 1^2 > 0^3",
    "sum[i in N](x[i]*y[i])^2 <= N^2*mean(x[i]^2*delta[i,j], i in N) for all j in N",
    "x, y in R^d, A in R^(d*d), ⟨x, A@y⟩^2 <= ‖Aᵀ@x‖^2*tr(A@A)",
    "matrix[k in d, l in d](x[k]*x[l]) >> 0",
    r"\left(\frac{1}{N}\sum_{i=1}^{N} x_i\right)^2 \le \sum_{i,j \in [N]} A_{ij}^2 x_j",
]
PROBLEMS = [
    "Homework 3\n====\nprove: x^2 + y^2\n  >= 2*x*y  # easy\ngiven:\n  0 <= x <= 1\n  y >= 0.\n",
    "minimize (x - 1)^2 + y\nsubject to x^2 + y^2 <= 1,\n[[x, 1],\n [1, y]] >> 0\n",
    "prove: ‖mean[i in N](X[i])‖^2 <= 1\ngiven:\n  X in R^(N*d)\n  ‖X[i]‖^2 <= 1 for all i in N\n",
    "x^4 + 2 >= 4*x\nx^4 + 3 >= 4*x\n",
]
SCRIPTS = [
    """(set-logic QF_NRA) (set-info :source |a;b|) (echo "a ""b")
    (define-sort Id (T) T) (declare-const x (Id Real)) (declare-fun p () Bool)
    (define-fun f ((a Real) (b Bool)) Real (ite b (* a a) (/ a 3)))
    (assert (! (let ((y (f x p)) (z (^ (+ x 1.5) 2))) (=> p (distinct y z (abs x)))) :named n))
    (assert (xor n (< 0 (- x) 1) (= p true))) (check-sat) (get-model) (exit)""",
    (RELEASED / "disc.smt2").read_text(),
]


TABLES = [
    "Runs of March\nsite;dose;response\nnorth;0,5;1,25\n\nsouth;1,5;-3\nTotal;2;-1,75\n",
    ',dose,response\r\n0,1700000000000000001,2.5e-3\r\n"a ""b""\nc",3,4\r\n# end\r\n',
    "dose\tresponse\n1\t2\n3\t4.5\n",
    "dose response\n  1.5   2\n -3   4\n",
]


def texts(*paths):
    return [path.read_text("utf-8") for path in paths if path.stat().st_size < SHORT]


def damaged_text(rng, text):
    tokens = TOKEN.findall(text)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(len(tokens))
        end = at + rng.choice([1, 1, 3, 10])
        match rng.randrange(7):
            case 0:
                tokens[at:end] = [""]
            case 1:
                tokens.insert(at, rng.choice(MARKS))
            case 2:
                tokens[at] = rng.choice(tokens)
            case 3:
                tokens[at:end] = ["".join(tokens[at:end])[:40] * rng.choice([2, 10, 100])]
            case 4:
                del tokens[at + 1 :]
            case _:
                places = [i for i, token in enumerate(tokens) if token.isdigit()]
                tokens[rng.choice(places or [at])] = rng.choice(NUMBERS)
    return "".join(tokens)


def places(value):
    """Each (container, key) in a JSON value."""
    keys = value if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def damaged_json(rng, text):
    """Mostly well-formed, so that it gets past the reader to the checker."""
    if rng.random() < 0.2:
        return damaged_text(rng, text)
    root = json.loads(text)
    for _ in range(rng.choice([1, 1, 2, 4])):
        every = list(places(root))
        if "subject" in root and isinstance(root["subject"], dict) and rng.random() < 0.4:
            every = list(places(root["subject"])) or every
        holder, key = rng.choice(every)
        old, choice = holder[key], rng.random()
        if choice < 0.1:
            del holder[key]
        elif choice < 0.2:
            holder[key] = json.loads(json.dumps(rng.choice(VALUES)))
        elif choice < 0.5:
            alike = [h[k] for h, k in every if type(h[k]) is type(old)]
            holder[key] = json.loads(json.dumps(rng.choice(alike)))
        elif isinstance(old, list):
            holder[key] = json.loads(json.dumps(old * rng.choice([0, 2, 3])))
        elif isinstance(old, str):
            holder[key] = rng.choice(NUMBERS)
        else:
            holder[key] = rng.choice([0, 1, 2, 3, 12, 40, 990, 4096, 10**9])
    return json.dumps(root, separators=(",", ":"))


def damaged_array(rng, array):
    """An .npy file. Its header is text, in front of the values."""
    np.save(file := io.BytesIO(), array)
    start, header, values = file.getvalue()[:8], *file.getvalue()[10:].split(b"\n", 1)
    header = damaged_text(rng, header.decode().rstrip()).encode() + b"\n"
    return start + len(header).to_bytes(2, "little") + header + values


def damaged_workbook(rng, rows):
    """An .xlsx file, which is an archive, with one part damaged: most often the sheet."""
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(whole := io.BytesIO())
    with ZipFile(whole) as source, ZipFile(file := io.BytesIO(), "w") as target:
        names = [name for name in source.namelist() if "core" not in name]  # it holds the time
        chosen = rng.choice(names + [name for name in names if "sheet1" in name] * 10)
        for name in names:
            text = source.read(name).decode()
            target.writestr(ZipInfo(name), damaged_text(rng, text) if name == chosen else text)
    return file.getvalue()


def read_columns(**options):
    return lambda path: read_table(path, ["dose", "response"], **options)


def read_formula(path):
    return sos.prove(path.read_text("utf-8", "replace"), time_limit=0)


def read_problem(path):
    text = path.read_text("utf-8", "replace")
    if text.startswith("x"):
        return list(parse_lines(text, "prove"))
    return parse_problem(text, "minimize" if text.startswith("m") else "prove")


# Each reader, its samples, and how to damage one.
READERS = {
    "formula": (read_formula, FORMULAS, damaged_text),
    "problem": (read_problem, PROBLEMS, damaged_text),
    "certificate": (
        lambda path: repr(sos.verify_all(path)),
        texts(*sorted(RELEASED.glob("*.json")), *sos.bundled().values()),
        damaged_json,
    ),
    "moments": (
        lambda path: repr(sos.Pseudoexpectation.load(path)),
        texts(*sorted(RELEASED.glob("*.moments"))),
        damaged_json,
    ),
    "smtlib": (lambda path: read_script(path).formula.rules(), SCRIPTS, damaged_text),
    "table": (read_table, TABLES, damaged_text),
    "exact-table": (read_columns(exact=True), TABLES, damaged_text),
    "private-table": (read_columns(strict=False), TABLES[1:], damaged_text),
    "table.npy": (read_table, [np.eye(3), np.ones(2, "i2,>f4")], damaged_array),
    "table.xlsx": (read_table, [[["dose", "response"], [1, 2.5], [3, -4]]], damaged_workbook),
}


def inputs(reader, seed, count):
    _, samples, damage = READERS[reader]
    rng = random.Random(f"{reader} {seed}")
    for _ in range(count):
        damaged = damage(rng, rng.choice(samples))
        data = bytearray(damaged.encode() if isinstance(damaged, str) else damaged)
        if data and rng.random() < 0.03:
            data[rng.randrange(len(data))] = rng.randrange(256)
        yield bytes(data)


def accepts(reader, data, folder):
    """Whether it gives a result, or else a `sos.Error`. Any other exception is a fault."""
    (path := folder / reader).write_bytes(data)
    try:
        READERS[reader][0](path)
    except sos.Error:
        return False
    return True
