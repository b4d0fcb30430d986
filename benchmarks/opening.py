"""The table on opening a long proof in a browser."""

import time

import browsers
import planted
import shown
from bench import Bench, timed
from markdown_tables import Table

import sosproof as sos
from sosproof import estimators, lemmas

PAINTED = "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"


def boxes(seed):
    X, y, models, _ = planted.regression(seed, 2, 400, 1 / 3, apart=0.5)
    return estimators.certify_list(X, y, models, 1 / 3, 0.02, 1, epsilon=0.15).certificate


def explorer(bench: Bench) -> Table:
    yield "Proof", "Steps", "Page MB", "Writing, CPU s", "Chromium s", "Firefox s"
    proofs = {
        "a chain": shown.chain(4000),
        "one sum of many squares": lemmas.add(lemmas.square(v - 1) for v in sos.vector("v", 4000)),
        "a certified list": boxes(bench.seed),
    }
    for name, proof in proofs.items():
        page, spent = timed(sos.to_html, proof)
        (path := bench.folder / "proof.html").write_text(page)
        times = [opened(browser, path) for browser in browsers.PROGRAMS]
        yield name, f"{page.count('data-step='):,}", len(page) / 10**6, spent, *times


def opened(name, path):
    with browsers.launch(name) as browser:
        start = time.perf_counter()
        browser.get(path.as_uri())
        browser.execute_async_script(PAINTED)
        return time.perf_counter() - start


TABLES = {"explorer": explorer}
